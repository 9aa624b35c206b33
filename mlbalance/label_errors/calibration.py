"""The log-odds of each label: a logistic regression on the evidence.

As in the tuner of thresholds, each label has an intercept and all share the slopes, so that a rare
label borrows the shape of its curve. The row's other labels are no evidence: a person who misreads
a row gets related labels wrong together, and those would vouch for each other.
"""

from typing import NamedTuple

import numpy as np

from mlbalance.core.arrays import Floats
from mlbalance.label_errors.evidence import GivenLabels

MOST_ROUNDS, TOLERANCE, LONGEST_STEP = 25, 0.05, 2
PENALTY = 0.02  # keeps the slopes finite where the evidence parts all rows perfectly


class Calibration(NamedTuple):
    evidence: list[Floats]
    intercepts: Floats
    slopes: Floats

    def log_odds(self, rows: slice) -> Floats:
        return self.at(self.inputs(rows))

    def chances(self, rows: slice) -> Floats:
        return _chance(self.log_odds(rows).astype(float))

    def inputs(self, rows: slice) -> Floats:
        return np.array([scores[rows] for scores in self.evidence], np.float32)

    def at(self, inputs: Floats) -> Floats:
        weighted = np.einsum("k,krl->rl", self.slopes.astype(np.float32), inputs)
        return np.asarray(weighted + self.intercepts.astype(np.float32))


def calibrated(evidence: list[Floats], cells: GivenLabels) -> Calibration:
    """By Newton's method. The intercepts are eliminated first, as each touches only its label."""
    curve = Calibration(
        evidence, np.log(cells.shares / (1 - cells.shares)), np.zeros(len(evidence))
    )
    count, width = len(curve.slopes), cells.labels.width
    for _ in range(MOST_ROUNDS):
        excess, variance, cross = np.zeros(width), np.full(width, 1e-6), np.zeros((count, width))
        gradient, curvature = -PENALTY * curve.slopes, PENALTY * np.eye(count)
        for rows, true, weights in cells.blocks():
            inputs = curve.inputs(rows)
            chance = _chance(curve.at(inputs))
            residuals, variances = true - weights * chance, weights * chance * (1 - chance)
            weighted = inputs * variances
            excess += residuals.sum(axis=0)
            variance += variances.sum(axis=0)
            cross += weighted.sum(axis=1)
            gradient += np.einsum("krl,rl->k", inputs, residuals)
            curvature += np.einsum("krl,jrl->kj", inputs, weighted)
        centres = cross / variance
        step = np.linalg.solve(curvature - centres @ cross.T, gradient - centres @ excess)
        step /= max(1, np.abs(step).max() / LONGEST_STEP)
        shift = np.clip(excess / variance - step @ centres, -LONGEST_STEP, LONGEST_STEP)
        curve = Calibration(curve.evidence, curve.intercepts + shift, curve.slopes + step)
        if max(np.abs(step).max(), np.abs(shift).max()) < TOLERANCE:
            break
    return curve


def _chance(log_odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.clip(log_odds, -30, 30))))
