"""Puts each label in every part. That is as hard as colouring a graph, so this is a search.

A gap is a part with no row of a label that has enough rows, or groups, to go round. Each gap
carries a penalty, which grows whenever the gap is found open, until a swap that closes it pays even
though it opens another.
"""

import numpy as np

from mlbalance.core.arrays import Bools
from mlbalance.splitting.exchange import Exchange, Trade
from mlbalance.splitting.tallies import ROWS

PENALTY = 64  # beside the 1 that a rare label's error of one row costs
PATIENCE = 2000  # trades that leave no fewer gaps
SIZE_SLACK = 0.05  # the share by which groups may take a part further from its size
FORBIDDING = 2**20


def cover_labels(exchange: Exchange) -> None:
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
