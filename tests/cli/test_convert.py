import json

import arff
import numpy as np
import pyarrow.parquet as pq
import pytest

import mlbalance
from tests.formats.tables.support import rewritten, saved
from tests.support import CASES, SAMPLES, arff_file, cli, dataset, process


def codes(*arguments):
    return [notice["code"] for notice in cli("convert", *arguments, "--json").json["notices"]]


def test_a_tagged_csv_becomes_arff_with_its_xml(tmp_path):
    assert codes(SAMPLES / "reviews.csv", tmp_path / "out.arff", "--tags", "topics") == []
    loaded = arff.loads((tmp_path / "out.arff").read_text())
    assert loaded["attributes"][:7] == [
        *[("review_id", "STRING"), ("text", "STRING"), ("stars", "INTEGER"), ("price", "NUMERIC")],
        *[("days", "INTEGER"), ("channel", ["app", "web"]), ("customer service", ["0", "1"])],
    ]
    assert loaded["data"][6][0] == "0007"
    assert '<label name="customer service">' in (tmp_path / "out.xml").read_text()


def test_tags_stay_tags_and_columns_keep_their_places(tmp_path):
    content = 'id,t,code,x,e\n11,b|a,007,1.5,"[1.0, 2.5]"\n12,,008,,\n'
    expected = [
        {"id": 11, "t": ["a", "b"], "code": "007", "x": 1.5, "e": [1.0, 2.5]},
        {"id": 12, "t": [], "code": "008", "x": None, "e": None},
    ]
    text = rewritten(saved(tmp_path, content), "convert", "--tags", "t", name="out.json")
    assert json.dumps(json.loads(text)) == json.dumps(expected)
    cli("convert", tmp_path / "out.json", tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == expected
    back = rewritten(tmp_path / "out.parquet", "convert", name="back.csv")
    assert back == content.replace("b|a", "a|b")


@pytest.mark.parametrize("tags", [["a|b", "c"], ["a, b"], ["two words"], ["[a]"]])
def test_tags_that_a_separator_would_garble_become_a_list(tmp_path, tags):
    path = saved(tmp_path, json.dumps([{"x": 1, "t": tags}]), "in.json")
    rewritten(path, "convert", name="out.csv")
    assert mlbalance.read(tmp_path / "out.csv", tags="t").label_names == tags


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_a_table_keeps_the_hierarchy_and_the_weights_of_arff(tmp_path, suffix):
    out, back = tmp_path / f"out.{suffix}", tmp_path / "back.arff"
    source = CASES / "xml-hierarchy/data.arff"
    assert codes(source, out) == []
    assert mlbalance.read(out).parents.tolist() == mlbalance.read(source).parents.tolist()
    out.with_suffix(".xml").unlink()
    source = CASES / "weights-dense/data.arff"
    assert codes(source, out) == codes(out, back) == []
    given, found = mlbalance.read(source), mlbalance.read(back)
    assert found.weights.tolist() == given.weights.tolist() != [1] * len(given)
    assert found.feature_names == given.feature_names


def test_libsvm_has_no_place_for_a_hierarchy_or_weights(tmp_path):
    out = tmp_path / "out.svm"
    cli("convert", CASES / "weights-dense/data.arff", out).refused("no place for the rows' weights")
    ran = cli("convert", "--strict", CASES / "xml-hierarchy/data.arff", out)
    assert "For other tools: LIBSVM has no label XML, and so no hierarchy" in ran.out
    piped = process("convert", "--to=libsvm", "--json", CASES / "xml-hierarchy/data.arff", "-")
    assert "hierarchy_lost" in [notice["code"] for notice in json.loads(piped.err)["notices"]]


def test_what_a_table_would_read_back_differently_is_pointed_out(tmp_path):
    rows = [f"{1 + at % 3},{10**18 + at},1,0" for at in range(6)]
    path = arff_file(tmp_path, ["zone {1,2,3}", "serial numeric"], rows)
    assert "'zone'" in cli("convert", path, tmp_path / "out.csv", "--strict").out.split("\n\n")[-1]
    assert codes(path, tmp_path / "out.parquet") == []
    assert (tmp_path / "out.csv").read_text().splitlines()[2] == f"2,{10**18 + 1},1,0"
    assert pq.read_table(tmp_path / "out.parquet")["serial"][1].as_py() == 10**18 + 1
    assert "'serial' has more digits" in cli("convert", path, tmp_path / "out.svm").out


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("in.csv", 'x,t\n1.50,c|b|a\n"2", a \n3,b\n', 'x,t\n1.50,c|a\n2," a "\n3,\n'),
        ("in.jsonl", '{"x":1.50,"t":["c","b"]}\n', '{"x": 1.50, "t": ["c"]}\n'),
        ("in.jsonl", '{"x": 1, "t": {"a": true, "b": false}}\n', '{"x": 1, "t": {"a": true}}\n'),
    ],
)
def test_a_dropped_tag_leaves_the_rest_as_typed(tmp_path, name, before, after):
    path = saved(tmp_path, before, name)
    assert rewritten(path, "convert", "--tags", "t", "--drop-label", "b") == after


def test_mekas_count_follows(tmp_path):
    path = arff_file(tmp_path, ["x real"], ["1.50,1,0", "2,1,1"])
    text = rewritten(path, "convert", "--min-count", 2)
    assert "-C -1'" in text and text.endswith("@data\n1.50,1\n2,1\n")
    assert '"b"' not in (tmp_path / "out.xml").read_text()


def test_a_label_whose_parent_goes_takes_the_next_ancestor(tmp_path):
    data = dataset([[1.0]], [[1, 1, 1]], None, list("abc"), parents=np.array([-1, 0, 1]))
    mlbalance.write(data, tmp_path / "in.arff")
    cli("convert", tmp_path / "in.arff", tmp_path / "out.arff", "--drop-label", "b")
    assert mlbalance.read(tmp_path / "out.arff").schema.parent_names == {"a": None, "c": "a"}


def test_slips_in_dropping_labels(tmp_path):
    command = "convert", SAMPLES / "photos.arff", tmp_path / "out.arff"
    cli(*command, "--drop-label", "snwo").refused("did you mean 'snow'", status=2)
    cli(*command, "--min-count", 999).refused("no label would be left")
    assert "no label" in cli(*command, "--drop-label", "outdoor", "--strict").out


def test_an_option_that_means_nothing_for_the_format(tmp_path):
    assert codes(SAMPLES / "photos.arff", tmp_path / "out.arff", "--tags", "t") == ["option_unused"]
    cli("stats", saved(tmp_path, "x,t\n1,a\n", "in.txt"), "--tags", "t").refused(
        "--format", status=2
    )


def test_write_refuses_what_it_cannot_do(tmp_path):
    data = mlbalance.Dataset([[1.0]], [[1]], ["sea"], ["sea"])
    with pytest.raises(mlbalance.ParameterError, match="names no format"):
        mlbalance.write(data, tmp_path / "out.txt")
    with pytest.raises(mlbalance.ParameterError, match="must be a Dataset"):
        mlbalance.write([[1.0]], tmp_path / "out.csv")
    mlbalance.write(data, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "feature_sea,sea\n1.0,1\n"
