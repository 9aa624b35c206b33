"""The rows that an audit found, for a person to look up."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from mlbalance.columns.non_features import KEY_NAME
from mlbalance.core.arrays import Bools, Ints, Texts
from mlbalance.core.messages import printable
from mlbalance.core.schema import Kind
from mlbalance.data.dataset import Dataset, values_of
from mlbalance.grouping.auditing import Audit

EXAMPLES_SHOWN, ROWS_SHOWN = 3, 4


def examples_of(sets: list[Dataset], audit: Audit, links: list[Ints]) -> Iterator[str]:
    """`links` are those of `Leaks`."""
    for number, (data, groups) in enumerate(zip(sets, audit.groups, strict=True)):
        is_repeated, conflicts = np.bincount(groups)[groups] > 1, audit.conflicting[number]
        kinds = {
            "Duplicates with the same labels": _duplicates(data, groups, is_repeated & ~conflicts),
            "Duplicates with conflicting labels": _duplicates(data, groups, conflicts),
            "Leaked rows": _leaks(sets, number, links),
        }
        for title, examples in kinds.items():
            if shown := list(islice(examples, EXAMPLES_SHOWN)):
                yield from ["", printable(f"{title} in {data.origin}, such as:")]
                yield from (printable(f"  {places}") for places in shown)


def _duplicates(data: Dataset, groups: Ints, marked: Bools) -> Iterator[str]:
    for group in dict.fromkeys(groups[marked].tolist()):
        yield _places(data, np.flatnonzero(groups == group))


def _leaks(sets: list[Dataset], number: int, links: list[Ints]) -> Iterator[str]:
    for link in links:
        parts = np.split(link, np.cumsum(list(map(len, sets)))[:-1])
        for earlier, of_earlier in zip(sets[:number], parts, strict=False):
            for group in dict.fromkeys(parts[number][np.isin(parts[number], of_earlier)].tolist()):
                own = _places(sets[number], np.flatnonzero(parts[number] == group))
                others = _places(earlier, np.flatnonzero(of_earlier == group))
                yield f"{own} = {others} of {earlier.origin}"


def _places(data: Dataset, rows: Ints) -> str:
    ids, shown = ids_of(data), rows[:ROWS_SHOWN].tolist()
    lines = lines_of(data)
    noun, numbers = ("row", rows + 1) if lines is None else ("line", lines[rows])
    places = [
        f"{number}" if ids is None else f"{number} (id {ids[row]})"
        for number, row in zip(numbers.tolist(), shown, strict=False)
    ]
    more = f" and {len(rows) - len(shown):,} more" if len(rows) > len(shown) else ""
    return f"{noun}{'s' if len(rows) > 1 else ''} {', '.join(places)}{more}"


def lines_of(data: Dataset) -> Ints | None:
    """Each row's line, where that tells them apart. JSON may be all on one line."""
    return None if data.lines is None or data.lines[0] == data.lines[-1] else data.lines


def ids_of(data: Dataset) -> Texts | None:
    """As text, from the first column that is named as an id, or else from pandas' index."""
    passed = np.flatnonzero(data.kinds == Kind.PASSTHROUGH).tolist()
    named = [feature for feature in passed if KEY_NAME.search(data.feature_names[feature])]
    if named and named[0] in data.texts:
        return data.texts[named[0]]
    indexes = (ids for ids in data.index.values() if ids.tolist() != list(range(len(data))))
    ids = values_of(data, named[0]) if named else next(indexes, None)
    if ids is None:
        return None
    texts = (str(id).removesuffix(".0") for id in ids.tolist())
    return np.array([None if text in ("None", "nan", "<NA>") else text for text in texts], object)


def listing(sets: list[Dataset], audit: Audit) -> Iterator[list[Any]]:
    """Group after group. Rows count from 0, as in provenance, and lines from 1."""
    yield ["group", "file", "row", "line", "id", "conflicting", "leaked", "labels"]
    groups = np.concatenate(audit.groups)
    starts = np.cumsum([0, *map(len, sets)])
    rows = np.flatnonzero((np.bincount(groups)[groups] > 1) | np.concatenate(audit.leaked))
    rows = rows[np.argsort(groups[rows], kind="stable")]
    numbers = np.unique(groups[rows], return_inverse=True)[1] + 1
    ids_of_set = list(map(ids_of, sets))
    set_of = np.searchsorted(starts, rows, side="right") - 1
    for group, index, row in zip(
        numbers.tolist(), set_of.tolist(), (rows - starts[set_of]).tolist(), strict=True
    ):
        data, ids = sets[index], ids_of_set[index]
        yield [
            *(group, data.origin, row),
            None if data.lines is None else int(data.lines[row]),
            None if ids is None else ids[row],
            *(int(marks[index][row]) for marks in (audit.conflicting, audit.leaked)),
            "|".join(data.label_names[label] for label in data.labels.labels_of(row)),
        ]
