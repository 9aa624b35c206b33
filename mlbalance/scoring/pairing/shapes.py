"""Scores that do not come with one row for each row, brought into that shape."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from mlbalance.columns.non_features import INDEX_NAME, KEY_NAME
from mlbalance.core.arrays import Ints
from mlbalance.core.messages import quoted
from mlbalance.core.scores import SCORE_WORD, Scores, ScoreTable
from mlbalance.grouping.ids import id_key
from mlbalance.grouping.partitions import first_rows, numbered, split_by
from mlbalance.scoring.pairing.columns import SAMPLE_ROWS, are_binary, score_columns
from mlbalance.scoring.pairing.labels import matches_by_name
from mlbalance.scoring.scale import JUST_OUTSIDE

MANY_TIMES = 10
_LABEL_NAME = re.compile(
    r"(?i)(.*[ _.])?(label|class|tag|term|species|(common|scientific)[ _]name)"
    r"([ _]?(name|id|code))?"
)


def in_rows(
    table: ScoreTable, labels: list[str], rows: int | None = None, id: str | None = None
) -> ScoreTable:
    """`labels`, the number of `rows` and their `id` are those of the truth, where known."""
    first = table.candidates[0]
    if first.may_be_transposed:
        return replace(table, candidates=[_upright(first, table, len(labels), rows)])
    if first.are_columns and not first.are_chosen and (long := _long_form(table, labels)):
        return _pivoted(table, long, id)
    return table


def _upright(scores: Scores, table: ScoreTable, labels: int, rows: int | None) -> Scores:
    """An array of rows x labels x 2 looks like a forest's list of labels x rows x 2."""
    first, second = scores.values.shape
    for is_upright, is_transposed in [
        (first == rows, second == rows),
        (second == labels, first == labels),
        (first >= MANY_TIMES * second, second >= MANY_TIMES * first),
    ]:
        if is_upright != is_transposed:
            return Scores(scores.values if is_upright else scores.values.T)
    raise table.error(
        f"an array of {first:,} x {second:,} x 2 does not show which are its rows and which its "
        "labels; save only the second class, with a column for each label"
    )


class _Values(NamedTuple):
    """A column, as its different values and each line's number among those."""

    different: list[Any]
    of_line: Ints

    @classmethod
    def of(cls, cells: NDArray[Any]) -> "_Values":
        number: dict[Any, int] = {}
        keys = (cell if cell == cell else None for cell in cells.tolist())
        of_line = np.fromiter((number.setdefault(key, len(number)) for key in keys), int)
        return cls(list(number), of_line)

    def names(self) -> list[str | None]:
        return [None if value is None else id_key(str(value)) for value in self.different]


class _LongForm(NamedTuple):
    """The columns of a table with a line for each row and label."""

    label: str
    score: str
    values: NDArray[Any]  # the scores


def _long_form(table: ScoreTable, labels: list[str]) -> _LongForm | None:
    scores = table.candidates[0]
    has_header = scores.names is not None
    names = scores.names or list(table.columns)[: scores.values.shape[1]]
    if len(names) < scores.values.shape[1] or (place := _only_score_column(scores)) is None:
        return None
    by_name = (match for each in table.candidates for match in matches_by_name(labels, each, table))
    if labels and any(not match.unscored for match in by_name):
        return None
    score = names[place]
    others = {
        name: cells
        for name, cells in table.columns.items()
        if name != score and _may_name_things(cells) and not _is_index(name, cells)
    }
    label = _label_column(others, labels, has_header)
    if label is None:
        return None
    is_text = any(isinstance(cell, str) and not cell.isdecimal() for cell in others[label][:99])
    # One line for each row may also be a true label beside the score of one other.
    is_evident = len(labels) > 1 if labels else bool(SCORE_WORD.fullmatch(score))
    lines = _Values.of(others[label]).of_line
    lists_several = any(_repeats_with_others(cells, lines) for cells in others.values())
    if not (lists_several or (is_text and is_evident)):
        return None
    is_named = has_header and _LABEL_NAME.fullmatch(label)
    if not (is_text or is_named) and are_binary(replace(scores, values=scores.values % 1), [place]):
        return None  # three columns of whole numbers are more likely three labels' percentages
    return _LongForm(label, score, scores.values[:, place])


def _only_score_column(scores: Scores) -> int | None:
    """Beside it may stand other numbers, such as times, but no other probabilities."""
    columns, sample = score_columns(scores, any_scale=True), scores.values[:SAMPLE_ROWS]
    within = ~(np.abs(sample - 0.5) >= 0.5 + JUST_OUTSIDE).any(axis=0)
    probabilities = [c for c in columns if within[c] and not are_binary(scores, [c])]
    named = [c for c, name in enumerate(scores.names or ()) if SCORE_WORD.fullmatch(name)]
    third = [2] if scores.names is None and sample.shape[1] == 3 else []
    found = probabilities or named or third or columns
    return found[0] if len(found) == 1 else None


def _may_name_things(cells: NDArray[Any]) -> bool:
    return cells.dtype.kind != "f" or not (cells[:SAMPLE_ROWS] % 1 > 0).any()


def _is_index(name: str, cells: NDArray[Any]) -> bool:
    """As pandas and R give one to the lines."""
    return bool(INDEX_NAME.fullmatch(name)) and len(_Values.of(cells).different) == len(cells)


def _label_column(
    columns: dict[str, NDArray[Any]], labels: list[str], has_header: bool
) -> str | None:
    """The one with the labels, or else one that is named so, or else the second of two."""
    named = [name for name in columns if has_header and _LABEL_NAME.fullmatch(name)]
    second = [name for name in columns if len(columns) == 2 and not KEY_NAME.search(name)][-1:]
    if not labels:
        return next(iter([*named, *second]), None)
    known, found = set(labels), {}
    for name, cells in columns.items():
        if name in (*named, *second) or cells.dtype.kind not in "iuf":
            found[name] = len(known.intersection(_Values.of(cells).names()))
    best = max(found, key=lambda name: (found[name], name in named, name in second), default=None)
    return best if best is not None and found[best] else None


def _repeats_with_others(cells: NDArray[Any], labels: Ints) -> bool:
    """Whether a value stands on several lines, and nearly always with other labels."""
    values = _Values.of(cells).of_line
    pairs, lines = split_by(values, labels).max() + 1, len(labels)
    return bool(pairs > values.max() + 1 and 2 * pairs > lines)


def _pivoted(table: ScoreTable, long: _LongForm, id: str | None) -> ScoreTable:
    """Lines that agree in their id, or else in all their other columns, are one row."""
    columns = {name: cells for name, cells in table.columns.items() if name not in long[:2]}
    of_lines = [name for name in columns if name != id and _is_of_lines(name, columns)]
    values = {name: _Values.of(columns[name]).of_line for name in columns if name not in of_lines}
    keys = [id] if id in values else [name for name in values if KEY_NAME.search(name)] or [*values]
    row = np.zeros(len(table), int) if keys else np.arange(len(table))
    for key in keys:
        row = split_by(row, values[str(key)])
    row = numbered(row)

    labels = _Values.of(table.columns[long.label])
    names = labels.names()
    if None in names:
        line = int(np.argmax(labels.of_line == names.index(None)))
        raise table.error(f"the label in {quoted(long.label)} is missing; fill it in", line)
    different = _Values.of(np.array(names, object))  # "a" and "a " are one
    label = different.of_line[labels.of_line]
    for line in np.flatnonzero(~(long.values < np.inf))[:1].tolist():
        raise table.error("the score is missing, NaN or no finite number; correct it", line)
    order = np.lexsort((label, row))
    is_repeated = (np.diff(row[order]) == 0) & (np.diff(label[order]) == 0)
    for line in np.sort(order[1:][is_repeated])[:1].tolist():
        name = quoted(different.different[label[line]])
        remedy = "list each label once for each row, such as with its highest score"
        raise table.error(f"{name} has a score for this row already; {remedy}", line)

    firsts = np.sort(first_rows(row))
    starts = np.append(0, np.cumsum(np.bincount(row)))
    shape = len(firsts), len(different.different)
    listed = scipy.sparse.csr_array((long.values[order], label[order], starts), shape, float)
    scores = Scores(listed, different.different, False, source=(*long[:2], *of_lines))
    of_rows = [name for name, codes in values.items() if (codes == codes[firsts][row]).all()]
    lines = None if table.lines is None else table.lines[firsts]
    return ScoreTable(
        [scores], {name: columns[name][firsts] for name in of_rows}, table.origin, lines, firsts
    )


def _is_of_lines(name: str, columns: dict[str, NDArray[Any]]) -> bool:
    """Whether it counts the lines, ranks a row's labels, or is another name for the label."""
    cells = columns[name]
    counts = cells.dtype.kind in "iuf" and cells[0] in (0, 1) and (np.diff(cells) == 1).all()
    has_ids = any(KEY_NAME.search(other) for other in columns if other != name)
    is_counter = (
        (counts or _is_index(name, cells))
        and len(columns) > 1
        and (has_ids or not KEY_NAME.search(name))
    )
    return bool(is_counter or name.lower() == "rank" or _LABEL_NAME.fullmatch(name))
