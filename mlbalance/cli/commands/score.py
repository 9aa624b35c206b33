"""`mlbalance score`"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np
from rich.console import Console, RenderableType

from mlbalance.cli.checks import Check, Requirement, require_option
from mlbalance.cli.options import (
    INPUT,
    Command,
    all_option,
    export_option,
    option,
    options_of,
    plot_option,
    sort_option,
)
from mlbalance.cli.reports import exports, label_report, score_report
from mlbalance.cli.reports.plots import plot_format
from mlbalance.cli.run import CommandResult, Files, Run, with_run
from mlbalance.cli.score_files import (
    account_of,
    offering_fewer_labels,
    read_inputs,
    read_thresholds,
    scores_encoding_option,
    thresholds_option,
)
from mlbalance.core.messages import Message, ParameterError, counted
from mlbalance.scoring import report as results
from mlbalance.scoring.api import Judging
from mlbalance.scoring.comparison import DECIDING_METRIC, DEFAULT_METRIC, Comparison
from mlbalance.scoring.metrics import SCORE_METRICS

EXAMPLES = """\b
Examples:
  mlbalance score --thresholds thresholds.json test.arff scores.csv
  mlbalance score --require "macro_f>=0.4" --export labels.csv test.arff scores.npy
  mlbalance score --fail-if-worse test.arff old-scores.csv new-scores.csv"""
RULE = "macro_f>=0.4"
LOWEST = {f"min_{key}": key for key in ("precision", "recall", "f", "ap", "auc")}


@click.command(cls=Command, epilog=EXAMPLES)
@click.argument("truth", type=INPUT)
@click.argument("scores", type=INPUT, metavar="SCORES...", nargs=-1, required=True)
@thresholds_option("thresholds_files", for_each=True)
@options_of(Judging)
@option(
    "--metric",
    "metrics",
    metavar="NAME",
    multiple=True,
    help="Show this metric too. Repeatable. The first decides which model is better "
    f"(default: {DEFAULT_METRIC}).",
)
@scores_encoding_option
@export_option("each label's figures")
@require_option(RULE)
@option(
    "--fail-if-worse",
    section="Report",
    is_flag=True,
    help="Exit with 3 if a model is worse than the first, at p < 0.05.",
)
@plot_option("each label's precision, recall and F")
@sort_option
@all_option
@with_run
def score(
    run: Run,
    truth: str,
    scores: tuple[str, ...],
    thresholds_files: tuple[str, ...],
    metrics: Sequence[str],
    scores_encoding: str | None,
    export: tuple[str, ...],
    rules: tuple[str, ...],
    fail_if_worse: bool,
    plot: str | None,
    sort: str,
    show_all: bool,
    **settings: Any,
) -> CommandResult:
    """Measure or compare models, and see why labels fail.

    TRUTH is a data set, and SCORES has your model's scores for its rows. With several files of
    scores, each further model is compared with the first.

    A rule compares a number with a metric, such as macro_f, micro_f or ndcg_at_k; or with
    min_precision, min_recall, min_f, min_ap or min_auc, the lowest among the labels that have rows;
    for precision, among those that are predicted. Each model must meet it.
    """
    scoring = Judging(**settings)
    scoring.check_params()
    metrics = [DECIDING_METRIC.parse("--metric", name) for name in metrics] or [DEFAULT_METRIC]
    metric = metrics[0]
    _check_files(scores, thresholds_files, fail_if_worse)
    requirements = [Requirement.parse(rule, [*SCORE_METRICS, *LOWEST], RULE) for rule in rules]
    export_formats = list(map(exports.export_format, export))
    kind = None if plot is None else plot_format(plot)
    picture = run.output(plot)
    tables_out = list(map(run.output, export))

    path_of = _named(scores)
    comparison, notes, warnings = _compared(
        run, truth, path_of, thresholds_files, scoring, metric, scores_encoding
    )
    reports = comparison.reports

    checks = [
        rule.check(path_of[name], report.metrics | _lowest(report))
        for name, report in reports.items()
        for rule in requirements
    ]
    if fail_if_worse:
        checks += _not_worse(comparison, metric, path_of)
    document = _document(comparison, path_of) | {"k": scoring.k}
    document["checks"] = [check.document() for check in checks]
    files: Files = {
        table: [exports.of_models(format, {name: each.labels for name, each in reports.items()})]
        for table, format in zip(tables_out, export_formats, strict=True)
    }
    if picture and kind:
        files[picture] = [_drawn(kind, reports, Path(truth if scores[1:] else scores[0]).name)]

    def tables(console: Console) -> Iterator[RenderableType]:
        yield from [*notes, ""]
        if scores[1:]:
            yield from score_report.of_comparison(console, comparison, metrics, scoring.k)
        else:
            (report,) = reports.values()
            title = "Tuned" if thresholds_files else f"At {report.labels[0]['threshold']:g}"
            yield from score_report.of_model(
                console, report, title, metrics, scoring.k, sort, show_all
            )

    return CommandResult(document, tables, warnings, files, checks=checks)


def _check_files(scores: Sequence[str], thresholds: Sequence[str], fail_if_worse: bool) -> None:
    if thresholds and len(thresholds) != len(scores):
        raise ParameterError(
            f"--thresholds is given {counted(len(thresholds), 'time')}, for "
            f"{counted(len(scores), 'file')} of scores; give each model's own, in the same order"
        )
    if fail_if_worse and len(scores) == 1:
        raise ParameterError(
            "--fail-if-worse needs two files of scores; give the old model's first"
        )


def _named(paths: Sequence[str]) -> dict[str, str]:
    """By the name of each model, its file. One file may come twice, with other thresholds."""
    return {
        path if paths.count(path) == 1 else f"{path} (model {number})": path
        for number, path in enumerate(paths, 1)
    }


def _compared(
    run: Run,
    truth_path: str,
    path_of: dict[str, str],
    thresholds_files: Sequence[str],
    scoring: Judging,
    metric: str,
    encoding: str | None,
) -> tuple[Comparison, list[str], list[Message]]:
    """Also the report's first lines, and the warnings."""
    tuned = list(map(read_thresholds, thresholds_files)) or [None for _ in path_of]
    labels = [name for thresholds in tuned if thresholds for name in thresholds.label_names]
    truth, files = read_inputs(run, truth_path, list(path_of.values()), encoding, labels)
    groups, _ = units = scoring.units(truth.data)
    with offering_fewer_labels(run, truth, truth_path):
        pairs = [
            scoring.paired(truth.data, file.table, thresholds, groups)
            for file, thresholds in zip(files, tuned, strict=True)
        ]
    notes, warnings = account_of(truth, files, pairs)
    del truth, files  # whose columns may be most of the memory
    assessments = scoring.assessments(list(map(scoring.model, path_of, pairs, tuned)), groups)
    warnings += [warning for each in assessments.values() for warning in each.warnings]
    return Comparison.of(assessments, metric), [*notes, *units.notes()], warnings


def _lowest(report: results.Report) -> dict[str, float | None]:
    return {measure: results.lowest_of(report.labels, key) for measure, key in LOWEST.items()}


def _not_worse(comparison: Comparison, metric: str, path_of: dict[str, str]) -> list[Check]:
    measure = f"difference in {SCORE_METRICS[metric]}"
    return [
        Check(
            "--fail-if-worse",
            path_of[row["file"]],
            row["difference"],
            row["file"] not in comparison.worse and not np.isnan(row["difference"]),
            measure,
        )
        for row in comparison.comparisons
        if row["metric"] == metric
    ]


def _document(comparison: Comparison, path_of: dict[str, str]) -> dict[str, Any]:
    first, *others = (
        {
            "file": path_of[name],
            "metrics": report.metrics,
            "intervals": report.intervals,
            "labels": label_report.as_json(report.labels),
        }
        for name, report in comparison.reports.items()
    )
    if not others:
        return first
    rows = [row | {"file": path_of[row["file"]]} for row in comparison.comparisons]
    return first | {"others": others, "comparisons": rows, "verdict": comparison.verdict}


def _drawn(kind: str, reports: dict[str, results.Report], title: str) -> bytes:
    first, *others = reports.values()
    figures = {label_report.TITLES[key]: (first, key) for key in ("f", "precision", "recall")}
    if others:
        figures = {f"F of {name}": (report, "f") for name, report in reports.items()}
    series = {
        name: np.array([label[key] for label in report.labels])
        for name, (report, key) in figures.items()
    }
    return label_report.draw(kind, title, first.labels, series)
