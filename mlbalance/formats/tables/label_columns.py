"""Labels as a column each."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from mlbalance.columns.cells import Cells, decoded, distinct, from_texts, is_number
from mlbalance.columns.new_cells import Edit
from mlbalance.columns.table import Column, Table
from mlbalance.core.arrays import Bools, Ints
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import Message, quoted
from mlbalance.core.schema import LABEL_SPELLINGS
from mlbalance.formats.label_choice import UNKNOWN, meaning_of, plain_value, yes_comes_first
from mlbalance.formats.label_xml import LabelXml

_PAIRS = [
    (case(no), case(yes))
    for no, yes in LABEL_SPELLINGS
    for case in (str.lower, str.title, str.upper)
]


class LabelLayout(Protocol):
    """How a table writes its labels."""

    @property
    def columns(self) -> list[int]: ...

    def edits(
        self, cells: pa.Table, labels: LabelMatrix, changed: LabelMatrix, rows: Ints
    ) -> Iterator[Edit]:
        """What gives these rows of the cells their labels, of which some have changed."""

    def keeping(self, keep: Bools) -> "LabelLayout": ...


class FoundLabels(NamedTuple):
    layout: LabelLayout
    names: list[str]
    known: LabelMatrix
    unknown: LabelMatrix
    unknown_text: str = ""  # the commonest way to write an unknown label
    note: str = ""
    class_count: int | None = None
    titles: tuple[str, ...] = ()
    source: str = ""  # for the report: what said which columns they are
    xml: LabelXml | None = None
    # What the whole file shows and some of its rows might not, as --label-value would say it.
    label_value: tuple[str, ...] = ()


@dataclass(frozen=True)
class LabelColumns:
    columns: list[int]
    notations: list[tuple[str, str]]  # for each, how it writes 0 and 1

    def edits(
        self, cells: pa.Table, labels: LabelMatrix, changed: LabelMatrix, rows: Ints
    ) -> Iterator[Edit]:
        for label in np.flatnonzero(changed.counts):
            column, where = self.columns[label], changed.rows_with(label)
            both = _typed(self.notations[label], cells.schema[column].type)
            yield Edit(column, where, both.take(labels.has(where, np.array(label)).astype(np.int8)))

    def keeping(self, keep: Bools) -> "LabelColumns":
        columns, notations = (
            list(compress(values, keep)) for values in (self.columns, self.notations)
        )
        return replace(self, columns=columns, notations=notations)  # type: ignore[arg-type]


def read_label_columns(
    table: Table, columns: list[int], given: Mapping[str, int], is_ours: bool
) -> FoundLabels:
    """In a table that we wrote, a blank is unknown unless it is `given` a meaning."""
    positive, unknown, notations = [], [], []
    unknown_texts: Counter[str] = Counter()
    blank_is_no = "" not in given and not is_ours and _marks_only_yes(table, columns, given)
    if blank_is_no:
        given = {**given, "": 0}
    for column in columns:
        texts, of_row = distinct(table[column])
        own = {**_by_class_names(table.columns[column]), **given}
        meanings = [meaning_of(text, own) for text in texts]
        if None in meanings:
            wrong = meanings.index(None)
            message = not_a_label_value(table.names[column], texts[wrong])
            raise table.error(message, int(np.argmax(of_row == wrong)))
        values = np.array(meanings, np.int8)[of_row]
        positive.append(np.flatnonzero(values == 1))
        unknown.append(np.flatnonzero(values == UNKNOWN))
        counts = Counter(dict(zip(texts, np.bincount(of_row).tolist(), strict=True)))
        notations.append((counts, own))
        unknown_texts.update({t: n for t, n in counts.items() if meaning_of(t, own) == UNKNOWN})
    everywhere: Counter[str] = Counter()
    for counts, _ in notations:
        everywhere.update(counts)
    return FoundLabels(
        LabelColumns(columns, [zero_and_one(counts, everywhere, own) for counts, own in notations]),
        [table.names[column] for column in columns],
        _by_column(positive, len(table)),
        _by_column(unknown, len(table)),
        max(unknown_texts, key=unknown_texts.__getitem__, default=""),
        note="where a blank is 0" if blank_is_no else "",
        label_value=("=0",) if blank_is_no else (),
    )


def _by_class_names(column: Column) -> dict[str, int]:
    """Hugging Face stores a class's place among its names, and -1 where it is not known."""
    if not column.class_names:
        return {}
    is_inverted = yes_comes_first(column.name, column.class_names)
    return {"0": int(is_inverted), "1": int(not is_inverted), "-1": UNKNOWN}


def _marks_only_yes(table: Table, columns: list[int], given: Mapping[str, int]) -> bool:
    """As people fill in a spreadsheet: a mark or a blank, and never a 0."""
    texts: set[str] = set()
    for column in columns:
        texts |= set(map(str.strip, distinct(table[column])[0]))
        if any(meaning_of(text, given) == 0 for text in texts):
            return False
    return "" in texts and any(meaning_of(text, given) == 1 for text in texts)


def not_a_label_value(label: str, text: str) -> Message:
    template = (
        "label {label} is {value}, not 0 or 1, true or false, yes or no, or blank; say what that "
        "means with {--label-value} {zero}, {--label-value} {one} or {--label-value} {unknown}"
    )
    if re.fullmatch(r"\d+([.,]\d+)?", plain_value(text)):
        template += "; or cut all numbers at a level, as in "
        template += "{--label-value:>=0.5=1} {--label-value:<0.5=0}"
    zero, one, unknown = (quoted(f"{plain_value(text)}={meaning}") for meaning in "01?")
    values = {"label": quoted(label), "value": quoted(text.strip())}
    return Message("label_value", template, zero=zero, one=one, unknown=unknown, **values)


def zero_and_one(
    column: Counter[str], others: Counter[str], given: Mapping[str, int]
) -> tuple[str, str]:
    """How to write 0 and 1: as the column does, or to match what it has, or as the file does."""

    def commonest(counts: Counter[str], meaning: int) -> str | None:
        texts = [text for text, _ in counts.most_common() if meaning_of(text, given) == meaning]
        # A value that needs no --label-value comes first: 0 before a blank that stands for it.
        return min(texts, key=lambda text: meaning_of(text, {}) != meaning, default=None)

    found = [commonest(column, 0), commonest(column, 1)]
    usual = [commonest(others, 0), commonest(others, 1)]
    pairs = [*_PAIRS, *(pair[::-1] for pair in _PAIRS)]
    fitting = (pair for pair in pairs if [meaning_of(text, given) for text in pair] == [0, 1])
    known = [pair for pair in (usual, *fitting, *_PAIRS) if None not in pair]
    no, yes = next((pair for pair in known if pair[0] == found[0] or pair[1] == found[1]), known[0])
    return str(no if found[0] is None else found[0]), str(yes if found[1] is None else found[1])


def _typed(notations: tuple[str, str], type_: pa.DataType) -> Cells:
    plain = decoded(pa.nulls(0, type_)).type
    if plain == pa.null():
        return pa.array([0, 1])
    if plain == pa.bool_():
        return pa.array([plain_value(text) in ("1", "true", "yes") for text in notations])
    if is_number(plain):
        numbers = {"false": "0", "no": "0", "true": "1", "yes": "1"}
        texts = [numbers.get(plain_value(text), plain_value(text)) or None for text in notations]
        return pa.array(texts, pa.string()).cast(pa.float64()).cast(plain).cast(type_)
    return from_texts(notations).cast(type_)


def _by_column(rows: list[Ints], count: int) -> LabelMatrix:
    label = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    return LabelMatrix.from_pairs(np.concatenate(rows), label, (count, len(rows)))
