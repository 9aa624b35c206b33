"""CSV and TSV. Every cell is read as a string, and written as it was read."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from mlbalance.columns.cells import (
    TEXT,
    Cells,
    all_bytes,
    empty_as_null,
    from_texts,
    holds_any,
    matches,
    to_texts,
)
from mlbalance.columns.number_text import decimal_comma_columns
from mlbalance.columns.table import Column, Table, one_array, repeated_name
from mlbalance.core.arrays import blocks, uneven_blocks
from mlbalance.core.files import display_name, read_lines
from mlbalance.core.memory import return_freed_memory
from mlbalance.core.messages import DataError, Message, counted, data_error, quoted
from mlbalance.core.parallel import in_threads
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.tables import slips
from mlbalance.formats.tables.delimited_output import writer
from mlbalance.formats.tables.dialect import (
    USUAL,
    Dialect,
    find_dialect,
    long_fields,
    records_of,
)
from mlbalance.formats.tables.label_lookup import with_declared_types
from mlbalance.formats.tables.titles import title_lines
from mlbalance.formats.tables.to_dataset import to_data_file

__all__ = ["read", "writer"]

RECURRING = 0.9  # of the fields past the header, if they are tags
BLOCK_BYTES = 1 << 22
BLOCK_BYTES_A_COLUMN = 1 << 10  # at least, as Arrow takes long to start on each column of a block
MANY_COLUMNS, WIDE = 16, 2000
THREADS = 3


class DelimitedStyle(NamedTuple):
    dialect: Dialect
    lines: Cells | None  # of the rows, with their ends, if the unchanged ones are to be copied
    header: str | None = None  # if that is to be copied too


def read(path: str, options: ReadOptions) -> DataFile:
    origin, lines = display_name(path), lines_in(path, options)
    with long_fields():
        if title := title_lines(lines, options):
            lines[:title] = ["\n"] * title  # so that the others keep their numbers
        dialect, records, numbers = records_in(lines, options, origin)
        header = records[0] if options.keeps_lines and records and not options.no_header else None
        table, as_typed = table_of(records, numbers, dialect, origin, options)
    slips.refuse_shifted_header(with_declared_types(table, options))
    file = to_data_file(table, DelimitedStyle(dialect, as_typed, header), path, options)
    if not options.record:
        slips.refuse_row_as_header(table, file.records.labels.columns, file.data)
    if not title:
        return file
    return replace(file, notes=(f"Skipped the title above line {title + 1}.", *file.notes))


def lines_in(path: str, options: ReadOptions) -> list[str]:
    lines = read_lines(path, options.encoding)
    if not any(map(str.strip, lines)):
        raise data_error(display_name(path), "the file is empty; give it a header and rows")
    return lines


def records_in(
    lines: list[str], options: ReadOptions, origin: str
) -> tuple[Dialect, list[str], list[int]]:
    """Also each record's line. The `lines` are used up."""
    dialect = find_dialect(lines, options.delimiter, USUAL[options.format or "csv"], origin)
    records, numbers = records_of(lines, dialect, origin)
    lines.clear()
    return dialect, records, numbers


def table_of(
    records: list[str], numbers: list[int], dialect: Dialect, origin: str, options: ReadOptions
) -> tuple[Table, Cells | None]:
    """Arrow's names of the columns are as typed. `records` is used up.

    Also the rows' lines, if they are asked for or a writer will gain by them: many cells are slow
    to join, and with no quote mark or space they give just these lines.
    """
    if len(records) < (1 if options.no_header else 2):
        raise data_error(origin, "there are no rows below the header; add some")
    if options.no_header:
        header = [str(number + 1) for number in range(len(dialect.cells(records[0])))]
        header_line = None
    else:
        header, header_line = _header(records, numbers, dialect, origin), numbers.pop(0)
        del records[0]
    overflow = _overflow(records, header, dialect, options.tags or ())
    header += [""] * overflow
    records[-1] = records[-1].rstrip("\r\n") + dialect.line_end
    lines = from_texts(records)
    records.clear()
    return_freed_memory()
    try:
        parts = _parse(lines, len(header), dialect, is_ragged=overflow > 0)
    except (pa.ArrowInvalid, ValueError) as error:
        records = to_texts(lines)
        raise _ragged(records, numbers, len(header), dialect, origin, header_line, error) from None
    has_commas = holds_any(lines, '"' if dialect.delimiter == "," else ",")  # in a cell
    keeps_lines = options.keeps_lines
    if keeps_lines is None:
        keeps_lines = len(header) >= MANY_COLUMNS and _are_plain(lines, dialect.line_end)
    as_typed = lines if keeps_lines and not overflow else None
    del lines

    cells, names = _joined(parts), _column_names(header)
    # Where every line ends in a delimiter, the last column has no name and holds nothing.
    while len(names) > 1 and not header[len(names) - 1].strip():
        if matches(cells[len(names) - 1].cast(TEXT), r"\S").any():
            break
        names.pop()
    commas = set[int]()
    if has_commas:
        places = (place for place, name in enumerate(names) if name not in (options.tags or ()))
        commas = decimal_comma_columns({p: cells[p].cast(TEXT) for p in places}, dialect.delimiter)
    columns = [
        Column(name, position, untyped=True, decimal_comma=position in commas)
        for position, name in enumerate(names)
    ]
    table = Table(
        pa.table(cells, header), columns, origin, np.array(numbers), header_line, overflow
    )
    return table, as_typed


def _are_plain(lines: Cells, end: str) -> bool:
    special = '" \r' if end == "\n" else '" '
    return not holds_any(lines, special) and bool(pc.all(pc.ends_with(lines, end)).as_py())


def _header(records: list[str], numbers: list[int], dialect: Dialect, origin: str) -> list[str]:
    header, below = map(dialect.cells, records[:2])
    # Sometimes only the header has a trailing delimiter.
    while len(header) > len(below) and not header[-1].strip():
        header.pop()
    names = [name.strip() for name in header]
    if len(names) > 2 and not any(names[1:]) and all(map(str.strip, below[1:3])):
        raise data_error(origin, "this looks like a title above the header; remove it", numbers[0])
    if (name := repeated_name(list(filter(None, names)))) is not None:
        template = (
            "the header repeats the column name {name}; "
            "rename one, or add {--no-header} if this line is a row"
        )
        raise data_error(origin, Message("repeated_name", template, name=quoted(name)), numbers[0])
    if records.count(records[0]) > 1:
        line = numbers[records.index(records[0], 1)]
        template = "the header is repeated here; remove it, or add {--no-header} if it is a row"
        raise data_error(origin, Message("repeated_header", template), line)
    return header


def _column_names(header: list[str]) -> list[str]:
    """A column with no name gets the one that pandas would give it."""
    names = [name.strip() for name in header]
    for position in (position for position, name in enumerate(names) if not name):
        free = chain([f"Unnamed: {position}"], (f"Unnamed: {position}.{n}" for n in count(1)))
        names[position] = next(name for name in free if name not in names)
    return names


def _overflow(records: list[str], header: list[str], dialect: Dialect, tags: Sequence[str]) -> int:
    """How many fields of tags run past the header, if its last column is one of tags."""
    width = len(header)
    is_tags = header[-1].strip() in map(str.strip, tags)
    if not is_tags or all(record.count(dialect.delimiter) < width for record in records):
        return 0
    tails = [cells[width - 1 :] for cells in dialect.reader(records)]
    longer = [tail for tail in tails if any(map(str.strip, tail[1:]))]
    if all(len(tail) == 2 for tail in tails):  # then the header lacks a name, as R leaves it
        return 0
    # A comma that lacks its quotes pushes the end of a text there, which no other row has.
    times = Counter(tag for tail in tails for tag in tail)
    recurring = sum(times[tail[0]] > 1 for tail in longer)
    are_tags = dialect.delimiter == "\t" or recurring > RECURRING * len(longer)
    return max(map(len, tails)) - 1 if longer and are_tags and all(tails) else 0


def _parse(lines: Cells, width: int, dialect: Dialect, is_ragged: bool) -> list[list[Cells]]:
    """The columns of each block of rows. A blank cell is null, and "" is an empty text."""
    is_wide = width >= WIDE and not pc.any(pc.match_substring(lines, '""')).as_py()
    if is_ragged or is_wide or dialect.padded or len(dialect.delimiter.encode()) > 1:
        return [_parse_by_row(lines, width, dialect, is_ragged)]
    names, type_ = list(map(str, range(width))), _cell_type(lines, width)

    def parse(block: slice) -> list[Cells]:
        # Arrow would take a first cell's U+FEFF for a byte order mark, but not after a blank line.
        text = b"".join([b"\n", all_bytes(lines[block]), b"\n"])
        table = pyarrow.csv.read_csv(
            pa.py_buffer(text),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(text), column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.delimiter,
                quote_char=dialect.quoted and '"',
                newlines_in_values=True,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, type_),
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )
        return list(map(one_array, table.columns))

    budget = max(BLOCK_BYTES, BLOCK_BYTES_A_COLUMN * width)
    sizes = np.asarray(pc.binary_length(lines))
    return list(in_threads(parse, uneven_blocks(sizes, budget), THREADS))


def _joined(parts: list[list[Cells]]) -> list[Cells]:
    """A few columns at a time, which are taken from the parts, so that no cell is held twice."""
    if len(parts) == 1:
        return parts[0]
    columns: list[Cells] = []
    for group in blocks(len(parts[0]), sum(len(part[0]) for part in parts), 1 << 20):
        return_freed_memory()
        for _ in range(group.start, group.stop):
            columns.append(pa.concat_arrays([part.pop() for part in parts]))
    return columns[::-1]


def _parse_by_row(lines: Cells, width: int, dialect: Dialect, is_ragged: bool) -> list[Cells]:
    """For what Arrow cannot read, or not quickly. An empty text in quotes is a null here too."""
    type_, parts = _cell_type(lines, width), []
    for block in blocks(len(lines), width):
        rows = list(dialect.reader(to_texts(lines[block])))
        if not is_ragged and set(map(len, rows)) != {width}:
            raise ValueError("the rows differ in length")
        filled = (row + [""] * (width - len(row)) for row in rows)
        parts.append(empty_as_null(pa.array(list(chain.from_iterable(filled)), type_)))
    by_row, columns = pa.concat_arrays(parts), list[Cells]()
    parts.clear()
    for group in blocks(width, len(lines)):
        places = np.arange(group.start, group.stop)[:, None] + width * np.arange(len(lines))
        by_column = by_row.take(places.ravel())
        columns += (by_column.slice(n * len(lines), len(lines)) for n in range(len(places)))
    return columns


def _cell_type(lines: Cells, width: int) -> pa.DataType:
    """For many short cells, a large string's offsets would take more room than its text."""
    return pa.string() if width >= MANY_COLUMNS and lines.nbytes < 2**31 else TEXT


def _ragged(
    records: list[str],
    numbers: list[int],
    width: int,
    dialect: Dialect,
    origin: str,
    header_line: int | None,
    error: Exception,
) -> DataError:
    widths = enumerate(map(len, dialect.reader(records)))
    row, values = next(((row, values) for row, values in widths if values != width), (0, None))
    if values is None:
        return data_error(origin, f"cannot be read as a table ({error})")
    if values < width:
        remedies = ["give it a value for each column, and check that the file is whole"]
    elif dialect.delimiter == ",":
        remedies = ["put quotes around a value that holds ',', as a decimal comma does"]
    else:
        remedies = ["put quotes around a value that holds {delimiter}"]
        remedies += ["if the last column's tags go on in further fields, name it with {--tags}"]
    if header_line and row == 0 and values == width + 1:
        remedies += ["name the first column, if it holds R's row names"]
    if header_line and row < 5:
        remedies += ["remove any title or note above the header, or give the {--delimiter}"]
    message = Message(
        "ragged_row",
        "the row has {values}, but {first} has {columns}; " + "; or ".join(remedies),
        values=counted(values, "value"),
        first=f"the header on line {header_line}" if header_line else "the first row",
        columns=counted(width, "column"),
        delimiter=repr(dialect.delimiter),
    )
    return data_error(origin, message, numbers[row])
