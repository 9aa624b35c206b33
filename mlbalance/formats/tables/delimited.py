"""CSV and TSV. Every cell is read as a string, and written as it was read."""

import ctypes
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, count, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from mlbalance.columns.cells import (
    TEXT,
    Cells,
    all_bytes,
    as_text,
    from_texts,
    holds_any,
    joined,
    matches,
    replaced,
)
from mlbalance.columns.number_text import decimal_comma_columns
from mlbalance.columns.table import Column, Table, one_array, repeated_name
from mlbalance.core.arrays import uneven_blocks
from mlbalance.core.files import display_name, encoded, read_lines
from mlbalance.core.messages import DataError, Message, counted, data_error, quoted
from mlbalance.core.parallel import in_threads
from mlbalance.formats.data_file import DataFile, Writer
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.tables import output, slips
from mlbalance.formats.tables.dialect import (
    Dialect,
    find_dialect,
    long_fields,
    records_of,
)
from mlbalance.formats.tables.label_lookup import with_declared_types
from mlbalance.formats.tables.titles import title_lines
from mlbalance.formats.tables.to_dataset import to_data_file

USUAL = {"csv": ",", "tsv": "\t"}
RECURRING = 0.9  # of the fields past the header, if they are tags
BLOCK_BYTES = 1 << 22
THREADS = 3


def read(path: str, options: ReadOptions) -> DataFile:
    origin, lines = display_name(path), lines_in(path, options)
    with long_fields():
        if title := title_lines(lines, options):
            lines[:title] = ["\n"] * title  # so that the others keep their numbers
        dialect, records, numbers = records_in(lines, options, origin)
        table = table_of(records, numbers, dialect, origin, options)
    slips.refuse_shifted_header(with_declared_types(table, options))
    file = to_data_file(table, dialect, path, options)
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
) -> Table:
    """Arrow's names of the columns are the header's cells as typed. `records` may be used up."""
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
    try:
        cells = _parse(records, len(header), dialect, is_ragged=overflow > 0)
    except (pa.ArrowInvalid, ValueError) as error:
        raise _ragged(records, numbers, len(header), dialect, origin, header_line, error) from None

    names = _column_names(header)
    # Where every line ends in a delimiter, the last column has no name and holds nothing.
    while len(names) > 1 and not header[len(names) - 1].strip():
        if matches(cells[len(names) - 1], r"\S").any():
            break
        names.pop()
    not_tags = {p: cells[p] for p, name in enumerate(names) if name not in (options.tags or ())}
    commas = decimal_comma_columns(not_tags, dialect.delimiter)
    columns = [
        Column(name, position, untyped=True, decimal_comma=position in commas)
        for position, name in enumerate(names)
    ]
    return Table(pa.table(cells, header), columns, origin, np.array(numbers), header_line, overflow)


def _header(records: list[str], numbers: list[int], dialect: Dialect, origin: str) -> list[str]:
    header, below = map(dialect.cells, records[:2])
    while len(header) > len(below) and not header[-1].strip():  # it alone ends in a delimiter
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


def _parse(records: list[str], width: int, dialect: Dialect, is_ragged: bool) -> list[Cells]:
    """A blank cell is null, and one of two quote marks is an empty text."""
    if is_ragged or dialect.padded or len(dialect.delimiter.encode()) > 1:  # beyond Arrow
        rows = list(dialect.reader(records))
        if not is_ragged and set(map(len, rows)) != {width}:
            raise ValueError("the rows differ in length")
        return [from_texts([cell or None for cell in column]) for column in zip_longest(*rows)]
    names = list(map(str, range(width)))

    def parse(block: slice) -> list[Cells]:
        # Arrow would take a first cell's U+FEFF for a byte order mark, but not after a blank line.
        text = encoded(["\n", *records[block], "\n"], end="")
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
                column_types=dict.fromkeys(names, TEXT),
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )
        return list(map(one_array, table.columns))

    # A block at a time, and then a column at a time, so that no cell is held twice.
    parts = list(
        in_threads(parse, uneven_blocks(np.array(list(map(len, records))), BLOCK_BYTES), THREADS)
    )
    records.clear()
    _return_freed_memory()
    return [pa.concat_arrays([part.pop() for part in parts]) for _ in names][::-1]


def _return_freed_memory() -> None:
    """Long lines lay in the C library's heap, which glibc keeps unless it is told."""
    with suppress(AttributeError, OSError, TypeError):  # other systems have no such function
        ctypes.CDLL(None).malloc_trim(0)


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


def writer(file: DataFile, format: str) -> Writer:
    usual = Dialect(USUAL[format])
    if file.format not in USUAL or (file.format != format and file.records.table.overflow):
        return output.in_another_format(
            file, format, lambda blocks, _: _encode(usual, None, blocks)
        )
    dialect, options = file.records.style, file.records.options
    if file.format != format and dialect.delimiter != usual.delimiter:
        dialect, options = replace(usual, line_end=dialect.line_end), options | {"delimiter": None}
    encode = partial(_encode, dialect, file.records.table)
    return output.in_own_format(
        file, lambda rows: encode(output.applied(file, rows)), options=options
    )


def _encode(
    dialect: Dialect, source: Table | None, blocks: Iterator[output.Block]
) -> Iterator[bytes]:
    """A `source` that was a delimited file keeps its decimal commas, and its lack of a header."""
    has_commas = source is not None and any(column.decimal_comma for column in source.columns)
    overflow = 0 if source is None else source.overflow

    def lines(columns: list[Cells], dialect: Dialect) -> bytes:
        texts = _lines(columns, dialect)
        if overflow:
            texts = pc.replace_substring_regex(
                texts, f"({re.escape(dialect.delimiter)}){{1,{overflow}}}$", ""
            )
        return all_bytes(joined([texts, ""], dialect.line_end))

    def encode(block: output.Block) -> bytes:
        columns = list(map(one_array, block.cells.columns))
        if has_commas and columns[-1].type == pa.float64():  # the weights
            columns[-1] = pc.replace_substring(as_text(columns[-1]), ".", ",")
        return lines(list(map(as_text, columns)), dialect)

    first = next(blocks)
    if overflow and first.cells.column_names[-1]:
        raise DataError("no column can follow tags that run past the header; write another format")
    if source is None or source.header_line:
        names = [from_texts([name or None]) for name in first.cells.column_names]
        yield lines(names, replace(dialect, padded=dialect.padded_header))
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
