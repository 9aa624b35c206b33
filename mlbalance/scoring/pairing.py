"""Pairs a model's scores with labels and rows, by the rules that docs/scores.md states.

A wrong pairing gives a plausible number, so what the rules cannot settle is an error.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from mlbalance.columns.non_features import ID_NAME, INDEX_NAME, KEY_NAME, ROW_NUMBER_NAME
from mlbalance.core.arrays import Bools, Floats, Ints, Matrix, map_cells, stored_values
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import (
    DataError,
    Message,
    ParameterError,
    counted,
    listed,
    located,
    quoted,
    row_error,
)
from mlbalance.core.parameters import COLUMN, FLAG, Configurable, parameter
from mlbalance.core.schema import NUMBER
from mlbalance.core.scores import ABSENT, Scores, ScoreTable
from mlbalance.data.dataset import Dataset, columns_by_name
from mlbalance.grouping.ids import id_key
from mlbalance.scoring.scale import JUST_OUTSIDE
from mlbalance.scoring.scored import Scored

NO_COLUMN = -1
SAMPLE_ROWS = 1_000
LABELS_TRIED = 20  # to find a prefix or a suffix
NEARLY_ALL = 0.9
LABELS_COMPARED, CELLS_COMPARED = 1_000, 1 << 20
FALSE_ALARMS = 1e-4  # the chance that scores which say nothing seem to be in another order

_NUMBER = re.compile(NUMBER, re.A)


class Paired(NamedTuple):
    scored: Scored
    notes: list[str]  # the first says how the rows and labels were matched
    warnings: list[Message]


@dataclass(kw_only=True, eq=False)
class Pairing(Configurable):
    """What the user has said about the rows."""

    id: str | None = parameter(None, COLUMN, "Match the rows by this column.", section="Input")
    no_id: bool = parameter(False, FLAG, "Match the rows by position.", section="Input")

    def check_params(self) -> None:
        super().check_params()
        if self.id is not None and self.no_id:
            raise ParameterError(Message("two_ids", "give {--id} or {--no-id}, not both"))

    def pair(
        self,
        truth: Dataset,
        table: ScoreTable,
        model_labels: Sequence[str] = (),
        keeps_others: bool = False,
        groups: Ints | None = None,
        learnt: Bools | None = None,
    ) -> Paired:
        """`model_labels` are those of the thresholds, which know the model's order.

        With `keeps_others`, the model's labels that the truth lacks stay, and are unknown.
        `learnt` marks the truth's labels that the model was trained on, where that is known.
        """
        self.check_params()
        is_plain = _is_plain(truth)
        truth = _without_idle_tags(truth, table, learnt)
        truth = _named_as_by_model(truth, table, list(model_labels))
        matches = _matches(truth.label_names, table, are_class_ids=truth.schema.has_tags)
        rows, *rivals = self._row_orders(truth, table, matches)
        match = _best(_without_truth(matches, truth, table, rows), table)

        taken = {name for match in matches for name in match.column_names()}
        features = () if truth.schema.numbered_features else truth.feature_names
        others, notes = match.others(but=taken.union(features)), []
        if others and truth.schema.has_tags and not set(truth.label_names) <= set(model_labels):
            match = match.with_labels(others)
            truth = truth.with_label_names(match.labels)
        elif others:
            notes.append(f"Left out, as the truth has no such label: {listed(list(others))}")
            if keeps_others:
                kept = {n: c for n, c in others.items() if n in model_labels or not model_labels}
                match = match.with_labels(kept)
                truth = _with_unknown_labels(truth, match.labels)

        values = match.values(table)
        takes_names = _is_plain(truth) and match.affixes is None and match.scores.names
        names = match.column_names() if takes_names else None
        names = names or truth.label_names
        scored = Scored(
            names, truth.labels, truth.unknown, rows.of(values), match.tie_order, groups
        )
        for rival in rivals:
            _refuse_better_rows(scored, replace(scored, scores=rival.of(values)), rival, table)
        if (true_column := _mekas_truth(match.scores)).keys() >= set(match.columns):
            true_values = match.scores.values[:, [true_column[c] for c in match.columns]]
            _refuse_other_truth(scored, true_values, rows, table, truth)
        elif is_plain or match.affixes is None:
            _refuse_better_column(scored, table, truth, groups)
        how = f"rows matched {rows.described()}, labels {match.described()}"
        return Paired(scored, [how, *notes], list(match.warnings(table)))

    def _row_orders(
        self, truth: Dataset, table: ScoreTable, matches: list["Match"]
    ) -> list["_RowOrder"]:
        """The one that the rules give, and then any that row numbers leave open."""
        truth_origin = truth.origin or "the truth"
        if len(table) != len(truth) and self.id is None:
            raise table.error(
                f"the scores have {counted(len(table), 'row')}, but {truth_origin} has "
                f"{len(truth):,}; give the scores of exactly those rows"
            )
        taken = {name for match in matches for name in match.column_names()} - {self.id}
        in_scores = [
            _Column(name, cells, table.origin or "the scores", table.lines)
            for name, cells in table.columns.items()
            if name not in taken
        ]
        if self.no_id or (not in_scores and self.id is None):
            return [_RowOrder()]
        in_truth = [
            _Column(name, cells, truth_origin, truth.lines)
            for name, cells in columns_by_name(truth).items()
        ]
        if self.id is not None:
            return [_by_named_id(self.id, in_truth, in_scores, truth_origin, table)]
        return _by_any_id(in_truth, in_scores)


def _is_plain(truth: Dataset) -> bool:
    """Whether it is a matrix whose columns have no names."""
    positions = list(map(str, range(truth.labels.width)))
    return not truth.schema.has_tags and truth.label_names == positions


def _with_unknown_labels(truth: Dataset, names: list[str]) -> Dataset:
    is_new = ~np.isin(names, truth.label_names)
    truth = truth.with_label_names(names)
    new_cells = LabelMatrix.from_dense(is_new[None])[np.zeros(len(truth), int)]
    return truth.with_parts(unknown=truth.unknown | new_cells)


def _without_idle_tags(truth: Dataset, table: ScoreTable, learnt: Bools | None) -> Dataset:
    """A part's record names tags that none of its rows has, and that the model may never have seen.

    Such a tag stays if the scores name it, or if they have no names and need every place.
    """
    has_rows, names = truth.labels.counts > 0 if learnt is None else learnt, truth.label_names
    if not truth.schema.has_tags or has_rows.all() or not has_rows.any():
        return truth
    if any(list(_by_position(names, scores, are_class_ids=False)) for scores in table.candidates):
        return truth
    matches = (match for scores in table.candidates for match in _by_name(names, scores, table))
    unscored = min((match.unscored for match in matches), key=len, default=names)
    return truth.with_only_labels(has_rows | ~np.isin(names, unscored))


def _named_as_by_model(truth: Dataset, table: ScoreTable, model_labels: list[str]) -> Dataset:
    """Class ids take the names that the file gives them, if the model has those."""
    titles = list(truth.schema.titles)
    in_use = {*model_labels, *(name for scores in table.candidates for name in scores.names or ())}
    if in_use & set(titles) and len(set(titles)) == len(titles):
        truth = truth.with_parts(schema=replace(truth.schema, label_names=titles))
    elif _is_plain(truth) and len(model_labels) == truth.labels.width:
        truth = truth.with_parts(schema=replace(truth.schema, label_names=model_labels))
    labels, known = set(truth.label_names), set(model_labels)
    if labels == known or (labels < known and truth.schema.has_tags):
        return truth.with_label_names(model_labels)
    return truth


# Labels


@dataclass(frozen=True, eq=False)
class Match:
    """Which column of scores is each label's."""

    scores: Scores
    labels: list[str]
    columns: list[int]
    affixes: tuple[str, str] | None  # the prefix and suffix of their names; None if by position

    @classmethod
    def of(cls, table: ScoreTable, labels: list[str] | None) -> "Match":
        """Where there is no truth. Without `labels`, every column of scores is one."""
        if labels is not None:
            return _best(_matches(labels, table, are_class_ids=True), table)
        matches = [match for match in map(_every_column, table.candidates) if match.labels]
        if not matches:
            raise table.error("no column holds scores; give it a column for each label")
        return _best(matches, table)

    @cached_property
    def unscored(self) -> list[str]:
        pairs = zip(self.labels, self.columns, strict=True)
        return [label for label, column in pairs if column == NO_COLUMN]

    @cached_property
    def is_binary(self) -> bool:
        return _are_binary(self.scores, [c for c in self.columns if c != NO_COLUMN])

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
        values = self.scores.values
        if not isinstance(values, np.ndarray):
            unlisted = scipy.sparse.csr_array((values.shape[0], 1))  # which NO_COLUMN picks
            values = scipy.sparse.hstack([values, unlisted], "csr")[:, self.columns]
            values.sum_duplicates()
        elif self.columns != list(range(values.shape[1])):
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
            return {str(id): c for id, c in enumerate(_in_order(scores)) if c not in used}
        pattern, found = re.compile("(.+)".join(map(re.escape, self.affixes)), re.S), {}
        for column in sorted(set(_score_columns(scores)) - used):
            name = scores.names[column] if scores.names else ""
            if name not in but and (label := pattern.fullmatch(name)):
                found[label[1]] = column
        if scores.are_columns and not self.is_binary:  # a yes or no among them is something else
            return {label: c for label, c in found.items() if not _is_flag(scores, c)}
        return found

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


def _matches(labels: list[str], table: ScoreTable, are_class_ids: bool) -> list[Match]:
    """All the ways in which the table may hold these labels' scores."""
    by_name = [match for scores in table.candidates for match in _by_name(labels, scores, table)]
    found = [match for match in by_name if _is_enough(match, table)]
    for scores in table.candidates:
        if not any(match.scores is scores and not match.is_binary for match in found):
            found += _by_position(labels, scores, are_class_ids)
    if found:
        return list({(match.scores, *match.columns): match for match in found[::-1]}.values())
    scores = max(table.candidates, key=lambda scores: len(_score_columns(scores)))
    if scores.names is None:
        raise table.error(
            f"it has {counted(len(_score_columns(scores)), 'score')} in a row, for "
            f"{counted(len(labels), 'label')} ({listed(labels)}); "
            "save the scores with a column named after each label"
        )
    lacking = min((match.unscored for match in by_name), key=len, default=labels)
    raise table.error(
        f"there are no scores for {counted(len(lacking), 'label')}: {listed(lacking)}; "
        f"name a column after each. The columns are {listed(scores.names)}"
    )


def _best(matches: list[Match], table: ScoreTable) -> Match:
    """Scores come before 0 and 1, names before positions, and bare names before others."""

    def rank(match: Match) -> tuple[bool, bool, bool]:
        return match.is_binary, match.affixes is None, match.affixes != ("", "")

    best, *rest = sorted(matches, key=rank)
    if rest and rank(rest[0]) == rank(best):
        first, second = sorted(listed(match.column_names(), 1) for match in (best, rest[0]))
        raise table.error(f"both {first} and {second} could be the scores; remove one of them")
    return best


def _without_truth(
    matches: list[Match], truth: Dataset, table: ScoreTable, rows: "_RowOrder"
) -> list[Match]:
    """Columns that equal the truth are the truth, unless they are all the numbers of their file."""

    def is_truth(match: Match) -> bool:
        if not (match.is_binary and isinstance(match.scores.values, np.ndarray)):
            return False
        ones = LabelMatrix.from_dense(rows.of(match.scores.values[:, match.columns] == 1))
        numbers = sum(len(_score_columns(scores, any_scale=True)) for scores in table.candidates)
        is_alone = numbers <= len(match.columns) and not table.origin == truth.origin != ""
        return not is_alone and not (ones ^ truth.labels).sizes.any()

    if kept := [match for match in matches if not is_truth(match)]:
        return kept
    raise table.error(
        f"the only columns for the labels, {listed(matches[0].column_names(), 3)}, are those of "
        f"{truth.origin or 'the truth'} itself; name the scores after the labels, with one prefix "
        f"or suffix, as in {quoted('p_' + truth.label_names[0])}"
    )


def _by_name(labels: list[str], scores: Scores, table: ScoreTable) -> Iterator[Match]:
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


def _by_position(labels: list[str], scores: Scores, are_class_ids: bool) -> Iterator[Match]:
    """Only where one side has no real names. Names that differ are more likely a mistake."""
    are_numbers, columns = all(map(str.isdecimal, labels)), _in_order(scores)
    if are_numbers and are_class_ids and max(map(int, labels)) < len(columns):
        yield Match(scores, labels, [columns[int(label)] for label in labels], None)
        return
    both_count = are_numbers and bool(columns)  # one side from 0, and the other from 1
    if are_numbers and scores.is_ordered:
        columns = columns or _score_columns(scores)
    names = [scores.names[column] for column in columns] if scores.names else []
    if len(columns) == len(labels) and (both_count or set(labels).isdisjoint(names)):
        yield Match(scores, labels, columns, None)


def _in_order(scores: Scores) -> list[int]:
    """The columns of scores, if they have no names or names that only count: 0, LABEL_0 or V1."""
    columns = _score_columns(scores)
    if scores.names is None:
        return columns
    if true_column := _mekas_truth(scores):
        return list(true_column)
    runs: dict[str, dict[int, int]] = defaultdict(dict)  # by prefix, each number's column
    for column in columns:
        part = re.fullmatch(r"(\D*)(\d{1,9})", name := scores.names[column])
        runs[part[1] if part else name][int(part[2]) if part else -1] = column
    # Beside the scores may stand the truth.
    kept = [run for run in runs.values() if not _are_binary(scores, [*run.values()])]
    if len(kept := kept or list(runs.values())) != 1:
        return []
    counts = min(kept[0]) in (0, 1) and max(kept[0]) - min(kept[0]) + 1 == len(kept[0])
    return [kept[0][number] for number in sorted(kept[0])] if counts else []


def _mekas_truth(scores: Scores) -> dict[int, int]:
    """If the columns are just Y0, Y1... and P0, P1...: for each P's column, that of its Y."""
    count = len(scores.names or ()) // 2
    names = [f"{letter}{label}" for letter in "YP" for label in range(count)]
    return {count + label: label for label in range(count)} if scores.names == names else {}


def _are_binary(scores: Scores, columns: list[int]) -> bool:
    """Then they hold decisions, or the truth."""
    sample = stored_values(scores.values[:SAMPLE_ROWS, columns])
    return bool((np.isin(sample, (0, 1)) | np.isnan(sample)).all())


def _is_flag(scores: Scores, column: int) -> bool:
    return _are_binary(scores, [column]) and bool(scores.values[:SAMPLE_ROWS, column].any())


def _score_columns(scores: Scores, any_scale: bool = False) -> list[int]:
    """Of a table's columns, those that are no text, id, count or other measure."""
    if not scores.are_columns:
        return list(range(scores.values.shape[1]))
    sample = np.nan_to_num(scores.values[:SAMPLE_ROWS], nan=np.nan, posinf=0, neginf=0)
    is_whole = ~(sample % 1 > 0).any(axis=0)
    is_id = [bool(ID_NAME.search(n) or INDEX_NAME.fullmatch(n)) for n in scores.names or [""]]
    is_score = (np.isnan(sample).mean(axis=0) < 0.5) & ~(is_whole & np.array(is_id, bool))
    is_count = is_score & is_whole & (sample > 1).any(axis=0)
    if not is_whole.all() or 2 * is_count.sum() < is_score.sum():
        is_score &= ~is_count
    is_outside = np.abs(sample - 0.5) >= 0.5 + JUST_OUTSIDE
    are_probabilities = 2 * (is_score & ~is_outside.any(axis=0)).sum() > is_score.sum()
    if are_probabilities and scores.names and not any_scale:
        is_score &= is_outside.mean(axis=0) <= 0.5
    return np.flatnonzero(is_score).tolist()


def _every_column(scores: Scores) -> Match:
    """But for columns of 0 and 1 that are named as the others are, which hold the truth."""
    columns, names = _score_columns(scores), scores.names
    if names is None:
        return Match(scores, list(map(str, range(len(columns)))), columns, None)
    if not scores.are_columns:
        return Match(scores, names, columns, ("", ""))
    fractional = [names[c] for c in columns if not _are_binary(scores, [c])]
    for twin in _by_name(fractional, scores, ScoreTable([])) if fractional else ():
        if not twin.unscored and twin.is_binary:
            columns = [column for column in columns if column not in twin.columns]
    columns = _in_order(scores) or columns
    return Match(scores, [names[column] for column in columns], columns, ("", ""))


# Rows


class _RowOrder(NamedTuple):
    rows: Ints | None = None  # of the scores, for each row of the truth; None if they stay
    names: tuple[str, ...] = ()  # of the columns that showed it

    def of(self, values: Any) -> Any:
        return values if self.rows is None else values[self.rows]

    def described(self) -> str:
        return "by " + (" and ".join(map(quoted, dict.fromkeys(self.names))) or "position")


@dataclass(frozen=True, eq=False)
class _Column:
    name: str
    cells: NDArray[Any]
    origin: str
    lines: Ints | None

    @cached_property
    def keys(self) -> NDArray[Any]:
        """The cells, whatever their type. 007 is 7, unless the column has both."""
        if self.cells.dtype.kind in "iuf":
            return self.cells
        texts = [None if key is None else id_key(str(key)) for key in map(id_key, self.cells)]
        keys = [_as_number(text) if text and _NUMBER.match(text) else text for text in texts]
        return np.array(keys if len(set(keys)) == len(set(texts)) else texts, object)

    @cached_property
    def values(self) -> tuple[int, int]:
        """How many different ones it has, and a hash that is equal where they are the same."""
        values = frozenset(key for key in self.keys.tolist() if key is not None and key == key)
        return len(values), hash(values)

    @property
    def is_distinct(self) -> bool:
        return self.values[0] == len(self.cells)

    @property
    def has_text(self) -> bool:
        return any(isinstance(key, str) for key in self.keys[:SAMPLE_ROWS])

    @property
    def is_id(self) -> bool:
        """By its name, or because it holds codes rather than sentences."""
        is_named = KEY_NAME.search(self.name) or ROW_NUMBER_NAME.fullmatch(self.name)
        are_codes = self.has_text and not any(" " in str(key) for key in self.keys[:SAMPLE_ROWS])
        return bool(is_named or are_codes) and self.values[0] >= NEARLY_ALL * len(self.cells)

    @cached_property
    def row_numbers(self) -> Ints | None:
        """If it only numbers the rows from 0 or 1, in any order: those numbers, from 0."""
        for first in 0, 1:
            if self.values == (
                len(self.cells),
                hash(frozenset(range(first, first + len(self.cells)))),
            ):
                return np.array(self.keys - first, int)
        return None

    @property
    def is_default_index(self) -> bool:
        """pandas and R give one to every new table, so it says nothing of which rows these are."""
        numbers = self.row_numbers if INDEX_NAME.fullmatch(self.name) else None
        return numbers is not None and bool((np.diff(numbers) > 0).all())

    def row_of_key(self) -> dict[Any, int]:
        row_of: dict[Any, int] = {}
        for row, key in enumerate(self.keys.tolist()):
            if key is None or key != key:
                raise self.error("is missing; fill it in", row)
            if row_of.setdefault(key, row) != row:
                raise self.error("is repeated; give each row its own", row)
        return row_of

    def error(self, fault: str, row: int) -> DataError:
        template = "the id {id} in {name} {fault}, or give {--no-id} if the rows are in one order"
        cell = str(id_key(str(self.cells[row])) if id_key(self.cells[row]) is not None else "")
        message = Message("ids", template, id=quoted(cell), name=quoted(self.name), fault=fault)
        return row_error(self.origin, self.lines, message, row)


def _as_number(text: str) -> int | float:
    return int(text) if text.isdecimal() and len(text) < 100 else float(text)


def _by_named_id(
    name: str, in_truth: list[_Column], in_scores: list[_Column], origin: str, table: ScoreTable
) -> _RowOrder:
    """The other side may have its values under another name."""
    ours, theirs = ([c for c in side if c.name == name] for side in (in_truth, in_scores))
    for truth, scores in product(ours or in_truth, theirs or in_scores) if ours or theirs else ():
        if (ours and theirs) or truth.values == scores.values:
            return _order_by(truth, scores)
    lacking = origin if theirs else table.origin or "the scores"
    template = "{lacking} has no column {name}; give {--id} one that both sides have"
    raise DataError(Message("ids", template, lacking=lacking, name=quoted(name)))


def _by_any_id(in_truth: list[_Column], in_scores: list[_Column]) -> list[_RowOrder]:
    ours, theirs = ([c for c in side if not c.is_default_index] for side in (in_truth, in_scores))
    pairs = sorted(product(ours, theirs), key=_differ_in_name)
    keys = [(a, b) for a, b in pairs if b.is_distinct and a.values == b.values]
    if not keys:
        _refuse_other_rows(pairs)
        defaults = product((c for c in in_truth if c.is_default_index), theirs)
        keys = [(a, b) for a, b in defaults if b.is_id and a.values == b.values]
    if not keys:
        # Shuffled row numbers on one side may have been shuffled after the rows were scored.
        rivals = [_RowOrder(c.row_numbers, (c.name,)) for c in ours if c.is_id]
        rivals += [
            _RowOrder(np.argsort(c.row_numbers), (c.name,))
            for c in theirs
            if c.is_id and c.row_numbers is not None
        ]
        return [_RowOrder(), *(order for order in rivals if order.rows is not None)]
    best, *rest = (
        _order_by(*key) for key in keys if _differ_in_name(key) == _differ_in_name(keys[0])
    )
    for other in (other for other in rest if np.any(best.rows != other.rows)):
        template = "matching the rows {one} and {other} gives two orders; give {--id} the right one"
        message = Message("ids", template, one=best.described(), other=other.described())
        raise DataError(located(keys[0][1].origin, message))
    may_be_new = best.rows is not None and keys[0][0].row_numbers is not None
    return [best, _RowOrder()] if may_be_new else [best]


def _differ_in_name(pair: tuple[_Column, _Column]) -> bool:
    """The name of an index is no sign that two columns are one."""
    first, second = (column.name.casefold() for column in pair)
    return first != second or first.isdecimal() or bool(INDEX_NAME.fullmatch(first))


def _refuse_other_rows(pairs: list[tuple[_Column, _Column]]) -> None:
    """No column can match the rows, but one may still show that their positions do not."""
    ids = [(truth, scores) for truth, scores in pairs if scores.is_id and truth.is_id]
    if ids and not any(np.array_equal(truth.keys, scores.keys) for truth, scores in ids):
        _order_by(*ids[0])  # which names the first id that one side lacks or repeats
    for truth, scores in pairs:
        says_which = bool(ID_NAME.search(truth.name))
        if _differ_in_name((truth, scores)):
            is_shared = says_which and truth.values == scores.values
        else:
            is_shared = says_which or truth.has_text or truth.values == scores.values
        if not is_shared:
            continue
        cells = zip(truth.keys.tolist(), scores.keys.tolist(), strict=True)
        others = [theirs for ours, theirs in cells if ours != theirs and ours == ours]
        # A few texts may have been tidied on their way through the model.
        if len(others) > (1 - NEARLY_ALL) * len(truth.keys) or set(others) & set(truth.keys):
            template = (
                "{name} shows other rows than {truth}, or another order, and cannot match them; "
                "give each row an id of its own, or give {--no-id} if the rows are in one order"
            )
            message = Message("ids", template, name=quoted(scores.name), truth=truth.origin)
            raise DataError(located(scores.origin, message))


def _order_by(truth: _Column, scores: _Column) -> _RowOrder:
    row_of = {column: column.row_of_key() for column in (truth, scores)}
    for column, other in (truth, scores), (scores, truth):
        if lacking := [row for key, row in row_of[column].items() if key not in row_of[other]]:
            more = f", as are {len(lacking) - 1:,} more" if len(lacking) > 1 else ""
            fault = f"is missing from {other.origin}{more}"
            raise column.error(f"{fault}; give the scores of exactly the truth's rows", lacking[0])
    rows = np.array([row_of[scores][key] for key in row_of[truth]])
    return _RowOrder(rows if (np.diff(rows) < 0).any() else None, (truth.name, scores.name))


# What the scores themselves show. It only ever stops a run, and never chooses a pairing.


def _refuse_other_truth(
    scored: Scored, true_values: Floats, rows: _RowOrder, table: ScoreTable, truth: Dataset
) -> None:
    """Where the file has the truth too, that proves the pairing or disproves it."""
    differs = (rows.of(true_values == 1) != scored.labels.dense()) & ~scored.unknown.dense()
    if differs.any():
        row, label = (int(place) for place in np.argwhere(differs)[0])
        raise table.error(
            f"MEKA's true value of {quoted(scored.names[label])} is not that of "
            f"{truth.origin or 'the truth'}, so these are scores of other rows or labels; "
            "give as the truth the very file that MEKA tested on",
            int(rows.of(np.arange(len(table)))[row]),
        )


def _refuse_better_column(
    scored: Scored, table: ScoreTable, truth: Dataset, groups: Ints | None
) -> None:
    labels, auc, error = _cross_auc(scored)
    if groups is not None:  # whose rows may all agree by one and the same chance
        error *= np.sqrt(np.bincount(groups)[groups].mean())
    in_place = auc.diagonal()
    # A related label's column fits its own label too.
    lead = auc - np.maximum(in_place[:, None], in_place)
    is_better = _is_far_better(auc, lead, error[:, None])
    # A weak model's column may suit one other label by accident. So the lead itself must be beyond
    # chance, unless the label's own column is claimed by another label in turn.
    is_claimed = is_better.any(axis=0)
    is_better &= is_claimed[:, None] | _is_beyond_chance(lead, error[:, None])
    if is_better.any():
        first, second = np.unravel_index(np.where(is_better, lead, 0).argmax(), lead.shape)
        label, other = (quoted(scored.names[labels[place]]) for place in (first, second))
        raise table.error(
            f"the scores do not name the labels, and are not in the order of "
            f"{truth.origin or 'the truth'} ({listed(scored.names)}): the column taken for {other} "
            f"fits {label} far better than its own (AUC {auc[first, second]:.2f} against "
            f"{in_place[first]:.2f}); save the scores with a column named after each label"
        )


def _refuse_better_rows(scored: Scored, rival: Scored, order: _RowOrder, table: ScoreTable) -> None:
    (_, auc, error), (_, rival_auc, _) = map(_cross_auc, (scored, rival))
    ours, theirs = (np.average(fits.diagonal(), weights=error**-2) for fits in (auc, rival_auc))
    if _is_far_better(theirs, theirs - ours, error.min(keepdims=True)).any():
        template = (
            "the ids only number the rows, and the scores fit the truth far better if matched "
            "{order}; give {--id} or {--no-id} to say how the rows belong together"
        )
        raise table.error(Message("ids", template, order=order.described()))


def _is_far_better(auc: Any, lead: Any, error: Floats) -> Any:
    """Beyond chance, and ahead by half its gain on chance."""
    return _is_beyond_chance(auc - 0.5, error) & (lead > np.maximum(0.1, (auc - 0.5) / 2))


def _is_beyond_chance(gain: Any, error: Floats) -> Any:
    """More than the best of so many gains in AUC would be."""
    return gain > error * NormalDist().inv_cdf(1 - FALSE_ALARMS / np.size(gain))


def _cross_auc(scored: Scored) -> tuple[Ints, Floats, Floats]:
    """On a sample: the commonest labels, each one's AUC by each one's scores, and its error."""
    labels = np.argsort(-scored.labels.counts, kind="stable")[:LABELS_COMPARED]
    count = min(len(scored), CELLS_COMPARED // len(labels))
    rows = np.sort(np.random.default_rng(0).permutation(len(scored))[:count])
    if isinstance(scored.scores, np.ndarray):
        scores = scored.scores[np.ix_(rows, labels)]
    else:
        cells = scored.scores[rows][:, labels].tocoo()
        scores = np.full(cells.shape, ABSENT)
        scores[cells.row, cells.col] = cells.data
    ranks = np.empty((count, len(labels)))  # twice the rank, less its mean
    for place, column in enumerate(np.array(scores.T, order="C")):
        _, level, ties = np.unique(column, return_inverse=True, return_counts=True)
        ranks[:, place] = (2 * np.cumsum(ties) - ties - count)[level]
    truth = scored.labels[rows].tocsr(float)[:, labels]
    pairs = np.maximum((true := truth.sum(axis=0)) * (count - true), 1e-9)
    auc = 0.5 + (truth.T @ ranks) / (2 * pairs[:, None])
    return labels, auc, np.sqrt((count + 1) / (12 * pairs))
