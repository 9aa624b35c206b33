"""`audit`: duplicate rows, those whose labels conflict, and those that leak from another set."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from mlbalance.core.arrays import Bools, Ints
from mlbalance.core.frames import frame
from mlbalance.core.messages import Message, ParameterError, listed
from mlbalance.core.parameters import FEATURES, number, parameter
from mlbalance.core.schema import Kind
from mlbalance.data.alignment import are_numbered_alike, compared_names
from mlbalance.data.dataset import Dataset
from mlbalance.data.text import TEXT_COLUMNS, recorded_text, text_names
from mlbalance.grouping.duplicates import Duplicates
from mlbalance.grouping.hashes import row_hashes, text_hashes
from mlbalance.grouping.partitions import (
    are_common,
    connected,
    first_rows,
    joined,
    numbered,
    with_lone_rows,
)
from mlbalance.grouping.review import Line, Review, described
from mlbalance.grouping.similar import similar_pairs
from mlbalance.grouping.texts import has_varying_feature
from mlbalance.grouping.together import Groups, Leaks

SIMILARITY = number("above 0 and at most 1", lambda value: 0 < value <= 1, "S")
COUNTS = ["rows", "duplicate_groups", "duplicate_rows", "conflicting_groups", "leaked_rows"]
REVIEW_COLUMNS = ["group", "file", "row", "line", "id", "conflicting", "leaked", "labels"]


@dataclass(frozen=True, eq=False)
class Audit:
    """What `audit` returns. Each list has an entry for each data set."""

    datasets: list[dict[str, Any]]  # with the keys of the command's JSON
    groups: list[Ints]  # each row's group. Duplicates share it, across the sets too.
    conflicting: list[Bools]  # whether the row's group has differing labels within its set
    leaked: list[Bools]  # whether the row has a duplicate, or its group, in an earlier set
    _sets: Sequence[Dataset] = ()
    _text: Sequence[str] = ()

    def __repr__(self) -> str:
        totals = [sum(found[key] for found in self.datasets) for key in COUNTS]
        counts = (
            f"{total:,} {key.replace('_', ' ')}" for key, total in zip(COUNTS, totals, strict=True)
        )
        return f"<Audit: {', '.join(counts)}>"

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each data set."""
        return frame(self.datasets)

    def to_review(self) -> Any:
        """A pandas DataFrame with the lines of `--export`, for `mlbalance.correct`."""
        return review_of(self).to_frame()


def review_of(audit: Audit) -> Review:
    """Every row that has a duplicate or has leaked, group after group."""
    lines = sorted(_lines(audit), key=itemgetter("group"))
    new = {group: n for n, group in enumerate(dict.fromkeys(n["group"] for n in lines), 1)}
    return Review.of(REVIEW_COLUMNS, (line | {"group": new[line["group"]]} for line in lines))


def _lines(audit: Audit) -> Iterator[Line]:
    members = np.bincount(np.concatenate(audit.groups))
    for place, data in enumerate(audit._sets):
        groups, leaked = audit.groups[place], audit.leaked[place]
        rows = np.flatnonzero((members[groups] > 1) | leaked)
        for row, line in described(data, rows, audit._text).items():
            yield line | {
                "group": int(groups[row]),
                "file": data.origin or f"set {place + 1}",
                "conflicting": int(audit.conflicting[place][row]),
                "leaked": int(leaked[row]),
            }


class Findings(NamedTuple):
    audit: Audit
    duplicates: Duplicates
    leaks: Leaks


@dataclass(kw_only=True, eq=False)
class Auditor(Groups):
    """How the command and Python audit some sets."""

    text: str | Sequence[str] = parameter(
        (), TEXT_COLUMNS, "Compare this text, and not those that are guessed. Repeatable."
    )
    similarity: float | None = parameter(
        None, SIMILARITY, "Also count rows whose features have this cosine."
    )
    ignore: Sequence[str] = parameter((), FEATURES, "Do not compare this feature. Repeatable.")

    def audit(self, sets: Sequence[Dataset]) -> Findings:
        sets = [data.with_whole_file_types() for data in sets]
        text = text_names(self.text) or recorded_text(sets[0], self.ignore)
        duplicates = self.duplicates(sets, text, self.ignore)
        if not (duplicates.text or compared_names(sets[0]) or duplicates.features or self.group):
            template = "there is no feature to compare rows by; name a column with {--text}"
            raise sets[0].error(Message("no_features", template))
        _check_columns(sets, duplicates.features)
        if self.similarity is not None:
            duplicates = _with_similar(duplicates, sets, text, self.similarity)
        leaks = self.leaks(sets, duplicates)
        found = replace(_counted(sets, duplicates.groups, leaks.rows), _sets=sets, _text=text)
        return Findings(found, duplicates, leaks)


def audit(
    *datasets: Dataset,
    text: str | Sequence[str] = (),
    similarity: float | None = None,
    ignore: Sequence[str] = (),
    group: str | None = None,
    group_pattern: str | None = None,
    no_group: bool = False,
) -> Audit:
    """Find duplicate rows in a data set, and rows of later sets that occur in earlier ones.

    Parameters
    ----------
    *datasets : Dataset
        Such as the training set and then the test set.
    text : str or list of str, optional
        The columns of text to compare. By default, those that seem to hold sentences.
    similarity : float, optional
        Rows are also duplicates if the cosine of their features is at least this.
    ignore : list of str
        Do not compare these features.
    group : str, optional
        A row has also leaked if an earlier set has its value in this column.
    group_pattern : str, optional
        A regular expression. The group is the part of the cell that it matches.
    no_group : bool, default False
        Go on without `group` though the sets share an id such as `patient_id`.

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
    auditor = Auditor(
        text=() if text is None else text,
        similarity=similarity,
        ignore=ignore,
        group=group,
        group_pattern=group_pattern,
        no_group=no_group,
    )
    auditor.check_params()
    return auditor.recalling(datasets[0]).audit(datasets).audit


def _with_similar(
    exact: Duplicates, sets: Sequence[Dataset], text: list[str], least: float
) -> Duplicates:
    """The cosine is of the features and of a text that the user named, or else of any text."""
    first, compared = sets[0], set(exact.features)
    first = first.treating(
        [name for name in first.feature_names if name not in compared], Kind.PASSTHROUGH
    )
    first.check_features()
    if not has_varying_feature(first):
        text = text or exact.text
    hashes = sum((text_hashes(sets, name) for name in text), row_hashes(sets, compared))
    equal = numbered(hashes)  # only one of these is searched
    near = connected(equal, similar_pairs([first, *sets[1:]], text, first_rows(equal), least))
    bound = joined(exact.bound, with_lone_rows(near, are_common(equal)))
    return replace(exact, groups=joined(exact.groups, near), bound=bound, by_chance=0)


def _counted(sets: Sequence[Dataset], groups: Ints, is_leaked: Bools) -> Audit:
    ends = np.cumsum(list(map(len, sets)))[:-1]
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


def _check_columns(sets: Sequence[Dataset], features: list[str]) -> None:
    first, *others = sets
    for other in others:
        if are_numbered_alike(first, other):
            continue  # a feature that a file does not reach is 0
        lacking = set(features) - set(other.feature_names)
        extra = set(compared_names(other)) - set(first.feature_names)
        if differing := sorted(lacking | extra):
            fault = f"it differs from {first.origin or 'the first set'} in {listed(differing)}"
            raise other.error(f"{fault}; give parts of the same data set, or ignore those features")
