"""A table with a line for each id, label and score, turned into one with a row for each id."""

import re
from functools import cached_property
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from mlbalance.columns.non_features import INDEX_NAME, KEY_NAME, ROW_NUMBER_NAME
from mlbalance.core.arrays import Bools, Floats, Ints
from mlbalance.core.messages import Message, quoted
from mlbalance.core.scores import SCORE_WORD, CandidateColumns, ScoreTable
from mlbalance.grouping.ids import id_key
from mlbalance.grouping.partitions import first_rows, lie_within, repeated_rows, split_by
from mlbalance.scoring.pairing.columns import SAMPLE_ROWS, are_binary, are_outside, score_columns
from mlbalance.scoring.pairing.labels import matches_by_name

_LABEL_NAME = re.compile(
    r"(?i)(.*[ _.])?(label|class|category|tag|topic|term|species|variable"
    r"|(common|scientific)[ _]name)([ _]?(name|id|code))?"
)
_TRUTH_NAME = re.compile(r"(?i)(^|[^a-z])(true|truth|gold|actual)([^a-z]|$)")
_FILE_NAME = re.compile(r"(?i)(^|[^a-z])(file|path)")
_TIME_NAME = re.compile(r"(?i)(^|[^a-z])(start|begin|end|offset|time|frame)([^a-z]|$)")


class _Column:
    def __init__(self, name: str, cells: NDArray[Any]) -> None:
        self.name, self.cells = name, cells

    @cached_property
    def _numbered(self) -> tuple[list[str | None], Ints]:
        number: dict[Any, int] = {}
        cells = (cell if cell == cell else None for cell in self.cells.tolist())
        of_line = np.fromiter((number.setdefault(cell, len(number)) for cell in cells), int)
        place: dict[str | None, int] = {}  # "a" and "a " are one, and so are 7 and 7.0
        texts = (None if cell is None else id_key(str(cell)) for cell in number)
        new = np.array([place.setdefault(text, len(place)) for text in texts])
        return list(place), new[of_line]

    @property
    def values(self) -> list[str | None]:
        """The different ones."""
        return self._numbered[0]

    @property
    def codes(self) -> Ints:
        """Each line's place among the values."""
        return self._numbered[1]

    def are_among(self, labels: list[str]) -> Bools:
        known = set(labels)
        return np.array([value in known for value in self.values])

    @property
    def has_fractions(self) -> bool:
        return self.cells.dtype.kind == "f" and bool((self.cells[:SAMPLE_ROWS] % 1 > 0).any())

    @property
    def has_text(self) -> bool:
        return any(isinstance(c, str) and not c.isdecimal() for c in self.cells[:SAMPLE_ROWS])

    @property
    def is_of_lines(self) -> bool:
        """Whether it only counts the lines, or ranks a row's labels."""
        is_index = INDEX_NAME.fullmatch(self.name) or self.name == "Selection"  # which is Raven's
        return self.name.lower() == "rank" or bool(is_index and not repeated_rows(self.codes))


def pivoted(table: ScoreTable, labels: list[str], id: str | None) -> ScoreTable | None:
    """None if the table has another shape."""
    scores, *nested = table.candidates
    if nested or not scores.are_columns or (place := _only_score_column(scores)) is None:
        return None
    if any(labels and not match.unscored for match in matches_by_name(labels, scores, table)):
        return None
    names = scores.names or list(table.columns)
    if len(names) < scores.values.shape[1]:  # with no header, beside a column of lists
        return None
    score = names[place]
    columns = [_Column(name, cells) for name, cells in table.columns.items() if name != score]
    of_lines = [column for column in columns if column.name != id and column.is_of_lines]
    columns = [column for column in columns if column not in of_lines]
    candidates = _label_columns([c for c in columns if c.name != id], labels, scores)
    keys = _key_columns([column for column in columns if column not in candidates], id)
    if not (candidates and keys):
        return None
    row = np.zeros(len(table), int)
    for key in keys:
        row = split_by(row, key.codes)
    label = _label_column(candidates, row, table, labels)
    if label is None or not _is_long(table, score, label, row, labels):
        return None
    of_rows = [c for c in columns if c is not label and lie_within(row, c.codes)]
    others = {names[column] for column in _probabilities(scores)} - {score}
    if len(others - {column.name for column in of_rows}) > 1:
        return None  # several labels' scores, beside a true label and an id that repeats
    aliases = [column for column in candidates if _are_one(column, label)]
    source = score, *(column.name for column in [*aliases, *of_lines])
    matrix, firsts = _matrix(table, row, label, scores.values[:, place]), first_rows(row)
    return ScoreTable(
        [CandidateColumns(matrix, list(map(str, label.values)), is_ordered=False, source=source)],
        {column.name: column.cells[firsts] for column in of_rows if column not in aliases},
        table.origin,
        None if table.lines is None else table.lines[firsts],
        firsts,
    )


def _probabilities(scores: CandidateColumns) -> list[int]:
    """The columns that may be such, and that vary."""
    sample = scores.values[:SAMPLE_ROWS]
    is_outside = are_outside(sample)
    columns = (c for c in score_columns(scores, any_scale=True) if not is_outside[:, c].any())
    return [
        c for c in columns if not are_binary(scores, [c]) and (sample[:, c] != sample[0, c]).any()
    ]


def _only_score_column(scores: CandidateColumns) -> int | None:
    has_numbers = np.asarray(~np.isnan(scores.values[:SAMPLE_ROWS]).all(axis=0))
    named = [c for c, name in enumerate(scores.names or ()) if SCORE_WORD.fullmatch(name)]
    named = [column for column in named if has_numbers[column]]
    graded = [column for column in named if not are_binary(scores, [column])]
    is_third = scores.names is None and len(has_numbers) == 3 and has_numbers[2]
    found = graded or _probabilities(scores) or named or [2] * int(is_third)
    found = found or score_columns(scores, any_scale=True)
    return found[0] if len(found) == 1 else None


def _label_columns(
    columns: list[_Column], labels: list[str], scores: CandidateColumns
) -> list[_Column]:
    """Those that are named so, and those with the labels or, if none are known, the second."""
    columns = [column for column in columns if not column.has_fractions]
    named = [c for c in columns if scores.names and _LABEL_NAME.fullmatch(c.name)]
    if not labels:
        return named or (columns[1:] if len(columns) == 2 else [])

    def share(column: _Column) -> float:
        return float(column.are_among(labels)[column.codes].mean())

    texts = [column for column in columns if column.has_text and share(column)]
    # Any whole numbers may be among the class ids by chance.
    numbers = [c for c in named or columns[::-1] if not c.has_text and share(c) > 0.5]
    found = texts or sorted(numbers, key=share, reverse=True)[:1]
    return found and [*found, *(column for column in named if column not in found)]


def _key_columns(columns: list[_Column], id: str | None) -> list[_Column]:
    """The ids, or else the files, or else the first column; with the times that part a file."""
    if given := [column for column in columns if column.name == id]:
        return given
    times = [column for column in columns if _TIME_NAME.search(column.name) and not column.has_text]
    rest = [column for column in columns if column not in times and not column.has_fractions]
    ids = [column for column in rest if KEY_NAME.search(column.name)]
    ids = [column for column in ids if repeated_rows(column.codes)] or ids  # else it counts lines
    files = [c for c in rest if _FILE_NAME.search(c.name) or ROW_NUMBER_NAME.fullmatch(c.name)]
    return [*(ids or files or rest[:1]), *times]


def _label_column(
    candidates: list[_Column], row: Ints, table: ScoreTable, labels: list[str]
) -> _Column | None:
    """Not one with the row's true label, which is the same on all the row's lines."""
    predicted = [column for column in candidates if not _TRUTH_NAME.search(column.name)]
    if labels:
        predicted = [column for column in predicted if column.are_among(labels).any()]
    varying = [column for column in predicted if not lie_within(row, column.codes)]
    if not predicted:
        return None
    first, *others = varying or predicted
    for other in others:
        if not _are_one(first, other) or set(first.values) & set(other.values):
            names = f"{quoted(first.name)} and {quoted(other.name)}"
            raise table.error(f"both {names} could be the labels of the scores; remove one of them")
    return first


def _are_one(first: _Column, second: _Column) -> bool:
    """Whether they are two names for the same things."""
    return lie_within(first.codes, second.codes) and lie_within(second.codes, first.codes)


def _is_long(table: ScoreTable, score: str, label: _Column, row: Ints, labels: list[str]) -> bool:
    """It stops where the file may as well hold the scores of a single label."""
    scores = table.candidates[0]
    lists_several = not lie_within(row, label.codes)
    if lists_several and 2 * repeated_rows(split_by(row, label.codes)) >= len(row):
        return False
    if labels:
        return lists_several or (label.has_text and len(labels) > 1)
    if scores.names is None:  # three columns of whole numbers are more likely percentages
        return lists_several and (label.has_text or bool((scores.values[:, 2] % 1).any()))
    is_named = bool(_LABEL_NAME.fullmatch(label.name))
    if lists_several and is_named:
        return True
    may_be = lists_several and repeated_rows(label.codes) > 0
    may_be |= is_named and label.has_text and bool(SCORE_WORD.fullmatch(score))
    if may_be and not scores.are_chosen:
        template = (
            "{score} may hold the scores of one label, or of the labels in {label}; "
            "give {--label-columns} {score} for the first, or {--thresholds} for the second"
        )
        template += "" if is_named else ", or rename that column to label"
        names = {"score": quoted(score), "label": quoted(label.name)}
        raise table.error(Message("which_scores", template, **names))
    return False


def _matrix(table: ScoreTable, row: Ints, label: _Column, values: Floats) -> Any:
    if None in label.values:
        line = int(np.argmax(label.codes == label.values.index(None)))
        raise table.error(f"the label in {quoted(label.name)} is missing; fill it in", line)
    for line in np.flatnonzero(~(values < np.inf))[:1].tolist():
        raise table.error("the score is missing, NaN or no finite number; correct it", line)
    order = np.lexsort((label.codes, row))
    is_repeated = (np.diff(row[order]) == 0) & (np.diff(label.codes[order]) == 0)
    for line in np.sort(order[1:][is_repeated])[:1].tolist():
        name = quoted(str(label.values[label.codes[line]]))
        remedy = "list each label once for each row, such as with its highest score"
        raise table.error(f"{name} has a score for this row already; {remedy}", line)
    starts = np.append(0, np.cumsum(np.bincount(row)))
    shape = len(starts) - 1, len(label.values)
    return scipy.sparse.csr_array((values[order], label.codes[order], starts), shape, float)
