"""Which columns are scores where neither a truth nor thresholds name the labels."""

from collections import defaultdict

from mlbalance.core.messages import DataError, Message, listed
from mlbalance.core.scores import (
    SCORE_WORD,
    CandidateColumns,
    ScoreTable,
    affixes_of,
    is_score_affix,
    positions,
    without_score_word,
)
from mlbalance.scoring.pairing.columns import (
    are_binary,
    in_order,
    is_flag,
    is_summary,
    score_columns,
)
from mlbalance.scoring.pairing.labels import Match, matches_by_name


def every_label(table: ScoreTable) -> Match:
    matches = [_of_columns(scores, table) for scores in table.candidates]
    matches = [match for match in matches if match.labels]
    if not matches:
        for fault in filter(None, (scores.fault for scores in table.candidates)):
            raise fault
        raise table.error("no column holds scores; give it a column for each label")
    matches = [match for match in matches if not match.is_binary] or matches
    matches = [match for match in matches if _is_called_scores(match)] or matches
    # Several numbers by name outrank a lone number, and a plain list such as an embedding.
    matches = [m for m in matches if m.scores.names and len(m.labels) > 1] or matches
    if matches[1:]:
        raise _which(table, *(match.column_names() for match in matches[:2]))
    return matches[0]


def _of_columns(scores: CandidateColumns, table: ScoreTable) -> Match:
    columns, names = score_columns(scores), scores.names
    if names is None:
        return Match(scores, positions(len(columns)), columns, None)
    if scores.are_columns and not scores.are_chosen:
        columns = _without_truth(scores, columns)
        columns = in_order(scores) or _alike(scores, columns, table)
    return Match(scores, [names[column] for column in columns], columns, ("", ""))


def _without_truth(scores: CandidateColumns, columns: list[int]) -> list[int]:
    """Beside scores, columns of 0 and 1 hold the truth or some other flag."""
    assert scores.names
    fractional = [scores.names[c] for c in columns if not are_binary(scores, [c])]
    for twin in matches_by_name(fractional, scores, ScoreTable([])) if fractional else ():
        if not twin.unscored and twin.is_binary:
            columns = [column for column in columns if column not in twin.columns]
    return [column for column in columns if not (fractional and is_flag(scores, column))]


def _alike(scores: CandidateColumns, columns: list[int], table: ScoreTable) -> list[int]:
    """Those that share a prefix or a suffix such as p_, or else all.

    Labels share words too, as food_safety and food_storage do, so another word settles nothing.
    """
    assert scores.names
    names = scores.names
    sharing: dict[tuple[str, str], list[int]] = defaultdict(list)
    for column in columns:
        for affixes in affixes_of(names[column]):
            sharing[affixes].append(column)
    groups = sorted((group for group in sharing.values() if group[1:]), key=len, reverse=True)
    called_scores = [
        group for affixes, group in sharing.items() if group[1:] and is_score_affix(affixes)
    ]
    called_scores = [group for group in called_scores if not are_binary(scores, group)]

    def named(group: list[int]) -> list[str]:
        return [names[column] for column in group]

    if called_scores:
        first, *others = sorted(called_scores, key=len, reverse=True)
        for other in (group for group in others if not set(group) <= set(first)):
            raise _which(table, named(first), named(other))
        plain = [c for c in columns if c not in first and not is_summary(scores, c, first)]
        if len(plain) > len(first):  # as with the labels film_score, music_score, news, art, sport
            raise _which(table, named(first), named(plain))
        return [column for column in first if not is_summary(scores, column, first)]
    summaries = [c for c in columns if columns[1:] and is_summary(scores, c, columns)]
    rest = [column for column in columns if column not in summaries]
    if groups and groups[0] == rest:
        return rest
    alone = [column for column in columns if not any(column in group for group in groups)]
    if summaries or (groups and alone and 2 * len(groups[0]) > len(columns)):
        odd = summaries or alone
        raise _which(table, named([c for c in columns if c not in odd]), named(odd))
    return columns


def _is_called_scores(match: Match) -> bool:
    if match.scores.source:
        name = match.scores.source[0]
        return bool(SCORE_WORD.fullmatch(name)) or without_score_word(name) != name
    return len(match.labels) > 1 and all(without_score_word(n) != n for n in match.labels)


def _which(table: ScoreTable, first: list[str], second: list[str]) -> DataError:
    template = (
        "{first} could be scores, and so could {second}; name the columns of scores with "
        "{--label-columns}, or give {--thresholds}"
    )
    names = {"first": listed(first, 3), "second": listed(second, 3)}
    return table.error(Message("which_scores", template, **names))
