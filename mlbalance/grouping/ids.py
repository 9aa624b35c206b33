"""Each row's group as a number from 0, from a column of any kind or from a Python caller."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlbalance.columns.non_features import whole_cells
from mlbalance.core.arrays import Ints, take_columns, to_dense
from mlbalance.core.messages import DataError, Message, counted, quoted
from mlbalance.core.schema import MISSING
from mlbalance.data.dataset import Dataset, values_of, whole_column
from mlbalance.grouping.partitions import repeated_rows

NO_GROUP = -1
FIRST_ROWS = 32


def group_codes(sets: Sequence[Dataset], column: str, pattern: str | None = None) -> Ints:
    """For the rows of all sets. With a pattern, the group is the part of the cell that matches."""
    codes, start = column_codes(sets, column, pattern), 0
    for data in sets:
        if len(missing := np.flatnonzero(codes[start : start + len(data)] == NO_GROUP)):
            template = "{column} is missing" if pattern is None else "{pattern} is not in {column}"
            template += " in {rows}, first here, so the group is unknown; "
            template += (
                "fill it in, with a new value for a row that stands alone"
                if pattern is None
                else "give a {--group-pattern} that every cell has"
            )
            names = {"column": quoted(column), "pattern": quoted(pattern or "")}
            fault = Message("no_group_value", template, rows=counted(len(missing), "row"), **names)
            raise data.error(fault, int(missing[0]))
        start += len(data)
    if pattern is not None and re.compile(pattern).groups and not repeated_rows(codes):
        _refuse_parentheses(sets, column, pattern)
    return codes


def column_codes(sets: Sequence[Dataset], column: str, pattern: str | None = None) -> Ints:
    """The same, with NO_GROUP where a row has none."""
    values = _values(sets, column)
    if pattern is not None:
        values = np.array([found and found[0] for found in _matches(values, pattern)], object)
    return numbered_ids(values, from_file=True)


def _values(sets: Sequence[Dataset], column: str) -> NDArray[Any]:
    """One file may hold as text what another holds as numbers."""
    parts = [whole_column(data, column) for data in sets]
    if any(part.dtype == object for part in parts):
        parts = [
            part if part.dtype == object else part.astype(str).astype(object) for part in parts
        ]
    return np.concatenate(parts)


def _matches(values: NDArray[Any], pattern: str) -> list[re.Match[str] | None]:
    search, keys = re.compile(pattern).search, map(id_key, values.tolist())
    return [None if key is None else search(id_key(str(key))) for key in keys]


def _refuse_parentheses(sets: Sequence[Dataset], column: str, pattern: str) -> None:
    """Other tools take the part in parentheses. Here such a pattern would join no rows."""
    parts = [found and found[1] for found in _matches(_values(sets, column), pattern)]
    if len(set(parts)) < len(parts):
        template = (
            "all that {--group-pattern} matches is the group, and that differs in every row; "
            "let it match only the part that {pattern} has in parentheses"
        )
        raise sets[0].error(Message("whole_match", template, pattern=quoted(pattern)))


def first_codes(data: Dataset) -> dict[str, NDArray[Any]]:
    """The first cells of each column that may be an id: text, a category or whole numbers.

    An embedding is none, and neither is a count that is mostly 0.
    """
    head = next(iter(data.batches(rows=np.arange(min(FIRST_ROWS, len(data))))))
    names, is_scalar = head.feature_names, np.full(len(head.kinds), True)
    for _, features in head.schema.embeddings:
        is_scalar[features] = False
    if not (data.on_disk or isinstance(data.X, np.ndarray)):
        is_scalar &= 2 * np.bincount(data.X.indices, minlength=len(names)) > len(data)
    numbers = np.flatnonzero(is_scalar)
    X = to_dense(take_columns(head.X, numbers))
    is_whole = whole_cells(X).all(axis=0)
    found = dict(zip(numbers[is_whole].tolist(), X.T[is_whole], strict=True))
    for feature, name in enumerate(names):
        if feature in head.texts or len(data.categories.get(name, ())) > 2:
            found[feature] = values_of(head, feature)
        elif name in data.categories:
            found.pop(feature, None)
    return {names[feature]: found[feature] for feature in sorted(found)}


def given_codes(groups: Any, rows: int) -> Ints | None:
    """From a Python caller's list, array or Series."""
    if groups is None:
        return None
    values = np.asarray(groups, object if isinstance(groups, list | tuple) else None)
    if values.shape not in [(rows,), (rows, 1)]:
        raise DataError(
            f"groups must have one value for each of {rows} rows, not the shape {values.shape}"
        )
    codes = numbered_ids(values.ravel())
    if len(missing := np.flatnonzero(codes == NO_GROUP)):
        raise DataError(f"groups[{missing[0]}] is missing; give every row a group")
    return codes


def numbered_ids(values: Any, from_file: bool = False) -> Ints:
    """Numbered as they first appear, so that a split does not depend on the column's type."""
    seen: dict[Any, int] = {}
    value_of_row = np.array([seen.setdefault(value, len(seen)) for value in values.tolist()])
    keys = [id_key(value) for value in seen]
    words_for_missing = _words_for_missing(keys) if from_file else set()
    groups: dict[Any, int] = {}
    group_of_value = [
        NO_GROUP if key is None or key in words_for_missing else groups.setdefault(key, len(groups))
        for key in keys
    ]
    return np.asarray(np.array(group_of_value)[value_of_row])


def id_key(value: Any) -> Any:
    """One key for the ways to type a value, as "P7 " or pandas' "7.0". None if it is missing."""
    if isinstance(value, str):
        text = unicodedata.normalize("NFC", value.strip())
        return (text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text) or None
    same = value == value  # false for NaN and NaT, and neither true nor false for pandas' NA
    return value if isinstance(same, bool | np.bool_) and same else None


def _words_for_missing(keys: list[Any]) -> set[str]:
    """NA and None can be names, but not where all other ids are numbers."""
    texts = [key for key in keys if isinstance(key, str)]
    words = {text for text in texts if len(text) <= 4 and text.lower() in MISSING}
    if words and not all(text.isdecimal() or text in words for text in texts):
        return {word for word in words if word.lower() not in ("na", "none")}
    return words
