"""The rule itself: in any output, a kept or copied cell is its original, and a new one is valid.

Inputs are written, and outputs read, by other libraries alone.
"""

import csv
import datetime
import json
import os
import random
from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

import arff
import orjson
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mlbalance
from mlbalance.resamplers.registry import RESAMPLERS
from tests.support import cli

ROWS = 36
SEED = os.environ.get("SEED", "0")
LONG = "0.12345678901234567890"
AWKWARD = ["1.10", "1.1", "12e3", "+44", "01234", " x", "x", "x ", "nan", "NA", "", LONG, "3,10"]
AWKWARD += ['say "hi"', "a\tb", "if x:\n\treturn", "?", "é", "[1, 2]", "=1+1", "it's", "true"]


class Theme(NamedTuple):
    """A kind of column. A new cell must be one of the input's, unless it is a quantity."""

    make: Callable[[random.Random], object]
    type: pa.DataType = pa.string()
    is_quantity: bool = False


def one_of(*values):
    return lambda rng: rng.choice(values)


# In CSV and TSV, these are all text, and the other themes are left out.
UNTYPED = {
    "mixed": Theme(one_of(*AWKWARD)),
    "prose": Theme(lambda rng: rng.choice(AWKWARD) + rng.choice(AWKWARD)),
    "versions": Theme(one_of("1.1", "1.10", "2.0")),
    "diagnoses": Theme(one_of("038.9", "250.00", "250.0", "401.9")),
    "postal": Theme(one_of("01234", "98765")),
    "dialling": Theme(one_of("+44", "+1", "+49")),
    "wells": Theme(one_of("12e3", "15e2")),
    "pairs": Theme(one_of("3,10", "1,2", "4,27")),
    "listed": Theme(one_of("[007, 012]", "[038.9, 250.00]")),
    "serial": Theme(lambda rng: str(10**19 + rng.randrange(99))),
    "precise": Theme(lambda rng: f"{rng.randrange(9)}{LONG[1:]}", is_quantity=True),
}
IN_JSON = {
    "quoted": Theme(lambda rng: f"{rng.randrange(99)}.50"),
    "gaps": Theme(one_of("a", "", None)),
    "flag": Theme(one_of(True, False, None), pa.bool_()),
    "large": Theme(lambda rng: 2**60 + rng.randrange(99), pa.int64()),
    "count": Theme(lambda rng: rng.choice([None, rng.randrange(200)]), pa.uint8(), True),
    "ragged": Theme(lambda rng: [0.25] * rng.randrange(3), pa.list_(pa.float64())),
    "vector": Theme(lambda rng: [rng.randrange(9) / 4, 0.5], pa.list_(pa.float32(), 2), True),
    "nested": Theme(one_of({"s": "1.10"}, {"s": ""}, None), pa.struct([("s", pa.string_view())])),
}
IN_PARQUET = {
    "category": Theme(one_of("1.10", "1.1", " x", "x"), pa.dictionary(pa.int8(), pa.string())),
    "class": Theme(one_of(0, 4, 9), pa.int64()),
    "pandas_category": Theme(one_of(10, 20, 70), pa.int64()),
    "pandas_index": Theme(lambda rng: rng.randrange(10**6) / 4, pa.float64()),
    "account": Theme(lambda rng: Decimal(10**30 + rng.randrange(99)), pa.decimal128(38, 0)),
    "money": Theme(lambda rng: Decimal(rng.randrange(9999)) / 100, pa.decimal128(6, 2), True),
    "exact": Theme(lambda rng: rng.randrange(9) + Decimal(LONG), pa.decimal128(30, 20), True),
    "day": Theme(lambda rng: datetime.date(2024, 1, rng.randrange(1, 29)), pa.date32()),
    "view": Theme(one_of("01", "1"), pa.string_view()),
}
THEMES = UNTYPED | IN_JSON | IN_PARQUET
SOURCES = {
    "csv": list(UNTYPED),
    "tsv": list(UNTYPED),
    "jsonl": [*UNTYPED, *IN_JSON],
    "json": [*UNTYPED, *IN_JSON],
    "parquet": list(THEMES),
}
TARGETS = [*SOURCES, "arff"]
UNCLEAR = ["versions", "diagnoses", "pairs", "wells"]  # numbers or codes, so a resampler asks
OPTIONS = {"mltl": ["--threshold", "0.3"], "mlenn": ["--threshold", "0.5"]}


def make_table(rng, source):
    names = rng.sample(SOURCES[source], 7)
    columns = {"x": [row + 0.5 for row in range(ROWS)]}
    columns |= {name: [THEMES[name].make(rng) for _ in range(ROWS)] for name in names}
    shares = {"a": 0.8, "b": 0.3, "c": 0.15}
    columns["tags"] = [[tag for tag in shares if rng.random() < shares[tag]] for _ in range(ROWS)]
    columns["tags"][:3] = [["a", "b", "c"]] * 3
    return columns


def save(columns, path):
    records = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if path.suffix in (".csv", ".tsv"):
        frame = pd.DataFrame(columns).assign(tags=list(map("|".join, columns["tags"])))
        frame.to_csv(path, sep={".csv": ",", ".tsv": "\t"}[path.suffix], index=False)
    elif path.suffix == ".json":
        path.write_text(json.dumps(records, indent=1))
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
    else:
        types = {name: theme.type for name, theme in THEMES.items()}
        table = pa.table({name: pa.array(columns[name], types.get(name)) for name in columns})
        category = {"name": "pandas_category", "field_name": "pandas_category"}
        metadata = {
            "huggingface": {"info": {"features": {"class": {"_type": "ClassLabel"}}}},
            "pandas": {
                "index_columns": ["pandas_index"],
                "columns": [category | {"pandas_type": "categorical"}],
            },
        }
        table = table.replace_schema_metadata({key: json.dumps(metadata[key]) for key in metadata})
        pq.write_table(table, path, row_group_size=ROWS if "nested" in columns else 10)


def load(path):
    """Each row as a dict. A number in a text format is a Decimal, so that no digit goes unseen."""
    if path.suffix in (".csv", ".tsv"):
        separator = {".csv": ",", ".tsv": "\t"}[path.suffix]
        return pl.read_csv(path, separator=separator, infer_schema=False).to_dicts()
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    text = path.read_text("utf-8")
    if path.suffix == ".arff":
        loaded = arff.loads(text)
        return [dict(zip(dict(loaded["attributes"]), row, strict=True)) for row in loaded["data"]]
    text = text if path.suffix == ".json" else f"[{','.join(text.splitlines())}]"
    orjson.loads(text)  # which takes standard JSON alone
    return json.loads(text, parse_float=Decimal)


def as_original(cell, like, is_text_format):
    """The cell as the type that its original had, where the output has only text or numbers."""
    if cell is None or type(cell) is type(like) is not list:
        return cell
    if isinstance(like, str):
        return cell
    if isinstance(like, bool):
        return {"true": True, "false": False}[cell] if is_text_format else cell
    if isinstance(like, datetime.date):
        return datetime.date.fromisoformat(cell)
    if isinstance(like, list | dict):
        return json.loads(cell) if isinstance(cell, str) else cell
    return Decimal(str(cell))


def check(columns, path, source, origins, is_synthetic):
    rows, target = load(path), path.suffix[1:]
    assert len(rows) == len(origins)
    for name in columns.keys() & THEMES.keys():
        theme, originals = THEMES[name], columns[name]
        like = next((cell for cell in originals if cell is not None), "")
        if target == "arff" and name == "vector":
            cells = [[row["vector[0]"], row["vector[1]"]] for row in rows]
        else:
            cells = [row[name] for row in rows]
        cells = [as_original(cell, like, target in ("csv", "tsv", "arff")) for cell in cells]
        if source in ("csv", "tsv"):  # whose writer did not tell an empty text from a missing one
            cells = ["" if cell is None else cell for cell in cells]
        if target == "arff" and name == "exact":  # liac-arff rounds them
            originals = [Decimal(str(float(cell))) for cell in originals]
        if target == "arff" and name == "precise" and source in ("csv", "tsv"):
            assert all(originals[row] in path.read_text() for row in origins[:1])
            originals = list(map(float, originals))
        for cell, origin, is_new in zip(cells, origins, is_synthetic, strict=True):
            if not is_new:
                assert cell == originals[origin], name
            elif cell != originals[origin]:
                assert is_valid(cell, theme, originals, source), (name, cell)


def is_valid(cell, theme, originals, source):
    if not theme.is_quantity or (theme.type == pa.string() and source not in ("csv", "tsv")):
        return cell in originals or (cell is None and "" in originals)  # a blank is missing
    if isinstance(cell, list):
        return len(cell) == 2 and 0 <= cell[0] <= 2 and cell[1] == 0.5
    known = [Decimal(original) for original in originals if original is not None]
    is_whole = Decimal(cell) % 1 == 0 or not pa.types.is_integer(theme.type)
    return is_whole and min(known) - Decimal("1e-9") <= Decimal(cell) <= max(known) + Decimal(
        "1e-9"
    )


def settled(columns):
    return [f"--column-type={name}=passthrough" for name in UNCLEAR if name in columns]


def run(command, source, target, *options):
    ran = cli(command, source, target, "--tags", "tags", *options)
    assert ran.status == 0, ran.err


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("source", SOURCES)
def test_through_every_resampler(source, target, tmp_path):
    given, out, provenance = tmp_path / f"in.{source}", tmp_path / f"out.{target}", tmp_path / "p"
    for method in RESAMPLERS:
        columns = make_table(random.Random(f"{SEED} {source} {target} {method}"), source)
        save(columns, given)
        options = *OPTIONS.get(method, []), *settled(columns)
        run(method, given, out, "--provenance", provenance, *options)
        with provenance.open() as file:
            rows = list(csv.DictReader(file))
        is_synthetic = [row["kind"] == "synthetic" for row in rows]
        check(columns, out, source, [int(row["source"]) for row in rows], is_synthetic)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("source", SOURCES)
def test_through_every_other_writer(source, target, tmp_path):
    given, out = tmp_path / f"in.{source}", tmp_path / f"out.{target}"

    def fresh(name):
        save(
            columns := make_table(random.Random(f"{SEED} {source} {target} {name}"), source), given
        )
        return columns

    def check_kept(columns, path):
        origins = [int(float(row["x"])) for row in load(path)]
        check(columns, path, source, origins, [False] * len(origins))
        return origins

    for command, *options in [["convert"], ["convert", "--drop-label", "b"], ["weights"]]:
        if (command, target) != ("weights", "arff"):  # liac-arff refuses weights
            columns = fresh(f"{command} {options}")
            run(command, given, out, *options, *settled(columns))
            assert check_kept(columns, out) == list(range(ROWS))

    columns = fresh("split")
    run("split", given, tmp_path / "parts", "--to", target, *settled(columns))
    parts = [
        check_kept(columns, tmp_path / f"parts/in-{name}.{target}") for name in ("train", "test")
    ]
    assert sorted(parts[0] + parts[1]) == list(range(ROWS))

    columns = fresh("write")
    columns.pop("vector", None)  # a Dataset has a feature for each of its numbers
    save(columns, given)
    out.with_suffix(".xml").unlink(missing_ok=True)
    types = {name: "passthrough" for name in UNCLEAR if name in columns}
    mlbalance.write(mlbalance.read(given, tags="tags", column_type=types), out)
    assert check_kept(columns, out) == list(range(ROWS))


@pytest.mark.parametrize("middle", TARGETS)
def test_strings_come_back_from_a_round_trip(middle, tmp_path):
    columns = {
        "x": [0.5] * 2 * len(AWKWARD),
        "few": AWKWARD * 2,
        "many": [*AWKWARD, *"abcdefghijklmnopqrstuv"],
    }
    pq.write_table(
        pa.table(columns | {"tags": [["a"]] * len(columns["x"])}), tmp_path / "in.parquet"
    )
    run("convert", tmp_path / "in.parquet", tmp_path / f"middle.{middle}")
    run("convert", tmp_path / f"middle.{middle}", tmp_path / "back.parquet")
    assert pq.read_table(tmp_path / "back.parquet").select(list(columns)).to_pydict() == columns


@pytest.mark.parametrize("library", [pa.table, pl.from_arrow, pa.Table.to_pandas])
@pytest.mark.parametrize("method", RESAMPLERS)
def test_through_a_dataframe(method, library):
    columns = make_table(random.Random(f"{SEED} {method} {library.__name__}"), "parquet")
    tags = columns.pop("tags")
    for name in ["class", "pandas_category", "pandas_index", "account", "large", "count"]:
        columns.pop(name, None)  # these are plain numbers in a DataFrame
    types = {name: theme.type for name, theme in THEMES.items() if "view" not in str(theme.type)}
    table = pa.table({name: pa.array(columns[name], types.get(name)) for name in columns})
    resampler = RESAMPLERS[method](**{"threshold": 0.5} if method in OPTIONS else {})
    found = pa.table(resampler.fit_resample(library(table), tags)[0]).to_pydict()
    kind, origins, _ = resampler.provenance_
    for name in columns.keys() & THEMES.keys():
        for cell, origin, how in zip(found[name], origins, kind, strict=True):
            if cell != columns[name][origin]:
                assert how == "synthetic" and is_valid(cell, THEMES[name], columns[name], "frame")
