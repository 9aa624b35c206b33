"""Rules out, by their estimated distances, all but the few rows that can be a query's nearest.

A block of queries meets the rows one tile at a time, so that its estimates stay in the cache. Each
query keeps its best estimates so far, which set the limit that later rows must come under.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy

from mlbalance.core.arrays import (
    Bools,
    Floats,
    Ints,
    Sparse,
    blocks,
    positions_within,
    stored_rows,
    uneven_blocks,
)
from mlbalance.neighbors.sketch import Sketch

TILE_ROWS = 4096
SPARSE_COST = 4  # dense tiles are this many times longer, as a sparse one needs more memory
FIRST_TILE_ROWS = 1024  # enough to set the limits, and little is lost on a query that gives up
MOST_LAYERS = 32
MOST_HELD = 1 << 18  # pairs, or terms of a sparse product
PAIR_COST = 64  # a pair's estimate costs this many times more alone than in a matrix product
TIE_BREAK = 2.0**-30  # times a row's number: it orders equal whole estimates, and no others


class Pairs(NamedTuple):
    query: Ints  # a position in the block of queries
    reference: Ints
    estimate: Floats

    def where(self, kept: Bools) -> "Pairs":
        return Pairs(self.query[kept], self.reference[kept], self.estimate[kept])

    def followed_by(self, more: "Pairs") -> "Pairs":
        return Pairs(
            np.append(self.query, more.query),
            np.append(self.reference, more.reference),
            np.append(self.estimate, more.estimate),
        )

    def keys(self, exact: bool) -> Floats:
        """The estimates, with exact ones' ties broken."""
        return self.estimate + TIE_BREAK * self.reference if exact else self.estimate


class Tile:
    """Rows laid out so that a product gives their scores: estimates less the query's norm."""

    def __init__(self, sketch: Sketch, rows: Ints) -> None:
        self.rows, self.whole = rows, bool(sketch.whole[rows[0]])
        self.lowest_row = int(rows.min())
        self.least_sparse_norm = float(sketch.sparse_norms[rows].min())
        self.dense = np.empty((len(rows), sketch.dense.shape[1] + 1), sketch.dense.dtype)
        np.multiply(sketch.dense[rows], -2 * sketch.dense_weights, out=self.dense[:, :-1])
        self.dense[:, -1] = sketch.norms[rows]
        self.sparse = None
        if sketch.sparse is not None:
            cells = sketch.sparse[rows]
            cells.data *= -2 * sketch.sparse_weights[cells.indices]
            self.sparse = cells.T.tocsr()


def tiles_of(sketch: Sketch, rows: Ints) -> list[Tile]:
    """The rows in the order that lowers the limits soonest.

    Short sparse rows are near to most others, so they go first. Then whole rows keep their order,
    in which the later lose their ties, and the rest are shuffled, in case the data is sorted.
    """
    # A sparse tile needs a second block of scores, but also has an entry for every column.
    size = SPARSE_COST * TILE_ROWS
    if sketch.sparse is not None:
        size = max(TILE_ROWS, min(sketch.sparse.shape[1] // 8, 1 << 15))
    tiles = []
    for whole in (True, False):
        alike = rows[sketch.whole[rows] == whole]
        starts = [0] if len(alike) else []
        if len(alike) > TILE_ROWS:
            alike = alike if whole else np.random.default_rng(0).permutation(alike)
            alike = alike[np.argsort(sketch.sparse_norms[alike], kind="stable")]
            starts += range(FIRST_TILE_ROWS, len(alike), size)
        tiles += [
            Tile(sketch, alike[start:stop]) for start, stop in pairwise([*starts, len(alike)])
        ]
    return tiles


class Layers:
    """Each query's scores, stacked. One pass finds the least of each pile, and few need another."""

    def __init__(self, scores: Floats, wanted: int) -> None:
        count = int(np.clip(scores.shape[1] // (16 * wanted), 1, MOST_LAYERS))
        self.scores, self.width = scores, scores.shape[1] // count
        self.end = count * self.width
        self.stacked = scores[:, : self.end].reshape(len(scores), count, self.width)
        self.least = self.stacked.min(axis=1)

    def at_most(self, limits: Floats, most: int) -> Ints | None:
        """The flat places of the scores within their limits, or None if there are too many."""
        if len(piles := np.flatnonzero(_at_most(self.least, limits))) > most:
            return None
        query, pile = np.divmod(piles, self.width)
        hit, layer = np.nonzero(_at_most(self.stacked[query, :, pile], limits[query]))
        line = self.scores.shape[1]
        cells = query[hit] * line + layer * self.width + pile[hit]
        query, extra = np.nonzero(_at_most(self.scores[:, self.end :], limits))
        cells = np.append(cells, query * line + self.end + extra)
        return None if len(cells) > most else np.sort(cells)


class Scan:
    """One block of queries, which are either all whole or all not.

    Unless the scan is `patient`, a query gives up, and is marked `crowded`, once measuring its
    candidates would cost more than searching for it again.
    """

    def __init__(
        self, sketch: Sketch, tiles: list[Tile], queries: Ints, wanted: int, patient: bool
    ) -> None:
        self.sketch, self.queries, self.wanted, self.patient = sketch, queries, wanted, patient
        self.whole = bool(sketch.whole[queries[0]])
        self.tiles = sorted(tiles, key=lambda tile: tile.whole != self.whole)
        self.exact = self.whole and self.tiles[-1].whole  # estimates then rank as distances do
        self.searched = sum(len(tile.rows) for tile in tiles)
        self.best = np.full((len(queries), wanted), np.inf)  # the greatest is the last
        # For a query that gave up: a squared distance that holds its neighbours.
        self.reach = np.full(len(queries), np.nan)
        self._continue_with(np.arange(len(queries)))

    @property
    def crowded(self) -> Bools:
        return np.asarray(~np.isnan(self.reach))

    def candidates(self, scratch: Floats) -> Iterator[Pairs]:
        """Pairs that include the `wanted` nearest rows of each query that does not give up.

        `scratch` has two arrays, each with room for a tile's scores.
        """
        held = none = Pairs(np.empty(0, int), np.empty(0, int), np.empty(0))
        for tile in self.tiles:
            if len(held.query) > MOST_HELD:
                yield held
                held = none
            exact = self.whole and tile.whole
            self._remember(pairs := self._near(tile, scratch), exact)
            held = held.followed_by(pairs)
            if exact:
                held = held.where(held.keys(exact) <= self.best[held.query, -1])
            else:
                kth = self.best[self.active, -1]
                held = held.where(
                    held.estimate <= self._limits(kth, tile)[self.active.searchsorted(held.query)]
                )
                counts = np.bincount(held.query, minlength=len(self.queries))
                self._give_up(counts[self.active], kth)
            if self.crowded[self.active].any():
                held = held.where(~self.crowded[held.query])
                self._continue_with(np.flatnonzero(~self.crowded))
            if not len(self.active):
                break
        yield held

    def _give_up(self, counts: Ints, kth: Floats) -> None:
        """Searching a query's vicinity again costs little. Searching all rows costs two scans."""
        if not self.patient:
            reach = self.sketch.widened(kth, self.rows)
            local = reach <= self.sketch.vicinity(self.rows)
            most = np.where(local, 16 + self.searched // 2048, 64 + self.searched // 128)
            new = (counts > 2 * self.wanted + most) & ~self.crowded[self.active]
            self.reach[self.active[new]] = reach[new]

    def _continue_with(self, active: Ints) -> None:
        self.active, self.rows = active, self.queries[active]
        self.norms = self.sketch.norms[self.rows]
        self.dense = np.ones((len(active), self.sketch.dense.shape[1] + 1), self.sketch.dense.dtype)
        self.dense[:, :-1] = self.sketch.dense[self.rows]
        self.sparse = None if self.sketch.sparse is None else self.sketch.sparse[self.rows]

    def _near(self, tile: Tile, scratch: Floats) -> Pairs:
        """The tile's rows that come under the limits."""
        shape = len(self.active), len(tile.rows)
        scores, products = (array[: shape[0] * shape[1]].reshape(shape) for array in scratch)
        limits = self._limits(self.best[self.active, -1], tile)
        if self.sparse is not None:
            _sparse_product(self.sparse, tile.sparse, products)
            if (pairs := self._near_by_sparse_part(tile, products, limits)) is not None:
                return pairs
        np.matmul(self.dense, tile.dense.T, out=scores)
        if self.sparse is not None:
            scores += products

        exact, few = self.whole and tile.whole, shape[0] * (2 * self.wanted + shape[1] // 128)
        layers = Layers(scores, self.wanted)
        kth = self._kth(layers.least) + exact * TIE_BREAK * tile.rows.max()
        limits = np.minimum(limits, self._limits(kth, tile)) - self.norms
        if (cells := layers.at_most(limits, few)) is None:
            near = _at_most(scores, limits)
            near = self._first_of_ties(scores, tile) if exact else self._uncrowded(near, kth)
            cells = np.flatnonzero(near)
        query, column = np.divmod(cells, shape[1])
        return self._pairs(query, tile.rows[column], scores[query, column])

    def _first_of_ties(self, scores: Floats, tile: Tile) -> Bools:
        keys = scores + TIE_BREAK * tile.rows
        kth = self._kth(Layers(keys, self.wanted).least)
        return np.asarray(keys <= (kth - self.norms)[:, None])

    def _uncrowded(self, near: Bools, kth: Floats) -> Bools:
        """A crowd is slow even to list, so it is counted first."""
        self._give_up(near.sum(axis=1, dtype=np.int32), kth)
        near[self.crowded[self.active]] = False
        return near

    def _near_by_sparse_part(self, tile: Tile, products: Floats, limits: Floats) -> Pairs | None:
        """The same without the dense product, if the sparse part alone rules out nearly all."""
        room = limits - self.sketch.sparse_norms[self.rows] - tile.least_sparse_norm
        if np.count_nonzero(room >= 0) * PAIR_COST > len(room):
            return None
        near = _at_most(products, room)
        if np.count_nonzero(near) * PAIR_COST > near.size:
            return None
        query, column = np.divmod(np.flatnonzero(near), near.shape[1])
        scores = products[query, column]
        for part in blocks(len(query), self.dense.shape[1]):
            sides = self.dense.take(query[part], axis=0), tile.dense.take(column[part], axis=0)
            scores[part] += np.einsum("ij,ij->i", *sides)
        pairs = self._pairs(query, tile.rows[column], scores)
        return pairs.where(pairs.estimate <= limits[query])

    def _pairs(self, query: Ints, reference: Ints, scores: Floats) -> Pairs:
        return Pairs(self.active[query], reference, scores + self.norms[query])

    def _limits(self, kth: Floats, tile: Tile) -> Floats:
        """The greatest estimate that a neighbour in the tile can have."""
        if self.whole and tile.whole:  # estimates are multiples of a half
            return np.floor(2 * (kth - TIE_BREAK * tile.lowest_row)) / 2
        return self.sketch.widened(self.sketch.widened(kth, self.rows), self.rows)

    def _kth(self, least: Floats) -> Floats:
        """An estimate that `wanted` rows reach, given some of a tile's scores."""
        if least.shape[1] > self.wanted:
            least = np.partition(least, self.wanted - 1, axis=1)[:, : self.wanted]
        estimates = np.hstack([self.best[self.active], least + self.norms[:, None]])
        return np.partition(estimates, self.wanted - 1, axis=1)[:, self.wanted - 1]

    def _remember(self, pairs: Pairs, exact: bool) -> None:
        counts = np.bincount(pairs.query, minlength=len(self.queries))
        changed = np.flatnonzero(counts)
        merged = np.full((len(changed), self.wanted + counts.max()), np.inf)
        merged[:, : self.wanted] = self.best[changed]
        places = np.searchsorted(changed, pairs.query), self.wanted + positions_within(counts)
        merged[places] = pairs.keys(exact)
        self.best[changed] = np.partition(merged, self.wanted - 1, axis=1)[:, : self.wanted]


def _at_most(scores: Floats, limits: Floats) -> Bools:
    """Compared in the scores' own precision, which is faster, with the limits rounded up."""
    rounded = np.minimum(limits, 1e36).astype(scores.dtype)
    return np.asarray(scores <= np.nextafter(rounded, np.inf, dtype=scores.dtype)[:, None])


def _sparse_product(left: Sparse, right: Sparse, out: Floats) -> None:
    """left @ right, without the cost of building the product as a sparse matrix.

    Its terms are laid out as duplicate cells, which `toarray` adds up.
    """
    sizes = right.indptr[left.indices + 1] - right.indptr[left.indices]
    costs = np.bincount(stored_rows(left), sizes, len(out)).astype(int)
    for run in uneven_blocks(costs, 2 * MOST_HELD):
        starts = left.indptr[run.start : run.stop + 1]
        cells = slice(starts[0], starts[-1])
        terms = right[left.indices[cells]]
        if (left.data[cells] != 1).any():
            terms.data *= np.repeat(left.data[cells], sizes[cells])
        parts = terms.data, terms.indices, terms.indptr[starts - starts[0]]
        scipy.sparse.csr_array(parts, shape=out[run].shape).toarray(out=out[run])
