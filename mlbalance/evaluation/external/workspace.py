"""The temporary folders and processes of an evaluation's programs. None may outlive it.

A worker that is killed cannot clean up. So each folder has the evaluation's token in its name, and
its program's process id in a file, and any process on the machine can clear it.

This file also runs alone, as the guardian, and so imports only the standard library.
"""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

GRACE_SECONDS = 1.0  # between asking a program to end, and killing it
PID, STDOUT, STDERR = "pid", "stdout", "stderr"

_cleared: set[str] = set()  # a cluster's workers live on, and may still have folds to run


class Workspace:
    def __init__(self, prefix: str | None = None) -> None:
        self.prefix = prefix or f"mlbalance-{secrets.token_hex(8)}-"

    @contextmanager
    def folder(self) -> Iterator[Path]:
        """For one run of a program."""
        path = Path(tempfile.mkdtemp(prefix=self.prefix))
        try:
            yield path
        finally:
            _clear([path])

    def run(self, words: list[str], folder: Path) -> int:
        """Gives the exit status. What the program prints goes to files in the folder."""
        if self.prefix in _cleared:
            raise InterruptedError("the evaluation has ended")
        with (folder / STDOUT).open("wb") as out, (folder / STDERR).open("wb") as errors:
            # In a session of its own, it can be ended together with all that it starts.
            process = subprocess.Popen(
                words, stdin=subprocess.DEVNULL, stdout=out, stderr=errors, start_new_session=True
            )
        try:
            (folder / PID).write_text(str(process.pid))
            return process.wait()
        finally:
            if process.poll() is None:
                _end([process.pid])
                process.wait()
            (folder / PID).unlink(missing_ok=True)

    def clear(self) -> None:
        _cleared.add(self.prefix)
        _clear(list(Path(tempfile.gettempdir()).glob(f"{self.prefix}*")))

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """It is cleared when the block ends or, if this process is killed, by a guardian."""
        with subprocess.Popen(
            [sys.executable, "-I", "-S", __file__, self.prefix],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ) as guardian:
            try:
                yield
            finally:
                self.clear()
                guardian.kill()


def _clear(folders: list[Path]) -> None:
    running = []
    for folder in folders:
        with suppress(OSError, ValueError):
            # Another user could make a folder of this name, with the id of any process in it.
            if os.name != "posix" or folder.lstat().st_uid == os.getuid():
                running.append(int((folder / PID).read_text()))
    _end(running)
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


def _end(leaders: list[int]) -> None:
    """These processes, and all that they have started."""
    if os.name != "posix":
        for leader in leaders:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True)
        return
    deadline = time.monotonic() + GRACE_SECONDS
    leaders = _signalled(leaders, signal.SIGTERM)
    while leaders and time.monotonic() < deadline:
        time.sleep(0.02)
        leaders = _signalled(leaders, 0)  # which only asks whether they are there
    _signalled(leaders, signal.SIGKILL)


def _signalled(leaders: list[int], number: int) -> list[int]:
    reached = []
    for leader in leaders:
        with suppress(OSError):
            os.killpg(leader, number)
            reached.append(leader)
    return reached


def _guard(workspace: Workspace) -> None:
    sys.stdin.read()  # which returns when the evaluation's process is gone
    workspace.clear()
    time.sleep(GRACE_SECONDS)  # its workers take a moment to notice, and may start another run
    workspace.clear()


if __name__ == "__main__":
    _guard(Workspace(sys.argv[1]))
