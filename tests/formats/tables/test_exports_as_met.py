"""Files as tools and people have exported them, which once gave other rows or labels than meant."""

import json
import re
import shlex

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mlbalance
from mlbalance.formats.tables import parquet
from tests.support import cli, saved


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("classes", "yes"),
    [
        (["yes", "no"], 0),
        (["True", "False"], 0),
        (["1", "0"], 0),
        (["spam", "ham"], 0),
        (["junk", "not junk"], 0),
        (["positive", "negative"], 0),
        (["no", "yes"], 1),
        (["neg", "pos"], 1),
        (["ham", "spam"], 1),
        (["class_0", "class_1"], 1),
    ],
)
def test_hugging_faces_class_names_say_which_id_has_the_label(classes, yes):
    features = {"spam": {"names": classes, "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    columns = {"x": [0.5, 1.5, 2.5, 3.5], "spam": [yes, 1 - yes, 1 - yes, -1], "b": [0, 1, 1, 0]}
    pq.write_table(pa.table(columns, metadata=metadata), "in.parquet")
    found = mlbalance.read("in.parquet", label_count=-2).Y[:, 0]
    assert np.array_equal(found, [1, 0, 0, np.nan], equal_nan=True)
    review = saved("review.csv", "row,label,correct", "0,spam,0", "1,spam,1")
    cli("convert", "in.parquet", "out.parquet", "--label-count", -2, "--corrections", review)
    assert pq.read_table("out.parquet")["spam"].to_pylist() == [1 - yes, yes, 1 - yes, -1]


def test_a_task_that_nobody_annotated_has_unknown_labels():
    def chose(*choices, **more):
        return {"result": [{"value": {"choices": choices}}] if choices else [], **more}

    notes = [[chose("a")], [chose()], [], [chose("a", was_cancelled=True)], None, [chose("b")]]
    tasks = [{"data": {"text": f"t{n}"}, "annotations": each} for n, each in enumerate(notes)]
    saved("in.json", json.dumps(tasks))
    data = mlbalance.read("in.json", tags="annotations.result.value.choices")
    assert np.nan_to_num(data.Y, nan=-1).tolist() == [[1, 0], [0, 0], *[[-1, -1]] * 3, [0, 1]]

    # Also where the record has a tag that no row has any more.
    cli("convert", "in.json", "out.json", "--tags", "annotations.result.value.choices")
    saved("out.json", json.dumps(tasks[:3]))
    assert np.isnan(mlbalance.read("out.json").Y[2]).tolist() == [True, True]


@pytest.mark.parametrize("name", ["in.csv", "in.json", "in.parquet"])
def test_a_flat_export_shows_such_a_task_by_its_annotation_id(name, monkeypatch):
    monkeypatch.setattr(parquet, "LARGEST_LOADED", 0)
    topics = ["a", None, None, '{"choices": ["a", "b"]}']
    tasks = pd.DataFrame({"topic": topics, "annotator": 1, "annotation_id": [7, 8, None, 9]})
    options = {"orient": "records"} if name == "in.json" else {"index": False}
    getattr(tasks, f"to_{name[3:]}")(name, **options)
    assert cli("stats", name, "--tags", "topic", "--json").json["missing_labels"] == 2
    for output in f"out{name[2:]}", "out.arff", "out.jsonl":
        assert cli("convert", name, output, "--tags", "topic").status == 0
        Y = np.nan_to_num(mlbalance.read(output).Y, nan=-1)
        assert Y.tolist() == [[1, 0], [0, 0], [-1, -1], [1, 1]]


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("filename,onset,offset,event", "clip{thing}.wav,{at}.5,{at}.9,{tag}"),
        ("width,xmin,ymin,xmax,ymax,image,event", "640,{at},3,9{at},7,img/{thing}.jpg,{tag}"),
        ("rater,day,site,clip,event", "r,monday,north,c{thing}.wav,{tag}"),
        ("segment_id,start_time,end_time,event", "s{thing}_0,{at}.5,{at}.9,{tag}"),
        ("ImageID,Source,event,XMin,XMax,YMin,YMax", "i{thing},click,{tag},0.{at},0.9,0.1,0.8"),
        ("recording,t_min,f_min,t_max,f_max,event", "r{thing},{at}.5,90,{at}.9,400,{tag}"),
        ("video,event,StartFrame,EndFrame", "v{thing},{tag},{at}0,{at}9"),
    ],
)
def test_a_line_for_each_event_is_no_row(header, line):
    events = [["wind"] * 4 + ["rain"] * (thing % 2) for thing in range(30)]
    lines = (
        line.format(thing=thing, at=at, tag=tag)
        for thing, tags in enumerate(events)
        for at, tag in enumerate(tags)
    )
    usual = saved("in.csv", header, *lines), "--tags", "event"
    key = re.search(r"--merge-by '(\w+)'", cli("stats", *usual).err)[1]
    cli("mlros", *usual, "out.csv").refused("--merge-by")
    assert cli("stats", *usual, "--merge-by", key, "--json").json["instances"] == 30


@pytest.mark.parametrize(
    ("line", "flags"),
    [
        ("P_{n}\tGO:{tag:04}", ["--tags", "GO:0001", "--merge-by", "P_1"]),
        ("some words {n} of text\t{word}", ["--tags", "oak"]),
        ("img{n}.jpg\t{n}.5\t{word}", ["--tags", "oak"]),
    ],
)
def test_a_first_row_is_not_taken_for_a_header(line, flags):
    rows = [line.format(n=n, tag=n % 5, word=["elm", "oak"][n % 2]) for n in range(1, 30)]
    cli("stats", saved("in.tsv", *rows), *flags).refused("line 1", "--no-header")
    assert "--no-header" in cli("stats", "in.tsv").err


def test_a_header_may_share_a_word_with_its_cells():
    saved("in.csv", "text,spam", "buy it now,spam", "see you at noon,ham")
    assert len(mlbalance.read("in.csv", tags="spam")) == 2


def test_the_dates_of_a_contract_are_no_event():
    lines = [
        f"c{n % 30},2020-01-{n % 28 + 1:02},2021-01-01,{n}.5,{'ab'[n > 170]}" for n in range(180)
    ]
    table = saved("in.csv", "customer_id,start_date,end_date,price,plan", *lines)
    assert not cli("stats", "--tags", "plan", table).err


def test_a_file_that_comes_twice_by_mistake_is_no_event():
    lines = [f"{n},x,y,img{n % 40}.jpg,{'ab'[n % 3 > 0]}" for n in range(42)]
    ran = cli("mlros", "--tags", "t", saved("in.csv", "n,u,v,image,t", *lines), "out.csv")
    assert ran.status == 0 and "--merge-by" not in ran.err


def test_only_a_line_feed_ends_a_row_of_fasttext():
    saved("in.txt", "__label__a one\rtwo\r", "__label__b three")
    assert mlbalance.read("in.txt", format="fasttext").to_frame().text.tolist() == [
        "one two",
        "three",
    ]


def test_a_first_cell_keeps_its_zero_width_space():
    saved("in.csv", "text,t", "\ufeffone,a", "\ufefftwo,b")
    assert mlbalance.read("in.csv", tags="t").to_frame().text.tolist() == ["\ufeffone", "\ufefftwo"]


def test_records_under_a_key_are_not_one_row():
    saved("in.json", json.dumps({"year": 2026, "rows": [{"t": [{"name": "a"}]}] * 3}))
    cli("stats", "in.json", "--tags", "rows.t.name").refused("single object")


def test_tags_at_a_path_that_look_alike_are_warned_of():
    saved("in.jsonl", *(json.dumps({"g": [{"name": name}]}) for name in ["news", "NEWS"]))
    assert "both 'NEWS' and 'news'" in cli("stats", "in.jsonl", "--tags", "g.name").err


def test_deep_nesting_is_refused_with_its_line():
    saved("in.jsonl", '{"t": ["a"]}', f'{{"t": ["a"], "d": {"[" * 101}1{"]" * 101}}}')
    cli("convert", "in.jsonl", "out.parquet").refused("line 2", "nested too deeply")
    saved(
        "in.jsonl", f'{{"t": ["a"], "d": {"[" * 90}1{"]" * 90}, "e": {[[1]] * 200}}}', '{"t": []}'
    )
    assert cli("convert", "in.jsonl", "out.csv").status == 0


def test_shares_of_raters_are_cut_at_a_level():
    usual = saved("in.csv", "x;a;b", "1;0,25;1", "2;0,5;0", "3;0,75;"), "--label-count", -2
    hint = cli("stats", *usual).err.partition("as in ")[2]
    assert cli("convert", *usual, "out.arff", *shlex.split(hint)).status == 0
    assert np.nan_to_num(mlbalance.read("out.arff").Y, nan=-1).tolist() == [[0, 1], [1, 0], [1, -1]]
    votes = mlbalance.read("in.csv", label_columns="x", label_value={">2": 1, "<=2": 0})
    assert votes.Y.ravel().tolist() == [0, 0, 1]


@pytest.mark.parametrize("name", ["owner's share", "a $HOME `b`", "long " * 30 + "name"])
def test_a_hint_can_be_pasted_into_a_shell(name):
    rows = (f"{n}.5,{n}%,{'a|b' if n % 4 else 'a'}" for n in range(40))
    usual = "smote", "--tags", "t", saved("in.csv", f"x,{name},t", *rows), "out.csv"
    hint = re.search("(--column-type .*), or", cli(*usual).err)[1]
    assert shlex.split(hint) == ["--column-type", f"{name}=passthrough"]
    assert cli(*usual, *shlex.split(hint)).status == 0


def test_the_frame_of_measures_names_the_labels():
    frame = mlbalance.measure([["sun"], ["sea"], ["sea"]]).to_frame()
    assert dict(zip(frame.name, frame["count"], strict=True)) == {"sea": 2, "sun": 1}
