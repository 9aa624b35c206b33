"""Whether scores are probabilities, logits or neither. docs/scores.md states the rule."""

import math
from typing import Any, NamedTuple

import numpy as np

from mlbalance.core.arrays import Floats, Matrix, blocks, stored_values
from mlbalance.core.scores import ABSENT, JUST_OUTSIDE

PROBABILITIES, LOGITS, OTHER = "probabilities", "logits", "other scores"
SLACK = 0.001  # by which any probability may lie outside 0 to 1, as fastText's do
FEW = 1 / 20
WELL_OUTSIDE, MANY = 0.25, 1 / 10


class Scale(NamedTuple):
    name: str
    lowest: float
    highest: float

    @classmethod
    def of(cls, scores: Matrix) -> "Scale":
        values = stored_values(scores)
        values = values[:, None] if values.ndim == 1 else values
        parts = np.array([_figures(values[rows]) for rows in blocks(*values.shape) or [slice(0)]])
        lowest, highest = float(parts[:, 0].min()), float(parts[:, 1].max())
        count, outside, well_below = parts[:, 2:].sum(axis=0)
        if lowest > -JUST_OUTSIDE and highest < 1 + JUST_OUTSIDE:
            name = PROBABILITIES if outside <= math.ceil(FEW * count) else OTHER
        else:
            name = LOGITS if highest > SLACK and well_below >= MANY * count else OTHER
        return cls(name, lowest, highest)

    @property
    def usual_threshold(self) -> float | None:
        return {PROBABILITIES: 0.5, LOGITS: 0.0}.get(self.name)

    def rules_out(self, other: "Scale") -> bool:
        """Whether one model cannot have given both. Its batches may differ in their names."""
        if self.name == PROBABILITIES:
            return other.name == LOGITS or other.lowest < -1 or other.highest > 2
        if self.name == LOGITS:
            return other.lowest > -JUST_OUTSIDE or other.are_logarithms
        return self.are_logarithms and other.lowest >= 0

    @property
    def are_logarithms(self) -> bool:
        """Of probabilities, which end just under 0. Logits seldom do, even if none is positive."""
        return self.lowest < -1 and -0.02 < self.highest <= SLACK

    def __str__(self) -> str:
        if self.name == OTHER:
            return f"numbers from {self.lowest:.3g} to {self.highest:.3g}"
        return self.name


def _figures(scores: Floats) -> list[Any]:
    """The lowest and the highest; and how many there are, outside 0 to 1, and well below 0."""
    lowest, highest = float(scores.min(initial=np.inf)), float(scores.max(initial=-np.inf))
    if lowest == ABSENT:
        return _figures(scores[scores > ABSENT])
    if lowest >= -SLACK and highest <= 1 + SLACK:  # as most are, and then nothing need be counted
        return [lowest, highest, scores.size, 0, 0]
    outside = np.count_nonzero(scores < -SLACK) + np.count_nonzero(scores > 1 + SLACK)
    return [lowest, highest, scores.size, outside, np.count_nonzero(scores <= -WELL_OUTSIDE)]
