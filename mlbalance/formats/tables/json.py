"""JSON Lines, and one JSON array. Either may have either suffix.

Each record's text is kept beside the table, so that absent keys stay absent and 1.50 stays 1.50.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from mlbalance.columns import number_text
from mlbalance.columns.cells import (
    JSON,
    Cells,
    as_text,
    from_texts,
    is_number,
    joined,
    json_text,
    matches,
    to_texts,
)
from mlbalance.columns.table import Column, Table, one_array, repeated_name
from mlbalance.core.files import display_name, read_text
from mlbalance.core.messages import data_error
from mlbalance.core.progress import track
from mlbalance.core.schema import Kind
from mlbalance.formats.data_file import DataFile, Writer
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.tables import output
from mlbalance.formats.tables.to_dataset import TableRecords, to_data_file

MOST_ABSENT = 50_000_000  # cells, as each takes memory though the file leaves it out
DEEPEST = 100  # lists and objects within each other
LIST_KEY = "scores"  # in a file of scores a record may be a list, and counts as having this key

_SPACE, _COLON = re.compile(r"\s*"), re.compile(r"\s*:\s*")
_BETWEEN_ITEMS = re.compile(r"\s*(,\s*|(?=\])|\Z)")
_decode = json.JSONDecoder().raw_decode
_key_text = lru_cache(1 << 16)(json_text)


class Record(NamedTuple):
    line: int
    text: str
    values: dict[str, Any]


class JsonStyle(NamedTuple):
    texts: Cells  # of the records
    is_array: bool


def read(path: str, options: ReadOptions) -> DataFile:
    origin, text = display_name(path), read_text(path, options.encoding)
    is_array = text.lstrip()[:1] == "["
    records = track(records_in(text, origin, is_array, may_be_lists=False), "Reading", None)
    del text  # which is freed once its records have been read
    table, texts = table_of(records, origin)
    is_task = "data" in table.names and "annotations" in table.names  # of Label Studio
    if len(table) == 1 and not is_task and _is_wrapper(json.loads(texts[0].as_py())):
        remedy = "save the records as one array, or one on each line (in pandas, orient='records')"
        raise data_error(origin, f"the file is a single object; {remedy}")
    return to_data_file(table, JsonStyle(texts, is_array), path, options)


def table_of(records: Iterable[Record], origin: str) -> tuple[Table, Cells]:
    """Also the records' texts."""
    texts, lines = [], []

    def values() -> Iterator[dict[str, Any]]:
        for record in records:
            texts.append(record.text)
            lines.append(record.line)
            yield record.values

    table = replace(json_table(values(), origin), lines=np.array(lines))
    as_cells = from_texts(texts)
    texts.clear()
    return _with_digits_as_typed(table, as_cells), as_cells


def records_in(text: str, origin: str, is_array: bool, may_be_lists: bool) -> Iterator[Record]:
    """`json.loads` would give no line for a record, and takes no run of indented ones."""
    decode = json.JSONDecoder(object_pairs_hook=_unique_keys).raw_decode
    start = _SPACE.match(text, text.index("[") + 1 if is_array else 0).end()  # type: ignore[union-attr]
    line = 1 + text.count("\n", 0, start)
    while start < len(text) and not (is_array and text[start] == "]"):
        if text[start] != "{" and not (text[start] == "[" and may_be_lists):
            example = '{"text": ..., "labels": [...]}'
            raise data_error(origin, f"expected a record such as {example}", line)
        with explained(origin, line):
            values, end = decode(text, start)
            if end - start > 2 * DEEPEST and _is_too_deep(text[start:end], values):
                raise RecursionError
        if isinstance(values, list):
            yield Record(line, f'{{"{LIST_KEY}": {text[start:end]}}}', {LIST_KEY: values})
        else:
            yield Record(line, text[start:end], values)
        if not (gap := (_BETWEEN_ITEMS if is_array else _SPACE).match(text, end)):
            raise data_error(origin, "expected a comma after the record that starts here", line)
        line, start = line + text.count("\n", start, gap.end()), gap.end()
    if is_array and start == len(text):
        raise data_error(origin, "the array has no closing ]; check that the file is whole", line)
    if text[start + 1 :].strip():
        raise data_error(origin, "text follows the array's closing ]; put all records in one", line)


@contextmanager
def explained(origin: str, line: int | None = None) -> Iterator[None]:
    """The errors of parsing JSON that starts on this line, as ours."""
    try:
        yield
    except json.JSONDecodeError as error:
        fault = f"{error.msg.removesuffix(' at').removesuffix(' starting')} (column {error.colno})"
        message = f"malformed JSON: {fault}; correct it, or check that the file is whole"
        raise data_error(origin, message, error.lineno) from None
    except KeyError as error:
        raise data_error(origin, f"the key {error} is repeated; rename one", line) from None
    except RecursionError:
        raise data_error(origin, "values are nested too deeply; flatten them", line) from None
    except ValueError:
        raise data_error(origin, "a number has over 4,300 digits; put it in quotes", line) from None


def _is_too_deep(text: str, value: Any) -> bool:
    """Python's parser goes deeper than what must later walk through the value."""
    if text.count("[") + text.count("{") <= DEEPEST:
        return False
    level = [value]
    for _ in range(DEEPEST):
        items = (each.values() if isinstance(each, dict) else each for each in level)
        level = [item for item in chain.from_iterable(items) if isinstance(item, list | dict)]
    return bool(level)


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values = dict(pairs)
    if len(values) < len(pairs):
        raise KeyError(repeated_name([key for key, _ in pairs]))
    return values


def members_of(record: str) -> dict[str, str]:
    """An object's keys, each with its value's text."""
    members, end = {}, 0
    while (quote := record.find('"', end)) >= 0:
        key, end = _decode(record, quote)
        start = _COLON.match(record, end).end()  # type: ignore[union-attr]
        end = _decode(record, start)[1]
        members[key] = record[start:end]
    return members


def object_of(members: dict[str, str]) -> str:
    return "{" + ", ".join(f"{_key_text(key)}: {text}" for key, text in members.items()) + "}"


def _is_wrapper(record: dict[str, Any]) -> bool:
    """Whether it holds the table, as {"data": [...]} and pandas' orient='columns' do."""
    lists = (value for value in record.values() if isinstance(value, list) and value)
    has_records = any(isinstance(items[0], dict | list) for items in lists)
    return has_records or all(isinstance(value, dict | list) for value in record.values())


def json_table(records: Iterable[dict[str, Any]], origin: str) -> Table:
    """A column for each key, which is null where a record lacks it."""
    values: dict[str, list[Any]] = defaultdict(list)
    rows = present = 0
    for rows, record in enumerate(records, 1):
        for key, value in record.items():
            if len(column := values[key]) < rows - 1:
                column += [None] * (rows - 1 - len(column))
            column.append(value)
        present += len(record)
        if len(values) * rows > 2 * present + MOST_ABSENT:
            message = "the records have more different keys than the limit allows"
            raise data_error(origin, f"{message}; save sparse data as LIBSVM or ARFF")
    if not values:
        raise data_error(origin, "the file has no records; add some")
    columns, cells = [], []
    for position, name in enumerate(list(values)):
        column = values.pop(name)
        untyped, column_cells = _cells(column + [None] * (rows - len(column)))
        columns.append(Column(name, position, untyped))
        cells.append(column_cells)
    return Table(pa.table(cells, to_texts(from_texts([c.name for c in columns]))), columns, origin)


def _cells(values: list[Any]) -> tuple[bool, Cells]:
    """Whether strings stand beside numbers, as in CSV; and the cells, typed if the values agree."""
    types = _types(values)
    if float in types and not types <= {int, float}:
        # Python writes NaN where pandas lacks a text or a list.
        values = [None if value != value else value for value in values]
        types = _types(values)
    if types <= {str} or (str in types and not types & {list, dict}):
        texts = [
            value if value is None or type(value) is str else json_text(value) for value in values
        ]
        return len(types) > 1, from_texts(texts)
    if types == {list}:
        types = _types(chain.from_iterable(filter(None, values)))
    if types <= {int, float} or types in ({bool}, {str}):
        with suppress(ValueError, OverflowError):  # an integer too long for 64 bits, or for a float
            return False, pa.array(values)
    return False, from_texts(
        [None if value is None else json_text(value) for value in values]
    ).cast(JSON)


def _types(values: Iterable[Any]) -> set[type]:
    return set(map(type, values)) - {type(None)}


def _with_digits_as_typed(table: Table, records: Cells) -> Table:
    """Parsing made floats of numbers. Where that may have lost digits, their text is taken."""
    has_long = number_text.may_hold_long_numbers(records)
    suspects = [
        column
        for column in table.columns
        if column.untyped
        or (has_long and re.search("double|json", str(table[column.position].type)))
    ]
    texts: dict[str, list[str | None]] = {column.name: [] for column in suspects}
    for members in map(members_of, to_texts(records)) if suspects else ():
        for name, column_texts in texts.items():
            column_texts.append(members.get(name))
    cells, declared = table.cells, {}
    for column in suspects:
        parsed, typed = table[column.position], from_texts(texts[column.name])
        typed = pc.if_else(parsed.is_valid(), typed, None)
        if column.untyped:
            typed = pc.if_else(matches(typed, '^"'), parsed, typed)
        elif parsed.type == JSON:
            typed = typed.cast(JSON)
        elif number_text.too_long_for_floats(number_text.split_lists(typed).flatten()):
            is_number = (
                pa.types.is_floating(parsed.type)
                or len(pc.list_value_length(parsed).unique().drop_null()) == 1
            )
            declared[column.position] = Kind.NUMERIC if is_number else Kind.PASSTHROUGH
        else:
            continue
        cells = cells.set_column(column.position, cells.column_names[column.position], typed)
    return replace(table, cells=cells).declaring(declared)


def writer(file: DataFile, format: str) -> Writer:
    if file.format not in ("json", "jsonl"):
        encode = partial(_encode, format == "json", None)
        return output.in_another_format(file, format, lambda blocks, _: encode(blocks))
    is_array = format == "json" and (file.records.style.is_array or file.format != format)
    encode = partial(_encode, is_array, file.records)
    return output.in_own_format(
        file,
        lambda rows: encode(output.applied(file, rows)),
        optional_columns=output.with_gaps(file),
    )


def _encode(
    is_array: bool, source: TableRecords | None, blocks: Iterator[output.Block]
) -> Iterator[bytes]:
    for number, block in enumerate(blocks):
        records = new_records(block.cells) if source is None else _edited_records(block, source)
        if is_array:
            text = (",\n" if number else "[\n") + ",\n".join(records)
        else:  # a line break in JSON is never within a value
            text = "".join(re.sub(r"[\r\n]\s*", "", record) + "\n" for record in records)
        yield text.encode(errors="backslashreplace")  # which is JSON's way for half a character
    if is_array:
        yield b"\n]\n"


def new_records(cells: pa.Table) -> list[str]:
    members = [
        joined([f"{json_text(name)}: ", _json_texts(one_array(column))], "")
        for name, column in zip(cells.column_names, cells.columns, strict=True)
    ]
    return to_texts(joined(["{", joined(members, ", "), "}"], ""))


def _edited_records(block: output.Block, source: TableRecords) -> list[str]:
    """Only a record that has changed is taken apart."""
    records, names = to_texts(source.style.texts.take(block.origins)), set(block.cells.column_names)
    gone = {
        column.name
        for column, name in zip(source.table.columns, source.table.cells.column_names, strict=True)
        if name not in names
    }
    edits: dict[int, dict[str, str]] = {row: {} for row in range(len(records)) if gone}
    for name, rows in block.edited.items():
        texts = _json_texts(one_array(block.cells[name]).take(rows)).to_pylist()
        for row, text in zip(rows.tolist(), texts, strict=True):
            edits.setdefault(row, {})[name] = text
    for row, new in edits.items():
        members = {key: text for key, text in members_of(records[row]).items() if key not in gone}
        records[row] = object_of(members | {key: _like(members.get(key), new[key]) for key in new})
    return records


def _like(old: str | None, new: str) -> str:
    """Numbers that are held as text get no quotes where they had none."""
    if new[0] != '"' or old is None or old.startswith(('"', "null", "NaN")):
        return new
    return new[1:-1] if re.fullmatch(r'"([-+\d.e, \[\]]+|true|false)"', new) else new


def _json_texts(cells: Cells) -> Cells:
    texts = as_text(cells)
    if cells.type == JSON or pa.types.is_nested(cells.type):
        if cells.type != JSON or not matches(texts.drop_null(), number_text.JSON_NUMBER).all():
            texts = from_texts(
                [None if text is None else _as_standard_json(text) for text in to_texts(texts)]
            )
    elif not (is_number(cells.type) or cells.type == pa.bool_()):
        texts = from_texts([None if text is None else json_text(text) for text in to_texts(texts)])
    return texts.fill_null("null")


def _as_standard_json(text: str) -> str:
    """With null for Python's NaN and Infinity. What is no JSON becomes a string."""
    with suppress(ValueError):
        orjson.loads(text)  # which takes standard JSON alone
        return text
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return json_text(text)
    return re.sub(r'("(?:[^"\\]|\\.)*")|NaN|-?Infinity', lambda found: found[1] or "null", text)
