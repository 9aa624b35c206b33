"""Which columns seem to be groups, and what `audit`, `score` and `thresholds` do with groups."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from sklearn.base import BaseEstimator

import mlbalance
from mlbalance import DataError, Dataset
from mlbalance.core.labels import LabelMatrix
from mlbalance.formats.tables import output, parquet
from mlbalance.grouping.likely_groups import _Pairs
from tests.strategies import seeds
from tests.support import cli

ROW = np.arange(400)
WHO = ROW // 5
LABELS = "--label-columns=a..c"


def table(labels_of=WHO, **columns):
    """Rows with the same `labels_of` have the same labels."""
    rng = np.random.default_rng(0)
    Y = (rng.random((len(labels_of), 3)) < [0.5, 0.3, 0.2])[labels_of]
    X = pd.DataFrame({**columns, "x": rng.random(len(labels_of))})
    return X.assign(**dict(zip("abc", 1 * Y.T, strict=True)))


def stop_of(frame):
    try:
        mlbalance.split(Dataset(frame.iloc[:, :-3], frame.iloc[:, -3:]))
    except DataError as error:
        return str(error)
    return ""


@pytest.mark.parametrize("codes", [1000 + WHO, [f"MR{who}" for who in WHO], 1.0 * WHO])
def test_a_code_that_predicts_as_an_id_stops_a_split(codes):
    assert "'mrn' has 80 values in 400 rows, and predicts" in stop_of(table(mrn=codes))
    assert not stop_of(table(ROW, mrn=codes))


def test_what_is_no_code_or_predicts_otherwise_stops_nothing():
    assert not stop_of(table(director=[chr(65 + who % 9) + chr(97 + who // 9) for who in WHO]))
    assert not stop_of(table(dose=WHO + 0.5))
    assert not stop_of(table(WHO // 10, age=WHO))  # neighbouring values agree too
    assert not stop_of(table(ROW % 19, ward=ROW % 19))
    assert stop_of(table(ROW % 20, ward=ROW % 20))


def test_neither_a_default_value_nor_duplicates_make_a_measurement_an_id():
    is_default = ROW % 7 == 0
    days = np.where(is_default, 999, np.random.default_rng(0).integers(90, size=400))
    assert not stop_of(
        table(days=days).assign(a=1 * is_default, b=1 * is_default, c=1 * ~is_default)
    )
    frame = table(ROW, price=np.random.default_rng(0).integers(10**6, size=400), y=ROW / 7)
    assert not stop_of(frame.iloc[ROW // 2])


@pytest.mark.parametrize("name", ["subject_id", "mrn"])
def test_duplicates_that_are_too_common_to_be_bound_hide_no_group(name):
    who = ROW // 16
    frame = table(who, **{name: who + 1, "height": 150.5 + who}).assign(x=who / 7)
    assert f"'{name}' has 25 values" in stop_of(frame)


def test_one_pair_that_shares_a_rare_label_is_no_evidence():
    frame = table(code=ROW // 2).assign(a=1 * (ROW < 2), b=0, c=0)
    with pytest.warns(mlbalance.MLBalanceWarning):
        assert not stop_of(frame)


def test_a_large_table_is_judged_on_all_its_rows():
    pairs = np.random.default_rng(0).permutation(200_000) // 2
    assert "has 100,000 values" in stop_of(table(pairs, code=pairs))


@given(seeds)
def test_the_correlations_are_those_of_a_plain_count(seed):
    rng = np.random.default_rng(seed)
    values, Y = rng.permutation(60) // 2 * 3, rng.random((60, 4)) < 0.4
    centred = Y - Y.mean(axis=0)
    products = centred @ centred.T / (centred**2).sum(axis=1).mean()
    pairs, gaps = _Pairs(values, LabelMatrix.from_dense(Y)), values[None] - values[:, None]
    assert pairs.of_same_value().mean() == pytest.approx(products[np.triu(gaps == 0, 1)].mean())
    found = pairs.of_neighbouring_values()
    assert len(found) == 58 and np.isclose(found[:, None], products[gaps == 3]).any(axis=1).all()


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("path", "pattern"),
    [("train/patient{:05}/study{}.jpg", r"patient\d+"), ("sub-{:02}/anat/run{}.nii", r"sub-\d+")],
)
def test_a_person_in_a_path_is_a_group(folder, monkeypatch, suffix, path, pattern):
    monkeypatch.setattr(parquet, "LARGEST_LOADED", 0)
    monkeypatch.setattr(output, "BLOCK_BYTES", 2000)
    frame = table(ROW, Path=[path.format(row // 5, row % 5) for row in ROW])
    getattr(frame, f"to_{suffix}")(f"t.{suffix}", index=False)
    usual = "split", f"t.{suffix}", "parts", LABELS
    cli(*usual).refused("in 'Path' has 80 values", f"--group-pattern '{pattern}'")
    assert cli(*usual, "--group=Path", "--group-pattern", pattern).status == 0
    # The parts remember the pattern too.
    assert cli("split", f"parts/t-train.{suffix}", "again").status == 0
    read = getattr(pd, f"read_{suffix}")
    parts = [read(part) for part in [*Path("again").glob("t*"), f"parts/t-test.{suffix}"]]
    assert [part.Path.str.extract(f"({pattern})")[0].nunique() for part in parts] == [
        len(part) // 5 for part in parts
    ]
    assert sum(map(len, parts)) == 400


def test_a_pattern_must_fit(folder):
    table(ROW, name=[f"P{row // 5}_{row % 5}" for row in ROW[:-1]] + ["x"]).to_csv(
        "t.csv", index=False
    )
    usual = "split", "t.csv", "parts", LABELS
    cli(*usual, "--group-pattern=P").refused("needs a column", status=2)
    cli(*usual, "--group=name", "--group-pattern=(").refused("regular expression", status=2)
    cli(*usual, "--group=name", r"--group-pattern=P\d+").refused("line 401", "1 row")
    cli(*usual, "--group=name", "--group-pattern=([^_]+).*").refused("parentheses")
    assert cli(*usual, "--group=name", "--group-pattern=[^_]+").status == 0


def test_a_pattern_takes_digits_from_a_number():
    frame = table(ROW, visit=1000 + 10 * WHO + ROW % 5)
    data = Dataset(frame.iloc[:, :-3], frame.iloc[:, -3:])
    train, test = mlbalance.split(data, groups="visit", group_pattern=r"^\d+(?=\d$)")
    assert not {*WHO[train]} & {*WHO[test]} and len(test) == 100


def saved_parts(frame, first_test_row):
    frame[:first_test_row].to_csv("train.csv", index=False)
    frame[first_test_row:].to_csv("test.csv", index=False)
    return "audit", "train.csv", "test.csv", LABELS, "--require=leaked_rows==0"


def test_audit_counts_the_rows_whose_group_is_in_an_earlier_file(folder):
    usual = saved_parts(table(ROW, patient_id=WHO + 1), 302)
    cli(*usual).refused("test.csv", "'patient_id'", "--group", "--no-group")
    assert cli(*usual, "--no-group").status == cli("audit", "train.csv", LABELS).status == 0
    ran = cli(*usual, "--group=patient_id", "--export=rows.csv")
    assert ran.status == 3 and "its leaked_rows is 3" in ran.err
    assert "4 (id 61) = lines 302 (id 61), 303 (id 61) of train.csv" in ran.out
    assert pd.read_csv("rows.csv")[["line", "leaked"]].values.tolist() == [[2, 1], [3, 1], [4, 1]]
    assert cli(*saved_parts(table(ROW, patient_id=WHO + 1), 300)).status == 0


@pytest.mark.parametrize(
    ("name", "ids", "stops"),
    [
        ("patient_id", np.r_[ROW[:300], ROW[:300:3]], True),
        ("patient_id", np.r_[ROW[:300], ROW[:100]] + 1, False),
        ("id", np.r_[ROW[:300], ROW[:300:3]], False),
    ],
)
def test_row_numbers_that_start_anew_are_no_shared_groups(folder, name, ids, stops):
    assert cli(*saved_parts(table(ROW, **{name: ids}), 300)).status == stops


def test_audit_takes_a_recorded_group(folder):
    table(ROW, site=WHO).to_csv("t.csv", index=False)
    cli("split", "t.csv", "parts", LABELS, "--group=site")
    moved = pd.read_csv("parts/t-test.csv").assign(x=-1)
    moved.to_csv("moved.csv", index=False)
    report = cli("audit", "parts/t-test.csv", "moved.csv", LABELS, "--json").json
    sets = mlbalance.read("parts/t-test.csv"), mlbalance.read("moved.csv", label_columns="a..c")
    assert report["datasets"][1]["leaked_rows"] == mlbalance.audit(*sets).leaked[1].sum() == 100


@pytest.mark.parametrize("suffix", ["svm", "ft"])
def test_a_conversion_that_drops_a_likely_group_still_stops_a_split(folder, suffix):
    frame = table(ROW, patient_id=[f"P{who}" for who in WHO], text=[f"note on {n}" for n in ROW])
    frame.to_csv("t.csv", index=False)
    to = ["--to=fasttext"] if suffix == "ft" else []
    cli("convert", "t.csv", f"t.{suffix}", LABELS, *to)
    cli("split", f"t.{suffix}", "parts").refused("'patient_id'", "could not hold")
    cli("audit", f"t.{suffix}", f"t.{suffix}").refused("'patient_id'", "could not hold")
    cli("split", "t.csv", "apart", LABELS, "--group=patient_id", *(to or ["--to=libsvm"]))
    assert cli("audit", *sorted(Path("apart").glob("t*"))).status == 0


def truth_and_scores(copies):
    rng = np.random.default_rng(0)
    X, Y = rng.random((200, 3)), rng.random((200, 3)) < 0.4
    scores = (0.45 * Y + 0.55 * rng.random((200, 3))).round(3)
    rows = np.arange(200 * copies) % 200
    return Dataset(X[rows], Y[rows]), scores[rows]


def test_score_counts_a_set_of_duplicates_once():
    once, often = (mlbalance.score(*truth_and_scores(copies)).intervals for copies in (1, 4))
    assert often["macro_f"] == pytest.approx(once["macro_f"])
    truth, scores = truth_and_scores(4)
    assert np.ptp(mlbalance.score(truth.Y, scores).intervals["macro_f"]) < 0.6 * np.ptp(
        once["macro_f"]
    )


@pytest.mark.parametrize("floor_on", ["label", "all"])
@pytest.mark.parametrize("floor", ["min_recall", "min_precision"])
def test_copies_of_rows_make_no_floor_surer(floor, floor_on):
    def thresholds(truth, scores):
        return mlbalance.tune_thresholds(truth, scores, **{floor: 0.85}, floor_on=floor_on).values

    truth, scores = truth_and_scores(8)
    once, grouped = thresholds(*truth_and_scores(1)), thresholds(truth, scores)
    assert np.abs(grouped - once).sum() < np.abs(thresholds(truth.Y, scores) - once).sum() / 2


class Echo(BaseEstimator):
    """Its scores are its features."""

    def fit(self, X, Y):
        return self

    def predict_proba(self, X):
        return X


@pytest.mark.parametrize("cv", ["prefit", 3])
def test_tuned_thresholds_keep_the_same_floor(cv):
    truth, scores = truth_and_scores(8)
    model = mlbalance.TunedThresholds(Echo(), cv, min_recall=0.85).fit(scores, truth.Y)
    expected = mlbalance.tune_thresholds(truth, scores, min_recall=0.85)
    assert model.thresholds_.values == pytest.approx(expected.values)


def test_thresholds_asks_about_a_likely_group_only_for_a_floor(folder):
    frame = table(patient_id=WHO + 1)
    frame.to_csv("t.csv", index=False)
    noise = np.random.default_rng(1).random((400, 3))[WHO]
    (0.3 * frame[[*"abc"]] + 0.7 * noise).to_csv("s.csv", index=False)
    usual = "thresholds", "t.csv", "s.csv", LABELS
    unasked, grouped, apart = (
        cli(*usual, "--json", *flags).json["expected"]["macro_f"]
        for flags in ([], ["--group=patient_id"], ["--no-group"])
    )
    assert unasked == grouped < apart and "80 groups of 'patient_id'" in cli(*usual).out
    cli(*usual, "--min-recall=0.8").refused("'patient_id'", "--group")
