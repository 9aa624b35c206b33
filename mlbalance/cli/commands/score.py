"""`mlbalance score`"""

from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
from rich.console import Console, RenderableType

from mlbalance.cli import exports, label_report
from mlbalance.cli.checks import Requirement, require_option
from mlbalance.cli.options import (
    INPUT,
    Command,
    all_option,
    export_option,
    plot_option,
    sort_option,
)
from mlbalance.cli.plots import plot_format
from mlbalance.cli.run import Files, Report, Run, with_run
from mlbalance.cli.score_files import (
    pairing_options,
    read_paired,
    read_thresholds,
    thresholds_options,
)
from mlbalance.core.messages import printable
from mlbalance.scoring.metrics import METRICS
from mlbalance.scoring.pairing import Pairing
from mlbalance.scoring.report import Scorer, lowest_of
from mlbalance.scoring.thresholds import in_effect

EXAMPLES = """\b
Examples:
  mlbalance score --thresholds thresholds.json test.arff scores.csv
  mlbalance score --require "macro_f>=0.4" --export labels.csv test.arff scores.npy"""
RULE = "macro_f>=0.4"
LOWEST = {f"min_{key}": key for key in ("precision", "recall", "f", "ap")}


@click.command(cls=Command, epilog=EXAMPLES)
@click.argument("truth", type=INPUT)
@click.argument("scores", type=INPUT)
@thresholds_options
@pairing_options
@export_option("each label's figures")
@require_option(RULE)
@plot_option("each label's precision, recall and F")
@sort_option
@all_option
@with_run
def score(
    run: Run,
    truth: str,
    scores: str,
    thresholds_file: str | None,
    threshold: float | None,
    id: str | None,
    no_id: bool,
    export: tuple[str, ...],
    rules: tuple[str, ...],
    plot: str | None,
    sort: str,
    show_all: bool,
) -> Report:
    """Measure a model's scores, and see on which labels it fails.

    TRUTH is a data set, and SCORES has your model's scores for its rows.

    A rule compares a number with one of evaluate's metrics, such as macro_f, micro_f or rare_f; or
    with min_precision, min_recall, min_f or min_ap, the lowest among the labels that have rows; for
    precision, among those that are predicted.
    """
    requirements = [Requirement.parse(rule, [*METRICS, *LOWEST], RULE) for rule in rules]
    export_formats = list(map(exports.export_format, export))
    kind = None if plot is None else plot_format(plot)
    picture = run.output(plot)
    tables_out = list(map(run.output, export))
    thresholds = read_thresholds(thresholds_file)
    pairing = Pairing(id=id, no_id=no_id)
    scored, notes, warnings = read_paired(run, truth, scores, pairing, thresholds)
    values = in_effect(thresholds, threshold, scored.names, scored.scores)
    report = Scorer(scored).at(values)
    lowest = {measure: lowest_of(report.labels, key) for measure, key in LOWEST.items()}
    checks = [rule.check(scores, report.metrics | lowest) for rule in requirements]
    document = {
        "metrics": report.metrics,
        "labels": label_report.as_json(report.labels),
        "checks": [check.document() for check in checks],
    }
    files: Files = {
        table: [exports.of_labels(format, report.labels)]
        for table, format in zip(tables_out, export_formats, strict=True)
    }
    if picture and kind:
        series = {
            label_report.TITLES[key]: np.array([label[key] for label in report.labels])
            for key in ("f", "precision", "recall")
        }
        files[picture] = [label_report.draw(kind, Path(scores).name, report.labels, series)]

    def tables(console: Console) -> Iterator[RenderableType]:
        title = "Tuned" if thresholds else f"At {values[0]:g}"
        yield from [*map(printable, notes), ""]
        yield from [label_report.metrics_table(console, {title: report.metrics}), ""]
        yield from label_report.labels_table(console, report.labels, sort, show_all)

    return Report(document, tables, warnings, files, checks=checks)
