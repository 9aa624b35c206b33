"""`--search approximate`, and the note that an exact search will be long."""

import json

import numpy as np
import pytest
import scipy.sparse

import mlbalance
from mlbalance.cli.app import run
from mlbalance.core.parallel import limit_cores
from mlbalance.core.schema import Kind
from mlbalance.neighbors import SEARCHES, Metric, approximate, search
from tests import plain
from tests.support import SAMPLES, cli

faiss = pytest.importorskip("faiss")
PHOTOS = SAMPLES / "photos.arff"
ROWS = np.arange(2000)


@pytest.fixture
def small_index(monkeypatch):
    monkeypatch.setattr(approximate, "FEWEST_ROWS", 100)
    monkeypatch.setattr(approximate, "SAMPLE", 400)


def noise(width):
    return np.random.default_rng(0).normal(size=(len(ROWS), width))


def searched(X, name="approximate", nominal=(), k=5):
    data = mlbalance.Dataset(X, np.ones((X.shape[0], 1))).treating(nominal, Kind.NOMINAL)
    finder = SEARCHES[name](Metric(data, "range"), data.X)
    found = finder.nearest(k, ROWS, ROWS)
    return found, finder.facts()[0].values if finder.facts() else None


def recall(found, true):
    return (found[:, :, None] == true[:, None, :]).any(axis=2).mean()


def test_it_widens_until_it_finds_95_percent_and_reports_what_it_finds(small_index, monkeypatch):
    X = noise(60)
    true, _ = searched(X, "exact")
    found, fact = searched(X)
    assert fact["method"] == "approximate"
    assert 0.95 <= recall(found, true) < 1
    assert fact["recall"] == pytest.approx(recall(found, true), abs=0.015)

    monkeypatch.setattr(approximate, "RECALL", 0)
    narrow, fact = searched(X)
    assert recall(narrow, true) < 0.9
    assert fact["recall"] == pytest.approx(recall(narrow, true), abs=0.03)


def test_neighbours_are_other_rows_in_the_order_of_the_true_distance(small_index):
    X = noise(60)
    found, _ = searched(X)
    for query in ROWS[::100]:
        assert plain.neighbors(X, 5, [query], set(found[query])) == [found[query].tolist()]


def test_the_same_neighbours_on_any_number_of_cores(small_index, monkeypatch):
    with limit_cores(1):
        alone, _ = searched(noise(60))
    monkeypatch.setattr(approximate, "cores", lambda: 3)
    np.testing.assert_array_equal(searched(noise(60))[0], alone)


AWKWARD = {
    "outlier": (np.vstack([noise(6)[1:], np.full(6, 1e30)]), []),
    "identifier": (np.column_stack([ROWS, noise(6)]), [0]),
    "nominal": (np.column_stack([ROWS % 20, noise(3)]), [0]),
    "duplicates": (noise(6)[np.where(ROWS % 2, ROWS, 0)], []),
    "stored sparsely": (scipy.sparse.csr_array(noise(8) * (noise(8) > 0)), []),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_the_index_serves_awkward_dense_data(name, small_index):
    X, nominal = AWKWARD[name]
    found, fact = searched(X, nominal=nominal)
    assert fact["method"] == "approximate"
    assert recall(found, searched(X, "exact", nominal)[0]) >= 0.95


def test_a_walk_that_finds_too_few_rows_is_made_up_for(small_index, monkeypatch):
    def lost(graph, vectors, count):
        return None, np.full((len(vectors), count), -1)

    monkeypatch.setattr(faiss.IndexHNSWFlat, "search", lost)
    np.testing.assert_array_equal(searched(noise(4))[0], searched(noise(4), "exact")[0])


@pytest.mark.parametrize(
    ("X", "k", "reason"),
    [
        (scipy.sparse.random_array((len(ROWS), 900), density=0.01, rng=0), 5, "too sparse"),
        (noise(3) + 1e9 * (ROWS[:, None] % 2), 5, "would be slower"),
        (noise(3), 100, "would be slower"),
        (noise(3)[ROWS % 10], 5, "so few rows"),
    ],
)
def test_data_that_suits_no_index_is_searched_exactly(X, k, reason, small_index):
    found, fact = searched(X, k=k)
    np.testing.assert_array_equal(found, searched(X, "exact", k=k)[0])
    assert (fact["method"], fact["recall"], fact["approximate_rows"]) == ("exact", 1, 0)
    assert reason in fact["reason"]


@pytest.mark.parametrize("method", ["smote", "mlsmote", "mlsol", "mlenn", "mltl", "mlul"])
def test_every_method_reports_its_search(method, monkeypatch):
    words = method, PHOTOS, "--dry-run", "--search", "approximate"
    assert "The search was exact, as for so few rows" in cli(*words).out
    assert "search" not in cli(*words[:3], "--json").json

    monkeypatch.setattr(approximate, "FEWEST_ROWS", 12)
    monkeypatch.setattr(search, "SMALL_GROUP", 4)
    report = cli(*words, "--json").json
    assert report["parameters"]["search"] == report["search"]["method"] == "approximate"
    assert f"recall of {report['search']['recall']:.3f}" in cli(*words).out


def test_without_faiss_it_is_refused_before_reading(monkeypatch):
    monkeypatch.setattr(approximate, "find_spec", lambda name: None)
    cli("mlenn", "absent.arff", "--dry-run", "--search", "approximate").refused("faiss-cpu")


@pytest.fixture
def all_is_long(monkeypatch):
    monkeypatch.setattr(search, "FEWEST_PAIRS", 0)
    monkeypatch.setattr(search, "expected_seconds", lambda space, pairs: 300)


@pytest.mark.parametrize("method", ["mlenn", "smote", "mlsmote"])
def test_a_long_search_is_noted_once_and_changes_no_report(method, request):
    words = method, PHOTOS, "--dry-run", "--json"
    quick = cli(*words)
    request.getfixturevalue("all_is_long")
    long = cli(*words)
    note = (
        "mlbalance: note: the exact search for neighbours will take about 5 minutes; "
        "--search approximate is faster on dense features\n"
    )
    assert (long.out, long.err) == (quick.out, note + quick.err)


def test_the_note_stays_out_of_json_on_stderr(all_is_long, capfd):
    assert run(["mlenn", str(PHOTOS), "-", "--json"]) == 0
    assert json.loads(capfd.readouterr().err)["method"] == "mlenn"


def test_the_note_comes_only_over_a_minute(recwarn):
    """One core takes about 6 seconds for 44,000 rows of 120 features."""
    data = mlbalance.Dataset(noise(120), np.ones((len(ROWS), 1)))
    finder = SEARCHES["exact"](Metric(data, "range"), data.X)
    with limit_cores(1):
        finder.expect(44_000**2)
        assert not recwarn
        finder.expect(440_000**2)
    (note,) = [str(warning.message) for warning in recwarn]
    assert "about 10 minutes; search='approximate'" in note
