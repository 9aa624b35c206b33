import datetime
import json
from dataclasses import replace
from decimal import Decimal

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mlbalance
from mlbalance.data.resampling import Resampling
from mlbalance.formats.data_file import OutputRows
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.reading import read_file
from mlbalance.formats.tables import output, parquet
from tests.formats.tables.support import kinds_of, rewritten, tags_of
from tests.support import cli, process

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
        monkeypatch.setattr(output, "BLOCK_BYTES", 3000)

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
    asked, load = [], parquet.TableOnDisk.__getitem__
    monkeypatch.setattr(
        parquet.TableOnDisk,
        "__getitem__",
        lambda table, position: asked.append(table.names[position]) or load(table, position),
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


def test_a_folder_without_parts_is_refused(tmp_path):
    (tmp_path / "in.parquet").mkdir()
    cli("stats", tmp_path / "in.parquet").refused("no Parquet files")


@pytest.mark.parametrize("shape", ["struct", "vector", "fixed"])
def test_a_dropped_label_leaves_its_columns_type(tmp_path, shape):
    table, Y = rich_table("vector" if shape == "fixed" else shape)
    if shape == "fixed":
        table = table.set_column(11, "t", table["t"].cast(pa.list_(pa.float32(), 3)))
    source, out = tmp_path / "in.parquet", tmp_path / "out.parquet"
    pq.write_table(table, source)
    name = "b" if shape == "struct" else "1"
    ran = cli("convert", source, out, "--tags", "t", "--drop-label", name)
    assert ("move down" in ran.out) == (shape != "struct")
    np.testing.assert_array_equal(mlbalance.read(out, tags="t").Y, Y[:, [0, 2]])


def test_tags_that_do_not_fit_their_type_are_refused(tmp_path):
    tags = pa.array([["a", "b"], ["a", "c"]], pa.list_(pa.string(), 2))
    pq.write_table(pa.table({"t": tags}), tmp_path / "in.parquet")
    ran = cli("convert", tmp_path / "in.parquet", tmp_path / "out.parquet", "--drop-label", "b")
    ran.refused("2 in each row", "another format")


def with_tags(**columns):
    rows = len(next(iter(columns.values())))
    tags = [["b"] if row % 5 == 0 else ["a"] for row in range(rows)]
    return {**columns, "x": np.arange(rows) / 2, "t": tags}


INDEXES = {
    "named range": pd.RangeIndex(101, 141, name="id"),
    "named range from 0": pd.RangeIndex(40, name="id"),
    "unnamed range": pd.RangeIndex(500, 420, -2),
    "range named as a column": pd.RangeIndex(7, 47, name="x"),
    "integers": pd.Index(np.arange(40) ** 2, name="n"),
    "floats": pd.Index(np.arange(40) ** 0.5),
    "periods": pd.period_range("2020-01", periods=40, freq="M", name="month"),
    "two levels": pd.MultiIndex.from_product([["p", "q"], range(0, 60, 3)], names=["site", "n"]),
}


@pytest.mark.parametrize("command", ["smote", "mlros", "lprus", "convert"])
@pytest.mark.parametrize("index", INDEXES)
def test_every_row_keeps_its_sources_index(tmp_path, index, command):
    frame = pd.DataFrame(with_tags(n2=np.arange(40) * 1.0), INDEXES[index])
    frame.to_parquet(tmp_path / "in.parquet")
    ignore = ["--ignore", "n2"] * (command == "smote")
    rewritten(tmp_path / "in.parquet", command, *ignore)
    found = pd.read_parquet(tmp_path / "out.parquet")
    assert list(found) == list(frame) and (len(found) != 40) == (command != "convert")
    pd.testing.assert_index_equal(found.index, frame.index[found.n2.astype(int)])


@pytest.mark.parametrize("suffix", ["csv", "arff"])
def test_a_range_index_becomes_a_column_in_another_format(tmp_path, suffix):
    pd.DataFrame(with_tags(n=np.ones(40)), INDEXES["named range"]).to_parquet(tmp_path / "i.pq")
    rewritten(tmp_path / "i.pq", "smote", name=f"out.{suffix}")
    data = mlbalance.read(tmp_path / f"out.{suffix}", tags="t" if suffix == "csv" else None)
    ids = data.texts[data.column_of("id")].astype(int).tolist()
    assert ids[:40] == list(range(101, 141)) and set(ids[40:]) == set(range(101, 141, 5))
    assert "lacks 'id'" in cli("convert", tmp_path / "i.pq", tmp_path / "out.svm").err


def test_what_pandas_and_hugging_face_declare_is_never_interpolated(tmp_path):
    columns = with_tags(
        grade=pd.Categorical([10, 70] * 20),
        month=pd.period_range("2020-01", periods=40, freq="Y"),
        lang=[0, 4] * 20,
        pos=[[0, 9], [9, 0]] * 20,
    )
    table = pa.table(pd.DataFrame(columns))
    label = {"names": list("abcdefghij"), "_type": "ClassLabel"}
    features = {"lang": label, "pos": {"feature": label, "_type": "List"}}
    metadata = {b"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(
        table.replace_schema_metadata(table.schema.metadata | metadata), tmp_path / "i.pq"
    )
    # In a process of its own, where Arrow has not been told of pandas' types.
    assert process("smote", "--tags", "t", tmp_path / "i.pq", tmp_path / "o.pq").status == 0
    found = pd.read_parquet(tmp_path / "o.pq")[40:]
    assert (set(found.grade), set(found.lang)) == ({10, 70}, {0, 4})
    assert set(found.month) <= set(columns["month"][::5])
    assert set(map(tuple, found.pos)) == {(0, 9), (9, 0)}
    ran = cli("convert", "--tags", "t", tmp_path / "i.pq", tmp_path / "o.csv")
    assert "no type pandas.period, so column 'month'" in ran.err


NANOSECONDS = pa.timestamp("ns")
JSON_TEXT = pa.array(['{"a":\n NaN}'] * 10, pa.json_())
RARE_TYPES = {
    "JSON": (JSON_TEXT, {"a": None}),
    "JSON in a struct": (pa.StructArray.from_arrays([JSON_TEXT], ["j"]), {"j": '{"a":\n NaN}'}),
    "tensor": (
        pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(40.0).reshape(10, 2, 2)),
        [0, 1, 2, 3],
    ),
    "UUID": (pa.array([bytes(16)] * 10, pa.uuid()), "00000000-0000-0000-0000-000000000000"),
    "views in a struct": (
        pa.array([{"s": "x"}] * 10, pa.struct({"s": pa.string_view()})),
        {"s": "x"},
    ),
    "views in a map": (
        pa.array([[("k", "v")]] * 10, pa.map_(pa.string_view(), pa.string_view())),
        [["k", "v"]],
    ),
    "nanoseconds in a list": (
        pa.array([[1]] * 10, pa.list_(NANOSECONDS)),
        ["1970-01-01 00:00:00.000000001"],
    ),
    "NaN in a list": (pa.array([[np.nan, 2.5], [1.5]] * 5), [None, 2.5]),
    "a small decimal": (pa.array([Decimal("1e-9")] * 10, pa.decimal128(12, 10)), 1e-9),
}


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("name", RARE_TYPES)
def test_a_rare_type_is_kept_and_can_be_converted(tmp_path, on_disk, name, large):
    cells, in_json = RARE_TYPES[name]
    source, out = tmp_path / "in.parquet", tmp_path / "out.parquet"
    pq.write_table(pa.table(with_tags(c=cells)), source)
    if large:
        on_disk()
    before = pq.read_table(source)
    for command in [["smote", "--ratio", 400], ["mlros"], ["remedial"]]:  # Arrow writes by 1,024
        rewritten(source, *command, "--tags", "t")
        after = pq.read_table(out)
        assert after.schema == before.schema
        assert str(after["c"][:10].to_pylist()) == str(before["c"].to_pylist())
    for suffix in ["csv", "arff", "jsonl"]:
        text = rewritten(source, "convert", "--tags", "t", name=f"other.{suffix}")
    assert orjson.loads(text.splitlines()[0])["c"] == in_json


def test_an_infinity_that_json_cannot_hold_is_refused(tmp_path):
    pq.write_table(pa.table(with_tags(c=[np.inf, 1], gap=[np.nan, 1])), tmp_path / "in.parquet")
    cli("convert", tmp_path / "in.parquet", tmp_path / "out.json").refused("infinity", "'c'")
    assert not (tmp_path / "out.json").exists()


@pytest.mark.parametrize("large", [False, True])
def test_row_groups_may_have_more_categories_together_than_their_type_can_number(
    tmp_path, on_disk, large
):
    type_ = pa.dictionary(pa.int8(), pa.string())
    groups = [pa.array([f"{group} {row}" for row in range(100)], type_) for group in "pq"]
    table = pa.table(with_tags(c=pa.chunked_array(groups)))
    with pq.ParquetWriter(tmp_path / "in.parquet", table.schema) as writer:
        writer.write_table(table[:100])
        writer.write_table(table[100:])
    if large:
        on_disk()
    rewritten(tmp_path / "in.parquet", "mlros")
    found = pd.read_parquet(tmp_path / "out.parquet")
    assert found.c.dtype == "category" and len(found) > 200
    assert found.c.tolist() == [table["c"][int(2 * x)].as_py() for x in found.x]


def test_columns_are_held_in_types_that_can_exceed_two_gigabytes(path):
    cells = read_file(str(path), ReadOptions()).records.table.cells
    assert cells["image"].type == pa.struct({"bytes": pa.large_binary(), "path": pa.large_string()})


def test_rows_that_lie_beyond_two_gigabytes_are_written_in_their_own_type(tmp_path):
    table = pa.table({"image": [b"\0", b"\0"], "t": [["a"], ["b"]]})
    pq.write_table(table, tmp_path / "in.parquet")
    file = read_file(str(tmp_path / "in.parquet"), ReadOptions())
    # Zeros that are never read take no memory.
    buffers = [None, pa.py_buffer(2**31 + np.arange(3)), pa.py_buffer(np.zeros(2**31 + 2, "u1"))]
    far = pa.Array.from_buffers(pa.large_binary(), 2, buffers)
    held = replace(file.records.table, cells=file.records.table.cells.set_column(0, "image", far))
    writer = parquet.writer(replace(file, records=replace(file.records, table=held)), "parquet")
    written = b"".join(writer.encode(OutputRows(Resampling.unchanged(file.data), "")))
    assert pq.read_table(pa.BufferReader(written)) == table
