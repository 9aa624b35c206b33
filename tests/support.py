"""Helpers that the tests share."""

import io
import json
import os
import re
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import mlbalance
from mlbalance.cli.app import run

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "sample_data"
CASES = Path(__file__).parent / "cases"
COMMAND = [sys.executable, "-m", "mlbalance"]
HANG = 1800  # seconds, which no test needs on any machine: only a process that hangs gets here

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs Unix signals, links or devices")


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def measures(self):
        """What the JSON of `stats` shares with a resampler's "before" and "after"."""
        about_the_run = {"file", "checks", "version", "warnings", "notices"}
        return {key: value for key, value in self.json.items() if key not in about_the_run}

    def refused(self, *mentions, status=1):
        """Assert that the run ended with one line of error that mentions all of these."""
        assert (self.status, self.out) == (status, ""), self.err
        assert self.err.startswith("mlbalance: error: ")
        assert self.err.count("\n") == 1
        for text in mentions:
            assert text.lower() in self.err.lower()


def cli(*arguments):
    """Run the command within this process, which is many times quicker than `process`."""
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = run(list(map(str, arguments)))
    return Ran(status, out.getvalue(), err.getvalue())


def process(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": HANG} | options
    done = subprocess.run([*COMMAND, *map(str, arguments)], encoding="utf-8", **options)
    return Ran(done.returncode, done.stdout or "", done.stderr or "")


def labels(*labelsets, names="abc"):
    """A label matrix from words such as "ab" and ""."""
    return np.array([[name in each for name in names] for each in labelsets], int)


def words(Y, names="abc"):
    return ["".join(name for name, on in zip(names, row, strict=True) if on) for row in Y]


def dataset(X, Y, feature_names=None, label_names=None, **schema):
    """With what only a file can declare, such as `kinds` and `parents`."""
    data = mlbalance.Dataset(X, Y, feature_names, label_names)
    changes = {name: np.array(value) for name, value in schema.items()}
    return data.with_parts(schema=replace(data.schema, **changes))


def with_values(data, X=None, Y=None):
    """The same columns, with other features or labels."""
    values = mlbalance.Dataset(data.X if X is None else X, data.Y if Y is None else Y)
    return values.with_parts(schema=data.schema)


def column(*values):
    return np.array(values, float)[:, None]


def dense(matrix):
    return matrix.toarray() if hasattr(matrix, "toarray") else matrix


def arff_file(folder, attributes, rows, relation="'test: -C -2'", name="data.arff"):
    """A file with these attributes and then the labels a and b."""
    declared = [f"@attribute {each}" for each in [*attributes, "a {0,1}", "b {0,1}"]]
    path = folder / name
    path.write_text("\n".join([f"@relation {relation}", *declared, "@data", *rows, ""]), "utf-8")
    return path


def saved(name, *lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines), "utf-8", newline="")
    return name


def data_lines(path):
    return Path(path).read_text("utf-8").partition("@data\n")[2].splitlines()


def record_path(path):
    return Path(path).with_name(f".{Path(path).name}.mlbalance")


def forget(path):
    """Take away the record of an ARFF file, or one that stands beside its file."""
    if path.suffix == ".arff":
        path.write_bytes(re.sub(rb"% mlbalance record: .*\n", b"", path.read_bytes()))
    else:
        record_path(path).unlink()


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def cases(ok):
    found = {path.parent: json.loads(path.read_bytes()) for path in CASES.glob("*/expected.json")}
    return {path.name: each for path, each in sorted(found.items()) if each["ok"] == ok}
