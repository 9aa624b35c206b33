"""`weights`, in Python and on the command line."""

import csv
import json
import subprocess
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
from hypothesis import given

import mlbalance
from tests.formats.arff.test_other_readers import WEKA, needs_weka
from tests.strategies import datasets
from tests.support import CASES, ROOT, SAMPLES, arff_file, cli, data_lines, labels

# a is on 4 rows and b on 1, so their IRLbl are 1 and 4, and the rows weigh 1, 1, 1, 2, 1 over 1.2.
ROWS = ["1,1,0", "2,1,0", "3,1,0", "4,1,1", "5,0,0"]
WEIGHTS = np.array([1, 1, 1, 2, 1]) / 1.2


def written_weights(path):
    return [float(line.rpartition(",{")[2][:-1]) for line in data_lines(path)]


@pytest.mark.parametrize(
    "container", [np.array, scipy.sparse.csr_array, pd.DataFrame, lambda Y: mlbalance.Dataset(Y, Y)]
)
def test_a_worked_example(container):
    found = mlbalance.weights(container(labels("a", "a", "a", "ab", "", names="ab")))
    np.testing.assert_allclose(found.rows, WEIGHTS)
    assert found.labels.tolist() == [0.25, 4]


@given(datasets())
def test_against_the_definition(data):
    Y = data[1].astype(float)
    Y[1::3, -1] = np.nan
    counts = [list(column).count(1) for column in Y.T]
    rows = [
        max([max(counts) / counts[at] for at in np.flatnonzero(row == 1)], default=1) ** 1.5
        for row in Y
    ]
    expected = [
        (list(c).count(0) or n) / n if n else np.nan for c, n in zip(Y.T, counts, strict=True)
    ]
    found = mlbalance.weights(Y, power=1.5)
    np.testing.assert_allclose(found.rows, np.array(rows) / np.mean(rows))
    np.testing.assert_allclose(found.labels, expected)


def test_a_label_on_all_rows_weighs_1_and_one_on_none_is_warned_of(tmp_path):
    report = cli("weights", arff_file(tmp_path, ["x numeric"], ["1,1,0", "2,1,0"]), "--json").json
    assert [each["pos_weight"] for each in report["labels"]] == [1, None]
    assert [each["code"] for each in report["notices"]] == ["no_pos_weight"]
    with pytest.warns(mlbalance.MLBalanceWarning, match="no positive row"):
        mlbalance.weights(labels("a", "b"))


def test_what_is_refused(tmp_path):
    with pytest.raises(mlbalance.ParameterError, match="power must be"):
        mlbalance.weights(labels("a"), power=-1)
    with pytest.raises(mlbalance.DataError, match="no row has any label"):
        mlbalance.weights(labels("", ""))
    source = arff_file(tmp_path, ["x numeric"], ROWS)
    cli("weights", source, "--power", "nan").refused("--power", status=2)
    cli("weights", source, tmp_path / "out.svm").refused("LIBSVM", "weight")
    assert [path.name for path in tmp_path.iterdir()] == ["data.arff"]
    source = arff_file(tmp_path, ["x numeric"], ["1,1,0", "2,0,1,{-2}"])
    cli("weights", source).refused("7", "weight is -2")
    source = arff_file(tmp_path, ["x numeric"], ["1,1,0,{0}", "2,0,1,{0}"])
    cli("weights", source).refused("every row's weight is 0")


def test_the_report_and_the_rows(tmp_path):
    source, out = arff_file(tmp_path, ["x numeric"], ROWS), tmp_path / "out.arff"
    report = cli("weights", source, out, "--json").json
    assert report["labels"] == [
        {"name": "a", "count": 4, "pos_weight": 0.25},
        {"name": "b", "count": 1, "pos_weight": 4},
    ]
    assert report["rows"] == pytest.approx({"min": 1 / 1.2, "max": 2 / 1.2})
    assert [line.partition(",{")[0] for line in data_lines(out)] == ROWS
    np.testing.assert_allclose(written_weights(out), WEIGHTS)
    shown = cli("weights", source).out
    assert ["b", "1", "4.000"] in map(str.split, shown.splitlines())
    assert "from 0.833 to 1.667" in shown


def test_the_weights_that_rows_had_are_multiplied_in(tmp_path):
    source = arff_file(tmp_path, ["x numeric"], [ROWS[0] + ",{5}", *ROWS[1:]])
    cli("weights", source, tmp_path / "out.arff")
    assert written_weights(tmp_path / "out.arff") == pytest.approx([2.5, 0.5, 0.5, 1, 0.5])
    assert cli("weights", source, tmp_path / "out.csv", "--json").json["warnings"] == []
    assert list(pd.read_csv(tmp_path / "out.csv").weight) == pytest.approx([2.5, 0.5, 0.5, 1, 0.5])


READERS = {
    "arff": written_weights,
    "csv": lambda path: pd.read_csv(path).weight,
    "tsv": lambda path: pd.read_csv(path, sep="\t").weight,
    "json": lambda path: [row["weight"] for row in json.loads(path.read_bytes())],
    "jsonl": lambda path: pd.read_json(path, lines=True).weight,
    "parquet": lambda path: pd.read_parquet(path).weight,
}


@pytest.mark.parametrize("target", READERS)
@pytest.mark.parametrize("source", [*READERS, "svm"])
def test_from_every_format_to_every_other(source, target, tmp_path):
    source, out = tmp_path / f"in.{source}", tmp_path / f"out.{target}"
    cli("convert", arff_file(tmp_path, ["x numeric"], ROWS), source)
    assert cli("weights", source, out).status == 0
    np.testing.assert_allclose(READERS[target](out), WEIGHTS)
    as_tags = source.suffix == ".svm" and target != "arff"
    before, after = mlbalance.read(source), mlbalance.read(out, tags="labels" if as_tags else None)
    assert after.X[:, [0]].sum() == 15
    np.testing.assert_array_equal(after.Y, before.Y)


def test_a_column_named_weight_is_kept(tmp_path):
    source, out = arff_file(tmp_path, ["weight numeric"], ROWS), tmp_path / "out.csv"
    report = cli("weights", source, out, "--json").json
    assert report["notices"] == []
    header, first, *_ = csv.reader(out.read_text().splitlines())
    assert header == ["weight", "a", "b", "weight_2"]
    assert [float(cell) for cell in first] == pytest.approx([1, 1, 0, 1 / 1.2])


@needs_weka
def test_weka_reads_the_weights(tmp_path):
    sources = [*SAMPLES.glob("*.arff"), CASES / "weights-dense/data.arff"]
    outputs = [tmp_path / f"out{at}.arff" for at in range(len(sources))]
    for source, out in zip(sources, outputs, strict=True):
        assert cli("weights", source, out).status == 0
    command = ["java", "-cp", WEKA, ROOT / "tests/formats/arff/WeightsInWeka.java", *outputs]
    lines = subprocess.check_output(command, encoding="utf-8").splitlines()
    for out, line in zip(outputs, lines, strict=True):
        assert list(map(float, line.split())) == written_weights(out)
        assert np.ptp(written_weights(out)) > 0


@pytest.mark.parametrize(
    ("tags", "absent"),
    [
        ([{0}, {1, 3}], "2"),
        ([{1}, {2}], "0"),
        ([{0}, {1}], None),
        ([{16}, {10751}], None),
        ([["a"], ["c"]], None),
    ],
)
def test_a_gap_in_the_class_ids_is_pointed_out(tmp_path, tags, absent):
    path = tmp_path / "in.json"
    path.write_text(json.dumps([{"x": 1, "t": list(row)} for row in tags]))
    for source in tags, mlbalance.read(path):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            mlbalance.weights(source)
        found = [str(each.message).partition(", so")[0] for each in caught]
        assert found == ([f"no row has the class id {absent}"] if absent else [])


def test_a_declared_last_class_with_no_row_has_its_place(tmp_path):
    features = {"t": [{"names": list("abc"), "_type": "ClassLabel"}]}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.table({"t": [[0], [1]]}, metadata=metadata), tmp_path / "in.parquet")
    report = cli("weights", tmp_path / "in.parquet", "--json").json
    assert [each["pos_weight"] for each in report["labels"]] == [1, 1, None]


def test_a_cap_holds_for_both_kinds_and_the_rows_keep_their_mean():
    # The rows weigh 1, 1, 1, 1, 1, 1, 6 before the cap. The last keeps 2, and six share 5.
    found = mlbalance.weights([["sea"]] * 6 + [["sun"]], power=1, max_weight=2)
    assert found.labels.tolist() == [1 / 6, 2]
    assert found.rows == pytest.approx([5 / 6] * 6 + [2])
    loose = mlbalance.weights([["sea"]] * 6 + [["sun"]], power=1, max_weight=100)
    assert loose.rows == pytest.approx([7 / 12] * 6 + [3.5])
    with pytest.raises(mlbalance.ParameterError, match="at least 1"):
        mlbalance.weights([["sea"]], max_weight=0.5)


def test_a_datasets_own_weights_are_multiplied_in(tmp_path):
    source = arff_file(tmp_path, ["x real"], ["1,1,0,{3}", "2,0,1"])
    assert mlbalance.weights(mlbalance.read(source)).rows.tolist() == [1.5, 0.5]
