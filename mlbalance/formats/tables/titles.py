"""A title above a delimited file's header."""

import re
from collections.abc import Iterator
from operator import length_hint
from typing import NamedTuple

from mlbalance.columns.paths import split_path
from mlbalance.core.schema import NUMBER
from mlbalance.formats.label_choice import columns_named
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.tables.dialect import DELIMITERS, LINES_SEEN, Dialect

LONGEST_TITLE = 10  # lines


class TypedLine(NamedTuple):
    lines_above: int
    cells: list[str]  # those that are not blank

    @property
    def has_number(self) -> bool:
        return any(re.match(NUMBER, cell.replace(",", ".")) for cell in self.cells)


def title_lines(lines: list[str], options: ReadOptions) -> int:
    """How many lines stand above the one that has the columns which the options name."""
    specs = [spec.casefold() for spec in (*(options.tags or ()), *options.label_columns)]
    if options.no_header or not specs or any(spec[:1].isdecimal() for spec in specs):
        return 0

    def has_names(record: TypedLine) -> bool:
        return all(columns_named(s, record.cells) or split_path(s, record.cells) for s in specs)

    delimiters = [options.delimiter] if options.delimiter else DELIMITERS
    readings = [list(_records(lines[:LINES_SEEN], delimiter)) for delimiter in delimiters]
    if any(has_names(next((r for r in records if r.cells), records[0])) for records in readings):
        return 0
    for records in sorted(readings, key=lambda records: -sum(len(r.cells) for r in records)):
        if named := [place for place, record in enumerate(records) if has_names(record)]:
            # A name that comes again is a value in the rows, and the option was mistyped.
            is_header = len(named) == 1 and _is_header(records, named[0])
            return records[named[0]].lines_above if is_header else 0
    return 0


def _records(lines: list[str], delimiter: str) -> Iterator[TypedLine]:
    dialect, remaining = Dialect(delimiter, quoted=len(delimiter) == 1), iter(lines)
    above = 0
    for cells in dialect.reader(remaining):
        yield TypedLine(above, [cell.strip().casefold() for cell in cells if cell.strip()])
        above = len(lines) - length_hint(remaining)


def _is_header(records: list[TypedLine], place: int) -> bool:
    """And not a row in which a tag has the name that was given for a column."""
    above, header, below = records[:place], records[place], records[place + 1 : place + 2]
    if header.has_number or header.lines_above > LONGEST_TITLE or not below:
        return False
    is_fullest = all(len(record.cells) < len(header.cells) for record in above)
    follows_gap = not above[-1].cells and bool(below[0].cells)
    return is_fullest or follows_gap or below[0].has_number
