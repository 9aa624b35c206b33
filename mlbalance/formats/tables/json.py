"""JSON Lines, and one JSON array. Either may have either suffix.

Each record's text is kept beside the table, so that absent keys stay absent and 1.50 stays 1.50.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import orjson
import pyarrow as pa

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
from mlbalance.columns.table import one_array
from mlbalance.core.files import LONGEST_JSON_LINE, display_name, read_lines
from mlbalance.core.messages import data_error
from mlbalance.core.progress import track
from mlbalance.formats.data_file import DataFile, Writer
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.tables import output
from mlbalance.formats.tables.json_records import (
    JsonRecord,
    members_of,
    object_of,
    records_in,
    table_of,
)
from mlbalance.formats.tables.to_dataset import TableRecords, to_data_file

LINES_AT_ONCE = 256


class JsonStyle(NamedTuple):
    texts: Cells  # of the records
    is_array: bool


def read(path: str, options: ReadOptions) -> DataFile:
    origin, lines = display_name(path), read_lines(path, options.encoding, LONGEST_JSON_LINE)
    is_array = next(filter(None, (line.lstrip()[:1] for line in lines)), "") == "["
    records = track(_records(lines, origin, is_array), "Reading", None)
    table, texts = table_of(records, origin)
    is_task = "data" in table.names and "annotations" in table.names  # of Label Studio
    if len(table) == 1 and not is_task and _is_wrapper(json.loads(texts[0].as_py())):
        remedy = "save the records as one array, or one on each line (in pandas, orient='records')"
        raise data_error(origin, f"the file is a single object; {remedy}")
    return to_data_file(table, JsonStyle(texts, is_array), path, options)


def _records(lines: list[str], origin: str, is_array: bool) -> Iterator[JsonRecord]:
    """Some lines at a time, which are used up. A } and then a { on the next line part records."""
    lines.reverse()
    first_line = 1
    while lines:
        piece = [
            lines.pop() for _ in range(len(lines) if is_array else min(LINES_AT_ONCE, len(lines)))
        ]
        while lines and not (lines[-1].startswith("{") and piece[-1].rstrip().endswith("}")):
            piece.append(lines.pop())
        text = "".join(piece)
        del piece
        yield from records_in(text, origin, is_array, may_be_lists=False, first_line=first_line)
        first_line += text.count("\n")


def _is_wrapper(record: dict[str, Any]) -> bool:
    """Whether it holds the table, as {"data": [...]} and pandas' orient='columns' do."""
    lists = (value for value in record.values() if isinstance(value, list) and value)
    has_records = any(isinstance(items[0], dict | list) for items in lists)
    return has_records or all(isinstance(value, dict | list) for value in record.values())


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
