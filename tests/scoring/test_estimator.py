"""`TunedThresholds` as a scikit-learn classifier."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
import sklearn.frozen
from imblearn.pipeline import make_pipeline as with_resampler
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import make_multilabel_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import mlbalance
from mlbalance import TunedThresholds

X, Y = make_multilabel_classification(150, 8, n_classes=4, n_labels=1, random_state=0)
LOGISTIC = OneVsRestClassifier(LogisticRegression(C=0.01))


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (LOGISTIC, "predict_proba"),
        (RandomForestClassifier(10, random_state=0), "predict_proba"),
        (OneVsRestClassifier(LinearSVC(random_state=0)), "decision_function"),
    ],
)
def test_it_tunes_on_held_out_scores_and_then_learns_from_all_rows(model, method):
    def matrix(scores):
        return np.stack(scores, axis=1)[..., 1] if isinstance(scores, list) else scores

    held_out = cross_val_predict(model, X, Y, cv=mlbalance.MultiLabelKFold(3), method=method)
    expected = mlbalance.tune_thresholds(Y, matrix(held_out))
    tuned = TunedThresholds(model, cv=3).fit(X, Y)
    scores = matrix(getattr(clone(model).fit(X, Y), method)(X))
    assert tuned.thresholds_.values.tolist() == expected.values.tolist()
    assert (pickle.loads(pickle.dumps(tuned)).predict(X) == expected.predict(scores)).all()
    assert (getattr(tuned, method)(X) == scores).all()
    assert hasattr(tuned, "predict_proba") == hasattr(model, "predict_proba")


@pytest.mark.parametrize("container", [list, np.array, pd.Series])
def test_a_pipeline_gets_raw_texts_and_tags_become_a_matrix(container):
    tags = [["rare"] if row % 10 == 0 else ["usual"] for row in range(100)]
    texts = container([f"{own[0]} word{row}" for row, own in enumerate(tags)])
    model = make_pipeline(TfidfVectorizer(), LOGISTIC)
    tuned = TunedThresholds(model).fit(texts, tags)
    assert tuned.thresholds_.label_names == ["rare", "usual"]
    assert tuned.predict(["rare word1", "usual word1"]).tolist() == [[1, 0], [0, 1]]
    assert tuned.estimator_.predict(["rare word1"]).tolist() == [[0, 1]]


def test_prefit_leaves_the_model_as_it_is_and_notices_its_training_rows():
    forest = RandomForestClassifier(20, random_state=0).fit(X[:100], Y[:100])
    tuned = TunedThresholds(forest, cv="prefit").fit(X[100:], Y[100:])
    expected = mlbalance.tune_thresholds(Y[100:], forest.predict_proba(X[100:]))
    assert tuned.estimator_ is forest and (tuned.thresholds_.values == expected.values).all()
    with pytest.raises(mlbalance.DataError, match=r"training rows.*held_out=True"):
        TunedThresholds(forest, cv="prefit").fit(X[:100], Y[:100])
    with pytest.raises(mlbalance.DataError, match="training rows"):
        TunedThresholds(sklearn.frozen.FrozenEstimator(forest)).fit(X[:100], Y[:100])
    TunedThresholds(forest, cv="prefit", held_out=True).fit(X[:100], Y[:100])


class Spy(BaseEstimator):
    """Its one feature is the row's group, and each row's weight must be that too."""

    def fit(self, X, Y, sample_weight):
        assert (sample_weight == X[:, 0]).all()
        self.groups_ = set(X[:, 0])
        return self

    def predict_proba(self, X):
        assert self.groups_.isdisjoint(X[:, 0]), "leak"
        return np.full((len(X), 4), 0.5)


def test_groups_stay_whole_and_weights_follow_their_rows():
    groups = np.arange(150) // 5
    TunedThresholds(Spy()).fit(groups[:, None], Y, groups=groups, sample_weight=groups)
    with pytest.raises(AssertionError, match="leak"):
        TunedThresholds(Spy()).fit(groups[:, None], Y, sample_weight=groups)


def test_a_label_with_one_row_suits_a_model_that_needs_both_classes():
    rare = np.column_stack([Y, np.arange(150) == 7])
    with pytest.warns(mlbalance.MLBalanceWarning, match="could not be tuned: '4'"):
        tuned = TunedThresholds(MultiOutputClassifier(LogisticRegression()), KFold(3)).fit(X, rare)
    assert f1_score(Y, tuned.predict(X)[:, :4], average="macro") > 0.5


@pytest.mark.parametrize("width", [2, 4])
def test_a_grid_search_sets_its_parameters_and_the_models(width):
    grid = {"estimator__estimator__C": [1e-4, 1], "metric": ["macro_f", "micro_f"]}
    scoring = ["f1_macro", "average_precision"]
    search = GridSearchCV(
        TunedThresholds(LOGISTIC, 2), grid, scoring=scoring, refit="f1_macro", cv=2
    )
    results = search.fit(X, Y[:, :width]).cv_results_
    assert len(set(results["mean_test_f1_macro"])) > 2
    assert (results["mean_test_average_precision"] > 0.4).all()


def test_groups_are_routed_to_it():
    groups = np.arange(150) // 5
    with sklearn.config_context(enable_metadata_routing=True):
        tuned = TunedThresholds(LOGISTIC, sklearn.model_selection.GroupKFold(2))
        model = tuned.set_fit_request(groups=True)
        found = cross_validate(model, X, Y, cv=2, params={"groups": groups}, error_score="raise")
    assert (found["test_score"] > 0).all()


def test_what_cannot_work_is_refused():
    with pytest.raises(NotFittedError):
        TunedThresholds(LOGISTIC).predict(X)
    with pytest.raises(mlbalance.ParameterError, match="no predict_proba"):
        TunedThresholds(LinearRegression()).fit(X, Y)
    with pytest.raises(mlbalance.DataError, match="4 scores in a row, for 3 labels"):
        TunedThresholds(clone(LOGISTIC).fit(X, Y), "prefit").fit(X, Y[:, :3])


def test_without_scikit_learn_only_this_class_is_refused():
    script = "import sys; sys.modules['sklearn'] = None\nfrom mlbalance import *\n"
    script += "print(tune_thresholds([[1], [0]], [[1], [0]]).label_names)"
    script += "\nTunedThresholds(None).fit([[0]], [[1]])"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "['0']\n" and "needs scikit-learn" in done.stderr


def test_a_row_that_is_held_out_several_times_counts_once():
    once = list(KFold(3).split(X))
    first, second = (
        TunedThresholds(LOGISTIC, cv, min_recall=0.8).fit(X, Y) for cv in (once, once * 4)
    )
    assert (first.thresholds_.values == second.thresholds_.values).all()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("model", "width"), [(LOGISTIC, 1), (LinearSVC(), 1), (MultiOutputClassifier(LinearSVC()), 4)]
)
def test_one_label_and_margins_within_a_wrapper(model, width):
    decided = TunedThresholds(model, 3).fit(X, Y[:, :width]).predict(X)
    assert decided.shape == (150, width) and f1_score(Y[:, 0], decided[:, 0]) > 0.5


def test_a_prefit_model_with_another_order_of_labels_is_refused():
    model = OneVsRestClassifier(LogisticRegression()).fit(X, Y[:, ::-1])
    with pytest.raises(mlbalance.DataError, match="far better than its own"):
        TunedThresholds(model, "prefit").fit(X, Y)


def test_it_learns_an_unknown_label_as_0_and_tunes_on_every_known_cell():
    partial = np.where(np.arange(150)[:, None] % 4 == np.arange(4), np.nan, Y)  # no row is whole
    zeros = np.nan_to_num(partial).astype(int)
    held_out = cross_val_predict(LOGISTIC, X, zeros, cv=KFold(3), method="predict_proba")
    tuned = TunedThresholds(LOGISTIC, KFold(3)).fit(X, partial)
    expected = mlbalance.tune_thresholds(partial, held_out).values
    assert tuned.thresholds_.values == pytest.approx(expected)
    assert expected != pytest.approx(mlbalance.tune_thresholds(zeros, held_out).values)
    is_right = (tuned.predict(X) == Y) | np.isnan(partial)
    assert tuned.score(X, partial) == is_right.all(axis=1).mean()


@pytest.mark.parametrize("method", [mlbalance.LPROS, mlbalance.SMOTE, mlbalance.MLSOL])
def test_an_oversampler_belongs_inside_it_and_not_before_it(method):
    with pytest.raises(mlbalance.DataError, match="put it inside"):
        with_resampler(method(percentage=50), StandardScaler(), TunedThresholds(LOGISTIC)).fit(X, Y)
    inside = TunedThresholds(with_resampler(method(percentage=50), LOGISTIC), 2).fit(X, Y)
    after_removing = with_resampler(mlbalance.LPRUS(), TunedThresholds(LOGISTIC, 2)).fit(X, Y)
    assert inside.predict(X).shape == after_removing.predict(X).shape == Y.shape


@pytest.mark.parametrize("cv", [3, KFold(3, shuffle=True, random_state=0)])
def test_no_splitter_leaves_a_copy_of_a_held_out_row_in_training(cv):
    rows = np.append(np.arange(150), np.arange(60))
    features = np.column_stack([rows, X[rows]])
    TunedThresholds(Spy(), cv).fit(features, Y[rows], sample_weight=rows)


@pytest.mark.filterwarnings("ignore")
def test_a_forests_label_on_every_row_or_on_none_has_that_probability():
    truth = np.column_stack([np.ones(150, int), np.zeros(150, int), Y[:, 0]])
    tuned = TunedThresholds(RandomForestClassifier(5, random_state=0), 2).fit(X, truth)
    assert (tuned.predict_proba(X)[:, :2] == [1, 0]).all()


@pytest.mark.parametrize("model", [mlbalance.MLkNN(), TunedThresholds(LOGISTIC, 2)])
def test_two_labels_are_not_taken_for_two_classes(model):
    assert cross_val_predict(model, X, Y[:, :2], cv=2, method="predict_proba").shape == (150, 2)


class Asking(BaseEstimator):
    """It asks for the groups too, as a search over grouped folds does."""

    def fit(self, X, y, sample_weight=None, groups=None):
        FITS.append((X[:, 0], sample_weight, groups))
        self.width_ = y.shape[1]
        return self

    def predict_proba(self, X):
        return np.random.default_rng(0).random((len(X), self.width_))


FITS = []


@pytest.mark.parametrize("cv", [3, sklearn.model_selection.GroupKFold(3)])
@pytest.mark.parametrize("asks_for_groups", [False, True])
def test_routed_weights_and_groups_reach_the_estimator_and_the_splitter(cv, asks_for_groups):
    groups = np.arange(150) // 5
    features = np.column_stack([groups, X])
    FITS.clear()
    with sklearn.config_context(enable_metadata_routing=True):
        inner = Asking().set_fit_request(sample_weight="importance", groups=asks_for_groups)
        params = {"groups": groups, "importance": groups + 1}
        outer = sklearn.model_selection.KFold(2)
        cross_validate(
            TunedThresholds(inner, cv), features, Y, cv=outer, params=params, error_score="raise"
        )
    assert len(FITS) == 8
    for of_rows, weights, given in FITS:
        assert (weights == of_rows + 1).all() and set(np.unique_counts(of_rows).counts) == {5}
        assert (given == of_rows).all() if asks_for_groups else given is None


def test_metadata_that_nobody_asks_for_is_an_error():
    with (
        sklearn.config_context(enable_metadata_routing=True),
        pytest.raises(ValueError, match="sample_weight"),
    ):
        TunedThresholds(Asking()).fit(X, Y, sample_weight=np.ones(len(Y)))


def test_margins_are_found_within_a_pipeline_a_search_or_a_frozen_model():
    from sklearn.frozen import FrozenEstimator
    from sklearn.multioutput import MultiOutputClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer
    from sklearn.svm import LinearSVC

    bare = MultiOutputClassifier(LinearSVC(random_state=0))
    piped = make_pipeline(FunctionTransformer(np.negative), bare)
    searched = sklearn.model_selection.GridSearchCV(piped, {}, cv=2)
    expected = TunedThresholds(bare, KFold(3)).fit(-X, Y).predict(-X)
    for model in piped, searched:
        assert (TunedThresholds(model, KFold(3)).fit(X, Y).predict(X) == expected).all()
    frozen = FrozenEstimator(piped.fit(X[:100], Y[:100]))
    assert TunedThresholds(frozen, "prefit").fit(X[100:], Y[100:]).predict(X).shape == Y.shape


def test_a_precomputed_kernel_gives_what_its_features_do():
    from sklearn.model_selection import cross_val_predict
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.svm import SVC

    found, expected = (
        cross_val_predict(
            TunedThresholds(OneVsRestClassifier(SVC(kernel=kernel)), KFold(3)), rows, Y, cv=2
        )
        for kernel, rows in [("precomputed", X @ X.T), ("linear", X)]
    )
    assert (found == expected).all() and 0 < found.mean() < 1
