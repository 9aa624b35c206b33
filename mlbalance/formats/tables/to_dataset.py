"""A Table becomes a Dataset: first its labels are found, and every other column is a feature."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy

from mlbalance.columns.cells import Cells, is_text, matches, to_texts
from mlbalance.columns.column import Column
from mlbalance.columns.inference import Inferred, NotANumber, infer_type
from mlbalance.columns.non_features import WEIGHT_NAME, label_copies, with_row_weights
from mlbalance.core.arrays import Bools, Floats, Matrix, blocks
from mlbalance.core.dataset import Dataset, LazyTexts
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import Message, listed, quoted, with_flags
from mlbalance.core.parallel import in_threads
from mlbalance.core.schema import NO_PARENT, NUMBER, Kind, Schema
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.tables import slips
from mlbalance.formats.tables.gathered_tags import GatheredTags
from mlbalance.formats.tables.label_columns import FoundLabels, LabelLayout
from mlbalance.formats.tables.label_lookup import column_named, find_labels, with_declared_types
from mlbalance.formats.tables.merging import (
    Merge,
    are_lines_of_things,
    likely_keys,
    one_line_for_each_tag,
)
from mlbalance.formats.tables.table import CellLoader, Table
from mlbalance.formats.tables.tags import Tags

THREADS = 3
KIND_NAMES = {
    "Numeric": (Kind.NUMERIC, Kind.INTEGER),
    "Nominal": (Kind.NOMINAL,),
    "Carried along, not compared": (Kind.PASSTHROUGH,),
}


@dataclass(frozen=True, eq=False)
class TableRecords:
    store: Any  # the rows as the format's own module keeps them
    names: list[str]
    features: list[Column]
    labels: LabelLayout
    as_read: LabelMatrix
    dropped: frozenset[int] = frozenset()  # columns
    stale: Bools | None = None  # the rows whose cells still hold a label that was dropped
    new_ids: tuple[int, Cells] | None = None  # a column, and its cell in each new row

    @cached_property
    def columns(self) -> list[int]:
        """Those that an output has."""
        return [position for position in range(len(self.names)) if position not in self.dropped]

    @property
    def output_names(self) -> list[str]:
        return [self.names[position] for position in self.columns]


def read_table(
    table: Table,
    store: Any,
    path: str,
    options: ReadOptions,
    known: tuple[FoundLabels, str] | None = None,
) -> DataFile:
    """`store` is the format's own copy of the rows, and is only passed on to its writer.

    A format that says itself what the labels are gives them as `known`, with their source.
    """
    assert options.format
    if not table.rows:
        raise table.error("there are no rows; add some")
    table = with_declared_types(table, options)
    found, source, xml = (*known, None) if known else find_labels(table, path, options)
    merge, keys = None, []
    if options.merge_by and not known:
        merge = Merge.of(table, column_named(table, options.merge_by))
        table, found = merge.table(table), merge.labels(found)
        table = table.declaring({merge.column: Kind.PASSTHROUGH})
    elif isinstance(found.shape, Tags):
        keys = likely_keys(table, found)
    if found.names and (found.unknown.sizes == found.unknown.width).all():
        raise table.error("every label is blank; there is nothing to balance")
    label_columns = set(found.shape.columns)
    others = [column for column in table.columns if column.position not in label_columns]
    features, X, texts = _read_features(table, others, options)
    parents = xml.parents if xml else {}
    indexes = [
        replace(index, first_feature=X.shape[1] + n) for n, index in enumerate(table.indexes)
    ]
    data = Dataset.of(
        X,
        found.labels,
        _schema(table, features, found, parents),
        unknown=found.unknown,
        texts=texts,
        origin=table.origin,
        lines=table.lines,
        originals=partial(_with_cells, features, indexes, table.reload),
        index={index.name: np.asarray(index.cells) for index in indexes},
    )
    if found.names:
        data = _without_answers(data, features, found, has_xml=xml is not None)
    unmerged = list(one_line_for_each_tag(table, keys))
    if keys and are_lines_of_things(table, keys[0], data):
        data = data.with_parts(schema=replace(data.schema, unmerged=unmerged[0]))
    slips.refuse_units(table, data, features)
    slips.refuse_totals(table, data)
    if isinstance(found.shape, Tags) and not options.tag_separator:
        name, notation = table.names[found.shape.column], found.shape.notation
        slips.refuse_cut_tags(table, name, found.names, notation.splits)
    warnings = [*unmerged, *_warnings(table, found, features)]
    notes = [*_notes(table, features, data), *(with_flags(text) for _, text in data.schema.unclear)]
    return DataFile(
        data,
        options.format,
        TableRecords(store, table.names, features, found.shape, found.labels),
        label_source=", ".join(filter(None, [source, found.note])),
        label_xml=xml and xml.path,
        label_order=tuple(parents),
        wants_label_xml=xml is not None,
        has_header=not options.no_header,
        tag_types=_tag_types(table, found.shape),
        notes=tuple(notes),
        warnings=tuple(warnings),
        writer=merge.write if merge else None,
    )


def _without_answers(
    data: Dataset, features: list[Column], found: FoundLabels, has_xml: bool
) -> Dataset:
    """Columns that were made from the labels are passed through, unless they are declared."""
    declared = {column.first_feature for column in features if column.declared is not None}
    data = data.treating(set(label_copies(data)) - declared, Kind.PASSTHROUGH)
    last_label = max(found.shape.columns, default=-1)
    after_labels = [column for column in features if column.position > last_label]
    return with_row_weights(data, declared, len(after_labels) == 1 < len(features), has_xml)


def _read_features(
    table: Table, columns: list[Column], options: ReadOptions
) -> tuple[list[Column], Matrix, LazyTexts]:
    def is_loaded(column: Column) -> bool:
        is_needed = column.name in (options.only_features or ())
        return table.first_rows is None or is_needed or bool(WEIGHT_NAME.fullmatch(column.name))

    def infer(column: Column) -> Inferred:
        cells = (table.cells if is_loaded(column) else table.sample)(column.position)
        try:
            return infer_type(replace(column, cells=cells))
        except NotANumber as fault:
            row, cell = fault.args
            raise table.error(_not_a_number(column.name, cell, options), row) from None

    features, values, texts, first_feature = [], {}, {}, 0
    for column, numbers in in_threads(infer, columns, THREADS if table.first_rows is None else 1):
        if is_loaded(column) and numbers is not None:
            values[first_feature] = numbers
        elif is_loaded(column):
            texts[first_feature] = column.cells
        features.append(replace(column, cells=None, first_feature=first_feature))
        first_feature = features[-1].features.stop
    assemble = _dense if table.first_rows is None else _sparse
    return (
        features,
        assemble(values, (table.rows, first_feature)),
        LazyTexts(texts, lambda feature: np.array(to_texts(texts[feature]), object)),
    )


def _not_a_number(name: str, cell: str, options: ReadOptions) -> Message:
    reason = "in the training rows" if name in options.first_file_types else "by {--column-type}"
    template = (
        "column {column} is a number " + reason + ", but {cell} is none; "
        "correct it, or give {--column-type} {spec} or =passthrough"
    )
    values = {"column": quoted(name), "cell": quoted(cell, 40), "spec": quoted(f"{name}=category")}
    return Message("not_a_number", template, **values)


def _with_cells(columns: list[Column], indexes: list[Column], reload: CellLoader) -> list[Column]:
    cells = reload()
    return [*(replace(column, cells=cells(column.position)) for column in columns), *indexes]


def _schema(
    table: Table, features: list[Column], found: FoundLabels, parents: Mapping[str, str | None]
) -> Schema:
    label_named: dict[str | None, int] = {name: label for label, name in enumerate(found.names)}
    return Schema(
        feature_names=[name for column in features for name in column.feature_names],
        kinds=np.array([column.kind for column in features for _ in column.feature_names], int),
        label_names=found.names,
        parents=np.array([label_named.get(parents.get(name), NO_PARENT) for name in found.names]),
        categories={col.name: col.categories for col in features if col.kind == Kind.NOMINAL},
        embeddings=tuple(
            (column.name, range(column.first_feature, column.features.stop))
            for column in features
            if column.length
        ),
        class_count=found.class_count,
        titles=found.titles,
        has_tags=isinstance(found.shape, GatheredTags)
        or (isinstance(found.shape, Tags) and found.shape.states is None),
        unclear=tuple((col.name, table.at(*col.unclear)) for col in features if col.unclear),
        unknown_text=found.unknown_text,
    )


def _tag_types(table: Table, shape: LabelLayout) -> dict[str, Kind]:
    if not isinstance(shape, Tags):
        return {}
    return {table.names[shape.column]: Kind.NUMERIC if shape.is_vector else Kind.NOMINAL}


def _dense(values: dict[int, Floats], shape: tuple[int, int]) -> Matrix:
    X = np.zeros(shape)
    for rows in blocks(len(X), 1, 2048):  # so that the rows being filled stay in the cache
        for first_feature, numbers in values.items():
            X[rows, first_feature : first_feature + numbers.shape[1]] = numbers[rows]
    return X


def _sparse(values: dict[int, Floats], shape: tuple[int, int]) -> Matrix:
    """The features that were not loaded cost nothing."""
    X = scipy.sparse.csr_array(shape)
    for first_feature, numbers in values.items():
        row, column = np.nonzero(numbers)
        X += scipy.sparse.csr_array((numbers[row, column], (row, first_feature + column)), shape)
    return X


def _warnings(table: Table, found: FoundLabels, features: list[Column]) -> Iterator[Message]:
    if isinstance(found.shape, GatheredTags) and found.shape.columns:
        yield from slips.similar_values(table, table.names[found.shape.columns[0]], found.names)
    if isinstance(found.shape, Tags):
        name = table.names[found.shape.column]
        yield from slips.similar_values(table, name, found.names)
    for column in features:
        if column.declared is None:
            yield from slips.similar_values(table, column.name, column.categories)


def _notes(table: Table, features: list[Column], data: Dataset) -> Iterator[str]:
    if table.first_rows is not None:
        yield "The features stay on disk."
        return
    for title, kinds in KIND_NAMES.items():
        names = [
            f"{column.name} ({column.length:,} numbers)" if column.length else column.name
            for column in features
            if data.kinds[column.first_feature] in kinds
        ]
        if names:
            yield f"{title}: {listed(names)}"
    if data.schema.has_weight_column:
        yield f"The rows' weights: {quoted(data.feature_names[-1])}"
    if names := [column.name for column in features if _is_quoted_number(table, column)]:
        yield f"Stored as text, so not numbers unless --column-type says so: {listed(names)}"


def _is_quoted_number(table: Table, column: Column) -> bool:
    if column.untyped or column.declared is not None:
        return False
    if not is_text(table.cells(column.position).type):
        return False
    texts = table.cells(column.position)[:64].drop_null()
    return len(texts) > 0 and bool(matches(texts, rf"{NUMBER}|^\[[-+\d\s.,e]+\]$").all())
