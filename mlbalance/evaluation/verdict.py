"""What to do, given an evaluation's results, and what to know before trusting them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import PurePath

import numpy as np

from mlbalance.core.messages import Message, counted, located
from mlbalance.evaluation.baselines import BASELINES, BLIND, NONE, THRESHOLDS, WEIGHTS
from mlbalance.evaluation.fold import NO_WEIGHTS
from mlbalance.evaluation.inputs import Rows
from mlbalance.evaluation.results import Evaluation, Result, Verdict
from mlbalance.evaluation.significance import FEWEST_FOR_WILCOXON, LEVEL
from mlbalance.scoring.metrics import METRICS, OF_CHOICES, sign

Case = Mapping[str, Result]  # by method
Test = Callable[[str, str, str], float]  # the p-value between two methods on a metric

PLAIN_SIGNAL = 0.6  # an AUC that is not called chance just because the folds are few
REMEDIES = {THRESHOLDS: "tune thresholds", WEIGHTS: "weight the classes"}


def effect(case: Case, method: str, metric: str, against: str = NONE) -> int:
    """1 if significantly better than no resampling or the blind predictor, -1 if worse, else 0."""
    if case[method].error:
        return 0
    score = case[method].metrics[metric]
    p_value = score.p_corrected if against == NONE else score.p_blind
    if p_value is None or p_value >= LEVEL:
        return 0
    return sign(metric) * (1 if score.mean > case[against].metrics[metric].mean else -1)


def verdict(case: Case, metric: str, p_between: Test) -> Verdict:
    """A resampler is advised only if it beats both no resampling and the blind predictor."""
    judge = _Judge(case, metric)
    advised = judge.best(name for name in judge.resamplers if judge.helps(name))
    sentences = judge.advice(advised, p_between) if advised else judge.without_resampling()
    return Verdict(case[NONE].dataset, case[NONE].classifier, metric, advised, " ".join(sentences))


class _Judge:
    def __init__(self, case: Case, metric: str) -> None:
        self.case, self.metric, self.title = case, metric, METRICS[metric]
        self.ran = [name for name, result in case.items() if not result.error]
        self.resamplers = [name for name in self.ran if name not in (NONE, *BASELINES)]
        self.remedy = self.best(name for name in REMEDIES if name in case and self.helps(name))

    def merit(self, name: str) -> float:
        return sign(self.metric) * self.case[name].metrics[self.metric].mean

    def figure(self, name: str) -> str:
        return f"{self.case[name].metrics[self.metric].mean:.3f}"

    def best(self, names: Iterable[str]) -> str | None:
        return max(names, key=self.merit, default=None)

    def helps(self, name: str) -> bool:
        return all(effect(self.case, name, self.metric, rival) > 0 for rival in (NONE, BLIND))

    def change(self, name: str) -> str:
        verb = "raised" if sign(self.metric) > 0 else "lowered"
        return f"{verb} {self.title} from {self.figure(NONE)} to {self.figure(name)}"

    def advice(self, advised: str, p_between: Test) -> Iterator[str]:
        same_order = self.metric in OF_CHOICES and effect(self.case, advised, "macro_ap") <= 0
        only_thresholds = "; average precision did not clearly rise, so only the thresholds moved"
        yield f"{advised} {self.change(advised)}{only_thresholds if same_order else ''}."
        if remedy := self.remedy:
            ahead = self.merit(remedy) >= self.merit(advised)
            if ahead or p_between(remedy, advised, self.metric) >= LEVEL:
                yield (
                    f"If you can, {REMEDIES[remedy]} instead: that does "
                    f"{'as well' if ahead else 'about as well'} ({self.figure(remedy)}) "
                    "with no new rows."
                )

    def without_resampling(self) -> Iterator[str]:
        beats_blind = any(effect(self.case, name, self.metric, BLIND) > 0 for name in self.ran)
        blind = f"a predictor that ignores them ({self.figure(BLIND)})"
        auc = self.case[NONE].metrics["macro_auc"].mean
        signal = auc >= PLAIN_SIGNAL or effect(self.case, NONE, "macro_auc", BLIND) > 0
        if not beats_blind and not signal:
            yield (
                "Nothing here learns from the features, as far as this test can tell: "
                f"no {self.title} clearly beats that of {blind}. "
                "Look for better features, more rows or another classifier."
            )
        elif not self.resamplers:
            yield "No resampler was compared."
            if self.remedy:
                yield f"You can {REMEDIES[self.remedy]}: that {self.change(self.remedy)}."
        elif self.remedy:
            yield (
                f"No resampler clearly helped, so {REMEDIES[self.remedy]} instead: "
                f"that {self.change(self.remedy)}."
            )
        elif not beats_blind and not any(map(self.always_above_blind, self.ran)):
            yield (
                f"The features say something, but no {self.title} clearly beats that of {blind}. "
                "Do not resample; try another classifier, or judge by another metric."
            )
        else:
            yield f"Nothing clearly helped {self.title}. Use the data as it is."
            if near := self.best(filter(self.comes_close, self.resamplers)):
                yield f"{near} {self.change(near)}, but that may be chance; more repeats may tell."

    def always_above_blind(self, name: str) -> bool:
        own, blind = (self.case[method].metrics[self.metric].folds for method in (name, BLIND))
        return bool((sign(self.metric) * np.subtract(own, blind) > 0).all())

    def comes_close(self, name: str) -> bool:
        """Whether only the uncorrected test would have advised it."""
        p_value = self.case[name].metrics[self.metric].p_value
        ahead = self.merit(name) > max(self.merit(NONE), self.merit(BLIND))
        return ahead and p_value is not None and p_value < LEVEL


def notes(evaluation: Evaluation, sets: Mapping[str, Rows]) -> Iterator[Message]:
    yield from _train_and_test(list(sets))
    for name, rows in sets.items():
        yield from (located(name, message) for message in _rare_labels(rows))
    template = "{method} could not run: {error}"
    yield from dict.fromkeys(
        Message("method_failed", template, method=result.method, error=result.error)
        for result in [*evaluation, *evaluation.baselines]
        if result.error and result.error != NO_WEIGHTS
    )
    if evaluation.ranks and (cases := evaluation.ranks[0].cases) < FEWEST_FOR_WILCOXON:
        yield Message(
            "too_few_cases",
            "Wilcoxon's test cannot reach p < {level} on {cases} cases; it needs at least six",
            level=LEVEL,
            cases=cases,
        )
    for test in evaluation.friedman:
        if test.critical_difference > len(test.average_ranks) - 1:
            yield Message(
                "too_few_sets",
                "on {sets} data sets no ranks can lie a critical difference apart; add more sets",
                sets=test.datasets,
            )
            break


def _rare_labels(rows: Rows) -> Iterator[Message]:
    labels = rows.data.labels
    absent = np.any([labels[test].counts == 0 for test in rows.tests], axis=0)
    if absent.any():
        folds = len(rows.tests) > 1
        yield Message(
            "rare_labels",
            "{rare:,} of {labels} {are} too rare to score {where}. With no row there, a label "
            "counts as 0 in F and average precision, and is left out of AUC{remedy}",
            rare=int(absent.sum()),
            labels=counted(labels.width, "label"),
            are="is" if absent.sum() == 1 else "are",
            where="in every fold" if folds else "in the test set",
            remedy="; see the pooled values, or use fewer folds" if folds else "",
        )


def _train_and_test(names: list[str]) -> Iterator[Message]:
    by_file = {PurePath(name).name.lower(): name for name in names}
    for file, train in by_file.items():
        if "train" in file and (test := by_file.get("test".join(file.rsplit("train", 1)))):
            yield Message(
                "train_and_test",
                "{train} and {test} were each cross-validated as a set of its own; "
                "to train on the first and test on the second, give the second as {--test}",
                train=train,
                test=test,
            )
