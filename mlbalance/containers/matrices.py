"""NumPy arrays, SciPy sparse matrices and lists of rows, in and out."""

from typing import Any

import numpy as np
import scipy

from mlbalance.columns.table import Features
from mlbalance.containers.parts import Labels, NewLabels, SyntheticRows
from mlbalance.core.arrays import (
    EXACT_INTEGERS,
    Bools,
    Floats,
    Ints,
    Matrix,
    Sparse,
    blocks,
    stored_rows,
)
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import DataError
from mlbalance.core.schema import Kind, Schema

# By dtype.kind.
KINDS = {"f": Kind.NUMERIC, "i": Kind.INTEGER, "u": Kind.INTEGER, "b": Kind.NOMINAL}


def is_sparse(container: Any) -> bool:
    return hasattr(container, "tocsr")


def read_features(X: Any) -> Features:
    matrix = _numeric(X, "X", "put text and categories in a DataFrame")
    values = _canonical(matrix) if is_sparse(matrix) else np.ascontiguousarray(matrix, np.float64)
    width = matrix.shape[1]
    kinds = np.full(width, KINDS[matrix.dtype.kind])
    return Features(values, Schema(_positions(width), kinds))


def read_labels(Y: Any) -> Labels:
    matrix = _numeric(Y, "Y", "give 0 and 1, or a list of tags for each row")
    parts = [slice(0, None)] if is_sparse(matrix) else blocks(*matrix.shape)
    known, unknown = zip(*(_label_cells(matrix, rows) for rows in parts), strict=True)
    return Labels(LabelMatrix.stack(known), LabelMatrix.stack(unknown), _positions(matrix.shape[1]))


def _label_cells(matrix: Any, rows: slice) -> list[LabelMatrix]:
    """Of some rows, the cells that are 1 and those that are unknown."""
    if is_sparse(matrix):
        stored = _canonical(matrix)
        row, label, values = stored_rows(stored), stored.indices, stored.data
    else:
        row, label = np.nonzero(matrix := matrix[rows])
        values = matrix[row, label]
    missing = np.isnan(values)
    if len(wrong := np.flatnonzero((values != 1) & ~missing)):
        cell = wrong[0]
        raise DataError(
            f"Y must hold only 0, 1 and NaN, but Y[{rows.start + row[cell]}, {label[cell]}] is "
            f"{values[cell]:g}; if these are the numbers of tags, give each row as a set"
        )
    return [
        LabelMatrix.from_pairs(row[cells], label[cells], matrix.shape)
        for cells in (~missing, missing)
    ]


def take(container: Any, rows: Ints) -> Any:
    if isinstance(container, list | tuple):
        return [container[row] for row in rows]
    if is_sparse(container):
        return container.tocsr()[rows].asformat(container.format)
    return container[rows]


def with_synthetic_rows(X: Any, new: SyntheticRows, kinds: Ints) -> Any:
    if isinstance(X, list | tuple):
        return with_synthetic_rows(np.array(X), new, kinds).tolist()
    taken, values = take(X, new.origins), new.values
    if X.dtype.kind in "iu":
        values = as_integers(values, X.tocsr() if is_sparse(X) else X, new.source, new.partner)
    if not is_sparse(X):
        compared = np.flatnonzero(kinds != Kind.PASSTHROUGH)
        taken[np.ix_(new.places, compared)] = values[:, compared]
        return taken
    order = np.arange(taken.shape[0])
    order[new.places] = len(order) + np.arange(len(new.places))
    both = [taken.tocsr(), scipy.sparse.csr_array(values).astype(X.dtype)]
    return type(X)(scipy.sparse.vstack(both, format="csr")[order])


def with_new_labels(Y: Any, new: NewLabels) -> Any:
    if is_sparse(Y):
        both = [Y.tocsr()[new.kept], new.labels.tocsr(Y.dtype)]
        return type(Y)(scipy.sparse.vstack(both, format="csr"))
    taken = Y[new.origins]
    taken[len(new.kept) :] = new.labels.dense()
    return taken


def as_integers(values: Matrix, given: Any, source: Ints, partner: Ints) -> Any:
    """Floats blur the largest integers, so those are put back between their parents."""
    with np.errstate(invalid="ignore"):
        whole: Any = values.astype(given.dtype)
    for row, column in zip(*(abs(values) >= EXACT_INTEGERS).nonzero(), strict=True):
        low, high = sorted(int(given[parent[row], column]) for parent in (source, partner))
        whole[row, column] = min(max(int(values[row, column]), low), high)
    return whole


def rows_like(values: Floats | Bools, example: Any) -> list[Any]:
    """Rows of numbers, each of the example's kind."""
    typed = values.astype(np.asarray(example).dtype)
    return list(typed) if isinstance(example, np.ndarray) else list(typed.tolist())


def _numeric(container: Any, name: str, remedy: str) -> Any:
    try:
        matrix = container if is_sparse(container) else np.asarray(container)
    except ValueError:
        raise DataError(f"the rows of {name} must all have the same length") from None
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise DataError(
            f"{name} must be a matrix with rows and columns, not of shape {matrix.shape}"
            + (f"; {remedy}" if name == "Y" else "")
        )
    if matrix.dtype.kind not in KINDS:
        raise DataError(f"{name} must hold numbers, not {matrix.dtype}; {remedy}")
    return matrix


def _canonical(matrix: Any) -> Sparse:
    values = scipy.sparse.csr_array(matrix, dtype=np.float64, copy=True)
    values.sum_duplicates()
    values.eliminate_zeros()
    return values


def _positions(count: int) -> list[str]:
    return [str(position) for position in range(count)]
