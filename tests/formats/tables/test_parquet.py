import datetime
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mlbalance
from mlbalance.formats.catalog import read_file
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.tables import parquet
from tests.formats.tables.support import kinds_of, rewritten, tags_of
from tests.support import cli

ROWS = 120


def rich_table(labels="tags"):
    rng = np.random.default_rng(1)
    Y = rng.random((ROWS, 3)) < [0.8, 0.3, 0.1]
    vectors = rng.random((ROWS, 2)).astype("f4").tolist()
    shapes = {
        "tags": {"t": pa.array([[n for n, on in zip("abc", y, strict=True) if on] for y in Y])},
        "views": {
            "t": pa.array(
                [[n for n, on in zip("abc", y, strict=True) if on] for y in Y],
                pa.large_list(pa.string_view()),
            )
        },
        "numbers": {"t": pa.array([np.flatnonzero(y).tolist() for y in Y], pa.list_(pa.int16()))},
        "vector": {"t": pa.array(Y.astype(float).tolist())},
        "struct": {"t": pa.array([dict(zip("abc", y, strict=True)) for y in Y.tolist()])},
        "text": {
            "t": pa.array(["|".join(np.array(list("abc"))[y]) for y in Y]).dictionary_encode()
        },
        "columns": {"t_a": Y[:, 0], "t_b": Y[:, 1].astype("u1"), "t_c": Y[:, 2].astype("f4")},
    }
    columns = {
        "tweet": np.arange(ROWS) + 2**60 + 1,
        "when": [datetime.datetime(2024, 1, 1 + at % 9) for at in range(ROWS)],
        "image": [{"bytes": bytes([at, 255]), "path": f"{at}.png"} for at in range(ROWS)],
        "text": pa.array([f"text {at}" for at in range(ROWS)], pa.string_view()),
        "half": rng.random(ROWS).astype("f2"),
        "count": pa.array([None, *rng.integers(0, 200, ROWS - 1)], pa.uint8()),
        "price": [Decimal(at * 7) / 100 for at in range(ROWS)],
        "size": pa.array(rng.choice(["s", "m", "l"], ROWS)).dictionary_encode(),
        "on": rng.random(ROWS) < 0.5,
        "fixed": pa.array(vectors, pa.list_(pa.float32(), 2)),
        "free": pa.array([None, *vectors[1:]], pa.list_(pa.float32())),
    }
    return pa.table(columns | shapes[labels], metadata={"source": "synthetic"}), Y


@pytest.fixture
def path(tmp_path):
    pq.write_table(rich_table()[0], tmp_path / "in.parquet", row_group_size=50, compression="zstd")
    return tmp_path / "in.parquet"


def test_what_each_type_is_taken_as(path):
    assert kinds_of(path) == (
        dict.fromkeys(["tweet", "when", "image", "text"], "passthrough")
        | dict.fromkeys(["half", "price", "fixed[0]", "fixed[1]", "free[0]", "free[1]"], "numeric")
        | {"count": "integer", "size": "nominal", "on": "nominal"}
    )


@pytest.mark.parametrize(
    "labels", ["tags", "views", "numbers", "vector", "struct", "text", "columns"]
)
def test_the_schema_is_kept_and_only_features_and_labels_change(tmp_path, labels):
    table, Y = rich_table(labels)
    source, out = tmp_path / "in.parquet", tmp_path / "out.parquet"
    pq.write_table(table, source)
    name, value = ("label_columns", "t_*") if labels == "columns" else ("tags", "t")
    data = mlbalance.read(source, **{name: value})
    np.testing.assert_array_equal(data.Y, Y)
    ran = cli("mlsol", source, out, f"--{name.replace('_', '-')}", value)
    assert ran.status == 0, ran.err

    before, after = pq.read_table(source), pq.read_table(out)
    assert after.schema.equals(before.schema, check_metadata=True)
    assert after[:ROWS].to_pylist() == before.to_pylist()
    resampling = mlbalance.MLSOL().resample(data)
    carried = before.select(range(4)).to_pylist()
    assert after[ROWS:].select(range(4)).to_pylist() == [carried[at] for at in resampling.source]
    found, expected = mlbalance.read(out, **{name: value}), resampling.dataset()
    np.testing.assert_array_equal(found.Y, expected.Y)
    np.testing.assert_allclose(found.X, expected.X, atol=0.0051)  # to the types' own precision


def test_pandas_gets_back_its_index_and_its_types(tmp_path):
    size = pd.Categorical(["l", "s", "s", "l"], ["s", "m", "l"], ordered=True)
    columns = {"x": [1.0, 2, 3, 4], "size": size, "a": [1, 1, 1, 0], "b": [0, 0, 0, 1]}
    frame = pd.DataFrame(columns, index=[10, 30, 20, 70])
    frame.to_parquet(tmp_path / "in.parquet")
    cli("lpros", tmp_path / "in.parquet", tmp_path / "out.parquet", "--label-columns", "a..b")
    pd.testing.assert_frame_equal(
        pd.read_parquet(tmp_path / "out.parquet"), frame.iloc[[0, 1, 2, 3, 3]]
    )
    assert (
        kinds_of(tmp_path / "in.parquet", label_columns="a..b")["__index_level_0__"]
        == "passthrough"
    )


def test_to_json_each_value_keeps_its_type(path):
    second = json.loads(rewritten(path, "convert", name="out.jsonl").splitlines()[1])
    expected = rich_table()[0].to_pylist()[1]
    expected |= {"when": "2024-01-02 00:00:00.000000", "price": 0.07}
    assert second == expected | {"image": {"bytes": "Af8=", "path": "1.png"}}


@pytest.fixture
def on_disk(monkeypatch):
    """From when it is called, every file counts as large, and a block holds a few rows."""

    def start():
        monkeypatch.setattr(parquet, "LARGEST_LOADED", 0)
        monkeypatch.setattr(parquet, "BLOCK_BYTES", 3000)

    return start


@pytest.mark.parametrize(
    "command", ["lpros --percentage 150", "mlros", "lprus", "mlrus", "remedial"]
)
@pytest.mark.parametrize("suffix", ["parquet", "jsonl", "arff"])
def test_features_left_on_disk_give_the_same_rows(path, on_disk, command, suffix):
    def run(name):
        out = path.with_name(f"{name}.{suffix}")
        report = cli(*command.split(), path, out, "--json").json
        return report, pq.read_table(out).to_pylist() if suffix == "parquet" else out.read_text()

    expected = run("loaded")
    on_disk()
    assert "stay on disk" in cli("stats", path).out
    assert run("streamed") == expected


def test_no_feature_is_loaded_but_the_one_asked_for(path, on_disk, monkeypatch):
    whole = mlbalance.read(path)
    on_disk()
    asked, column = [], parquet.OnDisk.column
    monkeypatch.setattr(
        parquet.OnDisk, "column", lambda file, name: asked.append(name) or column(file, name)
    )
    data = read_file(str(path), ReadOptions(only_features=["tweet", "size"])).data
    assert sorted(asked) == ["size", "t", "tweet"]
    assert data.feature_names == whole.feature_names and tags_of(data) == tags_of(whole)
    assert list(data.texts[0]) == [str(2**60 + 1 + at) for at in range(ROWS)]
    np.testing.assert_array_equal(data.X[:, [7]].toarray(), whole.X[:, [7]])


def test_a_fault_is_placed_by_its_row(tmp_path):
    pq.write_table(pa.table({"a": [0, 1, 2]}), tmp_path / "in.parquet")
    cli("stats", tmp_path / "in.parquet", "--label-columns", "a").refused("row 3", "'a'", "'2'")
    pq.write_table(pa.table({"a": [0, 1, None]}), tmp_path / "in.parquet")
    ran = cli("convert", tmp_path / "in.parquet", tmp_path / "out.svm", "--label-columns", "a")
    ran.refused("in.parquet, row 3", "unknown")


def test_only_embeddings_are_written_without_a_dictionary(path):
    rewritten(path, "lprus")
    group = pq.read_metadata(path.with_name("out.parquet")).row_group(0).to_dict()
    plain = [each["path_in_schema"] for each in group["columns"] if not each["has_dictionary_page"]]
    assert plain == ["on", "fixed.list.element", "free.list.element"]  # booleans never have one


def test_a_folder_of_parts_is_refused(tmp_path):
    (tmp_path / "in.parquet").mkdir()
    cli("stats", tmp_path / "in.parquet").refused("folder", "name one")


@pytest.mark.parametrize("shape", ["struct", "vector", "fixed"])
def test_a_dropped_label_leaves_its_columns_type(tmp_path, shape):
    table, Y = rich_table("vector" if shape == "fixed" else shape)
    if shape == "fixed":
        table = table.set_column(11, "t", table["t"].cast(pa.list_(pa.float32(), 3)))
    source, out = tmp_path / "in.parquet", tmp_path / "out.parquet"
    pq.write_table(table, source)
    name = "b" if shape == "struct" else "1"
    ran = cli("convert", source, out, "--tags", "t", "--drop-label", name)
    assert ("move down" in ran.err) == (shape != "struct")
    np.testing.assert_array_equal(mlbalance.read(out, tags="t").Y, Y[:, [0, 2]])


def test_tags_that_do_not_fit_their_type_are_refused(tmp_path):
    tags = pa.array([["a", "b"], ["a", "c"]], pa.list_(pa.string(), 2))
    pq.write_table(pa.table({"t": tags}), tmp_path / "in.parquet")
    ran = cli("convert", tmp_path / "in.parquet", tmp_path / "out.parquet", "--drop-label", "b")
    ran.refused("2 in each row", "another format")
