"""pandas, polars and Arrow tables and their columns, in and out, all through narwhals."""

from dataclasses import replace
from decimal import Decimal
from itertools import compress
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlbalance.columns.table import Column, Features, Table
from mlbalance.containers import matrices
from mlbalance.containers.parts import NewLabels, SyntheticRows
from mlbalance.core.arrays import Floats, Ints, Matrix
from mlbalance.core.messages import DataError, quoted
from mlbalance.core.schema import Kind


def is_table(container: Any) -> bool:
    return not _is_plain(container) and bool(_narwhals().dependencies.is_into_dataframe(container))


def is_column(container: Any) -> bool:
    return not _is_plain(container) and bool(_narwhals().dependencies.is_into_series(container))


def is_pandas(container: Any) -> bool:
    return hasattr(container, "iloc")


def column_names(table: Any) -> list[Any]:
    return list((table if is_pandas(table) else _wrapped(table)).columns)


def cells_of(column: Any) -> list[Any]:
    """A column's Python values, with None for each missing one."""
    column = _wrapped(column)
    missing = column.is_null().to_list()
    return [None if gap else cell for cell, gap in zip(column.to_list(), missing, strict=True)]


def numeric_columns(table: Any) -> tuple[list[str], Floats]:
    wrapped = _wrapped(table)
    is_number = [dtype.is_numeric() or dtype.is_boolean() for dtype in wrapped.schema.values()]
    names = [str(name) for name in compress(column_names(table), is_number)]
    is_single = all(
        dtype == _narwhals().Float32 for dtype in compress(wrapped.schema.values(), is_number)
    )
    values = np.empty((len(names), len(wrapped)), np.float32 if is_single else float)
    for numbers, series in zip(values, compress(wrapped.iter_columns(), is_number), strict=True):
        numbers[:] = cells_of(series) if series.null_count() else series.to_numpy()
    return names, values.T


def arrays_of(table: Any) -> dict[str, NDArray[Any]]:
    columns = zip(column_names(table), _wrapped(table).iter_columns(), strict=True)
    return {str(name): series.to_numpy() for name, series in columns}


def index_of(container: Any) -> dict[str, NDArray[Any]]:
    """A pandas index under its name. Other containers have none."""
    if not is_pandas(container):
        return {}
    index = container.index
    return {"index" if index.name is None else str(index.name): index.to_numpy()}


def read_features(X: Any) -> Features:
    """Every text and identifier gets values in X, as the caller may still call it a feature."""
    import pyarrow as pa

    from mlbalance.columns.inference import describe

    if not X.shape[1]:
        raise DataError(f"X must be a matrix with rows and columns, not of shape {X.shape}")
    names = list(map(str, column_names(X)))
    declared, cells = zip(*map(_as_arrow, _wrapped(X).iter_columns()), strict=True)
    columns = [Column(name, place, declared=declared[place]) for place, name in enumerate(names)]
    features = describe(Table(pa.table(list(cells), names), columns), columns, compare_all=True)
    integer_names = is_pandas(X) and any(isinstance(name, Integral) for name in X.columns)
    return replace(features, schema=replace(features.schema, integer_names=integer_names))


def _as_arrow(series: Any) -> tuple[Kind | None, Any]:
    """What a column is declared as, and its cells."""
    from mlbalance.columns.cells import from_objects, from_texts, to_texts

    dtype = series.dtype
    if dtype.is_numeric() or dtype.is_boolean():
        return None, series.to_arrow()
    if getattr(dtype, "time_unit", "") == "ns" and not series.implementation.is_pandas_like():
        # Only pandas' own times have nanoseconds.
        return Kind.PASSTHROUGH, from_texts(to_texts(series.to_arrow()))
    if dtype.is_temporal():
        return Kind.PASSTHROUGH, from_objects(cells_of(series))
    is_category = dtype in (_narwhals().Categorical, _narwhals().Enum)
    return Kind.NOMINAL if is_category else None, from_objects(cells_of(series))


def read_label_values(Y: Any) -> Floats:
    values = np.empty(Y.shape, np.float32)
    for label, series in enumerate(_wrapped(Y).iter_columns()):
        if not (series.dtype.is_numeric() or series.dtype.is_boolean()):
            name = quoted(str(column_names(Y)[label]))
            raise DataError(
                f"the columns of Y must be numeric or boolean, and {name} is not; "
                "convert it, or give a column of tags by itself"
            )
        values[:, label] = cells_of(series) if series.null_count() else series.to_numpy()
    return values


def take(container: Any, rows: Ints, renumber: bool) -> Any:
    if not is_pandas(container):
        return _unwrapped(container, _wrapped(container)[rows])
    taken = container.iloc[rows].copy()
    return taken.reset_index(drop=True) if renumber else taken


def with_synthetic_rows(X: Any, new: SyntheticRows, given: Matrix, kinds: Ints) -> Any:
    """Every cell is taken from an input row if one holds its value, and only else made anew."""
    described, table, columns = read_features(X).table, _wrapped(X), []
    assert described is not None
    for column, series in zip(described.columns, table.iter_columns(), strict=True):
        features = column.features
        old, values = np.asarray(given[:, features]), np.asarray(new.values[:, features])
        changed = ((values != old[new.source]) & ~np.isnan(values)).any(axis=1)
        changed &= (kinds[features] != Kind.PASSTHROUGH).any()
        rows, cells = new.origins.copy(), list[Any]()
        if not column.length and Kind.NOMINAL in (column.kind, kinds[features.start]):
            codes, holders = np.unique(old, return_index=True)
            rows[new.places[changed]] = holders[np.searchsorted(codes, values[changed, 0])]
        elif changed.any():
            source, partner = new.source[changed], new.partner[changed]
            if column.length:
                cells = matrices.rows_like(values[changed], cells_of(series)[source[0]])
            else:
                cells = _numbers_like(series, values[changed], source, partner)
            rows[new.places[changed]] = len(table) + np.arange(len(cells))
        columns.append(_gathered(series, cells, rows))
    return _unwrapped(X, table[new.origins].with_columns(columns))


def _numbers_like(series: Any, values: Floats, source: Ints, partner: Ints) -> Any:
    if series.dtype.is_decimal():
        return [Decimal(f"{value:.{series.dtype.scale}f}") for value in values[:, 0]]
    if not series.dtype.is_integer():
        return values[:, 0]
    given = series.fill_null(0).to_numpy()[:, None]
    return matrices.as_integers(values, given, source, partner)[:, 0]


def with_new_labels(Y: Any, new: NewLabels) -> Any:
    table, columns = _wrapped(Y), []
    for column, has_label in zip(table.iter_columns(), new.labels.dense().T, strict=True):
        no_and_yes = np.array([0, 1], bool if column.dtype.is_boolean() else int)
        rows = np.append(new.kept, len(table) + has_label)
        columns.append(_gathered(column, no_and_yes, rows))
    return _unwrapped(Y, table[new.origins].with_columns(columns))


def with_new_cells(column: Any, kept: Ints, cells: list[Any]) -> Any:
    rows = np.append(kept, len(column) + np.arange(len(cells)))
    return _unwrapped(column, _gathered(_wrapped(column), cells, rows))


def _gathered(series: Any, extra: Any, rows: Ints) -> Any:
    """Some rows of a column that has been lengthened by extra values of its own type."""
    if not len(extra):
        return series[rows]
    narwhals = _narwhals()
    native, library = series.to_native(), narwhals.get_native_namespace(series)
    if series.implementation.is_pyarrow():
        more = library.chunked_array([extra]).cast(native.type)
    else:
        more = library.Series(extra, dtype=native.dtype)
    both = [series, narwhals.from_native(more, series_only=True)]
    longer = narwhals.concat([part.alias("cells").to_frame() for part in both])["cells"]
    return longer[rows].alias(series.name)


def _wrapped(container: Any) -> Any:
    """The table or column in narwhals, which takes no repeated name and no sparse column."""
    if is_pandas(container) and container.ndim == 2:
        container = container.set_axis(map(str, range(container.shape[1])), axis=1)
        container = container.reset_index(drop=True)
        for name, dtype in container.dtypes.items():
            if hasattr(dtype, "fill_value"):
                container[name] = container[name].sparse.to_dense()
            if dtype == np.float16:
                container[name] = container[name].astype(np.float32)
    if "_view" in str(getattr(getattr(container, "schema", None), "types", "")):
        from mlbalance.columns.cells import plain_schema  # Arrow cannot take rows of string views

        container = container.cast(plain_schema(container.schema))
    return _narwhals().from_native(container, eager_only=True, allow_series=True)


def _unwrapped(given: Any, wrapped: Any) -> Any:
    """A narwhals table or column as the caller's own, with what narwhals does not keep."""
    native = wrapped.to_native()
    if not is_pandas(given):
        is_arrow_table = wrapped.implementation.is_pyarrow() and is_table(given)
        return native.cast(given.schema) if is_arrow_table else native
    native = native.reset_index(drop=True)
    if given.ndim == 1:
        return native
    dtypes = dict(zip(native.columns, given.dtypes, strict=True))
    return native.astype(dtypes).set_axis(given.columns, axis=1)


def _is_plain(container: Any) -> bool:
    """Callers who use no DataFrame library need not wait for narwhals to load."""
    return container is None or isinstance(container, np.ndarray | list | tuple)


def _narwhals() -> Any:
    import narwhals

    return narwhals
