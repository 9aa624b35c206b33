"""What `evaluate` and `auto` cost, as whole processes on one core.

    python -m benchmarks.evaluating auto [SET...]      `auto` against the default `evaluate`
    python -m benchmarks.evaluating memory             on 30,000 labels
    python -m benchmarks.evaluating program            what we add to the runs of Weka's J48

But for the last, times are CPU seconds, which other work on the machine disturbs least.
"""

import os
import shlex
import subprocess
import sys
import time

from benchmarks.markdown import header, row
from benchmarks.mulan import SMALL
from benchmarks.speed import FOLDER, data
from benchmarks.weka import j48_command


def cost(command, name):
    """CPU seconds and peak megabytes."""
    words = [*command.split(), str(data(name).resolve()), "--jobs=1"]
    child = subprocess.Popen(
        [sys.executable, "-m", "mlbalance", *words],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"mlbalance {' '.join(words)} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def auto(*names):
    header("Set", "`evaluate`", "`auto`", "Ratio")
    for name in names or SMALL:
        plain, choosing = (cost(command, name)[0] for command in ("evaluate", "auto --dry-run"))
        row(name, f"{plain:.1f}", f"{choosing:.1f}", f"{choosing / plain:.2f}")


def memory():
    header("Command", "Seconds", "Peak MB")
    for command in ("evaluate", "auto --dry-run"):
        row(f"`{command}`", *(f"{figure:.0f}" for figure in cost(command, "extreme")))


def program():
    """The default methods and baselines on yeast, in three folds. bash times each run."""
    log = FOLDER / "runs.txt"
    log.unlink(missing_ok=True)
    timed = shlex.join(["bash", "-c", 'TIMEFORMAT=%R; { time "$@"; } 2>>"$0"', str(log)])
    words = ["evaluate", str(data("yeast")), "--folds=3", "--jobs=1", "--quiet"]
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "mlbalance", *words, f"--classifier=run:{timed} {j48_command()}"],
        check=True,
    )
    whole, runs = time.perf_counter() - start, list(map(float, log.read_text().split()))
    header("Runs", "Their seconds", "Ours", "We add")
    ours = whole - sum(runs)
    row(str(len(runs)), f"{sum(runs):.1f}", f"{ours:.1f}", f"{ours / sum(runs):.1%}")


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    {"auto": auto, "memory": memory, "program": program}[sys.argv[1]](*sys.argv[2:])
