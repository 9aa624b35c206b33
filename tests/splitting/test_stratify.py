from itertools import chain, combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedGroupKFold

from mlbalance.core.labels import LabelMatrix
from mlbalance.splitting import tallies
from mlbalance.splitting.stratify import equal_sizes, stratify
from tests.support import labels


def parts(Y, sizes, seed=0, groups=None, **options):
    matrix = LabelMatrix.from_dense(np.asarray(Y) > 0)
    return stratify(matrix, sizes, np.random.default_rng(seed), groups, **options)


def skewed(rows, width, seed=0, commonest=0.5):
    return np.random.default_rng(seed).random((rows, width)) < commonest / np.arange(1, width + 1)


def counts(Y, part):
    return np.array([Y[part == at].sum(axis=0) for at in range(part.max() + 1)])


def errors(Y, part, sizes):
    return np.abs(counts(Y, part) - np.outer(sizes, Y.sum(axis=0)) / len(Y))


def pair_columns(Y):
    every = np.column_stack([Y[:, a] & Y[:, b] for a, b in combinations(range(Y.shape[1]), 2)])
    return every[:, every.any(axis=0)]


def clustered_groups(Y, count, seed=0):
    """Groups of uneven size whose rows tend to share labels."""
    rng = np.random.default_rng(seed)
    cuts = rng.choice(np.arange(1, len(Y)), count - 1, replace=False)
    groups = np.empty(len(Y), int)
    order = np.argsort(Y @ rng.normal(size=Y.shape[1]) + rng.normal(size=len(Y)) / 4)
    groups[order] = np.isin(np.arange(len(Y)), cuts).cumsum()
    return groups


@settings(max_examples=60)
@given(st.data(), st.integers(2, 40), st.integers(1, 8), st.booleans(), st.booleans())
def test_sizes_are_exact_or_groups_are_whole_and_no_part_is_empty(data, rows, width, pairs, cover):
    Y = skewed(rows, width, data.draw(st.integers(0, 99)), data.draw(st.sampled_from([0, 0.5, 9])))
    drawn = data.draw(st.lists(st.integers(0, 9), min_size=rows, max_size=rows))
    groups = np.unique(drawn, return_inverse=True)[1]
    cuts = data.draw(st.sets(st.integers(1, rows - 1), min_size=1, max_size=4))
    sizes = np.diff([0, *sorted(cuts), rows]).tolist()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mlbalance.splitting.stratify.PATIENCE", 10)
        assert np.bincount(parts(Y, sizes, pairs=pairs, cover=cover)).tolist() == sizes
        if groups.max() + 1 >= len(sizes):
            part = parts(Y, sizes, 0, groups, pairs=pairs, cover=cover)
            assert len(set(zip(groups, part, strict=True))) == groups.max() + 1
            assert set(part) == set(range(len(sizes)))


def test_groups_find_the_one_even_split():
    members = [["a", "a", "a"], ["a", "b"], ["b", "b", "b"], ["b", "b"], ["a", "a"], ["ab"], ["ab"]]
    Y, groups = labels(*chain(*members)), np.repeat(range(7), list(map(len, members)))

    def even(part):
        return counts(Y[:, :2], part).tolist() == [[4, 4], [4, 4]] and part.sum() == 7

    assert sum(even(np.array(each)[groups]) for each in product([0, 1], repeat=7)) == 4
    assert all(even(parts(Y, [7, 7], seed, groups)) for seed in range(5))


def test_a_giant_group_goes_to_the_large_part():
    groups = np.maximum(np.arange(1000) - 599, 0)
    for sizes in [750, 250], [250, 750]:
        part = parts(skewed(1000, 5), sizes, 0, groups)
        assert np.bincount(part).tolist() == sizes and sizes[part[0]] == 750


@pytest.mark.filterwarnings("ignore:The least populated class")
def test_groups_are_more_even_than_scikit_learns_on_labelsets():
    Y, sizes = skewed(2000, 20), equal_sizes(2000, 5)
    groups, theirs = clustered_groups(Y, 400), np.zeros(2000, int)
    labelsets = np.unique(Y, axis=0, return_inverse=True)[1]
    for at, (_, test) in enumerate(StratifiedGroupKFold(5).split(Y, labelsets, groups)):
        theirs[test] = at
    ours = parts(Y, sizes, 0, groups)
    assert errors(Y, ours, sizes).mean() < errors(Y, theirs, sizes).mean() / 2
    assert np.bincount(ours).tolist() == sizes
    pairs = pair_columns(Y)
    by_pairs = parts(Y, sizes, 0, groups, pairs=True)
    assert errors(pairs, by_pairs, sizes).mean() < errors(pairs, theirs, sizes).mean()
    assert (ours != parts(Y, sizes, 1, groups)).any()


def test_pairs_and_unlabelled_rows_are_evened_out_and_labels_stay_even():
    Y, sizes = skewed(1000, 12), equal_sizes(1000, 5)
    plain, part = parts(Y, sizes), parts(Y, sizes, pairs=True)
    pairs, unlabelled = pair_columns(Y), ~Y.any(axis=1, keepdims=True)
    assert errors(pairs, part, sizes).mean() < 0.6 * errors(pairs, plain, sizes).mean()
    assert errors(unlabelled, part, sizes).max() < 1 < errors(unlabelled, plain, sizes).max()
    assert errors(Y, part, sizes).max() < 1


def test_the_pairs_are_those_of_a_plain_listing():
    Y = skewed(60, 9, commonest=2)
    np.testing.assert_array_equal(
        tallies.pairs_in(LabelMatrix.from_dense(Y)).dense(), pair_columns(Y)
    )


def test_too_many_pairs_lose_those_of_the_rarest_labels(monkeypatch):
    monkeypatch.setattr(tallies, "MOST_PAIR_CELLS", 0)
    Y = np.ones((3, 40), bool)
    Y[1:, 3:] = False
    assert tallies.pairs_in(LabelMatrix.from_dense(Y)).dense().tolist() == [[True] * 3] * 3


@pytest.mark.parametrize("options", [{}, {"pairs": True}])
@pytest.mark.parametrize("grouped", [False, True])
def test_cover_reaches_every_label_with_enough_rows_or_groups(grouped, options):
    Y, sizes = skewed(1000, 100), [800, 100, 100]
    groups = clustered_groups(Y, 300) if grouped else np.arange(1000)
    enough = np.array([len(set(groups[rows])) >= 3 for rows in Y.T])
    plain = parts(Y, sizes, 0, groups, **options)
    part = parts(Y, sizes, 0, groups, cover=True, **options)
    assert counts(Y, part)[:, enough].all() and not counts(Y, plain)[:, enough].all()
    assert np.abs(np.bincount(part) - sizes).max() <= (5 if grouped else 0)
    assert errors(Y[:, :10], part, sizes).max() < (8 if grouped else 2)


def test_cover_costs_no_evenness_where_there_is_no_gap():
    Y = skewed(300, 5)
    assert errors(Y, parts(Y, [200, 100], cover=True), [200, 100]).max() < 0.5


def test_an_impossible_cover_keeps_the_sizes_and_closes_what_it_can(monkeypatch):
    monkeypatch.setattr("mlbalance.splitting.stratify.PATIENCE", 200)
    Y = np.repeat(np.eye(20, dtype=bool), 4, axis=0)
    part = parts(Y, [70, 10], cover=True)
    assert np.bincount(part).tolist() == [70, 10] and np.count_nonzero(counts(Y, part)) == 30
    in_twos = parts(Y, [70, 10], 0, np.arange(80) // 2, cover=True)
    assert in_twos.sum() <= 12
