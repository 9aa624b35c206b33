"""What a resampler says of its result: warnings, each with a remedy, and notes, which need none."""

from collections.abc import Iterator

import numpy as np

from mlbalance.core.arrays import NO_ROW
from mlbalance.core.measures import ROUNDING
from mlbalance.core.messages import Message, counted, listed, located, quoted
from mlbalance.data.dataset import Dataset
from mlbalance.data.resampling import Resampling

MOST_GROWTH = 3
MOST_COPIES = 0.25
MANY_UNKNOWN = 0.1  # of the rows


def result_warnings(resampling: Resampling, flags: set[str]) -> Iterator[Message]:
    data = resampling.data
    before, after = data.measures, resampling.measures
    milder = "raise {--threshold}" if "--threshold" in flags else "lower {--percentage}"
    yield from _unknown_labels(data)
    if not resampling.added and not resampling.removed:
        yield Message(
            "nothing_changed",
            "nothing changed: the method found no row to add or remove; "
            "try other options or another method",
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
            "keep one with {--min-rows:1}",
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


def _unknown_labels(data: Dataset) -> Iterator[Message]:
    if (rows := len(data) - len(data.complete)) >= MANY_UNKNOWN * len(data):
        template = (
            "{rows:,} of the {total:,} rows ({share:.0%}) have an unknown label, so no resampler "
            "uses or removes them; if {text} means no, add {--label-value} {value}"
        )
        text = data.schema.unknown_text.strip()
        values = {"text": quoted(text) if text else "a blank", "value": quoted(f"{text}=0")}
        counts = {"rows": rows, "total": len(data), "share": rows / len(data)}
        yield located(data.origin, Message("unknown_labels", template, **counts, **values))


def result_notes(resampling: Resampling, flags: set[str]) -> Iterator[Message]:
    if (growth := len(resampling) / len(resampling.data)) > MOST_GROWTH:
        template = (
            "The output is {growth:.1f} times the size of the input. "
            "{--percentage:100} at most doubles the rows."
        )
        yield Message("large_growth", template, growth=growth)
    copies = int(np.count_nonzero(resampling.partner == NO_ROW)) if resampling.interpolator else 0
    if "-k" in flags and copies > MOST_COPIES * resampling.added:
        template = (
            "{copies:,} of the {added:,} new rows are plain copies, as their sources "
            "have no neighbour with the same labels."
        )
        yield Message("many_copies", template, copies=copies, added=resampling.added)


def shortfall_warnings(added: int, allowed: int, reason: str) -> tuple[Message, ...]:
    """For a method that was asked for a percentage of new rows, and made fewer."""
    template = "only {added:,} of the {allowed:,} rows that {--percentage} allows were added: "
    message = Message("below_percentage", template + reason, added=added, allowed=allowed)
    return (message,) if 0 < added < allowed else ()
