"""The one way into the splitter, for `split`, `evaluate` and the Python names."""

from collections.abc import Sequence

import numpy as np

from mlbalance.core.arrays import Ints, positions_within
from mlbalance.core.labels import LabelMatrix, Labelsets
from mlbalance.core.messages import DataError, counted
from mlbalance.splitting.cover import cover_labels
from mlbalance.splitting.exchange import Exchange
from mlbalance.splitting.rarest_first import place_rows
from mlbalance.splitting.tallies import ROWS, Tallies

PLACED_SINGLY = 256  # groups


def equal_sizes(rows: int, parts: int) -> list[int]:
    return [rows // parts + (part < rows % parts) for part in range(parts)]


def stratify(
    labels: LabelMatrix,
    sizes: Sequence[int],
    rng: np.random.Generator,
    groups: Ints | None = None,
    *,
    pairs: bool = False,
    cover: bool = False,
) -> Ints:
    """The part of each row. Every part gets a fair share of every label.

    `groups` numbers each row's group from 0. A group stays whole, so the sizes are then only
    approached; otherwise they are exact. `pairs` also evens out label pairs and rows with no
    label, and `cover` puts each label in every part where it can.
    """
    wanted = np.array(sizes)
    if groups is not None and (count := int(groups.max()) + 1) < len(sizes):
        raise DataError(
            f"{counted(count, 'group')} cannot fill {len(sizes)} parts; "
            "ask for fewer, or group by another column"
        )
    if groups is not None and count == len(labels):
        groups = None
    if groups is None and not (pairs or cover):
        return place_rows(labels, wanted, rng)

    tallies = Tallies.of(labels, groups, pairs, cover)
    if groups is not None:
        start = place_largest_first(tallies, wanted, rng)
    else:
        start = (deal_labelsets if pairs else place_rows)(labels, wanted, rng)
    exchange = Exchange(tallies, wanted, start, rng)
    if pairs or groups is not None:
        exchange.even_out()
    if cover:
        cover_labels(exchange)
    part = exchange.part.astype(np.int64)
    return part if groups is None else part[groups]


def deal_labelsets(labels: LabelMatrix, sizes: Ints, rng: np.random.Generator) -> Ints:
    """Sort the rows by labelset and deal them out like cards, which spreads label pairs well."""
    part = np.repeat(np.arange(len(sizes)), sizes)
    turn = (positions_within(sizes) + rng.random(len(sizes))[part]) / sizes[part]
    dealt = np.empty_like(part)
    dealt[np.lexsort([rng.random(len(part)), Labelsets.of(labels).of_row])] = part[turn.argsort()]
    return dealt


def place_largest_first(tallies: Tallies, sizes: Ints, rng: np.random.Generator) -> Ints:
    """The largest groups go one by one where they fit best. The rest fill the room that is left."""
    counts, rows = tallies.counts, tallies.rows
    due, weight = tallies.dues(sizes)
    weight **= 2  # by chi-squared, parts of different sizes fill at the same rate
    held = np.zeros_like(due)
    order = np.argsort(-rows * rng.uniform(1, 1.5, len(rows)))  # varied, so that seeds differ
    largest, rest = np.split(order, [max(PLACED_SINGLY, len(sizes))])
    part = np.empty(len(rows), np.int64)
    for done, group in enumerate(largest.tolist()):
        cells = slice(counts.indptr[group], counts.indptr[group + 1])
        column, count = counts.indices[cells], counts.data[cells]
        excess = held[:, column] - due[:, column]
        cost = (weight[:, column] * count * (2 * excess + count)).sum(axis=1)
        if len(largest) - done == np.count_nonzero(held[:, ROWS] == 0):
            cost[held[:, ROWS] > 0] = np.inf  # the last groups are needed for the empty parts
        part[group] = cost.argmin()
        held[part[group], column] += count
    if len(rest):
        rest = rng.permutation(rest)
        room, filled = np.maximum(sizes - held[:, ROWS], 0).cumsum(), rows[rest].cumsum()
        part[rest] = np.searchsorted(room / room[-1], filled / filled[-1])
    return part
