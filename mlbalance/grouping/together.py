"""What every command asks: which rows belong together, and which have leaked."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from mlbalance.core.arrays import Bools, Ints
from mlbalance.core.messages import Message, ParameterError, quoted
from mlbalance.core.parameters import COLUMN, FLAG, PATTERN, Configurable, parameter
from mlbalance.data.dataset import Dataset
from mlbalance.grouping.duplicates import Duplicates, find_duplicates
from mlbalance.grouping.ids import NO_GROUP, group_codes
from mlbalance.grouping.likely_groups import LikelyGroup, likely_groups
from mlbalance.grouping.partitions import in_earlier_part, joined, repeated_rows, with_lone_rows


class Leaks(NamedTuple):
    """Of the rows of all sets."""

    rows: Bools  # those that belong with a row of an earlier set
    links: list[Ints]  # by what: the rows numbered by their duplicates, and by their group


@dataclass(kw_only=True, eq=False)
class Groups(Configurable):
    """What a command is told about the rows that belong together."""

    # For messages: the option, and what would come of taking the rows as independent.
    _option: ClassVar[str] = "{--group}"
    _harm: ClassVar[str] = "a model might be tested on what it has seen"

    group: str | None = parameter(None, COLUMN, "Rows with the same value belong together.")
    group_pattern: str | None = parameter(
        None, PATTERN, "The group is the part of that cell that matches."
    )
    no_group: bool = parameter(False, FLAG, "The rows are independent, though an id repeats.")

    def check_params(self) -> None:
        super().check_params()
        if self.group_pattern is not None and self.group is None:
            template = "{--group-pattern} needs a column; name it with " + self._option
            raise ParameterError(Message("pattern_alone", template))
        self._refuse_both(has_groups=self.group is not None)

    def recalling(self, data: Dataset) -> Self:
        """With the group that the file's record names, if nothing is said of groups."""
        roles = data.schema.roles
        if self.group is not None or self.no_group or roles.group is None:
            return self
        return copy.copy(self).set_params(group=roles.group, group_pattern=roles.group_pattern)

    def duplicates(
        self, sets: Sequence[Dataset], text: Sequence[str] = (), ignore: Sequence[str | int] = ()
    ) -> Duplicates:
        """A group is no feature. But a path that only holds one is still a file's name."""
        if self.group is None:
            return find_duplicates(sets, text, ignore)
        if self.group_pattern is None:
            return find_duplicates(sets, text, [*ignore, self.group])
        return find_duplicates(sets, text, ignore, not_features=[self.group])

    def together(
        self, data: Dataset, duplicates: Duplicates | None, given: Ints | None = None
    ) -> Ints | None:
        """A number for each row, which a group and its duplicates share. None if all stand alone.

        `check_groups` comes first. `given` is a Python caller's own groups, in place of a column.
        """
        self.check_groups(data, duplicates, given)
        groups = given if self.group is None else self.codes([data])
        if duplicates is None or not self._binds(duplicates):
            return groups
        return duplicates.bound if groups is None else joined(groups, duplicates.bound)

    def check_groups(
        self, data: Dataset, duplicates: Duplicates | None, given: Ints | None = None
    ) -> None:
        """Stops if the rows seem to have groups that it is not told of."""
        self._refuse_both(has_groups=given is not None)
        if self.group is None and given is None and not self._is_independent(data):
            self._refuse_lost_group(data)
            for likely in likely_groups([data], duplicates.bound if duplicates else None):
                raise data.error(self._question(likely))

    def leaks(self, sets: Sequence[Dataset], duplicates: Duplicates) -> Leaks:
        """It stops if the sets seem to share groups that it is not told of."""
        set_of_row = np.repeat(np.arange(len(sets)), list(map(len, sets)))
        links = [duplicates.bound] if self._binds(duplicates) else []
        if self.group is not None:
            links.append(self.codes(sets))
        elif len(sets) > 1 and not self._is_independent(sets[0]):
            for data in sets:
                if not data.schema.roles.was_grouped:  # else `split` has kept them apart
                    self._refuse_lost_group(data)
            is_new = ~in_earlier_part(duplicates.bound, set_of_row)
            for likely in likely_groups(sets, duplicates.bound):
                ids = with_lone_rows(likely.ids, likely.ids == NO_GROUP)
                for row in np.flatnonzero(in_earlier_part(ids, set_of_row) & is_new):
                    raise sets[set_of_row[row]].error(self._question(likely))
        leaked = np.zeros(len(set_of_row), bool)
        for link in links:
            leaked |= in_earlier_part(link, set_of_row)
        return Leaks(leaked, links)

    def links(self, duplicates: Duplicates | None) -> tuple[Ints, ...]:
        """The rows numbered by each way in which they are duplicates, if that binds them."""
        return duplicates.links if duplicates and self._binds(duplicates) else ()

    def codes(self, sets: Sequence[Dataset]) -> Ints:
        assert self.group is not None
        return group_codes(sets, self.group, self.group_pattern)

    def _binds(self, duplicates: Duplicates) -> bool:
        return repeated_rows(duplicates.bound) > 0

    def _is_independent(self, data: Dataset) -> bool:
        """A recorded --no-group answers only this, and never lets added rows pass."""
        return self.no_group or data.schema.roles.no_group

    def _refuse_both(self, has_groups: bool) -> None:
        if has_groups and self.no_group:
            template = "give " + self._option + " or {--no-group}, not both"
            raise ParameterError(Message("two_groups", template))

    def _refuse_lost_group(self, data: Dataset) -> None:
        if (roles := data.schema.roles).lost_group:
            template = (
                "its rows belong together by {column}, which this format could not hold, as "
                "{record} says; give the table that it was made from, or if the rows are "
                "independent, add {--no-group}"
            )
            values = {"column": quoted(roles.lost_group), "record": roles.record}
            raise data.error(Message("lost_group", template, **values))

    def _question(self, likely: LikelyGroup) -> Message:
        template = "{pattern} in {column}" if likely.pattern else "{column}"
        template += " has {values:,} values in {rows:,} rows"
        template += ", and predicts their labels as only an id can" if likely.by_values else ""
        template += f", so {self._harm}; if the rows of one value belong together, give it as "
        template += self._option + (" with {--group-pattern} {pattern}" if likely.pattern else "")
        template += ", or if they are independent, add {--no-group}"
        names = {"column": quoted(likely.column), "pattern": quoted(likely.pattern or "")}
        counts = {"values": int(likely.ids.max()) + 1, "rows": len(likely.ids)}
        return Message("repeated_id", template, **names, **counts)


def unnamed_group(data: Dataset) -> str | None:
    """A column that would stop a split, for an output that cannot hold it."""
    if data.schema.roles.group or data.schema.roles.no_group:
        return None
    if next(likely_groups([data], None), None) is None:  # which is quicker than the duplicates
        return None
    found = likely_groups([data], find_duplicates([data]).bound)
    return next((likely.column for likely in found), None)


@dataclass(kw_only=True, eq=False)
class Grouping(Groups):
    """For `split`, `evaluate` and `auto`, which keep such rows in one part."""

    no_group: bool = parameter(
        False, FLAG, "Go on though an id repeats, or the file was oversampled."
    )
    group_duplicates: bool = parameter(
        True, FLAG, "Keep duplicate rows in one part (the default), or part them as papers do."
    )

    def check_groups(
        self, data: Dataset, duplicates: Duplicates | None, given: Ints | None = None
    ) -> None:
        self.check_original(data, has_groups=self.group is not None or given is not None)
        super().check_groups(data, duplicates, given)

    def check_original(self, data: Dataset, has_groups: bool) -> None:
        """Rows to test on must be real ones, each a whole example."""
        if not self.no_group:
            data.check_original(
                "so a test would be of rows made from training rows; split the original and "
                "resample only its training part, or go on with {--no-group}"
            )
        if not (has_groups or self._is_independent(data)):
            data.check_rows()

    def _binds(self, duplicates: Duplicates) -> bool:
        return self.group_duplicates and super()._binds(duplicates)
