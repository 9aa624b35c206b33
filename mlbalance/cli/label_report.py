"""Each label's figures as a table, a plot or a file, for `score`, `thresholds` and `evaluate`."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.console import Console, RenderableType

from mlbalance.cli.plots import COLOURS, drawing, saved, shortened
from mlbalance.cli.tables import Cell, label_table, table
from mlbalance.core.arrays import Floats, Ints
from mlbalance.core.messages import printable
from mlbalance.scoring.metrics import METRICS, mean_of_defined
from mlbalance.scoring.thresholds import json_value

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
    "ap": "AP",
}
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
    return [
        {key: label[key] for key in TITLES} | dict(label, threshold=json_value(label["threshold"]))
        for label in labels
    ]


def shown(key: str, value: Any) -> str:
    if key == "threshold":
        return f"{value:.4g}" if math.isfinite(value) else "never" if value > 0 else "always"
    return value if key == "name" else f"{value:,}" if key == "count" else figure(value)


def figure(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.3f}"


def metrics_table(console: Console, columns: Mapping[str, Mapping[str, float]]) -> RenderableType:
    """The metrics of decisions first, as thresholds change only those."""
    first = [
        "macro_f",
        "micro_f",
        "rare_f",
        "recall",
        "hamming_loss",
        "subset_accuracy",
        "macro_ap",
    ]
    rows = [
        [METRICS[name], *(figure(values[name]) for values in columns.values())] for name in first
    ]
    return table(console, ["Metric", *columns], rows)


def labels_table(
    console: Console, labels: Sequence[Label], order: str, show_all: bool
) -> Iterator[RenderableType]:
    keys = [key for key in TITLES if key in labels[0]]
    rows: list[list[Cell]] = [
        [shown(key, label[key]) for key in keys] for label in sorted(labels, key=ORDERS[order])
    ]
    yield from label_table(console, [TITLES[key] for key in keys], rows, show_all)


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
            style = {"color": COLOURS[index], "marker": "o^s"[index], "linestyle": ""}
            places = np.arange(len(named)) + 0.2 * (index - (len(series) - 1) / 2)
            axes.plot(values[named], places, markersize=5, label=name, **style)
            for other in overview:
                _by_count(other, counts, values, COLOURS[index])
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
