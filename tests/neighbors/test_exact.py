import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from mlbalance import DataError, Dataset
from mlbalance.core.parallel import limit_cores
from mlbalance.core.schema import Kind
from mlbalance.neighbors import Metric, Search, scan
from mlbalance.neighbors.space import Space
from tests import plain
from tests.strategies import datasets
from tests.support import column

ROWS = 600  # enough for several blocks and several layers


def search_of(X, nominal=(), scale="range"):
    data = Dataset(X, np.ones((X.shape[0], 1)))
    data = data.treating(nominal, Kind.NOMINAL)
    return Search(Metric(data, scale), data.X)


def lists(found):
    return [[row for row in line if row >= 0] for line in found.tolist()]


def nearest(X, k, **options):
    rows = np.arange(X.shape[0])
    return lists(search_of(X, **options).nearest(k, rows, rows))


def test_ties_go_to_the_lower_row_and_a_duplicate_is_a_neighbour():
    assert nearest(column(0, 1, 2, 1), 2) == [[1, 3], [3, 0], [1, 3], [1, 0]]


def test_scaling_changes_who_is_nearest():
    X = np.array([[0, 0], [10, 0], [0, 1], [100, 1.0]])
    assert nearest(X, 1)[0] == [1]
    assert nearest(X, 1, scale="none")[0] == [2]


def test_nominal_values_are_equally_far_apart():
    assert nearest(column(0, 9, 1, 0), 3, nominal=[0])[0] == [3, 1, 2]


def test_a_missing_number_is_the_mean_and_a_missing_nominal_is_its_own_value():
    assert nearest(column(np.nan, 0, 4, 11), 1)[0] == [2]
    assert nearest(column(np.nan, 0, 1, np.nan), 1, nominal=[0])[0] == [3]


def test_with_too_few_rows_it_gives_those_there_are():
    assert nearest(column(0, 1), 10**9) == [[1], [0]]
    assert nearest(column(0), 3) == [[]]


@pytest.mark.parametrize("value", [np.inf, -np.inf, 1e200])
def test_infinite_values_are_refused(value):
    with pytest.raises(DataError, match=r"row 1: feature '0' is (infinite|too large)"):
        nearest(column(0, value, 1), 1)


def with_holes(rng, X):
    return np.where(rng.random(X.shape) < 0.1, np.nan, X)


HARD = {
    "plain": lambda rng: rng.normal(size=(ROWS, 20)),
    "duplicates": lambda rng: rng.normal(size=(20, 5))[rng.integers(20, size=ROWS)],
    "all equal": lambda rng: np.ones((ROWS, 3)),
    "near ties": lambda rng: rng.integers(2, size=(ROWS, 4)) + rng.normal(size=(ROWS, 4)) * 1e-11,
    "binary": lambda rng: 1.0 * (rng.random((ROWS, 80)) < np.geomspace(0.5, 0.005, 80)),
    "counts": lambda rng: 1.0 * rng.poisson(0.03, (ROWS, 90)),
    "offset": lambda rng: rng.normal(size=(ROWS, 6)) + 1e12,
    "two far clusters": lambda rng: rng.random((ROWS, 3)) + rng.integers(2, size=(ROWS, 1)) * 1e9,
    "outlier": lambda rng: np.vstack([rng.normal(size=(ROWS, 4)), np.full((1, 4), 1e40)]),
    "tiny": lambda rng: rng.normal(size=(ROWS, 4)) * 1e-40,
    "large whole numbers": lambda rng: (
        1.0 * rng.integers(2, size=(ROWS, 5)) * 2**24 + np.eye(ROWS, 5)
    ),
    "missing": lambda rng: with_holes(rng, rng.integers(4, size=(ROWS, 5))),
}


@pytest.mark.parametrize("scale", ["range", "none"])
@pytest.mark.parametrize("name", HARD)
def test_equals_brute_force_dense_or_sparse_on_any_number_of_threads(name, scale):
    X = HARD[name](np.random.default_rng(0))
    expected = plain.neighbors(X, 4, scale=scale)
    for jobs in (1, None):
        with limit_cores(jobs):
            assert nearest(X, 4, scale=scale) == expected
            assert nearest(scipy.sparse.csr_array(X), 4, scale=scale) == expected


def test_many_rare_columns_give_the_same_neighbours_sparse_as_dense():
    """Enough terms that the sparse product is taken in several parts."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 400)) * (rng.random((2000, 400)) < 0.05)
    X[::7] = 0
    assert nearest(scipy.sparse.csr_array(X), 4) == nearest(X, 4)


def test_equals_brute_force_on_mixed_features():
    rng = np.random.default_rng(0)
    X = with_holes(rng, rng.integers([2, 3, 40, 5, 9], size=(ROWS, 5)))
    X = np.column_stack([X, np.arange(ROWS), rng.integers(2, size=ROWS)])
    expected = plain.neighbors(X, 5, nominal=[0, 1, 2, 5, 6])
    assert nearest(X, 5, nominal=[0, 1, 2, 5, 6]) == expected
    assert nearest(scipy.sparse.csr_array(X), 5, nominal=[0, 1, 2, 5, 6]) == expected


def own_words(rng, weights):
    """No two rows share a column."""
    return np.kron(np.eye(ROWS), np.ones(2)) * weights


def with_identifier(X):
    return np.column_stack([np.arange(len(X))[::-1], X])


def unit_length(X):
    return X / np.linalg.norm(X, axis=1, keepdims=True)


# Shapes on which a float32 filter alone leaves hundreds of candidates for each row.
CROWDED = {
    "two clusters": (HARD["two far clusters"], {}),
    "clusters within clusters": (
        lambda rng: rng.random((ROWS, 3)) + rng.integers(2, size=(ROWS, 2)) @ [[1e5], [1e11]],
        {},
    ),
    "a whole cluster and a far one": (
        lambda rng: rng.integers(30, size=(ROWS, 4)) + 1e9 * (np.arange(ROWS)[:, None] > 400),
        {"scale": "none"},
    ),
    "outlier": (HARD["outlier"], {}),
    "outlier, unscaled": (HARD["outlier"], {"scale": "none"}),
    "equidistant": (lambda rng: own_words(rng, rng.random(2 * ROWS)), {}),
    "equidistant, unscaled": (lambda rng: own_words(rng, 0.3), {"scale": "none"}),
    "equidistant, with a constant": (lambda rng: np.insert(own_words(rng, 1), 0, 0.3, axis=1), {}),
    "nearly equidistant": (
        lambda rng: unit_length(own_words(rng, rng.random(2 * ROWS))).round(6),
        {"scale": "none"},
    ),
    "identifier alone": (lambda rng: with_identifier(np.empty((ROWS, 0))), {"nominal": [0]}),
    "identifier and skew": (
        lambda rng: with_identifier(rng.lognormal(0, 4, (ROWS, 3))),
        {"nominal": [0]},
    ),
    "identifier and duplicates": (
        lambda rng: with_identifier(rng.random((2, 3))[np.arange(ROWS) % 2]),
        {"nominal": [0]},
    ),
    "nearly an identifier, and duplicates": (
        lambda rng: with_identifier(rng.random((2, 3))[np.arange(ROWS) % 2]) % (ROWS - 3),
        {"nominal": [0]},
    ),
}


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr(scan, "TILE_ROWS", 128)
    monkeypatch.setattr(scan, "FIRST_TILE_ROWS", 32)


@pytest.mark.parametrize("kind", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("name", CROWDED)
def test_a_crowd_is_settled_exactly_without_measuring_it(name, kind, small_tiles, monkeypatch):
    make, options = CROWDED[name]
    X, measured, squared = make(np.random.default_rng(0)), [], Space.squared
    monkeypatch.setattr(
        Space, "squared", lambda *given: measured.append(len(given[1])) or squared(*given)
    )
    found = nearest(kind(X), 3, **options)
    assert found[::20] == plain.neighbors(X, 3, range(0, len(X), 20), **options)
    assert sum(measured) < 20 * ROWS


@pytest.mark.parametrize("offset", [10, 100, 1e4])
def test_a_query_at_the_centre_of_a_far_sphere_finds_its_neighbours(offset):
    X = np.random.default_rng(0).normal(size=(3 * ROWS, 3))
    X[:ROWS] = unit_length(X[:ROWS]) + offset
    X[5] = offset
    found = search_of(X, scale="none").nearest(3, np.array([5]), np.arange(len(X)))
    assert lists(found) == plain.neighbors(X, 3, [5], scale="none")


def test_rows_that_tie_only_through_rounding_are_all_measured(small_tiles, monkeypatch):
    """Beside the identifier's 1, the other terms vanish, so the first rows are everyone's."""
    monkeypatch.setattr(scan, "MOST_HELD", 1000)
    X = with_identifier(np.random.default_rng(0).random((ROWS, 2)) * 1e-9)
    assert nearest(X, 2, nominal=[0], scale="none") == [[1, 2], [0, 2], *[[0, 1]] * (ROWS - 2)]


COLUMNS = [
    lambda rng, rows: rng.normal(size=rows),
    lambda rng, rows: rng.lognormal(0, 8, rows),
    lambda rng, rows: rng.integers(4, size=rows),
    lambda rng, rows: rng.choice([-1, 1], rows),
    lambda rng, rows: rng.permutation(rows),
    lambda rng, rows: rng.integers(3 * rows, size=rows),
    lambda rng, rows: rng.integers(2, size=rows) + rng.normal(size=rows) * 1e-9,
    lambda rng, rows: np.where(rng.random(rows) < 0.5, rng.random(rows), 1),
    lambda rng, rows: np.full(rows, 0.3),
]


def awkward_table(rng, rows):
    """Random kinds of columns and words, with some of the faults that defeat a float32 filter."""
    columns = [COLUMNS[at](rng, rows) for at in rng.integers(len(COLUMNS), size=rng.integers(1, 4))]
    words = 1.0 * (rng.random((rows, rng.choice([0, 60]))) < 0.04)
    words[:: rng.integers(1, 3)] *= rng.choice([1, 2, 0.3]) + rng.integers(2) * rng.random(
        words.shape[1]
    )
    X = np.column_stack([*columns, words])
    nominal = [0] if (X[:, 0] == np.rint(X[:, 0])).all() and rng.random() < 0.6 else []
    numbers = X[:, len(nominal) :]
    if rng.random() < 0.3:
        numbers += rng.integers(3, size=(rows, 1)) * 10.0 ** rng.integers(2, 12)
    if rng.random() < 0.2:
        numbers[0] = 10.0 ** rng.integers(5, 140)
    if rng.random() < 0.2:
        numbers[:] = numbers[rng.integers(5, size=rows)]
    if rng.random() < 0.1:
        numbers *= 10.0 ** -rng.integers(5, 200)
    return X, nominal


@pytest.mark.parametrize("seed", range(60))
def test_equals_brute_force_on_random_awkward_tables(seed, small_tiles, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(scan, "PAIR_COST", rng.choice([1, 64]))
    X, nominal = awkward_table(rng, 400)
    k, scale = int(rng.choice([1, 3, 40])), rng.choice(["range", "none"])
    queries, among = rng.integers(400, size=30), np.flatnonzero(rng.random(400) < 0.9)
    expected = plain.neighbors(X, k, queries, among, nominal, scale)
    for kind in (np.asarray, scipy.sparse.csr_array):
        assert lists(search_of(kind(X), nominal, scale).nearest(k, queries, among)) == expected


@given(datasets(), st.integers(1, 6), st.sets(st.just(0)))
def test_a_search_within_groups_equals_brute_force(data, k, nominal):
    X, Y = data
    group, among = Y[:, 1], np.flatnonzero(np.arange(len(X)) != 1)
    found = search_of(X, nominal).nearest_in_group(k, among[::2], among, group)
    assert lists(found) == [
        plain.neighbors(X, k, [row], among[group[among] == group[row]], nominal)[0]
        for row in among[::2]
    ]


@pytest.mark.parametrize("k", [1, 5, 20])
def test_many_searches_at_once_find_what_each_finds_alone(k):
    rng = np.random.default_rng(0)
    data = Dataset(rng.integers(3, size=(60, 3)).astype(float), np.ones((60, 1)))  # many ties
    search = Search(Metric(data, "range"), data.X)
    pools = [np.sort(rng.choice(60, size, replace=False)) for size in [3, 1, 40, 16, 17, 0, 2, 9]]
    searches = [(pool[rng.random(len(pool)) < 0.7], pool) for pool in pools]
    for found, each in zip(search.nearest_each(k, searches), searches, strict=True):
        np.testing.assert_array_equal(found, search.nearest(k, *each), strict=True)
