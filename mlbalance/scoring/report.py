"""`score`: every metric of a matrix of scores, and each label's figures."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np

from mlbalance.containers.scores import as_matrix, is_for_each_label
from mlbalance.containers.scores import read as read_scores
from mlbalance.core.arrays import Floats, Ints, uneven_blocks
from mlbalance.core.measures import measure_labelsets
from mlbalance.core.messages import ParameterError, warn
from mlbalance.data.dataset import as_dataset
from mlbalance.scoring.metrics import (
    METRICS,
    Choices,
    ChoiceTally,
    Ranking,
    Truth,
    of_ranking,
    ranking_by_row,
)
from mlbalance.scoring.pairing import Pairing
from mlbalance.scoring.predictions import Prediction
from mlbalance.scoring.scored import Scored, listed_cells, reaching
from mlbalance.scoring.thresholds import THRESHOLD, Goal, Thresholds, in_effect
from mlbalance.splitting.stratify import equal_sizes, stratify

FOLDS = 5
CELLS_AT_ONCE = 1 << 21


@dataclass(frozen=True, eq=False)
class Report:
    """What `score` returns. It has the keys of the command's JSON."""

    metrics: dict[str, float]
    labels: list[dict[str, Any]]


class Scorer:
    """Reports on the same scores under any thresholds, a block of rows or a label at a time."""

    def __init__(self, scored: Scored) -> None:
        self.scored = scored
        minority = measure_labelsets(scored.labels, np.ones(len(scored), int)).minority
        self.truth = Truth(scored.labels, scored.unknown, minority)

    def at(self, thresholds: Floats) -> Report:
        report = self._report([(np.arange(len(self.scored)), thresholds)])
        for label, threshold in zip(report.labels, thresholds.tolist(), strict=True):
            label["threshold"] = threshold
        return report

    def expected(self, goal: Goal) -> Report:
        """By cross-fitting: each row is decided by thresholds that were tuned without it."""
        scored, folds = self.scored, min(FOLDS, len(self.scored))
        fold = stratify(scored.labels, equal_sizes(len(scored), folds), np.random.default_rng(0))
        return self._report(
            (
                np.flatnonzero(fold == number),
                goal.values(scored.by_label(np.flatnonzero(fold != number)), scored.scale),
            )
            for number in range(folds)
        )

    def _report(self, parts: Iterable[tuple[Ints, Floats]]) -> Report:
        """Each part is some rows with their thresholds."""
        tallies = (
            self._choices(block, thresholds)
            for rows, thresholds in parts
            for block in self._blocks(rows)
        )
        tally = reduce(add, tallies)
        areas, of_ranking = self._ranking
        found = tally.metrics() | of_ranking
        labels = tally.by_name(self.scored.names, areas[1])
        return Report({name: found[name] for name in METRICS}, labels)

    def _blocks(self, rows: Ints) -> Iterator[Ints]:
        scores, true, unknown = self.scored.scores, self.truth.labels, self.truth.unknown
        if isinstance(scores, np.ndarray):
            costs = (true.sizes + 1) * true.width
        else:
            costs = np.diff(scores.indptr) + true.sizes + unknown.sizes + 1
        return (rows[block] for block in uneven_blocks(costs[rows], CELLS_AT_ONCE))

    def _choices(self, rows: Ints, thresholds: Floats) -> ChoiceTally:
        chosen = reaching(self.scored.scores[rows], thresholds)
        prediction = Prediction.of_listed(chosen, np.ones(len(chosen.label)))
        return Choices(self.truth[rows], prediction).tally(np.ones(len(rows)))

    @cached_property
    def _ranking(self) -> tuple[Floats, dict[str, float]]:
        areas = np.hstack([label.curve().areas() for label in self.scored.by_label()])
        blocks = self._blocks(np.arange(len(self.scored)))
        by_row = reduce(add, (self._ranking_by_row(rows).sum(axis=1) for rows in blocks))
        return areas, of_ranking(areas, by_row, int(np.count_nonzero(self.truth.known_in_row)))

    def _ranking_by_row(self, rows: Ints) -> Floats:
        truth, scores = self.truth[rows], self.scored.scores[rows]
        if not isinstance(scores, np.ndarray):
            return Ranking(truth, Prediction.of_listed(listed_cells(scores), scores.data)).by_row
        # On a whole matrix, comparing is quicker than the sorting that `Ranking` does.
        scores[truth.unknown.row, truth.unknown.label] = np.nan
        true_scores = scores[truth.labels.row, truth.labels.label]
        rank = (scores[truth.labels.row] >= true_scores[:, None]).sum(axis=1)
        return ranking_by_row(truth, true_scores, rank)


def score(
    Y: Any,
    scores: Any,
    thresholds: Thresholds | None = None,
    *,
    threshold: float | None = None,
    id: str | None = None,
    no_id: bool = False,
) -> Report:
    """Measure a model's scores against the truth, over all labels and for each.

    Parameters
    ----------
    Y, scores, id, no_id
        As for `tune_thresholds`.
    thresholds : Thresholds, optional
        By default 0.5 for probabilities, and 0 for logits. Other scores have no default.
    threshold : float, optional
        Instead, one for all labels.

    Returns
    -------
    metrics : dict
        The metrics of `evaluate`, by name.
    labels : list of dict
        Each label's `name`, `count`, `threshold`, `precision`, `recall`, `f`, `ap` and
        `predicted`. What is undefined is NaN, such as the recall of a label that no row has.

    Examples
    --------
    >>> import mlbalance
    >>> report = mlbalance.score([[1, 0], [1, 1]], [[0.9, 0.2], [0.7, 0.4]])
    >>> report.metrics["macro_f"], [label["recall"] for label in report.labels]
    (0.5, [1.0, 0.0])
    """
    if not isinstance(thresholds, Thresholds | None):
        raise ParameterError("thresholds must come from tune_thresholds or Thresholds.load")
    THRESHOLD.check("threshold", 0 if threshold is None else threshold)
    truth = as_dataset(Y)
    if is_for_each_label(scores) and not thresholds:
        # Where all of a forest's training rows had one class, most of these rows have it too.
        scores = as_matrix(scores, only_class=(2 * truth.labels.counts > len(truth)).tolist())
    model_labels = thresholds.label_names if thresholds else []
    paired = Pairing(id=id, no_id=no_id).pair(truth, read_scores(scores), model_labels)
    values = in_effect(thresholds, threshold, paired.scored.names, paired.scored.scores)
    warn(paired.warnings)
    return Scorer(paired.scored).at(values)


def lowest_of(labels: list[dict[str, Any]], figure: str) -> float | None:
    """Precision is a share of the predictions, and the other figures of the true rows."""
    base = "predicted" if figure == "precision" else "count"
    return min((label[figure] for label in labels if label[base]), default=None)
