"""`make duplicates`: how much duplicate rows flatter the scores on the real sets."""

import warnings

import numpy as np

import mlbalance
from benchmarks.markdown import header, row
from benchmarks.mulan import LARGE, SMALL, real

CLASSIFIERS = {"ML-kNN": "mlknn", "Ridge": "ridge"}


def scores(data, group_duplicates):
    options = {"methods": ["none"], "classifiers": CLASSIFIERS, "baselines": False}
    found = mlbalance.evaluate(
        data, **options, folds=5, repeats=3, group_duplicates=group_duplicates, n_jobs=-1
    )
    return [result.metrics["micro_f"].pooled for result in found]


def main():
    warnings.simplefilter("ignore")
    header("Set", "Rows", "Duplicate rows", "Conflicting groups", *CLASSIFIERS)
    for name in SMALL + LARGE[:2]:
        data = mlbalance.read(real(name))
        (found,) = mlbalance.audit(data).datasets
        if found["duplicate_rows"] > len(data) / 100:
            pairs = np.transpose([scores(data, grouped) for grouped in (False, True)])
            cells = (f"{plain:.3f} / {grouped:.3f}" for plain, grouped in pairs)
            row(name, found["rows"], found["duplicate_rows"], found["conflicting_groups"], *cells)


if __name__ == "__main__":
    main()
