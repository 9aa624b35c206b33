"""The verdict and the ranks, on results that are made up."""

import pytest

from mlbalance import Result
from mlbalance.evaluation.comparison import friedman_tests, standings
from mlbalance.evaluation.results import Evaluation, Score
from mlbalance.evaluation.verdict import verdict
from mlbalance.scoring.metrics import METRICS

CLEAR, UNCLEAR = 0.049, 0.051
HIGHER = ["macro_f", "micro_f", "g_mean", "recall", "accuracy"]
HIGHER += ["macro_auc", "macro_ap", "subset_accuracy", "rare_f"]


def result(method, mean, p_none=CLEAR, p_blind=CLEAR, dataset="d", **other_metrics):
    score = Score(mean, 0.01, [mean], 0.0, mean, None if method == "none" else p_none, p_blind)
    return Result(dataset, "c", method, dict.fromkeys(METRICS, score) | other_metrics, 1.0, 1.0)


def judged(*results, metric="macro_f", p_between=UNCLEAR):
    case = {each.method: each for each in [result("none", 0.4), result("blind", 0.3), *results]}
    return verdict(case, metric, lambda *_: p_between)


def test_the_best_of_the_clear_winners_is_advised():
    found = judged(result("a", 0.5), result("b", 0.7), result("c", 0.6), result("d", 0.9, UNCLEAR))
    assert (found.method, found.text) == ("b", "b raised macro-F from 0.400 to 0.700.")


def test_on_a_loss_the_lowest_is_advised():
    found = judged(result("a", 0.2), result("b", 0.1), result("c", 0.9), metric="hamming_loss")
    assert found.method == "b" and "b lowered Hamming loss from 0.400 to 0.100" in found.text


@pytest.mark.parametrize(
    "results",
    [
        [result("a", 0.5, p_none=UNCLEAR)],
        [result("a", 0.5, p_blind=UNCLEAR)],
        [result("a", 0.35)],
        [result("a", 0.5), result("blind", 0.6)],
        [Result("d", "c", "a", error="it broke")],
    ],
)
def test_a_resampler_must_clearly_beat_both_none_and_blind(results):
    assert judged(*results).method is None


def test_a_gain_that_only_the_plain_test_finds_is_named_but_not_advised():
    found = judged(result("a", 0.5, UNCLEAR))
    assert found.method is None and "0.400 to 0.500, but that may be chance" in found.text


def test_it_says_when_only_the_cuts_moved():
    flat = Score(0.41, 0.01, [0.41], 0.0, 0.41, UNCLEAR, CLEAR)
    assert "only the thresholds moved" in judged(result("a", 0.5, macro_ap=flat)).text


@pytest.mark.parametrize(
    ("rival", "p_between", "words"),
    [
        (result("thresholds", 0.6), CLEAR, "tune thresholds instead: that does as well (0.600)"),
        (result("weights", 0.49), UNCLEAR, "weight the classes instead: that does about as well"),
        (result("thresholds", 0.49), CLEAR, None),
        (result("thresholds", 0.41, UNCLEAR), UNCLEAR, None),
    ],
)
def test_it_says_when_a_baseline_does_as_well(rival, p_between, words):
    found = judged(result("a", 0.5), rival, p_between=p_between)
    assert found.method == "a" and (words in found.text if words else "instead" not in found.text)


def test_a_baseline_is_never_the_advised_method():
    found = judged(result("a", 0.3), result("weights", 0.5), result("thresholds", 0.6))
    assert found.method is None and "tune thresholds instead" in found.text


def test_it_tells_no_signal_from_a_signal_too_weak_to_beat_blind():
    no_signal = [result("none", 0.2, p_blind=UNCLEAR), result("a", 0.25)]
    assert "Nothing here learns from the features" in judged(*no_signal).text
    weak = result("none", 0.2, macro_auc=Score(0.55, 0.01, [0.55], None, 0.55, None, CLEAR))
    assert "The features say something" in judged(weak, result("a", 0.25)).text


def test_a_test_too_weak_to_confirm_high_scores_does_not_deny_them():
    found = judged(result("none", 0.8, p_blind=UNCLEAR), result("a", 0.8, UNCLEAR, UNCLEAR))
    assert found.text == "Nothing clearly helped macro-F. Use the data as it is."


def test_without_a_resampler_nothing_is_said_of_resampling():
    assert judged().text == "No resampler was compared."


def test_the_better_method_ranks_first_on_gains_and_on_losses():
    evaluation = Evaluation()
    for dataset in "de":
        evaluation += [result("none", 0.1, dataset=dataset), result("a", 0.2, dataset=dataset)]
        evaluation.baselines.append(result("blind", 0.3, dataset=dataset))
    ranks = standings(evaluation, list(METRICS))
    assert {each.metric: each.average_rank for each in ranks if each.method == "a"} == {
        metric: 1 if metric in HIGHER else 2 for metric in METRICS
    }
    (test,) = friedman_tests(evaluation, "hamming_loss")
    assert test.average_ranks == {"none": 1, "a": 2, "blind": 3}
