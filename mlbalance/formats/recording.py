"""An output's record, from what is known of its rows and from how its format lays them out."""

from collections.abc import Iterator

import numpy as np

from mlbalance.columns.non_features import (
    KEY_NAME,
    ROWS_PER_VALUE,
    is_doubtful_id_name,
    most_categories,
)
from mlbalance.columns.paths import split_path
from mlbalance.columns.table import free_name
from mlbalance.core.roles import Roles
from mlbalance.core.schema import Kind
from mlbalance.data.dataset import Dataset
from mlbalance.formats.data_file import WEIGHT, OutputRows, Shape, Writer
from mlbalance.formats.options import COLUMN_TYPES
from mlbalance.formats.record import Record, columns_checksum

TYPE_NAMES: dict[int, str] = {kind: name for name, kind in COLUMN_TYPES.items()}
TYPE_NAMES[Kind.INTEGER] = TYPE_NAMES[Kind.NUMERIC]


def record_of(data: Dataset, writer: Writer, rows: OutputRows, format: str | None) -> Record:
    """`format` is given if the output's name does not say it."""
    shape, roles = writer.shape, data.schema.roles
    columns, weights = list(shape.columns), shape.weights
    if rows.weights is not None and shape.has_weight_column:
        columns = [name for name in columns if name != weights]
        columns.append(weights := free_name(WEIGHT, columns))
    settled = dict(_types_of_the_whole(data, len(rows.resampling))) | dict(roles.types)
    types = {_new_name(shape, name): kind for name, kind in settled.items()}
    types.update(shape.column_types.items())
    present, group = set(columns), roles.group and _new_name(shape, roles.group)
    lost_group, was_grouped = _lost_group(roles, shape, is_kept=group in present)
    return Record(
        columns=columns_checksum(columns, but=shape.optional_columns),
        optional_columns=list(shape.optional_columns),
        labels=data.label_names,
        written_as=[] if list(shape.written_as) == data.label_names else list(shape.written_as),
        parents=data.schema.declared_parents,
        has_label_xml=writer.has_label_xml,
        options={key: value for key, value in {"format": format, **shape.options}.items() if value},
        tag_type="" if shape.tag_type is None else TYPE_NAMES[shape.tag_type],
        column_types={
            name: TYPE_NAMES[kind] for name, kind in types.items() if name and name in present
        },
        feature_numbering=shape.feature_numbering,
        weights=weights,
        text=list(dict.fromkeys(filter(None, (_new_path(shape, path) for path in roles.text)))),
        group=group if group in present else None,
        group_pattern=roles.group_pattern if group in present else None,
        no_group=roles.no_group,
        lost_group=lost_group,
        was_grouped=was_grouped,
        rows_added=data.schema.oversampled or rows.resampling.added > 0,
        share=rows.share,
    )


def _types_of_the_whole(data: Dataset, rows: int) -> Iterator[tuple[str, int]]:
    """A guess rests on how often values repeat, so from this many rows these might change."""
    if rows == len(data):
        return
    schema = data.with_whole_file_types().schema
    for name, values in schema.categories.items():
        is_many = len(values) > max(most_categories(rows), 2)
        if is_many and schema.kinds[data.column_of(name)] == Kind.NOMINAL:
            yield name, Kind.NOMINAL
    has_grown, unclear = rows > ROWS_PER_VALUE * len(data), dict(schema.unclear)
    for feature in np.flatnonzero(schema.kinds == Kind.PASSTHROUGH).tolist():
        name = schema.feature_names[feature]
        is_guessed = not (KEY_NAME.search(name) or name in unclear or name == schema.weight_column)
        if is_guessed and (has_grown or is_doubtful_id_name(name)):
            yield name, Kind.PASSTHROUGH


def _new_name(shape: Shape, name: str) -> str | None:
    return name if shape.new_names is None else shape.new_names.get(name)


def _new_path(shape: Shape, path: str) -> str | None:
    """A text may lie within a column, as data.text does."""
    column, rest = split_path(path, shape.new_names or shape.columns) or (None, "")
    name = column and _new_name(shape, column)
    return f"{name}.{rest}" if name and rest else name


def _lost_group(roles: Roles, shape: Shape, is_kept: bool) -> tuple[str | None, bool]:
    """The column of groups that the output lacks, and whether the user had named it."""
    if roles.group is not None and not is_kept:
        return roles.group, True
    return roles.lost_group or shape.unnamed_group, roles.was_grouped
