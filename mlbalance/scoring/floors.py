"""Thresholds that keep a label's precision or recall above a floor on new rows, with confidence."""

import math

import numpy as np
import scipy

from mlbalance.scoring.sorted_scores import SortedScores

NEVER, ALWAYS = math.inf, -math.inf
RANKS_TESTED = 400


def for_recall(label: SortedScores, floor: float, confidence: float) -> float:
    """The highest of the positives' scores whose one-sided binomial bound reaches the floor."""
    count = len(label.positives)
    # The chance that the nth lowest of them misses more than the floor allows.
    risk = scipy.special.bdtr(np.arange(count), count, 1 - floor)
    safe = label.positives[risk <= 1 - confidence]
    return float(label.just_below(safe[-1:])[0]) if len(safe) else ALWAYS


def for_precision(label: SortedScores, floor: float, confidence: float) -> float:
    """The lowest threshold at which a one-sided binomial test shows the floor to hold.

    Trying every threshold at the full risk would break the promise. So they are tested from the
    top down, and a failure forfeits the risk that was allowed so far. One early mistake should
    not end it all: half of the risk is allowed from the first rank at which a test can pass, a
    quarter more from twice that rank, and so on. This is Wiens's fallback procedure.
    """
    if not len(label.positives):
        return NEVER
    scores = label.at_ranks(RANKS_TESTED)
    scores = scores[scores > -np.inf]
    chosen, hits = label.counts(scores)
    p_values = scipy.special.bdtrc(hits - 1, chosen, floor)
    doublings = np.floor(np.log2(chosen / fewest_for_precision(floor, confidence))) + 1
    grants = np.diff((1 - confidence) * (1 - 0.5 ** np.maximum(doublings, 0)), prepend=0)
    allowed, lowest = 0.0, None
    for place, (p_value, grant) in enumerate(zip(p_values.tolist(), grants.tolist(), strict=True)):
        if p_value < allowed + grant:
            allowed, lowest = allowed + grant, place
        else:
            allowed = 0.0
    return NEVER if lowest is None else float(label.midway_below(scores[[lowest]])[0])


def fewest_for_precision(floor: float, confidence: float) -> int:
    """With fewer positive rows, not even a perfect ranking can show that the floor holds."""
    return math.floor(math.log((1 - confidence) / 2, floor)) + 1


def fewest_for_recall(floor: float, confidence: float) -> int:
    return math.ceil(math.log(1 - confidence, floor))
