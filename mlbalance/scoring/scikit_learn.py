"""scikit-learn's conventions for a classifier. Its own base classes would take a second to load."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mlbalance.containers import tags
from mlbalance.core.arrays import Ints
from mlbalance.core.messages import MLBalanceError
from mlbalance.core.parameters import Configurable, either_y
from mlbalance.data.dataset import Dataset, as_dataset


@dataclass(kw_only=True, eq=False)
class ScikitLearnClassifier(Configurable):
    def predict(self, X: Any) -> Ints:
        raise NotImplementedError

    def score(self, X: Any, Y: Any = None, sample_weight: Any = None, *, y: Any = None) -> float:
        """The share of rows whose known labels are all right, as for scikit-learn's classifiers."""
        self._check_fitted()
        Y = either_y(Y, y)
        names = self._label_names() if tags.rows_of(Y) else None  # some may be in no row here
        truth = as_dataset(X) if Y is None else Dataset(None, Y, label_names=names)
        is_right = (self.predict(X) == truth.Y) | np.isnan(truth.Y)
        return float(np.average(is_right.all(axis=1), weights=sample_weight))

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Under scikit-learn's metadata routing, say whether `score` gets the rows' weights."""
        return self._request("score", sample_weight=sample_weight)

    def get_metadata_routing(self) -> Any:
        return self._own_request()

    def _own_request(self) -> Any:
        from sklearn.utils.metadata_routing import MetadataRequest

        if hasattr(self, "_metadata_request"):
            return self._metadata_request
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=None)
        return request

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True, multi_output=True, single_output=False),
            classifier_tags=ClassifierTags(multi_class=False, multi_label=True),
            input_tags=InputTags(sparse=True, allow_nan=True),
        )

    def _label_names(self) -> list[str]:
        raise NotImplementedError

    def _request(self, method: str, **aliases: bool | str | None) -> Self:
        self._metadata_request: Any = self._own_request()
        for name, alias in aliases.items():
            getattr(self._metadata_request, method).add_request(param=name, alias=alias)
        return self

    @staticmethod
    def _classes(labels: int) -> Any:
        """Numbers, as OneVsRestClassifier has them.

        But scikit-learn would take two for the classes of one label, so each of those gets 0 and 1.
        """
        return np.arange(labels) if labels > 2 else np.tile([0, 1], (labels, 1))

    def _check_fitted(self) -> None:
        if hasattr(self, "classes_"):
            return
        try:
            from sklearn.exceptions import NotFittedError
        except ImportError:
            NotFittedError = MLBalanceError
        raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")
