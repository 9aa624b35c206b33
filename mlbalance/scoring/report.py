"""`score`: every metric of a matrix of scores, and each label's figures."""

from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np

from mlbalance.core.arrays import Bools, Floats, Ints, blocks, uneven_blocks
from mlbalance.core.measures import measure_labelsets
from mlbalance.core.messages import ParameterError, warn
from mlbalance.scoring import metrics
from mlbalance.scoring.metrics import METRICS, ChoiceTally
from mlbalance.scoring.scored import USUAL_THRESHOLD, Scored
from mlbalance.scoring.thresholds import Goal, Thresholds, in_effect
from mlbalance.splitting.stratify import equal_sizes, stratify

FOLDS = 5
CELLS_AT_ONCE = 1 << 21


@dataclass(frozen=True, eq=False)
class Report:
    """What `score` returns. It has the keys of the command's JSON."""

    metrics: dict[str, float]
    labels: list[dict[str, Any]]


class Scorer:
    """Reports on the same scores under any thresholds. Unknown cells are left out."""

    def __init__(self, scored: Scored) -> None:
        self.scored = scored
        self.minority = measure_labelsets(scored.labels, np.ones(len(scored), int)).minority

    @property
    def usual_thresholds(self) -> Floats:
        return np.full(len(self.scored.names), USUAL_THRESHOLD[self.scored.scale])

    def at(self, thresholds: Floats) -> Report:
        report = self._report(thresholds[None], np.zeros(len(self.scored), int))
        for label, threshold in zip(report.labels, thresholds.tolist(), strict=True):
            label["threshold"] = threshold
        return report

    def expected(self, goal: Goal) -> Report:
        """By cross-fitting: each row is decided by thresholds that were tuned without it."""
        scored, folds = self.scored, min(FOLDS, len(self.scored))
        fold = stratify(scored.labels, equal_sizes(len(scored), folds), np.random.default_rng(0))
        rest = (np.flatnonzero(fold != number) for number in range(folds))
        thresholds = [goal.values(scored.by_label(rows), scored.scale) for rows in rest]
        return self._report(np.array(thresholds), fold)

    def _report(self, thresholds: Floats, fold: Ints) -> Report:
        """`thresholds` has a line for each fold."""
        scores = self.scored.scores
        tally = reduce(
            add,
            (
                self._tally(rows, scores[rows] >= thresholds[fold[rows]])
                for rows in blocks(len(scores), scores.shape[1], CELLS_AT_ONCE)
            ),
        )
        average_precision, of_ranking = self._ranking
        found = tally.metrics() | of_ranking
        labels = tally.by_name(self.scored.names, average_precision)
        return Report({name: found[name] for name in METRICS}, labels)

    def _tally(self, rows: slice, chosen: Bools) -> ChoiceTally:
        truth, unknown = self.scored.labels[rows], self.scored.unknown[rows]
        chosen[unknown.row, unknown.label] = False
        hits = truth.keeping(chosen[truth.row, truth.label])
        by_label = [hits.counts, truth.counts, chosen.sum(axis=0), len(truth) - unknown.counts]
        is_known = unknown.sizes < unknown.width
        by_row = metrics.overlap_by_row(truth.sizes, chosen.sum(axis=1), hits.sizes) @ is_known
        return ChoiceTally(int(is_known.sum()), np.array(by_label, float), by_row, self.minority)

    @cached_property
    def _ranking(self) -> tuple[Floats, dict[str, float]]:
        scored = self.scored
        precisions, aucs = zip(
            *((label.average_precision, label.auc) for label in scored.by_label()), strict=True
        )
        costs = (scored.labels.sizes + 1) * scored.labels.width
        by_row = reduce(add, map(self._ranking_by_row, uneven_blocks(costs, CELLS_AT_ONCE)))
        rows = np.count_nonzero(scored.unknown.sizes < scored.unknown.width)
        known_aucs = np.array([auc for auc in aucs if auc is not None])
        average_precision = np.array(precisions)
        return average_precision, metrics.of_ranking(known_aucs, average_precision, by_row / rows)

    def _ranking_by_row(self, rows: slice) -> Any:
        truth, unknown = self.scored.labels[rows], self.scored.unknown[rows]
        scores = self.scored.scores[rows].copy()
        scores[unknown.row, unknown.label] = np.nan
        own = scores[truth.row, truth.label]
        rank = (scores[truth.row] >= own[:, None]).sum(axis=1)
        known = truth.width - unknown.sizes
        return metrics.ranking_by_row(truth, own, rank, known) @ (known > 0)


def score(Y: Any, scores: Any, thresholds: Thresholds | None = None) -> Report:
    """Measure a model's scores against the truth, over all labels and for each.

    Parameters
    ----------
    Y, scores
        As for `tune_thresholds`.
    thresholds : Thresholds, optional
        By default 0.5, or 0 if some score is negative.

    Returns
    -------
    metrics : dict
        The metrics of `evaluate`, by name.
    labels : list of dict
        Each label's `name`, `count`, `threshold`, `precision`, `recall`, `f` and `ap`.

    Examples
    --------
    >>> import mlbalance
    >>> report = mlbalance.score([[1, 0], [1, 1]], [[0.9, 0.2], [0.7, 0.4]])
    >>> report.metrics["macro_f"], [label["recall"] for label in report.labels]
    (0.5, [1.0, 0.0])
    """
    if not isinstance(thresholds, Thresholds | None):
        raise ParameterError("thresholds must come from tune_thresholds or Thresholds.load")
    scorer = Scorer(Scored.from_python(Y, scores, thresholds.label_names if thresholds else None))
    values, warnings = in_effect(thresholds, scorer.scored.names, scorer.scored.scores)
    warn(warnings)
    return scorer.at(values)
