"""What a person has typed in a review's column `correct`, and which cells of the data it means.

A line of `suspects` judges one cell with 0 or 1. A line of `audit` gives all of a row's labels.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mlbalance.core.arrays import Ints
from mlbalance.core.files import display_name
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import DataError, ParameterError, data_error, listed, quoted
from mlbalance.core.output_file import same_file
from mlbalance.data.dataset import Dataset
from mlbalance.formats.label_choice import no_such_name
from mlbalance.grouping.identity import all_differ, checksums, count_lines, ids_of
from mlbalance.grouping.review import KEYS, checksum_text, plain_name
from mlbalance.label_errors.spreadsheets import Names, as_number, is_rounded, saved_lines

NO_LABELS = "(none)"


class Judgement(NamedTuple):
    """A line whose `correct` is filled. A column that the review lacks is None."""

    place: str  # for messages
    correct: str
    file: str | None = None
    row: str | None = None
    id: str | None = None
    label: str | None = None
    given: str | None = None
    labels: str | None = None
    checksum: str | None = None

    def error(self, message: str) -> DataError:
        return data_error(self.place, message)


class NotInData(DataError):
    """A line's row or label is not there, or cannot be told from others."""


def read_judgements(reviews: Any, data: Dataset) -> list[Judgement]:
    """Of a path, a DataFrame or a list of dicts; or of a list of paths and DataFrames."""
    is_several = isinstance(reviews, list | tuple) and not any(
        isinstance(item, Mapping) for item in reviews
    )
    return [
        judgement
        for review in (reviews if is_several else [reviews])
        for judgement in _about(data, _lines(review))
        if judgement.correct
    ]


def has_judgements(path: str) -> bool:
    with suppress(DataError):  # then it is no review
        return Path(path).is_file() and any(line.correct for line in _lines(path))
    return False


def _lines(review: Any) -> list[Judgement]:
    if isinstance(review, str | os.PathLike):
        origin, lines = display_name(os.fspath(review)), saved_lines(os.fspath(review))
        header = next(lines, (1, []))[1]
        rows = {f"{origin}, line {number}": cells for number, cells in lines}
    else:
        origin, header, rows = "the review", *_of_records(review)
    names = list(map(plain_name, header))
    for needed in ["correct"], ["id", "row", "checksum"]:
        if not set(needed) & set(names):
            raise data_error(
                origin,
                f"there is no column {' or '.join(map(quoted, needed[:2]))}; give an export of "
                "suspects or audit, saved as CSV in UTF-8 with its header",
            )
    if repeated := [key for key in KEYS if names.count(key) > 1]:
        raise data_error(origin, f"the header repeats {listed(repeated)}; keep one")
    cells = ((place, zip_longest(names, row, fillvalue="")) for place, row in rows.items())
    return [
        Judgement(place, **{name: cell.strip() for name, cell in line if name in KEYS})
        for place, line in cells
    ]


def _of_records(review: Any) -> tuple[list[str], dict[str, list[str]]]:
    records = review.to_dict("records") if hasattr(review, "to_dict") else review
    if not (isinstance(records, Sequence) and all(isinstance(r, Mapping) for r in records)):
        raise ParameterError("a review must be a path, a pandas DataFrame or a list of dicts")
    header = list(dict.fromkeys(name for record in records for name in record)) or KEYS
    return header, {
        f"the review's row {number}": [_as_typed(name, record.get(name)) for name in header]
        for number, record in enumerate(records)
    }


def _as_typed(column: str, value: Any) -> str:
    if isinstance(value, str):  # no spreadsheet has changed it
        return f"'{value}" if column == "label" and as_number(value) is not None else value
    if isinstance(value, list | tuple | set):
        return "|".join(map(str, value)) or NO_LABELS
    text = str(int(value) if isinstance(value, bool | np.bool_) else value).removesuffix(".0")
    return "" if text in ("None", "nan", "<NA>") else text


def _about(data: Dataset, lines: list[Judgement]) -> list[Judgement]:
    """An audit of several files has lines for each of them."""
    files = list(dict.fromkeys(line.file for line in lines if line.file))
    if len(files) < 2:
        return lines
    own = [file for file in files if same_file(file, data.origin)] or [
        file for file in files if Path(file).name == Path(data.origin).name
    ]
    if len(own) != 1:
        raise data.error(
            f"the review has lines of {listed(files)}, and it is not clear which are of this "
            "data; give one of those files, or keep only its lines in the review"
        )
    return [line for line in lines if line.file in own]


class Lookup:
    """Finds the row and the labels that a line speaks of."""

    def __init__(self, data: Dataset) -> None:
        self.data, self._ids = data, ids_of(data)
        self._id_names = Names(() if self._ids is None else self._ids)
        self._ids_count_lines = self._ids is not None and count_lines(self._ids)
        self._ids_differ = self._ids is not None and all_differ(self._ids)
        self._label_names = Names(data.label_names), Names(data.schema.shown_names)

    def row(self, line: Judgement) -> int:
        """By its id. Where that does not settle it, by its checksum, and then by its number."""
        by_id = self._id_names.places(line.id) if line.id and self._ids is not None else None
        by_cells = self._checksums.places(line.checksum) if line.checksum else None
        name = f"row {line.row}" if line.row else "its row"
        if by_cells is not None and (by_id is None or self._ids_count_lines):
            rows = by_cells if by_id is None else _preferring(by_cells, by_id)
        elif by_id is not None:
            rows, name = by_id, f"the row with the id {quoted(str(line.id))}"
            # A row may have been edited. But if another now has its cells, ids were given anew.
            is_sure = len(rows) == 1 and self._ids_differ and not is_rounded(str(line.id))
            if by_cells is not None and (len(by_cells) or not is_sure):
                rows = np.intersect1d(rows, by_cells)
        else:
            rows = np.arange(len(self.data))
        number = as_number(line.row or "")
        at_number = rows[rows == (-1 if number is None else float(number))]
        if len(rows) == 1 and (by_id is not None or by_cells is not None):
            return int(rows[0])
        if len(at_number):
            return int(at_number[0])
        fault = "cannot be told from others in" if 1 < len(rows) < len(self.data) else "is not in"
        fault = f"{name} {fault} {self.data.origin or 'the data'}"
        fault += ", or its cells have changed" if line.checksum and not len(rows) else ""
        remedy = "clear the line's 'correct', or give the data that was reviewed"
        raise NotInData(line.error(f"{fault}; {remedy}").args[0])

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


def _preferring(rows: Ints, preferred: Ints) -> Ints:
    both = np.intersect1d(rows, preferred)
    return both if len(both) else rows


def judged_cells(data: Dataset, judgements: Sequence[Judgement]) -> LabelMatrix:
    """Whatever was decided, a doubt included. Rows and labels that have gone are passed over."""

    def cells() -> Iterator[tuple[int, int]]:
        lookup = Lookup(data)
        for line in judgements:
            with suppress(NotInData):
                row, every = lookup.row(line), range(data.labels.width)
                labels = [lookup.label(line, line.label)] if line.label else every
                yield from ((row, label) for label in labels if label is not None)

    row, label = np.array(list(cells()) if judgements else [], int).reshape(-1, 2).T
    return LabelMatrix.from_pairs(row, label, data.labels.shape)
