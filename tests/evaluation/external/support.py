import csv
import shlex
import sys
from pathlib import Path

from tests.evaluation.external import centroids
from tests.support import cli

PYTHON = shlex.join([sys.executable, "-I", "-S"])  # which starts quickly
CENTROIDS = f"run:{PYTHON} {shlex.quote(centroids.__file__)} {{train}} {{test}}"
SMOTE = "smote:percentage=100"
# It starts a child, both ignore SIGTERM, and both hold a pipe open for as long as they live.
STUBBORN = (
    "import os, signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); "
    "pipe = open(argv[3], 'wb', 0); os.fork() or pipe.write(b'.'); time.sleep(1e6)"
)


def program(code, arguments="{train} {test}"):
    """A classifier from lines of Python, which find their arguments in `argv`."""
    return f"run:{PYTHON} -c {shlex.quote('from sys import *; ' + code)} {arguments}"


def index_of(folder):
    with Path(folder, "index.csv").open(newline="") as file:
        lines = list(csv.DictReader(file))
    return [line | {"scores": Path(line["train"]).with_suffix(".scores")} for line in lines]


def scored_experiment(*arguments, outdir="out"):
    """A folder that `split` wrote, with the centroids' scores. Gives the lines of its index."""
    ran = cli("split", *arguments, outdir)
    assert ran.status == 0, ran.err
    for line in index_of(outdir):
        text = centroids.scores(Path(outdir, line["train"]), Path(outdir, line["test"]))
        Path(outdir, line["scores"]).write_text(text)
    return index_of(outdir)


def by_method(report):
    return {each["method"]: each for each in [*report["results"], *report["baselines"]]}
