"""What is the same for every command: guarding its files, --strict, writing and reporting."""

import functools
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, overload

import click
from rich.console import Console, RenderableType

from mlbalance.cli import uninterrupted
from mlbalance.cli.checks import Check, CheckFailed
from mlbalance.cli.documents import shared_keys
from mlbalance.cli.options import (
    INPUT,
    decorated,
    flag_words,
    option,
    parameter_option,
    ruled_option,
)
from mlbalance.cli.terminal import console_for, progress_bar, say, show, show_json
from mlbalance.core.files import STREAM
from mlbalance.core.messages import Message, MLBalanceWarning, ParameterError, counted, printable
from mlbalance.core.output_file import Output, same_file
from mlbalance.core.parallel import limit_cores
from mlbalance.core.parameters import JOBS
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.reading import read_file
from mlbalance.formats.writing import Outputs

Tables = Callable[[Console], Iterable[RenderableType]]
Files = dict[Output, Iterable[bytes]]  # a large file's content is made only as it is written

STREAMS = {1: "standard output", 2: "standard error"}


@dataclass(frozen=True, eq=False)
class Report:
    """What a command returns. No file is in place yet, and nothing has been shown."""

    document: dict[str, Any]  # for --json
    tables: Tables
    warnings: Sequence[Message]
    files: Files = field(default_factory=dict)
    last_line: str = ""  # what was written
    checks: Sequence[Check] = ()


class CommandOutputs(Outputs):
    """Unlike a Python caller's outputs, they share the run with signals and a report."""

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with uninterrupted():
            super().__exit__(kind, error, traceback)

    def _declare(self, name: str) -> Output:
        """Replacing a file that the shell has opened for us would lose all that is in it."""
        output = super()._declare(name)
        for descriptor, stream in STREAMS.items():
            if output.temporary and same_file(name, descriptor):
                raise ParameterError(f"{stream} goes to {name} too; give each its own file")
        return output


@dataclass(frozen=True, eq=False)
class Run:
    """What a command gets: a way to read its inputs and to name its outputs."""

    reading: ReadOptions
    outputs: Outputs
    as_json: bool
    quiet: bool
    strict: bool

    @overload
    def output(self, path: str) -> Output: ...
    @overload
    def output(self, path: None) -> None: ...
    def output(self, path: str | None) -> Output | None:
        """Name them before the long work, so that a wrong path shows at once."""
        return None if path is None else self.outputs.add(path)

    def read(self, path: str, **needs: Any) -> DataFile:
        """`needs` are those of `ReadOptions` that have no flag, such as `only_features`."""
        file = read_file(path, replace(self.reading, **needs))
        self.outputs.protect_labels(file)
        return file

    def input_words(self) -> list[str]:
        """The options that another command needs to read the same input."""
        return flag_words(
            (flag, "" if value is True else str(value))
            for flag, values in self.reading.given().items()
            for value in (values if isinstance(values, tuple) else [values])
        )

    def carry_out(self, command: Callable[["Run"], Report]) -> None:
        # Leaving the block puts the files in place or, after an error, discards them.
        with self.outputs, progress_bar(not self.quiet), self._showing_notes():
            report = command(self)
            told = list(dict.fromkeys([*report.warnings, *self.outputs.warnings]))
            if self.strict and told and report.files:
                self._show(report.document, lambda console: [], told)
                raise CheckFailed(f"{_strict_failure(told)}; nothing was written")
            for output, content in report.files.items():
                output.write(content)

        self._show(report.document, functools.partial(self._tables, report), told)
        failures = [check.failure() for check in report.checks if not check.holds]
        if self.strict and told:
            failures.append(_strict_failure(told))
        if failures:
            raise CheckFailed("; ".join(failures))

    def _tables(self, report: Report, console: Console) -> Iterator[RenderableType]:
        yield from report.tables(console)
        yield from map(printable, filter(None, [*self.outputs.notes, report.last_line]))
        if report.checks and all(check.holds for check in report.checks):
            rules = ", ".join(dict.fromkeys(check.rule for check in report.checks))
            yield from ["", printable(f"Every requirement holds: {rules}.")]

    def _show(self, document: dict[str, Any], tables: Tables, told: Sequence[Message]) -> None:
        stream = sys.stderr if self.outputs.use_stdout else sys.stdout
        if self.as_json:
            show_json(stream, document | shared_keys(told))
        elif not self.quiet:
            console = console_for(stream)
            show(console, tables(console))
        for warning in told:
            self._say("warning", warning)

    def _say(self, level: str, message: str) -> None:
        if not (self.as_json and self.outputs.use_stdout):  # then stderr must stay valid JSON
            say(level, message)

    @contextmanager
    def _showing_notes(self) -> Iterator[None]:
        """What the library cannot keep for its result, such as that a search will be long."""

        def show_note(warning: Any, *place: Any) -> None:
            if isinstance(warning, MLBalanceWarning):
                self._say("note", warning.args[0])

        with warnings.catch_warnings(action="always", category=MLBalanceWarning):
            warnings.showwarning = show_note  # type: ignore[assignment]
            yield


def with_run(command: Callable[..., Report], has_labels: bool = True) -> Callable[..., None]:
    """Add the options of every command, which then gets a `Run` as its first argument."""
    for_reading = [
        option for option in ReadOptions.for_users() if has_labels or option.section != "Labels"
    ]

    @functools.wraps(command)
    def start(jobs: int | None, as_json: bool, quiet: bool, strict: bool, **values: Any) -> None:
        reading = ReadOptions(**{option.name: values.pop(option.name) for option in for_reading})
        reading.check_params()
        run = Run(reading, CommandOutputs(*_input_paths()), as_json, quiet, strict)
        with limit_cores(jobs):
            run.carry_out(functools.partial(command, **values))

    options = [
        *map(parameter_option, for_reading),
        option(
            "--json", "as_json", section="Report", is_flag=True, help="Report as one JSON document."
        ),
        option(
            "-q", "--quiet", section="Report", is_flag=True, help="No tables and no progress bar."
        ),
        option(
            "--strict",
            section="Run",
            is_flag=True,
            help="On a warning, write nothing and exit with 3.",
        ),
        ruled_option(
            "--jobs", "jobs", JOBS, "Use at most N cores (default: all allowed).", section="Run"
        ),
    ]
    return decorated(options)(start)


with_run_without_labels = functools.partial(with_run, has_labels=False)


def _strict_failure(warnings: Sequence[Message]) -> str:
    codes = ", ".join(dict.fromkeys(warning.code for warning in warnings))
    return f"--strict failed on {counted(len(warnings), 'warning')} ({codes})"


def _input_paths() -> list[str]:
    """The values of the running command's arguments and options whose type is INPUT."""
    context, paths = click.get_current_context(), list[str]()
    for parameter in context.command.params:
        if parameter.type is INPUT and (value := context.params[str(parameter.name)]) is not None:
            paths += [value] if isinstance(value, str) else value
    if paths.count(STREAM) > 1:
        raise ParameterError("standard input can be read only once; give - once")
    if STREAM in paths and sys.stdin.isatty():
        raise ParameterError("standard input is a terminal; pipe a file in, or give its name")
    return paths
