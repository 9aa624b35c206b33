"""A delimited file's dialect, and where its records start and end. docs/tables.md has the rules."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain, islice

from mlbalance.core.messages import DataError, data_error

DELIMITERS = ",;\t|"
USUAL = {"csv": ",", "tsv": "\t"}
LINES_SEEN = 50

_IN_QUOTES = r'"(?:[^"]|"")*+"'
_QUOTED_CELL = re.compile(rf"(?<![^\t]) ?{_IN_QUOTES}")
_ALL_IN_QUOTES = re.compile(rf"(?:{_IN_QUOTES}|\t)*+\s*+")


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    line_end: str = "\n"
    quoted: bool = True  # if not, a quote mark is text like any other
    padded: bool = False  # whether a space follows each delimiter
    padded_header: bool = False

    def reader(self, lines: Iterable[str], strict: bool = False) -> Iterator[list[str]]:
        if not self.quoted:
            return (line.rstrip("\r\n").split(self.delimiter) for line in lines)
        return csv.reader(
            lines, delimiter=self.delimiter, skipinitialspace=self.padded, strict=strict
        )

    def cells(self, record: str) -> list[str]:
        return next(self.reader([record]), [])


@contextmanager
def long_fields() -> Iterator[None]:
    before = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def find_dialect(lines: list[str], delimiter: str | None, usual: str, origin: str) -> Dialect:
    head = list(islice(filter(str.strip, lines), LINES_SEEN))
    delimiter = delimiter or _delimiter(head, usual)
    padded = delimiter == " " or _is_padded(head, delimiter)
    dialect = Dialect(
        delimiter,
        line_end="\r\n" if head[0].endswith("\r\n") else "\n",
        quoted=len(delimiter) == 1,
        padded=padded,
        padded_header=padded and f"{delimiter} " in head[0],
    )
    if delimiter == "\t" and not _tsv_has_quotes(lines, dialect, origin):
        return replace(dialect, quoted=False, padded=False, padded_header=False)
    return dialect


def _delimiter(head: list[str], usual: str) -> str:
    """The first that cuts all lines alike, starting with the suffix's. Else the header's."""
    for delimiter in dict.fromkeys([usual, *DELIMITERS]):
        widths = [len(cells) for cells in csv.reader(head, delimiter=delimiter)]
        whole = widths[:-1] if len(head) == LINES_SEEN else widths  # the last may be cut short
        are_alike = len(set(whole)) <= 1 or len({line.count(delimiter) for line in head}) == 1
        if are_alike and widths[0] > 1:
            return delimiter
    return max(usual + DELIMITERS, key=lambda delimiter: len(Dialect(delimiter).cells(head[0])))


def _is_padded(head: list[str], delimiter: str) -> bool:
    """A space or a quote follows each delimiter in every row, or in the header and in some row."""
    records = re.sub(rf'{_IN_QUOTES}|"[^"]*+\Z', '"', "".join(head)).splitlines()
    unpadded = re.compile(rf'{re.escape(delimiter)}(?![ "]|$)')
    padded = [
        f"{delimiter} " in line and not unpadded.search(line)
        for line in records
        if delimiter in line.rstrip(delimiter)
    ]
    return any(padded[1:]) and (padded[0] or all(padded[1:]))


def _tsv_has_quotes(lines: list[str], dialect: Dialect, origin: str) -> bool:
    """Many TSV files quote nothing, so that a tweet's opening quote mark would swallow rows."""
    tabs = {line.count("\t") for line in lines if line.strip("\r\n ")}
    if len(tabs) > 1 or (dialect.padded and not any('"' in line for line in lines)):
        return True
    if not any(re.search(r'(^|\t) ?"', line) for line in lines if '"' in line):
        return False
    records, numbers = list[str](), list[int]()
    with suppress(DataError):
        records, numbers = records_of(lines, dialect, origin)
    if {len(cells) - 1 for cells in dialect.reader(records)} != tabs:
        return False
    if any('"' in _QUOTED_CELL.sub("", record) for record in records if '"' in record):
        return False  # a program that quotes would have quoted this cell too
    # Both readings fit. As rows of their own, the lines of a real text would have blank cells.
    numbered = zip(numbers, (record.rstrip("\r\n") for record in records), strict=True)
    long = {line: text for line, text in numbered if re.search("[\r\n]", text)}
    if not long or any(
        _ALL_IN_QUOTES.fullmatch(text) or re.search(r"[\r\n]\t|\t[\t\r\n]", text)
        for text in long.values()
    ):
        return True
    message = (
        "the quote mark here may open a cell of several lines, or be plain text; if it opens "
        "one, put every cell of that row in quotes, or save the file as CSV; if not, put its "
        'cell in quotes, with "" for the mark'
    )
    raise data_error(origin, message, min(long))


def records_of(lines: list[str], dialect: Dialect, origin: str) -> tuple[list[str], list[int]]:
    """Each record, and its first line's number. Empty ones are left out.

    Arrow gives no line numbers, and lets an open quote swallow the rest of the file.
    """
    records, numbers, rest = [], [], iter(lines)
    number, nothing = 1, f"{dialect.delimiter} \t\r\n\x1a"
    for line in rest:
        record, length = line, 1
        if dialect.quoted and '"' in line:  # only then can a record run on over several lines
            try:
                next(reader := dialect.reader(chain([line], rest), strict=True))
            except csv.Error:
                fault = "a quote that opens a field here is not closed at the field's end"
                remedy = 'close it, and write a quote mark within the field as ""'
                raise data_error(origin, f"{fault}; {remedy}", number) from None
            length = reader.line_num  # type: ignore[attr-defined]
            record = "".join(lines[number - 1 : number - 1 + length])
        if record.strip(nothing):
            records.append(record)
            numbers.append(number)
        number += length
    return records, numbers
