"""What commit 015a25b answered and wrote. Later releases may add to it, but never change it."""

import csv
import gzip
import json
import pickle

import numpy as np
import pytest

import mlbalance
from tests.release import record_v2 as record
from tests.release.record_v2 import STORED
from tests.release.test_release import assert_keeps, run
from tests.support import cli

ANSWERS = json.loads((record.HERE / "answers_v2.json").read_bytes())


@pytest.mark.parametrize("command", record.COMMANDS)
def test_a_command_gives_the_same_report_warnings_and_rows(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    new, old = record.command_answer(run, command), ANSWERS[command]
    # A new warning would fail --strict. The wording of one is free to change.
    codes = [[{"code": each["code"]} for each in a["report"]["notices"]] for a in (new, old)]
    assert codes[0] == codes[1]
    assert_keeps(new, old | {"report": old["report"] | {"notices": codes[1]}})


@pytest.mark.parametrize("command", record.ADVICE)
def test_advice_keeps_its_keys_and_each_methods_scores(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert_keeps(record.advice_answer(run, command), ANSWERS[command], tolerance=1e-7)


def test_python_gives_the_same_results():
    assert_keeps(record.python_answer(), ANSWERS["python"], tolerance=1e-7)


@pytest.mark.parametrize("name", ANSWERS["interface"])
def test_a_public_name_keeps_its_parameters_and_defaults(name):
    new, old = record.interface()[name], ANSWERS["interface"][name]
    assert set(old) <= set(new)
    advice = {"methods"} if name == "evaluate" else set()
    held = {key: value for key, value in old.items() if value is not None and key not in advice}
    assert_keeps(new, held)


def test_a_public_class_keeps_its_members():
    assert_keeps(record.members(), ANSWERS["members"])


@pytest.mark.parametrize("command", [each for each in record.STORING if "split" not in each])
def test_stored_files_open_whole(command):
    name, report = command.split()[-1], ANSWERS[f"stored: {command}"]
    tags = ["--tags", "topics"] if ".csv" in name or ".tsv" in name else []
    found = cli("stats", STORED / name, *tags, "--json").json
    expected = report.get("after", report)
    assert found["instances"] == expected.get("instances", 400)
    assert [each["count"] for each in found["labels"]] == [
        each["count"] for each in expected["labels"]
    ]


def test_stored_parts_are_the_rows_that_their_assignments_name():
    whole = mlbalance.read(STORED / "reviews.parquet")
    with (STORED / "parts.csv").open() as file:
        part_of_row = np.array([row["part"] for row in csv.DictReader(file)])
    for name in ["train", "test"]:
        part = mlbalance.read(STORED / "parts" / f"reviews-{name}.parquet")
        np.testing.assert_array_equal(part.X, whole.X[part_of_row == name])
        np.testing.assert_array_equal(part.Y, whole.Y[part_of_row == name])


def test_pickled_objects_load_and_work(tmp_path):
    saved = pickle.loads(gzip.decompress((STORED / "objects.pickle.gz").read_bytes()))
    assert_keeps(record.objects_answer(saved), ANSWERS["objects"], tolerance=1e-7)
    for resampler in saved["resamplers"]:
        chosen = resampler.sample_indices_
        resampler.fit_resample(saved["data"]["reviews.csv"])
        np.testing.assert_array_equal(resampler.sample_indices_, chosen)
    for name in ["reviews.csv", "reviews.parquet", "reviews-arff.arff"]:
        mlbalance.write(saved["data"][name], tmp_path / "out.jsonl")
        first = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])
        assert (first["review_id"], first["price"], first["channel"]) == ("0001", 80.55, "web")
