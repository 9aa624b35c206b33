"""Any rows of a Parquet file, in any order, in memory that does not grow with the file."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mlbalance.columns.cells import JSON, Cells, plain_schema
from mlbalance.columns.table import Table, one_array, take_rows
from mlbalance.core.arrays import Ints
from mlbalance.core.messages import MLBalanceError, data_error

COLUMN_BATCH_ROWS = 1 << 18
READ_BUFFER = 1 << 16  # for each column; without one, Arrow loads a whole row group at once


ParquetFiles = Sequence[str | pa.Buffer]  # one file, or those of a folder


def opened(part: str | pa.Buffer) -> pq.ParquetFile:
    file = pa.OSFile(part) if isinstance(part, str) else pa.BufferReader(part)
    return pq.ParquetFile(file, buffer_size=READ_BUFFER, pre_buffer=False)


@contextmanager
def explained(origin: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
        reason = " ".join(str(error).split())
        message = f"cannot be read as Parquet ({reason}); check that the file is whole"
        raise data_error(origin, message) from None


def plain_batches(
    parts: ParquetFiles, rows: int, columns: list[str] | None = None
) -> Iterator[pa.Table]:
    """Arrow cannot read a nested column across row groups, or over 2 GB of one at a time."""
    plain = None
    for part in parts:
        with opened(part) as file:
            for group in range(file.num_row_groups):
                for batch in file.iter_batches(rows, [group], columns, use_threads=False):
                    plain = plain or plain_schema(batch.schema)
                    yield pa.table(batch if batch.schema == plain else batch.cast(plain))


def chosen_rows(batches: Iterator[pa.Table], rising: Ints) -> Iterator[pa.Table]:
    start = 0
    for cells in batches:
        low, high = np.searchsorted(rising, [start, start + len(cells)])
        if low < high:
            yield cells.take(rising[low:high] - start)
        if high == len(rising):
            return
        start += len(cells)


def load(parts: ParquetFiles, batch_rows: int, columns: list[str] | None = None) -> pa.Table:
    return pa.concat_tables(plain_batches(parts, batch_rows, columns)).combine_chunks()


def with_json_columns(cells: pa.Table, stored: pa.Schema) -> pa.Table:
    """`plain_schema` made strings of them."""
    is_json = {field.name: isinstance(field.type, pa.JsonType) for field in stored}
    fields = [field.with_type(JSON) if is_json[field.name] else field for field in cells.schema]
    return cells.cast(pa.schema(fields)) if any(is_json.values()) else cells


@dataclass(frozen=True, eq=False, kw_only=True)
class TableOnDisk(Table):
    """A column is loaded whenever it is asked for."""

    parts: ParquetFiles
    schema: pa.Schema  # as it is stored
    rows: int
    stored_bytes: int  # of a row

    is_loaded = False

    def __len__(self) -> int:
        return self.rows

    def __getitem__(self, position: int) -> Cells:
        cells = load(self.parts, COLUMN_BATCH_ROWS, [self.schema.names[position]])
        return one_array(with_json_columns(cells, self.schema)[0])

    @cached_property
    def row_bytes(self) -> int:
        return self.stored_bytes

    def in_blocks(self, rows: Ints, size: int) -> Iterator[pa.Table]:
        """These rows, so many at a time. The file is read once."""
        if (np.diff(rows) >= 0).all():
            return regrouped(self._pieces(rows, size), size)
        return self._shuffled(rows, size)

    def _pieces(self, rising: Ints, most: int) -> Iterator[pa.Table]:
        if not len(rising):
            return
        start = 0
        with explained(self.origin):
            for cells in plain_batches(self.parts, most // 4 + 1):
                low, high = np.searchsorted(rising, [start, start + len(cells)])
                for first in range(low, high, most):
                    yield take_rows(cells, rising[first : min(first + most, high)] - start)
                start += len(cells)

    def _shuffled(self, rows: Ints, size: int) -> Iterator[pa.Table]:
        """One pass deals the rows out to their blocks in a scratch file. Each is then sorted."""
        place = np.argsort(rows, kind="stable")  # in the output, of each row as it is read
        dealt: list[list[tuple[int, int, Ints]]] = [[] for _ in range(0, len(rows), size)]
        with _scratch_file() as scratch:
            done = 0
            for cells in regrouped(self._pieces(rows[place], size), size):
                places = place[done : (done := done + len(cells))]
                for block in np.unique(places // size):
                    rows_in = np.flatnonzero(places // size == block)
                    start = scratch.tell()
                    with pa.ipc.new_stream(scratch, cells.schema) as writer:
                        writer.write_table(cells.take(rows_in))
                    dealt[block].append((start, scratch.tell() - start, places[rows_in]))
            for pieces in dealt:
                tables = []
                for start, length, _ in pieces:
                    scratch.seek(start)
                    tables.append(pa.ipc.open_stream(scratch.read(length)).read_all())
                order = np.argsort(np.concatenate([places for _, _, places in pieces]))
                yield pa.concat_tables(tables).take(order)


@contextmanager
def _scratch_file() -> Iterator[IO[bytes]]:
    try:
        with tempfile.TemporaryFile() as file:
            yield file
    except OSError as error:
        message = f"cannot hold the new rows in {tempfile.gettempdir()}: {error.strerror}"
        raise MLBalanceError(f"{message}; set TMPDIR to a folder with room for them") from None


def regrouped(pieces: Iterator[pa.Table], size: int) -> Iterator[pa.Table]:
    held: list[pa.Table] = []
    for piece in pieces:
        held.append(piece)
        if sum(map(len, held)) >= size:
            whole = pa.concat_tables(held).combine_chunks()
            held = [whole[size:]]
            yield whole[:size]
    if sum(map(len, held)):
        yield pa.concat_tables(held).combine_chunks()
