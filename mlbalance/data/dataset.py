"""A multi-label data set in memory. It knows no file format."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from types import MappingProxyType
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from mlbalance import containers, migrations
from mlbalance.columns.table import ArrowTexts, Column, Table
from mlbalance.containers import oversampled
from mlbalance.core.arrays import Bools, Floats, Ints, Matrix, Texts, column_at
from mlbalance.core.labels import LabelMatrix, Labelsets
from mlbalance.core.measures import Measures, measure_labelsets
from mlbalance.core.messages import DataError, Message, ParameterError, listed, quoted, row_error
from mlbalance.core.schema import NO_PARENT, Kind, Schema, renumbered_parents

TEXTS_AT_ONCE = 1 << 15  # rows
_OF_THE_FILE = ("source", "file", "part_of")
_FOR_USERS = {"X", "Y", "feature_names", "label_names", "categorical_features", "to_frame"}


class RowIndexError(ParameterError, IndexError):
    pass


class OnDisk(Protocol):
    """The features of a large file, which are read some rows at a time."""

    @property
    def schema(self) -> Schema:
        """With the types that the whole file shows."""

    def batches(self, names: Collection[str] | None, rows: Ints | None) -> Iterable["Dataset"]: ...


class Dataset:
    """Features and labels, with their names.

    Parameters
    ----------
    X : array, sparse matrix, DataFrame, list of rows, or None
        The features. Floats are numeric, integers stay whole, and booleans, text and categories
        are nominal. An identifier, such as `user_id`, is passed through. None serves the methods
        that need no features. X may also be the dict that liac-arff's `load` returns, with no Y
        and with the labels named in `label_names`.
    Y : array, sparse matrix, DataFrame, or a list of tags for each row
        The labels: 0, 1, or NaN where one is unknown.
    feature_names, label_names : list of str, optional
        By default the columns' names, or their positions, or the tags in sorted order.

    Attributes
    ----------
    X : float64 array, or CSR array for sparse data
        A nominal value is its code, a missing value is NaN, and a string or date is 0.
    Y : int8 array, or float32 if some labels are unknown (NaN)
        Made on first use, as the labels are stored sparsely.

    Examples
    --------
    >>> import mlbalance
    >>> data = mlbalance.Dataset([[0.5], [0.7]], [[1, 0], [1, 1]], label_names=["sea", "sun"])
    >>> data
    <Dataset: 2 rows, 1 features, 2 labels>
    >>> data[[1]].to_frame()
         0  sea  sun
    0  0.7    1    1
    """

    X: Matrix
    labels: LabelMatrix
    unknown: LabelMatrix  # the label cells that are missing
    schema: Schema
    texts: Mapping[int, Texts]  # by column, the values that X cannot hold: strings and dates
    origin: str  # the file's name and each row's line in it, for messages
    lines: Ints | None
    weights: Floats | None = None  # of the rows, if the file has any
    given: tuple[Any, Any] | None = None  # the caller's X and Y, whose kinds a result takes
    index: Mapping[str, NDArray[Any]] = MappingProxyType({})  # pandas', by name; it is no column
    # Gives the table that the features came from, for a writer: X may not hold its cells whole.
    source: Callable[[], Table] | None = None
    on_disk: OnDisk | None = None  # if so, X and `texts` lack most features
    # For a program that needs these rows as a file. No copy keeps either.
    file: Callable[[], Any] | None = None  # gives the `DataFile` that they were read from
    part_of: "tuple[Dataset, Ints] | None" = None  # the set that they were sampled from, and where

    def __init__(
        self,
        X: Any,
        Y: Any = None,
        feature_names: Sequence[str] | None = None,
        label_names: Sequence[str] | None = None,
    ) -> None:
        features, labels = containers.read(X, Y, feature_names, label_names)
        self.X, self.schema, self.texts = features.X, features.schema, features.texts
        if oversampled.is_output(X) or oversampled.is_output(Y):
            self.schema = replace(self.schema, oversampled=True)
        self.labels, self.unknown = labels.known, labels.unknown
        self.origin, self.lines = "", None
        self.index = containers.dataframes.index_of(Y) or containers.dataframes.index_of(X)
        if not isinstance(X, Mapping):
            self.given = X, Y
        if (table := features.table) is not None:
            self.source = lambda: table

    @classmethod
    def of(
        cls,
        X: Matrix,
        labels: LabelMatrix,
        schema: Schema,
        *,
        unknown: LabelMatrix | None = None,
        texts: Mapping[int, Texts] | None = None,
        origin: str = "",
        lines: Ints | None = None,
        source: Callable[[], Table] | None = None,
        weights: Floats | None = None,
        index: Mapping[str, NDArray[Any]] | None = None,
        on_disk: OnDisk | None = None,
    ) -> "Dataset":
        """The package's own way to make one, from parts that need no check or conversion."""
        data = cls.__new__(cls)
        data.X, data.labels, data.schema = X, labels, schema
        data.unknown = LabelMatrix.empty(labels.shape) if unknown is None else unknown
        data.texts, data.origin, data.lines = {} if texts is None else texts, origin, lines
        data.source, data.weights, data.index = source, weights, dict(index or {})
        data.on_disk = on_disk
        return data

    def __getstate__(self) -> dict[str, Any]:
        """The source's table holds its whole file, and stays behind."""
        return {name: part for name, part in vars(self).items() if name not in _OF_THE_FILE}

    __setstate__ = migrations.restore_dataset

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Any) -> "Dataset":
        """Some rows, by their numbers, a slice or a mask, with the same columns and types."""
        try:
            if isinstance(rows, tuple):
                raise IndexError("give one index, for the rows")
            chosen = np.atleast_1d(np.arange(len(self))[rows])
        except IndexError as error:
            remedy = "for columns, use .X, .Y or .to_frame()"
            raise RowIndexError(f"these are no rows of the Dataset ({error}); {remedy}") from None
        part = with_cells_of(self, self.take(chosen), chosen)
        if self.given:
            X, Y = (None if each is None else containers.take(each, chosen) for each in self.given)
            part.given = X, Y
        return part

    __iter__ = None  # or NumPy would take it for a list of Datasets

    def __dir__(self) -> list[str]:
        """Tab completion offers only what is for users."""
        return [name for name in super().__dir__() if name in _FOR_USERS or name.startswith("_")]

    def __repr__(self) -> str:
        return (
            f"<Dataset: {len(self)} rows, {len(self.kinds)} features, {self.labels.width} labels>"
        )

    @cached_property
    def Y(self) -> NDArray[Any]:
        values = self.labels.dense().view(np.int8)
        if not self.unknown.sizes.any():
            return values
        return np.where(self.unknown.dense(), np.float32(np.nan), values)

    @property
    def feature_names(self) -> list[str]:
        return self.schema.feature_names

    @property
    def label_names(self) -> list[str]:
        return self.schema.label_names

    @property
    def kinds(self) -> Ints:
        return self.schema.kinds

    @property
    def parents(self) -> Ints:
        return self.schema.parents

    @property
    def categories(self) -> Mapping[str, Sequence[str]]:
        return self.schema.categories

    @property
    def categorical_features(self) -> list[int]:
        """The columns of X that hold codes: the nominal ones, and identifiers that are text."""
        is_coded = np.array([name in self.categories for name in self.feature_names], bool)
        return np.flatnonzero(is_coded | (self.kinds == Kind.NOMINAL)).tolist()

    def to_frame(self) -> Any:
        """A pandas DataFrame of the features and then the labels. Nominal ones are categories."""
        from mlbalance.data.as_frame import as_frame

        return as_frame(self)

    @cached_property
    def complete(self) -> Ints:
        """The rows with no missing label: the only ones that a resampler may use or remove."""
        return np.flatnonzero(self.unknown.sizes == 0)

    @cached_property
    def labelsets(self) -> Labelsets:
        return Labelsets.of(self.labels)

    @cached_property
    def measures(self) -> Measures:
        measures = measure_labelsets(self.labelsets.table, self.labelsets.sizes)
        return replace(measures, label_names=self.label_names)

    def rows_with(self, label: int | np.integer[Any]) -> Ints:
        """The complete rows that have the label."""
        rows = self.labels.rows_with(label)
        return rows.compress(self.unknown.sizes[rows] == 0).astype(np.int64)

    def treating(self, features: Iterable[str | int], kind: Kind) -> "Dataset":
        """The same data, with some features, given by name or position, as another kind."""
        columns = [column for name in features for column in self.columns_of(name)]
        return self.with_parts(schema=self.schema.treating(columns, kind)) if columns else self

    def with_label_names(self, names: list[str]) -> "Dataset":
        """The same labels in another order, perhaps among more. No row has the new ones."""
        if names == self.label_names:
            return self
        place = {name: label for label, name in enumerate(names)}
        new = np.array([place[name] for name in self.label_names], int)
        labels, unknown = (
            cells.renumbered(new, len(names)) for cells in (self.labels, self.unknown)
        )
        parents = renumbered_parents(self.parents, new, len(names))
        schema = replace(self.schema, label_names=names, parents=parents, titles=())
        return self.with_parts(labels=labels, unknown=unknown, schema=schema)

    def with_only_labels(self, keep: Bools) -> "Dataset":
        """In a hierarchy, a label whose parent goes takes its nearest ancestor."""
        parents = self.parents.copy()
        while (orphans := (parents != NO_PARENT) & ~keep[parents]).any():
            parents[orphans] = self.parents[parents[orphans]]
        number = np.cumsum(keep) - 1
        schema = replace(
            self.schema,
            label_names=list(compress(self.label_names, keep)),
            titles=tuple(compress(self.schema.titles, keep)),
            parents=np.where(parents == NO_PARENT, NO_PARENT, number[parents])[keep],
        )
        labels, unknown = self.labels.columns(keep), self.unknown.columns(keep)
        return self.with_parts(labels=labels, unknown=unknown, schema=schema)

    def check_features(self) -> None:
        """For whatever compares rows or learns from them, and must not lack a feature."""
        if self.schema.unclear:
            _, error = self.schema.unclear[0]
            raise DataError(error)

    def check_rows(self) -> None:
        """For whatever takes each row for one example."""
        if self.schema.unmerged:
            raise DataError(self.schema.unmerged)

    def check_original(self, consequence: str) -> None:
        """For whatever takes a row to be new to a model that has seen the others."""
        if not self.schema.oversampled:
            return
        cause = "an oversampler made some of these rows from the others"
        if self.origin:
            place = self.schema.roles.record or "a comment in its first lines"
            cause = f"mlbalance added rows to this file or to its source, as {place} says"
        raise self.error(Message("oversampled", "{cause}, " + consequence, cause=cause))

    def has_feature(self, name: str) -> bool:
        return name in self.feature_names or name in dict(self.schema.embeddings)

    def columns_of(self, feature: str | int) -> Sequence[int]:
        """An embedding's name stands for all its columns."""
        embeddings = dict(self.schema.embeddings)
        if feature in embeddings and feature not in self.feature_names:
            return embeddings[feature]
        return [self.column_of(feature)]

    def column_of(self, feature: str | int) -> int:
        name, count = str(feature), len(self.kinds)
        may_be_name = isinstance(feature, str) or self.schema.integer_names
        named = (
            self.feature_names.index(name) if may_be_name and name in self.feature_names else None
        )
        if isinstance(feature, str) or not -count <= feature < count:
            if named is not None:
                return named
        elif named in (None, position := int(feature) % count):
            return position
        else:
            raise ParameterError(
                f"{name} is the name of one column and the position of another; write a name as "
                f"text: '{name}' or '{self.feature_names[position]}'"
            )
        raise ParameterError(
            f"{self.origin or 'X'} has no feature {quoted(str(feature))}; "
            f"its features are {listed(self.feature_names)}"
        )

    def take(self, rows: Ints) -> "Dataset":
        return self.with_parts(
            X=self.X[rows],
            labels=self.labels[rows],
            unknown=self.unknown[rows],
            texts=self.texts.take(np.arange(len(self))[rows])
            if isinstance(self.texts, ArrowTexts)
            else {column: values[rows] for column, values in self.texts.items()},
            lines=None if self.lines is None else self.lines[rows],
            weights=None if self.weights is None else self.weights[rows],
            index={name: values[rows] for name, values in self.index.items()},
        )

    def batches(
        self, names: Collection[str] | None = None, rows: Ints | None = None
    ) -> Iterable["Dataset"]:
        """All rows, or these rising ones, with at least these features even if they are on disk."""
        if self.on_disk:
            return self.on_disk.batches(names, rows)
        if rows is None and len(self) > TEXTS_AT_ONCE and self._has_arrow_texts(names):
            return map(
                self.take, np.array_split(np.arange(len(self)), len(self) // TEXTS_AT_ONCE + 1)
            )
        return [self if rows is None else self.take(rows)]

    def _has_arrow_texts(self, names: Collection[str] | None) -> bool:
        held = (self.feature_names[feature] for feature in self.texts)
        return isinstance(self.texts, ArrowTexts) and any(names is None or n in names for n in held)

    def with_whole_file_types(self) -> "Dataset":
        """Features on disk have the types that their first rows suggest, until this is asked."""
        if not self.on_disk:
            return self
        whole = self.on_disk.schema
        schema = replace(self.schema, kinds=whole.kinds, categories=whole.categories)
        return self.with_parts(schema=schema)

    def with_parts(self, **changes: Any) -> "Dataset":
        """A copy with some of the arguments of `of` changed."""
        names = "X", "labels", "schema", "unknown", "texts", "origin", "lines", "weights", "index"
        parts = {name: getattr(self, name) for name in names}
        if "X" not in changes:
            parts |= {"source": self.source, "on_disk": self.on_disk}
        return self.of(**parts | changes)

    def error(self, message: str, row: int | None = None) -> DataError:
        return row_error(self.origin, self.lines, message, row)


def with_cells_of(old: Dataset, new: Dataset, origins: Ints) -> Dataset:
    """The `new` rows get their origins' cells as those were read, so that `write` keeps them."""

    def with_own_examples(column: Column) -> Column:
        if column.example_rows is None:
            return column
        codes = column_at(new.X, column.first_feature)
        rows = np.zeros(len(column.categories), int)
        present = np.flatnonzero(~np.isnan(codes))
        rows[codes[present].astype(int)] = present
        return replace(column, example_rows=rows)

    def source() -> Table:
        assert old.source
        table = old.source().take(origins)
        return replace(table, columns=list(map(with_own_examples, table.columns)))

    new.source = source if old.source else None
    return new


def values_of(data: Dataset, feature: int) -> NDArray[Any]:
    """A feature's texts, categories or numbers. A missing one is None or NaN."""
    if feature in data.texts:
        return data.texts[feature]
    values = column_at(data.X, feature)
    if categories := data.categories.get(data.feature_names[feature]):
        return np.array([*categories, None], object).take(np.nan_to_num(values, nan=-1).astype(int))
    return values


def some_columns(
    data: Dataset, names: Sequence[str], rows: Ints | None = None
) -> dict[str, NDArray[Any]]:
    """As `values_of` gives them, for all rows or some, even if the features are on disk."""
    parts: dict[str, list[NDArray[Any]]] = {name: [] for name in names}
    for batch in data.batches(names, rows) if names else ():
        place = {name: feature for feature, name in reversed(list(enumerate(batch.feature_names)))}
        for name in names:
            parts[name].append(values_of(batch, place[name]))
    return {name: np.concatenate(values) for name, values in parts.items()}


def whole_column(data: Dataset, column: str | int) -> NDArray[Any]:
    feature = data.column_of(column)
    if not (data.on_disk or (isinstance(data.texts, ArrowTexts) and feature in data.texts)):
        return values_of(data, feature)
    name = data.feature_names[feature]
    return some_columns(data, [name])[name]


def columns_by_name(data: Dataset) -> dict[str, NDArray[Any]]:
    """The index, and the features that may tell rows apart: not a word's count, nor a yes or no."""
    X, names = data.X, data.feature_names
    is_wanted = np.full(len(names), True)
    if not isinstance(X, np.ndarray):
        is_wanted = 2 * np.bincount(X.indices, minlength=len(names)) >= len(data)
    for _, features in data.schema.embeddings:
        is_wanted[features] = False
    columns = dict(data.index)
    for feature, name in enumerate(names):
        categories = data.categories.get(name, ())
        if feature in data.texts or len(categories) > min(2, len(data) - 1):
            columns[name] = values_of(data, feature)
        elif is_wanted[feature] and not categories:
            is_dense = isinstance(X, np.ndarray)  # then a view, as there may be thousands
            columns[name] = X[:, feature] if is_dense else column_at(data.X, feature)
    return columns


def as_dataset(Y: Any) -> Dataset:
    """For a function that needs only labels, and takes them in any form."""
    return Y if isinstance(Y, Dataset) else Dataset(None, Y)


def measure(Y: Any) -> Measures:
    """Measure how imbalanced some labels are.

    Parameters
    ----------
    Y : array, sparse matrix, DataFrame, a list of tags for each row, or Dataset

    Examples
    --------
    >>> import mlbalance
    >>> mlbalance.measure([["sea"], ["sea"], ["sea", "sun"]]).mean_ir
    2.0
    """
    return as_dataset(Y).measures
