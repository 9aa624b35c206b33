"""The bulk row parser: it reads many tidy rows at once, as arrays of bytes.

It refuses nothing. A row that it cannot vouch for is left to the general parser, so the two
cannot disagree about what is an error.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

from mlbalance.core.arrays import Bools, Floats, Ints, Matrix
from mlbalance.core.schema import Kind
from mlbalance.formats.arff.bulk_cells import UNREAD, Cells, split_cells
from mlbalance.formats.arff.bulk_nominals import Nominals
from mlbalance.formats.arff.bulk_numbers import read_indices, read_numbers
from mlbalance.formats.arff.header import Attribute


class Parsed(NamedTuple):
    lines: Ints  # which of the lines were read
    values: Matrix  # a row for each of them


class CellReader(NamedTuple):
    reads_column: Bools
    read: Callable[[Cells, Ints], Floats]  # from cells and their columns, to values or UNREAD


class BulkParser:
    def __init__(self, attributes: list[Attribute]) -> None:
        self.width = len(attributes)
        kinds = np.array([attribute.kind for attribute in attributes])
        readers = [
            CellReader(kinds <= Kind.INTEGER, lambda cells, _: read_numbers(cells)),
            CellReader(kinds == Kind.NOMINAL, Nominals(attributes).read),
            CellReader(kinds == Kind.PASSTHROUGH, lambda cells, _: _check_texts(cells)),
        ]
        self.readers = [reader for reader in readers if reader.reads_column.any()]

    def dense(self, lines: list[str]) -> Parsed:
        """Read lines such as `0.5,red,1`."""
        cells, sizes = split_cells(lines, ",")
        is_full = sizes == self.width
        if not is_full.any():
            return Parsed(np.arange(0), np.empty((0, self.width)))
        table = _of_lines(cells, sizes, is_full).as_table(self.width)

        values = np.empty(table.starts.shape)
        for reads_column, read in self.readers:
            columns = np.flatnonzero(reads_column)
            part = np.s_[:, _as_slice(columns)]
            values[part] = read(table.at(part), columns)

        full = np.flatnonzero(is_full)
        is_read = ~(values == UNREAD).any(axis=1)
        return Parsed(full, values) if is_read.all() else Parsed(full[is_read], values[is_read])

    def sparse(self, lines: list[str]) -> Parsed:
        """Read lines such as `{0 0.5,2 1}`, whose words are an index and a value in turns."""
        words, sizes = split_cells([line[1:-1] for line in lines], ", ")
        is_read = sizes % 2 == 0
        words = _of_lines(words, sizes, is_read)
        indices, cells = words.at(np.s_[0::2]), words.at(np.s_[1::2])
        line_of_cell = np.repeat(np.arange(len(lines)), is_read * sizes // 2)

        columns, is_valid = self._columns(indices, line_of_cell)
        is_valid &= indices.followed_by_space() & ~cells.followed_by_space()
        values = np.full(len(columns), UNREAD)
        for reads_column, read in self.readers:
            if len(part := np.flatnonzero(is_valid & reads_column[columns])):
                values[part] = read(cells.at(part), columns[part])

        is_read[line_of_cell[values == UNREAD]] = False
        kept = is_read[line_of_cell]
        starts = np.concatenate([[0], np.cumsum(sizes[is_read] // 2)]).astype(np.int32)
        shape = is_read.sum(), self.width
        matrix = scipy.sparse.csr_array((values[kept], columns[kept], starts), shape=shape)
        return Parsed(np.flatnonzero(is_read), matrix)

    def _columns(self, indices: Cells, line_of_cell: Ints) -> tuple[Ints, Bools]:
        """The column of each index, and whether it exists and follows the one before it."""
        numbers = read_indices(indices)
        is_valid = numbers < self.width
        starts_line = line_of_cell[1:] != line_of_cell[:-1]
        is_valid[1:] &= starts_line | (numbers[1:] > numbers[:-1])
        return np.where(is_valid, numbers, 0).astype(np.int32), is_valid


def _of_lines(cells: Cells, sizes: Ints, wanted: Bools) -> Cells:
    return cells if wanted.all() else cells.at(np.repeat(wanted, sizes))


def _as_slice(columns: Ints) -> slice | Ints:
    """A slice if the columns are adjacent, because indexing by one copies nothing."""
    first, last = columns[0], columns[-1]
    return slice(first, last + 1) if last - first < len(columns) else columns


def _check_texts(cells: Cells) -> Floats:
    """A string or a date stays in its row's text, and its value is 0."""
    return np.where(cells.are_bare_words(), 0.0, UNREAD)
