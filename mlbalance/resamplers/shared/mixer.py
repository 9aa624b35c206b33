"""The features of MLMix's new rows."""

import numpy as np
import scipy

from mlbalance.core.arrays import NO_ROW, Floats, Ints, stored_rows
from mlbalance.core.dataset import Dataset
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.schema import Kind
from mlbalance.core.synthesis import Interpolator
from mlbalance.resamplers.shared.kernel import SPARSE_SHARE, is_mostly_zero

TELLING = 0.5  # of the strongest correlation in the row


class Mixer(Interpolator):
    """Numbers lie between the parents', and a nominal value is either parent's.

    Where features are mostly zero, as words are, a mix has just the words that its parents share
    and those that earn either its label, so that no other word comes to stand for that label.
    """

    def __init__(
        self, data: Dataset, rng: np.random.Generator, source: Ints, partner: Ints
    ) -> None:
        super().__init__(data, rng, "feature")
        self.parents = source, np.where(partner == NO_ROW, source, partner)
        self.telling = None
        if is_mostly_zero(data):
            seldom = (data.X != 0).sum(axis=0) < SPARSE_SHARE * len(data)
            self.is_word = seldom & (data.kinds != Kind.PASSTHROUGH)
            self.telling = telling_cells(data)

    def _cells(self, new: Ints, column: Ints, parents: list[Floats]) -> Floats:
        values = super()._cells(new, column, parents)
        if self.telling is None:
            return values
        source, partner = parents
        first, second = (self.telling.has(rows[new], column) for rows in self.parents)
        unshared = ((source == 0) | (partner == 0)) & ~np.isnan(source)
        values = np.where(unshared & self.is_word[column], 0, values)
        return np.where(unshared & first, source, np.where(unshared & second, partner, values))


def telling_cells(data: Dataset) -> LabelMatrix:
    """In each row, the non-zero features that correlate most with its rarest label."""
    present = scipy.sparse.csr_array(data.X, copy=True)
    compared = data.kinds[present.indices] != Kind.PASSTHROUGH
    present.data = ((np.nan_to_num(present.data) != 0) & compared).astype(np.int32)
    present.eliminate_zeros()
    row, column = stored_rows(present), present.indices

    labels, rows = data.labels, len(data)
    rarest = np.zeros(rows, np.int64)
    by_count = np.lexsort((labels.counts[labels.label], labels.row))
    rarest[labels.sizes > 0] = labels.label[by_count[labels.starts[:-1][labels.sizes > 0]]]
    labelled = labels.sizes[row] > 0
    row, column, label = row[labelled], column[labelled], rarest[row[labelled]]
    if not len(row):
        return LabelMatrix.empty(present.shape)

    together = labels.transposed.tocsr(np.int32) @ present
    together.sort_indices()
    share = np.bincount(present.indices, minlength=present.shape[1])[column] / rows
    excess = together[label, column] - labels.counts[label] * share
    # The label's own spread is the same throughout a row, and is left out.
    correlation = excess / np.sqrt(share * (1 - share) + 1e-12)
    strongest = np.zeros(rows)
    np.maximum.at(strongest, row, correlation)
    tells = correlation > TELLING * strongest[row]
    return LabelMatrix.from_pairs(row[tells], column[tells], present.shape)
