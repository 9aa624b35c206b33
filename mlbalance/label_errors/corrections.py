"""`correct` and `convert --corrections`: the data with the labels that a review gives it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import ParameterError, quoted
from mlbalance.core.schema import NO_PARENT, Kind, Schema
from mlbalance.data.dataset import Dataset
from mlbalance.formats.label_choice import plain_value
from mlbalance.grouping.identity import copies_of_labels
from mlbalance.label_errors.hierarchy import implied
from mlbalance.label_errors.judgements import NO_LABELS, Judgement, read_judgements
from mlbalance.label_errors.lookup import Lookup

# Neither yes nor no: under "correct", those may also say whether the given value is.
_VALUES = {"0": False, "1": True}


@dataclass(frozen=True, eq=False)
class Corrected:
    """What `correct` returns."""

    data: Dataset
    added: int  # labels, over all rows
    removed: int

    def __repr__(self) -> str:
        return f"<Corrected: {self.added:,} added, {self.removed:,} removed>"


class Decision(NamedTuple):
    row: int
    label: int
    value: bool
    line: Judgement


def correct(data: Dataset, review: Any) -> Corrected:
    """Set the labels that a review of `suspects` or `audit` has corrected. Nothing else changes.

    Parameters
    ----------
    data : Dataset
    review : path, pandas DataFrame or list of dicts
        An export, or what `to_review()` gave. A line counts if its `correct` is filled: for a
        suspect with 0 or 1, and for a row of an audit with all its labels, such as "sea|sun".

    Returns
    -------
    data : Dataset
        A copy with the new labels.
    added, removed : int
        How many labels that has added to rows, and removed.

    Examples
    --------
    >>> import mlbalance
    >>> data = mlbalance.Dataset([[0.5], [0.7]], [["sea"], ["sea", "sun"]])
    >>> done = mlbalance.correct(data, [{"row": 0, "label": "sun", "given": 0, "correct": 1}])
    >>> done, done.data.Y.tolist()
    (<Corrected: 1 added, 0 removed>, [[1, 1], [1, 1]])
    """
    if not isinstance(data, Dataset):
        raise ParameterError("give a Dataset, from mlbalance.read or Dataset(X, Y)")
    return corrected(data, read_judgements(review, data))[0]


def corrected(data: Dataset, judgements: Sequence[Judgement]) -> tuple[Corrected, LabelMatrix]:
    """Also the cells that have changed. In a hierarchy, a label that is added brings its parent."""
    decisions = _decisions(data, judgements)
    true, false = (
        _cells([each for each in decisions.values() if each.value == value], data)
        for value in (True, False)
    )
    added = true - data.labels
    labels = (data.labels - false) | added | implied(added, data.parents)
    _refuse_orphans(data, labels, false, decisions)
    changed, unknown = labels ^ data.labels, data.unknown
    if unknown.sizes[(false | changed).row].any():
        changed |= false & unknown
        unknown -= changed
    new = data.with_parts(labels=labels, unknown=unknown, schema=_with_copies_declared(data))
    counts = (len(cells.label) for cells in (labels - data.labels, data.labels - labels))
    return Corrected(new, *counts), changed


def _cells(decisions: list[Decision], data: Dataset) -> LabelMatrix:
    row, label = np.array([each[:2] for each in decisions], int).reshape(-1, 2).T
    return LabelMatrix.from_pairs(row, label, data.labels.shape)


def _decisions(data: Dataset, judgements: Sequence[Judgement]) -> dict[tuple[int, int], Decision]:
    lookup, decisions = Lookup(data, judgements), dict[tuple[int, int], Decision]()
    for line in (line for line in judgements if line.correct):
        for new in (_of_cell if line.label else _of_row)(lookup, line):
            if (old := decisions.setdefault(new[:2], new)).value != new.value:
                name = quoted(data.label_names[new.label])
                raise line.error(f"{old.line.place} says the opposite of {name}; clear one of them")
    return decisions


def _of_cell(lookup: Lookup, line: Judgement) -> Iterator[Decision]:
    data, name = lookup.data, str(line.label)
    if (value := _value(line.correct)) is None:
        raise line.error(
            f"'correct' is {quoted(line.correct)}; type 1 if the row has the label and 0 if it "
            "has not, or leave it empty"
        )
    row, label = lookup.row(line), lookup.label(line, name)
    if label is None and value:
        raise lookup.no_such_label(line, name)
    if label is None:
        if _value(line.given or "") is not True:  # else the tag has gone with its last row
            raise lookup.no_such_label(line, name)
        return
    now = (
        None if label in data.unknown[row : row + 1].label else label in data.labels.labels_of(row)
    )
    if _value(line.given or "") not in (None, now) and now != value:
        state = {None: "unknown", False: "0", True: "1"}[now]
        raise _changed_since(line, f"'given' is {line.given}, but {quoted(name)} is now {state}")
    yield Decision(row, label, value, line)


def _of_row(lookup: Lookup, line: Judgement) -> Iterator[Decision]:
    """A label that is unknown stays so, unless the line names it."""
    data, row = lookup.data, lookup.row(line)
    names, now = lookup.names_in(line, line.correct), set(data.labels.labels_of(row).tolist())
    wanted = lookup.labels(line, line.correct)
    if None in wanted:
        fault = lookup.no_such_label(line, names[wanted.index(None)])
        hint = f"Here 'correct' takes all the row's labels, with | between them, or {NO_LABELS}"
        raise type(fault)(f"{fault}{'' if str(fault).endswith('?') else '.'} {hint}")
    if line.labels is not None and now != set(wanted):
        shown = "|".join(data.schema.shown_names[label] for label in sorted(now))
        if shown != line.labels and now != set(lookup.labels(line, line.labels)):
            raise _changed_since(line, f"the row's labels are now {quoted(shown or NO_LABELS)}")
    known = np.flatnonzero(~data.unknown[row : row + 1].dense()[0]).tolist()
    for label in {*known, *(label for label in wanted if label is not None)}:
        yield Decision(row, label, label in wanted, line)


def _value(cell: str) -> bool | None:
    return _VALUES.get(plain_value(cell.replace(",", ".")))


def _changed_since(line: Judgement, fault: str) -> Exception:
    return line.error(f"{fault}, so the data has changed; judge the row again, or clear 'correct'")


def _refuse_orphans(
    data: Dataset,
    labels: LabelMatrix,
    false: LabelMatrix,
    decisions: dict[tuple[int, int], Decision],
) -> None:
    needed = false & implied(labels, data.parents)
    for row, parent in zip(needed.row.tolist(), needed.label.tolist(), strict=True):
        own = labels.labels_of(row)
        child = next(iter(own[data.parents[own] == parent]), own[data.parents[own] != NO_PARENT][0])
        above, below = (quoted(data.label_names[label]) for label in (parent, child))
        raise decisions[row, parent].line.error(
            f"the row would have {below} without {above}, which is above it in the hierarchy; "
            f"keep {above}, or remove {below} too"
        )


def _with_copies_declared(data: Dataset) -> Schema:
    """A column that repeated a label would no longer be seen to, and would become a feature."""
    schema, types = data.schema, dict.fromkeys(copies_of_labels(data), Kind.PASSTHROUGH)
    return replace(schema, roles=replace(schema.roles, types={**schema.roles.types, **types}))
