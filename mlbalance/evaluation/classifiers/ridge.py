"""Ridge regression on the centred labels. One solve serves all labels, so it is quick on text."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mlbalance.core.arrays import Floats, Matrix, blocks, to_dense
from mlbalance.evaluation.classifiers.base import Classifier, Task
from mlbalance.neighbors.coordinates import mean_squared_length
from mlbalance.scoring.predictions import Prediction

MOST_FOR_INVERSE = 3000  # rows or features, whichever are fewer
CELLS_AT_ONCE = 1 << 23
FREQUENT = 1 / 32  # a column with this share of non-zero cells is multiplied faster as dense
STEPS, TOLERANCE = 20, 0.01


class Solver(NamedTuple):
    weights: Callable[[Floats], Floats]  # from some centred labels
    leverage: Floats | None  # each row's say in its own score, where that is cheap to know


@dataclass(kw_only=True, eq=False)
class Ridge(Classifier):
    """The penalty is the rows' mean squared length."""

    def predict(self, task: Task) -> Prediction:
        return _decided(task.once("ridge", lambda: _scores(task))[0])

    def predict_left_out(self, task: Task) -> Prediction | None:
        left_out = task.once("ridge", lambda: _scores(task))[1]
        return None if left_out is None else _decided(left_out)


def _decided(scores: Floats) -> Prediction:
    return Prediction.from_dense(scores, scores >= 0.5)


def _scores(task: Task) -> tuple[Floats, Floats | None]:
    """Of the test rows; and of each training row, as if it had been left out."""
    train, test = task.blocks()
    solver, mean = _solver(train, mean_squared_length(train) or 1), task.Y.mean(axis=0)
    scores = np.empty((test.shape[0], len(mean)))
    left_out = None if solver.leverage is None else np.empty(task.Y.shape)
    for labels in blocks(len(mean), max(train.shape), CELLS_AT_ONCE):
        centred = task.Y[:, labels] - mean[labels]
        weights = solver.weights(centred)
        scores[:, labels] = test @ weights + mean[labels]
        if left_out is not None and solver.leverage is not None:
            errors = (centred - train @ weights) / (1 - solver.leverage[:, None])
            left_out[:, labels] = task.Y[:, labels] - errors
    return scores, left_out


def _solver(X: Matrix, penalty: float) -> Solver:
    rows, width = X.shape
    if min(rows, width) > MOST_FOR_INVERSE:
        return Solver(lambda Y: _conjugate_gradients(X, Y, penalty), None)
    if rows < width:
        inverse = np.linalg.inv(_gram(X) + penalty * np.eye(rows))
        return Solver(lambda Y: X.T @ (inverse @ Y), 1 - penalty * inverse.diagonal())
    inverse = np.linalg.inv(_gram(X.T) + penalty * np.eye(width))
    parts = (X[block] for block in blocks(rows, width, CELLS_AT_ONCE))
    leverage = np.concatenate([(to_dense(part) * (part @ inverse)).sum(axis=1) for part in parts])
    return Solver(lambda Y: inverse @ (X.T @ Y), leverage)


def _gram(X: Matrix) -> Floats:
    """X @ X.T"""
    if isinstance(X, np.ndarray):
        return np.asarray(X @ X.T, float)
    columns = X.tocsc()
    is_frequent = np.diff(columns.indptr) > FREQUENT * X.shape[0]
    rare, frequent = columns[:, ~is_frequent], columns[:, is_frequent]
    gram = to_dense(rare @ rare.T).astype(float)
    for block in blocks(frequent.shape[1], X.shape[0], CELLS_AT_ONCE):
        dense = frequent[:, block].toarray()
        gram += dense @ dense.T
    return np.asarray(gram)


def _conjugate_gradients(X: Matrix, Y: Floats, penalty: float) -> Floats:
    """For all labels side by side. The steps are limited, so the time is linear in the rows."""

    def squares(columns: Floats) -> Floats:
        return np.asarray(np.einsum("ij,ij->j", columns, columns) + 1e-30)

    errors = Y.astype(X.dtype)
    direction = X.T @ errors
    weights, start = np.zeros_like(direction), squares(direction)
    size = start
    for _ in range(STEPS):
        image = X @ direction
        step = size / (squares(image) + penalty * squares(direction))
        weights += step * direction
        errors -= step * image
        gradient = X.T @ errors - penalty * weights
        size, last = squares(gradient), size
        if (size <= TOLERANCE**2 * start + 1e-30).all():
            break
        direction *= size / last
        direction += gradient
    return np.asarray(weights)
