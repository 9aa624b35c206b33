"""One command for each resampler, made from its class."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import click
from rich.console import Console, RenderableType

from mlbalance.cli.options import (
    INPUT,
    OUTPUT,
    Command,
    all_option,
    command_words,
    decorated,
    option,
    parameter_option,
    plot_option,
    to_option,
    was_typed,
)
from mlbalance.cli.reports import plots
from mlbalance.cli.reports.documents import resampling_document
from mlbalance.cli.reports.tables import balance_report, heading
from mlbalance.cli.run import CommandResult, Files, Run, with_run
from mlbalance.core.messages import Message, ParameterError, counted, printable, with_flags
from mlbalance.data.resampling import Resampling, provenance_csv
from mlbalance.formats.arff.header import NONE_ADDED, ROWS_ADDED
from mlbalance.formats.data_file import DataFile, OutputRows
from mlbalance.resamplers.base import Resampler, cannot_make_text, makes_features

NOT_WRITTEN = Message(
    "option_unused",
    "{--dry-run} writes no plot and no provenance; for those alone, give {nowhere} as OUT",
    nowhere=os.devnull,
)


class Addition(NamedTuple):
    """What a command adds to a resampler's JSON, and above the last lines of its report."""

    document: dict[str, Any]
    tables: Callable[[Console], Iterable[RenderableType]]
    shows_balance: bool = True


def resampler_command(
    name: str, method: type[Resampler], action: Callable[..., CommandResult] | None = None
) -> click.Command:
    """The command runs `resample`, unless it brings an `action` with the same arguments."""
    parameters = [parameter for parameter in method.parameters() if parameter.flag]

    def command(run: Run, **values: Any) -> CommandResult:
        settings = {parameter.name: values.pop(parameter.name) for parameter in parameters}
        resampler = method(**{key: settings[key] for key in filter(was_typed, settings)})
        return (action or resample)(run, name, resampler, **values)

    options = [
        click.argument("source", type=INPUT, metavar="IN"),
        click.argument("out", type=OUTPUT, metavar="OUT", required=False),
        *map(parameter_option, parameters),
        option("--dry-run", section="Run", is_flag=True, help="Only report; OUT may be left out."),
        option(
            "--provenance",
            section="Output",
            type=OUTPUT,
            metavar="FILE.csv",
            help="Write where each row came from.",
        ),
        to_option,
        plot_option("the label counts"),
        all_option,
        with_run,
    ]
    if makes_features(method):  # so that the error can say what to use instead

        def refuse(context: click.Context, option: click.Parameter, text: str | None) -> None:
            if text is not None:
                raise cannot_make_text(name)

        options.append(click.option("--text", hidden=True, expose_value=False, callback=refuse))
    words = filter(None, ["mlbalance", name, method._example, "in.arff out.arff"])
    example = "\b\nExample:\n  " + " ".join(words)
    description = (method.__doc__ or "").partition("Parameters\n-")[0]
    return click.command(name, Command, help=description, epilog=example)(
        decorated(options)(command)
    )


def resample(
    run: Run,
    name: str,
    resampler: Resampler,
    source: str,
    out: str | None,
    dry_run: bool,
    provenance: str | None,
    to: str | None,
    plot: str | None,
    show_all: bool,
    addition: Callable[[DataFile, Any, Resampling], Addition] | None = None,
) -> CommandResult:
    if out is None and not dry_run:
        raise ParameterError("OUT is missing; name the file to write, or add --dry-run")
    resampler.check_params()
    image_format = None if plot is None else plots.plot_format(plot)
    output, provenance_output, picture = (
        None if dry_run else run.output(path) for path in (out, provenance, plot)
    )
    file = run.read(source, only_features=None if resampler._needs_features else ())
    writer = run.outputs.row_writer(output, file, to) if output else None
    resampler = resampler.recalling(file.data)
    resampling = resampler.resample(file.linked_data() if addition else file.data)
    states = [file.data.measures, resampling.measures]
    more = addition(file, resampler, resampling) if addition else Addition({}, lambda console: [])

    files: Files = {}
    if provenance_output:
        files[provenance_output] = provenance_csv(resampling)
    if picture and image_format:
        command_line = " ".join([name, *command_words(resampler, with_defaults=False)])
        title = f"{Path(file.data.origin).name}: {command_line}"
        files[picture] = [plots.draw(image_format, title, file.data.schema.shown_names, states)]
    if writer:
        command_line = " ".join([name, *command_words(resampler, with_defaults=True)])
        description = command_line + (ROWS_ADDED if resampling.added else NONE_ADDED)
        files[writer.output] = writer.chunks(OutputRows(resampling, description))

    def tables(console: Console) -> Iterator[RenderableType]:
        yield from [heading(file), ""]
        if more.shows_balance:
            yield from [*balance_report(console, file, states, show_all), ""]
        yield from more.tables(console)
        yield from (printable(with_flags(fact)) for fact in resampling.facts)

    document = resampling_document(name, resampler, resampling) | more.document
    warnings = [*file.warnings, *resampling.warnings]
    if dry_run and (plot or provenance):
        warnings.append(NOT_WRITTEN)
    wrote = "This dry run wrote nothing" if dry_run else f"Wrote {run.outputs.titles}"
    return CommandResult(
        document, tables, warnings, files, f"{name} {_changes(resampling)}. {wrote}."
    )


def _changes(resampling: Resampling) -> str:
    changes = {"added": resampling.added, "removed": resampling.removed}
    made = [f"{verb} {counted(count, 'row')}" for verb, count in changes.items() if count]
    return " and ".join(made) or "changed nothing"
