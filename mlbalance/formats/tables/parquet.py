"""Parquet. An output keeps the schema, and a large file's features can stay on disk."""

import base64
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mlbalance.columns.cells import is_list, is_number, plain_schema, plain_type, with_leaves
from mlbalance.columns.table import Table, repeated_name
from mlbalance.core.files import COMPRESSORS, STREAM, display_name, open_bytes
from mlbalance.core.messages import data_error, quoted
from mlbalance.formats.data_file import DataFile, OutputRows, Writer
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.reading import read_file
from mlbalance.formats.record import Record
from mlbalance.formats.tables import output, parquet_metadata
from mlbalance.formats.tables.parquet_features import FeaturesOnDisk
from mlbalance.formats.tables.parquet_stream import (
    ParquetFiles,
    TableOnDisk,
    chosen_rows,
    explained,
    load,
    opened,
    plain_batches,
    with_json_columns,
)
from mlbalance.formats.tables.to_dataset import TableRecords, to_data_file

MAGIC = b"PAR1"
RECORD = b"mlbalance"  # its key in the file's metadata
LARGEST_LOADED = 1 << 25  # bytes in memory, where no feature is needed
LARGEST_BATCH = 1 << 26
SAMPLE_ROWS = 64
LONG_LIST = 32  # numbers
CODECS = {"SNAPPY", "GZIP", "BROTLI", "ZSTD", "LZ4"}


class ParquetStyle(NamedTuple):
    schema: pa.Schema
    compression: str


class ParquetTable(NamedTuple):
    table: Table
    style: ParquetStyle
    options: ReadOptions  # with what its record says


def read(path: str, options: ReadOptions) -> DataFile:
    table, style, completed = read_table(path, options)
    with explained(table.origin):
        file = to_data_file(table, style, path, completed)
    if not isinstance(table, TableOnDisk):
        return file
    pa.default_memory_pool().release_unused()
    reread = cache(lambda: read_file(path, replace(options, only_features=None)))
    on_disk = FeaturesOnDisk(table, file.records.features, file.data.schema)
    return replace(file, reread=reread, data=file.data.with_parts(on_disk=on_disk))


def read_table(path: str, options: ReadOptions, has_record: bool = True) -> ParquetTable:
    origin, parts = display_name(path), _parts(path)
    with explained(origin):
        schema, groups = _schema_and_groups(parts, origin)
        record = _record(parts, origin) if has_record else None
        options = record.completing(options) if record else options
        if (name := repeated_name(schema.names)) is not None:
            raise data_error(origin, f"the column name {quoted(name)} is repeated; rename one")
        if not (rows := sum(group.num_rows for group in groups)):
            raise data_error(origin, "there are no rows; add some")
        head = next(filter(len, plain_batches(parts, SAMPLE_ROWS)))
        stored = sum(group.total_byte_size for group in groups) // rows
        row_bytes = max(head.nbytes // len(head), stored, 1)
        columns = parquet_metadata.declared_columns(schema)
        indexes = dict(parquet_metadata.range_indexes(schema, rows).values())
        needs_all = options.only_features is None or bool(options.merge_by)
        if needs_all or row_bytes * rows <= LARGEST_LOADED:
            cells = with_json_columns(load(parts, max(LARGEST_BATCH // row_bytes, 1)), schema)
            table = Table(cells, columns, origin, extras=indexes)
        else:
            size = {"rows": rows, "stored_bytes": row_bytes}
            sample = _with_other_lengths(head, parts, groups, row_bytes)
            table = TableOnDisk(
                sample, columns, origin, extras=indexes, parts=parts, schema=schema, **size
            )
    codec = groups[0].column(0).compression
    return ParquetTable(table, ParquetStyle(schema, codec if codec in CODECS else "NONE"), options)


def _with_other_lengths(
    head: pa.Table, parts: ParquetFiles, groups: list[Any], row_bytes: int
) -> pa.Table:
    """The first rows, and those that show whether a list of numbers has one length in all rows."""
    rows, size = sum(group.num_rows for group in groups), max(LARGEST_BATCH // row_bytes // 8, 1)
    items = Counter[str]()
    for chunk in (group.column(n) for group in groups for n in range(group.num_columns)):
        items[chunk.path_in_schema.rsplit(".", 2)[0]] += chunk.num_values
    telling = set[int]()
    for name, cells in zip(head.column_names, head.columns, strict=True):
        if not (is_list(cells.type) and is_number(cells.type.value_type)):
            continue
        lengths = set(pc.list_value_length(cells).drop_null().to_pylist())
        if len(lengths) == 1 and items[name] == rows * max(lengths) >= rows * LONG_LIST:
            continue  # an embedding, which is not worth reading for this
        start = 0
        for batch in plain_batches(parts, size, [name]) if len(lengths) < 2 else ():
            found = np.asarray(pc.list_value_length(batch[name]).fill_null(-1))
            for length in set(np.unique(found).tolist()) - lengths - {-1}:
                telling.add(start + int(np.argmax(found == length)))
                lengths.add(length)
            if len(lengths) > 1:
                break
            start += len(batch)
    more = chosen_rows(plain_batches(parts, size), np.array(sorted(telling))) if telling else ()
    return pa.concat_tables([head, *more]).combine_chunks()


def _parts(path: str) -> ParquetFiles:
    """As for Spark and Arrow, a name that starts with _ or . is no part of a folder."""
    if not Path(path).is_dir():
        return [_source(path)]
    found = [
        part
        for part in Path(path).rglob("*.parquet")
        if part.name[0] not in "._" and part.is_file()
    ]
    if not found or any(part.parent != Path(path) for part in found):
        remedy = "name a folder that has the parts of one table, and no folders of further parts"
        raise data_error(path, f"has no Parquet files, or has some in folders; {remedy}")
    # So that part-10 follows part-9.
    found.sort(key=lambda part: re.sub(r"\d+", lambda digits: digits[0].zfill(20), part.name))
    return [_source(str(part)) for part in found]


def _schema_and_groups(parts: ParquetFiles, origin: str) -> tuple[pa.Schema, list[Any]]:
    schema, groups = None, list[Any]()
    for part in parts:
        with opened(part) as file:
            schema = schema or _without_record(file.schema_arrow)
            if not file.schema_arrow.equals(schema):
                fault = f"has other columns or types than {parts[0]}"
                raise data_error(part, f"{fault}; keep only the parts of one table in {origin}")
            groups += map(file.metadata.row_group, range(file.num_row_groups))
    return schema, groups


def _without_record(schema: pa.Schema) -> pa.Schema:
    """Arrow shows it there if another tool has dropped Arrow's own schema."""
    others = {key: value for key, value in (schema.metadata or {}).items() if key != RECORD}
    return schema.with_metadata(others) if RECORD in (schema.metadata or {}) else schema


def _record(parts: ParquetFiles, origin: str) -> Record | None:
    """The first that fits. A folder has added rows if any of its parts has."""
    records = []
    for part in parts:
        with opened(part) as file:
            if text := (file.metadata.metadata or {}).get(RECORD):
                place = f"the record in the metadata of {part if isinstance(part, str) else origin}"
                if (record := Record.from_json(text, place)).fits(file.schema_arrow.names):
                    records.append(record)
    return max(records, key=lambda record: record.rows_added, default=None)


def _source(path: str) -> str | pa.Buffer:
    """Parquet is read from its end, so what comes through a pipe or a decompressor is held."""
    with open_bytes(path) as file:
        if (start := file.read(len(MAGIC))) != MAGIC:
            message = "is not a Parquet file" if start else "the file is empty"
            raise data_error(display_name(path), f"{message}; check it, and its suffix")
        name = Path(path)
        if path != STREAM and name.is_file() and name.suffix.lower() not in COMPRESSORS:
            return path
        return pa.py_buffer(start + file.read())


def writer(file: DataFile, format: str) -> Writer:
    if file.format != "parquet":
        return output.in_another_format(file, format, partial(_encode, "SNAPPY"))

    def encode(rows: OutputRows) -> Iterator[bytes]:
        rows_move = not np.array_equal(rows.resampling.origins, np.arange(len(file.data)))
        blocks = output.applied(file, rows)
        stored = _as_stored(file.records, blocks, rows_move, rows.weights is not None)
        return _encode(file.records.style.compression, stored, rows.record)

    # A range index becomes a column only if rows move.
    return output.in_own_format(file, encode, optional_columns=list(file.records.table.extras))


def _as_stored(
    records: TableRecords, blocks: Iterator[output.Block], rows_move: bool, has_weights: bool
) -> Iterator[output.Block]:
    """With the input's types and metadata. If rows move, a range index becomes a column."""
    table, schema = records.table, records.style.schema
    indexes = parquet_metadata.range_indexes(schema, len(table)) if rows_move else {}
    metadata = parquet_metadata.with_stored_indexes(schema, indexes) if indexes else schema.metadata
    stored = {
        field.name: _output_field(table, position, field) for position, field in enumerate(schema)
    }
    type_of = {field.name: field.type for field in table.cells.schema}
    for block in blocks:
        # A copy, as a slice from beyond 2 GB cannot be cast to ordinary strings.
        copies = [pa.concat_arrays(column.chunks) for column in block.cells.columns]
        cells = pa.table(copies, block.cells.column_names)
        for name, ids in indexes.values():  # the weights stay last
            cells = cells.add_column(cells.num_columns - has_weights, name, ids.take(block.origins))
        # Dropping a label can change its column's type, and the weights are new.
        fields = [
            stored[field.name] if type_of.get(field.name) == field.type else field
            for field in cells.schema
        ]
        cells = cells.cast(plain_schema(cells.schema)).cast(pa.schema(fields, metadata))
        yield block._replace(cells=cells)


def _output_field(table: Table, position: int, field: pa.Field) -> pa.Field:
    """The input's own, unless its row groups have more categories together than it can number."""
    if re.search(r"indices=u?int(8|16)", str(field.type)):
        try:
            table[position].cast(field.type)
        except pa.ArrowInvalid:
            return field.with_type(plain_type(field.type))
    return field


class _Sink(io.RawIOBase):
    """Holds what the writer has made, until it is passed on."""

    def __init__(self) -> None:
        self.pieces: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.pieces.append(bytes(data))
        return len(data)

    def drain(self) -> list[bytes]:
        pieces, self.pieces = self.pieces, []
        return pieces


def _encode(
    compression: str, blocks: Iterator[output.Block], record: Record | None
) -> Iterator[bytes]:
    sink, rest = _Sink(), (block.cells for block in blocks)
    first = next(rest)
    schema = first.schema
    # Arrow cannot write string views within a struct. In Parquet they are plain strings anyway.
    writable = pa.schema([f.with_type(with_leaves(f.type, _without_view)) for f in schema])
    has_views = "_view" in str(schema.types)
    settings = {"compression": compression, "use_dictionary": _may_repeat(schema)}
    with pq.ParquetWriter(
        sink, writable if has_views else schema, store_schema=not has_views, **settings
    ) as writer:
        if has_views:
            declared = {b"ARROW:schema": base64.b64encode(schema.serialize())}
            writer.add_key_value_metadata({**(schema.metadata or {}), **declared})
        if record:  # outside Arrow's schema, which stays the input's
            writer.add_key_value_metadata({RECORD: record.as_json()})
        for table in chain([first], rest):
            writer.write_table(table.cast(writable) if has_views else table)
            yield from sink.drain()
    yield from sink.drain()


def _without_view(type_: pa.DataType) -> pa.DataType:
    return plain_type(type_) if type_ in (pa.string_view(), pa.binary_view()) else type_


def _may_repeat(schema: pa.Schema) -> list[str]:
    """All columns but embeddings, for which a dictionary costs time and room in every row group."""
    empty = io.BytesIO()
    pq.write_metadata(schema, empty)
    return [
        column.path
        for column in pq.read_metadata(empty).schema
        if not (column.max_repetition_level and column.physical_type in ("FLOAT", "DOUBLE"))
    ]
