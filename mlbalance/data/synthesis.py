"""The one way to make a new row's features from a source and a partner."""

from functools import reduce
from operator import add
from typing import Protocol

import numpy as np
import scipy

from mlbalance.core.arrays import (
    NO_ROW,
    Bools,
    Floats,
    Ints,
    Matrix,
    Sparse,
    column_bounds,
    stored_rows,
)
from mlbalance.core.schema import Kind
from mlbalance.data.dataset import Dataset

SIGNIFICANT_DIGITS = 6  # of a column's range
FEWEST_STEPS = 100  # between two parents, for that rounding to be fine enough


class RowMaker(Protocol):
    def rows(self, new: Ints, source: Ints, partner: Ints) -> Matrix:
        """The features of the new rows with these numbers."""


class Interpolator:
    """Makes the features of new rows.

    A cell's random draw is a hash of its position. So a row comes out the same whenever it is
    made, in whatever block, and whether the data is dense or sparse.
    """

    def __init__(
        self, data: Dataset, rng: "np.random.Generator", gap: str, voters: Ints | None = None
    ) -> None:
        """With `voters`, new row i takes the commonest nominal values of the rows voters[i]."""
        self.X, self.kinds, self.gap, self.voters = data.X, data.kinds, gap, voters
        self.key = rng.integers(2**64, dtype=np.uint64)
        low, high = column_bounds(data.X)
        varies = (self.kinds == Kind.NUMERIC) & (high > low)
        span = np.subtract(high, low, out=np.ones_like(low), where=varies)
        decimals = np.where(varies, np.rint(SIGNIFICANT_DIGITS - np.log10(span)), 0)
        self.steps_per_unit = 10.0 ** np.clip(decimals, 0, 300)

    def rows(self, new: Ints, source: Ints, partner: Ints) -> Matrix:
        parents = [source, np.where(partner == NO_ROW, source, partner)]
        if self.voters is not None and Kind.NOMINAL in self.kinds:
            parents += [np.where(rows == NO_ROW, source, rows) for rows in self.voters[new].T]
        if isinstance(self.X, np.ndarray):
            cells = [self.X[rows] for rows in parents]
            return self._cells(new[:, None], np.arange(self.X.shape[1]), cells)
        stored = [self.X[rows] for rows in parents]
        result = reduce(add, (part != 0 for part in stored))
        result.data = np.arange(1, result.nnz + 1)
        if result.nnz:
            row, column = stored_rows(result), result.indices
            result.data = self._cells(new[row], column, [_at_cells(result, p) for p in stored])
            result.eliminate_zeros()
        return scipy.sparse.csr_array(result, dtype=np.float64)

    def _cells(self, new: Ints, column: Ints, parents: list[Floats]) -> Floats:
        source, partner, *votes = parents
        kinds = self.kinds[column]
        width = len(self.kinds)
        first_draw = new * (width + 1)  # a row has one draw for each column, and one of its own
        result = source
        if (numeric := kinds <= Kind.INTEGER).any():
            draw = first_draw + (column if self.gap == "feature" else width)
            gap = self._uniform(draw)
            between = _between(
                source, partner, gap, self.steps_per_unit[column], kinds == Kind.NUMERIC
            )
            result = between if numeric.all() else np.where(numeric, between, result)
        if (nominal := kinds == Kind.NOMINAL).any():
            if votes:
                chosen = self._commonest(new, votes)
            else:
                chosen = np.where(self._uniform(first_draw + column) < 0.5, source, partner)
            result = np.where(nominal & ~np.isnan(source) & ~np.isnan(chosen), chosen, result)
        return result

    def _commonest(self, new: Ints, votes: list[Floats]) -> Floats:
        """Missing values do not vote, and a tie goes to the nearest voter."""
        assert self.voters is not None
        has_gaps = (self.voters[new.min() : new.max() + 1] == NO_ROW).any(axis=0)
        for place in np.flatnonzero(has_gaps).tolist():
            votes[place] = np.where(self.voters[new, place] == NO_ROW, np.nan, votes[place])
        counter = np.min_scalar_type(len(votes))
        best, most = votes[0].copy(), np.zeros(votes[0].shape, counter)
        for place, vote in enumerate(votes):
            support = np.zeros_like(most)
            for later in votes[place:]:
                support += later == vote
            np.copyto(best, vote, where=support > most)
            np.maximum(most, support, out=most)
        return best

    def _uniform(self, position: Ints) -> Floats:
        """The SplitMix64 generator's output at each position, scaled to [0, 1)."""
        state = position.astype(np.uint64)
        state *= np.uint64(0x9E3779B97F4A7C15)
        state += self.key
        for shift, factor in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)]:
            state ^= state >> np.uint64(shift)
            state *= np.uint64(factor)
        state >>= np.uint64(11)  # the generator's last step changes only low bits, so it is skipped
        return state.view(np.int64) * 2.0**-53


def _at_cells(pattern: Sparse, part: Sparse) -> Floats:
    """The part's values at the pattern's cells, which include its own and are numbered from 1."""
    values = np.zeros(pattern.nnz)
    values[pattern.multiply(part != 0).data - 1] = part.data[part.data != 0]
    return values


def _between(
    source: Floats, partner: Floats, gap: Floats, steps_per_unit: Floats, fractional: Bools
) -> Floats:
    """Interpolate and round. The last two arguments have an entry for each column."""
    with np.errstate(invalid="ignore", over="ignore"):  # an ignored column may hold infinities
        exact = source + gap * (partner - source)
        value = np.rint(exact * steps_per_unit) / steps_per_unit
        low, high = np.minimum(source, partner), np.maximum(source, partner)
        inside = (low < value) & (value < high)
        coarse = fractional & (high - low < FEWEST_STEPS / steps_per_unit)
        suspect = np.flatnonzero((~inside | coarse) & (source != partner))
        np.copyto(value, source, where=source == partner)
        is_fraction = fractional[suspect % len(fractional)]
        for cells, mend in [(suspect[is_fraction], _finely), (suspect[~is_fraction], _whole)]:
            mended = mend(exact.take(cells), low.take(cells), high.take(cells))
            # Where no rounded value fits, or a parent's is missing, the source's value stands.
            value.put(cells, np.where(np.isnan(mended), source.take(cells), mended))
    value += 0.0  # turns -0.0 into 0.0
    return value


def _finely(exact: Floats, low: Floats, high: Floats) -> Floats:
    """Round by the parents' own distance, which an outlier in the column does not change."""
    steps_per_unit = 10.0 ** np.clip(np.rint(SIGNIFICANT_DIGITS - np.log10(high - low)), 0, 300)
    value = np.rint(exact * steps_per_unit) / steps_per_unit
    fine = np.where((low < value) & (value < high), value, np.clip(exact, low, high))
    return np.where(np.isfinite(exact), fine, np.nan)


def _whole(exact: Floats, low: Floats, high: Floats) -> Floats:
    """ARFF allows fractions in an integer column, so there may be no whole number to take."""
    least, most = np.ceil(low), np.floor(high)
    return np.where(least <= most, np.clip(np.rint(exact), least, most), np.nan)
