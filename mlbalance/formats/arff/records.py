"""What the writer needs of its input: the header, and each row as ARFF text."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from mlbalance.core.arrays import Ints, Texts, blocks
from mlbalance.core.schema import Kind
from mlbalance.formats.arff.header import Header
from mlbalance.formats.arff.layout import Layout
from mlbalance.formats.arff.rows import split_tidy
from mlbalance.formats.arff.tokens import MISSING, unquote

if TYPE_CHECKING:
    from mlbalance.columns.column import Column


@dataclass(frozen=True, eq=False)
class Records:
    header: Header
    layout: Layout
    kinds: Ints  # of the features, as their cells are spelt
    sparse: bool  # whether rows are written in braces
    texts: Callable[[Ints], list[str]]  # those of some rows: tidy, and without their weights
    text_length: int  # of a typical row, to size blocks by
    weights: list[str]  # as they follow each row, such as ",{2}"; empty if no row has one


class CarriedTexts(Mapping[int, Texts]):
    """The strings and dates, by feature. Most runs never ask, so they are decoded on first use."""

    def __init__(self, records: Records, rows: int) -> None:
        self.records, self.rows = records, rows
        self.features: list[int] = np.flatnonzero(records.kinds == Kind.PASSTHROUGH).tolist()

    def __getitem__(self, feature: int) -> Texts:
        return self._decoded[feature]

    def __contains__(self, feature: object) -> bool:
        return feature in self.features

    def __iter__(self) -> Iterator[int]:
        return iter(self.features)

    def __len__(self) -> int:
        return len(self.features)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)  # another process needs the texts, and not the whole file

    @cached_property
    def _decoded(self) -> dict[int, Texts]:
        """A missing one is None, as is one that a sparse row omits: readers disagree on that."""
        decoded = {feature: np.full(self.rows, None) for feature in self.features}
        columns = self.records.layout.features[self.features].tolist()
        for part in blocks(self.rows if decoded else 0, self.records.text_length):
            texts = self.records.texts(np.arange(part.start, part.stop))
            for row, cells in enumerate(map(split_tidy, texts), part.start):
                for values, column in zip(decoded.values(), columns, strict=True):
                    if (token := cells.get(column, MISSING)) != MISSING:
                        values[row] = unquote(token)
        return decoded


def long_numbers(records: Records, rows: int) -> list["Column"]:
    """The numeric attributes that X does not hold whole, such as an id of twenty digits."""
    from mlbalance.columns import number_text
    from mlbalance.columns.cells import from_texts, matches
    from mlbalance.columns.column import Column

    texts = records.texts(np.arange(rows))
    pattern = rf"{number_text.TOO_MANY_DIGITS}|(^|[^.\d])\d{{16}}"
    if not any(matches(from_texts(texts[part]), pattern).any() for part in blocks(rows, 64)):
        return []
    features = {
        column: feature
        for feature, column in enumerate(records.layout.features.tolist())
        if records.kinds[feature] in (Kind.NUMERIC, Kind.INTEGER)
    }
    long, found = re.compile(pattern), []
    suspects = {c for text in texts for c, token in split_tidy(text).items() if long.search(token)}
    suspects &= features.keys()
    cells = [{c: row.get(c, "0") for c in suspects} for row in map(split_tidy, texts)]
    for column in sorted(suspects):
        numbers = number_text.tidied(from_texts([unquote(row[column]) for row in cells]))
        is_plain = number_text.parse_numbers(numbers) is not None  # unlike Java's 1.5f
        if is_plain and number_text.too_long_for_floats(numbers):
            name, feature = records.header.attributes[column].name, features[column]
            kind = Kind(records.kinds[feature])
            found.append(Column(name, numbers, position=feature, first_feature=feature, kind=kind))
    return found
