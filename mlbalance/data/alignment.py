"""A second data set's features, in the columns and the codes of the first."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from mlbalance.core.arrays import Floats, Matrix, column_at, side_by_side
from mlbalance.core.messages import counted, listed, quoted
from mlbalance.core.schema import Kind, in_one_notation
from mlbalance.data.dataset import Dataset


def features_like(train: Dataset, test: Dataset) -> Matrix:
    """The test set's features in the training set's columns, with its codes of nominal values."""
    place = {name: feature for feature, name in enumerate(test.feature_names)}
    if are_numbered_alike(train, test):
        order = [place.get(name, len(place)) for name in train.feature_names]
        return _rearranged(test.X, [np.zeros(len(test))], order)
    used = np.flatnonzero(train.kinds != Kind.PASSTHROUGH).tolist()
    order = [place.get(name, 0) for name in train.feature_names]
    if test.feature_names == train.feature_names:
        order = list(range(len(order)))  # names may repeat
    elif lacking := [
        name for feature in used if (name := train.feature_names[feature]) not in place
    ]:
        raise test.error(
            f"the test rows lack {counted(len(lacking), 'feature')} of the training rows: "
            f"{listed(lacking)}; give parts of the same data set"
        )
    elif extra := sorted(set(compared_names(test)) - set(train.feature_names)):
        raise test.error(
            f"the training rows lack {counted(len(extra), 'feature')} of the test rows: "
            f"{listed(extra)}; give parts of the same data set"
        )
    recoded = []
    for feature in used:
        name = train.feature_names[feature]
        if train.categories.get(name) != test.categories.get(name) or order[feature] in test.texts:
            recoded.append(_recoded(train, test, name))
            order[feature] = len(test.kinds) + len(recoded) - 1
    return _rearranged(test.X, recoded, order)


def are_numbered_alike(first: Dataset, second: Dataset) -> bool:
    """Whether both are LIBSVM. It stops if we gave the same number to different features."""
    if len({data.schema.feature_numbering for data in (first, second)} - {""}) > 1:
        raise second.error(
            f"it was converted apart from {first.origin}, from other columns or categories, so "
            f"their features are numbered differently, as {second.schema.roles.record} shows; "
            "give the files that they were made from, or convert the whole set and then split it"
        )
    return first.schema.numbered_features and second.schema.numbered_features


def _rearranged(X: Matrix, more: list[Floats], order: list[int]) -> Matrix:
    """The columns of X, and then more, in another order."""
    X = side_by_side([X, *(column[:, None] for column in more)])[:, order]
    return X if isinstance(X, np.ndarray) else X.sorted_indices()


def compared_names(data: Dataset) -> list[str]:
    return [
        data.feature_names[feature] for feature in np.flatnonzero(data.kinds != Kind.PASSTHROUGH)
    ]


def _recoded(train: Dataset, test: Dataset, name: str) -> Matrix:
    """A column as the training set's type. A category that it lacks gets a code of its own."""
    feature, is_nominal = test.column_of(name), name in train.categories
    values, categories = column_at(test.X, feature), test.categories.get(name)
    texts = test.texts[feature].tolist() if feature in test.texts else None
    table = test.source() if test.source and not (is_nominal and categories) else None
    if table is not None and name in table.names:
        from mlbalance.columns.inference import NotANumber, infer_type

        with suppress(NotANumber):
            original = table.columns[table.names.index(name)]
            declared = Kind.NOMINAL if is_nominal else Kind.NUMERIC
            column, numbers = infer_type(
                replace(original, declared=declared), table[original.position]
            )
            assert numbers is not None
            values, categories, texts = numbers[:, 0], column.categories, None
            if not is_nominal:
                return values
    if texts is None:
        texts = [
            None if np.isnan(v) else categories[int(v)] if categories else v
            for v in values.tolist()
        ]
    if not is_nominal and any(texts):
        raise test.error(
            f"{quoted(name)} is a number in the training rows, but not in the test rows; "
            "correct it, or leave it out"
        )
    code_of = _codes(train.categories.get(name, ()), texts)
    return np.array([np.nan if text is None else code_of[text] for text in texts])


def _codes(categories: Sequence[str], values: list[Any]) -> dict[Any, int]:
    """A value that is no category as it stands may be one in another format's notation."""
    known: dict[Any, int] = {}
    for code, category in enumerate(categories):
        with suppress(ValueError):  # an array has numbers for its categories
            known.setdefault(float(category), code)
        known.setdefault(in_one_notation(category), code)
    known |= {category: code for code, category in enumerate(categories)}
    unseen = count(len(categories))
    for value in dict.fromkeys(values):
        if value not in known:
            key = in_one_notation(value) if isinstance(value, str) else value
            known[value] = known[key] if key in known else next(unseen)
    return known
