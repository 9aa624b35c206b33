"""The rows that `convert --drop-duplicates` deletes: every cell equals an earlier row's."""

import re
from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np

from mlbalance.columns.non_features import ID_NAME, INDEX_NAME, KEY_NAME
from mlbalance.core.arrays import EXACT_INTEGERS, Ints, stored_values
from mlbalance.core.labels import Labelsets
from mlbalance.core.schema import Kind
from mlbalance.data.dataset import Dataset, values_of
from mlbalance.data.text import columns_holding
from mlbalance.grouping.duplicates import find_duplicates
from mlbalance.grouping.hashes import row_hashes, text_hashes
from mlbalance.grouping.partitions import first_rows, split_by

_CODE = re.compile(r"[A-Za-z]+[-_]?[0-9][A-Za-z0-9]*")


def distinct_rows(data: Dataset, text: list[str]) -> tuple[Ints, list[str]]:
    """The rows to keep, and the identifiers that were overlooked.

    The columns in `text` are equal whatever their case and spacing.
    """
    ids = [name for name in _row_ids(data) if name not in text]
    groups = _equal_in_every_cell(data, text, but=ids)
    if ids:  # where the other cells are equal only by chance, an id tells two things apart
        groups = split_by(groups, find_duplicates([data], text).groups)
    return first_rows(groups), ids


def _row_ids(data: Dataset) -> Iterator[str]:
    """Those that differ in every row. A postcode or a date may do so too, but says something."""
    for feature in np.flatnonzero(data.kinds == Kind.PASSTHROUGH).tolist():
        name = data.feature_names[feature]
        is_id = KEY_NAME.search(name) or INDEX_NAME.fullmatch(name) or _is_code(data, name)
        if is_id and len(set(values_of(data, feature).tolist())) == len(data):
            yield name


def _is_code(data: Dataset, name: str) -> bool:
    """As ARFF declares genbase's proteins: O00060, P11274 and so on."""
    values = data.categories.get(name, ())
    return bool(values) and not ID_NAME.search(name) and all(map(_CODE.fullmatch, values))


def _equal_in_every_cell(data: Dataset, text: list[str], but: list[str]) -> Ints:
    names = set(data.feature_names) - {*but, *columns_holding(data, text)}
    keys: list[Any] = [
        row_hashes([data], names),
        *(text_hashes([data], name, missing=[""]) for name in text),
        data.labelsets.of_row,
        Labelsets.of(data.unknown).of_row,
    ]
    if data.weights is not None:
        keys.append(data.weights)
    if data.source and (np.abs(stored_values(data.X)) >= EXACT_INTEGERS).any():  # X rounds those
        table = data.source()
        for column in (column for column in table.columns if column.name in names):
            keys.append(np.array(list(map(str, table[column.position].to_pylist()))))
    return reduce(split_by, keys, np.zeros(len(data), np.int64))
