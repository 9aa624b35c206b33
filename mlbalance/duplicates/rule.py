"""Which rows are duplicates. docs/duplicates.md states the rule."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mlbalance.columns.non_features import ID_NAME, LONGEST_CATEGORY, ROWS_PER_VALUE
from mlbalance.core.arrays import Ints, column_bounds
from mlbalance.core.messages import Message, listed
from mlbalance.core.schema import Kind
from mlbalance.data.alignment import compared_names
from mlbalance.data.dataset import Dataset
from mlbalance.data.text import (
    columns_holding,
    likely_texts,
    mostly,
    recorded_text,
    text_samples,
    texts_of,
)
from mlbalance.duplicates.chance import exceeds_chance, shuffled
from mlbalance.duplicates.groups import numbered, repeated_rows
from mlbalance.duplicates.hashes import comparing, row_hashes, text_hashes

MOST_NAMED = 6
FEWEST_FILLED = 0.1  # of the rows, for a text to decide
FEWEST_TEXTS = 20  # different ones, if each comes many times

_FILE_NAME = re.compile(r"^[^@]*[^@]\.[a-zA-Z][a-zA-Z0-9]{1,3}$|[a-zA-Z]\w*/\S*\d")  # or a path

Batches = Callable[[], Iterable[Dataset]]  # all rows, some at a time. It may be called twice.


@dataclass(frozen=True, eq=False)
class Duplicates:
    groups: Ints  # of each row
    note: Message  # how the rows were compared


@dataclass(frozen=True)
class DuplicateRule:
    """If there is a `text`, that alone decides, and else the `features` do."""

    text: list[str]
    features: list[str]
    ignore: list[str]

    @classmethod
    def of(
        cls, data: Dataset, text: Sequence[str] = (), ignore: Sequence[str | int] = ()
    ) -> "DuplicateRule":
        text = text or recorded_text(data, ignore)
        ignored = [data.feature_names[index] for name in ignore for index in data.columns_of(name)]
        data = data.treating([*ignore, *columns_holding(data, list(text))], Kind.PASSTHROUGH)
        features = [*compared_names(data), *(name for name, _ in data.schema.unclear)]
        return cls(
            list(text or _deciding_texts(data, but={*ignored, *features})), features, ignored
        )

    def compared(self, data: Dataset) -> Dataset:
        """A later LIBSVM file may reach features that the first does not."""
        if data.schema.numbered_features:
            return comparing(data, set(data.feature_names) - set(self.ignore))
        return comparing(data, set(self.features))

    def check(self, data: Dataset) -> None:
        if not (self.text or self.features):
            template = "there is no feature to compare rows by; name a column with {--text}"
            raise data.error(Message("no_features", template))

    def find(self, batches: Batches) -> Duplicates:
        if self.text:
            hashes = np.concatenate([text_hashes(data, self.text) for data in batches()])
            is_blank = hashes == 0  # and so nobody's duplicate
            groups = numbered(np.where(is_blank, -1 - np.arange(len(hashes)), numbered(hashes)))
            return Duplicates(groups, _compared_by(f"the text in {listed(self.text)}"))
        hashes = np.concatenate([row_hashes(self.compared(data)) for data in batches()])
        count = len(self.features)
        what = listed(self.features) if count <= MOST_NAMED else f"{count:,} features"
        if repeats := repeated_rows(hashes):
            rng = np.random.default_rng(0)  # one for all, or equal sets would stay equal
            mixed = [row_hashes(shuffled(self.compared(data), rng)) for data in batches()]
            if not exceeds_chance(repeats, by_chance := repeated_rows(np.concatenate(mixed))):
                what += (
                    f". Of these, {repeats:,} equal an earlier one, but with each feature shuffled "
                    f"{by_chance:,} do. So they are equal by chance, and none counts as a duplicate"
                )
                return Duplicates(np.arange(len(hashes)), _compared_by(what))
        return Duplicates(numbered(hashes), _compared_by(what))


def duplicates_in(
    data: Dataset, text: Sequence[str] = (), ignore: Sequence[str | int] = ()
) -> Ints:
    """Each row's group of duplicates, in one set that is all in memory."""
    return DuplicateRule.of(data, text, ignore).find(lambda: [data]).groups


def has_varying_feature(data: Dataset) -> bool:
    return bool(np.not_equal(*column_bounds(data.X))[data.kinds != Kind.PASSTHROUGH].any())


def _compared_by(what: str) -> Message:
    return Message("compared_by", "Rows were compared by {what}.", what=what)


def _deciding_texts(data: Dataset, but: set[str]) -> list[str]:
    """Sentences and file names that tell rows apart, unlike a town's name or a licence's.

    Where no feature varies there is nothing else to go by. Then any sentence or file name counts
    or, failing those, any other text that tells rows apart, such as a molecule's formula.
    """
    samples = {
        name: sample
        for name, sample in text_samples(data)
        if columns_holding(data, [name])[0] not in but and not ID_NAME.search(name)
    }
    if not samples:
        return []
    sentences = likely_texts(data)
    is_alone = not has_varying_feature(data)
    deciding, others = [], []
    for name, sample in samples.items():
        is_file = mostly(_FILE_NAME, sample)  # which stands for an image or a sound
        is_content = is_file or name in sentences
        if not (is_content or is_alone):
            continue
        filled = list(filter(str.strip, texts_of(data, [name], may_be_empty=True)))
        if len(filled) < FEWEST_FILLED * len(data):
            continue
        if is_content and (is_alone or _tells_rows_apart(filled, is_file)):
            deciding.append(name)
        elif not is_content and _tells_rows_apart(filled, is_file):
            others.append(name)
    return deciding or others


def _tells_rows_apart(texts: list[str], is_file: bool) -> bool:
    different = len(set(texts))
    is_long = is_file or sum(map(len, texts)) > LONGEST_CATEGORY * len(texts)
    return ROWS_PER_VALUE * different >= len(texts) or (is_long and different >= FEWEST_TEXTS)
