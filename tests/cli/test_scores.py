"""`thresholds`, `score` and `predict`, on scores in every shape that people save."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mlbalance
from tests.scoring.support import simulated
from tests.support import cli, process, snapshot

NAMES = ["news", "sport", "the arts"]
Y, P = simulated(np.random.default_rng(0), 120, np.array([0.5, 0.3, 0.15]))
IDS = [f"{row:04}" for row in range(120)]
SCORES = pd.DataFrame(P.round(4), columns=NAMES)
WITH_IDS = SCORES.assign(id=IDS)[["id", "the arts", "news", "sport"]]
LONG = WITH_IDS.melt("id", var_name="topic")
ROWS = [dict(sorted(row.items(), key=lambda pair: -pair[1])) for row in SCORES.to_dict("records")]
PIPELINE = [[{"label": name, "score": value} for name, value in row.items()] for row in ROWS]
TUNED = mlbalance.tune_thresholds(pd.DataFrame(Y, columns=NAMES), SCORES)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tags = [[name for name, on in zip(NAMES, row, strict=True) if on] for row in Y]
    lines("truth.jsonl", ({"id": id, "tags": own} for id, own in zip(IDS, tags, strict=True)))
    WITH_IDS.to_csv("scores.csv", index=False)
    TUNED.save("t.json")


def lines(name, records):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))


def arff(name):
    header = ["@relation scores", "@attribute id string"]
    header += [f"@attribute '{name}' numeric" for name in WITH_IDS.columns[1:]]
    Path(name).write_text("\n".join([*header, "@data", WITH_IDS.to_csv(index=False, header=False)]))


BY_NAME = {
    "plain.csv": lambda name: SCORES.to_csv(name, index=False),
    "index.csv": lambda name: SCORES.to_csv(name),
    "german.csv": lambda name: WITH_IDS.to_csv(name, sep=";", decimal=",", encoding="utf-8-sig"),
    "prefix.tsv.gz": lambda name: SCORES.add_prefix("p_").to_csv(name, sep="\t", index=False),
    "with-truth.csv": lambda name: (
        pd.DataFrame(Y, columns=NAMES).join(SCORES.add_suffix("_score")).to_csv(name, index=False)
    ),
    "numpy.csv": lambda name: np.savetxt(name, SCORES, delimiter=",", header=",".join(NAMES)),
    "shuffled.csv": lambda name: WITH_IDS.sample(frac=1, random_state=0).to_csv(name, index=False),
    "no-zeros.csv": lambda name: WITH_IDS.astype({"id": int})[::-1].to_csv(name, index=False),
    "columns.parquet": lambda name: WITH_IDS.to_parquet(name),
    "columns.arff": arff,
    "flat.jsonl": lambda name: lines(name, ROWS),
    "flat.json": lambda name: WITH_IDS.to_json(name, orient="records"),
    "nested.jsonl": lambda name: lines(name, ({"meta": {"n": 1}, "cats": row} for row in ROWS)),
    "nested.csv": lambda name: pd.DataFrame({"id": IDS, "p": ROWS}).to_csv(name, index=False),
    "nested.parquet": lambda name: pd.DataFrame({"id": IDS, "p": ROWS}).to_parquet(name),
    "pipeline.json": lambda name: Path(name).write_text(json.dumps(PIPELINE, indent=1)),
    "pipeline.jsonl": lambda name: lines(name, PIPELINE),
    "pipeline.parquet": lambda name: pd.DataFrame({"id": IDS, "p": PIPELINE}).to_parquet(name),
    "long.csv": lambda name: LONG.sample(frac=1, random_state=0).to_csv(name),
    "long.tsv": lambda name: LONG.to_csv(name, sep="\t", index=False, header=False),
    "long.jsonl": lambda name: LONG.to_json(name, orient="records", lines=True),
    "long.parquet": lambda name: LONG.to_parquet(name),
    "zero-shot.jsonl": lambda name: lines(
        name, ({"labels": list(row), "scores": list(row.values())} for row in ROWS)
    ),
}
BY_POSITION = {
    "matrix.npy": lambda name: np.save(name, SCORES.to_numpy()),
    "forest.npy": lambda name: np.save(name, [np.c_[1 - SCORES[n], SCORES[n]] for n in NAMES]),
    "setfit.npy": lambda name: np.save(name, np.stack([1 - SCORES, SCORES], axis=-1)),
    "setfit.json": lambda name: Path(name).write_text(
        json.dumps(np.stack([1 - SCORES, SCORES], axis=-1).tolist())
    ),
    "numpy.txt": lambda name: np.savetxt(name, SCORES),
    "no-header.csv": lambda name: SCORES.to_csv(name, index=False, header=False),
    "no-header-ids.csv": lambda name: SCORES.set_axis(IDS).to_csv(name, header=False),
    "counted.csv": lambda name: pd.DataFrame(SCORES.to_numpy()).to_csv(name),
    "lists.json": lambda name: Path(name).write_text(json.dumps(SCORES.to_numpy().tolist())),
    "lists.jsonl": lambda name: lines(name, SCORES.to_numpy().tolist()),
    "lists.csv": lambda name: pd.DataFrame({"p": list(SCORES.to_numpy())}).to_csv(name),
    "lists.parquet": lambda name: pd.DataFrame({"p": list(SCORES.to_numpy())}).to_parquet(name),
    "numbered.jsonl": lambda name: lines(
        name, ({f"LABEL_{NAMES.index(key)}": value for key, value in row.items()} for row in ROWS)
    ),
}


def codes(report):
    return [notice["code"] for notice in report["notices"]]


@pytest.mark.parametrize("name", [*BY_NAME, *BY_POSITION])
def test_every_shape_gives_the_same_thresholds_and_labels(name):
    (BY_NAME | BY_POSITION)[name](name)
    how = "by name" if name in BY_NAME else "by position ('news', 'sport', 'the arts')"
    line = cli("thresholds", "truth.jsonl", name, "out.json", "--strict").out.splitlines()[1]
    assert f"labels {how}" in line and line.endswith("read as probabilities")
    assert Path("out.json").read_bytes() == Path("t.json").read_bytes()
    report = cli("predict", name, "out.csv", "--thresholds", "out.json", "--json").json
    assert set(codes(report)) <= {"feature_renamed"}
    assert (
        mlbalance.read("out.csv").measures.counts.tolist() == TUNED.predict(SCORES).sum(0).tolist()
    )


@pytest.mark.parametrize("shape", [dict, lambda row: {"p": row}, lambda row: list(row.items())])
def test_a_label_that_a_row_does_not_list_has_the_lowest_score(shape):
    rows = [{name: value for name, value in row.items() if value > 0.1} for row in ROWS]
    lines("top.jsonl", map(shape, rows))
    expected = mlbalance.score(Y, SCORES.where(SCORES > 0.1, 0)).metrics
    found = cli("score", "truth.jsonl", "top.jsonl", "--json").json["metrics"]
    assert all(found[name] == value for name, value in expected.items() if "at_k" not in name)
    lines("top.jsonl", (shape({k: v for k, v in row.items() if k != "sport"}) for row in rows))
    assert codes(cli("score", "truth.jsonl", "top.jsonl", "--json").json) == ["label_never_listed"]


def test_class_ids_are_positions_and_decimal_names_are_a_header():
    Path("ids.svm").write_text("0 1:1\n2 1:1\n0,2 1:1\n")
    np.save("three.npy", [[0.9, 0.9, 0.1], [0.1, 0.9, 0.9], [0.9, 0.9, 0.9]])
    labels = cli("score", "ids.svm", "three.npy", "--json").json["labels"]
    assert [(label["name"], label["f"]) for label in labels] == [("0", 1), ("1", 0), ("2", 1)]
    lines("codes.jsonl", [{"tags": ["401.9"]}, {"tags": ["428.0"]}])
    Path("codes.csv").write_text("428.0,401.9\n0.1,0.9\n0.8,0.2\n")
    assert cli("score", "codes.jsonl", "codes.csv", "--json").json["metrics"]["macro_f"] == 1


def test_a_label_that_the_validation_rows_lack_still_gets_a_threshold():
    WITH_IDS.assign(weather=0.01, price=12.5).to_csv("more.csv", index=False)
    report = cli("thresholds", "truth.jsonl", "more.csv", "--json").json
    assert [label["name"] for label in report["labels"]] == [*NAMES, "weather"]
    assert codes(report) == ["label_not_tuned"]
    report = cli("predict", "more.csv", "out.csv", "--thresholds", "t.json", "--json").json
    assert codes(report) == ["no_threshold"] and "'weather'," in report["warnings"][0]


def test_rows_are_matched_by_the_column_that_is_named():
    keys = np.arange(120) * 1.5
    pd.DataFrame(Y, columns=NAMES).assign(key=keys).to_csv("truth.csv", index=False)
    SCORES.assign(key=keys)[::-1].to_csv("back.csv", index=False)
    usual = "score", "--label-count", "3", "truth.csv", "back.csv", "--json"
    assert cli(*usual, "--id", "key").json["metrics"] == mlbalance.score(Y, SCORES).metrics
    by_position = mlbalance.score(Y, SCORES[::-1].to_numpy()).metrics
    assert cli(*usual, "--no-id").json["metrics"] == by_position
    cli(*usual, "--id", "other").refused("no column 'other'")
    cli(*usual, "--id", "key", "--no-id").refused("not both", status=2)


@pytest.mark.parametrize("command", ["score", "thresholds"])
def test_other_ids_stop_the_run_until_told(command):
    WITH_IDS.assign(id=range(500, 620)).to_csv("other.csv", index=False)
    cli(command, "truth.jsonl", "other.csv").refused("truth.jsonl", "other.csv", "--no-id")
    assert "rows matched by position" in cli(command, "truth.jsonl", "other.csv", "--no-id").out


def edited(row, column, value):
    table = WITH_IDS.astype(object)
    table.loc[row, column] = value
    return table


@pytest.mark.parametrize(
    ("table", "options", "mentions"),
    [
        (WITH_IDS[:-1], [], ["119 rows", "truth.jsonl has 120"]),
        (WITH_IDS[:-1], ["--id", "id"], ["truth.jsonl, line 120", "missing from bad.csv"]),
        (pd.concat([WITH_IDS, edited(0, "id", "x")[:1]]), ["--id", "id"], ["line 122", "'x'"]),
        (edited(5, "id", "0004"), ["--id", "id"], ["bad.csv, line 7", "repeated"]),
        (edited(5, "id", "0004"), [], ["bad.csv, line 7", "repeated"]),
        (edited(5, "id", ""), ["--id", "id"], ["bad.csv, line 7", "missing"]),
        (WITH_IDS.drop(columns="sport"), [], ["no scores for 1 label: 'sport'"]),
        (edited(3, "sport", np.nan), [], ["bad.csv, line 5", "'sport'"]),
        (edited(3, "sport", "high"), [], ["bad.csv, line 5", "'sport'"]),
        (edited(3, "sport", "inf"), [], ["bad.csv, line 5", "'sport'"]),
    ],
)
def test_a_mismatch_is_one_error_and_nothing_is_written(table, options, mentions):
    table.to_csv("bad.csv", index=False)
    before = snapshot(Path())
    cli("thresholds", "truth.jsonl", "bad.csv", "t.json", "--export", "e.csv", *options).refused(
        *mentions
    )
    assert snapshot(Path()) == before


@pytest.mark.parametrize(
    ("name", "content", "mention"),
    [
        ("null.jsonl", '{"news": 0.1, "sport": 0.2, "the arts": 0.3}\n{"sport": null}\n', "line 2"),
        ("short.jsonl", "[0.1, 0.2, 0.3]\n[0.1, 0.2]\n", "line 2"),
        ("nan.jsonl", "[0.1, 0.2, 0.3]\n[0.1, NaN, 0.2]\n", "line 2"),
        ("cut.npy", "\x93NUMPY", "not a whole matrix"),
        ("empty.csv", "", "empty"),
        ("scores.svm", "0 1:0.5\n", "LIBSVM"),
    ],
)
def test_a_bad_file_of_scores_is_refused(name, content, mention):
    Path(name).write_text(content, "latin-1")
    cli("predict", name, "out.csv", "--thresholds", "t.json").refused(name, mention)


@pytest.mark.parametrize(
    ("name", "mention"), [("gone.npy", "check the path"), ("plain.npy.gz", "decompressed")]
)
def test_a_matrix_that_cannot_be_opened_is_refused_for_that(name, mention):
    Path("plain.npy.gz").write_text("not compressed")
    cli("score", "truth.jsonl", name).refused(name, mention)
    cli("score", name, "scores.csv").refused(name, mention)


def test_thresholds_reports_what_python_finds():
    options = "--export", "labels.csv", "--export", "labels.tex", "--plot", "labels.svg"
    report = cli("thresholds", "truth.jsonl", "scores.csv", "--json", *options).json
    assert report["before"].items() <= mlbalance.score(Y, SCORES).metrics.items()
    assert report["expected"].keys() == report["before"].keys()
    tuned = mlbalance.score(Y, SCORES, TUNED).labels
    for key in "name", "count", "threshold", "precision", "recall", "f", "ap", "predicted":
        assert [label[key] for label in report["labels"]] == [label[key] for label in tuned]
    assert (
        np.mean([label["expected_f"] for label in report["labels"]])
        == report["expected"]["macro_f"]
    )
    exported = pd.read_csv("labels.csv").to_dict("records")
    assert exported == list(map(pytest.approx, report["labels"]))
    assert "the arts & " in Path("labels.tex").read_text()
    assert "the arts (" in Path("labels.svg").read_text()


def test_a_floor_that_cannot_be_kept_is_null_and_fails_strict():
    usual = "thresholds", "truth.jsonl", "scores.csv", "floor.json", "--min-precision", "0.9"
    assert cli(*usual, "--strict").status == 3 and not Path("floor.json").exists()
    assert "never" in cli(*usual).out
    assert json.loads(Path("floor.json").read_text())["labels"][2]["threshold"] is None
    assert "means nothing with a floor" in cli(*usual, "--beta", "2").err


def test_score_lists_the_worst_or_the_rarest_first():
    def order(*options):
        out = cli("score", "truth.jsonl", "bad.csv", *options).out.partition("Label ")[2]
        return sorted(NAMES, key=out.index)

    SCORES.assign(news=0.1).to_csv("bad.csv", index=False)
    assert order()[0] == "news" and order("--sort", "rarest") == NAMES[::-1]


def test_a_rule_gates_the_status_and_the_report_is_still_given():
    usual = "score", "truth.jsonl", "scores.csv", "--thresholds", "t.json", "--json"
    report = cli(*usual, "--require", "macro_f>0.5", "--require", "min_recall>0").json
    lowest = min(label["recall"] for label in report["labels"])
    assert [check["value"] for check in report["checks"]] == [report["metrics"]["macro_f"], lowest]
    failed = cli(*usual, "--require", "rare_f>=0.99")
    assert failed.status == 3 and "scores.csv fails rare_f>=0.99" in failed.err
    assert json.loads(failed.out)["metrics"] == report["metrics"]
    cli(*usual, "--require", "mean_ir<3").refused("macro_f", status=2)


def test_the_plot_of_many_labels_names_the_worst():
    truth, scores = simulated(np.random.default_rng(0), 100, np.full(500, 0.3), distance=4)
    scores[:, 321] = 0
    mlbalance.write(mlbalance.Dataset(None, truth), "many.csv")
    np.save("many.npy", scores)
    assert cli("score", "many.csv", "many.npy", "--plot", "many.svg", "-q").status == 0
    picture = Path("many.svg").read_text()
    assert ">321 (" in picture and "All 500 labels" in picture and picture.count("<text") < 70


@pytest.mark.parametrize("suffix", ["arff", "csv", "tsv", "json", "jsonl", "parquet", "svm"])
@pytest.mark.parametrize("scores", ["scores.csv", "matrix.npy"])
def test_predict_writes_every_format_with_the_ids(scores, suffix):
    BY_POSITION["matrix.npy"]("matrix.npy")
    assert cli("predict", scores, f"out.{suffix}", "--thresholds", "t.json").status == 0
    data = mlbalance.read(f"out.{suffix}")
    assert (TUNED.predict(SCORES) == data.Y).all()
    if scores == "scores.csv" and suffix != "svm":
        assert data.feature_names == ["id"] and data.texts[0].tolist() == IDS


def test_predict_without_thresholds_takes_the_columns_of_scores():
    (WITH_IDS.assign(year=2020, text="a b")).to_csv("more.csv", index=False)
    assert cli("predict", "more.csv", "out.csv").status == 0
    out = pd.read_csv("out.csv", dtype={"id": str})
    assert out[["id", "year", "text"]].to_numpy().tolist() == [[id, 2020, "a b"] for id in IDS]
    assert (out[NAMES] == (SCORES >= 0.5)).all(axis=None)


def test_scores_may_come_through_a_pipe_and_no_input_is_overwritten():
    text = Path("scores.csv").read_text()
    piped = process("predict", "-", "-", "--thresholds", "t.json", "-q", input=text)
    assert piped.out.startswith("id,news,sport,the arts\n0000,")
    cli("predict", "scores.csv", "t.json", "--thresholds", "t.json").refused("is an input")
    cli("thresholds", "truth.jsonl", "scores.csv", "scores.csv").refused("is an input")


TRUTH = pd.DataFrame(Y, columns=NAMES)
RIGHT = mlbalance.score(Y, SCORES.to_numpy()).metrics


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("ids", [[f"r{row}" for row in range(120)], list(range(120))])
def test_an_index_of_ids_matches_the_rows(ids, suffix):
    for name, table in [
        ("t", TRUTH.set_axis(ids)),
        ("s", SCORES.set_axis(ids).sample(frac=1, random_state=0)),
    ]:
        getattr(table, f"to_{suffix}")(f"{name}.{suffix}")
    files = f"t.{suffix}", f"s.{suffix}"
    assert (
        cli("score", "--label-columns", "news..the arts", *files, "--json").json["metrics"] == RIGHT
    )


def test_a_column_that_repeats_cannot_match_rows_but_shows_a_wrong_order():
    texts = [f"text number {row}" for row in [0, *range(119)]]
    TRUTH.assign(text=texts).to_csv("t.csv", index=False)
    SCORES.assign(TEXT=texts).to_csv("same.csv", index=False)
    SCORES.assign(TEXT=texts)[::-1].to_csv("back.csv", index=False)
    assert cli("score", "--label-count=3", "t.csv", "same.csv", "--json").json["metrics"] == RIGHT
    cli("score", "--label-count=3", "t.csv", "back.csv").refused("another order", "'text'")


def test_fasttexts_output_is_read_by_name():
    lines("t.jsonl", [{"tags": ["a"]}, {"tags": ["b"]}, {"tags": []}])
    Path("ft.txt").write_text("__label__a 0.9 __label__b 1e-05\n__label__b 1.00001\n\n")
    report = cli("score", "t.jsonl", "ft.txt", "--json").json
    assert report["metrics"]["subset_accuracy"] == 1 and not report["warnings"]


def test_by_position_the_order_is_that_of_the_thresholds():
    TRUTH[NAMES[::-1]].to_csv("t.csv", index=False)
    np.save("s.npy", SCORES)
    report = cli("score", "--label-count=3", "t.csv", "s.npy", "--thresholds=t.json", "--json").json
    assert report["metrics"] == mlbalance.score(Y, SCORES.to_numpy(), TUNED).metrics


def test_the_columns_of_r_are_never_taken_for_class_ids():
    lines("t.jsonl", [{"tags": [1]}, {"tags": [2]}])
    Path("r.csv").write_text("V1,V2,V3\n0.1,0.9,0.1\n0.1,0.1,0.9\n")
    assert cli("score", "t.jsonl", "r.csv", "--json").json["metrics"]["subset_accuracy"] == 1


def test_predict_leaves_the_truth_and_other_numbers_as_they_are():
    TRUTH.join(SCORES.add_prefix("p_")).assign(mood=-0.5).to_csv("mixed.csv")
    labels = cli("predict", "mixed.csv", "out.csv", "--json").json["labels"]
    assert [(label["name"], label["threshold"]) for label in labels] == [
        (f"p_{n}", 0.5) for n in NAMES
    ]


def test_predict_takes_one_row_of_best_labels_and_refuses_another_scale():
    lines("one.jsonl", [[{"label": "sport", "score": 0.99}]])
    assert cli("predict", "--strict", "one.jsonl", "out.csv", "--thresholds=t.json").status == 0
    assert Path("out.csv").read_text() == "news,sport,the arts\n0,1,0\n"
    (100 * SCORES).to_csv("percent.csv")
    cli("predict", "percent.csv", "o.csv", "--thresholds=t.json").refused("tuned on probabilities")
    cli("predict", "percent.csv", "o.csv").refused("neither probabilities nor", "--threshold")
    assert not Path("o.csv").exists()
    assert cli("predict", "percent.csv", "o.csv", "--threshold=30").status == 0
    assert (pd.read_csv("o.csv")[NAMES] == (SCORES >= 0.3)).all(axis=None)
    cli("predict", "percent.csv", "o.csv", "--threshold=30", "--thresholds=t.json").refused(
        status=2
    )


def test_scores_with_no_usual_threshold_are_tuned_and_have_no_figures_before():
    (100 * SCORES).to_csv("percent.csv")
    report = cli("thresholds", "truth.jsonl", "percent.csv", "--json", "--plot=f.svg").json
    assert report["before"]["macro_f"] is None and report["before"]["macro_ap"] > 0.5
    assert [label["threshold"] for label in report["labels"]] == pytest.approx(100 * TUNED.values)
    assert "At " not in cli("thresholds", "truth.jsonl", "percent.csv").out


def test_fasttexts_sure_labels_and_bare_labels_are_predicted():
    for text in "__label__a 1.00001\n__label__b 0.6 __label__a 0.2\n", "__label__a\n__label__b\n":
        Path("ft.txt").write_text(text)
        assert cli("predict", "ft.txt", "out.csv").status == 0
        assert Path("out.csv").read_text() == "__label__a,__label__b\n1,0\n0,1\n"


def test_the_truth_may_be_a_matrix():
    np.save("truth.npy", Y.astype(bool))
    np.save("s.npy", SCORES)
    assert cli("score", "truth.npy", "s.npy", "--json").json["metrics"] == RIGHT
    SCORES.to_csv("named.csv")
    labels = cli("score", "truth.npy", "named.csv", "--json").json["labels"]
    assert [label["name"] for label in labels] == NAMES
    assert "--tags means nothing" in cli("score", "--tags=x", "truth.npy", "s.npy").err
    cli("score", "s.npy", "truth.npy").refused("s.npy", "the truth first")


@pytest.mark.parametrize(
    ("true", "scored"), [("true_{}", "pred_{}"), ("{}", "{}_p"), ("{}.gold", "{}"), ("Y", "P")]
)
def test_a_column_of_the_truth_is_never_a_score(true, scored):
    def named(table, form):
        names = [form.format(n) if "{" in form else f"{form}{i}" for i, n in enumerate(NAMES)]
        return table.set_axis(names, axis=1)

    named(TRUTH, true).join(named(SCORES, scored)).to_csv("both.csv", index=False)
    assert (
        cli("score", "--label-count=3", "both.csv", "both.csv", "--json").json["metrics"] == RIGHT
    )
    assert cli("score", "truth.jsonl", "both.csv", "--json").json["metrics"] == RIGHT
    assert len(cli("predict", "both.csv", "out.csv", "--json").json["labels"]) == 3


def test_the_truth_is_not_scored_against_itself_but_decisions_are_scored():
    TRUTH.join(SCORES.set_axis(["u", "v", "w"], axis=1)).to_csv("odd.csv", index=False)
    cli("score", "truth.jsonl", "odd.csv").refused("those of truth.jsonl itself")
    TRUTH.to_csv("t.csv", index=False)
    cli("score", "--label-count=3", "t.csv", "t.csv").refused("itself")
    TRUTH.join((SCORES >= 0.5).astype(int).add_prefix("is_")).to_csv("hard.csv", index=False)
    report = cli("score", "truth.jsonl", "hard.csv", "--json").json
    assert report["metrics"]["macro_f"] == RIGHT["macro_f"]


def test_an_index_in_parquets_metadata_matches_rows_and_reaches_the_labels():
    index = pd.RangeIndex(101, 221, name="id")
    for name, table in ("t", TRUTH.set_axis(index)), ("s", SCORES.set_axis(index)):
        table.to_parquet(f"{name}.parquet")
        table[::-1].to_csv(f"{name}.csv")
    for files in ("t.parquet", "s.csv"), ("t.csv", "s.parquet"):
        report = cli("score", "--label-columns=news..the arts", *files, "--json").json
        assert report["metrics"] == pytest.approx(RIGHT)
    assert cli("predict", "s.parquet", "out.csv").status == 0
    assert pd.read_csv("out.csv")["id"].tolist() == list(index)


def test_the_ids_of_a_truth_that_stays_on_disk_are_found(monkeypatch):
    monkeypatch.setattr("mlbalance.formats.tables.parquet.LARGEST_LOADED", 0)
    TRUTH.assign(x=0.5, key=IDS).to_parquet("t.parquet")
    WITH_IDS[::-1].to_csv("back.csv", index=False)
    assert (
        cli("score", "--label-count=3", "t.parquet", "back.csv", "--json").json["metrics"] == RIGHT
    )


@pytest.mark.parametrize("other", ["other.csv", "other.json", "other.npy"])
def test_a_second_file_of_scores_is_never_replaced(other):
    WITH_IDS.to_csv("other.csv", index=False)
    WITH_IDS.to_json("other.json", orient="records")
    np.save("other.npy", SCORES)
    first, before = "first" + Path(other).suffix, Path(other).read_bytes()
    Path(first).write_bytes(before)
    cli("thresholds", "truth.jsonl", first, other).refused(other, "not replaced")
    cli("predict", first, other, "--thresholds=t.json").refused(other, "not replaced")
    assert Path(other).read_bytes() == before
    for _ in range(2):  # their own outputs are replaced
        assert cli("thresholds", "truth.jsonl", first, "t.json").status == 0
        assert cli("predict", first, "out.json", "--thresholds=t.json").status == 0


def test_the_lowest_precision_is_among_the_labels_that_are_predicted():
    SCORES.assign(sport=0.1).to_csv("s.csv", index=False)
    report = cli("score", "truth.jsonl", "s.csv", "--json", "--require=min_precision>0.5").json
    news, sport, arts = report["labels"]
    assert report["checks"][0]["value"] == min(news["precision"], arts["precision"])
    assert sport["predicted"] == 0
    assert (
        cli("score", "truth.jsonl", "s.csv", "--threshold=2", "--require=min_precision>0").status
        == 3
    )


def test_an_export_has_the_names_as_they_are():
    names = ["New\u00a0York", "\u6771\u4eac\u3000\u90fd", "a\u200cb"]
    TRUTH.set_axis(names, axis=1).to_csv("t.csv", index=False)
    SCORES.set_axis(names, axis=1).to_csv("s.csv", index=False)
    assert names[2] in cli("score", "--label-count=3", "t.csv", "s.csv", "--export=e.csv").out
    assert pd.read_csv("e.csv")["name"].tolist() == names


def test_score_reports_what_python_finds():
    options = "--export", "labels.csv", "--export", "labels.tex", "-k", "2"
    report = cli("score", "truth.jsonl", "scores.csv", "--json", *options).json
    found = mlbalance.score(pd.DataFrame(Y, columns=NAMES), SCORES, k=2)
    assert {key: report[key] for key in vars(found)} == vars(found)
    exported = pd.read_csv("labels.csv")
    assert set(exported) == set(found.to_frame())
    assert exported.f_low.tolist() == pytest.approx([one["f_interval"][0] for one in found.labels])
    shown = cli("score", "truth.jsonl", "scores.csv", "-k", "2").out
    assert "{:.3f} to {:.3f}".format(*found.intervals["macro_f"]) in shown and "nDCG at 2" in shown
    assert max(map(len, shown.splitlines()[2:])) <= 80


def test_a_worse_model_fails_a_nightly_job():
    WITH_IDS.assign(news=1 - WITH_IDS.news)[::-1].to_csv("worse.csv", index=False)
    ran = cli("score", "truth.jsonl", "scores.csv", "worse.csv", "--fail-if-worse")
    assert ran.status == 3 and "worse.csv fails --fail-if-worse" in ran.err
    assert ran.out.splitlines()[-1].startswith("worse.csv is worse than scores.csv: its macro-F")
    assert "Lost most" in ran.out and "Gained most" not in ran.out
    assert cli("score", "truth.jsonl", "scores.csv", "worse.csv").status == 0
    better = cli("score", "truth.jsonl", "worse.csv", "scores.csv", "--fail-if-worse")
    assert better.status == 0 and "scores.csv is better than worse.csv" in better.out
    by_loss = "--fail-if-worse", "--metric", "hamming_loss"
    assert cli("score", "truth.jsonl", "scores.csv", "worse.csv", *by_loss).status == 3
    assert cli("score", "truth.jsonl", "worse.csv", "scores.csv", *by_loss).status == 0
    assert cli("score", "truth.jsonl", "scores.csv", "--fail-if-worse").status == 2


def test_each_model_has_its_own_thresholds():
    mlbalance.Thresholds(NAMES, [0.9] * 3).save("high.json")
    both = "score", "truth.jsonl", "scores.csv", "scores.csv", "--thresholds", "t.json"
    assert "each model's own" in cli(*both).err
    outputs = "--export", "labels.csv", "--plot", "f.svg", "--require", "macro_f>=0.6"
    report = json.loads(cli(*both, "--thresholds", "high.json", "--json", *outputs).out)
    first, second = mlbalance.score(Y, SCORES, TUNED), mlbalance.score(Y, SCORES, threshold=0.9)
    assert (report["metrics"], report["others"][0]["metrics"]) == (first.metrics, second.metrics)
    assert {(row["file"], row["metric"], row["difference"]) for row in report["comparisons"]} == {
        ("scores.csv", name, second.metrics[name] - value) for name, value in first.metrics.items()
    }
    assert [check["holds"] for check in report["checks"]] == [True, False]
    assert pd.read_csv("labels.csv").file.nunique() == 2


@pytest.mark.parametrize(
    ("other", "mention"),
    [
        (WITH_IDS[1:], "119 rows"),
        (WITH_IDS.drop(columns="sport"), "no scores for 1 label: 'sport'"),
        (WITH_IDS.assign(weather=0.25), "scores.csv has no scores for 'weather'"),
    ],
)
def test_models_of_other_rows_or_labels_are_one_error(other, mention):
    other.to_csv("other.csv", index=False)
    ran = cli("score", "truth.jsonl", "scores.csv", "other.csv")
    assert (ran.status, ran.out, ran.err.count("\n")) == (1, "", 1) and mention in ran.err


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_groups_come_from_a_column_of_the_truth(suffix):
    truth = pd.DataFrame(Y, columns=NAMES).assign(patient_id=np.arange(120) + 1, site="x")
    getattr(truth.loc[truth.index.repeat(4)], f"to_{suffix}")(f"four.{suffix}", index=False)
    np.save("four.npy", SCORES.to_numpy().repeat(4, axis=0))
    usual = "score", f"four.{suffix}", "four.npy", "--label-count", "3"
    grouped = cli(*usual, "--group", "patient_id", "--json").json["intervals"]["macro_f"]
    assert grouped == pytest.approx(mlbalance.score(Y, SCORES).intervals["macro_f"])
    apart = cli(*usual, "--no-group", "--json").json["intervals"]["macro_f"]
    assert np.ptp(apart) < 0.6 * np.ptp(grouped)
    assert "one group" in cli(*usual, "--group", "site").err
    cli(*usual).refused("'patient_id' has 120 values", "--group", "--no-group")


@pytest.mark.parametrize(
    "limits", ["--min-labels 2", "--max-labels 1", "--min-labels 1 --max-labels 2"]
)
def test_score_measures_what_predict_writes(limits):
    """Even where scores tie, and the model has a label that the truth lacks."""
    pd.DataFrame(Y, columns=NAMES).iloc[:, ::-1].to_csv("truth.csv", index=False)
    SCORES.assign(weather=0.4).round(1).to_csv("tied.csv", index=False)
    rules = "--threshold", "0.3", *limits.split()
    assert cli("predict", "tied.csv", "out.csv", *rules).status == 0
    written = pd.read_csv("out.csv")
    labels = cli("score", "truth.csv", "tied.csv", "--label-count", 3, *rules, "--json").json[
        "labels"
    ]
    assert [label["predicted"] for label in labels[2::-1]] == written[NAMES].sum().tolist()
    assert [label["tp"] for label in labels[2::-1]] == (written[NAMES] * Y).sum().tolist()
    assert written.sum(axis=1).tolist() != (pd.read_csv("tied.csv") >= 0.3).sum(axis=1).tolist()


def test_the_report_names_a_label_that_is_mistaken_for_another():
    swapped = (Y[:, 0] == 1) & (Y[:, 1] == 0) & (np.arange(120) % 2 == 0)
    pd.DataFrame(np.where(swapped[:, None], [0.1, 0.9, 0.1], 0.1 + 0.8 * Y), columns=NAMES).to_csv(
        "swapped.csv"
    )
    shown = cli("score", "truth.jsonl", "swapped.csv").out.splitlines()
    assert ["news", str(swapped.sum()), str(swapped.sum()), "sport"] in map(str.split, shown)


def test_score_shows_auc_and_whatever_is_asked_for_and_says_which_recall():
    def titles(*arguments):
        ran = cli("score", "truth.jsonl", "scores.csv", *arguments)
        assert not ran.err
        return [line.split("  ")[0] for line in ran.out.partition("─\n")[2].splitlines()]

    assert {"macro AUC", "macro-recall", "micro-recall"} <= set(
        titles()
    ) and "G-mean" not in titles()
    for more in [], ["scores.csv"]:
        assert titles(*more, "--metric=g_mean", "--metric=coverage")[:2] == ["G-mean", "coverage"]


def test_the_lowest_auc_is_among_the_labels_that_have_one():
    TRUTH.assign(news=1).to_csv("t.csv", index=False)
    options = "--label-count=3", "--json", "--require=min_auc>0.5"
    report = cli("score", "t.csv", "scores.csv", *options).json
    assert report["checks"][0]["value"] == min(label["auc"] for label in report["labels"][1:])


def test_thresholds_stops_on_the_scores_of_training_rows():
    (0.6 * TRUTH + 0.4 * SCORES).to_csv("own.csv", index=False)
    cli("thresholds", "truth.jsonl", "own.csv", "new.json").refused("own.csv", "--held-out")
    assert not Path("new.json").exists()
    assert cli("thresholds", "truth.jsonl", "own.csv", "--held-out", "--strict").status == 0
