"""Python callers' containers: in as the parts of a Dataset, and out as the kinds that were given.

These functions only choose among the modules, each of which knows one kind of container.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlbalance.columns.non_features import ID_NAME, identifiers, label_copies, with_row_weights
from mlbalance.containers import liac as liac
from mlbalance.containers import matrices, tables, tags
from mlbalance.containers.parts import Features, Labels, SyntheticRows
from mlbalance.core.arrays import Ints
from mlbalance.core.dataset import Dataset
from mlbalance.core.messages import DataError, ParameterError, counted, listed, quoted
from mlbalance.core.resampling import Resampling
from mlbalance.core.schema import MOSTLY, NUMBER, Kind


def read_features(X: Any, rows: int, names: Sequence[str] | None) -> Features:
    if X is None:
        return Features(np.empty((rows, 0)), [], np.empty(0, int), has_names=False)
    check_length(X, rows)
    found = tables.read_features(X) if tables.is_table(X) else matrices.read_features(X)
    if names is None:
        return found
    names = _checked_names("feature_names", names, len(found.names))
    renamed = dict(zip(found.names, names, strict=True))
    categories = {renamed[name]: values for name, values in found.categories.items()}
    return replace(found, names=names, categories=categories, integer_names=False, has_names=True)


def with_only_features(data: Dataset, declared: Collection[int]) -> Dataset:
    """Identifiers, copies of the labels and our weights are passed through, as in a file."""
    found = [feature for feature in identifiers(data) if feature not in declared]
    data = data.treating([*found, *label_copies(data)], Kind.PASSTHROUGH)
    data = with_row_weights(data, declared, follows_labels=False, has_xml=False)
    unclear = tuple(pair for feature in found for pair in _word_among_numbers(data, feature))
    # A Dataset made here holds no weights, so the column is written as any other.
    return data.with_parts(schema=replace(data.schema, unclear=unclear, has_weight_column=False))


def _word_among_numbers(data: Dataset, feature: int) -> Iterator[tuple[str, str]]:
    """One such cell makes pandas read a column as texts, which then look like identifiers."""
    name = data.feature_names[feature]
    texts = data.categories.get(name, ())
    words = [text for text in texts if not re.match(NUMBER, text.strip(), re.I)]
    if words and len(words) <= (1 - MOSTLY) * len(texts) and not ID_NAME.search(name):
        fault = f"{quoted(words[0])} in column {quoted(name)} of X is not a number"
        yield name, f"{fault}; make the column numeric, or leave it out, or name it in ignore"


def read_labels(Y: Any, names: Sequence[str] | None) -> Labels:
    if names is not None:
        names = _checked_names("label_names", names)
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise ParameterError(f"label_names repeats {listed(repeated)}; name each label once")
    if (rows := tags.rows_of(Y)) is not None:
        return tags.read_labels(rows, names)
    if tables.is_table(Y):
        found = matrices.read_labels(tables.read_label_values(Y))
        found = found._replace(names=list(map(str, tables.column_names(Y))))
    else:
        found = matrices.read_labels(tables.cells_of(Y) if tables.is_column(Y) else Y)
    if names is None:
        return found
    return found._replace(names=_checked_names("label_names", names, len(found.names)))


def resampled_features(X: Any, resampling: Resampling) -> Any:
    """The cells of input rows are never converted."""
    if X is None:
        return None
    if not len((new := SyntheticRows.of(resampling)).places):
        return _sources(X, resampling)
    return (tables if tables.is_table(X) else matrices).with_synthetic_rows(X, resampling, new)


def resampled_labels(Y: Any, resampling: Resampling) -> Any:
    if not resampling.added:
        return _sources(Y, resampling)
    if (rows := tags.rows_of(Y)) is not None:
        new = tags.new_rows(rows, resampling)
    elif tables.is_column(Y) or isinstance(Y, list | tuple):
        first_row = tables.cells_of(Y)[0] if tables.is_column(Y) else Y[0]
        new = matrices.rows_like(resampling.labels(slice(None)).dense(), first_row)
    else:
        return (tables if tables.is_table(Y) else matrices).with_new_labels(Y, resampling)
    if tables.is_column(Y):
        return tables.with_new_cells(Y, resampling.kept, new)
    both = [Y[row] for row in resampling.kept] + new
    return np.fromiter(both, object) if isinstance(Y, np.ndarray) else both


def _sources(container: Any, resampling: Resampling) -> Any:
    """Each output row's source."""
    return take(container, resampling.origins, renumber=resampling.added > 0)


def take(container: Any, rows: Ints, renumber: bool = False) -> Any:
    if tables.is_table(container) or tables.is_column(container):
        return tables.take(container, rows, renumber)
    return matrices.take(container, rows)


def note_input(estimator: Any, X: Any) -> None:
    """Set `n_features_in_` and `feature_names_in_` as scikit-learn does: only where X has them."""
    shape: Sequence[int] = getattr(X, "shape", ())
    if isinstance(X, list | tuple) and isinstance(X[0], list | tuple):
        shape = len(X), len(X[0])
    names = tables.column_names(X) if tables.is_table(X) else [None]
    for attribute in "n_features_in_", "feature_names_in_":
        vars(estimator).pop(attribute, None)
    if len(shape) == 2:
        estimator.n_features_in_ = int(shape[1])
    if all(isinstance(name, str) for name in names):
        estimator.feature_names_in_ = np.array(names, object)


def check_length(X: Any, rows: int) -> None:
    shape = getattr(X, "shape", ())
    if not (shape or isinstance(X, list | tuple) or tables.is_column(X)):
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
