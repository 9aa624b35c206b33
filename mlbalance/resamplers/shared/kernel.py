"""How alike MLMix's teacher takes two rows to be."""

from dataclasses import dataclass

import numpy as np
import scipy

from mlbalance.core.arrays import (
    Floats,
    Ints,
    Matrix,
    map_cells,
    stack_rows,
    stored_values,
    take_columns,
    to_dense,
)
from mlbalance.core.schema import Kind
from mlbalance.data.dataset import Dataset
from mlbalance.neighbors.coordinates import as_numbers, with_text_on_demand
from mlbalance.neighbors.metric import Metric, indicators

SPARSE_SHARE = 0.2
DECAY = 0.5  # at the median distance, the kernel is exp(-DECAY)
ROUNDING = 1e-5  # more than the error in a row's distance from its duplicate


def is_mostly_zero(data: Dataset) -> bool:
    """Whether the features are like counts of words, however they are stored."""
    compared = take_columns(data.X, np.flatnonzero(data.kinds != Kind.PASSTHROUGH))
    nonzero = np.count_nonzero(stored_values(compared))
    return bool(nonzero < SPARSE_SHARE * len(data) * compared.shape[1])


@dataclass(frozen=True)
class Coordinates:
    parts: list[Matrix]  # side by side
    squares: Floats  # of each row's length

    def __getitem__(self, rows: Ints | slice) -> "Coordinates":
        return Coordinates([part[rows] for part in self.parts], self.squares[rows])


class Kernel:
    """The Laplacian kernel between any rows and some of a data set's, the landmarks.

    Dense features count by their ranks, so that neither units nor outliers matter. Rows that are
    mostly zero are compared by cosine similarity, so that a text's length does not matter.
    """

    def __init__(self, data: Dataset, landmarks: Ints) -> None:
        of_text, scale = None, "range"
        if data.schema.corpus is not None:  # its coordinates need no scale, and so no other rows
            of_text, scale = with_text_on_demand(data), "none"
            data = as_numbers(data.take(landmarks), of_text(landmarks))
            landmarks = np.arange(len(landmarks))
        self.sparse = is_mostly_zero(data)
        X = self._stored(data.X)
        self.metric = Metric(data.with_parts(X=X), scale)
        self.flat = self.metric.flat_columns(self.metric.points(X))
        self.nominal = np.delete(np.arange(len(self.metric.columns)), self.flat)
        self.points = self.metric.points(X[landmarks])
        if not self.sparse:
            self.ordered = np.sort(take_columns(self.points, self.flat).T)
        self._rows = of_text or X.__getitem__
        self.landmarks = self.coordinates(X[landmarks])
        self._by_feature = [
            part.T if isinstance(part, np.ndarray) else part.T.tocsr()
            for part in self.landmarks.parts
        ]
        sample = self._distances(self.landmarks[:: len(landmarks) // 200 + 1])
        apart = sample[sample > ROUNDING]
        self.decay = DECAY / np.median(apart) if len(apart) else 0.0

    def __call__(self, rows: Coordinates) -> Floats:
        """A matrix of rows by landmarks."""
        values = self._distances(rows)
        values *= -self.decay
        return np.exp(values, out=values)

    def of_rows(self, rows: slice) -> Floats:
        """The data set's own. The coordinates of all rows would take as much memory as X."""
        return self(self.coordinates(self._rows(rows)))

    def coordinates(self, X: Matrix) -> Coordinates:
        points = self.metric.points(self._stored(X))
        flat = take_columns(points, self.flat)
        if self.sparse:
            span = self.metric.span[self.flat]
            parts = [map_cells(flat, lambda values, columns: values / span[columns])]
        else:
            parts = [self._ranks(flat)]
        if len(self.nominal):
            known = self.points.shape[0]
            both = stack_rows([take_columns(side, self.nominal) for side in (self.points, points)])
            parts.append(indicators(both, known)[known:])
        return Coordinates(parts, np.sum([(part * part).sum(axis=1) for part in parts], axis=0))

    def _stored(self, X: Matrix) -> Matrix:
        """Storage follows content, so that dense and sparse input agree to the last bit."""
        if not self.sparse:
            return np.ascontiguousarray(to_dense(X))
        X = scipy.sparse.csr_array(X)
        return X if X.has_sorted_indices else X.sorted_indices()

    def _ranks(self, values: Floats) -> Floats:
        """From -1 to 1, among the landmarks' values. A column's 0 and 1 thus lie 1 apart."""
        ranks: Floats = np.empty(values.shape)
        for column, ordered in enumerate(self.ordered):
            cells = values[:, column]
            ranks[:, column] = ordered.searchsorted(cells) + ordered.searchsorted(cells, "right")
        ranks /= self.ordered.shape[1]
        ranks -= 1
        return ranks

    def _distances(self, rows: Coordinates) -> Floats:
        marks = self.landmarks
        pairs = zip(rows.parts, self._by_feature, strict=True)
        products, *others = (to_dense(ours @ theirs) for ours, theirs in pairs)
        products = sum(others, products)
        squares = [rows.squares[:, None], marks.squares]
        if self.sparse:
            for square in squares:
                products /= np.sqrt(np.where(square > 0, square, 1))
            squares = [np.sign(square) for square in squares]
        products *= -2
        for square in squares:
            products += square
        return np.sqrt(np.maximum(products, 0, out=products), out=products)
