"""ARFF for data that did not come from ARFF, with weights, and with fewer labels."""

import arff
import numpy as np
import pytest
import scipy.sparse
from hypothesis import given

import mlbalance
from mlbalance.data.resampling import Resampling
from mlbalance.formats import arff as codec
from mlbalance.formats.arff import conversion
from mlbalance.formats.data_file import DataFile, OutputRows
from mlbalance.formats.dropping import without_labels
from mlbalance.formats.options import ReadOptions
from tests.formats.arff.awkward import awkward_file
from tests.formats.arff.test_other_readers import compare_in_weka, needs_weka
from tests.strategies import seeds
from tests.support import arff_file, data_lines, dataset, dense


def written(path, file, resampling=None, weights=None):
    resampling = resampling or Resampling.unchanged(file.data)
    path.write_bytes(
        b"".join(codec.writer(file, "arff").encode(OutputRows(resampling, "test", weights)))
    )
    return path


def adopted(data):
    return DataFile(data, "", None)


def awkward_data(folder, seed):
    path = folder / f"in{seed}.arff"
    path.write_bytes(awkward_file(seed).text.encode())
    return mlbalance.read(path)


def contents(data):
    texts = {column: values.tolist() for column, values in data.texts.items()}
    categories = {name: list(values) for name, values in data.categories.items()}
    return dense(data.X), data.Y, data.feature_names, data.label_names, texts, categories


@pytest.mark.parametrize(
    ("form", "rows"),
    [
        (np.array, ["0.1,-Infinity,0,1,?", "?,Infinity,1e300,0,1", "0,2,0,0,0"]),
        (
            scipy.sparse.csr_array,
            ["{0 0.1,1 -Infinity,3 1,4 ?}", "{0 ?,1 Infinity,2 1e300,4 1}", "{1 2}"],
        ),
    ],
)
def test_arrays(tmp_path, form, rows):
    X = form([[0.1, -np.inf, 0], [np.nan, np.inf, 1e300], [0, 2, 0]])
    data = mlbalance.Dataset(X, [[1, np.nan], [0, 1], [0, 0]], list("xyz"), ["a", "b c"])
    out = written(tmp_path / "out.arff", adopted(data))
    assert out.read_text().replace("e+", "e").splitlines()[1:] == [
        "@relation 'data: -C -2'",
        "",
        *(f"@attribute {name} numeric" for name in "xyz"),
        "@attribute a {0,1}",
        "@attribute 'b c' {0,1}",
        "",
        "@data",
        *rows,
    ]
    np.testing.assert_equal(contents(mlbalance.read(out)), contents(data))


@given(seed=seeds)
def test_awkward_data_and_its_new_rows_read_back(tmp_path, seed):
    data = awkward_data(tmp_path, seed)
    resampling = mlbalance.SMOTE().resample(data)
    out = written(tmp_path / "out.arff", adopted(data), resampling)
    np.testing.assert_equal(contents(mlbalance.read(out)), contents(resampling.dataset()))


@needs_weka
def test_weka_finds_the_same_header_and_rows_as_in_the_file_that_the_data_came_from(tmp_path):
    paths, expected = [], []
    for seed in range(60):
        data = awkward_data(tmp_path, seed)
        records = codec.read(data.origin, ReadOptions()).records
        weights = np.array([float(each[2:-1] or 1) for each in records.weights or [""] * len(data)])
        if not len(records.layout.inverted):
            out = written(tmp_path / f"out{seed}.arff", adopted(data), weights=weights)
            paths += [data.origin, out]
            expected.append(f"{len(data)} {len(data)} true")
    assert len(expected) > 5  # those whose labels are declared {0,1}, as ours are
    assert compare_in_weka(paths) == expected


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_array])
def test_nominal_values_without_names_are_declared_as_their_numbers(tmp_path, form):
    X = form([[7.0, 1, 3], [0, 1, 2.5], [-3, 1, 3], [7, 1, 3], [-3, 1, 3]])
    data = dataset(X, [[1, 0]] * 3 + [[0, 1]] * 2, list("xyz"), kinds=[2, 2, 2])
    resampling = mlbalance.SMOTE().resample(data)
    loaded = arff.loads(written(tmp_path / "out.arff", adopted(data), resampling).read_text())
    declared = [values for _, values in loaded["attributes"][:3]]
    assert declared == [["0", "-3", "7"], ["0", "1"], ["2.5", "3"]]
    values = np.array(loaded["data"], float)[:, :3]
    assert len(values) == 6 and (values == dense(resampling.dataset().X)).all()


def test_an_ignored_column_keeps_its_type_and_its_values(tmp_path):
    data = mlbalance.Dataset([[1, 10], [2, 20], [3, 30]], [[1, 0], [1, 0], [0, 1]], ["x", "n"])
    resampling = mlbalance.SMOTE(ignore=["n"]).resample(data)
    out = written(tmp_path / "out.arff", adopted(data), resampling)
    assert "@attribute n integer" in out.read_text() and data_lines(out)[3] == "3,30,0,1"


def test_many_labels_make_the_rows_sparse(tmp_path):
    Y = np.eye(2, conversion.MOST_DENSE_LABELS + 1)
    out = written(tmp_path / "out.arff", adopted(mlbalance.Dataset([[0.5], [0]], Y, ["x"])))
    assert data_lines(out) == ["{0 0.5,1 1}", "{2 1}"]


def test_a_feature_named_as_a_label_is_renamed_with_a_note(tmp_path):
    data = mlbalance.Dataset([[1, 2, 3]], [[1, 0]], ["a", "feature_a", "x"], ["a", "b"])
    file = adopted(data)
    names = mlbalance.read(written(tmp_path / "out.arff", file)).feature_names
    assert names == ["feature_feature_a", "feature_a", "x"]
    writer = codec.writer(file, "arff")
    assert "'feature_feature_a'" in writer.notes[0] and not writer.warnings


def test_weights_replace_the_files_own_and_a_new_row_has_its_sources(tmp_path):
    source = arff_file(tmp_path, ["x real"], ["1,1,0,{9}", "2,1,0", "3,0,1"])
    file = codec.read(str(source), ReadOptions())
    resampling = mlbalance.SMOTE().resample(file.data)
    out = written(tmp_path / "out.arff", file, resampling, np.array([1, 0.25, 1.5]))
    assert data_lines(out) == ["1,1,0,{1}", "2,1,0,{0.25}", "3,0,1,{1.5}", "3,0,1,{1.5}"]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["'p, q',1.50,1,1,0,{2}", "r,007,0,?,1"], ["'p, q',1.50,1,0,{2}", "r,007,0,1"]),
        (["{0 'p q',2 1,3 1}", "{0 r,1 007,4 1}"], ["{0 'p q',2 1}", "{0 r,1 007,3 1}"]),
    ],
)
def test_dropping_a_label_keeps_the_rest_as_typed_and_mends_the_count(tmp_path, rows, expected):
    relation = "'r: -C -3-weka.filters.AllFilter'"
    source = arff_file(tmp_path, ["s string", "x real", "c {0,1}"], rows, relation)
    out = written(
        tmp_path / "out.arff", without_labels(codec.read(str(source), ReadOptions()), 0, ["a"])
    )
    assert data_lines(out) == expected
    assert "'r:-weka.filters.AllFilter -C -2'" in out.read_text()
    assert mlbalance.read(out).label_names == ["c", "b"]
