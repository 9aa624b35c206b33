"""LP-RUS, LP-ROS, ML-ROS, ML-RUS and REMEDIAL, which need no features."""

from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

import mlbalance
from mlbalance import LPROS, LPRUS, MLROS, MLRUS, REMEDIAL
from tests import plain
from tests.strategies import datasets
from tests.support import labels, words


def sizes_after(sampler, **sizes):
    _, Y = sampler.fit_resample(None, labels(*Counter(sizes).elements()))
    return Counter(words(Y))


SIZES = {"a": 10, "ab": 6, "b": 3, "c": 1}  # 20 rows in 4 labelsets: the mean is 5


def test_lprus_visits_the_smallest_excess_first():
    # Of a budget of 4, ab may take 2 but has only 1 to spare, which leaves 3 for a.
    assert sizes_after(LPRUS(percentage=20), **SIZES) == {"a": 7, "ab": 5, "b": 3, "c": 1}
    assert sizes_after(LPRUS(percentage=100), **SIZES) == {"a": 5, "ab": 5, "b": 3, "c": 1}


@given(datasets(), st.integers(0, 100))
def test_lprus_removes_the_lesser_of_the_budget_and_the_excess(data, percentage):
    _, Y = data
    _, new_Y = LPRUS(percentage=percentage).fit_resample(None, Y)
    assert len(Y) - len(new_Y) == plain.lprus_total(Y, percentage)
    assert set(map(tuple, new_Y)) == set(map(tuple, Y))


def test_lpros_visits_the_largest_short_labelset_first():
    # Of a budget of 5, b takes the 2 that it lacks, which leaves 3 for c.
    assert sizes_after(LPROS(), **SIZES) == {"a": 10, "ab": 6, "b": 5, "c": 4}
    assert sizes_after(LPROS(percentage=500), **SIZES) == {"a": 10, "ab": 6, "b": 5, "c": 5}


def test_mlros_retires_a_label_at_the_inputs_mean_ir():
    # IRLbl is 1, 2 and 12, so MeanIR is 5. With three rows, c's falls to 4.
    assert sizes_after(MLROS(percentage=100), a=12, b=6, c=1) == {"a": 12, "b": 6, "c": 3}
    assert sizes_after(MLROS(percentage=6), a=12, b=6, c=1) == {"a": 12, "b": 6, "c": 2}


def test_mlros_takes_the_minority_labels_in_turn():
    assert sizes_after(MLROS(percentage=2), a=100, b=1, c=1) == {"a": 100, "b": 2, "c": 2}


def test_mlrus_takes_turns_and_retires_a_label_at_the_inputs_mean_ir():
    # MeanIR is 5. In turns a and b fall to 7 and 2; at 6 and 1, b's IRLbl is 6 and it retires.
    assert sizes_after(MLRUS(percentage=22), a=12, b=6, c=1) == {"a": 10, "b": 4, "c": 1}
    assert sizes_after(MLRUS(percentage=64), a=12, b=6, c=1) == {"a": 5, "b": 1, "c": 1}


@given(datasets())
def test_mlrus_never_removes_a_row_with_a_minority_label(data):
    _, Y = data
    rare = list(plain.minority(Y))
    _, new_Y = MLRUS(percentage=60).fit_resample(None, Y)
    assert (new_Y[:, rare].sum(axis=0) == Y[:, rare].sum(axis=0)).all()


def test_remedial_splits_rare_from_common_labels():
    # IRLbl is 1, 1.33 and 4. Only ac has a SCUMBLE (0.2) above the set's (0.035).
    sampler = REMEDIAL()
    Y = labels("a", "ac", "ab", "a", "b", "b")
    X, new_Y = sampler.fit_resample(list("uvwxyz"), Y)
    assert (X, words(new_Y)) == (list("uwxyzvv"), ["a", "ab", "a", "b", "b", "c", "a"])
    assert sampler.provenance_.kind[-2:].tolist() == ["relabelled"] * 2
    assert mlbalance.measure(new_Y).scumble < mlbalance.measure(Y).scumble


def test_remedial_leaves_a_row_whole_that_has_only_one_side():
    sizes = {"a": 7, "ab": 1, "b": 2, "c": 1}
    assert sizes_after(REMEDIAL(), **sizes) == sizes
    assert sizes_after(REMEDIAL(one_sided="split"), **sizes) == sizes | {"": 1}


def test_remedial_leaves_single_label_data_alone():
    assert sizes_after(REMEDIAL(), a=7, b=3, c=11) == {"a": 7, "b": 3, "c": 11}
