"""What `evaluate` and `auto` cost, as whole processes on one core.

    python -m benchmarks.evaluating release CHECKOUT   side by side with another checkout
    python -m benchmarks.evaluating auto [SET...]      `auto` against the default `evaluate`
    python -m benchmarks.evaluating memory             on 30,000 labels

Times are CPU seconds, which other work on the machine disturbs least.
"""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks.markdown import header, row
from benchmarks.mulan import SMALL
from benchmarks.speed import FOLDER, RUNS, data

METHODS = ["smote:strategy=UG,percentage=100", "mlenn", "lprus"]  # the defaults of 0.2.0
RELEASE_RUNS = {
    " --method=".join(["evaluate", *METHODS]): ["bibtex", "enron", "yeast"],
    "auto --dry-run": ["enron", "yeast"],
}


def cost(command, name, checkout="."):
    """CPU seconds, peak megabytes, and the report."""
    words = [*command.split(), str(data(name).resolve()), "--jobs=1", "--json"]
    child = subprocess.Popen(
        [sys.executable, "-m", "mlbalance", *words],
        cwd=checkout,
        env=os.environ | {"PYTHONPATH": str(Path(checkout).resolve())},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    report = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"mlbalance {' '.join(words)} failed in {checkout}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, report


def scores(report):
    """Each method's macro-F in each fold."""
    found = json.loads(report)
    results = found.get("evaluation", found)["results"]
    return {result["method"]: result["metrics"]["macro_f"]["folds"] for result in results}


def release(checkout):
    header("Command", "Set", "That checkout", "This one", "Faster by", "Same scores")
    for command, names in RELEASE_RUNS.items():
        for name in names:
            turns = [[cost(command, name, own) for own in (checkout, ".")] for _ in range(RUNS)]
            old, new = (statistics.median(turn[side][0] for turn in turns) for side in (0, 1))
            ratio = statistics.median(there[0] / here[0] for there, here in turns)
            same = "yes" if scores(turns[0][0][2]) == scores(turns[0][1][2]) else "no"
            row(
                f"`{command.split()[0]}`",
                name,
                f"{old:.1f}",
                f"{new:.1f}",
                f"{ratio:.2f}",
                same,
            )


def auto(*names):
    header("Set", "`evaluate`", "`auto`", "Ratio")
    for name in names or SMALL:
        plain, choosing = (cost(command, name)[0] for command in ("evaluate", "auto --dry-run"))
        row(name, f"{plain:.1f}", f"{choosing:.1f}", f"{choosing / plain:.2f}")


def memory():
    header("Command", "Seconds", "Peak MB")
    for command in ("evaluate", "auto --dry-run"):
        row(f"`{command}`", *(f"{figure:.0f}" for figure in cost(command, "extreme")[:2]))


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    {"release": release, "auto": auto, "memory": memory}[sys.argv[1]](*sys.argv[2:])
