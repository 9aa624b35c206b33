"""What every kind of container is read into, and what it is given to make its new rows."""

from typing import NamedTuple

import numpy as np

from mlbalance.core.arrays import Bools, Ints, Matrix
from mlbalance.core.labels import LabelMatrix


class Labels(NamedTuple):
    known: LabelMatrix
    unknown: LabelMatrix
    names: list[str]
    class_count: int | None = None
    are_tags: bool = False


class SyntheticRows(NamedTuple):
    """The output's rows whose features are new."""

    origins: Ints  # of all the output's rows
    places: Ints  # of these in the output
    source: Ints
    partner: Ints
    values: Matrix


class NewLabels(NamedTuple):
    """The labels of the rows that follow the kept ones."""

    kept: Ints
    source: Ints
    labels: LabelMatrix
    differs: Bools  # from the source's
    names: list[str]

    @property
    def origins(self) -> Ints:
        return np.append(self.kept, self.source)
