"""`make reproduce`: our figures beside the two papers', as the tables of benchmarks/README.md.

python -m benchmarks.reproduce [smote] [mlenn]
"""

import sys

import numpy as np

import mlbalance
from benchmarks.markdown import header, row
from benchmarks.mulan import real
from benchmarks.weka import j48_command
from mlbalance.evaluation.significance import average_ranks, wilcoxon

STRATEGIES = {"none": "none"} | {s: f"smote:strategy={s},gap=row" for s in ("OG", "PG", "UG")}

# Macro-F for none, OG, PG and UG in Tables 2, 3, 4 and 6 of Giraldo-Forero et al.
# None marks a cell that the paper lacks or that is illegible in our copy.
SMOTE_PAPER = {
    "Emotions": {
        "mlknn": (0.621, 0.459, 0.536, 0.646),
        "tram": (0.640, 0.540, 0.579, 0.652),
        "mlloc": (0.450, 0.313, 0.424, None),
    },
    "Scene": {
        "mlknn": (0.742, 0.731, 0.738, 0.741),
        "tram": (0.746, 0.736, None, 0.740),
        "mlloc": (0.355, 0.339, 0.356, 0.350),
    },
    "Yeast": {
        "mlknn": (0.575, 0.505, None, 0.590),
        "tram": (0.598, 0.551, None, 0.601),
        "mlloc": (0.298, 0.153, None, 0.307),
    },
    "Enron": {
        "mlknn": (0.458, 0.283, 0.385, 0.533),
        "tram": (0.623, 0.491, 0.554, 0.633),
        "mlloc": (0.556, 0.425, 0.507, 0.572),
    },
}

# Average ranks of a rival and of MLeNN in Tables 3 and 4 of Charte et al.
MLENN_PAPER = {
    "none": {"accuracy": (1.778, 1.222), "macro_f": (1.556, 1.444), "micro_f": (1.778, 1.222)},
    "lprus": {"accuracy": (2.0, 1.0), "macro_f": (1.667, 1.333), "micro_f": (2.0, 1.0)},
}
TOO_COSTLY = {("corel5k", "clr")}  # 69,751 trees for each of 30 training sets


def with_labels(data, labels):
    return mlbalance.Dataset(data.X, data.Y[:, labels])


def smote_sets():
    """Each set as the paper describes it, and its scaling: only Emotions' units differ widely."""
    yield "Emotions", mlbalance.read(real("emotions")), "range"

    train, test = mlbalance.read(real("scene-train")), mlbalance.read(real("scene-test"))
    X, Y = np.vstack([train.X, test.X]), np.vstack([train.Y, test.Y])
    yield "Scene", mlbalance.Dataset(X, Y), "none"

    yield "Yeast", with_labels(mlbalance.read(real("yeast")), [0, 2, 3, 4, 5]), "none"

    enron = mlbalance.read(real("enron"))
    enron = with_labels(enron, np.flatnonzero(enron.Y.sum(axis=0) > 300))
    words = enron.X.toarray()
    left, strength, _ = np.linalg.svd(words - words.mean(axis=0), full_matrices=False)
    X = np.ascontiguousarray((left * strength)[:, :250])
    yield "Enron", mlbalance.Dataset(X, enron.Y), "none"


def smote():
    header("Set", "Classifier", *STRATEGIES, "Largest gap")
    for name, data, scale in smote_sets():
        for classifier, printed in SMOTE_PAPER[name].items():
            results = mlbalance.evaluate(
                data,
                methods=[*STRATEGIES.values()],
                classifiers=[classifier],
                scale=scale,
                repeats=3,
                group_duplicates=False,
                n_jobs=-1,
            )
            ours = [None if each.error else each.metrics["macro_f"].mean for each in results]
            pairs = list(zip(ours, printed, strict=True))
            gap = max(abs(mine - theirs) for mine, theirs in pairs if mine and theirs)
            row(name, classifier, *(f"{figure(a)} ({figure(b)})" for a, b in pairs), figure(gap))


def figure(value):
    return "-" if value is None else f"{value:.3f}"


def mlenn():
    mlenn_under({"J48": f"run:{j48_command()}"})
    mlenn_under({name: name for name in ("br", "clr", "rakel")})


def mlenn_under(classifiers):
    methods, metrics = ["none", "mlenn", "lprus"], ["accuracy", "macro_f", "micro_f"]
    as_published = {
        "methods": ["none", "mlenn:min_rows=0", "lprus:min_rows=0"],
        "group_duplicates": False,
        "baselines": False,
        "folds": 5,
        "repeats": 2,
    }
    header("Set", "Classifier", *(f"{metric}: {' / '.join(methods)}" for metric in metrics))
    scores = []
    for name in ("emotions", "yeast", "enron", "corel5k"):
        data = mlbalance.read(real(name))
        for classifier, spec in classifiers.items():
            if (name, classifier) in TOO_COSTLY:
                row(name, classifier, *["left out for its cost"] * len(metrics))
                continue
            results = mlbalance.evaluate(data, **as_published, classifiers=[spec], n_jobs=-1)
            scores.append([[each.metrics[metric].mean for each in results] for metric in metrics])
            row(name, classifier, *(" / ".join(map(figure, each)) for each in scores[-1]))

    header("Compared", "Metric", "Our average ranks", "The paper's", "Our Wilcoxon p")
    for rival, printed in MLENN_PAPER.items():
        for at, metric in enumerate(metrics):
            pair = np.array(scores)[:, at, [methods.index(rival), methods.index("mlenn")]]
            ranks = (
                "{:.2f} / {:.2f}".format(*each) for each in (average_ranks(pair), printed[metric])
            )
            row(f"{rival} / mlenn", metric, *ranks, figure(wilcoxon(*pair.T)))


if __name__ == "__main__":
    for paper in (smote, mlenn):
        if paper.__name__ in sys.argv or len(sys.argv) == 1:
            paper()
