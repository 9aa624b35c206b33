"""What the user has said of a data set's columns, in this run or in the one that wrote its file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Roles:
    types: Mapping[str, int] = field(default_factory=dict)  # by name, a `Kind`
    text: tuple[str, ...] = ()
    group: str | None = None
    group_pattern: str | None = None
    no_group: bool = False  # the rows are independent, though an id repeats
    # A column of groups that the file's format could not hold, and whether it was a --group.
    lost_group: str | None = None
    was_grouped: bool = False
    ignore: tuple[str, ...] = ()  # for this run alone
    record: str = ""  # for messages: where the earlier run's word stands

    def overridden_by(self, new: "Roles") -> "Roles":
        """A flag wins over the record. To ignore a recorded text is to say that it is none."""
        grouping = new if new.group is not None or new.no_group else self
        return replace(
            grouping,
            types={**self.types, **new.types},
            text=new.text or tuple(name for name in self.text if name not in new.ignore),
            ignore=new.ignore,
            record=self.record,
        )


NO_ROLES = Roles()
