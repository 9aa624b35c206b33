"""Gives a Dataset from any other source a header, and its rows a text."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mlbalance.columns.cells import JSON, Cells, as_text, from_texts, joined, to_texts
from mlbalance.columns.table import Column
from mlbalance.core.arrays import Ints, cells_per_row, column_at, consecutive_runs
from mlbalance.core.files import stem
from mlbalance.core.schema import Kind
from mlbalance.data.dataset import Dataset
from mlbalance.formats.arff.formatter import ZERO, Formatter, Values, number_tokens, weight_tokens
from mlbalance.formats.arff.header import Attribute, Header
from mlbalance.formats.arff.labels import Layout
from mlbalance.formats.arff.records import ArffRecords
from mlbalance.formats.arff.tokens import MISSING, quote
from mlbalance.formats.conversion import Conversion, OutputColumn
from mlbalance.formats.losses import distinct_feature_names

MOST_DENSE_LABELS = 1000  # with more, rows are sparse even if the features are not
CELL_CHARACTERS = 12  # a guess, which only sizes blocks


class Declared(NamedTuple):
    """A feature's attribute, and how its cells are written."""

    attribute: Attribute
    kind: Kind  # by which a value of X is formatted
    tokens: Callable[[Ints], Cells] | None = None  # some input rows' own, if X lacks them


def converted(data: Dataset) -> tuple[ArffRecords, dict[str, str], list[str]]:
    """The features come first and the labels last, where Mulan's own sets have them.

    With the records come the features' new names, and the notes.
    """
    conversion = Conversion(data, "arff")
    features = [declared for column in conversion.columns for declared in _declare(data, *column)]
    wanted = [feature.attribute.name for feature in features]
    names, renamed = distinct_feature_names(data, wanted, data.label_names, _prefixed)
    attributes = [replace(f.attribute, name=name) for f, name in zip(features, names, strict=True)]
    attributes += [Attribute(name, "nominal", values=("0", "1")) for name in data.label_names]
    header = Header([], _relation(data), attributes)
    layout = Layout.of(header, set(data.label_names), data.origin)

    kinds = np.array([feature.kind for feature in features], int)
    sparse = not isinstance(data.X, np.ndarray) or data.labels.width > MOST_DENSE_LABELS
    copied = {column: feature.tokens for column, feature in enumerate(features) if feature.tokens}
    kinds_of_kept = kinds.copy()
    kinds_of_kept[list(copied)] = Kind.PASSTHROUGH
    formatter = Formatter(attributes, layout, kinds_of_kept, sparse)

    def texts(rows: Ints) -> list[str]:
        tokens = {column: tokens_of(rows) for column, tokens_of in copied.items()}
        passthrough = (
            _sparse_tokens(tokens, attributes, formatter) if sparse else _dense_tokens(tokens)
        )
        return formatter.lines(
            Values(data.X[rows], data.labels[rows], data.unknown[rows], passthrough)
        )

    length = _text_length(data, conversion.columns, sparse)
    weights = [] if data.weights is None else weight_tokens(data.weights)
    records = ArffRecords(header, layout, kinds, sparse, texts, length, weights)
    return records, dict(zip(wanted, names, strict=True)), [*renamed, *conversion.notes]


def _prefixed(name: str) -> Iterator[str]:
    return ("feature_" * times + name for times in count(1))


def _relation(data: Dataset) -> str:
    return stem(Path(data.origin)).replace(":", "_") if data.origin else "data"


def _declare(data: Dataset, column: Column, cells: Cells | None) -> list[Declared]:
    name = column.name
    number_type = "integer" if column.kind == Kind.INTEGER else "numeric"
    if cells is None:
        if column.categories or name in data.categories:
            return [Declared(Attribute(name, "nominal", values=column.categories), Kind.NOMINAL)]
        if column.kind == Kind.NOMINAL:  # its values are numbers with no names
            values = _numbers_in(data, column.first_feature)
            return [Declared(Attribute(name, "nominal", values=values), Kind.NUMERIC)]
        return [Declared(Attribute(n, number_type), Kind.NUMERIC) for n in column.feature_names]
    if column.kind == Kind.NOMINAL:
        attribute = Attribute(name, "nominal", values=_nominal_values(column, cells))
        return [Declared(attribute, Kind.NOMINAL, partial(_quoted_tokens, cells))]
    if not column.holds_numbers or cells.type != JSON:
        kind = Kind.NUMERIC if column.holds_numbers else Kind.PASSTHROUGH
        return [Declared(Attribute(name, "string"), kind, partial(_quoted_tokens, cells))]
    return [
        Declared(Attribute(name, number_type), Kind.NUMERIC, as_text(cells).fill_null(MISSING).take)
    ]


def _nominal_values(column: Column, cells: Cells) -> tuple[str, ...]:
    """One for each code of X, and then the cells that differ from those in their spaces."""
    occurring = set(to_texts(as_text(cells).unique().drop_null()))
    as_typed = {text.strip(): text for text in sorted(occurring)}
    values = [text if text in occurring else as_typed.get(text, text) for text in column.categories]
    return *values, *sorted(occurring - set(values))


def _quoted_tokens(cells: Cells, rows: Ints) -> Cells:
    return from_texts(
        [MISSING if text is None else quote(text) for text in to_texts(cells.take(rows))]
    )


def _dense_tokens(tokens: dict[int, Cells]) -> dict[int, list[str]]:
    """Adjacent cells are joined, and stand under the first one's column."""
    return {
        run[0]: to_texts(joined([tokens[column] for column in run], ","))
        for run in consecutive_runs(tokens)
    }


def _sparse_tokens(
    tokens: dict[int, Cells], attributes: list[Attribute], formatter: Formatter
) -> dict[int, list[str | None]]:
    """With None for the zeros that a sparse row omits."""
    found = {column: to_texts(cells) for column, cells in tokens.items()}
    for column, texts in found.items():
        if attributes[column].type != "string" and formatter.omitted[column] == ZERO:
            found[column] = [None if text == ZERO else text for text in texts]
    return found


def _numbers_in(data: Dataset, feature: int) -> tuple[str, ...]:
    """A zero comes first, as a sparse row omits it. A flag has both values, whichever occur."""
    values = column_at(data.X, feature)
    tokens = number_tokens(np.unique(values[~np.isnan(values)]))
    if set(tokens) <= {ZERO, "1"}:
        return ZERO, "1"
    return tuple(sorted(tokens, key=lambda token: token != ZERO))


def _text_length(data: Dataset, columns: list[OutputColumn], sparse: bool) -> int:
    cells = cells_per_row(data.X) + int((data.labels.sizes + data.unknown.sizes).mean())
    words = sum(texts.nbytes for _, texts in columns if texts is not None) // len(data)
    return CELL_CHARACTERS * cells + int(words) + (0 if sparse else 2 * data.labels.width)
