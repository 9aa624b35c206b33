"""Tags that lie in several columns, or deep within one. Only corrections are written back."""

import operator
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from mlbalance.columns.cells import JSON, decoded, distinct
from mlbalance.columns.new_cells import Edit
from mlbalance.columns.paths import counts, parsed, values_at
from mlbalance.columns.table import Table
from mlbalance.core.arrays import Bools, Ints
from mlbalance.core.labels import Complement, LabelMatrix
from mlbalance.core.messages import DataError, Message, quoted
from mlbalance.core.schema import MISSING, class_count
from mlbalance.formats.tables.label_columns import FoundLabels
from mlbalance.formats.tables.tags import (
    AS_IT_IS,
    as_list,
    cell_values,
    check_lengths,
    from_lists,
    likely_path,
    no_tags,
)

NOT_EDITABLE = (
    "the labels of a row would change, which cannot be written in the input's own shape; "
    "write another format, such as .arff, where each label gets a column"
)


class Source(NamedTuple):
    column: int
    path: str = ""  # within it


@dataclass(frozen=True)
class GatheredTags:
    sources: Sequence[Source] = ()
    separator: str | None = None
    holders: tuple[str, ...] = ()  # the names of the columns that a path leads into

    @property
    def columns(self) -> list[int]:
        """Those that hold nothing but tags."""
        return [column for column, path in self.sources if not path]

    def edits(
        self, cells: pa.Table, labels: LabelMatrix, changed: LabelMatrix, rows: Ints
    ) -> Iterator[Edit]:
        raise DataError(NOT_EDITABLE)

    def keeping(self, keep: Bools) -> "GatheredTags":
        return self


def gather_tags(
    table: Table, sources: Sequence[tuple[int, str]], separator: str | None
) -> FoundLabels:
    """Each source is a column and a path within it. With no separator, a cell is one tag."""
    lists: list[list[Any]] = []
    rows, is_unseen = [], np.full(len(table), True)
    for column, path in sources:
        values, of_row = (
            _at_path(table, column, path)
            if path
            else _in_cells(table, column, separator, len(sources) > 1)
        )
        is_unseen &= np.array([tags is None for tags in values])[of_row]
        rows.append(len(lists) + of_row)
        lists += [tags or [] for tags in values]
    found = from_lists(0, AS_IT_IS, lists)
    labels = reduce(operator.or_, (found.known[of_source] for of_source in rows))
    first = ".".join(filter(None, [table.names[sources[0][0]], sources[0][1]]))
    if not found.names:
        raise no_tags(table, quoted(first))
    holders = tuple(table.names[column] for column, path in sources if path)
    layout = GatheredTags([Source(*source) for source in sources], separator, holders)
    unknown = Complement(labels, is_unseen) if is_unseen.any() else LabelMatrix.empty(labels.shape)
    found = FoundLabels(layout, found.names, labels, unknown, class_count=class_count(found.names))
    check_lengths(table, found, quoted(first))
    return found


def _in_cells(
    table: Table, column: int, separator: str | None, has_gaps: bool
) -> tuple[Sequence[list[Any] | None], Ints]:
    """Beside other columns, a word such as NA fills the places that a row does not need."""
    cells = decoded(table[column])
    if pa.types.is_nested(cells.type) or cells.type == JSON:
        return _at_path(table, column, "")
    texts, of_row = distinct(cells)
    # pandas makes floats of ids where a column has gaps.
    are_ids = all(re.fullmatch(r"(-?\d+\.0)?", text) for text in texts)

    def tags(text: str) -> list[Any]:
        if has_gaps and text.strip().lower() in MISSING:
            return []
        if isinstance(listed := parsed(text), list) and all(isinstance(tag, str) for tag in listed):
            return listed
        text = text.removesuffix(".0") if are_ids else text
        return text.split(separator) if separator else [text]

    return list(map(tags, texts)), of_row


def _at_path(table: Table, column: int, path: str) -> tuple[Sequence[list[Any] | None], Ints]:
    """None stands for a task of Label Studio that nobody has annotated, or that all skipped."""
    cells, name = decoded(table[column]), table.names[column]
    if pa.types.is_nested(cells.type):
        values, of_row = cell_values(cells), np.arange(len(cells))
    else:
        texts, of_row = distinct(cells)
        values = [parsed(text if path else f"[{text}]") for text in texts]  # JSON may be a bare tag
        for place, (text, value) in enumerate(zip(texts, values, strict=True)):
            if value is None and text.strip().lower() not in MISSING:
                fault = f"{quoted(text, 40)} in column {quoted(name)} is no list or object"
                remedy = "check that it is whole, with its brackets and quotes closed"
                raise table.error(f"{fault}; {remedy}", int(np.argmax(of_row == place)))
    lists = [list(values_at(value, path)) for value in values]
    if not any(lists) or any(isinstance(tag, dict) for tag in chain.from_iterable(lists)):
        template = "{path} leads to no tags; "
        likely = likely_path(values)
        template += (
            "give {--tags} {likely}" if likely else "give {--tags} the keys that lead to them"
        )
        names = {"path": quoted(f"{name}.{path}".rstrip(".")), "likely": quoted(f"{name}.{likely}")}
        raise table.error(Message("no_such_column", template, **names))
    if not path.startswith("result."):
        return lists, of_row
    is_seen = (any(isinstance(n, dict) and counts(n, path) for n in as_list(v)) for v in values)
    return [tags if seen else None for tags, seen in zip(lists, is_seen, strict=True)], of_row
