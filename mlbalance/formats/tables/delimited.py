"""CSV and TSV. Each record is kept as it was typed, and a kept row is written byte for byte."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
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
    json_text,
    matches,
    replaced,
    to_texts,
)
from mlbalance.columns.column import Column
from mlbalance.columns.non_features import ID_NAME, ROW_NUMBER_NAME
from mlbalance.columns.number_text import decimal_comma_columns
from mlbalance.core.arrays import Floats, Ints, Texts, keep_freed_memory, uneven_blocks
from mlbalance.core.files import display_name, encoded, read_lines
from mlbalance.core.messages import DataError, Message, counted, data_error, quoted
from mlbalance.core.parallel import in_threads
from mlbalance.core.progress import track
from mlbalance.core.resampling import Resampling
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.losses import stray_bytes
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.row_blocks import RowBlock, row_blocks
from mlbalance.formats.tables.conversion import as_table
from mlbalance.formats.tables.dialect import (
    DELIMITERS,
    LINES_SEEN,
    Dialect,
    find_dialect,
    long_fields,
    records_of,
    settle_quoting,
)
from mlbalance.formats.tables.edits import (
    Changes,
    keep_labels,
    refuse_misread_lists,
    weight_name,
    with_room_for_weights,
)
from mlbalance.formats.tables.label_lookup import with_declared_types
from mlbalance.formats.tables.table import MOST_COLUMNS, Table, repeated_name
from mlbalance.formats.tables.to_dataset import TableRecords, read_table

__all__ = ["convert", "keep_labels", "read", "write"]  # all tables share keep_labels

USUAL = {"csv": ",", "tsv": "\t"}
BLOCK_CHARACTERS = 1 << 22
THREADS = 3
RECURRING = 0.9

UNNAMED = "Unnamed: "  # and its position, as pandas names such a column
# A label with its score, or two labels with nothing else on their lines.
_FASTTEXT = re.compile(r"\s*__label__[^\s,;]+( [-\d]|(\s+__label__\S+)+ *\r?\n)")
_SCORE = r"\[[-\d{ ]|[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?$"  # or the start of a list of them


@dataclass(frozen=True, eq=False)
class DelimitedRows:
    header: str | None
    texts: Texts  # of each record, which may span several lines
    width: int
    dialect: Dialect
    written_as: Dialect
    overflow: int = 0  # of the columns, those beyond the header, which a row may leave out


def parse_records(store: DelimitedRows, records: Texts, blanks_are_null: bool = True) -> pa.Table:
    """Every cell as text. Telling a blank from "" takes a third longer, and only writers ask."""
    dialect, names = store.dialect, [str(column) for column in range(store.width)]
    if store.overflow:
        missing = [store.width - len(cells) for cells in dialect.reader(records)]
        records = records + np.array(
            [dialect.delimiter * min(n, store.overflow) for n in missing], object
        )
    if dialect.suits_arrow:
        text = encoded(records.tolist())
    else:
        text, dialect = encoded([dialect.with_commas(records)]), Dialect(",")
    return pyarrow.csv.read_csv(
        pa.py_buffer(text),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=len(text) + 1, column_names=names),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.delimiter, quote_char=dialect.quoted and '"', newlines_in_values=True
        ),
        pyarrow.csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=blanks_are_null,
            quoted_strings_can_be_null=False,
        ),
    )


def read(path: str, options: ReadOptions) -> DataFile:
    keep_freed_memory()
    origin = display_name(path)
    lines = read_lines(path, options.encoding)
    if not any(map(str.strip, lines)):
        raise data_error(origin, "the file is empty; give it a header and rows")
    with long_fields():
        if options.scored_labels is not None:
            options = _as_models_write(lines, options)
        dialect = find_dialect(lines, options.delimiter, USUAL[options.format or "csv"])
        dialect = settle_quoting(lines, dialect, origin)
        records, numbers = records_of(lines, dialect, origin)
        not_utf8 = tuple(stray_bytes(origin, records, numbers))
        del lines
        if options.scored_labels is not None and records and not options.no_header:
            first_row = dialect.cells(records[0])
            options = replace(options, no_header=_are_scores(first_row, options.scored_labels))
        if len(records) < 2 - options.no_header:
            raise data_error(origin, "there are no rows below the header; add some")
        names = _names(records, numbers, dialect, origin, options.no_header)
        header, header_line = (
            (None, None) if options.no_header else (records.pop(0), numbers.pop(0))
        )
        overflow = _overflow(records, names, dialect, options.tags or ())
        names += [f"{UNNAMED}{len(names) + extra}" for extra in range(overflow)]
        store = DelimitedRows(
            header, np.array(records, object), len(names), dialect, dialect, overflow
        )
        line_numbers = np.array(numbers)
        cells = _parse_all(store, line_numbers, origin, header_line)
        dialect = replace(dialect, always_quoted=_quoted_columns(records[0], dialect))
    store = replace(store, dialect=dialect, written_as=dialect)
    columns = _describe_columns(names, cells, dialect, options.tags or ())
    reload = partial(_reload, store, line_numbers, origin)
    table = Table(
        origin, columns, len(records), partial(_column, cells), reload, line_numbers, header_line
    )
    table = replace(table, overflow=overflow)
    if not overflow:
        _refuse_shifted_header(with_declared_types(table, options))
    file = read_table(table, store, path, options)
    return replace(
        file,
        records=replace(file.records, names=names),
        rewriting_warnings=not_utf8,
        check_output=refuse_misread_lists,
    )


def _as_models_write(lines: list[str], options: ReadOptions) -> ReadOptions:
    """fastText's labels and scores become one column of objects. A bare label scores 1.

    `numpy.savetxt` puts # before a header, and spaces between the numbers.
    """
    if _FASTTEXT.match("".join(lines[:LINES_SEEN])):
        for number, words in enumerate(map(str.split, lines)):
            if all(word.startswith("__label__") for word in words):
                words = [part for word in words for part in (word, "1.0")]
            pairs = map("{}: {}".format, map(json_text, words[::2]), words[1::2])
            lines[number] = '"{' + ", ".join(pairs).replace('"', '""') + '}"\n'
        return replace(options, delimiter=",", no_header=True)
    first = lines[0] = lines[0].removeprefix("# ")
    is_spaced = " " in first.strip() and not set(first) & set(f"{DELIMITERS}[")
    return replace(options, delimiter=options.delimiter or (" " if is_spaced else None))


def _are_scores(cells: list[str], labels: Collection[str]) -> bool:
    """A header has numbers only as the names of labels, or as positions."""
    numbers = [cell.strip() for cell in cells if re.match(_SCORE, cell.strip(), re.I)]
    others = set(numbers) - set(labels)
    return repeated_name(numbers) is not None or not all(map(str.isdecimal, others))


def _overflow(records: list[str], names: list[str], dialect: Dialect, tags: Sequence[str]) -> int:
    """How many fields of tags run past the header, if its last column is one of tags."""
    width = len(names)
    if names[-1] not in map(str.strip, tags) or not any(
        r.count(dialect.delimiter) >= width for r in records
    ):
        return 0
    tails = [cells[width - 1 :] for cells in dialect.reader(records)]
    longer = [tail for tail in tails if any(map(str.strip, tail[1:]))]
    if all(len(tail) == 2 for tail in tails):  # then the header lacks a name, as R leaves it
        return 0
    # A comma that lacks its quotes pushes the end of a text there, which no other row has.
    times = Counter(tag for tail in tails for tag in tail)
    are_tags = dialect.delimiter == "\t" or sum(
        times[tail[0]] > 1 for tail in longer
    ) > RECURRING * len(longer)
    extra = max((len(tail) - 1 for tail in longer), default=0)
    return extra if are_tags and width + extra <= MOST_COLUMNS else 0


def _describe_columns(
    names: list[str], cells: pa.Table, dialect: Dialect, tags: Sequence[str]
) -> list[Column]:
    used = len(names)
    while used > 1 and _is_padding(names[used - 1], _column(cells, used - 1)):
        used -= 1
    not_tags = {index: cells[index] for index in range(used) if names[index] not in tags}
    commas = decimal_comma_columns(not_tags, dialect.delimiter)
    return [
        Column(name, untyped=True, decimal_comma=position in commas, position=position)
        for position, name in enumerate(names[:used])
    ]


def _column(cells: pa.Table, position: int) -> Cells:
    return cells[position].cast(TEXT).combine_chunks()


def _reload(store: DelimitedRows, numbers: Ints, origin: str) -> Callable[[int], Cells]:
    with long_fields():
        return partial(_column, _parse_all(store, numbers, origin, None, blanks_are_null=True))


def _refuse_shifted_header(table: Table) -> None:
    """A header that ends in a delimiter has enough cells even if it leaves out the id's name."""
    first, last = table.names[0], table.names[-1]
    is_named_as_id = ID_NAME.search(first) or ROW_NUMBER_NAME.fullmatch(first)
    if not table.header_line or not last.startswith(UNNAMED) or is_named_as_id:
        return
    if table.columns[-1].declared is not None:
        return
    is_filled = matches(table.cells(len(table.names) - 1), r"\S").mean() > 0.5
    if is_filled and len(table.cells(0).unique()) == table.rows:
        template = (
            "the last column has values but no name, so every name may stand one column too far "
            "left; name the first column if {first} is not its name; if it is, name the last, or "
            "add {--column-type} {spec}"
        )
        values = {"first": quoted(first), "spec": quoted(f"{last}=passthrough")}
        raise data_error(
            table.origin, Message("header_shifted", template, **values), table.header_line
        )


def _names(
    records: list[str], numbers: list[int], dialect: Dialect, origin: str, no_header: bool
) -> list[str]:
    if records[0].count(dialect.delimiter) >= MOST_COLUMNS:
        message = f"there are more columns than the limit of {MOST_COLUMNS:,}"
        raise data_error(origin, f"{message}; save sparse data as LIBSVM or ARFF", numbers[0])
    names = [name.strip() for name in dialect.cells(records[0])]
    if no_header:
        return [str(column + 1) for column in range(len(names))]
    below = dialect.cells(records[1])
    while len(names) > len(below) and not names[-1]:  # only the header ends in a delimiter
        names.pop()
    if len(names) > 2 and not any(names[1:]) and all(map(str.strip, below[1:3])):
        raise data_error(origin, "this looks like a title above the header; remove it", numbers[0])
    names = [name or f"{UNNAMED}{column}" for column, name in enumerate(names)]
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
    store: DelimitedRows,
    numbers: Ints,
    origin: str,
    header_line: int | None,
    blanks_are_null: bool = False,
) -> pa.Table:
    def parse(part: slice) -> pa.Table:
        try:
            return parse_records(store, store.texts[part], blanks_are_null)
        except pa.ArrowInvalid as error:
            raise _ragged(store, part, numbers, origin, header_line, error) from None

    sizes = np.fromiter(map(len, store.texts), np.int64, len(store.texts))
    batches = list(uneven_blocks(sizes, BLOCK_CHARACTERS))
    return pa.concat_tables(track(in_threads(parse, batches, THREADS), "Reading", len(batches)))


def _ragged(
    store: DelimitedRows,
    part: slice,
    numbers: Ints,
    origin: str,
    header: int | None,
    error: Exception,
) -> DataError:
    widths = map(len, store.dialect.reader(store.texts[part]))
    found = next(((row, n) for row, n in enumerate(widths, part.start) if n != store.width), None)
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
    if header and width > store.width and store.dialect.delimiter != ",":
        remedy += "; or if the last column's tags go on in further fields, name it with {--tags}"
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
    found, offset = set(), 0
    for column, cell in enumerate(dialect.cells(record) if dialect.suits_arrow else []):
        if dialect.quoted and record.startswith('"', offset):
            offset += 2 + cell.count('"')
            if cell and not re.search(f'["\r\n,{re.escape(dialect.delimiter)}]', cell):
                found.add(column)
        offset += len(cell) + 1
    return frozenset(found)


def convert(file: DataFile, format: str) -> DataFile:
    if file.format not in USUAL or file.records.store.overflow:
        return as_table(file, format, partial(_encode_tables, Dialect(USUAL[format])))
    store = file.records.store
    if store.dialect.delimiter != USUAL[format]:
        store = replace(store, written_as=Dialect(USUAL[format], store.dialect.line_end))
    records = replace(file.records, store=store)
    return file.in_own_format(format=format, records=records)


def write(
    file: DataFile, resampling: Resampling, description: str, weights: Floats | None
) -> Iterator[bytes]:
    if weights is not None:
        file = with_room_for_weights(file)
    records: TableRecords = file.records
    store: DelimitedRows = records.store
    dialect = store.written_as
    if store.overflow and weights is not None:
        raise DataError("no column can follow tags that run past the header; write another format")
    with long_fields():
        if store.header is not None:
            header_line, names = store.header, store.dialect.cells(store.header)
            if dialect != store.dialect or len(names) + store.overflow != len(records.columns):
                header_line = _header([names[column] for column in records.columns], dialect)
            if weights is not None:
                header_line += dialect.delimiter + weight_name(records.output_names)
            yield encoded([header_line], dialect.line_end)
        rows = BLOCK_CHARACTERS * len(store.texts) // sum(map(len, store.texts)) + 1
        yield from in_threads(
            partial(_encode_block, file, weights), row_blocks(resampling, rows), THREADS
        )


def _encode_tables(dialect: Dialect, tables: Iterator[pa.Table]) -> Iterator[bytes]:
    for number, table in enumerate(tables):
        header = [] if number else [_header(table.column_names, dialect)]
        columns = [as_text(column.combine_chunks()) for column in table.columns]
        yield encoded([*header, *_lines(columns, dialect, range(len(columns)))])


def _encode_block(file: DataFile, weights: Floats | None, block: RowBlock) -> bytes:
    """An untouched record is copied. The others are parsed, edited and joined again."""
    records: TableRecords = file.records
    store: DelimitedRows = records.store
    dialect, changes = store.written_as, Changes(file, block)
    lines = store.texts[block.origins]
    if len(rows := np.flatnonzero(changes.touched | (dialect != store.dialect))):
        cells = changes.applied(parse_records(store, lines[rows]), rows)
        columns = [column.cast(TEXT).combine_chunks() for column in cells.columns]
        for place, position in enumerate(records.columns):
            if position in records.labels.columns:
                columns[place] = empty_as_null(columns[place])
        made = _lines(columns, dialect, records.columns)
        padding = re.compile(f"({re.escape(dialect.delimiter)}){{0,{store.overflow}}}$")
        lines[rows] = [padding.sub("", line) for line in made] if store.overflow else made
    if weights is not None:
        added = as_text(pa.array(weights[block.origins], pa.float64()))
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
