"""`make choosing`: every method through `mlbalance evaluate`, as the table of docs/choosing.md."""

import json
import shlex
import subprocess
import sys

from benchmarks.markdown import header, row
from benchmarks.mulan import real
from mlbalance.resamplers.catalog import RESAMPLERS

SETS = ["emotions", "yeast", "enron", "medical", "birds", "cal500"]
CLASSIFIERS = ["mlknn", "br:base=logistic"]
METHODS = [
    *(f"smote:strategy={strategy},percentage=100" for strategy in ("UG", "OG", "PG")),
    "smote:plan=even",
    *(name for name in RESAMPLERS if name != "smote"),
]


def marked(result, baseline, metric):
    score = result["metrics"][metric]
    clear = score["p_value"] is not None and score["p_value"] < 0.05
    mark = " +" if score["mean"] > baseline["metrics"][metric]["mean"] else " -"
    return f"{score['mean']:.3f}" + (mark if clear else "")


def main():
    command = ["mlbalance", "evaluate", *(str(real(name)) for name in SETS), "--folds=5", "--json"]
    command += [f"--classifier={each}" for each in CLASSIFIERS]
    command += [f"--method={each}" for each in METHODS]
    print(shlex.join(command), flush=True)
    report = json.loads(subprocess.check_output([sys.executable, "-m", *command]))
    results = {(r["dataset"], r["classifier"], r["method"]): r for r in report["results"]}

    scores = [f"{name} {metric}" for name in ("ML-kNN", "BR") for metric in ("macro-F", "micro-F")]
    header("Set", "Method", "Growth", "MeanIR", *scores)
    for name in SETS:
        path = str(real(name))
        for method in ["none", *METHODS]:
            first = results[path, CLASSIFIERS[0], method]
            if first["error"]:
                row(name, f"`{method}`", "cannot run", *[""] * 5)
                continue
            cells = [
                marked(results[path, each, method], results[path, each, "none"], metric)
                for each in CLASSIFIERS
                for metric in ("macro_f", "micro_f")
            ]
            row(name, f"`{method}`", f"{first['growth']:.2f}", f"{first['mean_ir']:.2f}", *cells)

    header("Method", "Average macro-F rank", "Wilcoxon p against none")
    ranks = [each for each in report["ranks"] if each["metric"] == "macro_f"]
    for each in sorted(ranks, key=lambda each: each["average_rank"]):
        p_value = "" if each["p_value"] is None else f"{each['p_value']:.3f}"
        row(f"`{each['method']}`", f"{each['average_rank']:.1f}", p_value)


if __name__ == "__main__":
    main()
