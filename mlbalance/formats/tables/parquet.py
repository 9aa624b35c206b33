"""Parquet. An output keeps the schema, and a large file's features can stay on disk."""

import base64
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mlbalance.columns.cells import JSON, Cells, plain_type, with_leaves
from mlbalance.columns.column import Column
from mlbalance.core.arrays import Floats, Ints, blocks
from mlbalance.core.dataset import Dataset
from mlbalance.core.files import COMPRESSORS, STREAM, display_name, open_bytes
from mlbalance.core.messages import data_error, quoted
from mlbalance.core.resampling import Resampling
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.row_blocks import row_blocks
from mlbalance.formats.tables import parquet_metadata
from mlbalance.formats.tables.conversion import as_table
from mlbalance.formats.tables.edits import (
    Changes,
    keep_labels,
    refuse_misread_lists,
    weight_name,
    with_room_for_weights,
)
from mlbalance.formats.tables.label_lookup import with_declared_types
from mlbalance.formats.tables.parquet_stream import (
    OnDisk,
    Parts,
    explained,
    load,
    opened,
    plain_batches,
)
from mlbalance.formats.tables.table import Table, repeated_name
from mlbalance.formats.tables.to_dataset import read_table

__all__ = ["convert", "keep_labels", "read", "write"]

MAGIC = b"PAR1"
LARGEST_LOADED = 1 << 25  # bytes in memory, where no feature is needed
BLOCK_BYTES = 1 << 23
LARGEST_BATCH = 1 << 26
SAMPLE_ROWS = 64
CODECS = {"SNAPPY", "GZIP", "BROTLI", "ZSTD", "LZ4"}


@dataclass(frozen=True, eq=False)
class InMemory:
    cells: pa.Table

    def column(self, name: str) -> pa.ChunkedArray:
        return self.cells[name]

    def tables(self, rows: Ints, size: int) -> Iterator[pa.Table]:
        return (self.cells.take(rows[part]) for part in blocks(len(rows), 1, size))


@dataclass(frozen=True, eq=False)
class ParquetRows:
    rows: InMemory | OnDisk
    schema: pa.Schema
    compression: str
    row_bytes: int
    range_indexes: dict[int, Column]


def read(path: str, options: ReadOptions) -> DataFile:
    origin, parts = display_name(path), _parts(path)
    with explained(origin):
        schema, groups = _schema_and_groups(parts, origin)
        if (name := repeated_name(schema.names)) is not None:
            raise data_error(origin, f"the column name {quoted(name)} is repeated; rename one")
        if not (count := sum(group.num_rows for group in groups)):
            raise data_error(origin, "there are no rows; add some")
        first = next(filter(len, plain_batches(parts, SAMPLE_ROWS)))
        stored = sum(group.total_byte_size for group in groups) // count
        row_bytes = max(first.nbytes // len(first), stored, 1)
        codec = groups[0].column(0).compression
        rows: InMemory | OnDisk = OnDisk(parts, origin, max(BLOCK_BYTES // 4 // row_bytes, 1))
        is_loaded = (
            options.only_features is None
            or bool(options.merge_by)
            or row_bytes * count <= LARGEST_LOADED
        )
        if is_loaded:
            rows = InMemory(load(parts, max(LARGEST_BATCH // row_bytes, 1)))

        def cells(position: int) -> Cells:
            field = schema.field(position)
            return _one_array(rows.column(field.name), field)

        def first_rows(position: int) -> Cells:
            return _one_array(first[position], schema.field(position))

        indexes = parquet_metadata.range_indexes(schema, count)
        table = Table(
            origin,
            parquet_metadata.declared_columns(schema),
            count,
            cells,
            reload=lambda: cells,
            first_rows=None if is_loaded else first_rows,
            indexes=list(indexes.values()),
            class_names=parquet_metadata.class_names(schema),
        )
        store = ParquetRows(rows, schema, codec if codec in CODECS else "NONE", row_bytes, indexes)
        found = replace(read_table(table, store, path, options), check_output=refuse_misread_lists)
    if is_loaded:
        return found
    pa.default_memory_pool().release_unused()
    table = with_declared_types(table, options)
    batches = partial(
        _feature_batches, parts, table, found.records.features, max(BLOCK_BYTES // row_bytes, 1)
    )
    reread = cache(lambda: read(path, replace(options, only_features=None)))
    return replace(found, reread=reread, batches=batches)


def _feature_batches(
    parts: Parts, table: Table, features: list[Column], rows: int
) -> Iterator[Dataset]:
    """The features, some rows at a time. The first of them settle the columns' types."""
    columns = [
        replace(table.columns[own.position], position=place) for place, own in enumerate(features)
    ]
    options = ReadOptions(format="parquet", scored_labels=())
    with explained(table.origin):
        for batch in plain_batches(parts, rows, [column.name for column in columns]):
            cells = [batch[column.name].combine_chunks() for column in columns].__getitem__
            part = Table(table.origin, columns, len(batch), cells, lambda: cells)  # noqa: B023
            file = read_table(part, None, STREAM, options)
            options = replace(options, first_file_types=file.column_types(but=()))
            yield file.data


def convert(file: DataFile, format: str) -> DataFile:
    return as_table(file, format, lambda tables: _chunks(tables, "SNAPPY"))


def write(
    file: DataFile, resampling: Resampling, description: str, weights: Floats | None
) -> Iterator[bytes]:
    if weights is not None:
        file = with_room_for_weights(file)
    return _chunks(_own_tables(file, resampling, weights), file.records.store.compression)


def _parts(path: str) -> Parts:
    """As for Spark and Arrow, a name that starts with _ or . is no part of a folder."""
    if not Path(path).is_dir():
        return [_source(path)]
    found = [
        own for own in Path(path).rglob("*.parquet") if own.name[0] not in "._" and own.is_file()
    ]
    if not found or any(own.parent != Path(path) for own in found):
        remedy = "name a folder that has the parts of one table, and no folders of further parts"
        raise data_error(path, f"has no Parquet files, or has some in folders; {remedy}")
    # So that part-10 follows part-9.
    found.sort(key=lambda own: re.sub(r"\d+", lambda digits: digits[0].zfill(20), own.name))
    return [_source(str(own)) for own in found]


def _schema_and_groups(parts: Parts, origin: str) -> tuple[pa.Schema, list[Any]]:
    schema, groups = None, list[Any]()
    for part in parts:
        with opened(part) as file:
            schema = schema or file.schema_arrow
            if not file.schema_arrow.equals(schema):
                fault = f"has other columns or types than {parts[0]}"
                raise data_error(part, f"{fault}; keep only the parts of one table in {origin}")
            groups += map(file.metadata.row_group, range(file.num_row_groups))
    return schema, groups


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


def _one_array(cells: pa.ChunkedArray, stored: pa.Field) -> Cells:
    whole = cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()
    return whole.cast(JSON) if isinstance(stored.type, pa.JsonType) else whole


def _output_field(store: ParquetRows, field: pa.Field) -> pa.Field:
    """The input's own, unless its row groups have more categories together than it can number."""
    if not re.search(r"indices=u?int(8|16)", str(field.type)):
        return field
    try:
        store.rows.column(field.name).cast(field.type)
    except pa.ArrowInvalid:
        return field.with_type(plain_type(field.type))
    return field


def _own_tables(
    file: DataFile, resampling: Resampling, weights: Floats | None
) -> Iterator[pa.Table]:
    store: ParquetRows = file.records.store
    size = max(BLOCK_BYTES // store.row_bytes, 1)
    origins = chain(
        *(store.rows.tables(rows, size) for rows in (resampling.kept, resampling.source))
    )
    stored = [_output_field(store, store.schema.field(column)) for column in file.records.columns]
    rows_move = not np.array_equal(resampling.origins, np.arange(len(file.data)))
    for part in row_blocks(resampling, size):
        cells = next(origins)
        table = Changes(file, part).applied(cells, np.arange(len(cells)))
        # Dropping a label can change its column's type.
        fields = [
            field if new == cells.schema.field(field.name).type else field.with_type(new)
            for field, new in zip(stored, table.schema.types, strict=True)
        ]
        table = table.cast(pa.schema(fields, store.schema.metadata))
        if store.range_indexes and rows_move:
            for index in store.range_indexes.values():
                table = table.append_column(index.name, pc.take(index.cells, part.origins))
            metadata = parquet_metadata.with_stored_indexes(store.schema, store.range_indexes)
            table = table.replace_schema_metadata(metadata)
        if weights is not None:
            name = weight_name(file.records.output_names)
            table = table.append_column(name, pa.array(weights[part.origins]))
        yield table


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


def _chunks(tables: Iterable[pa.Table], compression: str) -> Iterator[bytes]:
    sink, rest = _Sink(), iter(tables)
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
