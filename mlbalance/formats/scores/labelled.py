"""What `predict` writes: a file of scores with labels in their place, and all else as it was."""

from collections.abc import Collection
from dataclasses import replace

from mlbalance.columns.inference import describe
from mlbalance.columns.table import Column, Table
from mlbalance.core.arrays import Ints
from mlbalance.core.schema import Kind
from mlbalance.data.dataset import Dataset
from mlbalance.formats.conversion import UNTYPED


def other_columns(table: Table, but: Collection[str], rows: Ints | None) -> Table:
    """Of all lines, or of these."""
    kept = [column for column in table.columns if column.name not in but]
    table = replace(table, columns=kept).without_other_cells()
    if rows is None:
        return table
    lines = None if table.lines is None else table.lines[rows]
    return replace(table, cells=table.cells.take(rows), lines=lines, extras={})


def beside(labelled: Dataset, others: Table, format: str) -> Dataset:
    """The labels with these columns as their features, to be written in this format."""
    if not others.columns:
        return labelled.with_parts(source=lambda: others)
    features = describe(others, others.columns)
    assert features.table is not None
    columns = [_as_typed(column, format) for column in features.table.columns]
    table = replace(features.table, columns=columns)
    names = labelled.schema.label_names
    # A column that may be numbers or codes is carried as text, as nothing here compares it.
    schema = replace(features.schema, unclear=features.schema.unclear if format in UNTYPED else ())
    schema = schema.with_labels(names, parents=labelled.parents)
    return labelled.with_parts(
        X=features.X, schema=schema, texts=features.texts, source=lambda: table
    )


def _as_typed(column: Column, format: str) -> Column:
    """A cell stays what it is where it needs no type, or where the output has its own type."""
    stays = format in UNTYPED if column.untyped else format == "parquet"
    if stays and not (column.length or column.decimal_comma):
        return replace(column, untyped=False, kind=Kind.PASSTHROUGH)
    return column
