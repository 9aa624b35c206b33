"""Labels given as a list of tags for each row, in and out."""

from collections.abc import Collection, Sequence
from copy import copy
from numbers import Real
from typing import Any

import numpy as np

from mlbalance.containers import tables
from mlbalance.containers.parts import Labels
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import DataError, listed
from mlbalance.core.resampling import Resampling
from mlbalance.core.schema import class_count, tag_order

_ROW_TYPES = list, tuple, set, frozenset, np.ndarray


def rows_of(Y: Any) -> list[Collection[Any]] | None:
    """Each row's tags, or None if Y is meant as a matrix: rows of numbers, all of one length."""
    is_array_of_rows = getattr(Y, "ndim", 0) == 1 and getattr(Y, "dtype", None) == np.dtype(object)
    if tables.is_column(Y):
        Y = tables.cells_of(Y)
    elif not (isinstance(Y, list | tuple) or is_array_of_rows):
        return None
    rows = [() if row is None else row for row in Y]
    if not rows or not all(isinstance(row, _ROW_TYPES) for row in rows):
        return None
    if any(isinstance(row, set | frozenset) for row in rows):
        return rows
    if isinstance(next((tag for row in rows for tag in row), None), str):
        # Text such as ["0", "1", "0"] is a matrix that was never converted.
        return None if all(tag in ("0", "1") for row in rows for tag in row) else rows
    if len({len(row) for row in rows}) == 1 and not _are_svmlight_tuples(rows):
        return None
    # A row that repeats a number belongs to a matrix, and a short row is then the mistake.
    return rows if all(len(set(row)) == len(row) for row in rows) else None


def _are_svmlight_tuples(rows: list[Collection[Any]]) -> bool:
    """scikit-learn's `load_svmlight_file` gives tuples of floats. Above 1, they are no matrix."""
    are_tuples = all(type(row) is tuple and all(type(tag) is float for tag in row) for row in rows)
    return are_tuples and any(tag > 1 for row in rows for tag in row)


def read_labels(rows: list[Collection[Any]], given_names: Sequence[str] | None) -> Labels:
    tag_named = _by_name(rows)
    names = list(tag_named if given_names is None else given_names)
    label_named = {name: label for label, name in enumerate(names)}
    if unnamed := [name for name in tag_named if name not in label_named]:
        raise DataError(f"Y has tags that label_names lacks: {listed(unnamed)}")
    if not names:
        raise DataError("no row of Y has any tag, so there is nothing to balance")
    label_of = {tag: label_named[name] for name, tag in tag_named.items()}
    labels = np.array([label_of[tag] for tags in rows for tag in tags], int)
    known = LabelMatrix.from_tags(np.array(list(map(len, rows))), labels, len(names))
    classes = class_count(names) if given_names is None else None
    return Labels(known, LabelMatrix.empty(known.shape), names, classes, are_tags=True)


def new_rows(rows: list[Collection[Any]], resampling: Resampling) -> list[Any]:
    """A new row with its source's labels also keeps their order and their kind of container."""
    tag_named, names = _by_name(rows), resampling.data.label_names
    labels = resampling.labels(slice(None))
    differs = (labels ^ resampling.data.labels[resampling.source]).sizes > 0
    lists = [copy(rows[source]) for source in resampling.source]
    for row in np.flatnonzero(differs):
        tags = [tag_named[names[label]] for label in labels.labels_of(row)]
        kind = type(lists[row])
        lists[row] = np.array(tags, object) if kind is np.ndarray else kind(tags)
    return lists


def _by_name(rows: list[Collection[Any]]) -> dict[str, Any]:
    """Every tag under its text, in order."""
    try:
        tags = {tag for row in rows for tag in row}
    except TypeError:
        tags = {None}
    are_whole = all(isinstance(tag, Real) and tag % 1 == 0 for tag in tags)
    if not (are_whole or all(isinstance(tag, str) for tag in tags)):
        raise DataError("the tags in Y must be all text or all whole numbers")
    named = {str(int(tag) if isinstance(tag, float | np.floating) else tag): tag for tag in tags}
    return {name: named[name] for name in tag_order(named)}
