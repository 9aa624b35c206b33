"""What stays with a row when its file is sorted, filtered or relabelled: its id and its cells."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlbalance.columns.non_features import INDEX_NAME, KEY_NAME, are_whole, label_copies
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


def copies_of_labels(data: Dataset) -> list[str]:
    """The columns that are passed through because they repeat a label."""
    schema = data.schema
    passed = np.flatnonzero(schema.kinds == Kind.PASSTHROUGH).tolist()
    if not passed:
        return []
    coded = [feature for feature in passed if schema.feature_names[feature] in schema.categories]
    copies = set(label_copies(data.X, schema.treating(coded, Kind.NOMINAL), data.labels))
    return [schema.feature_names[feature] for feature in passed if feature in copies]


def checksums(data: Dataset, rows: Ints | None = None) -> Hashes:
    """Of all rows or of these rising ones: of their cells, but for labels, ids and row numbers."""
    names = lasting_columns(data) - set(id_columns(data))
    return np.concatenate([row_hashes([batch], names) for batch in data.batches(names, rows)])


def lasting_columns(data: Dataset) -> set[str]:
    """Those whose cells stay as they are when rows are moved or relabelled."""
    schema = data.schema
    return set(data.feature_names) - {*numberings(data), *schema.tag_holders, schema.weight_column}


def numberings(data: Dataset) -> Iterator[str]:
    """Whole numbers that all differ, and are named as row numbers or leave few gaps."""
    for name, first in first_codes(data).items():
        if _are_distinct_numbers(first) and _are_distinct_numbers(
            cells := whole_column(data, name)
        ):
            is_close = np.ptp(cells.astype(float)) < 2 * len(data)
            yield from [name] if is_close or INDEX_NAME.fullmatch(name) else []


def _are_distinct_numbers(cells: NDArray[Any]) -> bool:
    try:
        values = cells.astype(float)
    except ValueError:
        return False
    return are_whole(values) and len(np.unique(values[~np.isnan(values)])) == len(values)
