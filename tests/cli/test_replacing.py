"""A run's outputs change together or not at all, and none takes the place of a stream's file."""

import errno
import itertools
import os
from pathlib import Path

import pytest

from tests.support import cli, posix_only, process, snapshot


def fail(monkeypatch, owner, function, calls, error=None):
    """Make the calls with these numbers fail."""
    real, number = getattr(owner, function), itertools.count()

    def failing(*arguments):
        if next(number) in calls:
            raise error or OSError(errno.EIO, "Input/output error")
        return real(*arguments)

    monkeypatch.setattr(owner, function, failing)


@pytest.mark.parametrize("failing", range(4))
@pytest.mark.parametrize("earlier", ["no run", "a run", "a run, and no hard links"])
def test_a_failed_rename_leaves_every_old_file(folder, monkeypatch, failing, earlier):
    if earlier != "no run":
        cli("split", "in.arff", "parts", "--seed", 1)
        (folder / "parts/in-test.xml").write_text('<labels><label name="old"/></labels>')
    if "links" in earlier:
        fail(monkeypatch, os, "link", range(99))
    before = snapshot(folder)
    fail(monkeypatch, Path, "replace", [failing])
    cli("split", "in.arff", "parts").refused("cannot write", "Input/output error")
    assert snapshot(folder) == before


def test_so_does_ctrl_c_between_two_renames(folder, monkeypatch):
    cli("lprus", "in.arff", "out.arff", "--provenance", "rows.csv")
    before = snapshot(folder)
    fail(monkeypatch, Path, "replace", [2], SystemExit())
    with pytest.raises(SystemExit):
        cli("lpros", "in.arff", "out.arff", "--provenance", "rows.csv")
    assert snapshot(folder) == before


def test_an_old_file_that_cannot_be_put_back_is_kept_and_named(folder, monkeypatch):
    (folder / "rows.csv").write_text("old")
    fail(monkeypatch, Path, "replace", range(2, 99))
    ran = cli("lprus", "in.arff", "out.arff", "--provenance", "rows.csv")
    (kept,) = folder.glob(".mlbalance-*")
    ran.refused("cannot write out.arff", "rows.csv is already the new file", kept.name)
    assert kept.read_text() == "old"


@posix_only
@pytest.mark.parametrize("name", ["/dev/stderr", "/dev/fd/2", "link"])
def test_a_stream_named_as_a_file_is_added_to(folder, name):
    (folder / "link").symlink_to("/dev/stderr")
    cli("lprus", "in.arff", "out.arff", "--provenance", "rows.csv")
    (folder / "job.log").write_text("earlier\n")
    with (folder / "job.log").open("a") as log:
        ran = process("lprus", "-q", "in.arff", "out.arff", "--provenance", name, stderr=log)
    assert ran.status == 0
    assert (folder / "job.log").read_text().startswith("earlier\n" + Path("rows.csv").read_text())


@posix_only
def test_so_is_any_other_descriptor(folder):
    (folder / "all.csv").write_text("earlier\n")
    with (folder / "all.csv").open("a") as file:
        cli("lprus", "in.arff", "out.arff", "--provenance", f"/dev/fd/{file.fileno()}")
    assert (folder / "all.csv").read_text().startswith("earlier\nrow,kind,")
    cli("lprus", "in.arff", "/dev/fd/987").refused("cannot write /dev/fd/987")


@pytest.mark.parametrize(
    ("line", "redirected"),
    [
        ("- --provenance x", "x"),
        ("x --provenance -", "x"),
        ("out.arff --provenance x", "x"),
        ("out.arff --json", "out.arff"),
    ],
)
@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_file_that_a_stream_goes_to_is_not_replaced(folder, line, redirected, stream):
    (folder / redirected).write_text("earlier\n")
    with (folder / redirected).open("a") as file:
        ran = process("lpros", "in.arff", *line.split(), **{stream: file})
    earlier, _, logged = (folder / redirected).read_text().partition("\n")
    assert (ran.status, earlier) == (2, "earlier")
    assert "give each its own" in ran.err + logged
    assert {path.name for path in folder.iterdir()} == {"in.arff", "in.xml", redirected}


@posix_only
def test_two_streams_into_one_file_are_refused(folder):
    with (folder / "x").open("w") as one, (folder / "x").open("w") as other:
        ran = process("lpros", "in.arff", "-", "--provenance=/dev/stderr", stdout=one, stderr=other)
    assert ran.status == 2 and "two outputs" in (folder / "x").read_text()


@pytest.mark.parametrize("name", ["É.ARFF", "é.XML", "e\u0301.arff"])
def test_names_that_some_systems_take_for_one_are_refused(folder, name):
    before = snapshot(folder)
    cli("lpros", "in.arff", "é.arff", "--provenance", name).refused("two outputs", status=2)
    assert snapshot(folder) == before


def test_a_file_that_an_option_names_is_an_input_too(folder):
    cli("split", "in.arff", ".", "--to=csv")
    before = snapshot(folder)
    cli("evaluate", "in-train.csv", "--test=in-test.csv", "--export=in-test.csv").refused("input")
    assert snapshot(folder) == before
