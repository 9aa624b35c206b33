"""Warnings of cells that were read as typed, but were probably meant otherwise."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

import numpy as np

from mlbalance.columns.cells import matches
from mlbalance.core.arrays import to_dense
from mlbalance.core.dataset import Dataset
from mlbalance.core.messages import Message, listed, located, quoted
from mlbalance.formats.tables.table import Table

_OPENS_ONLY = re.compile(r"[(\[{][^()\[\]{}]+$")
_CLOSES_ONLY = re.compile(r"^[^()\[\]{}]+[)\]}]")


def similar_values(table: Table, name: str, values: Iterable[str]) -> Iterator[Message]:
    """Tags or categories that differ only in case, a final full stop, or their Unicode spelling."""
    seen: dict[str, str] = {}
    for value in values:
        folded = unicodedata.normalize("NFKC", value).casefold().removesuffix(".")
        if (other := seen.setdefault(folded, value)) != value and len(folded) > 1:
            template = (
                "column {column} has both {first} and {second}, which count as different; "
                "if they are one, spell them alike"
            )
            look_alike = len({unicodedata.normalize("NFC", text) for text in (other, value)}) == 1
            show = ascii if look_alike else quoted
            names = {"column": quoted(name), "first": show(other), "second": show(value)}
            yield located(table.origin, Message("similar_values", template, **names))
            return


def tags_split_wrongly(table: Table, name: str, tags: list[str]) -> Iterator[Message]:
    """As where the comma in "Neoplasms (benign, malignant)" was taken for a separator."""
    opened = next((tag for tag in tags if _OPENS_ONLY.search(tag)), None)
    if opened and any(map(_CLOSES_ONLY.search, tags)):
        template = (
            "{tag} in column {column} looks like part of a tag; "
            "give the {--tag-separator}, or write each cell as a JSON list"
        )
        values = {"tag": quoted(opened, 40), "column": quoted(name)}
        yield located(table.origin, Message("tag_cut", template, **values))


def labels_repeated(data: Dataset) -> Iterator[Message]:
    """Some tables have their tags as 0/1 columns too."""
    label_of = {name: label for label, name in enumerate(data.label_names)}
    copies = [
        name
        for feature, name in enumerate(data.feature_names)
        if name in label_of
        and len(rows := np.flatnonzero(to_dense(data.X[:, [feature]])))
        and np.array_equal(rows, data.labels.rows_with(label_of[name]))
    ]
    if copies:
        template = (
            "the features {names} repeat the labels of those names, which gives a classifier the "
            "answer, and a new row's may not agree with its tags; remove those columns"
        )
        yield located(data.origin, Message("labels_repeated", template, names=listed(copies)))


def row_of_totals(table: Table) -> Iterator[Message]:
    """As a spreadsheet has below its rows."""
    if table.header_line:
        says_so = matches(table.cells(0), r"^ *((grand )?totals?|sum):? *$")
        if says_so[-1] and says_so.sum() == 1:
            text = "this looks like a row of totals, but counts as data; remove it"
            yield table.at(table.rows - 1, Message("row_of_totals", text))
