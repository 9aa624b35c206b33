"""`split --method` and `--repeats`"""

import csv
import errno
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mlbalance
from mlbalance.evaluation import fold
from mlbalance.formats.registry import FORMATS
from mlbalance.resamplers.methods.mlenn import MLeNN
from mlbalance.resamplers.registry import RESAMPLERS
from tests.formats.arff.test_other_readers import compare_in_weka, needs_weka
from tests.support import SAMPLES, cli, data_lines, dense

SMOTE = "smote:percentage=100"
REVIEWS = SAMPLES / "reviews.csv", "--tags=topics"


def split(*arguments, outdir="out"):
    """The lines of the index."""
    ran = cli("split", *arguments, outdir)
    assert ran.status == 0, ran.err
    with Path(outdir, "index.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def test_the_layout_and_the_index(folder):
    methods = [SMOTE, "smote:k=3,percentage=50", "remedial+mlros"]
    index = split("in.arff", "--folds=3", "--repeats=2", *(f"--method={m}" for m in methods))
    assert list(index[0]) == ["repeat", "fold", "method", "train", "test", "rows", "mean_ir"]
    assert [(line["repeat"], line["fold"], line["method"]) for line in index] == [
        (repeat, number, method)
        for repeat in "12"
        for number in "123"
        for method in ["none", *methods]
    ]
    assert [line["train"] for line in index[-4:]] == [
        f"repeat2-fold3/in-train{part}.arff"
        for part in ("", "-smote", "-smote-2", "-remedial+mlros")
    ]
    for line in index:
        report = cli("stats", "--json", f"out/{line['train']}").json
        assert (report["instances"], report["mean_ir"]) == (
            int(line["rows"]),
            float(line["mean_ir"]),
        )
        assert Path("out", line["train"]).with_suffix(".xml").exists()
    for line in index[::4]:
        rows = data_lines(f"out/{line['train']}") + data_lines(f"out/{line['test']}")
        assert sorted(rows) == sorted(data_lines("in.arff"))


def test_the_report_has_each_methods_mean_over_the_folds(folder):
    report = cli("split", "in.arff", "out", "--folds=4", "--method", SMOTE, "--json").json
    mean_ir = np.mean([line["mean_ir"] for line in report["index"][1::2]])
    assert report["methods"][1] == {"method": SMOTE, "rows": 600, "mean_ir": pytest.approx(mean_ir)}
    assert report["parts"][3]["file"] == "out/repeat1-fold4/in-test.arff"
    assert f"{mean_ir:.3f}" in cli("split", "in.arff", "out", "--folds=4", "--method", SMOTE).out


@pytest.mark.parametrize(
    ("source", "methods", "options"),
    [
        *((["in.arff"], [name], []) for name in RESAMPLERS),
        (["in.arff"], ["remedial+mlsol", "mlenn:ignore=0+mlsmote"], ["--scale=none"]),
        ([SAMPLES / "tickets.arff"], [SMOTE, "mlenn"], []),
        (REVIEWS, [SMOTE], ["--group=days", "--ignore=stars"]),
        (REVIEWS, ["mlenn:threshold=0.3", "mlros"], ["--text=text"]),
    ],
)
def test_the_rows_are_those_that_evaluate_trains_and_tests_on(
    folder, monkeypatch, source, methods, options
):
    first = mlbalance.read("in.arff").feature_names[0]
    methods = [method.replace("ignore=0", f"ignore={first}") for method in methods]
    options = [*source, *options, "--folds=2", "--repeats=2", "--seed=5", "--jobs=1"]
    options += [f"--method={method}" for method in methods]
    tasks, task = [], fold.Setup.task
    monkeypatch.setattr(fold.Setup, "task", lambda *given: tasks.append(given[1:3]) or task(*given))
    assert cli("evaluate", *options, "--no-baselines").status == 0

    index = split(*options, "--to=arff")
    index.sort(key=lambda line: ["none", *methods].index(line["method"]))
    for line, (train, test_features) in zip(index, tasks, strict=True):
        written, test = (mlbalance.read(f"out/{line[part]}") for part in ("train", "test"))
        compared = train.kinds != 3
        np.testing.assert_array_equal(written.Y, train.Y)
        np.testing.assert_array_equal(dense(written.X)[:, compared], dense(train.X)[:, compared])
        np.testing.assert_array_equal(dense(test.X)[:, compared], dense(test_features)[:, compared])


@pytest.mark.parametrize("method", [SMOTE, "mlmix", "mlsol", "mlenn"])
def test_no_test_row_shapes_a_training_file(folder, method):
    rng = np.random.default_rng(0)
    X = rng.random((120, 3)).round(3)
    Y = (X + 0.2 * rng.normal(size=X.shape) > [0.3, 0.7, 0.9]).astype(int)
    trained = []
    for outdir in "before", "after":
        mlbalance.write(mlbalance.Dataset(X, Y, list("xyz"), list("abc")), "set.arff")
        index = split("set.arff", "--method", method, "--assignments=rows.csv", outdir=outdir)
        trained.append(Path(outdir, index[1]["train"]).read_bytes())
        X[pd.read_csv("rows.csv").part == "test"] *= [1000, -3, 0.123456]
    assert trained[0] == trained[1] != Path("before/set-train.arff").read_bytes()


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_and_a_validation_part(folder, format):
    source = f"in{FORMATS[format].suffixes[0]}"
    assert cli("convert", *REVIEWS, source, "--to", format).status == 0
    reading = ["--format", format, *(["--tags=topics"] if format in ("csv", "tsv") else [])]
    method = "mlros" if FORMATS[format].must_be_named else SMOTE
    plain, resampled = split(source, *reading, "--method", method, "--validation-size=40")

    def rows(name):
        return cli("stats", "--json", *reading, f"out/{name}").json["instances"]

    assert (plain["train"], rows(plain["train"])) == (source.replace("in", "in-train"), 260)
    assert rows(resampled["train"]) == int(resampled["rows"]) > 260
    assert rows(source.replace("in", "in-validation")) == 40


def test_a_folds_validation_part_keeps_groups_whole_and_changes_no_fold(folder):
    options = *REVIEWS, "--folds=3", "--repeats=1", "--group=days"
    split(*options, outdir="plain")
    for line in split(*options, "--validation-size=0.2"):
        test = Path("out", line["test"])
        assert test.read_bytes() == Path("plain", line["test"]).read_bytes()
        parts = [pd.read_csv(path) for path in test.parent.glob("*.csv")]
        assert (len(parts), sum(map(len, parts))) == (3, 400)
        assert sum(part.days.nunique() for part in parts) == pd.read_csv(REVIEWS[0]).days.nunique()


def test_repeats_of_one_split_differ_and_are_recorded(folder):
    first, second = split("in.arff", "--repeats=2", "--assignments=rows.csv")
    assert second["test"] == "repeat2-fold1/in-test.arff"
    assert data_lines(f"out/{first['test']}") != data_lines(f"out/{second['test']}")
    rows = pd.read_csv("rows.csv").query("repeat == 2 and part == 'test'").row
    assert [data_lines("in.arff")[row] for row in rows] == data_lines(f"out/{second['test']}")


def test_the_search_reaches_the_methods(folder, monkeypatch):
    searches, choose = [], MLeNN._choose
    monkeypatch.setattr(MLeNN, "_choose", lambda *a: searches.append(a[0].search) or choose(*a))
    split("in.arff", "--method=mlenn", "--method=mlenn:search=exact", "--search=approximate")
    assert searches == ["approximate", "exact"]


def test_an_oversampled_training_file_is_not_split_again(folder):
    split("in.arff", "--method", SMOTE)
    cli("split", "out/in-train-smote.arff", "again").refused("added rows")
    assert cli("split", "out/in-train.arff", "again").status == 0


@pytest.mark.parametrize("spec", ["smoke", "smote:k=0", "smote:colour=red", "thresholds"])
def test_a_wrong_spec_is_an_error_before_the_file_is_read(folder, spec):
    cli("split", "absent.arff", "out", "--method", spec).refused(status=2)
    assert not Path("out").exists()


@pytest.mark.parametrize("earlier_run", [False, True])
@pytest.mark.parametrize("fault", ["method", "disk", "interruption", "strict"])
def test_a_failure_leaves_the_folder_as_it_was(folder, monkeypatch, fault, earlier_run):
    command = "split", "in.arff", "out", "--folds=3", "--method=mlenn"
    if earlier_run:
        assert cli(*command, "--seed=1").status == 0
    before, calls = tree("."), []

    def third_time(error, function):
        def failing(*arguments):
            calls.append(1)
            if len(calls) == 3:
                raise error
            return function(*arguments)

        return failing

    if fault == "method":
        monkeypatch.setattr(MLeNN, "_choose", third_time(mlbalance.DataError("no"), MLeNN._choose))
        cli(*command).refused("mlenn on repeat1-fold3: no")
    elif fault == "disk":
        monkeypatch.setattr(os, "fsync", third_time(OSError(errno.ENOSPC, "No space"), os.fsync))
        cli(*command).refused("No space")
    elif fault == "interruption":
        monkeypatch.setattr(MLeNN, "_choose", third_time(SystemExit(), MLeNN._choose))
        with pytest.raises(SystemExit):
            cli(*command)
    else:
        ran = cli(*command, "--method=mlenn:threshold=1", "--strict")
        assert ran.status == 3 and "nothing changed" in ran.err and "in 2 more" in ran.err
    assert tree(".") == before


@pytest.mark.parametrize(
    "later",
    [
        "--folds=2 --method=mlros",
        "--folds=3 --method=lprus",
        "--folds=3 --method=mlros --to=csv",
        "--folds=3 --repeats=1",
        "--method=mlros",
        "--folds=3",
        "",
    ],
)
@pytest.mark.parametrize("has_index", [True, False])
def test_the_files_of_an_earlier_run_never_mix_with_these(folder, later, has_index):
    split("in.arff", "--folds=3", "--method=mlros")
    if not has_index:
        Path("out/index.csv").unlink()
    before = tree("out")
    cli("split", "in.arff", "out", *later.split()).refused("another split")
    assert tree("out") == before
    split("in.arff", "--folds=3", "--repeats=2", "--method=mlros", "--seed=1")


def test_an_index_of_other_files_is_not_replaced(folder):
    split(*REVIEWS, "--repeats=1")
    cli("split", "in.arff", "out", "--repeats=1").refused("reviews-test.csv")
    Path("out/index.csv").write_text("page,title\n1,Start\n")
    cli("split", "in.arff", "out", "--repeats=1").refused("index.csv is not")


@needs_weka
def test_weka_takes_each_training_file_for_the_test_part_and_for_the_original(folder):
    index = split("in.arff", "--folds=2", "--method", SMOTE, "--method=mlenn")
    pairs = [
        (other, f"out/{line['train']}")
        for line in index
        for other in ("in.arff", f"out/{line['test']}")
    ]
    verdicts = compare_in_weka([path for pair in pairs for path in pair])
    assert [verdict.split()[-1] for verdict in verdicts] == ["true"] * 12


@pytest.mark.parametrize("method", RESAMPLERS)
def test_one_loop_serves_every_method(folder, method):
    assert cli(method, "--seed=3", "in.arff", "out.arff").status == 0
    says_so = "no effect" in " ".join(cli(method, "--help").out.split())
    assert says_so == (method in ("mlenn", "mltl", "remedial"))
