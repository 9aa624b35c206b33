"""Warnings about results that are valid but easy to regret. One for each kind, with a remedy."""

import re
from collections.abc import Iterator

import numpy as np

from mlbalance.core.arrays import NO_ROW, Bools, Floats, blocks, to_dense
from mlbalance.core.dataset import Dataset
from mlbalance.core.measures import ROUNDING
from mlbalance.core.messages import Message, counted, listed
from mlbalance.core.resampling import Resampling
from mlbalance.core.schema import Kind

MOST_GROWTH = 3
MOST_COPIES = 0.25
BALANCED_MEAN_IR = 1.5
FEWEST_FOR_IDENTIFIER = 8

_IDENTIFIER_NAME = re.compile(r"(?i:(^|[^a-z])(id|index|key|identifier)$)|[a-z](Id|ID)$")


def result_warnings(resampling: Resampling, effect: str, flags: set[str]) -> Iterator[Message]:
    data = resampling.data
    before, after = data.measures, resampling.measures
    milder = "raise {--threshold}" if "--threshold" in flags else "lower {--percentage}"
    if not resampling.added and not resampling.removed:
        yield Message(
            "nothing_changed",
            "nothing changed: the method found no row to add or remove; "
            "try other options or another method",
        )
    if after.instances > MOST_GROWTH * before.instances:
        yield Message(
            "large_growth",
            "the output is {growth:.1f} times the size of the input; "
            "limit it with {--percentage} (100 at most doubles the rows)",
            growth=after.instances / before.instances,
        )
    if 2 * after.instances < before.instances:
        yield Message(
            "most_rows_removed",
            "{share:.0%} of the rows were removed; to keep more, " + milder,
            share=resampling.removed / before.instances,
        )
    if len(lost := np.flatnonzero((before.counts > 0) & (after.counts == 0))):
        yield Message(
            "labels_lost",
            "{labels} lost the last positive row, and MeanIR now leaves {them} out: {names}; "
            + milder
            + ", or oversample instead",
            labels=counted(len(lost), "label"),
            them="it" if len(lost) == 1 else "them",
            names=listed([data.label_names[label] for label in lost]),
        )
    if after.mean_ir > before.mean_ir * (1 + ROUNDING):
        yield Message(
            "mean_ir_rose",
            "MeanIR rose from {before:.3f} to {after:.3f}; try another method, "
            "or check with `mlbalance evaluate` that this one helps",
            before=before.mean_ir,
            after=after.mean_ir,
        )
    copies = np.count_nonzero(resampling.partner == NO_ROW) if resampling.interpolator else 0
    if "-k" in flags and copies > MOST_COPIES * resampling.added:
        yield Message(
            "many_copies",
            "{copies:,} of the {added:,} new rows are plain copies, as their sources "
            "have no neighbour with the same labels; mlsol finds a partner for every source",
            copies=copies,
            added=resampling.added,
        )
    if effect == "removes" and before.mean_ir < BALANCED_MEAN_IR:
        yield Message(
            "already_balanced",
            "the input is already well balanced (MeanIR {mean_ir:.2f}), so undersampling "
            "mostly loses information; consider using it as it is",
            mean_ir=before.mean_ir,
        )


def shortfall_warnings(added: int, allowed: int, reason: str) -> tuple[Message, ...]:
    """For a method that was asked for a percentage of new rows, and made fewer."""
    template = "only {added:,} of the {allowed:,} rows that {--percentage} allows were added: "
    message = Message("below_percentage", template + reason, added=added, allowed=allowed)
    return (message,) if 0 < added < allowed else ()


def identifier_warnings(data: Dataset) -> Iterator[Message]:
    if names := likely_identifiers(data):
        yield Message(
            "identifier",
            "{names} looks like an identifier, with a different value in every row; "
            "keep it out of the distances with {--ignore}",
            names=listed(names),
        )


def identifier_notes(data: Dataset) -> Iterator[Message]:
    if names := likely_identifiers(data):
        template = (
            "{names} looks like an identifier. It differs in every row, and so hides any "
            "duplicates; leave it out with {--ignore}."
        )
        yield Message("identifier_compared", template, names=listed(names))


def likely_identifiers(data: Dataset) -> list[str]:
    """Of the compared features."""
    if len(data) < FEWEST_FOR_IDENTIFIER:
        return []
    # A look at the first rows rules out nearly every column, at little cost.
    head = to_dense(data.X[:FEWEST_FOR_IDENTIFIER])
    suspects = np.flatnonzero(_whole_and_distinct(head) & (data.kinds != Kind.PASSTHROUGH))
    names = []
    for part in blocks(len(suspects), len(data)):
        values = to_dense(data.X[:, suspects[part]])
        for index in np.flatnonzero(_whole_and_distinct(values)):
            feature = suspects[part][index]
            column, name = values[:, index], data.feature_names[feature]
            numbers_the_rows = np.ptp(column) < 2 * len(data) or (np.diff(column) > 0).all()
            nominal = data.kinds[feature] == Kind.NOMINAL
            if nominal or numbers_the_rows or _IDENTIFIER_NAME.search(name):
                names.append(name)
    return names


def _whole_and_distinct(values: Floats) -> Bools:
    ordered = np.sort(values, axis=0)
    whole = np.isfinite(values) & (values == np.rint(values))
    return np.asarray(whole.all(axis=0) & (ordered[1:] != ordered[:-1]).all(axis=0))
