import math
import pickle
import re
import tracemalloc

import numpy as np
import pytest

import mlbalance
from tests.support import SAMPLES, arff_file, cli, dense


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e-7", 1e-7),
        (".75", 0.75),
        ("+3.", 3),
        ("1.5f", 1.5),
        ("'1.5'", 1.5),
        ("0x1p3", 8),
        ("-Infinity", -math.inf),
        ("NaN", math.nan),
        ("?", math.nan),
    ],
)
def test_numbers_follow_java(tmp_path, text, value):
    data = mlbalance.read(arff_file(tmp_path, ["x numeric"], [f"{text},1,0"]))
    np.testing.assert_equal(data.X[0, 0], value)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("nan,1,0", "'nan' is not a number"),
        ("inf,1,0", "'inf' is not a number"),
        ("1_000,1,0", "'1_000' is not a number"),
        ("'?',1,0", "'?' is not a number"),
        ("1,1.0,0", "'1.0' is not a value of 'a'"),
        ("1,5,1,0", "4 values"),
        ("1;1;0", "1 value"),
        ("1,,0", "value 2 is empty"),
        ("{0 1,0 2}", "index 0 follows 0"),
        ("{-1 1}", "index '-1'"),
        ("{99999999999999999999999 1}", "indices run from 0 to 2"),
        ("{0}", "has no value"),
        ("1,1,0,{heavy}", "weight 'heavy'"),
    ],
)
def test_a_bad_row_is_named_by_its_own_line(tmp_path, row, cause):
    path = arff_file(tmp_path, ["x numeric"], [*["1,1,0"] * 3000, "% remark", row, "1,1,0"])
    cli("stats", path).refused("data.arff, line 3007:", cause)


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        (r"'Swainson\'s'", "Swainson's"),
        (r'"a\tb\101\%"', "a\tbA%"),
        (r"'\u00e9\~'", "u00e9~"),
        (r"dise\~no", r"dise\~no"),
        (r"m\'usica", r"m\'usica"),
        ("00", "00"),
    ],
)
def test_names_are_unquoted_as_in_weka(tmp_path, typed, name):
    assert mlbalance.read(arff_file(tmp_path, [f"{typed} real"], ["1,1,0"])).feature_names == [name]


def test_an_omitted_nominal_is_the_first_declared_value_even_for_a_label(tmp_path):
    path = arff_file(tmp_path, ["x {red,green}", "c {1,0}"], ["{}", "{0 green,1 0,3 1}"])
    data = mlbalance.read(path, label_count=-3)
    assert dense(data.X).tolist() == [[0], [1]]
    assert data.Y.tolist() == [[1, 0, 0], [0, 0, 1]]


@pytest.mark.parametrize(
    ("encoding", "newline", "options"),
    [
        ("utf-8-sig", "\r\n", []),
        ("utf-8", "\r", []),
        ("utf-16", "\r\n", ["--encoding", "utf-16"]),
    ],
)
def test_line_ends_and_encodings_change_nothing(folder, encoding, newline, options):
    cli("smote", "in.arff", "plain.arff")
    (folder / "in.arff").write_text((SAMPLES / "photos.arff").read_text(), encoding, None, newline)
    assert cli("smote", "in.arff", "out.arff", *options).status == 0
    written = (folder / "out.arff").read_bytes().decode(encoding.removesuffix("-sig"))
    written = written.replace(f'"options": {{"encoding": "{encoding}"}}, ', "")
    assert written == (folder / "plain.arff").read_bytes().decode()


def test_an_undeclared_utf16_file_is_refused_with_the_option_that_reads_it(folder):
    (folder / "in.arff").write_text((SAMPLES / "photos.arff").read_text(), "utf-16")
    cli("stats", "in.arff").refused("in.arff, line 1", "--encoding")


def test_a_sparse_file_stays_sparse_however_wide(tmp_path):
    attributes = [f"w{at} numeric" for at in range(50_000)]
    rows = [f"{{{at} 1,{at + 30_000} 2,{50_000 + (at % 9 == 0)} 1}}" for at in range(300)]
    source, out = arff_file(tmp_path, attributes, rows), tmp_path / "out.arff"
    assert cli("smote", source, out, "--json").json["added"] == 232
    written = mlbalance.read(out).X
    assert written.shape == (532, 50_000) and written.nnz <= 2 * 300 + 4 * 232


def test_keywords_may_be_quoted_as_in_weka(tmp_path):
    path = arff_file(tmp_path, ["x real"], ["1,1,0"])
    path.write_text(re.sub(r"@\w+", r"'\g<0>'", path.read_text()))
    assert mlbalance.read(path).Y.tolist() == [[1, 0]]


def test_a_quoted_text_that_goes_on_in_the_next_line_is_refused(tmp_path):
    path = tmp_path / "data.arff"
    header = "@relation 'r: -C 1'\n@attribute a {0,1}\n@attribute note string\n@data\n"
    path.write_text(header + "1,'one\\\n0,two\n")  # which could pass for two rows
    cli("stats", path).refused("line 5", "goes on in the next line", r"\n")
    path.write_text(header.replace("note", "'no\\\nte'") + "1,x\n")
    cli("stats", path).refused("line 3", "goes on in the next line")
    path.write_text(header + "1,'one\\\\'\n0,two\\\n0,'three' % four\\\n")
    assert mlbalance.read(path).texts[0].tolist() == ["one\\", "two\\", "three"]


def test_strings_and_dates_are_texts_and_a_missing_or_omitted_one_is_none(tmp_path):
    rows = ["1,'a, b',2020-01-02,1,0", "2,?,?,0,1", "{1 '?',3 1}"]
    data = mlbalance.read(arff_file(tmp_path, ["x real", "s string", "d date yyyy-MM-dd"], rows))
    for each in (data, pickle.loads(pickle.dumps(data))):
        found = {column: texts.tolist() for column, texts in each.texts.items()}
        assert found == {1: ["a, b", None, "?"], 2: ["2020-01-02", None, None]}


@pytest.mark.parametrize("rows", [["?,1,0", "1,?,1"], ["{0 ?,1 1}", "{1 ?,2 1}"]])
def test_a_missing_label_is_unknown_even_where_an_omitted_one_is_set(tmp_path, rows):
    data = mlbalance.read(arff_file(tmp_path, ["c {1,0}"], rows), label_count=3)
    np.testing.assert_equal(data.Y, [[np.nan, 1, 0], [1, np.nan, 1]])
    assert data.labels.counts.tolist() == [1, 1, 1]


def test_labels_stay_sparse_in_reading_and_writing(tmp_path):
    rows, width = 5000, 5000
    attributes = ["x real", *(f"l{at} {{0,1}}" for at in range(width - 2))]
    lines = [f"{{0 {at},{1 + at % 7} 1,{8 + at % 4000} 1}}" for at in range(rows)]
    source = arff_file(tmp_path, attributes, lines, f"'r: -C -{width}'")
    for method in ["smote --percentage 20", "remedial"]:
        tracemalloc.start()
        ran = cli(*method.split(), source, tmp_path / "out.arff", "--quiet")
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert ran.status == 0 and peak < rows * width  # a byte for each cell


@pytest.mark.parametrize(
    ("content", "options", "keywords"),
    [
        ("@relation r\n@attribute x real\n@data\n1", {}, "with labels, or give label_count"),
        ("@relation r\n@attribute x real\n@data\n1", {"label_count": 2}, "label_count 2 asks"),
        ("@relation r\n@attribute x real\n@data\n1", {"labels": "in.xml"}, "file with labels"),
        ("@relation r\n@attribute x real\n@data\n1", {"labels": "no.xml"}, "file with labels"),
        ("", {"labels": "in.xml", "label_count": 1}, "labels or label_count"),
        ("x,y\n1,2", {}, "its encoding"),
        ("odd", {"encoding": "utf-16"}, "encoding"),
    ],
)
def test_in_python_an_error_names_keywords_and_no_flags(folder, content, options, keywords):
    (folder / "no.xml").write_text("<project/>")
    (folder / "data.arff").write_text(content)
    with pytest.raises(mlbalance.MLBalanceError, match=keywords) as raised:
        mlbalance.read("data.arff", **options)
    assert "--" not in str(raised.value)
