"""A model's scores as they were given, before their columns are matched to labels."""

from dataclasses import dataclass

import numpy as np

from mlbalance.core.arrays import Floats, Ints
from mlbalance.core.messages import DataError, row_error

ABSENT = -np.inf  # the score of a label that a row does not list


@dataclass(frozen=True, eq=False)
class Scores:
    values: Floats  # a line for each row. NaN stands for anything that is no number.
    names: list[str] | None = None
    likely: list[int] | None = None  # the columns that look like scores, unless all do
    is_ordered: bool = True  # the keys of an object are not
    is_partial: bool = False  # whether rows list only some labels, such as their best five
    source: tuple[str, ...] = ()  # the columns of a table that hold them as lists or objects
    origin: str = ""
    lines: Ints | None = None

    @property
    def columns(self) -> list[int]:
        return list(range(self.values.shape[1])) if self.likely is None else self.likely

    def error(self, message: str, row: int | None = None) -> DataError:
        return row_error(self.origin, self.lines, message, row)
