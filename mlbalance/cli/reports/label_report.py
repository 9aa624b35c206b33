"""Each label's figures as a table, a plot or a file, for `score`, `thresholds` and `evaluate`."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.console import Console, RenderableType

from mlbalance.cli.reports.plots import COLOURS, drawing, saved, shortened
from mlbalance.cli.reports.tables import Cell, label_table, table
from mlbalance.core.arrays import Floats, Ints
from mlbalance.core.messages import printable
from mlbalance.scoring.metrics import SCORE_METRICS, mean_of_defined
from mlbalance.scoring.thresholds import json_value
from mlbalance.scoring.top_k import DEFAULT_K

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Label = Mapping[str, Any]

TITLES = {
    "name": "Label",
    "count": "Rows",
    "threshold": "Threshold",
    "precision": "Precision",
    "recall": "Recall",
    "f": "F",
    "f_interval": "F's interval",
    "ap": "AP",
}
# The metrics of decisions come first, as thresholds change only those.
HEADLINES = [
    *("macro_f", "micro_f", "rare_f", "weighted_f", "samples_f", "micro_precision", "micro_recall"),
    *("recall", "hamming_loss", "subset_accuracy"),
    *("macro_ap", "macro_auc", "precision_at_k", "ndcg_at_k", "psp_at_k"),
]
ORDERS: dict[str, Callable[[Label], Any]] = {
    "worst": lambda label: (_f_or_last(label), -label["count"]),
    "rarest": lambda label: (label["count"], _f_or_last(label)),
    "commonest": lambda label: -label["count"],
}
MOST_NAMED = 30
BANDS = 12  # of labels that are about as common


def _f_or_last(label: Label) -> float:
    return math.inf if math.isnan(label["f"]) else float(label["f"])


def as_json(labels: Sequence[Label]) -> list[dict[str, Any]]:
    titles = titles_of(labels)
    return [
        {key: label[key] for key in titles} | dict(label, threshold=json_value(label["threshold"]))
        for label in labels
    ]


def shown(key: str, value: Any) -> str:
    if key == "threshold":
        return f"{value:.4g}" if math.isfinite(value) else "never" if value > 0 else "always"
    if key == "f_interval":
        return interval(value, ".2f")
    return value if key == "name" else f"{value:,}" if key == "count" else figure(value)


def figure(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.3f}"


def interval(ends: Sequence[float], format: str) -> str:
    return "-" if math.isnan(ends[0]) else f"{ends[0]:{format}} to {ends[1]:{format}}"


def headline_metrics(
    values: Mapping[str, float], k: int = DEFAULT_K, first: Sequence[str] = ()
) -> dict[str, str]:
    """The titles of those that a table shows."""
    return {
        name: SCORE_METRICS[name].replace(" at k", f" at {k}")
        for name in [*first, *HEADLINES]
        if name in values
    }


def metrics_table(console: Console, columns: Mapping[str, Mapping[str, float]]) -> RenderableType:
    rows = [
        [title, *(figure(values[name]) for values in columns.values())]
        for name, title in headline_metrics(next(iter(columns.values()))).items()
    ]
    return table(console, ["Metric", *columns], rows)


def labels_table(
    console: Console, labels: Sequence[Label], order: str, show_all: bool
) -> Iterator[RenderableType]:
    titles = titles_of(labels)
    rows: list[list[Cell]] = [
        [shown(key, label[key]) for key in titles] for label in sorted(labels, key=ORDERS[order])
    ]
    yield from label_table(console, list(titles.values()), rows, show_all)


def titles_of(labels: Sequence[Label]) -> dict[str, str]:
    return {key: title for key, title in TITLES.items() if key in labels[0]}


def draw(kind: str, title: str, labels: Sequence[Label], series: Mapping[str, Floats]) -> bytes:
    """The worst labels by name and, where there are more, all labels by their number of rows."""
    from matplotlib.figure import Figure

    counts = np.array([label["count"] for label in labels])
    order = sorted(range(len(labels)), key=lambda label: ORDERS["worst"](labels[label]))
    named, many = order[:MOST_NAMED], len(order) > MOST_NAMED
    with drawing():
        figure = Figure(figsize=(12 if many else 8, 2 + 0.22 * len(named)), layout="constrained")
        axes, *overview = figure.subplots(1, 1 + many, squeeze=False).flat
        for index, (name, values) in enumerate(series.items()):
            colour = COLOURS[index % len(COLOURS)]
            style = {"color": colour, "marker": "o^sDv"[index % 5], "linestyle": ""}
            places = np.arange(len(named)) + 0.6 * ((index + 0.5) / len(series) - 0.5)
            axes.plot(values[named], places, markersize=5, label=printable(name), **style)
            for other in overview:
                _by_count(other, counts, values, colour)
        names = [f"{shortened(labels[label]['name'])} ({counts[label]:,})" for label in named]
        axes.set_yticks(range(len(names)), names)
        axes.set(ylim=(len(names) - 0.5, -0.5), xlim=(-0.03, 1.03))
        for row in range(0, len(names), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#f2f2f2", zorder=0)
        axes.set_title(f"The {len(named)} with the lowest F" if many else "Lowest F first")
        for panel in axes, *overview:
            panel.spines[["top", "right"]].set_visible(False)
        figure.suptitle(printable(title), x=0.01, ha="left", fontweight="bold")
        figure.legend(loc="outside lower center", ncols=3, frameon=False)
        return saved(figure, kind)


def _by_count(axes: "Axes", counts: Ints, values: Floats, colour: str) -> None:
    axes.plot(counts, values, ".", color=colour, markersize=4, alpha=0.35)
    bands = np.array_split(np.argsort(counts, kind="stable"), BANDS)
    middles = [counts[band].mean() for band in bands]
    means = [mean_of_defined(values[band]) for band in bands]
    axes.plot(middles, means, color=colour, linewidth=2, zorder=3)
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)  # logarithmic, but with a place for 0
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.set(ylim=(-0.03, 1.03), xlim=(0.8 * counts.min() - 0.2, 1.2 * counts.max() + 1))
    axes.set_xlabel("Rows with the label (log scale); lines join means")
    axes.set_title(f"All {len(counts):,} labels")
    axes.grid(alpha=0.3)
