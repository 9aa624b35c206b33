"""`mlbalance stats`, on one file or on several side by side."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.text import Text

from mlbalance.cli import plots
from mlbalance.cli.checks import Check, Requirement, require_option
from mlbalance.cli.documents import shared_keys, stats_document
from mlbalance.cli.options import INPUT, Command, all_option, plot_option
from mlbalance.cli.run import Files, Report, Run, with_run
from mlbalance.cli.tables import (
    GAP,
    Cell,
    balance_report,
    heading,
    label_table,
    measure_rows,
    prose,
    table,
)
from mlbalance.core.arrays import Floats, blocks
from mlbalance.core.measures import Measures
from mlbalance.core.messages import Message, counted, listed, located, printable
from mlbalance.data.dataset import Dataset

EXAMPLES = """\b
Examples:
  mlbalance stats emotions.arff
  mlbalance stats --require "mean_ir<=10" --require "min_count>=5" train.arff test.arff
"""

RULE = "mean_ir<=10"
MEASURES = [
    *["instances", "features", "labels", "labelsets", "cardinality", "density"],
    *["mean_ir", "max_ir", "cvir", "scumble", "missing_labels", "min_count"],
]
NAME_WIDTH = 14  # what a table's first column needs
NUMBER_WIDTH = 9


class Summary(NamedTuple):
    """What is kept of each file, so that only one is in memory at a time."""

    name: str
    heading: str
    label_names: list[str]
    measures: Measures


class FileComparison(NamedTuple):
    """Labels are matched by name. One that a file lacks has no rows there."""

    files: list[Summary]
    label_names: list[str]  # those whose shares differ most come first
    shares: Floats  # of each file's rows: a line for each label

    @classmethod
    def of(cls, files: list[Summary]) -> "FileComparison":
        names = list(dict.fromkeys(name for file in files for name in file.label_names))
        line_of = {name: line for line, name in enumerate(names)}
        shares = np.zeros((len(names), len(files)))
        for index, file in enumerate(files):
            lines = [line_of[name] for name in file.label_names]
            shares[lines, index] = file.measures.counts / file.measures.instances
        order = np.argsort(-np.ptp(shares, axis=1), kind="stable")
        return cls(files, [names[line] for line in order], shares[order])

    def differences(self) -> list[dict[str, object]]:
        return [
            {"name": name, "shares": shares, "difference": max(shares) - min(shares)}
            for name, shares in zip(self.label_names, self.shares.tolist(), strict=True)
        ]

    def common_labels(self) -> set[str]:
        return set.intersection(*(set(file.label_names) for file in self.files))

    def notes(self) -> Iterator[str]:
        common = self.common_labels()
        if odd := [name for name in self.label_names if name not in common]:
            yield (
                f"Some file lacks {counted(len(odd), 'label')} of another: {listed(odd)}. "
                "MeanIR and the other measures are of each file's own labels."
            )

    def titles(self) -> list[str]:
        """The shortest names that tell the files apart."""
        paths = [Path(file.name) for file in self.files]
        for names in [path.name for path in paths], [str(path) for path in paths]:
            if len(set(names)) == len(names):
                return [printable(name) for name in names]
        return [f"[{number}] {printable(file.name)}" for number, file in enumerate(self.files, 1)]

    def tables(self, console: Console, show_all: bool) -> Iterator[RenderableType]:
        titles, room = self.titles(), console.width - NAME_WIDTH - len("Difference") - GAP
        numbered = sum(max(cell_len(title), NUMBER_WIDTH) + GAP for title in titles) > room
        if numbered:
            titles = [f"[{column}]" for column in range(1, len(titles) + 1)]
        for title, file in zip(titles, self.files, strict=True):
            yield f"{title} {file.heading}" if numbered else file.heading
        columns = blocks(len(titles), NUMBER_WIDTH + GAP, room)
        for group in columns:
            rows = measure_rows([file.measures for file in self.files[group]])
            yield ""
            yield table(console, ["Measure", *titles[group]], rows)
        yield from (line for note in self.notes() for line in ["", *prose(console, note)])
        if not self.common_labels():  # unrelated sets, whose shares say nothing side by side
            return
        shown = self.shares
        if len(columns) > 1:
            titles, shown = ["Least", "Greatest"], np.sort(shown)[:, [0, -1]]
        labels: list[list[Cell]] = [
            [name, *(f"{share:.2%}" for share in line), f"{100 * (max(line) - min(line)):.2f}"]
            for name, line in zip(self.label_names, shown.tolist(), strict=True)
        ]
        yield ""
        yield from label_table(console, ["Label", *titles, "Difference"], labels, show_all)
        yield Text("Each label's share of the rows, and the difference in percentage points", "dim")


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
) -> Report:
    """Measure how imbalanced a data set is, or compare several.

    A label's IRLbl is the largest label count divided by its own, and MeanIR is their mean, so 1
    is perfect balance. SCUMBLE, from 0 to 1, says how much rare and common labels share rows,
    which makes them hard to balance.

    A rule compares a number, by <, <=, >, >= or ==, with one of instances, features, labels,
    labelsets, cardinality, density, mean_ir, max_ir, cvir, scumble, missing_labels and min_count
    (the rows of the rarest label).
    """
    requirements = [Requirement.parse(rule, MEASURES, RULE) for rule in rules]
    kind = None if plot is None else plots.plot_format(plot)
    summaries, documents, checks, warnings = [], [], [], []
    picture = run.output(plot)
    for name in datasets:
        file = run.read(name, only_features=())
        data = file.data
        figures: dict[str, Any] = {"file": name} | stats_document(data, data.measures)
        of_labels = {"labels": data.labels.width, "min_count": int(data.labels.counts.min())}
        file_checks = [requirement.check(name, figures | of_labels) for requirement in requirements]
        file_warnings = [*file.warnings, *_empty_labels(data)]
        documents.append(figures | _checks_key(file_checks) | shared_keys(file_warnings))
        summaries.append(Summary(data.origin, heading(file), data.label_names, data.measures))
        checks += file_checks
        warnings += file_warnings

    comparison = FileComparison.of(summaries) if len(datasets) > 1 else None
    document: dict[str, Any] = documents[0]
    if comparison:
        document = {"datasets": documents, "differences": comparison.differences()}
        document |= _checks_key(checks)
    files: Files = {picture: [_draw(kind, data, comparison)]} if picture and kind else {}

    def tables(console: Console) -> Iterator[RenderableType]:
        if comparison:
            yield from comparison.tables(console, show_all)
        else:
            yield from [heading(file), ""]
            yield from balance_report(console, file, [data.measures], show_all)

    return Report(document, tables, warnings, files, checks=checks)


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
