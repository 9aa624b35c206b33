"""What in a table's cells may be scores: its plain numbers, and each column of lists or objects."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mlbalance.columns import number_text
from mlbalance.columns.cells import (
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
from mlbalance.columns.non_features import are_whole
from mlbalance.columns.paths import parsed
from mlbalance.columns.table import Column, Table
from mlbalance.containers.scores import from_named_rows, names_labels
from mlbalance.core.arrays import EXACT_INTEGERS, Floats
from mlbalance.core.schema import NUMBER, Kind
from mlbalance.core.scores import CandidateColumns, ScoreTable
from mlbalance.formats.label_choice import columns_named, no_such_name
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.tables.json_records import LIST_KEY

SAMPLE = 64


def score_table(table: Table, options: ReadOptions, format: str) -> ScoreTable:
    wanted = _wanted(table, options)
    values = np.full((len(table), len(table.columns)), np.nan, order="F")
    columns: dict[str, NDArray[Any]] = {}
    nested: dict[str, Any] = {}
    for place, column in enumerate(table.columns):
        cells = decoded(table[column.position])
        if (rows := _nested_rows(cells)) is not None:
            nested |= {column.name: rows} if place in wanted else {}
            continue
        numbers = _numbers(column, cells)
        if numbers is not None and place in wanted:
            values[:, place] = numbers
            numbers = values[:, place]  # so that they are held once
        columns[column.name] = _as_ids(cells, numbers)
    columns |= {name: np.asarray(cells) for name, cells in table.extras.items()}
    has_names = table.header_line is not None or format not in ("csv", "tsv")
    plain = CandidateColumns(
        values,
        table.names if has_names else None,
        is_ordered=not format.startswith("json"),
        are_columns=True,
        are_chosen=bool(options.label_columns),
    )
    return ScoreTable([plain, *_nested_scores(nested, table)], columns, table.origin, table.lines)


def _wanted(table: Table, options: ReadOptions) -> set[int]:
    """The columns that the options leave to be scores."""
    wanted = set() if options.label_columns else set(range(len(table.names)))
    for spec in options.label_columns:
        named = columns_named(spec, table.names)
        if not named and str(options.format).startswith("json"):
            named = columns_named(LIST_KEY, table.names)  # in which listed labels were gathered
        if not named:
            raise table.error(no_such_name("column", spec, table.names))
        wanted.update(named)
    return {place for place in wanted if table.columns[place].declared in (None, Kind.NUMERIC)}


def _numbers(column: Column, cells: Cells) -> Floats | None:
    """NaN where a cell is no number, so that a label's is reported by its line. None for text."""
    if is_number(cells.type):
        return to_numbers(cells)
    if not is_text(cells.type):
        return None
    sample = number_text.tidied(cells.drop_null()[:SAMPLE], column.decimal_comma)
    if not matches(sample, NUMBER).any():
        return None
    if (numbers := number_text.parse_numbers(cells)) is not None:
        return numbers
    texts = number_text.tidied(cells, column.decimal_comma)
    return to_numbers(pc.if_else(matches(texts, rf"{NUMBER}|^[-+]?inf(inity)?$"), texts, None))


def _as_ids(cells: Cells, numbers: Floats | None) -> NDArray[Any]:
    """The numbers, unless they lose something that tells two ids apart."""
    if numbers is not None and np.isnan(numbers).sum() == cells.null_count:
        may_differ = are_whole(numbers) and (
            (np.abs(numbers) >= EXACT_INTEGERS).any()
            or (is_text(cells.type) and matches(cells, r"^\s*0\d").any())
        )
        if not may_differ:
            return numbers
    texts, text_of_row = distinct(cells)
    return np.array([text or None for text in texts], object)[text_of_row]


def _nested_rows(cells: Cells) -> Any:
    """Each row's list or object, or a matrix if all are lists of as many numbers. Else None."""
    if is_text(cells.type) or isinstance(cells.type, pa.JsonType):
        texts = as_text(cells).drop_null()
        first = next(filter(None, to_texts(texts[:SAMPLE])), "")
        if not first.lstrip().startswith(("[", "{")):
            return None
        if (lists := number_text.parse_lists(as_text(cells))) is not None:
            cells = lists
        elif not isinstance(parsed(first), list | dict):
            return None
    elif not pa.types.is_nested(cells.type):
        return None
    if is_list(cells.type) and is_number(cells.type.value_type) and not cells.null_count:
        lengths = pc.list_value_length(cells).unique().to_pylist()
        if len(lengths) == 1 and lengths[0]:
            return to_numbers(cells.flatten()).reshape(len(cells), -1)
    return list(map(parsed, to_texts(cells)))


def _nested_scores(nested: dict[str, Any], table: Table) -> Iterator[CandidateColumns]:
    """Lists of scores beside lists of as many names belong together."""
    for name, rows in nested.items():
        if not _holds_a_number(rows):
            continue
        if any(map(names_labels, rows)):
            yield replace(from_named_rows(rows, table.error), source=(name,))
        elif beside := next((key for key in nested if _are_names(nested[key], rows)), None):
            pairs = [list(zip(*row, strict=True)) for row in zip(nested[beside], rows, strict=True)]
            yield replace(from_named_rows(pairs, table.error), source=(name, beside))
        else:
            yield CandidateColumns(_of_one_length(rows), source=(name,))


def _holds_a_number(value: Any) -> bool:
    """A float, that is: whole numbers in lists and objects are tags or ids."""
    if isinstance(value, dict | list | tuple | np.ndarray):
        return any(map(_holds_a_number, value.values() if isinstance(value, dict) else value))
    return isinstance(value, float)


def _are_names(names: Any, scores: Any) -> bool:
    return all(
        isinstance(of_row, list | tuple)
        and isinstance(numbers, list | tuple | np.ndarray)
        and all(isinstance(name, str) for name in of_row)
        and len(of_row) == len(numbers)
        for of_row, numbers in zip(names, scores, strict=True)
    )


def _of_one_length(rows: Any) -> Floats:
    """A list that is not as long as the first counts as missing."""
    if isinstance(rows, np.ndarray):
        return rows
    width = len(next((row for row in rows if isinstance(row, list | tuple)), ()))
    values = np.full((len(rows), width), np.nan)
    for line, row in zip(values, rows, strict=True):
        if isinstance(row, list | tuple) and len(row) == width:
            line[:] = list(map(_number, row))
    return values


def _number(cell: Any) -> float:
    """Of the chances of a label's two classes, the second."""
    try:
        if isinstance(cell, list) and len(cell) == 2 and abs(sum(cell) - 1) < 0.01:
            return float(cell[1])
        return float(cell)
    except (TypeError, ValueError):
        return np.nan
