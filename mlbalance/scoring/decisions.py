"""The labels that each row gets: those that reach their thresholds, within limits on how many."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from mlbalance.core.arrays import (
    Floats,
    Ints,
    Matrix,
    blocks,
    cells_per_row,
    map_cells,
    positions_within,
)
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import Message, ParameterError, counted
from mlbalance.core.parameters import Configurable, number, parameter, whole
from mlbalance.core.schema import with_ancestors
from mlbalance.core.scores import ABSENT
from mlbalance.scoring.floors import NEVER
from mlbalance.scoring.scored import listed_cells, reaching

THRESHOLD = number("that is finite", math.isfinite, "T")


@dataclass(kw_only=True, eq=False)
class Deciding(Configurable):
    """The options that `predict` and `score` share, so that one measures what the other writes."""

    threshold: float | None = parameter(None, THRESHOLD, "One threshold for all labels.")
    min_labels: int | None = parameter(
        None, whole(0), "Give each row at least N labels, by adding its best."
    )
    max_labels: int | None = parameter(
        None, whole(1), "Give each row at most N labels, by keeping its best."
    )

    def check_params(self) -> None:
        super().check_params()
        if self.min_labels and self.max_labels and self.min_labels > self.max_labels:
            template = "{--min-labels} must not be above {--max-labels}"
            raise ParameterError(Message("limits", template))

    @property
    def has_limits(self) -> bool:
        return bool(self.min_labels or self.max_labels)


@dataclass(frozen=True, eq=False)
class Decision:
    thresholds: Floats
    limits: Deciding = field(default_factory=Deciding)
    tie_order: Ints | None = None  # among equal scores, the label that is lowest here wins
    parents: Ints | None = None  # in a hierarchy, where a label brings its ancestors

    def __post_init__(self) -> None:
        if (self.limits.min_labels or 0) > len(self.thresholds):
            template = "{--min-labels} must not be above the number of labels, which is {count}"
            raise ParameterError(Message("limits", template, count=len(self.thresholds)))

    def labels(self, scores: Matrix) -> LabelMatrix:
        chosen = self._by_own_scores(scores)
        return chosen if self.parents is None else with_ancestors(chosen, self.parents)

    def _by_own_scores(self, scores: Matrix) -> LabelMatrix:
        if not self.limits.has_limits:
            return reaching(scores, self.thresholds)
        parts = blocks(scores.shape[0], cells_per_row(scores))
        return LabelMatrix.stack([self._within_limits(scores[rows]) for rows in parts])

    def warnings(self, short_rows: int) -> Iterator[Message]:
        if short_rows:
            template = (
                "{rows} got fewer labels than {--min-labels}, since a label that a row does not "
                "list, or whose threshold is never, is not given; list more labels for each row"
            )
            yield Message("too_few_labels", template, rows=counted(short_rows, "row"))

    def short_rows(self, chosen: LabelMatrix) -> int:
        return int(np.count_nonzero(chosen.sizes < (self.limits.min_labels or 0)))

    def _within_limits(self, scores: Matrix) -> LabelMatrix:
        def if_reached(values: Floats, labels: Ints) -> Floats:
            return np.where(values >= self.thresholds[labels], values, ABSENT)

        def reached_first(values: Floats, labels: Ints) -> Floats:
            allowed = np.where(self.thresholds[labels] == NEVER, ABSENT, values)
            return np.where(if_reached(values, labels) > ABSENT, np.inf, allowed)

        most, least = self.limits.max_labels, self.limits.min_labels
        if most:
            chosen = self._best(map_cells(scores, if_reached), most)
        else:
            chosen = reaching(scores, self.thresholds)
        if least:
            filled = self._best(map_cells(scores, reached_first), least)
            chosen |= filled.keeping(chosen.sizes[filled.row] < least)
        return chosen

    def _best(self, merit: Matrix, count: int) -> LabelMatrix:
        """In each row, so many cells with the highest merit. ABSENT ones are never among them."""
        if isinstance(merit, np.ndarray):
            place = max(merit.shape[1] - count, 0)
            lowest = np.partition(merit, place, axis=1)[:, [place]]
            cells = LabelMatrix.from_dense((merit >= lowest) & (merit > ABSENT))
            values = merit[cells.row, cells.label]
        else:
            cells, values = listed_cells(merit), merit.data
        ties = cells.label if self.tie_order is None else self.tie_order[cells.label]
        is_best = np.empty(len(values), bool)
        is_best[np.lexsort((ties, -values, cells.row))] = positions_within(cells.sizes) < count
        return cells.keeping(is_best & (values > ABSENT))
