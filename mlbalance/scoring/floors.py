"""Thresholds that keep precision or recall above a floor on new rows, with confidence."""

import math

import numpy as np
import scipy

from mlbalance.core.arrays import Floats, Ints, blocks, cells_per_row, stored_values
from mlbalance.scoring.jackknife import design_effect
from mlbalance.scoring.scored import TruthAndScores, reaching
from mlbalance.scoring.sorted_scores import SortedScores

NEVER, ALWAYS = math.inf, -math.inf
RANKS_TESTED = 400


def for_recall(label: SortedScores, floor: float, confidence: float, effect: float = 1) -> float:
    """The highest of the positives' scores whose one-sided binomial bound reaches the floor.

    `effect` is the number of cells that are worth one independent cell.
    """
    count = len(label.positives)
    risk = _p_values((count - np.arange(count)) / effect, count / effect, floor)
    safe = label.positives[risk <= 1 - confidence]
    return float(label.just_below(safe[-1:])[0]) if len(safe) else ALWAYS


def for_precision(label: SortedScores, floor: float, confidence: float, effect: float = 1) -> float:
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
    chosen, hits = (counts / effect for counts in label.counts(scores))
    p_values = _p_values(hits, chosen, floor)
    doublings = np.floor(np.log2(chosen / fewest_for_precision(floor, confidence))) + 1
    grants = np.diff((1 - confidence) * (1 - 0.5 ** np.maximum(doublings, 0)), prepend=0)
    allowed, lowest = 0.0, None
    for place, (p_value, grant) in enumerate(zip(p_values.tolist(), grants.tolist(), strict=True)):
        if p_value < allowed + grant:
            allowed, lowest = allowed + grant, place
        else:
            allowed = 0.0
    return NEVER if lowest is None else float(label.midway_below(scores[[lowest]])[0])


def for_groups(
    thresholds: Floats,
    scored: TruthAndScores,
    rows: Ints | slice,
    of_precision: bool,
    floor: float,
    confidence: float,
) -> Floats:
    """Each label's threshold again, as a group's rows that agree at the first count as fewer."""
    assert scored.groups is not None
    rule, groups = for_precision if of_precision else for_recall, scored.groups[rows]
    again, count = thresholds.copy(), int(groups.max()) + 1
    for label, column in enumerate(scored.columns(rows)):
        if math.isfinite(threshold := thresholds[label]):
            chosen = groups[column.rows][column.scores >= threshold]
            true = groups[column.true_rows]
            hits = np.bincount(true[column.true_scores >= threshold], minlength=count)
            trials = np.bincount(chosen if of_precision else true, minlength=count)
            again[label] = rule(column.sorted(), floor, confidence, _effect(hits, trials))
    return again


def for_all_labels(
    scored: TruthAndScores, rows: Ints | slice, of_precision: bool, floor: float, confidence: float
) -> float:
    """One threshold, by the same tests on all labels' cells together.

    The cells of a row or group are often right or wrong together, and then they count as fewer.
    """
    rule, pooled = for_precision if of_precision else for_recall, _pooled(scored, rows)
    threshold = rule(pooled, floor, confidence)
    if math.isinf(threshold):
        return threshold
    hits, trials = np.empty((2, len(scored)))
    for block in blocks(len(scored), cells_per_row(scored.scores)):
        true, unknown = scored.labels[block], scored.unknown[block]
        chosen = reaching(scored.scores[block], np.full(true.width, threshold))
        hits[block] = (true & chosen).sizes
        trials[block] = chosen.sizes - (unknown & chosen).sizes if of_precision else true.sizes
    groups = (np.arange(len(scored)) if scored.groups is None else scored.groups)[rows]
    effect = _effect(np.bincount(groups, hits[rows]), np.bincount(groups, trials[rows]))
    return rule(pooled, floor, confidence, effect)


def _effect(hits: Floats | Ints, trials: Floats | Ints) -> float:
    """From those of each row or group."""
    products = np.array([hits @ hits, hits @ trials, trials @ trials], float)
    return float(design_effect(np.sum(hits, dtype=float), np.sum(trials, dtype=float), products))


def _pooled(scored: TruthAndScores, rows: Ints | slice) -> SortedScores:
    """As if all cells were one label's. The scores are copied only once."""
    stored = stored_values(scored.scores)
    scores, filled, positives, unlisted = np.empty(stored.size, stored.dtype), 0, [], 0
    for column in scored.columns(rows):
        scores[filled : filled + len(column.scores)] = column.scores
        filled, unlisted = filled + len(column.scores), unlisted + column.unlisted
        positives.append(column.true_scores)
    scores[:filled].sort()
    return SortedScores(scores[:filled], np.sort(np.concatenate(positives)), unlisted)


def _p_values(hits: Floats, trials: Floats | float, floor: float) -> Floats:
    """The chance of so many hits or more, if each trial hits with the chance `floor`."""
    return np.where(
        hits > 0, scipy.special.betainc(hits + (hits == 0), trials - hits + 1, floor), 1
    )


def fewest_for_precision(floor: float, confidence: float) -> int:
    """With fewer positive rows, not even a perfect ranking can show that the floor holds."""
    return math.floor(math.log((1 - confidence) / 2, floor)) + 1


def fewest_for_recall(floor: float, confidence: float) -> int:
    return math.ceil(math.log(1 - confidence, floor))
