"""Whether scores seem to be those of the rows that their model was trained on."""

import numpy as np

from mlbalance.core.scores import ABSENT
from mlbalance.scoring.scored import TruthAndScores

TOO_GOOD = 0.9  # of the way from chance to a perfect F, on average over the rarer labels
FEWEST_ROWS = 20  # any fair model may get fewer all right
HELD_OUT = "Go on though the scores look like those of training rows."


def are_of_training_rows(scored: TruthAndScores) -> bool:
    """Such scores are nearly perfect, and their few mistakes are near misses.

    A good model's held-out scores may be nearly perfect too. But they put a wrong label far on
    the other side: beyond the nearest quarter of the other class.
    """
    if not _are_nearly_perfect(scored):
        return False
    mistakes, far = 0, 0
    for label in scored.by_label():
        if true := len(label.positives):
            chosen, hits = label.counts(label.positives)
            false_alarms, false = chosen - hits, len(label.scores) + label.unlisted - true
            mistakes += int((false_alarms + true - hits).min(initial=true))
            far += int((4 * false_alarms >= max(false, 1)).sum())
            if label.positives[true // 4] > ABSENT:
                far += int(false_alarms[true // 4])
    return 10 * far <= mistakes


def _are_nearly_perfect(scored: TruthAndScores) -> bool:
    """A model knows its training rows by heart, which shows most on the rare labels."""
    counts, known = scored.labels.counts, len(scored) - scored.unknown.counts
    if len(scored) < FEWEST_ROWS or not (varies := (counts > 0) & (counts < known)).any():
        return False
    rarer = varies & (counts <= np.median(counts[varies]))
    columns = zip(scored.columns(), rarer, strict=True)
    best_f = np.array([column.sorted().best_f for column, is_rarer in columns if is_rarer])
    chance = 2 * counts[rarer] / (counts + known)[rarer]  # the F of giving a label to every row
    return bool(np.mean((best_f - chance) / (1 - chance)) >= TOO_GOOD)
