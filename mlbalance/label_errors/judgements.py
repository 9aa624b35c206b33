"""What a person has typed in a review's column `correct`.

A line of `suspects` judges one cell with 0 or 1. A line of `audit` gives all of a row's labels.
"""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mlbalance.core.files import display_name
from mlbalance.core.messages import DataError, ParameterError, data_error, listed, quoted
from mlbalance.core.output_file import same_file
from mlbalance.data.dataset import Dataset
from mlbalance.grouping.review import KEYS, plain_name
from mlbalance.label_errors.spreadsheets import as_number, saved_lines

NO_LABELS = "(none)"


class Judgement(NamedTuple):
    """A line of a review. It counts if `correct` is filled. A column that it lacks is None."""

    place: str  # for messages
    correct: str
    file: str | None = None
    row: str | None = None
    id: str | None = None
    label: str | None = None
    given: str | None = None
    labels: str | None = None
    checksum: str | None = None
    others: Mapping[str, str] = {}  # the cells in its other columns

    def error(self, message: str) -> DataError:
        return data_error(self.place, message)


def read_judgements(reviews: Any, data: Dataset) -> list[Judgement]:
    """Of a path, a DataFrame or a list of dicts; or of a list of paths and DataFrames."""
    is_several = isinstance(reviews, list | tuple) and not any(
        isinstance(item, Mapping) for item in reviews
    )
    return [
        judgement
        for review in (reviews if is_several else [reviews])
        for judgement in _about(data, _lines(review))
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
    typed = (
        (place, {name: cell.strip() for name, cell in zip_longest(names, row, fillvalue="")})
        for place, row in rows.items()
    )
    return [
        Judgement(place, **{key: cells.pop(key) for key in KEYS if key in cells}, others=cells)
        for place, cells in typed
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
