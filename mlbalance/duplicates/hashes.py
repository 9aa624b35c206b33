"""A row's compared features and its text as one 64-bit number, in linear time.

It depends on names and values alone, and not on a file's format or order of columns. Among a
million rows, two different ones share a fingerprint with a chance of one in 30 million.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mlbalance.core.arrays import Floats, blocks, cells_per_row, map_cells, with_columns
from mlbalance.core.schema import Kind, in_one_notation
from mlbalance.data.dataset import Dataset
from mlbalance.data.text import texts_of

Hashes: TypeAlias = NDArray[np.uint64]

_WHOLE = re.compile("0|-?[1-9][0-9]{0,14}")


def row_hashes(data: Dataset) -> Hashes:
    """The sum of each cell's hash times its column's. They differ from one process to the next."""
    times: dict[str, Iterator[int]] = defaultdict(count)
    names = [(name, next(times[name])) for name in data.feature_names]  # as a name may repeat
    factors = np.where(data.kinds == Kind.PASSTHROUGH, np.uint64(0), _hashes(names) | np.uint64(1))

    # The hashes of all columns' categories stand in one array, each column's ending with "missing".
    categories = [
        _category_hashes(data.categories.get(name, ()) if factor else ())
        for name, factor in zip(data.feature_names, factors.tolist(), strict=True)
    ]
    sizes = np.array(list(map(len, categories)), int)
    table, starts = np.concatenate([*categories, np.zeros(1, np.uint64)]), np.cumsum(sizes) - sizes
    is_coded = sizes > 0
    of_zero = np.where(is_coded, table[starts], np.uint64(0))

    def hashed(values: Floats, columns: Any) -> Hashes:
        """Less that of a zero, so that a sparse matrix stays sparse."""
        found = _of_numbers(values)
        if is_coded.any():
            codes = np.where(np.isnan(values), sizes[columns] - 1, values)
            places = starts[columns] + np.where(is_coded[columns], codes, 0).astype(int)
            found = np.where(is_coded[columns], table[places] - of_zero[columns], found)
        return found

    hashes = np.full(len(data), of_zero @ factors, np.uint64)
    if factors.any():
        for rows in blocks(len(data), cells_per_row(data.X)):
            hashes[rows] += np.asarray(map_cells(data.X[rows], hashed) @ factors, np.uint64)
    return hashes


def comparing(data: Dataset, names: Container[str]) -> Dataset:
    """The data with just these features compared. A column of text becomes a category."""
    is_chosen = np.array([name in names for name in data.feature_names], bool)
    X, categories = data.X, dict(data.categories)
    if features := [feature for feature in data.texts if is_chosen[feature]]:
        codes = np.empty((len(data), len(features)))
        for column, feature in zip(codes.T, features, strict=True):
            texts, code_of = data.texts[feature], dict[str, int]()
            column[:] = [
                code_of.setdefault(text, len(code_of)) if text else np.nan for text in texts
            ]
            categories[data.feature_names[feature]] = list(code_of)
        X = with_columns(X, np.array(features), codes)
    kinds = np.where(is_chosen, Kind.NOMINAL, Kind.PASSTHROUGH)
    return data.with_parts(X=X, schema=replace(data.schema, kinds=kinds, categories=categories))


def text_hashes(data: Dataset, text: list[str]) -> Hashes:
    """A row whose texts are all blank has 0."""
    hashes = np.zeros(len(data), np.uint64)
    for name in text:
        texts = list(map(plain_text, texts_of(data, [name], may_be_empty=True)))
        hashes += _hashes((name, cell) for cell in texts) * np.array(
            list(map(bool, texts)), np.uint64
        )
    return hashes


def plain_text(text: str) -> str:
    """Without differences of case, of white space and of Unicode spelling."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    return " ".join(text.lower().split())


def _hashes(values: Iterable[Any]) -> Hashes:
    return _mixed(np.fromiter(map(hash, values), np.int64).view(np.uint64))


def _category_hashes(categories: Sequence[str]) -> Hashes:
    """ARFF's categories 0 and 1 equal the numbers in a CSV file that was made from it."""
    if not categories:
        return np.empty(0, np.uint64)
    texts = list(map(in_one_notation, categories))
    texts = texts if len(set(texts)) == len(texts) else list(categories)
    numbers = np.array([*(text if _WHOLE.fullmatch(text) else None for text in texts), None], float)
    is_word = np.append(np.isnan(numbers[:-1]), False)
    return np.where(is_word, _hashes(zip([*texts, ""])), _of_numbers(numbers))


def _of_numbers(values: Floats) -> Hashes:
    """Adding zero makes -0 the same as 0, and every NaN becomes one NaN."""
    return _mixed(np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64))


def _mixed(bits: Hashes) -> Hashes:
    """SplitMix64's last steps, after which each bit depends on all. Zero stays zero."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
