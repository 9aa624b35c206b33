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
from mlbalance.cli.options import (
    INPUT,
    decorated,
    flag_words,
    option,
    parameter_option,
    ruled_option,
)
from mlbalance.cli.reports.documents import shared_keys
from mlbalance.cli.terminal import console_for, progress_bar, say, show, show_json
from mlbalance.core.files import STREAM
from mlbalance.core.messages import (
    Message,
    MLBalanceError,
    MLBalanceWarning,
    ParameterError,
    counted,
    printable,
    resting_on,
)
from mlbalance.core.output_file import Output, same_file
from mlbalance.core.parallel import limit_cores
from mlbalance.core.parameters import JOBS
from mlbalance.core.roles import Roles
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.reading import read_file
from mlbalance.formats.record import Record
from mlbalance.formats.writing import Outputs

Tables = Callable[[Console], Iterable[RenderableType]]
Files = dict[Output, Iterable[bytes]]  # a large file's content is made only as it is written

ROLE_FLAGS = "text", "group", "group_pattern", "no_group", "ignore"  # in any command with them
MOST_FLAGS = 6  # of a record, in the report
ADDING_UP = {"--label-value", "--column-type"}  # a record's and the user's are both used
STREAMS = {1: "standard output", 2: "standard error"}


@dataclass(frozen=True, eq=False)
class CommandResult:
    """What a command returns. No file is in place yet, and nothing has been shown."""

    document: dict[str, Any]  # for --json
    tables: Tables
    warnings: Sequence[Message]
    files: Files = field(default_factory=dict)
    last_line: str = ""  # what was written
    checks: Sequence[Check] = ()


class CommandOutputs(Outputs):
    """Unlike a Python caller's outputs, they share the run with signals and a report."""

    def _put_in_place(self, files: list[Output]) -> None:
        with uninterrupted():
            super()._put_in_place(files)

    def _clean_up(self) -> None:
        with uninterrupted():
            super()._clean_up()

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
    records: dict[str, Record] = field(default_factory=dict)  # of the inputs, where they were used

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
        # An ARFF file's says nothing new if its XML is at hand and no flag was given.
        if file.record and (file.format != "arff" or not file.label_xml or file.record.flags()):
            self.records[file.data.origin] = file.record
        return file

    def input_words(self, file: DataFile) -> list[str]:
        """The options that another command needs to read the same input."""
        recorded = file.record.flags() if file.record else []
        return flag_words(flag for flag in self.reading.flags() if flag not in recorded)

    def carry_out(self, command: Callable[["Run"], CommandResult]) -> None:
        # Leaving the block puts the files in place or, after an error, discards them.
        with self.outputs, progress_bar(not self.quiet), self._showing_notes():
            with self._naming_records():
                report = command(self)
            raised = list(dict.fromkeys([*report.warnings, *self.outputs.warnings]))
            if self.strict and raised and report.files:
                self._show(report.document, lambda console: [], raised)
                raise CheckFailed(f"{_strict_failure(raised)}; nothing was written")
            for output, content in report.files.items():
                output.write(content)

        self._show(report.document, functools.partial(self._tables, report), raised)
        failures = [check.failure() for check in report.checks if not check.holds]
        if self.strict and raised:
            failures.append(_strict_failure(raised))
        if failures:
            raise CheckFailed("; ".join(failures))

    def _tables(self, report: CommandResult, console: Console) -> Iterator[RenderableType]:
        yield from map(printable, self._records_used())
        yield from report.tables(console)
        yield from map(printable, filter(None, [*self.outputs.notes, report.last_line]))
        if report.checks and all(check.holds for check in report.checks):
            rules = ", ".join(dict.fromkeys(check.rule for check in report.checks))
            yield from ["", printable(f"Every requirement holds: {rules}.")]

    def _records_used(self) -> Iterator[str]:
        """Files whose records say the same, as the parts of a split do, share a line."""
        inputs: dict[str, list[str]] = {}
        for origin, record in self.records.items():
            words = flag_words(self._in_force(record))
            shown = " ".join(words[:MOST_FLAGS]) + (" ..." if words[MOST_FLAGS:] else "")
            inputs.setdefault(shown, []).append(origin)
        for shown, (first, *others) in inputs.items():
            more = f", and likewise for {counted(len(others), 'more file')}" if others else ""
            yield f"Used {self.records[first].place}{more}{': ' + shown if shown else '.'}"

    def _in_force(self, record: Record) -> list[tuple[str, str]]:
        """Its flags, but for those that this run's own replace."""
        roles, replaced = self.reading.roles, set(self.reading.given()) - ADDING_UP
        replaced |= {"--tags"} if self.reading.label_sources else set()
        replaced |= {"--text"} if roles.text else set()
        replaced |= (
            {"--group", "--group-pattern", "--no-group"} if roles.group or roles.no_group else set()
        )
        return [(flag, value) for flag, value in record.flags() if flag not in replaced]

    @contextmanager
    def _naming_records(self) -> Iterator[None]:
        """A stop may come of a --text or --group that the user has not typed."""
        try:
            yield
        except MLBalanceError as error:
            for record in self.records.values():
                if {"--text", "--group"} & dict(self._in_force(record)).keys():
                    error.args = (resting_on(error.args[0], record.place),)
                    break
            raise

    def _show(self, document: dict[str, Any], tables: Tables, raised: Sequence[Message]) -> None:
        stream = sys.stderr if self.outputs.use_stdout else sys.stdout
        if self.as_json:
            show_json(stream, document | shared_keys(raised))
        elif not self.quiet:
            console = console_for(stream)
            show(console, tables(console))
        for warning in raised:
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


def with_run(command: Callable[..., CommandResult], has_labels: bool = True) -> Callable[..., None]:
    """Add the options of every command, which then gets a `Run` as its first argument."""
    for_reading = [
        option for option in ReadOptions.for_users() if has_labels or option.section != "Labels"
    ]

    @functools.wraps(command)
    def start(jobs: int | None, as_json: bool, quiet: bool, strict: bool, **values: Any) -> None:
        reading = ReadOptions(**{option.name: values.pop(option.name) for option in for_reading})
        reading.check_params()
        reading.roles = Roles(**{name: values[name] for name in ROLE_FLAGS if name in values})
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
