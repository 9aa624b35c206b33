"""Rows as plain numbers, for classifiers, and for a search that compares texts."""

from collections.abc import Callable

import numpy as np

from mlbalance.core.arrays import (
    Floats,
    Ints,
    Matrix,
    map_cells,
    side_by_side,
    stack_rows,
    stored_values,
    take_columns,
    to_dense,
)
from mlbalance.core.schema import Kind, Schema
from mlbalance.data.dataset import Dataset
from mlbalance.neighbors.metric import MISSING_NOMINAL, Metric, indicators


def scaled_and_one_hot(metric: Metric, points: Matrix, known: int) -> Matrix:
    """Categories are those of the first `known` rows."""
    flat = metric.flat_columns(points[:known])
    numbers, span = take_columns(points, flat), metric.span[flat]
    numbers = map_cells(numbers, lambda cells, _: np.where(cells == MISSING_NOMINAL, 0, cells))
    if isinstance(numbers, np.ndarray):
        numbers = numbers - np.where(span == 1, 0, metric.low[flat])
    numbers = map_cells(numbers, lambda cells, columns: cells / span[columns])
    if not len(others := np.setdiff1d(np.arange(points.shape[1]), flat)):
        return numbers
    coded = indicators(take_columns(points, others), known)
    is_narrow = isinstance(numbers, np.ndarray) and coded.shape[1] <= 10 * points.shape[1]
    return side_by_side([numbers, to_dense(coded) if is_narrow else coded])


def in_blocks(train: Dataset, test: Matrix, scale: str) -> tuple[Matrix, Matrix]:
    """The training and test rows, where texts and embeddings are not scaled column by column.

    An embedding is scaled as one block. A text weighs as much as all other columns together.
    """
    known = len(train)
    if train.schema.corpus is not None:
        coordinates = _with_text(train, test, scale)
        return coordinates(train.X, slice(known)), coordinates(test, slice(known, None))
    others = _beside_the_text(train, test, scale)
    return others[:known], others[known:]


def with_text_on_demand(data: Dataset) -> Callable[[Ints | slice], Matrix]:
    """Gives some of the rows that `in_blocks` would. A text's n-grams take 30 times its room."""
    coordinates = _with_text(data, data.X[:0], "range")
    return lambda rows: coordinates(data.X[rows], rows).astype(float)


def _with_text(
    train: Dataset, test: Matrix, scale: str
) -> Callable[[Matrix, Ints | slice], Matrix]:
    """The function takes some rows, and their places among the training and then the test rows."""
    of_texts = train.schema.corpus.vectorizer(train.X)
    if (train.kinds == Kind.PASSTHROUGH).all():
        return lambda X, _: of_texts(X)
    others = _beside_the_text(train, test, scale)
    scaled = _of_mean_length_one(others, len(train)).astype(np.float32)
    return lambda X, places: side_by_side([scaled[places], of_texts(X)])


def metric_and_rows(train: Dataset, test: Matrix, scale: str) -> tuple[Metric, Matrix]:
    """What a search among the training rows, and then the test rows, is made from."""
    if train.schema.corpus is not None:
        known, test = in_blocks(train, test, scale)
        train, scale = as_numbers(train, known), "none"
    return Metric(train, scale), stack_rows([train.X, test]) if test.shape[0] else train.X


def as_numbers(data: Dataset, X: Matrix) -> Dataset:
    """The same labels, with these numeric features."""
    if not X.shape[1]:
        raise data.error("no two texts have any letters in common, so there is nothing to compare")
    kinds = np.full(X.shape[1], Kind.NUMERIC)
    schema = Schema([""] * X.shape[1], kinds, data.label_names, data.parents)
    return data.with_parts(X=X.astype(float), schema=schema, texts={})


def _beside_the_text(train: Dataset, test: Matrix, scale: str) -> Matrix:
    metric = Metric(train, scale)
    points, known, parts = metric.points(stack_rows([train.X, test])), len(train), []
    if isinstance(points, np.ndarray):
        # Which of two categories is 1 is arbitrary. As the rarer, it leaves the rows short.
        is_inverted = metric.nominal & (2 * (points[:known] == 1).sum(axis=0) > known)
        points = np.where(is_inverted & np.isin(points, (0, 1)), 1 - points, points)
    is_plain = np.ones(len(metric.columns), bool)
    for _, features in train.schema.embeddings:
        if (is_embedded := np.isin(metric.columns, features)).any():
            block = to_dense(take_columns(points, np.flatnonzero(is_embedded)))
            parts.append(_of_mean_length_one(block, known) if scale == "range" else block)
            is_plain &= ~is_embedded
    if is_plain.any():
        plain = Metric(train.treating(metric.columns[~is_plain].tolist(), Kind.PASSTHROUGH), scale)
        parts.append(
            scaled_and_one_hot(plain, take_columns(points, np.flatnonzero(is_plain)), known)
        )
    return side_by_side(parts)


def _of_mean_length_one(X: Matrix, known: int) -> Matrix:
    """Centred too, unless that would fill a sparse matrix."""
    if isinstance(X, np.ndarray):
        X = X - X[:known].mean(axis=0)
    return X / (np.sqrt(mean_squared_length(X[:known])) or 1)


def mean_squared_length(X: Matrix) -> float:
    values: Floats = stored_values(X).ravel()
    return float(np.einsum("i,i", values, values, dtype=float) / X.shape[0])
