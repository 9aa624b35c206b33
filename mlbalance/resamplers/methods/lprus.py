"""LP-RUS: Charte, Rivera, del Jesus and Herrera, HAIS 2013."""

from dataclasses import dataclass

import numpy as np

from mlbalance.core.parameters import PERCENT_LESS, parameter
from mlbalance.data.dataset import Dataset
from mlbalance.data.resampling import Resampling
from mlbalance.resamplers.base import Randomized, Undersampler, documented
from mlbalance.resamplers.shared.amounts import budget, level_shares, spread


@documented
@dataclass(kw_only=True, eq=False)
class LPRUS(Randomized, Undersampler):
    """Remove random rows of the commonest labelsets (LP-RUS).

    Each labelset with more rows than the mean loses some of them at random. None falls below
    the mean, so fewer rows may go than the percentage allows.

    Examples
    --------
    >>> import mlbalance
    >>> sampler = mlbalance.LPRUS(percentage=25)
    >>> _, Y = sampler.fit_resample(None, [["sea"]] * 4 + [["sun"]] * 2)
    >>> sampler.sample_indices_.tolist()
    [0, 1, 2, 4, 5]
    """

    _example = "--percentage 25"

    percentage: float = parameter(25.0, PERCENT_LESS, "Remove at most P% of the input's rows.")

    def _choose(self, data: Dataset) -> Resampling:
        _, group, sizes = np.unique(
            data.labelsets.of_row[data.complete], return_inverse=True, return_counts=True
        )
        excess = np.maximum(sizes - int(np.ceil(sizes.mean())), 0)
        losses = level_shares(excess, budget(self.percentage, len(data)))
        chosen = spread(group, losses, self._generator())
        return Resampling.removing(data, data.complete[chosen > 0])
