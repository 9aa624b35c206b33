"""A model's scores, in the shapes that libraries return them."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import scipy

from mlbalance.containers import dataframes, matrices
from mlbalance.core.arrays import Floats
from mlbalance.core.messages import DataError, quoted
from mlbalance.core.scores import CandidateColumns, ScoreTable

SHAPES = (
    "scores must be a matrix with a column for each label, a DataFrame, what predict_proba "
    "returns, or for each row a dict or a list of {'label': ..., 'score': ...}"
)
FEW_ROWS = 10


def read(given: Any) -> ScoreTable:
    index = dataframes.index_of(given)
    if dataframes.is_table(given):
        names, values = dataframes.numeric_columns(given)
        return ScoreTable(
            [CandidateColumns(values, names, are_columns=True)], index | dataframes.arrays_of(given)
        )
    if matrices.is_sparse(given):
        return ScoreTable([CandidateColumns(scipy.sparse.csr_array(given, dtype=float))])
    rows = dataframes.cells_of(given) if dataframes.is_column(given) else given
    if isinstance(rows, list | tuple) and any(map(names_labels, rows)):
        rows = [rows] if all(map(_is_scored_label, rows)) else rows  # a pipeline's, for one text
        scores = from_named_rows(rows, ScoreTable([]).error)
        if scores.fault:
            raise scores.fault
        return ScoreTable([scores], index)
    return ScoreTable([from_array(rows)], index)


def from_array(given: Any) -> CandidateColumns:
    """One array of three dimensions may also be what `numpy.array` makes of a forest's list."""
    if getattr(given, "ndim", 0) == 3:
        return CandidateColumns(as_matrix(given), may_be_transposed=True)
    return CandidateColumns(as_matrix(given))


def is_for_each_label(given: Any) -> bool:
    """Whether it is a list of matrices, as from the `predict_proba` of a forest."""
    return isinstance(given, list | tuple) and bool(given) and getattr(given[0], "ndim", 0) == 2


def as_matrix(given: Any, only_class: Sequence[float] = ()) -> Floats:
    """A label's matrix has one column if all training rows had one class: `only_class`, or 0."""
    if is_for_each_label(given):
        parts = list(map(np.asarray, given))
        if not all(_are_classes(part, len(parts[0])) for part in parts):
            raise DataError(f"{SHAPES}; if these are batches, concatenate them")
        matrix = np.column_stack([part[:, -1] for part in parts]).astype(float)
        for label in (label for label, part in enumerate(parts) if part.shape[1] == 1):
            matrix[:, label] = only_class[label] if label < len(only_class) else 0
        return matrix
    try:
        matrix = np.asarray(given.toarray() if matrices.is_sparse(given) else given)
        # 32-bit floats stay so, as the matrix may be most of the memory.
        matrix = matrix if matrix.dtype == np.float32 else matrix.astype(float, copy=False)
    except (ValueError, TypeError):
        raise DataError(SHAPES) from None
    if (
        matrix.ndim == 3
        and matrix.size
        and _are_classes(matrix.reshape(-1, matrix.shape[2]), matrix[..., 0].size)
    ):
        return np.asarray(matrix[..., -1] * (matrix.shape[2] - 1))  # one class alone is that of 0
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise DataError(f"{SHAPES}, but they have the shape {matrix.shape}")
    return matrix


def _are_classes(matrix: Floats, rows: int) -> bool:
    has_shape = matrix.shape in [(rows, 1), (rows, 2)]
    return has_shape and not (np.abs(matrix.sum(axis=1) - 1) > 0.01).any()


def names_labels(row: Any) -> bool:
    return isinstance(row, Mapping) or (
        isinstance(row, list | tuple)
        and any(isinstance(item, Mapping) or _is_pair(item) for item in row[:1])
    )


def from_named_rows(
    rows: Sequence[Any], error: Callable[[str, int], DataError]
) -> CandidateColumns:
    column_of: dict[str, int] = {}
    starts, columns, scores = [0], list[int](), list[float]()
    fault = None
    for number, row in enumerate(rows):
        try:
            pairs = [(str(name).strip(), score) for name, score in _pairs(row)]
        except (KeyError, TypeError, ValueError):
            pairs, fault = [], fault or error("expected labels with their scores", number)
        names = [name for name, _ in pairs]
        if len(set(names)) < len(names):
            twice = quoted(max(names, key=names.count))
            remedy = "list each label once for each row"
            fault = fault or error(f"{twice} has two scores; {remedy}", number)
            pairs, names = list(dict(pairs).items()), list(dict(pairs))
        columns += [column_of.setdefault(name, len(column_of)) for name in names]
        scores += [float(score) if isinstance(score, Real) else np.nan for _, score in pairs]
        starts.append(len(columns))
    listed = scipy.sparse.csr_array((scores, columns, starts), (len(rows), len(column_of)), float)
    # A few rows can have the same best labels by chance.
    may_be_best = len(rows) < FEW_ROWS and not isinstance(rows[0], Mapping)
    is_whole = len(scores) == len(rows) * len(column_of) and not may_be_best
    values = listed.toarray() if is_whole else listed
    return CandidateColumns(values, list(column_of), is_ordered=False, fault=fault)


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
