"""Files of scores. A table or an ARFF file is read as usual, but with no labels."""

import io
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mlbalance.columns.paths import parsed
from mlbalance.columns.table import Table
from mlbalance.containers.scores import as_matrix, from_named_rows, names_labels
from mlbalance.core.arrays import Floats, Ints, take_columns, to_dense
from mlbalance.core.files import display_name, open_bytes
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import DataError, Message, data_error
from mlbalance.core.schema import Kind, Schema
from mlbalance.core.scores import Scores, ScoreTable
from mlbalance.data.dataset import Dataset, columns_by_name, values_of
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.reading import format_of_scores, option_unused, read_file
from mlbalance.formats.registry import FORMATS, format_of, suffix_of

NUMBERS = (Kind.NUMERIC, Kind.INTEGER)


class ScoreFile(NamedTuple):
    data: Dataset
    format: str
    table: ScoreTable
    warnings: tuple[Message, ...] = ()

    def with_labels(
        self, scores: Scores, columns: list[int], names: list[str], labels: LabelMatrix
    ) -> DataFile:
        """The file with labels in place of these scores. Its other columns stay as they are."""
        data = self.data
        used = [feature for name in scores.source for feature in data.columns_of(name)]
        used += _plain_features(data)[columns].tolist() if scores.are_columns else []
        kept = np.setdiff1d(np.arange(len(data.kinds)), used)
        new_place = {old: new for new, old in enumerate(kept.tolist())}

        def source() -> Table:
            assert data.source
            table = data.source()
            columns = [
                replace(column, first_feature=new_place[column.first_feature])
                for column in table.columns
                if column.first_feature in new_place
            ]
            return replace(table, columns=columns)

        features = [data.feature_names[feature] for feature in kept]
        result = data.with_parts(
            X=take_columns(data.X, kept),
            labels=labels,
            unknown=None,
            schema=Schema(features, data.kinds[kept], categories=data.categories).with_labels(
                names
            ),
            texts={new: data.texts[old] for old, new in new_place.items() if old in data.texts},
            source=data.source and source,
        )
        return DataFile(result, "", None)


def read_scores(path: str, options: ReadOptions, labels: Collection[str]) -> ScoreFile:
    """Knowing the `labels` tells a header such as 401.9,428.0 from a row of scores."""
    if not options.format and not format_of(path):
        options = replace(options, format=format_of_scores(path))
    if options.format == "npy" or suffix_of(path) == ".npy":
        values, origin = _matrix_in(path), display_name(path)
        data = Dataset(None, np.zeros((len(values), 1))).with_parts(origin=origin)
        return ScoreFile(data, "csv", ScoreTable([Scores(values)], origin=origin))
    file = read_file(path, replace(options, scored_labels=labels))
    data = file.data
    if "named columns" not in FORMATS[file.format].traits:
        raise data.error(f"{file.format} cannot hold scores; save them as CSV, Parquet or .npy")
    candidates = [_plain_columns(file), *_nested_columns(data)]
    table = ScoreTable(candidates, columns_by_name(data), data.origin, data.lines)
    # What a column is taken as decides nothing here, so the warnings about that are left out.
    warnings = tuple(warning for warning in file.warnings if warning.code == "option_unused")
    return ScoreFile(data, file.format, table, warnings)


def read_truth_matrix(path: str, options: ReadOptions) -> DataFile:
    values = _matrix_in(path)
    try:
        data = Dataset(None, values).with_parts(origin=display_name(path))
    except DataError:
        remedy = "give the truth first, and the scores second"
        raise data_error(path, f"the truth must hold only 0, 1 and NaN; {remedy}") from None
    unused = tuple(option_unused(flag, data.origin) for flag in options.given())
    return DataFile(data, "npy", None, label_source="its columns", warnings=unused)


def _matrix_in(path: str) -> Floats:
    with open_bytes(path) as file:
        try:
            values = np.lib.format.read_array(file if file.seekable() else io.BytesIO(file.read()))
            # Three dimensions are what numpy.save makes of scikit-learn's list of matrices.
            return as_matrix(list(values) if values.ndim == 3 else values.reshape(len(values), -1))
        except (ValueError, TypeError):
            remedy = "save one with numpy.save, with a column for each label"
            raise data_error(path, f"is not a whole matrix of numbers; {remedy}") from None


def _plain_features(data: Dataset) -> Ints:
    embedded = [feature for _, features in data.schema.embeddings for feature in features]
    return np.delete(np.arange(len(data.kinds)), embedded)


def _plain_columns(file: DataFile) -> Scores:
    data, plain = file.data, _plain_features(file.data)
    values = to_dense(take_columns(data.X, plain))
    # One bad cell makes a column text. It is reported by its line if the column is a label's.
    if len(texts := np.flatnonzero(~np.isin(data.kinds[plain], NUMBERS))):
        values = values.copy()
    for column in texts:
        values[:, column] = list(map(_number, values_of(data, int(plain[column]))))
    names = [data.feature_names[feature] for feature in plain]
    is_ordered = not file.format.startswith("json")
    return Scores(values, names if file.has_header else None, is_ordered, are_columns=True)


def _nested_columns(data: Dataset) -> Iterator[Scores]:
    """Lists of scores beside lists of as many names belong together."""
    nested: dict[str, Any] = {}
    for name, features in data.schema.embeddings:
        nested[name] = to_dense(data.X[:, features])
    for feature in np.flatnonzero(~np.isin(data.kinds, NUMBERS)).tolist():
        texts = values_of(data, feature)
        if isinstance(parsed(next(filter(None, texts), "")), list | dict):
            nested[data.feature_names[feature]] = list(map(parsed, texts))
    for name, rows in nested.items():
        if not _holds_a_number(rows):
            continue
        if any(map(names_labels, rows)):
            yield replace(from_named_rows(rows, data.error), source=(name,))
        elif beside := next((key for key in nested if _are_names(nested[key], rows)), None):
            pairs = [list(zip(*row, strict=True)) for row in zip(nested[beside], rows, strict=True)]
            yield replace(from_named_rows(pairs, data.error), source=(name, beside))
        else:
            yield Scores(_of_one_length(rows), source=(name,))


def _holds_a_number(value: Any) -> bool:
    """A float, that is: whole numbers in lists and objects are tags or ids."""
    if isinstance(value, dict | list | tuple | np.ndarray):
        return any(map(_holds_a_number, value.values() if isinstance(value, dict) else value))
    return isinstance(value, float)


def _are_names(names: Any, scores: Any) -> bool:
    return all(
        isinstance(of_row, list | tuple)
        and all(isinstance(name, str) for name in of_row)
        and len(of_row) == np.size(numbers)
        for of_row, numbers in zip(names, scores, strict=True)
    )


def _of_one_length(rows: Any) -> Floats:
    """A list that is not as long as the first counts as missing."""
    if isinstance(rows, np.ndarray):
        return rows
    width = len(next(row for row in rows if isinstance(row, list | tuple)))
    values = np.full((len(rows), width), np.nan)
    for line, row in zip(values, rows, strict=True):
        if isinstance(row, list | tuple) and len(row) == width:
            line[:] = list(map(_number, row))
    return values


def _number(cell: Any) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError):
        return np.nan
