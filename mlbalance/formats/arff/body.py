"""Turns the lines below @data into features and labels, a block at a time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import scipy

from mlbalance.core.arrays import (
    Bools,
    Ints,
    Matrix,
    stack_rows,
    stored_rows,
    stored_values,
    take_columns,
)
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import data_error, quoted
from mlbalance.formats.arff.bulk import BulkParser, Parsed
from mlbalance.formats.arff.header import Attribute
from mlbalance.formats.arff.labels import Layout
from mlbalance.formats.arff.rows import Row, RowParser, split_tidy
from mlbalance.formats.arff.tokens import LineError

BLOCK_CHARACTERS = 1 << 21  # smaller blocks make the threads trade the interpreter's lock too often
BLOCK_LINES = 2048


class Batch(NamedTuple):
    first_line: int
    lines: list[str]


class ParsedBlock(NamedTuple):
    """The rows in a batch."""

    lines: Ints  # each row's line number
    texts: list[str]  # tidy, as in Row
    weights: list[str]
    features: Matrix
    labels: LabelMatrix
    unknown: LabelMatrix


def batches(lines: Iterable[tuple[int, str]]) -> Iterator[Batch]:
    """Cut numbered lines into runs of bounded size."""
    batch: list[str] = []
    size = 0
    for number, line in lines:
        batch.append(line)
        size += len(line)
        if size >= BLOCK_CHARACTERS or len(batch) >= BLOCK_LINES:
            yield Batch(number - len(batch) + 1, batch)
            batch, size = [], 0
    if batch:
        yield Batch(number - len(batch) + 1, batch)


class BodyParser:
    def __init__(self, attributes: list[Attribute], layout: Layout, origin: str) -> None:
        self.attributes, self.layout, self.origin = attributes, layout, origin
        self.bulk = BulkParser(attributes)
        self.general = RowParser(attributes)

    def parse(self, batch: Batch) -> ParsedBlock:
        """Read in bulk what can be, and the other lines one by one."""
        texts = [_without_padding(line) for line in batch.lines]
        parts = self._in_bulk(texts)
        rows = self._one_by_one(batch, done=parts)
        read, values = self._in_order([*parts, *self._as_matrices(rows)])

        numbers = batch.first_line + read
        texts = [rows[at].text if at in rows else texts[at] for at in read.tolist()]
        weights = [rows[at].weight if at in rows else "" for at in read.tolist()]
        labels, unknown = self._labels(take_columns(values, self.layout.labels), numbers, texts)
        features = take_columns(values, self.layout.features)
        return ParsedBlock(numbers, texts, weights, features, labels, unknown)

    def _in_bulk(self, texts: list[str]) -> list[Parsed]:
        braced = np.array([text[:1] == "{" and text[-1] == "}" for text in texts])
        parts = []
        for is_offered, parse in [(~braced, self.bulk.dense), (braced, self.bulk.sparse)]:
            if len(offered := np.flatnonzero(is_offered)):
                read, values = parse([texts[at] for at in offered.tolist()])
                parts.append(Parsed(offered[read], values))
        return parts

    def _one_by_one(self, batch: Batch, done: list[Parsed]) -> dict[int, Row]:
        """The remaining rows, by their place in the batch."""
        remains = np.ones(len(batch.lines), bool)
        for part in done:
            remains[part.lines] = False
        rows = {}
        for at in np.flatnonzero(remains).tolist():
            try:
                if row := self.general.parse(batch.lines[at]):
                    rows[at] = row
            except LineError as fault:
                raise data_error(self.origin, str(fault), batch.first_line + at) from None
        return rows

    def _as_matrices(self, rows: dict[int, Row]) -> Iterator[Parsed]:
        if dense := {at: row.values for at, row in rows.items() if row.columns is None}:
            yield Parsed(np.array(list(dense)), np.array(list(dense.values()), float))
        if sparse := {at: row for at, row in rows.items() if row.columns is not None}:
            values = np.array([value for row in sparse.values() for value in row.values], float)
            columns = np.array([at for row in sparse.values() for at in row.columns or []], "i4")
            starts = np.cumsum([0, *(len(row.values) for row in sparse.values())], dtype="i4")
            shape = len(sparse), len(self.attributes)
            matrix = scipy.sparse.csr_array((values, columns, starts), shape)
            yield Parsed(np.array(list(sparse)), matrix)

    def _in_order(self, parts: list[Parsed]) -> Parsed:
        """The parts as one, in the order of their lines."""
        parts = [part for part in parts if len(part.lines)]
        if not parts:
            return Parsed(np.arange(0), np.empty((0, len(self.attributes))))
        if len(parts) == 1:
            return parts[0]
        lines = np.concatenate([part.lines for part in parts])
        order = np.argsort(lines)
        return Parsed(lines[order], stack_rows([part.values for part in parts])[order])

    def _labels(
        self, codes: Matrix, numbers: Ints, texts: list[str]
    ) -> tuple[LabelMatrix, LabelMatrix]:
        """From the labels' codes: which labels are set, and which are unknown."""
        values = stored_values(codes)
        is_one, is_missing = values == 1, np.isnan(values)
        if (is_wrong := (values != 0) & ~is_one & ~is_missing).any():
            wrong = _cells(codes, is_wrong)
            row, column = wrong.row[0], self.layout.labels[wrong.label[0]]
            message = (
                f"label {quoted(self.attributes[column].name)} is "
                f"{quoted(split_tidy(texts[row])[column])}; a numeric label must be 0 or 1"
            )
            raise data_error(self.origin, message, numbers[row])
        labels, unknown = self.layout.flipped(_cells(codes, is_one)), _cells(codes, is_missing)
        if len(self.layout.inverted):
            labels = labels.keeping(~unknown.has(labels.row, labels.label))
        return labels, unknown


def _cells(matrix: Matrix, is_marked: Bools) -> LabelMatrix:
    """Where the marked ones of a matrix's stored values lie."""
    if isinstance(matrix, np.ndarray):
        return LabelMatrix.from_dense(is_marked)
    rows, columns = stored_rows(matrix)[is_marked], matrix.indices[is_marked]
    return LabelMatrix.from_pairs(rows, columns, matrix.shape)


def _without_padding(line: str) -> str:
    """Many tools put a space after each comma. Taking it out lets their rows be read in bulk."""
    return line.replace(", ", ",").strip(" ") if " " in line else line
