"""`mlbalance thresholds`"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import numpy as np
from rich.console import Console, RenderableType
from rich.text import Text

from mlbalance.cli.options import (
    INPUT,
    OUTPUT,
    Command,
    all_option,
    export_option,
    options_of,
    plot_option,
    sort_option,
    was_typed,
)
from mlbalance.cli.reports import exports, label_report
from mlbalance.cli.reports.plots import plot_format
from mlbalance.cli.run import CommandResult, Files, Run, with_run
from mlbalance.cli.score_files import (
    account_of,
    offering_fewer_labels,
    read_inputs,
    read_thresholds,
    scores_encoding_option,
    scores_in,
)
from mlbalance.core.files import display_name
from mlbalance.core.messages import DataError, Message, MLBalanceError, counted
from mlbalance.formats.registry import format_of
from mlbalance.scoring.groups import TruthGroups
from mlbalance.scoring.metrics import OF_SCORES
from mlbalance.scoring.pairing import Pairing
from mlbalance.scoring.reporter import FOLDS, Reporter
from mlbalance.scoring.thresholds import Goal, as_json

EXAMPLES = """\b
Examples:
  mlbalance thresholds validation.arff scores.csv thresholds.json
  mlbalance thresholds --min-precision 0.8 --floor-on all validation.csv scores.csv careful.json"""
EXPECTED = "precision", "recall", "f"


@click.command(cls=Command, epilog=EXAMPLES)
@click.argument("truth", type=INPUT)
@click.argument("scores", type=INPUT)
@click.argument("target", type=OUTPUT, metavar="[OUT.json]", required=False)
@options_of(Goal)
@options_of(Pairing)
@options_of(TruthGroups)
@scores_encoding_option
@export_option("each label's figures")
@plot_option("each label's F, before and after")
@sort_option
@all_option
@with_run
def thresholds(
    run: Run,
    truth: str,
    scores: str,
    target: str | None,
    id: str | None,
    no_id: bool,
    group: str | None,
    group_pattern: str | None,
    no_group: bool,
    scores_encoding: str | None,
    export: tuple[str, ...],
    plot: str | None,
    sort: str,
    show_all: bool,
    **settings: Any,
) -> CommandResult:
    """Tune each label's threshold on a model's scores.

    TRUTH is a data set, and SCORES has your model's scores for its rows, which the model must not
    have been trained on. The report says what to expect on new rows. OUT.json is for `score`,
    `predict`, or your own code: a label is given when its score reaches the threshold.
    """
    goal = Goal(**settings)
    goal.check_params()
    grouping = TruthGroups(group=group, group_pattern=group_pattern, no_group=no_group)
    grouping.check_params()
    export_formats = list(map(exports.export_format, export))
    kind = None if plot is None else plot_format(plot)
    output, picture = run.output(target), run.output(plot)
    tables_out = list(map(run.output, export))
    truth_file, (file,) = read_inputs(run, truth, [scores], scores_encoding)
    units = (grouping.units if goal.floor else grouping.likely_units)(truth_file.data)
    with offering_fewer_labels(run, truth_file, truth):
        paired = Pairing(id=id, no_id=no_id).pair(truth_file.data, file.table, groups=units.groups)
    scored, (notes, warnings) = paired.scored, account_of(truth_file, [file], [paired])
    del truth_file, file  # whose columns may be most of the memory
    if target and _holds_data(target, scored.names, scores_encoding):
        raise MLBalanceError(
            f"{target} holds data and no thresholds, so it is not replaced; "
            "give one file of scores, and name another OUT.json"
        )
    tuned, goal_warnings = goal.tune(scored, display_name(scores))
    warnings += [*goal_warnings, *_unused_options(goal)]
    reporter = Reporter(scored)
    usual, expected = scored.scale.usual_threshold, reporter.expected(goal)
    before = (
        None if usual is None else reporter.at(np.full(len(scored.names), usual), are_tuned=False)
    )
    labels = reporter.at(tuned.values).labels
    for label, on_new_rows in zip(labels, expected.labels, strict=True):
        label |= {f"expected_{key}": on_new_rows[key] for key in EXPECTED}
        on_new_rows["threshold"] = label["threshold"]
    unknown_before = {
        name: value if name in OF_SCORES else None for name, value in expected.metrics.items()
    }
    document = {
        "parameters": goal.get_params(),
        "labels": label_report.as_json(labels),
        "before": before.metrics if before else unknown_before,
        "expected": expected.metrics,
    }
    files: Files = {output: [as_json(tuned)]} if output else {}
    for table, format in zip(tables_out, export_formats, strict=True):
        files[table] = [exports.of_labels(format, labels if format == "csv" else expected.labels)]
    if picture and kind:
        series = {
            name: np.array([label["f"] for label in report.labels])
            for name, report in [("F before", before), ("F expected on new rows", expected)]
            if report
        }
        files[picture] = [label_report.draw(kind, Path(scores).name, expected.labels, series)]

    def tables(console: Console) -> Iterator[RenderableType]:
        columns = {f"At {usual:g}": before.metrics} if before else {}
        yield from [*notes, *units.notes(), ""]
        yield label_report.metrics_table(console, columns | {"Tuned": expected.metrics})
        yield ""
        yield from label_report.labels_table(console, expected.labels, sort, show_all)
        yield Text(
            f"Tuned figures are those to expect on new rows ({FOLDS}-fold cross-fitting).", "dim"
        )
        yield ""

    count = counted(len(labels), "threshold")
    wrote = f"Wrote {count} to {output.title}." if output else "To keep them, give OUT.json."
    return CommandResult(document, tables, warnings, files, wrote)


def _holds_data(path: str, labels: list[str], encoding: str | None) -> bool:
    if not Path(path).is_file() or not Path(path).stat().st_size:
        return False
    with suppress(DataError):
        return read_thresholds(path) is None
    format = format_of(path)
    return (format is not None and format.name != "json") or bool(scores_in(path, labels, encoding))


def _unused_options(goal: Goal) -> Iterator[Message]:
    has_floor = bool(goal.floor)
    for name in filter(was_typed, ["metric", "beta"] if has_floor else ["confidence", "floor_on"]):
        flag = name.replace("_", "-")
        template = f"{{--{flag}}} means nothing {'with' if has_floor else 'without'} a floor"
        yield Message("option_unused", template)
