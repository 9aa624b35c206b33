"""What every command does around its own work: read, guard its outputs, and report."""

import functools
import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any

from rich.console import Console, RenderableType

from mlbalance.cli import uninterrupted
from mlbalance.cli.checks import Check, CheckFailed
from mlbalance.cli.documents import shared_keys
from mlbalance.cli.options import decorated, flag_words, option, parameter_option, ruled_option
from mlbalance.cli.terminal import console_for, notes, progress_bar, say, show, show_json
from mlbalance.core.files import STREAM
from mlbalance.core.messages import Message, ParameterError, counted, printable
from mlbalance.core.output_file import Output, same_file
from mlbalance.core.parallel import limit_cores
from mlbalance.core.parameters import JOBS
from mlbalance.core.schema import Kind
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.reading import read_file
from mlbalance.formats.writing import Outputs

if TYPE_CHECKING:
    from mlbalance.formats.scores import ScoreFile

Tables = Callable[[Console], Iterable[RenderableType]]

STREAMS = {1: "standard output", 2: "standard error"}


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


class Run:
    """One run of a command, with the values of the options that all commands have.

    Inside `with run.files(...)`, a command adds its outputs, calls `read` and `stop_if_strict`, and
    then writes. After the block, its files are in place, and it calls `report`.
    """

    def __init__(self, reading: ReadOptions, as_json: bool, quiet: bool, strict: bool) -> None:
        self.reading, self.as_json, self.quiet, self.strict = reading, as_json, quiet, strict
        self.outputs = CommandOutputs()

    @contextmanager
    def files(self, *inputs: str) -> Iterator[Outputs]:
        if inputs.count(STREAM) > 1:
            raise ParameterError("standard input can be read only once; give - once")
        if STREAM in inputs and (sys.stdin is None or sys.stdin.isatty()):
            raise ParameterError("standard input is a terminal; pipe a file in, or give its name")
        with CommandOutputs(*inputs) as self.outputs, progress_bar(not self.quiet):
            yield self.outputs

    def read(
        self,
        path: str,
        only_features: Collection[str] | None = None,
        first_file_types: Mapping[str, Kind] | None = None,
    ) -> DataFile:
        """Name in `only_features` the few that are needed, and the rest may stay on disk."""
        options = replace(
            self.reading, only_features=only_features, first_file_types=first_file_types or {}
        )
        with _quick_arrow():
            file = read_file(path, options)
        self.outputs.protect_labels(file)
        return file

    def read_scores(self, path: str, options: ReadOptions, labels: Collection[str]) -> "ScoreFile":
        from mlbalance.formats.scores import read_scores  # which loads Arrow

        with _quick_arrow():
            return read_scores(path, options, labels)

    def input_words(self) -> list[str]:
        """The options that another command needs to read the same input."""
        return flag_words(
            (flag, "" if value is True else str(value))
            for flag, values in self.reading.given().items()
            for value in (values if isinstance(values, tuple) else [values])
        )

    def stop_if_strict(
        self, warnings: Sequence[Message], document: dict[str, Any] | None = None
    ) -> None:
        """Under --strict, end the run if it has a warning. Call it before the first write."""
        if self.strict and warnings:
            self._show(document or {}, lambda console: [], warnings)
            raise CheckFailed(f"{_strict_failure(warnings)}; nothing was written")

    def report(
        self,
        document: dict[str, Any],
        tables: Tables,
        warnings: Sequence[Message],
        checks: Sequence[Check] = (),
    ) -> None:
        """Show the JSON or the tables, and then the warnings. Then fail, if a check did."""
        failures = [check.failure() for check in checks if not check.holds]
        rules = ", ".join(dict.fromkeys(check.rule for check in checks))
        ending = (
            ["", printable(f"Every requirement holds: {rules}.")] if checks and not failures else []
        )
        self._show(document, lambda console: chain(tables(console), ending), warnings)
        if self.strict and warnings:
            failures.append(_strict_failure(warnings))
        if failures:
            raise CheckFailed("; ".join(failures))

    def _show(self, document: dict[str, Any], tables: Tables, warnings: Sequence[Message]) -> None:
        stream = sys.stderr if self.outputs.use_stdout else sys.stdout
        if self.as_json:
            show_json(stream, document | shared_keys(warnings))
            if stream is sys.stderr:  # the document holds the warnings, and must stay valid JSON
                return
        elif not self.quiet:
            console = console_for(stream)
            show(console, tables(console))
        for warning in warnings:
            say("warning", warning)


def with_run(command: Callable[..., None], has_labels: bool = True) -> Callable[..., None]:
    """Add the options of every command, which then gets a `Run` as its first argument."""
    for_reading = [own for own in ReadOptions.for_users() if has_labels or own.section != "Labels"]

    @functools.wraps(command)
    def start(jobs: int | None, as_json: bool, quiet: bool, strict: bool, **values: Any) -> None:
        reading = ReadOptions(**{field.name: values.pop(field.name) for field in for_reading})
        reading.check_params()
        with limit_cores(jobs), notes():
            command(Run(reading, as_json, quiet, strict), **values)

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


class _NoPandas:
    """An import hook."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


@contextmanager
def _quick_arrow() -> Iterator[None]:
    """Arrow looks for pandas once, on first use, and importing it doubles a small run's time."""
    # Its allocator would also reserve a gigabyte of addresses at once, which `ulimit -v` counts.
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "32MiB")
    sys.meta_path.insert(0, hook := _NoPandas())
    try:
        yield
    finally:
        sys.meta_path.remove(hook)
