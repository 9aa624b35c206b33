"""The files in tests/cases. Each folder's expected.json says what its file holds or lacks."""

import pytest

from mlbalance.resamplers.registry import RESAMPLERS
from tests.support import CASES, cases, cli

GOOD, BAD = cases(ok=True), cases(ok=False)


@pytest.mark.parametrize("name", GOOD)
def test_an_ordinary_file_is_read(name):
    found, expected = cli("stats", CASES / name / "data.arff", "--json").json, GOOD[name]
    assert (found["instances"], found["features"]) == (expected["instances"], expected["features"])
    counts = [(label["name"], label["count"]) for label in found["labels"]]
    assert counts == list(expected["label_counts"].items())


@pytest.mark.parametrize("name", GOOD)
def test_every_method_writes_a_file_that_reads_back_as_reported(name, tmp_path):
    out = tmp_path / "out.arff"
    for method in [*RESAMPLERS, "smote --strategy OG"]:
        report = cli(*method.split(), CASES / name / "data.arff", out, "--json").json
        assert cli("stats", out, "--json").measures == report["after"], method


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_gets_one_line_and_leaves_nothing(name, tmp_path, monkeypatch):
    monkeypatch.chdir(CASES / name)  # so that the folder's name cannot supply a mention
    cli("stats", "data.arff").refused("data.", *BAD[name]["mentions"])
    cli("smote", "data.arff", tmp_path / "out.arff").refused(*BAD[name]["mentions"])
    assert not list(tmp_path.iterdir())
