"""The deep lists must give just what a search of each part's own rows gives."""

from unittest import mock

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import mlbalance
from mlbalance import Dataset
from mlbalance.evaluation import cross_validation
from mlbalance.neighbors import SEARCHES, Search, deep
from mlbalance.neighbors.search import deep_lists
from tests import plain
from tests.neighbors.test_exact import lists, search_of
from tests.strategies import seeds

# Each makes rows, and has its nominal columns and its scaling.
KINDS = {
    "binary": (lambda rng, n: 1.0 * (rng.random((n, 9)) < 0.3), (), "range"),
    "nominal": (lambda rng, n: rng.choice([0, 1, 2, np.nan], (n, 4)), range(4), "range"),
    "unscaled": (lambda rng, n: rng.normal(size=(n, 3)).round(1), (), "none"),
    "with gaps": (lambda rng, n: rng.choice([0, 1, 0, np.nan], (n, 6)), (), "range"),
}


@pytest.mark.parametrize("kind", KINDS)
@given(seed=seeds, k=st.integers(1, 4), stored=st.sampled_from([np.array, scipy.sparse.csr_array]))
def test_a_part_with_copies_and_new_rows_gets_the_plain_searchs_neighbours(kind, seed, k, stored):
    rng, (make, nominal, scale) = np.random.default_rng(seed), KINDS[kind]
    whole = make(rng, 60)
    part = rng.permutation(np.vstack([whole[rng.integers(60, size=50)], make(rng, seed % 12)]))
    queries, among = (np.flatnonzero(rng.random(len(part)) < 0.85) for _ in range(2))
    with mock.patch.object(deep, "DEPTH", 14):
        shared = deep_lists(search_of(stored(whole), nominal, scale).metric, stored(whole))
        with deep.using(shared):
            found = search_of(stored(part), nominal, scale).nearest(k, queries, among)
    assert shared is not None
    alone = search_of(stored(part), nominal, scale).nearest(k, queries, among)
    assert lists(found) == lists(alone)
    if kind in ("binary", "nominal"):  # where sums are exact
        assert lists(found) == plain.neighbors(part, k, queries, among, nominal, scale)


@pytest.mark.parametrize("other", [{"scale": "range"}, {"scale": "none", "nominal": [0, 1]}])
def test_the_lists_are_not_used_for_another_distance(other):
    X, rows = np.random.default_rng(0).integers(0, [5, 90], (300, 2)) * 1.0, np.arange(300)
    assert deep_lists(search_of(X).metric, X) is None
    with deep.using(deep_lists(search_of(X, scale="none").metric, X)):
        found = search_of(X, **other).nearest(5, rows, rows)
    assert lists(found) == lists(search_of(X, **other).nearest(5, rows, rows))


def test_evaluate_has_the_same_scores_from_far_fewer_pairs(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.random((400, 60)) < 0.2
    data = Dataset(scipy.sparse.csr_array(X * 1.0), X[:, :3] ^ (rng.random((400, 3)) < 0.05))
    find, pairs = Search._find, []

    def counting(search, k, queries, among):
        pairs[-1] += len(queries) * len(among)
        return find(search, k, queries, among)

    def scores():
        pairs.append(0)
        found = mlbalance.evaluate(data, methods=["smote", "mlenn", "mlros"], folds=3, n_jobs=1)
        return [result.metrics for result in [*found, *found.baselines]]

    monkeypatch.setattr(Search, "_find", counting)
    shared = scores()
    monkeypatch.setattr(deep, "MOST_ROWS", 0)
    assert shared == scores() and pairs[0] < pairs[1] / 3


def test_an_approximate_search_does_not_take_the_exact_lists():
    pytest.importorskip("faiss")
    X, rows = np.random.default_rng(0).normal(size=(300, 3)), np.arange(300)
    metric = search_of(X, scale="none").metric
    with deep.using(deep_lists(metric, X)):
        search = SEARCHES["approximate"](metric, X)
    with mock.patch.object(search, "_find", wraps=search._find) as find:
        search.nearest(5, rows, rows)
    assert len(find.call_args.args[1]) == 300


@pytest.mark.parametrize(
    ("gap", "has_test", "is_made"), [(0, False, True), (np.nan, False, False), (0, True, False)]
)
def test_the_lists_are_made_only_where_folds_can_share_them(gap, has_test, is_made):
    rng = np.random.default_rng(0)
    X = 1.0 * (rng.random((60, 12)) < 0.4)
    X[0, 0] = gap
    data = Dataset(X, rng.random((60, 2)) < 0.4)
    with mock.patch.object(cross_validation, "deep_lists", wraps=deep_lists) as made:
        test = Dataset(1 - X, data.Y) if has_test else None
        mlbalance.evaluate(data, test=test, methods=["none"], folds=2, baselines=False)
    assert made.called == is_made
