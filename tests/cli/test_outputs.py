"""Whatever goes wrong, no file is lost, half written or left behind."""

import os
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support import COMMAND, cli, posix_only, process, snapshot


@pytest.fixture
def before(folder):
    """The folder's contents, once it holds the output of an earlier run."""
    cli("lprus", "in.arff", "out.arff")
    (folder / "out.xml").write_text('<labels><label name="old"/></labels>')
    return snapshot(folder)


def test_an_earlier_output_and_its_xml_are_replaced(folder, before):
    after = cli("smote", "in.arff", "out.arff", "--json").json["after"]
    assert cli("stats", "out.arff", "--json").measures == after
    assert snapshot(folder).keys() == before.keys()


def test_a_dry_run_writes_nothing(folder, before):
    ran = cli("smote", "in.arff", "out.arff", "--dry-run", "--provenance", "rows.csv")
    assert "wrote nothing" in ran.out and "no provenance" in ran.err
    assert snapshot(folder) == before


def test_a_full_disk(folder, before):
    resource = pytest.importorskip("resource")

    def limit():  # the XML fits, and the ARFF file does not
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    process("smote", "in.arff", "out.arff", preexec_fn=limit).refused("cannot write out.arff")
    assert snapshot(folder) == before


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_device(folder, before):
    cli("smote", "in.arff", "out.arff", "--provenance", "/dev/full").refused("No space left")
    assert snapshot(folder) == before
    with Path("/dev/full").open("w") as full:
        process("stats", "in.arff", stdout=full).refused("standard output", "No space left")
        process("smote", "in.arff", "-", stdout=full).refused("standard output", "No space left")


@pytest.mark.parametrize("target", ["absent/out.arff", "in.arff/out.arff", ".", "absent/"])
def test_a_bad_destination_is_found_before_the_input_is_read(folder, before, target):
    cli("smote", "never-opened.arff", target).refused(f"cannot write {target}")
    assert snapshot(folder) == before


@pytest.mark.skipif(os.name != "posix" or os.geteuid() == 0, reason="modes must bind the user")
def test_a_write_protected_folder_or_file(folder, before):
    (folder / "locked").mkdir(0o555)
    cli("smote", "never-opened.arff", "locked/out.arff").refused("Permission denied")
    (folder / "out.arff").chmod(0o444)
    cli("smote", "in.arff", "out.arff").refused("write-protected")
    assert snapshot(folder) == before


@posix_only
@pytest.mark.parametrize(("name", "status"), [("SIGINT", -2), ("SIGTERM", 143), ("SIGHUP", 129)])
def test_a_signal_while_writing(folder, before, name, status):
    number = signal.Signals[name]

    def partly_written():
        return any(path.stat().st_size > 10_000 for path in folder.glob(".mlbalance-*"))

    # It never finishes the large file, so the signal cannot come too late.
    stalling = (
        "import os, time; from mlbalance.cli import main; "
        "os.fsync = lambda file: os.fstat(file).st_size > 10_000 and time.sleep(3600); main()"
    )
    child = subprocess.Popen(
        [sys.executable, "-c", stalling, "smote", "in.arff", "out.arff"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    )
    while child.poll() is None and not partly_written():
        time.sleep(0.01)
    child.send_signal(number)
    assert (child.communicate()[1], child.returncode) == (b"", status)
    assert snapshot(folder) == before


@pytest.mark.parametrize(
    "arguments",
    [
        "in.arff",
        "./sub/../in.arff",
        "soft.arff",
        "hard.arff",
        "in.xml",
        "out.arff --provenance in.xml",
        "out.arff --provenance soft.arff",
    ],
)
@posix_only
def test_an_input_is_never_overwritten(folder, arguments):
    (folder / "sub").mkdir()
    (folder / "soft.arff").symlink_to("in.arff")
    (folder / "hard.arff").hardlink_to("in.arff")
    before = snapshot(folder)
    cli("smote", "in.arff", *arguments.split()).refused("is an input")
    assert snapshot(folder) == before


def test_nor_through_a_redirected_stream(folder, before):
    with (folder / "in.arff").open() as source:
        process("smote", "-", "in.arff", "--label-count=-6", stdin=source).refused("is an input")
    with (folder / "in.arff").open("a") as target:
        process("smote", "in.arff", "-", stdout=target).refused("is an input")
    assert snapshot(folder) == before


def test_the_inputs_own_xml_is_left_as_it_is(folder):
    (folder / "in.xml").write_text((folder / "in.xml").read_text() + "<!-- mine -->")
    (folder / "in.arff").rename("in-train.arff")
    assert cli("smote", "in-train.arff", "in.arff").status == 0
    assert (folder / "in.xml").read_text().endswith("<!-- mine -->")
    cli("smote", "in.arff", "in.arff.gz", "--label-count=-2").refused("belongs to the input")


@pytest.mark.parametrize("content", ["<project/>", "my notes", ""])
def test_an_unrelated_file_with_the_xmls_name_is_not_replaced(folder, content):
    (folder / "out.xml").write_text(content)
    before = snapshot(folder)
    cli("smote", "in.arff", "out.arff").refused("out.xml is in the way")
    assert snapshot(folder) == before


@posix_only
def test_new_files_follow_the_umask_and_replaced_ones_keep_their_mode(folder):
    def modes():
        process("lprus", "in.arff", "out.arff", umask=0o027)
        return [stat.S_IMODE(Path(name).stat().st_mode) for name in ("out.arff", "out.xml")]

    assert modes() == [0o640, 0o640]
    (folder / "out.arff").chmod(0o600)
    assert modes() == [0o600, 0o640]


@posix_only
def test_a_link_as_out_stays_a_link(folder, before):
    (folder / "latest.arff").symlink_to("out.arff")
    cli("smote", "in.arff", "latest.arff")
    assert (folder / "latest.arff").is_symlink()
    assert "smote" in (folder / "out.arff").read_text()


@posix_only
def test_a_device_or_a_named_pipe_as_out_gets_no_xml(folder, before):
    assert cli("lprus", "in.arff", os.devnull).status == 0
    assert Path(os.devnull).is_char_device()
    os.mkfifo("pipe.arff")
    child = subprocess.Popen([*COMMAND, "lprus", "-q", "in.arff", "pipe.arff"])
    assert (folder / "pipe.arff").read_bytes() == before[folder / "out.arff"]
    assert child.wait() == 0 and snapshot(folder) == before
