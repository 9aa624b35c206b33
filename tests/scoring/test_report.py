"""`mlbalance.score` against scikit-learn, and the shapes in which Python callers give scores."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy
from sklearn import metrics

import mlbalance
from mlbalance import DataError, Thresholds
from mlbalance.scoring import reporter, scored
from tests.scoring.support import paired
from tests.scoring.test_metrics import by_hand, scikit_learns

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # scikit-learn's, of absent labels

NAMES = ["a", "b", "c"]
TRUTH = pd.DataFrame([[1, 0, 0], [1, 1, 0], [0, 0, 1], [0, 1, 0]], columns=NAMES)
SCORES = pd.DataFrame([[0.9, 0, 0], [0.4, 0.8, 0.1], [0.6, 0, 0.7], [0, 0.3, 0.6]], columns=NAMES)
ROWS = SCORES.to_dict("records")


@pytest.mark.parametrize("seed", range(8))
def test_its_numbers_equal_scikit_learns(seed, monkeypatch):
    monkeypatch.setattr(reporter, "CELLS_AT_ONCE", 35)
    monkeypatch.setattr(scored, "SORTED_AT_ONCE", 70)
    rng = np.random.default_rng(seed)
    Y, scores = rng.random((30, 5)) < [0.8, 0.4, 0.3, 0.1, 0.03], rng.integers(0, 5, (30, 5)) / 4
    thresholds = Thresholds(list("01234"), rng.integers(0, 6, 5) / 4)
    found, chosen = mlbalance.score(Y, scores, thresholds), scores >= thresholds.values
    pair, nan = (Y, chosen), {"zero_division": np.nan}
    expected = scikit_learns(*pair, scores) | {
        "micro_precision": metrics.precision_score(*pair, average="micro", **nan),
        "micro_recall": metrics.recall_score(*pair, average="micro", **nan),
        "weighted_f": metrics.f1_score(*pair, average="weighted", **nan),
        "samples_f": metrics.f1_score(*pair, average="samples", **nan),
        "ndcg_at_k": metrics.ndcg_score(Y, scores, k=3),
    }
    assert {name: found.metrics[name] for name in expected} == pytest.approx(expected)
    counts = metrics.multilabel_confusion_matrix(*pair).reshape(-1, 4)
    assert found.to_frame()[["fp", "fn", "tp"]].values.tolist() == counts[:, 1:].tolist()
    for label, truth, of_label, (tn, fp, _, _) in zip(
        found.labels, Y.T, scores.T, counts, strict=True
    ):
        assert label["specificity"] == pytest.approx(tn / (tn + fp))
        auc = metrics.roc_auc_score(truth, of_label) if truth.any() else np.nan
        assert label["auc"] == pytest.approx(auc, nan_ok=True)
    precision, *expected = metrics.precision_recall_fscore_support(Y, chosen, zero_division=np.nan)
    precision = np.where(Y.any(axis=0), np.nan_to_num(precision), precision)
    ap = np.where(Y.any(axis=0), metrics.average_precision_score(Y, scores, average=None), np.nan)
    expected = [precision, *expected, ap, thresholds.values]
    table = pd.DataFrame(found.labels)[["precision", "recall", "f", "count", "ap", "threshold"]]
    assert table.to_numpy() == pytest.approx(np.column_stack(expected), nan_ok=True)


def test_unknown_cells_are_left_out():
    Y = [[1, np.nan], [0, 1], [np.nan, 0], [np.nan, np.nan]]
    found = mlbalance.score(Y, [[0.8, 0.9], [0.7, 0.6], [0.9, 0.1], [1, 1]])
    assert [(label["precision"], label["ap"]) for label in found.labels] == [(0.5, 1), (1, 1)]
    expected = {"hamming_loss": 1 / 4, "subset_accuracy": 2 / 3, "coverage": 1, "macro_auc": 1}
    assert {name: found.metrics[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(6))
def test_rows_that_list_their_best_labels_score_as_if_the_others_were_lowest(seed, monkeypatch):
    monkeypatch.setattr(reporter, "CELLS_AT_ONCE", 35)
    rng = np.random.default_rng(seed)
    Y, scores = rng.random((40, 5)) < [0.8, 0.4, 0.3, 0.2, 0.1], rng.integers(-3, 4, (40, 5)) / 2
    Y = np.where(rng.random(Y.shape) < 0.2, np.nan, Y)
    is_listed = rng.random(Y.shape) < [0.9, 0.5, 0.5, 0.3, 0.1]
    lists = scipy.sparse.csr_array((scores[is_listed], is_listed.nonzero()), Y.shape)
    thresholds = Thresholds(list("01234"), [0, -np.inf, 0.5, -1, 1])
    chosen = is_listed & (scores >= thresholds.values)
    expected = by_hand(Y, chosen, np.where(is_listed, scores, -9))
    for given in lists, np.where(is_listed, scores, -np.inf):
        found = mlbalance.score(Y, given, thresholds).metrics
        assert {name: found[name] for name in expected} == pytest.approx(expected)
        assert (thresholds.predict(given) == chosen).all()
    for goal in {}, {"min_recall": 0.5}, {"min_precision": 0.3}:
        tuned = [mlbalance.tune_thresholds(Y, each, **goal).values for each in (lists, given)]
        assert tuned[0] == pytest.approx(tuned[1])


def test_the_metrics_at_k_on_a_worked_example():
    Y = [[1, 0, 1, 0], [0, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0]]
    scores = [[0.9, 0.8, 0.7, 0], [0.9, 0.8, 0, 0], [0.4, 0.4, 0.4, 0.1], [0.9, 0.8, 0, 0]]
    found, second = mlbalance.score(Y, scores, k=2).metrics, 1 / np.log2(3)
    # The third row's true label ties for three places, of which two are among the best.
    assert found["precision_at_k"] == pytest.approx((1 + 1 + 2 / 3 + 0) / 2 / 4)
    assert found["ndcg_at_k"] == pytest.approx((1 / (1 + second) + second + (1 + second) / 3) / 4)
    twice, once = 1 + (np.log(4) - 1) * 2.5**0.55 * np.array([3.5, 2.5]) ** -0.55
    assert found["psp_at_k"] == pytest.approx((twice * 5 / 3 + once) / (2 * twice + 2 * once))


def test_the_best_psp_takes_the_rarest_true_labels():
    Y = [[1, 1]] + [[1, 0]] * 9
    assert mlbalance.score(Y, [[0.5, 0.9]] + [[0.9, 0.5]] * 9, k=1).metrics["psp_at_k"] == 1
    assert mlbalance.score(Y, [[0.9, 0.5]] * 10, k=1).metrics["psp_at_k"] < 1


def test_a_label_that_a_row_does_not_list_is_not_among_its_best():
    rows = [{"a": 0.9}, {"b": 0.9, "c": 0.2}]
    found = mlbalance.score([["a", "b"], ["c"]], rows, k=3).metrics
    assert found["precision_at_k"] == pytest.approx(1 / 3)


def test_listed_scores_stay_as_few_as_they_were_given():
    rows = [{f"t{row}": 0.9, f"t{(row + 1) % 300}": 0.2} for row in range(300)]
    assert paired([[f"t{row}"] for row in range(300)], rows).scores.nnz == 600


def test_a_label_with_no_row_and_no_prediction_has_no_f():
    found = mlbalance.score([[1, 0, 0], [0, 0, 0]], [[0.9, 0.1, 0.1], [0.1, 0.1, 0.9]])
    assert [label["f"] for label in found.labels] == pytest.approx([1, np.nan, 0], nan_ok=True)
    assert [found.metrics[name] for name in ("macro_f", "recall", "macro_ap")] == [0.5, 1, 1]


def test_a_forests_one_column_is_of_the_class_that_most_rows_have():
    one, two = np.ones((2, 1)), np.array([[0.1, 0.9], [0.8, 0.2]])
    assert mlbalance.score([[1, 0, 1], [1, 0, 0]], [one, one, two]).metrics["subset_accuracy"] == 1


def best_first(row):
    return sorted(row.items(), key=lambda pair: -pair[1])


SHAPES = {
    "array": SCORES.to_numpy(),
    "float32": SCORES.to_numpy(np.float32),
    "lists": SCORES.to_numpy().tolist(),
    "sparse": scipy.sparse.csr_array(SCORES.to_numpy()),
    "predict_proba": [np.column_stack([1 - SCORES[name], SCORES[name]]) for name in NAMES],
    "other order": SCORES[["c", "a", "b"]].assign(id=list("wxyz"), year=2020),
    "prefix, beside the truth": pd.concat([TRUTH, SCORES.add_prefix("p_")], axis=1),
    "polars": pl.from_pandas(SCORES[["b", "c", "a"]].add_suffix("_score")),
    "arrow": pa.Table.from_pandas(SCORES[["b", "c", "a"]]),
    "a column of lists": pd.Series(SCORES.to_numpy().tolist()),
    "dicts": [dict(best_first(row)) for row in ROWS],
    "pairs": list(map(best_first, ROWS)),
    "pipeline": [[{"label": k, "score": v} for k, v in best_first(row) if v] for row in ROWS],
    "zero-shot": [
        dict(zip(["labels", "scores"], zip(*best_first(row), strict=True), strict=True))
        for row in ROWS
    ],
}


@pytest.mark.filterwarnings("error::mlbalance.MLBalanceWarning")
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same(shape):
    found = mlbalance.score(TRUTH, SHAPES[shape])
    assert [(label["name"], label["f"]) for label in found.labels] == [
        ("a", 1 / 2),
        ("b", 2 / 3),
        ("c", 2 / 3),
    ]
    decided = Thresholds(NAMES, [0.5, 0.25, 0.65]).predict(SHAPES[shape])
    assert decided.tolist() == [[1, 0, 0], [0, 1, 0], [1, 0, 1], [0, 1, 0]]


def test_tags_beside_a_matrix_are_in_sorted_order_and_named_scores_add_their_labels():
    tags = [["b"], ["a"], ["a"], ["b"]]
    assert [label["f"] for label in mlbalance.score(tags, SCORES.values[:, :2]).labels] == [0.5, 0]
    assert [label["count"] for label in mlbalance.score(tags, SCORES).labels] == [2, 2, 0]
    known = Thresholds(["c", "b", "a"], [0.5] * 3)
    assert [label["count"] for label in mlbalance.score(tags, SCORES.values, known).labels] == [
        0,
        2,
        2,
    ]


def test_a_plain_truth_takes_the_names_of_its_scores_but_not_the_order_of_a_dict():
    assert mlbalance.tune_thresholds(TRUTH.to_numpy(), SCORES).label_names == NAMES
    with pytest.raises(DataError, match="no scores for 3 labels"):
        mlbalance.score(TRUTH.to_numpy(), SHAPES["dicts"])


def test_pandas_rows_are_matched_by_an_index_of_ids():
    ids, usual = list("wxyz"), mlbalance.score(TRUTH, SCORES).metrics
    assert mlbalance.score(TRUTH.set_axis(ids), SCORES.set_axis(ids)[::-1]).metrics == usual
    assert mlbalance.score(TRUTH.set_axis([3, 1, 0, 2]), SCORES).metrics == usual
    assert mlbalance.score(TRUTH, SCORES.sort_values("a")).metrics == usual
    truth = mlbalance.Dataset(pd.DataFrame({"id": ids}), TRUTH)
    assert mlbalance.score(truth, SCORES.assign(id=ids)[::-1]).metrics == usual
    with pytest.raises(DataError, match="'z' in 'index' is missing"):
        mlbalance.score(TRUTH.set_axis(ids), SCORES.set_axis(list("yxwv")))


def test_a_plain_truth_has_the_order_of_the_thresholds():
    thresholds = Thresholds(NAMES, [0.5, 0.25, 0.65])
    expected = mlbalance.score(TRUTH, SCORES, thresholds).metrics
    assert mlbalance.score(TRUTH.to_numpy(), SCORES[NAMES[::-1]], thresholds).metrics == expected
    assert thresholds.predict(SHAPES["pipeline"][2]).tolist() == [[1, 0, 1]]


@pytest.mark.parametrize(
    ("scores", "mention"),
    [
        (SCORES[:3], "3 rows, but the truth has 4"),
        (SCORES[["a", "b"]], "no scores for 1 label: 'c'"),
        (SCORES.rename(columns={"c": "C"}), "no scores for 1 label: 'c'"),
        (SCORES.to_numpy()[:, :2], "2 scores in a row, for 3 labels"),
        (SCORES.replace(0.7, np.nan), "row 2: the score for 'c'"),
        (SCORES.replace(0.7, np.inf), "row 2: the score for 'c'"),
        (pd.concat([SCORES, SCORES[["a"]]], axis=1), "two columns"),
        (SCORES.add_prefix("p_").join(SCORES.add_prefix("q_")), "both 'p_a' and 2 more and 'q_a'"),
        ([{"a": 0.1, "b": 0.2}] * 4, "no scores for 1 label: 'c'"),
        ([{"a": 0.1, "b": 0.2, "c": None}] * 4, "row 0: the score for 'c'"),
        ([[("a", 0.1), ("a", 0.2)]] * 4, "'a' has two scores"),
        ([np.full((2, 2), 0.1)] * 2, "concatenate"),
        ([0.1, 0.2, 0.3, 0.4], "must be a matrix"),
        ("scores.csv", "must be a matrix"),
    ],
)
def test_scores_that_do_not_fit_are_refused(scores, mention):
    with pytest.raises(DataError, match=mention):
        mlbalance.score(TRUTH, scores)


def test_a_label_without_a_threshold_is_refused():
    with pytest.raises(DataError, match="no threshold for 1 label: 'c'"):
        mlbalance.score(TRUTH, SCORES, Thresholds(["a", "b"], [0.5, 0.5]))
