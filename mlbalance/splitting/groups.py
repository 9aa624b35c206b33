"""Groups are the rows that must stay together, such as one patient's."""

import copy
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from mlbalance.columns.non_features import KEY_NAME, are_whole
from mlbalance.core.arrays import Bools, Ints
from mlbalance.core.messages import DataError, Message, ParameterError, counted, quoted
from mlbalance.core.parameters import COLUMN, FLAG, Configurable, parameter
from mlbalance.core.schema import MISSING
from mlbalance.data.dataset import Dataset, values_of
from mlbalance.duplicates.groups import first_rows, repeated_rows, with_duplicates

NO_GROUP = -1
FEWEST_GROUPS = 20  # an id with fewer values is more likely a category

_PERSON = re.compile(
    r"(?i)(patient|participant|customer|user|speaker|subject)[ _]?(no\.?|nr|number|code|key)?"
)
_CODE = re.compile(r"\S*\d")


@dataclass(kw_only=True, eq=False)
class Grouping(Configurable):
    """What `split`, `evaluate` and `auto` are told about the rows that must stay together."""

    _option: ClassVar[str] = "{--group}"  # for messages

    group: str | None = parameter(None, COLUMN, "Keep rows with the same value in one part.")
    no_group: bool = parameter(
        False, FLAG, "Go on though an id repeats, or the file was oversampled."
    )
    group_duplicates: bool = parameter(
        True, FLAG, "Keep duplicate rows in one part (the default), or part them as papers do."
    )

    def recalling(self, data: Dataset) -> Self:
        """With the group that the file's record names, if nothing is said of groups."""
        if self.group is not None or self.no_group or data.schema.roles.group is None:
            return self
        return copy.copy(self).set_params(group=data.schema.roles.group)

    def groups(
        self, data: Dataset, duplicates: Ints | None, given: Ints | None = None
    ) -> Ints | None:
        """Each row's group, or None if all stand alone. It stops where a split might leak.

        `given` is a Python caller's own groups, in place of a column.
        """
        groups = given if self.group is None else group_codes(data, self.group)
        self.check_original(data, is_told=groups is not None)
        if groups is None and not self._is_independent(data):
            self._refuse_lost_group(data)
            for name, ids in repeating_ids([data], duplicates):
                raise data.error(self._repeated_id(name, ids))
        if self.group_duplicates and duplicates is not None and repeated_rows(duplicates):
            return with_duplicates(groups, duplicates)
        return groups

    def check_original(self, data: Dataset, is_told: bool) -> None:
        """Rows to test on must be real ones, each a whole example."""
        if is_told and self.no_group:
            template = "give " + self._option + " or {--no-group}, not both"
            raise ParameterError(Message("two_groups", template))
        if not self.no_group:
            data.check_original(
                "so a test would be of rows made from training rows; split the original and "
                "resample only its training part, or go on with {--no-group}"
            )
        if not (is_told or self._is_independent(data)):
            data.check_rows()

    def _is_independent(self, data: Dataset) -> bool:
        """A recorded --no-group answers only this, and never lets added rows pass."""
        return self.no_group or data.schema.roles.no_group

    def _refuse_lost_group(self, data: Dataset) -> None:
        if (roles := data.schema.roles).lost_group and not self.no_group:
            template = (
                "its rows belong together by {column}, which this format could not hold, as "
                "{record} says; give the table that it was made from, or if the rows are "
                "independent, add {--no-group}"
            )
            values = {"column": quoted(roles.lost_group), "record": roles.record}
            raise data.error(Message("lost_group", template, **values))

    def leaked_rows(
        self, train: Dataset, test: Dataset, duplicates: Ints
    ) -> tuple[Bools, Ints | None]:
        """The test rows that belong with a training row, and the groups of both sets' rows."""
        self.check_original(test, is_told=self.group is not None)
        groups = None
        if self.group is not None:
            for data in train, test:
                group_codes(data, self.group)  # which refuses a missing one, by its line
            groups = _numbered(_values([train, test], self.group), from_file=True)
        elif not self._is_independent(train):
            is_new = ~np.isin(duplicates[len(train) :], duplicates[: len(train)])
            for name, ids in repeating_ids([train, test], duplicates):
                known = ids[: len(train)][ids[: len(train)] != NO_GROUP]
                # Row numbers that start anew in each file repeat in neither.
                if (
                    _repeats(ids[: len(train)], duplicates[: len(train)])
                    and np.isin(ids[len(train) :][is_new], known).any()
                ):
                    raise test.error(self._repeated_id(name, ids))
        leaked = np.zeros(len(test), bool)
        for codes in groups, duplicates if self.group_duplicates else None:
            if codes is not None:
                leaked |= np.isin(codes[len(train) :], codes[: len(train)])
        return leaked, with_duplicates(groups, duplicates) if self.group_duplicates else groups

    def _repeated_id(self, name: str, ids: Ints) -> Message:
        template = (
            "{column} has {values:,} values in {rows:,} rows, so a model might be tested on what "
            "it has seen; keep the rows of one value together by giving it as "
            + self._option
            + ", or if they are independent, add {--no-group}"
        )
        values = {"column": quoted(name), "values": int(ids.max()) + 1, "rows": len(ids)}
        return Message("repeated_id", template, **values)


def may_be_group(name: str) -> bool:
    """Not `genre_ids`, which is a list."""
    return bool(KEY_NAME.search(name) or _PERSON.fullmatch(name)) and name[-1] not in "sS"


def repeating_ids(sets: Sequence[Dataset], duplicates: Ints | None) -> Iterator[tuple[str, Ints]]:
    """Columns such as `patient_id` whose values come back in rows that are no duplicates."""
    for name in filter(may_be_group, sets[0].feature_names):
        if not all(name in data.feature_names for data in sets):
            continue
        values = _values(sets, name)
        if name.lower() == "subject" and not all(map(_CODE.fullmatch, map(str, values))):
            continue  # that of an email or a lesson, and not of a study
        # A count of the word "id" is mostly 0, and a measurement has fractions.
        if values.dtype == object or (
            are_whole(values) and 2 * np.count_nonzero(values) > len(values)
        ):
            ids = _numbered(values, from_file=True)
            if ids.max() + 1 >= FEWEST_GROUPS and _repeats(ids, duplicates):
                yield name, ids


def _repeats(ids: Ints, duplicates: Ints | None) -> bool:
    if duplicates is not None:  # of duplicates with one id, one is enough
        ids = ids[first_rows(duplicates * (ids.max() + 2) + ids + 1)]
    return repeated_rows(ids[ids != NO_GROUP]) > 0


def _values(sets: Sequence[Dataset], column: str) -> Any:
    """One file may hold as text what another holds as numbers."""
    parts = [values_of(data, data.column_of(column)) for data in sets]
    if any(part.dtype == object for part in parts):
        parts = [
            part if part.dtype == object else part.astype(str).astype(object) for part in parts
        ]
    return np.concatenate(parts)


def group_codes(data: Dataset, column: str | int) -> Ints:
    """Each row's group, by its value in a column of any kind."""
    feature = data.column_of(column)
    codes = _numbered(values_of(data, feature), from_file=True)
    if len(missing := np.flatnonzero(codes == NO_GROUP)):
        raise data.error(
            f"{quoted(data.feature_names[feature])} is missing in {counted(len(missing), 'row')}, "
            "first here, so the group is unknown; fill it in, with a new value for a row that "
            "stands alone",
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
