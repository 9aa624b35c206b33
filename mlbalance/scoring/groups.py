"""The rows of the truth that count as one, in an interval, a test or a promised floor."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from mlbalance.core.arrays import Ints
from mlbalance.core.messages import Message, ParameterError, counted, printable, quoted
from mlbalance.data.dataset import Dataset
from mlbalance.grouping.ids import NO_GROUP, given_codes
from mlbalance.grouping.likely_groups import likely_groups
from mlbalance.grouping.partitions import joined, repeated_rows, with_lone_rows
from mlbalance.grouping.together import Groups


class Units(NamedTuple):
    groups: Ints | None  # None if every row stands alone
    column: str | None = None

    def notes(self) -> list[str]:
        if self.groups is None:
            return []
        count = int(self.groups.max()) + 1
        if self.column is None:
            return [f"The rows count as {count:,}, as the others are their duplicates."]
        return [
            printable(f"The rows count as the {counted(count, 'group')} of {quoted(self.column)}.")
        ]


@dataclass(kw_only=True, eq=False)
class TruthGroups(Groups):
    _harm = "the figures might seem surer than they are"

    def units(self, truth: Dataset, given: Any = None) -> Units:
        """`given` is a Python caller's own groups, in place of a column."""
        if self.group is not None and given is not None:
            raise ParameterError("give group or groups, not both")
        grouping = self if given is not None else self.recalling(truth)
        groups = grouping.together(
            truth, grouping.duplicates([truth]), given_codes(given, len(truth))
        )
        if groups is None or groups.any():
            return Units(groups, grouping.group)
        if grouping.group is None and given is None:  # a few rows that are all alike
            return Units(None)
        template = "all rows are in one group, so no figure is sure; give another {--group}"
        raise truth.error(Message("one_group", template))

    def likely_units(self, truth: Dataset) -> Units:
        """Where groups only shape some folds, a likely one does no harm, and is taken unasked."""
        if self.recalling(truth).group is not None or self._is_independent(truth):
            return self.units(truth)
        duplicates = self.duplicates([truth])
        groups, likely = duplicates.bound, next(likely_groups([truth], duplicates.bound), None)
        if likely is not None:
            groups = joined(with_lone_rows(likely.ids, likely.ids == NO_GROUP), groups)
        if not (repeated_rows(groups) and groups.any()):
            return Units(None)
        return Units(groups, likely.column if likely else None)
