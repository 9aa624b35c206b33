"""`mlbalance thresholds`"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
from rich.console import Console, RenderableType
from rich.text import Text

from mlbalance.cli import exports, label_report
from mlbalance.cli.options import (
    Command,
    all_option,
    decorated,
    export_option,
    parameter_option,
    plot_option,
    sort_option,
    was_typed,
)
from mlbalance.cli.plots import plot_format
from mlbalance.cli.run import Run, with_run
from mlbalance.cli.score_files import id_option, read_scored
from mlbalance.core.messages import Message, counted, printable
from mlbalance.scoring.report import FOLDS, Scorer
from mlbalance.scoring.thresholds import Goal, as_json

EXAMPLES = """\b
Examples:
  mlbalance thresholds validation.arff scores.csv thresholds.json
  mlbalance thresholds --min-precision 0.9 --id id --tags topics validation.csv scores.csv t.json"""
EXPECTED = "precision", "recall", "f"


@click.command(cls=Command, epilog=EXAMPLES)
@click.argument("truth")
@click.argument("scores")
@click.argument("target", metavar="[OUT.json]", required=False)
@decorated([parameter_option(parameter) for parameter in Goal.parameters()])
@id_option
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
    id_column: str | None,
    export: tuple[str, ...],
    plot: str | None,
    sort: str,
    show_all: bool,
    **settings: Any,
) -> None:
    """Tune each label's threshold on a model's scores.

    TRUTH is a data set, and SCORES has your model's scores for its rows, which the model must not
    have been trained on. The report says what to expect on new rows. OUT.json is for `score`,
    `predict`, or your own code: a label is given when its score reaches the threshold.
    """
    goal = Goal(**settings)
    goal.check_params()
    export_formats = list(map(exports.export_format, export))
    kind = None if plot is None else plot_format(plot)
    with run.files(truth, scores) as outputs:
        output, picture = (None if path is None else outputs.add(path) for path in (target, plot))
        tables_out = list(map(outputs.add, export))
        scored, notes, warnings = read_scored(run, truth, scores, id_column)
        tuned, own_warnings = goal.tune(scored)
        warnings += [*own_warnings, *_unused_options(goal)]
        scorer = Scorer(scored)
        before, expected = scorer.at(scorer.usual_thresholds), scorer.expected(goal)
        labels = scorer.at(tuned.values).labels
        for label, on_new_rows in zip(labels, expected.labels, strict=True):
            label |= {f"expected_{key}": on_new_rows[key] for key in EXPECTED}
            on_new_rows["threshold"] = label["threshold"]
        document = {
            "parameters": goal.get_params(),
            "labels": label_report.as_json(labels),
            "before": before.metrics,
            "expected": expected.metrics,
        }
        if outputs.outputs:
            run.stop_if_strict(warnings, document)
        if output:
            output.write([as_json(tuned)])
        for table, format in zip(tables_out, export_formats, strict=True):
            table.write([exports.of_labels(format, labels if format == "csv" else expected.labels)])
        if picture and kind:
            series = {
                name: np.array([label["f"] for label in report.labels])
                for name, report in [("F before", before), ("F expected on new rows", expected)]
            }
            picture.write([label_report.draw(kind, Path(scores).name, expected.labels, series)])

    def tables(console: Console) -> Iterator[RenderableType]:
        usual = f"At {scorer.usual_thresholds[0]:g}"
        yield from [*map(printable, notes), ""]
        yield label_report.metrics_table(
            console, {usual: before.metrics, "Tuned": expected.metrics}
        )
        yield ""
        yield from label_report.labels_table(console, expected.labels, sort, show_all)
        yield Text(
            f"Tuned figures are those to expect on new rows ({FOLDS}-fold cross-fitting).", "dim"
        )
        yield ""
        count = counted(len(labels), "threshold")
        yield (
            printable(f"Wrote {count} to {output.title}.")
            if output
            else "To keep them, give OUT.json."
        )

    run.report(document, tables, warnings)


def _unused_options(goal: Goal) -> Iterator[Message]:
    has_floor = goal.min_precision or goal.min_recall
    for name in filter(was_typed, ["metric", "beta"] if has_floor else ["confidence"]):
        template = f"{{--{name}}} means nothing {'with' if has_floor else 'without'} a floor"
        yield Message("option_unused", template)
