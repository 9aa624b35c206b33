"""Intervals and comparisons: against leaving out each row by hand, and in simulation."""

import numpy as np
import pytest
import scipy

import mlbalance
from mlbalance import DataError, ParameterError
from mlbalance.scoring import reporter
from mlbalance.scoring.assessment import assess
from mlbalance.scoring.decisions import Decision
from tests.scoring.support import paired, simulated

SHARES = np.geomspace(0.3, 0.01, 10)
# Their labels or weights come from the whole truth, and stay as they are when a row is left out.
FIXED = {"rare_f", "psp_at_k"}


def drawn(seed, is_listed):
    rng = np.random.default_rng(seed)
    Y = np.where(
        rng.random((24, 5)) < 0.1, np.nan, rng.random((24, 5)) < [0.7, 0.4, 0.3, 0.1, 0.05]
    )
    scores = np.where(
        rng.random(Y.shape) < 0.3 * is_listed, -np.inf, rng.integers(0, 9, Y.shape) / 8
    )
    return Y, scores


def estimates(Y, scores, is_listed=False, groups=None):
    if is_listed:
        cells = np.nonzero(scores > -np.inf)
        scores = scipy.sparse.csr_array((scores[cells], cells), scores.shape)
    return assess(paired(Y, scores), Decision(np.full(5, 0.6)), groups, 2).estimates


def shifts_by_hand(Y, scores, groups):
    whole = estimates(Y, scores)
    parts = [estimates(Y[groups != group], scores[groups != group]) for group in np.unique(groups)]
    return {name: [part[name].value - whole[name].value for part in parts] for name in whole}


@pytest.mark.parametrize("is_listed", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_each_shift_is_that_of_scoring_the_other_rows(seed, is_listed, monkeypatch):
    Y, scores = drawn(seed, is_listed)
    expected = shifts_by_hand(Y, scores, np.arange(24))
    monkeypatch.setattr(reporter, "CELLS_AT_ONCE", 40)
    found = estimates(Y, scores, is_listed)
    for name in found.keys() - FIXED:
        assert found[name].shifts == pytest.approx(expected[name], abs=1e-9), name


@pytest.mark.parametrize("seed", range(4))
def test_a_groups_shift_is_that_of_scoring_the_other_groups(seed, monkeypatch):
    Y, scores = drawn(seed, is_listed=False)
    groups = np.random.default_rng(seed).permutation(
        np.repeat(np.arange(8), [9, 4, 3, 3, 2, 1, 1, 1])
    )
    expected = shifts_by_hand(Y, scores, groups)
    monkeypatch.setattr(reporter, "CELLS_AT_ONCE", 40)
    found = estimates(Y, scores, groups=groups)
    for name in found.keys() - FIXED - {"g_mean", "macro_auc", "macro_ap"}:  # which come close
        assert found[name].shifts == pytest.approx(expected[name], abs=1e-9), name


def test_a_share_of_rows_has_wilsons_interval():
    """Newcombe's example: 81 of 263. The jackknife's variance is that of 262 trials."""
    report = mlbalance.score([[1]] * 263, [[0.9]] * 81 + [[0.1]] * 182)
    assert report.intervals["subset_accuracy"] == pytest.approx([0.2553, 0.3662], abs=5e-4)
    ends = np.array([0.2553, 0.3662])
    assert report.labels[0]["f_interval"] == pytest.approx(2 * ends / (1 + ends), abs=1e-4)


@pytest.mark.parametrize("score", [0.1, 0.9])
def test_a_label_with_a_handful_of_rows_has_a_wide_interval(score):
    Y = np.array([[1, 1]] * 3 + [[1, 0]] * 497 + [[0, 0]] * 500)
    report = mlbalance.score(Y, Y * [0.9, score])
    assert np.ptp(report.labels[1]["f_interval"]) > 0.35
    assert np.ptp(report.intervals["macro_f"]) > 0.03
    for name, (low, high) in report.intervals.items():
        assert low <= report.metrics[name] <= high and low < high


def test_the_order_of_the_rows_changes_no_interval():
    Y, scores = simulated(np.random.default_rng(0), 300, SHARES)
    one, other = mlbalance.score(Y, scores), mlbalance.score(Y[::-1], scores[::-1])
    assert np.allclose(list(one.intervals.values()), list(other.intervals.values()))


def test_copies_of_a_row_in_its_group_add_no_certainty():
    Y, scores = simulated(np.random.default_rng(0), 400, SHARES[:6])
    plain = mlbalance.score(Y, scores)
    copied = mlbalance.score(Y.repeat(5, 0), scores.repeat(5, 0), groups=np.arange(2000) // 5)
    for name in "macro_f", "micro_f", "ndcg_at_k":
        assert copied.intervals[name] == pytest.approx(plain.intervals[name])
    for name in "macro_ap", "macro_auc":
        assert np.ptp(copied.intervals[name]) == pytest.approx(
            np.ptp(plain.intervals[name]), rel=0.15
        )
    assert copied.to_frame().f_low.tolist() == pytest.approx(plain.to_frame().f_low.tolist())


def test_the_interval_of_a_long_tail_allows_for_its_bias():
    """Average precision comes out too high on few rows, by more than its error over 150 labels."""
    rng, shares = np.random.default_rng(0), np.full(150, 0.01)
    truth = mlbalance.score(*simulated(rng, 30_000, shares)).metrics["macro_ap"]
    reports = [mlbalance.score(*simulated(rng, 1000, shares)) for _ in range(10)]
    assert np.mean([report.metrics["macro_ap"] for report in reports]) > truth + 0.015
    ends = [report.intervals["macro_ap"] for report in reports]
    assert sum(low <= truth <= high for low, high in ends) >= 7


def test_a_label_whose_rows_are_in_one_group_leaves_with_it():
    Y, scores = drawn(0, is_listed=False)
    Y = np.where(np.arange(24)[:, None] < 3, 1, np.nan_to_num(Y) * [1, 1, 0, 0, 0])
    groups = np.maximum(np.arange(24) - 2, 0)
    found = estimates(Y, scores, groups=groups)["macro_auc"].shifts[0]
    assert found == pytest.approx(shifts_by_hand(Y, scores, groups)["macro_auc"][0], abs=0.005)


def test_large_groups_do_not_make_columns_seem_swapped():
    Y = np.array([[1, 0], [0, 1], [0, 0]]).repeat(200, axis=0)
    with pytest.raises(DataError, match="far better than its own"):
        mlbalance.score(Y, 0.9 * Y[:, ::-1])
    assert mlbalance.score(Y, 0.9 * Y[:, ::-1], groups=np.arange(600) // 200).labels


def second_model(rng, Y, distance=2.0):
    evidence = rng.normal(size=Y.shape) + distance * (Y - 0.5)
    return scipy.special.expit(distance * evidence + scipy.special.logit(SHARES))


def test_intervals_cover_the_truth_and_equal_models_seldom_differ():
    rng, names = np.random.default_rng(0), ["macro_f", "micro_f", "macro_ap", "ndcg_at_k"]
    truth = mlbalance.score(*simulated(rng, 200_000, SHARES)).metrics
    ends, p_values = [], []
    for _ in range(150):
        Y, scores = simulated(rng, 1000, SHARES)
        found = mlbalance.compare(Y, {"a": scores, "b": second_model(rng, Y)})
        ends += [[report.intervals[name] for name in names] for report in found.reports.values()]
        p_values += [row["p_value"] for row in found.comparisons if row["metric"] in names]
    low, high = np.transpose(ends, (2, 0, 1))
    true = [truth[name] for name in names]
    covered = ((low <= true) & (true <= high)).mean(axis=0)
    assert (covered >= 0.9).all() and (covered < 0.99).all()
    assert 0.025 < np.mean(np.less(p_values, 0.05)) < 0.075


def test_a_better_model_is_told_from_a_worse_one():
    rng = np.random.default_rng(0)
    Y, scores = simulated(rng, 1000, SHARES)
    models = {"old": scores, "good": second_model(rng, Y, 3), "bad": second_model(rng, Y, 1)}
    found = mlbalance.compare(Y, models | {"same": scores})
    assert found.worse == ["bad"]
    verbs = [line.split(" than ")[0] for line in found.verdict.splitlines()]
    assert verbs == ["good is better", "bad is worse", "same is not clearly better or worse"]
    table = found.to_frame()
    assert ((table.p_value < 0.05) == (table.low * table.high > 0)).all()
    assert (table[table.file == "same"].p_value == 1).all()
    gains = found.reports["good"].to_frame().f - found.reports["old"].to_frame().f
    assert found.reports["good"].to_frame().f_difference.tolist() == gains.tolist()


def test_two_lucky_rows_do_not_make_a_better_model():
    Y = np.array([[1, 1]] * 2 + [[1, 0]] * 498 + [[0, 0]] * 500)
    found = mlbalance.compare(Y, {"old": Y * [0.9, 0.1], "new": Y * 0.9}).comparisons[0]
    assert found["difference"] == 0.5 and found["p_value"] > 0.1


def test_three_rows_prove_nothing():
    found = mlbalance.compare(
        [[1]] * 3, {"old": [[0.1]] * 3, "new": [[0.9]] * 3}, metric="accuracy"
    )
    assert found.comparisons[0]["p_value"] > 0.1


def test_models_that_list_different_labels_are_compared_on_all_of_them():
    tags = [["a"], ["b"]] * 10
    old, new = ([{"a": 0.9}, {"b": 0.9, other: 0.8}] * 10 for other in "xy")
    found = mlbalance.compare(tags, {"old": old, "new": new}, max_labels=2)
    assert [label["predicted"] for label in found.reports["old"].labels] == [10, 10, 10, 0]
    assert [label["predicted"] for label in found.reports["new"].labels] == [10, 10, 0, 10]
    assert not any(row["difference"] for row in found.comparisons)


def test_models_that_name_an_unnamed_truth_differently_are_refused():
    frame = pytest.importorskip("pandas").DataFrame([[0.9, 0.2], [0.3, 0.6]], columns=["a", "b"])
    Y = [[1, 0], [0, 1]]
    assert (
        mlbalance.compare(Y, {"plain": frame.values, "named": frame}).comparisons[0]["p_value"] == 1
    )
    with pytest.raises(DataError, match="another order"):
        mlbalance.compare(Y, {"old": frame, "new": frame[["b", "a"]]})


@pytest.mark.parametrize(
    "arguments",
    [
        {"models": {"only": [[0.9]]}},
        {"thresholds": {"old": mlbalance.Thresholds(["0"], [0.5])}},
        {"metric": "f"},
        {"k": 0},
        {"threshhold": 0.3},
    ],
)
def test_compare_checks_its_arguments(arguments):
    with pytest.raises(ParameterError):
        mlbalance.compare([[1]], **{"models": {"old": [[0.9]], "new": [[0.9]]}} | arguments)
