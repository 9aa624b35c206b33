"""A model's scores as they were given, before they are paired with rows and labels."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlbalance.core.arrays import Ints, Matrix
from mlbalance.core.messages import DataError, row_error

ABSENT = -np.inf  # the score of a label that a row does not list
JUST_OUTSIDE = 0.1  # a number this far outside 0 to 1 is no probability
# What tools call a score, alone or as the prefix or suffix of a label's name.
SCORE_WORD = re.compile(
    r"(?i)p|pr|(prob|proba|pred|prediction|score|logit|conf|confidence)s?|predicted|probabilit(y|ies)"
)
_SEPARATOR = re.compile(r"[_.: -]+")


def positions(count: int, first: int = 0) -> list[str]:
    """The names of labels that have none."""
    return [str(number) for number in range(first, first + count)]


def are_positions(names: Sequence[str], first: int = 0) -> bool:
    return list(names) == positions(len(names), first)


def affixes_of(name: str) -> Iterator[tuple[str, str]]:
    """Its first word as a prefix, and its last as a suffix, if it has several."""
    if gaps := [
        gap for gap in _SEPARATOR.finditer(name) if 0 < gap.start() < gap.end() < len(name)
    ]:
        yield from [(name[: gaps[0].end()], ""), ("", name[gaps[-1].start() :])]


def is_score_affix(affixes: tuple[str, str]) -> bool:
    return bool(SCORE_WORD.fullmatch(_SEPARATOR.sub("", "".join(affixes))))


def without_score_word(name: str) -> str:
    """sport, for p_sport or sport_score."""
    prefix, suffix = next(filter(is_score_affix, affixes_of(name)), ("", ""))
    return name.removeprefix(prefix).removesuffix(suffix)


@dataclass(frozen=True, eq=False)
class CandidateColumns:
    """Columns that may be the scores. NaN stands for anything that is no number."""

    values: Matrix  # sparse where rows list only some labels; a cell that is not stored is ABSENT
    names: list[str] | None = None
    is_ordered: bool = True  # the keys of an object are not
    are_columns: bool = False  # of a table, among which may be ids, texts and other numbers
    source: tuple[str, ...] = ()  # the columns of a table that hold them as lists or objects
    are_chosen: bool = False  # by the user, so that every column with numbers is one
    may_be_transposed: bool = False
    fault: DataError | None = None  # of a row, which matters only if these are the scores


@dataclass(frozen=True, eq=False)
class ScoreTable:
    candidates: list[CandidateColumns]  # its plain columns, and each column of lists or objects
    columns: dict[str, NDArray[Any]] = field(default_factory=dict)  # in which to look for ids
    origin: str = ""
    lines: Ints | None = None
    # If the table had a line for each row and label: each row's first. A row may have had none.
    first_lines: Ints | None = None

    def __len__(self) -> int:
        return int(self.candidates[0].values.shape[0])

    def error(self, message: str, row: int | None = None) -> DataError:
        return row_error(self.origin, self.lines, message, row)
