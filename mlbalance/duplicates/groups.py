"""Rows numbered by their group, from 0, and how groups are joined."""

import numpy as np
import scipy

from mlbalance.core.arrays import Bools, Ints
from mlbalance.duplicates.hashes import Hashes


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


def with_duplicates(groups: Ints | None, duplicates: Ints) -> Ints:
    """Groups in which both the given groups and the duplicates stay whole."""
    if groups is None:
        return duplicates
    return connected(groups, np.array([np.arange(len(groups)), first_rows(duplicates)[duplicates]]))


def in_earlier_part(groups: Ints, part: Ints) -> Bools:
    """The rows that have a duplicate in a part with a lower number."""
    earliest = np.full(int(groups.max()) + 1, part.max())
    np.minimum.at(earliest, groups, part)
    return np.asarray(earliest[groups] < part)
