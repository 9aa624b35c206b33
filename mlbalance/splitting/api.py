"""`mlbalance.MultiLabelKFold`, and the groups of a Python caller's rows."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from mlbalance import containers
from mlbalance.containers import dataframes, matrices, oversampled
from mlbalance.core.arrays import Ints
from mlbalance.core.messages import DataError, ParameterError, warn
from mlbalance.core.parameters import SEED, Seed, generator
from mlbalance.core.schema import Kind
from mlbalance.data.dataset import Dataset, as_dataset
from mlbalance.grouping.ids import given_codes
from mlbalance.grouping.together import Grouping, Groups
from mlbalance.splitting.extension import Bonds
from mlbalance.splitting.parts import (
    FOLDS,
    STRATIFY,
    Parts,
    fold_sizes,
)


@dataclass(eq=False)
class MultiLabelKFold:
    """Stratified folds for multi-label data, as a scikit-learn splitter that takes groups too.

    Parameters
    ----------
    n_splits : int
        The number of folds.
    no_group, group_duplicates, stratify, cover, random_state
        As for `split`. An int seed gives the folds that `mlbalance split --folds` does.
    shuffle : True
        Taken for scikit-learn's sake. The folds are always drawn at random.

    Examples
    --------
    >>> import mlbalance
    >>> Y = [[1, 0]] * 4 + [[0, 1]] * 2
    >>> [[Y[row] for row in test] for train, test in mlbalance.MultiLabelKFold(2).split(None, Y)]
    [[[1, 0], [1, 0], [0, 1]], [[1, 0], [1, 0], [0, 1]]]
    """

    n_splits: int = 5
    _: KW_ONLY
    no_group: bool = False
    group_duplicates: bool = True
    stratify: str = "labels"
    cover: bool = False
    shuffle: bool = True
    random_state: Seed = 0

    def __post_init__(self) -> None:
        FOLDS.check("n_splits", self.n_splits)
        if not self.shuffle:
            raise ParameterError(
                "the folds are always shuffled; leave shuffle out, and random_state fixes them"
            )

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        """The training and test rows of each fold. X shows which rows are duplicates."""
        if y is None and not isinstance(X, Dataset):
            raise DataError("the folds are stratified by the labels, so give y too")
        data = as_dataset(X if y is None else y)
        if X is not None and y is not None:
            containers.check_length(X, len(data))
        sizes = fold_sizes(data, int(self.n_splits))
        features = None if y is None else X
        options = {"no_group": self.no_group, "group_duplicates": self.group_duplicates}
        codes = bonds_and_groups(data, features, groups, **options)[1]
        STRATIFY.check("stratify", self.stratify)
        SEED.check("random_state", self.random_state)
        rng = generator(self.random_state)
        parts = Parts.of(data, sizes, rng, codes, self.stratify, self.cover)
        warn(parts.warnings())
        every = np.arange(len(data))
        return ((np.delete(every, test), test) for test in parts.rows.values())

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return int(self.n_splits)

    def get_metadata_routing(self) -> Any:
        """Ask scikit-learn for the groups, as its own group splitters do."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        request.split.add_request(param="groups", alias=True)
        return request


class _SplitterGrouping(Grouping):
    _option = "{--groups}"  # as in scikit-learn


def bonds_and_groups(
    data: Dataset, X: Any, groups: Any, **options: Any
) -> tuple[Bonds, Ints | None]:
    """What binds rows, and each row's group: by the features in X or, without it, in `data`."""
    if X is not None:
        has_made_rows = data.schema.oversampled or oversampled.is_output(X)
        data = _with_features(data, X)
        if has_made_rows:
            data = data.with_parts(schema=replace(data.schema, oversampled=True))
    name = groups if isinstance(groups, str) and data.feature_names else None
    grouping = _SplitterGrouping(group=name, **options)
    grouping.check_params()
    if groups is None:
        grouping = grouping.recalling(data)
    given = None if name else given_codes(groups, len(data))
    duplicates = grouping.duplicates([data])
    together = grouping.together(data, duplicates, given)
    codes = given if grouping.group is None else grouping.codes([data])
    return Bonds(grouping, codes, duplicates), together


def rows_together(X: Any, y: Any, groups: Any = None) -> Ints | None:
    """A number for each row, which duplicates and groups share. It asks about no id."""
    data = _with_features(as_dataset(y), X)
    given = given_codes(groups, len(data))
    unasked = Groups(no_group=given is None)
    return unasked.together(data, unasked.duplicates([data]), given)


def _with_features(labels: Dataset, X: Any) -> Dataset:
    """A splitter's X is whatever the model takes. What cannot be compared has no duplicates."""
    if isinstance(X, Dataset):
        return X
    with suppress(DataError, ValueError):
        is_plain = not (dataframes.is_table(X) or matrices.is_sparse(X))
        if is_plain and all(isinstance(cell, str) for cell in X):
            kinds, texts = np.array([Kind.PASSTHROUGH]), {0: np.array(X, object)}
            schema = replace(labels.schema, feature_names=["text"], kinds=kinds)
            return labels.with_parts(X=np.zeros((len(X), 1)), schema=schema, texts=texts)
        if is_plain:
            X = np.asarray(X).reshape(len(labels), -1)
        return Dataset(X, labels.labels.tocsr(), label_names=labels.label_names)
    return labels
