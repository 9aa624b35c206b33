"""MLSMOTE: Charte, Rivera, del Jesus and Herrera, Knowledge-Based Systems 89, 2015."""

from dataclasses import dataclass

import numpy as np

from mlbalance.core.arrays import NO_ROW, Ints, blocks
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.parameters import PERCENT_MORE, one_of, parameter
from mlbalance.data.dataset import Dataset
from mlbalance.data.resampling import Resampling
from mlbalance.data.synthesis import Interpolator
from mlbalance.resamplers.base import Oversampler, UsesNeighbors, documented, neighbor_count
from mlbalance.resamplers.shared.amounts import budget, capped, pair_up
from mlbalance.resamplers.warnings import shortfall_warnings


@documented
@dataclass(kw_only=True, eq=False)
class MLSMOTE(UsesNeighbors, Oversampler):
    """Add one synthetic row for each minority label of each row (MLSMOTE).

    The new row lies between its source and a near neighbour that shares the minority label. Its
    nominal values and its labels are decided by a vote in that neighbourhood.

    Examples
    --------
    >>> import mlbalance
    >>> X = [[0.0], [0.1], [0.2], [0.3], [0.9], [1.0]]
    >>> Y = [["sea"]] * 4 + [["sun"]] * 2
    >>> X, Y = mlbalance.MLSMOTE().fit_resample(X, Y)
    >>> X[6:], Y[6:]
    ([[0.904727], [0.905725]], [['sun'], ['sun']])
    """

    _example = "-k 5"

    k_neighbors: int = neighbor_count(5)
    label_rule: str = parameter(
        "half",
        one_of("half", "union", "intersection"),
        "A new row gets the labels on at least half, any or all of its source and neighbours.",
    )
    percentage: float | None = parameter(
        None, PERCENT_MORE, "Add at most P% of the input's rows (default: no cap)."
    )

    def _choose(self, data: Dataset) -> Resampling:
        rng = self._generator()
        bags = [data.rows_with(label) for label in np.flatnonzero(data.measures.minority)]
        amounts = capped([len(bag) for bag in bags], self.percentage, len(data))
        self._check_growth(data, sum(amounts))

        searches = [
            (np.sort(rng.choice(bag, amount, replace=False)), bag)
            for bag, amount in zip(bags, amounts, strict=True)
        ]
        found = self._search(data).nearest_each(self.k_neighbors, searches)
        rows = np.empty(sum(amounts), np.int32)
        near = np.full((len(rows), min(self.k_neighbors, max(map(len, bags), default=0))), NO_ROW)
        start = 0
        for (chosen, bag), neighbors in zip(searches, found, strict=True):
            part = slice(start, start := start + len(chosen))
            rows[part], near[part, : len(bag)] = chosen, neighbors

        source, partner = pair_up(rows, np.ones_like(rows), near, rng)
        labels = self._vote(data.labels, rows, near)
        interpolator = Interpolator(data, rng, "feature", voters=near)
        kept, new = np.arange(len(data)), np.arange(len(rows))
        reason = "mlsmote makes one for each minority label of each row; smote goes further"
        warnings = shortfall_warnings(len(rows), budget(self.percentage or 0, len(data)), reason)
        return Resampling(data, kept, source, partner, new, labels, interpolator, warnings)

    def _vote(self, labels: LabelMatrix, rows: Ints, near: Ints) -> LabelMatrix:
        voting = np.column_stack([rows, near])
        voters = (voting != NO_ROW).sum(axis=1)
        needed = {"half": (voters + 1) // 2, "union": np.ones_like(voters), "intersection": voters}
        elected = [labels[:0]]
        for part in blocks(len(rows), 8 * voting.shape[1]):
            proposed, votes = labels.tally(voting[part])
            elected.append(proposed.keeping(votes >= needed[self.label_rule][part][proposed.row]))
        return LabelMatrix.stack(elected)
