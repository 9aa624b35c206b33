"""`mlbalance convert`"""

from collections.abc import Iterator

import click
import numpy as np
from rich.console import Console, RenderableType

from mlbalance.cli.documents import stats_document
from mlbalance.cli.grouping import text_option
from mlbalance.cli.options import Command, flag_words, option, ruled_option, to_option
from mlbalance.cli.run import Run, with_run
from mlbalance.cli.tables import heading, prose
from mlbalance.core.arrays import Bools
from mlbalance.core.dataset import Dataset
from mlbalance.core.messages import (
    ParameterError,
    counted,
    listed,
    printable,
)
from mlbalance.core.parameters import whole
from mlbalance.core.resampling import Resampling
from mlbalance.duplicates.repeats import distinct_rows
from mlbalance.formats.label_choice import no_such_name
from mlbalance.formats.writing import with_only_labels

EXAMPLES = """\b
Examples:
  mlbalance convert --tags topics tickets.csv tickets.arff
  mlbalance convert --min-count 10 --drop-label other all.jsonl common.jsonl"""


@click.command(cls=Command, epilog=EXAMPLES)
@click.argument("source", metavar="IN")
@click.argument("target", metavar="OUT")
@ruled_option("--min-count", "min_count", whole(0), "Remove the labels with fewer than N rows.")
@option("--drop-label", metavar="NAME", multiple=True, help="Remove this label. Repeatable.")
@option(
    "--drop-duplicates",
    is_flag=True,
    help="Of rows that are equal in every cell but a row id, keep the first.",
)
@text_option
@to_option
@with_run
def convert(
    run: Run,
    source: str,
    target: str,
    min_count: int | None,
    drop_label: tuple[str, ...],
    drop_duplicates: bool,
    text: tuple[str, ...],
    to: str | None,
) -> None:
    """Write a data set in another format, or without some labels or duplicates.

    OUT's suffix names the format: .arff, .csv, .tsv, .json, .jsonl, .parquet or .svm. Convert,
    and remove labels and duplicates, before splitting, so that all parts share a header.
    """
    if text and not drop_duplicates:
        raise ParameterError("--text says which rows are duplicates; add --drop-duplicates")
    with run.files(source) as outputs:
        output = outputs.add(target)
        file = run.read(source)
        keep = _labels_to_keep(file.data, min_count or 0, drop_label)
        fewer = with_only_labels(file, keep)
        kept, note = (
            _without_repeats(fewer.data, text)
            if drop_duplicates
            else (Resampling.unchanged(fewer.data), "")
        )
        rows = outputs.row_writer(output, fewer, to)
        warnings = [*file.warnings, *outputs.warnings]
        run.stop_if_strict(warnings)
        options = [("--min-count", str(min_count))] if min_count else []
        options += [("--drop-label", name) for name in drop_label]
        options += [("--drop-duplicates", "")] * drop_duplicates + [("--text", own) for own in text]
        rows.write(kept, " ".join(["convert", *flag_words(options)]))

    before, after = file.data, fewer.data
    dropped = [before.label_names[label] for label in np.flatnonzero(~keep)]

    def tables(console: Console) -> Iterator[RenderableType]:
        yield from [heading(file), ""]
        if dropped:
            yield printable(f"Removed {counted(len(dropped), 'label')}: {listed(dropped, 20)}.")
        if emptied := np.count_nonzero((before.labels.sizes > 0) & (after.labels.sizes == 0)):
            yield f"That left {counted(int(emptied), 'row')} with no label, as negative examples."
        yield from [*prose(console, note), *map(printable, outputs.notes)]
        size = f"{counted(len(kept), 'row')} and {counted(after.labels.width, 'label')}"
        yield printable(f"Wrote {size} to {', '.join(output.title for output in outputs.outputs)}.")

    document = {
        "method": "convert",
        "parameters": {
            "min_count": min_count,
            "drop_label": drop_label,
            "to": rows.file.format,
            "drop_duplicates": drop_duplicates,
            "text": text,
        },
        "dropped": dropped,
        "removed": kept.removed,
        "before": stats_document(before, before.measures),
        "after": stats_document(after, kept.measures if kept.removed else after.measures),
    }
    run.report(document, tables, warnings)


def _without_repeats(data: Dataset, text: tuple[str, ...]) -> tuple[Resampling, str]:
    kept, ids = distinct_rows(data, list(text))
    note = f"Removed {counted(len(data) - len(kept), 'row')} in which every cell"
    note += f" but {listed(ids)}" if ids else ""
    return Resampling(data, kept), note + " equals an earlier row's."


def _labels_to_keep(data: Dataset, min_count: int, names: tuple[str, ...]) -> Bools:
    keep = data.labels.counts >= min_count
    for name in names:
        if name not in data.label_names:
            raise ParameterError(f"{data.origin}: {no_such_name('label', name, data.label_names)}")
        keep[data.label_names.index(name)] = False
    if not keep.any():
        most = counted(int(data.labels.counts.max()), "row")
        raise data.error(
            f"no label would be left; lower --min-count (the commonest label has {most}), "
            "or give fewer --drop-label"
        )
    return keep
