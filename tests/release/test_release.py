"""What commit 0a463b7 answered and wrote. Later releases may add to it, but never change it."""

import csv
import dataclasses
import gzip
import json
import pickle

import numpy as np
import pytest

import mlbalance
from tests.release import record
from tests.support import cli, dense

ANSWERS = json.loads((record.HERE / "answers.json").read_bytes())
STORED = record.HERE / "stored"
FREE_TO_CHANGE = {"version", "warnings"}  # warnings are prose, and a release may add some


def assert_keeps(new, old, where="", tolerance=1e-9):
    if isinstance(old, dict):
        for key in old:
            assert key in new, f"{where}/{key} is gone"
            if key not in FREE_TO_CHANGE:
                assert_keeps(new[key], old[key], f"{where}/{key}", tolerance)
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for at, pair in enumerate(zip(new, old, strict=True)):
            assert_keeps(*pair, f"{where}/{at}", tolerance)
    elif isinstance(old, float):
        assert new == pytest.approx(old, rel=tolerance, abs=1e-12), where
    else:
        assert new == old, where


def run(words):
    ran = cli(*words)
    assert ran.status == 0, ran.err
    return ran.out


@pytest.mark.parametrize("command", record.COMMANDS)
@pytest.mark.parametrize("sample", record.SAMPLES)
def test_a_command_gives_the_same_report_and_rows(sample, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    new, old = record.command_answer(run, sample, command), ANSWERS[f"{sample}: {command}"]
    if "results" in old["report"] and "--method" not in command:  # later defaults come last
        del new["report"]["results"][len(old["report"]["results"]) :]
    assert_keeps(new, old)


@pytest.mark.parametrize("sample", record.SAMPLES)
def test_python_gives_the_same_results(sample):
    assert_keeps(record.python_answer(sample), ANSWERS[f"{sample}: python"], tolerance=1e-7)


@pytest.mark.parametrize("name", ANSWERS["interface"])
def test_a_public_name_keeps_its_parameters_and_defaults(name):
    new, old = record.interface()[name], ANSWERS["interface"][name]
    assert set(old) <= set(new)
    if name == "evaluate":
        assert new["methods"].startswith(old["methods"].rstrip(")"))
        old = old | {"methods": None}
    assert_keeps(new, {key: default for key, default in old.items() if default is not None})


@pytest.mark.parametrize("command", record.STORED)
def test_stored_files_open_whole(command):
    *_, source, target, _, provenance = command.split()
    report = json.loads((STORED / provenance).with_suffix(".json").read_bytes())
    assert_keeps(cli("stats", STORED / target, "--json").json, report["after"])

    before, after = mlbalance.read(STORED / source), mlbalance.read(STORED / target)
    with (STORED / provenance).open() as file:
        rows = list(csv.DictReader(file))
    kept = [int(row["source"]) for row in rows if row["kind"] == "kept"]
    assert len(rows) == len(after) > len(kept)
    np.testing.assert_array_equal(dense(after.X)[: len(kept)], dense(before.X)[kept])
    np.testing.assert_array_equal(after.Y[: len(kept)], before.Y[kept])


@pytest.mark.parametrize("command", record.STORED)
def test_a_stored_run_can_be_repeated(command, tmp_path):
    *options, source, target, _, provenance = command.split()
    run([*options, STORED / source, tmp_path / target, "--provenance", tmp_path / provenance])
    assert (tmp_path / provenance).read_bytes() == (STORED / provenance).read_bytes()
    new, old = mlbalance.read(tmp_path / target), mlbalance.read(STORED / target)
    np.testing.assert_array_equal(new.Y, old.Y)
    # Values are rounded to about a millionth of their column's range, or more finely.
    last_digit = 4e-6 * np.nan_to_num(np.nanmax(dense(old.X), 0) - np.nanmin(dense(old.X), 0))
    assert np.isclose(dense(new.X), dense(old.X), 0, last_digit, equal_nan=True).all()


def test_pickled_objects_load_and_work():
    stored = gzip.decompress((STORED / "objects.pickle.gz").read_bytes())
    resamplers, data, measures, results = pickle.loads(stored)
    assert measures.mean_ir == mlbalance.measure(data.Y).mean_ir
    assert (data.categorical_features, len(resamplers)) == ([5], 11)
    for resampler in resamplers:
        chosen = resampler.provenance_.source
        resampler.fit_resample(data)
        np.testing.assert_array_equal(resampler.sample_indices_, chosen)
    assert [dataclasses.asdict(result)["method"] for result in results] == ["none", "lpros"]
