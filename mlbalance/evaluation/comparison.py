"""Turns the outcomes of the folds into results with their tests, and ranks those over all sets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from mlbalance.core.arrays import Floats, Ints
from mlbalance.evaluation.baselines import BASELINES, BLIND, NONE
from mlbalance.evaluation.findings import Evaluation, Friedman, Result, Score
from mlbalance.evaluation.outcomes import Outcome
from mlbalance.evaluation.significance import (
    average_ranks,
    bootstrap_test,
    critical_difference,
    deviation,
    friedman,
    holm,
    paired_t_test,
    signal_test,
    wilcoxon,
)
from mlbalance.evaluation.verdict import Case
from mlbalance.grouping.partitions import numbered
from mlbalance.scoring.metrics import (
    METRICS,
    ChoiceTally,
    RankingTally,
    Tally,
    mean_of_defined,
    metrics_from,
    sign,
    with_one_nan,
)


class MethodOutcomes:
    """One method's outcomes over the folds. Their tallies are added up as they come."""

    def __init__(self) -> None:
        self.outcomes: list[Outcome] = []
        self.error: str | None = None
        self._tallies: dict[tuple[str, ...], Tally] = {}

    def add(self, outcome: Outcome | str) -> None:
        if isinstance(outcome, str):
            self.error = self.error or outcome
            return
        for names, tally in outcome.tallies.items():
            self._tallies[names] = self._tallies[names] + tally if self.outcomes else tally
        self.outcomes.append(outcome._replace(tallies={}))

    def close(self, label_names: list[str]) -> None:
        """Keep the pooled figures, and free the scores behind them."""
        if not self.error:
            self.pooled = metrics_from(self._tallies)
            choices, ranking = (
                next(tally for names, tally in self._tallies.items() if metric in names)
                for metric in ("macro_f", "macro_ap")
            )
            assert isinstance(choices, ChoiceTally) and isinstance(ranking, RankingTally)
            self.label_f, self.labels = (
                choices.label_f,
                choices.by_name(label_names, ranking.areas[1]),
            )
        self._tallies = {}

    def p_signal(self, units: Ints) -> float:
        """For no resampling: whether it ranks the held-out rows better than chance.

        Rows with the same unit count as one. Those beyond the last unit do not count.
        """
        agreement = np.concatenate([outcome.signal for outcome in self.outcomes])[: len(units)]
        of_unit = np.bincount(numbered(units), agreement).astype(float)
        return signal_test(of_unit, shares_rows=len(self.outcomes) > 1)

    def folds(self, metric: str) -> list[float]:
        return with_one_nan(outcome.metrics[metric] for outcome in self.outcomes)

    def resampled(self, metric: str) -> Floats:
        return np.array([sample[metric] for sample in self.outcomes[0].resampled])


class MethodComparison:
    """The methods and baselines under one classifier on one data set."""

    def __init__(
        self,
        dataset: str,
        classifier: str,
        series: dict[str, MethodOutcomes],
        test_per_train: float | None,
        had_leaks: bool,
    ) -> None:
        """`test_per_train` is the ratio of their rows, or None if there is one test set."""
        self.series, self.test_per_train = series, test_per_train
        ran = [name for name, of_method in series.items() if not of_method.error]
        # The baselines are tested apart, so that leaving them out changes no method's p-value.
        self._families = [
            [NONE],
            [name for name in ran if name in BASELINES],
            [name for name in ran if name not in (NONE, *BASELINES)],
        ]
        scores = {metric: self._scores(metric) for metric in METRICS}
        self.results: dict[str, Result] = {}
        for name, of_method in series.items():
            self.results[name] = Result(dataset, classifier, name, error=of_method.error)
            if not of_method.error:
                growth, mean_ir, _ = np.mean([o.training for o in of_method.outcomes], axis=0)
                self.results[name] = replace(
                    self.results[name],
                    metrics={metric: scores[metric][name] for metric in METRICS},
                    growth=float(growth),
                    mean_ir=float(mean_ir),
                    labels=of_method.labels,
                    without_leaks=of_method.pooled if had_leaks else None,
                )

    def p_between(self, first: str, second: str, metric: str) -> float:
        """Corrected for the rows that folds share, but not for other comparisons."""
        one, other = self.series[first], self.series[second]
        if self.test_per_train:
            return paired_t_test(one.folds(metric), other.folds(metric), self.test_per_train)
        difference = one.pooled[metric] - other.pooled[metric]
        return bootstrap_test(difference, one.resampled(metric) - other.resampled(metric))

    def _scores(self, metric: str) -> dict[str, Score]:
        scores, plain = {}, self.series[NONE].folds(metric)
        has_folds = self.test_per_train is not None
        for family in self._families:
            p_none, p_blind = (
                holm({name: self.p_between(name, to, metric) for name in family if name != to})
                for to in (NONE, BLIND)
            )
            for name in family:
                of_method = self.series[name]
                values = of_method.folds(metric)
                scores[name] = Score(
                    mean=mean_of_defined(values),
                    sd=deviation(values if has_folds else of_method.resampled(metric)),
                    folds=values,
                    p_value=paired_t_test(values, plain) if has_folds and name != NONE else None,
                    pooled=of_method.pooled[metric],
                    p_corrected=p_none.get(name),
                    p_blind=p_blind.get(name),
                )
        return scores


def friedman_tests(evaluation: Evaluation, metric: str) -> Iterator[Friedman]:
    """One for each classifier, since the test needs cases that share no data."""
    by_classifier: dict[str, list[Case]] = {}
    for (_, classifier), case in evaluation.cases().items():
        by_classifier.setdefault(classifier, []).append(case)
    for classifier, cases in by_classifier.items():
        methods = _ran_everywhere(cases)
        if len(cases) > 1 and len(methods) > 1:
            signed = _signed_scores(cases, methods, metric)
            ranks = dict(zip(methods, average_ranks(signed).tolist(), strict=True))
            difference = critical_difference(len(cases), len(methods))
            scores = dict(zip(methods, signed.T, strict=True))
            p_values = {
                name: wilcoxon(scores[name], scores[NONE]) for name in methods if name != NONE
            }
            yield Friedman(
                classifier, metric, len(cases), ranks, friedman(signed), difference, p_values
            )


def _ran_everywhere(cases: Sequence[Case]) -> list[str]:
    return [method for method in cases[0] if not any(case[method].error for case in cases)]


def _signed_scores(cases: Sequence[Case], methods: list[str], metric: str) -> Floats:
    """A matrix of cases by methods, in which more is better."""
    values = [[case[method].value(metric) for method in methods] for case in cases]
    return np.multiply(sign(metric), values, dtype=float)
