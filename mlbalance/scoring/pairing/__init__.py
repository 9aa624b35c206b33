"""Pairs a model's scores with labels and rows, by the rules that docs/scores.md states.

A wrong pairing gives a plausible number, so what the rules cannot settle is an error.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mlbalance.core.arrays import Bools, Ints
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import Message, ParameterError, counted, listed
from mlbalance.core.parameters import COLUMN, FLAG, Configurable, parameter
from mlbalance.core.scores import ScoreTable, are_positions
from mlbalance.data.dataset import Dataset, columns_by_name
from mlbalance.scoring.pairing.checks import (
    refuse_better_column,
    refuse_better_rows,
    refuse_other_truth,
)
from mlbalance.scoring.pairing.columns import mekas_truth
from mlbalance.scoring.pairing.labels import (
    Match,
    best_match,
    matches_by_name,
    matches_by_position,
    matches_of,
    without_truth,
)
from mlbalance.scoring.pairing.rows import IdColumn, RowOrder, by_any_id, by_listed_ids, by_named_id
from mlbalance.scoring.pairing.shapes import in_rows
from mlbalance.scoring.scored import TruthAndScores


class Paired(NamedTuple):
    scored: TruthAndScores
    notes: list[str]  # the first says how the rows and labels were matched
    warnings: list[Message]


@dataclass(kw_only=True, eq=False)
class Pairing(Configurable):
    """What the user has said about the rows."""

    id: str | None = parameter(None, COLUMN, "Match the rows by this column.", section="Input")
    no_id: bool = parameter(False, FLAG, "Match the rows by position.", section="Input")

    def check_params(self) -> None:
        super().check_params()
        if self.id is not None and self.no_id:
            raise ParameterError(Message("two_ids", "give {--id} or {--no-id}, not both"))

    def pair(
        self,
        truth: Dataset,
        table: ScoreTable,
        model_labels: Sequence[str] = (),
        keeps_others: bool = False,
        groups: Ints | None = None,
        learnt: Bools | None = None,
    ) -> Paired:
        """`model_labels` are those of the thresholds, which know the model's order.

        With `keeps_others`, the model's labels that the truth lacks stay, and are unknown.
        `learnt` marks the truth's labels that the model was trained on, where that is known.
        """
        self.check_params()
        is_plain = _is_plain(truth)
        known = list(dict.fromkeys([*truth.label_names, *truth.schema.titles, *model_labels]))
        table = in_rows(table, known, len(truth), self.id)
        truth = _without_idle_tags(truth, table, learnt)
        truth = _named_as_by_model(truth, table, list(model_labels))
        matches = matches_of(truth.label_names, table, are_class_ids=truth.schema.has_tags)
        rows, *rivals = self._row_orders(truth, table, matches)
        match = best_match(without_truth(matches, truth, table, rows), table)

        taken = {name for match in matches for name in match.column_names()}
        features = () if truth.schema.numbered_features else truth.feature_names
        others, notes = match.others(but=taken.union(features)), []
        if others and truth.schema.has_tags and not set(truth.label_names) <= set(model_labels):
            match = match.with_labels(others)
            truth = truth.with_label_names(match.labels)
        elif others:
            notes.append(f"Left out, as the truth has no such label: {listed(list(others))}")
            if keeps_others:
                kept = {n: c for n, c in others.items() if n in model_labels or not model_labels}
                match = match.with_labels(kept)
                truth = _with_unknown_labels(truth, match.labels)

        values = match.values(table)
        names, parents = truth.label_names, truth.schema.declared_parents
        if _is_plain(truth) and match.affixes is None and match.scores.names:
            names = match.column_names() or names  # a matrix takes the names that its scores have
        scored = TruthAndScores(
            names, truth.labels, truth.unknown, rows.of(values), match.tie_order, groups, parents
        )
        if rows.unlisted:
            notes.append(f"No line lists {counted(rows.unlisted, 'row')}, whose scores are lowest")
        for rival in rivals:
            refuse_better_rows(scored, replace(scored, scores=rival.of(values)), rival, table)
        if (true_column := mekas_truth(match.scores)).keys() >= set(match.columns):
            true_values = match.scores.values[:, [true_column[c] for c in match.columns]]
            refuse_other_truth(scored, true_values, rows, table, truth)
        elif is_plain or match.affixes is None:
            refuse_better_column(scored, table, truth, groups)
        how = f"rows matched {rows.described()}, labels {match.described()}"
        return Paired(scored, [how, *notes], list(match.warnings(table)))

    def _row_orders(
        self, truth: Dataset, table: ScoreTable, matches: list[Match]
    ) -> list[RowOrder]:
        """The one that the rules give, and then any that row numbers leave open."""
        truth_origin = truth.origin or "the truth"
        lists_ids = table.first_lines is not None and bool(table.columns) and not self.no_id
        if len(table) != len(truth) and self.id is None and not lists_ids:
            raise table.error(
                f"the scores have {counted(len(table), 'row')}, but {truth_origin} has "
                f"{len(truth):,}; give the scores of exactly those rows"
            )
        taken = {name for match in matches for name in match.column_names()} - {self.id}
        in_scores = [
            IdColumn(name, cells, table.origin or "the scores", table.lines)
            for name, cells in table.columns.items()
            if name not in taken
        ]
        if self.no_id or (not in_scores and self.id is None):
            return [RowOrder()]
        in_truth = [
            IdColumn(name, cells, truth_origin, truth.lines)
            for name, cells in columns_by_name(truth).items()
        ]
        if lists_ids:
            return [by_listed_ids(self.id, in_truth, in_scores, truth)]
        if self.id is not None:
            return [by_named_id(self.id, in_truth, in_scores, truth_origin, table)]
        return by_any_id(in_truth, in_scores)


def _is_plain(truth: Dataset) -> bool:
    """Whether it is a matrix whose columns have no names."""
    return not truth.schema.has_tags and are_positions(truth.label_names)


def _with_unknown_labels(truth: Dataset, names: list[str]) -> Dataset:
    is_new = ~np.isin(names, truth.label_names)
    truth = truth.with_label_names(names)
    new_cells = LabelMatrix.from_dense(is_new[None])[np.zeros(len(truth), int)]
    return truth.with_parts(unknown=truth.unknown | new_cells)


def _without_idle_tags(truth: Dataset, table: ScoreTable, learnt: Bools | None) -> Dataset:
    """A part's record names tags that none of its rows has, and that the model may never have seen.

    Such a tag stays if the scores name it, or if they have no names and need every place.
    """
    has_rows, names = truth.labels.counts > 0 if learnt is None else learnt, truth.label_names
    if not truth.schema.has_tags or has_rows.all() or not has_rows.any():
        return truth
    if any(
        list(matches_by_position(names, scores, are_class_ids=False)) for scores in table.candidates
    ):
        return truth
    matches = (
        match for scores in table.candidates for match in matches_by_name(names, scores, table)
    )
    unscored = min((match.unscored for match in matches), key=len, default=names)
    return truth.with_only_labels(has_rows | ~np.isin(names, unscored))


def _named_as_by_model(truth: Dataset, table: ScoreTable, model_labels: list[str]) -> Dataset:
    """Class ids take the names that the file gives them, if the model has those."""
    titles = list(truth.schema.titles)
    in_use = {*model_labels, *(name for scores in table.candidates for name in scores.names or ())}
    if in_use & set(titles) and len(set(titles)) == len(titles):
        truth = truth.with_parts(schema=replace(truth.schema, label_names=titles))
    elif _is_plain(truth) and len(model_labels) == truth.labels.width:
        truth = truth.with_parts(schema=replace(truth.schema, label_names=model_labels))
    labels, known = set(truth.label_names), set(model_labels)
    if labels == known or (labels < known and truth.schema.has_tags):
        return truth.with_label_names(model_labels)
    return truth
