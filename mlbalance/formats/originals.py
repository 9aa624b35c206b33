"""The source's own cells, made ready for an output in another format, and what that format loses.

A kept or copied cell is written from these, whatever its column was taken as. Only a column that X
holds whole, such as one of floats, is written from X.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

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
from mlbalance.columns.column import Column
from mlbalance.columns.inference import infer_type
from mlbalance.core.arrays import map_cells, to_dense
from mlbalance.core.dataset import Dataset
from mlbalance.core.messages import Message, listed, quoted, with_flags
from mlbalance.core.schema import Kind
from mlbalance.formats.registry import FORMATS, Holds

_TYPED = (Holds.JSON_VALUES, Holds.ARROW_TYPES)
_INFINITE = r"^-?inf$|[\[ ]-?Infinity[,\]}]"


class Originals:
    """`columns` has every feature in order, and then any column that the Dataset lacks.

    A column of weights is not among them, as each format has its own place for those.
    """

    def __init__(self, data: Dataset, format: str) -> None:
        self.data, self.format, self.holds = data, format, FORMATS[format].holds
        self.warnings: list[Message] = []
        self.notes: list[str] = []
        self._rounded: list[str] = []
        weights = len(data.kinds) - 1 if data.schema.has_weight_column else None
        sources = [column for column in _source_columns(data) if column.first_feature != weights]
        self.columns = [self._prepared(column) for column in sources]
        if self._rounded:
            self.notes.append(
                f"{listed(self._rounded)} has more digits than a float holds, which readers of "
                f"{format} round. CSV and JSON keep them apart."
            )
        if self.holds != Holds.NUMBERS:
            self._refuse_unknown_types(sources)
            self.warnings += self._stray_bytes()
        if self.holds != Holds.TEXT:  # the output will declare such a column as text
            self.warnings += [column.unclear[1] for column in sources if column.unclear]
        if self.holds == Holds.JSON_VALUES:
            self._refuse_infinity()

    def _prepared(self, column: Column) -> Column:
        if column.cells is None:
            return column
        column = replace(column, cells=(cells := decoded(column.cells)))
        is_typed = self.holds in _TYPED
        if column.kind in (Kind.NUMERIC, Kind.INTEGER) or (column.is_numeric_id and is_typed):
            return self._embedding(column, cells) if column.length else self._numbers(column, cells)
        if cells.type == JSON and self.holds == Holds.ARROW_TYPES:
            return replace(column, cells=_as_typed_values(cells))
        if column.untyped and column.kind == Kind.PASSTHROUGH:
            return replace(column, cells=_with_blanks_as_text(cells))
        return column

    def _numbers(self, column: Column, cells: Cells) -> Column:
        if pa.types.is_floating(cells.type):
            return replace(column, cells=None)
        if pa.types.is_integer(cells.type) and self.holds in _TYPED:
            return replace(
                column, cells=cells if cells.type == pa.uint64() else cells.cast("int64")
            )
        numbers = number_text.tidied(as_text(cells), column.decimal_comma)
        if self.holds == Holds.TEXT:
            return replace(column, cells=numbers, decimal_comma=False)
        long = _long_number(column, numbers)
        if self._stays_text(column, numbers, long):
            return replace(column, cells=as_text(cells), stays_text=True)
        column = replace(column, decimal_comma=False)
        is_rounded = long is not None and self.holds != Holds.JSON_VALUES
        if self.holds == Holds.ARROW_TYPES:
            if column.kind != Kind.NUMERIC or is_rounded:
                with suppress(pa.ArrowInvalid):
                    return replace(column, cells=numbers.cast(pa.int64()))
            # For a decimal, X may miss the nearest float, as Arrow's cast does.
            if pa.types.is_decimal(cells.type):
                return replace(column, cells=cells if is_rounded else numbers.cast(pa.float64()))
            return replace(column, cells=numbers if is_rounded else None)
        self._rounded += [column.name] * is_rounded
        if self.holds == Holds.NUMBERS:
            return replace(column, cells=numbers)
        is_json = self.holds == Holds.JSON_VALUES
        numbers = _in_standard_form(column, numbers, has_infinity=not is_json)
        return replace(column, cells=numbers.cast(JSON) if is_json else numbers)

    def _embedding(self, column: Column, cells: Cells) -> Column:
        if self.holds == Holds.TEXT and not is_list(cells.type):
            return column
        lists = cells
        if not is_list(cells.type):
            texts = number_text.tidied(as_text(cells))
            lists, items = number_text.parse_lists(texts), number_text.list_items(texts)
        elif pa.types.is_decimal(cells.type.value_type):
            items = as_text(cells.flatten())
        else:
            items = pa.nulls(0, TEXT)
        long = _long_number(column, items)
        if self.holds in (Holds.NUMBERS, Holds.ATTRIBUTES):  # with no lists, each item is a feature
            self._rounded += [column.name] * (long is not None)
            return replace(column, cells=None)
        if self._stays_text(column, items, long) or long:
            return replace(column, cells=as_text(cells))
        if pa.types.is_decimal(lists.type.value_type):  # as Arrow may miss the nearest float
            lists = lists.cast(pa.large_list(TEXT))
        item_type = pa.int64() if column.kind == Kind.INTEGER else pa.float64()
        return replace(column, cells=lists.cast(pa.list_(item_type)))

    def _stays_text(self, column: Column, numbers: Cells, long: str | None) -> bool:
        """Untyped text becomes a typed number only if nothing is lost."""
        if not column.untyped or column.declared is not None or self.holds == Holds.TEXT:
            return False
        spec = quoted(f"{column.name}=number")
        if pair := number_text.merged_pair(numbers):
            template = "column {column} has both {first} and {second}, which may be codes, so "
            values = {"column": quoted(column.name), "first": pair[0], "second": pair[1]}
            remedy = "; if they are numbers, add {--column-type} {spec}"
            if self.holds == Holds.NUMBERS:
                template += "they must not become one" + remedy
                raise self.data.error(Message("ambiguous_column", template, spec=spec, **values))
            template += "it is written as text" + remedy
            self.notes.append(with_flags(Message("as_text", template, spec=spec, **values)))
        elif self.holds != Holds.NUMBERS and long:
            self.notes.append(
                f"Column {quoted(column.name)} is written as text, as a float cannot hold {long}. "
                f"To round it, add --column-type {spec}."
            )
        else:
            return False
        return True

    def _stray_bytes(self) -> Iterator[Message]:
        """They pass through where the format allows it, as they do from ARFF to ARFF."""
        names = [*(column.name for column in self.columns), *self.data.label_names]
        places = {"a column's or a label's name": from_texts(names)}
        for column in self.columns:
            texts = from_texts(column.categories) if column.cells is None else column.cells
            places[f"column {quoted(column.name)}"] = texts
        for where, texts in places.items():
            try:
                texts.validate(full=True)
            except pa.ArrowInvalid:
                template = (
                    "{where} is not UTF-8 text; give the input's {--encoding}, such as cp1252"
                )
                message = Message("not_utf8", template, where=where)
                if self.holds in _TYPED:
                    raise self.data.error(message) from None
                yield message
                return

    def _refuse_infinity(self) -> None:
        is_infinite = map_cells(self.data.X, lambda values, _: np.isinf(values)).sum(axis=0) > 0
        for column in self.columns:
            if is_infinite[column.features].any() or _passes_infinity(column):
                rows = np.flatnonzero(np.isinf(to_dense(self.data.X[:, column.features])).any(1))
                raise self.data.error(
                    f"JSON has no infinity, so that in {quoted(column.name)} would become a "
                    "missing value; replace it, or write another format",
                    int(rows[0]) if len(rows) else None,
                )

    def _refuse_unknown_types(self, columns: list[Column]) -> None:
        """Their stored numbers mean nothing alone: the month 2020-01 is 600."""
        has_durations = self.holds == Holds.ARROW_TYPES
        for column in columns:
            is_kept = has_durations and column.unknown_type.startswith("duration")
            if column.unknown_type and not is_kept:
                raise self.data.error(
                    f"{self.format} has no type {column.unknown_type}, so column "
                    f"{quoted(column.name)} would lose its meaning; write Parquet from the command "
                    "line, or store the column as text or numbers"
                )

    def note_changed_kinds(self) -> None:
        """A table declares few types, so a column may be read back from it as something else."""
        if names := [column.name for column in self.columns if self._changes_kind(column)]:
            self.notes.append(
                f"In {self.format}, {listed(names)} will be read back as another kind, "
                "unless --column-type says what it is."
            )

    def _changes_kind(self, column: Column) -> bool:
        cells = column.cells
        if column.kind == Kind.NOMINAL:
            codes = pa.array(to_dense(self.data.X[:, column.features])[:, 0], from_pandas=True)
            if (len(column.categories) or len(codes.unique().drop_null())) <= 2:
                return False  # two values lie as far apart as the ends of a range
            if cells is None and column.categories:
                cells = from_texts(column.categories).take(codes.cast(pa.int64()))
            cells = codes if cells is None else cells
        elif column.kind != Kind.PASSTHROUGH or cells is None or column.is_numeric_id:
            return False
        if not (is_text(cells.type) or is_number(cells.type)):
            return False
        untyped = self.holds == Holds.TEXT
        written = as_text(cells) if untyped else cells
        return infer_type(Column(column.name, written, untyped)).column.kind != column.kind


def _long_number(column: Column, numbers: Cells) -> str | None:
    """One that a float would round, unless the user's word makes this text a float."""
    is_users_word = column.untyped and column.declared == Kind.NUMERIC
    return None if is_users_word else number_text.too_long_for_floats(numbers)


def _with_blanks_as_text(cells: Cells) -> Cells:
    """In a CSV's column of text, a blank is an empty text, unless the file writes those as ""."""
    if not cells.null_count or pc.any(pc.equal(cells, "")).as_py():
        return cells
    return cells.fill_null("")


def unedited(data: Dataset) -> Iterator[Column]:
    """Those of the original columns that still give X, which a Python caller may have changed."""
    for column in data.originals():
        if column.first_feature >= len(data.kinds):
            yield column
        elif not column.length:
            declared = Kind.NUMERIC if column.kind == Kind.INTEGER else column.kind
            values = infer_type(replace(column, declared=declared)).values
            held = to_dense(data.X[:, column.features])
            if values is None or np.allclose(values, held, rtol=1e-15, atol=0, equal_nan=True):
                yield replace(column, name=data.feature_names[column.first_feature])


def _source_columns(data: Dataset) -> Iterator[Column]:
    originals = {column.first_feature: column for column in data.originals()}
    feature = 0
    while feature < len(data.kinds):
        if (column := originals.pop(feature, None)) is None:
            name = data.feature_names[feature]
            has_texts = feature in data.texts
            column = Column(
                name,
                from_texts(data.texts[feature]) if has_texts else None,
                position=feature,
                first_feature=feature,
                kind=Kind.PASSTHROUGH if has_texts else Kind(data.kinds[feature]),
                categories=tuple(data.categories.get(name, ())),
            )
        yield column
        feature = column.features.stop
    yield from originals.values()


def _in_standard_form(column: Column, numbers: Cells, has_infinity: bool) -> Cells:
    """Numbers as they were typed, but for those such as .5 and +1, which not every reader takes."""
    is_present = np.asarray(numbers.is_valid())
    odd = np.flatnonzero(is_present & ~matches(numbers, number_text.JSON_NUMBER))
    values = to_numbers(numbers)
    whole = replace(column, kind=Kind.INTEGER) if column.is_numeric_id else column
    numbers = replaced(numbers, odd, whole.format(values[odd, None], TEXT))
    infinite = np.flatnonzero(np.isinf(values))
    names = ["Infinity" if value > 0 else "-Infinity" for value in values[infinite]]
    return replaced(numbers, infinite, from_texts(names if has_infinity else [None] * len(names)))


def _as_typed_values(cells: Cells) -> Cells:
    """JSON text as Arrow's own types, where one type holds every value whole."""
    texts = as_text(cells)
    # Objects need not share their keys, as a struct's rows do, and Arrow would make true 1.0.
    mixes_booleans = matches(texts, "true|false").any() and matches(texts, r"\d").any()
    if not (mixes_booleans or matches(texts, rf"\{{|{number_text.TOO_MANY_DIGITS}").any()):
        with suppress(ValueError, TypeError, OverflowError):
            return pa.array([text and json.loads(text) for text in texts.to_pylist()])
    return texts


def _passes_infinity(column: Column) -> bool:
    if column.kind in (Kind.NUMERIC, Kind.INTEGER) or column.cells is None:
        return False
    may_have_floats = any(word in str(column.cells.type) for word in ("float", "double", "json"))
    return may_have_floats and bool(matches(as_text(column.cells), _INFINITE).any())
