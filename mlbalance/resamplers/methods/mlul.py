"""MLUL: Liu, Blekas and Tsoumakas, arXiv 2005.03240."""

from dataclasses import dataclass

import numpy as np

from mlbalance.core.arrays import Floats
from mlbalance.core.parameters import PERCENT_LESS, parameter
from mlbalance.data.dataset import Dataset
from mlbalance.data.resampling import Resampling
from mlbalance.resamplers.base import (
    ComparesText,
    Randomized,
    Undersampler,
    documented,
    neighbor_count,
)
from mlbalance.resamplers.shared.amounts import budget
from mlbalance.resamplers.shared.local_imbalance import LocalImbalance


@documented
@dataclass(kw_only=True, eq=False)
class MLUL(ComparesText, Randomized, Undersampler):
    """Remove the rows that matter least to the rare labels nearby (MLUL).

    A row is important if its own rare labels are hard to learn, or if it supports those of the
    rows that have it as a neighbour. Rows are kept at random in proportion to their importance.

    Examples
    --------
    >>> import mlbalance
    >>> X = [[0.0], [0.1], [0.2], [0.3], [0.9], [1.0]]
    >>> Y = [["sea"]] * 4 + [["sun"]] * 2
    >>> mlbalance.MLUL(k_neighbors=3, percentage=20).fit_resample(X, Y)[0]
    [[0.0], [0.1], [0.2], [0.9], [1.0]]
    """

    _example = "--percentage 10"

    k_neighbors: int = neighbor_count(5)
    percentage: float = parameter(10.0, PERCENT_LESS, "Remove P% of the input's rows.")

    def _choose(self, data: Dataset) -> Resampling:
        local = LocalImbalance.of(data, self._search(data), self.k_neighbors)
        # Ordering by importance over an exponential draw is drawing without replacement.
        draws = self._generator().exponential(size=len(data.complete))
        last_drawn_first = np.lexsort((draws, importance(data, local) / draws))
        losses = last_drawn_first[: budget(self.percentage, len(data))]
        return Resampling.removing(data, data.complete[losses])


def importance(data: Dataset, local: LocalImbalance) -> Floats:
    """That of each complete row."""
    support = np.where(local.differs, -1, 1) * local.hardness[:, None]
    total = np.bincount(local.neighbors[local.minority.row].ravel(), support.ravel(), len(data))
    times_a_neighbor = np.bincount(local.neighbors[data.complete].ravel(), minlength=len(data))
    unshifted = (local.weight + total / np.maximum(times_a_neighbor, 1))[data.complete]
    return np.asarray(unshifted - unshifted.min())
