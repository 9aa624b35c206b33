"""Rows with three yes-or-no features are equal by chance. Rows with a hundred numbers are not.

Multiply the shares that a row's values have in their columns, with its own copies counted once.
That product times the number of rows is how many equal rows chance would give it.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np

from mlbalance.core.arrays import Bools, Floats, Ints, spread_rows
from mlbalance.data.dataset import Dataset
from mlbalance.grouping.hashes import FeatureHasher, Hashes

MOST_BY_CHANCE = 0.01
# A value that no other row has is rare, however small the table. So its share is at most this.
LONE_SHARE = 1 / 200
FIRST_FEATURES = 8  # more can only lower the product, and a few of an embedding's settle it
SAMPLE = 256  # rows, to find one-hot features


def are_beyond_chance(
    sets: Sequence[Dataset], features: Sequence[str], rows: Ints, copies: Ints
) -> Bools:
    """For these rising rows, which run on from set to set, and which occur so many times each."""
    limit = math.log(MOST_BY_CHANCE / sum(map(len, sets)))
    is_beyond, one_hot = np.zeros(len(rows), bool), set(_one_hot_columns(sets[0], features))
    for count in sorted({min(FIRST_FEATURES, len(features)), len(features)}):
        if len(unsettled := np.flatnonzero(~is_beyond)):
            names = set(features[:count])
            logs = _log_products(sets, names, one_hot, rows[unsettled], copies[unsettled])
            is_beyond[unsettled] = logs < limit
    return is_beyond


def _log_products(
    sets: Sequence[Dataset], names: set[str], one_hot: set[str], rows: Ints, copies: Ints
) -> Floats:
    """So that sparse rows stay sparse, each starts from the product of a row of zeros."""
    pieces = [
        (len(hasher.data), hasher.cells(slice(None)), hasher.zeros, hasher.names)
        for hasher in _hashers_of(sets, names, rows)
    ]
    wanted = np.unique(
        np.concatenate([np.append(cells.hashes, zeros) for _, cells, zeros, _ in pieces])
    )
    counts, total = _counts(sets, names, wanted), sum(map(len, sets))

    def log_shares(counts: Ints, copies: Ints) -> Floats:
        others = counts - copies
        return np.log(np.where(others > 0, (others + 1) / total, min(1 / total, LONE_SHARE)))

    products = []
    for size, cells, zeros, columns in pieces:
        own, copies = np.split(copies, [size])
        of_zeros = counts[np.searchsorted(wanted, zeros)]
        zero_tells = np.array([name not in one_hot for name in columns], bool)
        levels, times = np.unique(of_zeros[zero_tells], return_counts=True)
        different, place = np.unique(own, return_inverse=True)
        of_zero_row = (log_shares(levels, different[:, None]) @ times)[place]

        changes = log_shares(counts[np.searchsorted(wanted, cells.hashes)], own[cells.row])
        changes[cells.is_missing] = 0  # rows that lack a value do not agree in it
        changes -= log_shares(of_zeros[cells.column], own[cells.row]) * zero_tells[cells.column]
        products.append(of_zero_row + np.bincount(cells.row, changes, size))
    return np.concatenate(products)


def _hashers_of(sets: Sequence[Dataset], names: set[str], rows: Ints) -> Iterator[FeatureHasher]:
    """For these rows alone, some at a time."""
    start = 0
    for data in sets:
        if len(own := rows[(rows >= start) & (rows < start + len(data))] - start):
            yield from (FeatureHasher(batch, names) for batch in data.batches(names, own))
        start += len(data)


def _counts(sets: Sequence[Dataset], names: set[str], wanted: Hashes) -> Ints:
    """How often each of these sorted hashes occurs among all cells."""
    counts = np.zeros(len(wanted), int)

    def add(hashes: Hashes, times: Ints) -> None:
        place = np.searchsorted(wanted, hashes)
        is_wanted = np.searchsorted(wanted, hashes, side="right") > place
        counts[place[is_wanted]] += times[is_wanted]

    for batch in (batch for data in sets for batch in data.batches(names)):
        hasher = FeatureHasher(batch, names)
        zeros = np.full(len(hasher.features), len(batch))
        for cells in map(hasher.cells, hasher.blocks()):
            add(*np.unique(cells.hashes, return_counts=True))
            zeros -= np.bincount(cells.column, minlength=len(zeros))
        add(hasher.zeros, zeros)
    return counts


def _one_hot_columns(data: Dataset, features: Sequence[str]) -> Iterator[str]:
    """Adjacent columns of which each row fills just one are one feature, whose zeros add nothing.

    Each row gets a random weight. The filled cells of such a run weigh as much as all rows.
    """
    embedded = {data.feature_names[each] for _, run in data.schema.embeddings for each in run}
    if len(names := set(features) - embedded) < 2:
        return
    rng, filled, one_of_each = np.random.default_rng(0), np.zeros(1, int), 0
    for batch in data.batches(names, spread_rows(len(data), SAMPLE)):
        weights, columns = rng.integers(2**30, size=len(batch)), batch.feature_names
        filled, one_of_each = filled + weights @ (batch.X != 0), one_of_each + int(weights.sum())
    places = [place for place, name in enumerate(columns) if name in names]
    totals = list(accumulate(filled[places].tolist(), initial=0))
    end_at = {total: end for end, total in reversed(list(enumerate(totals)))}
    start = 0
    while start < len(places):
        end = end_at.get(totals[start] + one_of_each, start + 1)
        if end > start + 1:
            yield from (columns[place] for place in places[start:end])
        start = end
