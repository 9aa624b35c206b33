"""What holds for every resampler."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings

import mlbalance
from mlbalance.evaluation.specs import parse_method
from mlbalance.resamplers.registry import RESAMPLERS
from tests.strategies import datasets
from tests.support import CASES, SAMPLES, cli, data_lines, dense, labels

VARIANTS = [
    "smote:strategy=OG",
    "smote:strategy=PG",
    "smote:gap=row",
    "smote:plan=even",
    "mlmix:teacher=none",
]
pytestmark = pytest.mark.parametrize("method", [*RESAMPLERS, *VARIANTS])
each_sample = pytest.mark.parametrize("sample", ["photos", "tickets"])


def command(method):
    name, _, option = method.partition(":")
    return [name, *([f"--{option}"] if option else [])]


def check_against_provenance(sampler, X, Y, new_X, new_Y, nominal=()):
    kind, source, partner = sampler.provenance_
    kept, made = kind == "kept", kind == "synthetic"
    assert len(new_X) == len(new_Y) == len(kind)
    assert kept[: kept.sum()].all() and (np.diff(source[kept]) > 0).all()
    np.testing.assert_array_equal(new_X[~made], X[source[~made]])
    same_labels = kept | (kind == "copy")
    np.testing.assert_array_equal(new_Y[same_labels], Y[source[same_labels]])
    assert (partner[~made] == -1).all() and (partner[made] != source[made]).all()

    numeric = np.setdiff1d(np.arange(X.shape[1]), nominal)
    values, first, second = (
        each[:, numeric] for each in (new_X[made], X[source[made]], X[partner[made]])
    )
    assert (np.isnan(values) == np.isnan(first)).all()
    assert not ((values < np.fmin(first, second)) | (values > np.fmax(first, second))).any()


@each_sample
def test_the_input_is_untouched_and_new_values_lie_between_their_parents(method, sample):
    data, pristine = (mlbalance.read(SAMPLES / f"{sample}.arff") for _ in range(2))
    sampler = parse_method(method)
    X, Y = sampler.fit_resample(data)
    np.testing.assert_array_equal(dense(data.X), dense(pristine.X))
    np.testing.assert_array_equal(data.Y, pristine.Y)
    assert len(Y) != len(data)
    check_against_provenance(sampler, dense(data.X), data.Y, dense(X), Y, data.categorical_features)


@each_sample
def test_the_file_the_report_and_python_agree(method, sample, tmp_path):
    source, out, csv = SAMPLES / f"{sample}.arff", tmp_path / "out.arff", tmp_path / "rows.csv"
    report = cli(*command(method), source, out, "--json", "--provenance", csv).json
    assert report["before"] == cli("stats", source, "--json").measures
    assert report["after"] == cli("stats", out, "--json").measures
    assert report["after"]["instances"] == 400 + report["added"] - report["removed"]
    assert report == cli(*command(method), source, "--dry-run", "--json").json

    sampler, written = parse_method(method), mlbalance.read(out)
    X, Y = sampler.fit_resample(mlbalance.read(source))
    assert type(written.X) is type(X)
    np.testing.assert_array_equal(dense(written.X), dense(X))
    np.testing.assert_array_equal(written.Y, Y)

    header, *lines = csv.read_text().splitlines()
    assert header == "row,kind,source,partner"
    assert lines == [
        f"{row},{kind},{origin},{partner if partner >= 0 else ''}"
        for row, (kind, origin, partner) in enumerate(zip(*sampler.provenance_, strict=True))
    ]
    typed, kept = data_lines(source), sampler.sample_indices_[sampler.provenance_.kind == "kept"]
    assert data_lines(out)[: len(kept)] == [typed[row] for row in kept]


def test_the_same_seed_gives_the_same_bytes_and_another_does_not(method, tmp_path):
    def rows(*options):
        cli(*command(method), SAMPLES / "photos.arff", tmp_path / "out.arff", *options)
        return (tmp_path / "out.arff").read_bytes().partition(b"@data")

    assert rows() == rows("--jobs", 1)
    assert rows("--seed", 0) == rows()
    if parse_method(method).random_state is None:  # it draws nothing
        assert rows("--seed", 1) == rows()
    else:
        assert rows("--seed", 1)[2] != rows()[2]


@settings(max_examples=25)
@given(datasets())
def test_sparse_agrees_with_dense(method, data):
    X, Y = data
    X[::7, 0] = np.nan
    sampler = parse_method(method, categorical_features=[X.shape[1] - 1])
    try:
        new_X, new_Y = sampler.fit_resample(X, Y)
    except mlbalance.DataError as error:
        assert "PG can raise no label" in str(error) or "remove every row" in str(error)
        return
    check_against_provenance(sampler, X, Y, new_X, new_Y, [X.shape[1] - 1])
    sparse_X, sparse_Y = sampler.fit_resample(*map(scipy.sparse.csr_array, (X, Y)))
    np.testing.assert_array_equal(sparse_X.toarray(), new_X)
    np.testing.assert_array_equal(sparse_Y.toarray(), new_Y)


AWKWARD = {
    "one row": (np.ones((1, 2)), labels("a")),
    "tiny": (np.array([[0.0], [0.1], [1.0]]), labels("a", "a", "b")),
    "duplicated": (np.tile(np.eye(3), (9, 1)), labels(*["a", "a", "ab"] * 8, "a", "b", "c")),
    "constant": (np.full((12, 2), 7.0), labels(*"aaaaaaaabbbc")),
    "all zero": (np.zeros((12, 2)), labels(*"aaaaaaaabbbc")),
    "all missing": (np.full((12, 2), np.nan), labels(*"aaaaaaaabbbc")),
    "one labelset": (np.eye(5), labels(*["abc"] * 5)),
    "rows without labels": (np.eye(8), labels("", "", "", "", "a", "a", "a", "b")),
}


@pytest.mark.parametrize("container", [np.array, scipy.sparse.csr_array])
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_data(method, name, container):
    X, Y = AWKWARD[name]
    sampler = parse_method(method)
    new_X, new_Y = sampler.fit_resample(container(X), Y)
    check_against_provenance(sampler, X, Y, dense(new_X), new_Y)
    assert not new_Y[:, ~Y.any(axis=0)].any()


@pytest.mark.parametrize("step", [1, 3])
def test_rows_with_missing_labels_pass_through(method, step):
    data = mlbalance.read(SAMPLES / "photos.arff")
    Y = data.Y.astype(float)
    Y[::step, 2] = np.nan
    sampler = parse_method(method.replace("PG", "OG"))
    _, new_Y = sampler.fit_resample(data.X, Y)
    kind, source, partner = sampler.provenance_
    incomplete = set(range(0, 400, step))
    assert incomplete <= set(source[kind == "kept"])
    assert not incomplete & {*source[kind != "kept"], *partner}
    assert np.isnan(new_Y).sum() == len(incomplete)


def test_no_row_has_a_label_without_its_parent(method, tmp_path):
    out = tmp_path / "out.arff"
    report = cli(*command(method), CASES / "xml-hierarchy/data.arff", out, "--json").json
    written = mlbalance.read(out)
    plant, fern, bracken = written.Y.T
    assert (plant >= fern).all() and (fern >= bracken).all()
    assert written.parents.tolist() == [-1, 0, 1]
    assert report["after"] == cli("stats", out, "--json").measures


def test_the_help_explains_and_gives_an_example_that_runs(method, folder):
    name = command(method)[0]
    shown = cli(name, "-h").out
    example = shown.partition("Example:")[2].split()
    assert example[:2] == ["mlbalance", name]
    assert cli(*example[1:]).status == 0
    assert RESAMPLERS[name].__name__ in mlbalance.__all__
