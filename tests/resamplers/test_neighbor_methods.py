"""MLeNN, MLTL, MLSMOTE, MLSOL and MLUL."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from mlbalance import MLSMOTE, MLSOL, MLTL, MLUL, DataError, Dataset, MLeNN
from mlbalance.core.labels import LabelMatrix
from mlbalance.neighbors import Metric, Search
from mlbalance.resamplers.methods.mlul import importance
from mlbalance.resamplers.shared.labelset_distance import adjusted_hamming, jaccard
from mlbalance.resamplers.shared.local_imbalance import LocalImbalance
from tests import plain
from tests.strategies import datasets
from tests.support import column, labels, words


def removed(sampler, X, Y):
    sampler.fit_resample(X, Y)
    return sorted(set(range(len(Y))) - set(sampler.sample_indices_))


def test_the_mlenn_papers_example_is_three_sevenths():
    Y = np.zeros((4, 376), bool)
    Y[0, [1, 2, 5]] = Y[1, [0, 2, 5, 374]] = True
    Y = LabelMatrix.from_dense(Y)
    pairs = np.array([0, 2]), np.array([[1], [3]])
    assert adjusted_hamming(Y, *pairs).tolist() == [[3 / 7], [0]]
    assert jaccard(Y, *pairs).tolist() == [[3 / 5], [0]]


def test_mlenn_removes_an_outvoted_row_but_not_one_with_a_minority_label():
    X = column(0, 1, 2, 3, 10, 11, 12, 13, 14, 30)
    Y = labels("a", "a", "b", "a", "b", "b", "b", "b", "a", "c")
    assert removed(MLeNN(), X, Y) == [2, 8]


def test_mlenn_needs_a_distance_strictly_above_the_threshold():
    X, Y = column(0, 1, 5, 6), labels("ab", "ac", "bc", "bc")  # ab and ac are 2/4 apart
    assert removed(MLeNN(k_neighbors=1, threshold=0.5), X, Y) == []
    assert removed(MLeNN(k_neighbors=1, threshold=0.4), X, Y[[0, 1, 0, 0]]) == [0]


def test_removing_every_row_is_an_error():
    with pytest.raises(DataError, match="would remove every row"):
        MLeNN(min_rows=0).fit_resample(column(0, 1), labels("a", "b"))


@given(datasets(), st.integers(1, 5), st.sampled_from([0.3, 0.5, 0.75]))
def test_mlenn_agrees_with_the_plain_version(data, k, threshold):
    expected = plain.mlenn_removed(*data, k, threshold)
    assume(len(expected) < len(data[1]))
    assert removed(MLeNN(k_neighbors=k, threshold=threshold, min_rows=0), *data) == expected


def test_mltl_spares_rows_with_only_minority_labels_unless_it_cleans():
    X = column(0, 1, 10, 11, 20, 21, 30, 31)
    Y = labels("a", "a", "a", "c", "ab", "a", "b", "b")  # MeanIR is 2.56: the threshold is 0.5
    assert removed(MLTL(), X, Y) == [2]
    assert removed(MLTL(mode="clean", min_rows=0), X, Y) == [2, 3]
    assert removed(MLTL(mode="clean"), X, Y) == [2]  # as row 3 is the only one with c
    assert removed(MLTL(threshold=0.4), X, Y) == [2, 4, 5]


@pytest.mark.parametrize(("filler", "expected"), [(2, []), (20, [0, 1]), (100, [0, 1, 2, 3])])
def test_mltls_default_threshold_falls_as_mean_ir_rises(filler, expected):
    # The first pair is 1/3 apart and the second 1/4; MeanIR is 2.0, 8.0 and 34.7.
    Y = labels("ab", "abc", "abc", "abcd", *["a"] * filler, names="abcd")
    X = column(0, 1, 10, 11, *[50] * filler)
    assert removed(MLTL(min_rows=0), X, Y) == expected


@given(datasets(), st.sampled_from([0.15, 0.5]))
def test_mltl_agrees_with_the_plain_version(data, threshold):
    expected = plain.mltl_removed(*data, threshold)
    assume(len(expected) < len(data[1]))
    assert removed(MLTL(threshold=threshold, min_rows=0), *data) == expected


@pytest.mark.parametrize(
    ("rule", "expected"), [("half", "ac"), ("union", "abc"), ("intersection", "c")]
)
def test_mlsmote_votes_on_labels_and_nominals(rule, expected):
    # Only c is a minority label. Each of its four rows has the other three as neighbours.
    Y = labels("ac", "ac", "bc", "c", *["ab"] * 12)
    X = np.array([[0, 1], [1, 2], [2, 2], [9, 3], *[[5, 0]] * 12], float)
    sampler = MLSMOTE(label_rule=rule, categorical_features=[1], scale="none")
    new_X, new_Y = sampler.fit_resample(X, Y)
    assert sampler.sample_indices_[16:].tolist() == [0, 1, 2, 3]
    assert words(new_Y[16:]) == [expected] * 4
    assert new_X[16:, 1].tolist() == [2, 2, 2, 2]  # for rows 1 and 2 a tie, won by the nearest


def test_mlsmote_takes_the_commonest_value_not_the_nearest_or_its_own():
    X = np.array([[0, 1], [1, 1], [5, 2], [6, 2], *[[5, 0]] * 12], float)
    Y = labels(*"cccc", *["ab"] * 12)
    new_X, _ = MLSMOTE(categorical_features=[1]).fit_resample(X, Y)
    assert new_X[16:, 1].tolist() == [2, 2, 1, 1]


def test_mlsmote_keeps_within_a_percentage():
    _, Y = MLSMOTE(percentage=13).fit_resample(column(*range(16)), labels(*"cccc", *["ab"] * 12))
    assert len(Y) == 18


def mlsol_rows(positions, labelsets, k):
    """Each new row's source, position, distance from its source as a share, and label."""
    X, Y = column(*positions), labels(*labelsets, names="a")
    sampler = MLSOL(k_neighbors=k, percentage=20_000)
    new_X, new_Y = sampler.fit_resample(X, Y)
    _, source, partner = (each[len(X) :] for each in sampler.provenance_)
    share = ((new_X[len(X) :] - X[source]) / (X[partner] - X[source]))[:, 0]
    return source, Y[partner, 0] == 1, share, new_Y[len(X) :, 0] == 1


def test_mlsol_draws_by_weight_and_lets_a_borderline_label_reach_three_quarters():
    # With k = 2, rows 0 and 1 are borderline (C = 1/2). Row 6 is an outlier, with no weight.
    source, agreed, share, label = mlsol_rows([0, 1, 3, 9, 10, 11, 13], [*"aa", *[""] * 4, "a"], 2)
    assert Counter(source.tolist()) == pytest.approx({0: 700, 1: 700}, abs=70)
    assert (label == (agreed | (share <= 0.75))).all() and not label.all()


def test_mlsol_lets_a_safe_label_reach_half_way():
    positions = [0, 1, 2, 3, 4, 20, 21, 22, 23]  # with k = 4, each a has C = 1/4
    _, agreed, share, label = mlsol_rows(positions, [*"aaaa", *[""] * 5], 4)
    assert (label == (agreed | (share <= 0.5))).all() and not label.all()


def test_mlsol_always_passes_on_a_rare_label():
    _, agreed, _, label = mlsol_rows(range(6), [*"aa", *[""] * 4], 4)  # C = 3/4
    assert label.all() and not agreed.all()


def test_mlsol_treats_a_rare_row_beside_a_borderline_one_as_borderline():
    # With k = 4, row 3 has one a among its neighbours: row 2, which is borderline.
    positions = [0, 1, 5, 10, 11, 12, 13, 30, 31]
    source, agreed, share, label = mlsol_rows(positions, [*"aaaa", *[""] * 5], 4)
    assert (label == (agreed | (share <= 0.75)))[source == 3].all()
    assert not label[source == 3].all()


def importance_of(X, Y, k):
    data = Dataset(X, Y)
    return importance(data, LocalImbalance.of(data, Search(Metric(data, "range"), data.X), k))


def test_mlul_removes_first_the_row_that_only_harms_a_rare_label():
    # Rows 0 and 1 have w = 1/2, and half of that again as influence. Row 2 opposes them both.
    X, Y = column(0, 1, 3, 20, 21, 22), labels("a", "a", "", "", "", "", names="a")
    assert importance_of(X, Y, 2).tolist() == [1.25, 1.25, 0, 0.5, 0.5, 0.5]
    assert removed(MLUL(k_neighbors=2, percentage=17), X, Y) == [2]


def test_mlul_keeps_rows_in_proportion_to_importance():
    X, Y = column(0, 1, 3, 20, 21, 22), labels("a", "a", "", "", "", "", names="a")
    samplers = (
        MLUL(k_neighbors=2, percentage=84, min_rows=0, random_state=seed) for seed in range(300)
    )
    with_a = sum(int(sampler.fit_resample(X, Y)[1].sum()) for sampler in samplers)
    assert with_a / 300 == pytest.approx(2.5 / 4, abs=0.07)


@given(datasets(), st.integers(1, 5))
def test_mluls_importance_agrees_with_the_plain_version(data, k):
    assert importance_of(*data, k) == pytest.approx(plain.mlul_importance(*data, k))
