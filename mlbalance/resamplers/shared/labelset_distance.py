"""How far each row's labelset lies from its neighbours'. Two empty labelsets are 0 apart."""

import numpy as np

from mlbalance.core.arrays import Floats, Ints, blocks
from mlbalance.core.labels import LabelMatrix


def adjusted_hamming(labels: LabelMatrix, rows: Ints, neighbors: Ints) -> Floats:
    """|A xor B| / (|A| + |B|)"""
    differing, shared = _compare(labels, rows, neighbors)
    return differing / np.maximum(differing + 2 * shared, 1)


def jaccard(labels: LabelMatrix, rows: Ints, neighbors: Ints) -> Floats:
    """|A xor B| / |A or B|"""
    differing, shared = _compare(labels, rows, neighbors)
    return differing / np.maximum(differing + shared, 1)


def _compare(labels: LabelMatrix, rows: Ints, neighbors: Ints) -> tuple[Floats, Floats]:
    """How many labels each row and neighbour differ on, and how many they share."""
    shared = np.zeros(neighbors.shape)
    for part in blocks(len(rows), neighbors.shape[1] * (len(labels.label) // len(labels) + 1)):
        of_rows = labels[rows[part]]
        for place, others in enumerate(neighbors[part].T):
            shared[part, place] = np.bincount(
                of_rows.row, labels.has(others[of_rows.row], of_rows.label), len(of_rows)
            )
    return labels.sizes[rows, None] + labels.sizes[neighbors] - 2 * shared, shared
