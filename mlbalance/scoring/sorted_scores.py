"""One label's scores in order. Its counts at any threshold follow by binary search."""

from typing import NamedTuple

import numpy as np

from mlbalance.core.arrays import Floats, Ints
from mlbalance.core.scores import ABSENT
from mlbalance.scoring.metrics import Curves

ROUNDING = 1e-6  # relative: more than a score moves when it is saved as a 32-bit float


class SortedScores(NamedTuple):
    """Both arrays rise. Rows whose truth is unknown are in neither."""

    scores: Floats  # of all rows that list the label
    positives: Floats  # of all rows that have it
    unlisted: int = 0  # how many more rows there are, whose score is ABSENT

    def counts(self, thresholds: Floats) -> tuple[Ints, Ints]:
        """How many rows reach each threshold, and how many of those have the label."""
        chosen, hits = (len(part) - np.searchsorted(part, thresholds) for part in self[:2])
        return chosen + self.unlisted * (thresholds == ABSENT), hits

    def at_ranks(self, count: int) -> Floats:
        """About so many distinct scores, falling. They lie closest together at the top."""
        ranks = ((len(self.scores) + self.unlisted) ** np.linspace(0, 1, count)).round().astype(int)
        scores = np.append(ABSENT, self.scores) if self.unlisted else self.scores
        return np.unique(scores[-np.minimum(ranks, len(scores))])[::-1]

    def midway_below(self, scores: Floats) -> Floats:
        """For some of its own scores, a threshold halfway down to the next that differs."""
        place = np.searchsorted(self.scores, scores)
        lower, scores = np.full(len(scores), -np.inf), scores.astype(float)
        lower[place > 0] = self.scores[place[place > 0] - 1]
        middle = np.maximum((scores + lower) / 2, np.nextafter(lower, np.inf))
        return np.where(lower == -np.inf, scores - _margin(scores), middle)

    def just_below(self, scores: Floats) -> Floats:
        return np.asarray(
            np.maximum(self.midway_below(scores), scores.astype(float) - _margin(scores))
        )

    @property
    def just_above_all(self) -> float:
        highest = self.scores[-1:].astype(float)
        return float((highest + _margin(highest)).max(initial=-np.inf))

    @property
    def best_f(self) -> float:
        """The F of the threshold that is best on these very rows."""
        chosen, hits = self.counts(self.positives)
        return float((2 * hits / (chosen + len(self.positives))).max(initial=0))

    def curve(self) -> Curves:
        """The rows between two positives' scores are one step, which changes no area."""
        levels = np.unique(self.positives)[::-1]
        steps = np.append(np.column_stack([np.nextafter(levels, np.inf), levels]), ABSENT)
        rows, true = (
            np.diff(counts, prepend=0) for counts in self.counts(steps.astype(levels.dtype))
        )
        return Curves(np.zeros(len(steps), int), steps, true, rows)


def _margin(scores: Floats) -> Floats:
    size = np.abs(scores, dtype=float)
    return np.asarray(ROUNDING * np.where((size > 0) & (size < np.inf), size, ROUNDING))
