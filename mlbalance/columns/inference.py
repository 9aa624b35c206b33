"""The one place that decides a column's type. docs/columns.md states the rules.

The type says whether the column is compared, and how a new row gets its value. It changes no cell.
"""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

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
from mlbalance.columns.column import Column
from mlbalance.columns.non_features import (
    FEW_VALUES,
    ID_NAME,
    LONGEST_CATEGORY,
    are_whole,
    most_categories,
    numbers_are_ids,
)
from mlbalance.core.arrays import EXACT_INTEGERS, Floats
from mlbalance.core.messages import Message, quoted
from mlbalance.core.schema import MOSTLY, NUMBER, Kind

VERSION_NAME = re.compile(r"(?i)(^|[^a-z])(version|ver|release)$")  # whose 1.10 follows 1.9
_DATE_OR_PATH = (
    r"^\d{4}[-/]\d\d?[-/]\d|^\d\d?[-/.]\d\d?[-/.]\d\d|^\w+://"
    r"|[/\\].*\.\w{2,4}$|\.(jpe?g|png|tiff?|gif|dcm|wav|mp[34]|txt|pdf)$"
)
# With a currency, a thousands separator, a per cent sign or an accountant's minus.
_FORMATTED_NUMBER = "^([-+(]|\N{MINUS SIGN})?" + r"(\$|€|£)? ?[-+]?\d[\d,. ']*(%|\$|€|£|\)|-)?$"


class Inferred(NamedTuple):
    column: Column
    values: Floats | None = None  # its columns of X, unless it is passed through


class NotANumber(Exception):
    """A column that was declared a number is none. The arguments are the row and its cell."""


def infer_type(column: Column, *, compare_all: bool = False) -> Inferred:
    """With `compare_all`, as for a DataFrame, identifiers and texts get values in X too."""
    cells, declared = column.cells, column.declared
    assert cells is not None
    column = replace(column, kind=Kind.PASSTHROUGH, length=0, categories=(), examples=None)
    is_empty = cells.null_count == len(cells)
    if declared == Kind.PASSTHROUGH or (is_empty and declared is None and not compare_all):
        return Inferred(column)
    if declared == Kind.NUMERIC:
        return _declared_numbers(column, decoded(cells))
    if declared == Kind.NOMINAL or pa.types.is_dictionary(cells.type) or cells.type == pa.bool_():
        return _categories(column, cells, as_typed=compare_all)
    if is_number(cells.type) or is_list(cells.type):
        found = _typed_numbers(column, cells)
        return found if compare_all else _unless_identifier(found)
    if not is_text(cells.type):
        return Inferred(column)
    if column.untyped and (parsed := _untyped_numbers(column, cells.cast(TEXT))):
        return parsed
    if compare_all or _look_like_categories(column.name, cells):
        return _categories(column, cells, as_typed=compare_all)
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
    found: Inferred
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
    return _Parsed(_typed_numbers(column, lists), number_text.list_items(texts), are_lists=True)


def _untyped_numbers(column: Column, cells: Cells) -> Inferred | None:
    """None if the column is plain text, which may still be categories."""
    found, numbers, are_lists = _parse(column, cells)
    if numbers.null_count == len(numbers):
        return Inferred(column)
    if found.values is None:
        return found if are_lists else _nearly_numbers(column, numbers)
    if number_text.are_codes(numbers, found.values):
        return Inferred(column) if are_lists else None
    if VERSION_NAME.search(column.name) and matches(numbers, r"\.\d+0$").any():
        return None
    if _different(numbers, max(FEW_VALUES, most_categories(len(numbers)))) and (
        pair := number_text.merged_pair(numbers)
    ):
        row = int(np.argmax(matches(cells, pair[1].replace(".", "[.,]"))))
        return _ambiguous(column, row, f"has both {pair[0]} and {pair[1]}, which may be codes")
    found = _unless_identifier(found)
    if found.values is None and not are_lists:
        are_plain = matches(numbers.drop_null(), r"^(0|-?[1-9]\d{0,14})$").all()
        return Inferred(replace(column, is_numeric_id=bool(are_plain)))
    return found


def _declared_numbers(column: Column, cells: Cells) -> Inferred:
    if is_number(cells.type) or is_list(cells.type):
        found = _typed_numbers(column, cells)
    else:
        texts = as_text(cells)
        # With the user's word, 1,5 is a number. But 1,500 could still be either of two.
        if number_text.shows_decimal_mark(texts, ",") and number_text.are_comma_numbers(texts):
            column = replace(column, decimal_comma=True)
        found = _parse(column, texts).found
    if found.values is not None:
        return found
    texts = number_text.tidied(as_text(cells))
    row = int(np.argmax(np.asarray(texts.is_valid()) & ~matches(texts, NUMBER)))
    raise NotANumber(row, to_texts(texts[row : row + 1])[0])


def _unless_identifier(found: Inferred) -> Inferred:
    """Whole numbers are an identifier if a float cannot hold them, or if their name says so."""
    column, values = found
    if values is None:
        return found
    assert column.cells is not None
    is_exact = column.kind == Kind.INTEGER or pa.types.is_decimal(column.cells.type)
    if (is_exact and (np.abs(values) >= EXACT_INTEGERS).any()) or _is_named_as_id(column, values):
        return Inferred(replace(column, kind=Kind.PASSTHROUGH, length=0))
    return found


def _is_named_as_id(column: Column, values: Floats) -> bool:
    if column.length:
        return column.kind == Kind.INTEGER and bool(ID_NAME.search(column.name))
    return numbers_are_ids(column.name, values)


def _nearly_numbers(column: Column, texts: Cells) -> Inferred | None:
    """Text that was probably meant to be numbers is unclear."""
    if ID_NAME.search(column.name):
        return None
    present = np.asarray(texts.is_valid())
    is_plain = matches(texts, NUMBER)
    looks_numeric = is_plain | matches(texts, _FORMATTED_NUMBER)
    if looks_numeric.sum() < MOSTLY * present.sum() or matches(texts, _DATE_OR_PATH)[present].all():
        return None
    row = int(np.argmax(present & ~is_plain))
    cell = quoted(to_texts(texts[row : row + 1])[0])
    if number_text.are_comma_numbers(texts) and number_text.shows_decimal_mark(texts, ","):
        return _ambiguous(column, row, f"has {cell}, which may be a number or a list")
    remedy = "correct it, or leave the cell empty"
    if looks_numeric[row]:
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


def _look_like_categories(name: str, cells: Cells) -> bool:
    """Few and short values, which are no identifiers, dates or paths."""
    different = _different(cells, most_categories(len(cells)))
    return bool(
        different
        and not ID_NAME.search(name)
        and pc.mean(pc.binary_length(different)).as_py() <= LONGEST_CATEGORY
        and not matches(different, _DATE_OR_PATH).all()
    )


def _different(cells: Cells, most: int) -> Cells | None:
    """The texts that occur, whatever spaces are around them, or None if they are too many."""
    # The first rows rule out prose and measurements, which would be slow to go through.
    for some in (cells[: 4 * most], cells):
        texts = pc.ascii_trim_whitespace(some.unique().drop_null().cast(TEXT))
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
    examples = cells.take(np.unique(codes, return_index=True)[1][: len(categories)])
    nominal = replace(column, kind=Kind.NOMINAL, categories=tuple(categories), examples=examples)
    return Inferred(nominal, codes[:, None])
