"""What an output's format cannot hold: refused, warned of, or left to its record."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from mlbalance.core.arrays import Bools
from mlbalance.core.messages import Message, listed, quoted
from mlbalance.core.scores import are_positions
from mlbalance.data.dataset import Dataset


def refuse_weights(data: Dataset, format: str) -> None:
    if data.weights is None or (data.weights == 1).all():
        return
    template = (
        "{format} has no place for the rows' weights; write another format. To leave them out, "
        "convert from a table, with {--column-type} {spec}"
    )
    spec = quoted(f"{data.schema.weight_column or 'weight'}=passthrough")
    raise data.error(Message("weights_lost", template, format=format, spec=spec))


def hierarchy_lost(data: Dataset, format: str) -> Iterator[Message]:
    """For an output that gets no label XML."""
    if data.schema.is_hierarchical:
        template = "{format} has no label XML, and so no hierarchy; write ARFF to keep it"
        yield Message("hierarchy_lost", template, format=format)


def labels_without_rows(data: Dataset, holder: str) -> Iterator[Message]:
    if len(empty := np.flatnonzero(data.labels.counts == 0)):
        yield Message(
            "empty_labels_lost",
            "{holder} cannot name a label that no row has, so the file lacks {names}",
            holder=holder,
            names=listed([data.label_names[label] for label in empty]),
        )


def labels_renumbered(keep: Bools) -> Iterator[Message]:
    """For a file in which a label's only name is its position, when some are removed."""
    if keep[(first := int(np.argmin(keep))) :].any():
        yield Message(
            "labels_renumbered",
            "this file numbers its labels without gaps, so those after {first} move down; "
            "remove the same labels from any list of their names, or write another format",
            first=first,
        )


def distinct_feature_names(
    data: Dataset,
    names: list[str],
    label_names: list[str],
    alternatives: Callable[[str], Iterable[str]],
) -> tuple[list[str], list[str]]:
    """A tag may be named like a column, and unnamed features and labels both count from 0.

    A feature whose name is taken gets the first of its `alternatives` that is free, and a note.
    """
    if repeated := [name for name, count in Counter(label_names).items() if count > 1]:
        raise data.error(f"several labels are named {listed(repeated)}; give each its own name")
    used, reserved, found = set(label_names), set(names), []
    for name in names:
        if name in used:
            name = next(
                new for new in alternatives(name) if new not in used and new not in reserved
            )
        used.add(name)
        found.append(name)
    renamed = [new for old, new in zip(names, found, strict=True) if new != old]
    # An array's columns are named by their places, and nobody misses those names.
    if not renamed or are_positions(names):
        return found, []
    return found, [f"Renamed, as a label or another feature has the name: {listed(renamed)}."]


def refuse_stray_bytes(data: Dataset) -> None:
    """ARFF lets bytes that are not UTF-8 pass through, but only into ARFF."""
    texts = [data.feature_names, data.label_names, *data.categories.values(), *data.texts.values()]
    for text in (text for group in texts for text in group if isinstance(text, str)):
        if not text.isascii() and re.search("[\udc80-\udcff]", text):
            template = "{text} is not UTF-8 text; give the input's {--encoding}, such as cp1252"
            raise data.error(Message("wrong_encoding", template, text=quoted(text)))


def refuse_unknown(data: Dataset, format: str) -> None:
    """For a format that lists only the labels that a row has."""
    if len(incomplete := np.flatnonzero(data.unknown.sizes)):
        template = (
            "label {name} is unknown, which {format} would turn into 0; "
            "say what it means with {--label-value}, or write another format"
        )
        name = quoted(data.label_names[data.unknown[incomplete[:1]].label[0]])
        raise data.error(
            Message("unknown_label", template, name=name, format=format), incomplete[0]
        )
