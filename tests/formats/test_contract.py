"""What every format promises. A format added to the registry is run through all of this."""

import gzip
import lzma

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mlbalance
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.schema import Kind, Schema
from mlbalance.data.resampling import Resampling
from mlbalance.formats.data_file import OutputRows
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.reading import read_file
from mlbalance.formats.registry import FORMATS
from mlbalance.formats.writing import Outputs
from mlbalance.resamplers.registry import RESAMPLERS
from tests.support import SAMPLES, cli, dense, process, snapshot

# fastText and COCO hold no features to compare, and test_annotation_exports.py has them.
EVERY = [name for name in FORMATS if not FORMATS[name].must_be_named]
WITH_TEXT = [name for name in EVERY if name != "libsvm"]
each_format = pytest.mark.parametrize("format", EVERY)


def named(folder, stem, format):
    return folder / f"{stem}{FORMATS[format].suffixes[0]}"


def numbers():
    """A set that even LIBSVM holds whole."""
    rng = np.random.default_rng(3)
    X = rng.normal(size=(90, 4)).round(3) * (rng.random((90, 4)) < 0.8)
    Y = rng.random((90, 4)) < [0.7, 0.4, 0.15, 0.08]
    return mlbalance.Dataset(X, Y.astype(int), ["1", "2", "3", "4"], ["10", "20", "30", "40"])


def saved(folder, format, data=None):
    path = named(folder, "in", format)
    mlbalance.write(numbers() if data is None else data, path)
    return path


def assert_same(found, expected):
    np.testing.assert_array_equal(dense(found.X), dense(expected.X))
    np.testing.assert_array_equal(found.Y, expected.Y)
    assert found.label_names == expected.label_names


@pytest.mark.parametrize("target", EVERY)
@each_format
def test_any_format_converts_to_any_other(tmp_path, format, target):
    out = named(tmp_path, "out", target)
    ran = cli("convert", saved(tmp_path, format), out)
    assert (ran.status, ran.err) == (0, "")
    as_text = format == "libsvm" and target in ("csv", "tsv")
    assert_same(mlbalance.read(out, tags="labels" if as_text else None), numbers())


@pytest.mark.parametrize(
    "method", ["smote", "mlsmote", "mlsol", "mlenn", "mlros", "lprus", "remedial"]
)
@each_format
def test_the_file_written_is_the_result_in_memory(tmp_path, format, method):
    out = named(tmp_path, "out", format)
    assert cli(method, saved(tmp_path, format), out).status == 0
    resampling = RESAMPLERS[method]().resample(numbers())
    assert resampling.added or resampling.removed
    assert_same(mlbalance.read(out), resampling.dataset())


@pytest.mark.parametrize("target", WITH_TEXT)
def test_mixed_features_give_one_answer_whatever_is_read_or_written(tmp_path, target):
    def rows(path):
        data = mlbalance.read(path)
        camera = np.array(data.categories["camera"])[data.X[:, 5].astype(int)]
        return np.nan_to_num(data.X[:, :5], nan=-1).tolist(), camera.tolist(), data.Y.tolist()

    source, same, across = (named(tmp_path, stem, target) for stem in ("in", "same", "across"))
    cli("convert", SAMPLES / "photos.arff", source)
    expected = cli("mlsol", SAMPLES / "photos.arff", tmp_path / "out.arff", "--json").json
    assert cli("mlsol", source, same, "--json").json == expected
    cli("mlsol", SAMPLES / "photos.arff", across)
    assert rows(same) == rows(across) == rows(tmp_path / "out.arff")


@each_format
def test_the_parts_of_a_split_keep_the_format_and_share_out_the_rows(tmp_path, format):
    parts = cli("split", saved(tmp_path, format), tmp_path / "parts", "--json").json["parts"]
    names = [named(tmp_path / "parts", f"in-{part}", format) for part in ("train", "test")]
    assert [part["file"] for part in parts] == list(map(str, names))
    rows = np.vstack([dense(mlbalance.read(name).X) for name in names])
    assert sorted(rows.tolist()) == sorted(numbers().X.tolist())


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".xz", lzma)])
@each_format
def test_compression_changes_nothing_else(tmp_path, format, suffix, module):
    plain = saved(tmp_path, format)
    packed = plain.with_name(plain.name + suffix)
    mlbalance.write(numbers(), packed)
    assert module.decompress(packed.read_bytes()) == plain.read_bytes()
    assert_same(mlbalance.read(packed), numbers())


@each_format
def test_a_pipe_gives_the_same_bytes_as_files(tmp_path, format):
    source, out = saved(tmp_path, format), named(tmp_path, "out", format)
    cli("mlros", source, out)
    labels = ["--label-columns", "10..40"] if "named columns" in FORMATS[format].traits else []
    with source.open("rb") as stdin, (tmp_path / "piped").open("wb") as stdout:
        ran = process("mlros", "--format", format, *labels, "-", "-", stdin=stdin, stdout=stdout)
    assert ran.status == 0, ran.err
    if format == "parquet":  # only the file's record says that it has an XML
        assert pq.read_table(tmp_path / "piped").equals(pq.read_table(out), check_metadata=True)
    else:
        assert (tmp_path / "piped").read_bytes() == out.read_bytes()


@each_format
def test_an_unknown_suffix_keeps_the_format_unless_one_is_named(tmp_path, format):
    source = saved(tmp_path, format)
    cli("convert", source, tmp_path / "kept.data")
    assert_same(mlbalance.read(tmp_path / "kept.data", format=format), numbers())
    cli("convert", source, tmp_path / "named.data", "--to", "libsvm")
    assert_same(mlbalance.read(tmp_path / "named.data", format="libsvm"), numbers())


@pytest.mark.parametrize("damage", ["empty", "cut short", "absent", "of another kind"])
@each_format
def test_a_damaged_file_gets_one_line_and_writes_nothing(tmp_path, format, damage):
    source = saved(tmp_path, format)
    content = source.read_bytes()
    cut = content[: content.rindex(b":" if format == "libsvm" else b".") + 1]
    source.write_bytes({"cut short": cut, "of another kind": b"\x89PNG\r\n\0\0"}.get(damage, b""))
    if damage == "absent":
        source.unlink()
    before = snapshot(tmp_path)
    cli("lpros", source, named(tmp_path, "out", format)).refused(source.name)
    assert snapshot(tmp_path) == before


@each_format
def test_labels_can_be_dropped(tmp_path, format):
    out = named(tmp_path, "out", format)
    rarest = int(numbers().Y[:, 3].sum())
    options = "--drop-label", "20", "--min-count", rarest + 1, "--json"
    assert cli("convert", saved(tmp_path, format), out, *options).json["dropped"] == ["20", "40"]
    assert_same(
        mlbalance.read(out),
        mlbalance.Dataset(numbers().X, numbers().Y[:, [0, 2]], None, ["10", "30"]),
    )


@pytest.mark.parametrize("target", ["csv", "json", "jsonl", "parquet"])
@each_format
def test_a_table_gets_its_weights_as_a_last_column(tmp_path, format, target):
    file, out = read_file(str(saved(tmp_path, format)), ReadOptions()), named(tmp_path, "w", target)
    weights, kept = np.arange(90) / 8, np.arange(1, 90, 2)
    with Outputs() as outputs:
        writer = outputs.row_writer(outputs.add(str(out)), file)
        writer.output.write(writer.chunks(OutputRows(Resampling(file.data, kept), "test", weights)))
    found = mlbalance.read(out, tags="labels" if format == "libsvm" else None)
    assert found.feature_names[-1] == "weight"
    np.testing.assert_array_equal(found.X, np.column_stack([numbers().X, weights])[kept])


@pytest.mark.parametrize("format", WITH_TEXT)
def test_unknown_labels_are_counted_and_can_be_given_a_meaning(tmp_path, format):
    Y = numbers().Y.astype(float)
    Y[:20, 1] = Y[10:30, 3] = np.nan
    path = saved(tmp_path, format, mlbalance.Dataset(numbers().X, Y, None, list("abcd")))
    ran = cli("stats", path, "--json")
    assert ran.json["missing_labels"] == 40
    assert [label["missing"] for label in ran.json["labels"]] == [0, 20, 0, 20]
    ran = cli("lpros", path, "--dry-run")
    assert "30 of the 90 rows" in ran.err and "--label-value" in ran.err
    assert "Unknown labels: 40 in 30 rows" in ran.out
    advice = ran.err.split()[-1].strip("'")
    np.testing.assert_array_equal(mlbalance.read(path, label_value=advice).Y, np.nan_to_num(Y))
    cli("convert", path, tmp_path / "out.svm").refused("unknown", "--label-value")


@pytest.mark.parametrize("format", WITH_TEXT)
def test_a_meaning_is_written_only_in_another_format(tmp_path, format):
    Y = numbers().Y.astype(float)
    Y[:5, 1] = np.nan
    path = saved(tmp_path, format, mlbalance.Dataset(numbers().X, Y, None, list("abcd")))
    meaning = "--label-value", "?=1" if format == "arff" else "=1"
    same = named(tmp_path, "same", format)
    other = named(tmp_path, "other", "csv" if format == "arff" else "arff")
    cli("convert", path, same, *meaning)
    cli("convert", path, other, *meaning)
    np.testing.assert_array_equal(mlbalance.read(same, label_value=f"{meaning[1][:-1]}?").Y, Y)
    np.testing.assert_array_equal(mlbalance.read(same).Y, np.nan_to_num(Y, nan=1))
    np.testing.assert_array_equal(mlbalance.read(other).Y, np.nan_to_num(Y, nan=1))


AWKWARD = st.text(st.sampled_from("ab é,;|\t\n\r\"'\\{}[]%=?0"), max_size=8)
WORDS = AWKWARD.map(lambda text: f"w{text}w")
NUMBERS = st.floats(allow_infinity=False) | st.integers(-5, 5).map(float)


@st.composite
def awkward_data(draw):
    rows = draw(st.integers(2, 6))
    names = draw(st.lists(WORDS, min_size=4, max_size=4, unique=True))
    values = draw(st.lists(NUMBERS, min_size=rows - 1, max_size=rows - 1))
    texts = draw(st.lists(AWKWARD.map("{}w".format), min_size=rows, max_size=rows, unique=True))
    Y = np.array(draw(st.lists(st.integers(0, 2), min_size=2 * rows - 1, max_size=2 * rows - 1)))
    Y = np.append(1, Y).reshape(rows, 2)
    return mlbalance.Dataset.of(
        np.column_stack([[0.5, *values], np.zeros(rows)]),
        LabelMatrix.from_dense(Y == 1),
        Schema(
            names[:2], np.array([Kind.NUMERIC, Kind.PASSTHROUGH]), names[2:], np.array([-1, -1])
        ),
        unknown=LabelMatrix.from_dense(Y == 2),
        texts={1: np.array(texts, object)},
    )


@settings(max_examples=150)
@given(awkward_data(), st.sampled_from(WITH_TEXT), st.sampled_from(WITH_TEXT))
def test_any_names_texts_and_numbers_survive_a_round_trip(tmp_path_factory, data, first, second):
    folder = tmp_path_factory.mktemp("trip")
    out = named(folder, "out", second)
    ran = cli("convert", saved(folder, first, data), out)
    assert ran.status == 0, ran.err
    found = mlbalance.read(out)
    assert_same(found, data)
    assert found.feature_names == data.feature_names
    assert list(found.texts[1]) == list(data.texts[1])


@settings(max_examples=50)
@given(st.lists(st.tuples(NUMBERS.filter(np.isfinite), st.booleans()), min_size=1, max_size=6))
def test_any_numbers_survive_libsvm(tmp_path_factory, rows):
    X = [[0.0, 0.0], *([value, 0.0] for value, _ in rows)]
    data = mlbalance.Dataset(X, [[1], *([int(on)] for _, on in rows)])
    assert_same(mlbalance.read(saved(tmp_path_factory.mktemp("trip"), "libsvm", data)), data)
