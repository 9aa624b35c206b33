"""MLSOL: Liu and Tsoumakas, arXiv 1905.00609."""

import math
from dataclasses import dataclass

import numpy as np

from mlbalance.core.arrays import Floats, Ints, blocks, cells_per_row
from mlbalance.core.labels import LabelMatrix, Labelsets
from mlbalance.core.parameters import PERCENT_MORE, parameter
from mlbalance.data.dataset import Dataset
from mlbalance.data.resampling import Resampling
from mlbalance.data.synthesis import Interpolator
from mlbalance.neighbors import Search
from mlbalance.resamplers.base import Oversampler, UsesNeighbors, documented, neighbor_count
from mlbalance.resamplers.shared.amounts import budget, pair_up
from mlbalance.resamplers.shared.local_imbalance import LocalImbalance

SAFE, BORDERLINE, RARE, OUTLIER, MAJORITY = range(5)
# For each of those, how far towards the other parent a minority value reaches.
REACH = np.array([0.5, 0.75, np.inf, -np.inf])


@documented
@dataclass(kw_only=True, eq=False)
class MLSOL(UsesNeighbors, Oversampler):
    """Add synthetic rows where rare labels are hardest to learn (MLSOL).

    Sources are drawn in proportion to how much their neighbours disagree with their rare label
    values. Where the two parents differ on a label, the new row's place between them decides.

    Examples
    --------
    >>> import mlbalance
    >>> X = [[0.0], [0.1], [0.2], [0.3], [0.9], [1.0]]
    >>> Y = [["sea"]] * 4 + [["sun"]] * 2
    >>> X, Y = mlbalance.MLSOL(k_neighbors=3, percentage=50).fit_resample(X, Y)
    >>> X[6:], Y[6:]
    ([[0.58022], [0.945645], [0.949557]], [['sun'], ['sun'], ['sun']])
    """

    _example = "--percentage 25"

    k_neighbors: int = neighbor_count(5)
    percentage: float = parameter(25.0, PERCENT_MORE, "Add P% of the input's rows.")

    def _choose(self, data: Dataset) -> Resampling:
        amount = budget(self.percentage, len(data))
        self._check_growth(data, amount)
        rng, search = self._generator(), self._search(data)
        local = LocalImbalance.of(data, search, self.k_neighbors)
        rows = np.flatnonzero(local.weight)
        if not amount or not len(rows):
            return Resampling.unchanged(data)
        repeats = rng.multinomial(amount, local.weight[rows] / local.weight[rows].sum())
        source, partner = pair_up(rows, repeats, local.neighbors[rows], rng)
        interpolator = Interpolator(data, rng, "feature")

        types = _types(local)
        labelset = np.empty_like(source)
        tables: list[LabelMatrix] = []
        known = 0
        for part in blocks(amount, cells_per_row(data.X) + math.ceil(data.measures.cardinality)):
            parents = source[part], partner[part]
            features = interpolator.rows(np.arange(part.start, part.stop), *parents)
            place = _place(search, features, *parents)
            found = Labelsets.of(_labels(data, local, types, place, *parents))
            labelset[part] = known + found.of_row
            tables.append(found.table)
            known += len(found.table)
        kept, table = np.arange(len(data)), LabelMatrix.stack(tables)
        return Resampling(data, kept, source, partner, labelset, table, interpolator)


def _types(local: LocalImbalance) -> Ints:
    """That of each minority cell, and last, where NO_CELL points, that of all other cells."""
    cells = local.minority
    types = np.append(np.digitize(local.opposition, [0.3, 0.7, 1]), MAJORITY)
    rare = np.flatnonzero(types == RARE)
    near = cells.find(local.neighbors[cells.row[rare]], cells.label[rare, None])
    while (promoted := (types[near] < RARE).any(axis=1)).any():
        types[rare[promoted]] = BORDERLINE
        rare, near = rare[~promoted], near[~promoted]
    return types


def _place(search: Search, features: Floats, source: Ints, partner: Ints) -> Floats:
    """Where each new row lies, as its share of the way from its source and from its partner."""
    points = search.metric.points(features)
    squared = [search.metric.squared(points, search.points[rows]) for rows in (source, partner)]
    distances = np.sqrt(squared)
    total = distances.sum(axis=0)
    return np.asarray(np.divide(distances, total, np.full_like(distances, 0.5), where=total > 0))


def _labels(
    data: Dataset, local: LocalImbalance, types: Ints, place: Floats, source: Ints, partner: Ints
) -> LabelMatrix:
    """The source's labels, but for those on which the parents differ and the partner prevails."""
    labels = data.labels[source]
    disputed = labels ^ data.labels[partner]
    new, label = disputed.row, disputed.label
    source_is_minority = local.minority.has(source[new], label)
    parent = np.where(source_is_minority, source[new], partner[new])
    reach = REACH[types[local.minority.find(parent, label)]]
    reached = np.where(source_is_minority, *place[:, new]) <= reach
    return labels ^ disputed.keeping(reached != source_is_minority)
