"""What the methods and classifiers ask for neighbours."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mlbalance.core.arrays import NO_ROW, Ints, Matrix, positions_within, uneven_blocks
from mlbalance.core.messages import Message, counted, warn
from mlbalance.core.progress import track
from mlbalance.neighbors import deep
from mlbalance.neighbors.exact import exact_nearest, expected_seconds
from mlbalance.neighbors.metric import Metric
from mlbalance.neighbors.space import Space

SMALL_GROUP = 16  # in a group this small, measuring every pair is the fastest way
LONG = 60  # seconds
FEWEST_PAIRS = 10**7  # fewer are never long, and may need no sketch to be made


class Pools(NamedTuple):
    """Query i looks at rows[starts[i] : starts[i] + sizes[i]]."""

    rows: Ints
    starts: Ints
    sizes: Ints


class Search:
    """Finds neighbours among the rows of X, exactly.

    A result has one line for each query: its neighbours' row numbers, nearest first, padded with
    NO_ROW if there are too few. A row is not its own neighbour, and ties go to the lower row.
    """

    def __init__(self, metric: Metric, X: Matrix) -> None:
        self.metric = metric
        self.points = metric.points(X)
        self._space = Space(metric, self.points)
        self._announced = False
        self._lists = deep.in_use.get()

    @classmethod
    def check_installed(cls) -> None:
        """Raise an error if this search needs a package that is missing."""

    def nearest(self, k: int, queries: Ints, among: Ints) -> Ints:
        """Each query's k nearest rows out of `among`, which must be in rising order."""
        k = min(k, len(among))
        if not k * len(queries):
            return np.empty((len(queries), k), np.int32)
        if self._lists and self._lists.are_deep_enough(k, among) and self._places is not None:
            return self._from_deep_lists(k, queries, among)
        return self._searched(k, queries, among)

    def nearest_in_group(self, k: int, queries: Ints, among: Ints, group_of: Ints) -> Ints:
        """Like `nearest`, but each query looks only at the rows that share its group."""
        members = among[np.argsort(group_of[among], kind="stable")]
        sizes = np.bincount(group_of[among], minlength=group_of.max() + 1)
        starts = np.cumsum(sizes) - sizes
        k = min(k, int(sizes.max()))
        found = np.full((len(queries), k), NO_ROW, np.int32)
        groups = group_of[queries]
        self.expect(int(sizes[groups].sum()))

        small = np.flatnonzero(sizes[groups] <= SMALL_GROUP)
        pools = Pools(members, starts[groups[small]], sizes[groups[small]])
        found[small] = self._in_small_pools(k, queries[small], pools)

        large = np.unique(groups[sizes[groups] > SMALL_GROUP])
        for group in track(large, "Finding neighbours", len(large)):
            asked = np.flatnonzero(groups == group)
            near = self.nearest(k, queries[asked], members[starts[group] :][: sizes[group]])
            found[asked, : near.shape[1]] = near
        return found

    def nearest_each(self, k: int, searches: Sequence[tuple[Ints, Ints]]) -> Iterator[Ints]:
        """`nearest` for each pair of queries and rows. The small searches are done as one."""
        self.expect(sum(len(queries) * len(among) for queries, among in searches))
        small = [(queries, among) for queries, among in searches if len(among) <= SMALL_GROUP]
        if small:
            asking, offered = zip(*small, strict=True)
            counts, sizes = (np.array(list(map(len, rows))) for rows in (asking, offered))
            starts = np.cumsum(sizes) - sizes
            pools = Pools(np.concatenate(offered), starts.repeat(counts), sizes.repeat(counts))
            found = self._in_small_pools(min(k, SMALL_GROUP), np.concatenate(asking), pools)
        done = 0
        for queries, among in track(searches, "Finding neighbours", len(searches)):
            if len(among) <= SMALL_GROUP:
                yield found[done : (done := done + len(queries)), : len(among)]
            else:
                yield self.nearest(k, queries, among)

    def expect(self, pairs: int) -> None:
        """Tell the user if the searches to come, over this many pairs of rows, will take long."""
        self._announce(pairs, Message("hint", "{--search:approximate} is faster on dense features"))

    def facts(self) -> tuple[Message, ...]:
        """What a report should say of the searches so far."""
        return ()

    @cached_property
    def _places(self) -> Ints | None:
        """Of the rows in the deep lists, if there are any for this distance."""
        if self._lists is None or not self._lists.serves(self.metric, self.points):
            return None
        return self._lists.places_of(self._space)

    def _from_deep_lists(self, k: int, queries: Ints, among: Ints) -> Ints:
        """Only new rows, such as a resampler's, and queries whose lists run out are searched."""
        assert self._lists is not None and self._places is not None
        is_listed = self._places != NO_ROW
        old, new = among[is_listed[among]], among[~is_listed[among]]
        asked = np.flatnonzero(is_listed[queries])
        near, squared = self._lists.nearest(self._places, k, queries[asked], old)
        asked, near, squared = (part[near[:, 0] != NO_ROW] for part in (asked, near, squared))
        if len(new) and len(asked):
            places = self._places[queries[asked]]
            _, first, twin = np.unique(places, return_index=True, return_inverse=True)
            distinct = queries[asked[first]]
            others = self._searched(min(k, len(new)), distinct, new)
            theirs = self._space.squared(distinct.repeat(others.shape[1]), others.ravel())
            near = np.hstack([near, others[twin]])
            squared = np.hstack([squared, theirs.reshape(others.shape)[twin]])
            near = np.take_along_axis(near, np.lexsort((near, squared))[:, :k], axis=1)
        found = np.empty((len(queries), k), np.int32)
        found[asked] = near
        if len(rest := np.delete(np.arange(len(queries)), asked)):
            found[rest] = self._searched(k, queries[rest], among)
        return found

    def _searched(self, k: int, queries: Ints, among: Ints) -> Ints:
        self.expect(len(queries) * len(among))
        return self._find(k, queries, among)

    def _in_small_pools(self, k: int, queries: Ints, pools: Pools) -> Ints:
        found = np.empty((len(queries), k), np.int32)
        for block in uneven_blocks(pools.sizes):
            sizes = pools.sizes[block]
            query = np.repeat(np.arange(len(sizes)), sizes)
            reference = pools.rows[pools.starts[block][query] + positions_within(sizes)]
            found[block] = self._space.rank(k, queries[block], query, reference)
        return found

    def _find(self, k: int, queries: Ints, among: Ints) -> Ints:
        return exact_nearest(self._space, k, queries, among)

    def _announce(self, pairs: int, remark: str) -> None:
        """It cannot wait for the result, and depends on the cores, so --strict never sees it."""
        if self._announced or pairs < FEWEST_PAIRS:
            return
        if (seconds := expected_seconds(self._space, pairs)) > LONG:
            self._announced = True
            template = "the exact search for neighbours will take about {time}; {remark}"
            time = counted(round(seconds / 60), "minute")
            warn([Message("long_search", template, time=time, remark=remark)])


def deep_lists(metric: Metric, X: Matrix) -> deep.DeepLists | None:
    """For a set that is searched again and again, unless its distances depend on the fold."""
    if not deep.is_unscaled(metric) or X.shape[0] > deep.MOST_ROWS:
        return None
    keys, distinct = np.unique(deep.row_keys(metric.points(X)), return_index=True)
    if len(keys) <= deep.DEPTH:
        return None
    space, rows = Space(metric, metric.points(X[distinct])), np.arange(len(keys))
    return deep.DeepLists(space, keys, exact_nearest(space, deep.DEPTH, rows, rows))
