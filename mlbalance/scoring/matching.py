"""Which scores belong to which label. docs/scores.md states the rules.

A mismatch would be a quietly wrong result, so whatever is assumed is reported.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mlbalance.containers.scores import SAMPLE_ROWS
from mlbalance.core.arrays import Bools, Floats, blocks
from mlbalance.core.messages import DataError, Message, counted, listed, located, quoted
from mlbalance.core.scores import ABSENT, Scores

NO_COLUMN = -1
LABELS_TRIED = 20  # to find a prefix or a suffix


@dataclass(frozen=True, eq=False)
class Match:
    scores: Scores
    labels: list[str]
    columns: list[int]  # each label's
    affixes: tuple[str, str] | None  # the prefix and suffix of their names; None if by position

    @property
    def unscored(self) -> list[str]:
        pairs = zip(self.labels, self.columns, strict=True)
        return [label for label, column in pairs if column == NO_COLUMN]

    def values(self) -> Floats:
        """A column for each label. Where they stand so already, nothing is copied."""
        values = self.scores.values
        if self.columns != list(range(values.shape[1])):
            values = values[:, self.columns]
            values[:, np.equal(self.columns, NO_COLUMN)] = ABSENT
        for rows in blocks(*values.shape):
            if (is_wrong := ~(values[rows] < np.inf)).any():
                row, label = np.argwhere(is_wrong)[0]
                raise self.scores.error(
                    f"the score for {quoted(self.labels[label])} is missing, NaN or no finite "
                    "number; give every row a score for every label",
                    rows.start + int(row),
                )
        return values

    def others(self) -> dict[str, int]:
        """By label, the columns that are left and look like these scores."""
        if self.affixes is None or self.scores.names is None:
            return {}
        names, are_probabilities = self.scores.names, _are_probabilities(self.scores)
        must_be = are_probabilities[self.columns].all()
        pattern = "(.+)".join(map(re.escape, self.affixes))
        return {
            found[1]: column
            for column in sorted(set(self.scores.columns) - set(self.columns))
            if (found := re.fullmatch(pattern, names[column], re.S))
            and (are_probabilities[column] or not must_be)
        }

    def with_labels(self, more: dict[str, int]) -> "Match":
        return replace(self, labels=[*self.labels, *more], columns=[*self.columns, *more.values()])

    def described(self) -> str:
        if self.affixes is None:
            return "by position"
        return (
            f"by name, as {quoted('LABEL'.join(self.affixes))}" if any(self.affixes) else "by name"
        )

    def warnings_on_new_rows(self) -> list[Message]:
        """A label that none of them lists is no surprise, unless they list an unknown one."""
        usual = () if self.others() else ("label_never_listed",)
        return [warning for warning in self.warnings() if warning.code not in usual]

    def warnings(self) -> Iterator[Message]:
        if self.affixes is None:
            template = (
                "the scores do not have the labels' names, so they are taken in this order: "
                "{names}; to be sure, save them with a column named after each label"
            )
            message = Message("scores_by_position", template, names=listed(self.labels, 20))
            yield located(self.scores.origin, message)
        if self.unscored:
            template = (
                "no row lists {names}, which so has the lowest score in all; list every label"
            )
            message = Message("label_never_listed", template, names=listed(self.unscored))
            yield located(self.scores.origin, message)


def match_labels(labels: list[str], candidates: Sequence[Scores]) -> Match:
    """A file may hold several things that could be the scores, such as the truth beside them."""
    by_name = [match for scores in candidates for match in _by_name(labels, scores)]
    found = [match for match in by_name if _is_enough(match)]
    found += [match for scores in candidates for match in _by_position(labels, scores)]
    if not found:
        raise _no_match(labels, candidates, by_name)
    best, *rest = sorted(found, key=_doubt)
    if rest and _doubt(rest[0]) == _doubt(best):
        first, second = (_example(match) for match in (best, rest[0]))
        raise best.scores.error(f"both {first} and {second} could be scores; remove one of them")
    return best


def own_labels(candidates: Sequence[Scores]) -> Match:
    """With no list of labels to go by, every column of scores is one."""
    found = [scores for scores in candidates if scores.columns]
    if not found:
        raise candidates[0].error("no column holds scores; give it a column for each label")
    if len(found) > 1:
        template = (
            "several columns could hold the scores; remove the others, or give {--thresholds}"
        )
        raise candidates[0].error(Message("no_labels", template))
    (scores,) = found
    if scores.names is None:
        return Match(scores, list(map(str, range(len(scores.columns)))), scores.columns, None)
    names, columns = scores.names, np.array(scores.columns)
    if 2 * (fits := _are_probabilities(scores)[columns]).sum() > len(columns):
        columns = columns[fits]
    is_binary = np.asarray(np.isin(scores.values[:SAMPLE_ROWS], (0, 1)).all(axis=0))
    others = [names[column] for column in columns if not is_binary[column]]
    # Beside p_sport, a column sport of 0 and 1 is the truth.
    kept = [
        column
        for column in columns.tolist()
        if not (is_binary[column] and any(_has_affix(name, names[column]) for name in others))
    ]
    return Match(scores, [names[column] for column in kept], kept, ("", ""))


def _has_affix(name: str, label: str) -> bool:
    return bool(re.fullmatch(rf".+[\W_]{re.escape(label)}|{re.escape(label)}[\W_].+", name))


def _are_probabilities(scores: Scores) -> Bools:
    sample = scores.values[:SAMPLE_ROWS]
    return np.asarray(~((sample < 0) & (sample > ABSENT) | (sample > 1)).any(axis=0))


def _by_name(labels: list[str], scores: Scores) -> Iterator[Match]:
    column_of = {name: column for column, name in enumerate(scores.names or [])}
    if len(column_of) < len(scores.names or []):
        repeated = Counter(scores.names).most_common(1)[0][0]
        raise scores.error(f"two columns of scores are named {quoted(repeated)}; rename one")
    affixes = {
        (name[:start], name[start + len(label) :])
        for label in labels[:LABELS_TRIED]
        for name in column_of
        for start in (name.find(label), name.rfind(label))
        if start >= 0
    }
    for prefix, suffix in sorted(affixes):
        # With the labels 0 to 9, the columns 10 to 19 have no prefix.
        is_cut = prefix[-1:].isdecimal() or suffix[:1].isdecimal()
        # R counts its columns from V1 or X1, whatever the first class id is.
        if not is_cut and not (prefix in ("V", "X") and labels[0].isdecimal()):
            columns = [column_of.get(prefix + label + suffix, NO_COLUMN) for label in labels]
            yield Match(scores, labels, columns, (prefix, suffix))


def _is_enough(match: Match) -> bool:
    """Where rows list only their best labels, a rare one may be in none."""
    scored = len(match.labels) - len(match.unscored)
    return not match.unscored or (
        match.scores.is_partial and 2 * scored > len(match.scores.columns)
    )


def _by_position(labels: list[str], scores: Scores) -> Iterator[Match]:
    """Only where one side has no real names. Names that differ are more likely a mistake."""
    columns, are_numbers = scores.columns, all(map(str.isdecimal, labels))
    if scores.names is not None:
        names = [scores.names[column] for column in columns]
        if order := _numbered(names, set(labels), are_numbers):
            columns = [columns[place] for place in order]
        elif not (are_numbers and scores.is_ordered and set(names).isdisjoint(labels)):
            return
    if len(columns) == len(labels):
        yield Match(scores, labels, columns, None)
    elif scores.names is None and are_numbers and max(map(int, labels)) < len(columns):
        # Class ids are positions, and the truth need not have every class.
        yield Match(scores, labels, [columns[int(label)] for label in labels], None)


def _numbered(names: list[str], labels: set[str], labels_are_numbers: bool) -> list[int]:
    """For names that only count, such as 0, 1, 2 or LABEL_0 or V1, their places in that order."""
    parts = [re.fullmatch(r"(\D*)(\d{1,9})", name) for name in names]
    number = {place: int(part[2]) for place, part in enumerate(parts) if part}
    if len(number) < len(names) or len({part[1] for part in parts if part}) != 1:
        return []
    first = min(number.values())
    counts = first <= 1 and sorted(number.values()) == list(range(first, first + len(names)))
    are_labels = not labels_are_numbers and not labels.isdisjoint(names)
    return sorted(number, key=lambda place: number[place]) if counts and not are_labels else []


def _doubt(match: Match) -> tuple[bool, bool, bool]:
    """Columns of only 0 and 1 are the truth or decisions, if there are other scores."""
    are_binary = np.isin(match.scores.values[:SAMPLE_ROWS, match.columns], (0, 1)).all()
    return bool(are_binary), match.affixes is None, match.affixes != ("", "")


def _example(match: Match) -> str:
    names = match.scores.names or ["the numbers"]
    return quoted(
        next(iter(match.scores.source), "") or names[min(max(match.columns), len(names) - 1)]
    )


def _no_match(labels: list[str], candidates: Sequence[Scores], by_name: list[Match]) -> DataError:
    scores = max(candidates, key=lambda scores: len(scores.columns))
    if scores.names is None:
        return scores.error(
            f"there are {counted(len(scores.columns), 'score')} in a row, for "
            f"{counted(len(labels), 'label')} ({listed(labels)}); "
            "save the scores with a column named after each label"
        )
    lacking = min((match.unscored for match in by_name), key=len, default=labels)
    return scores.error(
        f"there are no scores for {counted(len(lacking), 'label')}: {listed(lacking)}; "
        f"name a column after each. The columns are {listed(scores.names)}"
    )
