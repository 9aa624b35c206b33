"""`mlbalance predict`"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import click
import numpy as np
from rich.console import Console, RenderableType

from mlbalance.cli.options import (
    INPUT,
    OUTPUT,
    Command,
    all_option,
    options_of,
    ruled_option,
    to_option,
)
from mlbalance.cli.reports import label_report
from mlbalance.cli.run import CommandResult, Run, with_run_without_labels
from mlbalance.cli.score_files import (
    read_thresholds,
    scores_encoding_option,
    scores_in,
    thresholds_option,
)
from mlbalance.columns.table import Table
from mlbalance.core.messages import (
    Message,
    MLBalanceError,
    ParameterError,
    counted,
    listed,
    printable,
    quoted,
)
from mlbalance.core.parameters import COLUMN
from mlbalance.core.schema import Schema
from mlbalance.core.scores import ScoreTable, without_score_word
from mlbalance.data.dataset import Dataset
from mlbalance.data.resampling import Resampling
from mlbalance.formats.data_file import DataFile, OutputRows
from mlbalance.formats.label_choice import no_such_name
from mlbalance.formats.options import COLUMNS
from mlbalance.formats.registry import FORMATS, format_of
from mlbalance.formats.scores import ScoreFile, labelled, read_scores
from mlbalance.scoring.decisions import Deciding
from mlbalance.scoring.pairing.labels import Match
from mlbalance.scoring.pairing.shapes import in_rows
from mlbalance.scoring.pairing.unnamed import every_label
from mlbalance.scoring.scale import Scale
from mlbalance.scoring.thresholds import decision_by, json_value

EXAMPLES = """\b
Examples:
  mlbalance predict --thresholds thresholds.json scores.csv labels.csv
  mlbalance predict --as-tags topics scores.jsonl tagged.jsonl
  mlbalance predict --threshold 0.3 --min-labels 1 --max-labels 5 scores.npy labels.arff"""


@click.command(cls=Command, epilog=EXAMPLES)
@click.argument("scores", type=INPUT)
@click.argument("target", type=OUTPUT, metavar="OUT")
@thresholds_option("thresholds_file")
@options_of(Deciding)
@ruled_option(
    "--label-columns",
    "label_columns",
    COLUMNS,
    "Only these columns are scores: a name, a pattern or FIRST..LAST. Repeatable.",
    section="Input",
)
@ruled_option(
    "--id", "id", COLUMN, "With a line for each id and label: the column of ids.", section="Input"
)
@scores_encoding_option
@ruled_option(
    "--as-tags",
    "as_tags",
    COLUMN,
    "Write the labels as tags, in one column of this name.",
    section="Output",
)
@to_option
@all_option
@with_run_without_labels
def predict(
    run: Run,
    scores: str,
    target: str,
    thresholds_file: str | None,
    label_columns: tuple[str, ...],
    id: str | None,
    scores_encoding: str | None,
    as_tags: str | None,
    to: str | None,
    show_all: bool,
    **settings: Any,
) -> CommandResult:
    """Turn a model's scores into labels.

    OUT has the rows of SCORES in their order, with their ids and other columns, and with a 0 or 1
    in place of each score. Its suffix names the format.
    """
    deciding = Deciding(**settings)
    deciding.check_params()
    output = run.output(target)
    thresholds = read_thresholds(thresholds_file)
    labels = thresholds.label_names if thresholds else []
    encoding = scores_encoding or run.reading.encoding
    reading = replace(run.reading, label_columns=label_columns, encoding=encoding)
    file = read_scores(scores, reading, labels, with_cells=True)
    if id is not None and id not in file.table.columns:
        raise file.table.error(no_such_name("column", id, list(file.table.columns)))
    table = in_rows(file.table, labels, id=id)
    match = Match.of(table, labels) if thresholds else every_label(table)
    others, lost = file.cells and _other_columns(file, table, match), [*_lost_columns(file, table)]
    file, matrix = file._replace(cells=None), match.values(table)  # which frees the scores' text
    if (old := scores_in(target, match.labels, encoding)) and old.affixes == match.affixes:
        raise MLBalanceError(
            f"{target} holds scores, so it is not replaced; "
            "give one file of scores, and name another OUT"
        )
    decision = decision_by(thresholds, deciding, match.labels, matrix, match.tie_order)
    chosen = decision.labels(matrix)
    names = match.labels if thresholds or as_tags is None else _as_tags(match.labels)
    format = to or (format_of(target) or FORMATS[file.format]).name
    schema = Schema([], np.empty(0, int)).with_labels(names, parents=decision.parents)
    data = Dataset.of(
        np.empty((len(chosen), 0)), chosen, schema, origin=table.origin, lines=table.lines
    )
    if others:
        data = labelled.beside(data, others, format)
    _check_tags(as_tags, data, format)
    result = DataFile(data, "", None, tags_name=as_tags)
    writer = run.outputs.row_writer(output, result, format)
    content = writer.chunks(OutputRows(Resampling.unchanged(result.data), "predict"))
    warnings = list(match.warnings_on_new_rows(table)) if thresholds else []
    warnings += [*file.warnings, *decision.warnings(decision.short_rows(chosen))]
    warnings += lost
    counts = [
        {"name": name, "count": count, "threshold": threshold}
        for name, count, threshold in zip(
            names, chosen.counts.tolist(), decision.thresholds.tolist(), strict=True
        )
    ]
    unlabelled = int(np.count_nonzero(chosen.sizes == 0))
    document = {
        "instances": len(chosen),
        "unlabelled": unlabelled,
        "labels": [label | {"threshold": json_value(label["threshold"])} for label in counts],
    }

    def tables(console: Console) -> Iterator[RenderableType]:
        how = f"labels matched {match.described()}, scores read as {Scale.of(matrix)}"
        yield from [printable(f"{table.origin}: {how}"), ""]
        yield from label_report.labels_table(console, counts, "commonest", show_all)
        yield ""

    wrote = f"Wrote {counted(len(chosen), 'row')} to {run.outputs.titles}"
    last_line = f"{wrote}; {unlabelled:,} got no label."
    return CommandResult(document, tables, warnings, {output: content}, last_line)


def _other_columns(file: ScoreFile, table: ScoreTable, match: Match) -> Table:
    assert file.cells
    scores, names = match.scores, file.cells.names
    used = {names[column] for column in match.columns} if scores.are_columns else {*scores.source}
    if table.first_lines is not None:
        used = set(names) - set(table.columns)
    return labelled.other_columns(file.cells, used, table.first_lines)


def _lost_columns(file: ScoreFile, rows: ScoreTable) -> Iterator[Message]:
    kept = {*rows.columns, *rows.candidates[0].source}
    names = file.cells.names if file.cells and rows.first_lines is not None else []
    if lost := [name for name in names if name not in kept]:
        template = "the output has a row for each id, and so lacks {names} of the single lines"
        yield Message("columns_lost", template, names=listed(lost))


def _as_tags(columns: list[str]) -> list[str]:
    """The tag of the column p_sport is sport."""
    tags = list(map(without_score_word, columns))
    return columns if len(set(tags) - set(columns)) < len(columns) else tags


def _check_tags(column: str | None, data: Dataset, format: str) -> None:
    if column is not None and "table" not in FORMATS[format].traits:
        raise ParameterError(f"--as-tags needs a table as OUT, and not {format}; name a .csv file")
    if column is not None and data.has_feature(column):
        raise data.error(f"there is a column {quoted(column)} already; give --as-tags another name")
