"""Scores meet their truth by rule, or not at all."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import mlbalance
from mlbalance import DataError, Thresholds
from mlbalance.scoring.scale import LOGITS, OTHER, PROBABILITIES, Scale
from tests.scoring.support import simulated
from tests.support import cli

NAMES = ["sport", "news", "art", "law"]
ROWS = 240
Y, P = simulated(np.random.default_rng(0), ROWS, np.array([0.5, 0.3, 0.2, 0.15]), distance=2.5)
P = P.round(4).clip(0.0002, 0.9998)
TRUTH, SCORES = pd.DataFrame(Y, columns=NAMES), pd.DataFrame(P, columns=NAMES)
SHUFFLED = np.random.default_rng(1).permutation(ROWS)


def figures(report):
    return {label["name"]: (label["f"], label["ap"]) for label in report["labels"]}


RIGHT = figures(vars(mlbalance.score(TRUTH, SCORES)))

# Every way to save the same truth and scores

ID_TYPES = [
    lambda ids: ids,
    lambda ids: ids.astype(float),
    lambda ids: [f"{id:06}" for id in ids],
]
SCALES = [
    lambda p: p,
    lambda p: p + 1e-5,
    lambda p: np.where(p == p.min(), -0.01, p),
    logit,
    lambda p: 100 * p,
    np.log,
]
NAMINGS = ["{name}", "p_{name}", "{name}_score", "{place}", "LABEL_{place}"]


def write(table, path, as_index=None):
    if as_index in table and path.suffix != ".jsonl":
        table = table.set_index(as_index).rename_axis(None)
    if path.suffix == ".jsonl":
        table.to_json(path, orient="records", lines=True, double_precision=15)
    elif path.suffix == ".parquet":
        table.to_parquet(path)
    else:
        table.to_csv(path, sep="\t" if path.suffix == ".tsv" else ",")
    return path


def saved(rng, folder):
    """The arguments of `score`, and whether the rules can settle them."""

    def pick(choices):
        return choices[rng.integers(len(choices))]

    def with_other_columns(table, columns):
        for name in (name for name in columns if rng.random() < 0.3):
            table.insert(rng.integers(table.shape[1] + 1), name, columns[name])
        return table

    ids = pick([np.arange(ROWS), 1 + SHUFFLED, 1000 + 7 * SHUFFLED])
    shared = {"fold": np.arange(ROWS) % 5, "patient_id": [f"P{row // 3}" for row in range(ROWS)]}
    has_tags, naming, scale = rng.random() < 0.3, pick(NAMINGS), pick(SCALES)
    order = rng.permutation(4) if rng.random() < 0.6 else np.arange(4)
    tags = ["|".join(np.array(NAMES)[row == 1]) for row in Y]
    truth = pd.DataFrame({"tags": tags}) if has_tags else TRUTH.copy()
    truth = with_other_columns(truth.assign(x=rng.random(ROWS)), shared)
    names = [naming.format(name=NAMES[label], place=place) for place, label in enumerate(order)]
    scores = pd.DataFrame(scale(P)[:, order], columns=names)
    if naming in ("p_{name}", "{name}_score") and rng.random() < 0.5:
        scores = scores.join(TRUTH.add_prefix(pick(["", "true_"])))
    others = {"year": 2020, "note": "a b", "seen": SHUFFLED % 2}
    scores = with_other_columns(scores, shared | others)

    keys = pick(["id", "doc_id", "key", "ref"]), pick(["id", "ID", "item", "sample_id"])
    has_ids = rng.random() < 0.8
    if has_ids:
        truth[keys[0]], scores[keys[1]] = pick(ID_TYPES)(ids), pick(ID_TYPES)(ids)
        scores = scores.iloc[rng.permutation(ROWS)].reset_index(drop=True)
    if are_others := has_ids and rng.random() < 0.1:
        truth = truth.rename(columns={keys[0]: "id"})
        scores[keys[1]] = [f"other{row}" for row in range(ROWS)]
    suffixes = [".csv", ".tsv", ".jsonl", ".parquet"]
    as_index = keys[1] if ids.min() > 1 and rng.random() < 0.3 else None
    paths = (
        write(truth, folder / f"truth{pick(suffixes)}"),
        write(scores, folder / f"scores{pick(suffixes)}", as_index),
    )
    labels = ["--tags=tags"] if has_tags else [f"--label-columns={name}" for name in NAMES]
    expected_order = np.argsort(NAMES) if has_tags else np.arange(4)
    labels_fit = "name" in naming or (order == expected_order).all()
    return [*labels, *paths], labels_fit and not are_others and scale in SCALES[:4]


@pytest.mark.parametrize("seed", range(200))
def test_any_way_to_save_them_gives_the_clean_result_or_a_refusal(seed, tmp_path):
    arguments, can_be_settled = saved(np.random.default_rng(seed), tmp_path)
    ran = cli("score", "--json", "--no-group", *arguments)
    if can_be_settled:
        found = figures(ran.json)
        assert found.keys() == RIGHT.keys()
        assert all(found[name] == pytest.approx(RIGHT[name]) for name in NAMES)
    else:
        ran.refused()


# Rows


def scored(truth, scores, **options):
    return figures(vars(mlbalance.score(truth, scores, **options)))


def with_columns(**columns):
    return mlbalance.Dataset(pd.DataFrame(columns), TRUTH)


def test_a_default_index_is_no_id_unless_the_scores_show_that_it_was():
    assert scored(TRUTH.set_axis(SHUFFLED), SCORES) == RIGHT
    assert scored(TRUTH.set_axis(5 * SHUFFLED), SCORES) == RIGHT
    assert scored(TRUTH, SCORES.iloc[SHUFFLED]) == RIGHT
    with pytest.raises(DataError, match="far better if matched by 'index'"):
        scored(TRUTH.iloc[SHUFFLED], SCORES)
    assert scored(TRUTH.iloc[SHUFFLED], SCORES, id="index") == RIGHT
    with pytest.raises(DataError, match="far better if matched by position"):
        scored(TRUTH, SCORES.set_axis(SHUFFLED))
    assert scored(TRUTH, SCORES.set_axis(SHUFFLED), no_id=True) == RIGHT


def test_two_keys_that_disagree_need_to_be_told_apart():
    keys = 500 + np.arange(ROWS)
    truth = with_columns(id=keys, key=2 * keys)
    scores = SCORES.assign(id=keys).iloc[SHUFFLED].assign(key=2 * keys)
    with pytest.raises(DataError, match="by 'id' and by 'key' gives two orders"):
        scored(truth, scores)
    assert scored(truth, scores, id="id") == RIGHT
    assert scored(truth, scores.rename(columns={"id": "doc"}), id="doc") == RIGHT
    tuned = mlbalance.tune_thresholds(TRUTH, SCORES).values
    assert (mlbalance.tune_thresholds(truth, scores, id="id").values == tuned).all()
    assert (mlbalance.tune_thresholds(truth, scores, no_id=True).values != tuned).any()


def test_sentences_match_rows_but_are_no_ids_beside_another_sides():
    texts = [f"text number {row}" for row in range(ROWS)]
    truth = with_columns(text=texts)
    assert scored(truth, SCORES.assign(input=texts)[::-1]) == RIGHT
    assert scored(truth, SCORES.assign(id=1000 + SHUFFLED)) == RIGHT
    assert scored(truth, SCORES.assign(text=["tidied", *texts[1:]])) == RIGHT
    with pytest.raises(DataError, match="'text' shows other rows"):
        scored(truth, SCORES.assign(text=[f"not {text}" for text in texts]))


def test_a_column_that_repeats_shows_another_order_under_any_name():
    patients = np.arange(ROWS) // 3 + 2
    assert (
        scored(with_columns(patient_id=patients), SCORES.assign(who=patients), no_group=True)
        == RIGHT
    )
    with pytest.raises(DataError, match="'who' shows other rows"):
        scored(with_columns(patient_id=patients), SCORES.assign(who=patients)[::-1], no_group=True)


def test_ids_too_long_for_a_float_stay_apart():
    ids = 2**60 + np.arange(ROWS)
    assert scored(with_columns(id=ids.astype(str)), SCORES.assign(id=ids)[::-1]) == RIGHT


# Labels


def test_two_swapped_columns_are_named():
    with pytest.raises(DataError, match=r"taken for '(art|law)' fits '(art|law)' far better"):
        scored(TRUTH, P[:, [0, 1, 3, 2]])


def test_a_related_labels_column_may_fit_better_than_a_poor_one_of_its_own():
    child = Y[:, 0] * (np.arange(ROWS) % 3 == 0)
    found = mlbalance.score(np.c_[Y[:, 0], child], np.c_[P[:, 0], np.zeros(ROWS)])
    assert found.labels[1]["f"] == 0


def test_a_weak_models_column_may_suit_another_label_by_accident():
    """The figures are those of two labels of bibtex under ML-kNN. A true swap still shows."""
    rows = np.arange(1600)
    truth = np.column_stack([rows % 80 == 0, rows % 50 == 1])

    def column(*aucs):
        """Each label's rows lie where they have that AUC."""
        return np.select(list(truth.T), aucs, rows / 1600)

    assert mlbalance.score(truth, np.c_[column(0.47, 0.54), column(0.86, 0.62)]).labels
    with pytest.raises(DataError, match="far better than its own"):
        mlbalance.score(truth, np.c_[column(0.63, 0.81), column(0.84, 0.63)])


def test_scores_that_say_nothing_are_not_taken_for_another_order():
    rng = np.random.default_rng(0)
    for width in [2, 5, 40] * 20:
        truth = rng.random((100, width)) < rng.uniform(0.03, 0.5, width)
        assert mlbalance.score(truth, rng.random(truth.shape)).metrics["macro_auc"] < 0.8


def test_a_matrix_wider_than_columns_of_labels_is_refused():
    with pytest.raises(DataError, match="4 scores in a row, for 3 labels"):
        scored(Y[:, :3], P)


def test_numbers_as_names_that_differ_in_one_are_not_matched_by_position():
    truth = TRUTH.set_axis([401, 428, 7, 250], axis=1)
    with pytest.raises(DataError, match="no scores for 1 label: '250'"):
        scored(truth, SCORES.set_axis([401, 428, 7, 9], axis=1))


def test_a_plain_truth_in_another_order_than_the_thresholds_is_refused():
    with pytest.raises(DataError, match="far better than its own"):
        scored(Y[:, ::-1], SCORES, thresholds=Thresholds(NAMES, [0.5] * 4))


def test_class_ids_take_their_names_where_the_scores_have_those():
    truth = mlbalance.Dataset(None, [set(np.flatnonzero(row).tolist()) for row in Y])
    truth = truth.with_parts(schema=replace(truth.schema, titles=tuple(NAMES)))
    assert scored(truth, SCORES[NAMES[::-1]].to_dict("records")) == RIGHT


def test_a_label_that_is_listed_in_another_spelling_is_refused():
    rows = [{"the_arts": 0.9}, {"news": 0.8}] * 6
    with pytest.raises(DataError, match="'the arts' is listed as 'the_arts'"):
        scored([["the arts"], ["news"]] * 6, rows)


def test_most_listed_labels_may_be_in_no_row_of_the_truth():
    rows = [{"a": 0.9, f"rare{row}": 0.1} for row in range(12)]
    assert mlbalance.score([["a"]] * 11 + [["a", "rare0"]], rows).metrics["macro_f"] == 0.5


# Scale


@pytest.mark.parametrize(
    ("scores", "name"),
    [
        (P, PROBABILITIES),
        ([[1.00001, 1.00001]], PROBABILITIES),
        ([[-0.01, 0.3, 0.9]], PROBABILITIES),
        (np.where(np.quantile(P, 0.04) > P, -0.05, P), PROBABILITIES),
        (logit(P), LOGITS),
        (2 * P - 1, LOGITS),
        (P - 0.08, OTHER),
        (1.3 * P - 0.15, OTHER),
        (100 * P - 0.01, OTHER),
        (np.log(P) + 1e-5, OTHER),
        (np.where(P.max() == P, 7, P), OTHER),
    ],
)
def test_the_scale(scores, name):
    assert Scale.of(np.array(scores)).name == name


@pytest.mark.parametrize("given", range(4))
@pytest.mark.parametrize("tuned_on", range(4))
def test_thresholds_apply_only_to_scores_of_their_scale(tuned_on, given):
    scales = [P, logit(P), 100 * P, np.log(P)]
    thresholds = mlbalance.tune_thresholds(Y, scales[tuned_on])
    if given == tuned_on:
        for batch in scales[given], *scales[given][:30, None], scales[given][Y.sum(axis=1) == 0]:
            assert (thresholds.predict(batch) == (batch >= thresholds.values)).all()
    else:
        with pytest.raises(DataError, match="were tuned on"):
            thresholds.predict(scales[given])


def test_a_threshold_above_1_is_kept_where_probabilities_are_too():
    scores = [[1.00001]] * 10 + [[1.0]] * 10
    thresholds = mlbalance.tune_thresholds([[1]] * 10 + [[0]] * 10, scores, held_out=True)
    assert thresholds.predict([[1.00001], [1.0]]).tolist() == [[1], [0]]


@pytest.mark.parametrize(
    ("word", "values", "applies", "refused"),
    [
        ("probabilities", [0.4, 0.2], [P], [logit(P), 100 * P]),
        ("logits", [0.4, 0.2], [P, logit(P), P - 0.08], []),  # perhaps for one score below 0
        ("logits", [-1.5, -2], [logit(P), np.log(P)], [P]),
        ("other scores", [40, 20], [100 * P], [P, logit(P)]),
    ],
)
def test_the_thresholds_of_0_3_0_apply_to_the_scores_that_they_were_for(
    word, values, applies, refused, tmp_path
):
    labels = [{"name": str(name), "threshold": value} for name, value in enumerate(values)]
    (tmp_path / "t.json").write_text(json.dumps({"format": 1, "scores": word, "labels": labels}))
    thresholds = Thresholds.load(tmp_path / "t.json")
    for scores in applies:
        assert (thresholds.predict(scores[:, :2]) == (scores[:, :2] >= values)).all()
    for scores in refused:
        with pytest.raises(DataError, match="were tuned on"):
            thresholds.predict(scores[:, :2])


@pytest.mark.parametrize("first", [0, 1])
def test_shuffled_row_numbers_may_count_from_0_or_1(first):
    truth = TRUTH.set_axis(pd.Index(SHUFFLED + first, name="id"))
    assert figures(vars(mlbalance.score(truth, P))) == RIGHT
    with pytest.raises(DataError, match="far better if matched by 'id'"):
        mlbalance.score(truth, SCORES.iloc[np.argsort(SHUFFLED)].reset_index(drop=True))


def test_further_labels_in_another_order_keep_their_own_figures():
    tags = [["a"] if row % 2 else [] for row in range(40)]
    reached = {"a": 20, "x": 5, "y": 10, "z": 30}
    scores = pd.DataFrame({n: np.where(np.arange(40) < k, 0.9, 0.1) for n, k in reached.items()})
    found = mlbalance.compare(tags, {"one": scores, "rotated": scores[["a", "z", "x", "y"]]})
    assert {each["name"]: each["predicted"] for each in found.reports["rotated"].labels} == reached
