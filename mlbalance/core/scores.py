"""A model's scores as they were given, before they are paired with rows and labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlbalance.core.arrays import Ints, Matrix
from mlbalance.core.messages import DataError, row_error

ABSENT = -np.inf  # the score of a label that a row does not list


def positions(count: int, first: int = 0) -> list[str]:
    """The names of labels that have none."""
    return [str(number) for number in range(first, first + count)]


def are_positions(names: Sequence[str], first: int = 0) -> bool:
    return list(names) == positions(len(names), first)


@dataclass(frozen=True, eq=False)
class Scores:
    """Columns that may be the scores. NaN stands for anything that is no number."""

    values: Matrix  # sparse where rows list only some labels; a cell that is not stored is ABSENT
    names: list[str] | None = None
    is_ordered: bool = True  # the keys of an object are not
    are_columns: bool = False  # of a table, among which may be ids, texts and other numbers
    source: tuple[str, ...] = ()  # the columns of a table that hold them as lists or objects


@dataclass(frozen=True, eq=False)
class ScoreTable:
    candidates: list[Scores]  # its plain columns, and each column of lists or objects
    columns: dict[str, NDArray[Any]] = field(default_factory=dict)  # in which to look for ids
    origin: str = ""
    lines: Ints | None = None

    def __len__(self) -> int:
        return int(self.candidates[0].values.shape[0])

    def error(self, message: str, row: int | None = None) -> DataError:
        return row_error(self.origin, self.lines, message, row)
