"""Which rows have which labels, stored sparsely: a set may have 30,000 labels and three to a row.

This is SciPy's CSR layout. SciPy's own class is not used because importing it would add a tenth
of a second to every run.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy

from mlbalance.core.arrays import NO_ROW, Bools, Ints, Sparse, uneven_blocks

NO_CELL = NO_LABEL = -1


@dataclass(frozen=True, eq=False)
class LabelMatrix:
    """A boolean matrix. Its true cells are listed row by row, each row's labels in rising order."""

    starts: Ints  # row i has the cells from starts[i] up to starts[i + 1]
    label: Ints  # of each cell
    width: int

    @classmethod
    def from_dense(cls, labels: Bools) -> "LabelMatrix":
        return cls._from_keys(np.flatnonzero(labels), labels.shape)

    @classmethod
    def from_pairs(cls, row: Ints, label: Ints, shape: tuple[int, int]) -> "LabelMatrix":
        """The pairs may come in any order, and more than once."""
        keys = np.sort(row.astype(np.int64) * shape[1] + label)
        return cls._from_keys(keys[np.diff(keys, prepend=-1) > 0], shape)

    @classmethod
    def from_tags(cls, sizes: Ints, labels: Ints, width: int) -> "LabelMatrix":
        """From each row's number of tags, and all tags' labels in turn. NO_LABEL is left out."""
        starts, parts = _starts(sizes), []
        for rows in uneven_blocks(sizes + 1):
            label, count = labels[starts[rows.start] : starts[rows.stop]], rows.stop - rows.start
            row, is_label = np.repeat(np.arange(count), sizes[rows]), label != NO_LABEL
            parts.append(cls.from_pairs(row[is_label], label[is_label], (count, width)))
        return cls.stack(parts)

    @classmethod
    def empty(cls, shape: tuple[int, int]) -> "LabelMatrix":
        return cls(np.zeros(shape[0] + 1, np.int64), np.empty(0, np.int32), shape[1])

    @classmethod
    def identity(cls, width: int) -> "LabelMatrix":
        return cls(np.arange(width + 1), np.arange(width, dtype=np.int32), width)

    @classmethod
    def stack(cls, parts: Sequence["LabelMatrix"]) -> "LabelMatrix":
        """The parts one below another."""
        sizes = np.concatenate([part.sizes for part in parts])
        return cls(_starts(sizes), np.concatenate([part.label for part in parts]), parts[0].width)

    @classmethod
    def _from_keys(cls, keys: Ints, shape: tuple[int, ...]) -> "LabelMatrix":
        row, label = np.divmod(keys, max(shape[1], 1))
        return cls(_starts(np.bincount(row, minlength=shape[0])), label.astype(np.int32), shape[1])

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.width

    @cached_property
    def sizes(self) -> Ints:
        """How many labels each row has."""
        return np.diff(self.starts)

    @cached_property
    def counts(self) -> Ints:
        """How many rows have each label."""
        return np.bincount(self.label, minlength=self.width)

    @cached_property
    def row(self) -> Ints:
        """The row of each cell."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @cached_property
    def transposed(self) -> "LabelMatrix":
        return LabelMatrix.from_pairs(self.label, self.row, (self.width, len(self)))

    def __getitem__(self, rows: Ints | Bools | slice) -> "LabelMatrix":
        sizes = self.sizes[rows]
        starts = _starts(sizes)
        cells = np.repeat(self.starts[:-1][rows] - starts[:-1], sizes)
        cells += np.arange(len(cells))
        return LabelMatrix(starts, self.label[cells], self.width)

    def labels_of(self, row: int | np.integer[Any]) -> Ints:
        return self.label[self.starts[row] : self.starts[row + 1]]

    def rows_with(self, label: int | np.integer[Any]) -> Ints:
        return self.transposed.labels_of(label)

    def any_of(self, labels: Bools) -> Bools:
        """For each row, whether it has one of the marked labels."""
        found = np.zeros(len(self), bool)
        found[self.row[labels[self.label]]] = True
        return found

    def find(self, row: Ints, label: Ints) -> Ints:
        """The number of each cell, or NO_CELL where the row lacks the label. They broadcast."""
        wanted = row.astype(np.int64) * self.width + label
        if not len(self.label):
            return np.full(wanted.shape, NO_CELL)
        cell = np.minimum(np.searchsorted(self._keys, wanted), len(self.label) - 1)
        return np.where(self._keys[cell] == wanted, cell, NO_CELL)

    def has(self, row: Ints, label: Ints) -> Bools:
        return np.not_equal(self.find(row, label), NO_CELL)

    def keeping(self, cells: Bools) -> "LabelMatrix":
        """The matrix with only the marked cells."""
        sizes = np.bincount(self.row[cells], minlength=len(self))
        return LabelMatrix(_starts(sizes), self.label[cells], self.width)

    def columns(self, labels: Bools) -> "LabelMatrix":
        """The marked labels alone, numbered anew."""
        kept = self.keeping(labels[self.label])
        number = np.cumsum(labels, dtype=np.int32) - 1
        return LabelMatrix(kept.starts, number[kept.label], int(labels.sum()))

    def renumbered(self, new: Ints, width: int) -> "LabelMatrix":
        """With each label at its `new` place among `width` labels."""
        return LabelMatrix.from_pairs(self.row, new[self.label], (len(self), width))

    def tally(self, groups: Ints) -> tuple["LabelMatrix", Ints]:
        """For each list of row numbers, the labels on any of those rows, and how many have each.

        NO_ROW has no label.
        """
        group, place = np.nonzero(groups != NO_ROW)
        cells = self[groups[group, place]]
        keys, counts = np.unique(group[cells.row] * self.width + cells.label, return_counts=True)
        return LabelMatrix._from_keys(keys, (len(groups), self.width)), counts

    def __and__(self, other: "LabelMatrix") -> "LabelMatrix":
        return self.keeping(other.has(self.row, self.label))

    def __sub__(self, other: "LabelMatrix") -> "LabelMatrix":
        return self.keeping(~other.has(self.row, self.label)) if len(self.label) else self

    def __or__(self, other: "LabelMatrix") -> "LabelMatrix":
        row, label = np.append(self.row, other.row), np.append(self.label, other.label)
        return LabelMatrix.from_pairs(row, label, self.shape)

    def __xor__(self, other: "LabelMatrix") -> "LabelMatrix":
        return LabelMatrix._from_keys(
            np.setxor1d(self._keys, other._keys, assume_unique=True), self.shape
        )

    def dense(self) -> Bools:
        labels = np.zeros(self.shape, bool)
        labels[self.row, self.label] = True
        return labels

    def tocsr(self, dtype: type = np.int8) -> Sparse:
        ones: Any = np.ones(len(self.label), dtype)
        return scipy.sparse.csr_array((ones, self.label, self.starts), self.shape, copy=True)

    @cached_property
    def _keys(self) -> Ints:
        """Each cell's position in the flattened matrix: a rising sequence."""
        return self.row * self.width + self.label


class Complement(LabelMatrix):
    """In some rows, every cell but those of another matrix.

    Where each row knows a few of many labels, the unknown ones are too many to list. So they are
    counted and sliced in this form, and only listed for what needs the cells, a block at a time.
    """

    def __init__(self, others: LabelMatrix, rows: Bools) -> None:
        vars(self).update(others=others, rows=rows, width=others.width)

    others: LabelMatrix
    rows: Bools

    @cached_property
    def listed(self) -> LabelMatrix:
        return LabelMatrix.from_dense(~self.others.dense() & self.rows[:, None])

    def __getattr__(self, name: str) -> Any:
        if name not in ("starts", "label"):
            raise AttributeError(name)
        return getattr(self.listed, name)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def sizes(self) -> Ints:
        return np.where(self.rows, self.width - self.others.sizes, 0)

    @cached_property
    def counts(self) -> Ints:
        return np.count_nonzero(self.rows) - self.others[self.rows].counts

    def __getitem__(self, rows: Ints | Bools | slice) -> LabelMatrix:
        part = Complement(self.others[rows], self.rows[rows])
        return part if part.sizes.any() else LabelMatrix.empty(part.shape)

    def columns(self, labels: Bools) -> LabelMatrix:
        return Complement(self.others.columns(labels), self.rows)

    def renumbered(self, new: Ints, width: int) -> LabelMatrix:
        return Complement(self.others.renumbered(new, width), self.rows)


class Labelsets(NamedTuple):
    """The distinct rows of a label matrix."""

    table: LabelMatrix
    of_row: Ints  # each row's place in the table
    sizes: Ints  # how many rows have each labelset

    @classmethod
    def of(cls, labels: LabelMatrix) -> "Labelsets":
        # These keys sort as the rows of 0 and 1 would, so that similar labelsets lie together.
        text = (labels.width - labels.label).astype(">u4").tobytes()
        seen: dict[bytes, int] = {}
        ends = pairwise((4 * labels.starts).tolist())
        first = [seen.setdefault(text[start:stop], row) for row, (start, stop) in enumerate(ends)]
        examples = np.array([seen[key] for key in sorted(seen)], np.int64)
        place = np.empty(len(labels), np.int64)
        place[examples] = np.arange(len(examples))
        of_row = place[first]
        return cls(labels[examples], of_row, np.bincount(of_row, minlength=len(examples)))


def _starts(sizes: Ints) -> Ints:
    return np.concatenate([[0], np.cumsum(sizes)])
