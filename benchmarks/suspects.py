"""`make suspects`: the share of planted errors among the first K cells, where K are planted."""

import warnings

import numpy as np
from joblib import Parallel, delayed

import mlbalance
from benchmarks.benefit import FOLDS, cell, logistic, out_of_fold, prepared
from benchmarks.markdown import header, row

GROUPS = {
    "Tuning sets": ["emotions", "birds", "medical", "genbase", "enron", "yeast", "scene", "bibtex"],
    "Held-out sets": ["cal500", "corel5k", "delicious"],
}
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


def found(name, plant):
    warnings.simplefilter("ignore")
    X, Y = prepared(name)
    given = plant(X, Y, np.random.default_rng(1))
    scores = out_of_fold(logistic, X, given, np.arange(len(Y)) % FOLDS)
    is_wrong = given != Y
    top = int(is_wrong.sum())
    shares = [is_wrong.ravel()[np.argsort(-abs(given - scores), axis=None)[:top]].mean()]
    for features, of_model in (None, scores), (X, None), (X, scores):
        cells = mlbalance.suspects(mlbalance.Dataset(features, given), of_model, top).cells
        shares.append(sum(is_wrong[each["row"], int(each["label"])] for each in cells) / top)
    return shares


if __name__ == "__main__":
    header("Dropped and added / confused", *RULES)
    for title, names in GROUPS.items():
        jobs = (
            delayed(found)(name, plant) for name in names for plant in (dropped_and_added, confused)
        )
        shares = np.reshape(Parallel(n_jobs=-1)(jobs), (len(names), 2, len(RULES)))
        for name, of_set in [*zip(names, shares, strict=True), (title, shares.mean(axis=0))]:
            row(name, *map(cell, of_set.T))
