import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from imblearn.metrics import geometric_mean_score
from sklearn import metrics

from mlbalance.evaluation.metrics import score
from mlbalance.evaluation.significance import average_ranks, paired_t_test, wilcoxon
from tests.strategies import seeds
from tests.support import labels


def test_a_worked_example():
    # a: 2 hits, 1 miss. b: 1 hit, 1 false alarm among 3 negatives. c: never true or predicted.
    truth, predicted = labels("ab", "a", "a", "") > 0, labels("ab", "ab", "", "") > 0
    assert score(truth, predicted) == pytest.approx(
        {
            "hamming_loss": 2 / 12,
            "macro_f": (4 / 5 + 2 / 3 + 0) / 3,
            "micro_f": 6 / 8,
            "g_mean": ((2 / 3) ** 0.5 + (2 / 3) ** 0.5 + 0) / 3,
            "recall": (2 / 3 + 1 + 0) / 3,
            "accuracy": (1 + 1 / 2 + 0 + 1) / 4,
        }
    )


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
def test_the_metrics_equal_those_of_scikit_learn(seed):
    pair = np.random.default_rng(seed).random((2, 20, 5)) < [0.6, 0.3, 0.2, 0.1, 0.03]
    g_means = [geometric_mean_score(*pair[..., at], labels=[False, True]) for at in range(5)]
    assert score(*pair) == pytest.approx(
        {
            "hamming_loss": metrics.hamming_loss(*pair),
            "macro_f": metrics.f1_score(*pair, average="macro", zero_division=0),
            "micro_f": metrics.f1_score(*pair, average="micro", zero_division=0),
            "g_mean": np.mean(g_means),
            "recall": metrics.recall_score(*pair, average="macro", zero_division=0),
            "accuracy": metrics.jaccard_score(*pair, average="samples", zero_division=1),
        }
    )


@given(seeds)
def test_the_t_test_equals_scipys(seed):
    first, second = np.random.default_rng(seed).random((2, 2 + seed % 10))
    expected = scipy.stats.ttest_rel(first, second).pvalue
    assert paired_t_test(first, second) == pytest.approx(expected)


def test_equal_scores_are_no_evidence():
    scores = np.array([0.5, 0.6])
    assert paired_t_test(scores, scores) == wilcoxon(scores, scores) == 1


def test_six_wins_of_six_have_a_chance_of_two_in_64():
    assert wilcoxon(np.arange(1.0, 7), np.zeros(6)) == pytest.approx(2 / 64)


def test_the_best_score_ranks_first_and_ties_share():
    assert average_ranks(np.array([[9, 5, 1], [5, 5, 1]])).tolist() == [1.25, 1.75, 3]
