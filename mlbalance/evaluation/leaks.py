"""With a test set: its rows that are in the training set too, and what they do to the score."""

from collections.abc import Callable

import numpy as np

from mlbalance.core.arrays import Bools, Floats
from mlbalance.core.messages import Message, located
from mlbalance.evaluation.findings import Result
from mlbalance.evaluation.significance import LEVEL
from mlbalance.scoring.metrics import METRICS

DRAWS = 200
STANDARD_ERRORS = 1.96
ALL_LEAKED = "But every test row is a training row too, so none of this holds for new rows."


def changes_score(score: Callable[[Floats], float], leaked: Bools, error: float, seed: int) -> bool:
    """Whether the score, from the rows' weights, is wrong by more than chance.

    The scores with and without the leaked rows must differ by more than two test sets of those
    sizes would. And random rows must not do the same, as they can by leaving a label with none.
    """
    if leaked.all():
        return True
    rng, kept = np.random.default_rng(seed), (~leaked).astype(float)
    without = score(kept)
    error *= np.sqrt(1 + 1 / kept.mean())
    if abs(without - score(np.ones(len(kept)))) <= STANDARD_ERRORS * error:
        return False
    by_chance = [score(rng.permutation(kept)) for _ in range(DRAWS)]
    low, high = np.quantile(by_chance, [LEVEL / 2, 1 - LEVEL / 2])
    return not low <= without <= high


def leak_fact(plain: Result, leaked: Bools, metric: str) -> Message:
    """`plain` is the result with no resampling."""
    template = "{leaked:,} of the {rows:,} test rows have the features of a training row"
    without = plain.without_leaks and plain.without_leaks[metric]
    if without is not None:
        template += (
            "; without them, {metric} under {classifier} is {without:.3f}, against {with_them:.3f}"
        )
    return Message(
        "leaked_rows",
        template,
        leaked=int(leaked.sum()),
        rows=len(leaked),
        metric=METRICS[metric],
        classifier=plain.classifier,
        without=without,
        with_them=plain.metrics[metric].mean,
    )


def leak_warning(dataset: str, fact: Message) -> Message:
    template = (
        "{fact}, so the score is not that of new rows; split before resampling, and with "
        "`mlbalance split --group-duplicates`"
    )
    return located(dataset, Message("test_rows_leaked", template, fact=fact))
