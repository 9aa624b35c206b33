"""How hard each row's rare label values are among its neighbours: shared by MLSOL and MLUL."""

from dataclasses import dataclass

import numpy as np

from mlbalance.core.arrays import NO_ROW, Bools, Floats, Ints
from mlbalance.core.labels import LabelMatrix
from mlbalance.data.dataset import Dataset
from mlbalance.neighbors import Search


@dataclass(frozen=True)
class LocalImbalance:
    """The arrays that follow `minority` have one entry for each of its cells."""

    neighbors: Ints  # of every row
    minority_value: Bools  # of every label
    weight: Floats  # of every row: the papers' w
    minority: LabelMatrix  # where a complete row has a label's minority value
    differs: Bools  # whether each of the row's neighbours has the other value
    opposition: Floats  # the share of them that do: the papers' C
    hardness: Floats  # the papers' S

    @classmethod
    def of(cls, data: Dataset, search: Search, k: int) -> "LocalImbalance":
        k = min(k, len(data.complete) - 1)
        neighbors = np.full((len(data), k), NO_ROW, np.int32)
        neighbors[data.complete] = search.nearest(k, data.complete, data.complete)
        minority_value = 2 * data.measures.counts <= len(data)
        minority = _minority_cells(data, minority_value)
        row, label = minority.row, minority.label
        differs = ~minority.has(neighbors[row], label[:, None])
        opposition = differs.sum(axis=1) / max(k, 1)
        counted = np.where(opposition < 1, opposition, 0)
        totals = np.bincount(label, counted)[label]
        hardness = np.divide(counted, totals, out=np.zeros(len(row)), where=totals > 0)
        weight = np.bincount(row, hardness, len(data)).astype(float)
        return cls(neighbors, minority_value, weight, minority, differs, opposition, hardness)


def _minority_cells(data: Dataset, minority_value: Bools) -> LabelMatrix:
    """The labels, flipped where most rows have one. Few labels can be so common."""
    row, label = np.meshgrid(data.complete, np.flatnonzero(~minority_value), indexing="ij")
    complete = data.labels.keeping(data.unknown.sizes[data.labels.row] == 0)
    return complete ^ LabelMatrix.from_pairs(row.ravel(), label.ravel(), complete.shape)
