"""Makes a data set ready to be evaluated: its usable rows and features, and its test rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mlbalance.columns.alignment import features_like
from mlbalance.columns.paths import split_path
from mlbalance.columns.text import columns_holding, likely_texts, texts_of, with_corpus
from mlbalance.core.arrays import Bools, Ints, stack_rows
from mlbalance.core.dataset import Dataset
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import Message, counted, listed, located, quoted, warn
from mlbalance.core.schema import Kind
from mlbalance.duplicates.fingerprints import fingerprints, text_prints
from mlbalance.duplicates.groups import Criterion, with_duplicates
from mlbalance.neighbors import Metric
from mlbalance.neighbors.deep import DeepLists
from mlbalance.splitting.groups import group_codes
from mlbalance.splitting.stratify import equal_sizes, stratify


@dataclass(frozen=True, eq=False)
class Rows:
    """All rows of a set, those of its test file included."""

    data: Dataset
    groups: Ints | None
    tests: list[Ints]  # the rows that each fold holds out
    minority: Bools  # of the labels, as `stats` marks them
    leaked: Bools | None = None  # of a test file: its rows that the training file has too
    neighbors: DeepLists | None = None  # by the features alone, if all folds can share them


def held_out_rows(
    labels: LabelMatrix, folds: int, repeats: int, seed: int, groups: Ints | None = None
) -> Iterator[Ints]:
    """The test rows of each fold. The first repeat's are those of `split --folds`."""
    rng = np.random.default_rng(seed)
    for _ in range(repeats):
        part = stratify(labels, equal_sizes(len(labels), folds), rng, groups)
        yield from (np.flatnonzero(part == fold) for fold in range(folds))


class Columns(NamedTuple):
    """Those with a part other than that of a plain feature."""

    ignore: Sequence[str]
    group: str | None
    text: list[str]
    group_duplicates: bool = False

    def unused(self, data: Dataset) -> list[str]:
        names = [name for name in self.ignore if data.has_feature(name)]
        return names if self.group is None else [*names, self.group]


def in_folds(data: Dataset, columns: Columns, folds: int, repeats: int, seed: int) -> Rows:
    data, groups = _usable(data, columns)
    data = with_corpus(data, columns.text)
    units, noun = (len(data), "row") if groups is None else (int(groups.max()) + 1, "group")
    if units < folds:
        raise data.error(f"{counted(units, noun)} cannot fill {folds} folds; ask for fewer")
    tests = list(held_out_rows(data.labels, folds, repeats, seed, groups))
    return Rows(data.with_parts(texts={}), groups, tests, data.measures.minority)


def with_test_set(train: Dataset, test: Dataset, columns: Columns) -> Rows:
    (train, groups), (test, test_groups) = (_usable(data, columns) for data in (train, test))
    if groups is not None and test_groups is not None:
        groups = np.append(groups, groups.max() + 1 + test_groups)
    both = Dataset.of(
        stack_rows([train.X, features_like(train, test)]),
        LabelMatrix.stack([train.labels, _labels_like(train, test)]),
        train.schema,
        origin=train.origin,
    )
    if columns.text:
        texts = np.append(texts_of(train, columns.text), texts_of(test, columns.text))
        both = with_corpus(both, columns.text, texts)
    # The test rows have the training rows' codes by now, and new ones for other categories.
    prints = fingerprints(both.with_parts(schema=replace(both.schema, categories={})))
    text = Criterion.of(train, columns.text, columns.unused(train)).text
    text = [name for name in text if split_path(name, test.feature_names)]
    prints += np.concatenate([text_prints(data, text) for data in (train, test)])
    leaked = np.isin(prints[len(train) :], prints[: len(train)])
    tests = [np.arange(len(train), len(both))]
    return Rows(both, groups, tests, train.measures.minority, leaked if leaked.any() else None)


def _labels_like(train: Dataset, test: Dataset) -> LabelMatrix:
    if test.label_names == train.label_names:
        return test.labels
    place = {name: index for index, name in enumerate(train.label_names)}
    label = np.array([place.get(name, -1) for name in test.label_names])[test.labels.label]
    known = label >= 0
    # Files that list each row's tags know only the labels that they hold.
    if different := sorted(set(test.label_names) ^ set(train.label_names)):
        if 2 * known.sum() <= len(known):
            raise test.error(
                f"the test rows' labels are not those of the training rows: {listed(different)} "
                "are in only one of them; give parts of the same data set"
            )
        template = "only the training set's labels are scored; just one of the sets has {names}"
        _warn(test, Message("labels_differ", template, names=listed(different)))
    return LabelMatrix.from_pairs(test.labels.row[known], label[known], (len(test), len(place)))


def _usable(data: Dataset, columns: Columns) -> tuple[Dataset, Ints | None]:
    _, group, text, group_duplicates = columns
    if unusable := len(data) - len(data.complete):
        if unusable == len(data):
            raise data.error("every row has a missing label, so none can be scored")
        template = "left out {rows} with missing labels, which cannot be scored"
        _warn(data, Message("rows_not_scored", template, rows=counted(unusable, "row")))
        data = data.take(data.complete)
    groups = None if group is None else group_codes(data, group)
    unused = columns.unused(data)
    data = data.treating([*columns_holding(data, text), *unused], Kind.PASSTHROUGH)
    if (data.kinds != Kind.PASSTHROUGH).any():
        Metric(data, "none")  # refuses, before any long work, values that no classifier can use
    elif not text:
        template, texts = (
            "there is no numeric or nominal feature to learn from; ",
            likely_texts(data),
        )
        template += (
            "to use the text, add {--text} {name}" if texts else "add some, or give {--text}"
        )
        raise data.error(Message("no_features", template, name=quoted("".join(texts[:1]))))
    if group_duplicates:
        groups = with_duplicates(groups, Criterion.of(data, text, unused).groups([data]))
    return data, groups


def _warn(data: Dataset, message: Message) -> None:
    warn([located(data.origin, message)], depth=0)
