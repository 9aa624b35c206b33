"""One label's scores in order. Its counts at any threshold follow by binary search."""

from typing import NamedTuple

import numpy as np

from mlbalance.core.arrays import Floats, Ints

ROUNDING = 1e-6  # relative: more than a score moves when it is saved as a 32-bit float


class SortedScores(NamedTuple):
    """Both arrays rise. Rows whose truth is unknown are in neither."""

    scores: Floats  # of all rows
    positives: Floats  # of the rows that have the label

    def counts(self, thresholds: Floats) -> tuple[Ints, Ints]:
        """How many rows reach each threshold, and how many of those have the label."""
        chosen, hits = (len(part) - np.searchsorted(part, thresholds) for part in self)
        return chosen, hits

    def at_ranks(self, count: int) -> Floats:
        """About so many distinct scores, falling. They lie closest together at the top."""
        ranks = len(self.scores) ** np.linspace(0, 1, count)
        return np.unique(self.scores[-ranks.round().astype(int)])[::-1]

    def midway_below(self, own: Floats) -> Floats:
        """For some of its own scores, a threshold halfway down to the next that differs."""
        place = np.searchsorted(self.scores, own)
        lower, own = np.where(place > 0, self.scores[place - 1], -np.inf), own.astype(float)
        middle = np.maximum((own + lower) / 2, np.nextafter(lower.astype(float), np.inf))
        return np.where(lower == -np.inf, own - _margin(own), middle)

    def just_below(self, own: Floats) -> Floats:
        return np.asarray(np.maximum(self.midway_below(own), own.astype(float) - _margin(own)))

    @property
    def just_above_all(self) -> float:
        highest = self.scores[-1:].astype(float)
        return float((highest + _margin(highest)).max(initial=-np.inf))

    @property
    def best_f(self) -> float:
        """The F of the threshold that is best on these very rows."""
        chosen, hits = self.counts(self.positives)
        return float((2 * hits / (chosen + len(self.positives))).max(initial=0))

    @property
    def average_precision(self) -> float:
        chosen, hits = self.counts(self.positives)
        return float((hits / chosen).mean()) if len(hits) else 0.0

    @property
    def auc(self) -> float | None:
        """None unless there are rows with the label and without. A tie counts as half."""
        if not (pairs := len(self.positives) * (len(self.scores) - len(self.positives))):
            return None
        below = sum(
            np.searchsorted(self.scores, self.positives, side).sum()
            - np.searchsorted(self.positives, self.positives, side).sum()
            for side in ("left", "right")
        )
        return float(below / 2 / pairs)


def _margin(scores: Floats) -> Floats:
    size = np.abs(scores, dtype=float)
    return np.asarray(ROUNDING * np.where((size > 0) & (size < np.inf), size, ROUNDING))
