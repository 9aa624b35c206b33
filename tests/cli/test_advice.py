"""Following what `evaluate` prints gives about the score that it promised, on new rows."""

import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB

import mlbalance
from mlbalance.evaluation.specs import as_classifier
from tests.support import cli

CLOSE = 0.03


def drawn(rows, seed):
    """Features from 0 to 1, and labels too rare for a plain model to give often."""
    rng = np.random.default_rng(seed)
    X = rng.random((rows, 4))
    return X, (X + 0.25 * rng.normal(size=X.shape) > [0.5, 1, 1.05, 1.1]).astype(int)


X, Y = drawn(4000, 0)
NEW_X, NEW_Y = drawn(12_000, 1)


def macro_f(chosen):
    return f1_score(NEW_Y, chosen, average="macro")


def logistic():
    return OneVsRestClassifier(LogisticRegression())


@pytest.fixture
def train(folder):
    mlbalance.write(mlbalance.Dataset(X, Y, label_names=list("abcd")), "train.csv")


def evaluated(classifier, *options):
    report = cli(
        "evaluate",
        "train.csv",
        "--jobs=1",
        "--folds=5",
        "--json",
        "--classifier",
        classifier,
        *options,
    ).json
    promised = {
        each["method"]: each["metrics"]["macro_f"]["mean"]
        for each in report["results"] + report["baselines"]
        if each["metrics"]
    }
    return report["verdicts"][0], promised


def run(line):
    assert cli(*shlex.split(line)[1:]).status == 0


def test_thresholds_and_a_resampler(train):
    verdict, promised = evaluated("br:base=logistic", "--method=mlmix")
    assert sorted(verdict["advised"]) == ["mlmix", "thresholds"]
    assert min(promised["mlmix"], promised["thresholds"]) > promised["none"] + 4 * CLOSE
    lines = {(each["option"], each["language"]): each["lines"] for each in verdict["recipes"]}

    names = {"mlbalance": mlbalance, "model": logistic(), "X": X, "Y": Y}
    exec("\n".join(lines["thresholds", "python"]), names)
    assert macro_f(names["model"].predict(NEW_X)) == pytest.approx(
        promised["thresholds"], abs=CLOSE
    )

    model = logistic().fit(X[:2500], Y[:2500])
    mlbalance.write(mlbalance.read("train.csv").take(np.arange(2500, 4000)), "validation.csv")
    pd.DataFrame(model.predict_proba(X[2500:]), columns=list("abcd")).to_csv("scores.csv")
    run(*lines["thresholds", "sh"])
    chosen = mlbalance.Thresholds.load("thresholds.json").predict(model.predict_proba(NEW_X))
    assert macro_f(chosen) == pytest.approx(promised["thresholds"], abs=CLOSE)

    run(*lines["mlmix", "sh"])
    mixed = mlbalance.read("train-mlmix.csv")
    chosen = logistic().fit(mixed.X, mixed.Y).predict(NEW_X)
    assert macro_f(chosen) == pytest.approx(promised["mlmix"], abs=CLOSE)


@pytest.mark.parametrize(
    ("classifier", "model"),
    [
        ("br:base=logistic", LogisticRegression()),
        ("sklearn.linear_model.LogisticRegression", LogisticRegression()),
        ("sklearn.naive_bayes.GaussianNB", GaussianNB()),
        ("mlknn:k=20", None),
    ],
)
def test_weights(train, classifier, model):
    _, promised = evaluated(classifier, "--method=none")
    assert promised["weights"] > promised["none"] + 2 * CLOSE
    names = {"mlbalance": mlbalance, "model": model, "X": X, "Y": Y}
    exec("\n".join(as_classifier(classifier).balancing_recipe()), names)
    chosen = np.column_stack([own.predict(NEW_X) for own in names.get("models", [names["model"]])])
    assert macro_f(chosen) == pytest.approx(promised["weights"], abs=CLOSE)


def test_the_report_ends_with_the_recipes_and_pos_weight_is_the_same_weighting(train):
    options = "--classifier=br:base=logistic", "--method=none", "--metric=recall"
    *_, python, _, shell = cli("evaluate", "train.csv", "--jobs=1", *options).out.splitlines()
    assert 'class_weight="balanced"' in python
    labels = cli(*shlex.split(shell)[1:], "--json").json["labels"]
    chosen = [
        LogisticRegression(class_weight={0: 1, 1: label["pos_weight"]}).fit(X, y).predict(NEW_X)
        for label, y in zip(labels, Y.T, strict=True)
    ]
    promised = evaluated("br:base=logistic", "--method=none")[1]["weights"]
    assert macro_f(np.column_stack(chosen)) == pytest.approx(promised, abs=CLOSE)


def test_too_few_folds_give_the_way_to_a_sharper_test_and_a_recipe_to_try(folder):
    options = "--jobs=1", "--method=smote:percentage=100", "--no-baselines", "--seed=2", "--json"
    (verdict,) = cli("evaluate", "in.arff", "--folds=3", *options).json["verdicts"]
    assert verdict["finding"] == "too_few_rows" and "--folds 10 and --repeats 3" in verdict["text"]
    assert [each["option"] for each in verdict["recipes"]] == [verdict["best"]]
    (sharper,) = cli("evaluate", "in.arff", "--folds=10", "--repeats=3", *options).json["verdicts"]
    assert sharper["method"] == verdict["best"]


def test_the_key_speaks_of_auc_only_where_the_table_has_it(folder):
    options = "evaluate", "in.arff", "--jobs=1", "--folds=2", "--method=none", "--no-baselines"
    assert "AUC is the mean" not in cli(*options).out
    assert "AUC is the mean" in cli(*options, "--metric=macro_auc").out


def test_the_report_says_what_was_done_to_the_data(folder):
    def facts(*options):
        report = cli(
            "evaluate", "in.arff", "--jobs=1", "--folds=3", "--method=none", "--json", *options
        ).json
        return {fact["code"]: fact["text"] for fact in report["preparation"]}

    assert list(facts()) == ["features_rescaled", "values_filled"]
    assert "5 columns" in facts()["features_rescaled"]
    assert list(facts("--scale=none", "--ignore=warmth", "--group=camera")) == [
        "columns_ignored",
        "uneven_folds",
    ]
