"""Groups are the rows that must stay together, such as one patient's."""

import unicodedata
from typing import Any

import numpy as np

from mlbalance.core.arrays import Ints
from mlbalance.core.dataset import Dataset, values_of
from mlbalance.core.messages import DataError, counted, quoted
from mlbalance.core.schema import MISSING, Kind

NO_GROUP = -1


def group_codes(data: Dataset, column: str | int) -> Ints:
    """Each row's group, by its value in a column of any kind."""
    feature = data.column_of(column)
    name = quoted(data.feature_names[feature])
    if feature not in data.texts and data.kinds[feature] == Kind.PASSTHROUGH:
        raise data.error(f"the values of {name} cannot be compared; group by another column")
    codes = _numbered(values_of(data, feature), from_file=True)
    if len(missing := np.flatnonzero(codes == NO_GROUP)):
        raise data.error(
            f"{name} is missing in {counted(len(missing), 'row')}, first here, so the group is "
            "unknown; fill it in, with a new value for a row that stands alone",
            int(missing[0]),
        )
    return codes


def given_codes(groups: Any, rows: int) -> Ints | None:
    """Each row's group, from a Python caller's list, array or Series."""
    if groups is None:
        return None
    values = np.asarray(groups, object if isinstance(groups, list | tuple) else None)
    if values.shape not in [(rows,), (rows, 1)]:
        raise DataError(
            f"groups must have one value for each of {rows} rows, not the shape {values.shape}"
        )
    codes = _numbered(values.ravel())
    if len(missing := np.flatnonzero(codes == NO_GROUP)):
        raise DataError(f"groups[{missing[0]}] is missing; give every row a group")
    return codes


def _numbered(values: Any, from_file: bool = False) -> Ints:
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
