"""`mistaken_for` names a planted confusion, and nothing where errors are independent."""

import numpy as np
import pytest

import mlbalance
from mlbalance.scoring import reporter
from tests.scoring.support import simulated


def mistakes(Y, scores, **options):
    labels = mlbalance.score(Y, scores, **options).labels
    return {label["name"]: label["mistaken_for"] for label in labels if label["mistaken_for"]}


@pytest.mark.parametrize("seed", range(5))
def test_a_planted_confusion_is_named_with_its_rows(seed, monkeypatch):
    monkeypatch.setattr(reporter, "CELLS_AT_ONCE", 5000)
    rng = np.random.default_rng(seed)
    Y, scores = simulated(rng, 2000, np.geomspace(0.3, 0.02, 12))
    assert mistakes(Y, scores) == {}
    scores[(Y[:, 7] == 1) & (rng.random(2000) < 0.4), 7:9] = 0.1, 0.9
    rows = (Y[:, 7] > Y[:, 8]) & (scores[:, 7] < 0.5) & (scores[:, 8] >= 0.5)
    assert mistakes(Y, scores) == {"7": {"name": "8", "rows": rows.sum()}}
    assert mistakes(np.where(rows[:, None] & (np.arange(12) == 8), np.nan, Y), scores) == {}


def test_a_label_that_is_wrong_everywhere_is_nobodys_confusion():
    rng = np.random.default_rng(0)
    Y, scores = simulated(rng, 5000, np.full(6, 0.2))
    scores[:, 0] = rng.random(5000) ** 2
    assert mistakes(Y, scores) == {}


def test_a_slight_excess_names_nothing_however_many_rows_show_it():
    rng = np.random.default_rng(0)
    Y = np.column_stack([np.arange(40_000) % 2, np.zeros(40_000)])
    for rate, named in (0.15, set()), (0.25, {"0"}):
        wrong = rng.random(40_000) < np.where(Y[:, 0], rate, 0.1)
        assert mistakes(Y, np.column_stack([Y[:, 1], wrong])).keys() == named


def test_a_miss_that_gives_way_to_any_label_names_none():
    rng = np.random.default_rng(0)
    true = rng.integers(0, 8, 8000)
    given = np.where(rng.random(8000) < 0.1, (true + rng.integers(1, 8, 8000)) % 8, true)
    assert mistakes(np.eye(8)[true], 0.9 * np.eye(8)[given]) == {}


def test_one_groups_rows_are_one_piece_of_evidence():
    Y, scores = simulated(np.random.default_rng(0), 600, np.full(4, 0.2), distance=3)
    Y[:20], scores[:20] = [1, 0, 0, 0], [0.1, 0.9, 0.1, 0.1]
    assert mistakes(Y, scores).keys() == {"0"}
    assert mistakes(Y, scores, groups=np.maximum(np.arange(600), 19)) == {}
