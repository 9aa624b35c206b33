"""Python callers' containers: in as the parts of a Dataset, and out as the kinds that were given.

These functions only choose among the modules, each of which knows one kind of container.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlbalance.columns.non_features import ID_NAME, identifiers, label_copies, weight_columns
from mlbalance.columns.table import Features
from mlbalance.containers import dataframes as dataframes
from mlbalance.containers import liac, matrices, tags
from mlbalance.containers.parts import Labels, NewLabels, SyntheticRows
from mlbalance.core.arrays import Ints, Matrix
from mlbalance.core.messages import DataError, ParameterError, counted, listed, quoted
from mlbalance.core.schema import MOSTLY, NUMBER, Kind, Schema


def read(
    X: Any, Y: Any, feature_names: Sequence[str] | None, label_names: Sequence[str] | None
) -> tuple[Features, Labels]:
    if isinstance(X, Mapping) and Y is None:
        features, labels = liac.read(X, label_names)
    else:
        labels = _read_labels(Y, label_names)
        features = _read_features(X, len(labels.known), feature_names)
    schema = features.schema.with_labels(
        labels.names, class_count=labels.class_count, has_tags=labels.are_tags
    )
    features = replace(features, schema=schema)
    # An array's columns have only their positions, which say nothing of what they are.
    has_names = isinstance(X, Mapping) or dataframes.is_table(X) or feature_names is not None
    return _without_non_features(features, labels) if has_names else features, labels


def _read_features(X: Any, rows: int, names: Sequence[str] | None) -> Features:
    if X is None:
        return Features(np.empty((rows, 0)), Schema([], np.empty(0, int)))
    check_length(X, rows)
    features = dataframes.read_features(X) if dataframes.is_table(X) else matrices.read_features(X)
    if names is None:
        return features
    old = features.schema
    names = _checked_names("feature_names", names, len(old.feature_names))
    renamed = dict(zip(old.feature_names, names, strict=True))
    categories = {renamed[name]: values for name, values in old.categories.items()}
    schema = replace(old, feature_names=names, categories=categories, integer_names=False)
    return replace(features, schema=schema)


def _without_non_features(features: Features, labels: Labels) -> Features:
    """Identifiers, copies of the labels and our weights are passed through, as in a file."""
    X, schema = features.X, features.schema
    columns = features.table.columns if features.table else []
    declared = {column.first_feature for column in columns if column.declared == Kind.NOMINAL}
    ids = [feature for feature in identifiers(X, schema) if feature not in declared]
    others = [*label_copies(X, schema, labels.known), *weight_columns(X, schema, labels.known)]
    unclear = tuple(pair for feature in ids for pair in _word_among_numbers(schema, feature))
    schema = replace(schema.treating([*ids, *others], Kind.PASSTHROUGH), unclear=unclear)
    return replace(features, schema=schema)


def _word_among_numbers(schema: Schema, feature: int) -> Iterator[tuple[str, str]]:
    """One such cell makes pandas read a column as texts, which then look like identifiers."""
    name = schema.feature_names[feature]
    texts = schema.categories.get(name, ())
    words = [text for text in texts if not re.match(NUMBER, text.strip(), re.I)]
    if words and len(words) <= (1 - MOSTLY) * len(texts) and not ID_NAME.search(name):
        fault = f"{quoted(words[0])} in column {quoted(name)} of X is not a number"
        yield name, f"{fault}; make the column numeric, or leave it out, or name it in ignore"


def _read_labels(Y: Any, names: Sequence[str] | None) -> Labels:
    if names is not None:
        names = _checked_names("label_names", names)
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise ParameterError(f"label_names repeats {listed(repeated)}; name each label once")
    if (rows := tags.rows_of(Y)) is not None:
        return tags.read_labels(rows, names)
    if dataframes.is_table(Y):
        labels = matrices.read_labels(dataframes.read_label_values(Y))
        labels = labels._replace(names=list(map(str, dataframes.column_names(Y))))
    else:
        labels = matrices.read_labels(tags.as_list(Y) or Y)
    if names is None:
        return labels
    return labels._replace(names=_checked_names("label_names", names, len(labels.names)))


def with_synthetic_rows(X: Any, new: SyntheticRows, values: Matrix, kinds: Ints) -> Any:
    """`values` and `kinds` are those of X's own rows, as they were read."""
    if dataframes.is_table(X):
        return dataframes.with_synthetic_rows(X, new, values, kinds)
    return matrices.with_synthetic_rows(X, new, kinds)


def with_new_labels(Y: Any, new: NewLabels) -> Any:
    if (rows := tags.rows_of(Y)) is not None:
        cells = tags.new_rows(rows, new)
    elif rows := tags.as_list(Y):
        cells = matrices.rows_like(new.labels.dense(), rows[0])
    else:
        return (dataframes if dataframes.is_table(Y) else matrices).with_new_labels(Y, new)
    if dataframes.is_column(Y):
        return dataframes.with_new_cells(Y, new.kept, cells)
    both = [Y[row] for row in new.kept] + cells
    return np.fromiter(both, object) if isinstance(Y, np.ndarray) else both


def take(container: Any, rows: Ints, renumber: bool = False) -> Any:
    if dataframes.is_table(container) or dataframes.is_column(container):
        return dataframes.take(container, rows, renumber)
    return matrices.take(container, rows)


def note_input(estimator: Any, X: Any) -> None:
    """Set `n_features_in_` and `feature_names_in_` as scikit-learn does: only where X has them."""
    shape: Sequence[int] = getattr(X, "shape", ())
    if isinstance(X, list | tuple) and isinstance(X[0], list | tuple):
        shape = len(X), len(X[0])
    names = dataframes.column_names(X) if dataframes.is_table(X) else [None]
    for attribute in "n_features_in_", "feature_names_in_":
        vars(estimator).pop(attribute, None)
    if len(shape) == 2:
        estimator.n_features_in_ = int(shape[1])
    if all(isinstance(name, str) for name in names):
        estimator.feature_names_in_ = np.array(names, object)


def check_length(X: Any, rows: int) -> None:
    shape = getattr(X, "shape", ())
    if not (shape or isinstance(X, list | tuple) or dataframes.is_column(X)):
        raise DataError(f"X must be an array, a DataFrame or a list, not {type(X).__name__}")
    if (found := shape[0] if shape else len(X)) != rows:
        raise DataError(f"X has {found} rows but Y has {rows}")


def _checked_names(argument: str, names: Sequence[str], count: int | None = None) -> list[str]:
    if isinstance(names, str) or not hasattr(names, "__len__"):
        raise ParameterError(f"{argument} must be a list of names, not {names!r}")
    if count is not None and len(names) != count:
        raise ParameterError(
            f"{argument} has {counted(len(names), 'name')} for {counted(count, 'column')}"
        )
    return [str(name) for name in names]
