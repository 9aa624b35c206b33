"""Turns values into the lines below @data, a block of rows at a time."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
import orjson
import scipy
from numpy.typing import NDArray

from mlbalance.core.arrays import Floats, Ints, Matrix, Texts, stored_rows, to_dense
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.schema import Kind
from mlbalance.formats.arff.header import Attribute
from mlbalance.formats.arff.labels import Layout
from mlbalance.formats.arff.tokens import MISSING

ZERO = "0"  # the only cell that a new sparse row omits: all readers agree on what that means
LABEL = -1  # stands beside the kinds of feature


class Values(NamedTuple):
    """What some rows hold."""

    features: Matrix
    labels: LabelMatrix
    unknown: LabelMatrix
    passthrough: Mapping[int, Sequence[str | None]]  # by column, each row's token; None if omitted


class Placed(NamedTuple):
    """Some cells of sparse rows."""

    row: Ints
    column: Ints
    token: Texts


class Formatter:
    """Formats rows under one header, all dense or all sparse."""

    def __init__(
        self, attributes: list[Attribute], layout: Layout, feature_kinds: Ints, sparse: bool
    ) -> None:
        self.layout, self.sparse = layout, sparse
        self.kinds = np.full(len(attributes), LABEL)
        self.kinds[layout.features] = feature_kinds
        self.passthrough = np.flatnonzero(self.kinds == Kind.PASSTHROUGH).tolist()

        tokens = [_tokens_by_code(attribute) for attribute in attributes]
        self.omitted = [token[0] for token in tokens]  # what a cell absent from a sparse row holds
        self.never_omitted = {
            column: cell for column, cell in enumerate(self.omitted) if cell != ZERO
        }
        # One table for all attributes: "?" and then each of its values, by code.
        self._table = _texts([token for of_column in tokens for token in [MISSING, *of_column]])
        self._first_value = np.cumsum([1, *(len(of_column) + 1 for of_column in tokens[:-1])])
        self._prefixes = _texts([f"{column} " for column in range(len(attributes))])

    def line(self, cells: dict[int, str]) -> str:
        """One row, from its tokens by column. They are read as a sparse row's are."""
        if not self.sparse:
            return ",".join([cells.get(column, cell) for column, cell in enumerate(self.omitted)])
        written = [
            f"{column} {cell}"
            for column, cell in sorted((self.never_omitted | cells).items())
            if cell != ZERO
            or column in self.never_omitted
            or self.kinds[column] == Kind.PASSTHROUGH
        ]
        return "{" + ",".join(written) + "}"

    def lines(self, values: Values) -> list[str]:
        if self.sparse:
            return self._sparse_lines(values)
        return [",".join(pieces) for pieces in zip(*self._dense_pieces(values), strict=True)]

    def tokens(self, columns: Ints, codes: NDArray[Any]) -> Texts:
        """The tokens of nominal cells and labels. A missing one has the code NaN."""
        places: Ints = self._first_value[columns] + np.nan_to_num(codes, nan=-1).astype(int)
        return self._table.take(places)

    def _dense_pieces(self, values: Values) -> Iterator[list[str]]:
        """For each run of adjacent attributes of one kind, its text in every row."""
        features = to_dense(values.features)
        label_codes: NDArray[Any] = self.layout.flipped(values.labels).dense()
        if values.unknown.sizes.any():
            label_codes = np.where(values.unknown.dense(), np.nan, label_codes)
        start = 0
        for kind, run in groupby(self.kinds.tolist()):
            columns = np.arange(start, start + len(list(run)))
            start += len(columns)
            if kind == LABEL:
                yield self._joined(columns, label_codes[:, _among(self.layout.labels, columns)])
            elif kind == Kind.NOMINAL:
                yield self._joined(columns, features[:, _among(self.layout.features, columns)])
            elif kind == Kind.PASSTHROUGH:
                for column in filter(values.passthrough.__contains__, columns.tolist()):
                    yield [token or self.omitted[column] for token in values.passthrough[column]]
            else:
                yield _number_rows(features[:, _among(self.layout.features, columns)])

    def _joined(self, columns: Ints, codes: NDArray[Any]) -> list[str]:
        """Nominal cells as text. Adjacent rows often have the same labels, and share the work."""
        is_new = np.ones(len(codes), bool)
        is_new[1:] = (codes[1:] != codes[:-1]).any(axis=1)
        lines = _texts([",".join(row) for row in self.tokens(columns, codes[is_new]).tolist()])
        return list(lines[np.cumsum(is_new) - 1])

    def _sparse_lines(self, values: Values) -> list[str]:
        count = len(values.labels)
        parts = [  # where two give the same cell, the earlier counts
            self._feature_cells(values.features),
            self._label_cells(values.unknown, np.nan),
            self._label_cells(self.layout.flipped(values.labels), 1),
            self._passthrough_cells(values.passthrough),
            self._cells_never_omitted(count),
        ]
        row, column, token = map(np.concatenate, zip(*parts, strict=True))
        _, in_order = np.unique(row * len(self.kinds) + column, return_index=True)
        cells = (self._prefixes[column[in_order]] + token[in_order]).tolist()
        starts = np.searchsorted(row[in_order], np.arange(count + 1)).tolist()
        return ["{" + ",".join(cells[start:stop]) + "}" for start, stop in pairwise(starts)]

    def _feature_cells(self, features: Matrix) -> Placed:
        stored = scipy.sparse.csr_array(features)
        if stored.shape[1] > len(self.layout.features):  # a table's weights are no attribute
            stored = stored[:, :-1]
        column = self.layout.features[stored.indices]
        is_nominal = self.kinds[column] == Kind.NOMINAL
        is_numeric = ~is_nominal & (self.kinds[column] != Kind.PASSTHROUGH)
        token = np.empty(len(column), object)
        token[is_nominal] = self.tokens(column[is_nominal], stored.data[is_nominal])
        token[is_numeric] = _texts(number_tokens(stored.data[is_numeric]))
        spelt = is_nominal | is_numeric
        return Placed(stored_rows(stored)[spelt], column[spelt], token[spelt])

    def _label_cells(self, cells: LabelMatrix, code: float) -> Placed:
        column = self.layout.labels[cells.label]
        return Placed(cells.row, column, self.tokens(column, np.array(code)))

    def _passthrough_cells(self, passthrough: Mapping[int, Sequence[str | None]]) -> Placed:
        cells = [
            (row, column, token)
            for column, tokens in passthrough.items()
            for row, token in enumerate(tokens)
            if token is not None
        ]
        rows, columns, tokens = zip(*cells, strict=True) if cells else ((), (), ())
        return Placed(np.array(rows, int), np.array(columns, int), _texts(tokens))

    def _cells_never_omitted(self, count: int) -> Placed:
        columns = np.array(list(self.never_omitted), int)
        tokens = _texts(list(self.never_omitted.values()))
        rows = np.repeat(np.arange(count), len(columns))
        return Placed(rows, np.tile(columns, count), np.tile(tokens, count))


def number_tokens(values: Floats) -> list[str]:
    return _number_rows(values[None])[0].split(",") if len(values) else []


def weight_tokens(weights: Floats) -> list[str]:
    """As they follow the rows."""
    return [",{" + token + "}" for token in number_tokens(weights.astype(float))]


def _number_rows(values: Floats) -> list[str]:
    """Each row's numbers, with commas between. JSON's shortest notation is nearly ARFF's."""
    text = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY).decode()
    if (values == np.rint(values)).any():
        text = text.replace(".0,", ",").replace(".0]", "]")
    if np.isinf(values).any():  # JSON has null for these, as for NaN
        names = {np.inf: "Infinity", -np.inf: "-Infinity"}
        text = text.replace("null", "{}").format(
            *(names.get(value, MISSING) for value in values[~np.isfinite(values)])
        )
    elif np.isnan(values).any():
        text = text.replace("null", MISSING)
    return text[2:-2].split("],[")


def _tokens_by_code(attribute: Attribute) -> list[str]:
    if attribute.has_no_values:
        return [MISSING]
    return attribute.tokens or [ZERO, "1"]  # a numeric label has no declared values


def _among(columns: Ints, run: Ints) -> slice:
    """Where a run of adjacent columns lies in a sorted list of columns."""
    start = int(np.searchsorted(columns, run[0]))
    return slice(start, start + len(run))


def _texts(texts: Sequence[str]) -> Texts:
    return np.array(texts, object)
