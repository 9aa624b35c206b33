"""Which row of the scores belongs to which row of the truth. docs/scores.md states the rules."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mlbalance.columns.non_features import ID_NAME
from mlbalance.core.arrays import Ints
from mlbalance.core.dataset import Dataset, values_of
from mlbalance.core.messages import DataError, Message, located, quoted, row_error
from mlbalance.core.schema import Kind
from mlbalance.splitting.groups import id_key

NEARLY_ALL = 0.9  # a text may have been tidied on its way through the model

_INDEX = re.compile(r"Unnamed: .*|__index_level_.*|index")  # as pandas saves it


class Ids(NamedTuple):
    """One side's column. An id is its text, or None if it is missing."""

    name: str
    keys: list[Any]
    origin: str
    lines: Ints | None = None

    @classmethod
    def of(cls, name: str, values: Iterable[Any], origin: str, lines: Ints | None = None) -> "Ids":
        keys = [None if key is None else id_key(str(key)) for key in map(id_key, values)]
        return cls(name, keys, origin, lines)

    @classmethod
    def in_column(cls, data: Dataset, name: str) -> "Ids":
        values = values_of(data, data.column_of(name)).tolist()
        return cls.of(name, values, data.origin or "the truth", data.lines)

    def error(self, message: str, row: int) -> DataError:
        return row_error(self.origin, self.lines, message, row)


class RowOrder(NamedTuple):
    rows: Ints | None = None  # of the scores, for each row of the truth; None if they stay
    column: str | None = None  # which showed that
    warnings: tuple[Message, ...] = ()


def shared_columns(truth: Dataset, names: Sequence[str]) -> list[tuple[str, str]]:
    """The names, in the truth and in the scores, of columns that may tell the rows apart."""
    other = {name.casefold(): name for name in names if not name.isdecimal()}
    pairs = [
        (name, other[name.casefold()])
        for name, kind in zip(truth.feature_names, truth.kinds, strict=True)
        if name.casefold() in other and (kind == Kind.PASSTHROUGH or ID_NAME.search(name))
    ]
    return sorted(pairs, key=lambda pair: not ID_NAME.search(pair[0]))


def order_by_any(columns: Iterable[tuple[Ids, Ids]]) -> RowOrder:
    """With no id named, the first column that can tell decides. Both sides have as many rows."""
    warnings = []
    for pair in columns:
        truth, scores = _comparable(*pair)
        distinct, is_index = set(truth.keys), bool(_INDEX.fullmatch(scores.name))
        if is_index and _only_counts(scores.keys):
            continue
        is_unique = len(distinct - {None}) == len(truth.keys)
        agree = np.mean([one == other for one, other in zip(truth.keys, scores.keys, strict=True)])
        if 2 * len(distinct & set(scores.keys)) <= len(distinct):
            warnings += [] if is_index and _only_counts(truth.keys) else [_differ(truth, scores)]
        elif is_unique and (agree < NEARLY_ALL or not any(" " in key for key in truth.keys)):
            return order_by(truth, scores)
        elif agree < NEARLY_ALL:
            template = (
                "the rows are in another order than in {truth}, where {column} repeats a value and "
                "so cannot match them; keep the truth's order, or give each row an id of its own"
            )
            message = Message("error", template, truth=truth.origin, column=quoted(truth.name))
            raise DataError(located(scores.origin, message))
    return RowOrder(warnings=tuple(warnings[:1]))


def order_by(truth: Ids, scores: Ids) -> RowOrder:
    truth, scores = _comparable(truth, scores)
    in_truth, in_scores = _row_of_id(truth), _row_of_id(scores)
    for ids, own, other, others in [
        (truth, in_truth, in_scores, scores),
        (scores, in_scores, in_truth, truth),
    ]:
        if lacking := [key for key in own if key not in other]:
            more = f", as are {len(lacking) - 1:,} more" if len(lacking) > 1 else ""
            raise ids.error(
                f"the id {quoted(lacking[0])} is missing from {others.origin}{more}; "
                "give the scores of exactly the truth's rows",
                own[lacking[0]],
            )
    rows = np.array([in_scores[key] for key in in_truth])
    return RowOrder(rows if (np.diff(rows) < 0).any() else None, truth.name)


def _only_counts(keys: list[Any]) -> bool:
    """A default index numbers the rows, and says nothing of which they are."""
    return any(keys == list(map(str, range(first, first + len(keys)))) for first in (0, 1))


def _comparable(*sides: Ids) -> Sequence[Ids]:
    """pandas reads the id 007 as 7. They are the same, unless a file has both."""
    short = [
        ids._replace(keys=[key and re.sub(r"^0+(?=\d+$)", "", key) for key in ids.keys])
        for ids in sides
    ]
    pairs = zip(short, sides, strict=True)
    return sides if any(len(set(new.keys)) < len(set(old.keys)) for new, old in pairs) else short


def _row_of_id(ids: Ids) -> dict[str, int]:
    row_of: dict[str, int] = {}
    for row, key in enumerate(ids.keys):
        if key is None:
            raise ids.error(f"the id in column {quoted(ids.name)} is missing; fill it in", row)
        if row_of.setdefault(key, row) != row:
            raise ids.error(f"the id {quoted(key)} is repeated; give each row its own", row)
    return row_of


def _differ(truth: Ids, scores: Ids) -> Message:
    template = (
        "the rows are matched by position, but column {column} has other values than in {truth}; "
        "check that these are the scores of those rows"
    )
    message = Message("ids_differ", template, column=quoted(scores.name), truth=truth.origin)
    return located(scores.origin, message)
