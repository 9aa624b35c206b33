"""`evaluate --classifier run:COMMAND`"""

import json
import os
import pickle
import shlex
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mlbalance
from mlbalance.evaluation.external.program import ProgramError
from mlbalance.evaluation.specs import as_classifiers
from mlbalance.formats.registry import FORMATS
from tests.evaluation.external import centroids
from tests.evaluation.external.support import (
    CENTROIDS,
    SMOTE,
    by_method,
    index_of,
    program,
    scored_experiment,
)
from tests.formats.arff.test_other_readers import WEKA, needs_weka
from tests.support import ROOT, SAMPLES, cli

QUICK = "--folds=2", "--jobs=1", "--no-baselines"
TICKETS = SAMPLES / "tickets.arff"
REVIEWS = SAMPLES / "reviews.csv", "--tags=topics"
# Keeps a copy of each run's files in a numbered folder, and prints the file `answer`.
KEEPER = program(
    "import os, shutil; os.makedirs('kept', exist_ok=True); "
    "shutil.copytree(os.path.dirname(argv[1]), f'kept/{len(os.listdir(\"kept\"))}'); "
    "stdout.write(open('answer').read())"
)


@pytest.fixture(autouse=True)
def scratch(folder, monkeypatch):
    """No test may leave a temporary file. The folder's name would trouble a shell."""
    path = folder / "a b;$(touch harm)'"
    path.mkdir()
    monkeypatch.setenv("TMPDIR", str(path))
    monkeypatch.setattr(tempfile, "tempdir", None)
    yield
    assert not list(path.glob("mlbalance-*")) and not Path("harm").exists()


def answer(rows, labels=6):
    Path("answer").write_text((",".join(["0.25"] * labels) + "\n") * rows)


def error_of(ran):
    """The one line that follows the number of runs."""
    note, error = ran.err.splitlines()
    assert (ran.status, ran.out) == (1, "") and "will run" in note
    return error


def without_comments(path):
    if path.suffix == ".parquet":
        return pd.read_parquet(path).to_json()
    return [line for line in path.read_bytes().splitlines() if not line.startswith(b"%")]


def test_each_fold_has_the_figures_that_score_gives_on_its_files():
    options = "in.arff", "--folds=3", "--repeats=2", f"--method={SMOTE}", "--method=lprus"
    ran = cli("evaluate", *options, "--classifier", CENTROIDS, "--no-baselines", "--json")
    results, index = by_method(ran.json), scored_experiment(*options)
    for number, line in enumerate(index):
        expected = cli("score", f"out/{line['test']}", f"out/{line['scores']}", "--json").json
        figures = expected["metrics"]
        found = results[line["method"]]["metrics"]
        assert {"macro_f", "micro_f", "macro_ap"} <= figures.keys() & found.keys()
        for metric in figures.keys() & found.keys():
            assert found[metric]["folds"][number // 3] == pytest.approx(figures[metric]), metric


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("format", FORMATS)
def test_the_files_are_those_that_split_writes_in_any_format(format, jobs):
    """With several jobs they go to other processes, and there only their number is checked."""
    source = f"made{FORMATS[format].suffixes[0]}"
    table = pd.read_csv(REVIEWS[0])[["text", "stars", "topics"]].dropna(subset=["text", "stars"])
    table[:300].assign(number=np.arange(300) * 0.37).to_csv("whole.csv", index=False)
    assert cli("convert", "whole.csv", source, "--tags=topics", f"--to={format}").status == 0
    options = [source, "--folds=2", "--method=mlros", "--no-group-duplicates"]
    options += ["--method", SMOTE] if format not in ("fasttext", "coco") else []
    answer(150)
    classifier = (
        KEEPER
        if jobs == 1
        else program(
            "stdout.write(open(argv[3]).read())",
            "{train} {test} " + shlex.quote(str(Path("answer").absolute())),
        )
    )
    ran = cli("evaluate", *options, "--classifier", classifier, "--no-baselines", f"--jobs={jobs}")
    assert ran.status == 0 and "cannot run" not in ran.out, ran.err
    assert cli("split", *options, "out").status == 0
    order = [line["method"] for line in index_of("out")]
    index = sorted(index_of("out"), key=lambda line: order.index(line["method"]))
    for run, line in enumerate(index if jobs == 1 else ()):
        for part in "train", "test":
            written = Path("out", line[part])
            given = Path("kept", str(run), part + written.suffix)
            assert without_comments(given) == without_comments(written)


def test_to_gives_the_program_another_format_with_its_label_xml():
    answer(200)
    options = *REVIEWS, "--folds=2", "--method=none", "--to=arff"
    assert cli("evaluate", *options, *QUICK, "--classifier", KEEPER).status == 0
    cli("split", *options, "out")
    for name in "train.arff", "train.xml", "test.arff":
        expected = Path("out/repeat1-fold1", f"reviews-{name}")
        assert without_comments(Path("kept/0", name)) == without_comments(expected)
    cli("evaluate", "in.arff", "--to=csv").refused("--to", "run:COMMAND", status=2)


def test_a_table_of_tags_gets_a_label_xml_too():
    code = "import re; assert len(re.findall('<label ', open(argv[3]).read())) == 6; "
    classifier = program(code + "stdout.write(open('answer').read())", "{train} {test} {xml}")
    answer(200)
    assert (
        cli("evaluate", *REVIEWS, *QUICK, "--method=none", "--classifier", classifier).status == 0
    )


@pytest.mark.parametrize(
    "save",
    [
        "table.to_csv(path)",
        "table[table.columns[::-1]].add_prefix('p_').to_csv(path, sep='\\t', index=False)",
        "table.to_parquet(path)",
        "table.to_json(path, orient='records', lines=True, double_precision=15)",
        "table.to_json(path, orient='values', double_precision=15)",
        "np.save(path, table)",
        "np.save(open(path, 'wb'), table)",
        "np.savetxt(path, np.log(table / (1 - table)))",
    ],
)
def test_scores_may_have_any_shape_that_score_reads(save):
    cli("split", "in.arff", ".")
    lines = centroids.scores("in-train.arff", "in-test.arff").splitlines()
    names = mlbalance.read("in.arff").label_names
    table = pd.DataFrame([list(map(float, line.split(","))) for line in lines], columns=names)
    exec(save, {"np": np, "table": table, "path": "saved"})
    (saved,) = Path().glob("saved*")
    copy = program(
        f"import shutil; shutil.copy('{saved}', argv[3] + '{saved.suffix}')",
        "{train} {test} {scores}",
    )
    options = "in-train.arff", "--test=in-test.arff", "--method=none", "--no-baselines", "--json"
    found, expected = (
        cli("evaluate", *options, "--jobs=1", "--classifier", each).json["results"][0]["labels"]
        for each in (copy, CENTROIDS)
    )
    assert found == expected


def test_a_test_file_is_given_without_its_leaked_rows():
    cli("split", "in.arff", ".")
    train, test = (Path(f"in-{part}.arff").read_text() for part in ("train", "test"))
    Path("in-test.arff").write_text(test + "\n".join(train.splitlines()[-5:]) + "\n")
    answer(100)
    options = "in-train.arff", "--test=in-test.arff", "--method=none", "--no-baselines", "--jobs=1"
    ran = cli("evaluate", *options, "--classifier", KEEPER, "--json")
    assert ran.json["leaks"][0]["leaked_rows"] == 5
    assert Path("kept/0/test.arff").read_text().split("@data")[1] == test.split("@data")[1]


def test_a_tag_that_training_lacks_needs_no_scores_and_counts_as_missed():
    Path("train.csv").write_text("x,tags\n" + "".join(f"{n}.5,{'ac'[n % 2]}\n" for n in range(12)))
    Path("test.csv").write_text("x,tags\n0.1,a\n0.2,b\n0.3,c\n")
    Path("answer").write_text("0.9,0.1\n0.2,0.1\n0.3,0.8\n")
    options = "--tags=tags", "--test=test.csv", "--method=mlros", "--no-baselines", "--jobs=1"
    report = cli("evaluate", "train.csv", *options, "--classifier", KEEPER, "--json").json
    for result in report["results"]:
        assert {each["name"]: each["f"] for each in result["labels"]} == {"a": 1, "b": 0, "c": 1}


def test_scores_that_predict_a_label_which_the_data_lacks_are_refused():
    Path("in.csv").write_text("x,tags\n" + "".join(f"{n}.5,{'ab'[n % 2]}\n" for n in range(8)))
    Path("answer").write_text("a,b,z\n" + "0.2,0.3,0.9\n" * 4)
    ran = cli("evaluate", "in.csv", "--tags=tags", *QUICK, "--method=none", "--classifier", KEEPER)
    assert "the data has no label 'z'" in error_of(ran)


def test_a_program_needs_no_feature_that_we_could_use():
    rows = "".join(f"photos/{n}.jpg,{'a' if n % 4 else 'b'}\n" for n in range(40))
    Path("in.csv").write_text("image,tags\n" + rows)
    answer(20, labels=2)
    options = "evaluate", "in.csv", "--tags=tags", *QUICK, "--classifier", KEEPER
    assert cli(*options, "--method=mlros", "--json").json["preparation"] == []
    cli(*options, "--method=smote").refused("no numeric or nominal feature")


def test_thresholds_are_tuned_on_inner_folds_and_the_runs_are_announced():
    code = "rows = [open(path).read().split('@data')[1].split() for path in argv[1:]]; "
    code += "import json; print(json.dumps(rows), file=open('runs', 'a')); "
    code += f"argv[0] = {centroids.__file__!r}; exec(open(argv[0]).read())"
    options = "in.arff", "--folds=2", "--jobs=1", "--method=mlros", "--json"
    ran = cli("evaluate", *options, "--classifier", "mine=" + program(code))
    runs = list(map(json.loads, Path("runs").read_text().splitlines()))
    assert f"mine will run {len(runs)} times" in ran.err and len(runs) == 10
    (outer, _), *inner = runs[:4]
    assert all(sorted(train + test) == sorted(outer) for train, test in inner)
    assert sorted(row for _, test in inner for row in test) == sorted(outer)
    results = by_method(ran.json)
    assert results["weights"]["error"] and not ran.json["warnings"]
    plain, tuned = (results[name]["metrics"] for name in ("none", "thresholds"))
    assert tuned["macro_f"] != plain["macro_f"]
    assert tuned["macro_ap"]["folds"] == plain["macro_ap"]["folds"]


def test_any_number_of_jobs_gives_the_same_report_beside_our_own_classifier():
    options = "in.arff", "--folds=2", f"--method={SMOTE}", "--classifier=mlknn", "--json"
    alone = cli("evaluate", *options, "--jobs=1").json
    one, two = (
        cli("evaluate", *options, "--classifier", CENTROIDS, f"--jobs={jobs}").json
        for jobs in (1, 2)
    )
    assert one == two and one["results"][:2] == alone["results"]
    assert one["programs"] == [{"classifier": "centroids.py", "command": CENTROIDS[4:]}]


def test_python_gives_what_the_command_does():
    data = mlbalance.read("in.arff")
    with pytest.warns(mlbalance.MLBalanceWarning, match="mine will run 4 times"):
        found = mlbalance.evaluate(
            data, methods=[SMOTE], classifiers={"mine": CENTROIDS}, folds=2, baselines=False
        )
    ran = cli("evaluate", "in.arff", *QUICK, "--method", SMOTE, "--classifier", CENTROIDS, "--json")
    assert [each.labels for each in found] == [each["labels"] for each in ran.json["results"]]
    assert pickle.loads(pickle.dumps(data)).file is None


def test_python_gives_the_file_as_it_was_read_unless_the_values_were_changed():
    data = mlbalance.read(REVIEWS[0], tags="topics")
    options = {"methods": ["none"], "classifiers": [KEEPER], "folds": 2, "baselines": False}
    answer(200)
    mlbalance.evaluate(data, **options)
    assert set(Path("kept/0/train.csv").read_text().splitlines()) < set(
        REVIEWS[0].read_text().splitlines()
    )
    data.X[:, data.column_of("days")] = 7
    mlbalance.evaluate(data, **options)
    assert set(pd.read_csv("kept/2/train.csv")["days"]) == {7}
    mlbalance.evaluate(mlbalance.Dataset(np.arange(400.0)[:, None], data.Y), **options)
    assert mlbalance.read("kept/4/train.arff").X.shape == (200, 1)


def test_auto_judges_by_the_program_on_its_sample_of_the_files_rows(monkeypatch):
    monkeypatch.setattr("mlbalance.auto.MOST_ROWS", 200)
    code = "import shutil; shutil.copy(argv[2], 'tested'); "
    code += f"argv[0] = {centroids.__file__!r}; exec(open(argv[0]).read())"
    options = "--dry-run", "--folds=2", "--jobs=1", "--method=mlros", "--json"
    report = cli("auto", "in.arff", *options, "--classifier", program(code)).json["evaluation"]
    rows, tested = (centroids.rows_of(path) for path in ("in.arff", "tested"))
    assert len(tested) == 100 and max(map(rows.index, tested)) > 300
    assert by_method(report)["none"]["metrics"]["macro_auc"]["mean"] > 0.75


def test_auto_gives_the_program_the_format_of_its_output():
    ran = cli("auto", "in.arff", "out", "--to=csv", "--classifier", program("exit(argv[1])"))
    assert error_of(ran).endswith("train.csv")


@pytest.mark.parametrize(
    ("classifier", "mentions"),
    [
        ("run:no-such-program {train} {test}", ["cannot start 'no-such-program'"]),
        (program("print('a' * 9999, file=stderr); 1 / 0"), ["status 1", "ZeroDivisionError"]),
        (program("print('no heap'); print('\\tat a.B(B.java:1)'); exit(3)"), ["with: no heap"]),
        (program("pass"), ["printed no scores"]),
        (program("print('done')", "{train} {test} > {scores}"), ["wrote no file", "no shell"]),
        (program("print('0.5,0.5\\n' * 200)"), ["2 scores in a row, for 6 labels"]),
        (
            program("print('.1,.2,.3,.4,.5,.6\\n' * 150); print('disk full', file=stderr)"),
            ["150 rows, but {test} has 200", "disk full"],
        ),
        (program("print('3.5,4.5,5.5,6.5,7.5,8.5\\n' * 200)"), ["give probabilities"]),
    ],
)
def test_a_program_that_fails_is_one_error_with_its_fold_and_its_message(classifier, mentions):
    error = error_of(
        cli("evaluate", "in.arff", *QUICK, "--classifier", classifier, "--export=a.csv")
    )
    assert "in.arff, fold 1 of 2, method none: the command" in error and len(error) < 1200
    assert "{train} {test}" in error and "--" not in error and not Path("a.csv").exists()
    assert [text for text in mentions if text not in error] == []


def test_a_failure_under_one_method_stops_the_run_too():
    answer(200)
    code = "assert 'rows added' not in open(argv[1]).read(); stdout.write(open('answer').read())"
    with pytest.raises(ProgramError, match="fold 1 of 2, method mlros"):
        mlbalance.evaluate(
            mlbalance.read("in.arff"),
            methods=["mlros"],
            classifiers=[program(code)],
            folds=2,
            baselines=False,
        )


@pytest.mark.parametrize(
    ("spec", "mention"),
    [
        ("run:", "lacks {train} and {test}"),
        ("run:a {train}", "lacks {test}"),
        ("run:a 'b", "quote"),
    ],
)
def test_a_command_that_cannot_be_right_is_refused_before_any_file_is_read(spec, mention):
    cli("evaluate", "nowhere.arff", "--classifier", spec).refused(mention, status=2)


def test_the_command_is_split_as_by_a_shell_and_nothing_in_it_is_expanded():
    name = "a {test}; $(touch harm).arff"
    Path("in.arff").rename(name)
    answer(200)
    code = "import json; json.dump(argv[1:], open('words', 'w')); print(open('answer').read())"
    words = """--in={train} \\\n "{test}" 'a  b' c\\ d * $HOME {other} #e ; touch harm"""
    classifier = program(code, words)
    assert cli("evaluate", name, *QUICK, "--method=none", "--classifier", classifier).status == 0
    train, test, *rest = json.loads(Path("words").read_text())
    assert train == f"--in={Path(test).with_name('train.arff')}"
    assert Path(test).parent.parent == Path(os.environ["TMPDIR"])
    assert rest == ["a  b", "c d", "*", "$HOME", "{other}", "#e", ";", "touch", "harm"]


def test_the_names_in_tables_are_short_and_distinct():
    commands = [
        'run:java -cp "lib/*" meka.classifiers.multilabel.BR -W weka.classifiers.trees.J48',
        "run:java -cp meka.jar meka.classifiers.multilabel.BR",
        "run:Rscript models/forest.R --rate 0.1",
        "run:/opt/bin/learn",
        "deep net=run:python net.py --size=3",
    ]
    names = as_classifiers([f"{command} {{train}} {{test}}" for command in commands])
    assert list(names) == ["BR", "BR 2", "forest.R", "learn", "deep net"]


def test_the_report_and_the_latex_have_the_short_name_and_no_python_recipe():
    ran = cli(
        "evaluate",
        "in.arff",
        "--method=none",
        "--classifier",
        CENTROIDS,
        "--export=t.tex",
        "--folds=4",
    )
    assert "in.arff under centroids.py" in ran.out and "centroids.py is run:" in ran.out
    assert "mlbalance thresholds" in ran.out and "TunedThresholds" not in ran.out
    assert "Rescaled" not in ran.out and "{in under centroids.py}" in Path("t.tex").read_text()


def test_it_warns_that_an_ignored_column_stays_in_the_files():
    name = mlbalance.read("in.arff").feature_names[0]
    options = *QUICK, "--method=none", "--classifier", CENTROIDS, "--json"
    (notice,) = cli("evaluate", "in.arff", *options, "--ignore", name).json["notices"]
    assert notice["code"] == "ignored_in_files" and name in notice["text"]


@needs_weka
def test_the_real_weka_through_the_adapter():
    """Weka's logistic regression is scikit-learn's with no penalty, so their scores agree."""
    from sklearn.linear_model import LogisticRegression

    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 3)).round(3)
    Y = (X + rng.normal(size=X.shape) > [0, 0.5, 1]).astype(int)
    data = mlbalance.Dataset(X, Y, list("xyz"), ["a, b", 'the "c"', "é"])
    java = shlex.join(["java", "-cp", str(WEKA), str(ROOT / "examples/WekaPerLabel.java")])
    weka = f"run:{java} {{train}} {{test}} {{xml}} weka.classifiers.functions.Logistic -R 1e-9"
    classifiers = [weka, LogisticRegression(C=1e9, tol=1e-9)]
    found = mlbalance.evaluate(
        data, methods=["none"], classifiers=classifiers, folds=2, baselines=False
    )
    assert found[0].classifier == "Logistic" and 0.6 < found[0].value("macro_auc") < 0.95
    for metric in "macro_f", "macro_auc":
        assert found[0].metrics[metric].folds == pytest.approx(found[1].metrics[metric].folds)
