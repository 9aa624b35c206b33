"""Standard streams, compression and exit codes."""

import bz2
import gzip
import json
import lzma
import os
import subprocess

import pytest

import mlbalance
from tests.support import COMMAND, arff_file, cli, process, snapshot


@pytest.fixture
def expected(folder):
    cli("smote", "in.arff", "expected.arff")
    return (folder / "expected.arff").read_text()


def test_a_pipe_in_and_out_moves_the_report_to_stderr(folder, expected):
    before = snapshot(folder)
    text = (folder / "in.arff").read_text()
    ran = process("smote", "-", "-", "--labels", "in.xml", "--json", input=text)
    assert (ran.status, ran.out) == (0, expected)
    assert json.loads(ran.err)["before"]["instances"] == 400
    assert snapshot(folder) == before


def test_standard_input_needs_to_be_told_its_labels(folder):
    text = (folder / "in.arff").read_text()
    process("stats", "-", input=text).refused("standard input", "--label-xml", "--label-count")


@pytest.mark.parametrize(("suffix", "codec"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compression_by_suffix_with_the_xml_still_found(folder, expected, suffix, codec):
    packed = codec.compress((folder / "in.arff").read_bytes())
    source, out = folder / f"in.arff.{suffix}", folder / f"out.arff.{suffix}"
    source.write_bytes(packed)
    assert cli("smote", source, out).status == 0
    assert codec.decompress(out.read_bytes()).decode() == expected
    assert "out.xml" in cli("stats", out).out

    source.write_bytes(packed[:-200])
    cli("stats", source).refused(source.name, "cannot be decompressed")
    source.write_text(expected)
    cli("stats", source).refused(source.name, "suffix")


def test_gzip_output_holds_no_time_and_no_name(folder):
    cli("lprus", "in.arff", "out.arff.gz")
    assert (folder / "out.arff.gz").read_bytes()[3:8] == bytes(5)


def test_quiet_prints_only_warnings(folder):
    assert cli("smote", "--percentage=50", "in.arff", "out.arff", "-q") == (0, "", "")
    ran = cli("smote", "--percentage=0", "in.arff", "out.arff", "-q")
    assert (ran.status, ran.out) == (0, "")
    assert ran.err.startswith("mlbalance: warning: nothing changed")


def test_the_version_and_the_help():
    assert process("--version") == (0, f"mlbalance {mlbalance.__version__}\n", "")
    assert cli("-h").out.startswith("Usage: mlbalance")
    assert cli().status == 2


def test_the_exit_codes_of_the_real_process(folder):
    process("stats", "absent.arff").refused("absent.arff", "No such file")
    process("stats", ".").refused("Is a directory")
    process("smote", "-k", 0, "in.arff", "out.arff").refused("-k", status=2)


@pytest.mark.parametrize(
    ("line", "mention"),
    [
        ("smote -k 0 in.arff out.arff", "-k must be"),
        ("smote -k 2.5 in.arff out.arff", "-k must be"),
        ("smote --percentage -5 in.arff out.arff", "--percentage must be"),
        ("smote --percentage inf in.arff out.arff", "--percentage must be"),
        ("smote --ratio nan in.arff out.arff", "--ratio must be"),
        ("smote --strategy XG in.arff out.arff", "UG, OG or PG"),
        ("smote --plan even --strategy OG in.arff out.arff", "--plan even"),
        ("smote --seed -1 in.arff out.arff", "--seed must be"),
        ("smote --ignore sunset in.arff out.arff", "no feature 'sunset'"),
        ("smote in.arff", "OUT is missing"),
        ("smote in.arff out.arff --provenance out.arff", "two outputs"),
        ("smote in.arff out.arff --provenance out.xml", "out.xml"),
        ("mlenn --threshold 1.5 in.arff out.arff", "--threshold must be"),
        ("mlenn --threshold nan in.arff out.arff", "--threshold must be"),
        ("lprus --percentage 101 in.arff out.arff", "--percentage must be"),
        ("stats in.arff --label-count 0", "--label-count must be"),
        ("stats in.arff --label-count 2 --labels in.xml", "not both"),
        ("stats in.arff --encoding rot13", "--encoding must be"),
        ("stats in.arff --jobs 0", "--jobs must be"),
        ("stats in.arff --plot counts.gif", ".png, .svg or .pdf"),
        ("stats in.arff --frobnicate", "--frobnicate"),
        ("split in.arff parts --folds 1", "--folds must be"),
        ("split in.arff parts --test-size 1", "--test-size must be"),
        ("split in.arff parts --folds 3 --test-size 0.5", "not both"),
        ("evaluate in.arff --method smoke", "no method 'smoke'"),
        ("evaluate in.arff --method smote:k=0", "k in 'smote:k=0' must be"),
        ("evaluate in.arff --method smote:size=3", "cannot take 'size=3'"),
        ("evaluate in.arff --classifier svm", "no classifier 'svm'"),
        ("evaluate in.arff --ignore nothing", "'nothing'"),
    ],
)
def test_bad_usage(folder, line, mention):
    cli(*line.split()).refused(mention, status=2)
    assert sorted(path.name for path in folder.iterdir()) == ["in.arff", "in.xml"]


@pytest.mark.parametrize("line", ["smote in.arff -", "stats in.arff", "stats in.arff --json"])
def test_a_closed_pipe_ends_quietly(folder, line):
    reader, writer = os.pipe()
    os.close(reader)
    assert process(*line.split(), stdout=writer) == (141, "", "")
    os.close(writer)


def test_a_stream_that_is_not_utf8_gets_escapes_and_the_file_stays_utf8(tmp_path):
    source = arff_file(tmp_path, ["x real", "雪 {0,1}"], ["1,1,1,0"], "'r: -C -3'")
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run([*COMMAND, "lprus", source, "-"], env=environment, capture_output=True)
    assert "@attribute 雪".encode() in done.stdout and rb"\u96ea" in done.stderr
