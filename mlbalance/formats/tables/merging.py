"""--merge-by: a file with one line for each tag is read as one row for each id."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mlbalance.columns.cells import Cells, distinct, from_texts, is_text, json_text, to_texts
from mlbalance.columns.non_features import KEY_NAME
from mlbalance.columns.table import Table, free_name
from mlbalance.core.arrays import Bools, Ints, Texts, take_columns, to_dense
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import Message, located, quoted
from mlbalance.core.schema import Kind
from mlbalance.data.dataset import Dataset
from mlbalance.formats.tables.label_columns import FoundLabels
from mlbalance.grouping.texts import FILE_NAME

FEW_COLUMNS = 4
DISTINCT = 0.6  # of the tags on the lines of one id
FEWEST_THINGS = 20
SOME_FILES = 0.2

# Where in a sound, an image or a text an event lies. Such lines repeat a tag for one thing.
_POSITION = re.compile(
    r"(?i)(^|[^a-z])(start|end|begin|finish|stop|onset|offset|bbox|box)(time|frame)?($|[^a-z])"
    r"|^[xytf]_?(min|max)$"
)
_CODE = re.compile(r"^(?=.*[A-Za-z])(?=.*\d)\S+$")  # such as r17


class NewLines(NamedTuple):
    origins: Ints  # of each, the line that it is or was made from
    labels: LabelMatrix
    is_added: Bools


@dataclass(frozen=True, eq=False)
class Merge:
    column: int
    ids: list[str]  # of each row
    lines_of: LabelMatrix  # each row's lines, which are numbered as the table's rows were
    line_labels: LabelMatrix

    @classmethod
    def of(cls, table: Table, column: int, line_labels: LabelMatrix) -> "Merge":
        ids, row_of_line = _numbered(table[column])
        if "" in ids:
            fault = f"{quoted(table.names[column])} is blank, so the line belongs to no row"
            raise table.error(f"{fault}; fill it in", int(np.argmax(row_of_line == ids.index(""))))
        lines_of = LabelMatrix.from_pairs(
            row_of_line, np.arange(len(table)), (len(ids), len(table))
        )
        return cls(column, ids, lines_of, line_labels)

    @property
    def row_of_line(self) -> Ints:
        return self.lines_of.transposed.label

    @property
    def first_lines(self) -> Ints:
        return self.lines_of.label[self.lines_of.starts[:-1]]

    def differing(self, lines: Table, but: list[int]) -> Iterator[tuple[int, Texts]]:
        """The columns in which the lines of one row differ, each with its texts."""
        for column in sorted(set(range(len(lines.columns))) - {self.column, *but}):
            texts, of_line = distinct(lines[column])
            if (of_line != of_line[self.first_lines][self.row_of_line]).any():
                yield column, np.array(texts, object)[of_line]

    def corrected(self, labels: LabelMatrix, changed: LabelMatrix, has_tags: bool) -> NewLines:
        """Where each line has one tag, lines come and go. Else a row's first line gains labels."""
        old, row, every = self.line_labels, self.row_of_line, np.arange(self.lines_of.width)
        staying, added = old.keeping(labels.has(row[old.row], old.label)), labels & changed
        first = self.first_lines[added.row]
        if not has_tags or old.sizes.max() > 1:
            gained = LabelMatrix.from_pairs(first, added.label, old.shape)
            return NewLines(every, staying | gained, np.zeros(len(every), bool))
        stays = staying.sizes == old.sizes
        is_left = np.bincount(row, stays) + added.sizes > 0
        stays[self.first_lines[~is_left]] = True  # with no tag, so that the row is not lost
        last = self.lines_of.label[self.lines_of.starts[1:] - 1]
        order = np.argsort(np.append(every[stays], last[added.row]), kind="stable")
        tags = LabelMatrix.stack([staying[stays], LabelMatrix.identity(old.width)[added.label]])
        return NewLines(np.append(every[stays], first)[order], tags[order], order >= stays.sum())

    def rows(self, lines: Table, labels: FoundLabels) -> Table:
        """A row has its first line's cells. Where its lines differ, an extra column lists them."""
        first, extras = self.first_lines, {}
        for column, texts in self.differing(lines, but=labels.layout.columns):
            name = free_name(f"{lines.names[column]}_of_each_line", lines.names)
            extras[name] = self._listed(texts)
        numbers = None if lines.lines is None else lines.lines[first]
        rows = replace(lines, cells=lines.cells.take(first), lines=numbers, extras=extras)
        return rows.declaring({self.column: Kind.PASSTHROUGH})

    def _listed(self, texts: Texts) -> Cells:
        in_order, ends = (
            texts[self.lines_of.label].tolist(),
            pairwise(self.lines_of.starts.tolist()),
        )
        return from_texts([json_text(in_order[start:stop]) for start, stop in ends])

    def labels(self, found: FoundLabels) -> FoundLabels:
        def of_any_line(cells: LabelMatrix) -> LabelMatrix:
            shape = len(self.ids), cells.width
            return LabelMatrix.from_pairs(self.row_of_line[cells.row], cells.label, shape)

        labels, unknown = of_any_line(found.known), of_any_line(found.unknown)
        note = f"{self.lines_of.width:,} lines merged into {len(self.ids):,} rows"
        return found._replace(known=labels, unknown=unknown ^ (unknown & labels), note=note)


def _numbered(cells: Cells) -> tuple[list[str], Ints]:
    """The different ids in the order of their first lines, and each line's."""
    texts, of_line = distinct(cells)
    number: dict[str, int] = {}
    numbers = np.array([number.setdefault(text.strip(), len(number)) for text in texts])
    return list(number), numbers[of_line]


def likely_keys(table: Table, found: FoundLabels) -> list[str]:
    """Where each line has one tag: the columns whose values come back with other tags."""
    if found.known.sizes.max() > 1 or len(found.layout.columns) != 1 or not table.is_loaded:
        return []
    keys, is_narrow = [], len(table.names) <= FEW_COLUMNS
    positions = [name for name in table.names if _POSITION.search(name)]
    has_extent = sum("date" not in name.lower() for name in positions) > 1  # a box or a span
    for column, name in enumerate(table.names):
        if column in found.layout.columns or table.columns[column].declared is not None:
            continue
        names_files = _first_cells_match(table[column], FILE_NAME)
        is_key = bool(KEY_NAME.search(name)) or (is_narrow and column == 0)
        is_first_code = column == 0 and has_extent and _first_cells_match(table[column], _CODE)
        if not (names_files or is_key or is_first_code):
            continue
        ids, row = _numbered(table[column])
        lines, shape = np.bincount(row), (len(ids), found.known.width)
        tags = LabelMatrix.from_pairs(row[found.known.row], found.known.label, shape).sizes
        share = tags[lines > 1].sum() / max(lines[lines > 1].sum(), 1)
        # A tag seldom comes twice for one thing. It does for a group of rows, and for events.
        are_tags = is_key and share > DISTINCT
        are_events = has_extent or (bool(positions) and (names_files or is_narrow))
        # A few files that come twice are only duplicates.
        are_files = names_files and (tags > 1).mean() > SOME_FILES
        if are_tags or are_files or (are_events and (tags > 1).any()):
            keys.append((-share, name))
    return [name for _, name in sorted(keys)]


def _first_cells_match(cells: Cells, pattern: re.Pattern[str]) -> bool:
    first = list(filter(None, to_texts(cells[:FEWEST_THINGS]))) if is_text(cells.type) else []
    return bool(first) and all(map(pattern.search, first))


def one_line_for_each_tag(table: Table, keys: list[str]) -> Iterator[Message]:
    if keys:
        template = (
            "each row has one tag, and {key} comes back with others; if those are the tags of one "
            "thing, add {--merge-by} {key}"
        )
        if len(keys) > 1:
            template += ", or else {--merge-by} {other}"
        template += "; if not, add {--column-type} {spec}"
        spec = quoted(f"{keys[0]}=passthrough")
        message = Message(
            "one_row_for_each_tag",
            template,
            key=quoted(keys[0]),
            other=quoted(keys[-1]),
            spec=spec,
        )
        yield located(table.origin, message)


def are_lines_of_things(table: Table, key: str, data: Dataset) -> bool:
    """Whether it is more than a guess: many ids, whose lines differ only in a position."""
    ids, thing = _numbered(table[table.names.index(key)])
    is_number = data.kinds[data.columns_of(key)[0]] in (Kind.NUMERIC, Kind.INTEGER)
    is_compared = (data.kinds != Kind.PASSTHROUGH) & [
        not _POSITION.search(name) for name in data.feature_names
    ]
    X = to_dense(take_columns(data.X, np.flatnonzero(is_compared)))
    of_first_line = X[np.unique(thing, return_index=True)[1][thing]]
    return (
        len(ids) >= FEWEST_THINGS
        and not is_number
        and np.array_equal(X, of_first_line, equal_nan=True)
    )
