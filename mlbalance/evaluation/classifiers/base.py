"""What a classifier is given, and what it must do."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np
import scipy

from mlbalance.core.arrays import Bools, Ints, Matrix
from mlbalance.core.messages import Message, missing_extra
from mlbalance.core.parameters import Configurable
from mlbalance.data.dataset import Dataset
from mlbalance.neighbors import SEARCHES, Search
from mlbalance.neighbors.coordinates import in_blocks, metric_and_rows, scaled_and_one_hot
from mlbalance.scoring.predictions import Prediction

if TYPE_CHECKING:
    from mlbalance.evaluation.external.fold_files import FoldFiles

Work = TypeVar("Work")


class Task:
    """A training set, and the features of the rows to predict. It never holds their labels.

    Ranges, means and categories come from the training set alone. Only a program gets `files`.
    """

    def __init__(
        self,
        train: Dataset,
        test_features: Matrix,
        scale: str,
        seed: int,
        search: str = "exact",
        files: "FoldFiles | None" = None,
    ) -> None:
        self.data, self.labels, self.test_features = train, train.labels, test_features
        self.train: Ints = np.arange(len(train))
        self.test: Ints = len(train) + np.arange(test_features.shape[0])
        self.scale, self._search = scale, SEARCHES[search]
        self.seed, self.files = seed, files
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
    def search(self) -> Search:
        return self._search(*metric_and_rows(self.data, self.test_features, self.scale))

    def search_facts(self) -> tuple[Message, ...]:
        return self.search.facts() if "search" in vars(self) else ()

    def blocks(self) -> tuple[Matrix, Matrix]:
        """The rows as numbers, with each embedding scaled as a whole. Too large to keep."""
        return in_blocks(self.data, self.test_features, self.scale)

    @cached_property
    def features(self) -> tuple[Matrix, Matrix]:
        """The training and the test rows as plain numbers, for scikit-learn."""
        if self.data.schema.corpus:
            parts = self.blocks()
        else:
            numbers = scaled_and_one_hot(self.search.metric, self.search.points, len(self.train))
            parts = numbers[: len(self.train)], numbers[len(self.train) :]
        for part in parts:
            if not isinstance(part, np.ndarray):  # scikit-learn takes only 32-bit indices
                part.indices, part.indptr = scipy.sparse.safely_cast_index_arrays(part)
        return parts


@dataclass(kw_only=True, eq=False)
class Classifier(Configurable):
    uses_neighbors: ClassVar[bool] = False
    command = ""  # of a program, which learns from files

    def predict(self, task: Task) -> Prediction:
        """Scores for the task's test rows, and the labels that the classifier's own rule picks."""
        raise NotImplementedError

    def predict_balanced(self, task: Task) -> Prediction | None:
        """The same with each label's two classes weighted equally, if there is such a thing."""
        return None

    def balancing_recipe(self) -> list[str]:
        """Lines of Python that do for a user's `model` what `predict_balanced` does."""
        return one_model_each({"class_weight": "balanced"})

    def predict_left_out(self, task: Task) -> Prediction | None:
        """Each training row's scores as if it had been left out, if no new fit is needed."""
        return None


def one_model_each(settings: dict[str, str]) -> list[str]:
    keywords = ", ".join(f'{name}="{value}"' for name, value in settings.items())
    return [
        "from sklearn.multiclass import OneVsRestClassifier",
        f"model = OneVsRestClassifier(model.set_params({keywords})).fit(X, Y)",
    ]


@dataclass(kw_only=True, eq=False)
class UsesScikitLearn(Classifier):
    def check_params(self) -> None:
        super().check_params()
        if find_spec("sklearn") is None:
            raise missing_extra(type(self).__name__, "scikit-learn", "eval")
