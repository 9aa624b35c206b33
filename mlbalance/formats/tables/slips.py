"""Cells that would be read as typed, but were probably meant otherwise."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

import numpy as np

from mlbalance.columns.cells import matches, to_texts
from mlbalance.columns.non_features import ID_NAME, ROW_NUMBER_NAME
from mlbalance.columns.table import Column, Table
from mlbalance.core.arrays import take_columns, to_dense
from mlbalance.core.messages import Message, data_error, located, quoted
from mlbalance.core.schema import NUMBER, Kind
from mlbalance.data.dataset import Dataset
from mlbalance.formats.tables.tags import ROWS_SEEN

_OPENS_ONLY = re.compile(r"[(\[{][^()\[\]{}]+$")
_CLOSES_ONLY = re.compile(r"^[^()\[\]{}]+[)\]}]")
_TWO_LISTS = re.compile(r"^[^\[]+\].*\[[^\]]+$")
_DIGITS = re.compile(r"\d+")
_TOTAL = r"^ *((grand )?totals?|sum):? *$"
FIRST_COLUMNS = 4  # in which that word may stand
FEWEST_SUMMED = 8  # cells other than 0: among fewer, one is often the sum of the rest


def similar_values(table: Table, name: str, values: Iterable[str]) -> Iterator[Message]:
    """Tags or categories that differ only in case, a final full stop, or their Unicode spelling."""
    seen: dict[str, str] = {}
    for value in values:
        folded = unicodedata.normalize("NFKC", value).casefold().removesuffix(".")
        if (other := seen.setdefault(folded, value)) != value and len(folded) > 1:
            template = (
                "column {column} has both {first} and {second}, which count as different; "
                "if they are one, spell them alike"
            )
            look_alike = len({unicodedata.normalize("NFC", text) for text in (other, value)}) == 1
            show = ascii if look_alike else quoted
            names = {"column": quoted(name), "first": show(other), "second": show(value)}
            yield located(table.origin, Message("similar_values", template, **names))
            return


def refuse_cut_tags(table: Table, name: str, tags: list[str], were_split: bool) -> None:
    """As where the comma in "Neoplasms (benign, malignant)" was taken for a separator.

    A list's tags are whole, unless "[Bug]|[UI]" was taken for a list.
    """
    tags = [tag for tag in tags if were_split or _TWO_LISTS.search(tag)]
    opened = next((tag for tag in tags if _OPENS_ONLY.search(tag)), None)
    if opened and any(map(_CLOSES_ONLY.search, tags)):
        template = (
            "{tag} in column {column} looks like part of a tag; "
            "give the {--tag-separator}, or write each cell as a JSON list"
        )
        values = {"tag": quoted(opened, 40), "column": quoted(name)}
        raise table.error(Message("tag_cut", template, **values))


def refuse_shifted_header(table: Table) -> None:
    """A header that ends in a delimiter has enough cells even if it leaves out the id's name."""
    first, last = table.names[0], table.columns[-1]
    is_unnamed = not (table.overflow or table.cells.column_names[last.position].strip())
    is_named_as_id = ID_NAME.search(first) or ROW_NUMBER_NAME.fullmatch(first)
    if not is_unnamed or is_named_as_id or last.declared is not None:
        return
    if matches(table[last.position], r"\S").mean() > 0.5 and len(table[0].unique()) == len(table):
        template = (
            "the last column has values but no name, so every name may stand one column too far "
            "left; name the first column if {first} is not its name; if it is, name the last, or "
            "add {--column-type} {spec}"
        )
        values = {"first": quoted(first), "spec": quoted(f"{last.name}=passthrough")}
        message = Message("header_shifted", template, **values)
        raise data_error(table.origin, message, table.header_line)


def header_is_row(table: Table) -> bool:
    if not table.header_line or all(re.match(NUMBER, name) for name in table.names):
        return False
    return all(_is_named_like_its_cells(table, column) for column in range(len(table.names)))


def _is_named_like_its_cells(table: Table, column: int) -> bool:
    """Digits aside, as P_1 is above P_2."""
    cells = to_texts(table[column][:ROWS_SEEN])
    return _DIGITS.sub("0", table.names[column]) in {
        _DIGITS.sub("0", c or "").strip() for c in cells
    }


def refuse_row_as_header(table: Table, label_columns: list[int], data: Dataset) -> None:
    """Also if the column of tags is named by a tag, beside a name that is a sentence or a cell."""
    names = [table.names[column] for column in label_columns] if data.schema.has_tags else []
    has_tag = any(name in data.label_names and not name.isdecimal() for name in names)
    others = (column for column in range(len(table.names)) if column not in label_columns)
    is_row = has_tag and any(
        table.names[column].count(" ") >= 3 or _is_named_like_its_cells(table, column)
        for column in others
    )
    if table.header_line and (is_row or header_is_row(table)):
        template = (
            "this looks like a row and not a header; add {--no-header}, and name the columns by "
            "their numbers from 1; or if it is a header, rename its columns"
        )
        raise data_error(table.origin, Message("no_header", template), table.header_line)


def _is_example(data: Dataset, row: int) -> bool:
    """It has a label that other rows have too."""
    return bool((data.labels.counts[data.labels.labels_of(row)] > 1).any())


def refuse_units(table: Table, data: Dataset, features: list[Column]) -> None:
    """A spreadsheet's first row has a word, such as kg, above a column's numbers."""
    suspects = [column for column in features if column.unclear and column.unclear[0] == 0]
    has_word = any(matches(table[column.position][:1], r"^\D+$")[0] for column in suspects)
    if table.header_line and has_word and not _is_example(data, 0):
        raise table.error("this looks like a row of units, which is no example; remove it", 0)


def refuse_totals(table: Table, data: Dataset) -> None:
    """A spreadsheet's last row says that it holds totals, or has a column's sum."""
    last = len(table) - 1
    if not table.header_line or _is_example(data, last):
        return
    texts = (table[column.position] for column in table.columns[:FIRST_COLUMNS])
    says_so = any(
        matches(cells[last:], _TOTAL)[0] and matches(cells, _TOTAL).sum() == 1 for cells in texts
    )
    numbers = np.flatnonzero(np.isin(data.kinds, (Kind.NUMERIC, Kind.INTEGER)))
    X = to_dense(take_columns(data.X, numbers))
    # Only a column's largest cell can be the sum, which spares adding up most of them.
    X = X[:, X[last] > np.fmax.reduce(X[:last], initial=0)]
    is_sum = np.isclose(X[last], np.nansum(X[:last], axis=0), rtol=1e-9, atol=0)
    if says_so or (is_sum & ((X[:last] > 0).sum(axis=0) >= FEWEST_SUMMED)).any():
        raise table.error("this looks like a row of totals, which is no example; remove it", last)
