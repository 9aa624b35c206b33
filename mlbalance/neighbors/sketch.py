"""Points as coordinates, whose fast products estimate distances with a known error.

With e the relative error, an estimate |q|² + |r|² - 2 q·r is within e(|q|² + |r|²) of the squared
distance d². As |r|² <= 2|q|² + 2d², it is also within e(3|q|² + 2d²). That bound does not depend
on r, so a far outlier widens no other row's margin.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy

from mlbalance.core.arrays import (
    Bools,
    Floats,
    Ints,
    Matrix,
    Sparse,
    blocks,
    column_bounds,
    map_cells,
    stored_values,
    take_columns,
    to_dense,
)
from mlbalance.neighbors.metric import Metric, indicators

COMMON_SHARE = 0.08  # BLAS beats a sparse product on a column that is fuller than this
DENSE_CELLS = 6_000_000  # the most that sparse data may hand to BLAS beyond its own size
LARGEST_WHOLE = 2**20  # float32 multiplies and adds rows up to this squared length exactly
EPSILON = float(np.finfo(np.float64).eps)


class Columns(NamedTuple):
    """Some coordinates: they are values / span, and their squares count `weight` times."""

    values: Matrix
    span: Floats
    weight: float


class Sketch:
    """A dense part for BLAS, and a sparse part for the columns that few rows fill.

    An estimate is in units of its own, and leaves out what identifiers add to every pair alike.
    Between two `whole` rows, such as those of binary features, it has no error at all.
    """

    def __init__(self, metric: Metric, points: Matrix, precision: type[np.floating[Any]]) -> None:
        flat = metric.flat_columns(points)
        numbers = Columns(take_columns(points, flat), metric.span[flat], 1.0)
        parts, identifiers = [numbers], 0
        self.private = np.zeros(points.shape[0], np.int32)  # nominal values that no other row has
        if len(others := np.delete(np.arange(points.shape[1]), flat)):
            nominals = _without_identifiers(take_columns(points, others))
            identifiers = len(others) - nominals.shape[1]
            coded = indicators(nominals, points.shape[0]).sign()
            parts.append(Columns(coded, np.ones(coded.shape[1]), 0.5))
            values = coded[:, nominals.shape[1] :]
            self.private += identifiers + np.diff(values[:, _filled(values) == 1].indptr)

        step = 1.0 if metric.nominal.any() else _only_value(numbers)
        unit = _unit(parts) if step == 1 else step
        parts = [part._replace(span=part.span * unit) for part in parts]
        common, rare = zip(*map(_by_fullness, parts), strict=True)
        self.dense, self.dense_weights = _centred(common, precision), _weights(common, precision)
        self.norms = np.einsum(
            "ij,ij,j->i", self.dense, self.dense, self.dense_weights, dtype=np.float64
        )
        self.sparse: Sparse | None = None
        self.sparse_norms = np.zeros_like(self.norms)
        self.whole = _whole_numbers(parts[0], unit == 1) & _whole_rows(self.dense) & (unit == step)
        terms = self.dense.shape[1] + 8
        if any(part.values.shape[1] for part in rare):
            sparse, weights = _scaled(rare, precision), _weights(rare, precision)
            self.sparse_norms = _squares(sparse) @ weights
            self.whole &= _whole_rows(sparse)
            terms += int(np.diff(sparse.indptr).max())
            # A column that one row alone fills adds to that row's norm, and to no product.
            if (shared := _filled(sparse) > 1).any():
                self.sparse, self.sparse_weights = sparse[:, shared], weights[shared]
        self.norms += self.sparse_norms
        self.whole &= self.norms <= LARGEST_WHOLE

        # The true distance rounds and underflows too, and that decides its ties.
        true_error = 4 * (terms + identifiers) * EPSILON
        self._error = terms * float(np.finfo(precision).eps) + true_error
        lost = min((true_error * identifiers + 1e-300) ** 0.5 / unit, 1e15) ** 2
        self._floor = lost + float(np.finfo(precision).tiny) * 1e8

    def widened(self, squared: Floats, rows: Ints | int) -> Floats:
        """The most that a distance from these rows can be, given its estimate, and the reverse."""
        margin = 3 * self._error * self.norms[rows] + self._floor
        return np.asarray((squared + margin) / max(1 - 2 * self._error, 1e-9))

    def vicinity(self, rows: Ints) -> Floats:
        """Rows within this squared distance are far better told apart in a sketch of their own.

        The error grows with the distance from the centre, and the smallest squares underflow.
        """
        return np.asarray(self.norms[rows] / 100 + 1e-20)

    def estimates(self, row: int) -> Floats:
        """Of the squared distance from one row to every other."""
        products = self.dense @ (self.dense[row] * self.dense_weights)
        if self.sparse is not None:
            products += self.sparse @ (to_dense(self.sparse[[row]])[0] * self.sparse_weights)
        return np.asarray(self.norms[row] + self.norms - 2 * products)

    @property
    def shared_cells(self) -> float:
        """How many sparse columns two rows both fill, on average."""
        if self.sparse is None:
            return 0.0
        return float(np.square(_filled(self.sparse) / len(self.norms)).sum())


def _filled(matrix: Sparse) -> Ints:
    return np.bincount(matrix.indices, minlength=matrix.shape[1])


def _without_identifiers(nominals: Matrix) -> Matrix:
    """Drop the columns with a different value in every row."""
    kept = np.ones(nominals.shape[1], bool)
    head = np.sort(to_dense(nominals[:100]), axis=0)
    for column in np.flatnonzero(np.diff(head, axis=0).all(axis=0)):
        kept[column] = len(np.unique(to_dense(nominals[:, [column]]))) < nominals.shape[0]
    return take_columns(nominals, np.flatnonzero(kept))


def _only_value(numbers: Columns) -> float:
    """The value, if unscaled data has just one beside 0: it is then binary in all but its unit."""
    if (numbers.span != 1).any():
        return 1.0
    values = stored_values(numbers.values)
    largest = float(values.max(initial=0))
    binary = largest > 1e-100 and ((values == 0) | (values == largest)).all()
    return largest if binary else 1.0


def _unit(parts: list[Columns]) -> float:
    """A divisor that keeps squares within float32's range: 1 unless the values are extreme."""
    reach = 0.0
    for values, span, _ in parts:
        low, high = column_bounds(values)
        reach = max(reach, float(((high - low) / span).max(initial=0)))
    return 1.0 if reach == 0 or 1e-6 < reach < 1e9 else reach


def _by_fullness(part: Columns) -> tuple[Columns, Columns]:
    """The common columns and the rare ones. A full column is always common, to be centred."""
    matrix, span, weight = part
    if isinstance(matrix, np.ndarray):
        return part, Columns(matrix[:, :0], span[:0], weight)
    rows, filled = matrix.shape[0], _filled(matrix)
    fullest = np.argsort(-filled, kind="stable")[: max(DENSE_CELLS, matrix.nnz) // rows]
    common = np.sort(fullest[filled[fullest] > COMMON_SHARE * rows])
    filled[common] = 0
    rare = np.flatnonzero(filled)
    return (
        Columns(matrix[:, common], span[common], weight),
        Columns(matrix[:, rare], span[rare], weight),
    )


def _centred(parts: tuple[Columns, ...], precision: type[np.floating[Any]]) -> Floats:
    """Centring comes first, so that a large offset costs no precision."""
    rows = parts[0].values.shape[0]
    result = np.empty((rows, sum(len(part.span) for part in parts)), precision)
    start = 0
    for matrix, span, _ in parts:
        columns = slice(start, start := start + len(span))
        sample = to_dense(matrix[:: rows // 100 + 1])
        centre = np.sort(sample, axis=0)[len(sample) // 2]
        for block in blocks(rows, len(span)):
            result[block, columns] = (to_dense(matrix[block]) - centre) / span
    return result


def _scaled(parts: tuple[Columns, ...], precision: type[np.floating[Any]]) -> Sparse:
    def scale(matrix: Matrix, span: Floats) -> Matrix:
        return map_cells(
            matrix, lambda values, features: (values / span[features]).astype(precision)
        )

    return scipy.sparse.hstack([scale(*part[:2]) for part in parts if len(part.span)], "csr")


def _squares(matrix: Matrix) -> Matrix:
    return map_cells(matrix, lambda values, _: np.square(values, dtype=np.float64))


def _weights(parts: tuple[Columns, ...], precision: type[np.floating[Any]]) -> Floats:
    return np.concatenate([np.full(len(part.span), part.weight, precision) for part in parts])


def _whole_numbers(numbers: Columns, unscaled: bool) -> Bools:
    """The rows whose differences from each other can be divided by the spans with no rounding."""
    span = numbers.span
    power_of_two = (np.frexp(span)[0] == 0.5) & unscaled
    varies = np.not_equal(*column_bounds(numbers.values))

    def rounds(values: Floats, features: Ints) -> Bools:
        whole = power_of_two[features] & (values == np.rint(values))
        return np.asarray(~whole & (values != 0) & (values != span[features]) & varies[features])

    return _rows_without(rounds, numbers.values)


def _whole_rows(matrix: Matrix) -> Bools:
    return _rows_without(lambda values, _: values != np.rint(values), matrix)


def _rows_without(fault: Callable[[Floats, Ints], Bools], matrix: Matrix) -> Bools:
    clean = np.ones(matrix.shape[0], bool)
    if isinstance(matrix, np.ndarray):
        for block in blocks(len(clean), matrix.shape[1]):
            clean[block] = ~map_cells(matrix[block], fault).any(axis=1)
    else:
        faults = np.flatnonzero(fault(matrix.data, matrix.indices))
        clean[np.searchsorted(matrix.indptr, faults, side="right") - 1] = False
    return clean
