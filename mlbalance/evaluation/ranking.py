"""Compares the methods over several data sets or classifiers, and names a winner."""

from typing import NamedTuple

import numpy as np

from mlbalance.evaluation.crossval import Result
from mlbalance.evaluation.metrics import METRICS, sign
from mlbalance.evaluation.significance import LEVEL, average_ranks, wilcoxon
from mlbalance.evaluation.specs import BASELINE

DECIDING_METRIC = "macro_f"  # it weighs every label alike, which is the aim of balancing


class Standing(NamedTuple):
    method: str
    metric: str
    cases: int  # the pairs of a data set and a classifier that were ranked
    average_rank: float
    p_value: float | None  # of Wilcoxon's test against no resampling


def by_case(results: list[Result]) -> dict[tuple[str, str], dict[str, Result]]:
    """The results for each data set and classifier, by method."""
    cases: dict[tuple[str, str], dict[str, Result]] = {}
    for result in results:
        cases.setdefault((result.dataset, result.classifier), {})[result.method] = result
    return cases


def standings(results: list[Result]) -> list[Standing]:
    """Ranks among the methods that ran everywhere; none if there is only one case."""
    cases = list(by_case(results).values())
    methods = [method for method in cases[0] if not any(case[method].error for case in cases)]
    if len(cases) < 2 or len(methods) < 2:
        return []
    found = []
    for metric in METRICS:
        means = np.array([[case[each].metrics[metric].mean for each in methods] for case in cases])
        baseline = means[:, methods.index(BASELINE)]
        ranks = average_ranks(sign(metric) * means).tolist()
        for method, rank, scores in zip(methods, ranks, means.T, strict=True):
            p_value = None if method == BASELINE else wilcoxon(scores, baseline)
            found.append(Standing(method, metric, len(cases), rank, p_value))
    return found


def effect(result: Result, baseline: Result, metric: str) -> int:
    """1 if significantly better than the baseline, -1 if significantly worse, else 0."""
    score = result.metrics[metric]
    if score.p_value is None or score.p_value >= LEVEL:
        return 0
    return sign(metric) * (1 if score.mean > baseline.metrics[metric].mean else -1)


def winner(case: dict[str, Result]) -> Result | None:
    """The best of the methods that clearly beat no resampling."""
    better = [
        result
        for result in case.values()
        if not result.error and effect(result, case[BASELINE], DECIDING_METRIC) > 0
    ]
    return max(better, key=lambda result: result.metrics[DECIDING_METRIC].mean, default=None)
