"""Which of a table's columns hold scores, as far as the table alone shows that."""

import re
from collections import defaultdict

import numpy as np

from mlbalance.columns.non_features import ID_NAME, INDEX_NAME
from mlbalance.core.arrays import Bools, Floats, stored_values
from mlbalance.core.scores import JUST_OUTSIDE, SCORE_WORD, CandidateColumns, without_score_word

SAMPLE_ROWS = 1_000
_SUMMARY_NAME = re.compile(r"(?i)max|min|mean|avg|top|loss|entropy|margin|threshold")


def in_order(scores: CandidateColumns) -> list[int]:
    """The columns of scores, if they have no names or names that only count: 0, LABEL_0 or V1."""
    columns = score_columns(scores)
    if scores.names is None:
        return columns
    if true_column := mekas_truth(scores):
        return list(true_column)
    runs: dict[str, dict[int, int]] = defaultdict(dict)  # by prefix, each number's column
    for column in columns:
        part = re.fullmatch(r"(\D*)(\d{1,9})", name := scores.names[column])
        runs[part[1] if part else name][int(part[2]) if part else -1] = column
    # Beside the scores may stand the truth.
    kept = [run for run in runs.values() if not are_binary(scores, [*run.values()])]
    if len(kept := kept or list(runs.values())) != 1:
        return []
    counts = min(kept[0]) in (0, 1) and max(kept[0]) - min(kept[0]) + 1 == len(kept[0])
    return [kept[0][number] for number in sorted(kept[0])] if counts else []


def mekas_truth(scores: CandidateColumns) -> dict[int, int]:
    """If the columns are just Y0, Y1... and P0, P1...: for each P's column, that of its Y."""
    count = len(scores.names or ()) // 2
    names = [f"{letter}{label}" for letter in "YP" for label in range(count)]
    return {count + label: label for label in range(count)} if scores.names == names else {}


def are_binary(scores: CandidateColumns, columns: list[int]) -> bool:
    """Then they hold decisions, or the truth."""
    sample = stored_values(scores.values[:SAMPLE_ROWS, columns])
    return bool((np.isin(sample, (0, 1)) | np.isnan(sample)).all())


def is_flag(scores: CandidateColumns, column: int) -> bool:
    return are_binary(scores, [column]) and bool(scores.values[:SAMPLE_ROWS, column].any())


def is_summary(scores: CandidateColumns, column: int, columns: list[int]) -> bool:
    """Whether it is a figure of the whole row: by its name, or as the highest of these columns."""
    name = scores.names[column] if scores.names else ""
    if SCORE_WORD.fullmatch(name) or _SUMMARY_NAME.fullmatch(without_score_word(name)):
        return True
    values, others = scores.values[:SAMPLE_ROWS, column], [c for c in columns if c != column]
    if len(others) < 2 or name.isdecimal() or not np.ptp(values) or are_binary(scores, [column]):
        return False
    sample = scores.values[:SAMPLE_ROWS, others]
    return bool(values.all()) and np.array_equal(values, sample.max(axis=1))


def are_outside(values: Floats) -> Bools:
    """Which lie too far outside 0 to 1 to be probabilities. A gap does not."""
    return np.asarray(np.abs(values - 0.5) >= 0.5 + JUST_OUTSIDE)


def score_columns(scores: CandidateColumns, any_scale: bool = False) -> list[int]:
    """Of a table's columns, those that are no text, id, count or other measure."""
    if not scores.are_columns:
        return list(range(scores.values.shape[1]))
    if scores.are_chosen:
        return np.flatnonzero(~np.isnan(scores.values[:SAMPLE_ROWS]).all(axis=0)).tolist()
    sample = np.nan_to_num(scores.values[:SAMPLE_ROWS], nan=np.nan, posinf=0, neginf=0)
    is_whole = ~(sample % 1 > 0).any(axis=0)
    is_id = [bool(ID_NAME.search(n) or INDEX_NAME.fullmatch(n)) for n in scores.names or [""]]
    is_score = (np.isnan(sample).mean(axis=0) < 0.5) & ~(is_whole & np.array(is_id, bool))
    is_count = is_score & is_whole & (sample > 1).any(axis=0)
    if not is_whole.all() or 2 * is_count.sum() < is_score.sum():
        is_score &= ~is_count
    is_outside = are_outside(sample)
    are_probabilities = 2 * (is_score & ~is_outside.any(axis=0)).sum() > is_score.sum()
    if are_probabilities and scores.names and not any_scale:
        is_score &= is_outside.mean(axis=0) <= 0.5
    return np.flatnonzero(is_score).tolist()
