import math

import numpy as np
import pytest
from hypothesis import given

import mlbalance
from tests import plain
from tests.strategies import datasets
from tests.support import labels


def test_worked_example():
    # a is on 4 rows, b on 2 and c on 1, so IRLbl is 1, 2 and 4.
    measures = mlbalance.measure(labels("a", "a", "ab", "ac", "b", ""))
    assert measures.irlbl.tolist() == [1, 2, 4]
    assert measures.minority.tolist() == [False, False, True]
    assert (measures.instances, measures.labelsets, measures.max_ir) == (6, 5, 4)
    assert measures.mean_ir == pytest.approx(7 / 3)
    assert measures.cvir == pytest.approx(math.sqrt(7 / 3) / (7 / 3))
    assert (measures.cardinality, measures.density) == pytest.approx((7 / 6, 7 / 18))
    assert measures.scumble == pytest.approx((1 - math.sqrt(2) / 1.5 + 1 - 2 / 2.5) / 6)


def test_a_labels_scumble_counts_every_row_of_a_labelset():
    # IRLbl is 1 and 3, so a row with both has 1 - sqrt(3) / 2.
    measures = mlbalance.measure(labels("ab", "ab", "a", "a", "a", "a"))
    both = 1 - math.sqrt(3) / 2
    assert measures.label_scumble[:2] == pytest.approx([both / 3, both])


def test_a_label_with_no_row_is_left_out():
    measures = mlbalance.measure(labels("a", "a", "b"))
    assert math.isnan(measures.irlbl[2])
    assert (measures.mean_ir, measures.minority.tolist()) == (1.5, [False, True, False])


def test_a_missing_label_is_not_a_positive():
    assert mlbalance.measure([[1, np.nan], [1, 1]]).counts.tolist() == [2, 1]


def test_scumble_does_not_overflow_with_hundreds_of_labels():
    Y = np.zeros((1000, 400), int)
    Y[0], Y[:, 0] = 1, 1
    geometric, arithmetic = 1000 ** (399 / 400), (399 * 1000 + 1) / 400
    assert mlbalance.measure(Y).scumble == pytest.approx((1 - geometric / arithmetic) / 1000)


@given(datasets())
def test_agrees_with_the_plain_version(data):
    _, Y = data
    measures, ratios = mlbalance.measure(Y), plain.irlbl(Y)
    assert measures.mean_ir == pytest.approx(plain.mean_ir(Y))
    assert set(np.flatnonzero(measures.minority)) == plain.minority(Y)
    assert measures.labelsets == len(set(map(tuple, Y)))
    assert measures.scumble == pytest.approx(np.mean([plain.scumble(row, ratios) for row in Y]))
