"""`make suspects`: the share of errors among the first cells, beside cleanlab's rule.

The errors that people made are in the folder that MLBALANCE_RATERS names, as benchmarks/README.md
describes it. The planted ones are in Mulan's sets.
"""

import os
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import mlbalance
from benchmarks.benefit import FOLDS, cell, logistic, out_of_fold, prepared
from benchmarks.markdown import header, row

FIRST = 30  # cells, which is about what a person reads
PLANTED_IN = ["emotions", "birds", "medical", "genbase", "enron", "yeast", "scene", "bibtex"]
PLANTED_IN += ["cal500", "corel5k", "delicious"]
RULES = ["cleanlab's rule", "`suspects`, scores alone", "`suspects`, no model", "`suspects`, both"]
WRONG = 0.1  # of the labels


def dropped_and_added(X, Y, rng):
    """Half as many labels are added as are dropped."""
    given = Y * (rng.random(Y.shape) >= WRONG)
    for label, truth in enumerate(Y.T):
        added = min(rng.binomial(truth.sum(), WRONG / 2), (truth == 0).sum())
        given[rng.choice(np.flatnonzero(truth == 0), added, replace=False), label] = 1
    return given


def confused(X, Y, rng):
    """A label gives way to another: likelier a common one, and one whose rows look alike."""
    means = np.array([X[truth > 0].mean(axis=0) for truth in Y.T]) - X.mean(axis=0)
    appeal = np.corrcoef(means).clip(0.02) ** 2 * Y.sum(axis=0) ** 0.5
    given = Y.copy()
    for place, label in zip(*np.nonzero(Y * (rng.random(Y.shape) < WRONG)), strict=True):
        if len(free := np.flatnonzero(Y[place] + given[place] == 0)):
            other = rng.choice(free, p=appeal[label, free] / appeal[label, free].sum())
            given[place, [label, other]] = 0, 1
    return given


def hits_of_cleanlab(given, scores, is_wrong):
    """Whether each cell is wrong, from that which the scores agree with least."""
    return is_wrong.ravel()[np.argsort(-abs(given - scores), axis=None, kind="stable")]


def hits(is_wrong, data, scores=None, text=()):
    warnings.simplefilter("ignore")
    cells = mlbalance.suspects(data, scores, max(int(is_wrong.sum()), FIRST), text).cells
    return np.array([is_wrong[each["row"], int(each["label"])] for each in cells])


def scores_from_texts(texts, given):
    X = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2, sublinear_tf=True)
    X = X.fit_transform(texts)
    model = LogisticRegression(C=10, solver="liblinear", tol=0.01)
    settings = {"cv": StratifiedKFold(5, shuffle=True, random_state=0), "method": "predict_proba"}
    return np.array([cross_val_predict(model, X, y, **settings)[:, 1] for y in given.T]).T


def found_of_rater(folder):
    table, truth = (
        pd.read_csv(folder / name, keep_default_na=False) for name in ("given.csv", "truth.csv")
    )
    given = table[truth.columns].to_numpy()
    is_wrong = given != truth.to_numpy()
    if "text" in table:
        scores = scores_from_texts(table.text, given)
        ours = hits(is_wrong, mlbalance.Dataset(table[["text"]], given), text="text")
    else:
        scores = pd.read_csv(folder / "scores.csv").to_numpy()
        ours = hits(is_wrong, given, scores)
    return [
        [of_rule[:count].sum() / count for count in (is_wrong.sum(), FIRST)]
        for of_rule in (hits_of_cleanlab(given, scores, is_wrong), ours)
    ]


def found_of_planted(name, plant):
    X, Y = prepared(name)
    given = plant(X, Y, np.random.default_rng(1))
    scores = out_of_fold(logistic, X, given, np.arange(len(Y)) % FOLDS)
    is_wrong = given != Y
    of_rules = [hits_of_cleanlab(given, scores, is_wrong)] + [
        hits(is_wrong, mlbalance.Dataset(features, given), of_model)
        for features, of_model in [(None, scores), (X, None), (X, scores)]
    ]
    return [of_rule[: is_wrong.sum()].sum() / is_wrong.sum() for of_rule in of_rules]


def real():
    if "MLBALANCE_RATERS" not in os.environ:
        sys.exit("Set MLBALANCE_RATERS to a folder of raters' labels; see benchmarks/README.md.")
    folders = sorted(
        path.parent for path in Path(os.environ["MLBALANCE_RATERS"]).glob("*/truth.csv")
    )
    shares = Parallel(n_jobs=-1)(map(delayed(found_of_rater), folders))
    header(f"As many cells as errors / the first {FIRST}", RULES[0], "`suspects`")
    for folder, of_rater in zip(folders, shares, strict=True):
        row(folder.name, *map(cell, of_rater))
    row("Mean", *map(cell, np.mean(shares, axis=0)))


def planted():
    header("Dropped and added / confused", *RULES)
    plants = dropped_and_added, confused
    jobs = (delayed(found_of_planted)(name, plant) for name in PLANTED_IN for plant in plants)
    shares = np.reshape(Parallel(n_jobs=-1)(jobs), (len(PLANTED_IN), 2, len(RULES)))
    for name, of_set in [*zip(PLANTED_IN, shares, strict=True), ("Mean", shares.mean(axis=0))]:
        row(name, *map(cell, of_set.T))


if __name__ == "__main__":
    for name in sys.argv[1:] or ["real", "planted"]:
        {"real": real, "planted": planted}[name]()
