"""`mlbalance convert`"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from pathlib import Path

import click
import numpy as np
from rich.console import Console, RenderableType

from mlbalance.cli.options import (
    INPUT,
    OUTPUT,
    Command,
    flag_words,
    option,
    ruled_option,
    to_option,
)
from mlbalance.cli.reports.documents import stats_document
from mlbalance.cli.reports.tables import heading, prose
from mlbalance.cli.run import CommandResult, Run, with_run
from mlbalance.core.messages import (
    Message,
    ParameterError,
    counted,
    listed,
    printable,
)
from mlbalance.core.parameters import whole
from mlbalance.core.shell import posix_word
from mlbalance.data.dataset import Dataset
from mlbalance.data.resampling import Resampling
from mlbalance.data.text import TEXT_COLUMNS
from mlbalance.formats.arff.records import with_labels_last
from mlbalance.formats.data_file import OutputRows
from mlbalance.formats.dropping import without_labels
from mlbalance.formats.reading import option_unused
from mlbalance.grouping.repeats import distinct_rows
from mlbalance.label_errors.corrections import Corrected, corrected
from mlbalance.label_errors.judgements import read_judgements

EXAMPLES = """\b
Examples:
  mlbalance convert --tags topics tickets.csv tickets.arff
  mlbalance convert --min-count 10 --drop-label other all.jsonl common.jsonl
  mlbalance convert --corrections review.csv tickets.csv corrected.csv"""


@click.command(cls=Command, epilog=EXAMPLES)
@click.argument("source", type=INPUT, metavar="IN")
@click.argument("target", type=OUTPUT, metavar="OUT")
@option(
    "--corrections",
    type=INPUT,
    metavar="REVIEW.csv",
    multiple=True,
    help="Set the labels that are corrected in this export of suspects or audit. Repeatable.",
)
@ruled_option("--min-count", "min_count", whole(0), "Remove the labels with fewer than N rows.")
@option("--drop-label", metavar="NAME", multiple=True, help="Remove this label. Repeatable.")
@option(
    "--drop-duplicates",
    is_flag=True,
    help="Of rows that are equal in every cell but a row id, keep the first.",
)
@ruled_option(
    "--text", "text", TEXT_COLUMNS, "Compare this text whatever its case and spacing. Repeatable."
)
@option("--labels-last", is_flag=True, help="Move an ARFF file's labels to the end, for MEKA.")
@to_option
@with_run
def convert(
    run: Run,
    source: str,
    target: str,
    corrections: tuple[str, ...],
    min_count: int | None,
    drop_label: tuple[str, ...],
    drop_duplicates: bool,
    text: tuple[str, ...],
    labels_last: bool,
    to: str | None,
) -> CommandResult:
    """Write a data set in another format, corrected, or with fewer labels or rows.

    OUT's suffix names the format: .arff, .csv, .tsv, .json, .jsonl, .parquet or .svm. Convert,
    and remove labels and duplicates, before splitting, so that all parts share a header.
    """
    if text and not drop_duplicates:
        raise ParameterError("--text says which rows are duplicates; add --drop-duplicates")
    output = run.output(target)
    file = run.read(source, keeps_lines=True if corrections else None)
    if labels_last and file.format == "arff":
        file = with_labels_last(file)
    before, done = file.data, Corrected(file.data, 0, 0)
    if corrections:
        lines = read_judgements(corrections, before)
        done, changed = corrected(before, lines)
        judged = sum(bool(line.correct) for line in lines)
        file = replace(file, data=done.data, corrected=changed)
    fewer = without_labels(file, min_count or 0, drop_label)
    after = fewer.data
    dropped = list(compress(before.label_names, ~fewer.dropped.keep)) if fewer.dropped else []
    kept, note = Resampling.unchanged(after), ""
    if drop_duplicates:
        kept, note = _without_repeats(after, text)
    writer = run.outputs.row_writer(output, fewer, to)

    options = [("--corrections", Path(review).name) for review in corrections]
    options += [("--min-count", str(min_count))] if min_count else []
    options += [("--drop-label", name) for name in drop_label]
    if drop_duplicates:
        options += [("--drop-duplicates", ""), *(("--text", name) for name in text)]
    warnings = list(file.warnings)
    if corrections and not judged:
        template = "no line of the review has its 'correct' filled in; check that it was saved"
        warnings.append(Message("no_corrections", template))
    if labels_last:
        options.append(("--labels-last", ""))
        if writer.format != "arff":
            warnings.append(option_unused("--labels-last", output.title))
    content = writer.chunks(
        OutputRows(kept, " ".join(["convert", *flag_words(options, posix_word)]))
    )

    def tables(console: Console) -> Iterator[RenderableType]:
        yield from [heading(file), ""]
        if corrections:
            yield (
                f"By {counted(judged, 'line')} of the review, "
                f"added {counted(done.added, 'label')} and removed {done.removed:,}."
            )
        if dropped:
            yield printable(f"Removed {counted(len(dropped), 'label')}: {listed(dropped, 20)}.")
        if emptied := np.count_nonzero((done.data.labels.sizes > 0) & (after.labels.sizes == 0)):
            yield f"That left {counted(int(emptied), 'row')} with no label, as negative examples."
        yield from prose(console, note)

    document = {
        "method": "convert",
        "parameters": {
            "corrections": corrections,
            "min_count": min_count,
            "drop_label": drop_label,
            "to": writer.format,
            "drop_duplicates": drop_duplicates,
            "text": text,
            "labels_last": labels_last,
        },
        "labels_added": done.added,
        "labels_removed": done.removed,
        "dropped": dropped,
        "removed": kept.removed,
        "before": stats_document(before, before.measures),
        "after": stats_document(after, kept.measures if kept.removed else after.measures),
    }
    size = f"{counted(len(kept), 'row')} and {counted(after.labels.width, 'label')}"
    wrote = f"Wrote {size} to {run.outputs.titles}."
    return CommandResult(document, tables, warnings, {output: content}, wrote)


def _without_repeats(data: Dataset, text: tuple[str, ...]) -> tuple[Resampling, str]:
    kept, ids = distinct_rows(data, list(text))
    note = f"Removed {counted(len(data) - len(kept), 'row')} in which every cell"
    note += f" but {listed(ids)}" if ids else ""
    return Resampling(data, kept), note + " equals an earlier row's."
