"""How one column holds each row's labels, so that a new row can hold them alike."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import pyarrow as pa

from mlbalance.columns.cells import (
    Cells,
    from_texts,
    to_texts,
)
from mlbalance.core.arrays import Bools, Ints
from mlbalance.core.errors import DataError
from mlbalance.core.labels import LabelMatrix
from mlbalance.formats.tables.label_columns import Edit
from mlbalance.formats.tables.tag_cells import Notation

AS_IT_IS = Notation(lambda value: value, lambda value: value)


@dataclass(frozen=True)
class Tags:
    column: int
    notation: Notation
    names: list[str]
    items: list[Any]  # each label as the file has it: a tag, which may be a number, or a key
    states: tuple[Any, Any] | None = None  # 0 and 1, in an object or a list of them
    is_vector: bool = False
    omits_zeros: bool = False
    dropped: tuple[Any, ...] = ()
    cells: Cells | None = None  # kept only where some rows alone could be read otherwise

    @property
    def columns(self) -> list[int]:
        return [self.column]

    @property
    def are_numbers(self) -> bool:
        return all(type(item) is int and abs(item) < 2**63 for item in self.items)

    def edits(
        self, cells: pa.Table, labels: LabelMatrix, changed: LabelMatrix, rows: Ints
    ) -> Iterator[Edit]:
        old = cells[self.column].combine_chunks().take(rows)
        yield Edit(self.column, rows, self.edited(old, labels[rows], changed[rows]))

    def edited(self, old: Cells, labels: LabelMatrix, changed: LabelMatrix) -> Cells:
        """The cells with other labels."""
        is_text = self.notation is not AS_IT_IS
        values = [text or "" for text in to_texts(old)] if is_text else cell_values(old)
        label_named = {name: label for label, name in enumerate(self.names)}
        new = [
            self.notation.spell(
                self._value(
                    self.notation.parse(value),
                    labels.labels_of(row).tolist(),
                    changed.labels_of(row).tolist(),
                    label_named,
                )
            )
            for row, value in enumerate(values)
        ]
        if is_text:
            return from_texts(new).cast(old.type)
        if pa.types.is_nested(old.type):
            return self._nested(new, old.type)
        if any(len(tags) > 1 for tags in new):
            raise DataError(
                "a new row has several tags, but the column of tags holds one number in each row; "
                "write another format"
            )
        return pa.array([tags[0] if tags else None for tags in new], old.type)

    def keeping(self, keep: Bools) -> "Tags":
        return replace(
            self,
            names=list(compress(self.names, keep)),
            items=list(compress(self.items, keep)),
            dropped=tuple(compress(self.items, ~keep)),
        )

    def _nested(self, values: list[Any], type_: pa.DataType) -> Cells:
        """A type that has a place for each label loses those of the dropped ones."""
        if pa.types.is_struct(type_):
            type_ = pa.struct([field for field in type_ if field.name not in self.dropped])
        elif pa.types.is_fixed_size_list(type_) and self.is_vector:
            type_ = pa.list_(type_.value_field, len(self.items))
        elif pa.types.is_fixed_size_list(type_) and set(map(len, values)) != {type_.list_size}:
            raise DataError(
                f"the column of tags holds {type_.list_size} in each row, "
                "but a changed row has another number; write another format"
            )
        return pa.array(values, type_)

    def _value(self, old: Any, on: list[int], changed: list[int], place: Mapping[str, int]) -> Any:
        """The old value with only as much changed as must be."""
        if self.states is None:
            staying = [
                place.get(str(tag).strip(), place.get(tag_name(tag))) for tag in as_list(old)
            ]
            order = dict.fromkeys([*(label for label in staying if label in on), *on])
            return [self.items[label] for label in order if label is not None]
        value = dict(enumerate(old or []) if self.is_vector else old or {})
        if not value and not self.omits_zeros:
            value = dict.fromkeys(self.items, self.states[0])
        for label in changed:
            value[self.items[label]] = self.states[label in on]
        gone = [self.items[label] for label in changed if self.omits_zeros and label not in on]
        for key in (*gone, *self.dropped):
            value.pop(key, None)
        return list(value.values()) if self.is_vector else value


def cell_values(cells: Cells) -> list[Any]:
    values: list[Any] = cells.to_pylist()
    return [dict(each or []) for each in values] if pa.types.is_map(cells.type) else values


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | set) else [value]


def tag_names(tags: list[Any]) -> list[str]:
    """pandas turns ids into floats, so 3.0 is the tag 3. But beside 401.9, 250.0 is a code."""
    floats = [tag for tag in tags if isinstance(tag, float) and tag == tag]
    if all(re.fullmatch(r"-?\d+\.0?", str(tag)) for tag in floats):
        return list(map(tag_name, tags))
    return [str(tag) if isinstance(tag, float) and tag == tag else tag_name(tag) for tag in tags]


def tag_name(tag: Any) -> str:
    """A tag's label, or "" if it is no tag."""
    if tag is None or tag != tag:
        return ""
    return str(int(tag) if isinstance(tag, float) and tag.is_integer() else tag).strip()
