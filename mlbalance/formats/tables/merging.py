"""--merge-by: a file with one line for each tag is read as one row for each id."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from mlbalance.columns.cells import Cells, distinct, from_texts
from mlbalance.columns.non_features import KEY_NAME
from mlbalance.core.arrays import Floats, Ints, take_columns, to_dense
from mlbalance.core.dataset import Dataset
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import DataError, Message, listed, located, quoted
from mlbalance.core.resampling import Resampling
from mlbalance.core.schema import Kind
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.registry import FORMATS
from mlbalance.formats.row_blocks import fresh_ids, row_blocks
from mlbalance.formats.tables.gathered_tags import NOT_EDITABLE
from mlbalance.formats.tables.label_columns import FoundLabels
from mlbalance.formats.tables.table import Table

FEW_COLUMNS = 4
DISTINCT = 0.6  # of the tags on the lines of one id
FEWEST_THINGS = 20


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
        may_be_key = bool(KEY_NAME.search(name)) or (is_narrow and column == 0)
        is_declared = table.columns[column].declared is not None
        if may_be_key and not is_declared and column not in found.shape.columns:
            ids, row = _numbered(table.cells(column))
            lines = np.bincount(row)
            shape = len(ids), found.labels.width
            tags = LabelMatrix.from_pairs(row[found.labels.row], found.labels.label, shape).sizes
            # A tag seldom comes twice for one thing. It does for a group of rows.
            repeats = lines > 1
            if repeats.any() and tags[repeats].sum() > DISTINCT * lines[repeats].sum():
                keys += [(-tags[repeats].sum() / lines[repeats].sum(), name)]
    return [name for _, name in sorted(keys)]


def one_line_for_each_tag(table: Table, keys: list[str]) -> Iterator[Message]:
    if keys:
        template = (
            "each row has one tag, and {key} comes back with others; if those are the tags of one "
            "thing, add {--merge-by} {key}"
        ) + ", or else {others}" * (len(keys) > 1)
        template += "; if not, add {--column-type} {spec}"
        spec = quoted(f"{keys[0]}=passthrough")
        message = Message(
            "one_row_for_each_tag",
            template,
            key=quoted(keys[0]),
            others=listed(keys[1:]),
            spec=spec,
        )
        yield located(table.origin, message)


def are_lines_of_things(table: Table, key: str, data: Dataset) -> bool:
    """Whether it is more than a guess: many ids, whose lines differ in no feature."""
    ids, thing = _numbered(table.cells(table.names.index(key)))
    is_number = data.kinds[data.columns_of(key)[0]] in (Kind.NUMERIC, Kind.INTEGER)
    X = to_dense(take_columns(data.X, np.flatnonzero(data.kinds != Kind.PASSTHROUGH)))
    of_first_line = X[np.unique(thing, return_index=True)[1][thing]]
    return (
        len(ids) >= FEWEST_THINGS
        and not is_number
        and np.array_equal(X, of_first_line, equal_nan=True)
    )
