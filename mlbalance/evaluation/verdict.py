"""What to do, given an evaluation's results. docs/evaluation.md states the rule.

Two questions are asked apart: do the features say anything, and if so, what does best?
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from mlbalance.core.messages import Message
from mlbalance.evaluation.baselines import BASELINES, BLIND, NONE, THRESHOLDS, WEIGHTS
from mlbalance.evaluation.findings import Result, Verdict
from mlbalance.evaluation.significance import LEVEL
from mlbalance.scoring.metrics import METRICS, OF_CHOICES, sign

Case = Mapping[str, Result]  # by method

SIGNAL_LEVEL = 0.01
PLAIN_SIGNAL = 0.6  # an AUC that is not called chance just because the rows are few
SMALL_GAIN = 0.02  # as a share of the score with no resampling
WON_BY_BLIND = ("recall",)  # by giving every label to every row
REMEDIES = {THRESHOLDS: "tune thresholds", WEIGHTS: "weight the classes"}
ORIGINAL = "the original data"  # in a sentence, "none" would read as "no method"
ADVISED, TOO_FEW_ROWS, NO_GAIN, NO_SIGNAL = "advised", "too_few_rows", "no_gain", "no_signal"


class Evidence(NamedTuple):
    p_signal: float  # of the held-out ranking against chance
    p_between: Callable[[str, str, str], float]  # two methods, on a metric
    sharper_test: str = "Only more rows can tell."
    caveats: Sequence[str] = ()


def effect(case: Case, method: str, metric: str) -> int:
    """1 if significantly better than no resampling, -1 if worse, and else 0."""
    if case[method].error:
        return 0
    score = case[method].metrics[metric]
    if score.p_corrected is None or score.p_corrected >= LEVEL:
        return 0
    return sign(metric) * _direction(case, method, metric)


def _direction(case: Case, method: str, metric: str) -> int:
    """Whether it is higher or lower than none. The tested folds and the shown value must agree."""
    shown = case[method].value(metric) - case[NONE].value(metric)
    tested = case[method].metrics[metric].mean - case[NONE].metrics[metric].mean
    if min(shown, tested) > 0:
        return 1
    return -1 if max(shown, tested) < 0 else 0


def verdict(case: Case, metric: str, evidence: Evidence) -> Verdict:
    judge = _Judge(case, metric, evidence)
    advised: list[str] = []
    if evidence.p_signal >= SIGNAL_LEVEL:
        finding, sentences = judge.without_signal()
    elif advised := judge.advised():
        finding, sentences = ADVISED, list(judge.advice(advised))
    else:
        finding, sentences = judge.without_clear_gain()
    parts = {f"part{n}": text for n, text in enumerate([*sentences, *evidence.caveats])}
    text = Message(finding, " ".join(f"{{{name}}}" for name in parts), **parts)
    resampler = next((name for name in advised if name not in REMEDIES), None)
    names = case[NONE].dataset, case[NONE].classifier, metric
    return Verdict(*names, resampler, text, judge.winner, advised, finding)


class _Judge:
    def __init__(self, case: Case, metric: str, evidence: Evidence) -> None:
        self.case, self.metric, self.title, self.evidence = case, metric, METRICS[metric], evidence
        # Of two that score alike the first wins, so the simpler options come first.
        simple = [name for name in (NONE, THRESHOLDS, WEIGHTS, BLIND) if name in case]
        self.options = [
            name
            for name in dict.fromkeys([*simple, *case])
            if not case[name].error and not (name == BLIND and metric in WON_BY_BLIND)
        ]
        self.winner = max(self.options, key=self.signed_score)

    def signed_score(self, name: str) -> float:
        return sign(self.metric) * self.case[name].value(self.metric)

    def figure(self, name: str) -> str:
        return f"{self.case[name].value(self.metric):.3f}"

    def change(self, name: str) -> str:
        verb = "raised" if sign(self.metric) > 0 else "lowered"
        return f"{verb} {self.title} from {self.figure(NONE)} to {self.figure(name)}"

    def p_value(self, name: str) -> str:
        return f"p = {self.case[name].metrics[self.metric].p_corrected:.3f}"

    @property
    def best_score(self) -> str:
        name = f"{ORIGINAL} ({NONE})" if self.winner == NONE else self.winner
        return f"{name} has the best {self.title} ({self.figure(self.winner)})"

    def helps(self, name: str) -> bool:
        """A remedy changes no row and risks little, so for it the plain t-test is enough."""
        score = self.case[name].metrics[self.metric]
        p_values = [score.p_corrected, score.p_value] if name in REMEDIES else [score.p_corrected]
        is_clear = any(p_value is not None and p_value < LEVEL for p_value in p_values)
        is_clear &= _direction(self.case, name, self.metric) == sign(self.metric)
        rivals = [rival for rival in (NONE, BLIND) if rival in self.options]
        return is_clear and self.signed_score(name) > max(map(self.signed_score, rivals))

    def best_that_helps(self, names: Iterable[str]) -> str | None:
        return max(filter(self.helps, names), key=self.signed_score, default=None)

    def advised(self) -> list[str]:
        """The best resampler that helps, and the best remedy unless that is clearly behind it."""
        remedy = self.best_that_helps(name for name in self.options if name in REMEDIES)
        resampler = self.best_that_helps(name for name in self.options if name not in BASELINES)
        if remedy and resampler and self.signed_score(remedy) < self.signed_score(resampler):
            is_behind = self.evidence.p_between(remedy, resampler, self.metric) < LEVEL
            return [resampler] if is_behind else [resampler, remedy]
        return [name for name in (remedy, resampler) if name]

    def advice(self, advised: list[str]) -> Iterator[str]:
        first, second = (*advised, "")[:2]
        best = ", the best score" if first == self.winner else ""
        if first != self.winner:
            yield (
                f"{self.best_score}, but is not advised: its lead over {ORIGINAL} varies so much "
                f"that it may be chance ({self.p_value(self.winner)})."
            )
            yield self.evidence.sharper_test
        if first in REMEDIES:
            gain = f"{self.change(first)}{best}"
            yield f"{REMEDIES[first].capitalize()}: that {gain}, with no new rows."
            if second:
                yield f"If you can change only the data, {second} {self.gain_of_resampler(second)}."
        else:
            yield f"{first} {self.gain_of_resampler(first, best)}."
            if second:
                yield (
                    f"If you can, {REMEDIES[second]} instead: that does about as well "
                    f"({self.figure(second)}) with no new rows."
                )
        for name in advised:
            if not effect(self.case, name, self.metric):
                yield (
                    f"The gain of {name} has no + in the table, as it fails the corrected test "
                    f"({self.p_value(name)}). It passes the plain t-test "
                    f"(p = {self.case[name].metrics[self.metric].p_value:.3f}), which is enough "
                    "for a step that changes no row."
                )

    def gain_of_resampler(self, name: str, best: str = "") -> str:
        same_order = self.metric in OF_CHOICES and effect(self.case, name, "macro_ap") <= 0
        only_thresholds = "; average precision did not clearly rise, so only the thresholds moved"
        return self.change(name) + best + only_thresholds * same_order

    def without_clear_gain(self) -> tuple[str, list[str]]:
        if self.winner == BLIND:
            return NO_GAIN, [
                f"The features say something, but {self.best_score}, and it ignores them.",
                "So nothing is advised; try another classifier, or judge by another metric.",
            ]
        plain = self.signed_score(NONE)
        if self.signed_score(self.winner) - plain > SMALL_GAIN * abs(plain):
            return TOO_FEW_ROWS, [
                f"Too few rows to tell. {self.best_score}, against {self.figure(NONE)} for "
                f"{ORIGINAL}, but is not advised, as that lead may be chance "
                f"({self.p_value(self.winner)}).",
                self.evidence.sharper_test,
            ]
        if len(self.options) <= 1 + (BLIND in self.options):
            return NO_GAIN, [f"No resampler was compared, and {self.best_score}."]
        small = f", but that is hardly better than {ORIGINAL} ({self.figure(NONE)})"
        return NO_GAIN, [
            f"Nothing clearly helped: {self.best_score}{small * (self.winner != NONE)}.",
            "Use the data as it is.",
        ]

    def without_signal(self) -> tuple[str, list[str]]:
        auc = self.case[NONE].value("macro_auc")
        if auc >= PLAIN_SIGNAL:
            return TOO_FEW_ROWS, [
                "Too few rows to tell whether the features say anything: "
                f"the macro AUC of {auc:.3f} may be chance.",
                f"So nothing is advised, though {self.best_score}. Add rows.",
            ]
        return NO_SIGNAL, [
            "Nothing here learns from the features: their ranking of the rows is no clearly better "
            f"than chance (macro AUC {auc:.3f}).",
            f"Any lead then comes from guessing, so nothing is advised, though {self.best_score}.",
            "Look for better features, more rows or another classifier.",
        ]
