"""What a split shares out, counted for each unit: a group, or else a single row."""

from typing import NamedTuple

import numpy as np
import scipy

from mlbalance.core.arrays import Floats, Ints, Sparse, positions_within
from mlbalance.core.labels import LabelMatrix

FREE = -1  # the part of a row that is still to be placed
ROWS = 0  # the column that counts a unit's rows
MOST_PAIR_CELLS = 1 << 21  # or twice as many as the labels have cells, if that is more


class Tallies(NamedTuple):
    """Units by columns, which count a unit's rows: all, with each label, and with each pair."""

    counts: Sparse
    pairs: slice
    presence: slice  # more columns, which hold 1 if the unit has the label at all
    fixed: Floats | None = None  # parts by columns: what each holds for good, beside its units

    @classmethod
    def of(cls, labels: LabelMatrix, groups: Ints | None, pairs: bool, cover: bool) -> "Tallies":
        labels = labels.columns(labels.counts > 0)
        blocks = [LabelMatrix.from_dense(np.ones((len(labels), 1), bool)), labels]
        if pairs:
            blocks += [LabelMatrix.from_dense((labels.sizes == 0)[:, None]), pairs_in(labels)]
        counts = scipy.sparse.hstack([block.tocsr() for block in blocks], "csr", float)
        if groups is not None:
            counts = members(groups, int(groups.max()) + 1) @ counts
        width = counts.shape[1]
        if cover:
            counts = scipy.sparse.hstack([counts, counts[:, 1 : 1 + labels.width].sign()], "csr")
        counts.sort_indices()
        return cls(counts, slice(2 + labels.width, width), slice(width, None))

    def fixing(self, part: Ints, parts: int) -> "Tallies":
        """Only the units whose part is FREE stay units."""
        is_free = part == FREE
        fixed = (members(part[~is_free], parts) @ self.counts[~is_free]).toarray()
        fixed[:, self.presence] = np.sign(fixed[:, self.presence])  # as none of them can be spared
        return self._replace(counts=self.counts[is_free], fixed=fixed)

    @property
    def rows(self) -> Floats:
        return np.asarray(self.counts.data[self.counts.indptr[:-1]])

    def dues(self, sizes: Ints) -> tuple[Floats, Floats]:
        """Each part's fair share of each column, and the weight of a squared error in it.

        A row too many matters more to a rare label than to a common one.
        """
        totals = self.counts.sum(axis=0) + (0 if self.fixed is None else self.fixed.sum(axis=0))
        due = np.outer(sizes, totals) / sizes.sum()
        weight = 1 / np.sqrt(np.maximum(due, 1))
        weight[:, self.presence] = 0
        return due, weight


def members(owner: Ints, owners: int) -> Sparse:
    """The matrix that adds up the lines of each owner."""
    cells = np.ones(len(owner)), (owner, np.arange(len(owner)))
    return scipy.sparse.csr_array(cells, (owners, len(owner)))


def pairs_in(labels: LabelMatrix) -> LabelMatrix:
    """Which rows have each pair of labels that occurs.

    Pairs grow with the square of a row's labels. If they are too many, those of the rarest labels
    are left out.
    """
    most, least = max(MOST_PAIR_CELLS, 2 * len(labels.label)), 1
    while (labels.sizes * (labels.sizes - 1) // 2).sum() > most:
        least += least // 4 + 1
        labels = labels.columns(labels.counts >= least)
    later = labels.sizes[labels.row] - 1 - positions_within(labels.sizes)  # cells in the same row
    first = np.repeat(np.arange(len(later)), later)
    second = first + 1 + positions_within(later)
    keys = labels.label[first].astype(np.int64) * labels.width + labels.label[second]
    found, pair = np.unique(keys, return_inverse=True)
    starts = np.append(0, np.cumsum(later))[labels.starts]
    return LabelMatrix(starts, pair.astype(np.int32), len(found))
