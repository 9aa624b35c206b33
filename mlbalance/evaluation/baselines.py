"""What a resampler has to beat: a predictor that ignores the features, and tuned thresholds."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from mlbalance.core.arrays import Floats, Ints, positions_within
from mlbalance.scoring.metrics import (
    CHANCE,
    OF_SCORES,
    Choices,
    Curves,
    Ranking,
    TallyFunctions,
    Truth,
    rare_labels,
)
from mlbalance.scoring.predictions import Prediction
from mlbalance.scoring.scale import Scale
from mlbalance.scoring.sorted_scores import SortedScores
from mlbalance.scoring.thresholds import Goal

NONE, BLIND, THRESHOLDS, WEIGHTS = "none", "blind", "thresholds", "weights"
BASELINES = (BLIND, THRESHOLDS, WEIGHTS)
INNER_FOLDS = 3


def blind(train: Truth, test: Truth) -> TallyFunctions:
    """Gives every row the commonest labels: for each metric, as many as did best in training."""
    shares = train.labels.counts / np.maximum(len(train) - train.unknown.counts, 1)
    place = np.argsort(np.argsort(-shares, kind="stable"))

    def commonest(how_many: int) -> Prediction:
        return Prediction.same_for_all(len(test), shares, place < how_many)

    found: TallyFunctions = {
        (metric,): Choices(test, commonest(int(values.argmax()))).tally
        for metric, values in _signed_scores(train, place).items()
    }
    return found | {OF_SCORES: Ranking(test, commonest(0)).tally, ("g_mean",): _Coin}


def tuned_thresholds(held_out: Sequence[Curves]) -> Floats:
    """What `mlbalance thresholds` makes of these held-out scores."""
    curves = Curves.merged(held_out)
    parts = np.split(np.arange(len(curves.label)), np.flatnonzero(np.diff(curves.label)) + 1)

    def rising(steps: Ints, counts: Ints) -> Floats:
        return np.repeat(curves.score[steps], counts[steps])[::-1]

    labels = (SortedScores(rising(part, curves.rows), rising(part, curves.true)) for part in parts)
    return Goal().values(labels, Scale.of(curves.score))


class _Coin:
    """Any fixed choice has a G-mean of 0, so tossing a coin does better."""

    def __init__(self, weights: Floats) -> None:
        pass

    def __add__(self, other: object) -> Self:
        return self

    def metrics(self) -> dict[str, float]:
        return {"g_mean": CHANCE}


def _signed_scores(truth: Truth, place: Ints) -> dict[str, Floats]:
    """For each metric, what rises with it when the 0, 1, 2... commonest labels are predicted."""
    train, order = truth.labels, np.argsort(place)
    how_many = np.arange(train.width + 1)
    counts = np.append(0.0, train.counts[order])
    known = np.append(0, len(train) - truth.unknown.counts[order])
    hits, predicted = np.cumsum(counts), np.cumsum(known)
    half_f = counts / np.maximum(counts + known, 1)
    is_rare = np.append(False, rare_labels(truth.minority)[order])

    # With labels numbered by their place, a row gains its nth hit on reaching its nth label.
    ordered = train.renumbered(place, train.width)
    nth = positions_within(ordered.sizes) + 1
    missed = ordered.sizes[ordered.row] - nth
    since = ordered.label + 1
    until = np.where(missed > 0, np.roll(since, -1), len(how_many))
    unlabelled = (how_many == 0) * float(np.count_nonzero(train.sizes == 0))
    overlap = unlabelled.copy()
    for misses in np.unique(missed):  # a row's overlap is its hits / (predicted + its misses)
        is_case = missed == misses
        gained, lost = (
            np.bincount(end[is_case], nth[is_case], train.width + 2) for end in (since, until)
        )
        overlap += np.cumsum(gained - lost)[:-1] / np.maximum(how_many + misses, 1)
    exact = np.bincount(since[(missed == 0) & (since == nth)], minlength=len(how_many))

    return {
        "hamming_loss": 2 * hits - predicted,
        "macro_f": np.cumsum(half_f),
        "micro_f": hits / np.maximum(hits[-1] + predicted, 1),
        "recall": how_many.astype(float),
        "accuracy": overlap,
        "subset_accuracy": exact + unlabelled,
        "rare_f": np.cumsum(is_rare * half_f),
    }
