"""Thresholds that were tuned on a hierarchy give each label with its ancestors."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mlbalance
from mlbalance import Thresholds
from tests.support import cli, dataset

NAMES, PARENTS = ["cat", "tree", "animal", "kitten"], {"cat": "animal", "kitten": "cat"}
RNG = np.random.default_rng(0)
DEPTH = RNG.integers(4, size=300)
Y = np.column_stack([DEPTH > 1, RNG.random(300) < 0.3, DEPTH > 0, DEPTH > 2]).astype(int)
SCORES = pd.DataFrame(np.clip(RNG.normal(0.35 + 0.3 * Y, 0.2), 0, 1), columns=NAMES)
TRUTH = dataset(RNG.random((300, 1)), Y, ["x"], NAMES, parents=[2, -1, -1, 0])


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mlbalance.write(TRUTH, "truth.arff")
    SCORES.to_csv("s.csv", index=False)


def plainly(thresholds):
    chosen = thresholds.values <= SCORES
    chosen["cat"] |= chosen["kitten"]
    chosen["animal"] |= chosen["cat"]
    return chosen.to_numpy().astype(int)


def test_predict_score_and_the_report_all_give_the_ancestors():
    report = cli("thresholds", "truth.arff", "s.csv", "t.json", "--json").json
    tuned = Thresholds.load("t.json")
    expected = plainly(tuned)
    assert tuned.parents == PARENTS and (expected != (tuned.values <= SCORES)).any(axis=None)
    assert (tuned.predict(SCORES) == expected).all()
    cli("predict", "s.csv", "out.arff", "--thresholds=t.json")
    written = mlbalance.read("out.arff")
    assert (expected == written.Y).all() and written.parents.tolist() == [2, -1, -1, 0]
    scored = cli("score", "truth.arff", "s.csv", "--thresholds=t.json", "--json").json
    for each in report, scored:
        assert [label["predicted"] for label in each["labels"]] == expected.sum(axis=0).tolist()
    untuned = cli("score", "truth.arff", "s.csv", "--json").json["metrics"]
    assert report["before"]["macro_f"] == untuned["macro_f"]


def test_the_figures_to_expect_count_the_ancestors_too():
    mlbalance.write(mlbalance.Dataset(TRUTH.X, Y, ["x"], NAMES), "flat.arff")
    nested, flat = (
        {
            n["name"]: n["expected_recall"]
            for n in cli("thresholds", t, "s.csv", "--json").json["labels"]
        }
        for t in ("truth.arff", "flat.arff")
    )
    assert nested["animal"] > flat["animal"] and nested["kitten"] == flat["kitten"]


def test_a_child_that_the_truth_lacks_still_brings_its_parent():
    tuned = mlbalance.tune_thresholds(TRUTH, SCORES)
    report = mlbalance.score(pd.DataFrame(Y, columns=NAMES)[["animal", "tree"]], SCORES, tuned)
    assert report.labels[0]["predicted"] == plainly(tuned)[:, 2].sum()


def test_a_compared_model_keeps_its_hierarchy_in_another_order():
    tuned = mlbalance.tune_thresholds(TRUTH, SCORES)
    other = Thresholds(NAMES[1:] + NAMES[:1], np.roll(tuned.values, -1), parents=PARENTS)
    found = mlbalance.compare(TRUTH, {"a": SCORES, "b": SCORES}, {"a": tuned, "b": other})
    assert found.reports["a"].metrics == pytest.approx(found.reports["b"].metrics)


def test_tuned_thresholds_take_the_hierarchy_of_a_dataset():
    model = mlbalance.TunedThresholds(mlbalance.MLkNN(), 2).fit(SCORES, TRUTH)
    assert model.thresholds_.parents == PARENTS


def test_a_file_with_no_parents_applies_as_it_did():
    Thresholds(NAMES, [0.5] * 4).save("flat.json")
    assert "parent" not in Path("flat.json").read_text()
    scored = cli("score", "truth.arff", "s.csv", "--thresholds=flat.json", "--json").json
    assert [label["predicted"] for label in scored["labels"]] == (SCORES >= 0.5).sum().tolist()


@pytest.mark.parametrize("parents", [{"a": "b", "b": "a"}, {"a": "a"}, {"a": "z"}])
def test_parents_that_are_no_tree_are_refused(parents):
    labels = [{"name": name, "threshold": 0.5, "parent": parents.get(name)} for name in "ab"]
    Path("bad.json").write_text(json.dumps({"format": 1, "labels": labels}))
    cli("predict", "s.csv", "out.csv", "--thresholds=bad.json").refused("bad.json", "parent")
