import json

import numpy as np
import pytest

import mlbalance
from tests.formats.tables.support import kinds_of, rewritten, saved, tags_of
from tests.support import cli

RECORDS = [
    {"x": 1.5, "meta": {"id": "1"}, "labels": ["a", "b"]},
    {"labels": ["a"], "x": 2, "text": "é \u2028 \ud83d"},
    {"x": None, "labels": ["a"]},
    {"x": 4},
]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
LAYOUTS = {
    "lines": LINES,
    "lines as Windows saves them": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
    "Python's NaN": LINES.replace("null", "NaN").replace("4}", '4, "labels": NaN}'),
    "quoted numbers": LINES.replace("1.5", '"1.5"').replace("null", '"NA"'),
    "an array": json.dumps(RECORDS, separators=(",", ":")),
    "an indented array": json.dumps(RECORDS, indent=2),
    "indented records": "\n".join(json.dumps(record, indent=1) for record in RECORDS),
}


@pytest.mark.parametrize("name", ["in.json", "in.jsonl"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_under_either_name(tmp_path, layout, name):
    data = mlbalance.read(saved(tmp_path, LAYOUTS[layout], name))
    assert data.feature_names == ["x", "meta", "text"]
    np.testing.assert_array_equal(data.X[:, 0], [1.5, 2, np.nan, 4])
    assert tags_of(data) == [["a", "b"], ["a"], ["a"], []]


def test_a_new_record_has_its_sources_keys(tmp_path):
    expected = [*RECORDS[1:], *(RECORDS[0] | {"labels": [tag]} for tag in "ab")]
    text = rewritten(saved(tmp_path, json.dumps(RECORDS, indent=2), "in.json"), "remedial")
    found = json.loads(text)
    assert sorted(map(json.dumps, found)) == sorted(map(json.dumps, expected))
    assert rewritten(tmp_path / "in.json", "convert", name="out.jsonl").count("\n") == 4
    assert rewritten(saved(tmp_path, LINES, "lines.json"), "convert") == LINES


def test_what_is_passed_through_stays_as_typed_in_a_synthetic_record(tmp_path):
    start = '{"big":123456789012345678901,"m":{"p":1.50},"zip":"007","e":'
    lines = [start + '[0.0,0.0],"t":[3]}'] * 9 + [start + f'[{x}.0,1.5],"t":[17]}}' for x in (1, 2)]
    new = rewritten(saved(tmp_path, "\n".join(lines), "in.jsonl"), "smote").splitlines()[11:]
    assert len(set(new)) == 7
    for line in (line.replace(" ", "") for line in new):
        assert line.startswith(start + "[1.") and line.endswith(',1.5],"t":[17]}')


def test_labels_as_an_object_or_as_keys_leave_what_is_absent_unknown(tmp_path):
    objects = [{"b": 1.0, "a": 0.0}, {"b": None, "a": 1.0}, {"a": 1.0}]
    nested = saved(tmp_path, json.dumps([{"x": 1, "cats": each} for each in objects]), "n.json")
    flat = saved(tmp_path, json.dumps([{"x": 1, **each} for each in objects]), "f.json")
    for data in mlbalance.read(nested, tags="cats"), mlbalance.read(flat, label_columns="b..a"):
        assert data.label_names == ["b", "a"]
        np.testing.assert_array_equal(data.Y, [[1, 0], [np.nan, 1], [np.nan, 1]])


def test_a_quoted_number_is_text_until_the_user_says_otherwise(tmp_path):
    records = [{"code": str(1000 + at), "n": str(at), "on": at > 2, "t": ["a"]} for at in range(6)]
    path = saved(tmp_path, json.dumps(records), "in.json")
    assert kinds_of(path) == {"code": "passthrough", "n": "passthrough", "on": "nominal"}
    assert "unless --column-type says so: 'code', 'n'" in cli("stats", path).out
    assert kinds_of(path, column_type="n=number")["n"] == "integer"


BAD = {
    "a broken line": (LINES + '{"x": 1,}\n' + LINES, "line 5", "column 9", "malformed"),
    "Python's quotes": ("{'x': 1}", "line 1", "double quotes"),
    "not a record": (LINES + "[1, 2]\n", "line 5", "expected a record"),
    "an open array": (json.dumps(RECORDS)[:-1], "closing ]"),
    "two arrays": (json.dumps(RECORDS) * 2, "follows"),
    "a wrapper": (json.dumps({"n": 4, "data": RECORDS}), "single object", "orient"),
    "pandas's columns": ('{"x": {"0": 1}, "t": {"0": ["a"]}}', "single object", "orient"),
    "a repeated key": ('{"x": 1, "t": ["a"], "x": 2}', "'x'", "repeated"),
    "two lists": ('{"x": 1, "words": ["a"], "tags": ["b"]}\n' * 2, "--tags tags"),
    "endless nesting": ('{"x": ' + "[" * 10**6, "too deeply"),
    "an endless text": ('{"x": "' + "x" * 2**20, "unterminated"),
    "an endless number": ('{"x": ' + "1" * 10**5 + "}", "digits"),
}


@pytest.mark.parametrize("fault", BAD)
def test_a_fault_is_named(tmp_path, fault):
    content, *mentions = BAD[fault]
    cli("stats", saved(tmp_path, content, "in.json")).refused("in.json", *mentions)


@pytest.mark.parametrize(
    ("value", "mention"), [({"a": 0.7}, "--label-value"), (["a"], "flat list"), ([{}], "flat list")]
)
def test_a_fault_among_label_objects(tmp_path, value, mention):
    path = saved(tmp_path, f'{{"t": {{"a": 1}}}}\n{json.dumps({"t": value})}\n', "in.jsonl")
    cli("stats", path, "--tags", "t").refused("line 2", mention)
