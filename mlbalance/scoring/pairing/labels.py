"""Which column of scores is each label's."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from mlbalance.core.arrays import Ints, Matrix, map_cells, stored_values
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import (
    DataError,
    Message,
    counted,
    listed,
    located,
    quoted,
)
from mlbalance.core.scores import CandidateColumns, ScoreTable
from mlbalance.data.dataset import Dataset
from mlbalance.scoring.pairing.columns import (
    are_binary,
    in_order,
    is_flag,
    is_summary,
    score_columns,
)
from mlbalance.scoring.pairing.rows import RowOrder

NO_COLUMN = -1
LABELS_TRIED = 20  # to find a prefix or a suffix


class Unscored(DataError):
    """The scores lack some labels. The command line adds how to leave those out."""

    def __init__(
        self, message: str, lacking: Sequence[str] = (), scored: Sequence[str] = ()
    ) -> None:
        super().__init__(message)
        self.lacking, self.scored = lacking, scored


@dataclass(frozen=True, eq=False)
class Match:
    """Which column of scores is each label's."""

    scores: CandidateColumns
    labels: list[str]
    columns: list[int]
    affixes: tuple[str, str] | None  # the prefix and suffix of their names; None if by position

    @classmethod
    def of(cls, table: ScoreTable, labels: list[str]) -> "Match":
        """Where there is no truth."""
        return best_match(matches_of(labels, table, are_class_ids=True), table)

    @cached_property
    def unscored(self) -> list[str]:
        pairs = zip(self.labels, self.columns, strict=True)
        return [label for label, column in pairs if column == NO_COLUMN]

    @cached_property
    def is_binary(self) -> bool:
        return are_binary(self.scores, [c for c in self.columns if c != NO_COLUMN])

    @property
    def tie_order(self) -> Ints:
        """By the scores' own names, or places, so that `score` and `predict` break a tie alike."""
        keys = np.array(self.scores.names)[self.columns] if self.scores.names else self.columns
        return np.argsort(np.argsort(keys))

    def column_names(self) -> list[str]:
        """In the table, where one column of lists may hold all labels' scores."""
        names = self.scores.names if self.scores.are_columns else None
        return [names[column] for column in self.columns] if names else list(self.scores.source)

    def values(self, table: ScoreTable) -> Matrix:
        """A column for each label. Where they stand so already, nothing is copied."""
        if self.scores.fault:
            raise self.scores.fault
        values, first = self.scores.values, self.columns[0]
        if not isinstance(values, np.ndarray):
            unlisted = scipy.sparse.csr_array((values.shape[0], 1))  # which NO_COLUMN picks
            values = scipy.sparse.hstack([values, unlisted], "csr")[:, self.columns]
            values.sum_duplicates()
        elif self.columns == list(range(first, first + len(self.columns))):
            values = values[:, first : first + len(self.columns)]
        else:
            values = values[:, self.columns]
        if not stored_values(values).max(initial=0) < np.inf:  # as the maximum of a NaN is NaN
            faults = map_cells(values, lambda scores, _: ~(scores < np.inf)).nonzero()
            row, label = (int(places[0]) for places in faults)
            raise table.error(
                f"the score for {quoted(self.labels[label])} is missing, NaN or no finite number; "
                "give every row a score for every label",
                row,
            )
        return values

    def others(self, but: Container[str] = ()) -> dict[str, int]:
        """By label, the columns of scores that are left and are named as these are."""
        scores, used = self.scores, set(self.columns)
        if self.affixes is None:  # then only class ids leave any
            return {str(id): c for id, c in enumerate(in_order(scores)) if c not in used}
        pattern, found = re.compile("(.+)".join(map(re.escape, self.affixes)), re.S), {}
        for column in sorted(set(score_columns(scores)) - used):
            name = scores.names[column] if scores.names else ""
            if name not in but and (label := pattern.fullmatch(name)):
                found[label[1]] = column
        if not scores.are_columns:
            return found
        found = {label: c for label, c in found.items() if not is_summary(scores, c, self.columns)}
        # Among scores, a yes or no is something else.
        return {label: c for label, c in found.items() if self.is_binary or not is_flag(scores, c)}

    def with_labels(self, more: dict[str, int]) -> "Match":
        """They stand in the order of their columns, where that is the model's."""
        pairs = [*zip(self.labels, self.columns, strict=True), *more.items()]
        if self.affixes is None:
            pairs.sort(key=lambda pair: int(pair[0]))
        return replace(self, labels=[name for name, _ in pairs], columns=[c for _, c in pairs])

    def described(self) -> str:
        if self.affixes is None:
            return f"by position ({listed(self.labels, 3)})"
        form = quoted("LABEL".join(self.affixes))
        return f"by name, as {form}" if any(self.affixes) else "by name"

    def warnings(self, table: ScoreTable) -> Iterator[Message]:
        if self.unscored:
            template = "no row lists {names}, which so is never predicted; list more labels"
            message = Message("label_never_listed", template, names=listed(self.unscored))
            yield located(table.origin, message)

    def warnings_on_new_rows(self, table: ScoreTable) -> Iterator[Message]:
        """A label that none of them lists is no surprise, unless they list an unknown one."""
        if others := list(self.others()):
            template = "there is no threshold for {names}, so no row gets it; tune that too"
            yield located(table.origin, Message("no_threshold", template, names=listed(others)))


def matches_of(labels: list[str], table: ScoreTable, are_class_ids: bool) -> list[Match]:
    """All the ways in which the table may hold these labels' scores."""
    by_name = [
        match for scores in table.candidates for match in matches_by_name(labels, scores, table)
    ]
    found = [match for match in by_name if _is_enough(match, table)]
    for scores in table.candidates:
        if not any(match.scores is scores and not match.is_binary for match in found):
            found += matches_by_position(labels, scores, are_class_ids)
    if found:
        return list({(match.scores, *match.columns): match for match in found[::-1]}.values())
    scores = max(table.candidates, key=lambda scores: len(score_columns(scores)))
    if scores.fault:
        raise scores.fault
    if scores.names is None:
        raise table.error(
            f"it has {counted(len(score_columns(scores)), 'score')} in a row, for "
            f"{counted(len(labels), 'label')} ({listed(labels)}); "
            "save the scores with a column named after each label"
        )
    lacking = min((match.unscored for match in by_name), key=len, default=labels)
    message = (
        f"there are no scores for {counted(len(lacking), 'label')}: {listed(lacking)}; "
        f"name a column after each. The columns are {listed(scores.names)}"
    )
    raise Unscored(located(table.origin, message), lacking, [n for n in labels if n not in lacking])


def best_match(matches: list[Match], table: ScoreTable) -> Match:
    """Scores come before 0 and 1, names before positions, and bare names before others."""

    def rank(match: Match) -> tuple[bool, bool, bool]:
        return match.is_binary, match.affixes is None, match.affixes != ("", "")

    best, *rest = sorted(matches, key=rank)
    if rest and rank(rest[0]) == rank(best):
        first, second = sorted(listed(match.column_names(), 1) for match in (best, rest[0]))
        raise table.error(f"both {first} and {second} could be the scores; remove one of them")
    return best


def without_truth(
    matches: list[Match], truth: Dataset, table: ScoreTable, rows: RowOrder
) -> list[Match]:
    """Columns that equal the truth are the truth, unless they are all the numbers of their file."""

    def is_truth(match: Match) -> bool:
        if not (match.is_binary and isinstance(match.scores.values, np.ndarray)):
            return False
        ones = LabelMatrix.from_dense(rows.of(match.scores.values[:, match.columns] == 1))
        numbers = sum(len(score_columns(scores, any_scale=True)) for scores in table.candidates)
        is_alone = numbers <= len(match.columns) and not table.origin == truth.origin != ""
        return not is_alone and not (ones ^ truth.labels).sizes.any()

    if kept := [match for match in matches if not is_truth(match)]:
        return kept
    raise table.error(
        f"the only columns for the labels, {listed(matches[0].column_names(), 3)}, are those of "
        f"{truth.origin or 'the truth'} itself; name the scores after the labels, with one prefix "
        f"or suffix, as in {quoted('p_' + truth.label_names[0])}"
    )


def matches_by_name(
    labels: list[str], scores: CandidateColumns, table: ScoreTable
) -> Iterator[Match]:
    column_of = {name: column for column, name in enumerate(scores.names or [])}
    if len(column_of) < len(scores.names or []):
        repeated = Counter(scores.names).most_common(1)[0][0]
        raise table.error(f"two columns of scores are named {quoted(repeated)}; rename one")
    for stems in [labels, *_without_affix(labels)] if column_of else ():
        affixes = {
            (name[:start], name[start + len(stem) :])
            for stem in stems[:LABELS_TRIED]
            for name in column_of
            for start in (name.find(stem), name.rfind(stem))
            if start >= 0
        }
        for prefix, suffix in sorted(affixes | {("", "")}):
            # With the labels 0 to 9, the columns 10 to 19 have no prefix.
            is_cut = prefix[-1:].isdecimal() or suffix[:1].isdecimal()
            # R counts its columns from V1 or X1, whatever the first class id is.
            if not is_cut and not (prefix in ("V", "X") and stems[0].isdecimal()):
                columns = [column_of.get(prefix + stem + suffix, NO_COLUMN) for stem in stems]
                yield Match(scores, labels, columns, (prefix, suffix))


def _without_affix(labels: list[str]) -> Iterator[list[str]]:
    """Less a word that they share, as true_ or _gold. Bare numbers would be taken for positions."""
    for pattern in r"(?P<word>[^\W_]+[\W_]+)(?P<stem>.+)", r"(?P<stem>.+)(?P<word>[\W_][^\W_]+)":
        parts = [part for label in labels if (part := re.fullmatch(pattern, label))]
        is_shared = len(parts) == len(labels) and len({part["word"] for part in parts}) == 1
        if is_shared and not parts[0]["stem"].isdecimal():
            yield [part["stem"] for part in parts]


def _is_enough(match: Match, table: ScoreTable) -> bool:
    """Where rows list only their best labels, a rare one may be in none."""
    if not match.unscored or isinstance(match.scores.values, np.ndarray):
        return not match.unscored
    (prefix, suffix), names = match.affixes or ("", ""), match.scores.names or ()
    all_have_affixes = all(name.startswith(prefix) and name.endswith(suffix) for name in names)
    if match.unscored == match.labels or not all_have_affixes:
        return False
    spelt = {re.sub(r"[\W_]", "", name.casefold()): name for name in match.others()}
    for label in match.unscored:
        if name := spelt.get(re.sub(r"[\W_]", "", label.casefold())):
            raise table.error(f"the label {quoted(label)} is listed as {quoted(name)}; rename one")
    return True


def matches_by_position(
    labels: list[str], scores: CandidateColumns, are_class_ids: bool
) -> Iterator[Match]:
    """Only where one side has no real names. Names that differ are more likely a mistake."""
    are_numbers, columns = all(map(str.isdecimal, labels)), in_order(scores)
    if are_numbers and are_class_ids and max(map(int, labels)) < len(columns):
        yield Match(scores, labels, [columns[int(label)] for label in labels], None)
        return
    both_count = are_numbers and bool(columns)  # one side from 0, and the other from 1
    if are_numbers and scores.is_ordered:
        columns = columns or score_columns(scores)
    names = [scores.names[column] for column in columns] if scores.names else []
    if len(columns) == len(labels) and (both_count or set(labels).isdisjoint(names)):
        yield Match(scores, labels, columns, None)
