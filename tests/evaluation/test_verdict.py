"""The verdict and the ranks, on results that are made up."""

import pytest

from mlbalance import Result
from mlbalance.core.messages import with_flags
from mlbalance.evaluation.comparison import friedman_tests
from mlbalance.evaluation.conclusions import sharper_test
from mlbalance.evaluation.findings import Evaluation, Score
from mlbalance.evaluation.verdict import Evidence, verdict
from mlbalance.scoring.metrics import METRICS

CLEAR, UNCLEAR = 0.049, 0.051
SIGNAL, NO_SIGNAL = 0.009, 0.011
HIGHER = ["macro_f", "micro_f", "g_mean", "recall", "accuracy"]
HIGHER += ["macro_auc", "macro_ap", "subset_accuracy", "rare_f"]


def result(method, mean, p_none=CLEAR, p_plain=None, dataset="d", **other_metrics):
    score = Score(mean, 0.01, [mean], p_plain, mean, None if method == "none" else p_none, UNCLEAR)
    return Result(dataset, "c", method, dict.fromkeys(METRICS, score) | other_metrics, 1.0, 1.0)


def judged(*results, metric="macro_f", p_signal=SIGNAL, p_between=UNCLEAR):
    case = {each.method: each for each in [result("none", 0.4), result("blind", 0.3), *results]}
    found = verdict(case, metric, Evidence(p_signal, lambda *_: p_between))
    assert found.best in found.text.replace("Weight the", "weights")
    return found


def test_the_best_of_the_clear_winners_is_advised():
    found = judged(result("a", 0.5), result("b", 0.7), result("c", 0.6))
    assert (found.method, found.best, found.advised, found.finding) == ("b", "b", ["b"], "advised")
    assert found.text == "b raised macro-F from 0.400 to 0.700, the best score."


def test_the_best_score_is_named_with_the_reason_that_it_is_not_advised():
    found = judged(result("weights", 0.5), result("d", 0.9, UNCLEAR))
    assert (found.method, found.best, found.advised) == (None, "d", ["weights"])
    assert "d has the best macro-F (0.900), but is not advised" in found.text
    assert "may be chance (p = 0.051). Only more rows can tell." in found.text


def test_on_a_loss_the_lowest_is_advised():
    found = judged(result("a", 0.2), result("b", 0.1), result("c", 0.9), metric="hamming_loss")
    assert found.method == "b" and "b lowered Hamming loss from 0.400 to 0.100" in found.text


@pytest.mark.parametrize(
    ("results", "finding", "best", "words"),
    [
        ([result("a", 0.5, UNCLEAR, p_plain=0.001)], "too_few_rows", "a", "Too few rows to tell"),
        ([result("a", 0.405, UNCLEAR)], "no_gain", "a", "hardly better than the original"),
        ([result("a", 0.35)], "no_gain", "none", "Use the data as it is"),
        ([result("thresholds", 0.4, UNCLEAR)], "no_gain", "none", "Use the data as it is"),
        ([result("a", 0.5), result("blind", 0.6)], "no_gain", "blind", "features say something"),
        ([Result("d", "c", "a", error="it broke")], "no_gain", "none", "No resampler was compared"),
    ],
)
def test_without_a_clear_gain_it_says_which_case_it_is(results, finding, best, words):
    found = judged(*results)
    assert (found.method, found.advised, found.finding, found.best) == (None, [], finding, best)
    assert words in found.text and (finding == "no_gain" or "as it is" not in found.text)


@pytest.mark.parametrize(
    ("none", "rival", "finding"), [(0.1, 0.11, "too_few_rows"), (0.9, 0.915, "no_gain")]
)
def test_a_small_gain_is_a_share_of_the_score(none, rival, finding):
    results = result("none", none), result("blind", 0.05), result("a", rival, UNCLEAR)
    assert judged(*results).finding == finding


def test_the_pooled_value_decides_and_the_folds_must_agree_with_it():
    def differing(mean, pooled):
        return result("a", mean, macro_f=Score(mean, 0.01, [mean], None, pooled, CLEAR, CLEAR))

    assert "from 0.400 to 0.600" in judged(differing(0.5, 0.6)).text
    assert judged(differing(0.3, 0.6)).advised == judged(differing(0.5, 0.39)).advised == []


def test_recall_is_not_compared_with_blind():
    found = judged(result("a", 0.5), result("blind", 1.0), metric="recall")
    assert (found.method, found.best) == ("a", "a")


def test_without_a_signal_no_gain_is_advised():
    gains = result("a", 0.5), result("thresholds", 0.6)
    found = judged(*gains, p_signal=NO_SIGNAL)
    assert (found.advised, found.finding, found.best) == ([], "no_signal", "thresholds")
    found = judged(
        *gains,
        result("none", 0.45, macro_auc=Score(0.8, 0, [], None, 0.8, None, None)),
        p_signal=NO_SIGNAL,
    )
    assert (found.advised, found.finding) == ([], "too_few_rows")


def test_it_says_when_only_the_thresholds_moved():
    flat = Score(0.41, 0.01, [0.41], 0.0, 0.41, UNCLEAR, CLEAR)
    assert "only the thresholds moved" in judged(result("a", 0.5, macro_ap=flat)).text


@pytest.mark.parametrize(
    ("rival", "p_between", "advised"),
    [
        (result("thresholds", 0.6), CLEAR, ["thresholds", "a"]),
        (result("thresholds", 0.6, UNCLEAR, p_plain=CLEAR), CLEAR, ["thresholds", "a"]),
        (result("thresholds", 0.3, UNCLEAR, p_plain=CLEAR), UNCLEAR, ["a"]),
        (result("weights", 0.49), UNCLEAR, ["a", "weights"]),
        (result("thresholds", 0.49), CLEAR, ["a"]),
        (result("thresholds", 0.41, UNCLEAR), UNCLEAR, ["a"]),
    ],
)
def test_a_remedy_is_advised_where_it_does_as_well(rival, p_between, advised):
    found = judged(result("a", 0.5), rival, p_between=p_between)
    assert (found.method, found.advised) == ("a", advised)
    assert ("no new rows" in found.text) == (len(advised) == 2)


def test_a_remedy_that_is_advised_with_no_plus_in_the_table_says_why():
    text = judged(result("thresholds", 0.6, 0.2, p_plain=0.03)).text
    assert "thresholds has no + in the table, as it fails the corrected test (p = 0.200)" in text
    assert "passes the plain t-test (p = 0.030)" in text
    assert "+" not in judged(result("thresholds", 0.6, CLEAR, p_plain=0.03)).text


@pytest.mark.parametrize("p_signal", [SIGNAL, NO_SIGNAL])
def test_no_resampling_is_not_called_none_alone_in_a_sentence(p_signal):
    text = judged(result("a", 0.35), p_signal=p_signal).text
    assert "the original data (none) has the best macro-F (0.400)" in text


@pytest.mark.parametrize(
    ("folds", "repeats", "advice"),
    [
        (3, 1, "Run it again with --folds 10 and --repeats 3."),
        (10, 1, "Run it again with --repeats 3."),
        (5, 4, "Run it again with --folds 10."),
        (20, 3, "Only more rows can tell."),
    ],
)
def test_a_sharper_test_names_only_the_options_that_would_change(folds, repeats, advice):
    assert with_flags(sharper_test(folds, repeats)) == advice


def test_the_better_method_ranks_first_on_gains_and_on_losses():
    evaluation = Evaluation()
    for dataset in "de":
        evaluation += [result("none", 0.1, dataset=dataset), result("a", 0.2, dataset=dataset)]
        evaluation.baselines.append(result("blind", 0.3, dataset=dataset))
    for metric in METRICS:
        (test,) = friedman_tests(evaluation, metric)
        assert test.average_ranks["none"] == (3 if metric in HIGHER else 1)
    (test,) = friedman_tests(evaluation, "hamming_loss")
    assert test.average_ranks == {"none": 1, "a": 2, "blind": 3}
