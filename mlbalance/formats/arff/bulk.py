"""The bulk row parser: it reads many tidy rows at once, as arrays of bytes.

It refuses nothing. A row that it cannot vouch for is left to the general parser, so the two
cannot disagree about what is an error.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from mlbalance.core.arrays import Bools, Floats, Ints, Matrix
from mlbalance.core.schema import Kind
from mlbalance.formats.arff.header import Attribute
from mlbalance.formats.arff.tokens import MISSING

Bytes: TypeAlias = NDArray[np.uint8]

LONGEST_WORD = 48  # a longer number or nominal value is left to the general parser
UNREAD = np.inf  # stands for a cell left to the general parser, which reads real infinities too

_IN_BARE_TEXT = np.isin(np.arange(256), list(set(range(33, 127)) - set(b"{}%'\"")))

EXACT_DIGITS = 15  # so many digits, divided by a power of ten, round just as float() does

_POWERS_OF_TEN = 10.0 ** np.arange(EXACT_DIGITS + 2)
_IN_NUMBER = np.isin(np.arange(256), list(b"0123456789+-.eE"))

BYTE_VALUES = 256


class CellSpans(NamedTuple):
    """Cell i is buffer[starts[i] : starts[i] + lengths[i]]. They may form a list or a table."""

    buffer: Bytes
    starts: Ints
    lengths: Ints

    def at(self, index: Any) -> "CellSpans":
        return CellSpans(self.buffer, self.starts[index], self.lengths[index])

    def as_table(self, width: int) -> "CellSpans":
        return CellSpans(
            self.buffer, self.starts.reshape(-1, width), self.lengths.reshape(-1, width)
        )

    def first_bytes(self) -> Bytes:
        return self.buffer.take(self.starts)

    def followed_by_space(self) -> Bools:
        return np.asarray(self.buffer.take(self.starts + self.lengths) == ord(" "))

    def padded(self) -> Bytes:
        """The cells' bytes along a new last axis, cut or filled with zeros to one width."""
        width = int(np.clip(self.lengths.max(), 1, LONGEST_WORD))
        # Window i is the `width` bytes from position i on, so this takes a whole cell at a time.
        windows = sliding_window_view(self.buffer, width)
        inside = np.arange(width) < self.lengths[..., None]
        return windows[self.starts] * inside

    def are_bare_words(self) -> Bools:
        """Whether each cell is ASCII text that needs no quotes."""
        others_before = np.concatenate([[0], np.cumsum(~_IN_BARE_TEXT[self.buffer])])
        others_within = others_before[self.starts + self.lengths] - others_before[self.starts]
        return np.asarray((others_within == 0) & (self.lengths > 0))


def split_cells(lines: list[str], separators: str) -> tuple[CellSpans, Ints]:
    """All the lines' cells, and the number of cells in each line."""
    # Every cell gets an edge on both sides, and room to read a whole word from its start.
    text = np.frombuffer(encode("\n".join(["", *lines, "\0" * LONGEST_WORD])), np.uint8)
    is_edge = text == ord("\n")
    line_edges = np.flatnonzero(is_edge)
    for separator in separators:
        is_edge |= text == ord(separator)
    edges = np.flatnonzero(is_edge)
    lengths = np.diff(edges)
    lengths -= 1
    cells_per_line = np.diff(np.searchsorted(edges, line_edges))
    # Without the first byte, each edge's position is that of the cell after it.
    return CellSpans(text[1:], edges[:-1], lengths), cells_per_line


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def as_strings(padded: Bytes) -> NDArray[np.bytes_]:
    return np.ascontiguousarray(padded).view(f"S{padded.shape[-1]}")[..., 0]


class Parsed(NamedTuple):
    lines: Ints  # which of the lines were read
    values: Matrix  # a row for each of them


class CellReader(NamedTuple):
    reads_column: Bools
    read: Callable[[CellSpans, Ints], Floats]  # from cells and their columns, to values or UNREAD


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

    def _columns(self, indices: CellSpans, line_of_cell: Ints) -> tuple[Ints, Bools]:
        """The column of each index, and whether it exists and follows the one before it."""
        numbers = read_indices(indices)
        is_valid = numbers < self.width
        starts_line = line_of_cell[1:] != line_of_cell[:-1]
        is_valid[1:] &= starts_line | (numbers[1:] > numbers[:-1])
        return np.where(is_valid, numbers, 0).astype(np.int32), is_valid


def _of_lines(cells: CellSpans, sizes: Ints, wanted: Bools) -> CellSpans:
    return cells if wanted.all() else cells.at(np.repeat(wanted, sizes))


def _as_slice(columns: Ints) -> slice | Ints:
    """A slice if the columns are adjacent, because indexing by one copies nothing."""
    first, last = columns[0], columns[-1]
    return slice(first, last + 1) if last - first < len(columns) else columns


def _check_texts(cells: CellSpans) -> Floats:
    """A string or a date stays in its row's text, and its value is 0."""
    return np.where(cells.are_bare_words(), 0.0, UNREAD)


def read_numbers(cells: CellSpans) -> Floats:
    values, _ = _short_decimals(cells)
    rest = values == UNREAD
    if rest.any():
        values[rest] = _other_numbers(cells.at(rest))
    return values


def read_indices(cells: CellSpans) -> Floats:
    """Read cells of digits alone, with no leading zero."""
    values, digits = _short_decimals(cells)
    leading_zero = (cells.first_bytes() == ord("0")) & (cells.lengths > 1)
    values[(digits != cells.lengths) | leading_zero] = UNREAD
    return values


def _short_decimals(cells: CellSpans) -> tuple[Floats, Bytes]:
    """Read cells such as -12.345, as 12345 over a power of ten. Also counts their digits.

    The loop takes the first character of every cell, then the second, and so on. It multiplies by
    0 or 1 in place of choosing, and counts in single bytes, because both are several times faster.
    """
    negative = cells.first_bytes() == ord("-")
    starts = cells.starts + negative
    lengths = np.minimum(cells.lengths, 255).astype(np.uint8) - negative
    longest = min(int(lengths.max(initial=0)), EXACT_DIGITS + 1)
    whole = np.zeros(starts.shape, np.uint32 if longest <= 9 else np.int64)
    digits, points, decimals = (np.zeros(starts.shape, np.uint8) for _ in range(3))
    for offset in range(longest):
        character = cells.buffer[offset:].take(starts)
        inside = lengths > offset
        digit = character - np.uint8(ord("0"))  # any other character wraps round to 10 or more
        is_digit = ((digit < 10) & inside).view(np.uint8)
        whole *= is_digit * np.uint8(9) + np.uint8(1)  # by 10 for a digit, and else by 1
        whole += digit * is_digit
        digits += is_digit
        decimals += is_digit & points
        points += ((character == ord(".")) & inside).view(np.uint8)
    values: Floats = whole / _POWERS_OF_TEN.take(decimals)
    values *= 1 - 2 * negative.view(np.int8)
    plain = (digits + points == lengths) & (points <= 1) & (digits > 0) & (digits <= EXACT_DIGITS)
    values[~plain] = UNREAD
    return values, digits


def _other_numbers(cells: CellSpans) -> Floats:
    """Read long numbers, exponents and missing values."""
    characters = cells.padded()
    values = np.full(len(characters), UNREAD)
    values[(cells.lengths == 1) & (characters[:, 0] == ord(MISSING))] = np.nan
    # Within these characters, Python and Java agree on what is a number.
    numeric = (_IN_NUMBER[characters].sum(axis=1) == cells.lengths) & (cells.lengths > 0)
    with suppress(ValueError), np.errstate(over="ignore"):
        values[numeric] = as_strings(characters[numeric]).astype(np.float64)
    return values


class Nominals:
    """A table from a declaration and a word to the word's code in that declaration.

    Attributes that list the same values share a declaration, so 30,000 labels need only one.
    """

    def __init__(self, attributes: list[Attribute]) -> None:
        examples = {attribute.values: attribute for attribute in attributes}
        numbers = {values: number for number, values in enumerate(examples)}
        self.declaration_of = np.array([numbers[attribute.values] for attribute in attributes])
        entries = [
            (numbers[values], word, code)
            for values, example in examples.items()
            for word, code in _words_and_codes(example)
        ]
        declarations, words, codes = map(np.array, zip(*entries, strict=True))

        self.words, word_numbers = np.unique(words, return_inverse=True)
        keys = self._key(declarations, word_numbers)
        self.keys, self.codes = np.sort(keys), codes[np.argsort(keys)]

        # Most cells are a single character, and for those an index is far faster than a search.
        self.code_by_byte = np.full(len(examples) * BYTE_VALUES, UNREAD, np.float32)
        for declaration, word, code in entries:
            if len(word) == 1:
                self.code_by_byte[declaration * BYTE_VALUES + word[0]] = code

    def read(self, cells: CellSpans, columns: Ints) -> Floats:
        declarations = self.declaration_of[columns]
        if (cells.lengths == 1).all():
            places: Ints = declarations * BYTE_VALUES + cells.first_bytes()
            return self.code_by_byte.take(places)
        texts = as_strings(cells.padded())
        is_whole = np.strings.str_len(texts) == cells.lengths
        word_numbers, is_word = _search(self.words, texts)
        places, is_declared = _search(self.keys, self._key(declarations, word_numbers))
        return np.where(is_whole & is_word & is_declared, self.codes[places], UNREAD)

    def _key(self, declarations: Ints, word_numbers: Ints) -> Ints:
        return declarations * len(self.words) + word_numbers


def _words_and_codes(attribute: Attribute) -> Iterator[tuple[bytes, float]]:
    """Those of the values that are written without quotes."""
    yield encode(MISSING), np.nan
    for code, (value, token) in enumerate(zip(attribute.values, attribute.tokens, strict=True)):
        if token == value and len(word := encode(value)) <= LONGEST_WORD:
            yield word, code


def _search(ordered: NDArray[Any], wanted: NDArray[Any]) -> tuple[Ints, Bools]:
    """A place in the sorted array for each wanted item, and whether the item is there."""
    places = np.searchsorted(ordered, wanted).clip(max=len(ordered) - 1)
    return places, ordered[places] == wanted
