"""ML-RUS: Charte, Rivera, del Jesus and Herrera, Neurocomputing 163, 2015."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from mlbalance.core.measures import ROUNDING
from mlbalance.core.parameters import PERCENT_LESS, parameter
from mlbalance.data.dataset import Dataset
from mlbalance.data.resampling import Resampling
from mlbalance.resamplers.base import Randomized, Undersampler, documented
from mlbalance.resamplers.shared.amounts import budget


@documented
@dataclass(kw_only=True, eq=False)
class MLRUS(Randomized, Undersampler):
    """Remove random rows that have only majority labels (ML-RUS).

    The majority labels take turns, and each loses one of its rows at random until its IRLbl
    reaches the input's MeanIR. Rows with a minority label always stay.

    Examples
    --------
    >>> import mlbalance
    >>> sampler = mlbalance.MLRUS(percentage=25)
    >>> _, Y = sampler.fit_resample(None, [["sea"]] * 4 + [["sun"]] * 2)
    >>> sampler.sample_indices_.tolist()
    [0, 1, 3, 4, 5]
    """

    _example = "--percentage 25"

    percentage: float = parameter(25.0, PERCENT_LESS, "Remove at most P% of the input's rows.")

    def _choose(self, data: Dataset) -> Resampling:
        allowed = budget(self.percentage, len(data))
        rng = self._generator()
        counts = data.measures.counts.copy()
        mean_ir = data.measures.mean_ir * (1 - ROUNDING)
        removable = ~data.labels.any_of(data.measures.minority)
        majority = np.flatnonzero(~data.measures.minority)
        turns = deque((label, iter(rng.permutation(data.rows_with(label)))) for label in majority)
        removed: list[int] = []
        while turns and len(removed) < allowed:
            label, rows = turns.popleft()
            if counts.max() >= mean_ir * counts[label]:
                continue
            row = next((row for row in rows if removable[row]), None)
            if row is not None:
                removed.append(row)
                removable[row] = False
                counts[data.labels.labels_of(row)] -= 1
                turns.append((label, rows))
        return Resampling.removing(data, np.array(removed, int))
