"""Scores for each cell from models that have not seen its row, nor the row's duplicates."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from threadpoolctl import threadpool_limits

from mlbalance.core.arrays import Floats, Ints, blocks, map_cells, to_dense
from mlbalance.core.labels import LabelMatrix
from mlbalance.data.dataset import Dataset
from mlbalance.evaluation.significance import signal_test
from mlbalance.grouping.partitions import first_rows
from mlbalance.resamplers.shared.teacher import Teacher, teachable
from mlbalance.scoring.scale import LOGITS
from mlbalance.scoring.scored import TruthAndScores

PENALTY = 0.5  # more than MLMix's, as the teacher should not learn the wrong labels
LEVEL = 0.001  # the chance that scores which say nothing are taken for evidence
POWER = 0.6  # spreads out the low scores, among which rare labels' rows lie
STORED = np.float16  # evidence has a number for every cell, and three digits are enough


@dataclass(frozen=True, eq=False)
class GivenLabels:
    """The labels that can be examined, as they are given."""

    examined: Ints  # their places among all labels
    labels: LabelMatrix
    unknown: LabelMatrix
    groups: Ints  # of duplicates
    of_groups: LabelMatrix  # the labels that at least half of a group's rows have

    @classmethod
    def of(cls, labels: LabelMatrix, unknown: LabelMatrix, groups: Ints) -> "GivenLabels":
        sizes = np.bincount(groups)
        keys, votes = np.unique(
            groups[labels.row] * labels.width + labels.label, return_counts=True
        )
        group, label = np.divmod(keys, labels.width)
        wins = 2 * votes >= sizes[group]
        of_groups = LabelMatrix.from_pairs(group[wins], label[wins], (len(sizes), labels.width))
        some_lack = labels.counts + unknown.counts < len(labels)
        examined = teachable(of_groups.counts * some_lack)
        kept = np.isin(np.arange(labels.width), examined)
        return cls(
            examined, labels.columns(kept), unknown.columns(kept), groups, of_groups.columns(kept)
        )

    @cached_property
    def row_weights(self) -> Floats:
        """Duplicates count as one row."""
        return np.asarray(1 / np.bincount(self.groups)[self.groups], np.float32)

    @cached_property
    def totals(self) -> Floats:
        """Two arrays: the weight of the rows that have each label, and of those that are known."""
        totals = np.zeros((2, self.labels.width))
        for _, true, weights in self.blocks():
            totals += true.sum(axis=0), weights.sum(axis=0)
        return totals

    @property
    def shares(self) -> Floats:
        return np.asarray(self.totals[0] / self.totals[1])

    def blocks(self) -> Iterator[tuple[slice, Floats, Floats]]:
        """Some rows, with the weights of their true cells and of their known ones."""
        for rows in blocks(*self.labels.shape):
            weights = self.row_weights[rows, None] * ~self.unknown[rows].dense()
            yield rows, weights * self.labels[rows].dense(), weights


def of_teacher(data: Dataset, cells: GivenLabels) -> Floats:
    """MLMix's teacher learns from one row of each group, and scores it as if it were left out."""
    import scipy.linalg  # noqa: F401  # it has its own BLAS, which must be loaded to be limited

    if len(cells.of_groups) < len(data):
        data = data.take(first_rows(cells.groups))
    data = data.with_parts(labels=cells.of_groups)
    with threadpool_limits(1, "blas"):
        teacher = Teacher(data, np.random.default_rng(0), PENALTY)
        scores = np.empty(data.labels.shape, STORED)
        for rows, block in teacher.left_out_scores():
            scores[rows] = block.clip(0, 1) ** POWER
    return scores[cells.groups] if len(scores) < len(cells.groups) else scores


def of_model(scored: TruthAndScores, cells: GivenLabels) -> Floats:
    """From 0 to 1, as the teacher's scores are. A label that a row does not list has 0."""
    name, lowest, highest = scored.scale

    def spread(values: Floats, _: Ints) -> Floats:
        if name == LOGITS:
            return np.asarray(scipy.special.expit(values) ** POWER)
        return np.asarray((np.maximum(values - lowest, 0) / (highest - lowest or 1)) ** POWER)

    evidence = np.empty(cells.labels.shape, STORED)
    for rows in blocks(*cells.labels.shape):
        evidence[rows] = to_dense(map_cells(scored.scores[rows][:, cells.examined], spread))
    return evidence


def says_something(evidence: Floats, cells: GivenLabels) -> bool:
    """Whether true cells score higher than false ones, beyond chance."""
    shares = cells.shares
    sums = sum((weights * evidence[rows]).sum(axis=0) for rows, _, weights in cells.blocks())
    means, agreement = sums / cells.totals[1], np.empty(len(evidence))
    for rows, true, weights in cells.blocks():
        products = (true - weights * shares) * (evidence[rows] - means)
        agreement[rows] = (products / np.sqrt(shares * (1 - shares))).sum(axis=1)
    return signal_test(np.bincount(cells.groups, agreement).astype(float), shares_rows=True) < LEVEL
