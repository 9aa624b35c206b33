"""`evaluate OUTDIR`"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy

import mlbalance
from tests.evaluation.external.support import (
    CENTROIDS,
    SMOTE,
    by_method,
    index_of,
    scored_experiment,
)
from tests.release.test_stored import STORED
from tests.support import cli

pytestmark = pytest.mark.usefixtures("folder")
METHODS = f"--method={SMOTE}", "--method=lprus"


def test_the_report_is_that_of_running_the_same_program():
    options = "in.arff", "--folds=3", "--repeats=2", *METHODS
    scored_experiment(*options)
    read = cli("evaluate", "out", "--json", "--no-baselines").json
    run = cli("evaluate", *options, "--classifier", CENTROIDS, "--json", "--no-baselines").json
    assert [each["method"] for each in read["results"]] == ["none", SMOTE, "lprus"]
    for ours, theirs in zip(read["results"], run["results"], strict=True):
        for key in "metrics", "labels", "growth", "mean_ir":
            assert ours[key] == theirs[key]
    assert read["verdicts"][0]["finding"] == run["verdicts"][0]["finding"] != "no_signal"


@pytest.mark.parametrize(
    ("options", "test_per_train"),
    [(["--folds=4", "--repeats=2"], 1 / 3), (["--test-size=0.2", "--repeats=5"], 1 / 4)],
)
def test_repeats_get_the_corrected_test_on_the_figures_of_score(options, test_per_train):
    index = scored_experiment("in.arff", *options, "--method=lprus")
    reports = [cli("score", f"out/{e['test']}", f"out/{e['scores']}", "--json").json for e in index]
    plain, method = np.reshape([r["metrics"]["macro_f"] for r in reports], (-1, 2)).T
    found = by_method(cli("evaluate", "out", "--json").json)["lprus"]["metrics"]["macro_f"]
    assert found["folds"] == pytest.approx(method)
    gain, count = method - plain, len(plain)
    t = gain.mean() / np.sqrt(gain.var(ddof=1) * (1 / count + test_per_train))
    assert found["p_corrected"] == pytest.approx(2 * scipy.stats.t.sf(abs(t), count - 1))


def test_the_test_for_a_signal_counts_each_row_as_running_the_program_does(monkeypatch):
    given = []
    monkeypatch.setattr(
        "mlbalance.evaluation.comparison.signal_test",
        lambda of_rows, shares_rows: given.append((sorted(of_rows), shares_rows)) or 0,
    )
    scored_experiment("in.arff", "--folds=3", "--repeats=1")
    cli("evaluate", "out")
    cli(
        "evaluate",
        "in.arff",
        "--folds=3",
        "--method=none",
        "--no-baselines",
        "--classifier",
        CENTROIDS,
    )
    assert given[0] == given[1] and len(given[0][0]) == 400


def test_one_test_part_is_judged_as_with_a_test_file():
    scored_experiment("in.arff", *METHODS)
    assert "paired bootstrap" in cli("evaluate", "out").out
    options = "out/in-train.arff", "--test=out/in-test.arff", "--classifier", CENTROIDS, *METHODS
    read, run = (cli("evaluate", *each, "--json").json for each in (["out"], options))
    for ours, theirs in zip(read["results"], run["results"], strict=True):
        assert ours["metrics"]["macro_f"] == theirs["metrics"]["macro_f"]


def test_only_the_blind_baseline_is_there_and_the_report_says_so():
    scored_experiment("in.arff", "--folds=3", *METHODS)
    report = cli("evaluate", "out", "--json").json
    (blind,) = report["baselines"]
    expected = by_method(cli("evaluate", "in.arff", "--folds=3", "--method=none", "--json").json)
    assert blind["labels"] == expected["blind"]["labels"]
    assert "thresholds and weights are left out" in report["verdicts"][0]["text"]


def test_several_folders_give_ranks_a_diagram_and_a_table():
    for seed in 1, 2:
        scored_experiment(
            "in.arff", "--folds=2", f"--seed={seed}", *METHODS[:seed], outdir=f"f{seed}"
        )
    ran = cli("evaluate", "f1", "f2", "--plot=ranks.svg", "--export=t.tex", "--json")
    (test,) = ran.json["friedman"]
    assert test["datasets"] == 2 and set(test["average_ranks"]) == {"none", SMOTE, "blind"}
    assert "lprus could not run: f1/index.csv does not list it" in ran.err
    assert "Average rank" in Path("t.tex").read_text() and Path("ranks.svg").exists()
    assert cli("evaluate", "f1", "--plot=labels.svg").status == 0
    assert "wildlife (14)" in Path("labels.svg").read_text()


def test_all_missing_scores_are_listed_in_one_error():
    gone = []
    for outdir in "f1", "f2":
        index = scored_experiment("in.arff", "--folds=2", *METHODS, outdir=outdir)
        gone += [Path(outdir, index[line]["scores"]) for line in (1, 4)]
    for path in gone:
        path.unlink()
    cli("evaluate", "f1", "f2").refused("4 training files", *map(str, gone))
    chosen = cli("evaluate", "f1", "f2", "--method=lprus", "--json").json
    assert [each["method"] for each in chosen["results"]] == ["none", "lprus"] * 2


def test_a_faulty_file_of_scores_is_named():
    path = Path("out", scored_experiment("in.arff", "--folds=2", *METHODS)[4]["scores"])
    path.write_text("".join(path.read_text().splitlines(True)[:-1]))
    cli("evaluate", "out").refused(str(path), "199 rows")
    shutil.copy(path, f"{path}.csv")
    path.rename(f"{path}.npy")
    cli("evaluate", "out").refused("keep one")


@pytest.mark.parametrize("from_windows", [False, True])
def test_a_folder_of_the_fourth_release_is_read(from_windows):
    """Its files have no record, and each has only its own tags."""
    shutil.copytree(STORED / "0.4.0/experiment", "out")
    rng, expected = np.random.default_rng(0), []
    for line in index_of("out"):
        train, test = (mlbalance.read(f"out/{line[p]}", tags="topics") for p in ("train", "test"))
        scores = pd.DataFrame(
            rng.random((len(test), len(train.label_names))), columns=train.label_names
        )
        scores.to_csv(Path("out", line["train"]).with_suffix(".scores"), index=False, header=False)
        expected.append(mlbalance.score(test, scores).metrics["micro_f"])
    if from_windows:
        index = Path("out/index.csv")
        index.write_text(index.read_text().replace("/", "\\"), "utf-8-sig", newline="\r\n")
    results = cli("evaluate", "out", "--tags=topics", "--json").json["results"]
    found = np.transpose([each["metrics"]["micro_f"]["folds"] for each in results])
    assert found.ravel() == pytest.approx(expected)


def test_a_class_that_the_index_names_is_not_imported(monkeypatch):
    scored_experiment("in.arff", "--folds=2", "--method=lprus")
    Path("planted.py").write_text("open('imported', 'w')")
    monkeypatch.syspath_prepend(".")
    index = Path("out/index.csv")
    index.write_text(index.read_text().replace(",lprus,", ",planted.Method,"))
    assert "planted.Method" in cli("evaluate", "out").out and not Path("imported").exists()


def test_what_does_not_fit_a_folder_is_refused():
    scored_experiment("in.arff", "--folds=2", "--method=lprus")
    for option in "--folds=2", "--classifier=br", "--test=in.arff", "--scale=none":
        cli("evaluate", "out", option).refused(option.split("=")[0], "folder", status=2)
    cli("evaluate", "out", "in.arff").refused("not both", status=2)
    cli("evaluate", "out", "--method=mlenn").refused("lists the method 'mlenn'", status=2)
    cli("evaluate", "out", "--export=out/index.csv").refused("is an input")
    cli("split", "in.arff", "plain")
    cli("evaluate", "plain").refused("no index.csv", "--method or --repeats")
    index = Path("out/index.csv")
    lines = index.read_text().splitlines(True)
    index.write_text("".join(lines[:-1]))
    cli("evaluate", "out").refused("index.csv", "same methods")
    index.write_text("".join(lines) + "1,2\n")
    cli("evaluate", "out").refused("index.csv, line 6")


def test_a_folder_of_parquet_files_is_a_data_set_unless_split_has_indexed_it():
    Path("shards").mkdir()
    cli("convert", "in.arff", "shards/a.parquet")
    Path("shards/index.csv").write_text("file,rows\na.parquet,400\n")
    assert "under mlknn" in cli("evaluate", "shards", "--folds=2", "--method=none", "--jobs=1").out
    assert "mlbalance evaluate out" in cli("split", "shards", "out", "--repeats=2").out
    cli("evaluate", "out").refused("shards-train.scores")


def test_split_does_not_change_the_rows_under_saved_scores():
    options = "in.arff", "--folds=2", "--method=lprus"
    scored_experiment(*options)
    before = cli("evaluate", "out", "--json").json
    cli("split", *options, "--seed=1", "out").refused("in-train.scores", "remove those scores")
    assert cli("split", *options, "--method=mlros", "out").status == 0
    assert cli("evaluate", "out", "--method=lprus", "--json").json == before


def test_the_scores_may_have_an_encoding_of_their_own():
    index = scored_experiment("in.arff", "--folds=2", "--method=lprus")
    expected = cli("evaluate", "out", "--json").json
    for path in (Path("out", line["scores"]) for line in index):
        path.write_text(path.read_text(), "utf-16")
    cli("evaluate", "out").refused("in-train.scores", "--scores-encoding")
    assert cli("evaluate", "out", "--scores-encoding=utf-16", "--json").json == expected
    cli("evaluate", "in.arff", "--scores-encoding=utf-16").refused("folder", status=2)
