"""How many rows to add to each labelset for the lowest MeanIR: `smote --plan even`.

MeanIR is proportional to max(c) * sum(1 / c) over the label counts c. With fractions of rows
allowed, that problem has no false minima, so it is solved first. The solution is rounded down,
and the last rows are placed one at a time.
"""

from typing import NamedTuple

import numpy as np

from mlbalance.core.arrays import Floats, Ints
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.measures import ROUNDING

STEPS = 100
CAREFUL_STEPS = 400  # telling plans apart by a negligible share needs more
MOST_HALVINGS = 6  # of a step that does not help
SHARPNESS = 5  # of the smooth stand-in for max(c)
FEW_ROWS = 300  # a plan this small is also made row by row, as rounding weighs heavily there
NEGLIGIBLE = 1e-3  # rows that lower MeanIR by a smaller share in all do not help


class Relaxed(NamedTuple):
    mean_ir: float
    rows: Floats
    elasticity: float  # the share by which MeanIR would fall for each share of extra budget


def even_plan(table: LabelMatrix, counts: Ints, budget: int) -> Ints:
    """The number of new rows for each labelset in the table, at most `budget` in all."""
    plan = np.zeros(len(table), np.int64)
    useful = table.sizes > 0
    if not budget or not useful.any():
        return plan
    planner = Planner(table[useful].columns(counts > 0), counts[counts > 0])
    start = np.floor(planner.fewest_rows(budget))
    plans = [planner.one_at_a_time(start, min(budget, int(start.sum()) + len(start) + FEW_ROWS))]
    if min(budget, start.sum() / 2) <= FEW_ROWS:
        plans.append(planner.one_at_a_time(np.zeros_like(start), min(budget, 2 * FEW_ROWS)))
    plan[useful] = min(plans, key=lambda rows: (round(planner.mean_ir(rows), 9), rows.sum()))
    return plan


class Planner:
    def __init__(self, table: LabelMatrix, counts: Ints) -> None:
        self.table, self.counts = table, counts.astype(float)
        self.labelset, self.label = table.row, table.label.astype(np.intp)

    def counts_after(self, rows: Floats) -> Floats:
        added = np.bincount(self.label, rows.take(self.labelset), len(self.counts))
        return np.asarray(self.counts + added)

    def per_labelset(self, values: Floats) -> Floats:
        """The sum of the values of each labelset's labels."""
        return np.bincount(self.labelset, values.take(self.label), len(self.table)).astype(float)

    def mean_ir(self, rows: Floats) -> float:
        return _mean_ir(self.counts_after(rows))

    def fewest_rows(self, budget: int) -> Floats:
        """The relaxed plan, under a smaller budget if the rest of it would not help."""
        quick = self.relax(budget, STEPS)
        if quick.elasticity > 10 * NEGLIGIBLE:
            return quick.rows
        best = chosen = self.relax(budget, CAREFUL_STEPS)
        too_few, enough = 1.0, float(budget)
        while enough > 1.02 * too_few + 1:
            middle = np.sqrt(too_few * enough)
            tried = self.relax(middle, CAREFUL_STEPS)
            if tried.mean_ir <= best.mean_ir * (1 + NEGLIGIBLE):
                enough, chosen = middle, tried
                best = min(best, tried, key=lambda plan: plan.mean_ir)
            else:
                too_few = middle
        return chosen.rows

    def relax(self, budget: float, steps: int) -> Relaxed:
        """Minimise log MeanIR by scaling each labelset's rows up or down along the gradient.

        max(c) is replaced by a weighted power mean. The weights drift to the largest labels, so
        that it closes in on the maximum: the exponential method of multipliers.
        """
        rows: Floats = np.full(len(self.table), budget / len(self.table) / 2)
        counts = self.counts_after(rows)
        weights: Floats = np.ones(len(counts))
        step = 0.5
        best = Relaxed(self.mean_ir(rows * 0), rows * 0, 0.0)
        # A careful run goes on with ever shorter steps, which damp the weights' swings.
        for longest in np.interp(range(steps), [STEPS, CAREFUL_STEPS], [1.0, 0.1]):
            weights = _drifted(weights, counts, step)
            direction, price = self._direction(rows, counts, weights, budget, step)
            before = _objective(counts, weights)
            for _ in range(MOST_HALVINGS):
                tried = _moved(rows, step * direction, budget)
                counts = self.counts_after(tried)
                if _objective(counts, weights) <= before:
                    break
                step /= 2
            rows, step = tried, float(np.clip(step * 1.1, 0.02, longest))
            if (mean_ir := _mean_ir(counts)) < best.mean_ir:
                best = Relaxed(mean_ir, rows, price * budget)
        return best

    def _direction(
        self, rows: Floats, counts: Floats, weights: Floats, budget: float, step: float
    ) -> tuple[Floats, float]:
        """The rate at which each labelset's rows should grow, and the price of a row."""
        # One more row raises the log of max(c) by its cost, and lowers that of sum(1 / c).
        pressure, need = weights * (counts / counts.max()) ** SHARPNESS, 1 / counts
        cost = self.per_labelset(pressure / pressure.sum() / counts)
        benefit = self.per_labelset(need / need.sum() / counts)
        gain = benefit - cost
        # Labelsets differ by orders of magnitude in both, so each gets a step of its own size.
        scale = 2 / (benefit + cost + (benefit * rows).sum() / budget)
        # The least price at which a step, to first order, stays within the budget.
        spare = (budget - rows.sum()) / step
        price = max(0.0, ((rows * scale * gain).sum() - spare) / (rows * scale).sum())
        return scale * (gain - price), price

    def one_at_a_time(self, start: Floats, budget: int) -> Floats:
        """Keep adding the row that lowers MeanIR most, while any does."""
        rows, counts = start.copy(), self.counts_after(start)
        for _ in range(budget - int(start.sum())):
            largest, total = counts.max(), (1 / counts).sum()
            raises_largest = self.table.any_of(counts == largest)
            gain = self.per_labelset(1 / (counts * (counts + 1)))
            scores = (largest + raises_largest) * (total - gain)
            best = scores.argmin()
            if scores[best] >= largest * total * (1 - ROUNDING):
                break
            rows[best] += 1
            counts[self.table.labels_of(best)] += 1
        return rows


def _mean_ir(counts: Floats) -> float:
    return float(counts.max() * (1 / counts).mean())


def _drifted(weights: Floats, counts: Floats, step: float) -> Floats:
    """The weights, shifted towards the largest labels. None may die out."""
    weights = weights * (counts / counts.max()) ** (2 * step)
    return np.asarray(np.maximum(weights / weights.max(), 1e-3))


def _moved(rows: Floats, log_factors: Floats, budget: float) -> Floats:
    """The rows after a step: never quite zero, so that they can grow again, and within budget."""
    moved = rows * np.exp(log_factors) + 1e-12
    return np.asarray(moved * min(1.0, budget / moved.sum()))


def _objective(counts: Floats, weights: Floats) -> float:
    """What a step must lower: MeanIR with the smooth stand-in for max(c), up to a factor."""
    smooth_max = counts.max() * (weights * (counts / counts.max()) ** SHARPNESS).sum() ** (
        1 / SHARPNESS
    )
    return float(smooth_max * (1 / counts).sum())
