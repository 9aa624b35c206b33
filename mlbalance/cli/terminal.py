"""What goes to stdout and stderr, and how it differs between a terminal and a pipe."""

import io
import json
import math
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, TextIO

import rich.console
from rich.console import Console, RenderableType

from mlbalance.core.messages import printable, with_flags
from mlbalance.core.progress import observer

if TYPE_CHECKING:
    from rich.progress import Progress

PATIENCE = 0.5  # seconds before work counts as long
UNLIMITED_WIDTH = 1 << 24


def console_for(stream: TextIO) -> Console:
    terminal = stream.isatty()
    # An old console of Windows would show the escape codes themselves.
    is_plain = not terminal or os.environ.get("NO_COLOR") or rich.console.detect_legacy_windows()
    return Console(
        file=stream,
        force_terminal=terminal,
        color_system=None if is_plain else "standard",
        width=None if terminal else UNLIMITED_WIDTH,
        markup=False,
        emoji=False,
        highlight=False,
    )


def show(console: Console, parts: Iterable[RenderableType]) -> None:
    """Print a report. Plain strings are never wrapped, so a command in one can be copied."""
    with console.capture() as capture:
        for part in parts:
            console.print(part, soft_wrap=isinstance(part, str))
    text = "".join(line.rstrip(" ") + "\n" for line in capture.get().splitlines())
    console.file.write(text.encode(console.encoding, "backslashreplace").decode(console.encoding))
    console.file.flush()


def show_json(stream: TextIO, document: dict[str, Any]) -> None:
    text = io.StringIO()  # json.dumps would hold a million small strings for 30,000 labels
    json.dump(with_nulls(document), text, indent=2, allow_nan=False)
    print(text.getvalue(), file=stream, flush=True)


def with_nulls(value: Any) -> Any:
    """What is undefined is NaN in Python, null in JSON, and blank in CSV."""
    if isinstance(value, dict):
        return {key: with_nulls(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(with_nulls, value))
    return None if isinstance(value, float) and math.isnan(value) else value


def say(level: str, message: str) -> None:
    """One unwrapped line on stderr."""
    print(f"mlbalance: {level}: {printable(with_flags(message))}", file=sys.stderr, flush=True)


@contextmanager
def progress_bar(enabled: bool) -> Iterator[None]:
    """Show the current task's progress once the work has proved long, if stderr is a terminal."""
    start = time.monotonic()
    bar: Progress | None = None

    def update(task: str, done: int, total: int | None) -> None:
        nonlocal bar
        if time.monotonic() - start < PATIENCE:
            return
        if bar is None:
            from rich.progress import Progress  # slow to import, and most runs never need it

            bar = Progress(console=console_for(sys.stderr), transient=True, redirect_stdout=False)
            stack.enter_context(bar)
        if not bar.tasks or bar.tasks[0].description != task:
            for finished in bar.task_ids:
                bar.remove_task(finished)
            bar.add_task(task, total=total)
        bar.update(bar.task_ids[0], completed=done)

    with ExitStack() as stack:
        if enabled and sys.stderr.isatty():
            stack.callback(observer.reset, observer.set(update))
        yield
