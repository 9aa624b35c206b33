"""What a label is mistaken for: another that is wrongly predicted on the rows that miss it."""

from typing import Any

import numpy as np
import scipy

from mlbalance.core.arrays import Floats, Ints, Sparse, stored_rows
from mlbalance.scoring.metrics import ChoiceTally

FEWEST_ROWS = 3
LIFT = 2  # times as often as by chance
FALSE_ALARMS = 0.01  # the chance that independent errors name any label at all


class Confusions:
    """For each pair of labels, counts of the rows on which the first is missed."""

    def __init__(self, labels: int) -> None:
        self.wrong = scipy.sparse.csr_array((labels, labels))  # and the second wrongly predicted
        self.spared = scipy.sparse.csr_array((labels, labels))  # and the second true or unknown
        self.together = np.zeros(labels)  # ordered pairs of a label's misses within one group

    def add(self, hits: Sparse, true: Sparse, chosen: Sparse, unknown: Sparse) -> None:
        """Some rows' cells of each kind. The chosen ones are known."""
        missed = (true - hits).T.tocsr()
        self.wrong += missed @ chosen - missed @ hits
        self.spared += missed @ (true + unknown)

    def add_groups(self, label: Ints, missed: Floats) -> None:
        """How many rows of a group miss a label. They are only one piece of evidence."""
        self.together += np.bincount(label, missed * (missed - 1), len(self.together))

    def named(self, names: list[str], tally: ChoiceTally) -> list[dict[str, Any] | None]:
        found: list[dict[str, Any] | None] = [None] * len(names)
        hits, true, chosen, known = tally.by_label
        is_enough = self.wrong.data >= FEWEST_ROWS
        if not is_enough.any():
            return found
        label, other = stored_rows(self.wrong)[is_enough], self.wrong.indices[is_enough]
        rows, missed = self.wrong.data[is_enough], true - hits
        could_be_wrong = missed[label] - self.spared[label, other]
        # Chance is the other label's rate of false alarms on its other rows. It is at least the
        # remaining labels' rate on these rows, as a miss may give way to just any label.
        elsewhere = ((chosen - hits)[other] - rows + 1) / (
            (known - true)[other] - could_be_wrong + 2
        )
        all_could = missed * len(names) - self.spared.sum(axis=1)
        of_the_rest = (self.wrong.sum(axis=1)[label] - rows) / np.maximum(
            all_could[label] - could_be_wrong, 1
        )
        chance, size = np.maximum(elsewhere, of_the_rest), 1 + self.together[label] / missed[label]
        p_values = scipy.special.betainc(rows / size, (could_be_wrong - rows) / size + 1, chance)
        pairs = np.count_nonzero(missed) * np.count_nonzero(chosen - hits)
        expected = chance * could_be_wrong
        clear = np.flatnonzero((p_values < FALSE_ALARMS / pairs) & (rows >= LIFT * expected))
        for pair in clear[np.argsort((rows - expected)[clear])]:  # the greatest excess comes last
            found[label[pair]] = {"name": names[other[pair]], "rows": int(rows[pair])}
        return found
