"""The lines of a review, in which a person judges what `suspects` or `audit` has found."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from mlbalance.columns.table import free_name
from mlbalance.core.arrays import Ints
from mlbalance.core.frames import frame
from mlbalance.core.schema import Kind
from mlbalance.data.dataset import Dataset, some_columns
from mlbalance.data.text import columns_holding, texts_of
from mlbalance.grouping.identity import checksums, ids_of, lines_of
from mlbalance.grouping.texts import compared_texts

# A review is read back by these columns, so none of the user's may take their names.
KEYS = ["file", "row", "id", "label", "given", "labels", "correct", "checksum"]
LONGEST_TEXT = 1000  # characters
SHORT = 100  # characters, in a column's median cell
MOST_COLUMNS = 100

Line = dict[str, Any]


class Review(NamedTuple):
    columns: list[str]
    lines: list[Line]

    @classmethod
    def of(cls, first_columns: list[str], lines: Iterable[Line]) -> "Review":
        """`lines` are made from those of `described`. Their `others` become columns."""
        lines, columns = list(lines), [*first_columns, "text", "correct"]
        taken, new_name = {*columns, *KEYS}, dict[str, str]()
        for name in dict.fromkeys(name for line in lines for name in line["others"]):
            free = free_name(plain_name(name), taken)
            new_name[name] = name if free == plain_name(name) else free
            taken.add(free)
        columns += [*new_name.values(), "checksum"]
        flat = (line | {new_name[n]: cell for n, cell in line["others"].items()} for line in lines)
        return cls(columns, [{column: line.get(column) for column in columns} for line in flat])

    def to_frame(self) -> Any:
        return frame(self.lines, self.columns)


def plain_name(column: object) -> str:
    return str(column).strip().lower()


def checksum_text(checksum: int) -> str:
    """The letter keeps a spreadsheet from taking it for a number."""
    return f"x{checksum:016x}"


def described(data: Dataset, rows: Ints, text: Sequence[str]) -> dict[int, Line]:
    """By row, what a person needs to find it and judge it. Without a `text`, one is guessed."""
    if not len(rows := np.unique(rows)):
        return {}
    data = data.with_whole_file_types()
    if not text:
        guessed = compared_texts([data], (), but=())
        text = [*guessed.deciding, *guessed.names]
    holders = columns_holding(data, list(text))
    texts = [
        " ".join(cell[:LONGEST_TEXT].split())
        for batch in (data.batches(holders, rows) if text else ())
        for cell in texts_of(batch, list(text), may_be_empty=True)
    ]
    ids, lines, sums, names = (
        ids_of(data),
        lines_of(data),
        checksums(data, rows),
        data.schema.shown_names,
    )
    others = {
        name: cells
        for name, cells in _cells(data, _other_columns(data, but=text), rows).items()
        if _are_short(cells) and (ids is None or cells != ids[rows].tolist())
    }
    return {
        row: {
            "row": row,
            "line": None if lines is None else int(lines[row]),
            "id": None if ids is None else ids[row],
            "labels": "|".join(names[label] for label in data.labels.labels_of(row)),
            "text": texts[place] if text else None,
            "others": {name: cells[place] for name, cells in others.items()},
            "checksum": checksum_text(int(sums[place])),
        }
        for place, row in enumerate(rows.tolist())
    }


def _other_columns(data: Dataset, but: Sequence[str]) -> list[str]:
    """No embedding. Where columns are too many to read, only ids, texts and categories."""
    is_shown = np.array([name not in but for name in data.feature_names], bool)
    for _, features in data.schema.embeddings:
        is_shown[features] = False
    if is_shown.sum() > MOST_COLUMNS:
        are_words = [len(data.categories.get(name, ())) > 2 for name in data.feature_names]
        is_shown &= (data.kinds == Kind.PASSTHROUGH) | are_words
    return [data.feature_names[feature] for feature in np.flatnonzero(is_shown)[:MOST_COLUMNS]]


def _cells(data: Dataset, names: list[str], rows: Ints) -> dict[str, list[str | None]]:
    """As they were typed, where the table is at hand."""
    found = {
        name: list(_as_texts(cells)) for name, cells in some_columns(data, names, rows).items()
    }
    if names and data.source and not data.on_disk:
        from mlbalance.columns.cells import to_texts  # which loads Arrow

        table = data.source()
        for column in table.columns:
            if column.untyped and column.name in found:
                found[column.name] = to_texts(table[column.position].take(rows))
    return found


def _as_texts(cells: Any) -> Iterator[str | None]:
    for cell in cells.tolist():
        if isinstance(cell, float):
            cell = None if np.isnan(cell) else str(cell).removesuffix(".0")
        yield cell


def _are_short(cells: list[str | None]) -> bool:
    return median([len(cell) for cell in cells if cell] or [0]) <= SHORT
