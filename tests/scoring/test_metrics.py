"""Metrics, and the baselines' rules, against scikit-learn and against trying every choice."""

import numpy as np
import pytest
from hypothesis import given, settings
from imblearn.metrics import geometric_mean_score
from sklearn import metrics

import mlbalance
from mlbalance.core.labels import LabelMatrix
from mlbalance.evaluation.baselines import blind, tuned_thresholds
from mlbalance.scoring.metrics import OF_CHOICES, Ranking, metrics_from, scorers_of, sign
from mlbalance.scoring.predictions import Prediction
from tests.scoring.support import truth_of
from tests.strategies import datasets, seeds
from tests.support import labels

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # scikit-learn's, of absent labels
sparse = LabelMatrix.from_dense


def tallies(scorers, weights):
    return {names: judge(np.asarray(weights, float)) for names, judge in scorers.items()}


def minority(truth):
    return mlbalance.measure(truth).minority


def score(truth, prediction):
    return metrics_from(tallies(scorers_of(truth_of(truth), prediction), np.ones(len(truth))))


def drawn(rng, rows=12):
    """True labels, and a prediction with many ties, of which some cells are listed."""
    truth = rng.random((rows, 5)) < [0.8, 0.4, 0.3, 0.1, 0.03]
    listed = sparse(rng.random(truth.shape) < rng.random())
    scores = rng.integers(-2, 4, len(listed.label) + 5) / 4
    return truth, Prediction(listed, scores, rng.random(len(scores)) < 0.4)


def as_dense(truth, prediction):
    return truth, prediction.dense(prediction.chosen) > 0, prediction.dense(prediction.scores)


def scikit_learns(truth, chosen, scores):
    pair, both = (truth, chosen), truth.any(axis=0) & ~truth.all(axis=0)
    g_means = [
        geometric_mean_score(truth[:, label], chosen[:, label]) for label in np.flatnonzero(both)
    ]
    ratios = truth.sum(axis=0).max() / np.where(truth.any(axis=0), truth.sum(axis=0), np.nan)
    rare = np.flatnonzero(ratios > np.nanmean(ratios)).tolist() or None
    has_rows = truth.any(axis=0)
    top = scores == scores.max(axis=1, keepdims=True)
    return {
        "hamming_loss": metrics.hamming_loss(*pair),
        "macro_f": metrics.f1_score(*pair, average="macro", zero_division=np.nan),
        "micro_f": metrics.f1_score(*pair, average="micro", zero_division=0),
        "g_mean": np.mean(g_means),
        "recall": metrics.recall_score(*pair, average="macro", zero_division=np.nan),
        "accuracy": metrics.jaccard_score(*pair, average="samples", zero_division=1),
        "macro_auc": metrics.roc_auc_score(truth[:, both], scores[:, both]),
        "macro_ap": metrics.average_precision_score(truth[:, has_rows], scores[:, has_rows]),
        "ranking_loss": metrics.label_ranking_loss(truth, scores),
        "one_error": (top & ~truth).any(axis=1).mean(),
        "coverage": metrics.coverage_error(truth, scores),
        "subset_accuracy": metrics.accuracy_score(*pair),
        "rare_f": metrics.f1_score(*pair, labels=rare, average="macro", zero_division=np.nan),
    }


def test_a_worked_example():
    # a: 2 hits, 1 miss. b: 1 hit, 1 false alarm among 3 negatives. c: never true or chosen.
    truth = labels("ab", "a", "a", "") > 0
    scores = np.array([[9, 8, 0], [6, 7, 0], [3, 0, 0], [4, 0, 0]])
    assert score(truth, Prediction.from_dense(scores, scores > 5)) == pytest.approx(
        {
            "hamming_loss": 2 / 12,
            "macro_f": (4 / 5 + 2 / 3) / 2,
            "micro_f": 6 / 8,
            "g_mean": ((2 / 3) ** 0.5 + (2 / 3) ** 0.5) / 2,
            "recall": (2 / 3 + 1) / 2,
            "accuracy": (1 + 1 / 2 + 0 + 1) / 4,
            "macro_auc": (2 / 3 + 1) / 2,
            "macro_ap": ((1 + 1 + 3 / 4) / 3 + 1) / 2,
            "ranking_loss": (0 + 1 / 2 + 0 + 0) / 4,
            "one_error": 2 / 4,
            "coverage": (2 + 2 + 1 + 0) / 4,
            "subset_accuracy": 2 / 4,
            "rare_f": 2 / 3,
        }
    )


@pytest.mark.parametrize("seed", range(12))
def test_the_metrics_equal_those_of_scikit_learn(seed):
    pair = drawn(np.random.default_rng(seed))
    assert score(*pair) == pytest.approx(scikit_learns(*as_dense(*pair)))


@pytest.mark.parametrize("seed", range(4))
def test_added_tallies_give_the_metrics_of_all_rows_at_once(seed):
    rng = np.random.default_rng(seed)
    folds = [drawn(rng, rows) for rows in (3, 9)]
    joined = list(map(np.vstack, zip(*(as_dense(*fold) for fold in folds), strict=True)))
    rare = minority(joined[0])
    one, other = (tallies(scorers_of(truth_of(t, rare), p), np.ones(len(t))) for t, p in folds)
    pooled = metrics_from({names: one[names] + other[names] for names in one})
    assert pooled == pytest.approx(scikit_learns(*joined))


@pytest.mark.parametrize("seed", range(4))
def test_a_weight_is_a_repeated_row(seed):
    rng = np.random.default_rng(seed)
    (truth, prediction), weights = drawn(rng), rng.integers(0, 4, 12)
    repeated = [np.repeat(each, weights, axis=0) for each in as_dense(truth, prediction)]
    found = metrics_from(
        tallies(scorers_of(truth_of(truth, minority(repeated[0])), prediction), weights)
    )
    assert found == pytest.approx(scikit_learns(*repeated))


def by_hand(Y, chosen, scores):
    """Where some cells are unknown: scikit-learn on each label's or row's known ones."""
    known = ~np.isnan(Y)
    columns, rows = (
        [(y[k] > 0, c[k], s[k]) for y, c, s, k in zip(*parts, strict=True) if k.any()]
        for parts in [(Y.T, chosen.T, scores.T, known.T), (Y, chosen, scores, known)]
    )
    return {
        "hamming_loss": metrics.hamming_loss(Y[known], chosen[known]),
        "micro_f": metrics.f1_score(Y[known], chosen[known]),
        "macro_f": np.nanmean(
            [metrics.f1_score(y, c, zero_division=np.nan) for y, c, _ in columns]
        ),
        "macro_auc": np.mean(
            [metrics.roc_auc_score(y, s) for y, _, s in columns if np.ptp(+1 * y)]
        ),
        "macro_ap": np.mean(
            [metrics.average_precision_score(y, s) for y, _, s in columns if any(y)]
        ),
        "subset_accuracy": np.mean([(y == c).all() for y, c, _ in rows]),
        "accuracy": np.mean([metrics.jaccard_score(y, c, zero_division=1) for y, c, _ in rows]),
        "one_error": np.mean([not y[s == s.max()].all() for y, _, s in rows]),
        "coverage": np.mean([(s >= s[y].min(initial=np.inf)).sum() for y, _, s in rows]),
        "ranking_loss": np.mean(
            [(s[~y] >= s[y][:, None]).mean() if np.ptp(+1 * y) else 0 for y, _, s in rows]
        ),
    }


@pytest.mark.parametrize("seed", range(6))
def test_an_unknown_cell_is_left_out_and_its_row_is_not(seed):
    rng = np.random.default_rng(seed)
    truth, prediction = drawn(rng, 30)
    Y = np.where(rng.random(truth.shape) < rng.random((30, 1)), np.nan, truth)
    expected = by_hand(Y, *as_dense(truth, prediction)[1:])
    found = score(Y, prediction)
    assert {name: found[name] for name in expected} == pytest.approx(expected)


@settings(max_examples=50)
@given(datasets())
def test_blind_gives_as_many_of_the_commonest_labels_as_is_best_for_each_metric(data):
    Y = data[1] > 0
    order, tried = np.argsort(-Y.sum(axis=0), kind="stable"), []
    for how_many in range(Y.shape[1] + 1):
        chosen = np.tile(np.isin(np.arange(Y.shape[1]), order[:how_many]), (len(Y), 1))
        tried.append(score(Y, Prediction.from_dense(np.tile(Y.mean(0), (len(Y), 1)), chosen)))
    expected = tried[0] | {
        metric: sign(metric) * max(sign(metric) * each[metric] for each in tried)
        for metric in OF_CHOICES
    }
    found = metrics_from(tallies(blind(truth_of(Y), truth_of(Y)), np.ones(len(Y))))
    assert found == pytest.approx(expected | {"g_mean": 0.5}, nan_ok=True)


def test_blind_chooses_on_the_training_rows():
    scorers = blind(truth_of(labels("a", "a", "b")), truth_of(labels("b", "b")))
    assert metrics_from(tallies(scorers, [1, 1]))["subset_accuracy"] == 0


@given(seeds)
def test_the_baseline_has_the_thresholds_that_a_user_would_get(seed):
    rng = np.random.default_rng(seed)
    folds = [drawn(rng, rows) for rows in (15, 25)]
    curves = [Ranking(truth_of(Y), prediction).curves(np.ones(len(Y))) for Y, prediction in folds]
    truth, _, scores = map(np.vstack, zip(*(as_dense(*fold) for fold in folds), strict=True))
    users = mlbalance.tune_thresholds(truth, scores)
    assert tuned_thresholds(curves).tolist() == users.values.tolist()
    decided = as_dense(folds[0][0], folds[0][1].thresholded(users.values))[1]
    assert (decided == (scores[:15] >= users.values)).all()
