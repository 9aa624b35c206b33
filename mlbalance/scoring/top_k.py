"""The metrics of each row's k best labels. docs/metrics.md defines them."""

import math

import numpy as np

from mlbalance.core.arrays import Floats, Ints, positions_within
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.parameters import whole
from mlbalance.core.scores import ABSENT
from mlbalance.scoring.metrics import Terms, Truth, ratio, terms_of_mean

K, DEFAULT_K = whole(1)._replace(metavar="K"), 3
A, B = 0.55, 1.5  # of Jain, Prabhu and Varma's propensities


def inverse_propensities(labels: LabelMatrix) -> Floats:
    """How much a hit on each label counts: the rarer, the more."""
    scale = max(math.log(len(labels)) - 1, 0) * (B + 1) ** A
    return np.asarray(1 + scale * (labels.counts + B) ** -A)


def terms_at_k(
    truth: Truth, true_scores: Floats, above: Ints, rank: Ints, k: int, weights: Floats
) -> Terms:
    """A true label ties for the places after `above` up to `rank`, and gets their mean value."""
    true, counts = truth.labels, truth.known_in_row > 0
    places = min(k, true.width)
    discounted = np.append(0, np.cumsum(1 / np.log2(np.arange(places) + 2)))
    first, last = np.minimum(above, places), np.minimum(rank, places)
    each_tie = (true_scores > ABSENT) / (rank - above)
    hit, gain = (last - first) * each_tie, (discounted[last] - discounted[first]) * each_tie

    def by_row(values: Floats) -> Floats:
        return np.bincount(true.row, values, len(true)).astype(float)

    weight = weights[true.label]
    heaviest = weight[np.lexsort((-weight, true.row))] * (positions_within(true.sizes) < places)
    ndcg = np.nan_to_num(ratio(by_row(gain), discounted[np.minimum(true.sizes, places)]))
    return {
        "precision_at_k": terms_of_mean(by_row(hit) / k, counts),
        "ndcg_at_k": terms_of_mean(ndcg, counts),
        "psp_at_k": np.array([by_row(hit * weight), by_row(heaviest)]),
    }
