import xml.etree.ElementTree as ElementTree

import numpy as np

import mlbalance
from tests.support import CASES, arff_file, cli, data_lines


def resampled(path, *command):
    out = path.with_name("out.arff")
    assert cli(*(command or ["smote"]), path, out).status == 0
    return out


def test_the_whole_output_of_a_small_untidy_file(tmp_path):
    source = tmp_path / "in.arff"
    source.write_bytes(
        b"\xef\xbb\xbf% Credits\r\n@RELATION 'tiny: -C -2'\r\n% dropped\r\n"
        b"@ATTRIBUTE\t'x'\tREAL [0,9]\r\n@attribute 'it\\'s'{ 'a b' , \"?\" }\r\n"
        b"@attribute day date 'yyyy-MM-dd'\r\n@attribute a {1,0}\r\n@attribute b {no,yes}\r\n"
        b'@data\r\n\r\n1.50 , "a b" , 2020-01-02 , 1 , no % note\r\n'
        b"+2.\t'?'\t?\t1\tno {3}\r\n1e1,?,'2021-03-04',0,yes,{0.5}"
    )
    assert resampled(source).read_bytes().decode() == (
        "% Credits\n"
        f"% Written by mlbalance {mlbalance.__version__}: smote --strategy UG -k 5 --ratio 1 "
        "--gap feature --plan paper --seed 0 --max-rows 10000000 --scale range "
        "--search exact, with rows added\n"
        '% mlbalance record: {"version": 1, "columns": "7d94af88", "labels": ["a", "b"], '
        '"has_label_xml": true, "rows_added": true}\n'
        "@relation 'tiny: -C -2'\n\n"
        "@attribute x real\n"
        "@attribute \"it's\" {'a b','?'}\n"
        "@attribute day date yyyy-MM-dd\n"
        "@attribute a {1,0}\n"
        "@attribute b {no,yes}\n\n"
        "@data\n"
        "1.50,'a b',2020-01-02,1,no\n"
        "+2.,'?',?,1,no,{3}\n"
        "1e1,?,2021-03-04,0,yes,{0.5}\n"
        "1e1,?,2021-03-04,0,yes,{0.5}\n"
    )


def test_a_new_sparse_row_omits_only_what_every_reader_fills_in_alike(tmp_path):
    attributes = ["x real", "colour {red,green}", "flag {0,1}", "inverse {1,0}", "note string"]
    rows = ["{4 p,5 1}"] * 4 + ["{4 'q r',6 1}"] * 2
    new = data_lines(resampled(arff_file(tmp_path, attributes, rows)))[6:]
    assert new == ["{1 red,3 1,4 'q r',6 1}"] * 2


def test_an_integer_attribute_stays_whole_and_a_string_follows_the_source(tmp_path):
    rows = ["0,w,1,0"] * 50 + ["10,p,0,1", "20,q,0,1"]
    new = data_lines(resampled(arff_file(tmp_path, ["n integer", "s string"], rows)))[52:]
    numbers, notes, *_ = zip(*(line.split(",") for line in new), strict=True)
    assert set(numbers) <= set(map(str, range(10, 21))) and len(set(numbers)) > 5
    assert sorted(notes) == ["p"] * 24 + ["q"] * 24


def test_mixed_rows_all_take_the_commoner_form(tmp_path):
    mostly_dense = arff_file(tmp_path, ["x real"], ["1.0,1,0", "2,0,1", "{2 1}"])
    assert data_lines(resampled(mostly_dense, "lprus")) == ["1.0,1,0", "2,0,1", "0,0,1"]
    mostly_sparse = arff_file(tmp_path, ["x real"], ["1.0,1,0", "{0 2,2 1}", "{2 1}"])
    assert data_lines(resampled(mostly_sparse, "lprus")) == ["{0 1.0,1 1}", "{0 2,2 1}", "{2 1}"]


def test_stray_latin1_bytes_pass_through_whether_or_not_the_encoding_is_given(tmp_path):
    source = arff_file(tmp_path, ["café real"], ["1,1,0", "2,0,1"])
    source.write_bytes(source.read_text("utf-8").encode("latin-1"))
    assert b"caf\xe9 real" in resampled(source).read_bytes()
    assert b"caf\xe9 real" in resampled(source, "smote", "--encoding", "latin-1").read_bytes()


def test_the_xml_has_the_namespace_the_nesting_and_the_names_as_text(tmp_path):
    def nesting(path):
        root = ElementTree.parse(path).getroot()
        return root.tag, {
            each.get("name"): [sub.get("name") for sub in each] for each in root.iter()
        }

    for name in ("xml-hierarchy", "xml-entities"):
        cli("smote", CASES / name / "data.arff", tmp_path / "out.arff")
        assert nesting(tmp_path / "out.xml") == nesting(CASES / name / "data.xml")
    assert nesting(tmp_path / "out.xml")[0] == "{http://mulan.sourceforge.net/labels}labels"


def test_a_name_that_xml_cannot_hold_costs_the_xml_and_gets_a_warning(tmp_path):
    source = arff_file(tmp_path, ["x real", r"'\033x' {0,1}"], ["1,1,1,0"], "'r: -C -3'")
    ran = cli("lprus", source, tmp_path / "out.arff")
    assert ran.status == 0 and "no label XML was written" in ran.err
    assert not (tmp_path / "out.xml").exists()
    assert mlbalance.read(tmp_path / "out.arff").label_names == ["\x1bx", "a", "b"]


def test_a_nominal_with_no_values_is_missing_where_a_sparse_row_omits_it(tmp_path):
    source = arff_file(tmp_path, ["x {}", "y real"], ["?,1,1,0", "?,2,1,0", "{1 3,3 1}"])
    assert np.isnan(mlbalance.read(source).X[:, 0]).all()
    assert data_lines(resampled(source))[2:] == ["?,3,0,1"] * 2
    source = arff_file(tmp_path, ["x {}", "y real"], ["{1 1,2 1}", "{1 2,2 1}", "{1 3,3 1}"])
    assert np.isnan(mlbalance.read(source).X.toarray()[:, 0]).all()
    assert data_lines(resampled(source))[3:] == ["{0 ?,1 3,3 1}"]
