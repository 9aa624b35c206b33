import csv
import io
import json

import numpy as np
import pytest

import mlbalance
from tests.formats.tables.support import kinds_of, rewritten, saved, tags_of
from tests.support import SAMPLES, cli

CLEAN = 'x,size,note,tags\n1.5,big,"p, q",a|b\n2,big,r,a\n,small,s,\n4.25,small,t,b\n'
ALIKE = {
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "a title": "Export of May\n" + CLEAN,
    "a padded title and a blank line": "Export of May,,,\n,,,\n" + CLEAN,
    "a title of two cells": "Export,May\n" + CLEAN,
    "CR": CLEAN.replace("\n", "\r"),
    "blank lines and empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n \n"),
    "no final line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t").replace("p\t q", "p, q"),
    "semicolons": CLEAN.replace(",", ";").replace('"p; q"', "p, q"),
    "decimal commas": CLEAN.replace(",", ";").replace('"p; q"', "p, q").replace(".", ","),
    "spaces after commas": CLEAN.replace(",", ", ").replace("p,  q", "p, q"),
    "but not before a quote": CLEAN.replace(",", ", ").replace(' "p,  q', '"p, q'),
    "spaces in the header": CLEAN.replace("x,size,note,tags", " x ,size , note,tags "),
    "a delimiter ending the header": CLEAN.replace("tags\n", "tags,\n"),
    "a delimiter ending every line": CLEAN.replace("\n", ",\n"),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"')
    .replace("4.25", '"4,25"')
    .replace("2,big", '"2,0",big'),
    "quoted numbers": CLEAN.replace("1.5", '"1.5"'),
    "padded cells": CLEAN.replace("2,big", " 2 ,big "),
    "R's NA": CLEAN.replace("\n,small", "\nNA,small"),
}


@pytest.mark.parametrize("how", ["clean", *ALIKE])
def test_a_file_as_people_save_it(tmp_path, how):
    data = mlbalance.read(saved(tmp_path, ALIKE.get(how, CLEAN)), tags="tags")
    assert data.feature_names == ["x", "size", "note"]
    np.testing.assert_array_equal(data.X[:, :2], [[1.5, 0], [2, 0], [np.nan, 1], [4.25, 1]])
    assert list(data.texts[2]) == ["p, q", "r", "s", "t"]
    assert tags_of(data) == [["a", "b"], ["a"], [], ["b"]]


@pytest.mark.parametrize("how", ALIKE)
def test_new_rows_in_such_a_file_read_back(tmp_path, how):
    path = saved(tmp_path, ALIKE[how])
    expected = mlbalance.MLSOL(percentage=200).resample(mlbalance.read(path, tags="tags")).dataset()
    rewritten(path, "mlsol", "--percentage", 200, "--tags", "tags")
    found = mlbalance.read(tmp_path / "out.csv", tags="tags")
    assert len(found) == 12
    np.testing.assert_array_equal(found.X[:, :2], expected.X[:, :2])
    assert tags_of(found) == tags_of(expected)


BAD = {
    "a short row": (CLEAN + '1,big,"two\nlines",a\n1,big\n', "line 8", "2 values", "4 columns"),
    "bare decimal commas": (CLEAN.replace("4.25", "4,25"), "line 5", "decimal comma"),
    "R's unnamed row names": ('"x"\t"tags"\n"1"\t5\t"a"\n', "line 2", "row names"),
    "a repeated name": (CLEAN.replace("size", "x"), "line 1", "'x'", "rename"),
    "a repeated header": (CLEAN + CLEAN, "line 6", "header is repeated"),
    "an open quote": (CLEAN.replace(",t,", ',"t,'), "line 5", "quote"),
    "a quote closed rows later": ('x,note,tags\n1,"p,a\n2,"q",b\n', "line 2", "quote"),
    "only a header": ("x,tags\n", "no rows"),
    "UTF-16": (CLEAN.encode("utf-16"), "--encoding"),
    "a workbook": (b"PK\x03\x04\x14\x00", "workbook", "CSV"),
    "a misspelt column": (CLEAN.replace("tags", "Tags"), "did you mean 'Tags'"),
    "no tags": ("x,tags\n1,\n", "no tag"),
    "one endless line": ("x" * 2**20, "no rows"),
}


@pytest.mark.parametrize("fault", BAD)
def test_a_fault_is_named(tmp_path, fault):
    content, *mentions = BAD[fault]
    cli("stats", saved(tmp_path, content), "--tags", "tags").refused("in.csv", *mentions)


def test_a_workbook_is_known_by_its_suffix(tmp_path):
    cli("stats", saved(tmp_path, "", "in.xlsx")).refused("workbook", "CSV")


def test_kept_rows_and_copies_have_the_cells_that_were_typed(tmp_path):
    rare = '007,1.50,1234567890123456789,"two\r\nlines ""q""",café,b\r\n'
    content = 'code, x ,big,"text",word,tags\r\n' + '008,+2.,1,"plain",=1+1,a\r\n' * 3 + rare
    text = rewritten(saved(tmp_path, content), "lpros", "--tags", "tags")
    assert list(csv.reader(io.StringIO(text))) == list(csv.reader(io.StringIO(content + rare)))
    assert text.endswith(rare * 2)


def test_a_skipped_title_is_reported_and_the_lines_keep_their_numbers(tmp_path):
    assert "title above line 2" in cli("stats", saved(tmp_path, f"May\n{CLEAN}"), "--tags=tags").out
    cli("stats", saved(tmp_path, f"May\n{CLEAN}1,big\n"), "--tags=tags").refused("line 7")
    cli("stats", saved(tmp_path, f"May,,,\n{CLEAN}"), "--label-count=1").refused("line 1", "title")


@pytest.mark.parametrize(
    "title", ["May\n", "By topic, May\n\n", '"Two\nlines",\n', "sep=,\nMay,\n,\n"]
)
def test_a_title_above_a_table_of_texts(tmp_path, title):
    data = mlbalance.read(saved(tmp_path, f"{title}text,tags\ngoal,a\nvote,b\n"), tags="tags")
    assert list(data.texts[0]) == ["goal", "vote"]


@pytest.mark.parametrize(
    "content",
    [
        "id,text,topics\n1,vote,news\n2,match,sport\n3,rain,weather\n",
        ",text,topics\n0,match,sport\n1,rain,weather\n",
        "text,topics\nmatch,sport\nrain,weather\n",
        "text,topics\n\nmatch,sport\n\nrain,weather\n",
        "text,topics\ngoal,news|sport\nrain,weather\n",
    ],
)
def test_a_row_with_a_tag_of_that_name_is_no_header(tmp_path, content):
    cli("stats", saved(tmp_path, content), "--tags=sport").refused("no column 'sport'")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.csv", '"Price\n(EUR)",qty,tags\n1.5,2,a\n2.5,3,a|b\n'),
        ("in.csv", 'id,"Price\n(EUR)",tags\n1,1.5,a\n2,2.5,a|b\n'),
        ("in.csv", "x,tags\n1, a\n2, a|b\n"),
        ("in.csv", "x, tags\n1, a\n2, a|b\n"),
        ("in.tsv", 'text\ttags\n"Great movie"\ta\na 5" disk\ta|b\n'),
    ],
)
def test_wrapped_names_padding_and_plain_quote_marks_stay(tmp_path, name, content):
    assert rewritten(saved(tmp_path, content, name), "convert", "--tags=tags") == content


def test_a_new_row_is_spelt_as_the_others_and_only_its_features_change(tmp_path):
    lines = ['"id";"path";"n";"x";"flat";"a";"b"']
    lines += [f'{at};"p/{at}.png";{at};0,5;1,50;TRUE;FALSE' for at in range(30)]
    lines += ['100;"p/r.png";10;1,5;1,50;FALSE;TRUE', '900;"p/s.png";20;2,5;1,50;FALSE;TRUE']
    text = rewritten(saved(tmp_path, "\n".join(lines)), "smote", "--label-columns", "a..b")
    new = [line.split(";") for line in text.splitlines()[33:]]
    assert {(*row[:2], *row[4:]) for row in new} == {
        ("100", "p/r.png", "1,50", "FALSE", "TRUE"),
        ("900", "p/s.png", "1,50", "FALSE", "TRUE"),
    }
    assert all(10 <= int(row[2]) <= 20 and row[3][:2] in ("1,", "2,") for row in new)
    assert len({row[3] for row in new}) == 28


def test_a_tsv_that_quotes_nothing_loses_no_row(tmp_path):
    texts = ['"Worry is a down payment', "plain", 'so he said"', '"a" and b']
    lines = [f"{text}\t{at % 2}\n" for at, text in enumerate(texts)]
    data = mlbalance.read(saved(tmp_path, "".join(["t\ta\n", *lines]), "in.tsv"), label_count=-1)
    assert list(data.texts[0]) == texts


def test_csv_becomes_tsv_with_the_same_cells(tmp_path):
    content = 'code,x,note,tags\n007,1.50,"a\tb, ""c""",p\n008,2,"d\ne",q\n'
    text = rewritten(saved(tmp_path, content), "convert", "--tags", "tags", name="out.tsv")
    assert list(csv.reader(io.StringIO(text), "excel-tab")) == list(
        csv.reader(io.StringIO(content))
    )


@pytest.mark.parametrize("delimiter", ["::", "¦", " "])
def test_any_delimiter_and_no_header(tmp_path, delimiter):
    path = saved(tmp_path, "1.5,a|b\n2.5,a\n3.5,a\n".replace(",", delimiter), "in.dat")
    text = rewritten(path, "remedial", "--delimiter", delimiter, "--no-header", "--tags", 2)
    assert sorted(text.replace(delimiter, ",").splitlines()) == ["1.5,a", "1.5,b", "2.5,a", "3.5,a"]


def test_a_file_without_a_header_is_not_read_a_row_short(tmp_path):
    path = saved(tmp_path, "0.5,1,0\n0.7,0,1\n")
    cli("stats", path, "--label-count", -2).refused("line 1", "--no-header")
    cli("stats", path, "--tags", 2).refused("--no-header")
    cli("stats", saved(tmp_path, "p,27\nq,2\n"), "--tags", 2).refused("--no-header")


def test_what_each_column_is_taken_as(tmp_path):
    columns = {
        "": ("passthrough", lambda at: at),
        "Patient ID": ("passthrough", lambda at: 5 + at // 3),
        "movieId": ("passthrough", lambda at: at * 7 + 2),
        "Unnamed: 0.1": ("passthrough", lambda at: at),
        "customerid": ("passthrough", lambda at: 5 + at // 6),
        "product_code": ("passthrough", lambda at: 500 + at),
        "_input_hash": ("passthrough", lambda at: -977 * at),
        "kfold": ("passthrough", lambda at: at % 5),
        "paid": ("integer", lambda at: 500 + at),
        "tweet": ("passthrough", lambda at: 10**18 + at),
        "fname": ("passthrough", lambda at: 64760 + 9 * at),
        "serial": ("passthrough", lambda at: f"{at:03}"),
        "seen": ("passthrough", lambda at: f"2024-01-0{1 + at % 3}"),
        "scan": ("passthrough", lambda at: f"img/{at % 3}.png"),
        "smiles": ("passthrough", lambda at: "C" * (at + 1)),
        "nothing": ("passthrough", lambda at: ""),
        "id": ("integer", lambda at: 3 * (at == 4)),  # how often a text has that word
        "heat index": ("integer", lambda at: 70 + at),
        "age": ("integer", lambda at: "" if at == 3 else at % 5),
        "score": ("numeric", lambda at: f"{at}.0"),
        "view": ("nominal", lambda at: ["AP", "PA", ""][at % 3]),
        "flag": ("nominal", lambda at: at % 2 == 0),
    }
    lines = [[*columns, "e", "tags"]]
    lines += [[*(make(at) for _, make in columns.values()), [at, 0.5], "a"] for at in range(12)]
    with (tmp_path / "in.csv").open("w", newline="") as file:
        csv.writer(file).writerows(lines)
    expected = {name or "Unnamed: 0": kind for name, (kind, _) in columns.items()}
    expected |= {"e[0]": "numeric", "e[1]": "numeric"}
    assert kinds_of(tmp_path / "in.csv", tags="tags") == expected


@pytest.mark.parametrize(
    ("odd", "remedy"),
    [("oops", "correct it"), ('"1,234"', "thousands"), ("\u22125", "-1234"), ("5-", "-1234")],
)
def test_a_stray_value_among_numbers_stops_what_compares_rows(tmp_path, odd, remedy):
    path = saved(tmp_path, "x,tags\n" + "1.5,a\n" * 9 + f"{odd},b\n")
    cli("smote", path, "--tags", "tags", "--dry-run").refused("line 11", "column 'x'", remedy)
    assert "line 11" in cli("stats", path, "--tags", "tags", "--strict").out


def test_a_row_of_units_is_refused_but_not_an_example_with_a_slip(tmp_path):
    rows = "1.5,a\n" * 9
    cli("stats", saved(tmp_path, f"x,t\nkg,\n{rows}"), "--tags=t").refused("line 2", "units")
    assert cli("stats", saved(tmp_path, f"x,t\nkg,a\n{rows}"), "--tags=t").status == 0


def test_a_row_of_totals_is_refused(tmp_path):
    path = saved(tmp_path, "name,channel,tags\n" + "x,web,war\n" * 5 + "Total,,")
    cli("stats", path, "--tags", "tags").refused("line 7", "totals")


@pytest.mark.parametrize(
    ("last", "code", "mention"),
    [
        ("x,web,War", "similar_values", "'War' and 'war'"),
        ("x,Web.,war", "similar_values", "'Web.' and 'web'"),
    ],
)
def test_a_likely_slip_is_read_as_typed_and_pointed_out(tmp_path, last, code, mention):
    path = saved(tmp_path, "name,channel,tags\n" + "x,web,war\n" * 5 + last)
    report = cli("stats", path, "--tags", "tags", "--json").json
    assert [notice["code"] for notice in report["notices"]] == [code]
    assert mention in report["warnings"][0] and report["instances"] == 6


def test_the_report_says_what_was_taken_as_what():
    assert cli("stats", SAMPLES / "reviews.csv", "--tags", "topics").out.splitlines()[:4] == [
        f"{SAMPLES / 'reviews.csv'}: 6 features and 6 labels "
        "(from column 'topics', separated by '|')",
        "Numeric: 'stars', 'price', 'days'",
        "Nominal: 'channel'",
        "Passed through, not compared: 'review_id', 'text'",
    ]


def test_with_nothing_to_compare_the_methods_that_can_run_are_named(tmp_path):
    path = saved(tmp_path, "text,tags\none,a\ntwo,a\nthree,b\n")
    cli("smote", path, "--tags", "tags", "--dry-run").refused("lpros", "mlros", "lprus", "mlrus")


def test_arff_that_was_written_under_a_tables_name_still_opens(tmp_path):
    path = saved(tmp_path, (SAMPLES / "photos.arff").read_bytes())
    assert len(mlbalance.read(path, labels=SAMPLES / "photos.xml")) == 400


def test_a_line_break_in_the_first_cell_is_no_sign_of_padding(tmp_path):
    rows = [f'"Title {row}\nbody",{row}.5,web,{"b" if row % 4 == 0 else "a"}' for row in range(12)]
    text = rewritten(saved(tmp_path, "\n".join(["text,x,shop,t", *rows])), "smote", "--tags", "t")
    assert len(found := list(csv.DictReader(io.StringIO(text)))) > 12
    assert {row["shop"] for row in found} == {"web"}


def test_a_file_that_quotes_every_cell_gets_no_padding(tmp_path):
    path = saved(tmp_path, '"note","t"\n"p, q","a"\n"r","b"\n')
    assert rewritten(path, "convert", "--tags=t") == 'note,t\n"p, q",a\nr,b\n'


def test_a_cell_that_starts_with_a_space_is_no_sign_of_padding(tmp_path):
    data = mlbalance.read(saved(tmp_path, "t,note\na, x\nb,y\n"), tags="t")
    assert list(data.texts[0]) == [" x", "y"]


@pytest.mark.parametrize("text", ["if x:\n\treturn", "one\ntwo\tthree"])
def test_our_own_tsv_is_read_back(tmp_path, text):
    records = [{"t": ["a"], "text": text}, {"t": ["b"], "text": "plain"}]
    rewritten(saved(tmp_path, json.dumps(records), "in.json"), "convert", name="out.tsv")
    assert cli("stats", tmp_path / "out.tsv", "--tags", "t", "--strict").status == 0
    assert list(mlbalance.read(tmp_path / "out.tsv", tags="t").texts[0]) == [text, "plain"]


def test_a_tsv_that_fits_both_ways_of_quoting(tmp_path):
    path = saved(tmp_path, 't\ttext\na\t"if x:\n\treturn"\nb\tplain\n', "in.tsv")
    assert len(mlbalance.read(path, tags="t")) == 2  # as rows, its lines would have a blank cell
    path = saved(tmp_path, 't\ttext\na\t"one\nb\ttwo"\nb\tplain\n', "in.tsv")
    cli("stats", path, "--tags", "t").refused("line 2", "quote mark")


def test_a_header_that_leaves_out_the_ids_name_is_pointed_out(tmp_path):
    rows = "".join(f"p{row}.jpg,1,{row % 2}\n" for row in range(6))
    path = saved(tmp_path, "Hat,Scarf,\n" + rows)
    assert "one column too far" in cli("stats", path, "--label-columns", "Scarf").err
    cli("stats", path, "--label-columns", "Hat..Scarf").refused("one column too far")
    assert cli("stats", saved(tmp_path, "file,Hat,\n" + rows), "--label-columns", "Hat").err == ""


@pytest.mark.parametrize("suffix", ["csv", "tsv", "arff"])
def test_bytes_that_are_not_utf8_reach_no_output_unnoticed(tmp_path, suffix):
    path, out = saved(tmp_path, b"note,t\ntea,a\ncaf\xe9,b\n"), tmp_path / f"out.{suffix}"
    cli("convert", path, out, "--tags", "t").refused("line 3", "--encoding")
    assert cli("convert", path, out, "--tags", "t", "--encoding", "cp1252").status == 0
    assert "café" in out.read_text()
