import numpy as np
import pytest
import scipy.stats

from mlbalance.evaluation.significance import (
    average_ranks,
    bootstrap_test,
    critical_difference,
    friedman,
    holm,
    paired_t_test,
    signal_test,
    wilcoxon,
)
from mlbalance.scoring.metrics import Ranking
from mlbalance.scoring.predictions import Prediction
from tests.scoring.support import truth_of


def test_the_plain_and_the_corrected_t_test():
    # The differences 1, 2, 3 have the mean 2 and the variance 1. With two degrees of freedom,
    # p is 1 - t / sqrt(2 + t²).
    for ratio, t_squared in [(0, 4 / (1 / 3)), (1 / 2, 4 / (1 / 3 + 1 / 2))]:
        expected = 1 - (t_squared / (2 + t_squared)) ** 0.5
        assert paired_t_test([2, 4, 6], [1, 2, 3], ratio) == pytest.approx(expected)


def test_equal_scores_are_no_evidence():
    scores = np.array([0.5, 0.6])
    assert paired_t_test(scores, scores) == wilcoxon(scores, scores) == 1
    assert paired_t_test([0.1 + 0.2] * 2, [0.3] * 2) == 1
    assert bootstrap_test(0, np.zeros(5)) == friedman(np.ones((4, 3))) == 1


def test_a_difference_of_196_standard_errors_has_a_chance_of_one_in_20():
    assert bootstrap_test(-1.96, np.array([4, 5, 6])) == pytest.approx(0.05, abs=1e-4)


def test_holm_multiplies_by_the_tests_left_and_keeps_the_order():
    corrected = holm({"a": 0.03, "b": 0.01, "c": 0.6, "d": 0.025, "e": 0.9})
    assert corrected == pytest.approx({"b": 0.05, "d": 0.1, "a": 0.1, "c": 1, "e": 1})


def test_six_wins_of_six_have_a_chance_of_two_in_64():
    assert wilcoxon(np.arange(1.0, 7), np.zeros(6)) == pytest.approx(2 / 64)


def test_the_best_score_ranks_first_and_ties_share():
    assert average_ranks(np.array([[9, 5, 1], [5, 5, 1]])).tolist() == [1.25, 1.75, 3]


def test_friedmans_statistic_is_sets_times_degrees_of_freedom_when_all_agree():
    assert friedman(np.tile([1.0, 2, 3], (4, 1))) == pytest.approx(scipy.stats.chi2.sf(8, 2))
    assert friedman(np.eye(2)) is None


def test_the_critical_difference_of_two_methods_is_the_normal_quantile_over_root_n():
    assert critical_difference(sets=9, methods=2) == pytest.approx(1.95996 / 3, abs=1e-4)
    assert critical_difference(sets=14, methods=4) == pytest.approx(1.25, abs=0.005)


@pytest.mark.parametrize("unknown", [0, 0.3])
def test_a_rows_agreement_sums_to_the_labels_mann_whitney_statistics(unknown):
    rng = np.random.default_rng(0)
    Y, scores = rng.random((30, 3)) < [0.5, 0.2, 0], rng.integers(0, 4, (30, 3)) / 4
    Y = np.where(rng.random(Y.shape) < unknown, np.nan, Y)
    found = Ranking(truth_of(Y), Prediction.from_dense(scores, Y > 0)).agreement_by_row()
    ranks = scipy.stats.rankdata(scores + 0 * Y, axis=0, nan_policy="omit")
    height, share = (ranks - 0.5) / np.isfinite(Y).sum(axis=0) - 0.5, np.nanmean(Y, axis=0)
    products = np.nan_to_num((Y - share) * height)
    assert found == pytest.approx(products[:, :2] @ (share * (1 - share))[:2] ** -0.5)


def test_a_fold_with_an_undefined_score_is_left_out_of_the_test():
    expected = scipy.stats.ttest_rel([0.5, 0.7, 0.6], [0.4, 0.3, 0.45]).pvalue
    found = paired_t_test([0.5, np.nan, 0.7, 0.6, 0.1], [0.4, 0.2, 0.3, 0.45, np.nan])
    assert found == pytest.approx(expected) and paired_t_test([0.5, np.nan], [0.1, 0.1]) == 1


def test_the_signal_test_is_a_one_sided_t_test_with_twice_the_variance_over_folds():
    values = np.random.default_rng(0).normal(0.3, size=40)
    plain = scipy.stats.ttest_1samp(values, 0, alternative="greater")
    assert signal_test(values, shares_rows=False) == pytest.approx(plain.pvalue)
    assert signal_test(values, shares_rows=True) == pytest.approx(
        scipy.stats.t.sf(plain.statistic / 2**0.5, 39)
    )
    assert signal_test(-values, False) == signal_test(np.zeros(5), False) == 1
