"""Rows from another format, as typed Arrow columns, which each table format then writes."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlbalance.columns.cells import (
    TEXT,
    Cells,
    empty_as_null,
    from_texts,
    joined,
    json_text,
    matches,
    replaced,
)
from mlbalance.columns.column import Column
from mlbalance.columns.non_features import are_whole
from mlbalance.core.arrays import EXACT_INTEGERS, Floats, Ints, stored_values, to_dense
from mlbalance.core.dataset import Dataset
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.resampling import Resampling
from mlbalance.core.schema import MISSING, Kind
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.losses import (
    distinct_feature_names,
    hierarchy_lost,
    labels_without_rows,
)
from mlbalance.formats.originals import Originals
from mlbalance.formats.registry import FORMATS, Holds
from mlbalance.formats.row_blocks import row_blocks
from mlbalance.formats.tables.edits import weight_name
from mlbalance.formats.tables.gathered_tags import GatheredTags
from mlbalance.formats.tables.label_columns import LabelColumns
from mlbalance.formats.tables.table import free_name, numbered_names
from mlbalance.formats.tables.tags import Tags
from mlbalance.formats.tables.to_dataset import TableRecords

MOST_LABEL_COLUMNS = 1_000  # with more, the labels become one column of tags
BLOCK_CELLS = 1 << 19
TEXT_BYTES_PER_CELL = 16
TAGS = "labels"

_FLAG_TYPES = {frozenset(["0", "1"]): pa.int64(), frozenset(["false", "true"]): pa.bool_()}
_NOT_PLAIN = r"""[|;,]|^([\[{(<'"]|c\()"""  # in a tag, these suggest another notation


class BlockValues(NamedTuple):
    origins: Ints
    X: Floats
    origins_X: Floats | None  # for rows whose features may differ from their origins'
    labels: LabelMatrix
    unknown: LabelMatrix


class OutputColumn(NamedTuple):
    name: str
    cells: Callable[[BlockValues], Cells]


def as_table(
    file: DataFile,
    format: str,
    encode: Callable[[Iterator[pa.Table]], Iterator[bytes]],
    tags_name: str | None = None,
) -> DataFile:
    """`encode` turns the output's rows, a table at a time, into the format's bytes.

    With a `tags_name`, the labels are one column of that name, whatever they were.
    """
    data, records = file.data, file.records if isinstance(file.records, TableRecords) else None
    shape = records and records.labels
    are_tags = isinstance(shape, Tags) and shape.states is None
    are_tags |= isinstance(shape, GatheredTags) or tags_name is not None
    source = FORMATS.get(file.format)  # a Dataset from Python has none
    are_tags |= source is not None and "named columns" not in source.traits
    are_tags |= data.labels.width > MOST_LABEL_COLUMNS and not data.unknown.sizes.any()
    originals = Originals(data, format)
    originals.note_changed_kinds()
    feature_names = [column.name for column in originals.columns]
    if are_tags:
        name = records.names[shape.column] if records and isinstance(shape, Tags) else None
        numbered = source is not None and source.holds == Holds.NUMBERS
        numbered |= isinstance(shape, Tags) and shape.are_numbers
        cells = _tag_cells(data, FORMATS[format].holds != Holds.TEXT, numbered)
        labels = [OutputColumn(tags_name or name or free_name(TAGS, feature_names), cells)]
    else:
        labels = [
            OutputColumn(name, partial(_label_cells, label))
            for label, name in enumerate(data.label_names)
        ]

    names, renamed = distinct_feature_names(
        data,
        feature_names,
        [column.name for column in labels],
        lambda name: numbered_names(f"feature_{name}"),
    )
    placed = [
        (column.position if shape else 0, OutputColumn(name, _feature_cells(data, column)))
        for name, column in zip(names, originals.columns, strict=True)
    ]
    places = (shape.columns or [len(records.names)]) if shape and records else [0]
    placed += [(places[min(label, len(places) - 1)], column) for label, column in enumerate(labels)]
    columns = [column for _, column in sorted(placed, key=lambda pair: pair[0])]

    warnings = list(originals.warnings)
    if are_tags:
        warnings += hierarchy_lost(data, format)
    if are_tags and format != "coco":  # which lists its categories
        warnings += labels_without_rows(data, "a column of tags")
    text_bytes = sum(
        column.cells.nbytes
        for column in originals.columns
        if column.kind == Kind.PASSTHROUGH and column.cells is not None
    )
    cells_per_row = len(data.kinds) + len(labels) + text_bytes // len(data) // TEXT_BYTES_PER_CELL
    return file.converted(
        format,
        None,
        warnings,
        [*renamed, *originals.notes],
        wants_label_xml=not are_tags
        and (file.wants_label_xml or not isinstance(shape, LabelColumns)),
        writer=lambda _file, rows, _description, weights: encode(
            _tables(columns, cells_per_row, rows, data.weights if weights is None else weights)
        ),
    )


def _tables(
    columns: list[OutputColumn], cells_per_row: int, resampling: Resampling, weights: Floats | None
) -> Iterator[pa.Table]:
    names = [column.name for column in columns]
    for block in row_blocks(resampling, max(BLOCK_CELLS // cells_per_row, 1)):
        X = np.asfortranarray(to_dense(block.features()))
        origins_X = to_dense(resampling.data.X[block.origins]) if block.synthetic.any() else None
        values = BlockValues(block.origins, X, origins_X, block.labels(), block.unknown())
        table = pa.table([column.cells(values) for column in columns], names)
        if weights is not None:
            table = table.append_column(weight_name(names), pa.array(weights[block.origins]))
        yield table


def _feature_cells(data: Dataset, column: Column) -> Callable[[BlockValues], Cells]:
    if column.cells is not None:
        return partial(_original_cells, column, column.cells)
    feature = column.first_feature
    if column.categories:
        categories = from_texts(column.categories)
        if type_ := _FLAG_TYPES.get(frozenset(column.categories)):
            categories = categories.cast(type_)
        return lambda block: categories.take(_numbers(block.X[:, feature], pa.int64()))
    is_integer = column.kind != Kind.NUMERIC and _fit_integers(stored_values(data.X[:, [feature]]))
    return lambda block: _numbers(block.X[:, feature], pa.int64() if is_integer else pa.float64())


def _original_cells(column: Column, originals: Cells, block: BlockValues) -> Cells:
    cells = originals.take(block.origins)
    if block.origins_X is None:
        return cells
    return replaced(cells, *column.changes(block.origins_X, block.X, cells.type))


def _numbers(values: Floats, type_: pa.DataType) -> Cells:
    return pa.array(values, from_pandas=True).cast(type_)


def _fit_integers(values: Floats) -> bool:
    return are_whole(values) and not (np.abs(values) >= EXACT_INTEGERS).any()


def _label_cells(label: int, block: BlockValues) -> Cells:
    values, unknown = np.zeros(len(block.origins), np.int8), np.zeros(len(block.origins), bool)
    values[block.labels.rows_with(label)] = 1
    unknown[block.unknown.rows_with(label)] = True
    return pa.array(values, mask=unknown)


def _tag_cells(data: Dataset, has_lists: bool, numbered: bool) -> Callable[[BlockValues], Cells]:
    """A list; or in a delimited file, text with | between the tags if that has one reading."""
    names = from_texts(data.label_names)
    spaces_mislead = data.labels.sizes.max() < 2 and matches(names, " ").any()
    looks_missing = any(name.lower() in MISSING for name in data.label_names)
    is_plain = not (spaces_mislead or looks_missing or matches(names, _NOT_PLAIN).any())
    if has_lists:
        names = names.cast(pa.int64() if numbered else pa.string())
    elif not is_plain:
        names = from_texts([json_text(name) for name in data.label_names])

    def cells(block: BlockValues) -> Cells:
        lists = pa.ListArray.from_arrays(block.labels.starts, names.take(block.labels.label))
        if has_lists:
            return lists
        text = pc.binary_join(lists, pa.scalar("|" if is_plain else ", ", TEXT))
        return empty_as_null(text) if is_plain else joined(["[", text, "]"], "")

    return cells
