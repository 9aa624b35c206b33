"""How well a prediction matches the true labels. A ratio of nothing to nothing counts as 0.

Every metric follows from a tally: sums over rows. Adding the folds' tallies pools them, and
weighting the rows gives a bootstrap sample's.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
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
    "recall": "recall",
    "accuracy": "accuracy",
    "macro_auc": "macro AUC",
    "macro_ap": "mAP",
    "ranking_loss": "ranking loss",
    "one_error": "one-error",
    "coverage": "coverage",
    "subset_accuracy": "subset accuracy",
    "rare_f": "rare-F",
}
OF_SCORES = ("macro_auc", "macro_ap", "ranking_loss", "one_error", "coverage")
OF_CHOICES = tuple(metric for metric in METRICS if metric not in OF_SCORES)
LOSSES = ("hamming_loss", "ranking_loss", "one_error", "coverage")
CHANCE = 0.5  # a coin's AUC and G-mean


def sign(metric: str) -> int:
    """1 if more is better, else -1."""
    return -1 if metric in LOSSES else 1


class Tally(Protocol):
    def __add__(self, other: Any) -> Self: ...

    def metrics(self) -> dict[str, float]: ...


# For some metrics, what gives their tally from the weights of the test rows.
Judges = dict[tuple[str, ...], Callable[[Floats], Tally]]


def judges(truth: LabelMatrix, prediction: Prediction, minority: Bools) -> Judges:
    return {
        OF_CHOICES: Choices(truth, prediction, minority).tally,
        OF_SCORES: Ranking(truth, prediction).tally,
    }


def read_off(tallies: dict[tuple[str, ...], Tally]) -> dict[str, float]:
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
    minority: Bools

    def __add__(self, other: "ChoiceTally") -> "ChoiceTally":
        by_label, by_row = self.by_label + other.by_label, self.by_row + other.by_row
        return ChoiceTally(self.rows + other.rows, by_label, by_row, self.minority)

    @property
    def label_f(self) -> Floats:
        hits, true, chosen, _ = self.by_label
        return _ratio(2 * hits, true + chosen)

    def metrics(self) -> dict[str, float]:
        hits, true, chosen, known = self.by_label
        recall = _ratio(hits, true)
        specificity = _ratio(known - true - chosen + hits, known - true)
        accuracy, subset_accuracy = (self.by_row / self.rows).tolist()
        return {
            "hamming_loss": float((true + chosen - 2 * hits).sum() / known.sum()),
            "macro_f": float(self.label_f.mean()),
            "micro_f": float(_ratio(2 * hits.sum(), true.sum() + chosen.sum())),
            "g_mean": float(np.sqrt(recall * specificity).mean()),
            "recall": float(recall.mean()),
            "accuracy": accuracy,
            "subset_accuracy": subset_accuracy,
            "rare_f": float(self.label_f[rare_labels(self.minority)].mean()),
        }

    def by_name(self, names: list[str], average_precision: Floats) -> list[dict[str, Any]]:
        hits, true, chosen, _ = self.by_label
        columns = _ratio(hits, chosen), _ratio(hits, true), self.label_f, average_precision
        return [
            {"name": name, "count": round(count), "precision": p, "recall": r, "f": f, "ap": ap}
            for name, (count, p, r, f, ap) in zip(
                names, np.column_stack([true, *columns]).tolist(), strict=True
            )
        ]


def rare_labels(minority: Bools) -> Bools:
    """Where all labels are equally common, each is as rare as any."""
    return minority if minority.any() else ~minority


def overlap_by_row(true: Ints, chosen: Ints | Floats, hits: Ints) -> Floats:
    """Each row's accuracy and subset accuracy. No label for a row that has none is perfect."""
    either = true + chosen - hits
    return np.array([np.where(either > 0, _ratio(hits, either), 1), hits == either])


class Choices:
    """The chosen labels beside the true ones."""

    def __init__(self, truth: LabelMatrix, prediction: Prediction, minority: Bools) -> None:
        self.truth, self.prediction, self.minority = truth, prediction, minority
        self.hits = truth.keeping(prediction.chosen[prediction.entries_at(truth)])
        cells = prediction.listed
        listed, usual = prediction.parts(prediction.chosen)
        chosen = usual.sum() + np.bincount(cells.row, listed - usual[cells.label], len(truth))
        self.by_row = overlap_by_row(truth.sizes, chosen, self.hits.sizes)

    def tally(self, weights: Floats) -> ChoiceTally:
        prediction, width = self.prediction, self.truth.width
        chosen = prediction.rows_of_entries(weights) * prediction.chosen
        by_label = [
            np.bincount(self.hits.label, weights[self.hits.row], width),
            np.bincount(self.truth.label, weights[self.truth.row], width),
            np.bincount(prediction.label, chosen, width),
            np.full(width, weights.sum()),
        ]
        by_row = (self.by_row * weights).sum(axis=1)
        return ChoiceTally(weights.sum(), np.array(by_label), by_row, self.minority)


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
    def by_label(self) -> tuple[Floats, Floats]:
        """The AUC of each label that has one, and each label's average precision."""
        curves = Curves.merged(self.curves)
        hits, reached = curves.down_to_each(curves.true), curves.down_to_each(curves.rows)
        true = np.bincount(curves.label, curves.true)
        precisions = np.bincount(curves.label, curves.true * _ratio(hits, reached))
        pairs = true * (self.rows - true)
        in_order = np.bincount(curves.label, (curves.rows - curves.true) * (hits - curves.true / 2))
        return _ratio(in_order, pairs)[pairs > 0], _ratio(precisions, true)

    def metrics(self) -> dict[str, float]:
        return of_ranking(*self.by_label, self.by_row / self.rows)


def of_ranking(auc: Floats, average_precision: Floats, by_row: Floats) -> dict[str, float]:
    ranking_loss, one_error, coverage = by_row.tolist()
    return {
        "macro_auc": float(auc.mean()) if len(auc) else CHANCE,
        "macro_ap": float(average_precision.mean()),
        "ranking_loss": ranking_loss,
        "one_error": one_error,
        "coverage": coverage,
    }


def ranking_by_row(truth: LabelMatrix, own: Floats, rank: Ints, labels: Ints | int) -> Floats:
    """Each row's ranking loss, one-error and coverage, from its true labels' scores and ranks."""
    false_above = rank - _reaching(truth, own, truth, own)
    coverage = np.zeros(len(truth), np.int64)
    np.maximum.at(coverage, truth.row, rank)
    pairs = truth.sizes * (labels - truth.sizes)
    loss = _ratio(np.bincount(truth.row, false_above, len(truth)), pairs)
    return np.array([loss, truth.keeping(false_above == 0).sizes == 0, coverage])


def _reaching(truth: LabelMatrix, own: Floats, among: LabelMatrix, scores: Floats) -> Ints:
    """For each true label, how many of these cells of its row score as high or higher."""

    def keys(cells: LabelMatrix, values: Floats) -> Any:
        """Complex numbers sort by row, and then by score."""
        return np.column_stack([cells.row.astype(float), values]).view(complex)[:, 0]

    ordered = np.sort(keys(among, scores))
    return np.asarray(among.starts[truth.row + 1] - np.searchsorted(ordered, keys(truth, own)))


class Ranking:
    """The scores beside the true labels. A tie counts against a true label, but as half in AUC."""

    def __init__(self, truth: LabelMatrix, prediction: Prediction) -> None:
        self.truth, self.prediction = truth, prediction
        self.true_entries = prediction.entries_at(truth)
        self.step, first = _steps(prediction.label, prediction.scores)
        self.steps = prediction.label[first], prediction.scores[first]

    def curves(self, weights: Floats) -> Curves:
        rows = _counts(self.step, self.prediction.rows_of_entries(weights))
        true = _counts(self.step[self.true_entries], weights[self.truth.row], len(rows))
        return Curves(*self.steps, true, rows)

    def tally(self, weights: Floats) -> RankingTally:
        by_row = (self._by_row * weights).sum(axis=1)
        return RankingTally(weights.sum(), (self.curves(weights),), by_row)

    def agreement_by_row(self) -> Floats:
        """Each row's share in the labels' Mann-Whitney statistics. By chance, their mean is 0."""
        truth, cells, rows = self.truth, self.prediction.listed, len(self.truth)
        curves = self.curves(np.ones(rows))
        height = 0.5 - (curves.down_to_each(curves.rows) - curves.rows / 2)[self.step] / rows
        share = (truth.counts / rows)[self.prediction.label]
        height /= np.sqrt(np.where(share % 1 > 0, share * (1 - share), np.inf))
        listed, usual = self.prediction.parts(height * share)
        expected = usual.sum() + np.bincount(cells.row, listed - usual[cells.label], rows)
        return np.asarray(np.bincount(truth.row, height[self.true_entries], rows) - expected)

    @cached_property
    def _by_row(self) -> Floats:
        truth, cells = self.truth, self.prediction.listed
        listed, usual = self.prediction.parts(self.prediction.scores)
        own = self.prediction.scores[self.true_entries]
        rank = len(usual) - np.searchsorted(np.sort(usual), own)
        rank += _reaching(truth, own, cells, listed) - _reaching(
            truth, own, cells, usual[cells.label]
        )
        return ranking_by_row(truth, own, rank, truth.width)


def _steps(label: Ints, score: Floats) -> tuple[Ints, Ints]:
    """Number the distinct pairs by label, then by falling score. Also gives an entry of each."""
    order = np.lexsort((-score, label))
    new = np.append(True, (np.diff(label[order]) != 0) | (np.diff(score[order]) != 0))
    step = np.empty(len(order), np.int64)
    step[order] = np.cumsum(new) - 1
    return step, order[new]


def _counts(step: Ints, weights: Floats | Ints, length: int = 0) -> Ints:
    return np.bincount(step, weights, length).astype(np.int32)


def _ratio(part: Floats | Ints, whole: Floats | Ints) -> Floats:
    return np.asarray(part / np.maximum(whole, 1))
