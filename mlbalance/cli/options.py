"""Options made from declared parameters, the sections of a command's help, and shared options."""

import glob
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any

import click
from click.core import ParameterSource

from mlbalance.core import shell
from mlbalance.core.parameters import Configurable, Parameter, Rule, one_of, whole
from mlbalance.core.shell import posix_word, shell_word
from mlbalance.formats.registry import FORMAT

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

SECTIONS = ["Method", "Distance", "Labels", "Input", "Output", "Report", "Run"]
# The shell completes these. The checks are ours, which name the remedy.
INPUT, OUTPUT = click.Path(readable=False), click.Path(readable=False)


class Option(click.Option):
    def __init__(self, *declarations: Any, section: str, **settings: Any) -> None:
        super().__init__(*declarations, **settings)
        self.section = section


class Command(click.Command):
    """Its help shows the options in sections."""

    def invoke(self, ctx: click.Context) -> Any:
        """A shell on Windows expands no pattern. We do it for lists of files, and for no column."""
        for name in (str(p.name) for p in self.params if p.nargs == -1 and shell.IS_WINDOWS):
            found = (sorted(glob.glob(path)) or [path] for path in ctx.params[name])  # noqa: PTH207
            ctx.params[name] = tuple(path for paths in found for path in paths)
        return super().invoke(ctx)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        lines: dict[str, list[tuple[str, str]]] = {section: [] for section in SECTIONS}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (line := parameter.get_help_record(ctx)):
                lines[getattr(parameter, "section", "Run")].append(line)
        for section in filter(lines.get, SECTIONS):
            with formatter.section(section):
                formatter.write_dl(lines[section])


def option(*declarations: str, section: str = "Method", **settings: Any) -> Decorator:
    return click.option(*declarations, cls=Option, section=section, **settings)


def ruled_option(
    flag: str, name: str, rule: Rule, help: str, default: Any = None, section: str = "Method"
) -> Decorator:
    """An option that a rule checks."""
    return parameter_option(Parameter(name, default, rule, help, flag, section))


def parameter_option(parameter: Parameter) -> Decorator:
    name, default, rule, help, flag, section, alias = parameter
    if default is False:
        return option(flag, name, section=section, is_flag=True, help=help)
    if default is True:
        return option(f"{flag}/{_negated(flag)}", name, section=section, default=True, help=help)

    def parse(context: click.Context, option: click.Parameter, text: Any) -> Any:
        return text if rule.repeatable or text is None else rule.parse(flag, text)

    has_default = default is not None and not rule.repeatable
    shown: dict[str, Any] = {"default": as_text(default), "show_default": True}
    return option(
        *filter(None, [flag, alias, name]),
        section=section,
        type=click.Path(readable=False) if rule.metavar.startswith("FILE") else str,
        shell_complete=click.Choice(rule.choices).shell_complete if rule.choices else None,
        metavar=rule.metavar,
        multiple=rule.repeatable,
        callback=parse,
        help=help,
        **(shown if has_default else {}),
    )


def _negated(flag: str) -> str:
    return f"--no-{flag[2:]}"


def decorated(decorators: list[Decorator]) -> Decorator:
    """Several options as one decorator."""
    return lambda command: reduce(lambda inner, outer: outer(inner), reversed(decorators), command)


def options_of(configurable: type[Configurable]) -> Decorator:
    return decorated(list(map(parameter_option, configurable.parameters())))


def was_typed(name: str) -> bool:
    """Whether the running command was given this parameter, even with its default value."""
    return click.get_current_context().get_parameter_source(name) != ParameterSource.DEFAULT


def find_own_classes(specs: Sequence[str]) -> None:
    """Let an import path name a module in the current folder, as it can under `python -m`."""
    if "" not in sys.path and any("." in spec for spec in specs):
        sys.path.append("")


def as_text(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def command_words(
    configured: Configurable, with_defaults: bool, word: Callable[[str], str] = posix_word
) -> list[str]:
    """The options that would configure it so: by default for a file's first comment."""
    words = []
    for parameter in configured.parameters():
        value = configured.setting(parameter.name)
        if isinstance(parameter.default, bool):  # a flag that takes no value
            if value != parameter.default:
                words.append(parameter.flag if value else _negated(parameter.flag))
        elif parameter.flag and value is not None and (with_defaults or value != parameter.default):
            for item in value if parameter.rule.repeatable else [value]:
                words += [parameter.flag, word(as_text(item))]
    return words


def flag_words(
    options: Iterable[tuple[str, str]], word: Callable[[str], str] = shell_word
) -> list[str]:
    """Flags with their values: by default as typed in the user's shell."""
    return [f"{flag} {word(value)}" if value else flag for flag, value in options]


seed_option = ruled_option("--seed", "seed", whole(0), "Seed of the random draws.", 0, "Run")
to_option = ruled_option(
    "--to", "to", FORMAT, "The output's format, where its suffix does not say.", section="Output"
)
sort_option = ruled_option(
    "--sort", "sort", one_of("worst", "rarest"), "Which labels come first.", "worst", "Report"
)
all_option = option(
    "--all",
    "show_all",
    section="Report",
    is_flag=True,
    help="List every label, even on a terminal.",
)
scheduler_option = option(
    "--scheduler", section="Run", metavar="ADDRESS", help="Run the folds on this Dask cluster."
)


def plot_option(subject: str) -> Decorator:
    text = f"Draw {subject}, as PNG, SVG or PDF."
    return option("--plot", section="Report", type=OUTPUT, metavar="FILE", help=text)


def export_option(subject: str) -> Decorator:
    text = f"Write {subject} as tidy .csv or a .tex table. Repeatable."
    return option(
        "--export", section="Output", type=OUTPUT, metavar="FILE", multiple=True, help=text
    )


def csv_export_option(help: str) -> Decorator:
    return option(
        "--export", section="Output", type=OUTPUT, metavar="FILE.csv", multiple=True, help=help
    )
