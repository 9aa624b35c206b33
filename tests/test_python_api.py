import os
import re
import subprocess
import sys
from dataclasses import dataclass, field

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn
from imblearn.pipeline import Pipeline, make_pipeline
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score, get_scorer, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

import mlbalance
from mlbalance import LPROS, LPRUS, SMOTE, DataError, MLBalanceWarning, ParameterError
from mlbalance.resamplers.registry import RESAMPLERS
from tests.support import HANG, SAMPLES, column, dataset, labels

TICKETS = mlbalance.read(SAMPLES / "tickets.arff")
Y = labels(*"aaaaaabbbc")
X = np.arange(20.0).reshape(10, 2)


def test_the_public_names_are_these():
    others = {"Dataset", "Measures", "__version__", "evaluate", "measure", "read", "write"}
    others |= {"MultiLabelKFold", "split", "weights"}
    others |= {
        "Thresholds",
        "TunedThresholds",
        "score",
        "compare",
        "suspects",
        "tune_thresholds",
        "audit",
        "correct",
    }
    others |= {"Auto", "MLkNN", "Result", "Evaluation", "Provenance", "Verdict", "Weights"}
    errors = {"DataError", "MLBalanceError", "MLBalanceWarning", "ParameterError"}
    assert set(mlbalance.__all__) == others | errors | {c.__name__ for c in RESAMPLERS.values()}


def test_importing_the_package_loads_no_optional_or_terminal_library():
    script = "from mlbalance import *; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"click", "rich", "sklearn", "pandas", "matplotlib", "joblib"} & set(loaded)


class Recorder(DecisionTreeClassifier):
    def fit(self, X, y):
        self.rows_ = X.shape[0]
        return super().fit(X, y)


@pytest.mark.parametrize("method", RESAMPLERS.values())
def test_works_in_a_pipeline_under_cross_validation_and_grid_search(method):
    pipeline = Pipeline([("balance", method()), ("tree", Recorder(max_depth=3, random_state=0))])
    options = {"cv": 2, "scoring": "f1_micro", "error_score": "raise"}
    done = cross_validate(pipeline, TICKETS.X, TICKETS.Y, return_estimator=True, **options)
    assert all(fitted["tree"].rows_ != 200 for fitted in done["estimator"])

    name, values = next(
        (name, values)
        for name, values in {
            "percentage": [1, 20],
            "threshold": [0.1, 0.9],
            "one_sided": ["split", "keep"],
        }.items()
        if name in method().get_params()
    )
    frames = pd.DataFrame(TICKETS.X.toarray()), pd.DataFrame(TICKETS.Y)
    search = GridSearchCV(pipeline, {f"balance__{name}": values}, **options).fit(*frames)
    assert (
        getattr(search.best_estimator_["balance"], name) == search.best_params_[f"balance__{name}"]
    )
    assert search.predict(frames[0]).shape == TICKETS.Y.shape


def test_follows_scikit_learns_conventions():
    sampler = SMOTE(k_neighbors=2, ignore=[0])
    assert sampler.set_params(strategy="OG") is sampler
    assert clone(sampler).get_params() == sampler.get_params()
    assert sampler.get_params()["strategy"] == "OG"
    assert not hasattr(sampler, "transform")


@pytest.mark.parametrize(
    "seed", [np.int64(1), np.random.default_rng(1), np.random.RandomState(1), None]
)
def test_takes_any_kind_of_random_state(seed):
    assert len(SMOTE(random_state=seed).fit_resample(X, Y)[1]) == 18


@pytest.mark.parametrize("method", [SMOTE, LPRUS, LPROS])
@pytest.mark.parametrize(
    "make",
    [
        np.asfortranarray,
        lambda values: values.astype(np.float32),
        lambda values: values.astype(np.uint8),
        lambda values: values.astype(bool),
        np.ndarray.tolist,
        scipy.sparse.csr_matrix,
        scipy.sparse.csc_array,
        scipy.sparse.coo_matrix,
        lambda values: scipy.sparse.lil_array(values.astype(np.int16)),
        pd.DataFrame,
    ],
)
def test_gives_back_the_kind_it_was_given(method, make):
    given = make(X), make(Y)
    expected = method().fit_resample(X, Y)[1]
    results = method().fit_resample(*given)
    for before, after in zip(given, results, strict=True):
        assert type(after) is type(before)
        assert getattr(after, "dtype", None) == getattr(before, "dtype", None)
        assert np.shape(after)[0] == len(expected)
    assert mlbalance.measure(results[1]).counts.tolist() == expected.sum(axis=0).tolist()


def test_a_dataframe_keeps_its_names_types_and_categories():
    frame = pd.DataFrame(
        {
            "size": np.arange(10) * 1.5,
            "count": pd.array([*range(0, 90, 10), None], "Int64"),
            "colour": pd.Categorical([*"gggggg", "r", "b", None, "r"], categories=list("rgbx")),
            "town": ["Oslo"] * 7 + ["Rome"] * 3,
            "open": [True, False] * 5,
            "day": pd.date_range("2020-01-01", periods=10),
            "serial": np.arange(10) + 2**60,
        },
        index=list("qrstuvwxyz"),
    )
    targets = pd.DataFrame(Y.astype(bool), columns=list("abc"), index=frame.index)
    pristine = frame.copy()
    sampler = SMOTE(ratio=10, ignore=["serial"])
    new_X, new_Y = sampler.fit_resample(frame, targets)
    pd.testing.assert_frame_equal(frame, pristine)
    pd.testing.assert_frame_equal(new_X[:10], frame.reset_index(drop=True))
    pd.testing.assert_series_equal(new_Y.dtypes, targets.dtypes)
    assert new_Y.sum().tolist() == [60, 60, 60] and new_X.index.equals(new_Y.index)

    source = frame.iloc[sampler.sample_indices_].reset_index(drop=True)
    pd.testing.assert_frame_equal(new_X[["day", "serial"]], source[["day", "serial"]])
    assert new_X.isna().equals(source.isna())
    assert set(new_X["colour"][new_Y["b"]].dropna()) == {"r", "b"}
    assert (new_X["town"] != source["town"]).any() and (new_X["count"] % 10 != 0).any()


def test_an_undersampled_dataframe_keeps_its_index():
    frame = pd.DataFrame(X, index=list("qrstuvwxyz"))
    sampler = LPRUS()
    assert sampler.fit_resample(frame, Y)[0].index.equals(frame.index[sampler.sample_indices_])


def test_large_integers_survive_in_rows_that_are_not_interpolated():
    big = np.column_stack([np.arange(10) + 2**60, np.arange(10)])
    sampler = SMOTE()
    new_X, _ = sampler.fit_resample(big, Y)
    plain = sampler.provenance_.kind != "synthetic"
    assert (new_X[plain] == big[sampler.sample_indices_[plain]]).all()


def test_methods_without_features_take_anything_with_rows_or_nothing():
    sampler = LPROS()
    assert sampler.fit_resample(None, Y)[0] is None
    rows = sampler.sample_indices_
    assert rows.tolist() == [*range(10), 9, 9]
    names = [f"{row}.png" for row in range(10)]
    assert sampler.fit_resample(names, Y)[0] == [names[row] for row in rows]
    assert sampler.fit_resample(pd.Series(names), Y)[0].tolist() == [names[row] for row in rows]
    assert sampler.fit_resample(np.zeros((10, 4, 4, 3)), Y)[0].shape == (12, 4, 4, 3)


def test_warnings_speak_of_arguments_not_flags():
    with pytest.warns(MLBalanceWarning, match="raise percentage"):
        SMOTE(percentage=10, target={"0": 1000}).fit_resample(X, Y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k_neighbors": 0}, "k_neighbors must be a whole number of at least 1, not 0"),
        ({"k_neighbors": 2.5}, "k_neighbors"),
        ({"k_neighbors": True}, "k_neighbors"),
        ({"k_neighbors": None}, "k_neighbors"),
        ({"strategy": "XG"}, "UG, OG or PG"),
        ({"percentage": float("nan")}, "percentage"),
        ({"percentage": "25"}, "percentage"),
        ({"random_state": -1}, "random_state"),
        ({"ignore": "size"}, "a list"),
        ({"ignore": [7]}, "no feature '7'"),
        ({"categorical_features": [True, False]}, "categorical_features"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_parameters(options, message):
    with pytest.raises(ParameterError, match=message):
        SMOTE(**options).fit_resample(X, Y)


def test_a_misspelt_parameter_is_not_swallowed():
    with pytest.raises(ParameterError, match="no parameter 'k'"):
        SMOTE().set_params(k=3)


@pytest.mark.parametrize(
    ("X", "Y", "message"),
    [
        (X[:9], Y, "X has 9 rows but Y has 10"),
        (X, Y[:, 0], "Y must be a matrix"),
        (X, Y * 2, r"Y\[0, 0\] is 2"),
        (X, None, "Y must be a matrix"),
        (X, Y * 0, "no row has any label"),
        (X, pd.DataFrame(Y).astype(str), "numeric or boolean"),
        (None, Y, "needs the features"),
        (7, Y, "X must be an array"),
        (X.astype(str), Y, "X must hold numbers"),
        (X[:0], Y[:0], "rows and columns"),
        ([[1], [1, 2]], Y[:2], "same length"),
        (column(*range(9), np.inf), Y, "row 9: feature '0' is infinite"),
    ],
)
def test_bad_data(X, Y, message):
    with pytest.raises(DataError, match=message):
        SMOTE().fit_resample(X, Y)


def test_read_gives_arrays_and_names():
    data = mlbalance.read(SAMPLES / "photos.arff")
    assert (data.X.shape, data.Y.shape, data.categorical_features) == ((400, 6), (400, 6), [5])
    assert (data.feature_names[0], data.label_names[0]) == ("brightness", "outdoor")
    with pytest.raises(DataError, match=r"absent\.arff"):
        mlbalance.read("absent.arff")
    with pytest.raises(ParameterError, match="label_count"):
        mlbalance.read(SAMPLES / "photos.arff", label_count=0)


def test_a_pipeline_of_resamplers_alone_resamples_with_each():
    pipeline = make_pipeline(mlbalance.REMEDIAL(), mlbalance.MLROS())
    _, expected = mlbalance.MLROS().fit_resample(*mlbalance.REMEDIAL().fit_resample(TICKETS))
    np.testing.assert_array_equal(pipeline.fit_resample(TICKETS.X, TICKETS.Y)[1], expected)
    assert pipeline.fit(TICKETS.X, TICKETS.Y).n_features_in_ == TICKETS.X.shape[1]


def test_fit_checks_and_counts_the_features():
    assert SMOTE().fit(X, Y).n_features_in_ == LPROS().fit(X.tolist(), Y).n_features_in_ == 2
    with pytest.raises(ParameterError):
        SMOTE(k_neighbors=0).fit(X, Y)


def test_a_subclass_may_have_plain_fields():
    @dataclass(kw_only=True)
    class Mine(SMOTE):
        k_neighbors: int = 1
        note: str = "mine"
        seen: list = field(default_factory=list)

    mine = clone(Mine(note="yours"))
    assert mine.get_params()["note"] == "yours"
    assert (mine.fit_resample(X, Y)[0] == SMOTE(k_neighbors=1).fit_resample(X, Y)[0]).all()
    with pytest.raises(ParameterError, match="k_neighbors"):
        Mine(k_neighbors=0).fit_resample(X, Y)


@pytest.mark.parametrize("integer", [np.int8, np.uint8, np.int64, np.uint64])
@pytest.mark.parametrize("method", RESAMPLERS.values())
def test_numpy_integers_act_as_pythons(method, integer):
    options = {"k_neighbors": 4, "percentage": 90, "random_state": 3}
    options = {name: value for name, value in options.items() if name in method().get_params()}
    sampler = method(**{name: integer(value) for name, value in options.items()})
    _, expected = method(**options).fit_resample(TICKETS)
    np.testing.assert_array_equal(sampler.fit_resample(TICKETS)[1], expected)


@pytest.mark.parametrize("method", [SMOTE, mlbalance.MLSOL, mlbalance.MLROS])
def test_a_plan_too_large_for_any_limit_is_refused(method):
    size = {"ratio": 1e300} if method is SMOTE else {"percentage": 1e300}
    with pytest.raises(DataError, match="over 10\\^18 rows"):
        method(max_rows=10**400, **size).fit_resample(X, Y)


def test_a_huge_ratio_under_a_cap_adds_the_cap():
    assert len(SMOTE(ratio=1e308, percentage=100).fit_resample(X, Y)[1]) == 20


@pytest.mark.parametrize(
    ("sampler", "added"),
    [(mlbalance.MLROS(percentage=100), 1), (mlbalance.MLSMOTE(percentage=100), 1)],
)
def test_stopping_short_of_the_percentage_is_reported(sampler, added):
    # MeanIR is 3, and only c, with one row of six, is above it.
    with pytest.warns(MLBalanceWarning, match=f"only {added} of the 10 rows that percentage"):
        assert len(sampler.fit_resample(X, Y)[1]) == 10 + added
    exact = sampler.set_params(percentage=10).resample(mlbalance.Dataset(X, Y))
    assert "below_percentage" not in [warning.code for warning in exact.warnings]


def test_remedial_says_when_a_hierarchy_raises_counts():
    targets = labels(*["ab"] * 8, "abc", "abc")
    flat = mlbalance.Dataset(None, targets, label_names=list("abc"))
    nested = dataset(None, targets, label_names=list("abc"), parents=[-1, -1, 0])
    assert not mlbalance.REMEDIAL().resample(flat).warnings
    resampling = mlbalance.REMEDIAL().resample(nested)
    assert "these rose: 'a'" in " ".join(map(str, resampling.facts))
    assert resampling.dataset().Y.sum(axis=0).tolist() == [12, 10, 2]


@pytest.mark.parametrize("method", RESAMPLERS.values())
def test_the_docstring_explains_every_parameter_and_has_an_example(method):
    parameters, examples = method.__doc__.partition("Parameters\n---")[2].split("Examples\n---")
    assert re.findall(r"^(\w+) : .*\n    \w", parameters, re.M) == list(method().get_params())
    assert f"mlbalance.{method.__name__}(" in examples


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["out.arff", "out.csv"])
def test_plain_arrays_are_written_without_a_warning(name, tmp_path):
    mlbalance.write(mlbalance.Dataset([[0.5, 1], [0.25, 2]], [[1, 0], [1, 1]]), tmp_path / name)
    assert mlbalance.read(tmp_path / name).X.tolist() == [[0.5, 1], [0.25, 2]]


def test_measure_takes_a_dataset():
    assert mlbalance.measure(TICKETS).mean_ir == mlbalance.measure(TICKETS.Y).mean_ir


@pytest.mark.parametrize("kind", [SMOTE, LPROS, mlbalance.MLkNN])
def test_scikit_learns_conventions(kind):
    frame, estimator = pd.DataFrame(X, columns=["p", "q"]), kind()
    with pytest.raises(NotFittedError):
        check_is_fitted(estimator)
    check_is_fitted(estimator.fit(frame, y=Y))
    assert (estimator.n_features_in_, estimator.feature_names_in_.tolist()) == (2, ["p", "q"])
    assert get_tags(estimator).target_tags.multi_output
    assert not hasattr(estimator.fit(X, Y), "feature_names_in_")
    with pytest.raises(mlbalance.ParameterError, match="as Y or as y"):
        estimator.fit(X, Y, y=Y)


def test_a_resampler_takes_y_and_names_its_output():
    smote = SMOTE()
    _, new = smote.fit_resample(pd.DataFrame(X, columns=["p", "q"]), y=Y)
    np.testing.assert_array_equal(new, SMOTE().fit_resample(X, Y)[1])
    assert smote.get_feature_names_out().tolist() == ["p", "q"]


@pytest.mark.parametrize("labels", [1, 2, 3])
def test_mlknn_works_under_scorers_of_probabilities(labels):
    rng = np.random.default_rng(0)
    X, Y = rng.random((40, 3)), rng.integers(0, 2, (40, labels))
    model = mlbalance.MLkNN().fit(X, Y)
    assert get_scorer("roc_auc")(model, X, Y) == roc_auc_score(Y, model.predict_proba(X))


def test_mlknn_scores_under_metadata_routing():
    rng = np.random.default_rng(0)
    X, Y, weights = rng.random((40, 3)), rng.integers(0, 2, (40, 2)), rng.random(40)
    with sklearn.config_context(enable_metadata_routing=True):
        plain = make_pipeline(mlbalance.MLkNN()).fit(X, Y)
        asking = clone(make_pipeline(mlbalance.MLkNN().set_score_request(sample_weight=True)))
        assert plain.score(X, Y) == accuracy_score(Y, plain.predict(X))
        weighted = asking.fit(X, Y).score(X, Y, sample_weight=weights)
    assert weighted == pytest.approx(accuracy_score(Y, plain.predict(X), sample_weight=weights))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_the_folds_run_on_a_backend_that_returns_no_generator():
    with joblib.parallel_config(backend="multiprocessing", n_jobs=2):
        found = mlbalance.evaluate(TICKETS, methods=["mlros"], folds=2)
    assert found == mlbalance.evaluate(TICKETS, methods=["mlros"], folds=2)


def test_evaluate_ends_under_a_fork_server(tmp_path):
    script = tmp_path / "main.py"
    script.write_text(
        "import joblib, mlbalance\n"
        "if __name__ == '__main__':\n"
        "    with joblib.parallel_config(backend='multiprocessing', n_jobs=2):\n"
        f"        data = mlbalance.read({str(SAMPLES / 'photos.arff')!r})\n"
        "        print(len(mlbalance.evaluate(data, methods=['mlros'], folds=2)))\n"
    )
    settings = os.environ | {"JOBLIB_START_METHOD": "forkserver"}
    output = subprocess.check_output([sys.executable, script], env=settings, timeout=HANG)
    assert output.strip() == b"2"


def test_every_result_has_a_short_repr_and_a_frame():
    data = mlbalance.read(SAMPLES / "photos.arff")
    scores = mlbalance.MLkNN().fit(data).predict_proba(data)
    evaluation = mlbalance.evaluate(data, methods=["lprus"], folds=2, n_jobs=1)
    resampler = mlbalance.LPRUS()
    rows = len(resampler.fit_resample(data)[1])
    for result, length, name in [
        (mlbalance.measure(data), 6, "irlbl"),
        (mlbalance.weights(data), 6, "pos_weight"),
        (mlbalance.audit(data, data), 2, "leaked_rows"),
        (resampler.provenance_, rows, "source"),
        (evaluation, 5, "macro_f"),
        (evaluation[1], 6, "f"),
        (evaluation.verdicts[0], 1, "text"),
        (mlbalance.tune_thresholds(data, scores), 6, "threshold"),
        (mlbalance.suspects(data), 100, "given"),
        (mlbalance.score(data, scores), 6, "f_low"),
        (mlbalance.compare(data, {"a": scores, "b": scores**2}), 20, "p_value"),
    ]:
        assert repr(result).startswith(f"<{type(result).__name__}: ") and len(repr(result)) < 120
        assert result.to_frame()[name].notna().sum() == length
