"""Reads CSV and TSV, keeping each record for the writer."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.csv

from mlbalance.columns.cells import (
    TEXT,
    Cells,
    matches,
)
from mlbalance.columns.column import Column
from mlbalance.columns.inference import ID_NAME, ROW_NUMBER_NAME
from mlbalance.columns.number_text import decimal_comma_columns
from mlbalance.core.arrays import Ints, keep_freed_memory, uneven_blocks
from mlbalance.core.errors import DataError, counted, data_error, located, quoted
from mlbalance.core.messages import Message
from mlbalance.core.parallel import in_threads
from mlbalance.core.progress import track
from mlbalance.formats.base import DataFile
from mlbalance.formats.files import display_name, read_lines
from mlbalance.formats.label_choice import LabelsUnnamed
from mlbalance.formats.losses import stray_bytes
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.tables.delimited.dialect import (
    Dialect,
    find_dialect,
    long_fields,
    records_of,
    settle_quoting,
)
from mlbalance.formats.tables.delimited.store import (
    BLOCK_CHARACTERS,
    THREADS,
    USUAL,
    Store,
    parse_records,
)
from mlbalance.formats.tables.edits import lists_misread
from mlbalance.formats.tables.reading import data_file
from mlbalance.formats.tables.table import MOST_COLUMNS, Table, repeated_name

UNNAMED = "Unnamed: "  # and its position, as pandas names such a column


def read(path: str, options: ReadOptions) -> DataFile:
    keep_freed_memory()
    origin = display_name(path)
    lines = read_lines(path, options.encoding)
    if not any(map(str.strip, lines)):
        raise data_error(origin, "the file is empty; give it a header and rows")
    with long_fields():
        dialect = find_dialect(lines, options.delimiter, USUAL[options.format or "csv"])
        dialect, warnings = settle_quoting(lines, dialect, origin)
        records, numbers = records_of(lines, dialect, origin)
        not_utf8 = tuple(stray_bytes(origin, records, numbers))
        del lines
        if len(records) < 2 - options.no_header:
            raise data_error(origin, "there are no rows below the header; add some")
        names = _names(records, numbers, dialect, origin, options.no_header)
        header, header_line = (
            (None, None) if options.no_header else (records.pop(0), numbers.pop(0))
        )
        store = Store(header, np.array(records, object), len(names), dialect, dialect)
        line_numbers = np.array(numbers)
        cells = _parse_all(store, line_numbers, origin, header_line)
        dialect = replace(dialect, always_quoted=_quoted_columns(records[0], dialect))
    store = replace(store, dialect=dialect, written_as=dialect)
    used = len(names)
    while used > 1 and _is_padding(names[used - 1], _column(cells, used - 1)):
        used -= 1
    not_tags = {index: cells[index] for index in range(used) if names[index] != options.tags}
    commas = decimal_comma_columns(not_tags, dialect.delimiter)
    columns = [
        Column(name, untyped=True, decimal_comma=position in commas, position=position)
        for position, name in enumerate(names[:used])
    ]
    reload = partial(_reload, store, line_numbers, origin)
    table = Table(
        origin, columns, len(records), partial(_column, cells), reload, line_numbers, header_line
    )
    warnings += _shifted_header(table)
    try:
        file = data_file(table, store, path, options)
    except DataError as error:
        if not warnings or isinstance(error, LabelsUnnamed):
            raise
        template = "{error}. The cause may be: {cause}"
        raise DataError(
            Message("error", template, error=error.args[0], cause=warnings[0])
        ) from None
    return replace(
        file,
        records=replace(file.records, names=names),
        warnings=(*warnings, *file.warnings),
        rewriting_warnings=not_utf8,
        check_output=lists_misread,
    )


def _column(cells: pa.Table, position: int) -> Cells:
    return cells[position].cast(TEXT).combine_chunks()


def _reload(store: Store, numbers: Ints, origin: str) -> Callable[[int], Cells]:
    with long_fields():
        return partial(_column, _parse_all(store, numbers, origin, None, blanks_are_null=True))


def _shifted_header(table: Table) -> Iterator[Message]:
    """A header that ends in a delimiter has enough cells even if it leaves out the id's name."""
    first, last = table.names[0], table.names[-1]
    is_named_as_id = ID_NAME.search(first) or ROW_NUMBER_NAME.fullmatch(first)
    if not table.header_line or not last.startswith(UNNAMED) or is_named_as_id:
        return
    is_filled = matches(table.cells(len(table.names) - 1), r"\S").mean() > 0.5
    if is_filled and len(table.cells(0).unique()) == table.rows:
        template = (
            "the last column has values but no name, so every name may stand one column too far "
            "left; name the first column if {first} is not its name, and else the last"
        )
        message = Message("header_shifted", template, first=quoted(first))
        yield located(table.origin, message, table.header_line)


def _names(
    records: list[str], numbers: list[int], dialect: Dialect, origin: str, no_header: bool
) -> list[str]:
    if records[0].count(dialect.delimiter) >= MOST_COLUMNS:
        message = f"there are more columns than the limit of {MOST_COLUMNS:,}"
        raise data_error(origin, f"{message}; save sparse data as LIBSVM or ARFF", numbers[0])
    names = [name.strip() for name in dialect.cells(records[0])]
    if no_header:
        return [str(at + 1) for at in range(len(names))]
    below = dialect.cells(records[1])
    while len(names) > len(below) and not names[-1]:  # only the header ends in a delimiter
        names.pop()
    if len(names) > 2 and not any(names[1:]) and all(map(str.strip, below[1:3])):
        raise data_error(origin, "this looks like a title above the header; remove it", numbers[0])
    names = [name or f"{UNNAMED}{at}" for at, name in enumerate(names)]
    if (name := repeated_name(names)) is not None:
        template = (
            "the header repeats the column name {name}; "
            "rename one, or add {--no-header} if this line is a row"
        )
        raise data_error(origin, Message("repeated_name", template, name=quoted(name)), numbers[0])
    if records.count(records[0]) > 1:
        line = numbers[records.index(records[0], 1)]
        template = "the header is repeated here; remove it, or add {--no-header} if it is a row"
        raise data_error(origin, Message("repeated_header", template), line)
    return names


def _is_padding(name: str, cells: Cells) -> bool:
    """Where every line ends in a delimiter, the last column has no name and holds nothing."""
    return name.startswith(UNNAMED) and not matches(cells, r"\S").any()


def _parse_all(
    store: Store, numbers: Ints, origin: str, header_line: int | None, blanks_are_null: bool = False
) -> pa.Table:
    def parse(part: slice) -> pa.Table:
        try:
            return parse_records(store, store.records[part], blanks_are_null)
        except pa.ArrowInvalid as error:
            raise _ragged(store, part, numbers, origin, header_line, error) from None

    sizes = np.fromiter(map(len, store.records), np.int64, len(store.records))
    batches = list(uneven_blocks(sizes, BLOCK_CHARACTERS))
    return pa.concat_tables(track(in_threads(parse, batches, THREADS), "Reading", len(batches)))


def _ragged(
    store: Store, part: slice, numbers: Ints, origin: str, header: int | None, error: Exception
) -> DataError:
    widths = map(len, store.dialect.reader(store.records[part]))
    found = next(((at, n) for at, n in enumerate(widths, part.start) if n != store.width), None)
    if found is None:
        return data_error(origin, f"cannot be read as a table ({error})")
    row, width = found
    first = f"the header on line {header}" if header else "the first row"
    remedy = "give it a value for each column, and check that the file is whole"
    if width > store.width:
        remedy = "put quotes around a value that holds {delimiter}"
        remedy += ", as a decimal comma does" * (store.dialect.delimiter == ",")
    if header and row == 0 and width == store.width + 1:
        remedy += "; or name the first column, if it holds R's row names"
    if header and row < 5:
        title = "remove any title or note above the header, or give the {--delimiter}"
        remedy = title if width > 2 * store.width else f"{remedy}; or {title}"
    template = "the row has {values}, but {first} has {columns}; " + remedy
    values = {"values": counted(width, "value"), "columns": counted(store.width, "column")}
    delimiter = repr(store.dialect.delimiter)
    message = Message("ragged_row", template, first=first, delimiter=delimiter, **values)
    return data_error(origin, message, numbers[row])


def _quoted_columns(record: str, dialect: Dialect) -> frozenset[int]:
    """R quotes all text, and some tools every cell. The first row shows which."""
    found, at = set(), 0
    for column, cell in enumerate(dialect.cells(record) if dialect.suits_arrow else []):
        if dialect.quoted and record.startswith('"', at):
            at += 2 + cell.count('"')
            if cell and not re.search(f'["\r\n,{re.escape(dialect.delimiter)}]', cell):
                found.add(column)
        at += len(cell) + 1
    return frozenset(found)
