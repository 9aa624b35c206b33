"""Our ARFF in MEKA, and MEKA's and Mulan's predictions here."""

from itertools import takewhile
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import f1_score

import mlbalance
from tests.support import cli, data_lines, forget

ROWS = ["1,0,1", "0,1,0", "1,1,0"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def arff(name, relation, attributes, rows, type_="{0,1}"):
    declarations = [f"@attribute {attribute} {type_}" for attribute in attributes]
    Path(name).write_text("\n".join([f"@relation '{relation}'", *declarations, "@data", *rows, ""]))
    return name


def count_in_meka(path):
    """As `MLUtils.prepareData` finds it. None where MEKA would refuse the file."""
    line = next(line for line in Path(path).read_text().splitlines() if line.startswith("@rel"))
    name, _, options = line.removeprefix("@relation ").strip("'").partition(":")
    words = options.split(" ") if name else []
    words = list(takewhile(lambda word: word != "-" and not word.startswith("--"), words))
    flag = next((flag for flag in ("-C", "-c") if flag in words), None)
    return flag and int(words[words.index(flag) + 1])


@pytest.mark.parametrize(("labels", "count"), [("a,b", 2), ("b,c", -2), ("a..c", 3), ("a,c", None)])
@pytest.mark.parametrize(
    "relation",
    [
        "plain",
        "no colon -C 1",
        "time 10:30",
        ": -C 2",
        "set: -C 2",
        "set: -c 1",
        "survey: wave 1 - cleaned",
        "survey:- -C 2",
        "survey: -- -C -2",
        "survey: -C 2 --cleaned -",
        "set: -C  2",
        "set: -C 2-weka.filters.AllFilter",
        "set: -C 1 -I 0-weka.filters.unsupervised.attribute.Remove-R1_set: -C 1 -I 0",
        "set: -C -2 -I 0-weka.filters.unsupervised.attribute.Remove-R1",
    ],
)
def test_the_output_has_the_right_count_whatever_the_input_had(relation, labels, count):
    ran = cli(
        "mlros", arff("in.arff", relation, "abc", ROWS), "out.arff", "--label-columns", labels
    )
    assert count_in_meka("out.arff") == count
    assert ("--labels-last" in ran.out) == (count is None)
    if count:
        expected = mlbalance.read("out.arff").label_names
        Path("out.xml").unlink()
        forget(Path("out.arff"))
        assert mlbalance.read("out.arff").label_names == expected


def test_a_relation_that_is_right_stays_as_it_is():
    cli("mlros", arff("in.arff", "set: -C 2 -split-percentage 50", "abc", ROWS), "out.arff")
    assert "'set: -C 2 -split-percentage 50'" in Path("out.arff").read_text()


def test_the_real_medical_set_is_corrected(mulan):
    cli("convert", mulan / "medical/medical.arff", "out.arff")
    assert count_in_meka("out.arff") == -45


@pytest.mark.parametrize(
    ("rows", "expected"),
    [(ROWS, ["0,1,1", "1,0,0", "1,1,0"]), (["{0 1,1 1}", "{2 1}"], ["{0 1,1 1}", "{2 1}"])],
)
def test_scattered_labels_are_moved_to_the_end(rows, expected):
    source = arff("in.arff", "set", "abc", rows)
    assert cli("convert", source, "out.arff", "--label-columns=a,c", "--labels-last").err == ""
    assert (count_in_meka("out.arff"), data_lines("out.arff")) == (-2, expected)
    assert mlbalance.read("out.arff").label_names == ["a", "c"]
    assert "means nothing" in cli("convert", "out.arff", "table.csv", "--labels-last").err


def test_labels_that_meka_would_invert_are_named():
    source = arff("in.arff", "set: -C 1", "abc", ROWS, "{1,0}")
    assert "MEKA would invert 'a'" in cli("convert", source, "out.arff").out


def test_the_count_does_not_stand_in_for_a_hierarchy():
    Path("in.xml").write_text('<labels><label name="a"><label name="b"/></label></labels>')
    cli("convert", arff("in.arff", "set", "abc", ["1,1,0", "1,0,1"]), "out.arff")
    assert count_in_meka("out.arff") == 2
    Path("alone").mkdir()
    Path("out.arff").rename("alone/out.arff")
    assert mlbalance.read("alone/out.arff").parents.tolist() == [-1, 0]
    forget(Path("alone/out.arff"))
    cli("stats", "alone/out.arff").refused("hierarchy", "--label-xml")


def test_a_file_in_which_meka_has_moved_the_labels():
    data = mlbalance.read(arff("in.arff", "set: -C -2", ["a-", "b-", "x"], ROWS))
    assert data.label_names == ["a-", "b-"]


RNG = np.random.default_rng(0)
Y = (RNG.random((30, 3)) < 0.4).astype(int)
SCORES = (0.3 * Y + 0.7 * RNG.random(Y.shape)).round(3)
SCORES[0, 0] = 1e-4


def from_mulan(truth, scores):
    def line(row):
        decisions = str((row >= 0.5).tolist()).lower()
        confidences = str(row.tolist()).replace("0.0001", "1.0E-4")
        ending = "Ranking: [1, 2, 3]Predicted values: null"
        return f"Bipartion: {decisions} Confidences: {confidences} {ending}"

    Path("scores.txt").write_text("\n".join(["Loading the dataset...", *map(line, scores)]))
    return "scores.txt"


def saved_by_meka(truth, scores):
    rows = [",".join(f"{cell:g}" for cell in row) for row in np.hstack([truth, scores])]
    return arff("scores.arff", "Predictions", ["Y0", "Y1", "Y2", "P0", "P1", "P2"], rows, "numeric")


def printed_by_meka(truth, scores, point="."):
    def line(row):
        true, scored = " ".join(map(str, truth[row])), " ".join(f"{s:.3f}" for s in scores[row])
        return f"|{row + 1:5} [ {true} ] [ {scored.replace('.', point)} ]"

    rows = map(line, range(len(truth)))
    start, end = "|==== PREDICTIONS (N=30.0) =====>", "|==============================<"
    lines = ["== Individual Errors", "", start, *rows, end, "", "== Evaluation Info", "Type ML"]
    Path("scores.log").write_text("\n".join(lines))
    return "scores.log"


def predictions_of_meka(truth, scores):
    rows = [
        ",".join(map(str, [*row, number])) for number, row in enumerate((scores >= 0.5).astype(int))
    ]
    arff("scores.arff", "set: -C -3", ["oak-", "elm-", "ash-"], rows)
    text = Path("scores.arff").read_text().replace("@data", "@attribute x numeric\n@data")
    Path("scores.arff").write_text(text)
    return "scores.arff"


def truth_file(truth=Y):
    data = mlbalance.Dataset(np.arange(30.0)[:, None], truth, ["x"], ["oak", "elm", "ash"])
    mlbalance.write(data, "truth.arff")
    return "truth.arff"


@pytest.mark.parametrize(
    "scores", [SCORES, (SCORES >= 0.5).astype(float)], ids=["scores", "0 and 1"]
)
@pytest.mark.parametrize(
    "saved",
    [
        from_mulan,
        saved_by_meka,
        printed_by_meka,
        lambda *both: printed_by_meka(*both, ","),
        predictions_of_meka,
    ],
)
def test_their_predictions_are_scored_tuned_and_applied(saved, scores):
    scores = (scores >= 0.5).astype(float) if saved is predictions_of_meka else scores
    path = saved(Y, scores)
    report = cli("score", truth_file(), path, "--json").json
    assert [label["f"] for label in report["labels"]] == pytest.approx(
        f1_score(Y, scores >= 0.5, average=None)
    )
    assert cli("thresholds", "truth.arff", path, "tuned.json").status == 0
    assert cli("predict", "--thresholds=tuned.json", path, "labels.csv").status == 0
    expected = mlbalance.Thresholds.load("tuned.json").predict(scores)
    np.testing.assert_array_equal(mlbalance.read("labels.csv").Y, expected)
    counts = [
        label["count"] for label in cli("predict", path, "plain.csv", "--json").json["labels"]
    ]
    assert counts == (scores >= 0.5).sum(axis=0).tolist()


@pytest.mark.parametrize("saved", [saved_by_meka, printed_by_meka])
def test_mekas_true_labels_must_be_the_truth(saved):
    other = Y.astype(float)
    other[20, 1] = 1 - other[20, 1]
    cli("score", truth_file(other), saved(Y, SCORES)).refused("line", "'elm'", "other rows")
    other[20, 1] = np.nan
    assert cli("score", truth_file(other), saved(Y, SCORES)).status == 0


def test_a_learner_of_mulan_that_only_decides():
    lines = [f"Bipartion: {str(row).lower()} " for row in (SCORES >= 0.5).tolist()]
    Path("scores.txt").write_text("\n".join(lines))
    report = cli("score", truth_file(), "scores.txt", "--json").json
    assert report["metrics"]["micro_f"] == pytest.approx(
        f1_score(Y, SCORES >= 0.5, average="micro")
    )


def test_an_output_that_is_cut_short_or_has_no_scores():
    path = Path(from_mulan(Y, SCORES))
    path.write_text(path.read_text().rpartition("] Ranking")[0])
    cli("score", truth_file(), path).refused("line 31", "whole")
    path.write_text("|==== PREDICTIONS (N=30.0) =====>\n|    1 [0, 2] [2]\n")
    cli("score", "truth.arff", path).refused("line 2", "-verbosity 20")
