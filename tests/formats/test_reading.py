import math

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
    assert (folder / "out.arff").read_bytes() == (folder / "plain.arff").read_bytes()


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
