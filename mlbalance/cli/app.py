"""The `mlbalance` command: its subcommands, and how every run ends."""

import errno
import sys
from collections import UserDict
from importlib import import_module
from itertools import chain
from typing import Any, cast

import click

from mlbalance.cli.checks import CheckFailed
from mlbalance.cli.options import flag_words
from mlbalance.cli.terminal import say
from mlbalance.core.messages import MLBalanceError, ParameterError
from mlbalance.core.shell import shell_word
from mlbalance.formats.label_choice import LabelsUnnamed
from mlbalance.resamplers.registry import RESAMPLERS
from mlbalance.version import __version__

# The help's sections, each with its commands. A name that is no resampler's is a file in commands/.
# The other resamplers join the section for their effect.
SECTIONS = {
    "look": ("Look at the data", ["stats", "audit", "suspects"]),
    "prepare": ("Prepare it", ["convert", "split"]),
    "choose": ("Find out what helps a classifier", ["auto", "evaluate"]),
    "adds": ("Balance by adding rows", ["smote", "mlmix"]),
    "removes": ("Balance by removing rows", ["mlenn", "lprus"]),
    "other": ("Other ways to treat rare labels", ["weights"]),
    "after": ("After training, with your model's scores", ["thresholds", "score", "predict"]),
}
FAILURE, BAD_USAGE, CHECK_FAILED = 1, 2, 3
CLOSED_PIPE = 141  # what a shell reports for SIGPIPE


def _commands_in(section: str) -> list[str]:
    resamplers = [
        name
        for name, method in RESAMPLERS.items()
        if section == (method._effect if method._effect in SECTIONS else "other")
    ]
    return list(dict.fromkeys([*SECTIONS[section][1], *resamplers]))


def _command(name: str) -> click.Command:
    if name in RESAMPLERS:
        from mlbalance.cli.commands.resample import resampler_command

        return resampler_command(name, RESAMPLERS[name])
    return cast(click.Command, getattr(import_module(f"mlbalance.cli.commands.{name}"), name))


class LazyCommands(UserDict[str, Any]):
    """A command is loaded when it is asked for, so that no run waits for the others' imports."""

    def __getitem__(self, name: str) -> Any:
        if self.data[name] is None:
            self.data[name] = _command(name)
        return self.data[name]


class SectionedGroup(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # which click would end with status 1
            ctx.exit(CLOSED_PIPE)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for section, (title, _) in SECTIONS.items():
            names = _commands_in(section)
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(10), self.commands[name].get_short_help_str(99)) for name in names]
                )


@click.group(
    cls=SectionedGroup,
    commands=LazyCommands.fromkeys(
        [*RESAMPLERS, *chain(*(names for _, names in SECTIONS.values()))]
    ),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="`mlbalance COMMAND --help` explains a command and gives an example.",
)
@click.version_option(__version__, message="%(prog)s %(version)s")
def mlbalance() -> None:
    """Balance multi-label data sets: ARFF, CSV, JSON, Parquet, LIBSVM, fastText or COCO.

    \b
    Start here:
      mlbalance stats data.arff                 how imbalanced is it?
      mlbalance split data.arff parts           set a test part aside
      mlbalance evaluate parts/data-train.arff  does balancing help?
      mlbalance smote --percentage 100 parts/data-train.arff balanced.arff
    """


def run(arguments: list[str] | None = None) -> int:
    """Run a command line, by default the process's own, and return its exit status."""
    try:
        # click's `main` also answers shell completion.
        status = mlbalance.main(
            arguments, "mlbalance", standalone_mode=False, windows_expand_args=False
        )
        return status or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return BAD_USAGE
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "mlbalance"
        return _fail(f"{error.format_message()} See '{command} --help'.", BAD_USAGE)
    except CheckFailed as error:
        return _fail(error.args[0], CHECK_FAILED)
    except LabelsUnnamed as error:
        typed = map(shell_word, sys.argv[1:] if arguments is None else arguments)
        command = " ".join(["mlbalance", *typed, *flag_words(error.options)])
        advice = f"{error.problem}; if so, run: {command}"
        return _fail(advice if error.options else error.args[0], FAILURE)
    except MLBalanceError as error:
        return _fail(error.args[0], BAD_USAGE if isinstance(error, ParameterError) else FAILURE)
    except MemoryError:
        return _fail("out of memory; use fewer --jobs, a smaller -k or a smaller input", FAILURE)
    except RecursionError:  # as from a cell of text that holds lists within lists
        return _fail("the input's values are nested too deeply; flatten them", FAILURE)
    except OSError as error:
        reason = "it is closed" if error.errno == errno.EBADF else error.strerror
        return _fail(f"{error.filename or 'standard output'}: {reason}", FAILURE)


def _fail(message: str, status: int) -> int:
    say("error", message)
    return status
