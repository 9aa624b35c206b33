"""Some of the rows that an audit found, for its report."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from mlbalance.core.arrays import Bools, Ints
from mlbalance.core.messages import printable
from mlbalance.data.dataset import Dataset
from mlbalance.grouping.auditing import Audit
from mlbalance.grouping.identity import ids_of, lines_of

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
