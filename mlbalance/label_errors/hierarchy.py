"""What a declared hierarchy says of the suspects: one mistake is listed once."""

import numpy as np

from mlbalance.core.arrays import Bools, Floats, Ints
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.schema import NO_PARENT, with_ancestors


def implied(labels: LabelMatrix, parents: Ints) -> LabelMatrix:
    """The cells that must be true, because the row has a label below them."""
    has_parent = parents[labels.label] != NO_PARENT
    row, parent = labels.row[has_parent], parents[labels.label[has_parent]]
    return with_ancestors(LabelMatrix.from_pairs(row, parent, labels.shape), parents)


def without_echoes(scores: Floats, given: Bools, parents: Ints) -> Floats:
    """Where a row lacks a parent and the labels below it, only one side keeps its score.

    A label below is listed if it accounts for most of the parent's chance, as adding it adds the
    parent too. Otherwise the parent seems missing for a reason of its own.
    """
    below = implied(LabelMatrix.identity(len(parents)), parents).transposed
    kept = scores.copy()
    for parent in np.flatnonzero(below.sizes):
        children = below.labels_of(parent)
        is_echo = 2 * scores[:, children].max(axis=1) > scores[:, parent]
        lacks_all = ~given[:, parent] & ~given[:, children].any(axis=1)
        kept[lacks_all & is_echo, parent] = 0
        kept[np.ix_(lacks_all & ~is_echo, children)] = 0
    return kept
