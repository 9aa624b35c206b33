"""Which rows of a data set are those of an earlier one. docs/growing.md states the rule."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlbalance.columns.non_features import ROW_NUMBER_NAME
from mlbalance.core.arrays import NO_ROW, Bools, Ints
from mlbalance.core.schema import Kind
from mlbalance.data.dataset import Dataset, whole_column
from mlbalance.grouping.hashes import (
    Hashes,
    hash_of_blanks,
    label_hashes,
    row_hashes,
    value_hashes,
)
from mlbalance.grouping.identity import (
    all_differ,
    copies_of_labels,
    id_columns,
    id_texts,
    lasting_columns,
    numberings,
)
from mlbalance.grouping.ids import id_key
from mlbalance.grouping.partitions import repeated_rows

MOSTLY = 0.9  # of the rows must have ids of their own, or have kept their numbers


class RowKeys(NamedTuple):
    """What is kept of earlier rows, so that their file need not stay in memory."""

    ids: Hashes | None
    cells: Hashes
    labels: Hashes
    columns: frozenset[str]  # that `cells` are of


class Matcher:
    def __init__(self, data: Dataset, ignore: Collection[str] = ()) -> None:
        self.data = data = data.with_whole_file_types()
        ignored = {data.feature_names[n] for name in ignore for n in data.columns_of(name)}
        columns = [(name, _ids(data, name)) for name in _may_be_ids(data) if name not in ignored]
        # A blank or a repeat among a few new rows must not cost all others their ids.
        usable = [each for each in columns if _different(each[1]) >= MOSTLY * len(data)]
        self.id: str | None
        self.id, ids = min(usable, key=lambda each: not all_differ(each[1]), default=(None, None))
        self._ids = None if ids is None else _id_hashes(ids)
        self._numbers = None if ids is None else _as_numbers(ids)
        self._columns = lasting_columns(data) - {self.id, *ignored, *copies_of_labels(data)}
        self._cells = cache(lambda columns: row_hashes([data], set(columns)))

    def keys_of(self, earlier: Dataset) -> RowKeys:
        """Only the columns that both have are compared."""
        earlier, columns = earlier.with_whole_file_types(), frozenset(self._columns)
        if not self.data.schema.numbered_features:  # where one that is absent is 0
            columns &= set(earlier.feature_names)
        has_ids = self.id in earlier.feature_names or self.id in earlier.index
        ids = _id_hashes(_ids(earlier, str(self.id))) if has_ids else None
        return RowKeys(ids, row_hashes([earlier], set(columns)), label_hashes(earlier), columns)

    def changed_or_gone(self, earlier: RowKeys) -> Ints:
        """The earlier rows whose cells no row has now."""
        return np.flatnonzero(~np.isin(earlier.cells, self._cells(earlier.columns)))

    def earlier_rows(self, parts: Sequence[RowKeys]) -> Ints:
        """For each row, its place among the rows of all parts, or NO_ROW."""
        old = _stacked(parts)
        new = RowKeys(self._ids, self._cells(old.columns), label_hashes(self.data), old.columns)
        found = none = np.full(len(self.data), NO_ROW)
        if old.ids is not None and new.ids is not None:
            by_id = _paired(none, old.ids, new.ids)
            by_both = _paired(none, old.cells + old.ids, new.cells + new.ids)
            renamed, passed_on = _ids_that_changed(old, new)
            # Even ids that are no numbers may be given anew with each export.
            are_anew = renamed > _count(by_id) or 2 * passed_on > _count(by_id) - _count(by_both)
            count_lines = self._numbers is not None and any(map(_count_lines, [old.ids, new.ids]))
            if not (
                are_anew or count_lines or repeated_rows(old.ids) > (1 - MOSTLY) * len(old.ids)
            ):
                return _by_id(by_both, old, new)
            by_cells = _paired(none, old.cells, new.cells)
            if old.columns and not passed_on and _count(by_both) >= MOSTLY * _count(by_cells):
                found = self._with_edited(by_both, old.ids, new.ids)
        if old.columns:
            found = _paired(found, old.cells + old.labels, new.cells + new.labels)
            found = _paired(found, old.cells, new.cells)
        return found

    def _with_edited(self, found: Ints, old_ids: Hashes, new_ids: Hashes) -> Ints:
        """If a later row has kept its number, a row with other cells was edited where it stood."""
        if self._numbers is None:
            return found
        last = self._numbers[found != NO_ROW].max(initial=-1)
        return _paired(found, old_ids, new_ids, among=self._numbers < last)


def _by_id(found: Ints, old: RowKeys, new: RowKeys) -> Ints:
    """A row whose id is blank, now or earlier, goes by its cells."""
    assert old.ids is not None and new.ids is not None
    blank = value_hashes([None])
    found = _paired(found, old.ids, new.ids, among=new.ids != blank)
    found = _paired(found, np.where(old.ids == blank, old.cells, old.ids), new.cells)
    return _paired(found, old.cells, new.cells, among=new.ids == blank)


def _may_be_ids(data: Dataset) -> list[str]:
    """Beside those named as ids: a key or a file's name, and what the user has passed through."""
    passed = [data.feature_names[n] for n in np.flatnonzero(data.kinds == Kind.PASSTHROUGH)]
    keys = [n for n in passed if ROW_NUMBER_NAME.fullmatch(n) or n in data.schema.roles.types]
    return list(dict.fromkeys([*id_columns(data), *data.index, *keys, *numberings(data)]))


def _different(ids: NDArray[Any]) -> int:
    return len(set(ids.tolist()) - {None, ""})


def _count(found: Ints) -> int:
    return int(np.count_nonzero(found != NO_ROW))


def _ids(data: Dataset, column: str) -> NDArray[Any]:
    return id_texts(data.index[column] if column in data.index else whole_column(data, column))


def _id_hashes(ids: NDArray[Any]) -> Hashes:
    return value_hashes(id if id and id.isdecimal() else id_key(id) for id in ids.tolist())


def _as_numbers(ids: NDArray[Any]) -> NDArray[Any] | None:
    are_numbers = all(id.strip().isdecimal() for id in ids if id)
    return np.array([id or -1 for id in ids], float) if are_numbers else None


def _count_lines(ids: Hashes) -> bool:
    """In some order, as the parts of a split no longer show it."""
    counted = value_hashes(map(str, range(len(ids) + 2)))
    return any(np.array_equal(np.sort(counted[n : n + len(ids)]), np.sort(ids)) for n in (0, 1, 2))


def _stacked(parts: Sequence[RowKeys]) -> RowKeys:
    """A part of a JSON file lacks the keys that none of its records has."""
    columns = frozenset[str]().union(*(part.columns for part in parts))
    ids = [part.ids for part in parts if part.ids is not None]
    return RowKeys(
        np.concatenate(ids) if len(ids) == len(parts) else None,
        np.concatenate([part.cells + hash_of_blanks(columns - part.columns) for part in parts]),
        np.concatenate([part.labels for part in parts]),
        columns,
    )


def _ids_that_changed(old: RowKeys, new: RowKeys) -> tuple[int, int]:
    """Of the rows with cells of their own: how many have another id, and how many passed it on."""
    assert old.ids is not None and new.ids is not None
    (old_cells, old_rows), (new_cells, new_rows) = _unique(old.cells), _unique(new.cells)
    _, in_old, in_new = np.intersect1d(old_cells, new_cells, True, return_indices=True)
    before, now = old.ids[old_rows[in_old]], new.ids[new_rows[in_new]]
    return int((before != now).sum()), int(np.isin(before[before != now], new.ids).sum())


def _unique(keys: Hashes) -> tuple[Hashes, Ints]:
    found, rows, times = np.unique(keys, return_index=True, return_counts=True)
    return found[times == 1], rows[times == 1]


def _paired(found: Ints, old: Hashes, new: Hashes, among: Bools | bool = True) -> Ints:
    """Also the rows that are left, paired one to one where their keys are equal."""
    old_rows = np.delete(np.arange(len(old)), found[found != NO_ROW])
    new_rows = np.flatnonzero((found == NO_ROW) & among)
    old_rows = old_rows[np.argsort(old[old_rows], kind="stable")]
    new_rows = new_rows[np.argsort(new[new_rows], kind="stable")]
    old, new = old[old_rows], new[new_rows]
    place = np.searchsorted(old, new) + np.arange(len(new)) - np.searchsorted(new, new)
    has_partner = place < np.searchsorted(old, new, side="right")
    found = found.copy()
    found[new_rows[has_partner]] = old_rows[place[has_partner]]
    return found
