"""The one way into the splitter, for `split`, `evaluate` and the Python names.

It starts from a simple split. Single rows are sorted by labelset and dealt out in turn. Of groups,
the largest go where they fit best, and the rest fill the room that is left. A local search then
lowers the sum of (count - expected)² / √expected over the sizes and labels of all parts, and over
their pairs of labels if asked. From stage to stage, pairs count for less and sizes for more. To
cover every part, each missing label adds a penalty, which grows until a swap brings it in.
"""

from collections.abc import Sequence

import numpy as np

from mlbalance.core.arrays import Bools, Ints, positions_within
from mlbalance.core.labels import LabelMatrix, Labelsets
from mlbalance.core.messages import DataError, Message, counted
from mlbalance.splitting.exchange import Exchange, Trade
from mlbalance.splitting.tallies import ROWS, Tallies

PLACED_SINGLY = 256  # groups

PENALTY = 64  # beside the 1 that a rare label's error of one row costs
PATIENCE = 2000  # trades that leave no fewer gaps
SIZE_SLACK = 0.05  # the share by which groups may take a part further from its size
FORBIDDING = 2**20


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
        template = (
            "{groups} cannot fill {parts} parts; ask for fewer, or group by another column; "
            "or if these are groups of duplicates, add {--no-group-duplicates}"
        )
        values = {"groups": counted(count, "group"), "parts": len(sizes)}
        raise DataError(Message("too_few_groups", template, **values))
    if groups is not None and count == len(labels):
        groups = None

    tallies = Tallies.of(labels, groups, pairs, cover)
    if groups is not None:
        start = place_largest_first(tallies, wanted, rng)
    else:
        start = deal_labelsets(labels, wanted, rng)
    exchange = Exchange(tallies, wanted, start, rng)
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
        overflows = held[:, ROWS] + rows[group] > sizes
        if rows[group] > SIZE_SLACK * sizes.min() and not overflows.all():
            cost[overflows] = np.inf  # no trade of single groups would make up for it
        if len(largest) - done == np.count_nonzero(held[:, ROWS] == 0):
            cost[held[:, ROWS] > 0] = np.inf  # the last groups are needed for the empty parts
        part[group] = cost.argmin()
        held[part[group], column] += count
    if len(rest):
        rest = rng.permutation(rest)
        room, filled = np.maximum(sizes - held[:, ROWS], 0).cumsum(), rows[rest].cumsum()
        part[rest] = np.searchsorted(room / room[-1], filled / filled[-1])
    return part


def cover_labels(exchange: Exchange) -> None:
    """Put each label in every part. That is as hard as colouring a graph, so this is a search.

    A gap is a part with no row of a label that has enough rows, or groups, to go round. Each gap
    carries a penalty, which grows whenever the gap is found open, until a swap that closes it pays
    even though it opens another.
    """
    held, rng = exchange.held, exchange.rng
    must_cover = np.zeros(held.shape[1], bool)
    must_cover[exchange.tallies.presence] = held[:, exchange.tallies.presence].sum(0) >= len(held)
    is_gap = must_cover & (held == 0)
    if not (fewest := np.count_nonzero(is_gap)):
        return
    _bound_sizes(exchange)
    carriers = exchange.tallies.counts.tocsc()
    exchange.penalties = penalties = np.outer(np.full(len(held), float(PENALTY)), must_cover)
    exchange.forget_costs()
    since_best: list[Trade] = []
    gaps, trades = fewest, 0
    while fewest and len(since_best) < PATIENCE:
        for part, label in rng.permutation(np.argwhere(is_gap)).tolist():
            if held[part, label] or len(since_best) >= PATIENCE:
                continue
            units = carriers.indices[carriers.indptr[label] : carriers.indptr[label + 1]]
            spare = units[held[exchange.part[units], label] > 1]
            donor = int(exchange.part[rng.choice(spare if rng.integers(4) else units)])
            penalties[part, label] += PENALTY
            exchange.changed.append(np.array([label]))
            trade = exchange.trade(donor, part, 1, units[exchange.part[units] == donor])
            since_best.append(trade)
            trades += 1
            gaps -= np.count_nonzero(is_gap[:, trade.columns])
            is_gap[:, trade.columns] = must_cover[trade.columns] & (held[:, trade.columns] == 0)
            gaps += np.count_nonzero(is_gap[:, trade.columns])
            if gaps < fewest:
                fewest, since_best = gaps, []
    for trade in reversed(since_best):
        exchange.part[trade.units] = trade.came_from
    _even_out_again(exchange, must_cover, trades)


def _bound_sizes(exchange: Exchange) -> None:
    """A high penalty must not buy a label with a part of quite another size."""
    due, held = exchange.due[:, ROWS], exchange.held[:, ROWS]
    slack = np.abs(held - due) + np.maximum(SIZE_SLACK * due, np.median(exchange.rows))
    exchange.fewest = np.maximum(exchange.fewest, due - slack)
    exchange.most = np.minimum(exchange.most, due + slack)


def _even_out_again(exchange: Exchange, must_cover: Bools, rounds: int) -> None:
    """Mend what closing the gaps did to the other labels, and open none."""
    parts = len(exchange.held)
    exchange.penalties = np.outer(np.full(parts, float(FORBIDDING)), must_cover)
    exchange.assign(exchange.part)
    for _ in range(min(rounds, PATIENCE // parts + 1)):
        if not sum(len(exchange.trade(*pair, swaps=1).units) for pair in exchange.round()):
            return
