"""`mlbalance suspects`"""

from collections.abc import Iterator
from typing import Any

import click
from rich.console import Console, RenderableType

from mlbalance.cli.options import INPUT, Command, csv_export_option, option, options_of
from mlbalance.cli.reports import exports
from mlbalance.cli.reports.tables import PROSE_WIDTH, heading, prose, table
from mlbalance.cli.run import CommandResult, Files, Run, with_run
from mlbalance.cli.score_files import (
    account_of,
    offering_fewer_labels,
    read_inputs,
    scores_encoding_option,
)
from mlbalance.core.messages import counted
from mlbalance.label_errors.ranking import Finder, Suspects, review_of
from mlbalance.resamplers.shared.teacher import MOST_LABELS

EXAMPLES = """\b
Examples:
  mlbalance suspects emotions.arff
  mlbalance suspects --tags topics --text body --export review.csv tickets.csv scores.csv"""
NEXT_STEP = (
    "In the export's column `correct`, type 1 if the row should have the label and 0 if it should "
    "not. Then give that file to `convert --corrections`."
)
SHORTEST_TEXT = 24  # characters, in the table


@click.command(cls=Command, epilog=EXAMPLES)
@click.argument("dataset", type=INPUT)
@click.argument("scores", type=INPUT, required=False)
@options_of(Finder)
@option(
    "--reviewed",
    type=INPUT,
    metavar="REVIEW.csv",
    multiple=True,
    help="Leave out the cells that are judged in this export. Repeatable.",
)
@scores_encoding_option
@csv_export_option("Write the cells for a spreadsheet.")
@with_run
def suspects(
    run: Run,
    dataset: str,
    scores: str | None,
    reviewed: tuple[str, ...],
    scores_encoding: str | None,
    export: tuple[str, ...],
    **settings: Any,
) -> CommandResult:
    """List the labels that are most likely wrong.

    It finds both missing and spurious labels, for a person to review, and never changes the data.
    It needs no model. If you have SCORES from cross-validation, it uses those too.
    """
    finder = Finder(**settings)
    finder.check_params()
    exports.check_reviews(export)
    listings = [run.output(path) for path in export]
    if scores is None:
        file, paired = run.read(dataset, keeps_lines=False), None
        notes, warnings = [heading(file)], list(file.warnings)
    else:
        file, (score_file,) = read_inputs(
            run, dataset, [scores], scores_encoding, needs_features=True
        )
        with offering_fewer_labels(run, file, dataset):
            paired = finder.paired(file.data, score_file.table)
        notes, warnings = account_of(file, [score_file], [paired])
    found, of_search = finder.find(file.data, paired, reviewed)
    review = review_of(found)
    lines = review.lines
    files: Files = {output: [exports.of_review(review, file.data)] for output in listings}

    def tables(console: Console) -> Iterator[RenderableType]:
        yield from [*notes, ""]
        if lines:
            yield from [_table(console, lines), ""]
        yield from prose(console, _summary(found, file.data.labels.width))
        if export and lines:
            yield from prose(console, NEXT_STEP)

    document = {"parameters": finder.settings()} | {
        key: value for key, value in vars(found).items() if not key.startswith("_")
    }
    wrote = f"Wrote {counted(len(lines), 'cell')} to {run.outputs.titles}." if export else ""
    return CommandResult(document, tables, [*warnings, *of_search], files, wrote)


def _table(console: Console, lines: list[dict[str, Any]]) -> RenderableType:
    """A row is known by its id, or else its line, or else its number."""
    place = next(key for key in ("id", "line", "row") if all(n[key] is not None for n in lines))
    headers = ["Label", "Seems", "Score", place.capitalize()]
    rows = [[n["label"], n["seems"], f"{n['score']:.2f}", str(n[place])] for n in lines]
    if lines[0]["text"] is None:
        return table(console, headers, rows, left=[1])
    taken = sum(max(map(len, column)) + 2 for column in zip(headers, *rows, strict=True))
    room = max((console.width if console.is_terminal else 2 * PROSE_WIDTH) - taken, SHORTEST_TEXT)
    for row, line in zip(rows, lines, strict=True):
        row.append(line["text"] if len(line["text"]) <= room else line["text"][: room - 3] + "...")
    return table(console, [*headers, "Text"], rows, left=[1, 4])


def _summary(found: Suspects, labels: int) -> str:
    if found.cells and not found.sources:
        return "These rows lack the parent of a label that they have. Nothing else is listed."
    if not found.sources:
        return "No cell is listed, as nothing that was given predicts the labels."
    summary = (
        f"These are the {counted(len(found.cells), 'most suspect cell')}, by the "
        f"{' and the '.join(found.sources)}. Many may be right, so review them."
    )
    if found.reviewed:
        summary += f" Left out as reviewed: {counted(found.reviewed, 'cell')}."
    if found.examined < labels:
        summary += (
            f" Not examined: {counted(labels - found.examined, 'label')}. A label needs two "
            f"different rows and one without it, and must be among the {MOST_LABELS:,} commonest."
        )
    return summary
