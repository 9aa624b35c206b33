"""ML-LOC: Huang and Zhou, AAAI 2012."""

from dataclasses import dataclass

import numpy as np
import scipy

from mlbalance.core.arrays import Floats, Matrix, side_by_side
from mlbalance.core.parameters import POSITIVE, parameter, whole
from mlbalance.evaluation.classifiers.base import Task, UsesScikitLearn
from mlbalance.scoring.predictions import Prediction

ROUNDS = 5
CODE_STEPS = 20


@dataclass(kw_only=True, eq=False)
class MLLOC(UsesScikitLearn):
    """A linear SVM for each label, on the features and a code for the row's kind of labelset."""

    lambda1: float = parameter(1.0, POSITIVE)
    lambda2: float = parameter(100.0, POSITIVE)
    m: int = parameter(15, whole(1))

    def predict(self, task: Task) -> Prediction:
        from sklearn.cluster import KMeans
        from sklearn.linear_model import Ridge

        train, test = task.features
        signs = np.where(task.Y, 1.0, -1.0)
        clusters = min(self.m, len(np.unique(signs, axis=0)))
        kmeans = KMeans(clusters, n_init=3, random_state=task.seed)
        codes = np.eye(clusters)[kmeans.fit_predict(signs)]
        weights, bias = self._fit_svms(side_by_side([train, codes]), signs, task.seed)
        for _ in range(ROUNDS):
            from_features = train @ weights[:-clusters] + bias
            better = self._better_codes(codes, signs, from_features, weights[-clusters:])
            if np.array_equal(better, codes):
                break
            codes = better
            weights, bias = self._fit_svms(side_by_side([train, codes]), signs, task.seed)
        test_codes = Ridge().fit(train, codes).predict(test).reshape(-1, clusters)
        margins = side_by_side([test, test_codes]) @ weights + bias
        return Prediction.from_dense(margins, margins > 0)

    def _fit_svms(self, features: Matrix, signs: Floats, seed: int) -> tuple[Floats, Floats]:
        from sklearn.svm import LinearSVC

        weights, bias = np.zeros((features.shape[1], signs.shape[1])), signs[0].copy()
        for label in np.flatnonzero(np.ptp(signs, axis=0)):
            svm = LinearSVC(C=self.lambda1, loss="hinge", random_state=seed)
            svm.fit(features, signs[:, label])
            weights[:, label], bias[label] = svm.coef_[0], svm.intercept_[0]
        return weights, bias

    def _better_codes(
        self, codes: Floats, signs: Floats, from_features: Floats, code_weights: Floats
    ) -> Floats:
        """Lower each row's hinge loss plus its distance to its clusters, within the simplex."""
        centres = codes.T @ signs / np.maximum(codes.sum(axis=0), 1e-12)[:, None]
        distances = self.lambda2 * scipy.spatial.distance.cdist(signs, centres, "sqeuclidean")

        def slack(codes: Floats) -> Floats:
            return np.maximum(1 - signs * (from_features + codes @ code_weights), 0)

        def loss(codes: Floats) -> Floats:
            return np.asarray(self.lambda1 * slack(codes).sum(1) + (codes * distances).sum(1))

        best = codes.copy()
        for step in range(CODE_STEPS):  # Frank and Wolfe's method, for all rows at once
            gradient = distances - self.lambda1 * (signs * (slack(codes) > 0)) @ code_weights.T
            corner = np.eye(codes.shape[1])[gradient.argmin(axis=1)]
            codes = codes + 2 / (step + 2) * (corner - codes)
            improved = loss(codes) < loss(best) - 1e-6
            best[improved] = codes[improved]
        return best
