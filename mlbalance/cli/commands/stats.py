"""`mlbalance stats`, on one file or on several side by side."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
from rich.console import Console, RenderableType

from mlbalance.cli.checks import Check, Requirement, require_option
from mlbalance.cli.options import INPUT, Command, all_option, plot_option
from mlbalance.cli.reports import plots
from mlbalance.cli.reports.documents import shared_keys, stats_document
from mlbalance.cli.reports.file_comparison import FileComparison, Summary
from mlbalance.cli.reports.tables import (
    balance_report,
    heading,
)
from mlbalance.cli.run import CommandResult, Files, Run, with_run
from mlbalance.core.messages import Message, ParameterError, counted, listed, located
from mlbalance.data.dataset import Dataset

EXAMPLES = """\b
Examples:
  mlbalance stats emotions.arff
  mlbalance stats --require "mean_ir<=10" --require "min_count>=5" train.arff test.arff
  mlbalance stats --require "new_labels==0" --require "shifted_labels==0" old.arff new.arff
"""

RULE = "mean_ir<=10"
MEASURES = [
    *["instances", "features", "labels", "labelsets", "cardinality", "density"],
    *["mean_ir", "max_ir", "cvir", "scumble", "missing_labels", "min_count"],
]
CHANGES = ["new_labels", "shifted_labels"]  # of each later file, since the first


@click.command(cls=Command, epilog=EXAMPLES)
@click.argument("datasets", type=INPUT, metavar="DATASET...", nargs=-1, required=True)
@require_option(RULE)
@plot_option("the label counts")
@all_option
@with_run
def stats(
    run: Run,
    datasets: tuple[str, ...],
    rules: tuple[str, ...],
    plot: str | None,
    show_all: bool,
) -> CommandResult:
    """Measure how imbalanced a data set is, or compare several.

    A label's IRLbl is the largest label count divided by its own, and MeanIR is their mean, so 1
    is perfect balance. SCUMBLE, from 0 to 1, says how much rare and common labels share rows,
    which makes them hard to balance.

    A rule compares a number, by <, <=, >, >= or ==, with one of instances, features, labels,
    labelsets, cardinality, density, mean_ir, max_ir, cvir, scumble, missing_labels and min_count
    (the rows of the rarest label). With several files, new_labels counts those that the first
    lacks, and shifted_labels those whose share differs from the first's beyond chance.
    """
    every = [Requirement.parse(rule, [*MEASURES, *CHANGES], RULE) for rule in rules]
    requirements = [requirement for requirement in every if requirement.measure in MEASURES]
    of_changes = [requirement for requirement in every if requirement.measure in CHANGES]
    if of_changes and len(datasets) < 2:
        measure = of_changes[0].measure
        raise ParameterError(f"{measure} compares files; give the old one, and then the new one")
    kind = None if plot is None else plots.plot_format(plot)
    summaries, documents, checks, warnings = [], [], [], []
    picture = run.output(plot)
    for name in datasets:
        file = run.read(name, only_features=(), keeps_lines=False)
        data = file.data
        figures: dict[str, Any] = {"file": name} | stats_document(data, data.measures)
        of_labels = {"labels": data.labels.width, "min_count": int(data.labels.counts.min())}
        file_checks = [requirement.check(name, figures | of_labels) for requirement in requirements]
        file_warnings = [*file.warnings, *_empty_labels(data)]
        documents.append(figures | _checks_key(file_checks) | shared_keys(file_warnings))
        summaries.append(
            Summary(
                data.origin, heading(file), data.label_names, data.measures, data.unknown.counts
            )
        )
        checks += file_checks
        warnings += file_warnings

    comparison = FileComparison.of(summaries) if len(datasets) > 1 else None
    document: dict[str, Any] = documents[0]
    if comparison:
        changes = [comparison.changes(place) for place in range(1, len(datasets))]
        later = list(zip(datasets[1:], changes, strict=True))
        checks += [
            requirement.check(name, {key: len(labels) for key, labels in found.items()})._replace(
                detail=comparison.named(found[requirement.measure])
            )
            for name, found in later
            for requirement in of_changes
        ]
        document = {
            "datasets": documents,
            "differences": comparison.differences(),
            "changes": [{"file": name} | found for name, found in later],
        }
        document |= _checks_key(checks)
    files: Files = {picture: [_draw(kind, data, comparison)]} if picture and kind else {}

    def tables(console: Console) -> Iterator[RenderableType]:
        if comparison:
            yield from comparison.tables(console, show_all)
        else:
            yield from [heading(file), ""]
            yield from balance_report(console, file, [data.measures], show_all)

    return CommandResult(document, tables, warnings, files, checks=checks)


def _checks_key(checks: list[Check]) -> dict[str, Any]:
    return {"checks": [check.document() for check in checks]}


def _empty_labels(data: Dataset) -> Iterator[Message]:
    if len(empty := np.flatnonzero(data.labels.counts == 0)):
        message = Message(
            "empty_labels",
            "{labels} with no rows: {names}; MeanIR leaves {them} out, which flatters it; "
            "add rows, or drop {them} with `mlbalance convert --min-count 1` before any split",
            labels=counted(len(empty), "label"),
            names=listed([data.label_names[label] for label in empty]),
            them="it" if len(empty) == 1 else "them",
        )
        yield located(data.origin, message)


def _draw(kind: str, data: Dataset, comparison: FileComparison | None) -> bytes:
    if comparison is None:
        return plots.draw(kind, Path(data.origin).name, data.schema.shown_names, [data.measures])
    return plots.draw_shares(kind, comparison.titles(), comparison.label_names, comparison.shares)
