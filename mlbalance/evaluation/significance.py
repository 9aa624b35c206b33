"""Whether two methods, or two shares, differ by more than chance. Such tests are two-sided."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
import scipy

from mlbalance.core.arrays import Floats
from mlbalance.scoring.metrics import defined

LEVEL = 0.05
FEWEST_FOR_WILCOXON = 6  # with five cases its least p is 2 / 32
DECIMALS = 12  # scores that differ only beyond these are equal on paper


def paired_t_test(
    scores: Sequence[float], baseline: Sequence[float], test_per_train: float = 0
) -> float:
    """The plain test or, given the ratio of test rows to training rows, Nadeau and Bengio's.

    Folds share training rows, so their scores vary together. The correction multiplies the
    variance by 1/n + that ratio, where the plain test has 1/n. A fold in which either score is
    undefined is left out.
    """
    differences = defined(np.subtract(scores, baseline))
    if len(differences) < 2 or not differences.round(DECIMALS).any():
        return 1.0
    if not np.ptp(differences):
        return 0.0
    error = differences.std(ddof=1) * math.sqrt(1 / len(differences) + test_per_train)
    return 2 * _t_tail(abs(differences.mean()) / error, len(differences) - 1)


def deviation(values: Floats | Sequence[float]) -> float:
    """The sample standard deviation of those that are defined."""
    kept = defined(values)
    return float(kept.std(ddof=1)) if len(kept) > 1 else math.nan


def _t_tail(statistic: float, degrees: float) -> float:
    """`scipy.stats.t.sf`, without the second that its import takes."""
    return float(scipy.special.stdtr(degrees, -statistic))


def bootstrap_test(difference: float, resampled: Floats) -> float:
    """Compares a difference with its standard error over bootstrap samples of the test rows."""
    error = deviation(resampled)
    if math.isnan(difference + error) or not round(difference, DECIMALS):
        return 1.0
    return float(2 * scipy.special.ndtr(-abs(difference) / error)) if error else 0.0


def signal_test(agreement: Floats, shares_rows: bool) -> float:
    """One-sided: whether the rows' or groups' agreement of truth and ranking is above chance.

    Summing within a row allows for labels that go together. In cross-validation two rows each
    have a say in the other's score, which can double the variance.
    """
    if len(agreement) < 2 or agreement.mean() <= 10.0**-DECIMALS:
        return 1.0
    error = agreement.std(ddof=1) * math.sqrt((1 + shares_rows) / len(agreement))
    return _t_tail(agreement.mean() / error, len(agreement) - 1) if error else 0.0


@lru_cache(1 << 14)  # rare labels have the same few counts
def fisher_test(count: int, rows: int, other_count: int, other_rows: int) -> float:
    """Fisher's exact test of two shares: the chance of a table that is no likelier than this one.

    This is `scipy.stats.fisher_exact`, without the second that its import takes.
    """
    total = count + other_count
    least = max(total - other_rows, 0)
    possible = np.arange(least, min(total, rows) + 1)
    cells = possible, rows - possible, total - possible, other_rows - total + possible
    logs = -scipy.special.gammaln(np.array(cells) + 1).sum(axis=0)
    chances = np.exp(logs - logs.max())
    return float(chances[logs <= logs[count - least] + 1e-7].sum() / chances.sum())


def holm(p_values: Mapping[str, float]) -> dict[str, float]:
    """Raises p-values so that the level holds for all of them together."""
    corrected, highest = {}, 0.0
    for place, name in enumerate(sorted(p_values, key=lambda name: p_values[name])):
        corrected[name] = highest = min(1.0, max(highest, (len(p_values) - place) * p_values[name]))
    return corrected


def wilcoxon(scores: Floats, baseline: Floats) -> float:
    if np.array_equal(scores, baseline):
        return 1.0
    return float(scipy.stats.wilcoxon(scores, baseline).pvalue)


def average_ranks(scores: Floats) -> Floats:
    """Each column's mean rank over the rows: 1 is the highest score, and ties share ranks."""
    return np.asarray(scipy.stats.rankdata(-scores, axis=1).mean(axis=0))


def friedman(scores: Floats) -> float | None:
    """Whether the columns rank alike over the rows. The test needs three columns."""
    if scores.shape[1] < 3:
        return None
    if not np.ptp(scores, axis=1).any():
        return 1.0
    return float(scipy.stats.friedmanchisquare(*scores.T).pvalue)


def critical_difference(sets: int, methods: int) -> float:
    """Nemenyi's: average ranks that lie further apart differ significantly."""
    spread = scipy.stats.studentized_range.ppf(1 - LEVEL, methods, np.inf)
    return float(spread * math.sqrt(methods * (methods + 1) / (12 * sets)))
