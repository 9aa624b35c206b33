"""The truth beside a model's scores, with their rows and labels matched."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mlbalance.containers import tables, tags
from mlbalance.containers.scores import read as read_scores
from mlbalance.core.arrays import Floats, Ints, blocks
from mlbalance.core.dataset import Dataset, as_dataset
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import counted, warn
from mlbalance.core.scores import ABSENT, Scores
from mlbalance.scoring.matching import Match, match_labels
from mlbalance.scoring.row_ids import Ids, RowOrder, order_by_any, shared_columns
from mlbalance.scoring.sorted_scores import SortedScores

SORTED_AT_ONCE = 1 << 22  # cells
PROBABILITIES, LOGITS, OTHER = "probabilities", "logits", "other scores"
USUAL_THRESHOLD = {PROBABILITIES: 0.5, LOGITS: 0.0, OTHER: 0.5}
SLACK = 1e-4  # by which a probability may be above 1, as fastText adds 1e-5


@dataclass(frozen=True, eq=False)
class Scored:
    names: list[str]
    labels: LabelMatrix
    unknown: LabelMatrix
    scores: Floats

    @classmethod
    def of(cls, truth: Dataset, match: Match) -> "Scored":
        """The match may have more labels than the truth. No row then has those."""
        if (rows := len(match.scores.values)) != len(truth):
            raise match.scores.error(
                f"the scores have {counted(rows, 'row')}, but {truth.origin or 'the truth'} has "
                f"{len(truth):,}; give the scores of exactly those rows"
            )
        labels, unknown = truth.labels, truth.unknown
        if match.labels != truth.label_names:
            place = {name: label for label, name in enumerate(match.labels)}
            new = np.array([place[name] for name in truth.label_names])
            labels, unknown = (
                LabelMatrix.from_pairs(cells.row, new[cells.label], (rows, len(place)))
                for cells in (labels, unknown)
            )
        return cls(match.labels, labels, unknown, match.values())

    @classmethod
    def from_python(cls, Y: Any, scores: Any, model_labels: list[str] | None = None) -> "Scored":
        truth, given = as_dataset(Y), read_scores(scores)
        are_tags = tags.rows_of(Y) is not None
        has_names = are_tags or isinstance(Y, Dataset) or tables.is_table(Y)
        if model_labels and not has_names and len(model_labels) == truth.labels.width:
            truth = truth.with_parts(schema=replace(truth.schema, label_names=model_labels))
            has_names = bool(set(given.names or ()) & set(model_labels))
        match = match_truth(truth, [given], are_tags, model_labels)
        # A matrix from predict_proba has the order of the Y that the model learnt from.
        is_plain = given.names is None and not are_tags
        if has_names and not is_plain:
            warn(match.warnings(), depth=2)
        scored = cls.of(truth, match)
        if given.names and not has_names and match.affixes is None:
            scored = replace(scored, names=[given.names[column] for column in match.columns])
        order = order_by_any(_ids_of_tables(truth, Y, scores))
        warn(order.warnings, depth=2)
        return scored.in_order(order)

    @cached_property
    def scale(self) -> str:
        return scale_of(self.scores)

    def in_order(self, order: RowOrder) -> "Scored":
        return self if order.rows is None else replace(self, scores=self.scores[order.rows])

    def __len__(self) -> int:
        return len(self.labels)

    def by_label(self, rows: Ints | slice = slice(None)) -> Iterator[SortedScores]:
        """Only a few labels' scores are copied at a time."""
        labels, unknown = self.labels, self.unknown
        if not isinstance(rows, slice):
            labels, unknown = labels[rows], unknown[rows]
        by_column = labels.tocsr().tocsc()  # in a third of the memory that `rows_with` would take
        rows_with = np.split(by_column.indices, by_column.indptr[1:-1])
        for some in blocks(labels.width, len(labels), SORTED_AT_ONCE):
            for label, own in enumerate(np.array(self.scores[rows, some].T, order="C"), some.start):
                positives = np.sort(own[rows_with[label]])
                if unknown.counts[label]:
                    own = np.delete(own, unknown.rows_with(label))
                own.sort()
                yield SortedScores(own, positives)


def _ids_of_tables(truth: Dataset, Y: Any, scores: Any) -> Iterator[tuple[Ids, Ids]]:
    if tables.is_table(scores):
        names = list(map(str, tables.column_names(scores)))
        for own, other in shared_columns(truth, names) if truth.feature_names else ():
            cells = tables.cells_at(scores, names.index(other))
            yield Ids.in_column(truth, own), Ids.of(other, cells, "the scores")
    if tables.is_pandas(Y) and tables.is_pandas(scores) and not Y.index.equals(scores.index):
        yield Ids.of("index", Y.index, "Y"), Ids.of("index", scores.index, "the scores")


def match_truth(
    truth: Dataset, candidates: list[Scores], are_tags: bool, model_labels: list[str] | None
) -> Match:
    """Tags name only the labels that some row has. The scores, or the thresholds, know the rest."""
    own, known = set(truth.label_names), set(model_labels or ())
    if model_labels and (own <= known if are_tags else own == known):
        return match_labels(model_labels, candidates)
    match = match_labels(truth.label_names, candidates)
    if not are_tags:
        return match
    others = match.others()
    return match.with_labels({name: others[name] for name in others if not truth.has_feature(name)})


def scale_of(scores: Floats) -> str:
    parts = (scores[rows] for rows in blocks(*scores.shape))
    if any(((part < 0) & (part > ABSENT)).any() for part in parts):
        return LOGITS
    return PROBABILITIES if scores.max() <= 1 + SLACK else OTHER
