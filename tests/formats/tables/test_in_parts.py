"""What is read or written in parts, for speed or memory, equals what the plain way gives."""

import gzip
import json
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import mlbalance
from mlbalance.columns import inference
from mlbalance.core import files
from mlbalance.data import dataset
from mlbalance.formats.tables import delimited, json_records
from mlbalance.formats.tables import json as json_format
from tests.support import SAMPLES, cli, snapshot

NUMBERS = [
    *["0", "1", "-3", "12", "007", "-01", "+4", "1.5", "1.50", "1.10", "1.1", "2.0", "-0.25", ".5"],
    *["1e3", "12e3", "1.5E-3", "", "NA", " 2", "nan", "inf", "9007199254740993", "word", "0.00"],
]
VALUES = st.sampled_from(
    [None, 1, 2.5, True, "a", [], ["a"], [1], [1.5], {"k": 1}, float("nan"), 2**70]
)


def as_read(name, content, **options):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, name)).write_text(content)
        table = (data := mlbalance.read(path, **options)).source()
        cells = [(c.untyped, table[c.position].type, str(table[c.position])) for c in table.columns]
        unclear = [name for name, _ in data.schema.unclear]
        return data.X.tobytes(), data.kinds.tolist(), data.categories, unclear, cells, [*data.lines]


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.sampled_from(NUMBERS), min_size=3, max_size=3), min_size=2, max_size=3))
@example([["1.1", "1.10", "2.25"], ["007", "1", "12"], ["12e3", "1", "12"], ["+4", "1", "12"]])
@example([["9007199254740993", "1", "0"], ["NA", "", "nan"], ["2.0", "1", "NA"], ["1e3", "1", "1"]])
def test_columns_that_are_typed_together_get_the_types_that_each_would(columns):
    header = ",".join(f"c{n}" for n in range(len(columns)))
    content = f"{header},a\n" + "".join(
        f"{','.join(row)},1\n" for row in zip(*columns, strict=True)
    )
    with mock.patch.object(inference, "CELLS_AT_ONCE", 1):
        expected = as_read("in.csv", content, label_count=-1)
    assert as_read("in.csv", content, label_count=-1) == expected
    with mock.patch.multiple(delimited, WIDE=1, MANY_COLUMNS=1):
        assert as_read("in.csv", content, label_count=-1) == expected


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=200, deadline=None, derandomize=True)
@given(
    st.lists(st.dictionaries(st.sampled_from("xy"), VALUES), min_size=2, max_size=5), st.booleans()
)
def test_json_that_is_read_a_record_at_a_time_gets_the_types_of_the_whole(records, is_indented):
    texts = (json.dumps(record | {"t": ["a"]}, indent=is_indented or None) for record in records)
    content = "\n".join(texts)
    expected = as_read("in.jsonl", content, tags="t")
    with (
        mock.patch.object(json_records, "CHARACTERS_AT_ONCE", 0),
        mock.patch.object(json_format, "LINES_AT_ONCE", 1),
    ):
        assert as_read("in.jsonl", content, tags="t") == expected


def test_malformed_json_far_down_is_named_by_its_line(tmp_path):
    (path := tmp_path / "in.jsonl").write_text('{"t": ["a"]}\n' * 600 + '{"t": [a]}\n')
    cli("stats", path).refused("line 601", "column 8")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("command", ["smote --percentage 80", "mlsol", "remedial", "lprus"])
def test_lines_that_are_copied_are_those_that_their_cells_would_give(command, line_end, tmp_path):
    table = mlbalance.read(SAMPLES / "photos.arff").to_frame()
    table.insert(0, "colour", np.resize(["red", "green", None], len(table)))
    text = table.to_csv(index=False, lineterminator=line_end).rstrip()
    (tmp_path / "in.csv").write_text(text, newline="")
    written = []
    for many in 1, 1000:
        with mock.patch.object(delimited, "MANY_COLUMNS", many):
            ran = cli(
                *command.split(), tmp_path / "in.csv", tmp_path / "out.csv", "--label-count=-6"
            )
        assert ran.status == 0, ran.err
        written.append(snapshot(tmp_path))
    assert written[0] == written[1]


def test_texts_that_are_compared_in_batches_have_the_same_duplicates(monkeypatch):
    data = mlbalance.read(SAMPLES / "questions.csv", tags="tags")
    expected = mlbalance.audit(data).to_review()
    monkeypatch.setattr(dataset, "TEXTS_AT_ONCE", 100)
    pd.testing.assert_frame_equal(mlbalance.audit(data).to_review(), expected)


@pytest.mark.parametrize("name", ["in.csv.gz", "in.jsonl.gz", "in.svm.gz", "coco.json.gz"])
def test_an_endless_line_in_a_compressed_file_is_refused_before_its_end(
    name, tmp_path, monkeypatch
):
    usual = files._content
    monkeypatch.setattr(files, "_content", lambda path, longest: usual(path, longest >> 14))
    # It is cut short, which a reader would report if it got that far.
    (tmp_path / name).write_bytes(gzip.compress(b"x,t\n" + b"a" * 2**22)[:-30])
    options = ["--format=coco"] if "coco" in name else []
    cli("stats", tmp_path / name, *options).refused("line 2", "longer than the limit")
