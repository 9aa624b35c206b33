"""Thresholds for the best F on new rows. docs/thresholds.md explains the rule.

The threshold that is best on the validation rows overfits a rare label. So we smooth each label's
hits with a curve that all labels share, and average the thresholds that then do about as well.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mlbalance.core.arrays import Bools, Floats, Ints
from mlbalance.scoring.sorted_scores import SortedScores

# The weights of macro-F and micro-F. With none on micro-F, macro-F itself falls on new rows:
# a label that the scores say nothing about would be given to every row.
OBJECTIVES = {"both": (1, 0.4), "macro_f": (1, 0.15), "micro_f": (0, 1)}
CANDIDATES = 96  # for each label, among its rows and again among its positives
CURVE_ROWS = 50  # the shared curve counts as much as this many of a label's own positives
TOLERANCE = 0.15  # in F, for a label with one positive row. It shrinks with their square root.
ROUNDS = 15


class _Candidates(NamedTuple):
    """Falling thresholds, from one that no row reaches to one that all do."""

    threshold: Floats
    chosen: Ints
    hits: Ints

    @classmethod
    def of(cls, label: SortedScores) -> "_Candidates":
        places = np.linspace(0, len(label.positives) - 1, CANDIDATES).round().astype(int)
        scores = np.union1d(label.at_ranks(CANDIDATES), label.positives[places])[::-1]
        threshold, (chosen, hits) = label.midway_below(scores), label.counts(scores)
        # Thresholds are averaged, so the two outer ones need room as the others have.
        if len(scores) > 1 and scores[-1] > -np.inf:
            threshold[-1] = 2 * scores[-1] - threshold[-2]
        above_all = 2 * float(scores[0]) - threshold[0]
        return cls(np.append(above_all, threshold), np.append(0, chosen), np.append(0, hits))


@dataclass(frozen=True, eq=False)
class _Labels:
    """Values for all labels' candidates stand in one array, label after label."""

    sizes: Ints

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.sizes) - self.sizes

    def spread(self, of_labels: Floats) -> Floats:
        return np.repeat(of_labels, self.sizes)

    def sum(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.starts)

    def max(self, values: Floats) -> Floats:
        return np.maximum.reduceat(values, self.starts)

    def running_sum(self, values: Floats) -> Floats:
        running = np.cumsum(values)
        return np.asarray(running - self.spread((running - values)[self.starts]))


def best_for_f(labels: Iterable[SortedScores], metric: str, beta: float, usual: float) -> Floats:
    """A label with no positive row keeps the `usual` threshold, unless some row reaches that."""
    thresholds, candidates = [], {}
    for number, label in enumerate(labels):
        thresholds.append(max(usual, label.just_above_all))
        if len(label.positives) and label.just_above_all > -np.inf:
            candidates[number] = _Candidates.of(label)
    found = np.array(thresholds)
    if candidates:
        layout = _Labels(np.array([len(of_label.threshold) for of_label in candidates.values()]))
        threshold, chosen, hits = map(np.concatenate, zip(*candidates.values(), strict=True))
        expected = _expected_hits(layout, chosen, hits)
        is_possible = threshold > -np.inf  # no threshold gives a label where it has no score
        weight = _weights(layout, chosen, expected, is_possible, metric, beta)
        found[list(candidates)] = layout.sum(weight * np.where(is_possible, threshold, 0))
    return found


def _expected_hits(labels: _Labels, chosen: Floats, hits: Floats) -> Floats:
    """A blend of the hits that were seen and those of the shared curve.

    A label relies on its own rows the more, the more of them are positive and the more cleanly
    its scores part them from the rest.
    """
    true = labels.max(hits)
    best_f = labels.max(2 * hits / (chosen + labels.spread(true)))
    share = labels.spread(CURVE_ROWS / (CURVE_ROWS + true) * (1 - best_f**4))
    return np.asarray(share * _shared_curve(labels, chosen, hits) + (1 - share) * hits)


def _shared_curve(labels: _Labels, chosen: Floats, hits: Floats) -> Floats:
    """The hits under a logistic regression on the log of a row's rank, by Newton's method.

    Each label has an intercept, and all have one slope. Ranks make the scores' scale irrelevant.
    """
    rows, positives = (np.maximum(np.diff(counts, prepend=0), 0) for counts in (chosen, hits))
    total, true = labels.max(chosen), labels.max(hits)
    height = -np.log(np.maximum(chosen - rows / 2, 0.5))
    height -= labels.spread(labels.sum(rows * height) / total)
    intercept, slope = np.log((true + 0.5) / (total - true + 0.5)), 0.0
    for _ in range(ROUNDS):
        chance = (1 + np.tanh((labels.spread(intercept) + slope * height) / 2)) / 2
        residual, variance = positives - rows * chance, rows * chance * (1 - chance)
        information = labels.sum(variance) + 1e-9
        centre = labels.sum(variance * height) / information
        centred = height - labels.spread(centre)
        # The small penalty keeps the slope finite where the scores part all rows perfectly.
        step = ((residual * centred).sum() - slope / 10) / ((variance * centred**2).sum() + 1 / 10)
        step = np.clip(step, -0.5, 0.5)
        intercept += np.clip(labels.sum(residual) / information - centre * step, -2, 2)
        slope += step
    expected = labels.running_sum(rows * chance)
    return np.asarray(expected * labels.spread(true / labels.max(expected)))


def _weights(
    labels: _Labels, chosen: Floats, hits: Floats, is_possible: Bools, metric: str, beta: float
) -> Floats:
    """Each candidate's share in its label's threshold: more, the nearer it comes to the best.

    Micro-F ties the labels together, so each round takes the others as the last one left them.
    """
    true, count = labels.spread(labels.max(hits)), len(labels.sizes)
    gain, cost = (1 + beta**2) * hits, beta**2 * true + chosen  # F is their ratio
    on_macro, on_micro = OBJECTIVES[metric]

    def softmax(f: Floats) -> Floats:
        logit = np.where(is_possible, f * np.sqrt(true + 1) / TOLERANCE, -np.inf)
        weight = np.exp(logit - labels.spread(labels.max(logit)))
        return np.asarray(weight / labels.spread(labels.sum(weight)))

    def with_other_labels(values: Floats, weight: Floats) -> Floats:
        means = labels.sum(weight * values)
        return np.asarray(values + labels.spread(means.sum() - means))

    weight = softmax(gain / cost)
    for _ in range(ROUNDS):
        micro_f = with_other_labels(gain, weight) / with_other_labels(cost, weight)
        weight = softmax(on_macro * gain / cost + on_micro * count * micro_f)
    return weight
