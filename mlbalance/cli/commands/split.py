"""`mlbalance split`"""

import filecmp
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
from rich.console import Console, RenderableType

from mlbalance.cli.options import (
    INPUT,
    OUTPUT,
    Command,
    all_option,
    command_words,
    flag_words,
    option,
    options_of,
    to_option,
)
from mlbalance.cli.reports.documents import parts_document
from mlbalance.cli.reports.tables import Cell, heading, label_table, prose
from mlbalance.cli.run import CommandResult, Files, Run, with_run
from mlbalance.core.files import STREAM, stem
from mlbalance.core.messages import (
    ParameterError,
    counted,
)
from mlbalance.data.resampling import Resampling
from mlbalance.formats.data_file import DataFile, OutputRows
from mlbalance.formats.writing import output_suffix
from mlbalance.grouping.partitions import in_earlier_part, repeated_rows
from mlbalance.splitting.earlier_folder import (
    FolderReader,
    layouts_in,
    with_earlier_roles,
)
from mlbalance.splitting.extension import EarlierSplit
from mlbalance.splitting.folder import INDEX, Entry, SplitFolder
from mlbalance.splitting.parts import Parts, assignments_csv
from mlbalance.splitting.splitter import Splitter

EXAMPLES = """\b
Examples:
  mlbalance split --test-size 0.25 emotions.arff parts
  mlbalance split --validation-size 0.1 --test-size 500 --group customer --cover in.arff parts
  mlbalance split --folds 5 --repeats 2 --method smote:percentage=100 --method mlenn in.arff folds
  mlbalance split --extend parts grown.arff parts
"""
REPLACED = (
    "These parts replace others, so rows may have moved between them, and an earlier model may "
    "have seen the new test rows. With --extend, every earlier row stays in its part."
)
MOST_PARTS = 10  # with more, a terminal shows each label's least and greatest share


@click.command(cls=Command, epilog=EXAMPLES)
@click.argument("source", type=INPUT, metavar="IN")
@click.argument("outdir", type=OUTPUT, metavar="OUTDIR")
@options_of(Splitter)
@option(
    "--extend",
    type=OUTPUT,  # not INPUT, as it may be replaced
    metavar="EARLIER",
    help="Leave the rows of this folder's parts where they are, and place only the new ones.",
)
@option(
    "--assignments",
    section="Output",
    type=OUTPUT,
    metavar="FILE.csv",
    help="Write each row's part.",
)
@to_option
@all_option
@with_run
def split(
    run: Run,
    source: str,
    outdir: str,
    extend: str | None,
    assignments: str | None,
    to: str | None,
    show_all: bool,
    **options: Any,
) -> CommandResult:
    """Make train and test parts, or folds, with labels spread evenly.

    The parts are written to OUTDIR in the input's format, as NAME-train, NAME-validation and
    NAME-test, or NAME-fold1 and so on. Duplicates stay in one part. Split first, and
    balance the training part alone.

    With --method or --repeats, every fold gets its test file and a training file for each
    method, and OUTDIR/index.csv lists them. They are the folds and the rows of `evaluate`.
    """
    splitter = Splitter(**options)
    splitter.check_params()
    if outdir in ("", STREAM):
        raise ParameterError("OUTDIR must be a folder; name one, or . for the current one")
    prefix = "data" if source == STREAM else stem(Path(source).absolute())
    replaces_earlier = extend is not None and Path(extend).resolve() == Path(outdir).resolve()
    layouts = [] if extend is None else layouts_in(Path(extend), prefix)
    if extend is not None and (index := layouts[0].entries) and not splitter.methods:
        _refuse_losing_methods(index if replaces_earlier else (), outdir)
        splitter.repeats = splitter.repeats or len(layouts[0].repeats)
    experiment = None
    if splitter.is_experiment:
        from mlbalance.cli.experiment import Experiment  # which a plain split need not wait for

        experiment = Experiment(run, splitter)
    run.outputs.make_folder(Path(outdir))
    listing = run.output(assignments)
    features = None if experiment and experiment.needs_features else ()
    file = run.read(source, only_features=features, keeps_lines=None if extend is None else False)
    earlier = None
    if extend is not None:
        earlier = FolderReader(file, run.reading, splitter.ignore, to).read(Path(extend), layouts)
        file, splitter = with_earlier_roles(file, earlier.repeats[0]), splitter.following(earlier)
        to = to or (earlier.format if replaces_earlier else None)
    splitter = splitter.recalling(file.data)
    duplicates = splitter.duplicates_in(file.data)
    parts, *later = repeats = splitter.parts_of(file.data, duplicates, earlier)
    parted = int(in_earlier_part(duplicates.bound, parts.of_row).sum()) if duplicates else None

    folder = SplitFolder(Path(outdir), prefix, output_suffix(file, to))
    if experiment:
        files, paths = experiment.write(
            file, splitter, list(splitter.folds_of(repeats, duplicates, earlier)), folder, to
        )
    else:
        paths = list(map(folder.file, parts.rows))
        run.outputs.require(lambda: folder.refuse_old_parts(paths))
        files = _part_files(run, file, parts, paths, splitter, to)
    if listing:
        files[listing] = assignments_csv(repeats)
    growth = _growth(earlier) if earlier else _replacing(run, paths)

    def tables(console: Console) -> Iterator[RenderableType]:
        yield from [heading(file), ""]
        if later:
            yield "The first repeat:"
        yield from [*_shares_table(console, parts, bool(splitter.group), show_all), ""]
        if experiment:
            yield from [experiment.table(console), ""]
        for note in growth:
            yield from prose(console, note)
        if duplicates and parted:
            note = f"{counted(parted, 'row')} with a duplicate in an earlier part flatter scores."
            yield from prose(console, f"{note} {duplicates.note}")
        elif duplicates and repeated_rows(duplicates.groups):
            count = counted(repeated_rows(duplicates.bound), "duplicate")
            yield from prose(
                console, f"{count} stayed with the rows that they repeat. {duplicates.note}"
            )
        for note in parts.notes():
            yield from prose(console, note)
        if experiment:
            yield from experiment.next_step(console, outdir)

    names = list(map(str, paths))
    document = {
        "method": "split",
        "parameters": splitter.settings() | {"extend": extend},
        # It is large, with many labels.
        "parts": parts_document(parts, names, bool(splitter.group)) if run.as_json else [],
        "leaked_rows": parted,
        **(earlier.repeats[0].counts if earlier else {}),
    }
    # Each repeat would say much the same.
    of_parts = {warning.code: warning for repeat in repeats[::-1] for warning in repeat.warnings()}
    warnings = [*file.warnings, *of_parts.values()]
    written = names if len(names) <= 3 else [f"{names[0]} to {names[-1]}"]
    if experiment:
        document |= experiment.document()
        warnings += experiment.warnings
        sets = counted(len(experiment.entries), "training set")
        written = [f"{sets} with their test files, as {folder.path / INDEX} lists them"]
    *others, last = [*written, listing.title] if listing else written
    wrote = f"Wrote {', '.join(others)}{' and ' if others else ''}{last}."
    return CommandResult(document, tables, warnings, files, wrote)


def _refuse_losing_methods(index: Collection[Entry], outdir: str) -> None:
    methods = dict.fromkeys(entry.method for entry in index if entry.method != "none")
    if methods:
        flags = " ".join(flag_words(("--method", method) for method in methods))
        raise ParameterError(
            f"{outdir} has resampled training sets, which would fall behind; add {flags} again, "
            "or name another OUTDIR"
        )


def _growth(earlier: EarlierSplit) -> list[str]:
    kept, added, gone = earlier.repeats[0].counts.values()
    return [
        f"{counted(kept, 'row')} kept in the earlier parts, {added:,} added, and {gone:,} gone."
    ]


def _replacing(run: Run, paths: list[Path]) -> list[str]:
    """The note is there once the new parts are written, if they differ from those they replace."""
    notes: list[str] = []
    outputs = [output for output in run.outputs.outputs if Path(output.name) in paths]

    def compare() -> None:
        new = ((out.target, out.temporary) for out in outputs if out.temporary)
        are_same = (not old.is_file() or filecmp.cmp(old, made, False) for old, made in new)
        notes[:] = [] if all(are_same) else [REPLACED]

    run.outputs.require(compare)
    return notes


def _part_files(
    run: Run, file: DataFile, parts: Parts, paths: list[Path], splitter: Splitter, to: str | None
) -> Files:
    command_line = " ".join(["split", *command_words(splitter, with_defaults=True)])
    outputs = [run.output(str(path)) for path in paths]
    return {
        output: run.outputs.row_writer(output, file, to).chunks(
            OutputRows(
                Resampling(file.data, rows),
                f"{command_line}, part {name}",
                share=splitter.share_of(name, len(file.data)),
            )
        )
        for output, (name, rows) in zip(outputs, parts.rows.items(), strict=True)
    }


def _shares_table(
    console: Console, parts: Parts, has_groups: bool, show_all: bool
) -> Iterator[RenderableType]:
    """How the rows, and those of each label, are shared among the parts of a split."""
    labels, members = parts.data.labels, parts.rows.values()
    summarised = console.is_terminal and len(members) > min(MOST_PARTS, (console.width - 30) // 8)

    def row(name: str, counts: list[int]) -> list[Cell]:
        total = sum(counts)
        shown = [min(counts), max(counts)] if summarised else counts
        return [name, f"{total:,}", *(f"{count / total:.1%}" if total else "-" for count in shown)]

    rows = [row("(all rows)", [len(part) for part in members])]
    if has_groups:
        rows.append(row("(groups)", [parts.groups_in(part) or 0 for part in members]))
    if not labels.sizes.all():
        rows.append(row("(no label)", [int((labels.sizes[part] == 0).sum()) for part in members]))
    order, names = np.argsort(-labels.counts, kind="stable"), parts.data.schema.shown_names
    rows += [row(names[label], parts.counts[:, label].tolist()) for label in order]
    headers = ["Label", "Rows", *(["least share", "greatest share"] if summarised else parts.rows)]
    yield from label_table(console, headers, rows, show_all, totals=len(rows) - labels.width)
