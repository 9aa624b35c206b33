"""The tables that `score` prints, of one model or of a comparison."""

import math
from collections.abc import Iterator, Sequence

from rich.console import Console, RenderableType
from rich.text import Text

from mlbalance.cli.reports.label_report import figure, headline_metrics, interval, labels_table
from mlbalance.cli.reports.tables import AT_EACH_END, prose, table
from mlbalance.core.messages import printable
from mlbalance.scoring.comparison import Comparison
from mlbalance.scoring.report import Report

INTERVAL = "95% interval"
MOST_CHANGED = 5  # labels, in each direction


def of_model(
    console: Console,
    report: Report,
    title: str,
    asked: Sequence[str],
    k: int,
    sort: str,
    show_all: bool,
) -> Iterator[RenderableType]:
    rows = [
        [name, figure(report.metrics[metric]), interval(report.intervals[metric], ".3f")]
        for metric, name in headline_metrics(report.metrics, k, asked).items()
    ]
    yield from [table(console, ["Metric", title, INTERVAL], rows), ""]
    yield from labels_table(console, report.labels, sort, show_all)
    mistaken = [label for label in report.labels if label["mistaken_for"]]
    if not mistaken:
        return
    mistaken.sort(key=lambda label: -label["mistaken_for"]["rows"])
    shown = mistaken if show_all or not console.is_terminal else mistaken[:AT_EACH_END]
    rows = [
        [label["name"], f"{label['fn']:,}", f"{mistake['rows']:,}", mistake["name"]]
        for label in shown
        for mistake in [label["mistaken_for"]]
    ]
    yield from ["", table(console, ["Label", "Missed", "Of those", "Mistaken for"], rows, left=[3])]
    if len(shown) < len(mistaken):
        yield Text(f"To see all {len(mistaken):,} such labels, add --all or --json.", "dim")


def of_comparison(
    console: Console, comparison: Comparison, asked: Sequence[str], k: int
) -> Iterator[RenderableType]:
    (first_name, first), *others = comparison.reports.items()
    for name, report in others:
        found = {row["metric"]: row for row in comparison.comparisons if row["file"] == name}
        shown = headline_metrics(report.metrics, k, asked)
        rows = [
            [
                title,
                *(figure(each.metrics[metric]) for each in (first, report)),
                _signed(found[metric]["difference"]),
                interval(found[metric]["interval"], "+.3f"),
                "<0.001" if found[metric]["p_value"] < 0.001 else figure(found[metric]["p_value"]),
            ]
            for metric, title in shown.items()
        ]
        yield printable(f"A is {first_name}, and B is {name}.")
        yield from [table(console, ["Metric", "A", "B", "B - A", INTERVAL, "p"], rows), ""]
        yield from _most_changed(console, first, report)
    for sentence in comparison.verdict.splitlines():
        yield from prose(console, sentence) if console.is_terminal else [printable(sentence)]


def _most_changed(console: Console, first: Report, other: Report) -> Iterator[RenderableType]:
    for title, direction in ("Gained most", 1), ("Lost most", -1):
        pairs = zip(first.labels, other.labels, strict=True)
        changed = [pair for pair in pairs if direction * pair[1]["f_difference"] > 0]
        changed.sort(key=lambda pair: -abs(pair[1]["f_difference"]))
        rows = [
            [
                b["name"],
                f"{b['count']:,}",
                figure(a["f"]),
                figure(b["f"]),
                _signed(b["f_difference"]),
            ]
            for a, b in changed[:MOST_CHANGED]
        ]
        if rows:
            yield from [table(console, [title, "Rows", "F of A", "F of B", "B - A"], rows), ""]


def _signed(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:+.3f}"
