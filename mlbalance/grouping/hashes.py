"""A cell, a row's compared features or a text as one 64-bit number, in linear time.

It depends on names and values alone, and not on a file's format or order of columns. Among a
million rows, two different ones share a hash with a chance of one in 30 million.

A text's hash differs from one process to the next. A row's must never change, as reviews store it.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from hashlib import blake2b
from itertools import compress, count
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mlbalance.core.arrays import (
    Bools,
    Floats,
    Ints,
    blocks,
    cells_per_row,
    map_cells,
    stored_rows,
    take_columns,
    with_columns,
)
from mlbalance.core.schema import MISSING, in_one_notation
from mlbalance.data.dataset import Dataset
from mlbalance.data.text import texts_of

Hashes: TypeAlias = NDArray[np.uint64]

BLANK = 0  # the hash of a text that is missing

LONG = 24  # characters, from which a text is no number and no truth value

_WHOLE = re.compile("0|-?[1-9][0-9]{0,14}")


class HashedCells(NamedTuple):
    """The cells of some rows that do not hold 0."""

    row: Ints
    column: Ints  # among the compared features
    hashes: Hashes  # of the column and the value together
    is_missing: Bools


class FeatureHasher:
    """For these features of a data set, or of one batch of it."""

    def __init__(self, data: Dataset, names: Container[str]) -> None:
        self.data = data = _with_texts_as_categories(data, names)
        self.features = np.flatnonzero([name in names for name in data.feature_names])
        self.names = chosen = [data.feature_names[feature] for feature in self.features.tolist()]
        self.factors = _factors(chosen)

        # All columns' categories stand in one table, each column's ending with "missing".
        hashed = cache(_category_hashes)
        categories = [hashed(tuple(data.categories.get(name, ()))) for name in chosen]
        self.sizes = np.array(list(map(len, categories)), int)
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.table = np.concatenate([*categories, np.zeros(1, np.uint64)])
        self.of_zero = np.where(self.sizes > 0, self.table[self.starts], np.uint64(0))

    def rows(self) -> Hashes:
        """The sum of each cell's hash times its column's."""
        hashes = np.full(len(self.data), self.of_zero @ self.factors, np.uint64)
        for rows in self.blocks() if len(self.features) else ():
            X = take_columns(self.data.X[rows], self.features)
            hashes[rows] += np.asarray(map_cells(X, self._less_zero) @ self.factors, np.uint64)
        return hashes

    def blocks(self) -> list[slice]:
        X = self.data.X
        return blocks(len(self.data), min(cells_per_row(X), len(self.features) + 1))

    def cells(self, rows: slice) -> HashedCells:
        X = take_columns(self.data.X[rows], self.features)
        if isinstance(X, np.ndarray):
            row, column = np.nonzero(X)
            values = X[row, column]
        else:
            row, column, values = stored_rows(X), X.indices, X.data
        hashes = self._less_zero(values, column) + (self.of_zero + self.factors)[column]
        return HashedCells(row, column, _mixed(hashes), np.isnan(values))

    @property
    def zeros(self) -> Hashes:
        """For each feature, the hash that `cells` would give a cell that holds 0."""
        return _mixed(self.of_zero + self.factors)

    def _less_zero(self, values: Floats, columns: Any) -> Hashes:
        """Each value's hash less that of a 0, so that a sparse matrix stays sparse."""
        found = _of_numbers(values)
        if self.sizes.any():
            is_coded = self.sizes[columns] > 0
            codes = np.where(np.isnan(values), self.sizes[columns] - 1, values)
            places = self.starts[columns] + np.where(is_coded, codes, 0).astype(int)
            found = np.where(is_coded, self.table[places] - self.of_zero[columns], found)
        return found


def row_hashes(sets: Sequence[Dataset], names: set[str]) -> Hashes:
    """Of these features, for the rows of all sets."""
    batches = (batch for data in sets for batch in data.batches(names))
    return np.concatenate([FeatureHasher(batch, names).rows() for batch in batches])


def hash_of_blanks(names: Iterable[str]) -> Hashes:
    """What these features add to the hash of a row that lacks them."""
    factors = _factors(list(names))
    return _of_numbers(np.full((1, len(factors)), np.nan)) @ factors


def label_hashes(data: Dataset) -> Hashes:
    """Of the names of each row's labels."""
    sums = np.cumsum(np.append(np.uint64(0), value_hashes(data.label_names)[data.labels.label]))
    return np.diff(sums[data.labels.starts])


def _factors(names: list[str]) -> Hashes:
    times: dict[str, Iterator[int]] = defaultdict(count)  # as a name may repeat
    return _lasting(f"{next(times[name])} {name}" for name in names) | np.uint64(1)


def _with_texts_as_categories(data: Dataset, names: Container[str]) -> Dataset:
    features = [feature for feature in data.texts if data.feature_names[feature] in names]
    if not features:
        return data
    codes, categories = np.empty((len(data), len(features))), dict(data.categories)
    for column, feature in zip(codes.T, features, strict=True):
        texts, code_of = data.texts[feature], dict[str, int]()
        column[:] = [code_of.setdefault(text, len(code_of)) if text else np.nan for text in texts]
        categories[data.feature_names[feature]] = list(code_of)
    X = with_columns(data.X, np.array(features), codes)
    return data.with_parts(X=X, schema=replace(data.schema, categories=categories))


def text_hashes(sets: Sequence[Dataset], name: str, missing: Sequence[str] = MISSING) -> Hashes:
    """Of one column, or of a path into one, for the rows of all sets."""
    batches = (batch for data in sets for batch in data.batches([name]))
    texts = (texts_of(batch, [name], may_be_empty=True).tolist() for batch in batches)
    hashes = np.concatenate([value_hashes(map(plain_text, cells)) for cells in texts])
    blanks = value_hashes(
        spelled(word) for word in missing for spelled in (str, str.upper, str.title)
    )
    return np.where(
        np.isin(hashes, blanks), np.uint64(BLANK), _mixed(hashes + value_hashes([name]))
    )


def plain_text(text: str) -> str:
    """Without differences of white space and Unicode spelling, nor of case in several words.

    A single word keeps its case, as C1CCCCC1 and c1ccccc1 are different molecules.
    """
    if text.isascii():
        words = text.split()
        return " ".join(words).lower() if len(words) > 1 else "".join(words)
    words = unicodedata.normalize("NFKC", text).split()
    text = " ".join(words)
    return unicodedata.normalize("NFKC", text.casefold()) if len(words) > 1 else text


def value_hashes(values: Iterable[Any]) -> Hashes:
    return _mixed(np.fromiter(map(hash, values), np.int64).view(np.uint64))


def _lasting(texts: Iterable[str]) -> Hashes:
    digests = (blake2b(text.encode(errors="surrogatepass"), digest_size=8) for text in texts)
    return np.frombuffer(b"".join(digest.digest() for digest in digests), "<u8").astype(np.uint64)


def _category_hashes(categories: Sequence[str]) -> Hashes:
    """ARFF's categories 0 and 1 equal the numbers in a CSV file that was made from it."""
    if not categories:
        return np.empty(0, np.uint64)
    texts = [in_one_notation(text) if len(text) < LONG else text.strip() for text in categories]
    texts = texts if len(set(texts)) == len(texts) else list(categories)
    whole = (text if len(text) < LONG and _WHOLE.fullmatch(text) else "nan" for text in texts)
    numbers = np.fromiter(map(float, [*whole, "nan"]), float)
    is_word = np.append(np.isnan(numbers[:-1]), False)
    hashes = _of_numbers(numbers)
    hashes[is_word] = _lasting(compress(texts, is_word.tolist()))
    return hashes


def _of_numbers(values: Floats) -> Hashes:
    """Adding zero makes -0 the same as 0, and every NaN becomes one NaN."""
    return _mixed(np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64))


def _mixed(bits: Hashes) -> Hashes:
    """SplitMix64's last steps, after which each bit depends on all. Zero stays zero."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
