"""A table's column: its cells, what it is taken as, and the cells that it gives new rows."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlbalance.columns.cells import (
    TEXT,
    Cells,
    is_list,
    is_number,
    joined,
    number_texts,
    whole_number_texts,
)
from mlbalance.core.arrays import Floats, Ints
from mlbalance.core.messages import Message
from mlbalance.core.schema import Kind


@dataclass(frozen=True, eq=False)
class Column:
    """One column, which is several features if it is an embedding.

    A reader fills in the first group of fields, and `infer_type` the second.
    """

    name: str
    cells: Cells | None = None  # as the source has them; None while they are not loaded
    untyped: bool = False  # whether its text may stand for numbers, as in CSV
    decimal_comma: bool = False
    declared: Kind | None = None  # by the file's metadata or by the user
    unknown_type: str = ""  # the name of a type that only the source's format has
    position: int = 0  # among the source's columns
    first_feature: int = 0

    kind: Kind = Kind.PASSTHROUGH
    is_numeric_id: bool = False  # untyped whole numbers that are passed through
    stays_text: bool = False  # numbers that an output must have as text, or lose something
    length: int = 0  # of an embedding
    categories: tuple[str, ...] = ()
    examples: Cells | None = None  # a cell of each category
    unclear: tuple[int, Message] | None = None  # a row that makes it so, and what would settle it

    @property
    def features(self) -> slice:
        """Its columns of X."""
        return slice(self.first_feature, self.first_feature + (self.length or 1))

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.name}[{index}]" for index in range(self.length)] or [self.name]

    def changes(self, old: Floats, new: Floats, type_: pa.DataType) -> tuple[Ints, Cells]:
        """The rows of X in which it has a new value, and their cells. The others keep their own."""
        old, new = old[:, self.features], new[:, self.features]
        rows = np.flatnonzero(((new != old) & ~np.isnan(new)).any(axis=1))
        if self.kind == Kind.PASSTHROUGH or not len(rows):
            return rows[:0], pa.nulls(0, type_)
        return rows, self.format(new[rows], type_)

    def format(self, values: Floats, type_: pa.DataType) -> Cells:
        """Cells of this type for some rows of its features."""
        if self.examples is not None:
            return self.examples.take(values[:, 0].astype(np.int64)).cast(type_)
        if not self.length:
            return self._numbers(values[:, 0], type_)
        items = self._numbers(values.ravel(), type_.value_type if is_list(type_) else TEXT)
        starts = np.arange(len(values) + 1) * self.length
        if is_list(type_):
            return pa.LargeListArray.from_arrays(starts, items).cast(type_)
        lists = pa.LargeListArray.from_arrays(starts, items.fill_null("NaN"))
        return joined(["[", pc.binary_join(lists, pa.scalar(", ", TEXT)), "]"], "").cast(type_)

    def _numbers(self, values: Floats, type_: pa.DataType) -> Cells:
        if self.kind == Kind.INTEGER:
            texts = whole_number_texts(values)
            return (texts.cast(pa.int64()) if pa.types.is_duration(type_) else texts).cast(type_)
        if pa.types.is_decimal(type_):
            return pa.array(np.round(values, type_.scale), from_pandas=True).cast(type_)
        if is_number(type_):
            return pa.array(values, from_pandas=True).cast(type_)
        texts = number_texts(values)
        return (pc.replace_substring(texts, ".", ",") if self.decimal_comma else texts).cast(type_)
