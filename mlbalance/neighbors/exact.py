"""Exact k-nearest-neighbour search that never holds all pairwise distances.

A float32 scan settles nearly every query. Where it cannot tell a crowd of rows apart, the search
is repeated: within the crowd alone if that lies far from the data's centre, and else in float64.
"""

import threading
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from mlbalance.core.arrays import NO_ROW, Floats, Ints, blocks, stored_values
from mlbalance.core.parallel import cores, in_threads
from mlbalance.core.progress import track
from mlbalance.neighbors.scan import SPARSE_COST, Scan, tiles_of
from mlbalance.neighbors.sketch import Sketch
from mlbalance.neighbors.space import Space

BLOCK_QUERIES = 256
BLOCK_BYTES = 16 << 20  # of the scores of a block and a tile


def exact_nearest(space: Space, k: int, queries: Ints, among: Ints) -> Ints:
    # One more than k is wanted throughout, because the query itself may be among them.
    among = space.without_surplus(among, k + 1)
    with _thread_pools().limit(limits=1, user_api="blas"):
        found, reach = _scan(space, space.sketch, k, queries, among, patient=False)
        _search_crowds(space, k, queries, among, found, reach)
        if len(left := np.flatnonzero(~np.isnan(reach))):
            # A few queries do not repay a second sketch.
            sketch = space.fine_sketch if len(left) > 8 else space.sketch
            found[left], _ = _scan(space, sketch, k, queries[left], among, patient=True)
    return found


def expected_seconds(space: Space, pairs: int) -> float:
    """From the costs on a typical server core, so that it never depends on a clock."""
    nanoseconds = 0.4 + 0.023 * space.sketch.dense.shape[1] + 2.5 * space.sketch.shared_cells
    return float(pairs * nanoseconds / 1e9 / _threads(space))


def _threads(space: Space) -> int:
    """Each takes up to 20 MB, so small data gives some up."""
    return min(cores(), 6 + stored_values(space.points).size // 2_000_000)


def _scan(
    space: Space, sketch: Sketch, k: int, queries: Ints, among: Ints, patient: bool
) -> tuple[Ints, Floats]:
    """The neighbours; and for a query that gave up, how far off they can be (NaN for the rest)."""
    found = np.full((len(queries), k), NO_ROW, np.int32)
    reach = np.full(len(queries), np.nan)
    tiles = tiles_of(sketch, among)

    longest, dtype = max(len(tile.rows) for tile in tiles), sketch.dense.dtype
    room = BLOCK_BYTES if sketch.sparse is None else BLOCK_BYTES // SPARSE_COST
    size = min(BLOCK_QUERIES, len(queries), room // (longest * dtype.itemsize))
    of_thread = threading.local()  # fresh memory for each block would cost a tenth more

    def search(block: Ints) -> None:
        if not hasattr(of_thread, "scratch"):
            of_thread.scratch = np.empty((2, size * longest), dtype)
        scan = Scan(sketch, tiles, queries[block], k + 1, patient)
        for turn, pairs in enumerate(scan.candidates(of_thread.scratch)):
            if scan.exact:
                near = space.rank(k, scan.queries, *pairs)
            else:
                near = space.rank_estimates(k, scan.queries, *pairs, sketch)
            if turn:
                near = space.best_of(k, scan.queries, np.hstack([found[block], near]))
            found[block] = near
        reach[block] = scan.reach

    kinds = [np.flatnonzero(sketch.whole[queries] == whole) for whole in (True, False)]
    parts = [kind[part] for kind in kinds for part in blocks(len(kind), 1, size)]
    done = in_threads(search, parts, min(_threads(space), len(parts)))
    for _ in track(done, "Finding neighbours", len(parts)):
        pass
    return found, reach


def _search_crowds(
    space: Space, k: int, queries: Ints, among: Ints, found: Ints, reach: Floats
) -> None:
    """Settle the queries of each crowd in a space of its own, which gets its own centre and unit.

    By the triangle inequality, their neighbours lie within a known distance of any one of them.
    """
    sketch = space.sketch
    close = sketch.vicinity(queries)
    waiting = np.flatnonzero(reach <= close)
    while len(waiting):
        leader = int(queries[waiting[0]])
        estimates = sketch.estimates(leader)
        estimates[leader] = 0
        inside = estimates[queries[waiting]] <= close[waiting[0]]
        crowd, waiting = waiting[inside], waiting[~inside]
        apart = sketch.widened(np.maximum(estimates[queries[crowd]], 0), leader)
        radius = (np.sqrt(apart) + np.sqrt(np.maximum(reach[crowd], 0))).max()
        around = among[estimates[among] <= sketch.widened(radius**2, leader)]
        rows = np.union1d(queries[crowd], around)
        if len(rows) < len(estimates):
            within = np.searchsorted(rows, queries[crowd]), np.searchsorted(rows, around)
            near = exact_nearest(Space(space.metric, space.points[rows]), k, *within)
            found[crowd], reach[crowd] = np.where(near == NO_ROW, NO_ROW, rows[near]), np.nan


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
