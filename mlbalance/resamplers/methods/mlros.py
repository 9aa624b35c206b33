"""ML-ROS: Charte, Rivera, del Jesus and Herrera, Neurocomputing 163, 2015."""

from collections import deque
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mlbalance.core.measures import ROUNDING
from mlbalance.core.parameters import PERCENT_MORE, parameter
from mlbalance.data.dataset import Dataset
from mlbalance.data.resampling import Resampling
from mlbalance.resamplers.base import documented
from mlbalance.resamplers.shared.amounts import budget, total_repeats
from mlbalance.resamplers.shared.targets import Targeting
from mlbalance.resamplers.warnings import shortfall_warnings


class _Default(float):
    """Tells the default percentage from the same number given on purpose."""


@documented
@dataclass(kw_only=True, eq=False)
class MLROS(Targeting):
    """Copy random rows that have a minority label (ML-ROS).

    The minority labels take turns, and each copies one of its rows at random. A label stops
    once its IRLbl is no longer above the input's MeanIR.

    Examples
    --------
    >>> import mlbalance
    >>> sampler = mlbalance.MLROS(percentage=25)
    >>> _, Y = sampler.fit_resample(None, [["sea"]] * 4 + [["sun"]] * 2)
    >>> sampler.sample_indices_.tolist()
    [0, 1, 2, 3, 4, 5, 5]
    """

    _example = "--percentage 25"

    percentage: float = parameter(
        _Default(25), PERCENT_MORE, "Add at most P% of the input's rows. With targets, only if set."
    )

    def setting(self, name: str) -> Any:
        uncapped = name == "percentage" and self.target and isinstance(self.percentage, _Default)
        return None if uncapped else super().setting(name)

    def _choose(self, data: Dataset) -> Resampling:
        return self._raise_targets(data) if self.target else self._raise_minority(data)

    def _raise_targets(self, data: Dataset) -> Resampling:
        cap = self.setting("percentage")
        shares = self._target_shares(data, data.rows_with, False, cap, self._generator())
        copied = np.repeat(np.arange(len(data)), total_repeats(shares, len(data)))
        return Resampling.copying(data, copied)

    def _raise_minority(self, data: Dataset) -> Resampling:
        allowed = budget(self.percentage, len(data))
        self._check_growth(data, allowed)
        rng = self._generator()
        counts = data.measures.counts.copy()
        mean_ir = data.measures.mean_ir * (1 + ROUNDING)
        minority = np.flatnonzero(data.measures.minority)
        turns = deque((label, data.rows_with(label)) for label in minority)
        copied: list[int] = []
        while turns and len(copied) < allowed:
            label, rows = turns.popleft()
            if len(rows) and counts.max() > mean_ir * counts[label]:
                copied.append(int(rows[rng.integers(len(rows))]))
                counts[data.labels.labels_of(copied[-1])] += 1
                turns.append((label, rows))
        reason = "mlros stops once no label's IRLbl is above the input's MeanIR; smote goes further"
        asked = 0 if isinstance(self.percentage, _Default) else allowed
        warnings = shortfall_warnings(len(copied), asked, reason)
        return replace(Resampling.copying(data, np.array(copied, np.int32)), warnings=warnings)
