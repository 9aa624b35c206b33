"""What stays together in every way to split, and where each stops rather than leak."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier

import mlbalance
from mlbalance import DataError, Dataset, MultiLabelKFold
from tests.evaluation.test_crossval import witnessed
from tests.support import cli, snapshot

QUICK = "--method=mlros", "--folds=3", "--jobs=1"
COMMANDS = {"split": ["parts"], "evaluate": QUICK, "auto": ["out.arff", *QUICK]}


def twins(rows=300):
    """Each row comes twice or so, with labels that only a twin can tell."""
    rng = np.random.default_rng(0)
    X, Y = rng.random((rows // 2, 3)).round(3), rng.random((rows // 2, 3)) < [0.5, 0.3, 0.15]
    own = rng.integers(rows // 2, size=rows)
    return pd.DataFrame(X[own], columns=list("xyz")), Y[own].astype(int)


def visits(name="patient_id", patients=100):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((300, 2)), columns=list("xy"))
    return X.assign(**{name: 1000 + np.arange(300) % patients}), rng.random((300, 3)) < 0.3


def shared(train, test):
    return len(set(map(tuple, np.asarray(train))) & set(map(tuple, np.asarray(test))))


def parts_of(name, *options):
    report = cli("split", name, "parts", "--json", *options).json
    return report, *(mlbalance.read(part["file"]).X for part in report["parts"])


def test_split_keeps_duplicates_together_unless_told_to_part_them(folder):
    mlbalance.write(Dataset(*twins()), "t.arff")
    report, train, test = parts_of("t.arff")
    assert shared(train, test) == report["leaked_rows"] == 0 and len(test) == 75
    assert all(abs(label["share"] - 0.25) < 0.03 for label in report["parts"][1]["labels"])
    report, train, test = parts_of("t.arff", "--no-group-duplicates")
    assert report["leaked_rows"] >= shared(train, test) > 30


@pytest.mark.parametrize("together", [True, False])
def test_python_does_the_same(together):
    X, Y = twins()
    options = {} if together else {"group_duplicates": False}
    texts = [f"the words of {x} and {y}" for x, y in zip(X.x, X.y, strict=True)]
    splits = [mlbalance.split(Dataset(X, Y), **options)]
    splits += [next(MultiLabelKFold(3, **options).split(own, Y)) for own in (X, X.values, texts)]
    for train, test in splits:
        assert (shared(X.values[train], X.values[test]) == 0) == together


def test_groups_and_duplicates_both_stay_whole(folder):
    X, Y = twins()
    data = Dataset(X.assign(site=np.random.default_rng(1).integers(250, size=300)), Y)
    mlbalance.write(data, "t.csv")
    _, train, test = parts_of("t.csv", "--group=site")
    assert shared(train[:, :3], test[:, :3]) == shared(train[:, 3:], test[:, 3:]) == 0
    for _, train, test, _ in witnessed(data, group="site", folds=3, scale="none"):
        assert shared(train, test) == 0


def test_a_large_group_goes_where_there_is_room_for_it():
    groups = np.r_[[0] * 200, [1] * 200, 2 + np.arange(200) // 4]
    Y = np.random.default_rng(0).random((600, 3)) < 0.3
    for seed in range(5):
        assert abs(len(mlbalance.split(Y, groups=groups, random_state=seed)[1]) - 150) <= 2


def test_three_yes_or_no_features_split_evenly():
    rng = np.random.default_rng(0)
    data = Dataset(1.0 * (rng.random((400, 3)) < 0.5), rng.random((400, 3)) < 0.3)
    assert list(map(len, mlbalance.split(data))) == [300, 100]


@pytest.mark.parametrize("command", [["evaluate"], ["auto", "--dry-run"]])
def test_no_classifier_learns_from_twins_unless_they_are_parted(folder, command):
    mlbalance.write(Dataset(*twins(600)), "t.csv")
    usual = *command, "t.csv", *QUICK, "--classifier=br"
    assert "Nothing here learns" in cli(*usual).out
    assert "Nothing here learns" not in cli(*usual, "--no-group-duplicates").out


@pytest.mark.parametrize("name", ["patient_id", "userId", "customer", "subject"])
@pytest.mark.parametrize("command", COMMANDS)
def test_a_repeated_id_stops_a_command_until_it_is_told(folder, command, name):
    mlbalance.write(Dataset(*visits(name)), "t.csv")
    usual, before = (command, "t.csv", *COMMANDS[command]), snapshot(folder)
    cli(*usual).refused(f"'{name}' has 100 values in 300 rows", "--group", "--no-group")
    assert snapshot(folder) == before
    assert cli(*usual, "--group", name).status == cli(*usual, "--no-group").status == 0
    assert "not both" in cli(*usual, "--group", name, "--no-group").err


@pytest.mark.parametrize(
    "call",
    [
        lambda X, Y, **options: mlbalance.split(Dataset(X, Y), **options),
        lambda X, Y, **options: MultiLabelKFold(**options).split(X, Y),
        lambda X, Y, **options: mlbalance.evaluate(Dataset(X, Y), methods=["none"], **options),
        lambda X, Y, **options: mlbalance.Auto(methods=["mlros"], **options).fit_resample(X, Y),
    ],
)
def test_and_python_too(call):
    with pytest.raises(DataError, match=r"'patient_id' has 100 values .* no_group=True"):
        call(*visits())
    assert call(*visits(), no_group=True) is not None


def test_tuned_thresholds_name_the_splitter_that_goes_on():
    X, Y = visits()
    model = mlbalance.TunedThresholds(OneVsRestClassifier(LogisticRegression()))
    with pytest.raises(DataError, match=r"cv=MultiLabelKFold\(no_group=True\)"):
        model.fit(X, Y)
    assert model.fit(X, Y, groups=X.patient_id).thresholds_


@pytest.mark.parametrize(
    ("name", "values", "stops"),
    [
        *(("shop_id", 19, False), ("shop_id", 20, True), ("patient_id", 300, False)),
        *(("patient_id", 4, False), ("patient_id", 5, True), ("participant", 5, True)),
    ],
)
def test_an_id_with_few_values_or_no_repeat_is_no_group(folder, name, values, stops):
    mlbalance.write(Dataset(*visits(name, values)), "t.arff")
    assert cli("split", "t.arff", "parts").status == stops


def test_the_subject_of_an_email_is_no_group():
    X, Y = visits()
    assert mlbalance.split(
        Dataset(X[["x", "y"]].assign(subject=X.patient_id.map("{} left".format)), Y)
    )


@pytest.mark.parametrize("command", COMMANDS)
def test_an_oversampled_file_is_not_split(folder, command):
    cli("smote", "in.arff", "more.arff")
    cli("lprus", "more.arff", "then_fewer.arff")
    cli("lprus", "in.arff", "fewer.arff")
    for name in "more.arff", "then_fewer.arff":
        cli(command, name, *COMMANDS[command]).refused("split the original", "--no-group")
    assert cli(command, "fewer.arff", *COMMANDS[command]).status == 0
    assert cli(command, "more.arff", *COMMANDS[command], "--no-group").status == 0


def test_an_oversampled_file_may_train_but_not_test(folder):
    cli("split", "in.arff", ".")
    cli("smote", "in-train.arff", "more.arff")
    usual = "evaluate", "--method=none", "--jobs=1"
    assert cli(*usual, "more.arff", "--test=in-test.arff").status == 0
    cli(*usual, "in-test.arff", "--test=more.arff").refused("split the original")


def test_lines_that_each_hold_one_tag_of_a_thing_are_not_parted(folder):
    lines = [f"{film},{film / 7},{tag}" for film in range(1, 61) for tag in "ab"[: 1 + film % 2]]
    Path("t.csv").write_text("\n".join(["film_id,length,genre", *lines]))
    cli("split", "t.csv", "parts", "--tags=genre").refused("--merge-by")
    report = cli("split", "t.csv", "parts", "--tags=genre", "--merge-by=film_id", "--json").json
    assert sum(part["instances"] for part in report["parts"]) == 60


def scored_on(train, test, **options):
    usual = {"methods": ["none"], "classifiers": ["mlknn:k=1"], "baselines": False}
    return mlbalance.evaluate(train, test=test, **usual, **options)


def test_a_test_set_is_scored_on_its_new_rows_alone():
    data = Dataset(*twins(600))
    train, test = data.take(np.arange(400)), data.take(np.arange(400, 600))
    is_new = np.array([not shared(train.X, [row]) for row in test.X])
    chosen = mlbalance.MLkNN(k_neighbors=1).fit(train).predict(test)
    found = scored_on(train, test)
    assert found.leaked_rows == {"": (~is_new).sum()} and not found.notes
    honest = f1_score(test.Y[is_new], chosen[is_new], average="macro")
    assert found[0].metrics["macro_f"].mean == pytest.approx(honest)
    flattered = scored_on(train, test, group_duplicates=False)[0].metrics["macro_f"].mean
    assert flattered == pytest.approx(f1_score(test.Y, chosen, average="macro")) != honest
    with pytest.raises(DataError, match="every test row is a duplicate"):
        scored_on(train, train.take(np.arange(50)))


def test_a_test_set_that_shares_patients_stops_or_leaves_them_out():
    X, Y = visits()
    X.loc[250:, "patient_id"] += 500
    train, test = Dataset(X[:200], Y[:200]), Dataset(X[200:], Y[200:])
    with pytest.raises(DataError, match="'patient_id' has 150 values"):
        scored_on(train, test)
    assert scored_on(train, test, group="patient_id").leaked_rows == {"": 50}


def test_a_few_leaked_rows_are_counted_and_pass_strict(folder):
    photos = mlbalance.read("in.arff")
    mlbalance.write(photos.take(np.arange(205)), "train.arff")
    mlbalance.write(photos.take(np.arange(200, 400)), "held.arff")
    usual = "evaluate", "train.arff", "--test=held.arff", "--method=none", "--jobs=1", "--strict"
    assert cli(*usual, "--json").json["leaks"] == [{"dataset": "train.arff", "leaked_rows": 5}]
    assert "5 of the 200 test rows" in cli(*usual).out
