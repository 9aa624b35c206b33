"""A new row is its source's cells, with new ones only where a feature has another value."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlbalance.columns.cells import (
    TEXT,
    Cells,
    is_list,
    is_number,
    joined,
    number_texts,
    whole_number_texts,
)
from mlbalance.columns.table import Column
from mlbalance.core.arrays import Floats, Ints
from mlbalance.core.schema import Kind


class Edit(NamedTuple):
    """New cells for some rising rows of one column."""

    position: int
    rows: Ints
    cells: Cells


def feature_edits(
    columns: Iterable[tuple[Column, Cells]], old: Floats, new: Floats
) -> Iterator[Edit]:
    """`old` and `new` are rows of X. A missing value keeps its source's cell."""
    is_changed, new = np.asfortranarray((new != old) & ~np.isnan(new)), np.asfortranarray(new)
    for column, cells in columns:
        rows = np.flatnonzero(is_changed[:, column.features].any(axis=1))
        if len(rows) and column.kind != Kind.PASSTHROUGH:
            values = new[:, column.features][rows]
            yield Edit(column.position, rows, _cells_for(column, cells, values))


def _cells_for(column: Column, cells: Cells, values: Floats) -> Cells:
    if column.example_rows is not None:
        return cells.take(column.example_rows[values[:, 0].astype(int)])
    if not column.length:
        return number_cells(column, values[:, 0], cells.type)
    starts = np.arange(len(values) + 1) * column.length
    if is_list(cells.type):
        items = number_cells(column, values.ravel(), cells.type.value_type)
        return pa.LargeListArray.from_arrays(starts, items).cast(cells.type)
    items = number_cells(column, values.ravel(), TEXT).fill_null("NaN")
    inside = pc.binary_join(pa.LargeListArray.from_arrays(starts, items), pa.scalar(", ", TEXT))
    return joined(["[", inside, "]"], "").cast(cells.type)


def number_cells(column: Column, values: Floats, type_: pa.DataType) -> Cells:
    if column.kind == Kind.INTEGER:
        texts = whole_number_texts(values)
        return (texts.cast(pa.int64()) if pa.types.is_duration(type_) else texts).cast(type_)
    if pa.types.is_decimal(type_):
        return pa.array(np.round(values, type_.scale), from_pandas=True).cast(type_)
    if is_number(type_):
        return pa.array(values, from_pandas=True).cast(type_)
    texts = number_texts(values)
    return (pc.replace_substring(texts, ".", ",") if column.decimal_comma else texts).cast(type_)
