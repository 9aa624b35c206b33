"""Rows numbered by their group of duplicates. docs/duplicates.md says what a duplicate is."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from mlbalance.columns.alignment import compared_names
from mlbalance.columns.text import columns_holding, likely_texts, mostly, text_samples
from mlbalance.core.arrays import Bools, Ints, column_bounds
from mlbalance.core.dataset import Dataset
from mlbalance.core.messages import Message, listed, quoted
from mlbalance.core.schema import Kind
from mlbalance.duplicates.fingerprints import Prints, fingerprints, text_prints

MOST_NAMED = 6

_FILE_NAME = re.compile(r".\.[a-zA-Z][a-zA-Z0-9]{1,3}$|[a-zA-Z]\w*/\S*\d")  # or a path


@dataclass(frozen=True)
class Criterion:
    """What must be equal: all compared features but those to `ignore`, and these texts."""

    text: list[str]
    ignore: list[str]
    features: list[str]
    unread: list[str]  # texts that are left out

    @classmethod
    def of(
        cls, data: Dataset, text: list[str], ignore: Sequence[str] = (), every_text: bool = False
    ) -> "Criterion":
        """Where no feature varies, or with `every_text`, texts count without being named."""
        left_out = [*ignore, *columns_holding(data, text)]
        rest = data.treating(left_out, Kind.PASSTHROUGH)
        features = compared_names(rest)
        # A file's name stands for an image or a sound.
        files = [name for name, sample in text_samples(data) if mostly(_FILE_NAME, sample)]
        found = [*likely_texts(data), *files]
        unread = [name for name in dict.fromkeys(found) if name not in (*ignore, *text, *features)]
        varies = np.not_equal(*column_bounds(data.X))[rest.kinds != Kind.PASSTHROUGH].any()
        if not text and (every_text or not varies):
            text, unread = unread, []
        return cls(text, list(ignore), features, unread)

    def __bool__(self) -> bool:
        return bool(self.text or self.features)

    def check(self, data: Dataset) -> None:
        if not self:
            template = (
                "no feature is compared, so all rows would be equal; name a column with {--text}"
            )
            raise data.error(Message("no_features", template))

    def applied(self, data: Dataset) -> Dataset:
        left_out = [name for name in self.ignore if data.has_feature(name)]
        return data.treating([*left_out, *columns_holding(data, self.text)], Kind.PASSTHROUGH)

    def prints(self, batches: Iterable[Dataset]) -> Prints:
        """Two lines, of the features and of the text. Their sum is a row's fingerprint."""
        return np.hstack(
            [[fingerprints(self.applied(data)), text_prints(data, self.text)] for data in batches]
        )

    def groups(self, batches: Iterable[Dataset]) -> Ints:
        return numbered(self.prints(batches).sum(axis=0))

    def described(self) -> Message:
        parts = [f"the text in {listed(self.text)}"] * bool(self.text)
        parts += [
            listed(self.features)
            if len(self.features) <= MOST_NAMED
            else f"{len(self.features):,} features"
        ] * bool(self.features)
        template = "Rows were compared by {what}"
        template += "; to compare the text too, add {--text} {name}." if self.unread else "."
        name = quoted("".join(self.unread[:1]))
        return Message("compared_by", template, what=" and by ".join(parts), name=name)


def numbered(keys: Prints | Ints) -> Ints:
    """Equal keys get the same number, in the order in which they first appear."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def first_rows(groups: Ints) -> Ints:
    return np.unique(groups, return_index=True)[1]


def connected(groups: Ints, pairs: Ints) -> Ints:
    """The groups, merged wherever one of these pairs of rows joins two."""
    count = int(groups.max()) + 1
    graph = scipy.sparse.coo_array(
        (np.ones(pairs.shape[1], bool), tuple(groups[pairs])), (count, count)
    )
    return numbered(scipy.sparse.csgraph.connected_components(graph, directed=False)[1][groups])


def with_duplicates(groups: Ints | None, duplicates: Ints) -> Ints:
    """Groups in which both the given groups and the duplicates stay whole."""
    if groups is None:
        return duplicates
    return connected(groups, np.array([np.arange(len(groups)), first_rows(duplicates)[duplicates]]))


def in_earlier_part(groups: Ints, part: Ints) -> Bools:
    """The rows that have a duplicate in a part with a lower number."""
    earliest = np.full(int(groups.max()) + 1, part.max())
    np.minimum.at(earliest, groups, part)
    return np.asarray(earliest[groups] < part)
