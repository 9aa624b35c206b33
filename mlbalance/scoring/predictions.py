"""A classifier's scores for the test rows, and the labels that a rule chose from them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mlbalance.core.arrays import Bools, Floats, Ints
from mlbalance.core.labels import NO_CELL, LabelMatrix
from mlbalance.core.scores import ABSENT


@dataclass(frozen=True, eq=False)
class Prediction:
    """A score and a choice for every row and label, stored sparsely.

    With thousands of labels, most rows get the same score for a label. So `scores` and `chosen`
    have an entry for each cell in `listed`, and then one for each label, which stands for all of
    that label's other rows.
    """

    listed: LabelMatrix
    scores: Floats
    chosen: Bools

    @classmethod
    def from_dense(cls, scores: Floats, chosen: Bools) -> "Prediction":
        width = scores.shape[1]
        listed = (scores != 0) | chosen
        return cls(
            LabelMatrix.from_dense(listed),
            np.append(scores[listed], np.zeros(width)),
            np.append(chosen[listed], np.zeros(width, bool)),
        )

    @classmethod
    def of_listed(cls, listed: LabelMatrix, scores: Floats) -> "Prediction":
        """The listed cells are chosen, and all others are ABSENT."""
        entries = np.append(scores, np.full(listed.width, ABSENT))
        return cls(listed, entries, entries > ABSENT)

    @classmethod
    def same_for_all(cls, rows: int, scores: Floats, chosen: Bools) -> "Prediction":
        return cls(LabelMatrix.empty((rows, len(scores))), scores, chosen)

    @cached_property
    def label(self) -> Ints:
        """The label of each entry."""
        return np.append(self.listed.label, np.arange(self.listed.width, dtype=np.int32))

    def entries_at(self, cells: LabelMatrix) -> Ints:
        found = self.listed.find(cells.row, cells.label)
        return np.where(found == NO_CELL, len(self.listed.label) + cells.label, found)

    def rows_of_entries(self, weights: Floats) -> Floats:
        """How many rows each entry stands for, if each row counts as often as its weight."""
        of_cell = weights[self.listed.row]
        return np.append(
            of_cell, weights.sum() - np.bincount(self.listed.label, of_cell, self.listed.width)
        )

    def parts(self, entries: Floats | Bools) -> tuple[Floats, Floats]:
        """Values of all entries, as those of the listed cells and those of the labels."""
        listed, usual = np.split(np.asarray(entries, float), [len(self.listed.label)])
        return listed, usual

    def dense(self, entries: Floats | Bools) -> Floats:
        """Values of all entries as a matrix of rows and labels."""
        listed, usual = self.parts(entries)
        matrix = np.tile(usual, (len(self.listed), 1))
        matrix[self.listed.row, self.listed.label] = listed
        return matrix

    def thresholded(self, thresholds: Floats) -> "Prediction":
        return replace(
            self, chosen=(self.scores >= thresholds[self.label]) & (self.scores > ABSENT)
        )
