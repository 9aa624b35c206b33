"""BR, CC, CLR and RAkEL: they turn a multi-label task into ordinary ones for a base learner."""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlbalance.core.arrays import Bools, Floats, Matrix, side_by_side
from mlbalance.core.labels import LabelMatrix, Labelsets
from mlbalance.core.parameters import one_of, parameter
from mlbalance.evaluation.classifiers.base import Task, UsesScikitLearn
from mlbalance.scoring.predictions import Prediction


@dataclass(kw_only=True, eq=False)
class Transformation(UsesScikitLearn):
    base: str = parameter("tree", one_of("tree", "logistic", "forest"))

    def _fit(self, features: Matrix, classes: NDArray[Any], seed: int, balanced: bool) -> Any:
        from sklearn.dummy import DummyClassifier
        from sklearn.ensemble import RandomForestClassifier
        from sklearn.linear_model import LogisticRegression
        from sklearn.tree import DecisionTreeClassifier

        options = {"random_state": seed, "class_weight": "balanced" if balanced else None}
        if (classes == classes[0]).all():
            model = DummyClassifier()
        elif self.base == "tree":
            model = DecisionTreeClassifier(criterion="entropy", **options)
        elif self.base == "forest":
            model = RandomForestClassifier(**options)
        else:
            model = LogisticRegression(max_iter=1000, **options)
        return model.fit(features, classes)

    def _chance(self, task: Task, features: tuple[Matrix, Matrix], y: Bools, balanced: bool) -> Any:
        """Each test row's chance of one label."""
        model = self._fit(features[0], y, task.seed, balanced)
        return model.predict_proba(features[1])[:, model.classes_].sum(axis=1)

    def _each_label(self, task: Task, balanced: bool) -> Floats:
        return task.once(
            ("each label", self.base, balanced),
            lambda: np.column_stack(
                [self._chance(task, task.features, present, balanced) for present in task.Y.T]
            ),
        )


@dataclass(kw_only=True, eq=False)
class OfBinaryModels(Transformation):
    """Its models have two classes each, which can be weighted."""

    def predict(self, task: Task) -> Prediction:
        return self._predict(task, balanced=False)

    def predict_balanced(self, task: Task) -> Prediction:
        return self._predict(task, balanced=True)

    def _predict(self, task: Task, balanced: bool) -> Prediction:
        raise NotImplementedError


@dataclass(kw_only=True, eq=False)
class BR(OfBinaryModels):
    """Binary relevance: one model for each label."""

    def _predict(self, task: Task, balanced: bool) -> Prediction:
        chances = self._each_label(task, balanced)
        return Prediction.from_dense(chances, chances > 0.5)


@dataclass(kw_only=True, eq=False)
class CC(OfBinaryModels):
    """A classifier chain: each label's model also sees the labels before it."""

    def _predict(self, task: Task, balanced: bool) -> Prediction:
        train, test = task.features
        chances = np.zeros((len(task.test), task.labels.width))
        for label, present in enumerate(task.Y.T):
            features = (
                side_by_side([train, task.Y[:, :label].astype(float)]),
                side_by_side([test, (chances[:, :label] > 0.5).astype(float)]),
            )
            chances[:, label] = self._chance(task, features, present, balanced)
        return Prediction.from_dense(chances, chances > 0.5)


@dataclass(kw_only=True, eq=False)
class CLR(OfBinaryModels):
    """Calibrated label ranking: a label must win as many duels as a calibration label does."""

    def _predict(self, task: Task, balanced: bool) -> Prediction:
        train, test = task.features
        votes = (self._each_label(task, balanced) > 0.5).astype(float)
        calibration = (votes == 0).sum(axis=1, keepdims=True)
        for first, second in combinations(range(task.labels.width), 2):
            decisive = task.Y[:, first] != task.Y[:, second]
            if decisive.any():
                duel = self._fit(train[decisive], task.Y[decisive, first], task.seed, balanced)
                first_wins = duel.predict(test)
                votes[:, first] += first_wins
                votes[:, second] += ~first_wins
        return Prediction.from_dense(votes - calibration, votes >= calibration)


@dataclass(kw_only=True, eq=False)
class RAkEL(Transformation):
    """Label powersets on random triples of labels, twice as many as labels, and a majority vote."""

    def predict(self, task: Task) -> Prediction:
        train, test = task.features
        count = task.labels.width
        size = min(3, count)
        rng = np.random.default_rng(task.seed)
        triples: set[tuple[int, ...]] = set()
        while len(triples) < min(2 * count, math.comb(count, size)):
            triples.add(tuple(sorted(rng.choice(count, size, replace=False).tolist())))
        votes, voters = np.zeros((len(task.test), count), int), np.zeros(count, int)
        for triple in map(list, sorted(triples)):
            powerset = Labelsets.of(LabelMatrix.from_dense(task.Y[:, triple]))
            model = self._fit(train, powerset.of_row, task.seed, balanced=False)
            votes[:, triple] += powerset.table.dense()[model.predict(test)]
            voters[triple] += 1
        return Prediction.from_dense(votes / np.maximum(voters, 1), 2 * votes > voters)
