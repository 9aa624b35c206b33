import shlex
import sys

import numpy as np
import pytest

from tests.support import CASES, SAMPLES, arff_file, cli, process

METRICS = ["hamming_loss", "macro_f", "micro_f", "g_mean", "recall", "accuracy"]


def evaluate(*arguments):
    return cli("evaluate", "--jobs=1", *arguments)


def test_the_default_comparison_as_json(folder):
    results = evaluate("in.arff", "--json").json["results"]
    methods = ["none", "smote:strategy=UG,percentage=100", "mlenn", "lprus"]
    assert [each["method"] for each in results] == methods
    for each in results:
        assert (each["dataset"], each["classifier"]) == ("in.arff", "mlknn")
        assert list(each["metrics"]) == METRICS
        for score in each["metrics"].values():
            assert list(score) == ["mean", "sd", "folds", "p_value"] and len(score["folds"]) == 10
            assert (score["p_value"] is None) == (each["method"] == "none")


def test_the_verdict_gives_a_command_that_applies_the_winner(folder):
    (folder / "in.arff").rename("my data.arff")
    method = "smote:percentage=100,gap=row"
    options = ["--seed=3", "--ignore=camera", "--label-count=-6"]
    shown = evaluate("my data.arff", "--method", method, *options).out
    assert f"Verdict: {method} raised macro-F" in shown
    _, *command = shlex.split(shown.splitlines()[-1])
    parameters = cli(*command, "--json").json["parameters"]
    expected = {"percentage": 100, "gap": "row", "seed": 3, "ignore": ["camera"]}
    assert {key: parameters[key] for key in expected} == expected
    assert (folder / "my data-smote.arff").exists()


def test_the_verdict_says_when_nothing_helped(folder):
    assert "nothing clearly helped" in evaluate("in.arff", "--method=lprus:percentage=0").out


def test_a_method_that_cannot_run_does_not_end_the_run(tmp_path):
    path = arff_file(tmp_path, ["x real"], [f"{at},1,{int(at < 6)}" for at in range(20)])
    arguments = [path, "--method=smote:strategy=PG", "--method=lprus", "--folds=2"]
    _, failed, ran = evaluate(*arguments, "--json").json["results"]
    assert "PG can raise no label" in failed["error"] and not failed["metrics"] and ran["metrics"]
    shown = evaluate(*arguments)
    assert shown.status == 0 and "cannot run" in shown.out and "could not run" in shown.err


def test_several_sets_get_average_ranks():
    arguments = [*sorted(SAMPLES.glob("*.arff")), "--method=lprus", "--folds=3"]
    report = evaluate(*arguments, "--json").json
    means = [each["metrics"]["hamming_loss"]["mean"] for each in report["results"]]
    lead = np.sign(np.subtract(means[1::2], means[::2])).mean() / 2  # of none, as less is better
    ranks = [each["average_rank"] for each in report["ranks"] if each["metric"] == "hamming_loss"]
    assert ranks == [1.5 - lead, 1.5 + lead]
    assert "Average rank over 2 cases" in evaluate(*arguments).out


def test_any_number_of_jobs_gives_the_same_report(folder):
    arguments = ["in.arff", "--folds=3", "--json", "--classifier=mlknn", "--classifier=br"]
    assert process("evaluate", *arguments, "--jobs=2").json == evaluate(*arguments).json


def test_rows_with_missing_labels_are_left_out_with_a_warning():
    ran = evaluate(CASES / "missing-labels/data.arff", "--folds=2")
    assert ran.status == 0 and "with missing labels" in ran.err


@pytest.mark.parametrize("classifier", ["mlloc", "br", "clr", "rakel"])
def test_without_scikit_learn_it_says_how_to_install_it(folder, monkeypatch, classifier):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    evaluate("in.arff", "--classifier", classifier).refused("pip install", "[eval]")
