"""Which cells of a file are scores, and that `predict` leaves all others as they are."""

import csv
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mlbalance
from tests.scoring.support import simulated
from tests.support import cli, saved

NAMES = ["news", "sport"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mlbalance.Thresholds(NAMES, [0.5, 0.5]).save("t.json")


def records(name, rows):
    return saved(name, *map(json.dumps, rows))


def predicted(source, *options, out="out.csv"):
    ran = cli("predict", source, out, *options)
    assert ran.status == 0, ran.err
    lines = Path(out).read_text().splitlines()
    return list(map(json.loads, lines)) if out.endswith(".jsonl") else lines


def with_columns(*names):
    values = np.random.default_rng(0).random((6, len(names))).round(3)
    pd.DataFrame(values, columns=names).to_csv("s.csv", index=False)
    return "s.csv"


# Where no labels are known


@pytest.mark.parametrize(
    ("labels", "others"),
    [
        ("p_news p_sport", "confidence"),
        ("news.score sport.score", "latency age_share"),
        ("prob_a prob_b", "x_min x_max"),
        ("news_score sport_score", "max_score"),
        ("topic_news topic_sport", "confidence"),
        ("news sport", ""),
        ("food_safety food_storage bread eggs meat", ""),
        ("NR-AR NR-ER NR-AhR SR-ARE SR-MMP", ""),
    ],
)
def test_the_scores_share_a_word_for_scores_or_are_all_columns(labels, others):
    source = with_columns(*others.split(), *labels.split())
    report = cli("predict", source, "out.csv", "--json").json
    assert [label["name"] for label in report["labels"]] == labels.split()
    kept = [pd.read_csv(path, dtype=str)[others.split()] for path in (source, "out.csv")]
    assert kept[0].equals(kept[1])


@pytest.mark.parametrize(
    "columns",
    [
        "news sport confidence",
        "p_a p_b logit_a logit_b",
        "m_news m_sport ratio",
        "a_score b_score c d e",
    ],
)
def test_where_that_does_not_settle_it_the_option_does(columns):
    source, wanted = with_columns(*columns.split()), columns.split()[:2]
    cli("predict", source, "out.csv").refused("could be scores", "--label-columns")
    report = cli("predict", source, "out.csv", "--label-columns", "..".join(wanted), "--json").json
    assert [label["name"] for label in report["labels"]] == wanted


def test_a_rows_highest_score_is_no_label():
    source = saved("s.csv", "a,b,best", "0.2,0.7,0.7", "0.9,0.1,0.9")
    cli("predict", source, "out.csv").refused("'best'")
    assert predicted(source, "--column-type=best=passthrough") == ["best,a,b", "0.7,0,1", "0.9,1,0"]


def test_a_flag_or_a_confidence_is_no_label():
    source = saved("s.csv", "news,sport,is_test", "0.9,0.1,1", "0.2,0.8,0")
    assert predicted(source) == ["is_test,news,sport", "1,1,0", "0,0,1"]
    truth = records("truth.jsonl", [{"tags": ["news"]}, {"tags": ["sport"]}])
    source = saved(
        "s.csv", "news,sport,confidence,loss,best", "0.9,0.1,0.7,0.6,0.9", "0.2,0.8,0.6,0.5,0.8"
    )
    assert [each["name"] for each in cli("score", truth, source, "--json").json["labels"]] == NAMES


@pytest.mark.parametrize(("name", "highest"), [("2", 0.7), ("art", 0.8)])
def test_a_class_id_or_a_constant_is_a_label_though_it_is_as_high_as_the_others(name, highest):
    truth = records("truth.jsonl", [{"tags": ["0"]}, {"tags": ["1"]}])
    source = saved("s.csv", f"id,0,1,{name}", "a,0.8,0.1,0.8", f"b,0.1,{highest},{highest}")
    assert cli("score", truth, source, "--json").json["metrics"]["micro_precision"] == 0.5


def test_pandas_object_of_columns_is_refused_with_the_way_to_save_it():
    pd.DataFrame([[0.9, 0.2], [0.1, 0.7]], columns=NAMES).to_json("s.json")
    cli("predict", "s.json", "out.csv").refused("orient='records'")


def test_a_parquet_files_other_columns_keep_their_types():
    others = {
        "size": np.float32([1.1, 2.2]),
        "count": np.int8([5, 7]),
        "kind": pd.Categorical(["a", "b"]),
    }
    pd.DataFrame({**others, "news": 0.9, "sport": 0.1}).to_parquet("s.parquet")
    assert cli("predict", "s.parquet", "o.parquet", "--thresholds=t.json").status == 0
    before, after = (
        pd.read_parquet(path)[["size", "count"]] for path in ("s.parquet", "o.parquet")
    )
    assert before.equals(after) and pd.read_parquet("o.parquet")["kind"].tolist() == ["a", "b"]


def test_a_lone_number_beside_a_list_of_scores_is_no_label():
    source = records("s.jsonl", [{"quality": 0.9, "probs": [0.2, 0.7], "box": [0.1, 0.4]}] * 2)
    assert predicted(source, out="o.jsonl")[0] == {
        "quality": 0.9,
        "box": [0.1, 0.4],
        "0": 0,
        "1": 1,
    }


@pytest.mark.parametrize(
    ("lines", "rows"),
    [
        (["87,3,12", "10,90,40", "5,6,70"], 3),
        (["1,0", "0.3,0.6"], 2),
        (["501,1,0", "502,0.3,0.6"], 2),
        (["0,1,2", "87,3,12"], 1),
        (["3,17,42", "0.1,0.9,0.4"], 1),
        (["id,2019,2020", "7,30,80"], 1),
    ],
)
def test_a_first_line_of_whole_numbers_is_a_header_only_with_a_reason(lines, rows):
    ran = cli("predict", saved("s.csv", *lines), "out.csv", "--threshold=0.5", "--json")
    assert ran.json["instances"] == rows


def test_a_first_line_that_may_be_either_stops_the_run():
    source = saved("s.csv", "87,3,12", "10.5,90.5,40.5")
    cli("predict", source, "out.csv", "--threshold=50").refused("line 1", "--no-header")
    assert predicted(source, "--threshold=50", "--no-header")[1:] == ["1,0,0", "0,1,0"]


# The other columns

OTHERS = ["007", "1.50", "NA", " 3 ", "<0.5", "", "1e5", "2020-01-01", "kg", "Total", "[1]"]


@settings(max_examples=25)
@given(st.lists(st.tuples(*[st.sampled_from(OTHERS)] * 2), min_size=1, max_size=12))
def test_the_other_cells_of_a_csv_file_stay_as_typed(rows):
    source = saved("s.csv", "n,u,news,v,sport", *(f"x,{u},0.9,{v},0.1" for u, v in rows))
    written = csv.reader(predicted(source, "--thresholds=t.json")[1:])
    assert list(written) == [["x", u, v, "1", "0"] for u, v in rows]


@pytest.mark.parametrize("out", ["o.arff", "o.parquet", "o.jsonl"])
def test_a_column_that_no_data_set_could_compare_stops_nothing(out):
    rows = [f"{'<0.5' if row == 3 else row * 1.1},0.9,0.{row}" for row in range(70)]
    assert (
        cli("predict", saved("s.csv", "dose,news,sport", *rows), out, "--thresholds=t.json").status
        == 0
    )
    assert mlbalance.read(out).texts[0][3] == "<0.5"


NESTED = {
    "price": [12.5, None, 3.25],
    "discount": [0.5, None, None],
    "polygons": [[[0.1, 0.2], [0.3]], [], None],
    "entities": [[{"start": 0, "conf": 0.9}], [], [{"start": 2}]],
    "meta": [{"latency": 0.2}, None, {"latency": 0.3, "host": {"a": 1}}],
}


@pytest.mark.parametrize("key", NESTED)
@pytest.mark.parametrize(("prefix", "options"), [("", ["--thresholds=t.json"]), ("p_", [])])
def test_a_json_key_is_carried_however_nested_or_rare(key, prefix, options):
    scores = {f"{prefix}news": 0.9, f"{prefix}sport": 0.2}
    source = records("s.jsonl", [scores | ({} if v is None else {key: v}) for v in NESTED[key]])
    written = predicted(source, *options, out="o.jsonl")
    assert [row.pop(key, None) for row in written] == NESTED[key]
    assert written == [dict(zip(scores, [1, 0], strict=True))] * 3
    truth = records("truth.jsonl", [{"tags": ["news"]}, {"tags": ["news", "sport"]}, {"tags": []}])
    report = cli("score", truth, source, "--json").json
    assert [label["predicted"] for label in report["labels"]] == [3, 0]


def test_a_price_beside_each_records_best_labels_is_carried():
    source = records("s.jsonl", [{"news": 0.9, "price": 20.5}, {"sport": 0.8}, {"news": 0.1}])
    for options in [], ["--thresholds=t.json"]:
        assert predicted(source, *options) == ["price,news,sport", "20.5,1,0", ",0,1", ",0,0"]


def test_a_rare_key_that_may_be_a_label_stops_predict():
    source = records("s.jsonl", [{"a": 0.9, "b": 0.1, "c": 0.6}, {"a": 0.2, "b": 0.7}])
    cli("predict", source, "out.csv").refused("'c'", "--label-columns")
    assert predicted(source, "--label-columns=*") == ["a,b,c", "1,0,1", "0,1,0"]
    assert predicted(source, "--label-columns=a,b") == ["c,a,b", "0.6,1,0", ",0,1"]


# A line for each id and label

CAFA = "P2\tGO:2\t0.90", "P1\tGO:1\t0.70", "P1\tGO:2\t0.20", "P2\tGO:3\t0.60"
TERMS = [
    {"id": "P1", "tags": ["GO:1"]},
    {"id": "P3", "tags": ["GO:1"]},
    {"id": "P2", "tags": ["GO:2"]},
]


def test_a_pair_or_a_row_that_no_line_lists_has_the_lowest_score():
    truth, scores = records("truth.jsonl", TERMS), saved("s.tsv", *CAFA)
    report = cli("score", truth, scores, "--threshold=-5", "--json").json
    counts = {each["name"]: (each["tp"], each["fp"], each["fn"]) for each in report["labels"]}
    assert counts == {"GO:1": (1, 0, 1), "GO:2": (1, 1, 0), "GO:3": (0, 1, 0)}
    assert "No line lists 1 row" in cli("score", truth, scores).out
    assert predicted(scores) == ["1,GO:2,GO:1,GO:3", "P2,1,0,1", "P1,0,1,0"]


@settings(max_examples=25)
@given(st.integers(0, 2**32))
def test_lines_in_any_order_give_what_the_matrix_gives(seed):
    rng = np.random.default_rng(seed)
    Y, P = simulated(rng, 30, np.array([0.5, 0.4, 0.3]))
    ids = pd.Index(rng.permutation(30) + 100, name="id")
    truth, wide = (pd.DataFrame(values, ids, list("abc")) for values in (Y, P))
    long = wide.reset_index().melt("id").sample(frac=1, random_state=rng).query("value > 0.2")
    found, expected = (mlbalance.score(truth, s).metrics for s in (long, wide.where(P > 0.2, 0)))
    assert all(found[name] == pytest.approx(expected[name]) for name in found if "_k" not in name)


def test_the_lines_of_birdnet_are_rows_by_their_file_and_time():
    source = saved(
        "s.csv",
        "Start (s),End (s),Scientific name,Common name,Confidence,File",
        "0.0,3.0,Parus major,Great Tit,0.81,a.wav",
        "0.0,3.0,Pica pica,Magpie,0.31,a.wav",
        "1.5,4.5,Pica pica,Magpie,0.72,a.wav",
        "0.0,3.0,Pica pica,Magpie,0.66,b.wav",
    )
    assert predicted(source, "--strict") == [
        "Start (s),End (s),File,Parus major,Pica pica",
        "0.0,3.0,a.wav,1,0",
        "1.5,4.5,a.wav,0,1",
        "0.0,3.0,b.wav,0,1",
    ]
    truth = records("truth.jsonl", [{"file": f"{n}.wav", "tags": ["Magpie"]} for n in "ab"])
    cli("score", truth, source).refused("--id 'File'")
    cli("score", truth, source, "--id=File").refused("line 4", "'Magpie' has a score")
    cli("predict", source, "o.csv", "--id=File").refused("line 4", "'Pica pica' has a score")


def test_predict_says_which_column_of_the_lines_it_cannot_keep():
    source = saved("s.csv", "id,rank,label,score,span,site", "a,1,x,0.9,s,k", "a,2,y,0.2,t,k")
    ran = cli("predict", source, "out.csv")
    assert "lacks 'span'" in ran.err and Path("out.csv").read_text() == "id,site,x,y\na,k,1,0\n"


@pytest.mark.parametrize(
    ("line", "mentions"),
    [
        ("P1\tGO:1\t0.10", ["line 5", "'GO:1' has a score for this row already"]),
        ("P9\tGO:1\t0.10", ["line 5", "'P9'", "missing from truth.jsonl"]),
        ("P3\t\t0.10", ["line 5", "label", "missing"]),
        ("P3\tGO:1\thigh", ["line 5", "no finite number"]),
    ],
)
def test_a_faulty_line_is_named(line, mentions):
    cli("score", records("truth.jsonl", TERMS), saved("s.tsv", *CAFA, line)).refused(*mentions)


def test_lines_are_not_matched_by_position_unasked():
    truth = records("truth.jsonl", [{"tags": ["GO:2"]}, {"tags": ["GO:1"]}])
    cli("score", truth, saved("s.tsv", *CAFA)).refused("no column with the ids", "--no-id")
    assert cli("score", truth, "s.tsv", "--no-id", "--json").json["metrics"]["recall"] == 1


def test_a_true_label_beside_one_labels_score_is_not_read_as_lines():
    source = saved("s.csv", "id,label,spam", "a,spam,0.2", "b,ham,0.9", "c,ham,0.1")
    assert predicted(source) == ["id,label,spam", "a,spam,0", "b,ham,1", "c,ham,0"]


def test_a_submission_to_cafa_is_read_without_its_notes():
    notes = "AUTHOR team", "MODEL 1", "KEYWORDS machine learning."
    assert predicted(saved("c.txt", *notes, *CAFA, "END")) == predicted(saved("s.tsv", *CAFA))


@pytest.mark.parametrize(
    "lines",
    [
        ["id,label,score,quality", "a,news,2.1,0.2", "a,sport,-1.5,0.2", "b,sport,1.7,0.9"],
        ["id,label,score,threshold", "a,news,0.9,0.5", "a,sport,0.2,0.5", "b,sport,0.8,0.5"],
        ["file,label,score,pred", "a,news,0.9,1", "a,sport,0.2,0", "b,sport,0.8,1"],
        ["doc,label,prob,note", "a,news,0.9,x", "a,sport,0.2,y", "b,sport,0.8,z"],
        ["id,true_label,label,score", "a,sport,news,0.9", "a,sport,sport,0.2", "b,news,sport,0.8"],
        ["id,target_class,class,p", "a,sport,news,0.9", "a,sport,sport,0.2", "b,news,sport,0.8"],
        ["doc_id,topic_id,score", "a,news,0.9", "a,sport,0.2", "b,sport,0.8"],
        ["id,doc_id,tag,score", "1,a,news,0.9", "2,a,sport,0.2", "3,b,sport,0.8"],
    ],
)
@pytest.mark.parametrize("options", [[], ["--thresholds=t.json"], ["--label-columns=score,p,prob"]])
def test_further_columns_do_not_change_what_the_lines_say(lines, options):
    score = re.search(r"\b(score|prob|p)\b", lines[0])[0]
    options = [option.replace("score,p,prob", score) for option in options]
    predicted(saved("s.csv", *lines), *options)
    assert pd.read_csv("out.csv")[NAMES].to_numpy().tolist() == [[1, 0], [0, 1]]


def test_the_true_label_is_never_taken_for_the_predicted():
    truth = records("truth.jsonl", [{"id": "a", "tags": ["news"]}, {"id": "b", "tags": ["sport"]}])
    wrong = "a,news,sport,0.9", "b,sport,news,0.8"
    ran = cli("score", truth, saved("s.csv", "id,true_label,label,score", *wrong), "--json")
    assert ran.json["metrics"]["macro_f"] == 0
    source = saved("s.csv", "id,label,predicted_label,score", *wrong)
    cli("score", truth, source).refused("'label' and 'predicted_label'")
    cli("predict", source, "out.csv").refused("'label' and 'predicted_label'")


def test_class_ids_are_found_in_a_column_of_any_name():
    truth = records("truth.jsonl", [{"image_id": n, "tags": [n]} for n in (1, 2, 3)])
    source = saved("s.csv", "image_id,kind_id,score", "1,1,0.9", "1,2,0.1", "2,2,0.8", "3,3,0.7")
    assert cli("score", truth, source, "--json").json["metrics"]["macro_f"] == 1


@pytest.mark.parametrize("other", ["text", "file", "split"])
def test_one_labels_scores_beside_an_id_and_a_text_are_no_lines(other):
    source = saved("s.csv", f"id,{other},score", "1,x,0.9", "2,y,0.2", "3,x,0.7")
    assert predicted(source) == [f"id,{other},score", "1,x,1", "2,y,0", "3,x,1"]


def test_a_file_that_may_have_either_shape_stops_predict():
    source = saved("s.csv", "patient_id,visit,score", "a,x,0.9", "a,y,0.2", "b,x,0.7")
    cli("predict", source, "out.csv").refused("one label", "'visit'")
    assert predicted(source, "--label-columns=score")[1:] == ["a,x,1", "a,y,0", "b,x,1"]


def test_lines_with_no_id_are_refused():
    source = saved("s.csv", "variable,value", "news,0.9", "news,0.2", "sport,0.1", "sport,0.7")
    cli("predict", source, "out.csv", "--thresholds=t.json").refused("no scores for")


def test_nested_scores_beside_an_id_and_a_text_are_no_lines():
    source = records("s.jsonl", [{"id": 1, "text": "x", "scores": {"news": 0.9, "sport": 0.2}}])
    assert predicted(source) == ["id,text,news,sport", "1,x,1,0"]


# Arrays, encodings, and scores for some labels


@pytest.mark.parametrize("axes", [(0, 1, 2), (1, 0, 2)])
def test_the_truth_tells_the_rows_of_an_array_from_its_labels(axes):
    Y, P = simulated(np.random.default_rng(0), 5, np.full(8, 0.5))
    both = np.stack([1 - P, P], axis=-1).transpose(axes)
    assert mlbalance.score(Y, both).metrics == mlbalance.score(Y, P).metrics
    thresholds = mlbalance.Thresholds(list("abcdefgh"), [0.5] * 8)
    assert (thresholds.predict(both) == (P >= 0.5)).all()
    np.save("s.npy", both)
    cli("predict", "s.npy", "out.csv").refused("which are its rows")
    with pytest.raises(mlbalance.DataError, match="which are its rows"):
        mlbalance.score(Y[:, :5], both[:5, :5])


@pytest.mark.parametrize("command", ["score", "thresholds", "suspects", "predict"])
def test_the_scores_have_an_encoding_of_their_own(command):
    Y, P = simulated(np.random.default_rng(0), 60, np.array([0.5, 0.3]))
    mlbalance.write(mlbalance.Dataset(None, Y, label_names=["é", "b"]), "truth.csv")
    for encoding in "utf-8", "utf-16":
        pd.DataFrame(P, columns=["é", "b"]).to_csv(encoding, index=False, encoding=encoding)

    def run(path, *options):
        files = [path, "out.csv"] if command == "predict" else ["truth.csv", path]
        return cli(command, *files, "--json", *options)

    run("utf-16").refused("utf-16: is not UTF-8", "--scores-encoding")
    assert run("utf-16", "--scores-encoding=utf-16").out.replace("-16", "-8") == run("utf-8").out


def test_the_error_has_the_flags_that_score_only_the_labels_with_scores():
    saved("truth.csv", "x,a b,c,d", "0.5,1,0,1", "0.7,0,1,1")
    saved("tags.csv", "x,t", "0.5,a b|d", "0.7,c|d")
    saved("s.csv", "c,a b", "0.1,0.9", "0.8,0.2")
    error = cli("score", "truth.csv", "s.csv", "--label-count=-3").err
    flags = shlex.split(
        re.search("name the labels with (.*), in place of your --label-count", error)[1]
    )
    assert cli("score", "truth.csv", "s.csv", *flags, "--json").json["metrics"]["macro_f"] == 1
    command = shlex.split(
        cli("score", "tags.csv", "s.csv", "--tags=t").err.partition("output of: ")[2]
    )
    assert cli(*command[1:]).status == 0
    assert cli("score", command[-1], "s.csv", "--json").json["metrics"]["macro_f"] == 1


# Tags


def test_as_tags_writes_one_column_that_reads_back():
    source = saved("s.csv", "id,p_news,p_sport", "a,0.9,0.8", "b,0.1,0.2", "c,0.1,0.7")
    assert predicted(source, "--as-tags=topics") == ["id,topics", "a,news|sport", "b,", "c,sport"]
    assert mlbalance.read("out.csv").Y.tolist() == [[1, 1], [0, 0], [0, 1]]
    as_json = predicted(source, "--as-tags=topics", "--thresholds=t.json", out="o.jsonl")
    assert as_json[0] == {"id": "a", "topics": ["news", "sport"]}
    cli("predict", source, "o.csv", "--as-tags=id").refused("a column 'id' already")
    cli("predict", source, "o.arff", "--as-tags=t").refused("needs a table", status=2)
