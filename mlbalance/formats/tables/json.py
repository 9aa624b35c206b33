"""JSON Lines, and one JSON array. Either may have either suffix."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlbalance.columns.cells import (
    JSON,
    Cells,
    from_texts,
    is_number,
    is_text,
    json_text,
    number_texts,
    to_numbers,
    to_texts,
)
from mlbalance.columns.column import Column
from mlbalance.columns.number_text import JSON_NUMBER, may_hold_long_numbers
from mlbalance.core import arrays
from mlbalance.core.arrays import Floats, Texts
from mlbalance.core.files import display_name, encoded, open_text
from mlbalance.core.messages import data_error
from mlbalance.core.progress import track
from mlbalance.core.resampling import Resampling
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.losses import stray_bytes
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.row_blocks import RowBlock, row_blocks
from mlbalance.formats.tables.conversion import as_table
from mlbalance.formats.tables.edits import (
    Changes,
    keep_labels,
    refuse_misread_lists,
    weight_name,
    with_room_for_weights,
)
from mlbalance.formats.tables.json_text import (
    RawJson,
    Record,
    Scanner,
    Style,
    as_standard_json,
    load_as_typed,
)
from mlbalance.formats.tables.table import MOST_COLUMNS, Table, free_name
from mlbalance.formats.tables.to_dataset import TableRecords, read_table

__all__ = ["convert", "keep_labels", "read", "write"]

BLOCK_CHARACTERS = 1 << 21
MOST_ABSENT = 50_000_000  # cells, as each takes memory though the file leaves it out


@dataclass(frozen=True, eq=False)
class JsonRows:
    texts: Texts
    cells: pa.Table
    style: Style
    is_array: bool
    mixed: frozenset[int]  # the columns that have both strings and other values


def read(path: str, options: ReadOptions) -> DataFile:
    origin, has_scores = display_name(path), options.scored_labels is not None
    has_path = any("." in spec for spec in options.tags or ())  # as for one task of Label Studio
    with open_text(path, options.encoding) as file:
        scanner = Scanner(file.read(), origin, "scores" if has_scores else None)
    is_array = scanner.is_array
    records = track(scanner, "Reading", None)
    del scanner  # which holds the whole file, until its records have been read
    records = _with_scores_as_object(records) if has_scores else records
    table, store = json_table(records, origin, may_be_wrapper=not (has_scores or has_path))
    assert table.lines is not None
    return replace(
        read_table(table, replace(store, is_array=is_array), path, options),
        rewriting_warnings=tuple(stray_bytes(origin, store.texts.tolist(), table.lines.tolist())),
        check_output=refuse_misread_lists,
    )


def json_table(
    records: Iterator[Record], origin: str, may_be_wrapper: bool = False
) -> tuple[Table, JsonRows]:
    texts, lines, values = _gather(records, origin)
    if not values:
        raise data_error(origin, "the file has no records; add some")
    if may_be_wrapper and len(texts) == 1 and _is_wrapper([own[0] for own in values.values()]):
        remedy = "save the records as one array, or one on each line (in pandas, orient='records')"
        raise data_error(origin, f"the file is a single object; {remedy}")
    names = list(values)
    values = {name: _with_nan_as_missing(values.pop(name)) for name in names}
    described = [
        Column(name, untyped=_is_mixed(values[name]), position=position)
        for position, name in enumerate(names)
    ]
    columns = [_cells(values.pop(name)) for name in names]
    is_ascii = all(map(str.isascii, texts)) and any("\\u" in text for text in texts)
    cells = pa.table(columns, [str(column) for column in range(len(names))])
    mixed = frozenset(column.position for column in described if column.untyped)
    store = JsonRows(np.array(texts, object), cells, Style.of(texts[0], is_ascii), True, mixed)
    reload = partial(_with_numbers_as_typed, store, names)
    return Table(origin, described, len(texts), columns.__getitem__, reload, np.array(lines)), store


def _with_scores_as_object(records: Iterator[Record]) -> Iterator[Record]:
    """Where the keys are each row's best labels, a column for each would be nearly all gaps."""
    held = list(records)
    rows_with = Counter(key for record in held for key in record.values)
    numbers = [pair for record in held for pair in record.values.items() if type(pair[1]) is float]
    labels = {key for key, _ in numbers}
    if all(rows_with[key] == len(held) for key in labels):
        return iter(held)
    labels |= {
        key
        for record in held
        for key, value in record.values.items()
        if type(value) is int and value in (0, 1) and rows_with[key] < len(held)
    }
    name = free_name("scores", rows_with)

    def gathered(values: dict[str, Any]) -> dict[str, Any]:
        others = {key: value for key, value in values.items() if key not in labels}
        return others | {name: {key: value for key, value in values.items() if key in labels}}

    return (
        Record(line, json_text(gathered(load_as_typed(text))), gathered(values))
        for line, text, values in held
    )


def convert(file: DataFile, format: str) -> DataFile:
    if file.format not in ("json", "jsonl"):
        return as_table(file, format, partial(_encode_tables, format == "json"))
    store = replace(file.records.store, is_array=format == "json")
    return file.in_own_format(format=format, records=replace(file.records, store=store))


def write(
    file: DataFile, resampling: Resampling, description: str, weights: Floats | None
) -> Iterator[bytes]:
    if weights is not None:
        file = with_room_for_weights(file)
    store: JsonRows = file.records.store
    rows = BLOCK_CHARACTERS * len(store.texts) // sum(map(len, store.texts)) + 1
    blocks = (_own_records(file, part, weights) for part in row_blocks(resampling, rows))
    return _encode(blocks, store.is_array and file.format == "json", store.style.margin)


def _encode_tables(is_array: bool, tables: Iterator[pa.Table]) -> Iterator[bytes]:
    blocks = (made_records(table[rows]) for table in tables for rows in _few_rows(table))
    return _encode(blocks, is_array, margin="")


def _encode(blocks: Iterator[list[str]], is_array: bool, margin: str) -> Iterator[bytes]:
    for number, texts in enumerate(blocks):
        if is_array:
            yield encoded(
                [("," if number else "[") + ",".join(f"\n{margin}{t}" for t in texts)], ""
            )
        else:  # a line break in JSON is never within a value
            yield encoded([re.sub(r"\n\s*", "", text) if "\n" in text else text for text in texts])
    if is_array:
        yield b"\n]\n"


def _gather(
    records: Iterator[Record], origin: str
) -> tuple[list[str], list[int], dict[str, list[Any]]]:
    """Each record's text and line, and each key's values, with None where it is absent."""
    texts: list[str] = []
    lines, present = [], 0
    columns: dict[str, list[Any]] = defaultdict(list)
    for row, (line, text, values) in enumerate(records):
        texts.append(text)
        lines.append(line)
        for key, value in values.items():
            column = columns[key]
            if len(column) < row:
                column += [None] * (row - len(column))
            column.append(value)
        present += len(values)
        if len(columns) > MOST_COLUMNS or len(columns) * row > 2 * present + MOST_ABSENT:
            message = "the records have more different keys than the limit allows"
            raise data_error(origin, f"{message}; save sparse data as LIBSVM or ARFF", line)
    for column in columns.values():
        column += [None] * (len(texts) - len(column))
    return texts, lines, dict(columns)


def _is_wrapper(values: list[Any]) -> bool:
    tables = (value for value in values if isinstance(value, list) and value)
    nested = any(isinstance(table[0], dict | list) for table in tables)
    return nested or all(isinstance(value, dict | list) for value in values)


def _types(values: Any) -> set[type]:
    return set(map(type, values)) - {type(None)}


def _is_mixed(values: list[Any]) -> bool:
    """As where numbers stand beside "NA", or some are in quotes."""
    types = _types(values)
    return len(types) > 1 and str in types and not types & {list, dict}


def _cells(values: list[Any]) -> Cells:
    """Typed where the values agree on a type, and else as their JSON text."""
    types = _types(values)
    if types <= {str}:
        return from_texts(values)
    if _is_mixed(values):
        return from_texts([v if v is None or type(v) is str else json_text(v) for v in values])
    if types == {list}:
        types = _types(chain.from_iterable(filter(None, values)))
    try:
        if types <= {int, float} or types in ({bool}, {str}):
            return pa.array(values)
    except (ValueError, OverflowError):  # an integer too long for 64 bits, or for a float
        pass
    return _as_json(values)


def _with_nan_as_missing(values: list[Any]) -> list[Any]:
    """Python writes NaN where pandas lacks a text or a list."""
    types = _types(values)
    if float not in types or types <= {int, float}:
        return values
    return [None if value != value else value for value in values]


def _as_json(values: list[Any]) -> Cells:
    return from_texts([None if value is None else json_text(value) for value in values]).cast(JSON)


def _values(cells: Cells) -> list[Any]:
    if cells.type == JSON:
        return [text and RawJson(text) for text in to_texts(cells)]
    return to_texts(cells) if is_text(cells.type) else list(cells.to_pylist())


def _few_rows(table: pa.Table) -> list[slice]:
    """As text with its key, a cell takes ten times the memory."""
    return arrays.blocks(len(table), table.num_columns)


def _with_numbers_as_typed(store: JsonRows, names: list[str]) -> Callable[[int], Cells]:
    """Reading made floats of numbers. Where those could lose something, they are read again."""
    parts = arrays.uneven_blocks(np.fromiter(map(len, store.texts), int), BLOCK_CHARACTERS)
    blocks = [store.texts[part] for part in parts]
    is_long = any(may_hold_long_numbers(from_texts(texts)) for texts in blocks)
    pieces: dict[int, list[Cells]] = {
        position: []
        for position, cells in enumerate(store.cells.columns)
        if position in store.mixed
        or cells.type == JSON
        or (is_long and "double" in str(cells.type))
    }
    for texts in blocks if pieces else ():
        records = list(map(load_as_typed, texts))
        for position, found in pieces.items():
            dump = _mixed_text if position in store.mixed else Style().dump
            found.append(from_texts([dump(record.get(names[position])) for record in records]))

    def cells(position: int) -> Cells:
        parsed = store.cells[position].combine_chunks()
        if position not in pieces:
            return parsed
        texts = pc.if_else(parsed.is_valid(), pa.concat_arrays(pieces[position]), None)
        return texts if position in store.mixed else texts.cast(JSON)

    return cells


def _mixed_text(value: Any) -> str:
    return value if isinstance(value, str) else json_text(value)


def made_records(table: pa.Table) -> list[str]:
    style = Style()
    columns = [
        [key + text for text in _json_texts(cells.combine_chunks())]
        for name, cells in zip(table.column_names, table.columns, strict=True)
        for key in [style.dump(name) + style.colon]
    ]
    return ["{" + style.comma.join(row) + "}" for row in zip(*columns, strict=True)]


def _json_texts(cells: Cells) -> list[str]:
    if pa.types.is_floating(cells.type):
        values = to_numbers(cells)
        cells = number_texts(np.where(np.isinf(values), np.nan, values))
    elif cells.type == JSON or pa.types.is_nested(cells.type):
        return ["null" if text is None else as_standard_json(text) for text in to_texts(cells)]
    elif not (is_number(cells.type) or cells.type == pa.bool_()):
        return list(map(Style().dump, to_texts(cells)))
    return [text or "null" for text in to_texts(cells)]


def _own_records(file: DataFile, part: RowBlock, weights: Floats | None) -> list[str]:
    records: TableRecords = file.records
    store: JsonRows = records.store
    texts, changes, style = store.texts[part.origins], Changes(file, part), store.style
    if len(rows := np.flatnonzero(changes.touched)):
        objects = [load_as_typed(text) for text in texts[rows]]
        for column, where, cells in changes.edits(store.cells.take(part.origins[rows]), rows):
            name = records.names[column]
            for row, value in zip(where.tolist(), _values(cells), strict=True):
                objects[row][name] = _like(objects[row].get(name), value)
        gone = set(records.names) - {records.names[column] for column in records.columns}
        kept = ({key: record[key] for key in record if key not in gone} for record in objects)
        texts[rows] = [style.dump(record) for record in kept]
    if weights is None:
        return list(texts)
    key = style.dump(weight_name(records.output_names)) + style.colon
    comma = f",\n{style.margin}{style.indent}" if style.indent else style.comma
    found = []
    for text, weight in zip(texts, weights[part.origins].tolist(), strict=True):
        body = text[:-1].rstrip()
        found.append(f"{body}{comma * (body != '{')}{key}{weight!r}{text[len(body) :]}")
    return found


def _like(old: Any, new: Any) -> Any:
    """Nested JSON takes the file's style. In a mixed column, what had no quotes gets none."""
    if isinstance(new, RawJson):
        return load_as_typed(new)
    was_bare = isinstance(old, RawJson | bool) and isinstance(new, str)
    is_value = was_bare and re.fullmatch(f"{JSON_NUMBER}|true|false", new)
    return RawJson(new) if is_value else new
