"""How a row is known again, after its file was sorted, filtered or relabelled."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlbalance.columns.non_features import INDEX_NAME, KEY_NAME, are_whole
from mlbalance.core.arrays import Ints, Texts
from mlbalance.core.schema import Kind
from mlbalance.data.dataset import Dataset, whole_column
from mlbalance.grouping.hashes import Hashes, row_hashes
from mlbalance.grouping.ids import first_codes


def lines_of(data: Dataset) -> Ints | None:
    """Each row's line, where that tells them apart. JSON may be all on one line."""
    return None if data.lines is None or data.lines[0] == data.lines[-1] else data.lines


def id_columns(data: Dataset) -> list[str]:
    """Those that are named as the id of a row, or of a thing that several rows are about."""
    passed = (data.feature_names[n] for n in np.flatnonzero(data.kinds == Kind.PASSTHROUGH))
    return list(filter(KEY_NAME.search, passed))


def ids_of(data: Dataset) -> Texts | None:
    """As text: the first column of ids that differ in every row, or else any, or pandas' index."""
    columns = [id_texts(whole_column(data, name)) for name in id_columns(data)]
    indexes = (ids for ids in data.index.values() if ids.tolist() != list(range(len(data))))
    return next(chain(filter(all_differ, columns), columns, map(id_texts, indexes)), None)


def id_texts(values: NDArray[Any]) -> Texts:
    if values.dtype == object and all(isinstance(id, str | None) for id in values):
        return values
    texts = (str(id).removesuffix(".0") for id in values.tolist())
    return np.array([None if text in ("None", "nan", "<NA>") else text for text in texts], object)


def all_differ(ids: Texts) -> bool:
    return len(set(ids.tolist()) - {None, ""}) == len(ids)


def count_lines(ids: Texts) -> bool:
    """Such numbers may be given anew whenever the file is saved."""
    return any(
        all(id == str(number) for number, id in enumerate(ids, first)) for first in (0, 1, 2)
    )


def checksums(data: Dataset, rows: Ints | None = None) -> Hashes:
    """Of all rows or of these rising ones: of their cells, but for labels, ids and row numbers."""
    names = lasting_columns(data) - set(id_columns(data))
    return np.concatenate([row_hashes([batch], names) for batch in data.batches(names, rows)])


def lasting_columns(data: Dataset) -> set[str]:
    """Those whose cells stay as they are when rows are moved or relabelled."""
    schema = data.schema
    return set(data.feature_names) - {*_numberings(data), *schema.tag_holders, schema.weight_column}


def _numberings(data: Dataset) -> Iterator[str]:
    """Whole numbers that all differ, and are named as row numbers or leave few gaps."""
    for name, first in first_codes(data).items():
        if first.dtype != object and len(np.unique(first)) == len(first):
            values = np.unique(whole_column(data, name))
            are_close = values[-1] - values[0] < 2 * len(data)
            are_distinct = len(values) == len(data) and are_whole(values)
            if are_distinct and (are_close or INDEX_NAME.fullmatch(name)):
                yield name
