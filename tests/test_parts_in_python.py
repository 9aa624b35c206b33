"""A part of a Dataset, its DataFrame, and the way that keeps a file's types."""

import pickle

import numpy as np
import pandas as pd
import pytest

import mlbalance
from mlbalance import DataError, Dataset, ParameterError
from mlbalance.resamplers.registry import RESAMPLERS
from tests.support import SAMPLES, arff_file, cli, data_lines

ATTRIBUTES = ["x numeric", "n integer", "site {7,3,9}", "note string"]
DENSE = ["0.5,1,3,one,1,0", "?,2,?,two,1,?", "2.5,0,7,three,0,1"]
SPARSE = ["{0 0.5,1 1,2 3,3 one,4 1}", "{0 ?,1 2,2 ?,3 two,4 1,5 ?}", "{0 2.5,3 three,5 1}"]


@pytest.fixture(params=[DENSE, SPARSE], ids=["dense", "sparse"])
def data(request, tmp_path):
    return mlbalance.read(arff_file(tmp_path, ATTRIBUTES, request.param))


@pytest.mark.parametrize(
    "rows",
    [[0, 2], np.array([0, -1]), slice(None, None, 2), [True, False, True], pd.Series([0, 2])],
)
def test_rows_are_chosen_as_in_numpy(data, rows):
    assert data[rows].to_frame().note.tolist() == ["one", "three"]
    assert data[rows].Y.tolist() == [[1, 0], [0, 1]] and len(data[1]) == 1


@pytest.mark.parametrize("rows", [[3], "x", [True, False], (0, 1), [0.5]])
def test_what_is_no_rows_is_refused(data, rows):
    with pytest.raises(ParameterError, match="no rows of the Dataset"):
        data[rows]


def test_the_frame_has_the_files_names_and_types(data):
    frame = data.to_frame()
    assert list(frame) == ["x", "n", "site", "note", "a", "b"]
    assert frame.site.cat.categories.tolist() == ["7", "3", "9"]
    assert frame.astype(object).where(frame.notna(), None).to_numpy().tolist() == [
        [0.5, 1, "3", "one", 1, 0],
        [None, 2, None, "two", 1, None],
        [2.5, 0, "7", "three", 0, 1],
    ]
    assert pd.api.types.is_integer_dtype(frame.n)


def test_a_part_that_is_written_is_the_commands(tmp_path):
    source = SAMPLES / "reviews.csv"
    cli("split", source, tmp_path, "--tags", "topics", "--to", "arff")
    data = mlbalance.read(source, tags="topics")
    mlbalance.write(data[mlbalance.split(data)[1]], tmp_path / "mine.arff")
    assert data_lines(tmp_path / "mine.arff") == data_lines(tmp_path / "reviews-test.arff")


def test_a_part_keeps_the_cells_that_x_cannot_hold(tmp_path):
    rows = ["0.12345678901234567890,1,0", "1.50,0,1"]
    (tmp_path / "in.csv").write_text("\n".join(["x,a,b", *rows]))
    mlbalance.write(mlbalance.read(tmp_path / "in.csv", label_count=-2)[::-1], tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().split()[1:] == rows[::-1]


def test_a_part_of_frames_keeps_their_index_and_gives_frames_back():
    X = pd.DataFrame({"x": [0.5, 1.5, 2.5]}, index=pd.Index([7, 8, 9], name="key"))
    part = pickle.loads(pickle.dumps(Dataset(X, [[1, 0], [1, 0], [0, 1]])[[2, 0]]))
    assert part.to_frame().index.tolist() == [9, 7]
    assert mlbalance.MLRUS().fit_resample(part)[0].equals(X.loc[[9, 7]])


@pytest.mark.parametrize("name", ["tickets", "photos"])
def test_a_resampled_dataset_is_written_with_the_files_types(name, tmp_path):
    data = mlbalance.read(SAMPLES / f"{name}.arff")
    smote = mlbalance.SMOTE(percentage=50)
    balanced = smote.resampled(data)
    mlbalance.write(balanced, tmp_path / "mine.arff")
    cli("smote", "--percentage", 50, SAMPLES / f"{name}.arff", tmp_path / "commands.arff")
    mine, commands = (mlbalance.read(tmp_path / f"{n}.arff") for n in ("mine", "commands"))
    pd.testing.assert_frame_equal(mine.to_frame(), commands.to_frame(), rtol=1e-4)
    assert len(smote.sample_indices_) == len(balanced) > len(data)
    for made in balanced, balanced[:100], mine:
        with pytest.raises(DataError, match="split the original"):
            mlbalance.split(made)


def test_tab_completion_offers_what_the_manual_shows(data):
    def offered(thing):
        return {name for name in dir(thing) if not name.startswith("_")}

    assert offered(data) == {
        "X",
        "Y",
        "feature_names",
        "label_names",
        "categorical_features",
        "to_frame",
    }
    assert offered(mlbalance.REMEDIAL()) == {
        *("fit", "fit_resample", "resampled", "get_params", "set_params", "get_feature_names_out"),
        *mlbalance.REMEDIAL().get_params(),
    }


def test_a_repr_shows_only_what_differs_from_the_defaults():
    for kind in *RESAMPLERS.values(), mlbalance.Auto:
        assert repr(kind()) == f"{kind.__name__}()"
    assert (
        repr(mlbalance.SMOTE(k_neighbors=3, ignore=["id"])) == "SMOTE(k_neighbors=3, ignore=['id'])"
    )


def test_a_new_row_of_a_part_takes_its_category_from_that_part():
    """As when `evaluate` writes a part's folds for a program."""
    part = mlbalance.read(SAMPLES / "reviews.csv", tags="topics")[::-3]
    table = part.source()
    (channel,) = (column for column in table.columns if column.name == "channel")
    examples = table[channel.position].take(channel.example_rows)
    assert examples.to_pylist() == list(channel.categories)
