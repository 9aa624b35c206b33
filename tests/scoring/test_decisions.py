"""Limits on each row's number of labels, against deciding one row at a time."""

import numpy as np
import pytest
import scipy
from hypothesis import given
from hypothesis import strategies as st

import mlbalance
from mlbalance import MLBalanceWarning, ParameterError, Thresholds
from tests.strategies import seeds


def one_row(scores, thresholds, least, most):
    allowed = [n for n, score in enumerate(scores) if score > -np.inf and thresholds[n] < np.inf]
    best_first = sorted(allowed, key=lambda label: -scores[label])
    reached = [label for label in best_first if scores[label] >= thresholds[label]]
    others = [label for label in best_first if label not in reached]
    return sorted((reached + others)[: min(max(len(reached), least), most or len(scores))])


@pytest.mark.filterwarnings("ignore::mlbalance.MLBalanceWarning")
@given(seeds, st.integers(0, 5), st.none() | st.integers(0, 3), st.booleans())
def test_each_row_gets_what_it_would_alone(seed, least, more, is_listed):
    rng, most = np.random.default_rng(seed), None if more is None else max(least + more, 1)
    scores = np.where(rng.random((12, 5)) < 0.2, -np.inf, rng.integers(0, 5, (12, 5)) / 4)
    thresholds = rng.choice([-np.inf, 0.25, 0.5, 0.75, 1, np.inf], 5)
    cells = np.nonzero(scores > -np.inf)
    given = scipy.sparse.csr_array((scores[cells], cells), (12, 5)) if is_listed else scores
    found = Thresholds(list("01234"), thresholds).predict(given, min_labels=least, max_labels=most)
    expected = [one_row(row, thresholds, least, most) for row in scores]
    assert [np.flatnonzero(row).tolist() for row in found] == expected


def test_a_row_that_cannot_get_enough_labels_is_reported():
    rows = [{"a": 0.2}, {"a": 0.2, "b": 0.1}]
    with pytest.warns(MLBalanceWarning, match="1 row got fewer"):
        assert Thresholds(["a", "b"], [0.5, 0.5]).predict(rows, min_labels=2).sum() == 3
    with pytest.warns(MLBalanceWarning, match="1 row got fewer"):
        mlbalance.score([["a"], ["b"]], rows, min_labels=2)


@pytest.mark.parametrize(
    "limits", [{"min_labels": 3}, {"min_labels": 2, "max_labels": 1}, {"max_labels": 0}]
)
def test_limits_that_cannot_be_met_are_refused(limits):
    with pytest.raises(ParameterError, match="_labels must"):
        Thresholds(["a", "b"], [0.5, 0.5]).predict([[0.1, 0.2]], **limits)
