"""A model's scores, in the shapes that libraries return them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from mlbalance.containers import matrices, tables
from mlbalance.core.arrays import Floats
from mlbalance.core.messages import DataError, quoted
from mlbalance.core.scores import ABSENT, Scores

SHAPES = (
    "scores must be a matrix with a column for each label, a DataFrame, what predict_proba "
    "returns, or for each row a dict or a list of {'label': ..., 'score': ...}"
)
SAMPLE_ROWS = 1_000
FEW_ROWS = 10


def read(given: Any) -> Scores:
    if tables.is_table(given):
        names, values = tables.numeric_columns(given)
        return Scores(values, names, likely_columns(values))
    rows = tables.cells_of(given) if tables.is_column(given) else given
    if isinstance(rows, list | tuple) and any(map(names_labels, rows[:SAMPLE_ROWS])):
        rows = [rows] if all(map(_is_scored_label, rows)) else rows  # a pipeline's, for one text
        return from_named_rows(rows, Scores(np.empty((0, 0))))
    return Scores(as_matrix(rows))


def as_matrix(given: Any) -> Floats:
    """32-bit floats stay so, as the matrix may be most of the memory."""
    if isinstance(given, list | tuple) and given and getattr(given[0], "ndim", 0) == 2:
        # scikit-learn's matrix for each label has one column if no training row had the label.
        if not all(_are_classes(np.asarray(classes), len(given[0])) for classes in given):
            raise DataError(f"{SHAPES}; if these are batches, concatenate them")
        return np.column_stack([np.asarray(classes)[:, 1:].sum(axis=1) for classes in given])
    try:
        matrix = np.asarray(given.toarray() if matrices.is_sparse(given) else given)
        matrix = matrix if matrix.dtype == np.float32 else matrix.astype(float, copy=False)
    except (ValueError, TypeError):
        raise DataError(SHAPES) from None
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise DataError(f"{SHAPES}, but they have the shape {matrix.shape}")
    return matrix


def _are_classes(matrix: Floats, rows: int) -> bool:
    has_shape = matrix.shape in [(rows, 1), (rows, 2)]
    return has_shape and not (np.abs(matrix.sum(axis=1) - 1) > 0.01).any()


def likely_columns(values: Floats) -> list[int]:
    """Whole numbers other than 0 and 1 are ids or counts, unless the table has nothing else."""
    sample = np.nan_to_num(values[:SAMPLE_ROWS], posinf=0, neginf=0)
    is_id = (sample % 1 == 0).all(axis=0) & (sample > 1).any(axis=0)
    return np.flatnonzero(~is_id | is_id.all()).tolist()


def names_labels(row: Any) -> bool:
    return isinstance(row, Mapping) or (
        isinstance(row, list | tuple)
        and any(isinstance(item, Mapping) or _is_pair(item) for item in row[:1])
    )


def from_named_rows(rows: Sequence[Any], place: Scores) -> Scores:
    """Rows that name their labels. `place` says where they come from."""
    column_of: dict[str, int] = {}
    cells: list[tuple[int, int, float]] = []
    for number, row in enumerate(rows):
        try:
            pairs = [(str(name).strip(), score) for name, score in _pairs(row)]
        except (KeyError, TypeError, ValueError):
            raise place.error("expected labels with their scores", number) from None
        if len(dict(pairs)) < len(pairs):
            names = [name for name, _ in pairs]
            twice = quoted(max(names, key=names.count))
            raise place.error(f"{twice} has two scores; list each label once for each row", number)
        for name, score in pairs:
            column = column_of.setdefault(name, len(column_of))
            cells.append((number, column, float(score) if isinstance(score, Real) else np.nan))
    values = np.full((len(rows), len(column_of)), ABSENT)
    listed = np.array(cells, float).reshape(-1, 3)
    values[listed[:, 0].astype(int), listed[:, 1].astype(int)] = listed[:, 2]
    # A few rows can have the same best labels by chance.
    is_partial = len(cells) < values.size or (
        len(rows) < FEW_ROWS and not isinstance(rows[0], Mapping)
    )
    return replace(
        place, values=values, names=list(column_of), is_ordered=False, is_partial=is_partial
    )


def _pairs(row: Any) -> Any:
    if not isinstance(row, Mapping):
        return [item if _is_pair(item) else (item["label"], item["score"]) for item in row]
    if _is_scored_label(row):
        return [(row["label"], row["score"])]
    if {"labels", "scores"} <= row.keys():  # as from a zero-shot pipeline
        return zip(row["labels"], row["scores"], strict=True)
    return row.items()


def _is_scored_label(item: Any) -> bool:
    return isinstance(item, Mapping) and "score" in item and isinstance(item.get("label"), str)


def _is_pair(item: Any) -> bool:
    return isinstance(item, list | tuple) and len(item) == 2 and isinstance(item[0], str)
