"""The columns that seem to be groups, by their name or by their values."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlbalance.columns.non_features import KEY_NAME, are_whole
from mlbalance.core.arrays import Floats, Ints, positions_within, spread_rows
from mlbalance.core.labels import LabelMatrix
from mlbalance.data.dataset import Dataset, some_columns, whole_column
from mlbalance.grouping.ids import NO_GROUP, column_codes, first_codes, id_key
from mlbalance.grouping.partitions import first_rows, repeated_rows, split_by
from mlbalance.grouping.texts import FILE_NAME

FEWEST_GROUPS = 20  # an id with fewer values is more likely a category
FEWEST_PEOPLE = 5
# How the labels of rows with one value correlate in an id, and those with neighbouring values.
LEAST_CORRELATION, LEAST_Z, MOST_OF_NEIGHBOURS = 0.3, 5, 0.2
LARGEST_GROUP = 0.1  # of the rows. A value that more have is a default, such as 0 or 999.
FEWEST_PAIRS, MOST_PAIRS = 25, 4096
SAMPLE = 1024  # rows, which rule out most columns
TEXT_SAMPLE = 200

_PEOPLE = "patient|participant|customer|user|speaker|subject"
_PERSON = re.compile(rf"(?i)({_PEOPLE})[ _]?(no\.?|nr|number|code|key)?")
_PERSON_ID = re.compile(
    rf"(?i)({_PEOPLE}|person|respondent|student|pupil|employee|author)[ _.-]?(id|uuid)$"
)
_PERSON_IN_PATH = re.compile(rf"(?i)(?<![a-z])((?:{_PEOPLE})(?:_?id)?[_=/-]?|sub-)\d+")
_CODE = re.compile(r"\S*\d\S*")


class LikelyGroup(NamedTuple):
    column: str
    ids: Ints  # of the rows of all sets, with NO_GROUP where a row has none
    pattern: str | None = None
    by_values: bool = False


def likely_groups(sets: Sequence[Dataset], duplicates: Ints | None) -> Iterator[LikelyGroup]:
    """Those whose values come back in rows that no `duplicates` bind. Named ones come first."""
    sets = [data.with_whole_file_types() for data in sets]
    first = sets[0]
    if duplicates is None:
        duplicates = np.arange(sum(map(len, sets)))
    codes = first_codes(first)
    codes = {name: codes[name] for name in codes if _is_in_all(sets[1:], name)}
    for name in filter(_is_named_as_group, codes):
        if _fits_its_name(name, whole_column(first, name)):
            found = LikelyGroup(name, column_codes(sets, name))
            if _repeats(found, sets, duplicates):
                yield found

    rows = spread_rows(len(first), SAMPLE)
    samples = some_columns(first, list(codes), rows)
    for name, sample in samples.items():
        if sample.dtype == object and (pattern := _person_in_paths(_some_texts(sample))):
            found = LikelyGroup(name, column_codes(sets, name, pattern), pattern)
            if _repeats(found, sets, duplicates):
                yield found

    is_distinct = np.zeros(len(duplicates), bool)
    is_distinct[first_rows(duplicates)] = True
    is_distinct = is_distinct[: len(first)] & (first.unknown.sizes < first.labels.width)
    is_used, labels = is_distinct[rows], first.labels[rows[is_distinct[rows]]]
    for name, sample in samples.items():
        if _are_codes(sample) and _may_be_id(sample[is_used], labels):
            values = whole_column(first, name)
            if _predict_as_an_id(values[is_distinct], first.labels[is_distinct]):
                yield LikelyGroup(name, column_codes(sets, name), by_values=True)


def _is_in_all(sets: Sequence[Dataset], name: str) -> bool:
    return all(name in data.feature_names for data in sets)


def _is_named_as_group(name: str) -> bool:
    """Not `genre_ids`, which is a list."""
    return bool(KEY_NAME.search(name) or _PERSON.fullmatch(name)) and name[-1] not in "sS"


def _fits_its_name(name: str, values: NDArray[Any]) -> bool:
    if values.dtype != object:  # a count of the word "id" is mostly 0
        return are_whole(values) and bool(2 * np.count_nonzero(values) > len(values))
    if name.lower() == "subject":  # that of an email or a lesson has words, and a study's a code
        return all(map(_CODE.fullmatch, filter(None, map(id_key, set(values.tolist())))))
    return True


def _repeats(found: LikelyGroup, sets: Sequence[Dataset], duplicates: Ints) -> bool:
    name, ids = found.column, found.ids
    is_of_people = bool(found.pattern or _PERSON.fullmatch(name) or _PERSON_ID.search(name))
    if ids.max() + 1 < (FEWEST_PEOPLE if is_of_people else FEWEST_GROUPS):
        return False
    rows = first_rows(split_by(duplicates, ids))  # of duplicates with one id, one is enough
    rows = rows[ids[rows] != NO_GROUP]
    # Row numbers may start anew in each file. Then they repeat within none of the files.
    if len(sets) > 1 and (not is_of_people or _counts_rows(sets[-1], name)):
        set_of_row = np.repeat(np.arange(len(sets)), list(map(len, sets)))
        return repeated_rows(split_by(set_of_row[rows], ids[rows])) > 0
    return repeated_rows(ids[rows]) > 0


def _counts_rows(data: Dataset, name: str) -> bool:
    numbers = [id_key(str(value)) for value in whole_column(data, name).tolist()]
    return any(numbers == list(map(str, range(start, start + len(data)))) for start in (0, 1))


def _some_texts(values: NDArray[Any]) -> list[str]:
    texts = [text for text in values.tolist() if isinstance(text, str) and text]
    return [texts[row] for row in spread_rows(len(texts), TEXT_SAMPLE).tolist()]


def _person_in_paths(texts: list[str]) -> str | None:
    """A pattern for the part that most of these paths have, such as patient007."""
    paths = [text for text in texts if text.count(" ") < 3 and FILE_NAME.search(text)]
    prefixes = Counter(found[1] for found in map(_PERSON_IN_PATH.search, paths) if found)
    prefix, count = next(iter(prefixes.most_common()), ("", 0))
    return rf"{prefix}\d+" if 2 * count > len(texts) else None


def _are_codes(values: NDArray[Any]) -> bool:
    """Whole numbers, or single words with a digit."""
    if values.dtype != object:
        return are_whole(values) and len(np.unique(values)) >= FEWEST_GROUPS
    texts = {text.strip() for text in _some_texts(values)}
    return 2 * sum(bool(_CODE.fullmatch(text)) for text in texts) > len(texts)


def _may_be_id(values: NDArray[Any], labels: LabelMatrix) -> bool:
    """False only if a sample of the rows rules it out."""
    same = _Pairs(_ranks(values), labels).of_same_value()
    if len(same) < FEWEST_PAIRS:
        return True
    return bool(same.mean() + LEAST_Z * same.std() / math.sqrt(len(same)) >= LEAST_CORRELATION)


def _predict_as_an_id(values: NDArray[Any], labels: LabelMatrix) -> bool:
    """A measurement says as much of rows with a similar value. An id says nothing of them."""
    if values.dtype == object and len(set(values.tolist())) > len(values) - FEWEST_PAIRS:
        return False  # which spares the ids of single rows all that follows
    pairs = _Pairs(_ranks(values), labels)
    same = pairs.of_same_value()
    if np.count_nonzero(pairs.sizes > 1) < FEWEST_GROUPS or len(same) < FEWEST_PAIRS:
        return False
    correlation, error = same.mean(), same.std() / math.sqrt(len(same))
    if correlation < max(LEAST_CORRELATION, LEAST_Z * error):
        return False
    neighbours = _Pairs(_ranks(values, in_order=True), labels).of_neighbouring_values()
    return bool(neighbours.mean() < MOST_OF_NEIGHBOURS * correlation)


class _Pairs:
    """For pairs of rows, the product of their centred labels over its mean for a row and itself.

    The mean of those is a correlation.
    """

    def __init__(self, ranks: Ints, labels: LabelMatrix) -> None:
        is_usable = np.bincount(ranks + 1)[ranks + 1] <= LARGEST_GROUP * len(ranks)
        rows = np.flatnonzero(is_usable & (ranks != NO_GROUP))
        rows = np.random.default_rng(0).permutation(rows)
        self.rows = rows[np.argsort(ranks[rows], kind="stable")]  # by value, and at random within
        self.sizes = np.unique(ranks[rows], return_counts=True)[1]
        self.value = np.repeat(np.arange(len(self.sizes)), self.sizes)
        self.labels, self.shares = labels, labels.counts / max(len(labels), 1)

    def of_same_value(self) -> Floats:
        places = np.flatnonzero(np.diff(self.value) == 0)
        return self._products(places, places + 1)

    def of_neighbouring_values(self) -> Floats:
        places = np.flatnonzero(self.value < len(self.sizes) - 1)
        starts, following = np.cumsum(self.sizes), self.value[places] + 1
        within = positions_within(self.sizes)[places] % self.sizes[following]
        return self._products(places, starts[following - 1] + within)

    def _products(self, places: Ints, others: Ints) -> Floats:
        chosen, shares = spread_rows(len(places), MOST_PAIRS), self.shares
        first, second = (self.labels[self.rows[each[chosen]]] for each in (places, others))
        products = (first & second).sizes + shares @ shares
        for labels in first, second:
            products -= np.bincount(labels.row, shares[labels.label], len(labels))
        return np.asarray(products / (shares @ (1 - shares) or math.inf))


def _ranks(values: NDArray[Any], in_order: bool = False) -> Ints:
    """Each value's place among the different ones, or NO_GROUP. Texts are slow to put in order."""
    if values.dtype != object:
        return np.where(np.isnan(values), NO_GROUP, np.unique(values, return_inverse=True)[1])
    cells = values.tolist()
    texts = [text for text in dict.fromkeys(cells) if isinstance(text, str) and text]
    if in_order:
        texts.sort(key=lambda text: (text.isdecimal() and len(text), text))
    rank = {text: place for place, text in enumerate(texts)}
    return np.array([rank.get(text, NO_GROUP) for text in cells], int)
