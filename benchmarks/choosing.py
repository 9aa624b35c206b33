"""`make choosing`: what helps ML-kNN, and `auto`'s nested test, for docs/measurements.md."""

from pathlib import Path

import numpy as np

import mlbalance
from benchmarks.markdown import header, row
from benchmarks.mulan import LARGE, SMALL, sample
from mlbalance.cli.reports.evaluation_plots import draw_ranks
from mlbalance.evaluation.baselines import BASELINES
from mlbalance.evaluation.significance import average_ranks
from mlbalance.evaluation.verdict import effect
from mlbalance.resamplers.registry import RESAMPLERS

MAIN = ["mlmix", "smote:percentage=100", "mlsol", "mlsmote", "lpros", "lprus"]
OTHERS = ["smote:plan=even", "smote:strategy=OG,percentage=100", "remedial+mlsmote"]
OTHERS += [name for name in RESAMPLERS if name not in (*MAIN, "smote")]
UNSEEN = ["scene-train", "genbase", *LARGE]  # mlmix's defaults were chosen on the others
METRICS = ["macro_f", "micro_f", "macro_ap"]


def means(evaluation, method, sets):
    cases = [case for (name, _), case in evaluation.cases().items() if name in sets]
    scores = [[case[method].value(metric) for metric in METRICS] for case in cases]
    return " / ".join(f"{mean:.3f}" for mean in np.mean(scores, axis=0))


def nested(evaluation):
    """`auto` chose within each training fold, so its scores are as honest as the others'."""
    cases = {name: case for (name, _), case in evaluation.cases().items()}
    shown = ["none", "blind", "auto", *MAIN[:2], "thresholds"]
    header("Set", *shown, "auto's growth")
    for name, case in cases.items():
        cells = [
            f"{case[each].value('macro_f'):.3f}{' +-'[effect(case, each, 'macro_f')]}"
            for each in shown
        ]
        row(name, *cells, f"{case['auto'].growth:.2f}")
    methods = [each for each in evaluation.friedman[0].average_ranks if each not in BASELINES]
    scores = [[case[each].value("macro_f") for each in methods] for case in cases.values()]
    header("Method", "Average macro-F rank")
    for rank, method in sorted(zip(average_ranks(np.array(scores)), methods, strict=True)):
        row(method, f"{rank:.2f}")


def results():
    sets = {name: sample(name, 2000 if name in LARGE else None) for name in SMALL + LARGE}
    return mlbalance.evaluate(sets, methods=["auto", *MAIN, *OTHERS], folds=5, n_jobs=-1)


def show(evaluation):
    Path("docs/choosing.png").write_bytes(draw_ranks("png", evaluation.friedman))
    header("Method", "All sets", "Unseen sets")
    for method in ["none", *BASELINES, "auto", *MAIN]:
        row(f"`{method}`", *(means(evaluation, method, sets) for sets in (SMALL + LARGE, UNSEEN)))
    nested(evaluation)


if __name__ == "__main__":
    show(results())
