"""`make bench-search`: the tables of benchmarks/README.md, and the plot of time against rows.

    python -m benchmarks.search [growth] [shapes] [scores]

Imports are local and `growth` comes first, as a child's peak memory starts from its parent's.
"""

import json
import statistics
import sys
import time
import warnings
from unittest import mock

from benchmarks.markdown import header, row
from benchmarks.mulan import real
from benchmarks.speed import FOLDER, LOG, OUT, allowed_megabytes, data, hold, ours, probe, run

PLOT = "benchmarks/search.png"
SIZES = ["tenth", "dense", "threefold", "tenfold", "million"]
MOST_ROWS_IN_FULL = 150_000  # beyond this, the exact search is timed on a sample of its queries
SHAPE_ROWS = 20_000
DENSE_SETS = ["birds", "cal500", "emotions", "scene-train", "yeast"]


def growth():
    """Whole `mlenn` processes on the dense workload, once each."""
    header("Rows", "Exact", "Approximate", "Ratio", "Recall", "Peak MB", "Allowed MB")
    rows, exact, approximate = [], [], []
    for name in SIZES:
        fast = run(ours("mlenn --search approximate --json", name))
        report, _ = json.JSONDecoder().raw_decode(LOG.read_text())
        rows.append(report["before"]["instances"])
        in_full = rows[-1] <= MOST_ROWS_IN_FULL
        slow = run(ours("mlenn", name) if in_full else probe("sampled_mlenn", data(name), OUT))
        exact.append(slow.seconds)
        approximate.append(fast.seconds)
        row(
            f"{rows[-1]:,}",
            f"{slow.seconds:,.1f}" + ("" if in_full else ", extrapolated"),
            f"{fast.seconds:.1f}",
            f"{slow.seconds / fast.seconds:.1f}x",
            f"{report['search']['recall']:.3f}",
            f"{fast.megabytes:,.0f}",
            f"{allowed_megabytes(data(name)):,.0f}",
        )
    hold("the approximate search's share of the time", approximate[-2] / exact[-2], 1 / 6)
    hold("growth to a million rows", approximate[-1] / approximate[-2], 3)
    plot(rows, exact, approximate)


def plot(rows, exact, approximate):
    from matplotlib.figure import Figure
    from matplotlib.ticker import NullLocator

    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots(subplot_kw={"xscale": "log", "yscale": "log"})
    full = sum(count <= MOST_ROWS_IN_FULL for count in rows)
    label = "exact, extrapolated from 8,192 queries"
    axes.plot(rows[:full], exact[:full], "o-", color="C1", label="exact", zorder=3)
    axes.plot(rows[full - 1 :], exact[full - 1 :], "o--", color="C1", mfc="white", label=label)
    axes.plot(rows, approximate, "s-", color="C0", label="approximate")
    axes.set_xticks(rows, [f"{count:,}" for count in rows])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter("{x:,g}")
    axes.set(xlabel="Rows", ylabel="Seconds", title="A whole mlenn on 120 synthetic features")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    figure.savefig(PLOT, dpi=110, metadata={"Software": None})


def shapes():
    """MLeNN on one core, without reading or writing: the median CPU seconds of three turns."""
    import numpy as np

    import mlbalance
    from benchmarks.shapes import FAMILIES
    from benchmarks.workloads import skewed_labels

    rng = np.random.default_rng(0)
    Y = skewed_labels(rng, rng.normal(size=(SHAPE_ROWS, 12)), 50)

    def seconds(shape):
        dataset = mlbalance.Dataset(shape.X, Y)
        method = mlbalance.MLeNN(scale=shape.scale, categorical_features=shape.nominal, n_jobs=1)
        start = time.process_time()
        method.resample(dataset)
        return time.process_time() - start

    header("Data", "CPU seconds", "Beside plain data")
    for family in FAMILIES:
        members = list(family(rng, SHAPE_ROWS))
        turns = [[seconds(shape) for shape in members] for _ in range(3)]
        times = [statistics.median(each) for each in zip(*turns, strict=True)]
        row(f"**Plain: {members[0].name}**", f"{times[0]:.2f}", "")
        for shape, taken in zip(members[1:], times[1:], strict=True):
            row(shape.name, f"{taken:.2f}", f"{taken / times[0]:.1f}x")
            hold(shape.name, taken / times[0], 2)


def scores():
    """ML-kNN's macro-F over ten folds. The real sets are small, so the index is forced on them."""
    import mlbalance
    from mlbalance.neighbors import approximate

    methods = ["mlenn", "mlsol", "smote:percentage=100"]
    specs = [
        f"{method}{',' if ':' in method else ':'}search={search}"
        for method in methods
        for search in ("exact", "approximate")
    ]
    header("Data", "Recall", *(f"`{method}`" for method in methods), "SD over folds")
    with (
        mock.patch.object(approximate, "FEWEST_ROWS", 50),
        warnings.catch_warnings(action="ignore"),
    ):
        for name in DENSE_SETS:
            dataset = mlbalance.read(real(name))
            (fact,) = mlbalance.MLSOL(search="approximate").resample(dataset).facts
            assert fact.values["method"] == "approximate", fact
            results = mlbalance.evaluate(dataset, methods=specs, n_jobs=1)
            found = {each.method: each.metrics["macro_f"] for each in results}
            means = [f"{found[spec].mean:.3f}" for spec in specs]
            cells = map(" / ".join, zip(means[::2], means[1::2], strict=True))
            spread = min(found[spec].sd for spec in specs)
            row(name, f"{fact.values['recall']:.3f}", *cells, f"{spread:.3f}")


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    for section in (growth, shapes, scores):
        if section.__name__ in sys.argv or len(sys.argv) == 1:
            section()
    OUT.unlink(missing_ok=True)
