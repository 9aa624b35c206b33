"""Labels given as a list of tags for each row, in and out."""

from collections.abc import Collection, Sequence
from copy import copy
from numbers import Real
from typing import Any

import numpy as np

from mlbalance.containers import dataframes
from mlbalance.containers.parts import Labels, NewLabels
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import DataError, listed
from mlbalance.core.schema import LABEL_SPELLINGS, class_count, in_one_spelling, tag_order

_ROW_TYPES = list, tuple, set, frozenset, np.ndarray
_LABEL_VALUES = {word for pair in LABEL_SPELLINGS for word in pair}


def as_list(Y: Any) -> list[Any]:
    """The rows of a list, a column or an array of objects. Any other container gives none."""
    if dataframes.is_column(Y):
        return dataframes.cells_of(Y)
    is_array_of_rows = getattr(Y, "ndim", 0) == 1 and getattr(Y, "dtype", None) == np.dtype(object)
    return list(Y) if isinstance(Y, list | tuple) or is_array_of_rows else []


def rows_of(Y: Any) -> list[Collection[Any]] | None:
    """Each row's tags, or None if Y is meant as a matrix: rows of numbers, all of one length."""
    rows = [() if row is None else row for row in as_list(Y)]
    if not rows or not all(isinstance(row, _ROW_TYPES) for row in rows):
        return None
    if any(isinstance(row, set | frozenset) for row in rows):
        return rows
    if isinstance(next((tag for row in rows for tag in row), None), str):
        # Text such as ["0", "1"] or ["TRUE", "FALSE"] is a matrix that was never converted.
        words = (str(tag).lower() for row in rows for tag in row)
        return None if all(word in _LABEL_VALUES for word in words) else rows
    if len({len(row) for row in rows}) == 1 and not _are_svmlight_tuples(rows):
        return None
    # A row that repeats a number belongs to a matrix, and a short row is then the mistake.
    return rows if all(len(set(row)) == len(row) for row in rows) else None


def _are_svmlight_tuples(rows: list[Collection[Any]]) -> bool:
    """scikit-learn's `load_svmlight_file` gives tuples of floats. Above 1, they are no matrix."""
    are_tuples = all(type(row) is tuple and all(type(tag) is float for tag in row) for row in rows)
    return are_tuples and any(tag > 1 for row in rows for tag in row)


def read_labels(rows: list[Collection[Any]], given_names: Sequence[str] | None) -> Labels:
    name_of = _names_of(rows)
    names = tag_order(set(name_of.values())) if given_names is None else list(given_names)
    label_named = {name: label for label, name in enumerate(names)}
    if unnamed := tag_order(set(name_of.values()) - label_named.keys()):
        raise DataError(f"Y has tags that label_names lacks: {listed(unnamed)}")
    if not names:
        raise DataError("no row of Y has any tag, so there is nothing to balance")
    label_of = {tag: label_named[name] for tag, name in name_of.items()}
    labels = np.array([label_of[tag] for tags in rows for tag in tags], int)
    known = LabelMatrix.from_tags(np.array(list(map(len, rows))), labels, len(names))
    classes = class_count(names) if given_names is None else None
    return Labels(known, LabelMatrix.empty(known.shape), names, classes, are_tags=True)


def new_rows(rows: list[Collection[Any]], new: NewLabels) -> list[Any]:
    """A new row with its source's labels also keeps their order and their kind of container."""
    tag_named = {name: tag for tag, name in sorted(_names_of(rows).items())}
    lists = [copy(rows[source]) for source in new.source]
    for row in np.flatnonzero(new.differs):
        tags = [tag_named[new.names[label]] for label in new.labels.labels_of(row)]
        kind = type(lists[row])
        lists[row] = np.array(tags, object) if kind is np.ndarray else kind(tags)
    return lists


def _names_of(rows: list[Collection[Any]]) -> dict[Any, str]:
    """Every tag, with its label's name."""
    try:
        tags = {tag for row in rows for tag in row}
    except TypeError:
        tags = {None}
    are_whole = all(isinstance(tag, Real) and tag % 1 == 0 for tag in tags)
    if not (are_whole or all(isinstance(tag, str) for tag in tags)):
        raise DataError("the tags in Y must be all text or all whole numbers")
    names = [str(int(tag) if isinstance(tag, float | np.floating) else tag) for tag in tags]
    return dict(zip(tags, in_one_spelling(names), strict=True))
