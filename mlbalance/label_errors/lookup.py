"""Which row and labels of the data a line of a review speaks of."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from mlbalance.core.arrays import NO_ROW, Ints
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import DataError, listed, quoted
from mlbalance.data.dataset import Dataset, some_columns
from mlbalance.formats.label_choice import no_such_name
from mlbalance.grouping.identity import all_differ, checksums, count_lines, ids_of
from mlbalance.grouping.review import checksum_text, plain_name
from mlbalance.label_errors.judgements import NO_LABELS, Judgement
from mlbalance.label_errors.spreadsheets import Names, as_number, is_rounded


class NotInData(DataError):
    """A line's row or label is not there, or cannot be told from others."""


class Lookup:
    def __init__(self, data: Dataset, lines: Sequence[Judgement]) -> None:
        self.data, self._lines, self._ids = data, lines, ids_of(data)
        self._id_names = Names(() if self._ids is None else self._ids)
        self._ids_count_lines = self._ids is not None and count_lines(self._ids)
        self._ids_differ = self._ids is not None and all_differ(self._ids)
        self._label_names = Names(data.label_names), Names(data.schema.shown_names)
        self._twins: dict[tuple[str | None, ...], int] = {}

    def row(self, line: Judgement) -> int:
        """By its id. Where that does not settle it, by its checksum, and then by its number."""
        by_id = self._id_names.places(line.id) if line.id and self._ids is not None else None
        by_cells = self._checksums.places(line.checksum) if line.checksum else None
        name = f"row {line.row}" if line.row else "its row"
        if by_cells is not None and (by_id is None or self._ids_count_lines):
            rows = by_cells
        elif by_id is not None:
            rows, name = by_id, f"the row with the id {quoted(str(line.id))}"
            if by_cells is not None and (len(by_cells) or not self._was_edited(line, rows)):
                rows = np.intersect1d(rows, by_cells)
        else:
            rows = np.arange(len(self.data))
        is_known = by_id is not None or by_cells is not None
        if len(rows) == 1 and is_known:
            return int(rows[0])
        if len(rows) and by_cells is not None and self._have_moved:
            return self._among_twins(line, rows)
        if _number(line) in rows:
            return _number(line)
        fault = "cannot be told from others in" if len(rows) and is_known else "is not in"
        fault = f"{name} {fault} {self.data.origin or 'the data'}"
        fault += ", or its cells or columns have changed" if line.checksum else ""
        remedy = "clear the line's 'correct', or give the data that was reviewed"
        raise NotInData(line.error(f"{fault}; {remedy}").args[0])

    def _was_edited(self, line: Judgement, rows: Ints) -> bool:
        """Of the rows with its id, where none has its checksum. Or else another row got that id."""
        if len(rows) != 1 or not self._ids_differ or is_rounded(str(line.id)):
            return False
        cells = [(line.others.get(name), column[rows[0]]) for name, column in self._columns.items()]
        agree = [_is_saved_as(value, cell) for cell, value in cells if cell]
        return agree.count(False) <= max(agree.count(True), 1)

    def _among_twins(self, line: Judgement, rows: Ints) -> int:
        """Of rows with equal cells, one with the line's labels that no other line has got."""
        if (key := (line.checksum, line.row)) not in self._twins:
            free = [row for row in rows.tolist() if row not in self._twins.values()]
            given = set(self.labels(line, line.labels or ""))
            self._twins[key] = min(
                free or rows.tolist(),
                key=lambda row: set(self.data.labels.labels_of(row)) != given,
            )
        return self._twins[key]

    @cached_property
    def _have_moved(self) -> bool:
        lines = (line for line in self._lines if line.checksum)
        return any(
            _number(line) not in self._checksums.places(str(line.checksum)) for line in lines
        )

    @cached_property
    def _columns(self) -> dict[str, Any]:
        """Those that the review shows too."""
        shown = {name for line in self._lines for name in line.others} - {"line", "score"}
        names = [name for name in self.data.feature_names if plain_name(name) in shown]
        return {plain_name(name): cells for name, cells in some_columns(self.data, names).items()}

    def label(self, line: Judgement, name: str) -> int | None:
        by_name, by_title = (names.places(name) for names in self._label_names)
        places = by_name if len(by_name) else by_title
        if len(places) > 1:
            alike = listed([self.data.label_names[label] for label in places])
            raise line.error(
                f"a spreadsheet saves {alike} alike; type the label with a ' before it"
            )
        return int(places[0]) if len(places) else None

    def labels(self, line: Judgement, cell: str) -> list[int | None]:
        return [self.label(line, name) for name in self.names_in(line, cell)]

    def names_in(self, line: Judgement, cell: str) -> list[str]:
        if self.label(line, cell) is not None:  # which may have a | of its own
            return [cell]
        names = [] if cell.lower() == NO_LABELS else map(str.strip, cell.split("|"))
        return list(filter(None, names))

    def no_such_label(self, line: Judgement, name: str) -> DataError:
        return line.error(no_such_name("label", name, self.data.label_names))

    @cached_property
    def _checksums(self) -> Names:
        return Names(map(checksum_text, checksums(self.data).tolist()))


def _number(line: Judgement) -> int:
    number = as_number(line.row or "")
    return NO_ROW if number is None or number % 1 else int(number)


def _is_saved_as(value: Any, cell: str) -> bool:
    text = " ".join(str(value).split())
    if (number := as_number(cell)) is not None and (own := as_number(text)) is not None:
        return math.isclose(number, own, rel_tol=0.01)
    return text.casefold() == " ".join(cell.removeprefix("'").split()).casefold()


def judged_cells(data: Dataset, judgements: Sequence[Judgement]) -> LabelMatrix:
    """Whatever was decided, a doubt included. Rows and labels that have gone are passed over."""

    def cells() -> Iterator[tuple[int, int]]:
        lookup = Lookup(data, judgements)
        for line in (line for line in judgements if line.correct):
            with suppress(NotInData):
                row, every = lookup.row(line), range(data.labels.width)
                labels = [lookup.label(line, line.label)] if line.label else every
                yield from ((row, label) for label in labels if label is not None)

    row, label = np.array(list(cells()) if judgements else [], int).reshape(-1, 2).T
    return LabelMatrix.from_pairs(row, label, data.labels.shape)
