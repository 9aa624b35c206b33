"""The shapes in which tables hold labels, and the help given when nothing names them."""

import csv
import io
import json
import re
import shlex

import numpy as np
import pytest

import mlbalance
from mlbalance.core.schema import Kind
from tests.formats.tables.support import rewritten, saved, tags_of
from tests.support import cli


def table(folder, *rows, name="in.csv"):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return saved(folder, text.getvalue(), name)


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))[1:]


# Both tags, the common one, the rare one, and none.
CELLS = [
    ("Big cats|Birds", "Big cats", "Birds", ""),
    ("Big cats;Birds", "Big cats", "Birds", ""),
    ("Big cats, Birds", "Big cats", "Birds", ""),
    ('["Big cats", "Birds"]', '["Big cats"]', '["Birds"]', "[]"),
    ("['Big cats', 'Birds']", "['Big cats']", "['Birds']", "[]"),
    ("['Big cats' 'Birds']", "['Big cats']", "['Birds']", ""),
    ('c("Big cats", "Birds")', 'c("Big cats")', 'c("Birds")', "character(0)"),
    ("'Big cats','Birds'", "'Big cats'", "'Birds'", ""),
    ("Big cats|Birds", "Big cats", "Birds", "NA"),
    ("Big cats;Birds", "Big cats", "Birds", "\\N"),
    ("<Big cats><Birds>", "<Big cats>", "<Birds>", ""),
    ("[Big cats, Birds]", "[Big cats]", "[Birds]", "[]"),
    ("{'Big cats', 'Birds'}", "{'Big cats'}", "{'Birds'}", "set()"),
    ('{"Big cats": 1, "Birds": 1}', '{"Big cats": 1}', '{"Birds": 1}', "{}"),
    (
        '{"Big cats": 1, "Birds": 1}',
        '{"Big cats": 1, "Birds": 0}',
        '{"Big cats": 0, "Birds": 1}',
        "",
    ),
]


@pytest.mark.parametrize(("both", "common", "rare", "none"), CELLS)
def test_tags_are_read_and_a_new_row_spells_them_alike(tmp_path, both, common, rare, none):
    path = table(tmp_path, ["x", "t"], [1, both], [2, common], [3, common], [4, none])
    expected = [["Big cats", "Birds"], ["Big cats"], ["Big cats"], []]
    assert tags_of(mlbalance.read(path, tags="t")) == expected
    assert sorted(rows_of(rewritten(path, "remedial", "--tags", "t"))) == sorted(
        [["1", common], ["1", rare], ["2", common], ["3", common], ["4", none]]
    )


@pytest.mark.parametrize(
    ("cell", "tags"),
    [
        (" b | a |b|", ["a", "b"]),
        ("27,4", ["4", "27"]),
        ("[27  4]", ["4", "27"]),
        ("""["Children's", 'a, b']""", ["Children's", "a, b"]),
        ("('a',)", ["a"]),
        ("[np.str_('a'), np.str_('np.x(b)'), np.int64(3)]", ["3", "a", "np.x(b)"]),
        ("[u'a', u'b, u']", ["a", "b, u"]),
        ("['a', nan, None]", ["a"]),
        ("[007, 1st, None of these]", ["007", "1st", "None of these"]),
    ],
)
def test_one_cell(tmp_path, cell, tags):
    assert tags_of(mlbalance.read(table(tmp_path, ["x", "t"], [1, cell]), tags="t")) == [tags]


@pytest.mark.parametrize(
    "form", ["[0, 1, 0]", "[0 1 0]", "[False, True, False]", "[False True False]", "0,1,0", "0|1|0"]
)
def test_a_value_for_each_label_is_not_taken_for_tags(tmp_path, form):
    no, between, yes = re.match(r"\[?(\w+)(\W+)(\w+)", form).groups()

    def cell(bits):
        text = between.join(yes if bit == "1" else no for bit in bits)
        return f"[{text}]" if form[0] == "[" else text

    path = tagged(tmp_path, *map(cell, ["101", "100", "100", "011"]), "")
    assert tags_of(mlbalance.read(path, tags="t")) == [["0", "2"], ["0"], ["0"], ["1", "2"], []]
    text = rewritten(path, "convert", "--tags", "t", "--drop-label", "1")
    assert [row[1] for row in rows_of(text)] == [*map(cell, ["11", "10", "10", "01", "00"])]


@pytest.mark.parametrize("odd", [-1, 0.5])
def test_another_value_in_such_a_list_needs_a_meaning(tmp_path, odd):
    records = [{"x": 1, "t": [1, 0, 0]}, {"x": 2, "t": [0, odd, 1]}]
    path = saved(tmp_path, "\n".join(map(json.dumps, records)), "in.jsonl")
    cli("stats", path, "--tags", "t").refused("line 2", f"'{odd}'", "--label-value")
    assert tags_of(mlbalance.read(path, tags="t", label_value={odd: 1})) == [["0"], ["1", "2"]]


def tagged(folder, *cells):
    return table(folder, ["x", "t"], *enumerate(cells))


def test_r_writes_one_tag_without_a_vector(tmp_path):
    path = tagged(tmp_path, 'c("a, b", "c")', "d e", '"c"', "NA")
    assert tags_of(mlbalance.read(path, tags="t")) == [["a, b", "c"], ["d e"], ["c"], []]


@pytest.mark.parametrize(
    "cells",
    [
        ("NA", "EU|NA"),
        ("NA", "EU|AS", ""),
        ("null", "nan", "java|r"),
        ("None", "rash|fever"),
        ("NA", "EU"),
    ],
)
def test_a_word_for_missing_stays_where_it_may_be_a_tag(tmp_path, cells):
    assert tags_of(mlbalance.read(tagged(tmp_path, *cells), tags="t"))[0] == [cells[0]]


def test_label_value_says_whether_a_whole_cell_is_a_tag(tmp_path):
    path = tagged(tmp_path, "NA", "No Finding", "Mass|Edema")
    assert "with 'NA' for none" in cli("stats", path, "--tags", "t").out
    data = mlbalance.read(path, tags="t", label_value=["NA=1", "No Finding=0"])
    assert tags_of(data) == [["NA"], [], ["Edema", "Mass"]]
    cli("stats", path, "--tags", "t", "--label-value", "NA=?").refused("cannot be unknown")


def test_a_row_that_loses_its_tags_gets_the_files_word_for_none(tmp_path):
    path = tagged(tmp_path, "NA", "a|b", "b")
    text = rewritten(path, "convert", "--tags", "t", "--drop-label", "b")
    assert [row[1] for row in rows_of(text)] == ["NA", "a", "NA"]


@pytest.mark.parametrize("tag", ["NA", "'a'", "<a>", 'c("a")'])
def test_a_tag_that_looks_like_a_notation_survives_conversion(tmp_path, tag):
    for lists in ([[tag], ["p", "q"]], [[tag], [tag]]):
        path = saved(tmp_path, "".join(json.dumps({"x": 1, "t": t}) for t in lists), "in.jsonl")
        rewritten(path, "convert", name="out.csv")
        assert tags_of(mlbalance.read(tmp_path / "out.csv", tags="t")) == lists


@pytest.mark.parametrize(
    ("cell", "tags"),
    [
        ("Neoplasms (benign, malignant)", ["Neoplasms (benign, malignant)"]),
        ("[Bug]|[UI]", ["[Bug]", "[UI]"]),
    ],
)
def test_a_tag_that_was_cut_in_two_is_refused(tmp_path, cell, tags):
    path = tagged(tmp_path, cell, "[Docs]")
    cli("stats", path, "--tags", "t").refused("--tag-separator")
    assert tags_of(mlbalance.read(path, tags="t", tag_separator="|")) == [tags, ["[Docs]"]]


def test_columns_that_repeat_the_tags_are_no_features(tmp_path):
    path = table(tmp_path, ["t", "a", "c"], ["a|b", 1, 0], ["b|c", 0, 1], ["a", 1, 1])
    assert mlbalance.read(path, tags="t").kinds.tolist() == [Kind.PASSTHROUGH, Kind.INTEGER]


def test_brackets_around_one_tag_make_no_list(tmp_path):
    path = table(tmp_path, ["x", "t"], [1, "(no genres listed)"], [2, "War|Drama"], [3, "War"])
    assert mlbalance.read(path, tags="t").label_names == ["(no genres listed)", "Drama", "War"]


@pytest.mark.parametrize(
    ("cell", "separator", "tags"),
    [
        ("haze primary", " ", ["haze", "primary"]),
        ("Rats, Wistar|Mice", "|", ["Mice", "Rats, Wistar"]),
    ],
)
def test_a_separator_is_not_guessed_between_two_readings(tmp_path, cell, separator, tags):
    path = table(tmp_path, ["x", "t"], [1, "one"], [2, cell])
    cli("stats", path, "--tags", "t").refused("line 3", cell, f"--tag-separator '{separator}'")
    assert tags_of(mlbalance.read(path, tags="t", tag_separator=separator))[1] == tags


def test_a_separator_within_quotes_cuts_no_list(tmp_path):
    path = tagged(tmp_path, '["a|b", "c"]')
    assert tags_of(mlbalance.read(path, tags="t", tag_separator="|")) == [["a|b", "c"]]


def test_an_unusual_separator_is_not_overlooked(tmp_path):
    path = table(tmp_path, ["x", "t"], [1, "rock"], [2, "pop"], [3, "rock/pop"], [4, "AC/DC"])
    cli("stats", path, "--tags", "t").refused("line 4", "--tag-separator /")


def test_a_list_of_records_is_not_cut_into_tags(tmp_path):
    path = table(tmp_path, ["x", "t"], [1, "[{'id': 16, 'name': 'Animation'}]"])
    cli("stats", path, "--tags", "t").refused("line 2", "--tags 't.name'")


def test_a_list_that_was_cut_short(tmp_path):
    path = table(tmp_path, ["x", "t"], [1, "['a']"], [2, "['b']"], [3, "['a', 'b"])
    cli("stats", path, "--tags", "t").refused("line 4", "column 't'", "not a list")
    path = tagged(tmp_path, "[0 1 0]", "[0 0 0 ... 0 1 0]")
    cli("stats", path, "--tags", "t").refused("line 3", "whole")


def test_two_labels_as_lists_are_not_both_in_every_row(tmp_path):
    assert tags_of(mlbalance.read(tagged(tmp_path, "[0, 1]", "[1, 0]"), tags="t")) == [["1"], ["0"]]


@pytest.mark.parametrize(
    ("no", "yes", "options"),
    [
        ("0", "1", []),
        ("0.0", "1.0", []),
        ("FALSE", "TRUE", []),
        ("no", "Yes", []),
        ("-1", "1", ["--label-value", "-1=0"]),
        ("-1.0", "1.0", ["--label-value", "-1=0"]),
        ("", "x", ["--label-value", "=0", "--label-value", "X=1"]),
    ],
)
def test_a_new_row_spells_label_columns_as_the_file_does(tmp_path, no, yes, options):
    path = table(tmp_path, ["a", "x", "b"], [yes, 1, yes], [yes, 2, no], [yes, 3, no])
    text = rewritten(path, "remedial", "--label-columns", "a", "--label-columns", "b", *options)
    assert sorted(rows_of(text)) == sorted(
        [[yes, "1", no], [no, "1", yes], [yes, "2", no], [yes, "3", no]]
    )


def test_minus_one_is_never_given_a_meaning_unasked(tmp_path):
    path = table(tmp_path, ["x", "a", "b"], [1, "1.0", ""], [2, "0.0", "-1.0"], [3, "", "1.0"])
    cli("stats", path, "--label-count", -2).refused("line 3", "'b'", "'-1.0'", "--label-value")
    data = mlbalance.read(path, label_count=-2, label_value={-1: "?", "": 0})
    np.testing.assert_array_equal(data.Y, [[1, 0], [0, np.nan], [0, 1]])
    cli("stats", path, "--label-value", "-1=2").refused("TEXT=0", status=2)


@pytest.mark.parametrize(
    ("specs", "names"),
    [
        (["NR-*"], ["NR-AR", "NR-ER"]),
        (["NR-ER..a[1], b"], ["NR-ER", "SR..p53", "a[1], b"]),
        (["a[1], b", "SR..p53"], ["SR..p53", "a[1], b"]),
        (["NR-ER,NR-AR"], ["NR-AR", "NR-ER"]),
    ],
)
def test_naming_label_columns(tmp_path, specs, names):
    path = table(tmp_path, ["NR-AR", "NR-ER", "SR..p53", "a[1], b"], [1, 0, 1, 0])
    assert mlbalance.read(path, label_columns=specs).label_names == names
    cli("convert", path, tmp_path / "all.arff", "--label-columns", "*")
    assert mlbalance.read(tmp_path / "all.arff", label_columns=specs).label_names == names


def test_two_sources_of_labels_are_refused(tmp_path):
    cli("stats", "x.csv", "--tags", "t", "--label-columns", "a").refused("not both", status=2)
    with pytest.raises(mlbalance.ParameterError, match="label_columns or tags"):
        mlbalance.read("x.csv", tags="t", label_columns="a")


def test_the_xml_of_a_converted_file_does_not_mislead_its_source(tmp_path):
    path = saved(tmp_path, '{"x": 1, "t": ["a", "x"]}\n{"x": 2, "t": ["b"]}\n', "in.jsonl")
    assert "feature_x" in rewritten(path, "convert", name="in.arff")
    assert mlbalance.read(path).label_names == ["a", "b", "x"]


rng = np.random.default_rng(0)
WORDS = ["haze", "road", "water", "cloudy", "primary"]


def some(separator, words=WORDS):
    return separator.join(rng.choice(words, rng.integers(1, 4), replace=False))


def flags(*values, count=3):
    return rng.choice(values, count).tolist()


FIRST_TRIES = {
    "--tags genres": (
        ["movieId", "title", "genres"],
        lambda at: [at, f"Film, The ({at})", some("|")],
    ),
    "--tags t --tag-separator ' '": (["image", "t"], lambda at: [f"train_{at}", some(" ")]),
    "--tags terms": (["summary", "terms"], lambda at: [f"We show {at}", str(some("|").split("|"))]),
    "--tags cats": (["text", "cats"], lambda at: [at, json.dumps({"a": at % 2, "b": 1})]),
    "--no-header --tags 2": (None, lambda at: [f"Text {at}", some(",", list("01234")), f"e{at}"]),
    "--label-columns NR-AR..SR-p53": (
        ["male", "age", "NR-AR", "NR-ER", "SR-p53", "smiles"],
        lambda at: [at % 2, at, *flags("0", "1", ""), "C" * at],
    ),
    "--label-columns Bald..Young --label-value -1=0": (
        ["image_id", "Bald", "Male", "Young"],
        lambda at: [f"{at}.jpg", *flags("-1", "1")],
    ),
    "--label-columns 'No Finding..Edema' --label-value '-1=?'": (
        ["Path", "No Finding", "Lung Opacity", "Edema"],
        lambda at: [f"p/{at}.jpg", *flags("-1.0", "0.0", "1.0", "")],
    ),
    "--label-columns Class1..Class2 --label-value n=0 --label-value y=1": (
        ["x", "Class1", "Class2"],
        lambda at: [at / 7, *flags("Y", "N", count=2)],
    ),
    "--no-header --label-columns 2..3": (None, lambda at: [at / 7, at % 2, 1 - at % 2]),
}


@pytest.mark.parametrize("options", FIRST_TRIES)
def test_the_first_try_shows_a_command_that_works(tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    header, row = FIRST_TRIES[options]
    table(tmp_path, *[header] * bool(header), *map(row, range(60)))
    ran = cli("stats", "in.csv")
    ran.refused("likely")
    assert ran.err.endswith(f"run: mlbalance stats in.csv {options}\n")
    assert cli("stats", "in.csv", *shlex.split(options), "--json").json["instances"] == 60


def test_python_is_shown_keywords(tmp_path):
    path = table(tmp_path, ["x", "a", "b"], [5, 1, -1], [7, -1, 1])
    with pytest.raises(mlbalance.DataError, match=r"label_columns=\['a..b'\], label_value=\['-1=0"):
        mlbalance.read(path)


def test_with_no_likely_column_both_flags_are_named(tmp_path):
    cli("stats", table(tmp_path, ["x"], [5], [7])).refused("'x'", "--label-columns", "--tags")


@pytest.mark.parametrize(
    ("cells", "tags"),
    [
        (["[a, NULL]", "{NULL,b}", '[c, "NULL"]'], [["a"], ["b"], ["NULL", "c"]]),
        (["[1.10, 1.1]", "[250.0 250.00]"], [["1.1", "1.10"], ["250.0", "250.00"]]),
        (["[038.9, 401.9]", "[401.9]"], [["038.9", "401.9"], ["401.9"]]),
        (["[3.0, 12.0]", "[3.]"], [["3", "12"], ["3"]]),
    ],
)
def test_the_items_of_an_unquoted_list_are_tags_as_they_were_typed(tmp_path, cells, tags):
    assert tags_of(mlbalance.read(tagged(tmp_path, *cells), tags="t")) == tags


def test_a_relabelled_row_keeps_the_digits_of_its_tags(tmp_path):
    path = tagged(tmp_path, "[1.10, 2.50, 1.1]", "[1.1]")
    text = rewritten(path, "convert", "--tags", "t", "--drop-label", "2.50")
    assert rows_of(text)[0][1] == "[1.10, 1.1]"


@pytest.mark.parametrize(
    ("lists", "options", "advice", "counts"),
    [
        ([[0, 1, 2], [1, 0]], ["--drop-label", "2"], "t=category", [2, 2]),
        ([[0, 1], [1, 0], [1, 0]], None, "t=number", None),
        ([[0, 1], [1, 0]] * 12 + [[2]], None, "t=category", None),
    ],
)
def test_an_output_whose_lists_would_be_misread_is_refused_until_they_have_a_type(
    tmp_path, lists, options, advice, counts
):
    path = saved(tmp_path, json.dumps([{"x": 1, "t": each} for each in lists]), "in.json")
    if options:
        command, outputs = ["convert", path, tmp_path / "out.json", *options], ["out.json"]
    else:
        command, outputs = ["split", path, tmp_path], ["in-train.json", "in-test.json"]
    cli(*command).refused(f"--column-type '{advice}'")
    assert cli(*command, "--column-type", advice).status == 0
    found = [mlbalance.read(tmp_path / name, column_type=advice) for name in outputs]
    expected = counts or mlbalance.read(path).Y.sum(axis=0)[:2].tolist()
    assert sum(data.Y.sum(axis=0)[:2] for data in found).tolist() == expected


def test_absent_keys_are_unknown_without_being_listed(tmp_path):
    objects = [{"a": 1, "b": 0}, {"c": 1, "a": None}, {}, {"a": 0, "b": 1, "c": 0}]
    path = saved(tmp_path, json.dumps([{"x": 1, "t": each} for each in objects]), "in.json")
    data = mlbalance.read(path, tags="t")
    assert (data.unknown.counts.tolist(), data.complete.tolist()) == ([1, 1, 1], [2, 3])
    assert "listed" not in vars(data.unknown)
    nan = np.nan
    np.testing.assert_array_equal(data.Y, [[1, 0, nan], [nan, nan, 1], [0, 0, 0], [0, 1, 0]])
    text = rewritten(path, "convert", "--tags", "t", "--drop-label", "a", name="out.csv")
    assert text == "x,b,c\n1,0,\n1,,1\n1,0,0\n1,1,0\n"
    present = mlbalance.read(path, tags="t", label_value="=1").Y
    np.testing.assert_array_equal(present, np.nan_to_num(data.Y, nan=1))
