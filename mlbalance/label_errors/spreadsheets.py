"""A review as a spreadsheet has saved it: with its own delimiter, and names made into numbers."""

import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal

import numpy as np

from mlbalance.core.arrays import Ints
from mlbalance.core.files import display_name, open_bytes
from mlbalance.core.messages import printable
from mlbalance.formats.tables.dialect import find_dialect, long_fields, records_of

KEPT_DIGITS = 15  # of a number, by Excel and LibreOffice

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?0?\d{1,2})?", re.I | re.A)


def saved_lines(path: str) -> Iterator[tuple[int, list[str]]]:
    """Each one's number and cells. The texts are only for the person, so stray bytes may pass."""
    with open_bytes(path) as file:
        text = file.read().decode("utf-8-sig", "surrogateescape")
    if not text.strip():
        return
    lines, origin = io.StringIO(text, newline="").readlines(), display_name(path)
    with long_fields():
        dialect = find_dialect(lines, None, ",", origin)
        records, numbers = records_of(lines, dialect, origin)
        cells = list(map(dialect.cells, records))
    yield from zip(numbers, cells, strict=True)


def as_number(cell: str) -> Decimal | None:
    return Decimal(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def is_rounded(cell: str) -> bool:
    """Whether it may be a long number, which has lost its last digits."""
    return as_number(cell) is not None and ("e" in cell.lower() or len(cell) >= KEPT_DIGITS)


class Names:
    """Ids or labels, to be found again where 007 has become 7, and a long one 1.23E+18."""

    def __init__(self, names: Iterable[str | None]) -> None:
        self.texts = [printable(name or "").strip() for name in names]
        self._numbers = np.array([as_number(text) for text in self.texts], float)
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, text in enumerate(self.texts):
            self._places[text].append(place)

    def places(self, cell: str) -> Ints:
        """Of all those that the cell may stand for."""
        if (number := as_number(cell)) is None:
            # A first ' keeps a cell as text, and a spreadsheet has its own way to write true.
            spellings = cell, cell.removeprefix("'"), *_truth_values(cell)
            return np.array(next(filter(None, map(self._places.get, spellings)), []), int)
        error = 0.0
        if "e" in cell.lower():
            error = 10.0 ** int(number.as_tuple().exponent) / 2
        if is_rounded(cell):
            error += 10.0 ** (number.adjusted() + 1 - KEPT_DIGITS)
        return np.flatnonzero(np.abs(self._numbers - float(number)) <= error)


def _truth_values(cell: str) -> list[str]:
    return [cell.lower(), cell.title()] if cell in ("TRUE", "FALSE") else []
