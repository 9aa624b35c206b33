"""The features of a large Parquet file, some rows at a time, with the types that all rows show."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import pyarrow as pa

from mlbalance.columns.cells import is_list, is_number, is_text
from mlbalance.columns.inference import describe, different_texts, infer_type, look_like_categories
from mlbalance.columns.non_features import LONGEST_CATEGORY, may_name_ids, most_categories
from mlbalance.columns.table import Column, Table, one_array
from mlbalance.core.arrays import Ints
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.schema import Kind, Schema
from mlbalance.data.dataset import Dataset
from mlbalance.formats.tables import output
from mlbalance.formats.tables.parquet_stream import (
    TableOnDisk,
    chosen_rows,
    explained,
    plain_batches,
    regrouped,
    with_json_columns,
)

MOST_GAIN = 64


@dataclass(frozen=True, eq=False)
class FeaturesOnDisk:
    table: TableOnDisk
    columns: list[Column]  # both as the first rows suggest
    first_schema: Schema

    @cached_property
    def schema(self) -> Schema:
        kinds = self.first_schema.kinds.copy()
        for column in self._typed:
            kinds[column.features] = column.kind
        categories = {c.name: list(c.categories) for c in self._typed if c.kind == Kind.NOMINAL}
        return replace(self.first_schema, kinds=kinds, categories=categories)

    def batches(self, names: Collection[str] | None, rows: Ints | None) -> Iterator[Dataset]:
        """A name may also be one of an embedding's numbers, e[0], or a path, data.text."""
        chosen = [
            replace(column, declared=None if column.length else _declared(column.kind))
            for column in self._typed
            if names is None or _is_named(column, names)
        ]
        if not chosen:
            count = len(self.table) if rows is None else len(rows)
            yield _dataset(Table(pa.table({"": pa.nulls(count)}), []))
            return
        columns = [replace(column, position=place) for place, column in enumerate(chosen)]
        for cells in self._cells(chosen, rows):
            cells = with_json_columns(cells, self.table.schema)
            yield _dataset(Table(cells, columns, self.table.origin))

    @cached_property
    def _typed(self) -> list[Column]:
        return list(map(self._as_in_whole_file, self.columns))

    def _as_in_whole_file(self, column: Column) -> Column:
        head = self.table.sample(column.position)
        is_ours = self.first_schema.kinds[column.first_feature] != column.kind
        if is_ours:  # the rows' weights
            return replace(column, kind=Kind.PASSTHROUGH)
        if column.declared == Kind.PASSTHROUGH or is_list(head.type):
            return column
        if column.declared is None and is_text(head.type):
            return self._text_column(column)
        is_plain_number = column.holds_numbers and not may_name_ids(column.name)
        is_plain_number &= head.type not in (pa.int64(), pa.uint64())  # which may be too long
        is_category = pa.types.is_dictionary(head.type) or head.type == pa.bool_()
        if is_plain_number or not (is_number(head.type) or is_category or column.declared):
            return column
        with explained(self.table.origin):
            return infer_type(column, self.table[column.position]).column

    def _text_column(self, column: Column) -> Column:
        """It is read only until its different values are too many or too long for a category."""
        rows, seen = len(self.table), None
        for cells in self._cells([column], None):
            texts = one_array(cells[0]).unique()
            texts = texts if seen is None else pa.concat_arrays([seen, texts.cast(seen.type)])
            seen = different_texts(texts, most_categories(rows))
            if seen is None or seen.nbytes > 2 * LONGEST_CATEGORY * most_categories(rows):
                return replace(column, kind=Kind.PASSTHROUGH, categories=())
        if seen is None or not look_like_categories(column.name, seen, rows):
            return replace(column, kind=Kind.PASSTHROUGH, categories=())
        return replace(column, kind=Kind.NOMINAL, categories=tuple(sorted(seen.to_pylist())))

    def _cells(self, columns: list[Column], rows: Ints | None) -> Iterator[pa.Table]:
        head = self.table.cells
        own_bytes = sum(head[column.position].nbytes for column in columns) + 1
        row_bytes = self.table.row_bytes * own_bytes / (head.nbytes + 1)
        # The first rows may be the shortest, so a narrow column gets only so many rows more.
        size = int(output.BLOCK_BYTES / max(row_bytes, self.table.row_bytes / MOST_GAIN, 8)) + 1
        names = [self.table.schema.names[column.position] for column in columns]
        with explained(self.table.origin):
            if rows is None:
                yield from filter(len, plain_batches(self.table.parts, size, names))
            else:
                batches = plain_batches(self.table.parts, min(size, int(rows[-1]) + 1), names)
                yield from regrouped(chosen_rows(batches, rows), size)


def _declared(kind: Kind) -> Kind:
    return Kind.NUMERIC if kind == Kind.INTEGER else kind


def _is_named(column: Column, names: Collection[str]) -> bool:
    if column.kind == Kind.PASSTHROUGH and column.name not in names:
        return any(name.startswith(f"{column.name}.") for name in names)
    return any(name in names for name in column.feature_names)


def _dataset(table: Table) -> Dataset:
    features = describe(table, table.columns)
    labels = LabelMatrix.empty((len(table), 0))
    return Dataset.of(
        features.X, labels, features.schema, texts=features.texts, origin=table.origin
    )
