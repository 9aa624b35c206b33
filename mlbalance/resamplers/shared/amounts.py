"""Counting and random choices that several methods share."""

import math

import numpy as np

from mlbalance.core.arrays import NO_ROW, Ints, blocks, positions_within
from mlbalance.core.parameters import as_typed

Shares = dict[int, tuple[Ints, Ints]]  # for each label, its sources and each one's new rows


def budget(percentage: float, rows: int) -> int:
    return math.floor(as_typed(percentage) * rows / 100)


def spread(group_of: Ints, amounts: Ints, rng: np.random.Generator) -> Ints:
    """Share each group's amount evenly among its members; the remainder falls at random."""
    sizes = np.bincount(group_of, minlength=len(amounts))
    shuffled = rng.permutation(len(group_of))
    rank = np.empty_like(shuffled)
    rank[shuffled[np.argsort(group_of[shuffled], kind="stable")]] = positions_within(sizes)
    share, remainder = np.divmod(amounts[group_of], sizes[group_of])
    return np.asarray(share + (rank < remainder))


def spread_over(rows: Ints, amount: int, rng: np.random.Generator) -> Ints:
    return spread(np.zeros_like(rows), np.array([amount]), rng)


def total_repeats(shares: Shares, rows: int) -> Ints:
    repeats = np.zeros(rows, np.int64)
    for sources, share in shares.values():
        repeats[sources] += share
    return repeats


def apportion(total: int, claims: list[int]) -> list[int]:
    """Scale the claims by one factor to sum to `total`; the largest remainders round up."""
    whole = sum(claims)
    shares = [claim * total // whole for claim in claims]
    by_remainder = sorted(range(len(claims)), key=lambda index: -(claims[index] * total % whole))
    for index in by_remainder[: total - sum(shares)]:
        shares[index] += 1
    return shares


def capped(amounts: list[int], percentage: float | None, rows: int) -> list[int]:
    """The amounts, scaled down if together they exceed that percentage of the rows."""
    if percentage is None or sum(amounts) <= (allowed := budget(percentage, rows)):
        return amounts
    return apportion(allowed, amounts)


def level_shares(needs: Ints, total: int) -> Ints:
    """Meet the needs from the smallest up, each within an equal share of what is left."""
    shares = np.zeros_like(needs)
    order = np.argsort(needs, kind="stable")[np.count_nonzero(needs == 0) :]
    for done, index in enumerate(order.tolist()):
        shares[index] = share = min(int(needs[index]), total // (len(order) - done))
        total -= share
    return shares


def pair_up(
    rows: Ints, repeats: Ints, neighbors: Ints, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """Repeat each row as a source, with a partner drawn from its line of `neighbors` each time."""
    source = np.repeat(np.arange(len(rows), dtype=np.int32), repeats)
    partner = np.empty_like(source)
    available = np.maximum((neighbors != NO_ROW).sum(axis=1), 1)
    for part in blocks(len(source), 1):
        line = source[part]
        partner[part] = neighbors[line, rng.integers(available[line])]
        source[part] = rows[line]
    return source, partner
