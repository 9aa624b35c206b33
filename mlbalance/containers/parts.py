"""What every kind of container is turned into, and what it is made from on the way back."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mlbalance.core.arrays import NO_ROW, Ints, Matrix, Texts
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.resampling import Resampling

if TYPE_CHECKING:
    from mlbalance.columns.column import Column


@dataclass(frozen=True, eq=False)
class Features:
    values: Matrix
    names: list[str]
    kinds: Ints
    categories: dict[str, list[str]] = field(default_factory=dict)
    texts: dict[int, Texts] = field(default_factory=dict)
    integer_names: bool = False
    embeddings: tuple[tuple[str, range], ...] = ()
    originals: list["Column"] = field(default_factory=list)
    has_names: bool = True  # an array's columns have only their positions
    declared: Collection[int] = ()  # those that the caller made categories, whatever they hold


class Labels(NamedTuple):
    known: LabelMatrix
    unknown: LabelMatrix
    names: list[str]
    class_count: int | None = None
    are_tags: bool = False


class SyntheticRows(NamedTuple):
    """The output's rows whose features are new."""

    places: Ints  # in the output
    source: Ints
    partner: Ints
    values: Matrix

    @classmethod
    def of(cls, resampling: Resampling) -> "SyntheticRows":
        new = np.flatnonzero(resampling.partner != NO_ROW)
        values = resampling.all_features()[new] if len(new) else np.empty((0, 0))
        return cls(
            len(resampling.kept) + new, resampling.source[new], resampling.partner[new], values
        )
