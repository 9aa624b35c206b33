"""A streamed Parquet file gives the same as a loaded one, whatever its first rows hide."""

import json
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mlbalance.formats.tables import output, parquet
from tests.support import cli

ROWS, FIRST = 90, 4

# Each takes a row's number among the different rows, and whether it is beyond the first ones.
COLUMNS = {
    "measure": lambda n, late: n / 7,
    "count": lambda n, late: n % 11,
    "huge": lambda n, late: n + late * 2**60,
    "late_number": lambda n, late: n / 3 if late else None,
    "late_text": lambda n, late: f"a sentence about the thing {n}" if late else None,
    "sentence": lambda n, late: f"another sentence with {n} in it",
    "colour": lambda n, late: ["red", "green", "blue"][n % 3],
    "flag": lambda n, late: bool(n % 2) if late else None,
    "embedding": lambda n, late: [n / 3, n % 5 / 2],
    "ragged": lambda n, late: [0.5] * (2 + late * (n % 3 - 1)),
    "late_list": lambda n, late: [n / 3, n % 7 / 2] if late else None,
    "gaps": lambda n, late: None if late and n % 4 == 0 else [n / 9] * 40,
    "image": lambda n, late: bytes([n]) * 30,
    "meta": lambda n, late: {"title": f"the title of number {n}", "year": n % 4},
    "patient_id": lambda n, late: 100 + n // 3,
}
COMMANDS = [
    "stats",
    "audit --export {out}/found.csv",
    "split {out} --no-group --assignments {out}/rows.csv",
    "mlros {out}/more.parquet --percentage 50",
    "lprus {out}/fewer.jsonl",
]


def outcome(command, source, limit):
    with tempfile.TemporaryDirectory() as out, mock.patch.object(parquet, "LARGEST_LOADED", limit):
        name, *rest = command.format(out=out).split()
        ran = cli(name, source, *rest, "--tags", "tags", "--json")
        files = {
            path.name: pq.read_table(path) if path.suffix == ".parquet" else path.read_bytes()
            for path in Path(out).iterdir()
        }
        return ran.status, json.loads(ran.out.replace(out, "") or "0"), ran.err, files


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.sets(st.sampled_from(sorted(COLUMNS)), min_size=1, max_size=4), st.integers(0, 99))
@example({"ragged", "late_list", "gaps", "huge"}, 0)
def test_every_command_gives_the_same(names, seed):
    rng = np.random.default_rng(seed)
    rows = [*range(FIRST), *rng.integers(FIRST, ROWS, ROWS).tolist()]
    columns = {name: [COLUMNS[name](n, n >= FIRST) for n in rows] for name in sorted(names)}
    columns["tags"] = [["a", "b"][: 1 + (draw < 0.2)] for draw in rng.random(len(rows))]
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(parquet, "SAMPLE_ROWS", FIRST),
        mock.patch.object(output, "BLOCK_BYTES", 4000),
    ):
        pq.write_table(pa.table(columns), source := Path(folder, "in.parquet"), row_group_size=40)
        for command in COMMANDS:
            assert outcome(command, source, 0) == outcome(command, source, 1 << 30), command
