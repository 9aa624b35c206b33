"""Rounding keeps new values short, and must never turn them into copies."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from mlbalance.core.schema import Kind
from mlbalance.data.synthesis import Interpolator
from tests.support import dataset, dense


def between(values, count=2000, kind=Kind.NUMERIC, make=np.asarray):
    """New values of one column, between its first two rows."""
    data = dataset(make(np.array(values, float)[:, None]), np.ones((len(values), 1)), kinds=[kind])
    new, source = np.arange(count), np.zeros(count, int)
    return dense(
        Interpolator(data, np.random.default_rng(0), "feature").rows(new, source, source + 1)
    )[:, 0]


@pytest.mark.parametrize("make", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("outlier", [1, 999, 999_999, -1e30])
def test_an_outlier_does_not_change_how_values_spread(outlier, make):
    values = between([0.25, 0.26, outlier], make=make)
    assert ((values > 0.25) & (values < 0.26)).all()
    assert len(set(values)) > 1500
    assert np.histogram(values, 4, (0.25, 0.26))[0].min() > 400
    assert max(len(repr(value)) for value in values.tolist()) <= 10


@given(st.floats(-1e9, 1e9), st.floats(1e-3, 1e9), st.floats(-1e15, 1e15))
def test_a_new_value_equals_neither_parent(low, distance, outlier):
    values = between([low, low + distance, outlier], 20)
    assert ((values > low) & (values < low + distance)).all()


def test_equal_parents_pass_their_value_on_unrounded():
    assert set(between([0.123456789012, 0.123456789012, 50])) == {0.123456789012}


@pytest.mark.parametrize(
    ("parents", "expected"), [([1, 3], {1, 2, 3}), ([0.4, 2.6], {1, 2}), ([0.7, 0.2], {0.7})]
)
def test_an_integer_is_whole_where_one_lies_between_the_parents(parents, expected):
    assert set(between(parents, kind=Kind.INTEGER)) == expected
