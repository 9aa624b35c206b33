"""`TunedThresholds`: any multi-label scikit-learn classifier, with tuned thresholds."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, replace
from importlib.util import find_spec
from numbers import Integral
from typing import Any, Self
from warnings import catch_warnings

import numpy as np

from mlbalance import containers
from mlbalance.containers import oversampled
from mlbalance.containers.scores import as_matrix
from mlbalance.containers.scores import read as read_scores
from mlbalance.core.arrays import Floats, Ints
from mlbalance.core.messages import DataError, MLBalanceWarning, ParameterError, missing_extra, warn
from mlbalance.data.dataset import as_dataset
from mlbalance.grouping.ids import given_codes
from mlbalance.scoring.pairing import Pairing
from mlbalance.scoring.scikit_learn import ScikitLearnClassifier
from mlbalance.scoring.scored import TruthAndScores
from mlbalance.scoring.thresholds import Goal
from mlbalance.splitting.api import MultiLabelKFold, rows_together


@dataclass(eq=False)
class TunedThresholds(ScikitLearnClassifier):
    """A multi-label classifier whose thresholds are tuned on rows that it has not seen.

    Parameters
    ----------
    estimator : a classifier or pipeline with `predict_proba` or `decision_function`
        It gets X as it is, so X may be raw texts. It gets Y as a matrix of 0 and 1, with 0
        for an unknown label. The thresholds are tuned on the known cells. An oversampler belongs
        in this pipeline, and not before it.
    cv : int, a splitter, or "prefit"
        The thresholds are tuned on the scores of held-out folds, and then the estimator learns
        from all rows. With "prefit" it is already fitted, and X and Y must be new to it.
    metric, beta, min_precision, min_recall, floor_on, confidence
        As for `tune_thresholds`.
    held_out : bool, default False
        With "prefit", go on though the scores look like those of training rows.
    random_state : int, default 0
        Seed of the folds, if `cv` is a number.

    Attributes
    ----------
    estimator_ : the fitted estimator
    thresholds_ : Thresholds

    Examples
    --------
    >>> import mlbalance
    >>> X, Y = [[row] for row in range(80)], [[1, 0]] * 60 + [[0, 1]] * 20
    >>> mlbalance.TunedThresholds(mlbalance.MLkNN()).fit(X, Y).predict([[3], [78]]).tolist()
    [[1, 0], [0, 1]]
    """

    estimator: Any
    cv: Any = 5
    _: KW_ONLY
    metric: str = "both"
    beta: float = 1.0
    min_precision: float | None = None
    min_recall: float | None = None
    floor_on: str = "label"
    confidence: float = 0.9
    held_out: bool = False
    random_state: Any = 0

    def fit(self, X: Any, y: Any, groups: Any = None, **fit_params: Any) -> Self:
        """Rows with the same value in `groups` stay in one fold. The rest go to the estimator."""
        if find_spec("sklearn") is None:
            raise missing_extra("TunedThresholds", "scikit-learn", "eval")
        goal = Goal(**{option.name: getattr(self, option.name) for option in Goal.parameters()})
        goal.check_params()
        truth, (groups, fit_params, split_params) = as_dataset(y), self._routed(groups, fit_params)
        containers.check_length(X, len(truth))
        if oversampled.is_output(X) or oversampled.is_output(y):
            raise DataError(
                "an oversampler made some of these rows from the others, so none of them is new to "
                "the model; put it inside, as in TunedThresholds(make_pipeline(oversampler, model))"
            )
        together = rows_together(X, truth, groups) if goal.floor else None
        if self._is_prefit:
            self.estimator_, scores = self.estimator, _scores(self.estimator, X, truth.labels.width)
            scored = Pairing().pair(truth, read_scores(scores), groups=together).scored
            self.thresholds_, warnings = goal.tune(scored)
        else:
            from sklearn.frozen import FrozenEstimator

            # A frozen model learns nothing from the folds, and may have seen all their rows.
            held_out = self.held_out or not isinstance(self.estimator, FrozenEstimator)
            Y = truth.labels.dense().astype(int)
            rows, scores = self._held_out_scores(X, Y, groups, fit_params, split_params)
            self.estimator_ = self._fitted_copy(X, Y, fit_params)
            scored = TruthAndScores(
                truth.label_names, truth.labels[rows], truth.unknown[rows], scores
            )
            parents = truth.schema.declared_parents
            scored = replace(
                scored, groups=None if together is None else together[rows], parents=parents
            )
            self.thresholds_, warnings = replace(goal, held_out=held_out).tune(scored)
        warn(warnings)
        self.classes_ = self._classes(len(scored.names))
        for name in "n_features_in_", "feature_names_in_":
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))
        return self

    def predict(self, X: Any) -> Ints:
        """0 or 1 for each row and label."""
        self._check_fitted()
        return self.thresholds_.predict(_scores(self.estimator_, X, len(self.classes_))).astype(int)

    @property
    def predict_proba(self) -> Callable[[Any], Floats]:
        """If the estimator has probabilities, they come as one matrix."""
        return self._as_matrix("predict_proba")

    @property
    def decision_function(self) -> Callable[[Any], Floats]:
        return self._as_matrix("decision_function")

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        inner = (
            self.estimator.get_params() if deep and hasattr(self.estimator, "get_params") else {}
        )
        return super().get_params() | {f"estimator__{name}": value for name, value in inner.items()}

    def set_params(self, **params: Any) -> Self:
        inner = [name for name in params if name.startswith("estimator__")]
        super().set_params(**{name: params[name] for name in params if name not in inner})
        if inner:
            self.estimator.set_params(**{name.partition("__")[2]: params[name] for name in inner})
        return self

    def set_fit_request(self, **requests: bool | str | None) -> Self:
        """Under scikit-learn's metadata routing, say what `fit` gets, such as `groups=True`."""
        return self._request("fit", **requests)

    def get_metadata_routing(self) -> Any:
        """As a wrapper, it asks for all that its estimator and its splitter ask for."""
        from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping

        router = MetadataRouter(owner=type(self).__name__).add_self_request(self._own_request())
        if self._is_prefit:
            return router
        to_estimator = MethodMapping().add(caller="fit", callee="fit")
        to_splitter = MethodMapping().add(caller="fit", callee="split")
        router.add(estimator=self.estimator, method_mapping=to_estimator)
        return router.add(splitter=self._splitter(), method_mapping=to_splitter)

    def __sklearn_tags__(self) -> Any:
        """X goes to the estimator, so that says what X may be, such as a precomputed kernel."""
        from sklearn.utils import get_tags

        tags = super().__sklearn_tags__()
        if hasattr(self.estimator, "__sklearn_tags__"):
            tags.input_tags = get_tags(self.estimator).input_tags
        return tags

    @property
    def _is_prefit(self) -> bool:
        return isinstance(self.cv, str) and self.cv == "prefit"

    def _splitter(self) -> Any:
        from sklearn.model_selection import check_cv

        if isinstance(self.cv, Integral):
            return MultiLabelKFold(int(self.cv), random_state=self.random_state)
        return check_cv(self.cv)

    def _routed(
        self, groups: Any, params: dict[str, Any]
    ) -> tuple[Any, dict[str, Any], dict[str, Any]]:
        """The rows' groups, what the estimator's `fit` gets, and what the splitter does."""
        import sklearn
        from sklearn.utils.metadata_routing import process_routing

        if self._is_prefit or not sklearn.get_config()["enable_metadata_routing"]:
            return groups, params, {"groups": groups}
        # We use the groups ourselves, so it is no error if neither of the two asks for them.
        is_wanted = groups is not None and self.get_metadata_routing().consumes("fit", ["groups"])
        routed = process_routing(self, "fit", **params, **({"groups": groups} if is_wanted else {}))
        for_splitter = {"groups": groups} | routed.get("splitter", {}).get("split", {})
        return for_splitter["groups"], dict(routed.estimator.fit), for_splitter

    def _label_names(self) -> list[str]:
        return self.thresholds_.label_names

    def _as_matrix(self, name: str) -> Callable[[Any], Floats]:
        getattr(self.estimator, name)  # so that `hasattr` is false where it is for the estimator

        def method(X: Any) -> Floats:
            self._check_fitted()
            return _scores(self.estimator_, X, len(self.classes_), name)

        method.__name__ = name  # by which scikit-learn's scorers know it
        return method

    def _fitted_copy(self, X: Any, Y: Ints, params: dict[str, Any]) -> Any:
        from sklearn.base import clone

        model = clone(self.estimator)
        model.fit(X, Y, **params)
        return model

    def _held_out_scores(
        self, X: Any, Y: Ints, groups: Any, fit_params: dict[str, Any], split_params: dict[str, Any]
    ) -> tuple[Ints, Floats]:
        rows, scores = [], []
        is_kernel = self.__sklearn_tags__().input_tags.pairwise
        for train, test in self._folds(X, Y, groups, split_params):
            params = {
                name: containers.take(value, train) if np.shape(value)[:1] == (len(Y),) else value
                for name, value in fit_params.items()
            }
            known, new = containers.take(X, train), containers.take(X, test)
            if is_kernel:  # whose columns are the training rows
                known, new = (_columns(part, train, len(Y)) for part in (known, new))
            model = self._fitted_copy(known, Y[train], params)
            rows.append(test)
            scores.append(_scores(model, new, Y.shape[1]))
        if not rows:
            raise DataError("no row can be held out, as each has a label that no other has")
        # A row that several repeats hold out is still one row's evidence.
        distinct, first = np.unique(np.concatenate(rows), return_index=True)
        matrix = np.vstack(scores)[first]
        if matrix.shape[1] != Y.shape[1] or not np.isfinite(matrix).all():
            raise DataError(f"the estimator must give {Y.shape[1]} finite scores for each row")
        return distinct, matrix

    def _folds(
        self, X: Any, Y: Ints, groups: Any, params: dict[str, Any]
    ) -> Iterator[tuple[Ints, Ints]]:
        """Most classifiers refuse a label with no row, so its only rows are never held out."""
        splitter = self._splitter()
        codes = np.arange(len(Y)) if groups is None else given_codes(groups, len(Y))
        assert codes is not None
        try:
            with catch_warnings(action="ignore", category=MLBalanceWarning):  # of labels too rare
                folds = list(splitter.split(X, Y, **params))
        except DataError as error:
            if getattr(error.args[0], "code", "") not in ("repeated_id", "oversampled"):
                raise
            raise DataError(f"{error}, in cv=MultiLabelKFold(no_group=True)") from None
        # Another splitter may leave a held-out row's duplicates among the training rows.
        twins = None if isinstance(splitter, MultiLabelKFold) else rows_together(X, Y)
        for train, test in (map(np.asarray, fold) for fold in folds):
            if twins is not None:
                train = train[~np.isin(twins[train], twins[test])]
            needed = test[Y[test][:, ~Y[train].any(axis=0)].any(axis=1)]
            stays = np.isin(codes[test], codes[needed])
            if not stays.all():
                yield np.union1d(train, test[stays]), test[~stays]


def _columns(kernel: Any, train: Ints, rows: int) -> Any:
    kernel = kernel.tocsr() if hasattr(kernel, "tocsr") else np.asarray(kernel)
    if kernel.shape[1] != rows:
        raise DataError("a precomputed kernel must have a row and a column for each row of Y")
    return kernel[:, train]


def _scores(model: Any, X: Any, labels: int, method: str | None = None) -> Floats:
    """A column for each label, from the model's probabilities or else its margins."""
    from sklearn.frozen import FrozenEstimator
    from sklearn.multioutput import MultiOutputClassifier
    from sklearn.pipeline import Pipeline

    for name in [method] if method else ["predict_proba", "decision_function"]:
        if hasattr(model, name):
            scores = getattr(model, name)(X)
            if labels == 1 and not isinstance(scores, list):  # which is taken for two classes
                return as_matrix(np.reshape(scores, (len(scores), -1)))[:, -1:]
            classes = getattr(model, "classes_", ()) if isinstance(scores, list) else ()
            return as_matrix(scores, only_class=[np.max(values) for values in classes])
    # MultiOutputClassifier does not pass margins on, and so neither does whatever holds it.
    if isinstance(model, MultiOutputClassifier):
        return np.hstack([_scores(of_label, X, 1) for of_label in model.estimators_])
    if isinstance(model, FrozenEstimator):
        return _scores(model.estimator, X, labels)
    if hasattr(model, "best_estimator_"):
        return _scores(model.best_estimator_, X, labels)
    if isinstance(model, Pipeline):
        for _, step in model.steps[:-1]:  # a resampler among them has no `transform`
            X = step.transform(X) if hasattr(step, "transform") else X
        return _scores(model[-1], X, labels)
    name = type(model).__name__
    raise ParameterError(f"{name} has no predict_proba and no decision_function, and so no scores")
