"""The one way into the splitter, for `split`, `evaluate` and the Python names.

It starts from a simple split. Single rows are sorted by labelset and dealt out in turn. Of groups,
the largest go where they fit best, and the rest fill the room that is left. A local search then
lowers the sum of (count - expected)² / √expected over the sizes and labels of all parts, and over
their pairs of labels if asked. From stage to stage, pairs count for less and sizes for more. To
cover every part, each missing label adds a penalty, which grows until a swap brings it in.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from mlbalance.core.arrays import Bools, Ints, Sparse, positions_within
from mlbalance.core.labels import LabelMatrix, Labelsets
from mlbalance.core.messages import DataError, Message, counted
from mlbalance.splitting.exchange import CANDIDATES, Exchange, Trade
from mlbalance.splitting.tallies import FREE, ROWS, Tallies

PLACED_SINGLY = 256  # groups

PENALTY = 64  # beside the 1 that a rare label's error of one row costs
PATIENCE = 2000  # trades that leave no fewer gaps
GAPS_SINGLY = 32  # up to so many, each gets a trade of its own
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
    fixed: Ints | None = None,
) -> Ints:
    """The part of each row. Every part gets a fair share of every label.

    `groups` numbers each row's group from 0. A group stays whole, so the sizes are then only
    approached; otherwise they are exact. `pairs` also evens out label pairs and rows with no
    label, and `cover` puts each label in every part where it can. `fixed` has the part of each
    row that must not move, which is that of its whole group, and FREE for the others.
    """
    wanted = np.array(sizes)
    if fixed is not None and (fixed != FREE).all():
        return fixed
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
    unit_of_row = np.arange(len(labels)) if groups is None else groups
    part, room = np.full(tallies.counts.shape[0], FREE), wanted
    if fixed is not None:
        part[unit_of_row] = fixed
        tallies, labels = tallies.fixing(part, len(sizes)), labels[fixed == FREE]
        taken = np.bincount(fixed[fixed != FREE], minlength=len(sizes))
        wanted = taken + (room := _room(wanted, taken))
    if groups is not None:
        start = place_largest_first(tallies, wanted, rng)
    else:
        start = deal_labelsets(labels, room, rng)
    exchange = Exchange(tallies, wanted, start, rng)
    exchange.even_out()
    if cover:
        cover_labels(exchange)
    part[part == FREE] = exchange.part
    return np.asarray(part[unit_of_row])


def _room(sizes: Ints, taken: Ints) -> Ints:
    """The free rows that each part gets. If one is too full already, the others share the loss."""
    is_full = np.zeros(len(sizes), bool)
    while True:
        due = sizes * (sizes.sum() - taken[is_full].sum()) / sizes[~is_full].sum()
        if not (newly := ~is_full & (taken > due)).any():
            ends = np.rint(np.where(is_full, 0, due - taken).cumsum()).astype(np.int64)
            return np.asarray(np.diff(ends, prepend=0))
        is_full |= newly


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
    held = np.zeros_like(due) if tallies.fixed is None else tallies.fixed.copy()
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
    held = exchange.held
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
    gaps = fewest
    while fewest and len(since_best) < PATIENCE:
        for donor, part, labels, offered in _attempts(exchange, carriers, is_gap):
            if len(since_best) >= PATIENCE:
                break
            penalties[part, labels] += PENALTY
            exchange.changed.append(labels)
            trade = exchange.trade(donor, part, len(labels), offered)
            since_best.append(trade)
            gaps -= np.count_nonzero(is_gap[:, trade.columns])
            is_gap[:, trade.columns] = must_cover[trade.columns] & (held[:, trade.columns] == 0)
            gaps += np.count_nonzero(is_gap[:, trade.columns])
            if gaps < fewest:
                fewest, since_best = gaps, []
    for trade in reversed(since_best):
        exchange.part[trade.units] = trade.came_from
    _even_out_again(exchange, must_cover)


def _attempts(
    exchange: Exchange, carriers: Sparse, is_gap: Bools
) -> Iterator[tuple[int, int, Ints, Ints]]:
    """For every gap that is still open: a donor, the part, its labels, and the units to offer.

    While there are many gaps, one trade takes several that have the same donor.
    """
    held, rng, gaps = exchange.held, exchange.rng, np.argwhere(is_gap)
    at_once = min(1 + len(gaps) // GAPS_SINGLY, CANDIDATES // 2)
    waiting: dict[tuple[int, int], dict[int, Ints]] = defaultdict(dict)

    def attempt(donor: int, part: int) -> tuple[int, int, Ints, Ints]:
        units_with = waiting.pop((donor, part))
        units = np.unique(np.concatenate(list(units_with.values())))
        return donor, part, np.array(list(units_with)), units[exchange.part[units] == donor]

    for part, label in rng.permutation(gaps).tolist():
        if held[part, label]:
            continue
        units = carriers.indices[carriers.indptr[label] : carriers.indptr[label + 1]]
        spare = units[held[exchange.part[units], label] > 1]
        donor = int(exchange.part[rng.choice(spare if len(spare) and rng.integers(4) else units)])
        waiting[donor, part][label] = units
        if len(waiting[donor, part]) == at_once:
            yield attempt(donor, part)
    for pair in list(waiting):
        yield attempt(*pair)


def _bound_sizes(exchange: Exchange) -> None:
    """A high penalty must not buy a label with a part of quite another size."""
    due, held = exchange.due[:, ROWS], exchange.held[:, ROWS]
    slack = np.abs(held - due) + np.maximum(SIZE_SLACK * due, np.median(exchange.rows))
    exchange.fewest = np.maximum(exchange.fewest, due - slack)
    exchange.most = np.minimum(exchange.most, due + slack)


def _even_out_again(exchange: Exchange, must_cover: Bools) -> None:
    """Mend what closing the gaps did to the other labels, and open none."""
    parts = len(exchange.held)
    exchange.penalties = np.outer(np.full(parts, float(FORBIDDING)), must_cover)
    exchange.assign(exchange.part)
    exchange.trade_while_it_pays()
