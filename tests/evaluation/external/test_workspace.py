"""However an evaluation ends, its programs end too, and their files are gone."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.evaluation.external.support import STUBBORN, program
from tests.support import COMMAND, HANG, posix_only

pytestmark = posix_only


def start(folder, classifier, *options):
    (folder / "tmp").mkdir()
    return subprocess.Popen(
        [*COMMAND, "evaluate", "in.arff", "--classifier", classifier, *options],
        env=os.environ | {"TMPDIR": str(folder / "tmp")},
        stderr=subprocess.PIPE,
        text=True,
    )


def leftovers():
    return list(Path("tmp").glob("mlbalance-*"))


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_ends_the_programs_and_removes_their_files(folder, name, jobs):
    os.mkfifo("pipe")
    run = start(folder, program(STUBBORN, f"{{train}} {{test}} {folder}/pipe"), f"--jobs={jobs}")
    with run, Path("pipe").open("rb") as pipe:
        assert pipe.read(1) == b"." and leftovers()
        run.send_signal(getattr(signal, name))
        assert run.wait(HANG) != 0
        assert name == "SIGKILL" or not leftovers()
        pipe.read()  # which returns once no program has it open
        assert "Traceback" not in run.stderr.read()
    deadline = time.monotonic() + HANG
    while leftovers() and time.monotonic() < deadline:  # after SIGKILL, the guardian does it
        time.sleep(0.05)
    assert not leftovers()


def test_one_programs_failure_ends_those_that_still_run(folder):
    os.mkfifo("pipe")
    # The second to start waits until the first has the pipe open.
    code = "import os, time\ntry: os.mkdir('first')\nexcept OSError:\n"
    code += "  while not os.path.exists('seen'): time.sleep(0.05)\n  exit('broken')\n"
    run = start(folder, program(code + STUBBORN, "{train} {test} pipe"), "--jobs=2")
    with run, Path("pipe").open("rb") as pipe:
        assert pipe.read(1) == b"."
        Path("seen").touch()
        assert run.wait(HANG) == 1 and not leftovers()
        pipe.read()
        assert run.stderr.read().endswith("broken\n")
