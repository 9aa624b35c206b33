"""Which row of the scores is each row of the truth."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from mlbalance.columns.non_features import ID_NAME, INDEX_NAME, KEY_NAME, ROW_NUMBER_NAME
from mlbalance.core.arrays import NO_ROW, Ints
from mlbalance.core.messages import DataError, Message, listed, located, quoted, row_error
from mlbalance.core.schema import NUMBER
from mlbalance.core.scores import ScoreTable
from mlbalance.data.dataset import Dataset
from mlbalance.grouping.ids import id_key
from mlbalance.scoring.pairing.columns import SAMPLE_ROWS

NEARLY_ALL = 0.9

_NUMBER = re.compile(NUMBER, re.A)


class RowOrder(NamedTuple):
    rows: Ints | None = None  # of the scores, for each row of the truth; None if they stay
    names: tuple[str, ...] = ()  # of the columns that showed it

    def of(self, values: Any) -> Any:
        if self.unlisted:  # an empty last row, which NO_ROW picks
            values = scipy.sparse.vstack(
                [values, scipy.sparse.csr_array((1, values.shape[1]))], "csr"
            )
        return values if self.rows is None else values[self.rows]

    @property
    def unlisted(self) -> int:
        """How many rows of the truth have no scores at all."""
        return 0 if self.rows is None else int(np.count_nonzero(self.rows == NO_ROW))

    def described(self) -> str:
        return "by " + (" and ".join(map(quoted, dict.fromkeys(self.names))) or "position")


@dataclass(frozen=True, eq=False)
class IdColumn:
    name: str
    cells: NDArray[Any]
    origin: str
    lines: Ints | None

    @cached_property
    def keys(self) -> NDArray[Any]:
        """The cells, whatever their type. 007 is 7, unless the column has both."""
        if self.cells.dtype.kind in "iuf":
            return self.cells
        texts = [None if key is None else id_key(str(key)) for key in map(id_key, self.cells)]
        keys = [_as_number(text) if text and _NUMBER.match(text) else text for text in texts]
        return np.array(keys if len(set(keys)) == len(set(texts)) else texts, object)

    @cached_property
    def values(self) -> tuple[int, int]:
        """How many different ones it has, and a hash that is equal where they are the same."""
        values = frozenset(key for key in self.keys.tolist() if key is not None and key == key)
        return len(values), hash(values)

    @property
    def is_distinct(self) -> bool:
        return self.values[0] == len(self.cells)

    @property
    def has_text(self) -> bool:
        return any(isinstance(key, str) for key in self.keys[:SAMPLE_ROWS])

    @property
    def is_id(self) -> bool:
        """By its name, or because it holds codes rather than sentences."""
        is_named = KEY_NAME.search(self.name) or ROW_NUMBER_NAME.fullmatch(self.name)
        are_codes = self.has_text and not any(" " in str(key) for key in self.keys[:SAMPLE_ROWS])
        return bool(is_named or are_codes) and self.values[0] >= NEARLY_ALL * len(self.cells)

    @cached_property
    def row_numbers(self) -> Ints | None:
        """If it only numbers the rows from 0 or 1, in any order: those numbers, from 0."""
        for first in 0, 1:
            if self.values == (
                len(self.cells),
                hash(frozenset(range(first, first + len(self.cells)))),
            ):
                return np.array(self.keys - first, int)
        return None

    @property
    def is_default_index(self) -> bool:
        """pandas and R give one to every new table, so it says nothing of which rows these are."""
        numbers = self.row_numbers if INDEX_NAME.fullmatch(self.name) else None
        return numbers is not None and bool((np.diff(numbers) > 0).all())

    def row_of_key(self) -> dict[Any, int]:
        row_of: dict[Any, int] = {}
        for row, key in enumerate(self.keys.tolist()):
            if key is None or key != key:
                raise self.error("is missing; fill it in", row)
            if row_of.setdefault(key, row) != row:
                raise self.error("is repeated; give each row its own", row)
        return row_of

    def error(self, fault: str, row: int) -> DataError:
        template = "the id {id} in {name} {fault}, or give {--no-id} if the rows are in one order"
        cell = str(id_key(str(self.cells[row])) if id_key(self.cells[row]) is not None else "")
        message = Message("ids", template, id=quoted(cell), name=quoted(self.name), fault=fault)
        return row_error(self.origin, self.lines, message, row)


def _as_number(text: str) -> int | float:
    return int(text) if text.isdecimal() and len(text) < 100 else float(text)


def by_named_id(
    name: str, in_truth: list[IdColumn], in_scores: list[IdColumn], origin: str, table: ScoreTable
) -> RowOrder:
    """The other side may have its values under another name."""
    ours, theirs = ([c for c in side if c.name == name] for side in (in_truth, in_scores))
    for truth, scores in product(ours or in_truth, theirs or in_scores) if ours or theirs else ():
        if (ours and theirs) or truth.values == scores.values:
            return _order_by(truth, scores)
    lacking = origin if theirs else table.origin or "the scores"
    template = "{lacking} has no column {name}; give {--id} one that both sides have"
    raise DataError(Message("ids", template, lacking=lacking, name=quoted(name)))


def by_listed_ids(
    name: str | None, in_truth: list[IdColumn], in_scores: list[IdColumn], truth: Dataset
) -> RowOrder:
    """For scores that had a line for each id and label, and so may leave out a row."""

    def fit(pair: tuple[IdColumn, IdColumn]) -> tuple[int, bool, bool]:
        ours, theirs = pair
        shared = len(set(ours.keys.tolist()).intersection(theirs.keys.tolist()))
        return shared, not _differ_in_name(pair), not ours.is_default_index

    pairs = [
        (ours, theirs)
        for ours, theirs in product(in_truth, in_scores)
        if name in (ours.name, theirs.name) or (name is None and ours.is_distinct)
        # Numbers, such as times, may be among the ids by chance.
        if name or theirs.has_text or len(in_scores) == 1 or not _differ_in_name((ours, theirs))
    ]
    best = max(pairs, key=fit, default=None)
    if best is not None and fit(best)[0]:
        ours, theirs = best
        if not theirs.is_distinct:
            template = "several rows have one {name}; to join all their lines, give {--id} {name}"
            raise DataError(
                located(theirs.origin, Message("ids", template, name=quoted(theirs.name)))
            )
        row_of, in_the_truth = theirs.row_of_key(), ours.row_of_key()
        for row in (row for key, row in row_of.items() if key not in in_the_truth):
            remedy = "give the scores of the truth's rows only"
            raise theirs.error(f"is missing from {ours.origin}; {remedy}", row)
        rows = np.array([row_of.get(key, NO_ROW) for key in in_the_truth])
        return RowOrder(rows, (ours.name, theirs.name))
    first, *others = in_scores
    if not others and len(first.cells) == len(truth) and first.row_numbers is not None:
        return RowOrder(np.argsort(first.row_numbers), (first.name,))
    template = "{truth} has no column with the ids in {names}; give it one"
    if len(first.cells) == len(truth):
        template += ", or give {--no-id} if the ids first appear in the order of its rows"
    names = listed([name] if name else [column.name for column in in_scores])
    message = Message("ids", template, truth=truth.origin or "the truth", names=names)
    raise DataError(located(first.origin, message))


def by_any_id(in_truth: list[IdColumn], in_scores: list[IdColumn]) -> list[RowOrder]:
    ours, theirs = ([c for c in side if not c.is_default_index] for side in (in_truth, in_scores))
    pairs = sorted(product(ours, theirs), key=_differ_in_name)
    keys = [(a, b) for a, b in pairs if b.is_distinct and a.values == b.values]
    if not keys:
        _refuse_other_rows(pairs)
        defaults = product((c for c in in_truth if c.is_default_index), theirs)
        keys = [(a, b) for a, b in defaults if b.is_id and a.values == b.values]
    if not keys:
        # Shuffled row numbers on one side may have been shuffled after the rows were scored.
        rivals = [RowOrder(c.row_numbers, (c.name,)) for c in ours if c.is_id]
        rivals += [
            RowOrder(np.argsort(c.row_numbers), (c.name,))
            for c in theirs
            if c.is_id and c.row_numbers is not None
        ]
        return [RowOrder(), *(order for order in rivals if order.rows is not None)]
    best, *rest = (
        _order_by(*key) for key in keys if _differ_in_name(key) == _differ_in_name(keys[0])
    )
    for other in (other for other in rest if np.any(best.rows != other.rows)):
        template = "matching the rows {one} and {other} gives two orders; give {--id} the right one"
        message = Message("ids", template, one=best.described(), other=other.described())
        raise DataError(located(keys[0][1].origin, message))
    may_be_new = best.rows is not None and keys[0][0].row_numbers is not None
    return [best, RowOrder()] if may_be_new else [best]


def _differ_in_name(pair: tuple[IdColumn, IdColumn]) -> bool:
    """The name of an index is no sign that two columns are one."""
    first, second = (column.name.casefold() for column in pair)
    return first != second or first.isdecimal() or bool(INDEX_NAME.fullmatch(first))


def _refuse_other_rows(pairs: list[tuple[IdColumn, IdColumn]]) -> None:
    """No column can match the rows, but one may still show that their positions do not."""
    ids = [(truth, scores) for truth, scores in pairs if scores.is_id and truth.is_id]
    if ids and not any(np.array_equal(truth.keys, scores.keys) for truth, scores in ids):
        _order_by(*ids[0])  # which names the first id that one side lacks or repeats
    for truth, scores in pairs:
        says_which = bool(ID_NAME.search(truth.name))
        if _differ_in_name((truth, scores)):
            is_shared = says_which and truth.values == scores.values
        else:
            is_shared = says_which or truth.has_text or truth.values == scores.values
        if not is_shared:
            continue
        cells = zip(truth.keys.tolist(), scores.keys.tolist(), strict=True)
        others = [theirs for ours, theirs in cells if ours != theirs and ours == ours]
        # A few texts may have been tidied on their way through the model.
        if len(others) > (1 - NEARLY_ALL) * len(truth.keys) or set(others) & set(truth.keys):
            template = (
                "{name} shows other rows than {truth}, or another order, and cannot match them; "
                "give each row an id of its own, or give {--no-id} if the rows are in one order"
            )
            message = Message("ids", template, name=quoted(scores.name), truth=truth.origin)
            raise DataError(located(scores.origin, message))


def _order_by(truth: IdColumn, scores: IdColumn) -> RowOrder:
    row_of = {column: column.row_of_key() for column in (truth, scores)}
    for column, other in (truth, scores), (scores, truth):
        if lacking := [row for key, row in row_of[column].items() if key not in row_of[other]]:
            more = f", as are {len(lacking) - 1:,} more" if len(lacking) > 1 else ""
            fault = f"is missing from {other.origin}{more}"
            raise column.error(f"{fault}; give the scores of exactly the truth's rows", lacking[0])
    rows = np.array([row_of[scores][key] for key in row_of[truth]])
    return RowOrder(rows if (np.diff(rows) < 0).any() else None, (truth.name, scores.name))
