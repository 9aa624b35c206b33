"""`make benefit`: what resampling gains three outside classifiers, for docs/measurements.md.

Nothing here comes from `mlbalance evaluate`, so a fault in that cannot flatter a method.
"""

import warnings
from itertools import product

import numpy as np
import scipy.sparse
from joblib import Parallel, delayed
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score
from sklearn.neighbors import NearestNeighbors

import mlbalance
from benchmarks.markdown import header, row
from benchmarks.mulan import real
from mlbalance.core.schema import Kind

GROUPS = {
    "Held-out sets": ["scene", "genbase", "corel5k", "bibtex", "delicious"],
    "Tuning sets": ["emotions", "yeast", "enron", "medical", "birds", "cal500"],
}
RESAMPLERS = {"smote": mlbalance.SMOTE, "mlsol": mlbalance.MLSOL, "mlmix": mlbalance.MLMix}
BASELINES = ["blind", "none", "thresholds"]
MOST_ROWS = 2500
FEWEST_POSITIVES = 3
FOLDS = 3
NEIGHBORS = 10


def prepared(name):
    """A sample of the set, with features from 0 to 1, and without the very rarest labels."""
    files = ["scene-train", "scene-test"] if name == "scene" else [name]
    parts = [mlbalance.read(real(each)) for each in files]
    X = scipy.sparse.vstack([scipy.sparse.csr_array(part.X) for part in parts], "csr")
    X = X[:, parts[0].kinds != Kind.PASSTHROUGH]  # as genbase's identifier is
    Y = np.vstack([part.Y for part in parts])
    sample = np.random.default_rng(0).permutation(len(Y))[:MOST_ROWS]
    rows = sample if len(Y) > MOST_ROWS else np.arange(len(Y))
    X, Y = X[rows].toarray(), Y[rows]
    X = X[:, X.min(axis=0) < X.max(axis=0)]
    X -= X.min(axis=0)
    return (X / X.max(axis=0)).astype(np.float32), Y[:, Y.sum(axis=0) >= FEWEST_POSITIVES]


def ml_knn(X, Y, test):
    """Bayes' rule on how many neighbours have the label, with Laplace smoothing."""
    index = NearestNeighbors(n_neighbors=NEIGHBORS, algorithm="brute").fit(X)
    own, votes = (Y[index.kneighbors(rows)[1]].sum(axis=1) for rows in (None, test))
    label = np.arange(Y.shape[1])
    table = np.ones((2, NEIGHBORS + 1, len(label)))
    np.add.at(table, (Y, own, label), 1)
    prior = np.array([(value == Y).sum(axis=0) + 1 for value in (0, 1)])
    joint = table / table.sum(axis=1, keepdims=True) * prior[:, None]
    return (joint[1] / joint.sum(axis=0))[votes, label]


def logistic(X, Y, test):
    if np.count_nonzero(X) < X.size / 5:
        X = scipy.sparse.csr_array(X)
    scores = np.tile(Y.mean(axis=0), (len(test), 1))
    for label in np.flatnonzero(np.ptp(Y, axis=0)):
        model = LogisticRegression(solver="liblinear", tol=0.01, intercept_scaling=5)
        model.fit(X, Y[:, label])
        scores[:, label] = scipy.special.expit(test @ model.coef_[0] + model.intercept_)
    return scores


def extra_trees(X, Y, test):
    forest = ExtraTreesRegressor(n_estimators=40, max_features="sqrt", random_state=0)
    return forest.fit(X, Y).predict(test)


CLASSIFIERS = {"ML-kNN": ml_knn, "Logistic regression": logistic, "Forest": extra_trees}


def out_of_fold(function, X, Y, fold):
    """Calls function(training X, training Y, test X), which gives a line for each test row."""
    lines = [function(X[fold != at], Y[fold != at], X[fold == at]) for at in range(FOLDS)]
    return np.concatenate(lines)[np.argsort(np.argsort(fold, kind="stable"))]


def plain_and_tuned(X, Y, test):
    """For each classifier: its scores, and how far they lie above thresholds from inner folds."""
    found = []
    for classify in CLASSIFIERS.values():
        inner = out_of_fold(classify, X, Y, np.arange(len(Y)) % FOLDS)
        scores = classify(X, Y, test)
        found.append([scores, scores - mlbalance.tune_thresholds(Y, inner).values])
    return np.transpose(found, (2, 0, 1, 3))


def blind(Y):
    """Every row gets the j commonest labels, with the j that is best in hindsight for each F."""
    counts = np.sort(Y.sum(axis=0))[::-1]
    micro = 2 * counts.cumsum() / (len(Y) * np.arange(1, len(counts) + 1) + counts.sum())
    return [np.mean(2 * counts / (len(Y) + counts)), micro.max(), Y.mean()]


def figures(Y, scores, predicted):
    f = [f1_score(Y, predicted, average=average) for average in ("macro", "micro")]
    return [*f, average_precision_score(Y, scores)]


def measure(name, method):
    """By method, a line of figures for each classifier. `None` stands for the baselines."""
    warnings.simplefilter("ignore")
    X, Y = prepared(name)
    fold = np.random.default_rng(0).permutation(len(Y)) % FOLDS
    if method is None:
        found = out_of_fold(plain_and_tuned, X, Y, fold).transpose(1, 2, 0, 3)
        return {
            "blind": [blind(Y)] * len(CLASSIFIERS),
            "none": [figures(Y, scores, scores > 0.5) for scores, _ in found],
            "thresholds": [figures(Y, scores, margins > 0) for scores, margins in found],
        }
    binary = np.flatnonzero(((X == 0) | (X == 1)).all(axis=0))
    resampler = RESAMPLERS[method](percentage=100, categorical_features=binary)

    def resampled(X, Y, test):
        X, Y = resampler.fit_resample(X, Y)
        return np.stack([classify(X, Y, test) for classify in CLASSIFIERS.values()], axis=1)

    found = out_of_fold(resampled, X, Y, fold).swapaxes(0, 1)
    return {method: [figures(Y, scores, scores > 0.5) for scores in found]}


def cell(values):
    return " / ".join(f"{value:.3f}".removeprefix("0") for value in values)


def show(results):
    """`results` is by set, and then as `measure` gives it."""
    for title, names in GROUPS.items():
        header(title, *CLASSIFIERS)
        for method in [*BASELINES, *RESAMPLERS]:
            row(method, *map(cell, np.mean([results[name][method] for name in names], axis=0)))
    compared = ["none", "thresholds", "mlmix"]
    header(f"Macro-F: {' / '.join(compared)}", "blind", *CLASSIFIERS)
    for name, found in results.items():
        macro_f = np.array([found[method] for method in compared])[:, :, 0]
        row(name, cell(found["blind"][0][:1]), *map(cell, macro_f.T))


def main():
    results = {name: {} for names in GROUPS.values() for name in names}
    jobs = list(product(results, [None, *RESAMPLERS]))
    done = Parallel(n_jobs=-1)(delayed(measure)(*job) for job in jobs)
    for (name, _), found in zip(jobs, done, strict=True):
        results[name] |= found
    show(results)


if __name__ == "__main__":
    main()
