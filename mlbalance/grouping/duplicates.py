"""Rows are duplicates if they agree in any one of: a text, a file name, or all the features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlbalance.columns.non_features import are_whole
from mlbalance.core.arrays import Bools, Ints
from mlbalance.core.messages import Message, counted, listed
from mlbalance.core.schema import Kind
from mlbalance.data.alignment import compared_names
from mlbalance.data.dataset import Dataset, whole_column
from mlbalance.data.text import columns_holding, recorded_text
from mlbalance.grouping.chance import are_beyond_chance
from mlbalance.grouping.hashes import BLANK, Hashes, row_hashes
from mlbalance.grouping.ids import first_codes
from mlbalance.grouping.partitions import (
    are_common,
    first_rows,
    joined,
    lie_within,
    numbered,
    repeated_rows,
    split_by,
    with_lone_rows,
)
from mlbalance.grouping.texts import compared_texts

MOST_NAMED = 6


@dataclass(frozen=True, eq=False)
class Duplicates:
    """Of the rows of one or more sets, which run on from one set to the next."""

    groups: Ints  # each row's set of duplicates
    bound: Ints  # the same, but a common value binds no rows
    links: tuple[Ints, ...]  # that `bound` is joined from: one for each way in which rows agree
    text: list[str]  # what was compared
    features: list[str]
    by_chance: int = 0  # rows whose features equal an earlier row's, and which are no duplicates

    @property
    def note(self) -> Message:
        count = len(self.features)
        ways = [f"the text in {listed(self.text)}"] if self.text else []
        if count:
            ways.append(listed(self.features) if count <= MOST_NAMED else f"{count:,} features")
        template = "Rows were compared by {what}."
        if self.by_chance:
            template += " The features of {by_chance} equal an earlier row's only by chance."
        if common := repeated_rows(self.groups) - repeated_rows(self.bound):
            template += (
                " {common} only share a value that over 1% of the rows have. New data will have it "
                "too, so they are not bound to one part, and are no leak."
            )
        values = {
            "by_chance": counted(self.by_chance, "row"),
            "common": counted(common, "duplicate"),
        }
        return Message("compared_by", template, what=", and by ".join(ways) or "nothing", **values)


def find_duplicates(
    sets: Sequence[Dataset],
    text: Sequence[str] = (),
    ignore: Sequence[str | int] = (),
    not_features: Sequence[str] = (),
) -> Duplicates:
    """The first set says what the columns are. Those in `not_features` may still be texts."""
    sets = [data.with_whole_file_types() for data in sets]
    first = sets[0]
    named = list(text or recorded_text(first, ignore))
    ignored = {first.feature_names[index] for name in ignore for index in first.columns_of(name)}
    texts = compared_texts(sets, named, but=ignored)
    unused = {*ignored, *not_features, *columns_holding(first, [*texts.deciding])}
    features = [name for name in _features_of(sets) if name not in unused]

    hashes, by_chance = row_hashes(sets, set(features)), 0
    found = _Found(np.arange(len(hashes)), np.arange(len(hashes)))
    for of_text in texts.deciding.values():
        found = found.with_equal(of_text, of_text != BLANK)
    if texts.names:
        of_names = np.sum(list(texts.names.values()), axis=0, dtype=np.uint64)
        found = found.with_equal(of_names + hashes, of_names != BLANK)
    # Rows with equal features are often bound already, by the text that those were made from.
    if (
        features
        and repeated_rows(hashes)
        and not lie_within(equal := numbered(hashes), found.bound)
    ):
        found = found.with_equal(hashes, _are_beyond_chance(sets, features, equal))
        by_chance = repeated_rows(equal) - repeated_rows(split_by(equal, found.groups))
    return Duplicates(*found, [*texts.deciding, *texts.names], features, by_chance)


class _Found(NamedTuple):
    groups: Ints
    bound: Ints
    links: tuple[Ints, ...] = ()

    def with_equal(self, hashes: Hashes, count: Bools) -> "_Found":
        """Rows with the same hash are duplicates too, if they `count`."""
        if not repeated_rows(hashes[count]):
            return self
        equal = with_lone_rows(numbered(hashes), ~count)
        uncommon = with_lone_rows(equal, are_common(equal))
        return _Found(
            joined(self.groups, equal), joined(self.bound, uncommon), (*self.links, uncommon)
        )


def _features_of(sets: Sequence[Dataset]) -> list[str]:
    """Those that are compared. A counter under a plain name must not make all rows differ."""
    first = sets[0]
    if first.schema.numbered_features:  # a later LIBSVM file may reach further than the first
        return list(dict.fromkeys(name for data in sets for name in data.feature_names))
    names = [*compared_names(first), *(name for name, _ in first.schema.unclear)]
    counters = set(_counters(sets))
    return [name for name in names if name not in counters]


def _counters(sets: Sequence[Dataset]) -> Iterator[str]:
    """The features of whole numbers or categories that differ in every row."""
    first = sets[0]
    for name, values in first_codes(first).items():
        if (
            _all_differ(values)
            and first.kinds[first.column_of(name)] != Kind.PASSTHROUGH
            and all(data.has_feature(name) for data in sets)
            and _all_differ(np.concatenate([whole_column(data, name) for data in sets]))
        ):
            yield name


def _all_differ(values: NDArray[Any]) -> bool:
    if values.dtype == object:
        return len(set(values.tolist())) == len(values)
    return are_whole(values) and len(np.unique(values)) == len(values)


def _are_beyond_chance(sets: Sequence[Dataset], features: list[str], groups: Ints) -> Bools:
    """For each row, whether it has copies that chance does not explain."""
    copies = np.bincount(groups)
    is_beyond, repeated = np.zeros(len(copies), bool), np.flatnonzero(copies > 1)
    rows = first_rows(groups)[repeated]
    is_beyond[repeated] = are_beyond_chance(sets, features, rows, copies[repeated])
    return is_beyond[groups]
