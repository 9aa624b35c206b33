"""A local search in which two parts at a time trade units: rows, or whole groups.

It lowers a weighted sum of squares: for each part and each column of the tallies, how far what
the part holds is from its due. A trade touches only the columns of the units that it looks at, as
there may be as many labels as rows.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from mlbalance.core.arrays import Bools, Floats, Ints, Sparse
from mlbalance.core.progress import track
from mlbalance.splitting.tallies import ROWS, Tallies, members

# From stage to stage, sizes count this much more and pairs this much less. The first leaves the
# search free to move, and the last gives sizes and labels the final word.
STRICTNESS = (1, 16, 4096)
LEAST_GAIN = 0.004  # the share of the error that a round must remove, or its stage ends
MOST_ROUNDS = 100
FEWEST_TRADES = 4  # in a round
SAMPLE = 4096  # a part's units that are priced for a trade
CANDIDATES = 64  # of those, the ones tried against each of the other part's
SMALL = 1 << 17  # cells
MOST_KNOWN_COSTS = 1 << 22  # columns, over all pairs of parts
# Costs are whole numbers, which add up alike on every machine.
UNIT_COST = 2**24
ROUNDING = 64


class Costs(NamedTuple):
    """Moving v of a column from one part to another adds v·slope + v²·curve to the error."""

    slope: Floats
    curve: Floats


class Trade(NamedTuple):
    units: Ints  # that moved
    came_from: Ints
    columns: Ints  # whose counts changed


class Exchange:
    def __init__(self, tallies: Tallies, sizes: Ints, part: Ints, rng: np.random.Generator) -> None:
        self.tallies, self.rng, self.rows = tallies, rng, tallies.rows
        self.due, self.weight = tallies.dues(sizes)
        # What it costs a part to hold none of a column. Only `cover` sets any.
        self.penalties: Floats | None = None
        # The costs between two parts, and how many entries of `changed` they take into account.
        self._known_costs: dict[tuple[int, int], tuple[Costs, int]] = {}
        self.changed: list[Ints] = []  # the columns whose counts or penalties have changed
        self.assign(part)
        fingerprint = tallies.counts @ rng.integers(2**30, size=self.due.shape[1])
        self._kind_of_unit = np.unique(fingerprint, return_inverse=True)[1]
        self._first_place = np.empty(len(part), np.int32)  # scratch, for each kind of unit
        # The rows that a part may hold. Single rows can meet the sizes exactly.
        exact = len(part) == sizes.sum()
        self.fewest = sizes if exact else np.ones_like(sizes)
        self.most = sizes if exact else np.full_like(sizes, sizes.sum())

    @cached_property
    def _squares(self) -> Sparse:
        return _squares(self.tallies.counts)

    def assign(self, part: Ints) -> None:
        self.part = part.astype(np.min_scalar_type(-len(self.due)))  # each trade looks through it
        self.held: Floats = (members(part, len(self.due)) @ self.tallies.counts).toarray()
        if self.tallies.fixed is not None:
            self.held += self.tallies.fixed
        self.forget_costs()

    def forget_costs(self) -> None:
        self._known_costs, self.changed = {}, []

    def even_out(self) -> None:
        plain = self.weight
        # Where groups are large, the last few rows of a size would cost the labels too much.
        strictest_size = max(STRICTNESS[1], STRICTNESS[-1] / self.rows.mean() ** 2)
        if self.tallies.fixed is not None:  # and so they would where only a few rows are new
            strictest_size = min(strictest_size, len(self.rows))
        for strictness in STRICTNESS:
            self.weight = plain.copy()
            self.weight[:, ROWS] *= min(strictness, strictest_size)
            self.weight[:, self.tallies.pairs] /= strictness
            self.forget_costs()
            self.trade_while_it_pays()

    def trade_while_it_pays(self) -> None:
        error = self.error()
        for _ in track(range(MOST_ROUNDS), "Splitting", None):
            for first, second in self.round():
                self.trade(first, second)
            before, error = error, self.error()
            if before - error <= LEAST_GAIN * before:
                break

    def error(self) -> float:
        return float((self.weight * (self.held - self.due) ** 2).sum())

    def round(self) -> Iterator[tuple[int, int]]:
        """Pairs of parts, such that every part meets at least two others."""
        for _ in range(0, FEWEST_TRADES, len(self.due)):
            order = self.rng.permutation(len(self.due)).tolist()
            yield from zip(order, order[1:] + order[:1], strict=True)
        excess = self.held[:, ROWS] - self.due[:, ROWS]
        if excess.any():  # the fullest and the emptiest might not meet by chance
            yield int(excess.argmax()), int(excess.argmin())

    def trade(
        self, first: int, second: int, swaps: int = CANDIDATES, offered: Ints | None = None
    ) -> Trade:
        """Make the best swaps while they lower the error.

        The first part gives one of the `offered` units, or by default any.
        """
        # Costs are kept for one direction. In the other, the slope has the other sign.
        costs, sign = self._costs(min(first, second), max(first, second)), np.sign(second - first)
        offered = np.flatnonzero(self.part == first) if offered is None else offered
        out = self._candidates(offered, costs, sign)
        back = self._candidates(np.flatnonzero(self.part == second), costs, -sign)
        units = np.concatenate([out, back])
        way = np.repeat([1.0, -1.0], [len(out), len(back)])
        counts = self.tallies.counts[units]
        columns, place = np.unique(counts.indices, return_inverse=True)
        counts = scipy.sparse.csr_array(
            (counts.data, place, counts.indptr), (len(units), len(columns))
        )
        costs = Costs(sign * costs.slope[columns], costs.curve[columns])
        rivals = self._rivals(counts, way, columns, [first, second]) if swaps > 1 else None
        moved = _best_swaps(counts, way, costs, self._leeway(first, second), swaps, rivals)
        came_from = self.part[units[moved]]
        self.part[units[moved]] = np.where(way[moved] > 0, second, first)
        way_of_cell = np.repeat(np.bincount(moved, way[moved], len(units)), np.diff(counts.indptr))
        flow = np.bincount(place, way_of_cell * counts.data, len(columns))
        columns, flow = columns[flow != 0], flow[flow != 0]
        self.held[first, columns] -= flow
        self.held[second, columns] += flow
        self.changed.append(columns)
        return Trade(units[moved], came_from, columns)

    def _rivals(self, counts: Sparse, way: Floats, columns: Ints, parts: list[int]) -> Bools | None:
        """The pairs of units that share a label which a part lacks, or could lose in this trade.

        A penalty holds for one swap, so only one of the two may move.
        """
        if self.penalties is None:
            return None
        cells = np.array(parts)[:, None], columns
        leaving = np.array([way > 0, way < 0], float) @ counts
        is_scarce = ((self.held[cells] <= leaving) & (self.penalties[cells] > 0)).any(axis=0)
        scarce = counts[:, np.flatnonzero(is_scarce & (leaving.sum(axis=0) > 1))].toarray()
        return np.asarray(scarce @ scarce.T > 0)

    def _costs(self, first: int, second: int) -> Costs:
        """Those from an earlier trade between the two, brought up to date, or else new ones."""
        if known := self._known_costs.pop((first, second), None):
            costs, seen = known
            columns = np.concatenate([[ROWS], *self.changed[seen:]])
            costs.slope[columns], costs.curve[columns] = self._costs_of(columns, [first, second])
        else:
            costs = self._costs_of(np.arange(self.due.shape[1]), [first, second])
        if len(self._known_costs) * len(costs.slope) > MOST_KNOWN_COSTS:
            del self._known_costs[next(iter(self._known_costs))]
        self._known_costs[first, second] = costs, len(self.changed)
        return costs

    def _costs_of(self, columns: Ints, parts: list[int]) -> Costs:
        """Penalties hold for one swap, which moves -1, 0 or 1 of a column.

        A part with none saves the penalty for gaining one. A part with just one pays (v² - v) / 2
        times the penalty for gaining v: all of it for -1, and nothing for 0 or 1.
        """
        cells = np.array(parts)[:, None], columns
        held, curve = self.held[cells], UNIT_COST * self.weight[cells]
        slope = 2 * (curve * (held - self.due[cells]))
        if self.penalties is not None:
            penalty = UNIT_COST * self.penalties[cells]
            slope -= penalty * ((held == 0) + (held == 1) / 2)
            curve += penalty * (held == 1) / 2
        return Costs(np.rint(slope[1] - slope[0]), np.rint(curve[0] + curve[1]))

    def _candidates(self, units: Ints, costs: Costs, sign: int) -> Ints:
        """Units that differ from each other: mostly those that are cheapest to move."""
        if len(units) <= CANDIDATES:
            return units
        units = self._one_of_each_kind(self.rng.choice(units, min(len(units), SAMPLE), False))
        if len(units) <= CANDIDATES:
            return units
        at_random, rest = np.split(units, [CANDIDATES // 4])
        # Taking rows out of a small matrix costs more than multiplying all of it.
        is_small = self.tallies.counts.nnz < SMALL
        counts = self.tallies.counts if is_small else self.tallies.counts[rest]
        squares = self._squares if is_small else _squares(counts)
        # A swap cancels the curve where both units have a label. How far is unknown, so vary it.
        price = sign * (counts @ costs.slope) + self.rng.integers(5) / 4 * (squares @ costs.curve)
        price = price[rest] if is_small else price
        return np.append(at_random, rest[_cheapest(price, CANDIDATES - len(at_random))])

    def _one_of_each_kind(self, units: Ints) -> Ints:
        kind, place = self._kind_of_unit[units], np.arange(len(units), dtype=np.int32)
        self._first_place[kind] = len(units)
        np.minimum.at(self._first_place, kind, place)
        return units.compress(self._first_place[kind] == place)

    def _leeway(self, first: int, second: int) -> tuple[float, float]:
        """The fewest and the most rows that may flow from the first part to the second."""
        spare, room = self.held[:, ROWS] - self.fewest, self.most - self.held[:, ROWS]
        return -min(room[first], spare[second]), min(spare[first], room[second])


def _squares(counts: Sparse) -> Sparse:
    """All but the number of rows, which a swap leaves much the same."""
    squares = np.square(counts.data)
    squares[counts.indptr[:-1]] = 0
    return scipy.sparse.csr_array((squares, counts.indices, counts.indptr), counts.shape)


def _cheapest(price: Floats, count: int) -> Ints:
    """The start of a stable sort, without sorting the rest."""
    cheap = np.flatnonzero(price <= np.partition(price, count - 1)[count - 1])
    return cheap[np.argsort(price[cheap], kind="stable")[:count]]


def _best_swaps(
    counts: Sparse,
    way: Floats,
    costs: Costs,
    leeway: tuple[float, float],
    swaps: int,
    rivals: Bools | None,
) -> Ints:
    """The units to move. Those that would go one `way`, 1, come before those that go back, -1."""
    curved = counts.data * costs.curve[counts.indices], counts.indices, counts.indptr
    products = (counts @ scipy.sparse.csc_array(curved, counts.shape[::-1])).toarray()
    # An empty unit at each end lets a unit move with nothing in return.
    alone, flow = np.zeros((2, len(way) + 2))
    together = np.zeros((len(alone), len(alone)))  # what moving two adds to their costs alone
    alone[1:-1] = way * (counts @ costs.slope) + products.diagonal()
    flow[1:-1] = way * counts.data[counts.indptr[:-1]]
    together[1:-1, 1:-1] = 2 * np.outer(way, way) * products
    half = 1 + np.count_nonzero(way > 0)
    flows, (least, most) = flow[:half, None] + flow[half:], leeway
    moved: list[int] = []
    for _ in range(swaps):
        change = alone[:half, None] + alone[half:] + together[:half, half:]
        change[(flows < least) | (flows > most)] = np.inf
        out, back = divmod(int(change.argmin()), change.shape[1])
        if change[out, back] > -ROUNDING:
            break
        least, most = least - flows[out, back], most - flows[out, back]
        for unit in out, half + back:
            if flow[unit]:
                alone += together[unit]
                alone[unit] = np.inf
                moved.append(unit - 1)
                if rivals is not None:
                    alone[1:-1][rivals[unit - 1]] = np.inf
    return np.array(moved, np.int64)
