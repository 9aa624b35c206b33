"""REMEDIAL: Charte, Rivera, del Jesus and Herrera, HAIS 2015."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from mlbalance.core.arrays import NO_ROW
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.measures import ROUNDING, scumble_of_each
from mlbalance.core.messages import Message, listed
from mlbalance.core.parameters import one_of, parameter
from mlbalance.data.dataset import Dataset
from mlbalance.data.resampling import Resampling
from mlbalance.resamplers.base import Deterministic, documented


@documented
@dataclass(kw_only=True, eq=False)
class REMEDIAL(Deterministic):
    """Split rows that join rare and common labels into two (REMEDIAL).

    A row whose SCUMBLE is above the data set's becomes one row with its minority labels and one
    with the rest. Label counts do not change, but another method can then treat them apart.

    Examples
    --------
    >>> import mlbalance
    >>> mlbalance.REMEDIAL().fit_resample(None, [["sea"], ["sea"], ["sea", "sun"]])[1]
    [['sea'], ['sea'], ['sun'], ['sea']]
    """

    _effect = "splits"

    one_sided: str = parameter(
        "keep",
        one_of("keep", "split"),
        "Keep a row whole if one half would have no label, or split it as published.",
    )

    def _choose(self, data: Dataset) -> Resampling:
        measures = data.measures
        scumble = scumble_of_each(data.labels, measures.irlbl)
        rows = data.complete[scumble[data.complete] > measures.scumble + ROUNDING]
        two_sided = data.labels.any_of(measures.minority) & data.labels.any_of(~measures.minority)
        if self.one_sided == "keep":
            rows = rows[two_sided[rows]]
        source = np.repeat(rows, 2)
        twice = data.labels[source]
        halves = twice.keeping(measures.minority[twice.label] == (twice.row % 2 == 0))
        resampling = Resampling(
            data,
            kept=np.delete(np.arange(len(data)), rows),
            source=source,
            partner=np.full_like(source, NO_ROW),
            labelset=np.arange(len(source)),
            labelsets=halves,
        )
        return replace(resampling, facts=tuple(_notes(resampling, halves)))


def _notes(resampling: Resampling, halves: LabelMatrix) -> Iterator[Message]:
    if empty := int(np.count_nonzero(halves.sizes == 0)):
        yield Message("empty_halves", "New rows with no label: {rows:,}.", rows=empty)
    data = resampling.data
    raised = np.flatnonzero(data.schema.with_ancestors(halves).counts > halves.counts)
    if len(raised):
        template = "Both halves of a row keep their labels' ancestors, so these rose: {names}."
        names = listed([data.label_names[label] for label in raised])
        yield Message("ancestors_raised", template, names=names)
