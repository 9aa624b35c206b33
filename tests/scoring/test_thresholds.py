"""The tuner for F, the floors, and the thresholds' file."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from scipy.stats import binom, norm
from sklearn.metrics import f1_score, fbeta_score, precision_recall_curve

import mlbalance
from mlbalance import MLBalanceWarning, Thresholds, tune_thresholds
from mlbalance.scoring.reporter import Reporter
from mlbalance.scoring.thresholds import Goal
from tests.scoring.support import paired, simulated
from tests.strategies import seeds

LONG_TAIL = np.geomspace(0.3, 0.004, 60)


def each_labels_best(Y, scores):
    found = []
    for truth, own in zip(Y.T, scores.T, strict=True):
        precision, recall, thresholds = precision_recall_curve(truth, own)
        found.append(
            thresholds[np.argmax((precision * recall / (precision + recall + 1e-12))[:-1])]
        )
    return np.array(found)


@pytest.fixture(scope="module")
def validation_and_test():
    rng = np.random.default_rng(0)
    return simulated(rng, 1000, LONG_TAIL), simulated(rng, 20_000, LONG_TAIL)


def test_on_new_rows_it_beats_each_labels_best_threshold(validation_and_test):
    validation, (Y, scores) = validation_and_test
    ours, best = (
        tune_thresholds(*validation).predict(scores),
        scores >= each_labels_best(*validation),
    )
    for average in "macro", "micro":
        assert f1_score(Y, ours, average=average) > f1_score(Y, best, average=average) + 0.005


def test_each_metric_does_best_on_itself(validation_and_test):
    validation, (Y, scores) = validation_and_test
    macro, micro = (
        mlbalance.score(Y, scores, tune_thresholds(*validation, metric=metric)).metrics
        for metric in ("macro_f", "micro_f")
    )
    assert macro["macro_f"] > micro["macro_f"] and micro["micro_f"] > macro["micro_f"]


@pytest.mark.parametrize("beta", [0.5, 1, 2])
def test_with_many_rows_it_finds_the_best_f_that_there_is(beta):
    Y, scores = simulated(np.random.default_rng(1), 30_000, np.array([0.3, 0.05]))
    chosen = tune_thresholds(Y, scores, "macro_f", beta=beta).predict(scores)
    for truth, own, ours in zip(Y.T, scores.T, chosen.T, strict=True):
        precision, recall, _ = precision_recall_curve(truth, own)
        best = ((1 + beta**2) * precision * recall / (beta**2 * precision + recall + 1e-12)).max()
        assert fbeta_score(truth, ours, beta=beta) > best - 0.01


@pytest.mark.parametrize(("low", "high"), [(0, 1), (0.1, 0.2), (-7, -3), (40, 90)])
def test_scores_that_part_the_rows_cleanly_give_the_truth(low, high):
    Y = np.random.default_rng(0).random((200, 3)) < [0.5, 0.1, 0.02]
    scores = np.where(Y, high, low)
    assert (tune_thresholds(Y, scores, held_out=True).predict(scores) == Y).all()


@settings(max_examples=40)
@given(seeds)
def test_the_order_of_rows_and_labels_and_the_scale_do_not_matter(seed):
    rng = np.random.default_rng(seed)
    Y, scores = rng.random((40, 4)) < [0.6, 0.3, 0.1, 0.05], rng.integers(-5, 5, (40, 4)) / 4
    Y[0] = True
    rows, labels = rng.permutation(40), rng.permutation(4)
    moved = tune_thresholds(Y[rows][:, labels], 8 * scores[rows][:, labels] - 3)
    assert moved.values == pytest.approx(
        8 * tune_thresholds(Y, scores).values[labels] - 3, abs=1e-3
    )


def test_an_unknown_cell_is_left_out():
    Y, scores = simulated(np.random.default_rng(0), 300, np.array([0.3, 0.2]))
    unknown = np.vstack([Y, np.full((100, 2), np.nan)]), np.vstack([scores, np.ones((100, 2))])
    assert tune_thresholds(*unknown).values.tolist() == tune_thresholds(Y, scores).values.tolist()


def test_a_label_with_no_row_is_named_and_given_to_none_of_these_rows():
    scores = np.array([[0.9, 0.1, 0.7], [0.2, 0.3, 0.1], [0.4, 0.2, 0.2]])
    with pytest.warns(MLBalanceWarning, match="2 labels with no positive row.*'1', '2'"):
        values = tune_thresholds([[0, 0, 0], [1, 0, 0], [1, 0, 0]], scores).values
    assert values[1] == 0.5 and 0.7 < values[2] < 0.71


@pytest.mark.filterwarnings("error")
def test_a_good_model_is_not_taken_for_one_that_saw_the_rows():
    tune_thresholds(*simulated(np.random.default_rng(0), 2000, np.array([0.5, 0.4, 0.1]), 3))


def test_the_expected_score_is_that_of_a_large_test_and_the_tuned_rows_flatter():
    rng, shares = np.random.default_rng(0), np.geomspace(0.1, 0.004, 160)
    validation, test = simulated(rng, 1500, shares), simulated(rng, 20_000, shares)
    thresholds = tune_thresholds(*validation)
    expected = Reporter(paired(*validation)).expected(Goal()).metrics["macro_f"]
    own, new = (
        mlbalance.score(*rows, thresholds).metrics["macro_f"] for rows in (validation, test)
    )
    assert abs(expected - new) < 0.025 and expected < own - 0.005


# Floors


def true_figures(thresholds, share, distance):
    """Precision and recall, where the negatives are N(0, 1) and the positives N(distance, 1)."""
    recall, false = norm.sf(thresholds - distance), norm.sf(thresholds)
    chosen = share * recall + (1 - share) * false
    return np.divide(share * recall, chosen, np.ones_like(recall), where=chosen > 0), recall


def tuned_on_normal_scores(rows, share, distance, **goal):
    rng = np.random.default_rng(0)
    Y = rng.random((rows, 400)) < share
    thresholds = tune_thresholds(Y, rng.normal(size=Y.shape) + distance * Y, **goal)
    return true_figures(thresholds.values, share, distance)


@pytest.mark.parametrize("confidence", [0.7, 0.9])
@pytest.mark.parametrize(
    ("rows", "share", "distance"), [(400, 0.3, 1), (2000, 0.1, 3), (500, 0.04, 3)]
)
def test_a_floor_is_broken_no_more_often_than_the_confidence_allows(
    rows, share, distance, confidence
):
    shape, most = (rows, share, distance), binom.ppf(0.99, 400, 1 - confidence)
    precision, _ = tuned_on_normal_scores(*shape, min_precision=0.8, confidence=confidence)
    _, recall = tuned_on_normal_scores(*shape, min_recall=0.8, confidence=confidence)
    assert (precision < 0.8).sum() <= most and 0 < (recall < 0.8).sum() <= most


@pytest.mark.parametrize("share", [0.3, 0.05])
def test_a_floor_gives_up_little(share):
    grid, shape = np.linspace(-3, 6, 5000), (round(200 / share), share, 3)
    precisions, recalls = true_figures(grid, share, 3)
    _, recall = tuned_on_normal_scores(*shape, min_precision=0.8)
    precision, _ = tuned_on_normal_scores(*shape, min_recall=0.8)
    assert recall.mean() > 0.85 * recalls[precisions >= 0.8].max()
    assert precision.mean() > 0.85 * precisions[recalls >= 0.8].max()


def test_a_worked_floor_on_recall():
    # The lowest three of 20 positives miss over a fifth with the chances .012, .069 and .206.
    Y, scores = np.ones((20, 1)), np.arange(1, 21)[:, None]
    assert tune_thresholds(Y, scores, min_recall=0.8).values == pytest.approx([2], abs=1e-5)


def test_a_worked_floor_on_precision():
    # A floor of 1/2 at 90%: a test may pass from 5 rows on, with a risk of .05, and .025 more
    # from 10 rows. Five hits have p = 1/32, and pass. Five of six have p = 7/64, and forfeit the
    # .05. Eight of ten have p = 56/1024 = .055, which the .025 alone does not allow.
    Y = np.array([1, 1, 1, 1, 1, 0, 0, 1, 1, 1, *[0] * 9])[:, None]
    scores = np.arange(19, 0, -1)[:, None]
    assert tune_thresholds(Y, scores, min_precision=0.5).values.tolist() == [14.5]


@pytest.mark.parametrize(
    ("goal", "fewest", "value"),
    # 0.8 ** 11 is the first power under 0.1, and 0.8 ** 14 the first under half of that.
    [({"min_recall": 0.8}, 11, -math.inf), ({"min_precision": 0.8}, 14, math.inf)],
)
def test_labels_with_too_few_rows_for_a_promise_are_named(goal, fewest, value):
    Y = pd.DataFrame(np.arange(100)[:, None] < [fewest - 1, fewest], columns=["few", "enough"])
    with pytest.warns(MLBalanceWarning, match=f"needs {fewest} positive rows.*: 'few';"):
        few, enough = tune_thresholds(Y, np.where(Y, 0.9, 0.1), held_out=True, **goal).values
    assert few == value and 0.1 < enough <= 0.9


def test_a_label_that_cannot_reach_the_floor_is_named_and_never_given():
    Y, scores = simulated(np.random.default_rng(0), 500, np.array([0.2]), distance=0.1)
    with pytest.warns(MLBalanceWarning, match="no threshold is sure.*never"):
        thresholds = tune_thresholds(Y, scores, min_precision=0.9)
    assert thresholds.predict([[1.0]]).tolist() == [[0]]


@pytest.mark.parametrize(
    "goal",
    [{"min_precision": 0.8, "min_recall": 0.8}, {"min_recall": 1}, {"metric": "f"}, {"beta": 0}],
)
def test_an_impossible_goal_is_refused(goal):
    with pytest.raises(mlbalance.ParameterError):
        tune_thresholds([[1]], [[0.5]], **goal)


# The file


def test_the_file_is_plain_json_and_gives_the_same_thresholds_back(tmp_path):
    Thresholds(["a", "é", "c"], [0.1 + 0.2, math.inf, -math.inf]).save(tmp_path / "t.json")
    document = json.loads((tmp_path / "t.json").read_text(), parse_constant=pytest.fail)
    assert document["format"] == 1
    assert [label["threshold"] for label in document["labels"]][:2] == [0.1 + 0.2, None]
    loaded = Thresholds.load(tmp_path / "t.json")
    assert loaded.label_names == ["a", "é", "c"]
    assert loaded.values.tolist() == [0.1 + 0.2, math.inf, -math.inf]
    assert loaded.predict([[0.1 + 0.2, 1e300, -1e300]]).tolist() == [[1, 0, 1]]


def test_a_full_disk_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    Thresholds(["a"], [0.5]).save(path := tmp_path / "t.json")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(mlbalance.MLBalanceError, match="No space"):
        Thresholds(["a"], [0.25]).save(path)
    assert list(tmp_path.iterdir()) == [path] and Thresholds.load(path).values == [0.5]


@pytest.mark.parametrize(
    ("text", "mention"),
    [
        ('{"format": 1,\n"labels": [', "line 2"),
        ('{"labels": [{"name": "a", "threshold": 0.5}], "before": {}}', "no file of thresholds"),
        ("[0.5, 0.2]", "no file of thresholds"),
        ('{"format": 2, "labels": []}', "upgrade"),
        ('{"format": 1, "labels": []}', "no labels"),
        ('{"format": 1, "labels": [{"name": "a", "threshold": "0.5"}]}', "'a'"),
        ('{"format": 1, "labels": [{"name": "a", "threshold": NaN}]}', "'a'"),
        (json.dumps({"format": 1, "labels": [{"name": "a", "threshold": 1}] * 2}), "'a'"),
    ],
)
def test_a_bad_file_is_refused(text, mention, tmp_path):
    (tmp_path / "t.json").write_text(text)
    with pytest.raises(mlbalance.DataError, match=mention):
        Thresholds.load(tmp_path / "t.json")


LONG_TAIL = np.geomspace(0.1, 0.002, 50)


@pytest.mark.parametrize("floor", ["min_precision", "min_recall"])
def test_a_floor_on_all_labels_holds_and_serves_the_tail(floor):
    rng = np.random.default_rng(0)
    Y, scores = simulated(rng, 30_000, LONG_TAIL, distance=2.5)
    reached = []
    for _ in range(30):
        validation = simulated(rng, 1500, LONG_TAIL, distance=2.5)
        chosen = mlbalance.tune_thresholds(*validation, floor_on="all", **{floor: 0.8}).predict(
            scores
        )
        reached.append((chosen * Y).sum() / (chosen if floor == "min_precision" else Y).sum())
        assert (chosen * Y).any(axis=0).sum() >= 45
    assert np.mean(np.less(reached, 0.8)) <= 0.2 and 0.78 < min(reached) <= max(reached) < 0.86


@pytest.mark.parametrize("floor", ["min_precision", "min_recall"])
def test_labels_that_err_together_count_once_under_a_floor_on_all(floor):
    Y, scores = simulated(np.random.default_rng(0), 1000, np.array([0.3]))
    alone = mlbalance.tune_thresholds(Y, scores, **{floor: 0.8}).values
    copies = mlbalance.tune_thresholds(
        np.tile(Y, 20), np.tile(scores, 20), floor_on="all", **{floor: 0.8}
    )
    assert (scores >= copies.values[0]).sum() == pytest.approx((scores >= alone).sum(), abs=4)


def test_floors_that_silence_most_labels_point_to_a_floor_on_all():
    validation = paired(*simulated(np.random.default_rng(0), 1500, LONG_TAIL))
    assert "floor_on_each" in [
        warning.code for warning in Goal(min_precision=0.8).tune(validation)[1]
    ]
    assert Goal(min_precision=0.8, floor_on="all").tune(validation)[1] == []
    expected = Reporter(validation).expected(Goal(min_precision=0.8, floor_on="all")).metrics
    assert 0.8 < expected["micro_precision"] < 0.9 and expected["micro_recall"] > 0.1
