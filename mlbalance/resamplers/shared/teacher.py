"""The teacher of MLMix and `suspects`: kernel ridge regression, and a threshold for each label."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TypeVar

import numpy as np
import scipy

from mlbalance.core.arrays import Floats, Ints, Matrix, blocks
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.parallel import in_threads
from mlbalance.core.progress import track
from mlbalance.data.dataset import Dataset
from mlbalance.resamplers.shared.kernel import Kernel
from mlbalance.scoring.sorted_scores import SortedScores
from mlbalance.scoring.tuner import best_for_f

Result = TypeVar("Result")

# These bound the teacher's memory, and make its time linear in the rows.
MOST_LANDMARKS = 1500
MOST_LABELS = 1000
MOST_ROWS_KEPT = 3000
BLOCK_ROWS = 256
MOST_THREADS = 4

PENALTY = 0.1
JITTER = 1e-10  # of the diagonal, for duplicate rows

STEPS = 256
# The steps are finer near 0, where rare labels' thresholds lie.
STEP_SCORES = ((np.arange(STEPS) + 0.5) / STEPS) ** 2
STEP_ENDS = np.append((np.arange(1, STEPS) / STEPS) ** 2, np.inf)
MOST_OVERSHOOT = 8  # the threshold for mixes passes at most this many times the rows


def teachable(counts: Ints) -> Ints:
    """The commonest labels. One with a single row has none to learn from when that is left out."""
    commonest = np.argsort(-counts, kind="stable")[:MOST_LABELS]
    return np.sort(commonest[counts[commonest] > 1])


def rarity_of(labels: LabelMatrix, counts: Ints) -> Floats:
    """For each row, the sum of 1 / count over its labels."""
    return np.bincount(labels.row, 1 / counts[labels.label], len(labels)).astype(float)


def in_blocks(function: Callable[[slice], Result], rows: int, task: str) -> Iterator[Result]:
    """The blocks are the same on any number of cores, and so is their rounding."""
    parts = blocks(rows, 1, BLOCK_ROWS)
    return track(in_threads(function, parts, MOST_THREADS), task, len(parts))


class Teacher:
    """Learns from rows with no missing label. BLAS must be on one thread, for repeatable sums.

    On a large set the function is built on a sample of the rows, and fitted to all (Nyström).
    """

    def __init__(self, data: Dataset, rng: np.random.Generator, penalty: float = PENALTY) -> None:
        """Rows with rare labels are likelier to become landmarks."""
        chances = rarity_of(data.labels, data.labels.counts)
        chances += chances.mean()
        self.width = data.labels.width
        self.taught = teachable(data.labels.counts)
        self.labels = data.labels.columns(np.isin(np.arange(self.width), self.taught))
        self.shares = self.labels.counts / len(data)
        size = min(len(data), MOST_LANDMARKS)
        landmarks = np.sort(rng.choice(len(data), size, replace=False, p=chances / chances.sum()))
        self.kernel = Kernel(data, landmarks)
        self._kept: dict[int, Floats] = {}
        self._inverse = self._fit(penalty)
        self.leverage = np.empty(len(data))

    def left_out_scores(self) -> Iterator[tuple[slice, Floats]]:
        """Blocks of rows, as if each row had been left out. This finds the rows' leverage."""

        def leave_out(part: slice) -> tuple[slice, Floats]:
            kernel = self._kernel_of(part)
            whitened = scipy.linalg.blas.dtrmm(1, self._inverse, kernel.T, trans_a=True)
            self.leverage[part] = np.einsum("ij,ij->j", whitened, whitened)
            return part, self._left_out(kernel, part)

        return in_blocks(leave_out, len(self.labels), "Leaving out each row")

    @cached_property
    def tally(self) -> "ScoreHistogram":
        tally = ScoreHistogram(self.labels.width)
        for part, scores in self.left_out_scores():
            tally.add(scores, self.labels[part])
        del self._inverse  # which is large, and needed only for the leverage
        return tally

    def left_out_labels(self, thresholds: Floats) -> LabelMatrix:
        """What the teacher would give each row, had it learned from the other rows alone."""

        def block(part: slice) -> LabelMatrix:
            return self._above(self._left_out(self._kernel_of(part), part), thresholds)

        return LabelMatrix.stack(list(in_blocks(block, len(self.labels), "Relabelling")))

    def predict(self, X: Matrix, thresholds: Floats) -> LabelMatrix:
        return self._above(self._scores(self.kernel(self.kernel.coordinates(X))), thresholds)

    def _kernel_of(self, part: slice) -> Floats:
        """Each block of rows is needed three times, and on a small set is worth keeping."""
        if (kernel := self._kept.get(part.start)) is None:
            kernel = self.kernel.of_rows(part)
            if len(self.labels) <= MOST_ROWS_KEPT:
                self._kept[part.start] = kernel
        return kernel

    def _above(self, scores: Floats, thresholds: Floats) -> LabelMatrix:
        found = LabelMatrix.from_dense(scores >= thresholds)
        return LabelMatrix(found.starts, self.taught[found.label].astype(np.int32), self.width)

    def _scores(self, kernel: Floats) -> Floats:
        return kernel @ self.coefficients + self.shares

    def _left_out(self, kernel: Floats, part: slice) -> Floats:
        """Ridge regression needs no refit for this: a row's residual grows by its leverage."""
        truth = self.labels[part].dense()
        return truth + (self._scores(kernel) - truth) / (1 - self.leverage[part, None])

    def _fit(self, penalty: float) -> Floats:
        """Solve (K'K + penalty K_landmarks) c = K'(Y - shares), in place, a block at a time.

        Returns the inverse of the system's Cholesky factor.
        """
        blas, lapack = scipy.linalg.blas, scipy.linalg.lapack
        size = len(self.kernel.landmarks.squares)
        system = np.empty((size, size), order="F")
        for part in blocks(size, 1, BLOCK_ROWS):
            system[part] = penalty * self.kernel(self.kernel.landmarks[part])
        target = np.zeros((size, self.labels.width), order="F")

        def block(part: slice) -> tuple[Floats, Floats]:
            return self._kernel_of(part), self.labels[part].dense() - self.shares

        for kernel, centred in in_blocks(block, len(self.labels), "Teaching"):
            blas.dsyrk(1, kernel.T, 1, system, overwrite_c=True)
            blas.dgemm(1, kernel.T, centred.T, 1, target, trans_b=True, overwrite_c=True)
        system[np.diag_indices(size)] *= 1 + JITTER
        factor = scipy.linalg.cholesky(system, overwrite_a=True, check_finite=False)
        self.coefficients: Floats = lapack.dpotrs(factor, target, overwrite_b=True)[0]
        return np.asarray(lapack.dtrtri(factor, overwrite_c=True)[0])


class ScoreHistogram:
    """How many rows, and how many with the label, score in each step. Odd and even rows apart.

    The scores themselves would take memory for every row and label.
    """

    def __init__(self, labels: int) -> None:
        self.rows, self.hits = np.zeros((2, 2, labels, STEPS), np.int32)

    def add(self, scores: Floats, labels: LabelMatrix) -> None:
        step = np.minimum(np.sqrt(np.maximum(scores, 0)) * STEPS, STEPS - 1).astype(np.int32)
        half = np.arange(len(labels))[:, None] % 2
        cell = (half * labels.width + np.arange(labels.width)) * STEPS + step
        np.add.at(self.rows.reshape(-1), cell.ravel(), np.int32(1))
        np.add.at(self.hits.reshape(-1), cell[labels.row, labels.label], np.int32(1))

    def thresholds(self) -> tuple[Floats, Floats]:
        """Those for input rows, and lower ones for mixes, which the input rows vote against.

        The lower one is 2t² for a threshold t under 0.5, so that 0.1 falls to 0.02.
        """
        rows = self.rows.sum(axis=0)
        thresholds = _tuned(rows, self.hits.sum(axis=0))
        most = MOST_OVERSHOOT * _reaching(rows, thresholds)
        too_low = np.cumsum(rows[:, ::-1], axis=1) > most[:, None]
        lowest = np.append(-np.inf, STEP_ENDS)[too_low.sum(axis=1)]
        lower = thresholds * np.minimum(abs(thresholds) / 0.5, 1)
        return thresholds, np.maximum(lower, lowest)

    def macro_f(self) -> tuple[float, float]:
        """Macro-F and its standard error.

        Each half gets the other's thresholds, as those flatter the rows that chose them.
        """
        thresholds = np.array([_tuned(self.rows[half], self.hits[half]) for half in (1, 0)])
        right, given = (_reaching(both, thresholds).sum(axis=0) for both in (self.hits, self.rows))
        # F is 2J / (1 + J), where J is a binomial share: the right ones among the given or true.
        either = given + self.hits.sum(axis=(0, 2)) - right
        J = right / either
        variance = 4 / (1 + J) ** 4 * J * (1 - J) / either
        return float(np.mean(2 * J / (1 + J))), float(np.sqrt(variance.sum()) / len(J))


def _tuned(rows: Ints, hits: Ints) -> Floats:
    """What `mlbalance thresholds` makes of these counts for each label and step."""
    labels = (
        SortedScores(np.repeat(STEP_SCORES, of_all), np.repeat(STEP_SCORES, of_positives))
        for of_all, of_positives in zip(rows, hits, strict=True)
    )
    return best_for_f(labels, metric="both", beta=1, usual=0.5)


def _reaching(counts: Ints, thresholds: Floats) -> Ints:
    return np.asarray(counts.sum(axis=-1, where=thresholds[..., None] <= STEP_SCORES))
