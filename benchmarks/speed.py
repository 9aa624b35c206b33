"""`make bench`: whole processes beside their baselines, as the tables of benchmarks/README.md.

    python -m benchmarks.speed [SECTION...]

This process imports nothing large, as a child's peak memory starts from its parent's.
"""

import compileall
import functools
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.markdown import header, row
from benchmarks.mulan import real

FOLDER = Path("build/bench")
OUT = FOLDER / "out.arff"
LOG = FOLDER / "log.txt"  # what the last process printed
RUNS = int(os.environ.get("RUNS", 5))
SYNTHETIC = ("dense", "tenth", "threefold", "tenfold", "million", "wide", "extreme")
EVERY_RESAMPLER = [
    *(f"smote --strategy {strategy} --percentage 1000" for strategy in ("UG", "OG")),
    "smote --plan even",
    *("mlmix", "mlsmote", "mlsol", "mlros", "lpros"),
    *("mlenn", "mltl", "mlul", "mlrus", "lprus", "remedial"),
]
PARTS = {"our_search": "the search", "even_plan": "the even plan", "writer": "the writer"}


class Run(NamedTuple):
    seconds: float
    megabytes: float
    cpu_seconds: float


@functools.cache
def data(name):
    if name not in SYNTHETIC:
        return real(name)
    path = FOLDER / f"{name}.arff"
    if not path.exists():
        subprocess.run([sys.executable, "-m", "benchmarks.workloads", name], check=True)
    return path


def title(command):
    return f"{PARTS[command]} alone" if command in PARTS else f"`{command}`"


def ours(command, name):
    if command in PARTS:
        return probe(command, data(name))
    writes = (
        command.split()[0] not in ("stats", "suspects", "evaluate") and "--dry-run" not in command
    )
    return ["mlbalance", *command.split(), data(name), *([OUT] if writes else [])]


def allowed_megabytes(*inputs):
    return 250 + 4 * sum(path.stat().st_size for path in inputs) / 1e6


def probe(*arguments):
    return ["benchmarks.probes", *arguments]


def run(command, cap=None):
    """`cap` limits the process's address space, in bytes."""
    limit = cap and functools.partial(resource.setrlimit, resource.RLIMIT_AS, (cap, cap))
    OUT.unlink(missing_ok=True)
    with LOG.open("w") as file:
        start = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, "-m", *map(str, command)], stdout=file, stderr=file, preexec_fn=limit
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
    printed = LOG.read_text()
    if status:
        sys.exit(f"{command} failed:\n{printed}")
    if command[0] == "benchmarks.probes" and printed:
        seconds = float(printed)
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Run(seconds, megabytes, usage.ru_utime + usage.ru_stime)


def side_by_side(*commands):
    """Each command's median time and greatest peak. They take turns, to share any disturbance."""
    rounds = [[run(command) for command in commands] for _ in range(RUNS)]
    return [
        Run(statistics.median(seconds), max(megabytes), statistics.median(cpu_seconds))
        for runs in zip(*rounds, strict=True)
        for seconds, megabytes, cpu_seconds in [zip(*runs, strict=True)]
    ]


def hold(what, found, most):
    """A figure over its limit is reported beside the table, so that the table can be copied."""
    if found > most:
        print(f"OVER ITS LIMIT: {what}: {found:.3g}, against {most:.3g}", file=sys.stderr)


def speed():
    dense, bibtex = data("dense"), data("bibtex")
    copy = "liac-arff load and dump", probe("liac_copy", dense, OUT)
    pipeline = "liac-arff load, scikit-learn neighbours, dump"
    search = "scikit-learn's brute search alone", probe("sklearn_search", bibtex)
    # The last figure is the most that our time may be, as a share of the baseline's.
    comparisons = [
        ("stats", "dense", "liac-arff load", probe("liac_load", dense), 1 / 5),
        ("lprus", "dense", *copy, 1 / 8),
        ("smote --percentage 100", "dense", *copy, 1 / 4),
        ("mlenn", "dense", pipeline, probe("liac_sklearn_dense", dense, 120, OUT), 1 / 3),
        ("mlenn", "bibtex", pipeline, probe("liac_sklearn_sparse", bibtex, 1836, OUT), 1 / 3),
        ("our_search", "dense", "float32 products", probe("products", dense), 1.2),
        ("stats", "emotions", "importing the libraries", probe("imports"), 1.3),
        ("mlsol", "bibtex", *search, 1 / 2),
        ("mlsmote", "bibtex", *search, 1 / 2),
        ("even_plan", "corel5k", "`mlenn`", ours("mlenn", "corel5k"), 1),
        ("smote --plan even --dry-run", "corel5k", "`mlenn`", ours("mlenn", "corel5k"), 1),
        ("mlmix", "dense", "`mlenn`", ours("mlenn", "dense"), 5),
    ]
    header("Run", "Seconds", "Baseline", "Seconds", "Ratio")
    for command, name, baseline, baseline_command, most in comparisons:
        runs = side_by_side(ours(command, name), baseline_command)
        mine, theirs = (each.seconds for each in runs)
        ratio = f"{theirs / mine:.1f}x faster" if most < 1 else f"{mine / theirs:.2f}x its time"
        name = f"{title(command)}, {name}"
        row(name, f"{mine:.2f}", baseline, f"{theirs:.2f}", ratio)
        hold(f"time of {name}", mine / theirs, most)


def memory():
    header("Run", "Seconds", "Peak MB", "Allowed MB")
    for name, commands in {
        "dense": [
            "stats",
            "smote --percentage 100",
            "smote --plan even",
            "mlmix",
            "suspects",
            "mlenn",
            "mlsol",
        ],
        "bibtex": ["mlenn", "mlsol"],
        "corel5k": ["smote"],
        "delicious": [
            "smote --plan even",
            "smote",
            "mlmix",
            "suspects",
            "mlsmote",
            "mlsol",
            "remedial",
        ],
        "wide": ["stats", "smote --percentage 100", "mlmix", "suspects", "mlenn", "mlsol"],
        "extreme": ["stats", "stats --json", *EVERY_RESAMPLER],
    }.items():
        for command in commands:
            seconds, peak, _ = run(ours(command, name))
            allowed = allowed_megabytes(data(name))
            hold(f"memory of `{command}`, {name}", peak, allowed)
            row(f"`{command}`, {name}", f"{seconds:.2f}", f"{peak:.0f}", f"{allowed:.0f}")


def growth():
    header("Run", "Rows", "Seconds", "Growth")
    for command in ("stats", "lprus", "writer"):
        commands = [ours(command, name) for name in ("dense", "tenfold")]
        few, many = (each.seconds for each in side_by_side(*commands))
        row(title(command), "43,907 to 439,070", f"{few:.2f} to {many:.2f}", f"{many / few:.1f}x")
        hold(f"growth of {title(command)}", many / few, 12)


def as_csv(name):
    """The rows of a dense workload as they stand, below a header. Its XML serves both files."""
    path = FOLDER / f"{name}.csv"
    if not path.exists():
        with data(name).open() as arff, path.open("w") as csv:
            head = iter(arff.readline, "@data\n")
            print(*(line.split()[1] for line in head if "@attribute" in line), sep=",", file=csv)
            shutil.copyfileobj(arff, csv)
    return path


def tables():
    out, smote = FOLDER / "out.csv", ["mlbalance", "smote", "--percentage", 100]
    dense, tenfold = as_csv("dense"), as_csv("tenfold")
    mine, theirs = side_by_side([*smote, dense, out], probe("pandas_copy", dense, out))
    hold("time of `smote` on CSV", mine.seconds / theirs.seconds, 1 / 2)
    header("Run", "Rows", "Seconds", "Peak MB", "Allowed MB")
    row("pandas load and save", "43,907", f"{theirs.seconds:.2f}", f"{theirs.megabytes:.0f}", "")
    for name, command, target in [
        ("`smote --percentage 100`", smote, [out]),
        ("`mlros`", ["mlbalance", "mlros"], [out]),
        ("`stats`", ["mlbalance", "stats"], []),
    ]:
        runs = side_by_side(*([*command, path, *target] for path in (dense, tenfold)))
        hold(f"growth of {name} on CSV", runs[1].seconds / runs[0].seconds, 12)
        for path, rows, each in zip((dense, tenfold), ("43,907", "439,070"), runs, strict=True):
            allowed = allowed_megabytes(path)
            hold(f"memory of {name} on CSV", each.megabytes, allowed)
            row(name, rows, f"{each.seconds:.2f}", f"{each.megabytes:.0f}", f"{allowed:.0f}")
    out.unlink()


def table_memory():
    """Each kind of command on a CSV file of numbers, and on JSON Lines of short texts."""
    header("Run", "Seconds", "Peak MB", "Allowed MB")
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        numbers, texts = Path(folder, "numbers.csv"), Path(folder, "texts.jsonl")
        run(probe("write_numbers", numbers))
        run(probe("write_short_texts", texts))
        for path in numbers, texts:
            out, parts = Path(folder, f"out{path.suffix}"), Path(folder, path.stem)
            commands = {
                "stats": [],
                "audit": [],
                "mlros": [out],
                "convert": [Path(folder, "o.parquet")],
            }
            commands |= {"split": [parts], f"split --extend={parts}": [parts]}
            commands |= {"suspects": [], "smote --percentage 100": [out]} if path == numbers else {}
            options = ["--label-count=-10"] if path == numbers else []
            for command, outputs in commands.items():
                seconds, peak, _ = run(["mlbalance", *command.split(), *options, path, *outputs])
                allowed, name = allowed_megabytes(path), command.partition("=")[0]
                hold(f"memory of `{name}`, {path.name}", peak, allowed)
                row(f"`{name}`, {path.name}", f"{seconds:.1f}", f"{peak:.0f}", f"{allowed:.0f}")


def many_columns():
    header("500 rows of 20,000", "`stats`", "Arrow's `read_csv`", "Peak MB", "Allowed MB")
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        for kind in "measurements", "counts":
            run(probe("write_many_columns", path := Path(folder, "wide.csv"), kind))
            commands = ["mlbalance", "stats", "--label-count=-5", path], probe("arrow_read", path)
            mine, theirs = side_by_side(*commands)
            hold(f"time of `stats` on 20,000 {kind}", mine.seconds / theirs.seconds, 2)
            allowed = allowed_megabytes(path)
            hold(f"memory of `stats` on 20,000 {kind}", mine.megabytes, allowed)
            seconds = (f"{each.seconds:.1f}" for each in (mine, theirs))
            row(kind, *seconds, f"{mine.megabytes:.0f}", f"{allowed:.0f}")


def parquet():
    """It needs 12 GB of disk while it runs, and as much memory to make the file."""
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        source, out = Path(folder, "embeddings.parquet"), Path(folder, "out.parquet")
        run(probe("write_embeddings", source))
        header(f"Run on {source.stat().st_size / 1e9:.1f} GB", "CPU seconds", "Peak MB")
        for command in ("stats", "weights", "lpros", "mlros", "lprus", "mlrus", "split"):
            target = {"stats": [], "split": [folder]}.get(command, [out])
            _, peak, seconds = run(["mlbalance", command, source, *target], cap=10**9)
            row(f"`{command}`", f"{seconds:.0f}", f"{peak:.0f}")
            out.unlink(missing_ok=True)


def thresholds():
    runs = {
        ("`precision_recall_curve` for each label", 100_000): "sklearn_curves",
        ("`tune_thresholds`", 100_000): "our_thresholds",
        ("`tune_thresholds`", 1_000_000): "our_thresholds",
        ("`score`, with its intervals", 100_000): "our_score",
    }
    theirs, few, many, scoring = found = side_by_side(
        *(probe(name, rows) for (_, rows), name in runs.items())
    )
    hold("time of tuning", few.seconds / theirs.seconds, 1 / 2)
    hold("time of scoring", scoring.seconds / theirs.seconds, 1)
    hold("growth of tuning", many.seconds / few.seconds, 12)
    header("Run", "Rows", "Seconds", "Peak MB", "Allowed MB")
    for (name, rows), each in zip(runs, found, strict=True):
        allowed = 250 + 2 * rows * 500 * 4 / 1e6
        hold(f"memory of {name}", each.megabytes, allowed)
        row(name, f"{rows:,}", f"{each.seconds:.2f}", f"{each.megabytes:.0f}", f"{allowed:.0f}")


def score_files():
    truth, scores, tuned = (FOLDER / name for name in ("truth.csv", "scores.csv", "tuned.json"))
    header("Command", "Labels", "Seconds", "Peak MB", "Target MB")
    for labels in (6, 20, 100):
        run(probe("write_scores", truth, scores, labels))
        both = ["--label-columns=label*", truth, scores]
        for command, arguments, files in [
            ("thresholds", [*both, tuned], [truth, scores]),
            ("score", both, [truth, scores]),
            ("predict", ["--thresholds", tuned, scores, "--to=csv", OUT], [scores]),
        ]:
            seconds, peak, _ = run(["mlbalance", command, *arguments])
            allowed = allowed_megabytes(*files)
            hold(f"memory of {command} on {labels} labels", peak, allowed)
            row(f"`{command}`", str(labels), f"{seconds:.1f}", f"{peak:.0f}", f"{allowed:.0f}")


def text():
    """The peak is that of the largest process, and there is one for each core and a parent."""
    header("Texts", "Seconds", "Peak MB")
    for rows in (2400, 25_000, 100_000):
        run(probe("write_texts", path := FOLDER / "texts.csv", rows))
        seconds, peak, _ = run(
            ["mlbalance", "evaluate", path, "--tags=tags", "--text=text", "--folds=3"]
        )
        hold(f"memory on {rows} texts", peak, 2000)
        row(f"{rows:,}", f"{seconds:.0f}", f"{peak:.0f}")


def audit():
    header("File", "`audit`, seconds", "`stats`, seconds", "Ratio")
    for name, path in {"ARFF": data("tenfold"), "CSV": as_csv("tenfold")}.items():
        mine, plain = side_by_side(
            *(["mlbalance", command, path] for command in ("audit", "stats"))
        )
        hold(f"time of `audit` on {name}", mine.seconds / plain.seconds, 2)
        row(
            name,
            f"{mine.seconds:.1f}",
            f"{plain.seconds:.1f}",
            f"{mine.seconds / plain.seconds:.2f}",
        )


def coco():
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        run(probe("write_coco", path := Path(folder, "boxes.json")))
        commands = (
            ["mlbalance", "split", "--format=coco", path, folder],
            probe("json_copy", path, OUT),
        )
        mine, theirs = found = side_by_side(*commands)
        hold("time of `split` on COCO", mine.seconds / theirs.seconds, 2)
        hold("memory of `split` on COCO", mine.megabytes, allowed_megabytes(path))
        header(f"On {path.stat().st_size / 1e6:.0f} MB", "Seconds", "Peak MB")
        for name, each in zip(["`split`", "`json.loads` and `json.dumps`"], found, strict=True):
            row(name, f"{each.seconds:.1f}", f"{each.megabytes:.0f}")


def experiment():
    """Two repeats of five folds, beside the thirty commands that would resample its sets."""
    methods = {"smote:percentage=100": "smote --percentage 100", "mlenn": "mlenn", "lprus": "lprus"}
    command = ["mlbalance", "split", real("yeast"), "--folds=5"]
    command += [f"--method={spec}" for spec in methods]
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        few, many = (run([*command, f"--repeats={n}", Path(folder, str(n))]) for n in (2, 10))
        loop = [
            run(["mlbalance", *words.split(), train, OUT])
            for train in Path(folder, "2").glob("*/yeast-train.arff")
            for words in methods.values()
        ]
    seconds = sum(each.seconds for each in loop)
    hold("time of an experiment", few.seconds / seconds, 1 / 5)
    hold("growth of an experiment's memory", many.megabytes / few.megabytes, 1.1)
    header("Run", "Seconds", "Peak MB")
    row("thirty commands", f"{seconds:.1f}", f"{max(each.megabytes for each in loop):.0f}")
    for name, each in {"`split`, 2 repeats": few, "`split`, 10 repeats": many}.items():
        row(name, f"{each.seconds:.1f}", f"{each.megabytes:.0f}")


def split():
    subprocess.run([sys.executable, "-m", "benchmarks.splitting"], check=True)


if __name__ == "__main__":
    compileall.compile_dir("mlbalance", quiet=1)  # as installing it would
    FOLDER.mkdir(parents=True, exist_ok=True)
    sections = speed, memory, growth, tables, table_memory, many_columns, parquet, split, experiment
    for section in (*sections, thresholds, score_files, text, audit, coco):
        if section.__name__ in sys.argv or len(sys.argv) == 1:
            section()
    OUT.unlink(missing_ok=True)
