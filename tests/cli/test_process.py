"""The start and the end of the real process."""

import os
import signal
import subprocess
import sys

import pytest

from tests.support import COMMAND, cli, posix_only, process

SIGNAL_ON_IMPORT = """
import runpy, signal, sys
def hook(event, arguments):
    if event == "import" and arguments[0] == "numpy":
        signal.raise_signal({number})
sys.addaudithook(hook)
runpy.run_module("mlbalance", run_name="__main__")
"""


def in_shell(line):
    script = ["sh", "-c", f'"$@" {line}', "sh", *COMMAND]
    return subprocess.run(script, capture_output=True, text=True)


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGHUP", "SIGTERM"])
def test_a_signal_during_start_up_ends_the_process_silently(name):
    number = int(getattr(signal, name))
    script = SIGNAL_ON_IMPORT.format(number=number)
    done = subprocess.run([sys.executable, "-c", script, "--version"], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (-number, b"", b"")


@posix_only
@pytest.mark.parametrize("line", ["stats in.arff", "stats in.arff --json", "lpros in.arff -"])
def test_a_closed_standard_output_is_one_error(folder, line):
    done = in_shell(f"{line} >&-")
    assert done.returncode == 1
    assert done.stderr.startswith("mlbalance: error: ") and "standard output" in done.stderr
    assert done.stderr.count("\n") == 1


@posix_only
def test_a_quiet_run_needs_no_stream(folder):
    cli("smote", "in.arff", "expected.arff")
    assert in_shell("smote -q in.arff out.arff <&- >&- 2>&-").returncode == 0
    assert (folder / "out.arff").read_bytes() == (folder / "expected.arff").read_bytes()


def test_the_process_goes_through_clicks_main_which_completes_words():
    asked = {
        "_MLBALANCE_COMPLETE": "bash_complete",
        "COMP_WORDS": "mlbalance smo",
        "COMP_CWORD": "1",
    }
    assert process(env=os.environ | asked).out == "plain,smote\n"
