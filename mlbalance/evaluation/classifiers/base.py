"""What a classifier is given, and what it must do."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from typing import Any, TypeVar

import numpy as np
import scipy

from mlbalance.core.arrays import (
    Bools,
    Floats,
    Ints,
    Matrix,
    map_cells,
    stack_rows,
    take_columns,
    to_dense,
)
from mlbalance.core.dataset import Dataset
from mlbalance.core.messages import missing_extra
from mlbalance.core.parameters import Configurable
from mlbalance.neighbors import SEARCHES, Metric
from mlbalance.neighbors.metric import MISSING_NOMINAL, indicators
from mlbalance.scoring.predictions import Prediction

Work = TypeVar("Work")


class Task:
    """A training set, and the features of the rows to predict. It never holds their labels.

    Ranges, means and categories come from the training set alone.
    """

    def __init__(
        self, train: Dataset, test_features: Matrix, scale: str, seed: int, search: str = "exact"
    ) -> None:
        self.labels = train.labels
        self.search = SEARCHES[search](Metric(train, scale), stack_rows([train.X, test_features]))
        self.train: Ints = np.arange(len(train))
        self.test: Ints = np.arange(len(train), self.search.points.shape[0])
        self.seed = seed
        self._done: dict[Hashable, Any] = {}

    def once(self, key: Hashable, work: Callable[[], Work]) -> Work:
        """Do the work, unless another classifier or baseline has done it for this task."""
        if key not in self._done:
            self._done[key] = work()
        return self._done[key]  # type: ignore[no-any-return]

    @cached_property
    def Y(self) -> Bools:
        return self.labels.dense()

    @cached_property
    def features(self) -> tuple[Matrix, Matrix]:
        """The training and the test rows as plain numbers, for scikit-learn."""
        metric, points, known = self.search.metric, self.search.points, len(self.train)
        flat = metric.flat_columns(points[:known])
        numbers, span = take_columns(points, flat), metric.span[flat]
        numbers = map_cells(numbers, lambda cells, _: np.where(cells == MISSING_NOMINAL, 0, cells))
        if isinstance(numbers, np.ndarray):
            numbers = numbers - np.where(span == 1, 0, metric.low[flat])
        numbers = map_cells(numbers, lambda cells, columns: cells / span[columns])
        if len(others := np.setdiff1d(np.arange(points.shape[1]), flat)):
            coded = indicators(take_columns(points, others), known)
            if isinstance(numbers, np.ndarray) and coded.shape[1] <= 10 * points.shape[1]:
                numbers = np.hstack([numbers, to_dense(coded)])
            else:
                numbers = scipy.sparse.hstack([scipy.sparse.csr_array(numbers), coded], "csr")
        if not isinstance(numbers, np.ndarray):  # scikit-learn takes only 32-bit indices
            numbers.indices, numbers.indptr = scipy.sparse.safely_cast_index_arrays(numbers)
        return numbers[:known], numbers[known:]


@dataclass(kw_only=True, eq=False)
class Classifier(Configurable):
    def predict(self, task: Task) -> Prediction:
        """Scores for the task's test rows, and the labels that the classifier's own rule picks."""
        raise NotImplementedError

    def predict_balanced(self, task: Task) -> Prediction | None:
        """The same with each label's two classes weighted equally, if there is such a thing."""
        return None


@dataclass(kw_only=True, eq=False)
class UsesScikitLearn(Classifier):
    def check_params(self) -> None:
        super().check_params()
        if find_spec("sklearn") is None:
            raise missing_extra(type(self).__name__, "scikit-learn", "eval")


def beside(features: Matrix, more: Floats) -> Matrix:
    """The features with more columns after them."""
    if isinstance(features, np.ndarray):
        return np.hstack([features, more])
    return scipy.sparse.hstack([features, scipy.sparse.csr_array(more)], format="csr")
