"""`evaluate --plot`: each label's F on one data set, or the methods' ranks over several."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mlbalance.cli.reports.plots import MOST_NAMED, drawing, saved, shortened
from mlbalance.core.arrays import Floats
from mlbalance.core.messages import printable
from mlbalance.data.dataset import Dataset
from mlbalance.evaluation.baselines import BASELINES, NONE
from mlbalance.evaluation.findings import Evaluation, Friedman
from mlbalance.scoring.metrics import METRICS, mean_of_defined

if TYPE_CHECKING:
    from matplotlib.axes import Axes

METHOD_COLOURS = ["#4477aa", "#ee6677", "#228833", "#ccbb44", "#66ccee", "#aa3377", "#ee7733"]
GREY = "#777777"
BANDS = 20  # of labels that are about as common, when there are too many to name


def draw_labels(kind: str, evaluation: Evaluation, data: Dataset) -> bytes:
    from matplotlib.figure import Figure

    counts, shown_names = data.labels.counts, data.schema.shown_names
    order = np.argsort(-counts, kind="stable")
    few, cases = len(order) <= MOST_NAMED, evaluation.cases()
    with drawing():
        size = (3 + 5 * len(cases), 2.4 + 0.28 * len(order)) if few else (10, 1 + 4 * len(cases))
        figure = Figure(figsize=size, layout="constrained")
        panels = figure.subplots(*((1, len(cases)) if few else (len(cases), 1)), squeeze=False)
        legend = {}
        for axes, ((dataset, classifier), case) in zip(panels.flat, cases.items(), strict=True):
            for index, (method, style) in enumerate(zip(case, _styles(list(case)), strict=True)):
                if case[method].error:
                    continue
                f = evaluation.label_f[dataset, classifier, method][order]
                if few:  # a small offset keeps equal values in view
                    places = np.arange(len(f)) + 0.6 * ((index + 0.5) / len(case) - 0.5)
                    (legend[method],) = axes.plot(f, places, linestyle="", markersize=5, **style)
                else:
                    legend[method] = _bands(axes, f, style)
            if few:
                names = [f"{shortened(shown_names[label])} ({counts[label]:,})" for label in order]
                axes.set_yticks(range(len(names)), names)
                axes.set(ylim=(len(names) - 0.5, -0.5), xlim=(-0.03, 1.03))
                axes.set_xlabel("F over all held-out rows")
                for row in range(0, len(names), 2):
                    axes.axhspan(row - 0.5, row + 0.5, color="#f2f2f2", zorder=0)
                axes.label_outer()
            else:
                axes.set_xlabel(f"All {len(order):,} labels, commonest first; lines join means")
                axes.set_ylabel("F over all held-out rows")
            title = f"{shortened(Path(dataset).name)} under {shortened(classifier)}"
            axes.set_title(title, loc="left", fontweight="bold")
            axes.spines[["top", "right"]].set_visible(False)
        names = [shortened(method) for method in legend]
        figure.legend(legend.values(), names, loc="outside lower center", ncols=3, frameon=False)
        return saved(figure, kind)


def _styles(methods: list[str]) -> Iterator[dict[str, Any]]:
    """Resamplers have colours; what leaves the rows alone is black or grey."""
    plain = dict(zip([NONE, *BASELINES], "ox^v", strict=True))
    colours, markers = cycle(METHOD_COLOURS), cycle("osD")
    for method in methods:
        if method in plain:
            colour = "black" if method == NONE else GREY
            yield {"color": colour, "marker": plain[method], "fillstyle": "none"}
        else:
            yield {"color": next(colours), "marker": next(markers)}


def _bands(axes: "Axes", f: Floats, style: dict[str, Any]) -> Any:
    axes.plot(f, ".", color=style["color"], markersize=3, alpha=0.25, rasterized=True)
    bands = np.array_split(np.arange(len(f)), BANDS)
    middles, means = [band.mean() for band in bands], [mean_of_defined(f[band]) for band in bands]
    return axes.plot(middles, means, markersize=5, zorder=3, **style)[0]


def draw_ranks(kind: str, tests: Sequence[Friedman]) -> bytes:
    """Demšar's critical-difference diagram, once for each classifier."""
    from matplotlib.figure import Figure

    heights = [1.3 + 0.17 * len(test.average_ranks) for test in tests]
    with drawing():
        figure = Figure(figsize=(10, sum(heights)), layout="constrained")
        panels = figure.subplots(len(tests), squeeze=False, height_ratios=heights)
        for axes, test in zip(panels.flat, tests, strict=True):
            _critical_difference(axes, test)
        return saved(figure, kind)


def _critical_difference(axes: "Axes", test: Friedman) -> None:
    methods = sorted(test.average_ranks, key=lambda method: test.average_ranks[method])
    ranks, count = np.array([test.average_ranks[method] for method in methods]), len(methods)
    reach = np.searchsorted(ranks, ranks + test.critical_difference, side="right") - 1
    bars = [
        index
        for index in range(count)
        if reach[index] > max(index, reach[index - 1] if index else 0)
    ]
    for line, start in enumerate(bars, 1):
        ends = ranks[start] - 0.03, ranks[reach[start]] + 0.03
        axes.plot(ends, [0.4 * line] * 2, color="black", linewidth=4, zorder=3, clip_on=False)
    first, margin = 0.4 * len(bars) + 0.7, 0.04 * (count - 1)
    for index, (method, rank) in enumerate(zip(methods, ranks, strict=True)):
        left = index < count / 2
        edge = 1 - margin if left else count + margin
        depth = first + (index if left else count - 1 - index)
        colour = GREY if method in (NONE, *BASELINES) else METHOD_COLOURS[0]
        axes.plot([rank, rank, edge], [0, depth, depth], color=colour, linewidth=1, clip_on=False)
        text = f" {shortened(method)} ({rank:.2f}) "
        axes.text(edge, depth, text, ha="right" if left else "left", va="center", color=colour)
    axes.set(xlim=(1, count), ylim=(first + (count - 1) // 2 + 0.5, 0), yticks=[])
    axes.set_xticks(range(1, count + 1))
    axes.xaxis.tick_top()
    axes.spines[["left", "right", "bottom"]].set_visible(False)
    p_value = "" if test.p_value is None else f"Friedman's p = {test.p_value:.3g}. "
    axes.set_title(
        printable(f"Average {METRICS[test.metric]} rank on {test.datasets} sets under ")
        + f"{shortened(test.classifier)}\n{p_value}A bar joins ranks within the critical "
        f"difference, {test.critical_difference:.2f}",
        fontsize=10,
    )
