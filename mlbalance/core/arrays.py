"""Array types, and operations that treat dense and sparse matrices alike.

Throughout the package, `import scipy` leaves `scipy.sparse` unloaded until it is first used,
which spares a run on dense data a tenth of a second.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, TypeAlias

import numpy as np
import scipy
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Texts: TypeAlias = NDArray[np.object_]
Sparse: TypeAlias = "scipy.sparse.csr_array"
Matrix: TypeAlias = "Floats | Sparse"

NO_ROW = -1
EXACT_INTEGERS = 2**53  # a float holds every whole number below this
BLOCK_CELLS = 1 << 17  # a block of this many numbers stays in a core's cache


def map_cells(matrix: Matrix, function: Callable[[Floats, Ints], NDArray[Any]]) -> Matrix:
    """Apply function(values, columns) to the stored cells. It must leave a zero as it is."""
    if isinstance(matrix, np.ndarray):
        return function(matrix, np.arange(matrix.shape[1]))
    values = function(matrix.data, matrix.indices)
    return scipy.sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def stored_values(matrix: Matrix) -> Floats:
    return matrix if isinstance(matrix, np.ndarray) else np.asarray(matrix.data)


def stored_rows(matrix: Sparse) -> Ints:
    """The row of each stored cell."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def to_dense(matrix: Matrix) -> Floats:
    return matrix if isinstance(matrix, np.ndarray) else np.asarray(matrix.toarray())


def column_at(matrix: Matrix, column: int) -> Floats:
    return to_dense(matrix[:, [column]]).ravel()


def stack_rows(parts: Sequence[Matrix]) -> Matrix:
    """The parts one below another: sparse if any of them is."""
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    return scipy.sparse.vstack([scipy.sparse.csr_array(part) for part in parts], format="csr")


def side_by_side(parts: Sequence[Matrix]) -> Matrix:
    """Sparse if any part is."""
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.hstack(parts)
    return scipy.sparse.hstack([scipy.sparse.csr_array(part) for part in parts], format="csr")


def take_columns(matrix: Matrix, columns: Ints) -> Matrix:
    """The given columns, which must be in rising order. Taking all of them copies nothing."""
    if len(columns) == matrix.shape[1]:
        return matrix
    return matrix.take(columns, axis=1) if isinstance(matrix, np.ndarray) else matrix[:, columns]


def with_columns(matrix: Matrix, columns: Ints, values: Floats) -> Matrix:
    """A copy in which some columns have other values."""
    if isinstance(matrix, np.ndarray):
        matrix = matrix.copy()
        matrix[:, columns] = values
        return matrix
    row, place = np.nonzero(values)
    new = scipy.sparse.csr_array((values[row, place], (row, columns[place])), shape=matrix.shape)
    return new + map_cells(matrix, lambda old, column: np.where(np.isin(column, columns), 0, old))


def column_bounds(matrix: Matrix) -> tuple[Floats, Floats]:
    """Each column's least and greatest value, passing over missing ones."""
    if isinstance(matrix, np.ndarray):
        low, high = np.fmin.reduce(matrix), np.fmax.reduce(matrix)
    else:
        rows, width = matrix.shape
        low = np.where(np.bincount(matrix.indices, minlength=width) < rows, 0.0, np.nan)
        high = low.copy()
        np.fmin.at(low, matrix.indices, matrix.data)
        np.fmax.at(high, matrix.indices, matrix.data)
    return np.where(np.isnan(low), 0.0, low), np.where(np.isnan(high), 0.0, high)


def cells_per_row(matrix: Matrix) -> int:
    return int(stored_values(matrix).size // max(matrix.shape[0], 1)) + 1


def blocks(count: int, cost_each: int, budget: int = BLOCK_CELLS) -> list[slice]:
    """Cut range(count) into slices that cost about `budget` each."""
    step = max(1, budget // max(cost_each, 1))
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def uneven_blocks(costs: Ints, budget: int = BLOCK_CELLS) -> Iterator[slice]:
    """Like `blocks`, for items that differ in cost."""
    ends = np.cumsum(costs)
    start = 0
    while start < len(costs):
        spent = ends[start] - costs[start]
        stop = max(start + 1, int(np.searchsorted(ends, spent + budget, side="right")))
        yield slice(start, stop)
        start = stop


def spread_rows(count: int, most: int) -> Ints:
    """A rising sample of range(count), from all over it and with no period."""
    if count <= most:
        return np.arange(count)
    golden_ratio = (5**0.5 - 1) / 2
    return np.unique((np.arange(most) * golden_ratio % 1 * count).astype(int))


def positions_within(sizes: Ints) -> Ints:
    """0, 1, 2... within each of consecutive runs of the given sizes."""
    return np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)


def consecutive_runs(numbers: Iterable[int]) -> list[list[int]]:
    """1, 2, 5 as [1, 2] and [5]."""
    runs = groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    return [[number for _, number in run] for _, run in runs]
