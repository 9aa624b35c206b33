import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from iterstrat.ml_stratifiers import MultilabelStratifiedKFold
from sklearn.dummy import DummyClassifier
from sklearn.metrics import f1_score

import mlbalance
from mlbalance import DataError, Dataset
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import Message
from mlbalance.evaluation.classifiers import Classifier
from mlbalance.evaluation.inputs import held_out_rows
from mlbalance.evaluation.significance import holm
from mlbalance.neighbors import SEARCHES, Search
from mlbalance.resamplers.registry import RESAMPLERS
from mlbalance.scoring.metrics import METRICS
from mlbalance.scoring.predictions import Prediction
from mlbalance.splitting.stratify import equal_sizes, stratify
from tests.strategies import datasets
from tests.support import SAMPLES, labels, with_values


@pytest.fixture(scope="module")
def photos():
    return mlbalance.read(SAMPLES / "photos.arff")


class Witness(Classifier):
    """A classifier that keeps what it was given."""

    def __init__(self):
        self.seen = []

    def predict(self, task):
        self.seen.append((task.Y, *task.features, task.search.metric.span))
        nothing = np.zeros((len(task.test), task.labels.width))
        return Prediction.from_dense(nothing, nothing > 0)


def witnessed(data, **options):
    witness = Witness()
    mlbalance.evaluate(data, **{"methods": ["none"]} | options, classifiers=[witness])
    return witness.seen


@pytest.mark.parametrize("method", RESAMPLERS)
def test_nothing_of_the_test_rows_reaches_a_training_set(photos, method, monkeypatch):
    def training_sets(train, test):
        seen = witnessed(train, methods=[method], test=test)
        return [(Y, features, span) for Y, features, _, span in seen]

    def altered(data):
        return with_values(data, X=data.X * [1000, 1, 1, 1, 1, 1], Y=1 - data.Y)

    monkeypatch.setattr("mlbalance.evaluation.outcomes.BOOTSTRAP_SAMPLES", 2)
    train, test = photos.take(np.arange(300)), photos.take(np.arange(300, 400))
    plain = training_sets(train, test)
    assert [len(Y) for Y, *_ in plain[:4]] == [300, 200, 200, 200]  # three inner folds follow
    np.testing.assert_equal(training_sets(train, altered(test)), plain)
    assert not np.array_equal(training_sets(altered(train), test)[-1][2], plain[-1][2])


def test_a_group_stays_in_one_fold_and_in_one_inner_fold_and_is_no_feature():
    patient = np.arange(120) // 3
    X = pd.DataFrame({"x": patient / 2, "patient": patient})
    Y = np.random.default_rng(0).random((120, 3)) < 0.3
    seen = witnessed(Dataset(X, Y), group="patient", folds=4, scale="none")
    assert len(seen) == 4 * 4
    for _, train, test, _ in seen:
        assert train.shape[1] == 1 and not set(train.flat) & set(test.flat)
    with pytest.raises(DataError, match="40 groups cannot fill 41 parts"):
        witnessed(Dataset(X, Y), group="patient", folds=41)


def test_oversampling_cannot_learn_labels_that_are_noise():
    rng = np.random.default_rng(0)
    data = Dataset(rng.random((400, 20)), rng.random((400, 3)) < [0.5, 0.1, 0.1])
    X, Y = mlbalance.SMOTE(strategy="OG").fit_resample(data)

    def macro_f(data, method):
        return mlbalance.evaluate(data, methods=[method])[-1].metrics["macro_f"].mean

    assert macro_f(data, "smote:strategy=OG") < 0.3
    assert macro_f(Dataset(X.copy(), Y.copy()), "none") > 0.5  # the mistake of resampling first


def test_every_method_gets_the_same_folds_and_each_repeat_has_its_own(photos):
    none, idle = mlbalance.evaluate(photos, methods=["lprus:percentage=0"], folds=3, repeats=2)
    scores = none.metrics["macro_f"]
    assert idle.metrics["macro_f"].folds == scores.folds and len(set(scores.folds)) == 6
    assert (scores.mean, scores.sd) == (np.mean(scores.folds), np.std(scores.folds, ddof=1))


def test_scores_and_growth_are_those_of_a_loop_written_by_hand(photos):
    options = {"scale": "none", "random_state": 7}
    found = mlbalance.evaluate(photos, methods=["mlsol"], folds=3, ignore=["camera"], **options)[1]
    X, predicted, scores, growth, mean_ir = photos.X[:, :5], np.zeros_like(photos.Y), [], [], []
    for test in held_out_rows(photos.labels, 3, 1, seed=7):
        train = photos.take(np.delete(np.arange(400), test))
        new_X, new_Y = mlbalance.MLSOL(ignore=["camera"], **options).fit_resample(train)
        predicted[test] = mlbalance.MLkNN(scale="none").fit(new_X[:, :5], new_Y).predict(X[test])
        scores.append(f1_score(photos.Y[test], predicted[test], average="macro"))
        growth.append(len(new_Y) / len(train))
        mean_ir.append(mlbalance.measure(new_Y).mean_ir)
    assert found.metrics["macro_f"].folds == pytest.approx(scores)
    pooled = f1_score(photos.Y, predicted, average="macro")
    assert found.metrics["macro_f"].pooled == pytest.approx(pooled)
    assert (found.growth, found.mean_ir) == pytest.approx((np.mean(growth), np.mean(mean_ir)))


def test_the_seed_reaches_the_classifier(photos):
    train, test = photos.take(np.arange(300)), photos.take(np.arange(300, 400))
    options = {"methods": ["none"], "classifiers": ["rakel"], "baselines": False, "test": test}
    one, other = (mlbalance.evaluate(train, **options, random_state=seed)[0] for seed in (0, 1))
    assert one.metrics["macro_ap"].mean != other.metrics["macro_ap"].mean


def test_p_values_are_corrected_for_shared_rows_and_for_the_methods_but_not_the_baselines(photos):
    found = mlbalance.evaluate(photos, folds=4, repeats=2)
    scores = {each.method: each.metrics["macro_f"] for each in [*found, *found.baselines]}
    for rival, key in [("none", "p_corrected"), ("blind", "p_blind")]:
        p_values = {}
        for result in found[1:]:
            gain = np.subtract(scores[result.method].folds, scores[rival].folds)
            t = gain.mean() / np.sqrt(gain.var(ddof=1) * (1 / 8 + 100 / 300))
            p_values[result.method] = 2 * scipy.stats.t.sf(abs(t), 7)
        assert {name: getattr(scores[name], key) for name in p_values} == pytest.approx(
            holm(p_values)
        )
    alone = mlbalance.evaluate(photos, folds=4, repeats=2, baselines=False)
    assert alone == found and not alone.baselines
    assert alone.verdicts[0].method == found.verdicts[0].method


def test_thresholds_and_weights_raise_f_and_leave_the_order_of_rows(photos):
    found = mlbalance.evaluate(photos, methods=["none"], folds=5)
    none, blind, thresholds, weights = (each.metrics for each in [*found, *found.baselines])
    for each in (thresholds, weights):
        assert each["recall"].mean > none["recall"].mean + 0.05
        assert each["macro_auc"].mean == pytest.approx(none["macro_auc"].mean, abs=1e-3)
    assert thresholds["macro_f"].mean > none["macro_f"].mean
    assert blind["macro_auc"].mean == blind["g_mean"].mean == 0.5


def test_shuffled_labels_get_no_advice_though_smote_raises_macro_f(photos):
    shuffled = with_values(photos, Y=np.random.default_rng(0).permutation(photos.Y))
    found = mlbalance.evaluate(shuffled, methods=["smote"])
    assert found[1].metrics["macro_f"].p_value < 0.05
    assert found[1].metrics["macro_f"].mean > found[0].metrics["macro_f"].mean
    assert found.verdicts[0].method is None and "learns from the feat" in found.verdicts[0].text


def test_a_test_set_is_scored_once_and_compared_by_a_paired_bootstrap(photos):
    train, test = photos.take(np.arange(200)), photos.take(np.arange(200, 400))
    none, smote = mlbalance.evaluate(train, methods=["smote"], test=test)
    X, Y = mlbalance.SMOTE().fit_resample(train)
    errors = [
        (mlbalance.MLkNN().fit(each).predict(test) != test.Y).mean(axis=1)
        for each in (train, with_values(train, X=X, Y=Y))
    ]
    score = smote.metrics["hamming_loss"]
    assert [score.mean, score.pooled, *score.folds] == pytest.approx([errors[1].mean()] * 3)
    # For a mean over rows, the bootstrap should find the textbook standard error.
    assert score.sd == pytest.approx(scipy.stats.sem(errors[1]), rel=0.15)
    t = abs(scipy.stats.ttest_rel(*errors).statistic)
    assert scipy.stats.norm.isf(score.p_corrected / 2) == pytest.approx(t, rel=0.15)
    assert score.p_value is None and none.metrics["hamming_loss"].p_corrected is None


def test_a_test_set_is_matched_by_names_and_values_and_not_by_places():
    X = pd.DataFrame({"x": np.arange(24.0) % 2, "colour": ["red", "green", "blue"] * 8})
    Y = pd.get_dummies(X["colour"], prefix="is")
    train, rows = Dataset(X, Y), [2, 5, 1]

    def accuracy(X, Y):
        found = mlbalance.evaluate(train, test=Dataset(X, Y), classifiers=["mlknn:k=3"])
        return found[0].metrics["subset_accuracy"].mean

    assert accuracy(X.iloc[rows, ::-1], Y.iloc[rows, ::-1]) == 1
    with pytest.raises(DataError, match="'is_red' are in only one"):
        accuracy(X.iloc[rows], Y.iloc[rows, :2])
    with pytest.raises(DataError, match="labels are not those"):
        accuracy(X, Y.add_prefix("other"))
    with pytest.raises(DataError, match="test rows lack 1 feature"):
        accuracy(X[["x"]], Y)
    with pytest.raises(DataError, match="training rows lack 1 feature"):
        accuracy(X.assign(more=1.0), Y)
    with pytest.raises(DataError, match="'x' is a number in the training rows"):
        accuracy(X.assign(x=["a", "b"] * 12), Y)


@pytest.mark.parametrize("rows", ["0 1:1\n1 2:1\n", "0 1:1\n1 2:1 9:1\n", "0 0:1 1:1\n1 2:1\n"])
def test_libsvm_files_need_not_reach_the_same_features(rows, tmp_path):
    (tmp_path / "train.svm").write_text("0 1:1\n1 2:1\n" * 9 + "0 1:1 3:1\n")
    (tmp_path / "test.svm").write_text(rows)
    train, test = (mlbalance.read(tmp_path / name) for name in ("train.svm", "test.svm"))
    (none,) = mlbalance.evaluate(train, test=test, methods=["none"], classifiers=["mlknn:k=3"])
    assert none.metrics["subset_accuracy"].mean == 1


@pytest.mark.parametrize(("methods", "recall"), [(["none"], 0.97), (["mlenn"], 0.96)])
def test_the_search_reaches_classifiers_and_methods_and_its_lowest_recall_is_kept(
    photos, monkeypatch, methods, recall
):
    class Reporting(Search):
        def facts(self):  # a classifier's search holds the test rows too
            return (Message("search", "", recall=0.96 if len(self.points) == 200 else 0.97),)

    monkeypatch.setitem(SEARCHES, "approximate", Reporting)
    found = mlbalance.evaluate(photos, methods=methods, folds=2, search="approximate")
    assert found.recall == recall


def test_scaling_reaches_the_classifier(photos):
    def scores(data, scale):
        return mlbalance.evaluate(data, methods=["none"], folds=3, scale=scale)[0].metrics

    stretched = with_values(photos, X=photos.X * [1024, 1, 1, 1, 1, 1])
    assert scores(stretched, "range") == scores(photos, "range")
    assert scores(stretched, "none") != scores(photos, "none")


def test_the_folds_run_on_the_joblib_backend_that_the_caller_chose(photos):
    submitted = []

    class Counting(joblib.parallel.ThreadingBackend):
        def batch_completed(self, batch_size, duration):
            submitted.append(batch_size)

    with joblib.parallel_config(backend=Counting(), n_jobs=2):
        results = mlbalance.evaluate(photos, folds=3)
    assert sum(submitted) == 3 * 5
    assert results == mlbalance.evaluate(photos, folds=3)


def test_a_rare_label_reaches_every_fold():
    Y = labels(*["a"] * 21, *["ab"] * 3, *["b"] * 3, *["ac"] * 3) > 0
    for rows in held_out_rows(LabelMatrix.from_dense(Y), folds=3, repeats=5, seed=0):
        assert Y[rows].sum(axis=0).tolist() == [9, 2, 1]


@given(datasets(), st.integers(2, 6))
def test_the_parts_have_exactly_their_sizes(data, parts):
    sizes = equal_sizes(len(data[1]), min(parts, len(data[1])))
    assert (
        np.bincount(
            stratify(mlbalance.Dataset(*data).labels, sizes, np.random.default_rng(0))
        ).tolist()
        == sizes
    )


def test_the_folds_are_about_as_even_as_iterative_stratifications():
    Y = np.random.default_rng(0).random((1000, 30)) < 0.5 / np.arange(1, 31)

    def unevenness(folds):
        return sum(np.abs(Y[rows].sum(axis=0) - Y.sum(axis=0) / 5).sum() for rows in folds)

    theirs = MultilabelStratifiedKFold(5, shuffle=True, random_state=0).split(Y, Y)
    assert unevenness(held_out_rows(LabelMatrix.from_dense(Y), 5, 1, 0)) <= 1.05 * unevenness(
        test for _, test in theirs
    )


def test_a_classifier_that_is_always_right_scores_1_however_rare_a_label():
    label = np.repeat(np.arange(4), [60, 60, 6, 6])
    data = Dataset((10 * label + np.arange(132) / 1000)[:, None], np.eye(4, dtype=int)[label])
    (result,) = mlbalance.evaluate(data, methods=["none"], classifiers=["br"], baselines=False)
    for metric in "macro_f", "rare_f", "recall", "g_mean", "macro_ap", "macro_auc":
        assert result.value(metric) == result.metrics[metric].mean == 1


def test_the_value_of_auc_is_the_mean_and_of_the_others_the_pooled_one():
    (result,) = mlbalance.evaluate(mlbalance.read(SAMPLES / "photos.arff"), methods=["none"])
    auc, f = result.metrics["macro_auc"], result.metrics["macro_f"]
    assert result.value("macro_auc") == auc.mean != auc.pooled
    assert result.value("macro_f") == f.pooled != f.mean


def partly_known(rows=150):
    """No row has all its labels."""
    X = np.random.default_rng(0).random((rows, 3))
    Y = (X > [0.5, 0.7, 0.8]).astype(float)
    Y[np.arange(rows), np.arange(rows) % 3] = np.nan
    return X, Y


def test_every_known_cell_is_scored_and_no_unknown_one():
    X, Y = partly_known()
    train, test = Dataset(X[:90], Y[:90]), Dataset(X[90:], Y[90:])
    for result in mlbalance.evaluate(Dataset(X, Y), folds=3).cases().popitem()[1].values():
        assert [label["count"] for label in result.labels] == np.nansum(Y, axis=0).tolist()
    found = mlbalance.evaluate(train, test=test, methods=["none"])[0]
    scores = mlbalance.MLkNN().fit(X[:90], np.nan_to_num(Y[:90])).predict_proba(X[90:])
    scored = mlbalance.score(test, scores).metrics
    # Rare-F differs, as its labels are those that are rare in training.
    expected = {name: scored[name] for name in METRICS if name != "rare_f"}
    assert {name: found.value(name) for name in expected} == pytest.approx(expected)


def test_auto_judges_on_every_known_cell():
    X, Y = partly_known()
    auto = mlbalance.Auto(folds=3)
    assert len(auto.fit_resample(X, Y)[0]) == 150
    assert [label["count"] for label in auto.evaluation_[0].labels] == np.nansum(Y, axis=0).tolist()


def test_a_tag_that_only_the_test_rows_have_is_missed():
    X = np.arange(90)[:, None] % 2 * 9 + np.arange(90)[:, None] / 100
    tags = [["ab"[row % 2], *(["z"] if row >= 70 else [])] for row in range(90)]
    train, test = Dataset(X[:60], tags[:60]), Dataset(X[60:], tags[60:])
    found = mlbalance.evaluate(train, test=test, methods=["lprus"])[0]
    assert found.value("micro_f") == 2 * 30 / (50 + 30) and found.labels[2]["name"] == "z"


def test_a_deciding_metric_with_no_value_is_refused():
    X, Y = np.arange(40.0)[:, None], [[1, 0]] * 5 + [[0, 1]] * 35
    with pytest.raises(DataError, match="no held-out row has a label that rare-F counts"):
        mlbalance.evaluate(Dataset(X, Y), test=Dataset(X[30:] + 0.5, Y[30:]), metrics=["rare_f"])


def test_a_fold_with_no_row_of_a_label_does_not_score_it_but_the_pooled_value_does():
    Y = np.column_stack([np.arange(40) % 2, np.arange(40) < 2])
    always = DummyClassifier(strategy="constant", constant=1)
    data = Dataset(np.arange(40.0)[:, None], Y)
    (result,) = mlbalance.evaluate(data, methods=["none"], classifiers=[always], folds=4)
    # Each fold has five of its ten rows with the first label. Two folds have one with the second.
    assert sorted(result.metrics["macro_f"].folds) == pytest.approx(
        [(2 / 3 + 2 / 11) / 2] * 2 + [2 / 3] * 2
    )
    assert result.value("macro_f") == pytest.approx((2 / 3 + 4 / 42) / 2)


@pytest.mark.parametrize("classifier", ["mlknn", "ridge"])
def test_the_baselines_thresholds_are_tuned_on_the_known_cells(classifier, monkeypatch):
    def counting(curves):
        cells.append(sum(curve.rows.sum() for curve in curves))
        return np.full(3, 0.5)

    (X, Y), cells = partly_known(), []
    monkeypatch.setattr("mlbalance.evaluation.baselines.tuned_thresholds", counting)
    train, test = Dataset(X[:90], Y[:90]), Dataset(X[90:], Y[90:])
    mlbalance.evaluate(train, test=test, methods=["none"], classifiers=[classifier], n_jobs=1)
    assert cells == [90 * 2]
