"""Writing CSV and TSV. A cell gets quote marks only where it needs them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from mlbalance.columns.cells import (
    Cells,
    all_bytes,
    as_text,
    from_texts,
    holds_any,
    joined,
    matches,
    replaced,
)
from mlbalance.columns.table import Table, one_array, take_rows
from mlbalance.core.messages import DataError
from mlbalance.core.parallel import in_threads
from mlbalance.formats.data_file import DataFile, OutputRows, Writer
from mlbalance.formats.row_blocks import RowBlock, row_blocks
from mlbalance.formats.tables import output
from mlbalance.formats.tables.dialect import USUAL, Dialect

THREADS = 3


def writer(file: DataFile, format: str) -> Writer:
    usual = Dialect(USUAL[format])
    if file.format not in USUAL or (file.format != format and file.records.table.overflow):
        return output.in_another_format(
            file, format, lambda blocks, _: _encode(usual, None, blocks)
        )
    (dialect, lines, _), options = file.records.style, file.records.options
    if file.format != format and dialect.delimiter != usual.delimiter:
        dialect, options = replace(usual, line_end=dialect.line_end), options | {"delimiter": None}
        lines = None

    def encode(rows: OutputRows) -> Iterator[bytes]:
        if lines is not None and output.changes_only_some_rows(file, rows):
            return _copying(lines, file, rows)
        return _encode(dialect, file.records.table, output.applied(file, rows))

    return output.in_own_format(file, encode, options=options)


def _copying(lines: Cells, file: DataFile, rows: OutputRows) -> Iterator[bytes]:
    """Only the rows that have changed are joined from their cells."""
    dialect, table = file.records.style.dialect, file.records.table
    edit_labels = output.label_editor(file, file.records.labels)

    def encode(block: RowBlock) -> bytes:
        texts = take_rows(lines, block.origins)
        changed, cells = output.changed_rows(file, block, edit_labels)
        if len(changed):
            new = _lines(list(map(one_array, cells.columns)), dialect)
            texts = replaced(texts, changed, joined([new, ""], dialect.line_end))
        return all_bytes(texts)

    if header := file.records.style.header:
        yield header.encode()
    elif table.header_line:
        yield all_bytes(joined([_header_line(table.cells, dialect), ""], dialect.line_end))
    yield from in_threads(encode, row_blocks(rows.resampling, output.rows_at_once(file)), THREADS)


def _header_line(cells: pa.Table, dialect: Dialect) -> Cells:
    names = [from_texts([name or None]) for name in cells.column_names]
    return _lines(names, replace(dialect, padded=dialect.padded_header))


def _encode(
    dialect: Dialect, source: Table | None, blocks: Iterator[output.Block]
) -> Iterator[bytes]:
    """A `source` that was a delimited file keeps its decimal commas, and its lack of a header."""
    has_commas = source is not None and any(column.decimal_comma for column in source.columns)
    overflow = 0 if source is None else source.overflow

    def ended(texts: Cells) -> bytes:
        if overflow:
            texts = pc.replace_substring_regex(
                texts, f"({re.escape(dialect.delimiter)}){{1,{overflow}}}$", ""
            )
        return all_bytes(joined([texts, ""], dialect.line_end))

    def encode(block: output.Block) -> bytes:
        columns = list(map(one_array, block.cells.columns))
        if has_commas and columns[-1].type == pa.float64():  # the weights
            columns[-1] = pc.replace_substring(as_text(columns[-1]), ".", ",")
        return ended(_lines(list(map(as_text, columns)), dialect))

    first = next(blocks)
    if overflow and first.cells.column_names[-1]:
        raise DataError("no column can follow tags that run past the header; write another format")
    if source is None or source.header_line:
        yield ended(_header_line(first.cells, dialect))
    yield from in_threads(encode, chain([first], blocks), THREADS)


def _lines(columns: list[Cells], dialect: Dialect) -> Cells:
    """`csv.writer` would take a Python object for each cell, and Arrow's writer quotes them all."""
    separator = (
        f"{dialect.delimiter} "
        if dialect.padded and dialect.delimiter != " "
        else dialect.delimiter
    )
    lines = joined([_quoted(cells, dialect) for cells in columns], separator)
    # Many a TSV quotes nothing. Where a cell has several lines, the row shows that this one does.
    if dialect.delimiter == "\t" and len(rows := np.flatnonzero(matches(lines, "[\r\n]"))):
        enclosed = [_in_quotes(cells.take(rows)) for cells in columns]
        lines = replaced(lines, rows, joined(enclosed, separator))
    # A line of nothing but delimiters is skipped on reading, so an empty row shows its first cell.
    empty = np.flatnonzero(matches(lines, f"^[ \t{re.escape(dialect.delimiter)}]*$"))
    return replaced(lines, empty, joined(['""', pc.utf8_ltrim(lines.take(empty), " ")], ""))


def _quoted(cells: Cells, dialect: Dialect) -> Cells:
    """Quotes also keep an empty text from reading as missing, and a first space as padding."""
    special, has_empty = f'"\r\n{dialect.delimiter}', pc.min(pc.binary_length(cells)).as_py() == 0
    if not dialect.quoted or not (has_empty or holds_any(cells, f"{special} ")):
        return cells
    needs_quotes = matches(cells, "|".join([*map(re.escape, special), "^ ", "^$"]))
    return pc.if_else(needs_quotes, _in_quotes(cells), cells)


def _in_quotes(cells: Cells) -> Cells:
    enclosed = joined(['"', pc.replace_substring(cells, '"', '""'), '"'], "")
    return pc.if_else(cells.is_valid(), enclosed, cells)
