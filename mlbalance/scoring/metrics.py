"""How well a prediction matches the true labels, for `evaluate` and `score` alike.

Every metric follows from a tally: sums over rows. Adding the folds' tallies pools them, and
weighting the rows gives a bootstrap sample's. Unknown cells are in no tally. A ratio of nothing
to nothing is NaN, and is left out of the means, as with scikit-learn's `zero_division=nan`.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from mlbalance.core.arrays import Bools, Floats, Ints
from mlbalance.core.labels import LabelMatrix
from mlbalance.scoring.predictions import Prediction

METRICS = {
    "hamming_loss": "Hamming loss",
    "macro_f": "macro-F",
    "micro_f": "micro-F",
    "g_mean": "G-mean",
    "recall": "macro-recall",
    "accuracy": "accuracy",
    "macro_auc": "macro AUC",
    "macro_ap": "mAP",
    "ranking_loss": "ranking loss",
    "one_error": "one-error",
    "coverage": "coverage",
    "subset_accuracy": "subset accuracy",
    "rare_f": "rare-F",
}
# `score` has these too.
SCORE_METRICS = METRICS | {
    "micro_precision": "micro-precision",
    "micro_recall": "micro-recall",
    "weighted_f": "weighted F",
    "samples_f": "samples F",
    "precision_at_k": "precision at k",
    "ndcg_at_k": "nDCG at k",
    "psp_at_k": "PSP at k",
}
OF_SCORES = ("macro_auc", "macro_ap", "ranking_loss", "one_error", "coverage")
OF_CHOICES = tuple(metric for metric in METRICS if metric not in OF_SCORES)
LOSSES = ("hamming_loss", "ranking_loss", "one_error", "coverage")
CHANCE = 0.5  # a coin's AUC and G-mean

# For some metrics, two arrays with an entry for each label or row. A metric is the sum of its
# first over the sum of its second.
Terms = dict[str, Floats]


def sign(metric: str) -> int:
    """1 if more is better, else -1."""
    return -1 if metric in LOSSES else 1


@dataclass(frozen=True, eq=False)
class Truth:
    labels: LabelMatrix
    unknown: LabelMatrix
    minority: Bools  # of the labels, as `stats` marks them

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Ints | slice) -> "Truth":
        return Truth(self.labels[rows], self.unknown[rows], self.minority)

    @property
    def known_in_row(self) -> Ints:
        return self.labels.width - self.unknown.sizes


class Tally(Protocol):
    def __add__(self, other: Any) -> Self: ...

    def metrics(self) -> dict[str, float]: ...


# For some metrics, what gives their tally from the weights of the test rows.
TallyFunctions = dict[tuple[str, ...], Callable[[Floats], Tally]]


def scorers_of(truth: Truth, prediction: Prediction) -> TallyFunctions:
    return {
        OF_CHOICES: Choices(truth, prediction).tally,
        OF_SCORES: Ranking(truth, prediction).tally,
    }


def metrics_from(tallies: dict[tuple[str, ...], Tally]) -> dict[str, float]:
    """Every metric, each from the tally that answers for it."""
    found: dict[str, float] = {}
    for names, tally in tallies.items():
        values = tally.metrics()
        found |= {name: values[name] for name in names}
    return {name: found[name] for name in METRICS}


@dataclass(frozen=True, eq=False)
class ChoiceTally:
    rows: float
    by_label: Floats  # four lines: the hits, and the rows that are true, chosen and known
    by_row: Floats  # the sums of accuracy and of subset accuracy
    is_rare: Bools
    # A fold with no row of a label cannot score it. Its F could only be 0, for a false alarm, so
    # methods that dare to predict rare labels would be averaged over more labels than the others.
    is_fold: bool = False

    def __add__(self, other: "ChoiceTally") -> "ChoiceTally":
        by_label, by_row = self.by_label + other.by_label, self.by_row + other.by_row
        return ChoiceTally(self.rows + other.rows, by_label, by_row, self.is_rare)

    @property
    def label_f(self) -> Floats:
        hits, true, chosen, _ = self.by_label
        return ratio(2 * hits, np.where(self.is_fold & (true == 0), 0, true + chosen))

    @property
    def specificity(self) -> Floats:
        hits, true, chosen, known = self.by_label
        return ratio(known - true - chosen + hits, known - true)

    def terms(self) -> Terms:
        hits, true, chosen, known = self.by_label
        f, recall = self.label_f, ratio(hits, true)
        return {
            "hamming_loss": np.array([true + chosen - 2 * hits, known]),
            "macro_f": terms_of_mean(f),
            "micro_f": np.array([2 * hits, true + chosen]),
            "g_mean": terms_of_mean(np.sqrt(recall * self.specificity)),
            "recall": terms_of_mean(recall),
            "rare_f": terms_of_mean(f, self.is_rare),
            "micro_precision": np.array([hits, chosen]),
            "micro_recall": np.array([hits, true]),
            "weighted_f": terms_of_mean(f, true),
        }

    def metrics(self) -> dict[str, float]:
        accuracy, subset_accuracy = ratio(self.by_row, self.rows).tolist()
        found = {name: float(ratio(*terms.sum(axis=1))) for name, terms in self.terms().items()}
        return found | {"accuracy": accuracy, "subset_accuracy": subset_accuracy}

    def by_name(self, names: list[str], average_precision: Floats) -> list[dict[str, Any]]:
        hits, true, chosen, _ = self.by_label
        # As scikit-learn shows it by default, a label that has rows but no prediction has 0.
        precision = np.where(true > 0, hits / np.maximum(chosen, 1), ratio(hits, chosen))
        columns = {
            "name": names,
            "count": true.round().astype(int).tolist(),
            "precision": with_one_nan(precision.tolist()),
            "recall": with_one_nan(ratio(hits, true).tolist()),
            "f": with_one_nan(self.label_f.tolist()),
            "ap": with_one_nan(average_precision.tolist()),
            "predicted": chosen.round().astype(int).tolist(),
        }
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def rare_labels(minority: Bools) -> Bools:
    """Where all labels are equally common, each is as rare as any."""
    return minority if minority.any() else ~minority


class _Entries:
    """Where the truth's cells stand among the entries of a prediction."""

    def __init__(self, truth: Truth, prediction: Prediction) -> None:
        self.truth, self.prediction = truth, prediction
        self.true_entries = prediction.entries_at(truth.labels)
        self.unknown_entries = prediction.entries_at(truth.unknown)

    def known_rows(self, weights: Floats) -> Floats:
        """For each entry, the weight of the rows that it stands for and whose truth is known."""
        rows = self.prediction.rows_of_entries(weights)
        return rows - np.bincount(self.unknown_entries, weights[self.truth.unknown.row], len(rows))

    def sum_by_row(self, entries: Floats | Bools) -> Floats:
        """For each row, the sum of these values over its known cells."""
        cells, rows = self.prediction.listed, len(self.truth)
        listed, usual = self.prediction.parts(entries)
        every = usual.sum() + np.bincount(cells.row, listed - usual[cells.label], rows)
        unknown = np.bincount(self.truth.unknown.row, entries[self.unknown_entries], rows)
        return np.asarray(every - unknown)


class Choices(_Entries):
    """The chosen labels beside the true ones."""

    def __init__(self, truth: Truth, prediction: Prediction) -> None:
        super().__init__(truth, prediction)
        self.hits = truth.labels.keeping(prediction.chosen[self.true_entries])
        hits = self.hits.sizes
        either = truth.labels.sizes + self.sum_by_row(prediction.chosen) - hits
        self.row_f = ratio(2 * hits, either + hits)
        # Accuracy and subset accuracy. No label for a row that has none is perfect.
        self.by_row = np.array([np.nan_to_num(ratio(hits, either), nan=1), hits == either])

    def tally(self, weights: Floats) -> ChoiceTally:
        prediction, true = self.prediction, self.truth.labels
        known = self.known_rows(weights)
        by_label = [
            np.bincount(self.hits.label, weights[self.hits.row], true.width),
            np.bincount(true.label, weights[true.row], true.width),
            np.bincount(prediction.label, known * prediction.chosen),
            np.bincount(prediction.label, known),
        ]
        scored = weights * (self.truth.known_in_row > 0)
        by_row = (self.by_row * scored).sum(axis=1)
        is_rare = rare_labels(self.truth.minority)
        return ChoiceTally(scored.sum(), np.array(by_label), by_row, is_rare)


class Curves(NamedTuple):
    """Label after label, its distinct scores in falling order, and how many rows have each."""

    label: Ints
    score: Floats
    true: Ints  # the rows that have the label
    rows: Ints

    @classmethod
    def merged(cls, parts: Sequence["Curves"]) -> "Curves":
        if len(parts) == 1:
            return parts[0]
        label, score, true, rows = map(np.concatenate, zip(*parts, strict=True))
        step, first = _steps(label, score)
        return cls(label[first], score[first], _counts(step, true), _counts(step, rows))

    def down_to_each(self, counts: Ints) -> Ints:
        """For each score, the sum of the counts from its label's highest score down to it."""
        running = np.cumsum(counts, dtype=np.int64)
        starts = np.flatnonzero(np.diff(self.label, prepend=-1))
        return np.asarray(running - (running - counts)[starts][self.label])

    def areas(self) -> Floats:
        """Two arrays: each label's AUC, in which a tie counts half, and its average precision."""
        hits, reached = self.down_to_each(self.true), self.down_to_each(self.rows)
        false = self.rows - self.true
        positives, negatives, in_order, precisions = (
            np.bincount(self.label, values)
            for values in (
                self.true,
                false,
                false * (hits - self.true / 2),
                self.true * (hits / np.maximum(reached, 1)),
            )
        )
        return np.array([ratio(in_order, positives * negatives), ratio(precisions, positives)])

    def areas_without_one(self) -> tuple[Floats, Floats]:
        """For one label's curve: its areas without one false row of each step, and one true row."""
        true, false = self.true.astype(float), (self.rows - self.true).astype(float)
        hits, reached = np.cumsum(true), np.cumsum(true + false)
        positives, negatives = hits[-1], reached[-1] - hits[-1]
        true_above, false_below = hits - true / 2, negatives - np.cumsum(false) + false / 2
        in_order, fewer = (false * true_above).sum(), np.maximum(reached - 1, 1)

        def precisions(from_the_step_on: Floats) -> Floats:
            above = true * hits / np.maximum(reached, 1)
            below = np.cumsum((true * from_the_step_on)[::-1])[::-1]
            return np.asarray(np.cumsum(above) - above + below)

        without_false = [
            ratio(in_order - true_above, positives * (negatives - 1)),
            ratio(precisions(hits / fewer), positives),
        ]
        without_true = [
            ratio(in_order - false_below, (positives - 1) * negatives),
            ratio(precisions((hits - 1) / fewer) - (hits - 1) / fewer, positives - 1),
        ]
        return np.array(without_false), np.array(without_true)


@dataclass(frozen=True, eq=False)
class RankingTally:
    rows: float
    curves: tuple[Curves, ...]
    by_row: Floats  # the sums of ranking loss, one-error and coverage

    def __add__(self, other: "RankingTally") -> "RankingTally":
        return RankingTally(
            self.rows + other.rows, self.curves + other.curves, self.by_row + other.by_row
        )

    @cached_property
    def areas(self) -> Floats:
        return Curves.merged(self.curves).areas()

    def metrics(self) -> dict[str, float]:
        return of_ranking(self.areas, self.by_row, self.rows)


def of_ranking(areas: Floats, by_row: Floats, rows: float) -> dict[str, float]:
    auc, average_precision = map(mean_of_defined, areas)
    ranking_loss, one_error, coverage = ratio(by_row, rows).tolist()
    return {
        "macro_auc": CHANCE if math.isnan(auc) else auc,
        "macro_ap": average_precision,
        "ranking_loss": ranking_loss,
        "one_error": one_error,
        "coverage": coverage,
    }


def ranking_by_row(truth: Truth, true_scores: Floats, rank: Ints) -> Floats:
    """Each row's ranking loss, one-error and coverage, from its true labels' scores and ranks.

    A rank counts the row's known cells that score as high or higher.
    """
    true, known = truth.labels, truth.known_in_row
    false_above = rank - _reaching(true, true_scores, true, true_scores)
    coverage = np.zeros(len(true), np.int64)
    np.maximum.at(coverage, true.row, rank)
    pairs = true.sizes * (known - true.sizes)
    loss = np.bincount(true.row, false_above, len(true)) / np.maximum(pairs, 1)
    return np.array([loss, (true.keeping(false_above == 0).sizes == 0) & (known > 0), coverage])


def _reaching(truth: LabelMatrix, true_scores: Floats, among: LabelMatrix, scores: Floats) -> Ints:
    """For each true label, how many of these cells of its row score as high or higher."""

    def keys(cells: LabelMatrix, values: Floats) -> Any:
        """Complex numbers sort by row, and then by score."""
        return np.column_stack([cells.row.astype(float), values]).view(complex)[:, 0]

    ordered = np.sort(keys(among, scores))
    return np.asarray(
        among.starts[truth.row + 1] - np.searchsorted(ordered, keys(truth, true_scores))
    )


class Ranking(_Entries):
    """The scores beside the true labels. A tie counts against a true label, but as half in AUC."""

    def __init__(self, truth: Truth, prediction: Prediction) -> None:
        super().__init__(truth, prediction)
        self.step, first = _steps(prediction.label, prediction.scores)
        self.steps = prediction.label[first], prediction.scores[first]

    def curves(self, weights: Floats) -> Curves:
        rows = _counts(self.step, self.known_rows(weights))
        true = _counts(self.step[self.true_entries], weights[self.truth.labels.row], len(rows))
        return Curves(*self.steps, true, rows)

    def tally(self, weights: Floats) -> RankingTally:
        scored = weights * (self.truth.known_in_row > 0)
        by_row = (self.by_row * scored).sum(axis=1)
        return RankingTally(scored.sum(), (self.curves(weights),), by_row)

    def agreement_by_row(self) -> Floats:
        """Each row's share in the labels' Mann-Whitney statistics. By chance, their mean is 0.

        It is the sum over the row's known cells of (y - p) * height / sqrt(p * (1 - p)). There y is
        the truth, p the label's share of rows, and height the score's centred rank, within +-1/2.
        """
        true, label, rows = self.truth.labels, self.prediction.label, len(self.truth)
        curves = self.curves(np.ones(rows))
        known = np.maximum(rows - self.truth.unknown.counts, 1)[label]
        height = 0.5 - (curves.down_to_each(curves.rows) - curves.rows / 2)[self.step] / known
        share = true.counts[label] / known
        height /= np.sqrt(np.where((share > 0) & (share < 1), share * (1 - share), np.inf))
        observed = np.bincount(true.row, height[self.true_entries], rows)
        return np.asarray(observed - self.sum_by_row(height * share))

    @cached_property
    def by_row(self) -> Floats:
        true_scores = self.prediction.scores[self.true_entries]
        return ranking_by_row(self.truth, true_scores, self.ranks(true_scores))

    def ranks(self, levels: Floats) -> Ints:
        """For each true cell, how many known cells of its row reach the level given for it."""
        cells, scores = self.prediction.listed, self.prediction.scores
        listed, usual = self.prediction.parts(scores)
        reaching = partial(_reaching, self.truth.labels, levels)
        # As if the row had each label's usual score, and then corrected for its other cells.
        rank = len(usual) - np.searchsorted(np.sort(usual), levels)
        rank += reaching(cells, listed) - reaching(cells, usual[cells.label])
        return rank - reaching(self.truth.unknown, scores[self.unknown_entries])


def _steps(label: Ints, score: Floats) -> tuple[Ints, Ints]:
    """Number the distinct pairs by label, then by falling score. Also gives an entry of each."""
    order = np.lexsort((-score, label))
    label, score = label[order], score[order]
    new = np.append(True, (label[1:] != label[:-1]) | (score[1:] != score[:-1]))
    step = np.empty(len(order), np.int64)
    step[order] = np.cumsum(new) - 1
    return step, order[new]


def _counts(step: Ints, weights: Floats | Ints, length: int = 0) -> Ints:
    return np.bincount(step, weights, length).astype(np.int32)


def ratio(part: Floats | Ints, whole: Floats | Ints | float) -> Floats:
    return np.asarray(part / np.where(whole > 0, whole, np.nan))


def terms_of_mean(values: Floats, weights: Floats | Bools | float = 1) -> Floats:
    """For the weighted mean of the values that are defined."""
    is_defined = ~np.isnan(values)
    return np.array([np.where(is_defined, values, 0) * weights, is_defined * weights], float)


def with_one_nan(values: Iterable[float]) -> list[float]:
    """Lists are equal only if their NaN is the same object, and equal results should be."""
    return [math.nan if math.isnan(value) else value for value in values]


def defined(values: Floats | Sequence[float]) -> Floats:
    return np.compress(~np.isnan(values), values)


def mean_of_defined(values: Floats | Sequence[float]) -> float:
    """NaN if none is defined. NumPy's `nanmean` would warn of that."""
    kept = defined(values)
    return float(kept.mean()) if len(kept) else math.nan
