"""One command for each resampler, made from its class."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import click
from rich.console import Console, RenderableType

from mlbalance.cli import plots
from mlbalance.cli.documents import resampling_document
from mlbalance.cli.options import (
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
from mlbalance.cli.run import Run, with_run
from mlbalance.cli.tables import balance_report, heading
from mlbalance.cli.terminal import notes
from mlbalance.core.messages import Message, ParameterError, counted, printable, with_flags
from mlbalance.core.resampling import Resampling, provenance_csv
from mlbalance.formats.arff.header import NONE_ADDED, ROWS_ADDED
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.writing import Outputs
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
    name: str, method: type[Resampler], action: Callable[..., None] | None = None
) -> click.Command:
    """The command runs `resample`, unless it brings an `action` with the same arguments."""
    parameters = [parameter for parameter in method.parameters() if parameter.flag]

    def command(run: Run, **values: Any) -> None:
        settings = {parameter.name: values.pop(parameter.name) for parameter in parameters}
        resampler = method(**{key: settings[key] for key in filter(was_typed, settings)})
        (action or resample)(run, name, resampler, **values)

    options = [
        click.argument("source", metavar="IN"),
        click.argument("out", metavar="OUT", required=False),
        *map(parameter_option, parameters),
        option("--dry-run", section="Run", is_flag=True, help="Only report; OUT may be left out."),
        option(
            "--provenance",
            section="Output",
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
    addition: Callable[[DataFile, Resampling], Addition] | None = None,
) -> None:
    if out is None and not dry_run:
        raise ParameterError("OUT is missing; name the file to write, or add --dry-run")
    resampler.check_params()
    image_format = None if plot is None else plots.plot_format(plot)
    with run.files(source) as outputs:  # leaving this block puts the outputs in place
        data_output, provenance_output, plot_output = (
            None if path is None or dry_run else outputs.add(path)
            for path in (out, provenance, plot)
        )
        file = run.read(source, only_features=None if resampler._needs_features else ())
        writer = outputs.row_writer(data_output, file, to) if data_output else None
        with notes(not (run.as_json and outputs.use_stdout)):  # stderr then holds the JSON
            resampling = resampler.resample(file.data)
        states = [file.data.measures, resampling.measures]
        warnings = [*file.warnings, *resampling.warnings, *outputs.warnings]
        warnings += [NOT_WRITTEN] if dry_run and (plot or provenance) else []
        more = addition(file, resampling) if addition else Addition({}, lambda console: [])
        document = resampling_document(name, resampler, resampling) | more.document
        if not dry_run:
            run.stop_if_strict(warnings, document)
        if provenance_output:
            provenance_output.write(provenance_csv(resampling))
        if plot_output and image_format:
            command_line = " ".join([name, *command_words(resampler, with_defaults=False)])
            title = f"{Path(file.data.origin).name}: {command_line}"
            plot_output.write(
                [plots.draw(image_format, title, file.data.schema.shown_names, states)]
            )
        if writer:
            command_line = " ".join([name, *command_words(resampler, with_defaults=True)])
            writer.write(
                resampling, command_line + (ROWS_ADDED if resampling.added else NONE_ADDED)
            )

    def tables(console: Console) -> Iterator[RenderableType]:
        yield from [heading(file), ""]
        if more.shows_balance:
            yield from [*balance_report(console, file, states, show_all), ""]
        yield from more.tables(console)
        yield from (printable(with_flags(fact)) for fact in resampling.facts)
        yield from map(printable, outputs.notes)
        yield printable(f"{name} {_changes(resampling)}. {_written(outputs)}.")

    run.report(document, tables, warnings)


def _changes(resampling: Resampling) -> str:
    changes = {"added": resampling.added, "removed": resampling.removed}
    made = [f"{verb} {counted(count, 'row')}" for verb, count in changes.items() if count]
    return " and ".join(made) or "changed nothing"


def _written(outputs: Outputs) -> str:
    names = ["standard output" if output.is_stdout else output.name for output in outputs.outputs]
    return f"Wrote {', '.join(names)}" if names else "This dry run wrote nothing"
