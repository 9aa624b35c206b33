"""What labelling tools export: each shape is read, advised on, and written back as it was."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pycocotools.coco import COCO

import mlbalance
from mlbalance.formats.tables import parquet
from tests.support import cli, snapshot

NAMES = ["Action", "Drama", "Sci-Fi"]
Y = np.random.default_rng(0).random((40, 3)) < [0.7, 0.4, 0.12]
Y[:, 0] |= ~Y.any(axis=1)
TAGS = [list(np.compress(row, NAMES).tolist()) for row in Y]
TEXTS = [f"the story of film {row}, told well" for row in range(40)]
ROWS = list(zip(range(101, 141), TEXTS, TAGS, strict=True))


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def objects(tags):
    return [{"id": NAMES.index(tag), "name": tag} for tag in tags]


def choices(tags):
    return tags[0] if len(tags) == 1 else {"choices": tags}


def task(id, text, tags):
    results = [[{"type": "choices", "value": {"choices": own}}] for own in (tags[:2], tags[1:])]
    annotations = [{"result": own} for own in results]
    return {"id": id, "data": {"text": text}, "annotations": annotations, "meta": {}, "project": 3}


def coco():
    pairs = [(id, NAMES.index(tag) + 7) for id, _, tags in ROWS for tag in tags + tags[:1]]
    return {
        "info": {"year": 2024},
        "images": [{"id": id, "file_name": f"{id}.jpg", "width": 640} for id, *_ in ROWS],
        "annotations": [
            {"id": number, "image_id": image, "category_id": category, "bbox": [1.5, 2, 3, number]}
            for number, (image, category) in enumerate(pairs[::-1])
        ],
        "categories": [{"id": number, "name": name} for number, name in enumerate(NAMES, 7)],
    }


def frame(column):
    return pd.DataFrame(
        [(id, text, column(tags)) for id, text, tags in ROWS], columns=["id", "text", "genres"]
    )


def long():
    lines = [(id, tag, 10**9 + id) for id, _, tags in ROWS for tag in tags]
    table = pd.DataFrame([*lines, lines[0]], columns=["movieId", "tag", "timestamp"])
    return table.sort_values("tag", kind="stable")


def several():
    columns = pd.DataFrame(
        [[*tags, None, None][:3] for tags in TAGS], columns=["cat_1", "cat_2", "cat_3"]
    )
    return frame(len).drop(columns="genres").join(columns)


def text_file(lines):
    text = "".join(f"{line}\n" for line in lines)
    return lambda name: Path(name).write_text(text)


def parts(name):
    Path(name).mkdir()
    for number, start in enumerate(range(0, 40, 3)):
        frame(list)[start : start + 3].to_parquet(f"{name}/part-{number}.parquet", index=False)
    Path(name, "_SUCCESS").touch()


PATH = "--tags annotations.result.value.choices"
MERGE = "--tags tag --merge-by movieId"
SHAPES = {
    "several.csv": (lambda name: several().to_csv(name, index=False, na_rep="NA"), "--tags cat_*"),
    "several.parquet": (
        lambda name: several().to_parquet(name),
        "--tags cat_1..cat_2 --tags cat_3",
    ),
    "past.tsv": (
        text_file(
            ["ID\tPATH\tTAGS", *("\t".join([f"{id}", f"{id}.mp3", *tags]) for id, _, tags in ROWS)]
        ),
        "--tags TAGS",
    ),
    "long.csv": (lambda name: long().to_csv(name, index=False), MERGE),
    "long.jsonl": (lambda name: long().to_json(name, orient="records", lines=True), MERGE),
    "long.parquet": (lambda name: long().to_parquet(name, index=False), MERGE),
    "python.csv": (lambda name: frame(objects).to_csv(name, index=False), "--tags genres.name"),
    "objects.json": (
        lambda name: frame(objects).to_json(name, orient="records"),
        "--tags genres.name",
    ),
    "spans.jsonl": (
        lambda name: (
            frame(lambda tags: [[0, 5, tag] for tag in tags])
            .rename(columns={"genres": "label"})
            .to_json(name, orient="records", lines=True)
        ),
        "--tags label.2",
    ),
    "objects.parquet": (lambda name: frame(objects).to_parquet(name), "--tags genres.name"),
    "studio.json": (text_file([json.dumps([task(*row) for row in ROWS], indent=2)]), PATH),
    "min.json": (lambda name: frame(choices).to_json(name, orient="records"), "--tags genres"),
    "min.csv": (
        lambda name: frame(
            lambda tags: tags[0] if len(tags) == 1 else json.dumps(choices(tags))
        ).to_csv(name, index=False),
        "--tags genres",
    ),
    "scored.csv": (
        lambda name: frame(lambda tags: {"Drama": 0.0} | dict.fromkeys(tags, 35.0)).to_csv(
            name, index=False
        ),
        "--tags genres --label-value *=1",
    ),
    "lines.txt": (
        text_file(" ".join([*(f"__label__{tag}" for tag in tags), text]) for _, text, tags in ROWS),
        "--format fasttext",
    ),
    "coco.json": (text_file([json.dumps(coco())]), "--format coco"),
    "folder": (parts, ""),
}


def made(name):
    SHAPES[name][0](name)
    return [name, *SHAPES[name][1].split()]


def counts(*arguments):
    report = cli("stats", *arguments, "--json").json
    return report["instances"], {label["name"]: label["count"] for label in report["labels"]}


EXPECTED = 40, dict(zip(NAMES, Y.sum(axis=0).tolist(), strict=True))


@pytest.mark.parametrize("name", SHAPES)
def test_it_is_read_with_no_warning_and_converts_to_any_table(name):
    source = made(name)
    assert counts(*source, "--strict") == EXPECTED
    for target in "out.arff", "out.parquet" if "json" in name else "out.jsonl":
        assert cli("convert", *source, target).status == 0
        assert counts(target) == EXPECTED


@pytest.mark.parametrize("name", [name for name in SHAPES if name not in ("folder", "scored.csv")])
def test_without_its_flags_the_message_gives_those_that_work(name):
    SHAPES[name][0](name)
    ran = cli("stats", name)
    assert ran.status == 1
    if name == "past.tsv":
        assert "name it with --tags" in ran.err
    else:
        assert counts(*shlex.split(ran.err.partition("run: mlbalance stats")[2])) == EXPECTED


@pytest.mark.parametrize("method", ["mlros --percentage 50", "lprus"])
@pytest.mark.parametrize("name", SHAPES)
def test_kept_dropped_and_copied_rows_are_written_in_the_same_shape(name, method):
    _, *options = source = made(name)
    target = "out" + (Path(name).suffix or ".parquet")
    report = cli(*method.split(), *source, target, "--json").json
    assert report["added"] or report["removed"]
    after = {label["name"]: label["count"] for label in report["after"]["labels"]}
    assert counts(target, *options) == (report["after"]["instances"], after)


@pytest.mark.parametrize("name", SHAPES)
def test_the_parts_of_a_split_have_the_lines_of_the_input(name):
    _, *options = source = made(name)
    files = [part["file"] for part in cli("split", *source, "parts", "--json").json["parts"]]
    assert [counts(file, *options)[0] for file in files] == [30, 10]
    assert {Path(file).suffix for file in files} == {Path(name).suffix or ".parquet"}
    if name.endswith((".csv", ".tsv", ".txt", ".jsonl")):
        header = not name.endswith((".txt", ".jsonl"))
        lines = [line for file in files for line in Path(file).read_text().splitlines()[header:]]
        assert sorted(lines) == sorted(Path(name).read_text().splitlines()[header:])


@pytest.mark.parametrize("name", ["several.csv", "past.tsv", "long.csv", "studio.json"])
def test_other_labels_are_refused_in_the_own_shape_and_written_in_another(name):
    source, before = made(name), snapshot(Path())
    cli("remedial", *source, "out" + Path(name).suffix).refused("another format")
    cli("convert", *source, "out" + Path(name).suffix, "--drop-label=Drama").refused(
        "another format"
    )
    assert snapshot(Path()) == before and cli("remedial", *source, "out.arff").status == 0


@pytest.mark.parametrize("name", ["min.csv", "min.json", "lines.txt", "coco.json"])
def test_other_labels_are_written_where_the_shape_allows(name):
    _, *options = source = made(name)
    target = "out" + Path(name).suffix
    added = cli("remedial", *source, target, "--one-sided=keep", "--json").json["added"]
    assert added and counts(target, *options)[1] == EXPECTED[1]
    assert cli("convert", *source, target, "--drop-label=Drama").status == 0
    assert counts(target, *options) == (40, {key: EXPECTED[1][key] for key in ("Action", "Sci-Fi")})


def test_one_row_for_each_tag_gets_a_warning_and_groups_of_single_labels_do_not():
    made("long.csv")
    (warning,) = cli("stats", "long.csv", "--tags=tag", "--json").json["warnings"]
    assert "--merge-by 'movieId'" in warning
    pd.DataFrame({"patient_id": np.arange(60) // 10, "tag": ["a", "b"] * 30}).to_csv(
        "visits.csv", index=False
    )
    assert cli("stats", "visits.csv", "--tags=tag", "--strict").status == 0


def test_a_merged_row_has_its_first_lines_values_and_a_cell_is_one_tag():
    Path("t.csv").write_text('id,tag,stars\nb,"x, y",1.5\na,z,2.5\nb ,z,3.5\na,,4.5\n')
    data = mlbalance.read("t.csv", tags="tag", merge_by="id")
    assert (data.label_names, data.Y.tolist()) == (["x, y", "z"], [[1, 1], [0, 1]])
    assert (data.X[:, 1].tolist(), data.lines.tolist()) == ([1.5, 2.5], [2, 3])
    assert (
        cli("mlros", "t.csv", "o.csv", "--tags=tag", "--merge-by=id", "--target=x, y=2").status == 0
    )
    assert Path("o.csv").read_text().endswith('b_copy1,"x, y",1.5\nb_copy1,z,3.5\n')
    Path("t.csv").write_text("id,tag\nb,x\n,z\n")
    cli("stats", "t.csv", "--tags=tag", "--merge-by=id").refused("line 3", "blank")


def test_a_comma_without_its_quotes_is_not_taken_for_more_tags():
    Path("t.csv").write_text("text,tags\nplain,a\nwell, then,b\nso, so so,a\n")
    cli("stats", "t.csv", "--tags=tags").refused("line 3", "quotes")
    Path("t.csv").write_text("text,tags\nplain,a\nwell,a,b\nso,b,a\n")
    assert counts("t.csv", "--tags=tags") == (3, {"a": 3, "b": 2})


def test_scored_objects_get_both_readings():
    made("scored.csv")
    cli("stats", "scored.csv", "--tags=genres").refused("line 2", "'*=1'", "value 0=1")
    both = "--label-value=*=1", "--label-value=0=1"
    assert counts("scored.csv", "--tags=genres", *both)[1] == EXPECTED[1] | {"Drama": 40}


def test_a_path_that_leads_nowhere_names_one_that_does():
    made("python.csv")
    for wrong in "genres", "genres.title":
        cli("stats", "python.csv", "--tags", wrong).refused("--tags 'genres.name'")
    made("min.json")  # whose single choices have no such key
    cli("stats", "min.json", "--tags=genres.choices").refused("no list or object")
    Path("cut.csv").write_text('id,g\n1,"[{""name"": ""a""}]"\n2,"[{""name"": "\n')
    cli("stats", "cut.csv", "--tags=g.name").refused("line 3", "whole")


def test_a_text_within_an_object_is_pointed_to_and_used():
    source = made("studio.json")
    assert "--text 'data.text'" in " ".join(cli("evaluate", *source, "--method=none").out.split())
    report = cli("evaluate", *source, "--text=data.text", "--folds=2", "--jobs=1", "--json").json
    assert report["results"][0]["classifier"] == "ridge"
    assert cli("mlenn", *source, "out.json", "--text=data.text").status == 0
    assert all(
        own in [task(*row) for row in ROWS] for own in json.loads(Path("out.json").read_text())
    )


def test_pycocotools_loads_the_parts_and_the_copies():
    source, whole = made("coco.json"), coco()
    cli("split", *source, "parts")
    train, test = (COCO(f"parts/coco-{part}.json").dataset for part in ("train", "test"))
    for key in "images", "annotations":
        assert sorted(train[key] + test[key], key=lambda own: own["id"]) == whole[key]
    assert {own["image_id"] for own in test["annotations"]} == {own["id"] for own in test["images"]}
    assert (test["categories"], test["info"]) == (whole["categories"], whole["info"])

    added = cli("mlros", *source, "out.json", "--json").json["added"]
    out = COCO("out.json")
    assert len(out.imgs) == 40 + added and len(out.anns) == len(out.dataset["annotations"])
    for copy in out.dataset["images"][40:]:
        boxes = (
            [own["bbox"] for own in out.imgToAnns[id]]
            for id in (copy["id"], int(copy["file_name"][:3]))
        )
        assert next(boxes) == next(boxes)


@pytest.mark.parametrize(
    ("change", "mention"),
    [
        (lambda file: file["annotations"][0].update(image_id=5), "image_id 5"),
        (lambda file: file["annotations"][0].pop("category_id"), "no category_id"),
        (lambda file: file["images"][1].update(id=101), "101 is repeated"),
        (lambda file: file.pop("categories"), "'categories'"),
    ],
)
def test_a_faulty_coco_file_is_refused(change, mention):
    change(file := coco())
    Path("bad.json").write_text(json.dumps(file, indent=1))
    cli("stats", "bad.json", "--format=coco").refused("bad.json", mention)
    Path("bad.json").write_text(json.dumps(coco())[:-40])
    cli("stats", "bad.json", "--format=coco").refused("whole")


def test_an_image_with_no_box_and_a_category_with_none_count():
    file = coco()
    file["images"].append({"id": 7, "file_name": "empty.jpg"})
    file["categories"].append({"id": 1, "name": "unused"})
    Path("more.json").write_text(json.dumps(file))
    assert counts("more.json", "--format=coco") == (41, EXPECTED[1] | {"unused": 0})


@pytest.mark.parametrize(("format", "target"), [("fasttext", "out.txt"), ("coco", "out.json")])
def test_a_table_converts_to_fasttext_and_coco(format, target):
    frame("|".join).to_csv("t.csv", index=False)
    assert cli("convert", "t.csv", target, "--tags=genres", "--to", format).status == 0
    assert counts(target, "--format", format) == EXPECTED
    data = mlbalance.read(target, format=format)
    assert data.texts[data.column_of("text")].tolist() == TEXTS


def test_fasttext_takes_labels_from_any_place_and_a_line_may_have_none():
    Path("t.txt").write_bytes(
        b"a __label__x b\t__label__y\r\n\nno label\n__label__x not__label__z\n"
    )
    data = mlbalance.read("t.txt", format="fasttext")
    assert (data.Y.tolist(), data.texts[0].tolist()) == (
        [[1, 1], [0, 0], [1, 0]],
        ["a b", "no label", "not__label__z"],
    )


def test_a_folder_is_read_in_order_even_when_streamed_and_is_not_written_into(monkeypatch):
    made("folder")
    monkeypatch.setattr(parquet, "LARGEST_LOADED", 0)
    assert (
        cli("convert", "folder", "whole.parquet").status
        == cli("mlros", "folder", "more.parquet").status
        == 0
    )
    assert (
        pd.read_parquet("whole.parquet").id.tolist()
        == pd.read_parquet("more.parquet").id[:40].tolist()
        == list(range(101, 141))
    )
    cli("split", "folder", "folder").refused("part of the input")
    frame(list).drop(columns="text").to_parquet("folder/part-99.parquet")
    cli("stats", "folder").refused("part-99.parquet", "other columns")


def test_class_numbers_are_shown_with_their_names_and_match_scores_by_them():
    feature = {
        "feature": {"names": ["joy", "unused", "grief"], "_type": "ClassLabel"},
        "_type": "Sequence",
    }
    metadata = {"huggingface": json.dumps({"info": {"features": {"labels": feature}}})}
    pq.write_table(
        pa.table({"labels": [[0], [0, 2], [2], [0]]}).replace_schema_metadata(metadata), "t.parquet"
    )
    assert (
        "2 grief" in cli("stats", "t.parquet").out and "2 grief" in cli("weights", "t.parquet").out
    )
    labels = cli("convert", "t.parquet", "o.parquet", "--drop-label=0", "--json").json["after"][
        "labels"
    ]
    assert [(label["name"], label["class_name"]) for label in labels] == [("2", "grief")]
    Path("s.csv").write_text("grief,joy\n0.1,0.9\n0.9,0.9\n0.9,0.1\n0.1,0.9\n")
    assert cli("score", "t.parquet", "s.csv", "--strict", "--json").json["metrics"]["macro_f"] == 1


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ('"a"\t"b"\n"r1"\t1\t0\n"r2"\t0\t1\n', ["--delimiter=tab"], "row names"),
        ("2\nYoung Bald\n1.jpg  1 -1\n2.jpg -1  1\n", ["--delimiter= "], "above the header"),
    ],
)
def test_an_id_column_with_no_name_is_refused_with_the_cause(content, options, cause):
    Path("t.txt").write_text(content)
    cli("stats", "t.txt", "--label-count=-2", *options).refused(cause)


def test_the_message_names_scored_objects_a_nearly_blank_column_and_lines_to_merge():
    assert cli("stats", made("scored.csv")[0]).err.endswith("--tags genres\n")
    rows = ["id,cat_1,cat_2,cat_3", *(f"{id},a,b,NA" for id in range(2500)), "2500,a,b,c"]
    text_file(rows)("late.csv")
    assert "--tags cat_3" in cli("stats", "late.csv").err
    long().replace("Sci-Fi", "Action Drama").to_csv("words.csv", index=False)
    cli("stats", "words.csv", "--tags=tag").refused("--merge-by 'movieId'")


def test_a_column_that_never_varies_does_not_make_all_tasks_duplicates():
    source = made("studio.json")
    assert cli("audit", *source, "--json").json["datasets"][0]["duplicate_rows"] == 0
    assert cli("split", *source, "parts", "--group-duplicates").status == 0
    train, test = (f"parts/studio-{part}.json" for part in ("train", "test"))
    ran = cli("evaluate", train, "--test", test, *source[1:], "--method=none")
    assert ran.status == 0 and "training row" not in ran.out + ran.err
