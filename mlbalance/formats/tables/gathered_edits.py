"""Corrections to tags that lie in several columns, or deep within one.

A tag is removed wherever it stands. It is added as other rows have it: in the same column, and
within objects that have the keys which always go with that tag, such as a genre's id.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pyarrow as pa

from mlbalance.columns.cells import JSON, Cells, decoded, from_texts, json_text, to_texts
from mlbalance.columns.new_cells import Edit
from mlbalance.columns.paths import TAXONOMY, as_one_choice, counts, is_span, parsed, split_path
from mlbalance.columns.table import Table, one_array
from mlbalance.core.arrays import Ints
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import DataError, quoted
from mlbalance.core.schema import MISSING
from mlbalance.formats.tables.gathered_tags import GatheredTags, Source
from mlbalance.formats.tables.tags import as_list, cell_values, tag_name

GONE = object()


class NoRoom(Exception):
    """The place for a tag holds another."""


class Key(NamedTuple):
    """A step into an object. A step into a list is None."""

    name: str
    others: dict[str, Any]  # the object, with None under that name
    is_particular: bool = False  # whether it also had keys of its own, such as a box


class Trail(NamedTuple):
    """The way from a cell to one of its tags."""

    steps: tuple[Key | None, ...]
    tag: Any


@dataclass(frozen=True, eq=False)
class GatheredEditor:
    table: Table
    layout: GatheredTags
    names: Sequence[str]

    def edits(
        self, cells: pa.Table, labels: LabelMatrix, changed: LabelMatrix, rows: Ints
    ) -> Iterator[Edit]:
        old = {column: one_array(cells[column]).take(rows) for column, _ in self.layout.sources}
        before = {column: self._values(column, old[column]) for column in old}
        after = {column: list(values) for column, values in before.items()}
        for place, row in enumerate(rows.tolist()):
            of_row = {column: values[place] for column, values in after.items()}
            for column, path in self.layout.sources:
                goes = self._is_among(changed.labels_of(row))
                of_row[column] = _without(of_row[column], path, goes)
            for label in np.intersect1d(changed.labels_of(row), labels.labels_of(row)).tolist():
                self._add(of_row, label)
            for column, value in of_row.items():
                after[column][place] = value
        for column, values in after.items():
            places = np.flatnonzero([a != b for a, b in zip(before[column], values, strict=True)])
            new = self._cells(column, [values[n] for n in places], old[column].take(places))
            yield from [Edit(column, rows[places], new)] if len(places) else []

    def _add(self, values: dict[int, Any], label: int) -> None:
        for (column, _), trail in self._places_for(label):
            with suppress(NoRoom):
                values[column] = _with(values[column], *trail)
                return
        raise DataError(
            f"{self.table.origin}: a corrected row has no place for the tag "
            f"{quoted(self.names[label])} in the input's own shape; write another format, such as "
            ".arff or .jsonl"
        )

    def _places_for(self, label: int) -> Iterator[tuple[Source, Trail]]:
        """Where other rows have it; then the columns that share tags with those."""
        having = {source: trails for source, trails in self._trails.items() if label in trails}
        yield from ((source, trails[label]) for source, trails in having.items())
        for source, trails in self._trails.items():
            is_alike = not (having and trails) or any(trails.keys() & t for t in having.values())
            if is_alike and not source.path:
                steps = next((trail.steps for trail in trails.values()), ())
                tag = next((each[label].tag for each in having.values()), self.names[label])
                yield source, Trail(steps, tag)

    @cached_property
    def _trails(self) -> dict[Source, dict[int, Trail]]:
        """By source and label, one trail, without the keys that differ from row to row."""
        found = {}
        for source in self.layout.sources:
            first, particular = dict[int, Trail](), set[tuple[str, str]]()
            for value in self._values(source.column, self.table[source.column]):
                for trail in _trails(value, source.path):
                    if (label := self._label_of(trail.tag)) is not None:
                        particular.update(_differences(first.setdefault(label, trail), trail))
            found[source] = {label: _general(trail, particular) for label, trail in first.items()}
        return found

    @cached_property
    def _label_named(self) -> dict[str, int]:
        return {normalize("NFC", name): label for label, name in enumerate(self.names)}

    def _label_of(self, tag: Any) -> int | None:
        """pandas makes floats of ids, so 3.0 may be the tag 3."""
        text = normalize("NFC", str(as_one_choice(tag)).strip())
        spellings = (text, tag_name(tag), text.removesuffix(".0")) if tag is not None else ()
        return next((self._label_named[n] for n in spellings if n in self._label_named), None)

    def _is_among(self, labels: Ints) -> Callable[[Any], bool]:
        return lambda tag: self._label_of(tag) in labels.tolist()

    def _values(self, column: int, cells: Cells) -> list[Any]:
        if pa.types.is_nested((cells := decoded(cells)).type):
            return cell_values(cells)
        if cells.type == JSON:
            return [json.loads(text or "null") for text in to_texts(cells)]
        return [self._parsed(text or "") for text in to_texts(cells)]

    def _parsed(self, text: str) -> Any:
        if (nested := parsed(text)) is not None:
            return nested
        is_gap = text.strip().lower() in MISSING and self._label_of(text) is None
        if separator := self.layout.separator:
            return [] if is_gap else text.split(separator)
        return None if is_gap else text

    def _cells(self, column: int, values: list[Any], old: Cells) -> Cells:
        """Lists and objects are written as JSON or as Python prints them, as the column does."""
        plain = decoded(old).type
        if pa.types.is_nested(plain):
            return pa.array(values, plain)
        if plain == JSON:
            return from_texts(list(map(json_text, values))).cast(JSON)
        nested = [text for text in to_texts(self.table.sample(column)) if parsed(text) is not None]
        as_text = repr if nested and not _is_json(max(nested, key=len)) else json_text

        def text(value: Any) -> str | None:
            if not isinstance(value, list | dict):
                return None if value is None else str(value)
            return as_text(value) if nested else str(self.layout.separator).join(value) or None

        return from_texts(list(map(text, values))).cast(plain).cast(old.type)


def _is_json(text: str) -> bool:
    with suppress(ValueError):
        json.loads(text)
        return True
    return False


def _trails(value: Any, path: str, steps: tuple[Key | None, ...] = ()) -> Iterator[Trail]:
    """As `values_at` goes. A span has none, as a new one could not say where it lies."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from _trails(item, path, (*steps, None))
    elif not path:
        yield Trail(steps, value)
    elif isinstance(value, dict) and (step := split_path(path, value)) and counts(value, step[1]):
        inner, steps = value[step[0]], (*steps, Key(step[0], value | {step[0]: None}))
        if step == TAXONOMY and isinstance(inner, list):
            yield from (Trail((*steps, None), choice) for choice in inner)
        else:
            yield from _trails(inner, step[1], steps)


def _differences(one: Trail, other: Trail) -> Iterator[tuple[str, str]]:
    for mine, theirs in zip(filter(None, one.steps), filter(None, other.steps), strict=False):
        keys = mine.others.keys() | theirs.others.keys()
        yield from ((mine.name, k) for k in keys if mine.others.get(k) != theirs.others.get(k))


def _general(trail: Trail, particular: set[tuple[str, str]]) -> Trail:
    def general(step: Key) -> Key:
        others = {key: v for key, v in step.others.items() if (step.name, key) not in particular}
        return Key(step.name, others, len(others) < len(step.others))

    return trail._replace(steps=tuple(step and general(step) for step in trail.steps))


def _with(value: Any, steps: Sequence[Key | None], tag: Any) -> Any:
    if not steps:
        if isinstance(value, list):
            return [*value, tag]
        if value is not None:
            raise NoRoom
        return tag
    step, *rest = steps
    if step is not None:
        holder = value if isinstance(value, dict) else step.others
        return holder | {step.name: _with(holder.get(step.name), rest, tag)}
    items = [] if value is None else as_list(value)
    for place, item in enumerate(items):
        if _has_list_for(item, rest):
            return [*items[:place], _with(item, rest, tag), *items[place + 1 :]]
    return [*items, _with(None, rest, tag)]


def _has_list_for(item: Any, steps: Sequence[Key | None]) -> bool:
    """Whether the tag belongs within this item: within an annotation, but not on another's box."""
    if None not in steps or not isinstance(item, dict) or (first := steps[0]) is None:
        return False
    holder = steps[steps.index(None) - 1]
    if steps.count(None) == 1 and holder and holder.is_particular:
        return False
    is_alike = all(item.get(key) == v for key, v in first.others.items() if key != first.name)
    return is_alike and counts(item, first.name)


def _without(value: Any, path: str, goes: Callable[[Any], bool], is_item: bool = False) -> Any:
    """The innermost list loses the item that holds the tag. Without a list, the tag is None."""
    gone = GONE if is_item else None
    if isinstance(value, list | tuple):
        if is_span(value, path):
            return gone if any(map(goes, value[int(path) : int(path) + 1])) else value
        items = (_without(item, path, goes, is_item=True) for item in value)
        return [item for item in items if item is not GONE]
    if not path:
        return gone if goes(value) else value
    if not (isinstance(value, dict) and (step := split_path(path, value))):
        return value
    if step == TAXONOMY and isinstance(choices := value[step[0]], list):
        return value | {step[0]: [choice for choice in choices if not goes(choice)]}
    inner = _without(value[step[0]], step[1], goes, is_item)
    return GONE if inner is GONE else value | {step[0]: inner}
