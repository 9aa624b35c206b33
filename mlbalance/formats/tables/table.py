"""What each format's parser gives: named columns, whose types are not yet inferred."""

from collections import Counter
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, count
from typing import TypeAlias

from mlbalance.columns.cells import Cells
from mlbalance.columns.column import Column
from mlbalance.core.arrays import Ints
from mlbalance.core.messages import DataError, Message, data_error, located
from mlbalance.core.schema import Kind

MOST_COLUMNS = 100_000


# Loads a table's cells again, as they were typed, and gives those of a column by its position.
CellLoader: TypeAlias = Callable[[], Callable[[int], Cells]]


@dataclass(frozen=True, eq=False)
class Table:
    origin: str
    columns: list[Column]  # with what the file declares of each, but without their cells
    rows: int
    cells: Callable[[int], Cells]
    reload: CellLoader  # parses the cells again for a conversion, so they need not stay in memory
    lines: Ints | None = None  # Parquet has none
    header_line: int | None = None  # of a delimited file that is taken to have a header
    first_rows: Callable[[int], Cells] | None = None  # of a file that is too large to load
    indexes: Sequence[Column] = ()  # those that pandas keeps in the metadata alone
    # By column, the name of each class id, as Hugging Face declares them.
    class_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    overflow: int = 0  # how many columns, at the end, only continue the header's last one

    @classmethod
    def of_one(cls, column: Column, cells: Cells) -> "Table":
        return cls("", [column], len(cells), lambda _: cells, lambda: lambda _: cells)

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def declaring(self, kinds: Mapping[int, Kind]) -> "Table":
        """The columns at these positions get these types, whatever their cells suggest."""
        columns = [
            replace(own, declared=kinds.get(own.position, own.declared)) for own in self.columns
        ]
        return replace(self, columns=columns)

    def sample(self, position: int) -> Cells:
        """As much of a column as can be had cheaply."""
        return (self.first_rows or self.cells)(position)

    def at(self, row: int, message: str) -> Message:
        if self.lines is None:
            return located(f"{self.origin}, row {row + 1}", message)
        return located(self.origin, message, int(self.lines[row]))

    def error(self, message: str, row: int | None = None) -> DataError:
        return data_error(self.origin, message) if row is None else DataError(self.at(row, message))


def repeated_name(names: list[str]) -> str | None:
    return next((name for name, times in Counter(names).items() if times > 1), None)


def numbered_names(name: str) -> Iterator[str]:
    return chain([name], (f"{name}_{number}" for number in count(2)))


def free_name(name: str, taken: Container[str]) -> str:
    """For a column that we add."""
    return next(free for free in numbered_names(name) if free not in taken)
