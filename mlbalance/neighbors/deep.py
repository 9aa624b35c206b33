"""One deep search of a whole data set, which answers the searches among any part of its rows.

Cross-validation searches the same rows for every fold, inner fold and method. Where no feature is
rescaled, a pair's distance depends on that pair alone. So a row's neighbours within a fold are
those of its deep list that the fold has, and the other rows have no say in the result.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from mlbalance.core.arrays import NO_ROW, Floats, Ints, Matrix, blocks, positions_within
from mlbalance.neighbors.metric import Metric
from mlbalance.neighbors.space import Space, first_of_each, in_order

DEPTH = 80  # so that ten neighbours are left after an inner fold, and after ties
MOST_ROWS = 50_000  # whose lists take 50 MB
FAR = np.float64(np.inf)


class DeepLists:
    """Each distinct row, followed by its nearest others, with their squared distances."""

    def __init__(self, space: Space, keys: Floats, near: Ints) -> None:
        """The rows are in the order of their `row_keys`."""
        self.nominal, self.points, self.keys = space.metric.nominal, space.points, keys
        rows = np.arange(len(keys), dtype=np.int32)
        self.near = np.column_stack([rows, near])
        pairs = rows.repeat(self.near.shape[1]), self.near.ravel()
        self.squared = space.squared(*pairs).reshape(self.near.shape)

    def serves(self, metric: Metric, points: Matrix) -> bool:
        is_alike = type(points) is type(self.points)
        return is_alike and np.array_equal(metric.nominal, self.nominal) and is_unscaled(metric)

    def places_of(self, space: Space) -> Ints:
        """Rows are found by their values, so a copy is found too. A new row gets NO_ROW."""
        places = self.keys.searchsorted(row_keys(space.points)).clip(max=len(self.keys) - 1)
        differing = (space.points != self.points[places]).sum(axis=1)
        return np.where(differing == 0, places, NO_ROW)

    def are_deep_enough(self, k: int, among: Ints) -> bool:
        """Whether most lists will have k of these rows."""
        return DEPTH * min(len(among) / len(self.keys), 1) > 2 * k

    def nearest(self, places: Ints, k: int, queries: Ints, among: Ints) -> tuple[Ints, Floats]:
        """As a search finds them, with their squared distances. All these rows must have a place.

        Where a list runs out, the line is all NO_ROW.
        """
        # Several rows may share a place, and only the first of them can be neighbours.
        members = among[np.argsort(places[among], kind="stable")]
        sizes = np.bincount(places[among], minlength=len(self.keys))
        starts, sizes = np.cumsum(sizes) - sizes, np.minimum(sizes, k + 1).astype(np.int16)
        found, distances = np.empty((len(queries), k), np.int32), np.empty((len(queries), k))
        for block in blocks(len(queries), DEPTH):
            asked = queries[block]
            near, squared = self.near[places[asked]], self.squared[places[asked]]
            # One more than k are needed, as the query itself may be among them.
            enough = (sizes[near].cumsum(axis=1, dtype=np.int16) <= k).sum(axis=1)
            radius = squared[np.arange(len(asked)), np.minimum(enough, DEPTH)]
            radius[radius == squared[:, -1]] = -1  # rows beyond a list may tie with its last
            query, rank = np.nonzero(squared <= radius[:, None])
            copies = sizes[place := near[query, rank]].astype(int)
            reference = members[starts[place].repeat(copies) + positions_within(copies)]
            query, distance = query.repeat(copies), squared[query, rank].repeat(copies)
            order = in_order(query, distance, reference)
            order = order[asked[query[order]] != reference[order]]
            found[block] = first_of_each(k, len(asked), query[order], reference[order])
            distances[block] = first_of_each(k, len(asked), query[order], distance[order], FAR)
        return found, distances


def is_unscaled(metric: Metric) -> bool:
    return bool((metric.span == 1).all())


def row_keys(points: Matrix) -> Floats:
    """The same for equal rows. Where others share one, that costs only time."""
    weights = np.random.default_rng(0).random(points.shape[1])
    is_dense = isinstance(points, np.ndarray)
    return np.asarray(np.einsum("ij,j->i", points, weights) if is_dense else points @ weights)


in_use: ContextVar[DeepLists | None] = ContextVar("deep_lists", default=None)


@contextmanager
def using(lists: DeepLists | None) -> Iterator[None]:
    """Within the block, every exact search takes from these lists what it can."""
    token = in_use.set(lists)
    try:
        yield
    finally:
        in_use.reset(token)
