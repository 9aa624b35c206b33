"""DataFrames of any library, lists of tags and liac-arff's dicts: in, and back out."""

import datetime
from decimal import Decimal

import arff
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

import mlbalance
from mlbalance import LPROS, LPRUS, MLSMOTE, REMEDIAL, SMOTE, DataError, Dataset, ParameterError
from tests.support import SAMPLES, dense, labels, words

WORDS = ["a", "a", "a", "ab", "a", "a", "b", "bc", "", "bc"]
Y = labels(*WORDS)
X = np.arange(20.0).reshape(10, 2)
TABLE = pa.table(
    {
        "size": pa.array(np.arange(10) * 1.5, pa.float32()),
        "count": pa.array([*range(0, 90, 10), None], pa.int16()),
        "town": ["Oslo"] * 7 + ["Rome", None, "Bern"],
        "colour": pa.array(list("ggggggrbrr")).dictionary_encode(),
        "open": [True, False] * 5,
        "day": [datetime.date(2020, 1, day) for day in range(1, 11)],
        "price": pa.array([Decimal(f"{row}.25") for row in range(10)], pa.decimal128(6, 2)),
        "vector": pa.array([[row, -row] for row in range(10)], pa.list_(pa.float32())),
    }
)
LIBRARIES = {
    "arrow": lambda table: table,
    "polars": pl.from_arrow,
    "pandas": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
}
each_library = pytest.mark.parametrize("make", LIBRARIES.values(), ids=LIBRARIES)


def types(table):
    return table.dtypes.tolist() if isinstance(table, pd.DataFrame) else table.schema


def records(table):
    return pa.table(table).select(TABLE.column_names).to_pylist()


@each_library
def test_a_table_says_what_its_columns_are(make):
    data = Dataset(make(TABLE), Y)
    assert data.feature_names[-3:] == ["price", "vector[0]", "vector[1]"]
    assert data.categorical_features == [2, 3, 4]
    np.testing.assert_array_equal(data.X[9], [13.5, np.nan, 0, 2, 0, 0, 9.25, 9, -9])
    assert data.categories["town"] == ["Bern", "Oslo", "Rome"]
    assert data.texts[5][9] == "2020-01-10"


@each_library
@pytest.mark.parametrize("method", [SMOTE(ratio=3), MLSMOTE(), LPRUS(percentage=50), REMEDIAL()])
def test_every_library_gets_its_own_types_back_with_the_values_of_the_arrays(make, method):
    targets = pa.table({"a": Y[:, 0] == 1, "b": Y[:, 1].astype(np.uint8), "c": Y[:, 2] * 1.0})
    given = make(TABLE), make(targets)
    results = method.fit_resample(*given)
    for before, after in zip(given, results, strict=True):
        assert type(after) is type(before) and types(after) == types(before)
    expected, found = method.resample(Dataset(TABLE, Y)).dataset(), Dataset(*results)
    assert len(found) != 10
    np.testing.assert_array_equal(found.Y, expected.Y)
    if found.categories == expected.categories:  # an undersampler may lose a category
        np.testing.assert_allclose(found.X, expected.X, atol=0.0051)
    kept = method.sample_indices_[method.provenance_.kind == "kept"]
    assert records(results[0])[: len(kept)] == records(TABLE.take(kept))
    assert found.texts[5].tolist() == expected.texts[5].tolist()


def test_a_dataset_gives_back_what_it_was_made_from():
    data = Dataset(pl.from_arrow(TABLE), [list(word) for word in WORDS])
    new_X, new_Y = SMOTE().fit_resample(data)
    assert isinstance(new_X, pl.DataFrame) and new_Y[-1] == ["b", "c"]


@pytest.mark.parametrize(
    "make",
    [
        list,
        lambda rows: [set(row) for row in rows],
        lambda rows: np.fromiter(map(tuple, rows), object),
        lambda rows: pd.Series(rows, name="tags", index=list("qrstuvwxyz")),
        lambda rows: pa.chunked_array([rows]).to_pandas(),
        lambda rows: pl.Series("tags", rows),
        lambda rows: pa.chunked_array([rows], pa.large_list(pa.string())),
    ],
)
@pytest.mark.parametrize("method", [SMOTE(strategy="OG"), LPROS(), LPRUS(), REMEDIAL()])
def test_tags_give_the_result_of_the_matrix(make, method):
    given = make([list(word) for word in WORDS])
    _, new = method.fit_resample(X, given)
    assert type(new) is type(given) and getattr(new, "name", 0) == getattr(given, "name", 0)
    assert words(Dataset(None, new, label_names=list("abc")).Y) == words(
        method.fit_resample(X, Y)[1]
    )


def test_what_counts_as_tags():
    assert Dataset(None, [[10, 2], [2], None]).label_names == ["2", "10"]
    assert Dataset(None, [["a"], None, ["b"]]).Y.tolist() == [[1, 0], [0, 0], [0, 1]]
    assert Dataset(None, [{1}, {0}]).Y.tolist() == [[0, 1], [1, 0]]
    assert Dataset(None, [["b", "b"]], label_names=["c", "b"]).Y.tolist() == [[0, 1]]
    multi_hot = pl.Series(Y.tolist())
    assert Dataset(None, multi_hot).Y.tolist() == Y.tolist()
    assert (
        LPROS().fit_resample(None, multi_hot)[1].to_list()
        == LPROS().fit_resample(None, Y)[1].tolist()
    )


@pytest.mark.parametrize(
    ("Y", "message"),
    [
        ([[3, 5], [1, 2]], "give each row as a set"),
        ([[0, 0, 1], [1, 0]], "same length"),
        (["a|b", "a"], "a list of tags for each row"),
        ([["0", "1"], ["1", "0"]], "must hold numbers"),
        ([["a", 1], ["a"]], "all text or all whole numbers"),
        ([set(), set()], "no row of Y has any tag"),
    ],
)
def test_labels_that_could_be_misread_are_refused(Y, message):
    with pytest.raises(DataError, match=message):
        Dataset(None, Y)


def test_names_are_checked():
    with pytest.raises(ParameterError, match="2 names for 3 columns"):
        Dataset(X, Y, label_names=["a", "b"])
    with pytest.raises(ParameterError, match="repeats 'a'"):
        Dataset(X, Y, label_names=["a", "b", "a"])
    with pytest.raises(DataError, match="lacks: 'b'"):
        Dataset(None, [["a"], ["b"]], label_names=["a"])


def test_sparse_labels_are_never_made_dense():
    wide = scipy.sparse.csr_array(([1.0, 1, 1, np.nan], ([0, 1, 2, 3], [0, 0, 5, 1])), (4, 9))
    data = Dataset(None, wide)
    assert data.complete.tolist() == [0, 1, 2] and data.measures.mean_ir == 1.5
    assert "Y" not in vars(data)
    np.testing.assert_array_equal(data.Y, wide.toarray())


def test_a_sparse_pandas_frame_stays_one():
    frames = [pd.DataFrame(each).astype(pd.SparseDtype(each.dtype, 0)) for each in (X, Y)]
    results = SMOTE().fit_resample(*frames)
    for given, result, plain in zip(frames, results, SMOTE().fit_resample(X, Y), strict=True):
        assert types(result) == types(given)
        np.testing.assert_array_equal(result.to_numpy(), plain)


def test_repeated_column_names_survive():
    new_X, _ = SMOTE().fit_resample(pd.DataFrame(X, columns=["x", "x"]), Y)
    assert list(new_X) == ["x", "x"] and (new_X.to_numpy() == SMOTE().fit_resample(X, Y)[0]).all()


@pytest.mark.parametrize(
    "make",
    [
        np.asarray,
        scipy.sparse.csr_array,
        pd.DataFrame,
        pl.DataFrame,
        lambda values: pd.DataFrame(values).convert_dtypes(),
    ],
)
@pytest.mark.parametrize(
    "start", [np.int64(2**60 + 1), np.int64(2**63 - 40), np.uint64(2**64 - 40)]
)
def test_large_integers_lie_between_their_parents(make, start):
    given = np.column_stack(
        [start + 3 * np.arange(10, dtype=start.dtype), np.arange(10, dtype=start.dtype)]
    )
    sampler = SMOTE(ratio=5)
    new = np.array(dense(sampler.fit_resample(make(given), Y)[0]), start.dtype)
    kind, source, partner = sampler.provenance_
    made = kind == "synthetic"
    parents = np.sort([given[source[made]], given[partner[made]]], axis=0)
    assert made.any() and ((parents[0] <= new[made]) & (new[made] <= parents[1])).all()


def test_a_number_that_could_be_a_name_or_a_position_is_refused():
    frame = pd.DataFrame(np.arange(30.0).reshape(10, 3), columns=[2, 1, 7])
    with pytest.raises(ParameterError, match="'2' or '7'"):
        SMOTE(ignore=[2]).fit_resample(frame, Y)
    data = Dataset(frame, Y)
    assert [data.column_of(each) for each in ("2", 1, 7, 0)] == [0, 1, 2, 0]
    assert Dataset(frame.rename(columns=str), Y).column_of(2) == 2


@pytest.mark.parametrize("make", [np.asarray, scipy.sparse.csr_array, pd.DataFrame])
@pytest.mark.parametrize("method", [SMOTE, MLSMOTE, mlbalance.MLSOL])
def test_one_hot_columns_act_as_the_nominal_feature_that_they_encode(make, method):
    rng = np.random.default_rng(0)
    numbers, codes = rng.random((200, 2)), rng.integers(0, 4, 200)
    targets = rng.random((200, 3)) < [0.6, 0.2, 0.1]
    one_hot = np.column_stack([numbers, np.eye(4)[codes, 1:]])  # code 0 is the dropped category
    nominal = np.column_stack([numbers, codes, np.zeros((200, 2))])
    new = np.asarray(
        dense(method(categorical_features=[[2, 3, 4]]).fit_resample(make(one_hot), targets)[0])
    )
    expected, _ = method(categorical_features=[2]).fit_resample(nominal, targets)
    assert len(new) > 200
    np.testing.assert_array_equal(new[:, :2], expected[:, :2])
    np.testing.assert_array_equal(new[:, 2:], np.eye(4)[expected[:, 2].astype(int), 1:])


def test_columns_that_are_not_one_hot_are_refused():
    with pytest.raises(DataError, match="row 1: '0', '1' are not one-hot"):
        SMOTE(categorical_features=[[0, 1]]).fit_resample(X, Y)


@pytest.mark.parametrize("encode_nominal", [False, True])
def test_liac_arffs_dict_gives_what_read_does(encode_nominal):
    expected = mlbalance.read(SAMPLES / "photos.arff")
    loaded = arff.loads((SAMPLES / "photos.arff").read_text(), encode_nominal=encode_nominal)
    data = Dataset(loaded, label_names=expected.label_names)
    assert data.feature_names == expected.feature_names
    assert data.categories == {"camera": ["phone", "dslr", "drone"]}
    for found, wanted in zip(
        SMOTE().fit_resample(data), SMOTE().fit_resample(expected), strict=True
    ):
        np.testing.assert_array_equal(found, wanted)
    with pytest.raises(ParameterError, match="label_names"):
        Dataset(loaded)


def test_a_labels_text_decides_in_liac_arffs_dict():
    loaded = {
        "attributes": [("a", ["1", "0"]), ("b", ["no", "yes"])],
        "data": [["1", "no"], [None, "yes"]],
    }
    np.testing.assert_array_equal(Dataset(loaded, label_names=["a", "b"]).Y, [[1, 0], [np.nan, 1]])
