"""What the writer needs of its input: the header, and each row as ARFF text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from mlbalance.columns.table import Column, LazyTexts, Table
from mlbalance.core.arrays import Ints, Texts, blocks
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.schema import Kind
from mlbalance.formats.arff.header import Header
from mlbalance.formats.arff.labels import Layout
from mlbalance.formats.arff.rows import split_tidy
from mlbalance.formats.arff.tokens import MISSING, unquote
from mlbalance.formats.data_file import DataFile


@dataclass(frozen=True, eq=False)
class ArffRecords:
    header: Header
    layout: Layout
    kinds: Ints  # of the features, as their cells are spelt
    sparse: bool  # whether rows are written in braces
    texts: Callable[[Ints], list[str]]  # those of some rows: tidy, and without their weights
    text_length: int  # of a typical row, to size blocks by
    weights: list[str]  # as they follow each row, such as ",{2}"; empty if no row has one
    # The input's, as Weka reads a training set and its test set in one, and compares their headers.
    encoding: str = "utf-8"
    label_value: Sequence[str] = ()  # a ? stays as it is typed, and so needs the same again
    corrected: LabelMatrix | None = None  # the label cells that `texts` still have as they were


def string_features(records: ArffRecords, rows: int) -> LazyTexts:
    """A missing one is None, as is one that a sparse row omits: readers disagree on that."""
    features = np.flatnonzero(records.kinds == Kind.PASSTHROUGH).tolist()

    @cache
    def decoded() -> dict[int, Texts]:
        found = {feature: np.full(rows, None) for feature in features}
        columns = records.layout.features[features].tolist()
        for block in blocks(rows, records.text_length):
            texts = records.texts(np.arange(block.start, block.stop))
            for row, cells in enumerate(map(split_tidy, texts), block.start):
                for values, column in zip(found.values(), columns, strict=True):
                    if (token := cells.get(column, MISSING)) != MISSING:
                        values[row] = unquote(token)
        return found

    return LazyTexts(features, lambda feature: decoded()[feature])


def long_numbers(records: ArffRecords, rows: int) -> Table:
    """The numeric attributes that X does not hold whole, such as an id of twenty digits."""
    import pyarrow as pa

    from mlbalance.columns import number_text
    from mlbalance.columns.cells import from_texts

    texts = records.texts(np.arange(rows))
    parts = blocks(rows, 64)
    if not any(number_text.may_hold_long_numbers(from_texts(texts[part])) for part in parts):
        return Table(pa.table({}), [])
    features = {
        column: feature
        for feature, column in enumerate(records.layout.features.tolist())
        if records.kinds[feature] in (Kind.NUMERIC, Kind.INTEGER)
    }
    long, columns, found = re.compile(r"[\d.]{16}"), list[Column](), {}
    suspects = {c for text in texts for c, token in split_tidy(text).items() if long.search(token)}
    suspects &= features.keys()
    cells = [{c: row.get(c, "0") for c in suspects} for row in map(split_tidy, texts)]
    for column in sorted(suspects):
        numbers = number_text.tidied(from_texts([unquote(row[column]) for row in cells]))
        is_plain = number_text.parse_numbers(numbers) is not None  # unlike Java's 1.5f
        if is_plain and number_text.too_long_for_floats(numbers):
            name, feature = records.header.attributes[column].name, features[column]
            kind = Kind(records.kinds[feature])
            columns.append(Column(name, len(columns), kind=kind, first_feature=feature))
            found[name] = numbers
    return Table(pa.table(found), columns)


def without_dropped_labels(file: DataFile) -> ArffRecords:
    records: ArffRecords = file.records
    if file.dropped is None:
        return records
    gone = records.layout.labels[~file.dropped.keep]
    return _with_attributes(file, np.delete(np.arange(len(records.header.attributes)), gone))


def with_labels_last(file: DataFile) -> DataFile:
    """The features keep their order, and so do the labels."""
    layout: Layout = file.records.layout
    return replace(file, records=_with_attributes(file, np.append(layout.features, layout.labels)))


def _with_attributes(file: DataFile, columns: Ints) -> ArffRecords:
    old: ArffRecords = file.records
    new_column = {column: new for new, column in enumerate(columns.tolist())}

    def rearranged(text: str) -> str:
        cells = sorted(
            (new_column[column], cell)
            for column, cell in split_tidy(text).items()
            if column in new_column
        )
        if text[0] != "{":
            return ",".join(cell for _, cell in cells)
        return "{" + ",".join(f"{column} {cell}" for column, cell in cells) + "}"

    def texts(rows: Ints) -> list[str]:
        return [rearranged(text) for text in old.texts(rows)]

    header = replace(old.header, attributes=[old.header.attributes[c] for c in new_column])
    layout = Layout.of(header, set(file.data.label_names), file.data.origin)
    return replace(old, header=header, layout=layout, texts=texts)
