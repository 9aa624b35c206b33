"""What the scores themselves show. It only ever stops a run, and never chooses a pairing."""

from statistics import NormalDist
from typing import Any

import numpy as np

from mlbalance.core.arrays import Floats, Ints
from mlbalance.core.messages import Message, listed, quoted
from mlbalance.core.scores import ABSENT, ScoreTable
from mlbalance.data.dataset import Dataset
from mlbalance.scoring.pairing.rows import RowOrder
from mlbalance.scoring.scored import TruthAndScores

LABELS_COMPARED, CELLS_COMPARED = 1_000, 1 << 20
FALSE_ALARMS = 1e-4  # the chance that scores which say nothing seem to be in another order


def refuse_other_truth(
    scored: TruthAndScores, true_values: Floats, rows: RowOrder, table: ScoreTable, truth: Dataset
) -> None:
    """Where the file has the truth too, that proves the pairing or disproves it."""
    differs = (rows.of(true_values == 1) != scored.labels.dense()) & ~scored.unknown.dense()
    if differs.any():
        row, label = (int(place) for place in np.argwhere(differs)[0])
        raise table.error(
            f"MEKA's true value of {quoted(scored.names[label])} is not that of "
            f"{truth.origin or 'the truth'}, so these are scores of other rows or labels; "
            "give as the truth the very file that MEKA tested on",
            int(rows.of(np.arange(len(table)))[row]),
        )


def refuse_better_column(
    scored: TruthAndScores, table: ScoreTable, truth: Dataset, groups: Ints | None
) -> None:
    labels, auc, error = _cross_auc(scored)
    if groups is not None:  # a group's rows are correlated, so the standard error is wider
        error *= np.sqrt(np.bincount(groups)[groups].mean())
    in_place = auc.diagonal()
    # A related label's column fits its own label too.
    lead = auc - np.maximum(in_place[:, None], in_place)
    is_better = _is_far_better(auc, lead, error[:, None])
    # A weak model's column may suit one other label by accident. So the lead itself must be beyond
    # chance, unless the label's own column is claimed by another label in turn.
    is_claimed = is_better.any(axis=0)
    is_better &= is_claimed[:, None] | _is_beyond_chance(lead, error[:, None])
    if is_better.any():
        first, second = np.unravel_index(np.where(is_better, lead, 0).argmax(), lead.shape)
        label, other = (quoted(scored.names[labels[place]]) for place in (first, second))
        raise table.error(
            f"the scores do not name the labels, and are not in the order of "
            f"{truth.origin or 'the truth'} ({listed(scored.names)}): the column taken for {other} "
            f"fits {label} far better than its own (AUC {auc[first, second]:.2f} against "
            f"{in_place[first]:.2f}); save the scores with a column named after each label"
        )


def refuse_better_rows(
    scored: TruthAndScores, rival: TruthAndScores, order: RowOrder, table: ScoreTable
) -> None:
    (_, auc, error), (_, rival_auc, _) = map(_cross_auc, (scored, rival))
    ours, theirs = (np.average(fits.diagonal(), weights=error**-2) for fits in (auc, rival_auc))
    if _is_far_better(theirs, theirs - ours, error.min(keepdims=True)).any():
        template = (
            "the ids only number the rows, and the scores fit the truth far better if matched "
            "{order}; give {--id} or {--no-id} to say how the rows belong together"
        )
        raise table.error(Message("ids", template, order=order.described()))


def _is_far_better(auc: Any, lead: Any, error: Floats) -> Any:
    """The AUC is significantly above 0.5, and leads by over 0.1 and over half of AUC - 0.5."""
    return _is_beyond_chance(auc - 0.5, error) & (lead > np.maximum(0.1, (auc - 0.5) / 2))


def _is_beyond_chance(gain: Any, error: Floats) -> Any:
    """More than the best of so many gains in AUC would be."""
    return gain > error * NormalDist().inv_cdf(1 - FALSE_ALARMS / np.size(gain))


def _cross_auc(scored: TruthAndScores) -> tuple[Ints, Floats, Floats]:
    """On a sample: the commonest labels, each one's AUC by each one's scores, and its error."""
    labels = np.argsort(-scored.labels.counts, kind="stable")[:LABELS_COMPARED]
    count = min(len(scored), CELLS_COMPARED // len(labels))
    rows = np.sort(np.random.default_rng(0).permutation(len(scored))[:count])
    if isinstance(scored.scores, np.ndarray):
        scores = scored.scores[np.ix_(rows, labels)]
    else:
        cells = scored.scores[rows][:, labels].tocoo()
        scores = np.full(cells.shape, ABSENT)
        scores[cells.row, cells.col] = cells.data
    ranks = np.empty((count, len(labels)))  # twice the rank, less its mean
    for place, column in enumerate(np.array(scores.T, order="C")):
        _, level, ties = np.unique(column, return_inverse=True, return_counts=True)
        ranks[:, place] = (2 * np.cumsum(ties) - ties - count)[level]
    truth = scored.labels[rows].tocsr(float)[:, labels]
    pairs = np.maximum((true := truth.sum(axis=0)) * (count - true), 1e-9)
    auc = 0.5 + (truth.T @ ranks) / (2 * pairs[:, None])
    return labels, auc, np.sqrt((count + 1) / (12 * pairs))
