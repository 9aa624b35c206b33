"""MLeNN: Charte, Rivera, del Jesus and Herrera, IDEAL 2014."""

from dataclasses import dataclass

import numpy as np

from mlbalance.core.arrays import NO_ROW
from mlbalance.core.parameters import FRACTION, parameter
from mlbalance.data.dataset import Dataset
from mlbalance.data.resampling import Resampling
from mlbalance.resamplers.base import (
    ComparesText,
    Deterministic,
    Undersampler,
    documented,
    neighbor_count,
)
from mlbalance.resamplers.shared.labelset_distance import adjusted_hamming


@documented
@dataclass(kw_only=True, eq=False)
class MLeNN(ComparesText, Deterministic, Undersampler):
    """Remove majority rows that disagree with their neighbours (MLeNN).

    A row goes when at least half of its nearest neighbours have a labelset that differs from its
    own by more than the threshold. Rows with a minority label always stay.

    Examples
    --------
    >>> import mlbalance
    >>> X = [[0.0], [0.1], [0.2], [0.8], [0.9], [1.0]]
    >>> Y = [["sea"], ["sea"], ["sea"], ["sun"], ["sea"], ["sun"]]
    >>> mlbalance.MLeNN().fit_resample(X, Y)[0]
    [[0.0], [0.1], [0.2], [0.8], [1.0]]
    """

    _example = "-k 3 --threshold 0.75"

    k_neighbors: int = neighbor_count(3)
    threshold: float = parameter(0.75, FRACTION, "Labelsets further apart than this differ.")

    def _choose(self, data: Dataset) -> Resampling:
        rows = data.complete[~data.labels.any_of(data.measures.minority)[data.complete]]
        near = self._search(data).nearest(self.k_neighbors, rows, data.complete)
        present = near != NO_ROW
        differs = present & (adjusted_hamming(data.labels, rows, near) > self.threshold)
        outvoted = 2 * differs.sum(axis=1) >= np.maximum(present.sum(axis=1), 1)
        return Resampling.removing(data, rows[outvoted])
