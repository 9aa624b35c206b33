"""The options that commands share, and those made from declared parameters."""

import functools
import re
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, TextIO

import click
from rich.console import Console, RenderableType

from mlbalance.cli.arrow import lean_arrow
from mlbalance.cli.checks import CheckFailed
from mlbalance.cli.documents import shared_keys
from mlbalance.cli.outputs import Outputs
from mlbalance.cli.terminal import console_for, notes, say, show, show_json
from mlbalance.core.errors import ParameterError, counted
from mlbalance.core.messages import Message, shell_word
from mlbalance.core.parallel import limit_cores
from mlbalance.core.parameters import JOBS, Configurable, Parameter, Rule, whole
from mlbalance.core.schema import Kind
from mlbalance.formats.base import DataFile
from mlbalance.formats.catalog import FORMAT, read_file
from mlbalance.formats.files import STREAM
from mlbalance.formats.options import ENCODING, LABEL_COUNT, SEPARATOR, ReadOptions

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def ruled_option(flag: str, name: str, rule: Rule, help: str, default: Any = None) -> Decorator:
    """An option that a rule checks."""

    def parse(context: click.Context, option: click.Parameter, text: Any) -> Any:
        if rule.repeatable:
            return text
        return None if text is None else rule.parse(flag, text)

    has_default = default is not None and not rule.repeatable
    shown: dict[str, Any] = {"default": as_text(default), "show_default": True}
    return click.option(
        flag,
        name,
        type=str,
        metavar=rule.metavar,
        multiple=rule.repeatable,
        callback=parse,
        help=help,
        **(shown if has_default else {}),
    )


def parameter_option(each: Parameter) -> Decorator:
    return ruled_option(each.flag, each.name, each.rule, each.help, each.default)


def as_text(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def command_words(configured: Configurable, with_defaults: bool) -> list[str]:
    """The options that would configure it so."""
    words = []
    for each in configured.parameters():
        value = configured.setting(each.name)
        if each.flag and value is not None and (with_defaults or value != each.default):
            for item in value if each.rule.repeatable else [value]:
                words += [each.flag, shell_word(as_text(item))]
    return words


def flag_words(options: Iterable[tuple[str, str]]) -> list[str]:
    """Flags with their values, as typed in a shell. zsh would expand a word that starts with =."""
    words = (
        (flag, f"'{value}'" if re.fullmatch("=.", value) else value and shell_word(value))
        for flag, value in options
    )
    return [f"{flag} {word}".strip() for flag, word in words]


seed_option = ruled_option("--seed", "seed", whole(0), "Seed of the random draws.", 0)
plot_option = click.option("--plot", metavar="FILE", help="Draw the label counts, as PNG or SVG.")
to_option = ruled_option(
    "--to", "to", FORMAT, "The output's format, where its suffix does not say."
)
all_option = click.option(
    "--all", "show_all", is_flag=True, help="List every label, even on a terminal."
)


@dataclass(frozen=True)
class Common:
    """The values of the options that every command has."""

    reading: ReadOptions
    jobs: int | None
    as_json: bool
    quiet: bool
    strict: bool

    def read(
        self,
        path: str,
        only_features: Collection[str] | None = None,
        first_file_types: Mapping[str, Kind] | None = None,
    ) -> DataFile:
        """Name in `only_features` the few that are needed, and the rest may stay on disk."""
        if path == STREAM and (sys.stdin is None or sys.stdin.isatty()):
            raise ParameterError("standard input is a terminal; pipe a file in, or give its name")
        options = replace(
            self.reading, only_features=only_features, first_file_types=first_file_types or {}
        )
        with lean_arrow():
            return read_file(path, options)

    def input_words(self) -> list[str]:
        """The options that another command needs to read the same input."""
        return flag_words(
            (flag, "" if each is True else str(each))
            for flag, value in self.reading.given().items()
            for each in (value if isinstance(value, tuple) else [value])
        )

    def gate(
        self, warnings: Sequence[Message], outputs: Outputs, document: dict[str, Any] | None = None
    ) -> None:
        """Under --strict, end the run if it has a warning. Call it before the first write."""
        if self.strict and warnings:
            stream = sys.stderr if outputs.use_stdout else sys.stdout
            self._show(document or {}, lambda console: [], warnings, stream)
            raise CheckFailed(f"{_strict_failure(warnings)}; nothing was written")

    def report(
        self,
        document: dict[str, Any],
        tables: Callable[[Console], Iterable[RenderableType]],
        warnings: Sequence[Message],
        stream: TextIO | None = None,
        failures: Sequence[str] = (),
    ) -> None:
        """The JSON or the tables, and then the warnings, where the eye falls last.

        Then the run fails, if a check did.
        """
        self._show(document, tables, warnings, stream or sys.stdout)
        if self.strict and warnings:
            failures = [*failures, _strict_failure(warnings)]
        if failures:
            raise CheckFailed("; ".join(failures))

    def _show(
        self,
        document: dict[str, Any],
        tables: Callable[[Console], Iterable[RenderableType]],
        warnings: Sequence[Message],
        stream: TextIO,
    ) -> None:
        if self.as_json:
            show_json(stream, document | shared_keys(warnings))
            if stream is sys.stderr:  # the document holds the warnings, and must stay valid JSON
                return
        elif not self.quiet:
            console = console_for(stream)
            show(console, tables(console))
        for warning in warnings:
            say("warning", warning)


def _strict_failure(warnings: Sequence[Message]) -> str:
    codes = ", ".join(dict.fromkeys(each.code for each in warnings))
    return f"--strict failed on {counted(len(warnings), 'warning')} ({codes})"


_COMMON_OPTIONS = [
    click.option("--labels", metavar="FILE.xml", help="Mulan's label file, if it is not found."),
    ruled_option(
        "--label-count", "label_count", LABEL_COUNT, "The first N attributes are labels; -N: last."
    ),
    click.option(
        "--label-columns",
        metavar="SPEC",
        multiple=True,
        help="Label columns: a name, a pattern such as 'NR-*', or FIRST..LAST. Repeatable.",
    ),
    click.option("--tags", metavar="COLUMN", help="The one column that holds each row's labels."),
    ruled_option("--tag-separator", "tag_separator", SEPARATOR, "What stands between two tags."),
    click.option(
        "--label-value",
        metavar="TEXT=0|1|?",
        multiple=True,
        help="What another label value means: -1=0, or '=0' for a blank. Repeatable.",
    ),
    click.option(
        "--column-type",
        metavar="SPEC=TYPE",
        multiple=True,
        help="Take these columns as number, category or passthrough. Repeatable.",
    ),
    click.option(
        "--no-header", is_flag=True, help="The first line is a row; columns are 1, 2, ..."
    ),
    ruled_option("--delimiter", "delimiter", SEPARATOR, "What stands between two columns."),
    ruled_option("--format", "format", FORMAT, f"The input's format: {FORMAT.expected}."),
    ruled_option("--encoding", "encoding", ENCODING, "The input's encoding, if not UTF-8."),
    ruled_option("--jobs", "jobs", JOBS, "Use at most N cores (default: all allowed)."),
    click.option("--strict", is_flag=True, help="On a warning, write nothing and exit with 3."),
    click.option("--json", "as_json", is_flag=True, help="Report as one JSON document."),
    click.option("-q", "--quiet", is_flag=True, help="No tables and no progress bar."),
]


def common_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options of every command, which then gets them as its first argument."""

    @functools.wraps(command)
    def with_common(**values: Any) -> None:
        names = [each.name for each in fields(ReadOptions) if each.name in values]
        values["reading"] = ReadOptions(**{name: values.pop(name) for name in names})
        common = Common(**{each.name: values.pop(each.name) for each in fields(Common)})
        common.reading.check()
        with limit_cores(common.jobs), notes():
            command(common, **values)

    return decorated(with_common, _COMMON_OPTIONS)


def decorated(function: Callable[..., None], decorators: list[Decorator]) -> Callable[..., None]:
    for decorator in reversed(decorators):
        function = decorator(function)
    return function
