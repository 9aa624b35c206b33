"""The way back: a review's corrections in every notation of labels, and as people save them."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mlbalance
from mlbalance import DataError, Dataset
from mlbalance.formats.tables import parquet
from mlbalance.grouping.identity import checksums
from mlbalance.label_errors.spreadsheets import Names
from tests.support import SAMPLES, arff_file, cli, data_lines, words

NAMES = "abc"
BEFORE = ["a", "ab", "c", "bc", "", "b", "ac", "a"]
AFTER = ["ac", "b", "", "bc", "ab", "a", "ac", "a"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def review(*lines, header="row,label,given,correct"):
    Path("review.csv").write_text("\n".join([header, *lines, ""]), "utf-8")
    return "--corrections", "review.csv"


def review_for(before, after, names=NAMES):
    return review(
        *(
            f"{row},{name},{int(letter in old)},{int(letter in new)}"
            for row, (old, new) in enumerate(zip(before, after, strict=True))
            for letter, name in zip(NAMES, names, strict=True)
            if (letter in old) != (letter in new)
        )
    )


def labels_in(path, names=NAMES, **options):
    data = mlbalance.read(path, **options)
    return words(data.Y[:, [data.label_names.index(name) for name in names]])


def table(suffix, cells_of):
    def write(rows):
        frame = pd.DataFrame([{"x": f"0{n}.50", **cells_of(tags)} for n, tags in enumerate(rows)])
        path = f"in.{suffix}"
        if suffix == "jsonl":
            frame.to_json(path, orient="records", lines=True)
        else:
            getattr(frame, f"to_{suffix}")(path, index=False)
        return path

    return write


def text(path, line_of, first=""):
    def write(rows):
        Path(path).write_text(first + "".join(f"{line_of(*each)}\n" for each in enumerate(rows)))
        return path

    return write


def coco(rows):
    boxes = [(row, NAMES.index(tag)) for row, tags in enumerate(rows) for tag in tags * 2]
    document = {
        "images": [{"id": 10 * row, "file_name": f"{row}.jpg"} for row in range(len(rows))],
        "annotations": [
            {"id": id, "image_id": 10 * row, "category_id": label + 5, "bbox": [id, 0, 1, 1]}
            for id, (row, label) in enumerate(boxes)
        ],
        "categories": [{"id": label + 5, "name": name} for label, name in enumerate(NAMES)],
    }
    Path("in.json").write_text(json.dumps(document))
    return "in.json"


def flags(tags, no=0, yes=1):
    return {name: yes if name in tags else no for name in NAMES}


def genres(tags):
    return {"genres": [{"id": ord(tag), "name": tag} for tag in tags]}


def task(tags):
    result = {"from_name": "topic", "type": "choices", "value": {"choices": list(tags)}}
    return {"annotations": [{"id": len(tags), "result": [result] if tags else []}]}


def slots(tags):
    return {f"tag{place}": tags[place : place + 1] for place in range(3)}


def arff_header(values):
    declared = "".join(f"@attribute {name} {values}\n" for name in NAMES)
    return f"@relation 'r: -C -3'\n@attribute x numeric\n{declared}@data\n"


def dense_row(row, tags):
    return ",".join([f"{row}.50", *map(str, flags(tags).values())])


def sparse_row(row, tags):
    return "{" + ",".join([f"0 {row}.50", *(f"{NAMES.index(n) + 1} 1" for n in tags)]) + "}"


TAGS, COLUMNS = ["--tags", "t"], ["--label-count", -3]
NOTATIONS = {
    "dense ARFF": (text("in.arff", dense_row, arff_header("{0,1}")), []),
    "inverted ARFF": (text("in.arff", dense_row, arff_header("{1,0}")), []),
    "sparse ARFF": (text("in.arff", sparse_row, arff_header("{0,1}")), []),
    "columns": (table("csv", flags), COLUMNS),
    "yes and no": (table("csv", lambda tags: flags(tags, "No", "Yes")), COLUMNS),
    "marks": (table("csv", lambda tags: flags(tags, "", "1")), COLUMNS),
    "booleans": (table("parquet", lambda tags: flags(tags, False, True)), COLUMNS),
    "separated": (table("csv", lambda tags: {"t": "; ".join(tags)}), TAGS),
    "printed lists": (table("csv", lambda tags: {"t": list(tags)}), TAGS),
    "lists": (table("jsonl", lambda tags: {"t": list(tags)}), TAGS),
    "Parquet lists": (table("parquet", lambda tags: {"t": list(tags)}), TAGS),
    "objects": (table("jsonl", lambda tags: {"t": flags(tags)}), TAGS),
    "vectors": (table("parquet", lambda tags: {"t": list(flags(tags).values())}), TAGS, "012"),
    "slots": (table("csv", slots), ["--tags", "tag*"]),
    "Parquet slots": (table("parquet", slots), ["--tags", "tag*"]),
    "path": (table("jsonl", genres), ["--tags", "genres.name"]),
    "printed path": (table("csv", genres), ["--tags", "genres.name"]),
    "Parquet path": (table("parquet", genres), ["--tags", "genres.name"]),
    "Label Studio": (table("jsonl", task), ["--tags", "annotations.result.value.choices"]),
    "a line for each tag": (
        text("in.csv", lambda n, tags: "\n".join(f"r{n},{t}" for t in tags or [""]), "id,t\n"),
        [*TAGS, "--merge-by", "id"],
    ),
    "a line for each rater": (
        text(
            "in.csv",
            lambda n, tags: f"r{n},{dense_row(n, tags[:1])}\nr{n},{dense_row(n, tags)}",
            "id,x,a,b,c\n",
        ),
        [*COLUMNS, "--merge-by", "id"],
    ),
    "fastText": (
        text("in.txt", lambda n, tags: " ".join([*(f"__label__{t}" for t in tags), f"word  {n}"])),
        ["--format", "fasttext"],
    ),
    "LIBSVM": (
        text("in.svm", lambda n, tags: f"{','.join(str(NAMES.index(t)) for t in tags)} 1:{n}.50"),
        [],
        "012",
    ),
    "COCO": (coco, ["--format", "coco"]),
}


def round_trip(notation, before, after):
    write, options, names = (*NOTATIONS[notation], NAMES)[:3]
    source = write(before)
    target = source.replace("in.", "out.")
    report = cli("convert", source, target, *options, *review_for(before, after, names), "--json")
    assert report.status == 0, report.err
    assert labels_in(target, names) == after
    return Path(source), Path(target), report.json


@pytest.mark.parametrize("notation", NOTATIONS)
def test_every_notation_takes_corrections_and_keeps_all_else(notation):
    source, target, report = round_trip(notation, BEFORE, AFTER)
    assert (report["labels_added"], report["labels_removed"]) == (4, 3)
    if source.suffix == ".parquet":
        old, new = map(pq.read_table, (source, target))
        assert new.schema.types == old.schema.types
        assert new[6:].equals(old[6:]) and new["x"].equals(old["x"])
    elif notation != "COCO":
        old, new = (path.read_text().splitlines() for path in (source, target))
        assert new[-2:] == old[-2:]
    # Once more, nothing is left to do.
    again = cli("convert", target, f"again{target.suffix}", "--corrections", "review.csv", "--json")
    assert (again.json["labels_added"], again.json["labels_removed"]) == (0, 0)


@pytest.mark.parametrize("notation", NOTATIONS)
def test_any_labels_can_become_any_others(notation):
    some = st.lists(st.sampled_from(["", "a", "b", "ac", "bc", "abc"]), min_size=4, max_size=4)

    @settings(max_examples=8, deadline=None, derandomize=True)
    @given(some, some)
    def check(before, after):
        round_trip(notation, ["abc", "a", "b", "c", *before], ["abc", "a", "b", "c", *after])

    check()


def test_a_streamed_file_is_reviewed_as_a_loaded_one(monkeypatch):
    pd.read_csv(SAMPLES / "questions.csv").to_parquet("in.parquet")
    cli("audit", "in.parquet", "--tags", "tags", "--export", "loaded.csv")
    monkeypatch.setattr(parquet, "LARGEST_LOADED", 0)
    cli("audit", "in.parquet", "--tags", "tags", "--export", "streamed.csv")
    assert Path("streamed.csv").read_text() == Path("loaded.csv").read_text()


def test_an_added_tag_is_written_as_other_rows_have_it():
    added = json.loads(round_trip("path", BEFORE, AFTER)[1].read_text().splitlines()[4])
    assert added == {"x": "04.50", **genres("ab")}
    assert "[{'id': 98, 'name': 'b'}]" in round_trip("printed path", BEFORE, AFTER)[1].read_text()
    tasks = round_trip("Label Studio", BEFORE, AFTER)[1].read_text().splitlines()
    assert [json.loads(tasks[row])["annotations"][0]["result"] for row in (0, 4)] == [
        task(tags)["annotations"][0]["result"] for tags in ("ac", "ab")
    ]


def test_a_new_line_has_no_other_lines_box():
    Path("in.csv").write_text("id,w,box,t\np,9,1,a\np,9,2,b\nq,8,3,c\nq,8,4,c\nr,7,5,a\n")
    lines = review("p,a,0", "p,c,1", "q,c,0", header="id,label,correct")
    assert cli("convert", "in.csv", "out.csv", *TAGS, "--merge-by", "id", *lines).status == 0
    assert Path("out.csv").read_text() == "id,w,box,t\np,9,2,b\np,9,,c\nq,8,3,\nr,7,5,a\n"


def test_coco_keeps_its_other_boxes_and_warns_of_those_it_lacks():
    source, target, report = round_trip("COCO", BEFORE, AFTER)
    old, new = (json.loads(path.read_text())["annotations"] for path in (source, target))
    assert len([each for each in new if each in old]) == len(old) - 6 == len(new) - 4
    assert len({each["id"] for each in new}) == len(new)
    assert [notice["code"] for notice in report["notices"]] == ["no_boxes"]


def test_a_tag_with_no_place_stops_the_run():
    Path("in.csv").write_text("x,genre,mood\n1,rock,\n2,pop,sad\n")
    usual = "--tags", "genre", "--tags", "mood"
    Path("in.jsonl").write_text('{"x": 1, "m": {"g": "a"}}\n{"x": 2, "m": {"g": "b"}}\n')
    cli("convert", "in.jsonl", "out.jsonl", "--tags", "m.g", *review("0,b,0,1")).refused("no place")
    assert (
        cli("convert", "in.csv", "out.csv", *usual, *review("0,pop,0,1", "0,sad,0,1")).status == 0
    )
    assert Path("out.csv").read_text() == "x,genre,mood\n1,rock|pop,sad\n2,pop,sad\n"


@pytest.mark.parametrize("notation", ["dense ARFF", "separated", "fastText", "COCO"])
def test_corrections_come_before_labels_are_dropped(notation):
    write, options = NOTATIONS[notation]
    source = write(BEFORE)
    target = source.replace("in.", "out.")
    cli("convert", source, target, *options, *review_for(BEFORE, AFTER), "--drop-label", "a")
    assert mlbalance.read(target).label_names == ["b", "c"]
    assert words(mlbalance.read(target).Y, "bc") == [tags.replace("a", "") for tags in AFTER]


def test_an_unknown_label_can_be_settled(tmp_path):
    path = arff_file(tmp_path, ["x numeric"], ["1,?,?", "2,?,1", "3,0,1"])
    assert cli("convert", path, "out.arff", *review("0,a,,0", "1,a,?,1")).status == 0
    assert data_lines("out.arff") == ["1,0,?", "2,1,1", "3,0,1"]
    cli("convert", path, "out.arff", *review("0,a,1,0")).refused("line 2", "now unknown")


def test_a_column_that_repeated_a_label_does_not_become_a_feature():
    rows = "".join(f"{n}.5,{n % 2},{n % 2},{n % 3 // 2}\n" for n in range(12))
    Path("in.csv").write_text(f"x,is_a,a,b\n{rows}")
    cli("convert", "in.csv", "out.csv", "--label-count", -2, *review("0,a,0,1"))
    assert mlbalance.read("out.csv").kinds.tolist() == [0, 3]


# Hierarchies


@pytest.fixture
def nested(tmp_path):
    path = arff_file(tmp_path, ["x numeric"], ["1,0,0", "2,1,1", "3,1,0"], relation="r")
    Path("data.xml").write_text('<labels><label name="a"><label name="b"/></label></labels>')
    return path


def test_a_child_brings_its_parent(nested):
    ran = cli("convert", nested, "out.arff", *review("0,b,0,1"))
    assert "added 2 labels and removed 0" in ran.out and data_lines("out.arff")[0] == "1,1,1"


def test_a_parent_cannot_go_without_its_child(nested):
    cli("convert", nested, "out.arff", *review("2,a,1,0", "1,a,1,0")).refused("line 3", "'b' too")
    cli("convert", nested, "out.arff", *review("0,a,0,0", "0,b,0,1")).refused("line 2")
    assert cli("convert", nested, "out.arff", *review("1,a,1,0", "1,b,1,0")).status == 0


# Finding the rows again

IDS = {
    "text": lambda row: f"q-{row}",
    "zeros first": lambda row: f"{3 * row:05}",
    "long": lambda row: str(1234567890123450000 + 7 * row),
    "counting": lambda row: str(row + 1),
    "a patient's": lambda row: f"p{row // 3}",
    "none": None,
}


def questions(ids):
    table = pd.read_csv(SAMPLES / "questions.csv", dtype=str).drop_duplicates("text")[:300]
    table = table.drop(columns="id").assign(zip="00501", score=np.linspace(-1, 1, 300).round(2))
    if ids:
        table.insert(0, "id", list(map(ids, range(len(table)))))
    table.to_csv("in.csv", index=False)
    return table.reset_index(drop=True)


def suspects(*more, data="in.csv"):
    return cli("suspects", data, "--tags", "tags", "--text", "text", "--top", 12, *more)


def as_a_spreadsheet_saves(lines, path="review.csv"):
    def cell(text):
        try:
            return f"{float(text):.6G}".replace(".", ",")
        except ValueError:
            return text

    with Path(path).open("w", encoding="cp1252", newline="") as file:
        rows = [[*lines, "geprüft"], *([*map(cell, row), "é"] for row in lines.to_numpy())]
        csv.writer(file, delimiter=";").writerows(rows)


def flipped_and_saved():
    """Half of the suspects are judged wrong, and one right."""
    lines = pd.read_csv("review.csv", dtype=str, keep_default_na=False)
    lines.loc[:5, "correct"] = lines.given.map({"0": "1", "1": "0"})
    lines.loc[6, "correct"] = lines.given[6]
    as_a_spreadsheet_saves(lines[:10].sort_values("label"))
    return lines[:6]


def tags_by_text(path):
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    return {
        (text, tag)
        for text, tags in table[["text", "tags"]].to_numpy()
        for tag in tags.split("|")
        if tag
    }


@pytest.mark.parametrize("ids", IDS)
def test_a_saved_review_finds_its_rows_in_a_table_that_was_sorted_since(ids):
    table = questions(IDS[ids])
    suspects("--export", "review.csv")
    flipped = flipped_and_saved()
    moved = table[::-1].assign(**{"id": list(table.id)} if ids == "counting" else {})
    moved.to_csv("moved.csv", index=False)
    assert cli("convert", "moved.csv", "out.csv", "--tags", "tags", *review_file()).status == 0
    cells = {(table.text[int(line.row)], line.label) for line in flipped.itertuples()}
    assert tags_by_text("out.csv") ^ tags_by_text("in.csv") == cells


def review_file():
    return "--corrections", "review.csv"


@pytest.mark.parametrize("ids", IDS)
def test_a_row_that_is_gone_stops_the_run(ids):
    table = questions(IDS[ids])
    suspects("--export", "review.csv")
    fewer = table.drop(int(flipped_and_saved().row[0]))
    fewer = fewer.assign(id=range(1, len(fewer) + 1)) if ids == "counting" else fewer
    fewer.to_csv("fewer.csv", index=False)
    ran = cli("convert", "fewer.csv", "out.csv", "--tags", "tags", *review_file())
    ran.refused("review.csv, line ", "is not in fewer.csv")
    assert not Path("out.csv").exists()
    assert suspects("--reviewed", "review.csv", "--json", data="fewer.csv").json["reviewed"] < 7


@pytest.mark.parametrize(
    ("cell", "places"),
    [
        ("7", [0]),
        ("1.23456789012367E+018", [1]),  # as LibreOffice saves it
        ("1234567890123670000", [1]),
        ("1,23457E+18", [1, 2]),  # and Excel
        ("'-a", [3]),
        ("TRUE", [4]),
        ("1E+999", []),
    ],
)
def test_what_a_spreadsheets_cell_may_stand_for(cell, places):
    names = Names(["007", "1234567890123670802", "1234567890124837340", "-a", "True", None])
    assert names.places(cell).tolist() == places


def test_a_row_with_an_id_may_have_been_edited():
    table = questions(IDS["text"])
    suspects("--export", "review.csv")
    flipped_and_saved()
    table.assign(text=table.text + "!").to_csv("edited.csv", index=False)
    report = cli("convert", "edited.csv", "out.arff", "--tags", "tags", *review_file(), "--json")
    assert report.json["labels_added"] + report.json["labels_removed"] == 6


@pytest.mark.parametrize("new_columns", [{}, {"extra": "x"}])
def test_ids_that_were_given_anew_are_not_trusted(new_columns):
    table = questions(IDS["text"]).assign(
        day=np.arange(300) * 1.5, town=[f"t{n}" for n in range(300)]
    )
    table.to_csv("in.csv", index=False)
    suspects("--export", "review.csv")
    flipped_and_saved()
    table.assign(id=list(table.id[::-1]), **new_columns).to_csv("in.csv", index=False)
    cli("convert", "in.csv", "out.csv", "--tags", "tags", *review_file()).refused("with the id")


def test_the_export_has_the_other_short_columns_as_they_were_typed():
    questions(IDS["text"]).assign(long="word " * 50, Correct="=no").to_csv("in.csv", index=False)
    suspects("--export", "review.csv")
    lines = pd.read_csv("review.csv", dtype=str, keep_default_na=False)
    assert list(lines) == [
        *["row", "line", "id", "label", "given", "seems", "score", "labels", "text", "correct"],
        *["zip", "score_2", "correct_2", "checksum"],
    ]
    assert {*lines.correct, *lines.zip, *lines.correct_2} == {"", "00501", "'=no"}
    assert lines.score_2.astype(float).min() < 0


def test_each_round_brings_new_cells_and_no_judgement_is_overwritten():
    questions(IDS["text"])
    first = suspects("--export", "review.csv", "--json").json["cells"]
    assert "leaves out no cell" in suspects("--reviewed", "review.csv").err
    assert suspects("--export", "review.csv").status == 0
    flipped_and_saved()
    second = suspects("--reviewed", "review.csv", "--json").json
    assert second["cells"][:5] == first[7:] and len(second["cells"]) == 12
    assert second["reviewed"] == 7
    suspects("--export", "review.csv").refused("judgements")
    cli("audit", "in.csv", "--tags", "tags", "--export", "review.csv").refused("judgements")


@pytest.mark.parametrize(
    ("lines", "mentions"),
    [
        (["0,a,1,yes"], ["line 2", "type 1 if"]),
        (["0,a,1,0", "1,b,0,0"], ["line 3", "'given' is 0", "now 1"]),
        (["8,a,1,0"], ["line 2", "row 8 is not in"]),
        (["0,d,0,1"], ["line 2", "no label 'd'"]),
        (["0,a,1,0", "0,a,1,1"], ["line 3", "line 2 says the opposite"]),
    ],
)
def test_a_line_that_does_not_fit_is_named(lines, mentions):
    cli("convert", NOTATIONS["dense ARFF"][0](BEFORE), "out.arff", *review(*lines)).refused(
        *mentions
    )


def test_a_file_that_is_no_review_or_is_not_filled_in():
    usual = "convert", NOTATIONS["dense ARFF"][0](BEFORE), "out.arff"
    cli(*usual, *review("0,a", header="row,label")).refused("no column 'correct'")
    assert "no line of the review" in cli(*usual, *review("0,a,1,")).err
    cli(*usual[:2], "review.csv", *review("0,a,1,0")).refused("never overwritten")


def test_labels_that_a_spreadsheet_would_save_alike_are_kept_apart():
    codes = ["250.0", "250.00", "007"]
    rows = "".join(f"{n % 3}.{n},{codes[n % 3]}|{codes[n % 2]}\n" for n in range(90))
    Path("in.csv").write_text(f"x,t\n{rows}")
    cli("suspects", "in.csv", *TAGS, "--top", 270, "--export", "all.csv")
    assert set(pd.read_csv("all.csv", dtype=str).label) == {"'250.0", "'250.00", "007"}
    cli("convert", "in.csv", "out.csv", *TAGS, *review("0,250,1,0")).refused("with a ' before")
    assert (
        cli("convert", "in.csv", "out.csv", *TAGS, *review("0,'250.00,0,1", "0,7,0,1")).status == 0
    )
    assert Path("out.csv").read_text().split()[1] == "0.0,250.0|007|250.00"


def test_a_stored_checksum_stays_valid():
    Path("in.csv").write_text("id,x,town,t\nq1,0.5,Århus,a\nq2,2,Bonn,b\nq3,2,Bonn,a\n", "utf-8")
    cli("convert", "in.csv", "in.arff", *TAGS)
    for data in mlbalance.read("in.csv", tags="t"), mlbalance.read("in.arff"):
        assert checksums(data).tolist() == [
            0x21792F593668CB44,
            0xBCB6CC8C85185ADC,
            0xBCB6CC8C85185ADC,
        ]


# Conflicts


def test_conflicts_are_settled_with_a_rows_labels():
    source, options = SAMPLES / "questions.csv", ["--tags", "tags"]
    assert "To settle a conflict" in cli("audit", source, *options, "--export", "review.csv").out
    lines = pd.read_csv("review.csv", dtype=str, keep_default_na=False).query("conflicting == '1'")
    lines["correct"] = lines.groupby("group").labels.transform("first")
    lines.loc[lines.group == lines.group.iloc[0], "correct"] = "(none)"
    as_a_spreadsheet_saves(lines)
    assert cli("convert", source, "out.csv", *options, *review_file()).status == 0
    (found,) = cli("audit", "out.csv", "--json").json["datasets"]
    assert (found["duplicate_groups"], found["conflicting_groups"]) == (60, 0)
    assert cli("convert", "out.csv", "again.csv", *review_file()).status == 0
    assert Path("again.csv").read_text() == Path("out.csv").read_text()
    cli("convert", source, "few.csv", *options, *review_file(), "--drop-duplicates", "--text=text")
    assert len(mlbalance.read("few.csv")) == 1200


@pytest.mark.parametrize("rows", [slice(1, None), slice(None, None, -1)])
def test_conflicts_without_ids_are_found_again_by_their_labels(rows):
    x = [0.25, 1.5, 1.5, 1.5, 0.5, 0.75]
    table = pd.DataFrame({"x": x, "y": np.square(x), "t": [*"cabbcc"]})
    table.to_csv("in.csv", index=False)
    cli("audit", "in.csv", *TAGS, "--export", "review.csv")
    pd.read_csv("review.csv").assign(correct=["b", "", "b|c"]).to_csv("review.csv", index=False)
    table[rows].to_csv("in.csv", index=False)
    assert cli("convert", "in.csv", "out.csv", *TAGS, *review_file()).status == 0
    assert sorted(pd.read_csv("out.csv").query("x > 1").t) == ["b", "b", "b|c"]


def test_the_lines_that_are_not_corrected_stay_as_they_were_typed():
    lines = ['"text","t"', '" one","a"', '"two\nlines","a|b"', '"three","b"']
    Path("in.csv").write_text("\n".join(lines))
    cli("convert", "in.csv", "out.csv", *TAGS, *review("2,a,0,1"))
    assert Path("out.csv").read_text() == "\n".join([*lines[:3], "three,b|a\n"])


def test_a_line_of_an_audit_is_checked_too():
    usual, header = (
        ("convert", NOTATIONS["dense ARFF"][0](BEFORE), "out.arff"),
        "file,row,labels,correct",
    )
    cli(*usual, *review("in.arff,0,b,c", header=header)).refused("line 2", "are now 'a'")
    cli(*usual, *review("in.arff,0,a,1", header=header)).refused("all the row's labels")
    cli(*usual, *review("x.arff,0,a,b", "y.arff,0,a,b", header=header)).refused(
        "'x.arff', 'y.arff'"
    )
    assert cli(*usual, *review("in.arff,1,b|a,c | a", "y.arff,0,a,b", header=header)).status == 0
    assert labels_in("out.arff")[:2] == ["a", "ac"]


# Python


def test_the_round_trip_in_python():
    questions(IDS["zeros first"])
    data = mlbalance.read("in.csv", tags="tags")
    lines = mlbalance.suspects(data, top=12, text="text").to_review()
    lines.loc[:5, "correct"] = 1 - lines.given
    done = mlbalance.correct(data, lines)
    assert (done.added, done.removed) == ((lines.given[:6] == 0).sum(), lines.given[:6].sum())
    changed = {(row, data.label_names[label]) for row, label in np.argwhere(done.data.Y != data.Y)}
    assert changed == set(zip(lines.row[:6], lines.label[:6], strict=True))
    later = mlbalance.suspects(data, top=6, text="text", reviewed=lines).to_frame()
    assert list(later.row) == list(lines.row[6:])
    lines.to_csv("review.csv")
    assert np.array_equal(mlbalance.correct(data, Path("review.csv")).data.Y, done.data.Y)
    mlbalance.write(done.data, "out.csv")
    assert pd.read_csv("out.csv", dtype=str).zip[0] == "00501"


def test_conflicts_in_python():
    data = Dataset([[1, 5], [1, 5], [2, 6]], [["a"], ["b"], ["a"]])
    lines = mlbalance.audit(data).to_review()
    lines["correct"] = [["a", "b"], "a|b"]
    assert words(mlbalance.correct(data, lines).data.Y, "ab") == ["ab", "ab", "a"]
    with pytest.raises(DataError, match="the review's row 0: row 7 is not in the data"):
        mlbalance.correct(data, [{"row": 7, "label": "a", "correct": True}])


def test_a_row_that_hugging_face_marks_as_unlabelled_is_not_half_corrected():
    features = {"t": {"_type": "ClassLabel", "names": ["cat", "dog"]}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(
        pa.table({"x": [0.5, 1.5, 2.5], "t": [0, 1, -1]}, metadata=metadata), "in.parquet"
    )
    cli("convert", "in.parquet", "out.parquet", *TAGS, *review("2,0 cat,,1")).refused("unknown")
    lines = review("2,0 cat,,1", "2,1 dog,,0")
    assert cli("convert", "in.parquet", "out.parquet", *TAGS, *lines).status == 0
    assert pq.read_table("out.parquet")["t"].to_pylist() == [0, 1, 0]
