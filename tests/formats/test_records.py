"""An output is read back as it was meant, with no flag, unless it is no longer that file."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mlbalance
from mlbalance.core.schema import Kind
from mlbalance.formats.registry import FORMATS
from tests.formats.tables.support import kinds_of, tags_of
from tests.support import CASES, SAMPLES, cli, forget, posix_only, process, record_path, snapshot

pytestmark = pytest.mark.usefixtures("folder")
each_format = pytest.mark.parametrize("format", FORMATS)
WITH_COLUMNS = ["arff", "csv", "tsv", "json", "jsonl", "parquet"]
REVIEWS = "--tags=topics", SAMPLES / "reviews.csv"


def saved(text, name="in.csv"):
    Path(name).write_text(text, "utf-8")
    return name


def run(*arguments):
    ran = cli(*arguments)
    assert ran.status == 0, ran.err
    return ran


def written(format, *command, name="out"):
    path = Path(name + FORMATS[format].suffixes[0])
    run(*command, path, "--to", format)
    return path


def rewritten(rows, *options, keep=(0,), header="x,t"):
    """Some rows of a table, as a part of a split would have them. Also those rows in the whole."""
    saved("\n".join([header, *rows, ""]))
    run("convert", *options, "in.csv", "out.csv")
    whole = mlbalance.read("out.csv")
    lines = Path("out.csv").read_text().splitlines(keepends=True)
    Path("out.csv").write_text("".join([lines[0], *(lines[row + 1] for row in keep)]))
    return mlbalance.read("out.csv"), whole.take(np.array(keep))


NAMES = st.lists(st.text("ab é|,;'0[_", min_size=1, max_size=5).map(lambda t: f"{t}x".strip()))


@each_format
@settings(max_examples=settings.default.max_examples // 4)
@given(
    names=NAMES.filter(lambda n: len({t.replace(" ", "_") for t in n}) == len(n) > 1),
    seed=st.integers(0, 99),
)
def test_labels_keep_their_names_places_and_parents(format, names, seed):
    Y = np.random.default_rng(seed).random((6, len(names))) < 0.4
    Y[:, 0], Y[:, -1] = True, False
    rows = [[name for name, on in zip(names, row, strict=True) if on] for row in Y]
    X = pd.DataFrame({"size": np.arange(6.0) + 1, "text": [f"some words {n}" for n in range(6)]})
    frame = X.assign(tags=list(map(json.dumps, rows)))
    frame.to_csv("tagged.csv", index=False)
    run("convert", "--tags=tags", "tagged.csv", "all.csv")
    record = json.loads(record_path("all.csv").read_text())
    record |= {"labels": names, "parents": {names[1]: names[0]}}
    record_path("all.csv").write_text(json.dumps(record))

    first = written(format, "convert", "all.csv")
    Path("out.xml").unlink(missing_ok=True)
    for path in first, written(format, "convert", first, name="again"):
        data = mlbalance.read(path)
        assert (data.label_names, data.Y.tolist()) == (names, Y.tolist())
        assert data.parents.tolist() == [-1, 0, *[-1] * (len(names) - 2)]
    Path("again.xml").unlink(missing_ok=True)


@each_format
def test_added_rows_are_remembered_through_any_number_of_steps(format):
    run("mlros", *REVIEWS, "more.csv")
    converted = written(format, "convert", "more.csv")
    fewer = written(format, "lprus", converted, name="fewer")
    for command in ["split", fewer, "parts"], ["evaluate", fewer], ["suspects", fewer]:
        if command[0] != "evaluate" or format not in ("fasttext", "coco"):
            cli(*command).refused("added rows", "the record", fewer.name)
    with pytest.raises(mlbalance.DataError, match="added rows"):
        mlbalance.split(mlbalance.read(fewer))
    run("split", written(format, "lprus", *REVIEWS, name="real"), "parts")


def test_going_on_once_does_not_excuse_added_rows_later():
    run("split", "--no-group", *REVIEWS, "parts")
    run("mlros", "parts/reviews-train.csv", "more.csv")
    cli("auto", "--dry-run", "more.csv").refused("added rows")
    run("split", "--no-group", "more.csv", "again")
    cli("evaluate", "again/more-train.csv").refused("added rows")


@pytest.mark.parametrize("format", WITH_COLUMNS)
def test_given_types_are_remembered_and_a_flag_wins(format):
    types = "--column-type=stars=category", "--column-type=d*=passthrough"
    path = written(format, "convert", *types, *REVIEWS)
    kinds = kinds_of(written(format, "lprus", path, name="again"))
    assert (kinds["stars"], kinds["days"], kinds["price"]) == ("nominal", "passthrough", "numeric")
    assert kinds_of(path, column_type={"stars": "passthrough"})["stars"] == "passthrough"


@pytest.mark.parametrize("format", WITH_COLUMNS)
def test_an_id_that_was_made_a_feature_stays_one(format):
    saved("shop_id,t\n" + "".join(f"{row + 2},a\n" for row in range(9)))
    path = written(format, "convert", "--tags=t", "--column-type=shop_id=number", "in.csv")
    assert kinds_of(path) == {"shop_id": "integer"}


def test_a_type_that_a_table_does_not_show_is_remembered():
    saved(
        "@relation 'r: -C 1'\n@attribute a {0,1}\n@attribute z {1,2,3}\n@data\n1,1\n0,2\n1,3\n",
        "z.arff",
    )
    for format in "csv", "jsonl", "parquet":
        assert kinds_of(written(format, "convert", "z.arff")) == {"z": "nominal"}


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        (["1,New York", "2,New York|Rome"], []),
        (["1,a b", "2,c"], ["--tag-separator= "]),
        (["1,NA", "2,a|b", "3,a"], []),
        (["1,NA", "2,a|b", "3,NA|a"], []),
        (["1,No Finding", "2,a|b", "3,a"], ["--label-value=No Finding=0"]),
    ],
)
def test_some_rows_have_their_tags_as_in_the_whole(rows, options):
    part, due = rewritten([*rows, "4,a|b"], "--tags=t", *options, keep=(0, len(rows)))
    assert (part.label_names, tags_of(part)) == (due.label_names, tags_of(due))
    if "NA" not in rows[0] and "No" not in rows[0]:
        part, due = rewritten(rows, "--tags=t", *options)
        assert (part.label_names, tags_of(part)) == (due.label_names, tags_of(due))


@pytest.mark.parametrize(("last", "blank"), [("3,0,0", np.nan), ("3,1,1", 0)])
def test_a_blank_means_in_some_rows_what_it_does_in_the_whole(last, blank):
    rows = "1,1,", "2,,1", last
    part, _ = rewritten(rows, "--label-count=-2", header="x,a,b", keep=(0, 1))
    np.testing.assert_array_equal(part.Y, [[1, blank], [blank, 1]])


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("in.tsv", "one\t0,1\ntwo\t2\n", ["--no-header", "--tags=2"]),
        ("in.dat", "x:t\n1:a\n2:b\n", ["--delimiter=:", "--tags=t"]),
        ("in.csv", "id,t\nm1,a\nm1,b\nm2,a\n", ["--tags=t", "--merge-by=id"]),
        ("in.csv", "x,t1,t2\n1,a,b\n2,b,\n", ["--tags=t1..t2"]),
        ("in.csv", "x,a,b\n1,-1,1\n2,1,-1\n", ["--label-count=-2", "--label-value=-1=0"]),
        ("in.jsonl", '{"g": [{"n": "a"}]}\n{"g": [{"n": "b"}]}\n', ["--tags=g.n"]),
        ("in.txt", "__label__a one\n__label__b two\n", ["--format=fasttext"]),
    ],
)
def test_reading_options_are_remembered(name, text, options):
    due = run("stats", "--json", *options, saved(text, name)).measures
    out = name.replace("in", "out") + ".gz"
    run("convert", *options, name, out)
    assert run("stats", "--json", "--strict", out).measures == due


def test_an_arff_file_remembers_its_encoding_until_it_is_saved_in_another():
    text = "@relation 'r: -C 2'\n@attribute é {0,1}\n@attribute b {0,1}\n@data\n1,0\n1,1\n"
    Path("old.arff").write_text(text, "cp1252")
    run("convert", "--encoding=cp1252", "old.arff", "out.arff")
    assert mlbalance.read("out.arff").label_names == ["é", "b"]
    Path("out.arff").write_text(Path("out.arff").read_text("cp1252"), "utf-8")
    assert mlbalance.read("out.arff").label_names == ["é", "b"]


def test_a_key_that_no_row_of_a_part_has_does_not_void_the_record():
    rows = [{"x": row, "t": "a|b"} for row in range(7)] + [{"x": 7, "t": "a", "note": "rare"}]
    run("split", "--tags=t", saved(json.dumps(rows), "in.json"), "parts")
    assert sum(len(mlbalance.read(path)) for path in Path("parts").glob("*.json")) == 8


def test_dropped_lists_and_numbers_keep_their_names():
    saved('x,t\n1,"[1,0,0]"\n2,"[0,1,1]"\n')
    saved("2 1 3\n0 0:1\n1,2 0:2\n", "in.svm")
    for source, options in ("in.csv", ["--tags=t"]), ("in.svm", []):
        out = source.replace("in", "out")
        assert (
            "move down" in run("convert", "--strict", "--drop-label=1", *options, source, out).out
        )
        assert tags_of(mlbalance.read(out)) == [["0"], ["2"]]


def test_a_flag_that_names_other_labels_wins_and_the_rest_still_holds():
    run("mlros", *REVIEWS, "more.csv")
    data = mlbalance.read("more.csv", tags="channel")
    assert data.label_names == sorted(set(pd.read_csv("more.csv").channel))
    assert data.schema.oversampled


def test_an_edited_xml_wins_but_another_files_does_not():
    run("convert", "in.arff", "out.csv")
    Path("out.xml").write_text('<labels><label name="snow"/><label name="city"/></labels>')
    assert mlbalance.read("out.csv").label_names == ["city", "snow"]
    run("convert", "--label-columns=city,sunset", "out.csv", "two.csv")
    run("convert", "in.arff", "two.arff")
    assert mlbalance.read("two.csv").label_names == ["city", "sunset"]


def test_an_edited_count_wins():
    run("convert", "in.arff", "alone.arff")
    Path("alone.xml").unlink()
    Path("in.xml").unlink()
    Path("alone.arff").write_text(Path("alone.arff").read_text().replace("-C -6", "-C -2"))
    assert len(mlbalance.read("alone.arff").label_names) == 2


def test_scattered_labels_are_found_without_their_xml():
    run("convert", "--label-columns=outdoor,snow", "in.arff", "out.arff")
    ran = process("stats", "--json", "-", input=Path("out.arff").read_text())
    assert [label["name"] for label in ran.json["labels"]] == ["outdoor", "snow"]


def test_a_record_outlives_edited_rows_but_not_other_columns():
    run("mlros", *REVIEWS, "out.csv")
    frame = pd.read_csv("out.csv")
    frame.loc[0, "topics"] = "aaa"
    frame[frame.columns[::-1]].to_csv("out.csv", index=False, sep=";")
    assert mlbalance.read("out.csv").label_names[-1] == "aaa"
    frame.drop(columns="days").to_csv("out.csv", index=False)
    cli("stats", "out.csv").refused("cannot tell which columns are labels")
    assert "record" not in run("split", "--no-group", "--tags=topics", "out.csv", "parts").out


@pytest.mark.parametrize(
    ("format", "text", "options", "names"),
    [
        ("libsvm", "0 1:1\n1 2:1\n", {}, ["0", "1"]),
        ("libsvm", "0 1:1\n9 6:1\n", {}, ["0", "9"]),
        ("fasttext", "__label__new words\n", {"format": "fasttext"}, ["new"]),
        ("coco", '[{"x": 1, "t": ["a"]}]', {}, ["a"]),
    ],
)
def test_another_file_under_the_same_name_is_read_as_before(format, text, options, names):
    path = written(format, "mlros", *REVIEWS)
    path.write_text(text)
    data = mlbalance.read(path, **options)
    assert (data.label_names, data.schema.oversampled) == (names, False)


def test_a_header_that_was_added_is_no_row():
    run("convert", "--no-header", "--tags=2", saved("one,a\ntwo,b\n"), "out.csv")
    saved("text,tags\none,a\ntwo,b\n", "out.csv")
    cli("stats", "out.csv").refused("cannot tell which columns are labels")


@pytest.mark.parametrize(
    "change",
    [
        "",
        '{"version": 1',
        "[1]",
        {"version": None},
        {"labels": "ab"},
        {"labels": []},
        {"labels": ["a", "a"]},
        {"written_as": ["0"]},
        {"parents": {"value": "quality", "quality": "value"}},
        {"parents": {"value": "nothing"}},
        {"rows_added": "no"},
        {"column_types": {"stars": "date"}},
        {"options": {"labels": "in.xml"}},
        {"options": {"tags": "topics"}},
        {"options": {"format": "pickle"}},
        {"place": "elsewhere"},
    ],
)
def test_a_damaged_record_is_one_error_that_names_it(change):
    run("convert", *REVIEWS, "out.csv")
    path = record_path("out.csv")
    is_text = isinstance(change, str)
    path.write_text(change if is_text else json.dumps(json.loads(path.read_text()) | change))
    cli("stats", "--tags=topics", "out.csv").refused(".out.csv.mlbalance", "damaged", "delete")
    run("convert", *REVIEWS, "out.csv")
    run("stats", "out.csv")


@pytest.mark.parametrize("format", ["arff", "csv", "parquet"])
def test_a_later_versions_record_is_one_error_that_names_it(format, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("mlbalance.formats.record.VERSION", 2)
        path = written(format, "convert", *REVIEWS)
    cli("stats", path).refused("the record", path.name, "version 2", "upgrade")


def test_an_error_in_reading_names_the_record():
    run("convert", "--column-type=stars=number", *REVIEWS, "out.csv")
    pd.read_csv("out.csv").assign(stars="many").to_csv("out.csv", index=False)
    cli("stats", "out.csv").refused("'many'", ".out.csv.mlbalance")


def test_nothing_is_written_beside_an_input_or_for_a_stream(folder):
    shutil.copy(SAMPLES / "reviews.csv", "in.csv")
    before = snapshot(folder)
    assert process("mlros", "--tags=topics", "in.csv", "-").status == 0
    assert snapshot(folder) == before


@pytest.mark.parametrize("failing", range(2))
def test_a_failed_run_leaves_the_old_file_with_its_old_record(folder, monkeypatch, failing):
    run("convert", *REVIEWS, "out.csv")
    before, real, calls = snapshot(folder), Path.replace, []

    def replace(*arguments):
        calls.append(arguments)
        if len(calls) == failing + 1:
            raise OSError(5, "Input/output error")
        return real(*arguments)

    monkeypatch.setattr(Path, "replace", replace)
    cli("mlros", *REVIEWS, "out.csv").refused("cannot write")
    assert snapshot(folder) == before


@posix_only
def test_a_record_is_found_through_a_link():
    Path("store").mkdir()
    Path("link.csv").symlink_to("store/real.csv")
    run("convert", *REVIEWS, "link.csv")
    assert len(mlbalance.read("link.csv")) == len(mlbalance.read("store/real.csv")) == 400
    run("convert", *REVIEWS, "annexed.csv")
    Path("annexed.csv").rename("store/object")
    Path("annexed.csv").symlink_to("store/object")
    assert len(mlbalance.read("annexed.csv")) == 400


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_arrow_reads_a_folder_of_parts_as_before(format):
    run("split", "--folds=3", "--to", format, *REVIEWS, "parts")
    table = pyarrow.dataset.dataset("parts", format=format).to_table()
    assert (len(table), table.schema.metadata) == (400, None)


def test_a_folder_of_parquet_parts_has_added_rows_if_one_has():
    Path("parts").mkdir()
    run("convert", *REVIEWS, "parts/1.parquet")
    assert not mlbalance.read("parts").schema.oversampled
    run("mlros", *REVIEWS, "parts/2.parquet")
    assert mlbalance.read("parts").schema.oversampled


def test_a_streamed_file_passes_its_record_on(monkeypatch):
    run("split", "--group=days", "--to=parquet", *REVIEWS, "parts")
    monkeypatch.setattr("mlbalance.formats.tables.parquet.LARGEST_LOADED", 0)
    for format in "parquet", "csv":
        assert (
            "stay on disk"
            in run("split", "--to", format, "parts/reviews-train.parquet", format).out
        )
        first, second = (mlbalance.read(p) for p in Path(format).glob(f"*.{format}"))
        days = first.column_of("days")
        assert first.schema.roles.group == "days"
        assert not set(first.X[:, days]) & set(second.X[:, days])
    assert b"mlbalance" in pq.read_metadata("parts/reviews-train.parquet").metadata


# Weights


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_our_weights_are_known_by_the_record_alone(format):
    source = CASES / "weights-dense/data.arff"
    Path("own.csv").write_text("x,t,weight\n1,a,0.5\n2,a,70\n3,b,3\n4,a,0.9\n")
    assert mlbalance.read(written(format, "convert", source)).weights.tolist() == (
        mlbalance.read(source).weights.tolist()
    )
    own = mlbalance.read(written(format, "convert", "--tags=t", "own.csv", name="mine"))
    assert (own.weights, own.kinds[-1]) == (None, Kind.NUMERIC)
    both = mlbalance.read(written(format, "weights", "--tags=t", "own.csv", name="both"))
    assert (both.schema.weight_column, both.kinds[1]) == ("weight_2", Kind.NUMERIC)


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet", "coco"])
def test_new_weights_replace_the_recorded_ones(format):
    once = written(format, "weights", *REVIEWS)
    first, second = map(mlbalance.read, [once, written(format, "weights", once, name="twice")])
    assert second.feature_names == first.feature_names
    np.testing.assert_allclose(second.weights, first.weights**2 / (first.weights**2).mean())


def test_weights_stay_weights_when_the_labels_no_longer_decide_them():
    run("weights", *REVIEWS, "weighted.csv")
    run("remedial", "weighted.csv", "out.csv")
    frame = pd.read_csv("out.csv")
    frame[frame.columns[::-1]].to_csv("out.csv", index=False)
    np.testing.assert_allclose(mlbalance.read("out.csv").weights, frame.weight)
    assert mlbalance.read("out.csv", column_type="weight=number").weights is None
    forget(Path("out.csv"))
    assert mlbalance.read("out.csv", tags="topics").weights is None


# What a conversion must not hide


def censored():
    rows = (
        f"{'<0.5' if row == 7 else row / 4},{row % 7},{row % 2},{row % 3 // 2}\n"
        for row in range(40)
    )
    return "--label-columns=a..b", saved("crp,alt,a,b\n" + "".join(rows))


@pytest.mark.parametrize("format", ["arff", "json", "jsonl", "parquet", "libsvm", "coco"])
@pytest.mark.parametrize("command", ["convert", "split", "mlros", "weights"])
def test_an_unclear_column_is_not_made_text(folder, command, format):
    cli(command, *censored(), "out", "--to", format).refused("line 9", "'<0.5'", "crp=passthrough")
    assert not list(folder.glob("out*"))


def test_an_unclear_column_stays_unclear_until_the_user_settles_it():
    run("convert", *censored(), "out.tsv")
    cli("evaluate", "out.tsv").refused("'<0.5'")
    with pytest.warns(mlbalance.MLBalanceWarning, match="<0.5"):
        data = mlbalance.read("out.tsv")
    mlbalance.write(data, "python.csv")
    cli("evaluate", "python.csv").refused("'<0.5'")
    with pytest.raises(mlbalance.DataError, match=r"<0\.5"):
        mlbalance.write(data, "python.arff")
    run("convert", "--column-type=crp=passthrough", "out.tsv", "settled.arff")
    run("smote", "--ignore=crp", "out.tsv", "ignored.arff")


def test_a_feature_is_not_made_a_string_of_arff():
    cells = [f"{major}.{minor}" for major in range(1, 9) for minor in range(1, 12)]
    saved("v,t\n" + "".join(f"{cell},a\n" for cell in cells))
    cli("convert", "--tags=t", "in.csv", "out.arff").refused("1.10", "'v=number'")
    assert kinds_of(written("parquet", "convert", "--tags=t", "in.csv")) == {"v": "numeric"}


def test_a_line_for_each_tag_is_not_made_a_row():
    saved("item_id,t\n" + "".join(f"m{row // 2},{'abc'[row % 3]}\n" for row in range(60)))
    cli("convert", "--tags=t", "in.csv", "out.arff").refused("--merge-by")
    run("convert", "--tags=t", "--merge-by=item_id", "in.csv", "out.arff")


def test_libsvm_files_that_were_converted_apart_are_matched_or_refused():
    def converted(name, colours, tags):
        rows = (
            f"{row}.5,{colours[row % len(colours)]},{tags[row % len(tags)]}\n" for row in range(24)
        )
        run("convert", "--tags=t", saved("x,colour,t\n" + "".join(rows)), name)
        return name

    def counts(test):
        options = "--no-baselines", "--method=none", "--jobs=1", "--no-group-duplicates", "--json"
        ran = cli("evaluate", *options, "train.svm", "--test", test)
        return (
            ran if ran.status else {n["name"]: n["count"] for n in ran.json["results"][0]["labels"]}
        )

    converted("train.svm", "rgb", ["art", "news", "sport"])
    assert counts(converted("tags.svm", "rgb", ["news", "sport", "sport"])) == {
        "art": 0,
        "news": 8,
        "sport": 16,
    }
    counts(converted("colours.svm", "rgy", ["news"])).refused("numbered differently", "record")
