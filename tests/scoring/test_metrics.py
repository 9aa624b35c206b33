"""Metrics, and the baselines' rules, against scikit-learn and against trying every choice."""

import numpy as np
import pytest
from hypothesis import given, settings
from imblearn.metrics import geometric_mean_score
from sklearn import metrics

from mlbalance.core.labels import LabelMatrix
from mlbalance.evaluation.baselines import best_thresholds, blind
from mlbalance.scoring.metrics import OF_CHOICES, Ranking, judges, read_off, sign
from mlbalance.scoring.predictions import Prediction
from tests.strategies import datasets, seeds
from tests.support import labels

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # scikit-learn's, of absent labels
sparse = LabelMatrix.from_dense


def tallies(panel, weights):
    return {names: judge(np.asarray(weights, float)) for names, judge in panel.items()}


def score(truth, prediction):
    return read_off(tallies(judges(sparse(truth), prediction), np.ones(len(truth))))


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
        geometric_mean_score(truth[:, at], chosen[:, at], labels=[False, True]) for at in range(5)
    ]
    top = scores == scores.max(axis=1, keepdims=True)
    return {
        "hamming_loss": metrics.hamming_loss(*pair),
        "macro_f": metrics.f1_score(*pair, average="macro", zero_division=0),
        "micro_f": metrics.f1_score(*pair, average="micro", zero_division=0),
        "g_mean": np.mean(g_means),
        "recall": metrics.recall_score(*pair, average="macro", zero_division=0),
        "accuracy": metrics.jaccard_score(*pair, average="samples", zero_division=1),
        "macro_auc": metrics.roc_auc_score(truth[:, both], scores[:, both]),
        "macro_ap": metrics.average_precision_score(truth, scores),
        "ranking_loss": metrics.label_ranking_loss(truth, scores),
        "one_error": (top & ~truth).any(axis=1).mean(),
        "coverage": metrics.coverage_error(truth, scores),
        "subset_accuracy": metrics.accuracy_score(*pair),
    }


def test_a_worked_example():
    # a: 2 hits, 1 miss. b: 1 hit, 1 false alarm among 3 negatives. c: never true or chosen.
    truth = labels("ab", "a", "a", "") > 0
    scores = np.array([[9, 8, 0], [6, 7, 0], [3, 0, 0], [4, 0, 0]])
    assert score(truth, Prediction.from_dense(scores, scores > 5)) == pytest.approx(
        {
            "hamming_loss": 2 / 12,
            "macro_f": (4 / 5 + 2 / 3 + 0) / 3,
            "micro_f": 6 / 8,
            "g_mean": ((2 / 3) ** 0.5 + (2 / 3) ** 0.5 + 0) / 3,
            "recall": (2 / 3 + 1 + 0) / 3,
            "accuracy": (1 + 1 / 2 + 0 + 1) / 4,
            "macro_auc": (2 / 3 + 1) / 2,
            "macro_ap": ((1 + 1 + 3 / 4) / 3 + 1 + 0) / 3,
            "ranking_loss": (0 + 1 / 2 + 0 + 0) / 4,
            "one_error": 2 / 4,
            "coverage": (2 + 2 + 1 + 0) / 4,
            "subset_accuracy": 2 / 4,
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
    one, other = (tallies(judges(sparse(t), p), np.ones(len(t))) for t, p in folds)
    joined = map(np.vstack, zip(*(as_dense(*fold) for fold in folds), strict=True))
    pooled = read_off({names: one[names] + other[names] for names in one})
    assert pooled == pytest.approx(scikit_learns(*joined))


@pytest.mark.parametrize("seed", range(4))
def test_a_weight_is_a_repeated_row(seed):
    rng = np.random.default_rng(seed)
    (truth, prediction), weights = drawn(rng), rng.integers(0, 4, 12)
    repeated = (np.repeat(each, weights, axis=0) for each in as_dense(truth, prediction))
    found = read_off(tallies(judges(sparse(truth), prediction), weights))
    assert found == pytest.approx(scikit_learns(*repeated))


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
    found = read_off(tallies(blind(sparse(Y), sparse(Y)), np.ones(len(Y))))
    assert found == pytest.approx(expected | {"g_mean": 0.5})


def test_blind_chooses_on_the_training_rows():
    panel = blind(sparse(labels("a", "a", "b") > 0), sparse(labels("b", "b") > 0))
    assert read_off(tallies(panel, [1, 1]))["subset_accuracy"] == 0


@given(seeds)
def test_a_tuned_cut_has_the_best_f_that_any_cut_has(seed):
    truth, prediction = drawn(np.random.default_rng(seed), rows=40)
    thresholds = best_thresholds([Ranking(sparse(truth), prediction).curves(np.ones(40))])
    _, own, scores = as_dense(truth, prediction)
    tuned = as_dense(truth, prediction.thresholded(thresholds))[1]
    for at, true in enumerate(truth.T):

        def f(chosen, true=true):
            return 2 * (true & chosen).sum() / (true.sum() + chosen.sum())

        if (best := max(f(scores[:, at] >= threshold) for threshold in scores[:, at])) >= 0.1:
            assert f(tuned[:, at]) == best
        else:
            assert (tuned[:, at] == own[:, at]).all()
