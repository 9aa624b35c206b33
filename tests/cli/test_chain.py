"""After one command with flags, the next ones need none, and do what the flags would."""

import os
import random
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mlbalance
from mlbalance.cli.reports.recipes import Recipes
from mlbalance.cli.run import Run
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.writing import Outputs
from tests.support import COMMAND, HANG, cli, forget, posix_only, snapshot

FLAGS = "--tags=topics", "--text=text", "--group=site"
TRAIN = "parts/visits-train.csv"
QUICK = "--folds=3", "--jobs=1", "--json"


@pytest.fixture(autouse=True)
def visits(tmp_path, monkeypatch):
    """Nothing but --group shows that `site` is a group."""
    monkeypatch.chdir(tmp_path)
    rng, rows = random.Random(0), []
    for row in range(240):
        topics = [
            name
            for name, share in [("cough", 0.6), ("fever", 0.3), ("rash", 0.1)]
            if rng.random() < share
        ]
        words = " ".join(
            [*topics, *rng.choices(["mild", "since", "monday", "child", "worse"], k=4)]
        )
        rows.append((10 * (row % 16), f"{words} {row}", rng.random(), "|".join(topics)))
    pd.DataFrame(rows, columns=["site", "text", "x", "topics"]).to_csv("visits.csv", index=False)
    assert cli("split", *FLAGS, "visits.csv", "parts").status == 0


def save_scores(truth):
    data = mlbalance.read(truth)
    noise = np.random.default_rng(0).random(data.Y.shape)
    pd.DataFrame(0.4 * data.Y + 0.6 * noise, columns=data.label_names).to_csv("s.csv", index=False)


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        (["evaluate", *QUICK, TRAIN], FLAGS),
        (["evaluate", "--jobs=1", "--json", TRAIN, "--test=parts/visits-test.csv"], FLAGS),
        (["auto", *QUICK, "--dry-run", TRAIN], FLAGS),
        (["split", "--json", TRAIN, "again"], FLAGS),
        (["split", "--json", "--folds=2", "--method=mlenn", TRAIN, "again"], FLAGS),
        (["mlenn", "--json", "--dry-run", TRAIN], [*FLAGS[:2], "--ignore=site"]),
        (["suspects", "--json", TRAIN], [*FLAGS[:2], "--ignore=site"]),
        (["thresholds", "--json", TRAIN, "s.csv"], FLAGS[::2]),
        (["score", "--json", TRAIN, "s.csv"], FLAGS[::2]),
    ],
)
def test_a_record_does_what_its_flags_would(command, flags):
    def result(report):
        for verdict in report.get("verdicts", []) + report.get("evaluation", {}).get(
            "verdicts", []
        ):
            del verdict["recipes"]
        return {key: value for key, value in report.items() if key not in ("parameters", "command")}

    save_scores(TRAIN)
    recorded = cli(*command).json
    forget(Path(TRAIN))
    assert result(recorded) == result(cli(*command, *flags).json)


def test_the_first_line_says_what_the_record_gave():
    line = "Used the record parts/.visits-train.csv.mlbalance"
    assert cli("stats", TRAIN).out.startswith(f"{line}: --tags topics --text text --group site\n")
    both = cli("stats", "--tags=topics", TRAIN, "parts/visits-test.csv").out
    assert both.startswith(f"{line}, and likewise for 1 more file: --text text --group site\n")
    assert cli("split", "--no-group", TRAIN, "again").out.startswith(
        f"{line}: --tags topics --text text\n"
    )


def test_a_new_row_never_has_a_group_between_two():
    assert cli("smote", "--percentage=100", TRAIN, "more.arff").status == 0
    more = mlbalance.read("more.arff")
    assert len(more) > 200 and not (more.X[:, 0] % 10).any()
    assert (more.schema.roles.group, more.schema.roles.text) == ("site", ("text",))


def test_a_flag_wins_and_is_recorded_in_its_turn():
    cli("split", "--no-group", TRAIN, "again")
    train, test = (pd.read_csv(f"again/visits-train-{part}.csv") for part in ("train", "test"))
    assert set(train.site) & set(test.site)
    roles = mlbalance.read("again/visits-train-train.csv").schema.roles
    assert (roles.group, roles.no_group, roles.text) == (None, True, ("text",))


@pytest.mark.parametrize("flag", ["--ignore=text", "--method=smote"])
def test_a_recorded_text_gives_way_to_a_flag_that_rules_it_out(flag):
    report = cli("evaluate", *QUICK, "--no-baselines", flag, TRAIN).json
    assert (report["results"][0]["classifier"], report["parameters"]["text"]) == ("mlknn", [])


def test_a_stop_that_rests_on_the_record_names_it():
    cli("split", "--folds=20", TRAIN, "again").refused("12 groups", ".visits-train.csv.mlbalance")


@pytest.mark.parametrize("format", ["libsvm", "fasttext"])
def test_a_group_that_the_format_cannot_hold_is_not_forgotten(format):
    cli("split", *FLAGS, "--to", format, "visits.csv", "other")
    test, train = sorted(Path("other").glob("visits-*"))
    cli("split", train, "again").refused("'site'", train.name + ".mlbalance", "--no-group")
    assert cli("evaluate", "--jobs=1", "--method=none", train, "--test", test).status == 0


def test_suggested_commands_leave_out_what_is_recorded():
    run = Run(ReadOptions(tags=("topics",)), Outputs(), False, False, False)
    chain = mlbalance.MLeNN(text="text"), mlbalance.MLROS()
    assert Recipes(run, run.read(TRAIN), TRAIN, ["site"]).command(chain) == (
        f"mlbalance mlenn {TRAIN} parts/visits-train-mlenn.csv && "
        "mlbalance mlros parts/visits-train-mlenn.csv parts/visits-train-mlenn-mlros.csv"
    )
    assert Recipes(run, run.read("visits.csv"), "visits.csv", ["site"]).command(chain) == (
        "mlbalance mlenn --ignore site --text text --tags topics visits.csv visits-mlenn.csv && "
        "mlbalance mlros visits-mlenn.csv visits-mlenn-mlros.csv"
    )


@pytest.mark.parametrize(
    ("scores", "labels"),
    [
        ("a,c\n.9,.1\n.2,.7\n", "ac"),
        ("a,b,c\n.9,.3,.1\n.2,.4,.7\n", "abc"),
        (".9,.3,.1\n.2,.4,.7\n", "abc"),
    ],
)
def test_a_tag_that_a_part_lacks_needs_no_scores_but_keeps_its_place(scores, labels):
    Path("all.csv").write_text("x,t\n1,a\n2,c\n3,b\n")
    cli("convert", "--tags=t", "all.csv", "part.csv")
    Path("part.csv").write_text("x,t\n1,a\n2,c\n")
    Path("s.csv").write_text(scores)
    report = cli("score", "--json", "part.csv", "s.csv").json
    assert "".join(label["name"] for label in report["labels"]) == labels
    assert report["metrics"]["micro_f"] == 1


def test_python_follows_the_record_and_passes_it_on():
    data = mlbalance.read(TRAIN)
    sites = data.X[:, 0]
    for train, test in mlbalance.split(data), next(mlbalance.MultiLabelKFold(3).split(data)):
        assert not set(sites[train]) & set(sites[test])
    assert mlbalance.evaluate(data, folds=3, n_jobs=1)[0].classifier == "ridge"
    assert not (mlbalance.SMOTE(percentage=50).fit_resample(data)[0][:, 0] % 10).any()
    mlbalance.write(data, "copy.parquet")
    assert "--text text --group site" in cli("stats", "copy.parquet").out


@pytest.mark.parametrize("then", [None, mlbalance.LPRUS()])
@pytest.mark.parametrize("container", [np.array, pd.DataFrame])
def test_python_refuses_an_oversamplers_output(container, then):
    data = mlbalance.read(TRAIN)
    X, Y = mlbalance.SMOTE(percentage=50).fit_resample(container(data.X), container(data.Y))
    X, Y = then.fit_resample(X, Y) if then else (X, Y)
    for refusing in (
        lambda: mlbalance.evaluate(mlbalance.Dataset(X, Y)),
        lambda: mlbalance.MultiLabelKFold().split(X, Y.copy()),
        lambda: mlbalance.MultiLabelKFold().split(X.copy(), Y),
        lambda: mlbalance.split(Y),
    ):
        with pytest.raises(mlbalance.DataError, match=r"an oversampler made .* no_group=True"):
            refusing()
    assert len(list(mlbalance.MultiLabelKFold(no_group=True).split(X, Y))) == 5
    mlbalance.write(mlbalance.Dataset(X, Y), "more.csv")
    again = mlbalance.read("more.csv")
    with pytest.raises(mlbalance.DataError, match="an oversampler made"):
        mlbalance.MultiLabelKFold().split(again.X, again.Y)


# Two runs at once


def meanwhile(monkeypatch, *command):
    """Another run starts and ends while this one is writing its first file."""
    real = os.fsync

    def fsync(descriptor):
        monkeypatch.setattr(os, "fsync", real)
        subprocess.run([*COMMAND, *command], check=True, capture_output=True, timeout=HANG)

    monkeypatch.setattr(os, "fsync", fsync)


@pytest.mark.parametrize("experiment", [[], ["--repeats=1"]])
def test_a_split_stops_if_another_has_filled_its_folder_meanwhile(monkeypatch, experiment):
    arguments = *FLAGS, *experiment, "visits.csv"
    meanwhile(monkeypatch, "split", "--folds=4", *arguments, "out")
    cli("split", "--folds=3", *arguments, "out").refused("another split")
    cli("split", "--folds=4", *arguments, "alone")
    assert sorted(snapshot(Path("out")).values()) == sorted(snapshot(Path("alone")).values())


def test_a_run_stops_if_another_has_taken_its_xml_meanwhile(monkeypatch):
    meanwhile(monkeypatch, "convert", "--drop-label=rash", TRAIN, "out.arff.gz")
    cli("convert", TRAIN, "out.arff").refused("out.xml belongs to out.arff.gz")


def test_runs_with_files_of_their_own_share_a_folder(monkeypatch):
    meanwhile(monkeypatch, "convert", TRAIN, "other.arff")
    assert cli("convert", TRAIN, "out.arff").status == 0


@posix_only
def test_files_are_put_in_place_under_a_lock_that_leaves_no_trace(monkeypatch):
    import fcntl

    real, was_locked = Path.replace, []

    def replace(*arguments):
        with Path("out/.mlbalance-lock").open("rb") as lock, pytest.raises(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        was_locked.append(True)
        return real(*arguments)

    monkeypatch.setattr(Path, "replace", replace)
    assert cli("split", TRAIN, "out").status == 0
    assert len(was_locked) == len(list(Path("out").iterdir())) == 4
