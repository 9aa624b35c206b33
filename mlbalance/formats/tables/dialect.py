"""A delimited file's dialect, and its records as they were typed."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice

from mlbalance.core.files import LONGEST_LINE
from mlbalance.core.messages import DataError, data_error

DELIMITERS = ",;\t|"
LINES_SEEN = 50

_IN_QUOTES = r'"(?:[^"]|"")*+"'
_ALL_IN_QUOTES = re.compile(rf"(?:{_IN_QUOTES}|\t)*+\s*+")


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    line_end: str = "\n"
    quoted: bool = True  # if not, a quote mark is text like any other
    padded: bool = False  # whether a space follows each delimiter
    always_quoted: frozenset[int] = frozenset()  # columns

    def reader(self, lines: Iterable[str], strict: bool = False) -> Iterator[list[str]]:
        if not self.quoted:
            return (line.rstrip("\r\n").split(self.delimiter) for line in lines)
        return csv.reader(
            lines, delimiter=self.delimiter, skipinitialspace=self.padded, strict=strict
        )

    def cells(self, record: str) -> list[str]:
        return next(self.reader([record]), [])

    @property
    def suits_arrow(self) -> bool:
        return len(self.delimiter.encode()) == 1 and not self.padded

    def with_commas(self, records: Iterable[str]) -> str:
        """For a dialect that Arrow does not read."""
        text = io.StringIO()
        csv.writer(text).writerows(self.reader(records))
        return text.getvalue()


@contextmanager
def long_fields() -> Iterator[None]:
    before = csv.field_size_limit(LONGEST_LINE)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def find_dialect(lines: list[str], delimiter: str | None, usual: str) -> Dialect:
    head = list(islice(filter(str.strip, lines), LINES_SEEN))
    if delimiter is None:
        delimiter = max(DELIMITERS, key=lambda candidate: _fit(head, candidate, usual))
    return Dialect(
        delimiter,
        line_end="\r\n" if head[0].endswith("\r\n") else "\n",
        quoted=len(delimiter) == 1,
        padded=delimiter == " " or _is_padded(head, delimiter),
    )


def _is_padded(head: list[str], delimiter: str) -> bool:
    """A space must follow each delimiter in every row, or in the header and in some row."""
    records = re.sub(rf'{_IN_QUOTES}|"[^"]*+\Z', "x", "".join(head)).splitlines()
    unpadded = re.compile(rf"{re.escape(delimiter)}(?! |$)")
    padded = [not unpadded.search(line) for line in records if delimiter in line.rstrip(delimiter)]
    return any(padded[1:]) and (padded[0] or all(padded[1:]))


def _fit(head: list[str], delimiter: str, usual: str) -> tuple[bool, bool, int, bool]:
    """Best is one that cuts every record alike, and then the one that the suffix promises."""
    try:
        widths = [len(cells) for cells in csv.reader(head, delimiter=delimiter)]
    except csv.Error:
        widths = [1]
    whole = widths[:-1] if len(head) == LINES_SEEN and len(widths) > 1 else widths  # one may be cut
    alike = len(set(whole)) == 1 or len({line.count(delimiter) for line in head}) == 1
    fits = alike and widths[0] > 1
    return fits, fits and delimiter == usual, widths[0], delimiter == usual


def settle_quoting(lines: list[str], dialect: Dialect, origin: str) -> Dialect:
    """Many TSV files quote nothing, so that a tweet's opening quote mark would swallow rows."""
    if (
        dialect.delimiter != "\t"
        or len({line.count("\t") for line in lines if line.strip("\r\n ")}) > 1
    ):
        return dialect
    width = next(filter(str.strip, lines)).count("\t") + 1
    if all(_is_record([line], dialect, width) for line in lines if '"' in line):
        return dialect
    unquoted = replace(dialect, quoted=False, padded=False)
    try:
        records, numbers = records_of(lines.copy(), dialect, origin)
    except DataError:
        return unquoted
    if not all(_is_record([record], dialect, width) for record in records if '"' in record):
        return unquoted
    # Both readings fit. As rows of their own, the lines of a real text would have blank cells.
    long = [
        (text, line)
        for text, line in zip(records, numbers, strict=True)
        if len(text.splitlines()) > 1
    ]
    if any(
        _ALL_IN_QUOTES.fullmatch(text) or re.search(r"[\r\n]\t|\t[\t\r\n]", text)
        for text, _ in long
    ):
        return dialect
    if long:
        message = (
            "the quote mark here may open a cell of several lines, or be plain text; if it opens "
            "one, put every cell of that row in quotes, or save the file as CSV; if not, put its "
            'cell in quotes, with "" for the mark'
        )
        raise data_error(origin, message, long[0][1])
    return unquoted


def _is_record(lines: list[str], dialect: Dialect, width: int) -> bool:
    try:
        return len(next(dialect.reader(lines, strict=True))) == width
    except csv.Error:
        return False


def records_of(lines: list[str], dialect: Dialect, origin: str) -> tuple[list[str], list[int]]:
    """Each record without its line end, and its first line's number. Empty ones are left out.

    The lines are used up, so that the file is never in memory twice.
    """
    records, numbers = [], []
    nothing = f"{dialect.delimiter} \t\x1a"
    number, source = 0, iter(lines)
    pending: list[str] = []
    taken = [0]

    def feed() -> Iterator[str]:
        while line := (pending.pop() if pending else next(source, "")):
            taken[0] += 1
            yield line

    reader = dialect.reader(feed(), strict=True)
    for line in source:
        first = number = number + 1
        if dialect.quoted and '"' in line:  # only then can a record run on over several lines
            pending.append(line)
            taken[0] = 0
            try:
                next(reader)
            except csv.Error as error:
                raise data_error(origin, _quoting_fault(error), first) from None
            number += taken[0] - 1
            line = "".join(lines[first - 1 : number])
        lines[first - 1 : number] = [""] * (number - first + 1)
        record = line.rstrip("\r\n")
        if record.strip(nothing):
            records.append(record)
            numbers.append(first)
    return records, numbers


def _quoting_fault(error: csv.Error) -> str:
    if "limit" in str(error):
        return f"a field is longer than the limit of {LONGEST_LINE:,} characters; check its quotes"
    return (
        "a quote that opens a field here is not closed at the field's end; "
        'close it, and write a quote mark within the field as ""'
    )
