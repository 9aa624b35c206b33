"""An output's rows, a block at a time, so that no writer holds them all."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from mlbalance.core.arrays import NO_ROW, Bools, Ints, Matrix, blocks
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.progress import track
from mlbalance.data.resampling import Resampling


class RowBlock(NamedTuple):
    """Some kept rows, or some new rows."""

    resampling: Resampling
    origins: Ints  # the input row that each one is, or was made from
    new: Ints | None  # their numbers among the new rows

    @property
    def synthetic(self) -> Bools:
        """The rows whose features may differ from their origin's."""
        if self.new is None:
            return np.zeros(len(self.origins), bool)
        return np.not_equal(self.resampling.partner[self.new], NO_ROW)

    def features(self) -> Matrix:
        if self.new is None:
            return self.resampling.data.X[self.origins]
        return self.resampling.features(self.new)

    def labels(self) -> LabelMatrix:
        if self.new is None:
            return self.resampling.data.labels[self.origins]
        return self.resampling.labels(self.new)

    def unknown(self) -> LabelMatrix:
        unknown = self.resampling.data.unknown
        if self.new is None:
            return unknown[self.origins]
        return LabelMatrix.empty((len(self.new), unknown.width))


def row_blocks(resampling: Resampling, rows: int) -> Iterator[RowBlock]:
    """The kept rows and then the new ones, at most this many at a time."""
    kept, new = (blocks(count, 1, rows) for count in (len(resampling.kept), resampling.added))
    for number, part in enumerate(track([*kept, *new], "Writing", len(kept) + len(new))):
        if number < len(kept):
            yield RowBlock(resampling, resampling.kept[part], None)
        else:
            yield RowBlock(resampling, resampling.source[part], np.arange(part.start, part.stop))


def fresh_ids(ids: Sequence[str], sources: Ints) -> list[str]:
    """An unused id for each copy: the next numbers, or else its source's with a suffix."""
    if all(re.fullmatch("[0-9]{0,100}", id) for id in ids):
        first = max((int(id) for id in ids if id), default=0) + 1
        return list(map(str, range(first, first + len(sources))))
    taken, numbers = set(ids), count(1)
    return [
        next(id for number in numbers if (id := f"{ids[source]}_copy{number}") not in taken)
        for source in sources.tolist()
    ]
