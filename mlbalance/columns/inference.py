"""The one place that decides a column's type. docs/columns.md states the rules.

The type says whether the column is compared, and how a new row gets its value. It changes no cell.
"""

import math
import re
from collections.abc import Container, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy

from mlbalance.columns import number_text
from mlbalance.columns.cells import (
    TEXT,
    Cells,
    as_text,
    decoded,
    distinct,
    is_list,
    is_number,
    is_text,
    matches,
    to_numbers,
    to_texts,
)
from mlbalance.columns.non_features import (
    FEW_VALUES,
    ID_NAME,
    LONGEST_CATEGORY,
    are_whole,
    may_name_ids,
    most_categories,
    numbers_are_ids,
    texts_are_named_ids,
)
from mlbalance.columns.table import ArrowTexts, Column, Features, Table, one_array
from mlbalance.core.arrays import EXACT_INTEGERS, Floats, Matrix, blocks
from mlbalance.core.messages import Message, quoted
from mlbalance.core.parallel import in_threads
from mlbalance.core.schema import MOSTLY, NUMBER, Kind, Schema

THREADS = 3
CELLS_AT_ONCE = 1 << 16
MINUS_SIGN = "\N{MINUS SIGN}"
VERSION_NAME = re.compile(r"(?i)(^|[^a-z])(version|ver|release)$")  # whose 1.10 follows 1.9
_CHROMOSOME_NAME = re.compile(r"(?i)(^|[^a-z])(chr|chrom|chromosome)$")
_DATE_OR_PATH = (
    r"^\d{4}[-/]\d\d?[-/]\d|^\d\d?[-/.]\d\d?[-/.]\d\d|^\w+://"
    r"|[/\\].*\.\w{2,4}$|\.(jpe?g|png|tiff?|gif|dcm|wav|mp[34]|txt|pdf)$"
)
_DIGITS = "|".join(
    [
        r"\d+([.,]\d*)?",
        r"\d{1,3}(,\d\d\d?)*,\d{3}(\.\d*)?",  # 1,234.5, and India's 12,34,567
        r"\d{1,3}((\.\d{3}){1,2}|(\.\d{3})+,\d+)",  # but not the address 192.168.100.200
        r"\d{1,3}([ ']\d{3})+([.,]\d*)?",
    ]
)
# With a currency, a thousands separator, a per cent sign or an accountant's minus.
_FORMATTED_NUMBER = rf"^([-+(]|{MINUS_SIGN})?(\$|€|£)? ?[-+]?({_DIGITS}) ?(%|\$|€|£|\)|-)?$"
_LIMIT = r"^([<>]=?|≤|≥) ?[-+]?\d*[.,]?\d+$"  # as a laboratory reports <0.5
_CLASS = re.compile(r"\d+(\.\d+){2,}|\d*[A-Z]{1,2}")  # 2.10.3 beside 2.1, or X beside 22


class Inferred(NamedTuple):
    column: Column
    values: Floats | None = None  # its columns of X, unless it is passed through


class NotANumber(Exception):
    """A column that was declared a number is none. The arguments are a message and the row."""


def describe(
    table: Table, columns: Sequence[Column], needed: Container[str] = (), compare_all: bool = False
) -> Features:
    """These columns as features. Of a table that stays on disk, only the `needed` get values."""

    def infer(column: Column) -> tuple[Inferred, Cells | None]:
        is_loaded = table.is_loaded or column.name in needed
        cells = table[column.position] if is_loaded else table.sample(column.position)
        try:
            return infer_type(column, cells, compare_all), cells if is_loaded else None
        except NotANumber as fault:
            raise table.error(*fault.args) from None

    def infer_together(group: slice) -> list[tuple[Inferred, Cells | None]]:
        plain = _plain_numbers(table, columns[group])
        return [
            (plain[c.position], None) if c.position in plain else infer(c) for c in columns[group]
        ]

    groups = blocks(len(columns), len(table), CELLS_AT_ONCE)
    found = chain.from_iterable(
        in_threads(infer_together, groups, THREADS if table.is_loaded else 1)
    )
    # Single numbers go to their place at once, so that they are not held twice.
    singles = np.zeros((len(table) if table.is_loaded else 0, len(columns)))
    described, numbers, texts, width = list[Column](), {}, {}, 0
    for (column, values), cells in found:
        if values is not None and table.is_loaded and not column.length:
            singles[:, len(described)] = values[:, 0]
        elif values is not None and (table.is_loaded or cells is not None):
            numbers[width] = values
        elif cells is not None:
            texts[width] = cells
        described.append(replace(column, first_feature=width))
        width = described[-1].features.stop
    shape = len(table), width
    X = _dense(singles, numbers, described) if table.is_loaded else _sparse(numbers, shape)
    return Features(
        X, _schema(table, described), ArrowTexts(texts), replace(table, columns=described)
    )


def _schema(table: Table, columns: list[Column]) -> Schema:
    unclear = {column.name: column.unclear for column in columns if column.unclear}
    return Schema(
        [name for column in columns for name in column.feature_names],
        np.array([column.kind for column in columns for _ in column.feature_names], int),
        categories={c.name: list(c.categories) for c in columns if c.kind == Kind.NOMINAL},
        embeddings=tuple(
            (c.name, range(c.first_feature, c.features.stop)) for c in columns if c.length
        ),
        unclear=tuple(
            (name, table.error(text, row).args[0]) for name, (row, text) in unclear.items()
        ),
    )


def _dense(singles: Floats, embeddings: dict[int, Floats], columns: list[Column]) -> Matrix:
    if not embeddings:
        return singles
    X = np.zeros((len(singles), columns[-1].features.stop))
    X[:, [column.first_feature for column in columns]] = singles
    for first_feature, values in embeddings.items():
        X[:, first_feature : first_feature + values.shape[1]] = values
    return X


def _plain_numbers(table: Table, columns: Sequence[Column]) -> dict[int, Inferred]:
    """By position, what `infer_type` would give those that leave no doubt, many times faster."""
    columns = [
        column
        for column in columns
        if column.untyped
        and not (column.declared is not None or column.decimal_comma)
        and not (may_name_ids(column.name) or VERSION_NAME.search(column.name))
    ]
    if len(columns) < 2:
        return {}
    cells = [one_array(table.cells[column.position]) for column in columns]
    if not (found := number_text.plain_columns(pa.concat_arrays(cells).cast(TEXT), len(columns))):
        return {}
    return {
        column.position: Inferred(
            replace(column, kind=Kind.INTEGER if is_integer else Kind.NUMERIC), values[:, None]
        )
        for column, values, is_plain, is_integer in zip(columns, *found, strict=True)
        if is_plain
    }


def _sparse(numbers: dict[int, Floats], shape: tuple[int, int]) -> Matrix:
    """The features that were not loaded cost nothing."""
    X = scipy.sparse.csr_array(shape)
    for first_feature, values in numbers.items():
        row, column = np.nonzero(values)
        X += scipy.sparse.csr_array((values[row, column], (row, first_feature + column)), shape)
    return X


def infer_type(column: Column, cells: Cells, compare_all: bool = False) -> Inferred:
    """With `compare_all`, as for a DataFrame, identifiers and texts get values in X too."""
    declared = column.declared
    column = replace(column, kind=Kind.PASSTHROUGH, length=0, categories=(), example_rows=None)
    is_empty = cells.null_count == len(cells)
    if declared == Kind.PASSTHROUGH or (is_empty and declared is None and not compare_all):
        return Inferred(column)
    if declared == Kind.NUMERIC:
        return _declared_numbers(column, decoded(cells))
    if declared == Kind.NOMINAL or pa.types.is_dictionary(cells.type) or cells.type == pa.bool_():
        return _categories(column, cells, as_typed=compare_all)
    if is_number(cells.type) or is_list(cells.type):
        numbers = _typed_numbers(column, cells)
        return numbers if compare_all else _unless_identifier(numbers, cells)
    if not is_text(cells.type):
        return Inferred(column)
    if column.untyped and (parsed := _untyped_numbers(column, cells.cast(TEXT))):
        return parsed
    if compare_all:
        return _categories(column, cells, as_typed=True)
    different = different_texts(cells, most_categories(len(cells)))
    if different is not None and look_like_categories(column.name, different, len(cells)):
        return _categories(column, cells, as_typed=False)
    return Inferred(column)


def _typed_numbers(column: Column, cells: Cells) -> Inferred:
    """A list of numbers that has one length, an embedding, is that many features."""
    if not is_list(cells.type):
        kind = Kind.INTEGER if pa.types.is_integer(cells.type) else Kind.NUMERIC
        return Inferred(replace(column, kind=kind), to_numbers(cells)[:, None])
    lengths = pc.list_value_length(cells).unique().drop_null().to_pylist()
    if len(lengths) != 1 or not lengths[0] or not is_number(cells.type.value_type):
        return Inferred(column)
    values = to_numbers(cells.flatten()).reshape(-1, lengths[0])
    if cells.null_count:
        values, present = np.full((len(cells), lengths[0]), np.nan), values
        values[np.asarray(cells.is_valid())] = present
    kind = Kind.INTEGER if pa.types.is_integer(cells.type.value_type) else Kind.NUMERIC
    return Inferred(replace(column, kind=kind, length=lengths[0]), values)


class _Parsed(NamedTuple):
    inferred: Inferred
    numbers: Cells  # the text of each number, or of each item if the cells are lists
    are_lists: bool = False


def _parse(column: Column, texts: Cells) -> _Parsed:
    """Text as numbers, or as lists of them, if it can be read so."""
    if (values := number_text.parse_numbers(texts)) is None:
        texts = number_text.tidied(texts, column.decimal_comma)
        values = number_text.parse_numbers(texts)
    if values is not None:
        is_integer = are_whole(values) and not matches(texts.unique(), "[.e]").any()
        kind = Kind.INTEGER if is_integer else Kind.NUMERIC
        return _Parsed(Inferred(replace(column, kind=kind), values[:, None]), texts)
    if (lists := number_text.parse_lists(texts)) is None:
        return _Parsed(Inferred(column), texts)
    return _Parsed(
        _typed_numbers(column, lists), number_text.split_lists(texts).flatten(), are_lists=True
    )


def _untyped_numbers(column: Column, cells: Cells) -> Inferred | None:
    """None if the column is plain text, which may still be categories."""
    inferred, numbers, are_lists = _parse(column, cells)
    if numbers.null_count == len(numbers):
        return Inferred(column)
    if inferred.values is None:
        return inferred if are_lists else _nearly_numbers(column, numbers)
    if number_text.are_codes(numbers, inferred.values):
        return Inferred(column) if are_lists else None
    if VERSION_NAME.search(column.name) and matches(numbers, r"\.\d+0$").any():
        return None
    if different_texts(numbers, max(FEW_VALUES, math.isqrt(len(numbers)))) and (
        pair := number_text.merged_pair(numbers)
    ):
        row = int(np.argmax(matches(cells, pair[1].replace(".", "[.,]"))))
        return _ambiguous(column, row, f"has both {pair[0]} and {pair[1]}, which may be codes")
    return _unless_identifier(inferred, cells)


def _declared_numbers(column: Column, cells: Cells) -> Inferred:
    if is_number(cells.type) or is_list(cells.type):
        inferred = _typed_numbers(column, cells)
    else:
        texts = as_text(cells)
        # With the user's word, 1,5 is a number. But 1,500 could still be either of two.
        if number_text.shows_decimal_mark(texts, ",") and number_text.are_comma_numbers(texts):
            column = replace(column, decimal_comma=True)
        inferred = _parse(column, texts).inferred
    if inferred.values is not None:
        return inferred
    texts = number_text.tidied(as_text(cells))
    row = int(np.argmax(np.asarray(texts.is_valid()) & ~matches(texts, NUMBER)))
    template = (
        "column {column} is a number, by {--column-type} or in the training rows, but {cell} is "
        "none; correct it, or give {--column-type} {spec} or =passthrough"
    )
    names = {"column": quoted(column.name), "spec": quoted(f"{column.name}=category")}
    cell = quoted(texts[row].as_py() or "", 40)
    raise NotANumber(Message("not_a_number", template, cell=cell, **names), row)


def _unless_identifier(inferred: Inferred, cells: Cells) -> Inferred:
    """Whole numbers are an identifier if a float cannot hold them, or if their name says so."""
    column, values = inferred
    if values is None:
        return inferred
    is_exact = column.kind == Kind.INTEGER or pa.types.is_decimal(cells.type)
    if (is_exact and (np.abs(values) >= EXACT_INTEGERS).any()) or _is_named_as_id(column, values):
        return Inferred(replace(column, kind=Kind.PASSTHROUGH, length=0))
    return inferred


def _is_named_as_id(column: Column, values: Floats) -> bool:
    if column.length:
        return column.kind == Kind.INTEGER and bool(ID_NAME.search(column.name))
    return numbers_are_ids(column.name, values)


def _nearly_numbers(column: Column, texts: Cells) -> Inferred | None:
    """Text that was probably meant to be numbers is unclear."""
    name, present = column.name, np.asarray(texts.is_valid())
    if VERSION_NAME.search(name) or _CHROMOSOME_NAME.search(name):
        return None
    is_plain, are_few = matches(texts, NUMBER), different_texts(texts, FEW_VALUES) is not None
    # Among few values, >3 is the last of some classes.
    notations = _FORMATTED_NUMBER if are_few else f"{_FORMATTED_NUMBER}|{_LIMIT}"
    looks_numeric = is_plain | matches(texts, notations)
    if looks_numeric.sum() < MOSTLY * present.sum() or matches(texts, _DATE_OR_PATH)[present].all():
        return None
    if ID_NAME.search(name) and texts_are_named_ids(name, to_texts(texts.unique().drop_null())):
        return None
    odd = texts.filter(present & ~is_plain)
    if are_few and not looks_numeric[~is_plain].any() and all(map(_CLASS.fullmatch, to_texts(odd))):
        return None
    row = int(np.argmax(present & ~is_plain))
    cell = quoted(texts[row].as_py())
    if number_text.are_comma_numbers(texts) and number_text.shows_decimal_mark(texts, ","):
        return _ambiguous(column, row, f"has {cell}, which may be a number or a list")
    remedy = "correct it, or leave the cell empty"
    if matches(texts[row : row + 1], _FORMATTED_NUMBER).any():
        remedy = "write it as in -1234.5, with no decimal comma, thousands separator or unit"
    template = (
        "{cell} in column {column} is not a number, so the column cannot be compared; "
        "if it is a feature, " + remedy + "; if not, add {--column-type} {spec}, or =category"
    )
    names = {"column": quoted(column.name), "spec": quoted(f"{column.name}=passthrough")}
    return Inferred(
        replace(column, unclear=(row, Message("not_a_number", template, cell=cell, **names)))
    )


def _ambiguous(column: Column, row: int, problem: str) -> Inferred:
    message = Message(
        "ambiguous_column",
        "column {column} {problem}, so it cannot be compared; "
        "say what it is with {--column-type} {spec}, =category or =passthrough",
        column=quoted(column.name),
        problem=problem,
        spec=quoted(f"{column.name}=number"),
    )
    return Inferred(replace(column, unclear=(row, message)))


def look_like_categories(name: str, different: Cells, rows: int) -> bool:
    """Whether a column's different texts are short, and no identifiers, dates or paths."""
    return bool(
        0 < len(different) <= most_categories(rows)
        and pc.mean(pc.binary_length(different)).as_py() <= LONGEST_CATEGORY
        and not (ID_NAME.search(name) and texts_are_named_ids(name, to_texts(different)))
        and not matches(different, _DATE_OR_PATH).all()
    )


def different_texts(cells: Cells, most: int) -> Cells | None:
    """The texts that occur, whatever spaces are around them, or None if they are too many."""
    # The first rows rule out prose and measurements, which would be slow to go through.
    for part in (cells[: most + most // 4 + 1], cells):
        texts = pc.ascii_trim_whitespace(part.unique().drop_null().cast(TEXT))
        texts = texts.filter(matches(texts, "(?s).")).unique()
        if len(texts) > most:
            return None
    return texts


def _categories(column: Column, cells: Cells, as_typed: bool) -> Inferred:
    """Unless they count `as_typed`, spaces around a value are ignored, and a blank is missing."""
    texts, text_of_row = distinct(cells)
    is_present = np.asarray(cells.is_valid())
    keys = texts if as_typed else [text.strip(" \t\n\v\f\r") for text in texts]
    used = {keys[index] for index in np.flatnonzero(np.bincount(text_of_row[is_present]))}
    if as_typed and cells.type == pa.bool_():
        used = {"false", "true"}  # so that their codes are 0 and 1, whichever occur
    categories = sorted(used if as_typed else used - {""})
    code_of = {category: code for code, category in enumerate(categories)}
    codes = np.array([code_of.get(key, np.nan) for key in keys], float)[text_of_row]
    codes[~is_present] = np.nan
    rows = np.unique(codes, return_index=True)[1][: len(categories)]
    nominal = replace(column, kind=Kind.NOMINAL, categories=tuple(categories), example_rows=rows)
    return Inferred(nominal, codes[:, None])
