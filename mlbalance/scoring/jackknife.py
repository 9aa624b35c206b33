"""How sure a metric is, from how it changes as each row, or group of rows, is left out in turn.

Nothing is drawn at random, so neither a seed nor the order of the rows changes an interval.
docs/scoring.md gives the reasons for each step.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from mlbalance.core.arrays import Floats
from mlbalance.scoring.metrics import ratio

LEVEL = 0.05
NORMAL_QUANTILE = 1.959964
ROUNDING = 1e-12


class Difference(NamedTuple):
    value: float
    interval: list[float]
    p_value: float


@dataclass(frozen=True, eq=False)
class Estimate:
    value: float
    shifts: Floats  # for each group, by how much the value changes without it

    @classmethod
    def of_ratio(cls, totals: Floats, by_group: Floats) -> "Estimate":
        """From a numerator and a denominator, and what each group adds to them."""
        value = float(ratio(*totals))
        part, whole = totals[:, None] - by_group
        without = ratio(part, np.where(whole > ROUNDING * totals[1], whole, 0))
        return cls(value, np.nan_to_num(without - value))

    @property
    def variance(self) -> float:
        return float((len(self.shifts) - 1) * self.shifts.var())

    @property
    def bias(self) -> float:
        return float((len(self.shifts) - 1) * self.shifts.mean())

    def interval(self, most: float = 1, unseen: float = 0) -> list[float]:
        """For a metric from 0 to `most`. `unseen` is a variance that leaving out cannot show."""
        if math.isnan(self.value):
            return [math.nan, math.nan]
        groups, variance = len(self.shifts), (self.variance + unseen) / most**2
        share = min(max(self.value / most, 0), 1)
        centre = min(max(share - self.bias / most, share / 2), (1 + share) / 2)
        # As wide as that of a share of so many independent trials (Korn and Graubard).
        spread = max(centre * (1 - centre), math.sqrt(variance))  # the first is 0 at either end
        trials = spread / variance if variance > ROUNDING**2 else groups
        low, high = wilson(np.array(centre), np.array(trials), _quantile(groups))
        return [min(float(low) * most, self.value), max(float(high) * most, self.value)]

    def minus(self, other: "Estimate", least_variance: float = 0) -> Difference:
        """A paired t-test, as the same rows are left out of both."""
        change = Estimate(self.value - other.value, self.shifts - other.shifts)
        if math.isnan(change.value):
            return Difference(math.nan, [math.nan, math.nan], math.nan)
        groups = len(change.shifts)
        # A few rows that all change alike have no variance, but they prove little.
        error = math.sqrt(max(change.variance + change.value**2 / groups, least_variance))
        reach = _quantile(groups) * error
        statistic = abs(change.value) / error if abs(change.value) > ROUNDING else 0
        p_value = float(2 * scipy.special.stdtr(max(groups - 1, 1), -statistic))
        return Difference(change.value, [change.value - reach, change.value + reach], p_value)


def wilson(share: Floats, trials: Floats, quantile: float = NORMAL_QUANTILE) -> Floats:
    """Wilson's interval, as its two ends. It has a width even for a share of 0 or 1."""
    prior = quantile**2
    reach = quantile * np.sqrt(trials * share * (1 - share) + prior / 4)
    ends = (trials * share + prior / 2 + np.array([-reach, reach])) / (trials + prior)
    return np.array([np.clip(ends[0], 0, share), np.clip(ends[1], share, 1)])


def design_effect(hits: Floats, trials: Floats, products: Floats) -> Floats:
    """How many trials are worth one independent trial, where a group's succeed or fail together.

    `products` has three sums over the groups: of hits², of hits · trials, and of trials². One
    more group is imagined whose trials all agree, as a few groups cannot show that theirs do not.
    """
    share, size = hits / np.maximum(trials, 1), np.maximum(products[2] / np.maximum(trials, 1), 1)
    scatter = products[0] - 2 * share * products[1] + share**2 * products[2]
    return np.asarray(np.maximum((scatter + size**2) / (trials * share * (1 - share) + size), 1))


def _quantile(groups: int) -> float:
    return float(scipy.special.stdtrit(max(groups - 1, 1), 1 - LEVEL / 2))
