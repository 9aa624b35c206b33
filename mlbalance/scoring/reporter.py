"""The metrics of a matrix of scores, a block of rows or a label at a time."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, reduce
from operator import add

import numpy as np

from mlbalance.core.arrays import Floats, Ints, uneven_blocks
from mlbalance.core.measures import measure_labelsets
from mlbalance.core.schema import parent_places
from mlbalance.scoring.decisions import Decision
from mlbalance.scoring.metrics import (
    SCORE_METRICS,
    Choices,
    Ranking,
    Truth,
    of_ranking,
    ranking_by_row,
)
from mlbalance.scoring.predictions import Prediction
from mlbalance.scoring.report import Report
from mlbalance.scoring.scored import TruthAndScores, listed_cells
from mlbalance.scoring.thresholds import Goal
from mlbalance.splitting.stratify import equal_sizes, stratify

FOLDS = 5
CELLS_AT_ONCE = 1 << 20
CELLS_OF_ROW = 24  # beside its labels, for its terms in all the metrics


class Reporter:
    """Reports on the same scores under any thresholds."""

    def __init__(self, scored: TruthAndScores) -> None:
        self.scored = scored
        minority = measure_labelsets(scored.labels, np.ones(len(scored), int)).minority
        self.truth = Truth(scored.labels, scored.unknown, minority)

    def at(self, thresholds: Floats, are_tuned: bool = True) -> Report:
        """Only tuned ones give a label's ancestors, as only their file knows the hierarchy."""
        decision = self._tuned(thresholds) if are_tuned else Decision(thresholds)
        report = self._report([(np.arange(len(self.scored)), decision)])
        for label, threshold in zip(report.labels, thresholds.tolist(), strict=True):
            label["threshold"] = threshold
        return report

    def expected(self, goal: Goal) -> Report:
        """By cross-fitting: each row is decided by thresholds that were tuned without its group."""
        scored, groups = self.scored, self.scored.groups
        folds = min(FOLDS, len(scored) if groups is None else int(groups.max()) + 1)
        sizes = equal_sizes(len(scored), folds)
        fold = stratify(scored.labels, sizes, np.random.default_rng(0), groups)
        return self._report(
            (np.flatnonzero(held), self._tuned(goal.tuned_on(scored, np.flatnonzero(~held))))
            for held in (fold == number for number in range(folds))
        )

    def _tuned(self, thresholds: Floats) -> Decision:
        return Decision(thresholds, parents=parent_places(self.scored.names, self.scored.parents))

    @cached_property
    def costs(self) -> Ints:
        """For each row, about how many numbers it takes to score it."""
        scores, true, unknown = self.scored.scores, self.truth.labels, self.truth.unknown
        if isinstance(scores, np.ndarray):
            return true.width + true.sizes + CELLS_OF_ROW
        return np.asarray(np.diff(scores.indptr) + true.sizes + unknown.sizes + CELLS_OF_ROW)

    def blocks(self, rows: Ints) -> Iterator[Ints]:
        return (rows[block] for block in uneven_blocks(self.costs[rows], CELLS_AT_ONCE))

    def choices(self, rows: Ints, decision: Decision) -> Choices:
        chosen = decision.labels(self.scored.scores[rows])
        return Choices(self.truth[rows], Prediction.of_listed(chosen, np.ones(len(chosen.label))))

    def ranked(self, rows: Ints) -> tuple[Floats, Callable[[Floats], Ints]]:
        """Each true label's score, and a function that does as `Ranking.ranks` does."""
        truth, scores = self.truth[rows], self.scored.scores[rows]
        if isinstance(scores, np.ndarray):
            # On a whole matrix, sorting each row is far quicker than what `Ranking` does.
            true_scores = scores[truth.labels.row, truth.labels.label]
            scores[truth.unknown.row, truth.unknown.label] = np.nan
            scores.sort(axis=1)

            def ranks(levels: Floats) -> Ints:
                row = truth.labels.row
                return truth.known_in_row[row] - _count_below(scores, row, levels)
        else:
            ranking = Ranking(truth, Prediction.of_listed(listed_cells(scores), scores.data))
            true_scores, ranks = ranking.prediction.scores[ranking.true_entries], ranking.ranks
        return true_scores, ranks

    def _report(self, parts: Iterable[tuple[Ints, Decision]]) -> Report:
        """Each part is some rows with what decides them."""
        tallies = (
            self.choices(block, decision).tally(np.ones(len(block)))
            for rows, decision in parts
            for block in self.blocks(rows)
        )
        tally = reduce(add, tallies)
        areas, of_ranking = self._ranking
        found = tally.metrics() | of_ranking
        labels = tally.by_name(self.scored.names, areas[1])
        return Report({name: found[name] for name in SCORE_METRICS if name in found}, labels)

    @cached_property
    def _ranking(self) -> tuple[Floats, dict[str, float]]:
        areas = np.hstack([label.curve().areas() for label in self.scored.by_label()])
        by_row = np.zeros(3)
        for rows in self.blocks(np.arange(len(self.scored))):
            true_scores, ranks = self.ranked(rows)
            by_row += ranking_by_row(self.truth[rows], true_scores, ranks(true_scores)).sum(axis=1)
        return areas, of_ranking(areas, by_row, int(np.count_nonzero(self.truth.known_in_row)))


def _count_below(rising: Floats, row: Ints, levels: Floats) -> Ints:
    """`np.searchsorted` for many rows at once, each level in its own row."""
    width, count = rising.shape[1], np.zeros(len(row), int)
    for power in reversed(range(width.bit_length())):
        more = np.minimum(count + (1 << power), width)
        count = np.where(rising.take(row * width + more - 1) < levels, more, count)
    return count
