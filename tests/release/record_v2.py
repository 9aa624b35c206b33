"""The questions for what commit 015a25b added. Run on a checkout of it, this records the answers.

    cd CHECKOUT && python PATH/TO/record_v2.py

It imports only public names, and reads what was written with pyarrow or as plain text.
"""

import contextlib
import gzip
import json
import pickle
import shutil
import subprocess
import sys
import tempfile
import warnings
from dataclasses import asdict, is_dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

if __package__:
    from tests.release.record import HERE, RESAMPLERS, digest, interface, total
else:
    from record import HERE, RESAMPLERS, digest, interface, total

STORED = HERE / "stored_v2"
TABLES = ["csv", "tsv", "json", "jsonl", "parquet"]
# These make the stored files. The first of them are the inputs of all the questions.
STORING = [
    *(f"convert --tags topics reviews.csv reviews.{suffix}" for suffix in TABLES[1:]),
    "convert --tags topics reviews.csv reviews-arff.arff",
    "convert ../stored/tickets.arff tickets.svm",
    "convert ../stored/photos.arff photos.parquet",
    "mlmix --percentage 10 --tags topics reviews.csv mixed.csv.gz",
    "weights reviews.jsonl weighted.jsonl.gz",
    "weights ../stored/photos.arff weighted-arff.arff.gz",
    "split --group days --assignments parts.csv reviews.parquet parts",
]
FOR_EACH_TABLE = [
    "smote --percentage 50 {input} {output} --provenance rows.csv",
    "mlmix --percentage 30 {input} {output} --provenance rows.csv",
    "mlenn {input} {output} --provenance rows.csv",
    "remedial {input} {output}",
    "weights --power 1 {input} {output}",
    "convert --drop-label value {input} {output}",
    "split --group days {input} parts --assignments rows.csv",
]
COMMANDS = [
    *(
        each.format(input=f"--tags topics reviews.{suffix}", output=f"out.{suffix}")
        for suffix in TABLES
        for each in FOR_EACH_TABLE
    ),
    *(f"mlsol --tags topics reviews.csv out.{suffix}" for suffix in [*TABLES[1:], "arff"]),
    *(f"mlsol photos.arff out.{suffix}" for suffix in TABLES),
    "mlsmote tickets.svm out.svm --provenance rows.csv",
    "split tickets.svm parts --folds 3 --assignments rows.csv",
    "convert tickets.svm out.jsonl",
    "mlsmote photos.parquet out.parquet --provenance rows.csv",
    "mlmix photos.arff out.arff --provenance rows.csv",
    "mlmix --teacher none --percentage 40 --seed 2 photos.arff out.arff --provenance rows.csv",
    "mlmix --ignore camera photos.arff out.arff --provenance rows.csv",
    "mlmix tickets.arff out.arff --provenance rows.csv",
    "mlros --target snow=60 photos.arff out.arff --provenance rows.csv",
    "smote --target snow=60 photos.arff out.arff --provenance rows.csv",
    "weights photos.arff out.arff",
    "split --group camera --folds 3 photos.arff parts --assignments rows.csv",
    "split --stratify pairs --folds 4 --seed 3 tickets.arff parts --assignments rows.csv",
    "split --cover --folds 12 --group days reviews.jsonl parts --assignments rows.csv",
    "split --validation-size 0.1 --test-size 50 reviews.jsonl parts --assignments rows.csv",
    "stats --require mean_ir<=100 photos.arff photos.parquet",
]
# Advice may improve, so only the keys of these reports are held, and the methods' own scores.
ADVICE = [
    "evaluate --folds 3 --jobs 1 --group days --method remedial+mlros reviews.jsonl",
    "evaluate --jobs 1 --method mlros parts/reviews-train.parquet "
    "--test parts/reviews-test.parquet",
    "evaluate --folds 2 --jobs 1 --method lpros --method mlros photos.arff tickets.arff",
    "auto --folds 3 --jobs 1 --dry-run photos.arff",
]


def contents(path):
    """A digest of a file's values. How a converter spells a number is free to change."""
    if path.suffix == ".parquet":
        table = pq.read_table(path)
        return digest([str(field.type) for field in table.schema], table.to_pylist())
    lines = path.read_text("utf-8").splitlines()
    if path.suffix in (".json", ".jsonl"):
        return digest(json.loads("".join(lines) if lines[0] == "[" else f"[{','.join(lines)}]"))
    if path.suffix == ".arff":
        return digest([list(map(_value, line.split(","))) for line in lines if line[:1] != "%"])
    return digest(lines)


def _value(text):
    try:
        return float(text)
    except ValueError:
        return text


def report_in_a_copy(run, command):
    """Run it in an empty folder. Returns its report, and the files that it wrote."""
    shutil.copytree(STORED, ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns("parts.csv"))
    for name in ["photos.arff", "photos.xml", "tickets.arff", "tickets.xml"]:
        shutil.copy(HERE / "stored" / name, name)
    if command.startswith("split"):
        shutil.rmtree("parts")
    before = set(Path().rglob("*.*"))
    report = json.loads(run([*command.split(), "--json"]))
    return report, sorted(set(Path().rglob("*.*")) - before)


def command_answer(run, command):
    report, written = report_in_a_copy(run, command)
    # A part of a LIBSVM file may spell a zero to keep its width; rows.csv says which rows it has.
    held = [path for path in written if (path.parent.name, path.suffix) != ("parts", ".svm")]
    return {"report": report, "files": {path.as_posix(): contents(path) for path in held}}


def advice_answer(run, command):
    report, _ = report_in_a_copy(run, command)
    results = report.get("results", [])
    return {
        "keys": dict.fromkeys(sorted(key_paths(report)), True),
        "means": [{name: each["mean"] for name, each in r["metrics"].items()} for r in results],
    }


def key_paths(value, path=""):
    if isinstance(value, list):
        return {found for item in value for found in key_paths(item, path)}
    if not isinstance(value, dict) or path in ("/notices", "/new_rows", "/teacher"):
        return {path}
    return {path}.union(*(key_paths(item, f"{path}/{key}") for key, item in value.items()))


def frame():
    """A caller's table, in which ids and texts are features, and its tags."""
    table = pd.read_csv(STORED / "reviews.csv")
    table["when"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(table.days, "D")
    table["liked"] = table.stars > 3
    table["grade"] = pd.Categorical(table.stars * 3)
    table["code"] = [["1.10", "1.1", " x", "x", "", None][row % 6] for row in range(len(table))]
    table["vector"] = [[row % 7 / 2, row % 3 / 4] for row in range(len(table))]
    tags = [each.split("|") if each else [] for each in table.pop("topics").fillna("")]
    return table, tags


def long_tail():
    """Tags so rare that `cover` has many gaps to close, and enough rows for it to sample them."""
    rng = np.random.default_rng(0)
    return [set(row) for row in (1500 ** rng.random((6000, 3))).astype(int).tolist()]


def python_answer():
    import mlbalance

    X, Y = frame()
    data = mlbalance.Dataset(X, Y)
    weights, tail = mlbalance.weights(Y, power=1), long_tail()
    answer = {
        "frame": [data.feature_names, data.categorical_features, digest(data.X.tolist())],
        "weights": [digest(weights.rows.round(9).tolist()), weights.labels, weights.label_names],
        "MLkNN": total(mlbalance.MLkNN().fit(X[:300], Y[:300]).predict_proba(X[300:])),
    }
    for suffix in TABLES:
        read = mlbalance.read(STORED / f"reviews.{suffix}", tags="topics")
        answer[suffix] = [read.feature_names, digest(read.X.tolist(), read.Y.tolist())]
    for name in ["SMOTE", "MLSMOTE", "MLMix", "MLeNN"]:
        resampler = getattr(mlbalance, name)()
        new_X, new_Y = resampler.fit_resample(X, Y)
        answer[name] = digest(new_X.to_csv(), new_Y, resampler.provenance_.partner.tolist())
    splits = {
        "groups": mlbalance.split(Y, 0.2, validation_size=0.1, groups=X.days),
        "cover": mlbalance.split(tail, 0.1, validation_size=0.1, cover=True, random_state=1),
        "cover with groups and pairs": mlbalance.split(
            tail, groups=np.arange(len(tail)) // 3, stratify="pairs", cover=True
        ),
        "folds": [test for _, test in mlbalance.MultiLabelKFold(3, stratify="pairs").split(X, Y)],
    }
    answer |= {name: digest([part.tolist() for part in parts]) for name, parts in splits.items()}
    return json.loads(json.dumps(answer, default=lambda array: array.tolist()))


def objects():
    """What a script may have saved."""
    import mlbalance

    with contextlib.chdir(STORED):
        data = {
            name: mlbalance.read(name, tags="topics") for name in ["reviews.csv", "reviews.parquet"]
        }
        data |= {name: mlbalance.read(name) for name in ["reviews-arff.arff", "tickets.svm"]}
    reviews = data["reviews.csv"]
    data["arrays"] = mlbalance.Dataset(reviews.X, reviews.Y)
    resamplers = [getattr(mlbalance, name)() for name in [*RESAMPLERS, "MLMix"]]
    auto = mlbalance.Auto(folds=3)
    for resampler in [*resamplers, auto]:
        resampler.fit_resample(reviews)
    return {
        "data": data,
        "resamplers": resamplers,
        "auto": auto,
        "classifier": mlbalance.MLkNN().fit(reviews),
        "splitter": mlbalance.MultiLabelKFold(3, cover=True),
        "weights": mlbalance.weights(reviews),
        "measures": mlbalance.measure(reviews.Y),
        "evaluation": mlbalance.evaluate(
            {"reviews": reviews, "tickets": data["tickets.svm"]}, methods=["lpros"], folds=2
        ),
    }


def objects_answer(saved):
    """What a script may ask of them."""
    reviews, evaluation = saved["data"]["reviews.csv"], saved["evaluation"]
    answer = {
        name: [data.feature_names, data.categorical_features, total(data.X), data.Y.sum(axis=0)]
        for name, data in saved["data"].items()
    }
    answer |= {
        "resamplers": [digest(each.provenance_.source.tolist()) for each in saved["resamplers"]],
        "auto": [saved["auto"].chosen_, saved["auto"].evaluation_.verdicts[0].text],
        "classifier": total(saved["classifier"].predict_proba(reviews)),
        "splitter": digest([test.tolist() for _, test in saved["splitter"].split(reviews)]),
        "weights": saved["weights"].labels,
        "measures": asdict(saved["measures"]),
        "evaluation": [
            asdict(each) if is_dataclass(each) else each._asdict()
            for found in (evaluation, evaluation.baselines, evaluation.verdicts, evaluation.ranks)
            for each in found
        ],
        "notes": [each.code for each in evaluation.notes],
    }
    return json.loads(json.dumps(answer, default=lambda array: array.tolist()))


def members():
    """The public attributes of each public class."""
    import mlbalance

    classes = {name: getattr(mlbalance, name) for name in ["MLkNN", "MultiLabelKFold", "SMOTE"]}
    return {
        name: dict.fromkeys((each for each in dir(kind) if each[0] != "_"), True)
        for name, kind in classes.items()
    }


def record():
    checkout = Path.cwd()
    sys.path.insert(0, str(checkout))
    warnings.simplefilter("ignore")

    def run(words):
        start = f"import sys; sys.path.insert(0, {str(checkout)!r}); import mlbalance.__main__"
        command = [sys.executable, "-c", start, *words]
        return subprocess.run(command, check=True, capture_output=True).stdout

    shutil.rmtree(STORED, ignore_errors=True)
    STORED.mkdir()
    shutil.copy(checkout / "sample_data" / "reviews.csv", STORED)
    answers = {"interface": interface(), "members": members()}
    with contextlib.chdir(STORED):
        for command in STORING:
            answers[f"stored: {command}"] = json.loads(run([*command.split(), "--json"]))
    saved = objects()
    (STORED / "objects.pickle.gz").write_bytes(gzip.compress(pickle.dumps(saved, 4), mtime=0))
    answers |= {"objects": objects_answer(saved), "python": python_answer()}
    for answer, commands in [(command_answer, COMMANDS), (advice_answer, ADVICE)]:
        for command in commands:
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                answers[command] = answer(run, command)
    lines = [f"{json.dumps(key)}: {json.dumps(answer)}" for key, answer in answers.items()]
    (HERE / "answers_v2.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    record()
