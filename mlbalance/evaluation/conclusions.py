"""What follows from the outcomes of all folds: the results, the verdicts and the ranks."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mlbalance.core.arrays import Ints
from mlbalance.core.messages import Message, data_error
from mlbalance.evaluation.baselines import NONE
from mlbalance.evaluation.comparison import MethodComparison, MethodOutcomes, friedman_tests
from mlbalance.evaluation.findings import Evaluation
from mlbalance.evaluation.verdict import Evidence, verdict
from mlbalance.scoring.metrics import METRICS

SHARP_FOLDS, SHARP_REPEATS = 10, 3

# By data set and classifier, and then by method.
SeriesByCase = dict[tuple[str, str], dict[str, MethodOutcomes]]


class Design(NamedTuple):
    """How one data set was tested."""

    origin: str  # for messages
    test_per_train: float | None  # the ratio of their rows; None if there is one test set
    units: Ints  # of the tested rows in their order, equal for those that count as one
    sharper_test: str  # what could settle a doubt
    caveats: Sequence[str] = ()
    had_leaks: bool = False


def conclusions(
    series: SeriesByCase,
    designs: Mapping[str, Design],
    methods: Sequence[str],
    baselines: Sequence[str],
    metric: str,
) -> Evaluation:
    evaluation = Evaluation()
    for (name, classifier), of_method in series.items():
        design = designs[name]
        case = MethodComparison(
            name, classifier, of_method, design.test_per_train, design.had_leaks
        )
        if math.isnan(case.results[NONE].value(metric)):
            template = "no held-out row has a label that {title} counts; give another {--metric}"
            raise data_error(design.origin, Message("no_value", template, title=METRICS[metric]))
        evaluation += [case.results[method] for method in methods]
        evaluation.baselines += [case.results[baseline] for baseline in baselines]
        p_signal = of_method[NONE].p_signal(design.units)
        evidence = Evidence(p_signal, case.p_between, design.sharper_test, design.caveats)
        evaluation.verdicts.append(verdict(case.results, metric, evidence))
        for method in (*methods, *baselines):
            if not of_method[method].error:
                evaluation.label_f[name, classifier, method] = of_method[method].label_f
    evaluation.friedman = list(friedman_tests(evaluation, metric))
    return evaluation


def sharper_test(folds: int, repeats: int, again: str = "Run it again") -> str:
    """It names only the options that would change. One fold is one test set."""
    if folds == 1:
        return "A larger test set, or cross-validation, may tell."
    more = [f"{{--folds:{SHARP_FOLDS}}}"] if folds < SHARP_FOLDS else []
    more += [f"{{--repeats:{SHARP_REPEATS}}}"] if repeats < SHARP_REPEATS else []
    if not more:
        return "Only more rows can tell."
    return Message("hint", f"{again} with {' and '.join(more)}.")
