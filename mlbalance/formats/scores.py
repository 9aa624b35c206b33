"""Files of scores. A table or an ARFF file is read as usual, but with no labels."""

import io
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mlbalance.columns.paths import parsed
from mlbalance.containers.scores import as_matrix, from_named_rows, likely_columns, names_labels
from mlbalance.core.arrays import Floats, take_columns, to_dense
from mlbalance.core.dataset import Dataset, values_of
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import Message, data_error
from mlbalance.core.schema import NO_PARENT, Kind, Schema
from mlbalance.core.scores import ABSENT, Scores
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.files import display_name, open_bytes
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.reading import read_file
from mlbalance.formats.registry import FORMATS, format_of, suffix_of
from mlbalance.formats.tables.delimited import UNNAMED
from mlbalance.formats.tables.json import absent_keys

NUMBERS = (Kind.NUMERIC, Kind.INTEGER)


class ScoreFile(NamedTuple):
    data: Dataset  # its columns, for their ids
    format: str
    candidates: list[Scores]  # its plain columns, and each column of lists or objects
    warnings: tuple[Message, ...] = ()

    def with_labels(
        self, scores: Scores, columns: Collection[int], names: list[str], labels: LabelMatrix
    ) -> DataFile:
        """The file with labels in place of these scores. Its other columns stay as they are."""
        data = self.data
        used = [feature for name in scores.source for feature in data.columns_of(name)]
        kept = np.setdiff1d(np.arange(len(data.kinds)), used or list(columns))
        new_place = dict(zip(kept.tolist(), range(len(kept)), strict=True))
        originals = [
            replace(column, first_feature=new_place[column.first_feature])
            for column in (data.originals() if len(kept) else [])
            if column.first_feature in new_place
        ]
        features = [data.feature_names[feature] for feature in kept]
        parents = np.full(len(names), NO_PARENT)
        schema = Schema(features, data.kinds[kept], names, parents, data.categories)
        texts = {new: data.texts[old] for old, new in new_place.items() if old in data.texts}
        X = take_columns(data.X, kept)
        result = data.with_parts(
            X=X,
            labels=labels,
            unknown=None,
            schema=schema,
            texts=texts,
            originals=originals.copy,
        )
        return DataFile(result, "", None)


def read_scores(path: str, options: ReadOptions, labels: Collection[str]) -> ScoreFile:
    """Knowing the `labels` tells a header such as 401.9,428.0 from a row of scores."""
    if suffix_of(path) == ".npy":
        return _matrix_file(path)
    if not options.format and not format_of(path):
        options = replace(options, format="csv")
    file = read_file(path, replace(options, scored_labels=labels))
    if "named columns" not in FORMATS[file.format].traits:
        raise file.data.error(
            f"{file.format} cannot hold scores; save them as CSV, Parquet or .npy"
        )
    # What a column is taken as decides nothing here, so the warnings about that are left out.
    warnings = tuple(warning for warning in file.warnings if warning.code == "option_unused")
    candidates = [_plain_columns(file), *_nested_columns(file.data)]
    return ScoreFile(file.data, file.format, candidates, warnings)


def _matrix_file(path: str) -> ScoreFile:
    origin = display_name(path)
    with open_bytes(path) as file:
        try:
            values = np.lib.format.read_array(file if file.seekable() else io.BytesIO(file.read()))
            # What numpy.save makes of scikit-learn's list of matrices.
            values = as_matrix(
                list(values) if values.ndim == 3 else values.reshape(len(values), -1)
            )
        except (ValueError, TypeError):
            remedy = "save one with numpy.save, with a column for each label"
            raise data_error(origin, f"is not a whole matrix of numbers; {remedy}") from None
    nothing = np.empty(0, int)
    schema = Schema([], nothing, [], np.full(0, NO_PARENT))
    rows = len(values)
    data = Dataset.of(np.empty((rows, 0)), LabelMatrix.empty((rows, 0)), schema, origin=origin)
    return ScoreFile(data, "csv", [Scores(values, origin=origin)])


def _plain_columns(file: DataFile) -> Scores:
    data = file.data
    is_number = np.isin(data.kinds, NUMBERS)
    values = to_dense(data.X)
    if not is_number.all():
        values = values.copy()
    # One bad cell makes a column text. It is reported by its line if the column is a label's.
    for feature in np.flatnonzero(~is_number):
        values[:, feature] = list(map(_number, values_of(data, int(feature))))
    absent = absent_keys(file) if np.isnan(values[:, is_number]).any() else None
    if absent is not None:
        values = np.where(absent, ABSENT, values)
    for _, features in data.schema.embeddings:
        is_number[features] = False
    is_number &= [not name.startswith(UNNAMED) for name in data.feature_names]  # pandas' index
    return Scores(
        values,
        data.feature_names if file.has_header else None,
        [column for column in likely_columns(values) if _may_be_scores(values, is_number, column)],
        is_ordered=not file.format.startswith("json"),
        is_partial=absent is not None and bool(absent[:, is_number].any()),
        origin=data.origin,
        lines=data.lines,
    )


def _may_be_scores(values: Floats, is_number: Any, column: int) -> bool:
    return bool(
        is_number[column] or np.mean(np.nan_to_num(values[:, column], neginf=0) % 1 > 0) > 0.5
    )


def _nested_columns(data: Dataset) -> Iterator[Scores]:
    """Lists of scores beside lists of as many names belong together."""
    place = Scores(np.empty((0, 0)), origin=data.origin, lines=data.lines)
    nested: dict[str, Any] = {
        name: to_dense(data.X[:, features]) for name, features in data.schema.embeddings
    }
    for feature in np.flatnonzero(~np.isin(data.kinds, NUMBERS)).tolist():
        texts = values_of(data, feature)
        if isinstance(parsed(next(filter(None, texts), "")), list | dict):
            nested[data.feature_names[feature]] = list(map(parsed, texts))
    for name, rows in nested.items():
        own = replace(place, source=(name,))
        if any(map(names_labels, rows)):
            if _holds_a_number(rows):
                yield from_named_rows(rows, own)
        elif not _holds_a_number(rows):
            continue
        elif beside := next((key for key in nested if _are_names(nested[key], rows)), None):
            pairs = [list(zip(*row, strict=True)) for row in zip(nested[beside], rows, strict=True)]
            yield from_named_rows(pairs, replace(place, source=(name, beside)))
        else:
            yield replace(own, values=_of_one_length(rows))


def _holds_a_number(value: Any) -> bool:
    """A float, that is: whole numbers in lists and objects are tags or ids."""
    if isinstance(value, dict | list | tuple | np.ndarray):
        return any(map(_holds_a_number, value.values() if isinstance(value, dict) else value))
    return isinstance(value, float)


def _are_names(names: Any, scores: Any) -> bool:
    return all(
        isinstance(own, list | tuple)
        and all(isinstance(name, str) for name in own)
        and len(own) == np.size(numbers)
        for own, numbers in zip(names, scores, strict=True)
    )


def _of_one_length(rows: Any) -> Floats:
    """A list that is not as long as the first counts as missing."""
    if isinstance(rows, np.ndarray):
        return rows
    width = len(next(row for row in rows if isinstance(row, list | tuple)))
    values = np.full((len(rows), width), np.nan)
    for own, row in zip(values, rows, strict=True):
        if isinstance(row, list | tuple) and len(row) == width:
            own[:] = list(map(_number, row))
    return values


def _number(cell: Any) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError):
        return np.nan
