"""The source's cells, cast for an output in another format, and what that format loses.

A kept or copied cell is written from these, whatever its column was taken as. A column that X
holds whole, such as one of floats, is written from X.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlbalance.columns import number_text
from mlbalance.columns.cells import (
    JSON,
    TEXT,
    Cells,
    as_text,
    decoded,
    from_texts,
    is_list,
    is_number,
    is_text,
    matches,
    replaced,
    to_numbers,
)
from mlbalance.columns.inference import infer_type
from mlbalance.columns.new_cells import number_cells
from mlbalance.columns.table import NO_FEATURE, Column
from mlbalance.core.arrays import column_at, map_cells, to_dense
from mlbalance.core.messages import DataError, Message, quoted, with_flags
from mlbalance.core.schema import Kind
from mlbalance.data.dataset import Dataset

UNTYPED = ("csv", "tsv")
WITHOUT_LISTS = ("arff", "libsvm")
AS_JSON = ("json", "jsonl", "coco")

_PLAIN_INTEGER = r"^(0|-?[1-9]\d{0,14})$"
_INFINITE = r"^-?inf$|[\[ ]-?Infinity[,\]}]"


class OutputColumn(NamedTuple):
    """A number's cell has the type JSON where it is text that an output writes as a number."""

    column: Column
    cells: Cells | None = None  # of the input rows, unless X has them


class Conversion:
    """`columns` has every feature in order, and then any column that the Dataset lacks.

    A column of weights is not among them, as each format has its own place for those.
    """

    def __init__(self, data: Dataset, format: str) -> None:
        self.data, self.format = data, format
        self.notes: list[str] = []
        _refuse_open_questions(data, format)
        sources = [s for s in _sources(data) if s.column.name != data.schema.weight_column]
        self.columns = [
            OutputColumn(column) if cells is None else self._cast(column, decoded(cells))
            for column, cells in sources
        ]
        if format in AS_JSON:
            self._refuse_infinity()

    def _cast(self, column: Column, cells: Cells) -> OutputColumn:
        if column.length:
            return OutputColumn(column, self._embedding(column, cells))
        if column.holds_numbers:
            return self._numbers(column, cells)
        if self.format != "libsvm":  # which leaves such a column out
            self._refuse_special_values(column, cells)
        if cells.type == JSON and self.format == "parquet":
            return OutputColumn(column, _as_typed_values(cells))
        if not (column.untyped and column.kind == Kind.PASSTHROUGH):
            return OutputColumn(column, cells)
        if column.declared is None and self.format in (*AS_JSON, "parquet"):
            ids = number_text.tidied(cells)
            if ids.null_count < len(ids) and matches(ids.drop_null(), _PLAIN_INTEGER).all():
                return OutputColumn(column, ids.cast(pa.int64()))
        # In a CSV's column of text, a blank is an empty text, unless the file writes those as "".
        has_empty = pc.any(pc.equal(cells, "")).as_py()
        return OutputColumn(column, cells if has_empty else cells.fill_null(""))

    def _numbers(self, column: Column, cells: Cells) -> OutputColumn:
        if pa.types.is_floating(cells.type):
            return OutputColumn(column)
        if pa.types.is_integer(cells.type) and self.format not in WITHOUT_LISTS:
            return OutputColumn(column, cells if cells.type == pa.uint64() else cells.cast("int64"))
        numbers = number_text.tidied(as_text(cells), column.decimal_comma)
        with_points = replace(column, decimal_comma=False)
        if self.format in UNTYPED:
            return OutputColumn(with_points, numbers)
        long = _long_number(column, numbers)
        if self._stays_text(column, numbers, long):
            return OutputColumn(column, as_text(cells))
        if long and self.format in WITHOUT_LISTS:
            self._note_rounding(column)
        if self.format != "parquet":
            return OutputColumn(with_points, _in_standard_form(with_points, numbers).cast(JSON))
        if column.kind == Kind.INTEGER or long:
            with suppress(pa.ArrowInvalid):
                return OutputColumn(column, numbers.cast(pa.int64()))
        if long:
            return OutputColumn(with_points, cells if pa.types.is_decimal(cells.type) else numbers)
        return OutputColumn(column)

    def _embedding(self, column: Column, cells: Cells) -> Cells | None:
        if is_list(cells.type):
            is_decimal = pa.types.is_decimal(cells.type.value_type)
            lists = cells.cast(pa.large_list(TEXT)) if is_decimal else cells
            items = lists.flatten() if is_decimal else pa.nulls(0, TEXT)
        elif self.format in UNTYPED:
            return cells
        else:
            lists = number_text.split_lists(number_text.tidied(as_text(cells)))
            items = lists.flatten()
        long = _long_number(column, items)
        if self.format in WITHOUT_LISTS:  # then each item is a feature
            if long:
                self._note_rounding(column)
            return None
        if self._stays_text(column, items, long) or long:
            return as_text(cells)
        return lists.cast(pa.list_(pa.int64() if column.kind == Kind.INTEGER else pa.float64()))

    def _stays_text(self, column: Column, numbers: Cells, long: str | None) -> bool:
        """Untyped text becomes a typed number only if nothing is lost."""
        if not column.untyped or column.declared is not None:
            return False
        names = {"column": quoted(column.name), "spec": quoted(f"{column.name}=number")}
        if pair := number_text.merged_pair(numbers):
            reason = f"both {pair[0]} and {pair[1]}, which may be codes"
        elif long and self.format not in WITHOUT_LISTS:  # there, text would be no feature
            reason = f"{long}, which a float cannot hold"
        else:
            return False
        template = "column {column} has {reason}"
        if self.format in WITHOUT_LISTS and self._kind_of(column) != Kind.PASSTHROUGH:
            template += ", and as text it would be no feature; add {--column-type} {spec}, "
            template += "=category or =passthrough"
            raise self.data.error(Message("as_text", template, reason=reason, **names))
        template += ", so it is written as text; for numbers, add {--column-type} {spec}"
        self.notes.append(with_flags(Message("as_text", template, reason=reason, **names)))
        return True

    def _kind_of(self, column: Column) -> Kind:
        is_feature = column.first_feature != NO_FEATURE
        return Kind(self.data.kinds[column.first_feature]) if is_feature else Kind.PASSTHROUGH

    def _note_rounding(self, column: Column) -> None:
        self.notes.append(
            f"{quoted(column.name)} has more digits than a float holds, which readers of "
            f"{self.format} round. CSV and JSON keep them apart."
        )

    def _refuse_special_values(self, column: Column, cells: Cells) -> None:
        """The stored numbers of some types mean nothing alone: the month 2020-01 is 600."""
        name, is_parquet = quoted(column.name), self.format == "parquet"
        if column.unknown_type and not (is_parquet and column.unknown_type.startswith("duration")):
            raise self.data.error(
                f"{self.format} has no type {column.unknown_type}, so column {name} would lose its "
                "meaning; write Parquet from the command line, or store it as text or numbers"
            )
        if not is_parquet and any(word in str(cells.type) for word in ("time", "date")):
            for row in np.flatnonzero(matches(as_text(cells), "<value out of range"))[:1]:
                fault = f"column {name} has a time that is out of range, and so has no text"
                raise self.data.error(f"{fault}; correct it, or write Parquet", int(row))

    def _refuse_infinity(self) -> None:
        is_infinite = map_cells(self.data.X, lambda values, _: np.isinf(values)).sum(axis=0) > 0
        for column, cells in self.columns:
            if is_infinite[column.features].any() or _passes_infinity(column, cells):
                rows = np.flatnonzero(np.isinf(to_dense(self.data.X[:, column.features])).any(1))
                raise self.data.error(
                    f"JSON has no infinity, so that in {quoted(column.name)} would become a "
                    "missing value; replace it, or write another format",
                    int(rows[0]) if len(rows) else None,
                )

    def unshown_kinds(self) -> dict[str, Kind]:
        """A table declares few types, so these columns would be read back as something else."""
        unclear = dict(self.data.schema.unclear)  # which must stay so
        return {
            column.name: self._kind_of(column)
            for column, cells in self.columns
            if column.name not in unclear and self._changes(column, cells)
        }

    def _changes(self, column: Column, cells: Cells | None) -> bool:
        if column.kind == Kind.NOMINAL:
            codes = pa.array(column_at(self.data.X, column.first_feature), from_pandas=True)
            if (len(column.categories) or len(codes.unique().drop_null())) <= 2:
                return False  # two values lie as far apart as the ends of a range
            if cells is None and column.categories:
                cells = from_texts(column.categories).take(codes.cast(pa.int64()))
            cells = codes if cells is None else cells
        if cells is None or not (is_text(cells.type) or is_number(cells.type)):
            return False
        untyped = self.format in UNTYPED
        if column.holds_numbers:
            return is_text(cells.type) and not untyped
        as_read = infer_type(
            Column(column.name, untyped=untyped), as_text(cells) if untyped else cells
        )
        return as_read.column.kind != self._kind_of(column) or as_read.column.unclear is not None


def _refuse_open_questions(data: Dataset, format: str) -> None:
    """A format with types would make an unclear column text, and any would make each line a row.

    Nothing would then stop the commands that the input stops.
    """
    roles = data.schema.roles
    settled = {*roles.text, *roles.ignore, roles.group}
    for error in (error for name, error in data.schema.unclear if name not in settled):
        if format not in UNTYPED:
            raise DataError(error)
    if roles.group is None and not roles.no_group:
        data.check_rows()


def _sources(data: Dataset) -> Iterator[OutputColumn]:
    table = data.source() if data.source else None
    column_at_feature = {} if table is None else {c.first_feature: c for c in table.columns}
    feature = 0
    while feature < len(data.kinds):
        name = data.feature_names[feature]
        if table is not None and (column := column_at_feature.get(feature)):
            yield OutputColumn(
                column if column.length else replace(column, name=name), table[column.position]
            )
        elif feature in data.texts:
            column = Column(name, feature, first_feature=feature)
            yield OutputColumn(column, from_texts(data.texts[feature]))
        else:
            kind, categories = Kind(data.kinds[feature]), tuple(data.categories.get(name, ()))
            column = Column(name, feature, kind=kind, first_feature=feature, categories=categories)
            yield OutputColumn(column)
        feature = column.features.stop
    if table is not None:
        for name, cells in table.extras.items():
            yield OutputColumn(
                Column(name, table.cells.num_columns, first_feature=NO_FEATURE), cells
            )


def with_unedited_cells(data: Dataset) -> Dataset:
    """A Python caller may have changed X, so a column's cells count only if they still give it."""
    if data.source is None:
        return data
    table = data.source()

    def gives_x(column: Column) -> bool:
        declared = Kind.NUMERIC if column.holds_numbers else column.kind
        values = infer_type(replace(column, declared=declared), table[column.position]).values
        held = to_dense(data.X[:, column.features])
        return values is None or np.allclose(values, held, rtol=1e-15, atol=0, equal_nan=True)

    columns = [column for column in table.columns if not column.length and gives_x(column)]
    return data.with_parts(source=lambda: replace(table, columns=columns))


def _long_number(column: Column, numbers: Cells) -> str | None:
    """One that a float would round, unless the user's word makes this text a float."""
    is_users_word = column.untyped and column.declared == Kind.NUMERIC
    return None if is_users_word else number_text.too_long_for_floats(numbers)


def _in_standard_form(column: Column, numbers: Cells) -> Cells:
    """Numbers as they were typed, but for those such as .5 and +1, which not every reader takes."""
    is_present, values = np.asarray(numbers.is_valid()), to_numbers(numbers)
    odd = np.flatnonzero(is_present & ~matches(numbers, number_text.JSON_NUMBER))
    numbers = replaced(numbers, odd, number_cells(column, values[odd], TEXT))
    infinite = np.flatnonzero(np.isinf(values))
    names = ["Infinity" if value > 0 else "-Infinity" for value in values[infinite]]
    return replaced(numbers, infinite, from_texts(names))


def _as_typed_values(cells: Cells) -> Cells:
    """JSON text as Arrow's own types, where one type holds every value whole."""
    texts = as_text(cells)
    # Objects need not share their keys, as a struct's rows do, and Arrow would make true 1.0.
    mixes_booleans = matches(texts, "true|false").any() and matches(texts, r"\d").any()
    if not (mixes_booleans or matches(texts, rf"\{{|{number_text.TOO_MANY_DIGITS}").any()):
        with suppress(ValueError, TypeError, OverflowError):
            return pa.array([text and json.loads(text) for text in texts.to_pylist()])
    return texts


def _passes_infinity(column: Column, cells: Cells | None) -> bool:
    if column.holds_numbers or cells is None:
        return False
    may_have_floats = any(word in str(cells.type) for word in ("float", "double", "json"))
    return may_have_floats and bool(matches(as_text(cells), _INFINITE).any())
