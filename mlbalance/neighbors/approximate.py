"""Candidates from faiss's HNSW graph, ranked by the true distance, with their recall measured.

Malkov and Yashunin, "Efficient and robust approximate nearest neighbor search using Hierarchical
Navigable Small World graphs".
"""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from mlbalance.core.arrays import NO_ROW, Floats, Ints, Matrix, blocks, cells_per_row, to_dense
from mlbalance.core.messages import Message, missing_extra
from mlbalance.core.parallel import cores, in_threads
from mlbalance.core.progress import track
from mlbalance.neighbors.exact import exact_nearest
from mlbalance.neighbors.metric import Metric
from mlbalance.neighbors.search import Search
from mlbalance.neighbors.sketch import Sketch
from mlbalance.neighbors.space import Space

RECALL = 0.95
SAMPLE = 1000  # queries on which recall is measured
FEWEST_ROWS = 20_000  # with fewer queries, the exact search ends before the index is built
SPARSEST = 16  # the index stores zeros too: at most this many columns for each filled cell
STEP_COST = 500  # a unit of breadth costs about as much as this many rows of the exact search
LINKS = 16  # faiss's M
BUILDING_BREADTH = 32  # and its efConstruction
LANDMARKS = 512

FEW = "for so few rows it is faster than an index"
SPARSE = "the rows are too sparse for an index"
HARD = f"an index would be slower at a recall of {RECALL} on these rows"


class SearchRecord(NamedTuple):
    """Of one search. It has a reason if it was exact after all."""

    queries: int
    recall: float = 1.0
    reason: str | None = None


class ApproximateSearch(Search):
    """Finds at least 95% of the true neighbours, and the same ones on any number of cores."""

    def __init__(self, metric: Metric, X: Matrix) -> None:
        self.check_installed()
        super().__init__(metric, X)
        self._lists = None  # their exact answers would differ from those of a run on its own
        self._outcomes: list[SearchRecord] = []

    @classmethod
    def check_installed(cls) -> None:
        if find_spec("faiss") is None:
            raise missing_extra("the approximate search", "faiss-cpu", "approximate")

    def expect(self, pairs: int) -> None:
        if pairs >= FEWEST_ROWS**2 and self._too_sparse():
            self._announce(pairs, SPARSE)

    def facts(self) -> tuple[Message, ...]:
        indexed = [outcome for outcome in self._outcomes if not outcome.reason]
        exact = [outcome for outcome in self._outcomes if outcome.reason]
        template = (
            "The approximate search had a recall of {recall:.3f}, measured on a sample."
            if indexed
            else "The search was exact, as {reason}."
        )
        reason = max(exact).reason if exact else None if indexed else FEW
        if indexed and exact:
            template += " In part it was exact, as {reason}."
        fact = Message(
            "search",
            template,
            method="approximate" if indexed else "exact",
            recall=min((outcome.recall for outcome in indexed), default=1.0),
            approximate_rows=sum(outcome.queries for outcome in indexed),
            reason=reason,
        )
        return (fact,)

    def _find(self, k: int, queries: Ints, among: Ints) -> Ints:
        if self._too_sparse():
            return self._exactly(k, queries, among, SPARSE)
        rows = self._space.without_surplus(among, k + 1)
        if min(len(queries), len(rows)) < FEWEST_ROWS:
            return self._exactly(k, queries, rows, FEW)
        breadth, widest = max(12, 2 * k), max(128, len(rows) // STEP_COST)
        if breadth > widest:
            return self._exactly(k, queries, rows, HARD)

        index = Index(self._space, rows)
        sample = np.random.default_rng(0).permutation(queries)[:SAMPLE]
        true = exact_nearest(self._space, k, sample, rows)
        while breadth <= widest:
            recalls = self._recalls(sample, index.nearest(k, sample, breadth), true)
            # Two standard errors to spare, as the promise is for all rows and not for the sample.
            if recalls.mean() - 2 * recalls.std() / np.sqrt(len(sample)) >= RECALL:
                self._outcomes.append(SearchRecord(len(queries), float(recalls.mean())))
                return index.nearest(k, queries, breadth)
            breadth += breadth // 2
        del index
        return self._exactly(k, queries, rows, HARD)

    def _exactly(self, k: int, queries: Ints, among: Ints, reason: str) -> Ints:
        self._outcomes.append(SearchRecord(len(queries), reason=reason))
        self._announce(len(queries) * len(among), reason)
        return super()._find(k, queries, among)

    def _too_sparse(self) -> bool:
        width = _width(self._space.sketch)
        return not 0 < width <= SPARSEST * cells_per_row(self.points)

    def _recalls(self, queries: Ints, found: Ints, true: Ints) -> Floats:
        """For each query, the share of its neighbours no farther than its farthest true one."""
        distances = self._space.squared(np.repeat(queries, found.shape[1]), found.ravel())
        farthest = self._space.squared(queries, true[:, -1])
        return np.asarray((distances.reshape(found.shape) <= farthest[:, None]).mean(axis=1))


class Index:
    """A graph of some rows, in which a search walks towards its query."""

    def __init__(self, space: Space, rows: Ints) -> None:
        import faiss

        # Rows are added a part at a time, and sorted parts would make a poor graph.
        self.space, self.rows = space, np.random.default_rng(0).permutation(rows)
        self.unit = np.sqrt(np.median(space.sketch.norms[rows])) or 1.0
        self.graph = faiss.IndexHNSWFlat(_width(space.sketch), LINKS)
        self.graph.hnsw.efConstruction = BUILDING_BREADTH
        parts = blocks(len(rows), 1, 1 << 14)
        with _faiss_threads(cores()):
            for part in track(parts, "Indexing rows", len(parts)):
                self.graph.add(self._vectors(self.rows[part]))

    def nearest(self, k: int, queries: Ints, breadth: int) -> Ints:
        """`breadth` is how many rows a walk keeps in hand: more is slower, and misses less."""
        self.graph.hnsw.efSearch = breadth
        found = np.empty((len(queries), k), np.int32)

        def search(part: Ints) -> None:
            with _faiss_threads(1):
                # One for the query itself, and two for float32's rounding.
                _, places = self.graph.search(self._vectors(queries[part]), k + 3)
            candidates = np.where(places < 0, NO_ROW, self.rows[places])
            found[part] = self.space.best_of(k, queries[part], candidates)

        order = self._by_landmark(queries)
        parts = [order[part] for part in blocks(len(order), 1, 2048)]
        for _ in track(in_threads(search, parts, len(parts)), "Finding neighbours", len(parts)):
            pass
        if len(stranded := np.flatnonzero(found[:, -1] == NO_ROW)):
            found[stranded] = exact_nearest(self.space, k, queries[stranded], np.sort(self.rows))
        return found

    def _by_landmark(self, queries: Ints) -> Ints:
        """An order in which each walk finds most of its rows in the cache. It changes no result."""
        import faiss

        landmarks = self._vectors(self.rows[:LANDMARKS])
        with _faiss_threads(1):
            nearest = [
                faiss.knn(self._vectors(queries[part]), landmarks, 1)[1][:, 0]
                for part in blocks(len(queries), 1, 2048)
            ]
        return np.argsort(np.concatenate(nearest))

    def _vectors(self, rows: Ints) -> Floats:
        """In units of the typical row, so that an outlier makes no other's square underflow."""
        sketch = self.space.sketch
        parts = [sketch.dense[rows] * np.sqrt(sketch.dense_weights)]
        if sketch.sparse is not None:
            parts.append(to_dense(sketch.sparse[rows]) * np.sqrt(sketch.sparse_weights))
        return np.asarray(np.clip(np.hstack(parts) / self.unit, -1e15, 1e15), np.float32)


def _width(sketch: Sketch) -> int:
    return int(sketch.dense.shape[1] + (0 if sketch.sparse is None else sketch.sparse.shape[1]))


@contextmanager
def _faiss_threads(count: int) -> Iterator[None]:
    """OpenMP keeps this setting for each thread."""
    import faiss

    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(count)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)
