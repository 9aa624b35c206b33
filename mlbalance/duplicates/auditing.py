"""`audit`: duplicate rows, those whose labels conflict, and those that leak from another set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mlbalance.core.arrays import Bools, Ints
from mlbalance.core.frames import frame
from mlbalance.core.messages import ParameterError, listed
from mlbalance.core.parameters import FEATURES, number
from mlbalance.core.schema import Kind
from mlbalance.data.alignment import are_numbered_alike, compared_names
from mlbalance.data.dataset import Dataset
from mlbalance.data.text import TEXT_COLUMNS, recorded_text, text_names
from mlbalance.duplicates.groups import (
    connected,
    first_rows,
    in_earlier_part,
    numbered,
    with_duplicates,
)
from mlbalance.duplicates.hashes import row_hashes, text_hashes
from mlbalance.duplicates.rule import Batches, DuplicateRule, Duplicates, has_varying_feature
from mlbalance.duplicates.similar import similar_pairs

SIMILARITY = number("above 0 and at most 1", lambda value: 0 < value <= 1, "S")
COUNTS = ["rows", "duplicate_groups", "duplicate_rows", "conflicting_groups", "leaked_rows"]


@dataclass(frozen=True, eq=False)
class Audit:
    """What `audit` returns. Each list has an entry for each data set."""

    datasets: list[dict[str, Any]]  # with the keys of the command's JSON
    groups: list[Ints]  # each row's group. Duplicates share it, across the sets too.
    conflicting: list[Bools]  # whether the row's group has differing labels within its set
    leaked: list[Bools]  # whether the row has a duplicate in an earlier set

    def __repr__(self) -> str:
        totals = [sum(found[key] for found in self.datasets) for key in COUNTS]
        counts = (
            f"{total:,} {key.replace('_', ' ')}" for key, total in zip(COUNTS, totals, strict=True)
        )
        return f"<Audit: {', '.join(counts)}>"

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each data set."""
        return frame(self.datasets)


def audit(
    *datasets: Dataset,
    text: str | Sequence[str] = (),
    similarity: float | None = None,
    ignore: Sequence[str] = (),
) -> Audit:
    """Find duplicate rows in a data set, and rows of later sets that occur in earlier ones.

    Parameters
    ----------
    *datasets : Dataset
        Such as the training set and then the test set.
    text : str or list of str, optional
        These columns alone decide, whatever their case and spacing.
    similarity : float, optional
        Rows are also duplicates if the cosine of their features is at least this.
    ignore : list of str
        Do not compare these features.

    Returns
    -------
    datasets : list of dict
        For each set: `file`, `rows`, `duplicate_groups`, `duplicate_rows`, `conflicting_groups`
        and `leaked_rows`.
    groups, conflicting, leaked : lists of arrays
        For each set's rows: a number that duplicates share, and two marks.

    Examples
    --------
    >>> import mlbalance
    >>> train = mlbalance.Dataset([[1, 5], [1, 5], [2, 6]], [[1, 0], [0, 1], [1, 0]])
    >>> test = mlbalance.Dataset([[2, 6], [3, 7]], [[1, 0], [0, 1]])
    >>> found = mlbalance.audit(train, test).datasets
    >>> found[0]["conflicting_groups"], found[1]["leaked_rows"]
    (1, 1)
    """
    if not datasets or not all(isinstance(data, Dataset) for data in datasets):
        raise ParameterError("give one or more of Dataset, from mlbalance.read or Dataset(X, Y)")
    TEXT_COLUMNS.check("text", () if text is None else text)
    FEATURES.check("ignore", ignore)
    if similarity is not None:
        SIMILARITY.check("similarity", similarity)
    text = text_names(text) or recorded_text(datasets[0], ignore)
    rule = DuplicateRule.of(datasets[0], text, ignore)
    groups = find_duplicates(datasets, lambda: datasets, rule, text, similarity).groups
    return audited(datasets, groups)


def find_duplicates(
    sets: Sequence[Dataset],
    batches: Batches,
    rule: DuplicateRule,
    text: list[str],
    similarity: float | None,
) -> Duplicates:
    """Across all the sets. `batches` has their features, even if those were left on disk."""
    rule.check(sets[0])
    _check_columns(sets, rule)
    found = rule.find(batches)
    if similarity is None:
        return found
    return replace(found, groups=_with_similar(found.groups, sets, rule, text, similarity))


def _with_similar(
    groups: Ints, sets: Sequence[Dataset], rule: DuplicateRule, text: list[str], least: float
) -> Ints:
    """The cosine is of the features and of a text that the user named, or else of any text."""
    first, compared = sets[0], set(rule.features)
    first = first.treating(
        [name for name in first.feature_names if name not in compared], Kind.PASSTHROUGH
    )
    first.check_features()
    if not has_varying_feature(first):
        text = rule.text
    hashes = [row_hashes(rule.compared(data)) + text_hashes(data, text) for data in sets]
    equal = numbered(np.concatenate(hashes))  # only one of these is searched
    pairs = similar_pairs([first, *sets[1:]], text, first_rows(equal), least)
    return with_duplicates(groups, connected(equal, pairs))


def audited(sets: Sequence[Dataset], groups: Ints) -> Audit:
    sizes = list(map(len, sets))
    is_leaked = in_earlier_part(groups, np.repeat(np.arange(len(sets)), sizes))
    ends = np.cumsum(sizes)[:-1]
    found = Audit([], np.split(groups, ends), [], np.split(is_leaked, ends))
    for data, of_set, leaked in zip(sets, found.groups, found.leaked, strict=True):
        members, conflicts = np.bincount(of_set), _conflicts(data, of_set)
        found.conflicting.append(conflicts[of_set])
        found.datasets.append(
            {
                "file": data.origin,
                "rows": len(data),
                "duplicate_groups": int((members > 1).sum()),
                "duplicate_rows": len(data) - int((members > 0).sum()),
                "conflicting_groups": int(conflicts.sum()),
                "leaked_rows": int(leaked.sum()),
            }
        )
    return found


def _conflicts(data: Dataset, groups: Ints) -> Bools:
    """For each group, whether one of its rows has a label that another is known to lack."""
    members = np.bincount(groups)
    rows = np.flatnonzero(members[groups] > 1)
    labels, unknown, groups = data.labels[rows], data.unknown[rows], groups[rows]
    having, unsure = (groups[cells.row] * labels.width + cells.label for cells in (labels, unknown))
    keys, counts = np.unique(np.append(having, unsure[np.isin(unsure, having)]), return_counts=True)
    conflicts = np.zeros(len(members), bool)
    conflicts[(keys // labels.width)[counts < members[keys // labels.width]]] = True
    return conflicts


def _check_columns(sets: Sequence[Dataset], rule: DuplicateRule) -> None:
    first, *others = sets
    for other in others:
        if are_numbered_alike(first, other):
            continue  # a feature that a file does not reach is 0
        lacking = set(rule.features) - set(other.feature_names)
        extra = set(compared_names(other)) - {*first.feature_names, *rule.ignore}
        if differing := sorted(lacking | extra):
            fault = f"it differs from {first.origin or 'the first set'} in {listed(differing)}"
            raise other.error(f"{fault}; give parts of the same data set, or ignore those features")
