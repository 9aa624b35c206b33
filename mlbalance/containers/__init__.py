"""Python callers' containers: in as the parts of a Dataset, and out as the kinds that were given.

These functions only choose among the modules, each of which knows one kind of container.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mlbalance.containers import liac as liac
from mlbalance.containers import matrices, tables, tags
from mlbalance.containers.parts import Features, Labels, SyntheticRows
from mlbalance.core.arrays import Ints
from mlbalance.core.messages import DataError, ParameterError, counted, listed
from mlbalance.core.resampling import Resampling


def read_features(X: Any, rows: int, names: Sequence[str] | None) -> Features:
    if X is None:
        return Features(np.empty((rows, 0)), [], np.empty(0, int))
    check_length(X, rows)
    found = tables.read_features(X) if tables.is_table(X) else matrices.read_features(X)
    if names is None:
        return found
    names = _checked_names("feature_names", names, len(found.names))
    renamed = dict(zip(found.names, names, strict=True))
    categories = {renamed[name]: values for name, values in found.categories.items()}
    return replace(found, names=names, categories=categories, integer_names=False)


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
