"""Makes a data set ready to be evaluated: its usable rows and features, and its test rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from mlbalance.columns.paths import split_path
from mlbalance.core.arrays import Bools, Ints, stack_rows
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import DataError, Message, counted, listed, quoted
from mlbalance.core.roles import NO_ROLES
from mlbalance.core.schema import Kind
from mlbalance.data.alignment import features_like
from mlbalance.data.dataset import Dataset
from mlbalance.data.text import (
    columns_holding,
    likely_texts,
    text_samples,
    texts_of,
    with_corpus,
)
from mlbalance.evaluation.external.fold_files import SetFiles
from mlbalance.grouping.partitions import joined, repeated_rows
from mlbalance.grouping.together import Grouping
from mlbalance.neighbors import Metric
from mlbalance.neighbors.deep import DeepLists
from mlbalance.splitting.stratify import equal_sizes, stratify


@dataclass(frozen=True, eq=False)
class EvaluationSet:
    """All rows of a set, those of its test file included."""

    data: Dataset
    groups: Ints | None
    tests: list[Ints]  # the rows that each fold holds out
    minority: Bools  # of the labels, as `stats` marks them
    given_rows: Ints  # each row's number in the input, which runs on into its test set
    leaked: int = 0  # how many rows of a test file were left out
    duplicates: int = 0  # how many rows were kept in one fold with a row that they repeat
    neighbors: DeepLists | None = None  # by the features alone, if all folds can share them
    files: SetFiles | None = None  # if a program is among the classifiers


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
    text: list[str]
    grouping: Grouping
    are_used: bool = True  # not if only programs learn, and no method compares rows

    @property
    def corpus(self) -> list[str]:
        return self.text if self.are_used else []

    def ignored(self, data: Dataset) -> list[str]:
        return [name for name in self.ignore if data.has_feature(name)]

    def unused(self, data: Dataset) -> list[str]:
        names = self.ignored(data)
        return names if self.grouping.group is None else [*names, self.grouping.group]


def in_folds(data: Dataset, columns: Columns, folds: int, repeats: int, seed: int) -> EvaluationSet:
    data = _usable(data, columns)
    duplicates = columns.grouping.duplicates([data], columns.text, columns.ignored(data))
    groups = columns.grouping.together(data, duplicates)
    if len(data) < folds:
        raise data.error(f"{counted(len(data), 'row')} cannot fill {folds} folds; ask for fewer")
    try:
        tests = list(held_out_rows(data.labels, folds, repeats, seed, groups))
    except DataError as error:
        raise data.error(error.args[0]) from None
    together = repeated_rows(duplicates.bound) if columns.grouping.group_duplicates else 0
    ready = settled(with_corpus(data, columns.corpus))
    return EvaluationSet(
        ready, groups, tests, data.measures.minority, np.arange(len(data)), duplicates=together
    )


def with_test_set(train: Dataset, test: Dataset, columns: Columns) -> EvaluationSet:
    """Test rows that belong with a training row are left out."""
    train = _usable(train, columns)
    train, test = _with_same_labels(train, test)
    test = test.treating(
        [*columns.unused(test), *columns_holding(test, columns.text)], Kind.PASSTHROUGH
    )
    features = features_like(train, test)
    if columns.are_used:
        _check_values(test.with_parts(X=features, schema=train.schema))
    both = Dataset.of(
        stack_rows([train.X, features]),
        LabelMatrix.stack([train.labels, test.labels]),
        train.schema,
        unknown=LabelMatrix.stack([train.unknown, test.unknown]),
        origin=train.origin,
    )
    if columns.corpus:
        texts = np.append(texts_of(train, columns.text), texts_of(test, columns.text))
        both = with_corpus(both, columns.text, texts)
    lacking = [name for name, _ in text_samples(train) if not split_path(name, test.feature_names)]
    ignore = [*columns.ignored(train), *columns_holding(train, lacking)]
    grouping = columns.grouping
    grouping.check_original(test, has_groups=grouping.group is not None)
    leaks = grouping.leaks([train, test], grouping.duplicates([train, test], columns.text, ignore))
    leaked, groups = leaks.rows[len(train) :], reduce(joined, leaks.links) if leaks.links else None
    if leaked.all():
        template = (
            "every test row is a duplicate of a training row, or in its group, so no score would "
            "be that of new rows; split the original, or go on with {--no-group-duplicates} and "
            "without {--group}"
        )
        raise test.error(Message("all_leaked", template))
    kept = np.append(np.arange(len(train)), len(train) + np.flatnonzero(~leaked))
    groups = None if groups is None else np.unique(groups[kept], return_inverse=True)[1]
    tests = [np.arange(len(train), len(kept))]
    return EvaluationSet(
        settled(both.take(kept)), groups, tests, train.measures.minority, kept, int(leaked.sum())
    )


def settled(data: Dataset) -> Dataset:
    """The folds need no texts, and their resamplers need not ask again what the rows are."""
    schema = replace(data.schema, unmerged="", roles=NO_ROLES)
    return data.with_parts(texts={}, weights=None, schema=schema)


def _with_same_labels(train: Dataset, test: Dataset) -> tuple[Dataset, Dataset]:
    """A file of tags names only the labels that its rows have, so it has no row of the others."""
    names = list(dict.fromkeys([*train.label_names, *test.label_names]))
    is_shared = np.isin(test.label_names, train.label_names)
    are_unrelated = 2 * test.labels.counts[is_shared].sum() < test.labels.counts.sum()
    lacks_column = any(
        len(data.label_names) < len(names) and not data.schema.has_tags for data in (train, test)
    )
    if are_unrelated or lacks_column:
        different = sorted(set(test.label_names) ^ set(train.label_names))
        raise test.error(
            f"the test rows' labels are not those of the training rows: {listed(different)} "
            "are in only one of them; give parts of the same data set"
        )
    return train.with_label_names(names), test.with_label_names(names)


def _usable(data: Dataset, columns: Columns) -> Dataset:
    not_features = [*columns_holding(data, columns.text), *columns.unused(data)]
    _refuse_only_ones(data)
    data = data.treating(not_features, Kind.PASSTHROUGH)
    if not columns.are_used:
        return data
    data.check_features()
    _check_values(data)
    if (data.kinds == Kind.PASSTHROUGH).all() and not columns.text:
        template, texts = (
            "there is no numeric or nominal feature to learn from; ",
            likely_texts(data),
        )
        template += (
            "to use the text, add {--text} {name}" if texts else "add some, or give {--text}"
        )
        raise data.error(Message("no_features", template, name=quoted("".join(texts[:1]))))
    return data


def _check_values(data: Dataset) -> None:
    """Refuse, before any long work, values that no classifier can use."""
    if (data.kinds != Kind.PASSTHROUGH).any():
        Metric(data, "none")


def _refuse_only_ones(data: Dataset) -> None:
    """Giving such a label to every row would score perfectly."""
    unknown, true = data.unknown.counts, data.labels.counts
    if (is_one_sided := (unknown > 0) & (true > 0) & (unknown + true == len(data))).any():
        template = (
            "no row is known to lack {name}, so only rows that have it could be scored; "
            "if its unknown cells mean no, add {--label-value} {value}"
        )
        name = data.label_names[is_one_sided.argmax()]
        value = f"{data.schema.unknown_text.strip()}=0"
        raise data.error(Message("only_ones", template, name=quoted(name), value=quoted(value)))
