"""From a prediction for a fold's test rows to its figures, whoever has made the prediction."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mlbalance.core.arrays import Floats, Ints
from mlbalance.scoring.metrics import ChoiceTally, Tally, TallyFunctions, Truth, metrics_from

BOOTSTRAP_SAMPLES = 300


class Training(NamedTuple):
    """What a method has made of the training rows."""

    growth: float
    mean_ir: float
    recall: float = 1  # the lowest of its approximate searches


class Outcome(NamedTuple):
    """A method or a baseline under one classifier on one fold."""

    metrics: dict[str, float]
    tallies: dict[tuple[str, ...], Tally]
    resampled: list[dict[str, float]]  # the metrics of each bootstrap sample
    training: Training
    signal: Floats | None = None  # with no resampling: each test row's evidence of a good ranking


# By classifier and method, the outcome or the reason that there is none.
Outcomes = dict[tuple[str, str], Outcome | str]


@dataclass(frozen=True, eq=False)
class HeldOut:
    """A fold's test rows."""

    truth: Truth
    groups: Ints  # a number for each row, from 0 and with no gaps
    seed: int
    bootstrap: bool  # with one test set, there are no folds to show the variance

    def outcome(
        self, scorers: TallyFunctions, training: Training, signal: Floats | None = None
    ) -> Outcome:
        def tallies(weights: Floats) -> dict[tuple[str, ...], Tally]:
            return {names: scorer(weights) for names, scorer in scorers.items()}

        whole = tallies(np.ones(len(self.truth)))
        resampled = [metrics_from(tallies(weights)) for weights in self._bootstrap_samples()]
        as_fold = {
            names: replace(tally, is_fold=True)
            for names, tally in whole.items()
            if isinstance(tally, ChoiceTally) and not self.bootstrap
        }
        return Outcome(metrics_from(whole | as_fold), whole, resampled, training, signal)

    def _bootstrap_samples(self) -> Iterator[Floats]:
        """How often each test row is drawn. A group is drawn whole, and all methods draw alike."""
        rng, count = np.random.default_rng(self.seed), self.groups.max() + 1
        for _ in range(BOOTSTRAP_SAMPLES if self.bootstrap else 0):
            drawn = np.bincount(rng.integers(count, size=count), minlength=count)
            yield drawn[self.groups].astype(float)
