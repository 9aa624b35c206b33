"""The tables of docs/measurements.md.

python -m benchmarks.thresholds [rules] [floors] [long_tail] [expected] [intervals]
"""

import sys
import warnings

import numpy as np
import scipy
from joblib import Parallel, delayed
from scipy.stats import norm
from sklearn.metrics import f1_score, precision_recall_curve

import mlbalance
from benchmarks.benefit import CLASSIFIERS, FOLDS, cell, logistic, out_of_fold, prepared
from benchmarks.markdown import header, row
from benchmarks.mulan import real
from mlbalance.containers.scores import read as read_scores
from mlbalance.scoring.pairing import Pairing
from mlbalance.scoring.reporter import Reporter
from mlbalance.scoring.thresholds import Goal

GROUPS = {
    "Held-out sets": ["scene", "corel5k", "bibtex", "delicious"],
    "Tuning sets": ["emotions", "birds", "medical", "yeast", "enron", "cal500", "genbase"],
}
SIMULATED_LABELS = 2000
LEAST_F = 0.1  # a label that no cut brings this far keeps the cut of 0.5
COVERED = ["macro_f", "micro_f", "macro_ap", "macro_auc", "ndcg_at_k"]


def best_cut(truth, scores):
    precision, recall, levels = precision_recall_curve(truth, scores)
    f = (2 * precision * recall / np.maximum(precision + recall, 1e-12))[:-1]
    best = len(f) - 1 - f[::-1].argmax()
    return levels[max(best - 1, 0) : best + 1].mean() if f[best] >= LEAST_F else 0.5


def lin_and_lin(Y, scores):
    """From the commonest label down, the best macro-F plus micro-F so far; a mean over folds."""
    thresholds, earlier_hits, earlier_sizes = np.zeros(Y.shape[1]), 0, 0
    for done, label in enumerate(np.argsort(-Y.sum(axis=0), kind="stable"), 1):
        best = []
        for fold in range(FOLDS):
            truth, own = Y[fold::FOLDS, label], scores[fold::FOLDS, label]
            levels, level_of = np.unique(-own, return_inverse=True)
            hits = np.append(0, np.bincount(level_of, truth).cumsum())
            sizes = np.maximum(np.append(0, np.bincount(level_of).cumsum()) + truth.sum(), 1)
            between = np.r_[-levels[0], -(levels[:-1] + levels[1:]) / 2, -levels[-1] - 1e-6]
            merit = hits / sizes / done + (earlier_hits + hits) / (earlier_sizes + sizes)
            best.append([values[merit.argmax()] for values in (between, hits, sizes)])
        chosen, hits, sizes = np.transpose(best)
        thresholds[label] = chosen.mean()
        earlier_hits, earlier_sizes = earlier_hits + hits.sum(), earlier_sizes + sizes.sum()
    return thresholds


RULES = {
    "0.5": lambda Y, scores, test: test > 0.5,
    "Each label's best": lambda Y, scores, test: test > list(map(best_cut, Y.T, scores.T)),
    "Lin and Lin": lambda Y, scores, test: test > lin_and_lin(Y, scores),
    "`thresholds`": lambda Y, scores, test: mlbalance.tune_thresholds(Y, scores).predict(test),
}


def judged(name, classify):
    """For each rule, macro-F and micro-F on test rows. It sees only the inner folds' scores."""
    warnings.simplefilter("ignore")
    X, Y = prepared(name)

    def decided(X, Y, test):
        inner = out_of_fold(classify, X, Y, np.arange(len(Y)) % FOLDS)
        scores = classify(X, Y, test)
        return np.stack([rule(Y, inner, scores) for rule in RULES.values()], axis=1)

    fold = np.random.default_rng(0).permutation(len(Y)) % FOLDS
    return [
        [f1_score(Y, chosen, average=average) for average in ("macro", "micro")]
        for chosen in out_of_fold(decided, X, Y, fold).swapaxes(0, 1)
    ]


def rules():
    for title, names in GROUPS.items():
        jobs = (
            delayed(judged)(name, classify) for name in names for classify in CLASSIFIERS.values()
        )
        found = np.reshape(Parallel(n_jobs=-1)(jobs), (len(names), len(CLASSIFIERS), len(RULES), 2))
        header(title, *CLASSIFIERS, "Mean")
        for rule, figures in zip(RULES, found.mean(axis=0).swapaxes(0, 1), strict=True):
            row(rule, *map(cell, figures), cell([figures.mean()]))


def true_figures(thresholds, share, distance):
    recall = norm.sf(thresholds - distance)
    chosen = share * recall + (1 - share) * norm.sf(thresholds)
    return np.divide(share * recall, chosen, np.ones_like(recall), where=chosen > 0), recall


def read_off_the_curve(truth, scores, kept):
    """The threshold that just meets a floor of 0.8 on the validation rows."""
    *curves, levels = precision_recall_curve(truth, scores)
    meets = levels[curves[kept][:-1] >= 0.8]
    return meets.min(initial=np.inf) if kept == 0 else meets.max()


def floors():
    header("Floor of 0.8", "Distance", "Positives", "Broken, off the curve", "Broken, ours", "Kept")
    for kept, keyword in enumerate(["min_precision", "min_recall"]):
        for distance, positives in [(3, 50), (3, 200), (3, 1000), (2, 200)]:
            rng, share = np.random.default_rng(0), 0.1
            Y = rng.random((round(positives / share), SIMULATED_LABELS)) < share
            scores = rng.normal(size=Y.shape) + distance * Y
            ours = mlbalance.tune_thresholds(Y, scores, **{keyword: 0.8}).values
            plain = np.array(
                [read_off_the_curve(*pair, kept) for pair in zip(Y.T, scores.T, strict=True)]
            )
            plain, ours, every = (
                true_figures(own, share, distance)
                for own in (plain, ours, np.linspace(-3, 7, 9999))
            )
            perfect = every[1 - kept][every[kept] >= 0.8].max()
            shares = (
                (plain[kept] < 0.8).mean(),
                (ours[kept] < 0.8).mean(),
                ours[1 - kept].mean() / perfect,
            )
            row(
                keyword.removeprefix("min_"), distance, positives, *(f"{own:.0%}" for own in shares)
            )


def simulated(rng, Y, shares, distance, group_size=1):
    """Calibrated probabilities. Half of the noise is shared within a group."""
    shared = rng.normal(size=(len(Y) // group_size, len(shares))).repeat(group_size, axis=0)
    noise = (shared + rng.normal(size=Y.shape)) / np.sqrt(2)
    return scipy.special.expit(
        distance * (noise + distance * (Y - 0.5)) + scipy.special.logit(shares)
    )


def long_tail():
    rng, shares = np.random.default_rng(0), np.geomspace(0.1, 0.002, 50)
    header("Distance", "`--floor-on`", "Precision, 5% to 95%", "Below 0.8", "Labels found")
    for distance in 2, 2.5, 3:
        new = rng.random((50_000, 50)) < shares
        new_scores = simulated(rng, new, shares, distance)
        for floor_on in "label", "all":
            precision, found = [], []
            for _ in range(200):
                Y = rng.random((1500, 50)) < shares
                scores = simulated(rng, Y, shares, distance)
                tuned = mlbalance.tune_thresholds(Y, scores, min_precision=0.8, floor_on=floor_on)
                chosen = new_scores >= tuned.values
                found.append((chosen & new).any(axis=0).sum())
                precision += [(chosen & new).sum() / chosen.sum()] if chosen.any() else []
            ends = " to ".join(f"{end:.2f}" for end in np.quantile(precision, [0.05, 0.95]))
            row(distance, floor_on, ends, f"{np.less(precision, 0.8).mean():.0%}", np.median(found))


def simulated_intervals(labels, distance, group_size, draws=500):
    """How often each metric's interval covers the truth, and how often equal models differ."""
    rng, shares = np.random.default_rng(0), np.geomspace(0.3, 0.01, labels)
    Y = rng.random((200_000, labels)) < shares
    truth = mlbalance.score(Y, simulated(rng, Y, shares, distance))
    covered, differ = [], []
    for _ in range(draws):
        Y = (rng.random((1000 // group_size, labels)) < shares).repeat(group_size, axis=0)
        models = {name: simulated(rng, Y, shares, distance, group_size) for name in "ab"}
        found = mlbalance.compare(Y, models, groups=np.arange(1000) // group_size)
        report, p_values = found.reports["a"], found.to_frame().set_index("metric").p_value
        of_labels, f = report.to_frame(), truth.to_frame().f
        covered.append(
            [report.intervals[m][0] <= truth.metrics[m] <= report.intervals[m][1] for m in COVERED]
            + [f.between(of_labels.f_low, of_labels.f_high)[of_labels.f.notna()].mean()]
        )
        differ.append(p_values["macro_f"] < 0.05)
    return [*np.mean(covered, axis=0), np.mean(differ)]


def intervals():
    cases = [(6, 2, 1), (20, 1, 1), (20, 2, 1), (20, 3, 1), (100, 2, 1), (20, 2, 4), (20, 2, 10)]
    header("Labels", "Distance", "Group", *COVERED, "A label's F", "Equal models differ")
    found = Parallel(n_jobs=-1)(delayed(simulated_intervals)(*case) for case in cases)
    for case, shares in zip(cases, found, strict=True):
        row(*case, *(f"{share:.0%}" for share in shares))


def expected():
    """On bibtex, with 159 labels: 2,500 rows to train on, 1,500 to tune on, and 3,395 to test."""
    data = mlbalance.read(real("bibtex"))
    header("Draw", "On the tuned rows", "Expected", "Test")
    for seed in range(5):
        order = np.random.default_rng(seed).permutation(len(data))
        train, rest = order[:2500], order[2500:]
        scores = logistic(data.X[train].toarray(), data.Y[train], data.X[rest].toarray())
        tuning, test = (
            (data.Y[rest][part], scores[part]) for part in (slice(1500), slice(1500, None))
        )
        thresholds = mlbalance.tune_thresholds(*tuning)
        paired = Pairing().pair(mlbalance.Dataset(None, tuning[0]), read_scores(tuning[1]))
        reports = [
            mlbalance.score(*tuning, thresholds),
            Reporter(paired.scored).expected(Goal()),
            mlbalance.score(*test, thresholds),
        ]
        row(seed, *(cell([report.metrics["macro_f"]]) for report in reports))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for section in (floors, long_tail, expected, intervals, rules):
        if section.__name__ in sys.argv or len(sys.argv) == 1:
            section()
