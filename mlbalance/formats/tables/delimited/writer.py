"""Writes CSV and TSV. A kept row is written as it was typed, byte for byte."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from mlbalance.columns.cells import (
    TEXT,
    Cells,
    as_text,
    empty_as_null,
    from_texts,
    joined,
    matches,
    replaced,
    to_texts,
)
from mlbalance.core.arrays import Floats
from mlbalance.core.parallel import in_threads
from mlbalance.core.resampling import Resampling
from mlbalance.formats.base import DataFile
from mlbalance.formats.files import encoded
from mlbalance.formats.parts import Part, parts
from mlbalance.formats.tables.conversion import Converted, convert
from mlbalance.formats.tables.delimited.dialect import (
    Dialect,
    long_fields,
)
from mlbalance.formats.tables.delimited.store import (
    BLOCK_CHARACTERS,
    THREADS,
    USUAL,
    Store,
    parse_records,
)
from mlbalance.formats.tables.edits import Changes, weight_name
from mlbalance.formats.tables.reading import Records


def adopt(file: DataFile, format: str) -> DataFile:
    if file.format not in USUAL:
        return convert(file, format)
    store = file.records.store
    if store.dialect.delimiter != USUAL[format]:
        store = replace(store, written_as=Dialect(USUAL[format], store.dialect.line_end))
    records = replace(file.records, store=store)
    return file.in_own_format(format=format, records=records)


def write(
    file: DataFile, resampling: Resampling, description: str, weights: Floats | None
) -> Iterator[bytes]:
    if isinstance(file.records, Converted):
        dialect = Dialect(USUAL[file.format])
        for at, table in enumerate(file.records.tables(resampling, weights)):
            header = [] if at else [_header(table.column_names, dialect)]
            columns = [as_text(column.combine_chunks()) for column in table.columns]
            yield encoded([*header, *_lines(columns, dialect, range(len(columns)))])
        return
    records: Records = file.records
    store: Store = records.store
    dialect = store.written_as
    with long_fields():
        if store.header is not None:
            header_line, names = store.header, store.dialect.cells(store.header)
            if dialect != store.dialect or len(names) != len(records.columns):
                header_line = _header([names[at] for at in records.columns], dialect)
            if weights is not None:
                header_line += dialect.delimiter + weight_name(records.names)
            yield encoded([header_line], dialect.line_end)
        rows = BLOCK_CHARACTERS * len(store.records) // sum(map(len, store.records)) + 1
        yield from in_threads(partial(_chunk, file, weights), parts(resampling, rows), THREADS)


def _chunk(file: DataFile, weights: Floats | None, part: Part) -> bytes:
    records: Records = file.records
    store: Store = records.store
    dialect, changes = store.written_as, Changes(file, part)
    lines = store.records[part.origins]
    if len(rows := np.flatnonzero(changes.touched | (dialect != store.dialect))):
        cells = changes.applied(parse_records(store, lines[rows]), rows)
        columns = [column.cast(TEXT).combine_chunks() for column in cells.columns]
        for place, position in enumerate(records.columns):
            if position in records.labels.columns:
                columns[place] = empty_as_null(columns[place])
        lines[rows] = _lines(columns, dialect, records.columns)
    if weights is not None:
        added = as_text(pa.array(weights[part.origins], pa.float64()))
        if any(column.decimal_comma for column in records.features):
            added = _quote(pc.replace_substring(added, ".", ","), dialect, always=False)
        lines += dialect.delimiter + np.array(to_texts(added), object)
    return encoded(lines.tolist(), dialect.line_end)


def _header(names: list[str], dialect: Dialect) -> str:
    return dialect.delimiter.join(to_texts(_quote(from_texts(names), dialect, always=False)))


def _lines(columns: list[Cells], dialect: Dialect, places: Sequence[int]) -> list[str]:
    separator = dialect.delimiter + " " * (dialect.padded and dialect.delimiter != " ")
    quoted = [
        _quote(cells, dialect, position in dialect.always_quoted)
        for cells, position in zip(columns, places, strict=True)
    ]
    lines = joined(quoted, separator)
    # Many a TSV quotes nothing. Where a cell has several lines, the row shows that this one does.
    if dialect.delimiter == "\t" and len(rows := np.flatnonzero(matches(lines, "[\r\n]"))):
        quoted = [_quote(cells.take(rows), dialect, always=True) for cells in columns]
        lines = replaced(lines, rows, joined(quoted, separator))
    # A line of nothing but delimiters is skipped on reading, so an empty row shows its first cell.
    nothing = f"{dialect.delimiter} \t"
    return [line if line.strip(nothing) else f'""{line.lstrip(" ")}' for line in to_texts(lines)]


def _quote(cells: Cells, dialect: Dialect, always: bool) -> Cells:
    """Quotes also keep an empty text from reading as missing, and a first space as padding."""
    if not dialect.quoted:
        return cells
    special = f'"\r\n{dialect.delimiter}'
    text = bytes(cells.buffers()[2] or b"")  # one look rules out most columns
    has_empty = pc.min(pc.binary_length(cells)).as_py() == 0
    if not (always or has_empty or any(mark.encode() in text for mark in f"{special} ")):
        return cells
    enclosed = joined(['"', pc.replace_substring(cells, '"', '""'), '"'], "")
    pattern = "" if always else "|".join([*map(re.escape, special), "^ ", "^$"])
    return pc.if_else(matches(cells, pattern), enclosed, cells)
