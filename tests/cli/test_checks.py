"""`stats` on several files, `--require`, `--strict` and shell completion."""

import json
import os
import re
from pathlib import Path

import numpy as np
import pytest
import scipy
from hypothesis import given
from hypothesis import strategies as st

from mlbalance import Thresholds
from mlbalance.cli.app import mlbalance as app
from mlbalance.cli.commands.stats import MEASURES
from mlbalance.evaluation.significance import fisher_test
from mlbalance.resamplers.registry import RESAMPLERS
from tests.support import arff_file, cli, process, snapshot


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arff_file(tmp_path, ["x real"], ["1,1,0"] * 3 + ["2,1,1"], name="old.arff")
    arff_file(tmp_path, ["x real"], ["1,1,1"] * 4 + ["2,0,1"], name="new.arff")
    arff_file(tmp_path, ["x real"], ["1,1,0"], name="lost.arff")
    arff_file(tmp_path, ["x real"], ["1,0,0"], name="none.arff")
    return tmp_path


def test_files_stand_side_by_side_with_the_most_changed_label_first(files):
    lines = [line.split() for line in cli("stats", "old.arff", "new.arff").out.splitlines()]
    assert ["Measure", "old.arff", "new.arff"] in lines and ["MeanIR", "2.500", "1.125"] in lines
    assert lines[-4:-2] == [
        ["b", "25.00%", "100.00%", "75.00", "0.095"],
        ["a", "100.00%", "80.00%", "20.00", "1.000"],
    ]
    report = cli("stats", "old.arff", "new.arff", "--json").json
    assert report["datasets"] == [cli("stats", f, "--json").json for f in ("old.arff", "new.arff")]
    # Of the 84 ways to place the three rows without b, 4 put them all in the first file, and no
    # other way is as unlikely. Holm's correction doubles that, for two labels.
    first = {"name": "b", "shares": [0.25, 1], "difference": 0.75, "p_value": pytest.approx(8 / 84)}
    assert report["differences"][0] == first


def tagged(name, **rows_with):
    tags = [tag for tag, rows in rows_with.items() for _ in range(rows)]
    Path(name).write_text("x,t\n" + "".join(f"{n}.5,{tag}\n" for n, tag in enumerate(tags)))
    return name


GATE = "--tags", "t", "--require", "new_labels==0", "--require", "shifted_labels==0"


def test_a_shift_is_told_from_noise(files):
    old = tagged("old.csv", meat=500, fish=400, tea=100)
    assert cli("stats", *GATE, old, tagged("new.csv", meat=108, fish=76, tea=16)).status == 0
    ran = cli("stats", *GATE, old, "new.csv", tagged("later.csv", meat=110, fish=88, tea=2))
    assert (
        ran.status == 3
        and "later.csv fails shifted_labels==0" in ran.err
        and "new.csv" not in ran.err
    )
    assert ran.err.endswith("is 1: 'tea'\n")
    assert [line.split()[0] for line in ran.out.splitlines() if line.endswith("*")] == ["tea"]


def test_a_misspelt_tag_fails_the_gate_and_is_named_beside_the_right_one(files):
    both = (
        tagged("old.csv", meat=50, fish=50),
        tagged("new.csv", meat=9, maet=1, Fish=1, fish=9, tea=1),
    )
    ran = cli("stats", *GATE, "-q", *both)
    assert ran.status == 3
    assert "is 3: 'Fish' (nearly 'fish'), 'maet' (nearly 'meat'), 'tea'" in ran.err
    assert cli("stats", *GATE[:2], "--json", *both).json["changes"] == [
        {"file": "new.csv", "new_labels": ["Fish", "maet", "tea"], "shifted_labels": []}
    ]
    assert cli("stats", *GATE, *both[::-1]).status == 0
    cli("stats", *GATE, both[0]).refused("give the old one", status=2)


def test_an_unknown_label_is_no_shift(files):
    arff_file(files, ["x real"], ["1,1,1", "1,0,1"] * 100, name="old.arff")
    arff_file(files, ["x real"], ["1,1,1", "1,0,1", *["1,?,1"] * 8] * 20, name="new.arff")
    assert cli("stats", *GATE[2:], "old.arff", "new.arff").status == 0


@given(st.integers(0, 60), st.integers(0, 3000), st.integers(0, 60), st.integers(0, 60))
def test_the_exact_test_is_scipys(a, b, c, d):
    expected = scipy.stats.fisher_exact([[a, b], [c, d]]).pvalue
    assert fisher_test(a, a + b, c, c + d) == pytest.approx(expected, rel=1e-6)


def test_labels_are_matched_by_name(files):
    text = (files / "old.arff").read_text().replace("attribute a ", "attribute c ")
    (files / "other.arff").write_text(text.replace("attribute b ", "attribute a "))
    report = cli("stats", "old.arff", "other.arff", "--json").json
    shares = {each["name"]: each["shares"] for each in report["differences"]}
    assert shares == {"a": [1, 0.25], "b": [0.25, 0], "c": [0, 1]}
    assert report["notices"] == []
    assert "lacks 2 labels of another" in cli("stats", "old.arff", "other.arff").out


def test_the_plot_of_several_files_names_each(files):
    (files / "new.arff").rename("_new$1$.arff")
    assert cli("stats", "old.arff", "_new$1$.arff", "--plot=shares.svg").status == 0
    picture = (files / "shares.svg").read_text("utf-8")
    assert all(f">{text}<" in picture for text in ["old.arff", "_new$1$.arff", "25.0", "80.0"])


def test_a_label_with_no_rows_is_a_warning_that_names_the_file(files):
    report = cli("stats", "old.arff", "lost.arff", "--json").json
    assert [each["code"] for each in report["notices"]] == ["empty_labels"]
    assert report["warnings"][0].startswith("lost.arff: 1 label with no rows: 'b'")
    assert report["datasets"][1]["labels"][1]["scumble"] is None


@pytest.mark.parametrize(
    ("rule", "value", "holds"),
    [
        ("mean_ir<=2.5", 2.5, True),
        ("mean_ir<2.5", 2.5, False),
        (" mean_ir >= 2.5 ", 2.5, True),
        ("mean_ir>2.5", 2.5, False),
        ("max_ir>3", 4, True),
        ("max_ir<1e1", 4, True),
        ("scumble==0.05", 0.05, True),  # only on paper
        ("scumble<0.05", 0.05, False),
        ("min_count>=2", 1, False),
        ("labels==2", 2, True),
        ("instances==5", 4, False),
    ],
)
def test_a_requirement(files, rule, value, holds):
    ran = cli("stats", "old.arff", "--require", rule, "--json")
    check = {"rule": rule, "file": "old.arff", "value": pytest.approx(value), "holds": holds}
    assert json.loads(ran.out)["checks"] == [check]
    assert (ran.status, f"old.arff fails {rule}" in ran.err) == ((0, False) if holds else (3, True))


def test_every_measure_can_be_required_and_is_in_the_help(files):
    assert cli("stats", "old.arff", *(f"--require={name}>=0" for name in MEASURES)).status == 0
    assert all(name in cli("stats", "-h").out for name in MEASURES)


def test_every_file_must_meet_every_rule_and_each_failure_is_named(files):
    rules = "--require=mean_ir<2", "--require=min_count>0"
    ran = cli("stats", "-q", "--strict", "old.arff", "new.arff", "none.arff", *rules)
    assert (ran.status, ran.out) == (3, "")
    assert ran.err.splitlines()[-1].removeprefix("mlbalance: error: ").split("; ") == [
        "old.arff fails mean_ir<2: its mean_ir is 2.5",
        "none.arff fails mean_ir<2: its mean_ir is undefined",
        "none.arff fails min_count>0: its min_count is 0",
        "--strict failed on 1 warning (empty_labels)",
    ]


@pytest.mark.parametrize("rule", ["mean_ir", "mean_ir=3", "mean_ir<nan", "cvir<1,5", "ir<3", ""])
def test_a_bad_rule_is_refused_before_any_file_is_read(rule):
    cli("stats", "absent.arff", "--require", rule).refused("--require", status=2)


# How each command writes files. A new command must be added here, and call `Run.stop_if_strict`.
WRITING = {
    **dict.fromkeys(RESAMPLERS, "out.arff --provenance rows.csv"),
    "stats": "--plot counts.svg",
    "convert": "out.csv",
    "weights": "out.arff",
    "split": "new/parts --assignments rows.csv",
    "auto": "out.arff --folds 2 --method lpros",
    "evaluate": "--folds 2 --method lpros --export table.csv",
    "audit": "--export rows.csv",
    "suspects": "--export cells.csv",
    "thresholds": "scores.npy new.json --export table.csv",
    "score": "scores.npy --plot labels.svg",
    "predict": "out.arff --delimiter ; --thresholds t.json",
}


@pytest.mark.parametrize("command", app.commands)
def test_strict_writes_nothing_after_a_warning(folder, command):
    xml = folder / "in.xml"  # rows will have snow without its parent
    nested = xml.read_text().replace('"sunset"></label>', '"sunset">')
    xml.write_text(nested.replace('"snow"></label>', '"snow"/></label>'))
    (folder / "out.arff").write_text("old")
    np.save("scores.npy", np.full((400, 6), 0.5))
    Thresholds(["snow"], [0.5]).save("t.json")
    before = snapshot(folder)
    ran = cli(command, "in.arff", *WRITING[command].split(), "--strict", "--json")
    assert ran.status == 3, ran.err
    assert json.loads(ran.out)["notices"][0]["code"] in ran.err.splitlines()[-1]
    assert snapshot(folder) == before and not (folder / "new").exists()


def test_strict_lets_a_clean_run_pass_and_holds_back_a_pipe(folder):
    assert cli("lpros", "--strict", "in.arff", "out.arff").status == 0
    assert (folder / "out.arff").exists()
    ran = process("lpros", "--strict", "--percentage=0", "--json", "in.arff", "-")
    assert (ran.status, ran.out) == (3, "") and "(nothing_changed); nothing was written" in ran.err
    assert cli("lpros", "--strict", "--percentage=0", "--dry-run", "in.arff").status == 3


def test_the_help_says_where_to_start_and_lists_each_command_once():
    start, _, sections = cli("-h").out.partition("Look at the data:")
    listed = re.findall(r"^  (\w+) ", sections, re.MULTILINE)
    assert "Start here" in start and sorted(listed) == sorted(app.commands)
    adding = sections.partition("adding rows:")[2].partition("\n\n")[0]
    assert "mlsol" in adding and "mlenn" not in adding


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("sp", ["plain,split"]),
        ("split --cov", ["plain,--cover"]),
        ("split --stratify p", ["plain,pairs"]),
        ("smote -k 0 --strategy ", ["plain,UG", "plain,OG", "plain,PG"]),
        ("stats in", ["file,in"]),
        ("smote in.arff --provenance ro", ["file,ro"]),
        ("split in.arff pa", ["file,pa"]),
    ],
)
def test_the_shell_completes(typed, offered):
    words = {"COMP_WORDS": f"mlbalance {typed}", "COMP_CWORD": str(typed.count(" ") + 1)}
    ran = process(env=os.environ | words | {"_MLBALANCE_COMPLETE": "bash_complete"})
    assert (ran.out.split(), ran.err) == (offered, "")
