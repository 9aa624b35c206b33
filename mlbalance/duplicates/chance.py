"""Rows with three yes-or-no features are equal by chance. Shuffling each column shows how often."""

import math
from itertools import accumulate

import numpy as np
import scipy

from mlbalance.core.arrays import Ints, Matrix, stored_rows
from mlbalance.data.dataset import Dataset


def exceeds_chance(repeats: int, when_shuffled: int) -> bool:
    """By half, and by more than such a count varies."""
    return repeats - when_shuffled > max(when_shuffled / 2, 3 * math.sqrt(when_shuffled))


def shuffled(data: Dataset, rng: np.random.Generator) -> Dataset:
    """The rows are put in a random order, and then each feature is rotated by another distance.

    Unlike a draw for each column, that costs a sparse matrix only its stored cells.
    """
    X, shifts = data.X[rng.permutation(len(data))], _feature_of_column(data.X, rng)
    if isinstance(X, np.ndarray):
        for column, shift in zip(X.T, shifts.tolist(), strict=True):
            column[:] = np.roll(column, shift)
        return data.with_parts(X=X)
    rows = (stored_rows(X) + shifts[X.indices]) % len(data)
    return data.with_parts(X=scipy.sparse.csr_array((X.data, (rows, X.indices)), X.shape))


def _feature_of_column(X: Matrix, rng: np.random.Generator) -> Ints:
    """Adjacent columns of which each row fills exactly one are one feature, coded one-hot.

    Each row gets a random weight. The filled cells of such a run weigh as much as all rows.
    """
    weights = rng.integers(2**30, size=X.shape[0])
    totals = list(accumulate((weights @ (X != 0)).tolist(), initial=0))
    end_at = {total: end for end, total in reversed(list(enumerate(totals)))}
    one_of_each, sizes, start = int(weights.sum()), [], 0
    while start < X.shape[1]:
        sizes.append(end_at.get(totals[start] + one_of_each, start + 1) - start)
        start += sizes[-1]
    return np.repeat(np.arange(len(sizes)), sizes)
