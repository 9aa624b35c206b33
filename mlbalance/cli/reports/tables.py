"""The tables that `stats` and the resamplers print, and the parts that all tables share."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice

import numpy as np
from rich import box
from rich.cells import cell_len
from rich.console import Console, Group, RenderableType
from rich.segment import Segment, Segments
from rich.table import Column, Table
from rich.text import Text

from mlbalance.core.measures import Measures
from mlbalance.core.messages import counted, printable
from mlbalance.formats.data_file import DataFile

Cell = str | Text

AT_EACH_END = 10  # labels that a terminal shows of a long list
BAR_WIDTH = 20
PROSE_WIDTH = 80
GAP = 2  # between columns
MEASURES = [
    ("Rows", "instances", 0),
    ("Labelsets", "labelsets", 0),
    ("MeanIR", "mean_ir", 3),
    ("MaxIR", "max_ir", 3),
    ("SCUMBLE", "scumble", 3),
    ("CVIR", "cvir", 3),
    ("Cardinality", "cardinality", 3),
    ("Density", "density", 4),
]


def table(
    console: Console,
    headers: Sequence[str],
    rows: Sequence[Sequence[Cell]],
    left: Sequence[int] = (),
) -> RenderableType:
    """The first column holds names, and is the one cut short when a terminal is too narrow."""
    columns = list(zip(*rows, strict=True))
    widths = [
        max(map(cell_len, [*header.split("\n"), *map(_plain, column)]))
        for header, column in zip(headers, columns, strict=True)
    ]
    widths[0] = min(widths[0], max(12, console.width - sum(widths[1:]) - GAP * len(widths[1:])))
    result = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for place, (header, width) in enumerate(zip(headers, widths, strict=True)):
        is_left = place == 0 or place in left
        result.add_column(header, justify="left" if is_left else "right", width=width, no_wrap=True)
    if console.is_terminal:
        # One tall row looks the same as many, and renders several times faster.
        result.add_row(*(Text("\n").join(map(_styled, column)) for column in columns))
        return result
    # With nothing to colour or to cut, 30,000 rows take a third of the time this way.
    gap = " " + box.SIMPLE_HEAD.substitute(console.options).mid_vertical
    lines = (gap.join(map(_padded, row, result.columns)) + "\n" for row in rows)
    result.add_row(*map(_styled, rows[0]))
    return Group(result, Segments(map(Segment, islice(lines, 1, None))))


def _plain(cell: Cell) -> str:
    return printable(cell) if isinstance(cell, str) else cell.plain


def _styled(cell: Cell) -> Text:
    return Text(printable(cell)) if isinstance(cell, str) else cell


def _padded(cell: Cell, column: Column) -> str:
    text = _plain(cell)
    room = " " * ((column.width or 0) - cell_len(text))
    return text + room if column.justify == "left" else room + text


def label_table(
    console: Console,
    headers: Sequence[str],
    rows: list[list[Cell]],
    show_all: bool,
    left: Sequence[int] = (),
    totals: int = 0,
) -> Iterator[RenderableType]:
    """Any rows of totals, then one for each label; on a terminal, both ends of a long list."""
    hidden = len(rows) - totals - 2 * AT_EACH_END
    if show_all or not console.is_terminal or hidden <= AT_EACH_END:
        yield table(console, headers, rows, left)
        return
    gap: list[Cell] = [Text(f"({hidden:,} more)", "dim"), *[""] * (len(headers) - 1)]
    yield table(console, headers, [*rows[: totals + AT_EACH_END], gap, *rows[-AT_EACH_END:]], left)
    yield Text(f"To see all {len(rows) - totals:,} labels, add --all or --json.", "dim")


def prose(console: Console, text: str, indent: str = "") -> list[str]:
    width = min(console.width, PROSE_WIDTH)
    wrapper = textwrap.TextWrapper(
        width, indent, indent, break_long_words=False, break_on_hyphens=False
    )
    return wrapper.wrap(printable(text))


def heading(file: DataFile) -> str:
    data = file.data
    lines = [
        f"{data.origin}: {counted(len(data.feature_names), 'feature')} and "
        f"{counted(len(data.label_names), 'label')} (from {file.label_source})",
        *file.notes,
    ]
    if cells := int(data.unknown.sizes.sum()):
        rows = counted(len(data) - len(data.complete), "row")
        lines.append(f"Unknown labels: {cells:,} in {rows}")
    return "\n".join(map(printable, lines))


def balance_report(
    console: Console, file: DataFile, states: list[Measures], show_all: bool
) -> Iterator[RenderableType]:
    """The measures and then the labels, of one state or of those before and after."""
    when = ["before", "after"] if len(states) > 1 else [""]
    rows = measure_rows(states)
    yield table(console, ["Measure", *(moment.capitalize() or "Value" for moment in when)], rows)
    yield ""

    first, last, names = states[0], states[-1], file.data.schema.shown_names
    marks = "#+-" if console.options.ascii_only else "█▒░"
    largest = max(first.counts.max(), last.counts.max(), 1)
    old_bars, new_bars = (
        np.rint(BAR_WIDTH * (s.counts / largest)).astype(int) for s in (first, last)
    )
    unknown = file.data.unknown.counts
    has_unknown = bool(unknown.any())
    label_rows: list[list[Cell]] = [
        [
            Text(printable(names[label]), "yellow") if first.minority[label] else names[label],
            "*" if first.minority[label] else "",
            *(_number(state.counts[label], 0) for state in states),
            *([_number(unknown[label], 0)] if has_unknown else []),
            *(_number(state.irlbl[label], 2) for state in states),
            *([_number(first.label_scumble[label], 3)] if len(states) == 1 else []),
            _bar(old_bars[label], new_bars[label], marks),
        ]
        for label in np.argsort(-first.counts, kind="stable")
    ]
    headers = [f"{what}\n{moment}".strip() for what in ("Rows", "IRLbl") for moment in when]
    if has_unknown:
        headers.insert(len(when), "Unknown")
    headers = ["Label", "", *headers, *(["SCUMBLE"] if len(states) == 1 else []), ""]
    yield from label_table(console, headers, label_rows, show_all, left=[len(headers) - 1])
    legend = "* minority label: IRLbl above MeanIR"
    if len(states) > 1:
        legend += f" in the input    {marks[1]} added  {marks[2]} removed"
    yield Text(legend, "dim")


def measure_rows(states: Sequence[Measures]) -> list[list[str]]:
    return [
        [name, *(_number(getattr(state, key), decimals) for state in states)]
        for name, key, decimals in MEASURES
    ]


def _number(value: float, decimals: int) -> str:
    return "-" if math.isnan(value) else f"{value:,.{decimals}f}"


@cache
def _bar(old: int, new: int, marks: str) -> Text:
    return Text.assemble(
        (marks[0] * min(old, new), "blue"),
        (marks[1] * (new - old), "green"),
        (marks[2] * (old - new), "red"),
    )
