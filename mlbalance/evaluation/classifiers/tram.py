"""TRAM: Kong, Ng and Zhou, IEEE Transactions on Knowledge and Data Engineering."""

from dataclasses import dataclass

import numpy as np
import scipy

from mlbalance.core.parameters import parameter, whole
from mlbalance.evaluation.classifiers.base import Classifier, Task
from mlbalance.scoring.predictions import Prediction

# Test rows that neighbour only each other would make the system singular. This small pull
# towards the training set's mean gives them an answer, and moves no other.
PULL = 1e-9


@dataclass(kw_only=True, eq=False)
class TRAM(Classifier):
    """Propagate labels, and the number of them, along the neighbour graph of all rows."""

    uses_neighbors = True

    k_neighbors: int = parameter(10, whole(1), flag="-k")

    def predict(self, task: Task) -> Prediction:
        everyone = np.concatenate([task.train, task.test])
        k = min(self.k_neighbors, len(everyone) - 1)
        near = task.search.nearest(k, task.test, everyone)
        graph = scipy.sparse.csr_array(
            (np.full(near.size, (1 - PULL) / k), near.ravel(), np.arange(0, near.size + 1, k)),
            shape=(len(task.test), len(everyone)),
        )
        sizes = task.Y.sum(axis=1, keepdims=True)
        known = np.hstack([task.Y / np.maximum(sizes, 1), sizes])
        system = scipy.sparse.eye_array(len(task.test)) - graph[:, task.test]
        inflow = graph[:, task.train] @ known + PULL * known.mean(axis=0)
        solved = scipy.sparse.linalg.splu(system.tocsc()).solve(inflow).round(6)
        rank = np.argsort(np.argsort(-solved[:, :-1], axis=1, kind="stable"), axis=1)
        return Prediction.from_dense(solved[:, :-1], rank < np.floor(solved[:, -1:] + 0.5))
