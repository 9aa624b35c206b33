"""Between Arrow's arrays and numbers or text."""

import base64
import json
import re
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from mlbalance.core.arrays import EXACT_INTEGERS, Bools, Floats, Ints, Texts, blocks

Cells: TypeAlias = pa.Array
TEXT = pa.large_string()
JSON = pa.json_(TEXT)

HALF_CHARACTER = re.compile("[\ud800-\udfff]")  # JSON can escape one, but UTF-8 cannot


def is_text(type_: pa.DataType) -> bool:
    return type_ in (pa.string(), TEXT, pa.string_view())


def is_list(type_: pa.DataType) -> bool:
    return isinstance(type_, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def is_number(type_: pa.DataType) -> bool:
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal
    return any(is_kind(type_) for is_kind in kinds)


def decoded(cells: Cells) -> Cells:
    """Without the dictionary in which pandas and polars store categories."""
    return cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells


def from_texts(texts: Sequence[str | None] | Texts) -> Cells:
    try:
        return pa.array(texts, TEXT)
    except UnicodeError:
        return pa.array([text and HALF_CHARACTER.sub("\ufffd", text) for text in texts], TEXT)


def from_objects(values: list[Any]) -> Cells:
    """A DataFrame's Python objects: lists of numbers as such, others nested as JSON, or as text."""
    if all(isinstance(value, Hashable) for value in values):
        texts = from_texts([None if value is None else str(value) for value in values])
        if set(map(type, values)) - {type(None)} in ({bool}, {int}, {float}, {bytes}):
            with suppress(
                OverflowError
            ):  # as a dictionary they are categories, and keep their type
                return pa.array(values).dictionary_encode()
        return texts
    if all(isinstance(value, list | tuple | np.ndarray | None) for value in values):
        with suppress(ValueError, TypeError, OverflowError, pa.ArrowNotImplementedError):
            item = (lists := pa.array(values)).type.value_type
            if pa.types.is_integer(item) or pa.types.is_floating(item):
                return lists
    return from_texts([None if value is None else json_text(value) for value in values]).cast(JSON)


def to_texts(cells: Cells) -> list[Any]:
    """Each cell as a str, or None if it is null."""
    return list(as_text(cells).to_pylist())


def as_text(cells: Cells) -> Cells:
    """Cells of any type as a CSV file would hold them: nested ones as JSON, and bytes in Base64."""
    cells = decoded(cells)
    type_ = cells.type
    if isinstance(type_, pa.JsonType):
        return cells.storage.cast(TEXT)
    if pa.types.is_floating(type_):
        return number_texts(to_numbers(cells))
    if pa.types.is_decimal(type_):  # Arrow would write 0E-10
        return from_texts([None if cell is None else f"{cell:f}" for cell in cells.to_pylist()])
    if pa.types.is_nested(type_):
        cells = cells.cast(with_leaves(type_, _text_if_beyond_python))
        return from_texts([None if cell is None else json_text(cell) for cell in cells.to_pylist()])
    if "binary" in str(type_) or isinstance(type_, pa.BaseExtensionType):
        return from_texts([None if cell is None else _scalar(cell) for cell in cells.to_pylist()])
    return cells.cast(TEXT)


def _text_if_beyond_python(type_: pa.DataType) -> pa.DataType:
    """Python's own times end at microseconds, and with the year 9999."""
    return TEXT if pa.types.is_temporal(type_) else type_


def with_leaves(type_: pa.DataType, change: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    """The type, with a change made to all that its lists, structs and maps hold."""

    def changed(field: pa.Field) -> pa.Field:
        return field.with_type(with_leaves(field.type, change))

    if pa.types.is_struct(type_):
        return pa.struct(map(changed, type_))
    if pa.types.is_map(type_):
        return pa.map_(changed(type_.key_field), changed(type_.item_field), type_.keys_sorted)
    if pa.types.is_fixed_size_list(type_):
        return pa.list_(changed(type_.value_field), type_.list_size)
    return pa.large_list(changed(type_.value_field)) if is_list(type_) else change(type_)


def plain_type(type_: pa.DataType) -> pa.DataType:
    """A type for the same values from which Arrow can take rows, and whose chunks it can join.

    It cannot with string views, with over 2 GB of ordinary strings, or with dictionaries that
    together outgrow their indices.
    """

    def plain(leaf: pa.DataType) -> pa.DataType:
        if isinstance(leaf, pa.BaseExtensionType) and not isinstance(leaf, pa.UuidType):
            return plain_type(leaf.storage_type)
        if pa.types.is_dictionary(leaf):
            return pa.dictionary(pa.int32(), plain(leaf.value_type), leaf.ordered)
        if leaf in (pa.binary(), pa.binary_view()):
            return pa.large_binary()
        return TEXT if is_text(leaf) else leaf

    return with_leaves(type_, plain)


def plain_schema(schema: pa.Schema) -> pa.Schema:
    return pa.schema([field.with_type(plain_type(field.type)) for field in schema])


def json_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=_scalar)


def _scalar(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.number | np.bool_):
        return value.tolist()
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)


def to_numbers(cells: Cells) -> Floats:
    """A null becomes NaN. Raises ArrowInvalid if some text is not a number."""
    if pa.types.is_decimal(cells.type):  # whose direct cast may miss the nearest float
        cells = cells.cast(TEXT)
    return np.asarray(cells.cast(pa.float64(), safe=False))


def number_texts(values: Floats) -> Cells:
    """The shortest text that gives each number back. NaN becomes null."""
    values = np.ascontiguousarray(values)
    text = orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
    cells = pc.split_pattern(pa.array([text], TEXT), ",").flatten()[: len(values)]
    if len(odd := np.flatnonzero(~np.isfinite(values))):
        cells = replaced(cells, odd, pa.array(values[odd], from_pandas=True).cast(TEXT))
    return cells


def whole_number_texts(values: Floats) -> Cells:
    if not (np.abs(values) >= EXACT_INTEGERS).any():
        return pa.array(values, from_pandas=True).cast(pa.int64()).cast(TEXT)
    # The float nearest to the largest integer of a type is too large for that type.
    inward = np.where(np.abs(values) >= EXACT_INTEGERS, np.nextafter(values, 0), values)
    return from_texts([None if np.isnan(value) else f"{value:.0f}" for value in inward])


def replaced(cells: Cells, rows: Ints, new: Cells) -> Cells:
    """The cells, with new ones of the same type in these rising rows."""
    if len(rows) in (0, len(cells)):
        return new if len(rows) else cells
    chosen = np.arange(len(cells))
    chosen[rows] = np.arange(len(cells), len(cells) + len(rows))
    return pa.concat_arrays([cells, new]).take(chosen)


def empty_as_null(texts: Cells) -> Cells:
    return pc.if_else(pc.equal(texts, ""), pa.scalar(None, texts.type), texts)


def joined(columns: Sequence[Cells | str], separator: str) -> Cells:
    """The texts of each row as one. A null counts as empty."""
    pieces = [pa.scalar(column, TEXT) if isinstance(column, str) else column for column in columns]
    return pc.binary_join_element_wise(*pieces, pa.scalar(separator, TEXT), null_handling="replace")


def distinct(cells: Cells) -> tuple[list[str], Ints]:
    """The different texts, with "" for a null or NaN, and which of them each row has."""
    cells = decoded(cells)
    if pa.types.is_floating(cells.type):
        cells = pa.array(to_numbers(cells), from_pandas=True)
    elif not (pa.types.is_integer(cells.type) or pa.types.is_boolean(cells.type)):
        cells = as_text(cells)
    found = cells.dictionary_encode("encode")
    return [text or "" for text in to_texts(found.dictionary)], np.asarray(found.indices)


def all_bytes(texts: Cells) -> bytes:
    """The texts one after another, with no Python object for each."""
    _, offsets, content = texts.buffers()
    starts = np.frombuffer(offsets, np.int64)[texts.offset :]
    return bytes(content[starts[0] : starts[len(texts)]]) if content else b""


def holds_any(texts: Cells, characters: str) -> bool:
    parts = (
        all_bytes(texts[rows])
        for rows in blocks(len(texts), texts.nbytes // (len(texts) + 1), 1 << 22)
    )
    return any(character.encode() in content for content in parts for character in characters)


def matches(texts: Cells, pattern: str) -> Bools:
    """Where a regular expression is found, whatever the case. It is not found in a null."""
    found = pc.match_substring_regex(texts.view(pa.large_binary()), pattern, ignore_case=True)
    return np.asarray(found.fill_null(False))
