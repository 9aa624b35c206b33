"""Identifiers, copies of the labels and our own weights are no features, in any container."""

import numpy as np
import pandas as pd
import pytest

import mlbalance
from mlbalance.core.schema import Kind
from tests.support import arff_file, cli, data_lines

ROWS = 60
ROW = np.arange(ROWS)
X, IS_RARE = np.random.default_rng(0).random(ROWS).round(3), ROW % 6 == 0


def table(**columns):
    return pd.DataFrame({**columns, "x": X, "a": 1 - IS_RARE, "b": 1 * IS_RARE})


def as_frame(frame, folder):
    return mlbalance.Dataset(frame.iloc[:, :-2], frame.iloc[:, -2:])


def as_csv(frame, folder):
    frame.to_csv(folder / "in.csv", index=False)
    return mlbalance.read(folder / "in.csv", label_count=-2)


def saved_as_arff(frame, folder):
    def declared(cells):
        return "numeric" if cells.dtype.kind in "if" else "{" + ",".join(cells.unique()) + "}"

    attributes = [f"{name} {declared(frame[name])}" for name in frame.columns[:-2]]
    return arff_file(folder, attributes, frame.to_csv(index=False, header=False).splitlines())


def as_arff(frame, folder):
    return mlbalance.read(saved_as_arff(frame, folder))


@pytest.mark.parametrize("container", [as_frame, as_csv, as_arff])
@pytest.mark.parametrize(
    ("name", "cells", "is_feature"),
    [
        ("user_id", 1000 + ROW // 2 * 7, False),
        ("protein", [f"P{row}" for row in ROW], False),
        ("index", ROW, False),
        ("is_b", 1 * IS_RARE, False),
        ("age", 20 + ROW, True),
        ("id", 1 * (ROW % 9 == 0), True),  # a count of the word "id"
        ("valid", ROW, True),
        ("colour", ["red", "green", "blue"] * 20, True),
        ("is_b", 1 * (ROW % 5 == 0), True),
    ],
)
def test_one_rule_for_every_container(tmp_path, container, name, cells, is_feature):
    data = container(table(**{name: cells}), tmp_path)
    assert (data.kinds != Kind.PASSTHROUGH).tolist() == [is_feature, True]


def test_smote_invents_no_id_in_arff_unless_it_is_called_a_number(tmp_path):
    path = saved_as_arff(table(user_id=1000 * ROW + 1000), tmp_path)

    def invented(*options):
        cli("smote", path, tmp_path / "out.arff", *options)
        return [line for line in data_lines(tmp_path / "out.arff") if "000," not in line[:6]]

    assert not invented() and invented("--column-type=user_id=number")


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_our_weights_are_the_rows_weights_and_no_feature(tmp_path, suffix):
    path, out = saved_as_arff(table(), tmp_path), tmp_path / f"out.{suffix}"
    cli("weights", path, out)
    data = mlbalance.read(out)
    assert data.kinds.tolist() == [Kind.NUMERIC, Kind.PASSTHROUGH]
    np.testing.assert_allclose(data.weights, mlbalance.weights(mlbalance.read(path)).rows, 1e-5)
    cli("convert", out, tmp_path / "back.arff")
    back = mlbalance.read(tmp_path / "back.arff")
    assert back.feature_names == ["x"] and back.weights.tolist() == data.weights.tolist()


def test_a_patients_weight_is_a_feature(tmp_path):
    data = as_csv(table(weight=60.5 + ROW), tmp_path)
    assert data.weights is None and data.kinds.tolist() == [Kind.NUMERIC] * 2


def test_where_labels_are_marked_or_left_blank_a_blank_is_no(tmp_path):
    (tmp_path / "in.csv").write_text("x,a,b\n1.5,1,\n2.5,,1\n3.5,1,1\n")
    assert mlbalance.read(tmp_path / "in.csv", label_count=-2).Y.tolist() == [
        [1, 0],
        [0, 1],
        [1, 1],
    ]
    unknown = mlbalance.read(tmp_path / "in.csv", label_count=-2, label_value="=?")
    mlbalance.write(unknown, tmp_path / "out.csv")
    assert np.isnan(mlbalance.read(tmp_path / "out.csv").Y).sum() == 2


MANY = np.arange(400)
DRAWN = np.random.default_rng(1).integers


@pytest.mark.parametrize("read", [as_frame, as_csv, as_arff])
@pytest.mark.parametrize(
    ("name", "values", "is_feature"),
    [
        ("lines_of_code", DRAWN(10, 3000, 400), True),
        ("triceps_skin_fold", DRAWN(8, 60, 400), True),
        ("sales_to_date", DRAWN(0, 90000, 400), True),
        ("release_date", DRAWN(1990, 2020, 400), True),
        ("minutes_on_phone", DRAWN(2, 900, 400), True),
        ("protein_fold", np.array(["alpha", "beta", "barrel", "coil"])[MANY % 4], True),
        ("has_id", np.array(["yes", "no"])[MANY % 2], True),
        (
            "origin",
            np.array([f"A{'BCDEFGHIJK'[n % 9]}{'BCDEFGHIJKL'[n % 11]}" for n in MANY]),
            True,
        ),
        (
            "origin",
            np.array([f"A{'BCDEFGHIJK'[n % 10]}{'BCDEFGHIJKL'[n % 11]}" for n in MANY]),
            False,
        ),
        ("order_no", 1000 + MANY // 2, False),
        ("order_no", np.random.default_rng(0).permutation(2000)[:400], False),
        ("item_code", DRAWN(100000, 999999, 400), False),
        ("cv_fold", MANY % 5, False),
        ("visit_date", 20240101 + MANY % 28, False),
        ("home_phone", np.array([f"555-01{n % 30:02}" for n in MANY]), False),
    ],
)
def test_a_column_is_dropped_only_on_firm_evidence(tmp_path, read, name, values, is_feature):
    frame = pd.DataFrame({name: values, "x": MANY / 7, "a": MANY % 2, "b": 1 * (MANY % 7 == 0)})
    assert (read(frame, tmp_path).kinds[0] != Kind.PASSTHROUGH) == is_feature


@pytest.mark.parametrize("suffix", ["csv", "parquet", "arff"])
def test_an_output_has_the_features_of_its_input(folder, suffix):
    """Each town has five rows in the whole, and each name five in the oversampled file."""
    columns = {"town": [f"T{chr(97 + n % 8)}{chr(97 + n // 8 % 10)}" for n in MANY]}
    columns |= {"who": [f"{chr(97 + n % 20)}{chr(97 + n // 20)}" for n in MANY], "row_no": MANY + 1}
    pd.DataFrame(columns | {"a": MANY % 2, "b": 1 * (MANY % 7 == 0)}).to_csv("t.csv", index=False)
    cli("split", "t.csv", "parts", "--label-count=-2", "--to", suffix)
    cli("mlros", f"parts/t-train.{suffix}", f"more.{suffix}", "--target=b=1500")
    for path in f"parts/t-train.{suffix}", f"parts/t-test.{suffix}", f"more.{suffix}":
        assert mlbalance.read(path).kinds.tolist() == [Kind.NOMINAL, *[Kind.PASSTHROUGH] * 2]
