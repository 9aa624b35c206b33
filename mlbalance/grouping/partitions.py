"""Rows numbered by their group, from 0, and how groups are joined."""

import numpy as np
import scipy

from mlbalance.core.arrays import Bools, Ints
from mlbalance.grouping.hashes import Hashes

COMMON_SHARE, COMMON_ROWS = 0.01, 10


def numbered(keys: Hashes | Ints) -> Ints:
    """Equal keys get the same number, in the order in which they first appear."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def repeated_rows(keys: Hashes | Ints) -> int:
    """How many rows have the key of an earlier one."""
    return int(np.count_nonzero(np.diff(np.sort(keys)) == 0))


def first_rows(groups: Ints) -> Ints:
    return np.unique(groups, return_index=True)[1]


def connected(groups: Ints, pairs: Ints) -> Ints:
    """The groups, merged wherever one of these pairs of rows joins two."""
    count = int(groups.max()) + 1
    graph = scipy.sparse.coo_array(
        (np.ones(pairs.shape[1], bool), tuple(groups[pairs])), (count, count)
    )
    return numbered(scipy.sparse.csgraph.connected_components(graph, directed=False)[1][groups])


def lie_within(fine: Ints, coarse: Ints) -> bool:
    """Whether each of the first groups is a part of one of the second."""
    of_fine = np.empty(int(fine.max()) + 1, coarse.dtype)
    of_fine[fine] = coarse
    return np.array_equal(of_fine[fine], coarse)


def joined(groups: Ints, others: Ints) -> Ints:
    """Groups in which those of both kinds stay whole."""
    for coarse, fine in (groups, others), (others, groups):
        if lie_within(fine, coarse):
            return coarse
    return connected(groups, np.array([np.arange(len(groups)), first_rows(others)[others]]))


def split_by(groups: Ints, others: Ints) -> Ints:
    """Groups of the rows that agree in both numbers."""
    return numbered(groups.astype(np.int64) * len(groups) + numbered(others))


def with_lone_rows(groups: Ints, alone: Bools) -> Ints:
    """The marked rows leave their groups, each for one of its own."""
    if not alone.any():
        return groups
    return numbered(np.where(alone, -1 - np.arange(len(groups)), groups))


def most_uncommon(rows: int) -> float:
    """A value that more rows have is common. New data will have it too, so it is no leak."""
    return max(COMMON_SHARE * rows, COMMON_ROWS)


def are_common(groups: Ints) -> Bools:
    return np.asarray(np.bincount(groups)[groups] > most_uncommon(len(groups)))


def in_earlier_part(groups: Ints, part: Ints) -> Bools:
    """The rows that share their group with a row of a part with a lower number."""
    earliest = np.full(int(groups.max()) + 1, part.max())
    np.minimum.at(earliest, groups, part)
    return np.asarray(earliest[groups] < part)
