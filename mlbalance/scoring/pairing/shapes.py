"""Scores that do not come with one row for each row, brought into that shape."""

from dataclasses import replace

from mlbalance.core.scores import CandidateColumns, ScoreTable
from mlbalance.scoring.pairing.long_form import pivoted

MANY_TIMES = 10


def in_rows(
    table: ScoreTable, labels: list[str], rows: int | None = None, id: str | None = None
) -> ScoreTable:
    """`labels`, the number of `rows` and their `id` are those of the truth, where known."""
    first = table.candidates[0]
    if first.may_be_transposed:
        return replace(table, candidates=[_upright(first, table, len(labels), rows)])
    return pivoted(table, labels, id) or table


def _upright(
    scores: CandidateColumns, table: ScoreTable, labels: int, rows: int | None
) -> CandidateColumns:
    """An array of rows x labels x 2 looks like a forest's list of labels x rows x 2."""
    first, second = scores.values.shape
    for is_upright, is_transposed in [
        (first == rows, second == rows),
        (second == labels, first == labels),
        (first >= MANY_TIMES * second, second >= MANY_TIMES * first),
    ]:
        if is_upright != is_transposed:
            return CandidateColumns(scores.values if is_upright else scores.values.T)
    raise table.error(
        f"an array of {first:,} x {second:,} x 2 does not show which are its rows and which its "
        "labels; save only the second class, with a column for each label"
    )
