"""`--plot`: label counts, before and after. matplotlib is imported only to draw."""

import io
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mlbalance.core.arrays import Floats, Ints
from mlbalance.core.measures import Measures
from mlbalance.core.messages import ParameterError, missing_extra, printable, quoted

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_NAMED = 60  # with more labels than this, only some names fit
LONGEST_NAME = 40
MOST_BARS = 40  # when files are compared
COLOURS = ["#4477aa", "#ee7733", "#228833", "#aa3377", "#66ccee", "#ccbb44", "#bbbbbb"]

NamedValues = Mapping[str, Ints | Floats]


def plot_format(name: str) -> str:
    """Check, before any work, that a plot of this name can be drawn."""
    kind = Path(name).suffix.lower().removeprefix(".")
    if kind not in ("png", "svg", "pdf"):
        raise ParameterError(f"--plot must end in .png, .svg or .pdf, not {quoted(name)}")
    if find_spec("matplotlib") is None:
        raise missing_extra("--plot", "matplotlib", "plot")
    return kind


@contextmanager
def drawing() -> Iterator[None]:
    """Names stay text, "$" included, and the same run gives the same bytes."""
    import matplotlib

    settings = matplotlib.rc_context(
        {
            "text.parse_math": False,
            "svg.fonttype": "none",
            "svg.hashsalt": "mlbalance",
            "pdf.fonttype": 42,  # TrueType, as publishers refuse Type 3 fonts
        }
    )
    with settings, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def saved(figure: "Figure", kind: str) -> bytes:
    picture = io.BytesIO()
    figure.savefig(
        picture, format=kind, dpi=120, metadata={"CreationDate" if kind == "pdf" else "Date": None}
    )
    return picture.getvalue()


def draw(kind: str, title: str, names: list[str], states: list[Measures]) -> bytes:
    order = np.argsort(-states[0].counts, kind="stable")
    when = ["before: ", "after: "] if len(states) > 1 else [""]
    series = {
        f"{prefix}{state.instances:,} rows, MeanIR {state.mean_ir:.2f}": state.counts[order]
        for prefix, state in zip(when, states, strict=True)
    }
    return _picture(kind, title, [names[label] for label in order], series, percent=False)


def draw_shares(kind: str, files: list[str], names: list[str], shares: Floats) -> bytes:
    """The first labels' shares of each file's rows."""
    shown = slice(max(1, MOST_BARS // len(files)))
    series = dict(zip(files, 100 * shares[shown].T, strict=True))
    return _picture(kind, "The labels whose share differs most", names[shown], series, percent=True)


def _picture(kind: str, title: str, names: list[str], series: NamedValues, percent: bool) -> bytes:
    from matplotlib.figure import Figure

    names = [shortened(name) for name in names]
    with drawing():
        few = len(names) <= MOST_NAMED
        bar_height = (0.16 if len(names) <= 20 else 0.1) * max(2, len(series))
        height = 1.8 + len(names) * bar_height if few else 6
        figure = Figure(figsize=(8 if few else 10, height), layout="constrained")
        axes = figure.add_subplot()
        if few:
            _bars(axes, names, series, percent)
        else:
            _profile(axes, names, series)
        axes.set_title(printable(title), loc="left", fontweight="bold")
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_axisbelow(True)
        # Named here, as matplotlib would leave out a name that starts with "_".
        drawn: Any = axes.containers or axes.get_legend_handles_labels()[0]
        figure.legend(drawn, list(series), loc="outside lower center", ncols=2, frameon=False)
        return saved(figure, kind)


def _bars(axes: "Axes", names: list[str], series: NamedValues, percent: bool) -> None:
    thickness = 0.8 / len(series)
    for index, counts in enumerate(series.values()):
        places = np.arange(len(names)) - 0.4 + (index + 0.5) * thickness
        bars = axes.barh(places, counts, thickness, color=COLOURS[index % len(COLOURS)])
        text = "{:.1f}" if percent else "{:,.0f}"
        axes.bar_label(bars, fmt=text, padding=2, fontsize=8 if len(names) <= 20 else 6)
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.margins(x=0.08)
    axes.locator_params(axis="x", integer=True)
    axes.set_xlabel("Rows with the label" + " (%)" * percent)
    axes.grid(axis="x", alpha=0.3)


def _profile(axes: "Axes", names: list[str], series: NamedValues) -> None:
    (legend, before), *later = series.items()
    axes.stairs(before, np.arange(len(names) + 1) - 0.5, fill=True, color=COLOURS[0], label=legend)
    for legend, after in later:
        axes.plot(after, ".", color=COLOURS[1], label=legend, markersize=5, clip_on=False)
    axes.set_yscale("symlog", linthresh=1, linscale=0.3)  # logarithmic, but with a place for 0
    axes.yaxis.set_major_formatter("{x:,.0f}")
    named = np.linspace(0, len(names) - 1, 30).round().astype(int)
    axes.set_xticks(named, [names[label] for label in named], rotation=60, ha="right", fontsize=8)
    axes.set_xlim(-1, len(names))
    axes.set_ylim(0, 1.5 * max(1, *(counts.max() for counts in series.values())))
    axes.set_xlabel(f"All {len(names):,} labels, commonest in the input first; some are named")
    axes.set_ylabel("Rows with the label (log scale)")
    axes.grid(axis="y", alpha=0.3)


def shortened(name: str) -> str:
    name = printable(name)
    return name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…"
