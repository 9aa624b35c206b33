"""ML-kNN: Zhang and Zhou, Pattern Recognition 40, 2007.

`NeighborVote` is what `evaluate` trains, and `MLkNN` is the same as a scikit-learn estimator.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import scipy

from mlbalance import containers
from mlbalance.core.arrays import NO_ROW, Floats, Ints, blocks
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.parameters import POSITIVE, SCALE, Rule, either_y, parameter, whole
from mlbalance.data.alignment import features_like
from mlbalance.data.dataset import Dataset
from mlbalance.evaluation.classifiers.base import Classifier, Task
from mlbalance.scoring.predictions import Prediction
from mlbalance.scoring.scikit_learn import ScikitLearnClassifier

VOTES_AT_ONCE = 1 << 20


class Votes(NamedTuple):
    """The labels that any of a row's neighbours carry, and how many carry each."""

    labels: LabelMatrix
    counts: Ints

    @classmethod
    def of(cls, labels: LabelMatrix, neighbors: Ints) -> "Votes":
        row, place = np.nonzero(neighbors != NO_ROW)
        graph = scipy.sparse.csr_array(
            (np.ones(len(row), np.int32), (row, neighbors[row, place])),
            shape=(len(neighbors), len(labels)),
        )
        votes = graph @ labels.tocsr(np.int32)
        votes.sort_indices()
        return cls(LabelMatrix(votes.indptr, votes.indices, labels.width), votes.data)


@dataclass(kw_only=True, eq=False)
class NeighborVote(Classifier):
    """For each label, the more probable value given how many neighbours carry it."""

    uses_neighbors = True

    k_neighbors: int = parameter(10, whole(1), flag="-k")
    smoothing: float = parameter(1.0, POSITIVE)

    def predict(self, task: Task) -> Prediction:
        return self.infer(*self._evidence(task))

    def predict_balanced(self, task: Task) -> Prediction:
        return self.infer(*self._evidence(task), equal_priors=True)

    def balancing_recipe(self) -> list[str]:
        settings = "".join(
            f"{name}={value}, "
            for name, value in self.get_params().items()
            if value != getattr(NeighborVote, name)
        )
        return [f'model = mlbalance.MLkNN({settings}class_weight="balanced").fit(X, Y)']

    def learn(self, task: Task) -> Ints:
        """How many training rows without and with each label have 0 to k neighbours with it."""
        labels, k = task.labels, min(int(self.k_neighbors), max(len(task.train) - 1, 1))
        neighbors = task.search.nearest(k, task.train, task.train)
        seen = np.zeros((2, labels.width, k + 1), np.int64)
        votes_each = k * (len(labels.label) // len(labels) + 1)
        for part in blocks(len(labels), votes_each, VOTES_AT_ONCE):
            cells, counts = Votes.of(labels, neighbors[part])
            present = labels[part].has(cells.row, cells.label)
            np.add.at(seen, (present.astype(int), cells.label, counts), 1)
        seen[..., 0] = [len(labels) - labels.counts, labels.counts] - seen.sum(axis=2)
        return seen

    def votes(self, task: Task, seen: Ints) -> Votes:
        return Votes.of(task.labels, task.search.nearest(seen.shape[2] - 1, task.test, task.train))

    def infer(self, seen: Ints, votes: Votes, equal_priors: bool = False) -> Prediction:
        width, rows = votes.labels.width, seen.sum(axis=2)
        label = np.append(votes.labels.label, np.arange(width))
        count = np.append(votes.counts, np.zeros(width, int))
        likelihood = seen + self.smoothing
        prior = np.ones_like(rows) if equal_priors else rows + self.smoothing
        absent, present = (
            prior[:, label] * likelihood[:, label, count] / likelihood.sum(axis=2)[:, label]
        )
        return Prediction(votes.labels, present / (present + absent), present > absent)

    def _evidence(self, task: Task) -> tuple[Ints, Votes]:
        seen = task.once(("seen", self.k_neighbors), lambda: self.learn(task))
        return seen, task.once(("votes", self.k_neighbors), lambda: self.votes(task, seen))


@dataclass(kw_only=True, eq=False)
class MLkNN(ScikitLearnClassifier):
    """Zhang and Zhou's multi-label k-nearest-neighbour classifier.

    For each label it picks the more probable value, given how many of a row's neighbours have it.

    Parameters
    ----------
    k_neighbors : int, default 10
    smoothing : float, default 1
        Added to every count behind the priors and likelihoods.
    scale : "range" or "none", default "range"
        Whether each numeric feature is divided by its range in the training rows.
    class_weight : "balanced" or None, default None
        "balanced" gives each label's two classes equal priors, as `evaluate`'s weights do.

    Examples
    --------
    >>> import mlbalance
    >>> X, Y = [[0], [1], [2], [7], [8], [9]], [[1, 0]] * 3 + [[0, 1]] * 3
    >>> mlbalance.MLkNN(k_neighbors=2).fit(X, Y).predict([[3], [6]]).tolist()
    [[1, 0], [0, 1]]
    """

    k_neighbors: int = parameter(10, whole(1))
    smoothing: float = parameter(1.0, POSITIVE)
    scale: str = parameter("range", SCALE)
    class_weight: str | None = parameter(
        None, Rule("'balanced' or None", lambda value: value == "balanced")
    )

    def fit(self, X: Any, Y: Any = None, *, y: Any = None) -> Self:
        """Learn from X and Y, in any form that `Dataset` takes, or from a Dataset alone.

        An unknown label counts as 0.
        """
        self.check_params()
        Y = either_y(Y, y)
        data = X if isinstance(X, Dataset) and Y is None else Dataset(X, Y)
        self._train, self._scale, self._vote = data, self.scale, self.as_classifier()
        self._seen = self._vote.learn(Task(data, data.X[:0], self.scale, seed=0))
        containers.note_input(self, data.X if X is data else X)
        self.classes_ = self._classes(data.labels.width)
        return self

    def predict(self, X: Any) -> Ints:
        """0 or 1 for each row and label."""
        prediction = self._predict(X)
        return prediction.dense(prediction.chosen).astype(int)

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each label in each row."""
        prediction = self._predict(X)
        return prediction.dense(prediction.scores)

    def as_classifier(self) -> NeighborVote:
        return NeighborVote(k_neighbors=self.k_neighbors, smoothing=self.smoothing)

    def _label_names(self) -> list[str]:
        return self._train.label_names

    def _predict(self, X: Any) -> Prediction:
        self._check_fitted()
        if not isinstance(X, Dataset):
            X = Dataset(X, np.zeros((X.shape[0] if hasattr(X, "shape") else len(X), 1)))
        task = Task(self._train, features_like(self._train, X), self._scale, seed=0)
        return self._vote.infer(
            self._seen, self._vote.votes(task, self._seen), self.class_weight is not None
        )
