"""Every metric of one model with its interval, and each label's figures and causes.

The jackknife needs each metric without each group of rows g. Scoring the rest again for every g
would take quadratic time. But each metric is a ratio of two sums, N / D. So it is enough to find
what g adds to them, n(g) and d(g):

    metric without g = (N - n(g)) / (D - d(g))

A row is a group of its own unless it belongs with others. There are three kinds of metric:

- A mean over rows, such as accuracy: n(g) is the sum of the values of g's rows, and d(g) their
  number. See `over_rows`.
- One of the labels' counts, such as macro-F: N is the sum over labels of a term T(counts), and so
  n(g) = sum of T(counts) - T(counts less those of g). D likewise. See `over_groups`.
- A mean of the labels' areas, AUC and AP: n(g) = sum of area - area without g, and d(g) is the
  number of labels that have no area without g. See `over_labels`.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
import scipy

from mlbalance.core.arrays import Floats, Ints, Sparse, stored_rows, uneven_blocks
from mlbalance.core.messages import Message
from mlbalance.core.parallel import in_threads
from mlbalance.scoring import reporter
from mlbalance.scoring.confusions import Confusions
from mlbalance.scoring.decisions import Decision
from mlbalance.scoring.jackknife import Estimate, design_effect, wilson
from mlbalance.scoring.metrics import (
    CHANCE,
    SCORE_METRICS,
    ChoiceTally,
    Terms,
    defined,
    ranking_by_row,
    ratio,
    terms_of_mean,
    with_one_nan,
)
from mlbalance.scoring.report import Report
from mlbalance.scoring.scored import LabelScores, TruthAndScores
from mlbalance.scoring.sorted_scores import SortedScores
from mlbalance.scoring.top_k import inverse_propensities, terms_at_k

MOST_THREADS = 4
LABELS_PER_THREAD = 32  # a thread takes about the memory of so many labels' scores
MEANS_OVER_ROWS = (
    "accuracy",
    "subset_accuracy",
    "samples_f",
    "ranking_loss",
    "one_error",
    "coverage",
)
MEANS_OVER_LABELS = "macro_f", "rare_f", "recall", "g_mean"


@dataclass(frozen=True, eq=False)
class Assessment:
    report: Report
    estimates: dict[str, Estimate]
    of_labels: dict[str, Floats]  # for each metric that is a mean over labels, their values
    trials: Floats  # for each label, how many independent rows have it or are given it
    warnings: list[Message]


class _Counts(NamedTuple):
    """For each label, in some rows or groups."""

    hits: Sparse
    true: Sparse
    chosen: Sparse
    unknown: Sparse


class _OfOneCell(NamedTuple):
    """What one cell adds to its label's terms for each count that it is in, as `_stacked` has them.

    A cell is a hit, a miss, a false alarm or a true negative, and each kind k adds
    c(k) = T(counts) - T(counts less one such cell). These four solve:

        c(negative)    = known
        c(miss)        = known + true
        c(false alarm) = known + chosen
        c(hit)         = known + true + chosen + hits
    """

    hits: Floats
    true: Floats
    chosen: Floats
    known: Floats

    @classmethod
    def of(cls, tally: ChoiceTally, whole: Floats) -> "_OfOneCell":
        hits, true, chosen, known = tally.by_label

        def added_by(kind: list[int], count: Floats) -> Floats:
            left = tally.by_label - np.outer(kind, count > 0)
            return whole - _stacked(replace(tally, by_label=left).terms())

        hit = added_by([1, 1, 1, 1], hits)
        miss = added_by([0, 1, 0, 1], true - hits)
        false_alarm = added_by([0, 0, 1, 1], chosen - hits)
        negative = added_by([0, 0, 0, 1], known - true - chosen + hits)
        of_hits = hit - miss - false_alarm + negative
        return cls(of_hits, miss - negative, false_alarm - negative, negative)


class _Areas(NamedTuple):
    """One label's AUC and AP, and what each row adds to them. An array's first axis is those two.

    Row i adds a(i) = area - area without i. Rows with the same score are on one step of the
    label's curve, and so a(i) depends only on the step and on whether the row is true. So that rows
    which do not list the label cost nothing, it is stored as a sum:

        a(i) = of_unlisted + of_listed[i] if i lists the label + of_true[i] if i has the label
    """

    column: LabelScores
    areas: Floats
    of_unlisted: Floats
    of_listed: Floats
    of_true: Floats
    is_last: Floats  # if the area is undefined without a group, its true rows share a 1

    @classmethod
    def of(cls, column: LabelScores, groups: Ints) -> "_Areas":
        rising = np.argsort(column.scores)
        label = SortedScores(column.scores[rising], np.sort(column.true_scores), column.unlisted)
        curve = label.curve()
        areas, (without_false, without_true) = curve.areas(), curve.areas_without_one()

        # A false row on step s adds area - without_false[s]. The unlisted are on the last step.
        of_false = np.nan_to_num(areas - without_false)
        last_step = np.flatnonzero(curve.rows)[-1:]
        of_unlisted = of_false[:, last_step] if column.unlisted else np.zeros((2, 1))
        falling_steps = np.repeat(np.arange(len(curve.rows)), curve.rows)
        step_of_listed = np.empty(len(rising), np.intp)
        step_of_listed[rising[::-1]] = falling_steps[: len(rising)]
        of_listed = (of_false - of_unlisted).take(step_of_listed, axis=1)

        # An area is a mean over the P true rows. Leaving out one moves it by x / (P - 1), and
        # leaving out the m of a group by the sum of their x / (P - m).
        step_of_true = np.searchsorted(-curve.score, -column.true_scores)
        true_groups = groups[column.true_rows]
        _, group, sizes = np.unique(true_groups, return_inverse=True, return_counts=True)
        in_group, true = sizes[group], len(true_groups)  # m and P
        alone = areas - without_true[:, step_of_true]
        moved = alone * ratio(np.array(true - 1), true - in_group)
        # Where no true row would be left, the whole area leaves the sum, and its label the count.
        is_last = (np.isnan(moved) & ~np.isnan(areas)) / in_group
        added = np.nan_to_num(moved) + np.nan_to_num(areas) * is_last
        of_true = added - of_false[:, step_of_true]
        return cls(column, areas[:, 0], of_unlisted, of_listed, of_true, is_last)


def assess(scored: TruthAndScores, decision: Decision, groups: Ints | None, k: int) -> Assessment:
    assessor = _Assessor(scored, decision, np.arange(len(scored)) if groups is None else groups)
    auc, average_precision = assessor.over_labels()
    tally, short_rows = assessor.over_rows(k)
    confusions, products = assessor.over_groups(tally)
    estimates = {name: assessor.estimates[name] for name in SCORE_METRICS}
    if math.isnan(estimates["macro_auc"].value):
        estimates["macro_auc"] = replace(estimates["macro_auc"], value=CHANCE)

    # F is 2J / (1 + J), where J is a share: the hits among the rows that are true or chosen.
    hits, true, chosen, _ = tally.by_label
    either = true + chosen - hits
    effect = design_effect(hits, either, products)
    trials = either / effect
    ends = wilson(ratio(hits, either), trials)
    columns: dict[str, list[Any]] = {
        "threshold": decision.thresholds.tolist(),
        "tp": hits.astype(int).tolist(),
        "fp": (chosen - hits).astype(int).tolist(),
        "fn": (true - hits).astype(int).tolist(),
        "specificity": with_one_nan(tally.specificity.tolist()),
        "auc": with_one_nan(auc.tolist()),
        "f_interval": list(map(with_one_nan, (2 * ends / (1 + ends)).T.tolist())),
        "mistaken_for": confusions.named(scored.names, tally),
    }
    labels = tally.by_name(scored.names, average_precision)
    for key, column in columns.items():
        for label, value in zip(labels, column, strict=True):
            label[key] = value

    terms = tally.terms()
    of_labels = {name: ratio(*terms[name]) for name in MEANS_OVER_LABELS}
    intervals = {
        name: estimate.interval(
            most=len(labels) if name == "coverage" else 1,
            unseen=_unseen(of_labels[name], trials) if name in of_labels else 0,
        )
        for name, estimate in estimates.items()
    }
    metrics = dict(zip(estimates, with_one_nan(e.value for e in estimates.values()), strict=True))
    report = Report(metrics, labels, intervals)
    return Assessment(report, estimates, of_labels, trials, list(decision.warnings(short_rows)))


def _unseen(values: Floats, trials: Floats) -> float:
    """Leaving out a row changes nothing for a label whose n rows are all right, or all wrong.

    So each such label gets a variance of 1 / (n + 2)^2, and their mean that over labels^2.
    """
    is_extreme = np.isin(values, (0, 1))
    labels = max(len(defined(values)), 1)
    return float((1 / (trials[is_extreme] + 2) ** 2).sum() / labels**2)


class _Assessor(reporter.Reporter):
    """Each of its three passes over the scores adds some metrics to `estimates`."""

    def __init__(self, scored: TruthAndScores, decision: Decision, groups: Ints) -> None:
        super().__init__(scored)
        self.decision, self.groups, self.sizes = decision, groups, np.bincount(groups)
        self.estimates: dict[str, Estimate] = {}

    def over_rows(self, k: int) -> tuple[ChoiceTally, int]:
        """The metrics that are sums over rows. Returns the tally, and the rows short of labels."""
        tally, short_rows = None, 0
        by_row = defaultdict[str, Floats](lambda: np.empty((2, len(self.scored))))
        weights = inverse_propensities(self.truth.labels)
        for rows in self.blocks(np.arange(len(self.scored))):
            choices = self.choices(rows, self.decision)
            of_block = choices.tally(np.ones(len(rows)))
            tally = of_block if tally is None else tally + of_block
            short_rows += self.decision.short_rows(choices.prediction.listed)
            truth, (true_scores, ranks) = choices.truth, self.ranked(rows)
            above, rank = ranks(np.nextafter(true_scores, np.inf)), ranks(true_scores)
            lines = *choices.by_row, choices.row_f, *ranking_by_row(truth, true_scores, rank)
            for name, line in zip(MEANS_OVER_ROWS, lines, strict=True):
                by_row[name][:, rows] = terms_of_mean(line, truth.known_in_row > 0)
            for name, terms in terms_at_k(truth, true_scores, above, rank, k, weights).items():
                by_row[name][:, rows] = terms
        for name in list(by_row):
            self._add(name, by_row[name].sum(axis=1), by_row.pop(name))
        assert tally is not None
        return tally, short_rows

    def over_groups(self, tally: ChoiceTally) -> tuple[Confusions, Floats]:
        """The metrics of the labels' counts. Returns the confusions, and `design_effect`'s sums.

        With at most one cell of a label that is true or chosen, a group's n(g) is linear:

            n(g) = hits(g) . of_one.hits + true(g) . of_one.true + chosen(g) . of_one.chosen
                   + known(g) . of_one.known

        With several, that label's T(counts less those of g) is worked out anew.
        """
        width, terms = len(self.scored.names), tally.terms()
        hits, true, chosen, _ = tally.by_label
        confusions = Confusions(width)
        products = np.array([hits, hits, true + chosen - hits])  # as if no two cells shared a group
        whole = _stacked(terms)
        of_one = _OfOneCell.of(tally, whole)
        by_group = {name: np.empty((2, len(self.sizes))) for name in terms}
        for block, counts in self._counts_by_group(confusions):
            added = np.outer(self.sizes[block], of_one.known.sum(axis=0))
            added -= counts.unknown @ of_one.known
            added += counts.hits @ of_one.hits + counts.true @ of_one.true
            added += counts.chosen @ of_one.chosen
            if self.sizes[block].max() > 1:
                group, label, cells = _several_cells(counts)
                left = tally.by_label[:, label] - cells
                left_terms = replace(tally, by_label=left, is_rare=tally.is_rare[label]).terms()
                exact = whole[label] - _stacked(left_terms)
                linear = sum(n[:, None] * of[label] for n, of in zip(cells, of_one, strict=True))
                np.add.at(added, group, exact - linear)
                right, having, _, either = cells
                pairs = (right, right), (right, either), (either, either)
                products += [np.bincount(label, one * (other - 1), width) for one, other in pairs]
                confusions.add_groups(label, missed=having - right)
            for of_groups, part in zip(
                by_group.values(), np.split(added.T, len(terms)), strict=True
            ):
                of_groups[:, block] = part
        for name, of_labels in terms.items():
            self.estimates[name] = Estimate.of_ratio(of_labels.sum(axis=1), by_group.pop(name))
        return confusions, products

    def over_labels(self) -> Floats:
        """The areas under the labels' curves, which it returns as two arrays: AUC and AP."""
        areas = np.empty((2, len(self.scored.names)))
        sums, counts = np.zeros((2, 2, len(self.scored)))
        of_every_row = np.zeros((2, 1))
        is_dense = isinstance(self.scored.scores, np.ndarray)
        threads = (
            min(len(self.scored.names) // LABELS_PER_THREAD + 1, MOST_THREADS) if is_dense else 1
        )
        of_column = partial(_Areas.of, groups=self.groups)
        for label, found in enumerate(in_threads(of_column, self.scored.columns(), threads)):
            areas[:, label] = found.areas
            if found.column.unlisted:
                of_every_row += found.of_unlisted
                sums[:, self.scored.unknown.rows_with(label)] -= found.of_unlisted
            sums[:, found.column.rows] += found.of_listed
            sums[:, found.column.true_rows] += found.of_true
            counts[:, found.column.true_rows] += found.is_last
        for line, name in enumerate(["macro_auc", "macro_ap"]):
            by_row = np.array([sums[line] + of_every_row[line], counts[line]])
            self._add(name, terms_of_mean(areas[line]).sum(axis=1), by_row)
        return areas

    def _add(self, name: str, totals: Floats, by_row: Floats) -> None:
        by_group = np.array([np.bincount(self.groups, line) for line in by_row], float)
        self.estimates[name] = Estimate.of_ratio(totals, by_group)

    def _counts_by_group(self, confusions: Confusions) -> Iterator[tuple[slice, _Counts]]:
        """Some whole groups at a time. On the way, their rows are added to the confusions."""
        order, starts = np.argsort(self.groups, kind="stable"), np.append(0, np.cumsum(self.sizes))
        costs = np.bincount(self.groups, self.costs).astype(int)
        for block in uneven_blocks(costs, reporter.CELLS_AT_ONCE):
            rows = order[starts[block.start] : starts[block.stop]]
            parts = (self._counts(part, block, confusions) for part in self.blocks(rows))
            yield block, reduce(lambda one, other: _Counts(*map(add, one, other)), parts)

    def _counts(self, rows: Ints, groups: slice, confusions: Confusions) -> _Counts:
        true, unknown = self.truth.labels[rows].tocsr(float), self.truth.unknown[rows].tocsr(float)
        chosen = self.decision.labels(self.scored.scores[rows]).tocsr(float)
        if unknown.nnz:
            chosen -= chosen * unknown
        counts = _Counts(true * chosen, true, chosen, unknown)
        confusions.add(*counts)
        if self.sizes[groups].max() == 1:
            return counts
        places = self.groups[rows] - groups.start, np.arange(len(rows))
        shape = groups.stop - groups.start, len(rows)
        members = scipy.sparse.csr_array((np.ones(len(rows)), places), shape)
        return _Counts(*((members @ of_rows).sorted_indices() for of_rows in counts))


def _stacked(terms: Terms) -> Floats:
    """A matrix of labels by terms, with all metrics' terms side by side."""
    return np.ascontiguousarray(np.vstack(list(terms.values())).T)


def _several_cells(counts: _Counts) -> tuple[Ints, Ints, Floats]:
    """Where several of a group's rows have or get a label: the group, the label, and a tally."""
    either = counts.true + counts.chosen - counts.hits
    lines = [(either + part).data - either.data for part in counts[:3]]  # in the order of its cells
    is_several = either.data > 1
    cells = np.array([*lines, either.data])[:, is_several]
    return stored_rows(either)[is_several], either.indices[is_several], cells
