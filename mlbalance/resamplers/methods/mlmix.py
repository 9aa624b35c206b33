"""MLMix, which is ours. docs/mlmix.md gives the reasons for its design."""

from dataclasses import dataclass

import numpy as np
import scipy
from threadpoolctl import threadpool_limits

from mlbalance.core.arrays import NO_ROW, Floats, Ints, Sparse, blocks, cells_per_row, stored_rows
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import Message
from mlbalance.core.parameters import PERCENT_MORE, one_of, parameter
from mlbalance.core.schema import Kind
from mlbalance.data.dataset import Dataset
from mlbalance.data.resampling import Resampling
from mlbalance.data.synthesis import Interpolator
from mlbalance.neighbors import Metric
from mlbalance.resamplers.base import Oversampler, UsesFeatures, documented
from mlbalance.resamplers.shared.amounts import budget
from mlbalance.resamplers.shared.kernel import SPARSE_SHARE, is_mostly_zero
from mlbalance.resamplers.shared.teacher import Teacher, in_blocks, rarity_of, teachable

MOST_COPIES = 0.5  # of the new rows

INFORMATIVE = 0.5  # of the strongest correlation in the row


@documented
@dataclass(kw_only=True, eq=False)
class MLMix(UsesFeatures, Oversampler):
    """Add model-labelled rows that act as tuned thresholds would (MLMix).

    A teacher learns each label and its best threshold. Rows to which it would add a label are
    repeated with that label, and the other new rows mix two rows with rare labels. Input rows
    never change.

    The new rows' labels are model-made, not observed: train on them, but never test on them.
    F rises because the classifier predicts more labels, not because it ranks them better, and
    its probabilities come out too high.

    Examples
    --------
    >>> import mlbalance
    >>> X = [[0.0], [0.1], [0.2], [0.3], [0.9], [1.0]]
    >>> Y = [["sea"]] * 4 + [["sun"]] * 2
    >>> X, Y = mlbalance.MLMix().fit_resample(X, Y)
    >>> len(X), len(Y)
    (12, 12)
    """

    _example = "--percentage 100"

    percentage: float = parameter(100.0, PERCENT_MORE, "Add P% of the input's rows.")
    teacher: str = parameter(
        "kernel",
        one_of("kernel", "none"),
        "With none, every new row is a mix, and has only its parents' labels.",
    )

    def _choose(self, data: Dataset) -> Resampling:
        amount = budget(self.percentage, len(data))
        self._check_growth(data, amount)
        Metric(data, "range")  # refuses features that cannot be compared or mixed
        known = data if len(data.complete) == len(data) else data.take(data.complete)
        if not amount or not known.labels.counts.any():
            return Resampling.unchanged(data)
        import scipy.linalg  # noqa: F401  # it has its own BLAS, which must be loaded to be limited

        with threadpool_limits(1, "blas"):
            return self._add(data, known, amount)

    def _add(self, data: Dataset, known: Dataset, amount: int) -> Resampling:
        """`known` has the rows with no missing label, and rows are numbered within it at first."""
        rng, labels = self._generator(), known.labels
        rarity = rarity_of(labels, labels.counts)
        teacher, copied, relabelled = None, np.empty(0, np.int64), labels[:0]
        if self.teacher == "kernel" and len(teachable(labels.counts)):
            teacher = Teacher(known, rng)
            thresholds, lower_thresholds = teacher.tally.thresholds()
            given = teacher.left_out_labels(thresholds)
            gain = rarity_of(given ^ (given & labels), given.counts)
            copied = np.argsort(-gain, kind="stable")[: int(MOST_COPIES * amount)]
            copied = np.sort(copied[gain[copied] > 0])
            relabelled = labels[copied] | given[copied]

        first, second = (data.complete[rows] for rows in _pairs(rarity, amount - len(copied), rng))
        source = np.concatenate([data.complete[copied], first])
        partner = np.concatenate([np.full(len(copied), NO_ROW), second])
        partner[partner == source] = NO_ROW
        mixer = Mixer(data, rng, source, partner)

        def labels_of_mixes(part: slice) -> LabelMatrix:
            inherited = data.labels[first[part]] | data.labels[second[part]]
            if teacher is None:
                return inherited
            new = len(copied) + np.arange(part.start, part.stop)
            features = mixer.rows(new, source[new], partner[new])
            return inherited | teacher.predict(features, lower_thresholds)

        table = LabelMatrix.stack([relabelled, *in_blocks(labels_of_mixes, len(first), "Mixing")])
        facts, warnings = self._report(teacher, len(copied), len(first))
        kept, labelset = np.arange(len(data)), np.arange(amount)
        return Resampling(data, kept, source, partner, labelset, table, mixer, warnings, facts)

    def _report(
        self, teacher: Teacher | None, copies: int, mixes: int
    ) -> tuple[tuple[Message, ...], tuple[Message, ...]]:
        """The facts and the warnings."""
        template = (
            "New rows: {relabelled:,} relabelled, {mixed:,} mixed. Their labels are model-made."
        )
        rows = Message("new_rows", template, relabelled=copies, mixed=mixes)
        if teacher is None:
            return (rows,), () if self.teacher == "none" else (_NO_TEACHER,)
        # The blind predictor's best macro-F comes from giving every row every label.
        blind = float(np.mean(2 * teacher.shares / (1 + teacher.shares)))
        macro_f, error = teacher.tally.macro_f()
        scores = {"macro_f": macro_f, "blind_macro_f": blind}
        facts = rows, Message("teacher", _SKILL, labels=len(teacher.taught), **scores)
        if macro_f > blind + 2 * error:
            return facts, ()
        return facts, (Message("weak_teacher", _WEAK, **scores),)


_SKILL = (
    "The teacher's macro-F on rows left out is {macro_f:.3f}; "
    "the blind predictor's is {blind_macro_f:.3f}."
)
_NO_TEACHER = Message(
    "weak_teacher",
    "no label has two rows, so the teacher could learn nothing and new rows have only their "
    "parents' labels; {--teacher:none} asks for just that",
)
_WEAK = (
    "the teacher does no better, beyond chance, than a predictor that ignores the features "
    "(macro-F {macro_f:.3f} against {blind_macro_f:.3f}), so the labels that it adds may be mere "
    "guesses; see with `mlbalance evaluate` whether any method beats `blind`"
)


def _pairs(weights: Floats, amount: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Each row is in either list as often as its weight says, rounded up or down at random."""
    ends = np.cumsum(weights)
    first, second = (
        rng.permutation(ends.searchsorted((np.arange(amount) + rng.random()) * ends[-1] / amount))
        for _ in range(2)
    )
    if (rows := len(weights)) > 1:
        same = first == second
        second[same] = (second[same] + rng.integers(1, rows, same.sum())) % rows
    return first, second


class Mixer(Interpolator):
    """Numbers lie between the parents', and a nominal value is either parent's.

    Where features are mostly zero, as words are, a mix has just the words that its parents share
    and those that earn either its label, so that no other word comes to stand for that label.
    """

    def __init__(
        self, data: Dataset, rng: np.random.Generator, source: Ints, partner: Ints
    ) -> None:
        super().__init__(data, rng, "feature")
        self.parents = source, np.where(partner == NO_ROW, source, partner)
        self.informative = None
        if is_mostly_zero(data):
            filled = sum((data.X[rows] != 0).sum(axis=0) for rows in _row_blocks(data))
            seldom = filled < SPARSE_SHARE * len(data)
            self.is_word = seldom & (data.kinds != Kind.PASSTHROUGH)
            self.informative = informative_cells(data)

    def _cells(self, new: Ints, column: Ints, parents: list[Floats]) -> Floats:
        values = super()._cells(new, column, parents)
        if self.informative is None:
            return values
        source, partner = parents
        first, second = (self.informative.has(rows[new], column) for rows in self.parents)
        unshared = ((source == 0) | (partner == 0)) & ~np.isnan(source)
        values = np.where(unshared & self.is_word[column], 0, values)
        return np.where(unshared & first, source, np.where(unshared & second, partner, values))


def informative_cells(data: Dataset) -> LabelMatrix:
    """In each row, the non-zero features that correlate most with its rarest label."""
    labels, parts = data.labels, _row_blocks(data)
    rarest = np.zeros(len(data), np.int64)
    by_count = np.lexsort((labels.counts[labels.label], labels.row))
    rarest[labels.sizes > 0] = labels.label[by_count[labels.starts[:-1][labels.sizes > 0]]]
    together = scipy.sparse.csr_array((labels.width, data.X.shape[1]), dtype=np.int32)
    shares = np.zeros(data.X.shape[1])
    for rows in parts:
        present = _present(data, rows)
        together += labels[rows].transposed.tocsr(np.int32) @ present
        shares += np.bincount(present.indices, minlength=len(shares))
    together.sort_indices()
    shares /= len(data)

    def of_block(rows: slice) -> LabelMatrix:
        present = _present(data, rows)
        row, column = stored_rows(present), present.indices
        labelled = labels.sizes[rows][row] > 0
        row, column, label = row[labelled], column[labelled], rarest[rows][row[labelled]]
        if not len(row):
            return LabelMatrix.empty(present.shape)
        share = shares[column]
        excess = together[label, column] - labels.counts[label] * share
        # The label's own spread is the same throughout a row, and is left out.
        correlation = excess / np.sqrt(share * (1 - share) + 1e-12)
        strongest = np.zeros(present.shape[0])
        np.maximum.at(strongest, row, correlation)
        is_informative = correlation > INFORMATIVE * strongest[row]
        return LabelMatrix.from_pairs(row[is_informative], column[is_informative], present.shape)

    return LabelMatrix.stack(list(map(of_block, parts)))


def _row_blocks(data: Dataset) -> list[slice]:
    return blocks(len(data), cells_per_row(data.X))


def _present(data: Dataset, rows: slice) -> Sparse:
    """A 1 for each compared feature that is not zero."""
    present = scipy.sparse.csr_array(data.X[rows], copy=True)
    compared = data.kinds[present.indices] != Kind.PASSTHROUGH
    present.data = ((np.nan_to_num(present.data) != 0) & compared).astype(np.int32)
    present.eliminate_zeros()
    return present
