"""The user's own classifier: anything with scikit-learn's `fit` and `predict`."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlbalance.core.arrays import Bools, Floats, Matrix, to_dense
from mlbalance.core.messages import DataError
from mlbalance.evaluation.classifiers.base import Classifier, Task, one_model_each
from mlbalance.evaluation.user_code import blaming, fresh_copy, nested_parameters
from mlbalance.scoring.predictions import Prediction

Answer = tuple[Floats, Bools]  # scores and choices, with a column for each label


@dataclass(kw_only=True, eq=False)
class OwnClassifier(Classifier):
    """It learns all labels at once if it can, and else one copy of it learns each."""

    model: Any

    def predict(self, task: Task) -> Prediction:
        return self._predict(task, balanced=False)

    def predict_balanced(self, task: Task) -> Prediction | None:
        can = self._class_weights or "sample_weight" in inspect.signature(self.model.fit).parameters
        return self._predict(task, balanced=True) if can else None

    def balancing_recipe(self) -> list[str]:
        if self._class_weights:
            return one_model_each(self._class_weights)
        return [
            "from sklearn import clone",
            "from sklearn.utils.class_weight import compute_sample_weight",
            'weights = [compute_sample_weight("balanced", y) for y in Y.T]',
            "models = [clone(model).fit(X, y, sample_weight=w) for y, w in zip(Y.T, weights)]",
        ]

    @property
    def _class_weights(self) -> dict[str, str]:
        return dict.fromkeys(nested_parameters(self.model, "class_weight"), "balanced")

    def _predict(self, task: Task, balanced: bool) -> Prediction:
        # Most models refuse a label that all training rows have, or none. It needs no model.
        chosen = np.tile(task.Y[0], (len(task.test), 1))
        scores = chosen.astype(float)
        if len(varied := np.flatnonzero(task.Y.any(axis=0) & ~task.Y.all(axis=0))):
            with blaming(self.model):
                found, chosen[:, varied] = self._learn(task, task.Y[:, varied], balanced)
            if not np.isfinite(found).all():
                raise DataError(f"{type(self.model).__name__} gave scores that are not finite")
            low, high = min(found.min(), 0.0), max(found.max(), 1.0)  # margins have no bounds
            scores = np.where(chosen, high, low)
            scores[:, varied] = found
        return Prediction.from_dense(scores, chosen)

    def _learn(self, task: Task, Y: Bools, balanced: bool) -> Answer:
        """Models do not reliably declare what they take, so each way is tried in turn."""
        errors: dict[bool, Exception] = {}  # the last of each way: all labels at once, or singly
        # One weight for each row cannot balance several labels.
        for at_once in [False] if balanced else [True, False]:
            for features in self._inputs(task):
                try:
                    answers = [
                        self._answer(*features, y.astype(int), task.seed, balanced)
                        for y in ([Y] if at_once else Y.T)
                    ]
                except (ValueError, TypeError, IndexError) as error:
                    errors[at_once] = error
                else:
                    scores, choices = zip(*answers, strict=True)
                    return np.hstack(scores), np.hstack(choices)
        last_error = errors[False]
        first_error = errors.get(True, last_error)
        if str(first_error) == str(last_error):
            raise last_error
        raise ValueError(f"{last_error} (and on all labels at once: {first_error})") from last_error

    def _inputs(self, task: Task) -> Iterator[tuple[Any, Any]]:
        """The training and test rows, in each form that the model may want."""
        if (corpus := task.data.schema.corpus) is not None:
            train, test = (
                corpus.texts[corpus.rows_of(X)] for X in (task.data.X, task.test_features)
            )
            yield train, test
            if _has_pipeline(self.model):  # its error is then about the texts
                return
        yield task.features
        train, test = task.features
        if not isinstance(train, np.ndarray):
            yield to_dense(train), to_dense(test)

    def _answer(self, train: Matrix, test: Matrix, y: Any, seed: int, balanced: bool) -> Answer:
        model, weights = fresh_copy(self.model, seed), {}
        if balanced and self._class_weights:
            model.set_params(**self._class_weights)
        elif balanced:
            weights["sample_weight"] = len(y) / (2 * np.bincount(y)[y])
        model.fit(train.copy(), y, **weights)  # a copy, as the other models need it unchanged
        shape = test.shape[0], y.size // len(y)
        chosen = _array(model.predict(test.copy())).reshape(shape)
        if not np.isin(chosen, (0, 1)).all():
            raise ValueError("predict must give 0 or 1 for each label; is this a regressor?")
        return _scores(model, test.copy(), chosen).reshape(shape), chosen == 1


def _has_pipeline(model: Any) -> bool:
    return bool(nested_parameters(model, "steps"))


def _scores(model: Any, test: Matrix, chosen: Floats) -> Floats:
    if hasattr(model, "predict_proba"):
        chances = model.predict_proba(test)
        if isinstance(chances, list):  # one matrix for each label
            return np.column_stack([chance[:, -1] for chance in chances])
        chances = _array(chances)
        return chances if chances.size == chosen.size else chances[:, -1]
    return _array(model.decision_function(test)) if hasattr(model, "decision_function") else chosen


def _array(values: Any) -> Floats:
    return np.asarray(values.toarray() if hasattr(values, "toarray") else values, float)
