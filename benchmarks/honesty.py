"""`make honesty`: how often the verdict advises on noise, and how often it misses a real gain.

Beside it stands the plain t-test against no resampling, worked out from the same results.
"""

import sys
import warnings
from itertools import product

import numpy as np
from joblib import Parallel, delayed

import mlbalance
from benchmarks.markdown import header, row
from benchmarks.mulan import LARGE, SMALL, sample

CLASSIFIERS = ["mlknn", "tram", "ridge"]
RULES = ["The verdict", "Plain t-test"]
REMEDIES = {"thresholds", "weights"}
FOLDS = [3, 10]
LEVEL = 0.05


def macro_f(case):
    return {name: result.metrics["macro_f"] for name, result in case.items() if not result.error}


def advised(verdict, case):
    """Under each rule, the options that are advised."""
    scores = macro_f(case)
    none, _ = scores.pop("none"), scores.pop("blind")
    better = {name: score for name, score in scores.items() if score.pooled > none.pooled}
    return [set(verdict.advised), {n for n, s in better.items() if s.p_value < LEVEL}]


def cross_validated(data, folds, seed):
    found = mlbalance.evaluate(data, classifiers=CLASSIFIERS, folds=folds, random_state=seed)
    return list(map(advised, found.verdicts, found.cases().values()))


def on_noise(name, folds, seed):
    warnings.simplefilter("ignore")
    data = sample(name, 800)
    shuffled = data.labels[np.random.default_rng([folds, seed]).permutation(len(data))]
    return cross_validated(data.with_parts(labels=shuffled), folds, seed)


def noise():
    jobs = product(SMALL + LARGE, FOLDS, range(2))
    runs = [run for done in Parallel(-1)(delayed(on_noise)(*job) for job in jobs) for run in done]
    header("Shuffled labels", "Runs", *RULES)
    for title, left_out in [("A resampler is advised", REMEDIES), ("Anything is advised", set())]:
        row(title, len(runs), *np.sum([[bool(own - left_out) for own in run] for run in runs], 0))


def on_real_labels(name):
    """For each number of folds and classifier: the advice, and what the test part says."""
    warnings.simplefilter("ignore")
    data = sample(name, 2400)
    train, test = map(data.take, mlbalance.split(data, 0.5))
    outcomes = []
    for case in mlbalance.evaluate(train, classifiers=CLASSIFIERS, test=test).cases().values():
        scores = macro_f(case)
        none, blind = scores.pop("none"), scores.pop("blind")
        better = {name for name, score in scores.items() if score.pooled > none.pooled}
        clear = {
            n for n in better if scores[n].p_corrected < LEVEL and scores[n].pooled > blind.pooled
        }
        outcomes.append((better, clear))
    return {
        folds: list(zip(cross_validated(train, folds, 0), outcomes, strict=True)) for folds in FOLDS
    }


def gains():
    done = Parallel(-1)(map(delayed(on_real_labels), SMALL + LARGE))
    header("True labels", "Folds", "Cases", *RULES)
    for folds in FOLDS:
        runs = [run for found in done for run in found[folds]]
        for title, left_out in [("Any gain is missed", set()), ("A resampler's is", REMEDIES)]:
            confirmed = [advice for advice, (_, clear) in runs if clear - left_out]
            missed = [[not own - left_out for own in advice] for advice in confirmed]
            row(title, folds, len(confirmed), *np.sum(missed, axis=0))
        wrong = [[bool(own) and not own & better for own in advice] for advice, (better, _) in runs]
        row("Advice that gains nothing", folds, len(runs), *np.sum(wrong, axis=0))


if __name__ == "__main__":
    for section in (noise, gains):
        if section.__name__ in sys.argv or len(sys.argv) == 1:
            section()
