"""`suspects`: planted errors, the cases in which it must stay silent, and its parts by hand."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_predict

import mlbalance
from mlbalance import DataError, Dataset, MLBalanceWarning
from mlbalance.core import arrays
from mlbalance.core.labels import LabelMatrix
from mlbalance.label_errors import calibration, evidence
from tests.support import SAMPLES, cli, snapshot

ROWS, FLIPS = 400, 12


def planted(seed=0):
    """Clusters with their labels, of which some are flipped. Also the truth, and those cells."""
    rng = np.random.default_rng(seed)
    cluster = rng.integers(0, 5, ROWS)
    X = np.tile(3 * np.eye(5), 3)[cluster] + 0.5 * rng.normal(size=(ROWS, 15))
    truth = np.array([[1, 0, 0, 0], [1, 1, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [1, 0, 0, 1]])[
        cluster
    ]
    rows, labels = rng.choice(ROWS, FLIPS, replace=False), rng.integers(0, 4, FLIPS)
    given = truth.copy()
    given[rows, labels] ^= 1
    return X, given, truth, set(zip(rows.tolist(), labels.tolist(), strict=True))


def places(found):
    return {(cell["row"], int(cell["label"])) for cell in found.cells}


def good_scores(truth):
    return scipy.special.expit(6 * truth - 3 + np.random.default_rng(1).normal(size=truth.shape))


@pytest.mark.parametrize("seed", range(3))
def test_it_finds_missing_and_spurious_labels_with_no_model(seed):
    X, given, _, flipped = planted(seed)
    found = mlbalance.suspects(Dataset(X, given), top=FLIPS)
    assert places(found) == flipped and found.sources == ["features"]
    assert {cell["given"] for cell in found.cells} == {0, 1}
    assert all(cell["given"] == given[cell["row"], int(cell["label"])] for cell in found.cells)
    assert found.to_frame().score.is_monotonic_decreasing


@pytest.mark.parametrize(
    "saved",
    [
        lambda scores: scores,
        scipy.special.logit,
        lambda scores: 100 * scores,
        lambda scores: scipy.sparse.csr_array(scores * (scores > 0.2)),
    ],
)
def test_a_models_scores_serve_where_the_features_say_nothing(saved):
    X, given, truth, flipped = planted()
    for data in given, Dataset(X[::-1], given):
        found = mlbalance.suspects(data, saved(good_scores(truth)), FLIPS + 2)
        assert places(found) >= flipped and found.sources == ["scores"]


def test_scores_that_say_nothing_are_left_out():
    X, given, truth, flipped = planted()
    with pytest.warns(MLBalanceWarning, match="the scores say nothing"):
        found = mlbalance.suspects(Dataset(X, given), good_scores(truth)[::-1], FLIPS)
    assert places(found) == flipped


@pytest.mark.parametrize("seed", range(5))
def test_nothing_is_listed_where_the_features_say_nothing_even_of_duplicates(seed):
    X, given, _, _ = planted(seed)
    with pytest.warns(MLBalanceWarning, match="the features say nothing"):
        found = mlbalance.suspects(Dataset(X[::-1].repeat(3, 0), given.repeat(3, 0)))
    assert found.cells == [] and list(found.to_frame()) == ["row", "id", "label", "given", "score"]


def test_duplicates_do_not_vouch_for_a_row():
    X, given, _, flipped = planted()
    row, label = min(flipped)
    rows = np.append(np.arange(ROWS), [row] * 30)
    alone, copied = (
        {(cell["row"], cell["label"]): cell["score"] for cell in mlbalance.suspects(data).cells}
        for data in (Dataset(X, given), Dataset(X[rows], given[rows]))
    )
    for each in row, ROWS, ROWS + 29:
        assert copied[each, str(label)] == pytest.approx(alone[row, str(label)], abs=0.001)


def test_unknown_cells_are_no_suspects_and_cost_no_row():
    X, given, truth, flipped = planted()
    is_unknown = (np.random.default_rng(0).random(given.shape) < 0.15) & (given == truth)
    found = mlbalance.suspects(Dataset(X, np.where(is_unknown, np.nan, given)), top=10**6)
    assert places(found) == set(zip(*np.nonzero(~is_unknown), strict=True))
    assert len({(cell["row"], int(cell["label"])) for cell in found.cells[:FLIPS]} & flipped) >= 10


def test_a_label_with_nothing_to_learn_from_is_not_examined():
    X, given, _, flipped = planted()
    extra = np.column_stack([np.arange(ROWS) == 0, np.zeros(ROWS), np.ones(ROWS)])
    found = mlbalance.suspects(Dataset(X, np.hstack([extra, given])), top=FLIPS)
    assert found.examined == 4 and places(found) == {(row, label + 3) for row, label in flipped}


def test_a_forests_scores_of_its_training_rows_are_refused():
    X, given, _, flipped = planted()
    forest = RandomForestRegressor(30, random_state=0)
    trained = forest.fit(X, given).predict(X)
    for data in given, Dataset(X, given):
        with pytest.raises(DataError, match="own training rows"):
            mlbalance.suspects(data, trained)
    assert mlbalance.suspects(given, trained, held_out=True).cells
    held_out = cross_val_predict(forest, X, given)
    assert places(mlbalance.suspects(Dataset(X, given), held_out, FLIPS)) == flipped


def test_scores_that_only_lean_towards_their_training_labels_are_refused():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(ROWS, 150))
    given = X @ rng.normal(size=(150, 4)) + 12 * rng.normal(size=(ROWS, 4)) > 5
    with pytest.raises(DataError, match="own training rows"):
        mlbalance.suspects(Dataset(X, given), Ridge(100).fit(X, given).predict(X))
    assert mlbalance.suspects(Dataset(X, given), cross_val_predict(Ridge(100), X, given)).cells


def test_wrong_labels_do_not_vouch_for_each_other():
    X, given, _, _ = planted()
    alone, repeated = (
        mlbalance.suspects(Dataset(X, np.tile(given, times)), top=times * FLIPS) for times in (1, 3)
    )
    assert {(row, label % 4) for row, label in places(repeated)} == places(alone)


def nested(tmp_path, X, given):
    """Label 0 is the parent of 1, and 1 of 2."""
    mlbalance.write(Dataset(X, given, label_names=["0", "1", "2", "3"]), tmp_path / "in.arff")
    (tmp_path / "in.xml").write_text(
        '<labels xmlns="http://mulan.sourceforge.net/labels"><label name="0"><label name="1">'
        '<label name="2"/></label></label><label name="3"/></labels>'
    )
    return mlbalance.read(tmp_path / "in.arff", labels=tmp_path / "in.xml")


def test_a_hierarchy_lists_each_mistake_once_and_a_lacking_parent_as_certain(tmp_path):
    cluster = np.arange(ROWS) % 4
    X = np.tile(3 * np.eye(4), 3)[cluster] + 0.5 * np.random.default_rng(0).normal(size=(ROWS, 12))
    given = np.array([[1, 1, 1, 0], [1, 0, 0, 0], [0, 0, 0, 1], [1, 1, 0, 0]])[cluster]
    given[0] = 0  # a leaf is left out, and its ancestors with it
    given[1] = 0  # a parent that stood alone is left out
    given[2] = 1  # a leaf is added, and its ancestors with it
    given[4, :2] = 0  # a leaf lacks its ancestors
    cells = mlbalance.suspects(nested(tmp_path, X, given)).cells
    found = [(cell["row"], cell["label"], cell["given"]) for cell in cells]
    assert found[:2] == [(4, "0", 0), (4, "1", 0)] and cells[0]["score"] == cells[1]["score"] == 1
    assert set(found[2:5]) == {(0, "2", 0), (1, "0", 0), (2, "2", 1)}
    assert not [cell for cell in found[5:] if cell[0] <= 2 and cell[1] != "3"]

    with pytest.warns(MLBalanceWarning, match="say nothing"):
        blind = mlbalance.suspects(
            nested(tmp_path, np.random.default_rng(0).random(X.shape), given)
        )
    assert places(blind) == {(4, 0), (4, 1)}


def cells_of(Y):
    labels = LabelMatrix.from_dense(Y > 0)
    return evidence.GivenLabels.of(labels, LabelMatrix.empty(Y.shape), np.arange(len(Y)))


def test_the_calibration_is_scikit_learns_logistic_regression():
    rng = np.random.default_rng(0)
    Y = rng.random((ROWS, 3)) < [0.5, 0.2, 0.05]
    scores = [rng.random(Y.shape) + lift * Y for lift in (0.3, 0.1)]
    found = calibration.calibrated(scores, cells_of(Y)).log_odds(slice(None))
    inputs = np.column_stack([np.tile(np.eye(3), (ROWS, 1)), *map(np.ravel, scores)])
    model = LogisticRegression(C=1e6, fit_intercept=False, tol=1e-8).fit(inputs, Y.ravel())
    assert found.ravel() == pytest.approx(model.decision_function(inputs), abs=0.05)


def test_a_score_is_the_chance_of_the_other_value():
    """Of the rows that a model scores high, 9 in 10 have the label, and of the others 1 in 5."""
    given = np.repeat([1, 0, 1, 0], [180, 20, 40, 160])[:, None] * [1, 1]
    scores = np.repeat([0.7, 0.3], 200)[:, None] * [1, 1]
    found = mlbalance.suspects(given, scores, top=800).to_frame().groupby("row").score.first()
    assert found[[0, 180, 200, 240]].tolist() == pytest.approx([0.1, 0.9, 0.8, 0.2], abs=0.01)


def test_the_size_of_the_blocks_changes_nothing(monkeypatch):
    X, given, _, _ = planted()
    expected = mlbalance.suspects(Dataset(X, given), top=30)
    monkeypatch.setattr(evidence, "blocks", lambda rows, width: arrays.blocks(rows, width, 100))
    found = mlbalance.suspects(Dataset(X, given), top=30).to_frame()
    pd.testing.assert_frame_equal(found, expected.to_frame(), atol=1e-4)


@pytest.fixture
def questions(tmp_path, monkeypatch):
    """The sample's texts, in which one question on meat has become a formula with another tag."""
    monkeypatch.chdir(tmp_path)
    table = pd.read_csv(SAMPLES / "questions.csv")[:400]
    table.loc[7, ["text", "tags"]] = '=SUM(1) "steak", chicken\nroast marinade [b]steak', "baking"
    table.assign(id="q" + table.id.astype(str)).to_csv("questions.csv", index=False)
    return "suspects", "questions.csv", "--tags", "tags"


def test_the_command_lists_texts_for_review_and_changes_nothing(questions):
    before = snapshot(Path())
    ran = cli(*questions, "--text", "text", "--top", 20)
    assert snapshot(Path()) == before
    assert any(
        "meat" in line and "missing" in line and "q8  =SUM" in line for line in ran.out.split("\n")
    )
    report = cli(*questions, "--text", "text", "--top", 20, "--json", "--export", "review.csv").json
    data = mlbalance.read("questions.csv", tags="tags")
    assert report["cells"] == json.loads(
        json.dumps(mlbalance.suspects(data, None, 20, "text").cells)
    )
    with Path("review.csv").open() as file:
        lines = {(line["id"], line["label"]): line for line in csv.DictReader(file)}
    line = lines["q8", "meat"]
    assert len(lines) == 20 and (line["row"], line["line"], line["labels"]) == ("7", "9", "baking")
    assert line["text"] == """'=SUM(1) "steak", chicken roast marinade [b]steak"""


def test_the_command_names_the_text_that_it_could_use(questions):
    ran = cli(*questions)
    assert ran.status == 1 and "add --text 'text'" in ran.err


def test_the_command_matches_scores_by_their_ids(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, given, truth, flipped = planted()
    ids = {"id": [f"r{row}" for row in range(ROWS)]}
    pd.DataFrame(ids | {"x": X[::-1, 0]}).join(pd.DataFrame(given).add_prefix("l")).to_parquet(
        "in.parquet"
    )
    pd.DataFrame(good_scores(truth)).add_prefix("l").assign(**ids)[::-1].to_csv(
        "scores.csv", index=False
    )
    usual = "suspects", "in.parquet", "--label-count", -4, "--json", "--top", FLIPS
    cells = cli(*usual, "scores.csv").json["cells"]
    assert {(cell["id"], cell["label"]) for cell in cells} == {
        (f"r{r}", f"l{n}") for r, n in flipped
    }
    assert [notice["code"] for notice in cli(*usual).json["notices"]] == ["no_signal"]
    pd.DataFrame(0.1 + 0.8 * given).add_prefix("l").to_csv("trained.csv", index=False)
    refused = cli(*usual, "trained.csv", "--export", "review.csv")
    assert refused.status == 1 and "--held-out" in refused.err and not Path("review.csv").exists()
    assert cli(*usual, "trained.csv", "--held-out").status == 0


def test_a_cell_has_its_rows_id_from_a_column_of_numbers_or_an_index():
    X, given, _, _ = planted()
    table = pd.DataFrame(X).add_prefix("x").assign(date="2026-01-01", id=np.arange(ROWS) + 1000)
    for features in table, table.set_index("id"):
        (cell,) = mlbalance.suspects(Dataset(features, given), top=1).cells
        assert cell["id"] == str(1000 + cell["row"])
    assert mlbalance.suspects(Dataset(table.drop(columns="id"), given)).cells[0]["id"] is None


def test_a_file_that_was_oversampled_is_refused(tmp_path):
    cli("mlros", SAMPLES / "photos.arff", tmp_path / "more.arff")
    assert "give the original" in cli("suspects", tmp_path / "more.arff").err
