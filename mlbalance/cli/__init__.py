"""The command line: the only package that imports click or rich.

This file is how the process starts and ends. Ctrl-C, SIGTERM and SIGHUP unwind the program, so
that its temporary files are removed. `app` has the commands.
"""

import gc
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

STOPPING = [stop for stop in signal.Signals if stop.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def main() -> NoReturn:
    die_on_signals()
    _fill_closed_streams()
    # Collecting garbage seldom, and not at all on exit, takes a sixth off a resampler on ARFF.
    gc.set_threshold(100_000)
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "0")  # else Arrow keeps the memory that it frees
    from mlbalance.cli.app import run  # slow, so the lines above must come first

    try:
        with stop_on_signals():
            status = run()
    except Stopped as stopped:
        stopped.end_process()
    if status:  # what is still buffered may be unwritable, and Python would complain at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    gc.freeze()
    sys.exit(status)


def _fill_closed_streams() -> None:
    """After `>&-`, the next file opened would take the stream's number, and get its text.

    Standard output is filled read-only, so that writing to it is still an error.
    """
    streams = [
        ("stdin", os.O_RDONLY, "r"),
        ("stdout", os.O_RDONLY, "w"),
        ("stderr", os.O_WRONLY, "w"),
    ]
    for name, access, mode in streams:
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode, encoding="utf-8"))


class Stopped(BaseException):
    def __init__(self, number: int) -> None:
        self.number = number

    def end_process(self) -> NoReturn:
        if self.number != signal.SIGINT:
            sys.exit(128 + self.number)
        # Python then dies by the signal, which is what makes a shell abandon its loop.
        sys.excepthook = lambda *_: None
        raise KeyboardInterrupt


def die_on_signals() -> None:
    """With nothing to clean up, Ctrl-C should end the process at once, as the others do."""
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextmanager
def stop_on_signals() -> Iterator[None]:
    """Within the block, a stopping signal raises Stopped."""
    # A signal that is ignored, as under nohup, stays so.
    handled = [stop for stop in STOPPING if signal.getsignal(stop) != signal.SIG_IGN]

    def handle(handler: Any) -> None:
        for number in handled:
            signal.signal(number, handler)

    def raise_stopped(number: int, frame: object) -> None:
        handle(signal.SIG_IGN)  # a second signal must not cut the clean-up short
        raise Stopped(number)

    handle(raise_stopped)
    yield
    handle(signal.SIG_DFL)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold the stopping signals back until the block ends."""
    held: list[int] = []
    handlers = {stop: signal.signal(stop, lambda got, _: held.append(got)) for stop in STOPPING}
    try:
        yield
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
        for number in held:
            signal.raise_signal(number)
