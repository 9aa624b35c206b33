"""The log-odds of each label: a logistic regression on the evidence.

As in the tuner of thresholds, each label has an intercept and all share the slopes, so that a rare
label borrows the shape of its curve.
"""

from typing import NamedTuple

import numpy as np

from mlbalance.core.arrays import Floats
from mlbalance.label_errors.evidence import STORED, Cells

MOST_ROUNDS, TOLERANCE, LONGEST_STEP = 25, 0.05, 2
PENALTY = 0.02  # keeps the slopes finite where the evidence parts all rows perfectly
FEWEST_TOGETHER = 5  # rows
CLEAR = 3  # standard errors of a correlation


class Curve(NamedTuple):
    evidence: list[Floats]
    intercepts: Floats
    slopes: Floats

    def log_odds(self, rows: slice) -> Floats:
        return self.at(self.inputs(rows))

    def inputs(self, rows: slice) -> Floats:
        return np.array([scores[rows] for scores in self.evidence], np.float32)

    def at(self, inputs: Floats) -> Floats:
        weighted = np.einsum("k,krl->rl", self.slopes.astype(np.float32), inputs)
        return np.asarray(weighted + self.intercepts.astype(np.float32))


def calibrated(evidence: list[Floats], cells: Cells) -> Curve:
    """First on the evidence alone, and then with what the row's other labels say too."""
    start = Curve(evidence, np.log(cells.shares / (1 - cells.shares)), np.zeros(len(evidence)))
    curve = _fitted(start, cells)
    related = _related(curve, cells)
    if not related.any():
        return curve
    of_others = np.empty(cells.labels.shape, STORED)
    for rows, true, weights in cells.blocks():
        surprise = (true - weights * _chance(curve.log_odds(rows))) / cells.row_weights[rows, None]
        of_others[rows] = surprise @ related
    return _fitted(
        Curve([*evidence, of_others], curve.intercepts, np.append(curve.slopes, 0)), cells
    )


def _fitted(curve: Curve, cells: Cells) -> Curve:
    """By Newton's method. The intercepts are eliminated first, as each touches only its label."""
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
        curve = Curve(curve.evidence, curve.intercepts + shift, curve.slopes + step)
        if max(np.abs(step).max(), np.abs(shift).max()) < TOLERANCE:
            break
    return curve


def _related(curve: Curve, cells: Cells) -> Floats:
    """How much each label says for each other one, where they go together beyond the evidence.

    Labels that exclude each other are left out, and so is a row's number of labels. Where one
    label was given in place of another, those would speak for the mistake.
    """
    width = cells.labels.width
    products = np.zeros((width, width), np.float32)
    for rows, true, weights in cells.blocks():
        residuals = true - weights * _chance(curve.log_odds(rows))
        products += residuals.T @ (residuals / cells.row_weights[rows, None])
    groups = cells.of_groups.tocsr(np.float32)
    together = (groups.T @ groups).toarray()
    lengths = np.sqrt(products.diagonal()) + 1e-9
    correlations = products / np.outer(lengths, lengths)
    is_clear = (correlations > CLEAR / len(cells.of_groups) ** 0.5) & (together >= FEWEST_TOGETHER)
    related = np.where(is_clear & ~np.eye(width, dtype=bool), correlations, 0)
    # Many related labels say much the same.
    return np.asarray(related / np.sqrt(np.maximum(related.sum(axis=0), 1)))


def _chance(log_odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.clip(log_odds, -30, 30))))
