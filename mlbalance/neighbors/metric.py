"""The distance between two rows: Euclidean, where differing nominal values add 1."""

from functools import cached_property

import numpy as np
import scipy

from mlbalance.core.arrays import (
    Floats,
    Ints,
    Matrix,
    Sparse,
    column_bounds,
    map_cells,
    stored_rows,
    stored_values,
    take_columns,
    to_dense,
)
from mlbalance.core.messages import Message, quoted
from mlbalance.core.schema import Kind
from mlbalance.data.dataset import Dataset

LARGEST = 1e150  # the square of a larger difference overflows
MISSING_NOMINAL = -LARGEST * 2  # no value in the data can equal it


class Metric:
    """The ranges and means of a data set's features, and distances measured with them."""

    def __init__(self, data: Dataset, scale: str) -> None:
        self.columns = np.flatnonzero(data.kinds != Kind.PASSTHROUGH)
        if not len(self.columns):
            template = (
                "there is no numeric or nominal feature to measure distances with; "
                "use a method that needs no features, such as lpros, mlros, lprus or mlrus"
            ) + (", or compare texts with {--text} under mlenn, mltl or mlul" if data.texts else "")
            raise data.error(Message("no_features", template))
        X = take_columns(data.X, self.columns)
        self.nominal = data.kinds[self.columns] == Kind.NOMINAL
        self.low, high = column_bounds(X)
        _refuse_infinite(data, self.columns[(self.low < -LARGEST) | (high > LARGEST)])
        scaled = ~self.nominal & (high > self.low) & (scale == "range")
        self.span = np.where(scaled, high - self.low, 1.0)
        self._fitted = X

    def points(self, X: Matrix) -> Matrix:
        """The compared features of some rows, with missing values filled in."""
        X = take_columns(X, self.columns)
        if not np.isnan(stored_values(X)).any():
            return X
        return map_cells(
            X, lambda values, columns: np.where(np.isnan(values), self._filler[columns], values)
        )

    @cached_property
    def _filler(self) -> Floats:
        return np.where(self.nominal, MISSING_NOMINAL, _column_means(self._fitted))

    def squared(self, first: Matrix, second: Matrix) -> Floats:
        """The squared distance from each point to the one in the same row of `second`."""
        terms = map_cells(first - second, self._terms)
        # Both sums run from left to right, so dense and sparse data agree to the last bit.
        if isinstance(terms, np.ndarray):
            return np.cumsum(terms, axis=1, out=terms)[:, -1]
        return np.asarray(terms @ np.ones(terms.shape[1]))

    def _terms(self, differences: Floats, columns: Ints) -> Floats:
        if self.nominal.all():
            return np.not_equal(differences, 0, out=differences)
        if self.nominal.any():
            differences = np.where(self.nominal[columns], differences != 0, differences)
        differences /= self.span[columns]
        return np.square(differences, out=differences)

    def flat_columns(self, points: Matrix) -> Ints:
        """The columns that are coordinates as they stand: numbers, and nominals of 0 and 1."""
        if not self.nominal.any():
            return np.arange(len(self.columns))
        other = map_cells(points, lambda values, _: (values != 0) & (values != 1)).sum(axis=0)
        return np.flatnonzero(~self.nominal | (other == 0))


def indicators(nominals: Matrix, known_rows: int) -> Sparse:
    """Coordinates for nominal columns, such that two different values lie 1 apart.

    Each value met in the first `known_rows` gets a column. That of the value 0 is inverted,
    which changes no distance and keeps sparse data sparse.
    """
    cells = scipy.sparse.csr_array(nominals, copy=True)
    cells.eliminate_zeros()
    rows = stored_rows(cells)
    _, value = np.unique(cells.data, return_inverse=True)
    keys = value * cells.shape[1] + cells.indices
    vocabulary = np.unique(keys[rows < known_rows])
    known = np.isin(keys, vocabulary)
    columns = cells.shape[1] + np.searchsorted(vocabulary, keys[known])
    positions = np.concatenate([rows, rows[known]]), np.concatenate([cells.indices, columns])
    return scipy.sparse.csr_array(
        (np.full(len(positions[0]), np.sqrt(0.5)), positions),
        shape=(cells.shape[0], cells.shape[1] + len(vocabulary)),
    )


def _column_means(X: Matrix) -> Floats:
    missing = map_cells(X, lambda values, _: np.isnan(values)).sum(axis=0)
    total = map_cells(X, lambda values, _: np.nan_to_num(values)).sum(axis=0)
    return np.asarray(total / np.maximum(X.shape[0] - missing, 1))


def _refuse_infinite(data: Dataset, columns: Ints) -> None:
    if len(columns):
        values = to_dense(data.X[:, columns[:1]]).ravel()
        row = int(np.argmax(np.abs(values) > LARGEST))
        fault = "infinite" if np.isinf(values[row]) else f"too large ({values[row]:g})"
        template = (
            "feature {name} is {fault}, so distances cannot be measured; "
            "make the value missing, or leave the feature out with {--ignore}"
        )
        name = quoted(data.feature_names[columns[0]])
        raise data.error(Message("infinite_feature", template, name=name, fault=fault), row)
