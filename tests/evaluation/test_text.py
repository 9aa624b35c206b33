"""--text and ridge, against scikit-learn's own vectoriser and regression."""

import json
import shlex
from functools import cache

import numpy as np
import pandas as pd
import pytest
import scipy
from sklearn import linear_model
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import average_precision_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import mlbalance
from mlbalance import Dataset
from mlbalance.data import text
from mlbalance.evaluation.classifiers import Task, ridge
from mlbalance.evaluation.inputs import held_out_rows
from tests.evaluation import own
from tests.support import cli, dense

TOPICS = {
    "billing": "invoice Charged payment",
    "login": "password locked 密码错误",
    "rare": "GDPR é",
}


@cache
def tickets(rows=240):
    rng = np.random.default_rng(0)
    Y = rng.random((rows, 3)) < [0.5, 0.3, 0.08]
    words = " ".join(TOPICS.values()).split()
    owner = np.repeat(range(3), [len(own.split()) for own in TOPICS.values()])
    said = rng.random((rows, len(words))) < np.where(Y[:, owner], 0.6, 0.1)
    bodies = [
        " ".join([*np.compress(row, words), "please", "a", f"no{rng.integers(999)}"])
        for row in said
    ]
    X = pd.DataFrame({"body": bodies, "year": rng.integers(1990, 2020, rows)})
    return X, pd.DataFrame(Y.astype(int), columns=list(TOPICS))


@pytest.fixture
def table(folder):
    X, Y = tickets()
    X.assign(tags=["|".join(Y.columns[row == 1]) for row in Y.to_numpy()]).to_csv(
        "t.csv", index=False
    )
    return "t.csv", "--tags", "tags"


def vectoriser():
    return TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), min_df=2, sublinear_tf=True)


def plain_ridge(train, Y, test):
    penalty = (dense(train) ** 2).sum(axis=1).mean()
    model = linear_model.Ridge(penalty, fit_intercept=False).fit(dense(train), Y - Y.mean(axis=0))
    return model.predict(dense(test)) + Y.mean(axis=0)


def task_of(data, known):
    return Task(data.take(np.arange(known)), data.X[known:], "range", seed=0)


def test_the_features_are_scikit_learns_from_the_training_rows_alone(monkeypatch):
    monkeypatch.setattr(text, "ROWS_AT_ONCE", 7)
    X, Y = tickets()
    bodies = [*X.body[:58], "", "unseen\twords\n密码 LOCKED locked"]
    data = text.with_corpus(Dataset(pd.DataFrame({"body": bodies}), Y[:60]), ["body"])
    theirs = vectoriser().fit(bodies[:40])
    for found, part in zip(task_of(data, 40).blocks(), (bodies[:40], bodies[40:]), strict=True):
        np.testing.assert_allclose(found.toarray(), theirs.transform(part).toarray(), atol=1e-6)


def test_the_text_weighs_as_much_as_the_rest_and_an_embedding_keeps_its_shape():
    X, Y = tickets()
    vectors = np.random.default_rng(0).normal(size=(240, 2)) * [1, 50]
    data = Dataset(X.assign(vector=list(vectors)), Y)
    train = dense(task_of(text.with_corpus(data, ["body"]), 200).blocks()[0])
    squares = (train**2).mean(axis=0)
    assert (squares[:3].sum(), squares[3:].sum()) == pytest.approx((1, 1), abs=1e-4)
    assert squares[1] / squares[0] == pytest.approx(
        vectors[:200, 1].var() / vectors[:200, 0].var(), 1e-4
    )


@pytest.mark.parametrize("container", [np.array, scipy.sparse.csr_array])
@pytest.mark.parametrize("width", [5, 90])
def test_ridge_and_its_left_out_scores_equal_plain_fits(width, container, monkeypatch):
    monkeypatch.setattr(ridge, "CELLS_AT_ONCE", 100)
    rng = np.random.default_rng(0)
    X = rng.random((50, width)) * (rng.random((50, width)) < np.geomspace(0.01, 0.9, width))
    Y = (rng.random((50, 3)) < 0.4).astype(int)
    task = Task(Dataset(container(X[:40]), Y[:40]), container(X[40:]), "none", seed=0)
    found, left_out = ridge.Ridge().predict(task), ridge.Ridge().predict_left_out(task)
    np.testing.assert_allclose(found.dense(found.scores), plain_ridge(X[:40], Y[:40], X[40:]))
    mean, model = (
        Y[:40].mean(axis=0),
        linear_model.Ridge((X[:40] ** 2).sum() / 40, fit_intercept=False),
    )
    expected = [
        model.fit(np.delete(X[:40], row, 0), np.delete(Y[:40], row, 0) - mean).predict(X[[row]])[0]
        for row in range(40)
    ]
    np.testing.assert_allclose(left_out.dense(left_out.scores), expected + mean)


def test_ridge_does_not_depend_on_which_category_comes_first():
    X = np.random.default_rng(0).random((60, 8)) < 0.2
    first, second = (ridge.Ridge().predict(task_of(Dataset(own, X[:, :2]), 40)) for own in (X, ~X))
    np.testing.assert_allclose(first.scores, second.scores)


def test_on_many_rows_the_iterative_solver_gives_nearly_the_same(monkeypatch):
    X, Y = tickets()
    data = text.with_corpus(Dataset(X[["body"]], Y), ["body"])
    exact = ridge.Ridge().predict(task_of(data, 200))
    monkeypatch.setattr(ridge, "MOST_FOR_INVERSE", 10)
    task = task_of(data, 200)
    np.testing.assert_allclose(ridge.Ridge().predict(task).scores, exact.scores, atol=0.03)
    assert ridge.Ridge().predict_left_out(task) is None


def test_evaluate_gives_the_scores_of_a_loop_written_by_hand():
    X, Y = tickets()
    data, scores = Dataset(X, Y), np.zeros(Y.shape)
    found = mlbalance.evaluate(data, text="body", ignore=["year"], folds=3)
    assert [(each.classifier, each.method) for each in found] == [
        ("ridge", method) for method in ("none", "mlros", "lpros", "lprus")
    ]
    for test in held_out_rows(data.labels, 3, 1, seed=0):
        train = np.delete(np.arange(240), test)
        features = vectoriser().fit(X.body[train]).transform(X.body)
        scores[test] = plain_ridge(features[train], data.Y[train], features[test])
    expected = average_precision_score(Y, scores, average=None)
    assert [label["ap"] for label in found[0].labels] == pytest.approx(expected, abs=1e-3)


def test_a_test_file_is_read_with_the_training_rows_vocabulary():
    X, Y = tickets()
    train, test = Dataset(X[["body"]][:160], Y[:160]), Dataset(X[["body"]][160:], Y[160:])
    (found,) = mlbalance.evaluate(train, test=test, text="body", methods=["none"], baselines=False)
    features = vectoriser().fit(X.body[:160]).transform(X.body)
    expected = average_precision_score(
        Y[160:], plain_ridge(features[:160], train.Y, features[160:])
    )
    assert found.metrics["macro_ap"].mean == pytest.approx(expected, abs=1e-3)


def test_with_shuffled_tags_nothing_is_advised():
    X, Y = tickets()
    for seed in range(4):
        data = Dataset(X, Y.sample(frac=1, random_state=seed))
        (verdict,) = mlbalance.evaluate(data, text="body", folds=3).verdicts
        assert not verdict.advised


def test_a_pipeline_gets_the_texts_and_other_classifiers_the_ngrams():
    X, Y = tickets()
    classifiers = {
        "pipeline": make_pipeline(vectoriser(), OneVsRestClassifier(LinearSVC())),
        "plain": LinearSVC(),
        "mlknn": "mlknn",
    }
    options = {"classifiers": classifiers, "methods": ["mlros"], "folds": 2, "baselines": False}
    found = mlbalance.evaluate(Dataset(X[["body"]], Y), text=["body"], **options)
    ap = [each.metrics["macro_ap"].mean for each in found]
    assert ap[:2] == pytest.approx(ap[2:4], abs=1e-3) and min(ap) > 0.45


def test_a_users_method_may_repeat_texts_but_not_blend_them():
    class Blend:
        def fit_resample(self, X, Y):
            return scipy.sparse.vstack([X, (X[[0]] + X[[1]]) / 2]), np.vstack([Y, Y[0]])

    methods = {"repeat": own.Repeat(2), "blend": Blend()}
    _, repeat, blend = mlbalance.evaluate(
        Dataset(*tickets()), text="body", methods=methods, folds=2
    )
    assert repeat.growth == 2 and "cannot make a text" in blend.error


@pytest.mark.parametrize("method", ["MLeNN", "MLTL", "MLUL"])
def test_an_undersampler_compares_rows_by_their_text(method, table):
    X, Y = tickets()
    ours, plain = (
        getattr(mlbalance, method)(text="body", ignore=["year"]),
        getattr(mlbalance, method)(scale="none"),
    )
    kept, _ = ours.fit_resample(X, Y)
    corpus = text.with_corpus(Dataset(X[["body"]], Y), ["body"])
    plain.fit_resample(task_of(corpus, 240).blocks()[0], Y)
    assert len(kept) < 240 and kept.equals(X.iloc[plain.sample_indices_])
    assert cli(method.lower(), *table, "out.csv", "--text=body", "--ignore=year").status == 0
    assert pd.read_csv("out.csv").body.tolist() == kept.body.tolist()


@pytest.mark.parametrize(
    "command",
    ["smote --dry-run", "evaluate --method mlmix", "auto --dry-run --method remedial+mlsol"],
)
def test_a_method_that_makes_features_is_refused_with_what_to_use(command, table):
    cli(*command.split(), *table, "--text=body").refused("cannot make a text", "mlros", status=2)


def test_bad_columns_are_refused(table):
    cli("evaluate", *table, "--text=year").refused("'year' holds numbers", status=2)
    cli("evaluate", *table, "--text=bdy").refused("no feature 'bdy'", status=2)
    cli("evaluate", *table, "--method=mlenn:text=body").refused("whole evaluation", status=2)
    cli("evaluate", *table, "--ignore=year").refused("add --text 'body'")


def test_without_the_flag_the_report_names_the_text_and_strict_still_passes(table):
    usual = "evaluate", *table, "--jobs=1", "--folds=2", "--method=lpros", "--strict", "--json"
    without, with_text = cli(*usual).json, cli(*usual, "--text=body").json
    assert "add --text 'body'" in without["verdicts"][0]["text"]
    assert {"dataset": "t.csv", "code": "columns_ignored", "text": "Ignored: 'body'."} in without[
        "preparation"
    ]
    assert (
        "--text" not in json.dumps(with_text) and with_text["verdicts"][0]["finding"] != "no_signal"
    )


@pytest.mark.parametrize(
    ("cells", "is_text"),
    [
        (["The film, again", "so it goes"], True),
        (["这个产品很好", "质量不错啊"], True),
        (["2024-01-02 10:00", "2024-01-03 11:00"], False),
        (["img/a_1.png", "img/b_2.png"], False),
        (['{"source": "web site", "n": 1}', '{"source": "web site", "n": 2}'], False),
    ],
)
def test_sentences_are_told_from_ids_and_dates(cells, is_text):
    assert text.likely_texts(Dataset(pd.DataFrame({"c": cells}), [[1], [0]])) == ["c"] * is_text


@pytest.mark.parametrize(
    "options", ["", "--method mlenn:threshold=0.9+mlros:percentage=100 --group year"]
)
def test_auto_writes_rows_that_its_command_gives_too(options, table):
    usual = "--text=body", "--ignore=year", "--jobs=1", "--metric=recall", "--repeats=2", "--json"
    usual += ("--seed=1",)
    report = cli("auto", *table, "out.csv", *usual, *options.split()).json
    assert report["chosen"] and report["parameters"]["classifier"] == "ridge"
    written = pd.read_csv("out.csv")
    assert len(written) != 240 and set(written.body) <= set(tickets()[0].body)
    for command in report["command"].split("&&"):
        assert cli(*shlex.split(command)[1:]).status == 0
    assert pd.read_csv("out.csv").equals(written)


def test_auto_keeps_a_classifier_that_was_named():
    auto = mlbalance.Auto(text="body", classifier="mlknn", folds=2)
    auto.fit_resample(*tickets())
    assert auto.evaluation_[0].classifier == "mlknn"
