"""LP-ROS: Charte, Rivera, del Jesus and Herrera, HAIS 2013."""

from dataclasses import dataclass

import numpy as np

from mlbalance.core.parameters import PERCENT_MORE, parameter
from mlbalance.data.dataset import Dataset
from mlbalance.data.resampling import Resampling
from mlbalance.resamplers.base import Oversampler, documented
from mlbalance.resamplers.shared.amounts import budget, level_shares, spread


@documented
@dataclass(kw_only=True, eq=False)
class LPROS(Oversampler):
    """Copy random rows of the rarest labelsets (LP-ROS).

    Each labelset with fewer rows than the mean gains copies of its own rows. None rises above
    the mean, so fewer rows may be added than the percentage allows.

    Examples
    --------
    >>> import mlbalance
    >>> sampler = mlbalance.LPROS(percentage=25)
    >>> _, Y = sampler.fit_resample(None, [["sea"]] * 4 + [["sun"]] * 2)
    >>> sampler.sample_indices_.tolist()
    [0, 1, 2, 3, 4, 5, 5]
    """

    _example = "--percentage 25"

    percentage: float = parameter(25.0, PERCENT_MORE, "Add at most P% of the input's rows.")

    def _choose(self, data: Dataset) -> Resampling:
        _, group, sizes = np.unique(
            data.labelsets.of_row[data.complete], return_inverse=True, return_counts=True
        )
        shortfall = np.maximum(int(sizes.mean()) - sizes, 0)
        gains = level_shares(shortfall, budget(self.percentage, len(data)))
        self._check_growth(data, int(gains.sum()))
        repeats = spread(group, gains, self._generator())
        return Resampling.copying(data, np.repeat(data.complete, repeats))
