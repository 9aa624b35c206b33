import csv
import os
import shlex
import shutil
import subprocess
import sys
import time
from dataclasses import asdict

import numpy as np
import pytest
import scipy.stats

import mlbalance
from tests.support import CASES, COMMAND, HANG, ROOT, SAMPLES, arff_file, cli, posix_only, process

METRICS = ["hamming_loss", "macro_f", "micro_f", "g_mean", "recall", "accuracy"]
METRICS += ["macro_auc", "macro_ap", "ranking_loss", "one_error", "coverage", "subset_accuracy"]
METRICS += ["rare_f"]
SCORE = ["mean", "sd", "folds", "p_value", "pooled", "p_corrected", "p_blind"]
HOSTILE = r"=$a_b^c%d&e#{f}~\\g<[red]"


def evaluate(*arguments):
    return cli("evaluate", "--jobs=1", *arguments)


def test_the_default_comparison_as_json(folder):
    report = evaluate("in.arff", "--json").json
    results, baselines, (verdict,) = report["results"], report["baselines"], report["verdicts"]
    assert [each["method"] for each in baselines] == ["blind", "thresholds", "weights"]
    assert list(verdict)[:6] == ["dataset", "classifier", "metric", "method", "text", "best"]
    best = max(results + baselines, key=lambda each: each["metrics"]["macro_f"]["mean"])
    assert verdict["best"] == best["method"]
    methods = ["none", "smote:strategy=UG,percentage=100", "mlenn", "lprus", "mlmix"]
    assert [each["method"] for each in results] == methods
    for each in results + baselines:
        assert (each["dataset"], each["classifier"]) == ("in.arff", "mlknn")
        assert list(each["metrics"]) == METRICS
        for score in each["metrics"].values():
            assert list(score) == SCORE and len(score["folds"]) == 10
            assert (score["p_value"] is None) == (each["method"] == "none")


def test_the_verdict_gives_a_command_that_applies_the_winner(folder):
    (folder / "in.arff").rename("my data.arff")
    method = "smote:percentage=100,gap=row"
    options = ["--seed=5", "--ignore=camera", "--label-count=-6", "--no-baselines"]
    shown = evaluate("my data.arff", "--method", method, *options).out
    assert f"Verdict: {method} raised macro-F" in shown
    _, *command = shlex.split(shown.splitlines()[-1])
    parameters = cli(*command, "--json").json["parameters"]
    expected = {"percentage": 100, "gap": "row", "seed": 5, "ignore": ["camera"]}
    assert {key: parameters[key] for key in expected} == expected
    assert (folder / "my data-smote.arff").exists()


def test_the_verdict_says_when_nothing_helped(folder):
    assert (
        "Nothing clearly helped"
        in evaluate("in.arff", "--method=lprus:percentage=0", "--no-baselines").out
    )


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
    means = [each["metrics"]["macro_f"]["mean"] for each in report["results"]]
    p_value = scipy.stats.wilcoxon(means[1::2], means[::2]).pvalue
    assert report["friedman"][0]["wilcoxon"]["lprus"] == p_value
    shown = [line.split()[:2] for line in evaluate(*arguments).out.splitlines()]
    for name, rank in report["friedman"][0]["average_ranks"].items():
        assert shown.count([name, f"{rank:.2f}"]) == 1


def test_any_number_of_jobs_gives_the_same_report(folder):
    arguments = ["in.arff", "--folds=3", "--json", "--classifier=mlknn", "--classifier=br"]
    assert process("evaluate", *arguments, "--jobs=2").json == evaluate(*arguments).json


def test_the_report_counts_the_unknown_cells():
    ran = evaluate(CASES / "missing-labels/data.arff", "--folds=2", "--strict")
    assert ran.status == 0 and "None is scored" in ran.out


@pytest.mark.parametrize("classifier", ["mlloc", "br", "cc", "clr", "rakel"])
def test_without_scikit_learn_it_says_how_to_install_it(folder, monkeypatch, classifier):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    evaluate("in.arff", "--classifier", classifier).refused("pip install", "[eval]")


def test_the_default_run_needs_no_extra(folder, monkeypatch):
    for name in ("sklearn", "matplotlib", "distributed", "pandas"):
        monkeypatch.setitem(sys.modules, name, None)
    assert "thresholds" in evaluate("in.arff", "--folds=2", "--export=table.csv").out


@pytest.mark.parametrize(
    ("option", "keyword"),
    [
        ("--seed=4", {"random_state": 4}),
        ("--scale=none", {"scale": "none"}),
        ("--ignore=warmth", {"ignore": ["warmth"]}),
        ("--group=brightness", {"group": "brightness"}),
        ("--repeats=2", {"repeats": 2}),
    ],
)
def test_an_option_changes_the_results_as_its_keyword_does(folder, option, keyword):
    def in_python(**keyword):
        data = mlbalance.read("in.arff")
        return [asdict(r) for r in mlbalance.evaluate(data, methods=["mlsol"], folds=2, **keyword)]

    found = evaluate("in.arff", "--method=mlsol", "--folds=2", option, "--json").json["results"]
    assert found == in_python(**keyword) != in_python()


def test_the_default_report_fits_80_columns_and_shows_the_results(folder):
    lines, report = evaluate("in.arff").out.splitlines(), evaluate("in.arff", "--json").json
    assert max(map(len, lines)) <= 80
    smote, f = report["results"][1], report["results"][1]["metrics"]["macro_f"]
    figures = (
        f"{smote['growth']:.2f}x",
        f"{smote['mean_ir']:.2f}",
        f"{f['pooled']:.3f}±{f['sd']:.3f}",
    )
    assert [smote["method"], *figures] in [line.split()[:4] for line in lines]


def test_the_metrics_are_the_columns_and_the_first_decides(folder):
    arguments = ["in.arff", "--folds=3", "--metric=one-error", "--metric=recall"]
    assert evaluate(*arguments).out.splitlines()[1].split()[3:] == ["one-error", "macro-recall"]
    assert evaluate(*arguments, "--json").json["verdicts"][0]["metric"] == "one_error"


def test_it_says_what_cannot_be_tested_and_prints_no_nan(tmp_path):
    rows = [f"{at},{int(at == 0)},0" for at in range(6)]
    path = arff_file(tmp_path, ["x real"], rows)
    ran = evaluate(path, "--folds=3", "--classifier=mlknn", "--classifier=tram", "--method=none")
    assert ran.status == 0 and "nan" not in ran.out.replace(str(path), "").lower()
    report = evaluate(path, "--folds=3", "--method=none", "--json").json["results"][0]
    assert (
        report["metrics"]["recall"]["folds"].count(None) == 2 and report["labels"][1]["f"] is None
    )
    ran = evaluate(SAMPLES / "photos.arff", SAMPLES / "tickets.arff", "--folds=2")
    assert "cannot reach significance" in ran.out and "Friedman's p is" in ran.out


def test_a_test_file_replaces_the_folds_and_is_pointed_to(folder):
    cli("split", "in.arff", ".")
    report = evaluate("in-train.arff", "--test=in-test.arff", "--method=lprus", "--json").json
    train, test = mlbalance.read("in-train.arff"), mlbalance.read("in-test.arff")
    exact = report["results"][0]["metrics"]["subset_accuracy"]["folds"]
    assert exact == [mlbalance.MLkNN().fit(train).score(test, test.Y)]
    assert "--test" in evaluate("in-train.arff", "in-test.arff", "--folds=2").err
    evaluate("in-train.arff", "--test", SAMPLES / "tickets.arff").refused("tickets", "not those")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--test other.arff --folds 3", "not both"),
        ("--test a.arff --test b.arff", "once for each"),
        ("--test in.arff", "itself"),
        ("--metric f1", "macro_f"),
        ("--export table.xlsx", ".csv or .tex"),
        ("--plot plot.gif", ".png, .svg or .pdf"),
        ("--group nobody", "'nobody'"),
        ("--method remedial+smoke", "no method 'smoke'"),
        ("--classifier no.such.Class", "cannot import"),
    ],
)
def test_bad_options_are_refused(folder, options, words):
    evaluate("in.arff", *options.split()).refused(words, status=2)


def test_a_class_in_the_current_folder_reaches_the_workers(folder):
    shutil.copy(ROOT / "tests/evaluation/own.py", "mine.py")
    command = [sys.executable, "-P", *COMMAND[1:], "evaluate", "in.arff", "--jobs=2", "--folds=2"]
    done = subprocess.run([*command, "--method=mine.Repeat:times=3"], capture_output=True)
    assert b"3.00x" in done.stdout, done.stderr


def test_the_command_for_a_chain_runs_its_steps(folder):
    chain = "--method=lprus:percentage=0+smote:percentage=100,gap=row"
    shown = evaluate("in.arff", chain, "--seed=3", "--ignore=camera", "--no-baselines").out
    for command in shown.splitlines()[-1].split("&&"):
        report = cli(*shlex.split(command)[1:], "--json").json
    assert "in-lprus.arff in-lprus-smote.arff" in command
    assert (report["before"]["instances"], report["added"]) == (400, 400)


@pytest.fixture
def hostile(folder):
    """A file whose name, and one of whose labels, would be markup if taken as such."""
    name = HOSTILE.replace("\\", "").replace("<", "")
    text = (folder / "in.arff").read_text().replace("snow", f"'{HOSTILE}'")
    (folder / f"{name}.arff").write_text(text.replace("@relation photos", "@relation 'p: -C -6'"))
    return f"{name}.arff"


def test_the_csv_has_a_line_for_each_result_and_metric(folder, hostile):
    report = evaluate(hostile, "--folds=2", "--classifier=tram", "--export=t.csv", "--json").json
    with (folder / "t.csv").open() as file:
        rows = {(row["method"], row["metric"]): row for row in csv.DictReader(file)}
    assert len(rows) == 8 * 13 and rows["none", "recall"]["dataset"] == "'" + hostile
    score = report["results"][2]["metrics"]["macro_ap"]
    assert all(
        float(rows["mlenn", "macro_ap"][key]) == score[key] for key in SCORE if key != "folds"
    )
    assert "no class weights" in rows["weights", "recall"]["error"]


def test_each_label_is_in_the_json_the_csv_and_the_report(folder):
    usual = "in.arff", "--folds=3", "--method=mlros", "--export=t.csv"
    report = evaluate(*usual, "--per-label", "--json").json
    with (folder / "t.csv").open() as file:
        cells = {(row["method"], row["label"], row["metric"]): row for row in csv.DictReader(file)}
    minority = mlbalance.read("in.arff").measures.minority
    for result in report["results"] + report["baselines"][1:]:
        labels, pooled = result["labels"], {k: v["pooled"] for k, v in result["metrics"].items()}
        for key, metric in [("f", "macro_f"), ("recall", "recall"), ("ap", "macro_ap")]:
            assert np.mean([label[key] for label in labels]) == pytest.approx(pooled[metric])
            assert float(cells[result["method"], "snow", key]["pooled"]) == labels[4][key]
        assert np.mean([label["f"] for label in labels], where=minority) == pytest.approx(
            pooled["rare_f"]
        )
    snow = report["results"][1]["labels"][4]
    line = ["snow", "13", *(f"{snow[key]:.3f}" for key in ("precision", "recall", "f", "ap"))]
    assert line in [line.split() for line in evaluate(*usual, "--per-label").out.splitlines()]
    assert "snow" not in evaluate(*usual).out + (folder / "t.csv").read_text()


def test_over_several_sets_the_latex_is_one_table_with_ranks_and_plots_can_be_pdf(folder):
    methods = "--method=smote:percentage=100", "--method=lprus", "--folds=2", "--json"
    files = "--export=t.tex", "--export=t.csv", "--plot=ranks.pdf"
    report = evaluate("in.arff", SAMPLES / "tickets.arff", *methods, *files).json
    table, (test,) = (folder / "t.tex").read_text(), report["friedman"]
    rows = {
        line.split(" & ")[0]: line.split(" & ")[1:] for line in table.splitlines() if "&" in line
    }
    assert list(rows) == ["Data set", "in", "tickets", "Average rank"] and table.count("begin") == 1
    assert rows["Data set"][:4] == ["none", "smote", "lprus", "blind"]
    assert all(
        f"{rank:.2f}" in cell
        for rank, cell in zip(test["average_ranks"].values(), rows["Average rank"], strict=True)
    )
    best = [*rows["Data set"]][[r"\mathbf" in cell for cell in rows["in"]].index(True)]
    assert report["verdicts"][0]["best"].startswith(best.strip(" \\"))
    assert f"p is {test['p_value']:.3g}" in table and "smote is smote:percentage=100" in table
    first = (folder / "ranks.pdf").read_bytes()
    assert (
        first.startswith(b"%PDF") and b"CreationDate" not in first and (folder / "t.csv").exists()
    )


def test_the_latex_table_keeps_names_as_text_and_marks_the_best(folder, hostile):
    options = ["--folds=2", "--metric=hamming_loss", "--export=t.tex", "--json"]
    report = evaluate(hostile, *options).json
    table = (folder / "t.tex").read_text()
    assert r"=\$a\_b\textasciicircum{}c\%d\&e\#\{f\}\textasciitilde{}g{[}red] under" in table
    losses = [r["metrics"]["hamming_loss"]["mean"] for r in report["results"] + report["baselines"]]
    assert rf"\mathbf{{{min(losses):.3f}}}" in table and rf"${max(losses):.3f} \pm" in table


def test_the_plot_shows_labels_for_one_set_and_ranks_for_several(folder, hostile):
    assert evaluate(hostile, "--folds=2", "--plot=one.svg").status == 0
    drawn = (folder / "one.svg").read_text()
    assert all(text in drawn for text in ["=$a_b^c%d", "wildlife", "thresholds", "mlenn"])
    sets = ["in.arff", SAMPLES / "tickets.arff"]
    (test,) = evaluate(*sets, "--folds=2", "--plot=two.svg", "--json").json["friedman"]
    drawn = (folder / "two.svg").read_text()
    assert all(f"{name} ({rank:.2f})" in drawn for name, rank in test["average_ranks"].items())


@posix_only
def test_an_export_never_replaces_an_input(folder):
    (folder / "link.csv").symlink_to("in.arff")
    evaluate("in.arff", "--export=link.csv").refused("never overwritten")


SLEEPER = """
import os, pathlib, time
class Sleeper:
    def fit_resample(self, X, Y):
        pathlib.Path(f"{os.getpid()}.pid").touch()
        time.sleep(7200)
"""


@posix_only
@pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="one core starts no workers")
def test_workers_do_not_outlive_a_killed_parent(folder):
    (folder / "slow.py").write_text(SLEEPER)
    command = [*COMMAND, "evaluate", "in.arff", "--jobs=2", "--folds=2", "--method=slow.Sleeper"]
    parent = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    while len(list(folder.glob("*.pid"))) < 2 and parent.poll() is None:
        time.sleep(0.1)
    parent.kill()
    parent.communicate(timeout=HANG)  # the pipe closes only when every worker has gone
    assert parent.returncode < 0
