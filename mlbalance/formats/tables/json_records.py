"""JSON's records as a table: a column for each key, typed where its values agree."""

import json
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlbalance.columns import number_text
from mlbalance.columns.cells import (
    JSON,
    TEXT,
    Cells,
    from_texts,
    json_text,
    matches,
    to_texts,
)
from mlbalance.columns.table import Column, Table, repeated_name
from mlbalance.core.arrays import blocks
from mlbalance.core.memory import return_freed_memory
from mlbalance.core.messages import data_error
from mlbalance.core.schema import Kind

MOST_ABSENT = 50_000_000  # cells, as each takes memory though the file leaves it out
CHARACTERS_AT_ONCE = 1 << 20
DEEPEST = 100  # lists and objects within each other
LIST_KEY = "scores"  # in a file of scores a record may be a list, and counts as having this key

_SPACE, _COLON = re.compile(r"\s*"), re.compile(r"\s*:\s*")
_BETWEEN_ITEMS = re.compile(r"\s*(,\s*|(?=\])|\Z)")
_decode = json.JSONDecoder().raw_decode
_key_text = lru_cache(1 << 16)(json_text)
_NO_RECORDS = "the file has no records; add some"

KeyCells = dict[str, tuple[bool, Cells]]  # by key, what `_cells` gives


class JsonRecord(NamedTuple):
    line: int
    text: str
    values: dict[str, Any]


def table_of(records: Iterable[JsonRecord], origin: str) -> tuple[Table, Cells]:
    """Also the records' texts. Python's objects are large, so few are held at a time."""
    parts, texts, lines, present = list[KeyCells](), list[Cells](), array("q"), 0
    keys: dict[str, None] = {}
    for batch in _batches(records):
        parts.append(_columns([record.values for record in batch], origin))
        texts.append(from_texts([record.text for record in batch]))
        lines.extend(record.line for record in batch)
        present += sum(len(record.values) for record in batch)
        keys |= dict.fromkeys(parts[-1])
        _check_keys(len(keys), len(lines), present, origin)
    if not keys:
        raise data_error(origin, _NO_RECORDS)
    sizes = list(map(len, texts))
    return_freed_memory()
    whole = pa.concat_arrays(texts)
    texts.clear()
    return_freed_memory()
    columns = _stacked(parts, sizes, list(keys), whole, origin)
    table = replace(_table(columns, origin), lines=np.array(lines))
    return _with_digits_as_typed(table, whole), whole


def _batches(records: Iterable[JsonRecord]) -> Iterator[list[JsonRecord]]:
    batch, characters = [], 0
    for record in records:
        batch.append(record)
        if (characters := characters + len(record.text)) > CHARACTERS_AT_ONCE:
            yield batch
            batch, characters = [], 0
    yield from [batch] if batch else []


def _stacked(
    parts: list[KeyCells], sizes: list[int], keys: list[str], texts: Cells, origin: str
) -> KeyCells:
    """Empties the parts. A key whose type differs between them is read again, from all records."""
    typed: KeyCells = {}
    for key in keys:
        pieces = [part.pop(key, (False, pa.nulls(n))) for part, n in zip(parts, sizes, strict=True)]
        filled = [(untyped, c.type) for untyped, c in pieces if c.null_count < len(c)]
        if len(types := set(filled) or {(False, TEXT)}) == 1:
            untyped, type_ = types.pop()
            cells = [c if c.type == type_ else pa.nulls(len(c), type_) for _, c in pieces]
            typed[key] = untyped, pa.concat_arrays(cells)
    if mixed := [key for key in keys if key not in typed]:
        values = (
            {key: record.get(key) for key in mixed} for record in map(json.loads, _each(texts))
        )
        typed |= _columns(values, origin)
    return {key: typed[key] for key in keys}


def _each(texts: Cells) -> Iterator[str]:
    return (text for part in blocks(len(texts), 1, 1024) for text in to_texts(texts[part]))


def records_in(
    text: str, origin: str, is_array: bool, may_be_lists: bool, first_line: int = 1
) -> Iterator[JsonRecord]:
    """`json.loads` would give no line for a record, and takes no run of indented ones."""
    decode = json.JSONDecoder(object_pairs_hook=_unique_keys).raw_decode
    start = _SPACE.match(text, text.index("[") + 1 if is_array else 0).end()  # type: ignore[union-attr]
    line = first_line + text.count("\n", 0, start)
    while start < len(text) and not (is_array and text[start] == "]"):
        if text[start] != "{" and not (text[start] == "[" and may_be_lists):
            example = '{"text": ..., "labels": [...]}'
            raise data_error(origin, f"expected a record such as {example}", line)
        with explained(origin, line, first_line):
            values, end = decode(text, start)
            if end - start > 2 * DEEPEST and _is_too_deep(text[start:end], values):
                raise RecursionError
        if isinstance(values, list):
            yield JsonRecord(line, f'{{"{LIST_KEY}": {text[start:end]}}}', {LIST_KEY: values})
        else:
            yield JsonRecord(line, text[start:end], values)
        if not (gap := (_BETWEEN_ITEMS if is_array else _SPACE).match(text, end)):
            raise data_error(origin, "expected a comma after the record that starts here", line)
        line, start = line + text.count("\n", start, gap.end()), gap.end()
    if is_array and start == len(text):
        raise data_error(origin, "the array has no closing ]; check that the file is whole", line)
    if text[start + 1 :].strip():
        raise data_error(origin, "text follows the array's closing ]; put all records in one", line)


@contextmanager
def explained(origin: str, line: int | None = None, first_line: int = 1) -> Iterator[None]:
    """The errors of parsing a value on this `line`, of a text from `first_line` on, as ours."""
    try:
        yield
    except json.JSONDecodeError as error:
        fault = f"{error.msg.removesuffix(' at').removesuffix(' starting')} (column {error.colno})"
        message = f"malformed JSON: {fault}; correct it, or check that the file is whole"
        raise data_error(origin, message, first_line - 1 + error.lineno) from None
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


def json_table(records: Iterable[Mapping[str, Any]], origin: str) -> Table:
    if not (columns := _columns(records, origin)):
        raise data_error(origin, _NO_RECORDS)
    return _table(columns, origin)


def _columns(records: Iterable[Mapping[str, Any]], origin: str) -> KeyCells:
    """A column for each key, which is null where a record lacks it."""
    values: dict[str, list[Any]] = defaultdict(list)
    rows = present = 0
    for rows, record in enumerate(records, 1):
        for key, value in record.items():
            if len(column := values[key]) < rows - 1:
                column += [None] * (rows - 1 - len(column))
            column.append(value)
        present += len(record)
        _check_keys(len(values), rows, present, origin)
    columns = ((name, values.pop(name)) for name in list(values))
    return {name: _cells(c + [None] * (rows - len(c))) for name, c in columns}


def _check_keys(keys: int, rows: int, present: int, origin: str) -> None:
    if keys * rows > 2 * present + MOST_ABSENT:
        message = "the records have more different keys than the limit allows"
        raise data_error(origin, f"{message}; save sparse data as LIBSVM or ARFF")


def _table(typed: KeyCells, origin: str) -> Table:
    columns = [Column(name, place, typed[name][0]) for place, name in enumerate(typed)]
    cells = pa.table([cells for _, cells in typed.values()], to_texts(from_texts(list(typed))))
    return Table(cells, columns, origin)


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
    has_long = any(
        "double" in str(cells.type) or cells.type == JSON for cells in table.cells.columns
    )
    has_long = has_long and number_text.may_hold_long_numbers(records)
    suspects = [
        column
        for column in table.columns
        if column.untyped
        or (has_long and re.search("double|json", str(table[column.position].type)))
    ]
    texts: dict[str, list[str | None]] = {column.name: [] for column in suspects}
    for members in map(members_of, _each(records)) if suspects else ():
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
