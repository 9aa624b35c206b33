"""Rows with their true distances, which alone decide among a search's candidates."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlbalance.core.arrays import (
    NO_ROW,
    Bools,
    Floats,
    Ints,
    Matrix,
    blocks,
    cells_per_row,
    positions_within,
)
from mlbalance.neighbors.metric import Metric
from mlbalance.neighbors.sketch import Sketch

NO_NEIGHBOR = np.int32(NO_ROW)


class Space:
    def __init__(self, metric: Metric, points: Matrix) -> None:
        self.metric, self.points = metric, points

    @cached_property
    def sketch(self) -> Sketch:
        return Sketch(self.metric, self.points, np.float32)

    @cached_property
    def fine_sketch(self) -> Sketch:
        return Sketch(self.metric, self.points, np.float64)

    def squared(self, first: Ints, second: Ints) -> Floats:
        """The squared distance within each pair of rows."""
        distances = np.empty(len(first))
        for block in blocks(len(first), cells_per_row(self.points)):
            pair = self.points[first[block]], self.points[second[block]]
            distances[block] = self.metric.squared(*pair)
        return distances

    def rank(
        self, k: int, queries: Ints, query: Ints, reference: Ints, distance: Floats | None = None
    ) -> Ints:
        """Pick the k nearest of the candidate pairs (queries[query], reference)."""
        other = (queries[query] != reference) & (reference != NO_ROW)
        query, reference = query[other], reference[other]
        true = self.squared(queries[query], reference) if distance is None else distance[other]
        order = in_order(query, true, reference)
        return first_of_each(k, len(queries), query[order], reference[order])

    def rank_estimates(
        self, k: int, queries: Ints, query: Ints, reference: Ints, estimate: Floats, sketch: Sketch
    ) -> Ints:
        """The same, where only the pairs whose estimates are too close to tell are measured."""
        order = in_order(query, estimate, reference)
        order = order[queries[query[order]] != reference[order]]
        query, reference, estimate = query[order], reference[order], estimate[order]
        rivals_reach = sketch.widened(sketch.widened(estimate, queries[query]), queries[query])
        close = np.flatnonzero((query[1:] == query[:-1]) & (estimate[1:] <= rivals_reach[:-1]))
        close = np.union1d(close, close + 1)
        true = self.squared(queries[query[close]], reference[close])
        reference[close] = reference[close[in_order(query[close], true, reference[close])]]
        return first_of_each(k, len(queries), query, reference)

    def best_of(self, k: int, queries: Ints, candidates: Ints) -> Ints:
        """The same, from a line of candidates for each query."""
        query = np.repeat(np.arange(len(queries)), candidates.shape[1])
        return self.rank(k, queries, query, candidates.ravel())

    def without_surplus(self, rows: Ints, wanted: int) -> Ints:
        """Drop all but the first `wanted` of each set of twins: the rest lose every tie."""
        _, first, group, sizes = np.unique(
            self._hashes[rows], return_index=True, return_inverse=True, return_counts=True
        )
        crowded = np.flatnonzero(sizes[group] > wanted)
        if not len(crowded):
            return rows
        twins = crowded[self._are_twins(rows[crowded], rows[first[group[crowded]]])]
        twins = twins[np.argsort(group[twins], kind="stable")]
        return np.delete(rows, twins[positions_within(np.bincount(group[twins])) >= wanted])

    def _are_twins(self, first: Ints, second: Ints) -> Bools:
        """Twins differ only where each has a nominal value of its own, such as an identifier."""
        differing = np.empty(len(first), np.int64)
        for block in blocks(len(first), cells_per_row(self.points)):
            differing[block] = (self.points[first[block]] != self.points[second[block]]).sum(axis=1)
        private = self.sketch.private
        return np.asarray(
            (first == second) | (differing == private[first]) & (differing == private[second])
        )

    @cached_property
    def _hashes(self) -> Floats:
        """One number for each row, the same for twins and seldom for others."""
        sketch = self.sketch
        weights = np.sin(np.arange(1.0, sketch.dense.shape[1] + 1))
        hashes: Floats = np.einsum("ij,j->i", sketch.dense, weights) + sketch.sparse_norms
        if sketch.sparse is not None:
            hashes += sketch.sparse @ np.cos(np.arange(1.0, sketch.sparse.shape[1] + 1))
        return hashes


def in_order(query: Ints, distance: Floats, reference: Ints) -> Ints:
    """By query, then by distance, then by row. One key sorts far faster than `lexsort`'s three."""
    keys = query, np.unique(distance, return_inverse=True)[1], reference
    return np.argsort(np.ravel_multi_index(keys, [int(key.max(initial=0)) + 1 for key in keys]))


def first_of_each(
    k: int, queries: int, query: Ints, values: NDArray[Any], pad: np.generic = NO_NEIGHBOR
) -> NDArray[Any]:
    """A line with each query's first k values. The pairs are in the order of their queries."""
    rank = positions_within(np.bincount(query))
    found = np.full((queries, k), pad)
    found[query[rank < k], rank[rank < k]] = values[rank < k]
    return found
