"""--merge-by: a file with one line for each tag is read as one row for each id."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from mlbalance.columns.cells import Cells, distinct, from_texts
from mlbalance.columns.inference import ID_NAME
from mlbalance.core.arrays import Floats, Ints
from mlbalance.core.dataset import Dataset
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import DataError, Message, listed, located, quoted
from mlbalance.core.resampling import Resampling
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.registry import FORMATS
from mlbalance.formats.row_blocks import fresh_ids, row_blocks
from mlbalance.formats.tables.gathered_tags import NOT_EDITABLE
from mlbalance.formats.tables.label_columns import FoundLabels
from mlbalance.formats.tables.table import Table

FEW_COLUMNS = 4
DISTINCT = 0.6  # of the tags on the lines of one id

_NO_KEY = re.compile(r"(?i)date|time|fold|zip|postcode|created|updated|_at$")


@dataclass(frozen=True, eq=False)
class Merge:
    column: int
    ids: list[str]  # of each row
    lines_of: LabelMatrix  # each row's lines, which are numbered as the table's rows were

    @classmethod
    def of(cls, table: Table, column: int) -> "Merge":
        ids, row_of_line = _numbered(table.cells(column))
        if "" in ids:
            fault = f"{quoted(table.names[column])} is blank, so the line belongs to no row"
            raise table.error(f"{fault}; fill it in", int(np.argmax(row_of_line == ids.index(""))))
        lines_of = LabelMatrix.from_pairs(
            row_of_line, np.arange(table.rows), (len(ids), table.rows)
        )
        return cls(column, ids, lines_of)

    def table(self, table: Table) -> Table:
        """Other columns have the value of a row's first line."""
        first = self.lines_of.label[self.lines_of.starts[:-1]]

        def reload() -> Callable[[int], Cells]:
            cells = table.reload()
            return lambda position: cells(position).take(first)

        return replace(
            table,
            rows=len(first),
            cells=lambda position: table.cells(position).take(first),
            reload=reload,
            lines=None if table.lines is None else table.lines[first],
            indexes=(),
        )

    def labels(self, found: FoundLabels) -> FoundLabels:
        def of_any_line(cells: LabelMatrix) -> LabelMatrix:
            own = cells[self.lines_of.label]
            shape = len(self.ids), cells.width
            return LabelMatrix.from_pairs(self.lines_of.row[own.row], own.label, shape)

        labels, unknown = of_any_line(found.labels), of_any_line(found.unknown)
        note = f"{self.lines_of.width:,} lines merged into {len(self.ids):,} rows"
        return found._replace(labels=labels, unknown=unknown ^ (unknown & labels), note=note)

    def write(
        self, file: DataFile, resampling: Resampling, description: str, weights: Floats | None
    ) -> Iterator[bytes]:
        """A kept row keeps all its lines. A copy needs a new id, or it would be merged again."""
        for block in row_blocks(resampling, len(resampling)):
            is_relabelled = (block.labels() ^ file.data.labels[block.origins]).sizes.any()
            if is_relabelled or block.synthetic.any() or file.records.stale is not None:
                raise DataError(NOT_EDITABLE.replace("the labels of a row", "a row"))
        count, copies = self.lines_of.width, self.lines_of[resampling.source]
        lines = Dataset.of(np.empty((count, 0)), LabelMatrix.empty((count, 1)), file.data.schema)
        kept = np.sort(self.lines_of[resampling.kept].label)
        new_ids = from_texts(fresh_ids(self.ids, resampling.source)).take(copies.row)
        if weights is not None:
            weights = weights[self.lines_of.transposed.label]
        file = replace(
            file, data=lines, records=replace(file.records, new_ids=(self.column, new_ids))
        )
        rows = replace(Resampling.copying(lines, copies.label), kept=kept)
        return FORMATS[file.format].codec.write(file, rows, description, weights)


def _numbered(cells: Cells) -> tuple[list[str], Ints]:
    """The different ids in the order of their first lines, and each line's."""
    texts, of_line = distinct(cells)
    number: dict[str, int] = {}
    numbers = np.array([number.setdefault(text.strip(), len(number)) for text in texts])
    return list(number), numbers[of_line]


def likely_keys(table: Table, found: FoundLabels) -> list[str]:
    """Where each line has one tag: the columns whose values come back with other tags."""
    if found.labels.sizes.max() > 1 or len(found.shape.columns) != 1 or table.first_rows:
        return []
    keys, is_narrow = [], len(table.names) <= FEW_COLUMNS
    for column, name in enumerate(table.names):
        is_id = bool(ID_NAME.search(name)) and not _NO_KEY.search(name)
        may_be_key = is_id or (is_narrow and column == 0)
        if may_be_key and column not in found.shape.columns:
            ids, row = _numbered(table.cells(column))
            lines = np.bincount(row)
            shape = len(ids), found.labels.width
            tags = LabelMatrix.from_pairs(row[found.labels.row], found.labels.label, shape).sizes
            # A tag seldom comes twice for one thing. It does for a group of rows.
            repeats = lines > 1
            if repeats.any() and tags[repeats].sum() > DISTINCT * lines[repeats].sum():
                keys += [(-tags[repeats].sum() / lines[repeats].sum(), name)]
    return [name for _, name in sorted(keys)]


def one_line_for_each_tag(table: Table, found: FoundLabels) -> Iterator[Message]:
    if keys := likely_keys(table, found):
        template = (
            "each row has one tag, and {key} comes back with others; if those are the tags of one "
            "thing, add {--merge-by} {key}"
        ) + ", or else {others}" * (len(keys) > 1)
        message = Message(
            "one_row_for_each_tag", template, key=quoted(keys[0]), others=listed(keys[1:])
        )
        yield located(table.origin, message)
