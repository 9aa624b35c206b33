"""A `Resampling` applied to a table: each output row is its source row, with some cells replaced.

The blocks that come of it go to the one writer that each format has.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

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
from mlbalance.columns.new_cells import Edit, feature_edits
from mlbalance.columns.non_features import are_whole
from mlbalance.columns.table import Column, free_name, numbered_names, one_array
from mlbalance.core.arrays import EXACT_INTEGERS, Floats, Ints, stored_values, to_dense
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import DataError, Message, listed
from mlbalance.core.schema import MISSING, Kind
from mlbalance.data.dataset import Dataset
from mlbalance.data.resampling import Resampling
from mlbalance.formats.conversion import UNTYPED, Conversion, OutputColumn
from mlbalance.formats.data_file import WEIGHT, DataFile, OutputRows, Shape, Writer
from mlbalance.formats.losses import (
    distinct_feature_names,
    hierarchy_lost,
    labels_renumbered,
    labels_without_rows,
)
from mlbalance.formats.record import Record
from mlbalance.formats.row_blocks import RowBlock, fresh_ids, row_blocks
from mlbalance.formats.tables.gathered_edits import GatheredEditor
from mlbalance.formats.tables.gathered_tags import NOT_EDITABLE, GatheredTags
from mlbalance.formats.tables.label_columns import LabelColumns, LabelLayout
from mlbalance.formats.tables.recorded import separator_to_record
from mlbalance.formats.tables.tags import Tags
from mlbalance.formats.tables.to_dataset import TableRecords

BLOCK_BYTES, BYTES_A_COLUMN = 1 << 23, 1 << 16
MOST_LABEL_COLUMNS = 1_000  # with more, the labels become one column of tags
TAGS = "labels"

_FLAG_TYPES = {frozenset(["0", "1"]): pa.int64(), frozenset(["false", "true"]): pa.bool_()}
_NOT_PLAIN = r"""[|;,]|^([\[{(<'"]|c\()"""  # in a tag, these suggest another notation


class Block(NamedTuple):
    """Some rows of an output."""

    cells: pa.Table
    origins: Ints  # of each, the table's row that it is or was made from
    edited: dict[str, Ints]  # by column, the rows whose cell is not their origin's


Encode = Callable[[Iterator[Block], Record | None], Iterator[bytes]]
# As `LabelLayout.edits`.
EditLabels = Callable[[pa.Table, LabelMatrix, LabelMatrix, Ints], Iterator[Edit]]


def _apply(cells: pa.Table, origins: Ints, edits: Iterable[Edit]) -> Block:
    """`cells` are those of the origins."""
    columns, names, edited = cells.columns, cells.column_names, {}
    for position, rows, new in edits:
        columns[position] = replaced(one_array(columns[position]), rows, new)
        edited[names[position]] = rows
    return Block(pa.table(columns, names), origins, edited)


def _feature_edits(columns: Iterable[tuple[Column, Cells]], rows: RowBlock) -> Iterator[Edit]:
    if rows.synthetic.any():
        old = to_dense(rows.resampling.data.X[rows.origins])
        yield from feature_edits(columns, old, to_dense(rows.features()))


def _with_weights(blocks: Iterator[Block], weights: Floats | None) -> Iterator[Block]:
    for cells, origins, edited in blocks:
        if weights is not None:
            name = free_name(WEIGHT, cells.column_names)
            cells = cells.append_column(name, pa.array(weights[origins]))
            edited = edited | {name: np.arange(len(origins))}
        yield Block(cells, origins, edited)


# In the input's own format


def in_own_format(
    file: DataFile, encode: Callable[[OutputRows], Iterator[bytes]], **shape: Any
) -> Writer:
    """`shape` is what only the format knows of the output's `Shape`."""
    records, (layout, gone) = file.records, _remaining_labels(file)
    written_as, tag_type, losses = list[str](), None, list[Message]()
    if isinstance(layout, Tags):
        written_as, tag_type = layout.names, Kind.NUMERIC if layout.is_vector else Kind.NOMINAL
        if layout.is_vector and file.dropped:
            written_as = list(map(str, range(len(layout.names))))
            losses += labels_renumbered(file.dropped.keep)
    of_any_table = Shape(
        [column.name for column in records.table.columns if column.position not in gone],
        written_as=written_as,
        options=records.options,
        tag_type=tag_type,
        weights=file.data.schema.weight_column,
    )
    has_xml = file.label_xml is not None
    return Writer(
        encode, replace(of_any_table, **shape), only_recorded=losses, has_label_xml=has_xml
    )


def with_gaps(file: DataFile) -> list[str]:
    """The columns that some records of a JSON file lack, and so all of an output's may."""
    table = file.records.table
    return [column.name for column in table.columns if table[column.position].null_count]


def _remaining_labels(file: DataFile) -> tuple[LabelLayout, set[int]]:
    """Also the columns that go with the dropped labels."""
    before = file.records.labels
    after = before.keeping(file.dropped.keep) if file.dropped else before
    return after, set(before.columns) - set(after.columns)


def applied(file: DataFile, rows: OutputRows) -> Iterator[Block]:
    """The output's rows, with the input's own columns and types."""
    records: TableRecords = file.records
    (layout, gone), weights = _remaining_labels(file), rows.weights
    if weights is not None and (old := file.data.schema.weight_column):
        gone.add(records.table.names.index(old))  # as the new weights include the old
    if records.merge:
        blocks = _merged_lines(file, layout, rows.resampling)
        weights = None if weights is None else weights[records.merge.row_of_line]
    else:
        blocks = _edited_rows(file, layout, rows.resampling)
    kept = [place for place in range(records.table.cells.num_columns) if place not in gone]
    return _with_weights(
        (block._replace(cells=block.cells.select(kept)) for block in blocks), weights
    )


def label_editor(file: DataFile, layout: LabelLayout) -> EditLabels:
    table, edits_of = file.records.table, layout.edits
    if file.corrected is not None and file.data.schema.has_tags:
        is_partly_known = (file.corrected.sizes > 0) & (file.data.unknown.sizes > 0)
        for row in np.flatnonzero(is_partly_known)[:1].tolist():
            fault = "a list of tags cannot leave the corrected row's other labels unknown"
            raise file.data.error(f"{fault}; settle them all, or write ARFF", row)
    if isinstance(layout, GatheredTags) and file.corrected is not None and not file.dropped:
        edits_of = GatheredEditor(table, layout, file.data.label_names).edits

    def edits(
        cells: pa.Table, labels: LabelMatrix, changed: LabelMatrix, rows: Ints
    ) -> Iterator[Edit]:
        for edit in edits_of(cells, labels, changed, rows) if len(rows) else ():
            # In a CSV file, a null is written as a blank and an empty text as two quote marks.
            is_untyped = table.columns[edit.position].untyped
            yield edit._replace(cells=empty_as_null(edit.cells)) if is_untyped else edit

    return edits


def _edited(
    file: DataFile, layout: LabelLayout, rows: RowBlock, cells: pa.Table, edit_labels: EditLabels
) -> Block:
    """`cells` are those of the rows' origins."""
    labels, table = rows.labels(), file.records.table
    changed = file.relabelled(rows.origins, labels)
    is_relabelled = changed.sizes > 0
    if file.dropped:  # an object or a list of 0 and 1 names even the labels that a row lacks
        names_all = isinstance(layout, Tags) and layout.states is not None
        is_relabelled |= file.dropped.rows[rows.origins] | names_all
    # A new category's cell is taken from a row that has it. A number needs only its type.
    features = (
        (column, table[column.position] if column.categories else one_array(cells[column.position]))
        for column in file.records.features
    )
    edits = edit_labels(cells, labels, changed, np.flatnonzero(is_relabelled))
    return _apply(cells, rows.origins, chain(edits, _feature_edits(features, rows)))


def rows_at_once(file: DataFile) -> int:
    """A block costs time for each column. In Parquet it is a row group, and so large."""
    table = file.records.table
    budget = (
        BLOCK_BYTES if file.format == "parquet" else BYTES_A_COLUMN * max(len(table.columns), 16)
    )
    return int(min(budget, BLOCK_BYTES) // table.row_bytes + 1)


def _edited_rows(file: DataFile, layout: LabelLayout, resampling: Resampling) -> Iterator[Block]:
    table, edit_labels = file.records.table, label_editor(file, layout)
    size = rows_at_once(file)
    sources = chain(*(table.in_blocks(rows, size) for rows in (resampling.kept, resampling.source)))
    written: list[Cells] = []
    for rows, cells in zip(row_blocks(resampling, size), sources, strict=True):
        block = _edited(file, layout, rows, cells, edit_labels)
        if isinstance(layout, Tags) and layout.may_be_misread:
            written += block.cells[layout.column].chunks
        yield block
    if written and isinstance(layout, Tags):
        layout.refuse_misread(table, pa.concat_arrays(written))


def changes_only_some_rows(file: DataFile, rows: OutputRows) -> bool:
    """Whether a row that is neither synthetic nor relabelled may be copied without a look."""
    is_checked = isinstance(layout := file.records.labels, Tags) and layout.may_be_misread
    return rows.weights is None and not (file.dropped or file.records.merge or is_checked)


def changed_rows(file: DataFile, rows: RowBlock, edit_labels: EditLabels) -> tuple[Ints, pa.Table]:
    """The places in a block of the rows that differ from their origins, and their cells."""
    is_relabelled = file.relabelled(rows.origins, rows.labels()).sizes > 0
    if not len(places := np.flatnonzero(rows.synthetic | is_relabelled)):
        return np.empty(0, int), pa.table({})
    new = None if rows.new is None else rows.new[places]
    changed = RowBlock(rows.resampling, rows.origins[places], new)
    cells = file.records.table.cells_of(changed.origins)
    return places, _edited(file, file.records.labels, changed, cells, edit_labels).cells


def _merged_lines(file: DataFile, layout: LabelLayout, resampling: Resampling) -> Iterator[Block]:
    """A kept row keeps all its lines. A copy needs a new id, or it would be merged again."""
    table, merge = file.records.table, file.records.merge
    for rows in row_blocks(resampling, len(resampling)):
        is_relabelled = (rows.labels() ^ file.data.labels[rows.origins]).sizes.any()
        if is_relabelled or rows.synthetic.any() or file.dropped:
            raise DataError(NOT_EDITABLE.replace("the labels of a row", "a row"))
    if file.corrected is not None:
        yield _corrected_lines(file, layout, resampling.kept)
        return
    kept, copies = np.sort(merge.lines_of[resampling.kept].label), merge.lines_of[resampling.source]
    ids = from_texts(fresh_ids(merge.ids, resampling.source)).take(copies.row)
    new_ids = Edit(merge.column, np.arange(len(ids)), ids.cast(table[merge.column].type))
    for lines, edits in (kept, []), (copies.label, [new_ids]):
        if len(lines):
            yield _apply(table.cells_of(lines), lines, edits)


def _corrected_lines(file: DataFile, layout: LabelLayout, kept: Ints) -> Block:
    """A new line has only the cells that its row's lines share, and not one line's box or rater."""
    table, merge, data = file.records.table, file.records.merge, file.data
    assert file.corrected is not None
    new = merge.corrected(data.labels, file.corrected, data.schema.has_tags)
    is_kept = np.isin(merge.row_of_line[new.origins], kept)
    lines, labels, is_added = (part[is_kept] for part in new)
    changed, cells = labels ^ merge.line_labels[lines], table.cells_of(lines)
    if not data.schema.has_tags:  # a line's unknown label is set too
        changed |= file.corrected[merge.row_of_line[lines]]
    edits = list(label_editor(file, layout)(cells, labels, changed, np.flatnonzero(changed.sizes)))
    added, but = np.flatnonzero(is_added), [*layout.columns, *(edit.position for edit in edits)]
    for column, _ in merge.differing(table, but):
        edits.append(Edit(column, added, pa.nulls(len(added), cells.schema[column].type)))
    return _apply(cells, lines, edits)


# In another format


def in_another_format(
    file: DataFile, format: str, encode: Encode, tags_name: str | None = None
) -> Writer:
    """With a `tags_name`, the labels are one column of that name, whatever they were."""
    data, conversion = file.data, Conversion(file.data, format)
    tags_name = tags_name or file.tags_name
    records = file.records if isinstance(file.records, TableRecords) else None
    were_tags = data.schema.has_tags and bool(file.format)  # a Dataset from Python has no format
    are_many = data.labels.width > MOST_LABEL_COLUMNS
    are_tags = tags_name is not None or ((were_tags or are_many) and not data.unknown.sizes.any())
    feature_names = [column.name for column, _ in conversion.columns]
    if are_tags:
        layout = records.labels if records and isinstance(records.labels, Tags) else None
        old_name = records.table.names[layout.column] if records and layout else None
        label_names = [tags_name or old_name or free_name(TAGS, feature_names)]
        are_numbers = (layout.are_numbers if layout else file.format == "libsvm") and all(
            name.lstrip("-").isdecimal() for name in data.label_names
        )
        label_cells = _tag_cells(data, format not in UNTYPED, are_numbers)
    else:
        label_names, label_cells = data.label_names, _label_cells
    old_names = feature_names
    feature_names, renamed = distinct_feature_names(
        data, feature_names, label_names, lambda name: numbered_names(f"feature_{name}")
    )
    names = [*feature_names, *label_names]
    order = _column_order(records, conversion.columns, len(label_names))

    columns = [
        OutputColumn(replace(column, position=place), cells)
        for place, (column, cells) in enumerate(conversion.columns)
    ]
    held = [(column, cells) for column, cells in columns if cells is not None]
    from_x = {
        column.position: _cells_from_x(data, column) for column, cells in columns if cells is None
    }

    def converted(rows: RowBlock) -> Block:
        X = np.asfortranarray(to_dense(rows.features())) if from_x else np.empty(0)
        features = [
            from_x[column.position](X) if cells is None else cells.take(rows.origins)
            for column, cells in columns
        ]
        table = pa.table([*features, *label_cells(rows)], names)
        block = _apply(table, rows.origins, _feature_edits(held, rows))
        return block._replace(cells=block.cells.select(order.tolist()))

    def encode_rows(rows: OutputRows) -> Iterator[bytes]:
        text_bytes = sum(cells.nbytes for _, cells in held) // len(data)
        size = BLOCK_BYTES // (text_bytes + 16 * (len(data.kinds) + len(label_names))) + 1
        blocks = map(converted, row_blocks(rows.resampling, size))
        weights = data.weights if rows.weights is None else rows.weights
        return encode(_with_weights(blocks, weights), rows.record)

    new_names = dict(zip(old_names, feature_names, strict=True))
    kinds = {new_names[name]: kind for name, kind in conversion.unshown_kinds().items()}
    weights = None if data.weights is None else free_name(WEIGHT, names)
    shape = Shape(
        [*names, *filter(None, [weights])], new_names=new_names, column_types=kinds, weights=weights
    )
    notes, losses = [*renamed, *conversion.notes], list[Message]()
    if kinds:
        notes.append(f"For other tools: {format} does not show the type of {listed(list(kinds))}.")
    if are_tags:
        is_joined = format in UNTYPED and _are_plain(data)
        separator = separator_to_record("|", data.label_names) if is_joined else None
        options = {"tags": label_names, "tag_separator": separator}
        shape = replace(shape, options=options, tag_type=Kind.NOMINAL)
        losses += hierarchy_lost(data, format)
        if format != "coco":  # which lists its categories
            losses += labels_without_rows(data, "a column of tags")
    were_named_columns = records and isinstance(records.labels, LabelColumns) and not file.label_xml
    has_xml = not (are_tags or were_named_columns)
    return Writer(encode_rows, shape, notes=notes, only_recorded=losses, has_label_xml=has_xml)


def _column_order(records: TableRecords | None, features: list[OutputColumn], labels: int) -> Ints:
    """A table's labels stay where they stood. Any others follow the features."""
    if records is None:
        return np.arange(len(features) + labels)
    places = records.labels.columns or [len(records.table.names)]
    positions = [column.position for column, _ in features]
    positions += [places[min(label, len(places) - 1)] for label in range(labels)]
    return np.argsort(positions, kind="stable")


def _cells_from_x(data: Dataset, column: Column) -> Callable[[Floats], Cells]:
    def numbers(X: Floats, type_: pa.DataType) -> Cells:
        return pa.array(X[:, column.first_feature], from_pandas=True).cast(type_)

    if column.categories:
        categories = from_texts(column.categories)
        categories = categories.cast(_FLAG_TYPES.get(frozenset(column.categories), TEXT))
        return lambda X: categories.take(numbers(X, pa.int64()))
    if column.kind != Kind.NUMERIC:
        values = stored_values(data.X[:, column.features])
        if are_whole(values) and not (np.abs(values) >= EXACT_INTEGERS).any():
            return partial(numbers, type_=pa.int64())
    return partial(numbers, type_=pa.float64())


def _label_cells(rows: RowBlock) -> list[Cells]:
    values, is_unknown = (cells.transposed.dense() for cells in (rows.labels(), rows.unknown()))
    return [
        pa.array(v.view(np.int8), mask=mask) for v, mask in zip(values, is_unknown, strict=True)
    ]


def _are_plain(data: Dataset) -> bool:
    """Whether the tags have one reading with | between them."""
    names = from_texts(data.label_names)
    spaces_mislead = data.labels.sizes.max() < 2 and matches(names, " ").any()
    looks_missing = any(name.lower() in MISSING for name in data.label_names)
    return not (spaces_mislead or looks_missing or matches(names, _NOT_PLAIN).any())


def _tag_cells(
    data: Dataset, has_lists: bool, are_numbers: bool
) -> Callable[[RowBlock], list[Cells]]:
    """A list; or in a delimited file, text with | between the tags if that has one reading."""
    names, is_plain = from_texts(data.label_names), _are_plain(data)
    if has_lists:
        names = names.cast(pa.int64() if are_numbers else pa.string())
    elif not is_plain:
        names = from_texts([json_text(name) for name in data.label_names])

    def cells(rows: RowBlock) -> list[Cells]:
        labels = rows.labels()
        lists = pa.ListArray.from_arrays(labels.starts, names.take(labels.label))
        if has_lists:
            return [lists]
        text = pc.binary_join(lists, pa.scalar("|" if is_plain else ", ", TEXT))
        return [empty_as_null(text) if is_plain else joined(["[", text, "]"], "")]

    return cells
