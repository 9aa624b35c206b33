"""What a resampler has to beat: a predictor that ignores the features, and tuned thresholds."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from mlbalance.core.arrays import Floats, Ints, positions_within
from mlbalance.core.labels import LabelMatrix
from mlbalance.scoring.metrics import CHANCE, OF_SCORES, Choices, Curves, Judges, Ranking
from mlbalance.scoring.predictions import Prediction

NONE, BLIND, THRESHOLDS, WEIGHTS = "none", "blind", "thresholds", "weights"
BASELINES = (BLIND, THRESHOLDS, WEIGHTS)
INNER_FOLDS = 3
LEAST_F = 0.1  # a threshold that reaches no more than this has fitted noise


def blind(train: LabelMatrix, truth: LabelMatrix) -> Judges:
    """Gives every row the commonest labels: for each metric, as many as did best in training."""
    shares = train.counts / len(train)
    place = np.argsort(np.argsort(-train.counts, kind="stable"))

    def commonest(how_many: int) -> Prediction:
        return Prediction.same_for_all(len(truth), shares, place < how_many)

    found: Judges = {
        (metric,): Choices(truth, commonest(int(values.argmax()))).tally
        for metric, values in _merits(train, place).items()
    }
    return found | {OF_SCORES: Ranking(truth, commonest(0)).tally, ("g_mean",): _Coin}


def best_thresholds(held_out: Sequence[Curves]) -> Floats:
    """Each label's threshold with the best F on held-out scores, or NaN if none is of use."""
    curves = Curves.merged(held_out)
    true = np.bincount(curves.label, curves.true)
    chosen = curves.down_to_each(curves.rows)
    f = 2 * curves.down_to_each(curves.true) / np.maximum(chosen + true[curves.label], 1)
    starts = np.flatnonzero(np.diff(curves.label, prepend=-1))
    best = np.lexsort((-f, curves.label))[starts]
    below = np.append(curves.score[1:], 0)
    below[starts - 1] = -np.inf  # under a label's lowest score, every row is chosen
    return np.where(f[best] >= LEAST_F, (curves.score[best] + below[best]) / 2, np.nan)


class _Coin:
    """Any fixed choice has a G-mean of 0, so tossing a coin does better."""

    def __init__(self, weights: Floats) -> None:
        pass

    def __add__(self, other: object) -> Self:
        return self

    def metrics(self) -> dict[str, float]:
        return {"g_mean": CHANCE}


def _merits(train: LabelMatrix, place: Ints) -> dict[str, Floats]:
    """For each metric, what rises with it when the 0, 1, 2... commonest labels are predicted."""
    rows, how_many = len(train), np.arange(train.width + 1)
    counts = np.append(0.0, np.sort(train.counts)[::-1])
    hits = np.cumsum(counts)

    # With labels numbered by their place, a row gains its nth hit on reaching its nth label.
    ordered = LabelMatrix.from_pairs(train.row, place[train.label], train.shape)
    nth = positions_within(ordered.sizes) + 1
    missed = ordered.sizes[ordered.row] - nth
    since = ordered.label + 1
    until = np.where(missed > 0, np.roll(since, -1), len(how_many))
    unlabelled = (how_many == 0) * float(np.count_nonzero(train.sizes == 0))
    overlap = unlabelled.copy()
    for misses in np.unique(missed):  # a row's overlap is its hits / (predicted + its misses)
        some = missed == misses
        gained, lost = (
            np.bincount(end[some], nth[some], train.width + 2) for end in (since, until)
        )
        overlap += np.cumsum(gained - lost)[:-1] / np.maximum(how_many + misses, 1)
    exact = np.bincount(since[(missed == 0) & (since == nth)], minlength=len(how_many))

    return {
        "hamming_loss": 2 * hits - rows * how_many,
        "macro_f": np.cumsum(counts / (counts + rows)),
        "micro_f": hits / np.maximum(hits[-1] + rows * how_many, 1),
        "recall": how_many.astype(float),
        "accuracy": overlap,
        "subset_accuracy": exact + unlabelled,
    }
