"""The one way into the splitter, for `split`, `evaluate` and the Python names."""

from collections.abc import Sequence

import numpy as np

from mlbalance.core.arrays import Ints
from mlbalance.core.errors import DataError, counted
from mlbalance.core.labels import LabelMatrix
from mlbalance.splitting.cover import cover_labels
from mlbalance.splitting.exchange import Exchange
from mlbalance.splitting.rarest_first import place_rows
from mlbalance.splitting.starts import deal_labelsets, place_largest_first
from mlbalance.splitting.tallies import Tallies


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
