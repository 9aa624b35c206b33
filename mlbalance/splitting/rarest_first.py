"""Iterative stratification: Sechidis, Tsoumakas and Vlahavas, ECML PKDD 2011.

The paper's pass lets part sizes drift and leaves the commonest labels uneven. So rows are then
moved until the sizes are exact, and swapped while that evens the labels out.

People publish these splits by their seed. Every draw and every tie here must stay as it is.
"""

import heapq
from collections import Counter

import numpy as np

from mlbalance.core.arrays import Floats, Ints, positions_within
from mlbalance.core.labels import LabelMatrix

UNPLACED = -1
SWAP_CANDIDATES = 96  # rows looked at on each side
SWAP_ROUNDS = 8
NEAR_TIE = 1e-9


def place_rows(labels: LabelMatrix, sizes: Ints, rng: np.random.Generator) -> Ints:
    """The part of each row. Parts get exactly these sizes, and a fair share of every label."""
    split = _Split(labels, sizes, rng)
    split.place_rarest_first()
    split.correct_sizes()
    for _ in range(SWAP_ROUNDS):
        order = rng.permutation(len(sizes))
        for first, second in zip(order, np.roll(order, 1), strict=True):
            split.swap_between(first, second)
    return split.part


class _Split:
    def __init__(self, labels: LabelMatrix, sizes: Ints, rng: np.random.Generator) -> None:
        self.labels, self.rng = labels, rng
        self.part = np.full(len(labels), UNPLACED)
        self.room = sizes.copy()  # rows, and rows of each label, that each part still wants
        self.wanted: Floats = np.outer(sizes / sizes.sum(), labels.counts)
        self.weight = 1 / np.maximum(self.wanted, 1)

    def place_rarest_first(self) -> None:
        left, width = self.labels.counts.tolist(), self.labels.width
        # A label is queued again whenever its count falls, and its older entries are passed over.
        queue = sorted(count * width + label for label, count in enumerate(left))
        while queue:
            count, label = divmod(heapq.heappop(queue), width)
            if not count or count != left[label]:
                continue
            rows = self.labels.rows_with(label)
            rows = self.rng.permutation(rows[self.part[rows] == UNPLACED])
            placed = self._place(rows, self._turns(self.wanted[:, label], len(rows)))
            for touched, times in Counter(placed.tolist()).items():
                left[touched] -= times
                if left[touched]:
                    heapq.heappush(queue, left[touched] * width + touched)
        rows = self.rng.permutation(np.flatnonzero(self.part == UNPLACED))
        self._place(rows, self._turns(self.room.astype(float), len(rows)))

    def _turns(self, wanted: Floats, count: int) -> Ints:
        """The parts that take the next rows: always that which wants most, then has most room."""
        most = np.maximum(np.ceil(wanted - wanted.max()).astype(int) + count, 0)
        part, taken = np.repeat(np.arange(len(wanted)), most), positions_within(most)
        keys = self.rng.random(len(part)), taken - self.room[part], taken - wanted[part]
        return part[np.lexsort(keys)[:count]]

    def _cells_of(self, rows: Ints) -> tuple[Ints, Ints]:
        """Each label of these rows: the row's place in `rows`, and the label."""
        sizes = self.labels.sizes[rows]
        index = np.repeat(np.arange(len(rows)), sizes)
        offsets = self.labels.starts[1:][rows] - sizes.cumsum()
        return index, self.labels.label[offsets[index] + np.arange(len(index))]

    def _place(self, rows: Ints, parts: Ints) -> Ints:
        """Put the rows in the parts, and return all their labels."""
        self.part[rows] = parts
        index, label = self._cells_of(rows)
        np.subtract.at(self.wanted, (parts[index], label), 1)
        np.subtract.at(self.room, parts, 1)
        return label

    def _move(self, row: int, target: int) -> None:
        origin, self.part[row] = self.part[row], target
        own = self.labels.labels_of(row)
        self.wanted[origin, own] += 1
        self.wanted[target, own] -= 1
        self.room[origin] += 1
        self.room[target] -= 1

    def _costs(self, origin: int, target: int) -> tuple[Floats, Floats]:
        """Moving v rows of each label adds v·slope + v²·curve to the chi-squared error."""
        weight, wanted = self.weight, self.wanted
        slope = 2 * (weight[origin] * wanted[origin] - weight[target] * wanted[target])
        return slope, weight[origin] + weight[target]

    def _sums(self, rows: Ints, cost: Floats) -> Floats:
        index, label = self._cells_of(rows)
        return np.asarray(np.bincount(index, cost[label], len(rows)), float)

    def _candidates(self, part: int, cost: Floats) -> Ints:
        """Of a sample of the part's rows, those that are cheapest to move."""
        rows = np.flatnonzero(self.part == part)
        rows = self.rng.choice(rows, min(len(rows), 10 * SWAP_CANDIDATES), replace=False)
        return rows[np.argsort(self._sums(rows, cost), kind="stable")[:SWAP_CANDIDATES]]

    def _cheapest(self, rows: Ints, cost: Floats) -> int:
        sums = self._sums(rows, cost)
        near = rows[sums <= sums.min() + NEAR_TIE]
        if len(near) == 1:
            return int(near[0])
        # Ties fall as NumPy rounds a sum over all the labels, zeros included.
        return int(near[(self.labels[near].dense() * cost).sum(axis=1).argmin()])

    def correct_sizes(self) -> None:
        while self.room.any():
            origin, target = int(self.room.argmin()), int(self.room.argmax())
            rows = self._candidates(origin, np.add(*self._costs(origin, target)))
            for _ in range(min(-self.room[origin], self.room[target], len(rows) // 2 + 1)):
                row = self._cheapest(rows, np.add(*self._costs(origin, target)))
                self._move(row, target)
                rows = rows[rows != row]

    def swap_between(self, first: int, second: int) -> None:
        slope, curve = self._costs(first, second)
        leaving = self._candidates(first, curve / 2 + slope)
        arriving = self._candidates(second, curve / 2 - slope)
        index, label = self._cells_of(np.concatenate([leaving, arriving]))
        used = np.bincount(label, minlength=len(slope)) > 0
        both = np.zeros((len(leaving) + len(arriving), np.count_nonzero(used)))
        both[index, (used.cumsum() - 1)[label]] = 1
        out, back = both[: len(leaving)], both[len(leaving) :]
        # Whole numbers add up alike in any order, so no BLAS or thread count alters the folds.
        slope, curve = np.rint(slope[used] * 2**30), np.rint(curve[used] * 2**30)
        shared = (out * (2 * curve)) @ back.T
        out_cost, back_cost = out @ (curve + slope), back @ (curve - slope)
        while True:
            change = out_cost[:, None] + back_cost - shared
            i, j = divmod(int(change.argmin()), len(arriving))
            if change[i, j] > -self.labels.width:  # no more than the rounding above can feign
                return
            self._move(leaving[i], second)
            self._move(arriving[j], first)
            shift = 2 * curve * (out[i] - back[j])
            out_cost += out @ shift
            back_cost -= back @ shift
            out_cost[i] = back_cost[j] = np.inf
