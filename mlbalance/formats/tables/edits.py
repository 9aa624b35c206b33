"""In the input's own format, a new row is its source's record with some cells replaced."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np
import pyarrow as pa

from mlbalance.columns.cells import replaced
from mlbalance.columns.column import Column
from mlbalance.core.arrays import Bools, Ints, to_dense
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import DataError, Message, quoted
from mlbalance.core.resampling import Resampling
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.losses import labels_renumbered
from mlbalance.formats.row_blocks import RowBlock, row_blocks
from mlbalance.formats.tables.label_columns import Edit
from mlbalance.formats.tables.table import Table, free_name
from mlbalance.formats.tables.tags import Tags, is_label_value, read_tags
from mlbalance.formats.tables.to_dataset import TableRecords

WEIGHT = "weight"


class Changes:
    """How the rows of a block differ from their origins."""

    def __init__(self, file: DataFile, block: RowBlock) -> None:
        self.file, self.block = file, block
        self.records: TableRecords = file.records
        self.labels = block.labels()
        self.changed = LabelMatrix.empty(self.labels.shape)
        self.synthetic = block.synthetic
        if block.new is not None:
            self.changed = self.labels ^ file.data.labels[block.origins]
        self.relabelled: Bools = self.changed.sizes > 0
        if self.records.stale is not None:
            self.relabelled |= self.records.stale[block.origins]

    @property
    def touched(self) -> Bools:
        """The rows that cannot be written as they were read."""
        return self.synthetic | self.relabelled | bool(self.records.dropped) | self._have_new_ids

    @property
    def _have_new_ids(self) -> bool:
        return self.records.new_ids is not None and self.block.new is not None

    def edits(self, cells: pa.Table, rows: Ints) -> Iterator[Edit]:
        """`cells` has the source row of each of `rows`. An edit's row numbers index `cells`."""
        if len(relabelled := np.flatnonzero(self.relabelled[rows])):
            layout = self.records.labels
            yield from layout.edits(cells, self.labels[rows], self.changed[rows], relabelled)
        if self.records.new_ids is not None and self.block.new is not None:
            position, ids = self.records.new_ids
            new_ids = ids.take(self.block.new[rows]).cast(cells.schema[position].type)
            yield Edit(position, np.arange(len(rows)), new_ids)
        if not self.synthetic.any():
            return
        new = np.asfortranarray(to_dense(self.block.features())[rows])
        old = np.asfortranarray(to_dense(self.file.data.X[self.block.origins[rows]]))
        for column in self.records.features:
            where, new_cells = column.changes(old, new, cells.schema[column.position].type)
            if len(where):
                yield Edit(column.position, where, new_cells)

    def applied(self, cells: pa.Table, rows: Ints) -> pa.Table:
        """The cells as they are written."""
        columns = cells.columns
        for column, where, new in self.edits(cells, rows):
            columns[column] = replaced(columns[column].combine_chunks(), where, new)
        return pa.table(columns, cells.column_names).select(self.records.columns)


def keep_labels(file: DataFile, keep: Bools) -> DataFile:
    records: TableRecords = file.records
    labels = records.labels.keeping(keep)
    dropped = frozenset(records.labels.columns) - set(labels.columns)
    names_all = isinstance(labels, Tags) and labels.states is not None
    stale = records.as_read.any_of(~keep) | names_all
    records = replace(records, labels=labels, dropped=dropped, stale=stale)
    is_vector = isinstance(labels, Tags) and labels.is_vector
    warnings = tuple(labels_renumbered(keep)) if is_vector else ()
    return replace(file, records=records, rewriting_warnings=(*file.rewriting_warnings, *warnings))


def refuse_misread_lists(file: DataFile, resampling: Resampling) -> None:
    """Rows that hold only [0, 1] and [1, 0] no longer show if those are tags or a 0 or 1 each."""
    shape = file.records.labels
    if not isinstance(shape, Tags) or shape.cells is None:
        return
    present = compress(shape.names, file.data.labels[resampling.origins].counts)
    if not (len(shape.names) == 2 if shape.is_vector else all(map(is_label_value, present))):
        return
    written = []
    for block in row_blocks(resampling, len(resampling)):
        changes, cells = Changes(file, block), shape.cells.take(block.origins)
        if len(rows := np.flatnonzero(changes.relabelled)):
            new = shape.edited(cells.take(rows), changes.labels[rows], changes.changed[rows])
            cells = replaced(cells, rows, new)
        written.append(cells)
    name = file.records.names[shape.column]
    try:
        found = read_tags(Table.of_one(Column(name), pa.concat_arrays(written)), 0, None, {}).shape
    except DataError:
        return  # reading the output will then say what it needs
    if isinstance(found, Tags) and found.is_vector != shape.is_vector:
        readings = ["tags", "a 0 or 1 for each label"]
        template = (
            "an output's lists in column {column} would be read back as {wrong}, though they are "
            "{right}; write ARFF, or add {--column-type} {spec} now and whenever you read it"
        )
        message = Message(
            "lists_ambiguous",
            template,
            column=quoted(name),
            wrong=readings[found.is_vector],
            right=readings[shape.is_vector],
            spec=quoted(f"{name}={'number' if shape.is_vector else 'category'}"),
        )
        raise file.data.error(message)


def with_room_for_weights(file: DataFile) -> DataFile:
    """New weights include a table's old ones, and so take their place."""
    if not file.data.schema.has_weight_column:
        return file
    records: TableRecords = file.records
    dropped = records.dropped | {records.features[-1].position}
    return replace(file, records=replace(records, dropped=dropped))


def weight_name(names: list[str]) -> str:
    return free_name(WEIGHT, names)
