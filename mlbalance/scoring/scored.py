"""The truth beside a model's scores, row by row and label by label."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from mlbalance.core.arrays import Floats, Ints, Matrix, Sparse, blocks, stored_rows
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.scores import ABSENT
from mlbalance.scoring.scale import Scale
from mlbalance.scoring.sorted_scores import SortedScores

SORTED_AT_ONCE = 1 << 22  # cells
LOWEST = -sys.float_info.max


class LabelScores(NamedTuple):
    """One label's scores, with their rows. Rows whose truth is unknown are in neither."""

    rows: Ints | slice  # that list the label
    scores: Floats
    true_rows: Ints
    true_scores: Floats
    unlisted: int = 0

    def sorted(self) -> SortedScores:
        return SortedScores(np.sort(self.scores), np.sort(self.true_scores), self.unlisted)


@dataclass(frozen=True, eq=False)
class TruthAndScores:
    names: list[str]
    labels: LabelMatrix
    unknown: LabelMatrix
    scores: Matrix  # as in `Scores`
    tie_order: Ints | None = None  # as in `Match`
    groups: Ints | None = None  # a number for each row, which those that belong together share
    parents: Mapping[str, str] = field(default_factory=dict)  # as the truth declares them

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def scale(self) -> Scale:
        return Scale.of(self.scores)

    def by_label(self, rows: Ints | slice = slice(None)) -> Iterator[SortedScores]:
        return (column.sorted() for column in self.columns(rows))

    def columns(self, rows: Ints | slice = slice(None)) -> Iterator[LabelScores]:
        labels, unknown = self.labels, self.unknown
        if not isinstance(rows, slice):
            labels, unknown = labels[rows], unknown[rows]
        if isinstance(self.scores, np.ndarray):
            return _of_matrix(self.scores, rows, labels, unknown)
        return _of_lists(self.scores[rows].tocsc(), labels, unknown)


def _of_matrix(
    scores: Floats, rows: Ints | slice, labels: LabelMatrix, unknown: LabelMatrix
) -> Iterator[LabelScores]:
    """Only a few labels' scores are copied at a time."""
    by_column = labels.tocsr().tocsc()  # in a third of the memory that `rows_with` would take
    rows_with = np.split(by_column.indices, by_column.indptr[1:-1])
    for block in blocks(labels.width, len(labels), SORTED_AT_ONCE):
        for label, column in enumerate(np.array(scores[rows, block].T, order="C"), block.start):
            known: Ints | slice = slice(None)
            if unknown.counts[label]:
                known = np.delete(np.arange(len(labels)), unknown.rows_with(label))
            yield LabelScores(known, column[known], rows_with[label], column[rows_with[label]])


def _of_lists(by_column: Any, labels: LabelMatrix, unknown: LabelMatrix) -> Iterator[LabelScores]:
    """The rows that do not list a label are only counted."""
    cells = by_column.indices, stored_rows(by_column.T)
    is_true, is_known = labels.has(*cells), ~unknown.has(*cells)
    known = len(labels) - unknown.counts
    for label, (start, stop) in enumerate(pairwise(by_column.indptr.tolist())):
        rows, listed = by_column.indices[start:stop], by_column.data[start:stop]
        kept, hits = is_known[start:stop], is_true[start:stop]
        true_rows = labels.rows_with(label)
        true_scores = np.full(len(true_rows), ABSENT)
        true_scores[np.searchsorted(true_rows, rows[hits])] = listed[hits]
        unlisted = int(known[label] - kept.sum())
        yield LabelScores(rows[kept], listed[kept], true_rows, true_scores, unlisted)


def reaching(scores: Matrix, thresholds: Floats) -> LabelMatrix:
    """The cells whose score reaches its label's threshold. ABSENT reaches none."""
    thresholds = np.maximum(thresholds, LOWEST)
    if isinstance(scores, np.ndarray):
        parts = (scores[rows] >= thresholds for rows in blocks(*scores.shape))
        return LabelMatrix.stack(list(map(LabelMatrix.from_dense, parts)))
    return listed_cells(scores).keeping(scores.data >= thresholds[scores.indices])


def listed_cells(scores: Sparse) -> LabelMatrix:
    return LabelMatrix(scores.indptr, scores.indices, scores.shape[1])
