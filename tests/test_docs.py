"""The manual's examples run, its links lead somewhere, and it names everything public."""

import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import mlbalance
from mlbalance.cli.app import mlbalance as app
from tests.formats.arff.test_other_readers import WEKA, needs_weka
from tests.support import ROOT, SAMPLES

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "benchmarks/README.md"])
INTERPRETERS = {"sh": ["bash", "-e", "-o", "pipefail", "-c"], "python": [sys.executable, "-c"]}
# PyTorch is too large to ask for; its example runs where it is installed.
CANNOT_RUN = "(?m)^make |MLBALANCE_DATA" + ("" if find_spec("torch") else "|import torch")


def text(page):
    return (ROOT / "docs" / page).read_text("utf-8")


def scripts(pages):
    """Each page's examples as one script. Those on real data or on installing cannot run here."""
    for name, page in pages.items():
        marks = [needs_weka] if str(WEKA) in page else []
        for language in INTERPRETERS:
            blocks = re.findall(rf"^```{language}\n(.*?)^```", page, re.M | re.S)
            if runnable := [each for each in blocks if not re.search(CANNOT_RUN, each)]:
                yield pytest.param(
                    page, language, "".join(runnable), id=f"{name}-{language}", marks=marks
                )


def run_script(language, script, tmp_path):
    shutil.copytree(SAMPLES, tmp_path / "sample_data")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [*INTERPRETERS[language], script],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    return done


@pytest.mark.parametrize(
    ("page", "language", "script"),
    list(scripts({str(page.relative_to(ROOT)): text(page) for page in PAGES})),
)
def test_examples_run_and_print_what_is_shown(page, language, script, tmp_path):
    done = run_script(language, script, tmp_path)
    assert done.returncode == 0, done.stderr
    if language == "sh":
        shown = "".join(re.findall(r"^```text\n(.*?)^```", page, re.M | re.S))
        assert lines_of(shown) - {"..."} <= lines_of(done.stdout)


def lines_of(report):
    """Without spacing or decimals, as those may differ with the version of a library."""
    return {" ".join(re.sub(r"\.\d+", "", line).split()) for line in report.splitlines()}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text(page)):
        target = page.parent / name if name else page
        assert target.is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(target).lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", own).replace(" ", "-") for own in headings]


def test_every_command_and_option_is_documented():
    pages = (
        "cli.md",
        "methods.md",
        "weights.md",
        "tables.md",
        "evaluation.md",
        "splitting.md",
        "thresholds.md",
        "scoring.md",
        "suspects.md",
        "duplicates.md",
    )
    words = set(re.findall(r"[\w-]+", "".join(map(text, pages))))
    flags = {flag for each in app.commands.values() for p in each.params for flag in p.opts}
    assert {*app.commands, *(flag for flag in flags if flag[0] == "-")} - words == set()


def test_every_export_is_documented():
    assert set(mlbalance.__all__) - set(re.findall(r"`(\w+)", text("api.md"))) == set()
