"""A Table becomes a Dataset: first its labels are found, and every other column is a feature."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mlbalance.columns.cells import is_text, matches
from mlbalance.columns.inference import describe
from mlbalance.columns.non_features import WEIGHT_NAME, label_copies, weight_columns
from mlbalance.columns.table import Column, Features, Table
from mlbalance.core.arrays import column_at
from mlbalance.core.memory import return_freed_memory
from mlbalance.core.messages import Message, listed, quoted, with_flags
from mlbalance.core.roles import Roles
from mlbalance.core.schema import NO_PARENT, NUMBER, Kind
from mlbalance.data.dataset import Dataset
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.record import Record
from mlbalance.formats.tables import slips
from mlbalance.formats.tables.gathered_tags import GatheredTags
from mlbalance.formats.tables.label_columns import FoundLabels, LabelColumns, LabelLayout
from mlbalance.formats.tables.label_lookup import (
    column_named,
    find_labels,
    given_types,
    with_declared_types,
)
from mlbalance.formats.tables.merging import (
    Merge,
    are_lines_of_things,
    likely_keys,
    one_line_for_each_tag,
)
from mlbalance.formats.tables.recorded import settled_options
from mlbalance.formats.tables.tags import Tags

KIND_NAMES = {
    "Numeric": (Kind.NUMERIC, Kind.INTEGER),
    "Nominal": (Kind.NOMINAL,),
    "Passed through, not compared": (Kind.PASSTHROUGH,),
}


@dataclass(frozen=True, eq=False)
class TableRecords:
    """What it takes to write a table's rows in its own format."""

    table: Table
    features: list[Column]
    labels: LabelLayout
    style: Any  # what only the format's writer needs, such as a CSV's delimiter
    options: dict[str, Any]  # with which any of its rows are read as they are in the whole
    merge: Merge | None = None  # then the table's rows are the file's lines


def to_data_file(
    table: Table, style: Any, path: str, options: ReadOptions, labels: FoundLabels | None = None
) -> DataFile:
    """A format that says itself what the `labels` are gives them."""
    assert options.format
    if not len(table):
        raise table.error("there are no rows; add some")
    rows = table = with_declared_types(table, options)
    merge, may_merge = None, labels is None
    labels = labels or find_labels(table, path, options)
    if options.merge_by and may_merge:
        merge = Merge.of(table, column_named(table, options.merge_by), labels.known)
        rows, labels = merge.rows(table, labels), merge.labels(labels)

    label_columns = set(labels.layout.columns)
    others = [column for column in rows.columns if column.position not in label_columns]
    needed = {*(options.only_features or ()), *filter(WEIGHT_NAME.fullmatch, rows.names)}
    return_freed_memory()
    features = describe(rows, others, needed)
    return_freed_memory()
    assert features.table is not None
    given = {table.names[place]: kind for place, kind in given_types(table, options).items()}
    record = options.record
    if record and record.weights in given:  # the user has made it a column like any other
        record = replace(record, weights=None)
    columns, data = features.table.columns, to_dataset(features, labels, record)
    roles = Roles(
        types={column.name: given[column.name] for column in others if column.name in given}
    )
    data = data.with_parts(schema=replace(data.schema, roles=roles))

    keys = likely_keys(rows, labels) if isinstance(labels.layout, Tags) else []
    unmerged = list(one_line_for_each_tag(rows, keys))
    if keys and are_lines_of_things(rows, keys[0], data):
        data = data.with_parts(schema=replace(data.schema, unmerged=unmerged[0]))
    slips.refuse_units(rows, data, columns)
    slips.refuse_totals(rows, data)
    return DataFile(
        data,
        options.format,
        TableRecords(
            table, columns, labels.layout, style, settled_options(table, labels, options), merge
        ),
        label_source=", ".join(filter(None, [labels.source, labels.note])),
        label_xml=labels.xml and labels.xml.path,
        label_order=tuple(labels.xml.parents) if labels.xml else (),
        record=options.record,
        tag_types=_tag_types(rows, labels.layout),
        notes=tuple(_notes(rows, columns, data)),
        warnings=(*unmerged, *_similar_values(rows, labels, columns)),
    )


def to_dataset(features: Features, labels: FoundLabels, record: Record | None) -> Dataset:
    """Columns that were made from the labels are passed through, unless they are declared."""
    table, X, layout = features.table, features.X, labels.layout
    assert table is not None
    parents = labels.xml.parents if labels.xml else {}
    label_named: dict[str | None, int] = {name: label for label, name in enumerate(labels.names)}
    has_values = isinstance(layout, LabelColumns) or (isinstance(layout, Tags) and layout.states)
    schema = features.schema.with_labels(
        labels.names,
        parents=np.array([label_named.get(parents.get(name), NO_PARENT) for name in labels.names]),
        class_count=labels.class_count,
        titles=labels.titles,
        has_tags=not has_values,
        unknown_text=labels.unknown_text,
        tag_holders=layout.holders if isinstance(layout, GatheredTags) else (),
    )
    weights, name = None, record.weights if record else None
    if labels.names:
        declared = {column.first_feature for column in table.columns if column.declared is not None}
        copies = set(label_copies(X, schema, labels.known)) - declared
        schema = schema.treating(copies, Kind.PASSTHROUGH)
        ours = set(weight_columns(X, schema, labels.known)) - declared
        schema = schema.treating(ours, Kind.PASSTHROUGH)
        if record is None and len(schema.kinds) - 1 in ours:
            name = schema.feature_names[-1]
        if name is not None and name in schema.feature_names:
            feature = schema.feature_names.index(name)
            schema = replace(schema.treating([feature], Kind.PASSTHROUGH), weight_column=name)
            weights = column_at(X, feature)
            for row in np.flatnonzero(np.isnan(weights))[:1].tolist():
                raise table.error(f"the row's weight in {quoted(name)} is missing; fill it in", row)
    return Dataset.of(
        X,
        labels.known,
        schema,
        unknown=labels.unknown,
        texts=features.texts,
        origin=table.origin,
        lines=table.lines,
        source=lambda: table,
        weights=weights,
        index={
            name: np.asarray(cells)
            for name, cells in table.extras.items()
            if not is_text(cells.type)
        },
    )


def _tag_types(table: Table, layout: LabelLayout) -> dict[str, Kind]:
    if not isinstance(layout, Tags):
        return {}
    return {table.names[layout.column]: Kind.NUMERIC if layout.is_vector else Kind.NOMINAL}


def _similar_values(table: Table, labels: FoundLabels, columns: list[Column]) -> Iterator[Message]:
    layout = labels.layout
    holders = [table.names[column] for column in layout.columns]
    holders += layout.holders if isinstance(layout, GatheredTags) else ()
    if holders and not isinstance(layout, LabelColumns):
        yield from slips.similar_values(table, holders[0], labels.names)
    for column in columns:
        if column.declared is None:
            yield from slips.similar_values(table, column.name, column.categories)


def _notes(table: Table, columns: list[Column], data: Dataset) -> Iterator[str]:
    if not table.is_loaded:
        yield "The features stay on disk."
        return
    for title, kinds in KIND_NAMES.items():
        is_of_kind = np.isin(data.kinds, kinds).tolist()
        names = [
            f"{column.name} ({column.length:,} numbers)" if column.length else column.name
            for column in columns
            if is_of_kind[column.first_feature]
        ]
        if names:
            yield f"{title}: {listed(names)}"
    if data.schema.weight_column:
        yield f"The rows' weights: {quoted(data.schema.weight_column)}"
    if names := [column.name for column in columns if _is_quoted_number(table, column)]:
        yield f"Stored as text, so not numbers unless --column-type says so: {listed(names)}"
    yield from (with_flags(text) for _, text in data.schema.unclear)


def _is_quoted_number(table: Table, column: Column) -> bool:
    if column.untyped or column.declared is not None or not is_text(table[column.position].type):
        return False
    texts = table[column.position][:64].drop_null()
    return len(texts) > 0 and bool(matches(texts, rf"{NUMBER}|^\[[-+\d\s.,e]+\]$").all())
