"""Every option of every command, class and function changes a result, or is listed as not meant to.

The options are found by inspection, so a new one fails here until it is given a value to try.
A result leaves out whatever only repeats the options, such as the JSON's "parameters".
"""

import inspect
import json
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mlbalance
from mlbalance.cli.app import mlbalance as app
from mlbalance.evaluation.classifiers import CLASSIFIERS
from mlbalance.neighbors import approximate
from mlbalance.resamplers.registry import RESAMPLERS
from tests.support import cli

ROWS = 90
# These change where or how the work is done, and other tests hold that the result stays the same.
NO_EFFECT = {"--jobs", "--scheduler", "n_jobs", "scheduler"}
ONLY_ON_A_TERMINAL = {"--all"}
# These need files of their own, or change only the tables. Their features' tests have them.
TESTED_APART = {"--id", "--sort", "--text", "text", "--per-label"}
TESTED_APART |= {"--labels-last", "--group-duplicates", "group_duplicates", "--drop-duplicates"}
TESTED_APART |= {"--no-group-duplicates", "--no-group", "no_group", "--no-id", "id", "no_id"}
TESTED_APART |= {"--fail-if-worse", "--held-out", "held_out", "to", "--scores-encoding"}
TESTED_APART |= {"--as-tags", "--corrections", "--reviewed", "reviewed", "--extend", "extend"}
DRAW_NOTHING = {"mlenn", "mltl", "remedial"}


@cache
def sample():
    """Features of unequal ranges, with labels that depend on them, and some very rare labels."""
    rng = np.random.default_rng(0)
    unit = rng.random((ROWS, 3))
    X = np.column_stack([unit * [1, 30, 900], rng.integers(0, 12, ROWS)]).round(3)
    Y = unit[:, [0, 1, 2, 0]] + 0.3 * rng.normal(size=(ROWS, 4)) > [0.2, 0.6, 0.9, 1.05]
    Y = np.column_stack([Y, np.arange(ROWS)[:, None] // 3 == np.arange(2)]).astype(int)
    return mlbalance.Dataset(X, Y, ["x", "y", "z", "site"], list("abcdef"))


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(approximate, "FEWEST_ROWS", 1)
    mlbalance.write(sample(), "in.csv")
    mlbalance.write(held_out(), "held.csv")
    table = pd.DataFrame(scores(), columns=sample().label_names)
    table.to_csv("model.csv", index=False)
    mlbalance.Thresholds(sample().label_names, [0.2] * 6).save("thresholds.json")


def held_out():
    return mlbalance.Dataset(np.add(sample().X[:30], [0.01, 0, 0, 0]), sample().Y[:30], *names())


def scores():
    return (0.3 * sample().Y + 0.7 * np.random.default_rng(0).random((ROWS, 6))).round(3)


def names():
    return sample().feature_names, sample().label_names


# The command line

OPERANDS = {
    "stats": [],
    "audit": [],
    "suspects": [],
    "evaluate": [],
    "score": ["model.csv"],
    "thresholds": ["model.csv", "written"],
}
QUICK = {
    "evaluate": "--jobs 1 --folds 2 --method mlenn",
    "auto": "--jobs 1 --folds 2 --method mlros",
    "mlsmote": "--label-rule intersection",
    "mltl": "--threshold 0.2",
    "mlenn": "--threshold 0.3",
}
FLAG_VALUES = {
    "--require": "mean_ir<1",
    "--plot": "plot.svg",
    "--method": "lpros",
    "--classifier": "tram",
    "--metric": "micro_f",
    "--test": "held.csv",
    "--group": "site",
    "--group-pattern": r"^\d",
    "--folds": "3",
    "--repeats": "2",
    "--scale": "none",
    "--search": "approximate",
    "--ignore": "x",
    "--seed": "1",
    "--export": "scores.csv",
    "--percentage": "3",
    "--provenance": "rows.csv",
    "--to": "jsonl",
    "--test-size": "0.5",
    "--validation-size": "0.1",
    "--stratify": "pairs",
    "--assignments": "rows.csv",
    "--min-count": "5",
    "--drop-label": "b",
    "--power": "1",
    "--strategy": "OG",
    "-k": "1",
    "--ratio": "0.5",
    "--gap": "row",
    "--plan": "even",
    "--max-rows": "91",
    "--target": "b=70",
    "--threshold": "0.6",
    "--teacher": "none",
    "--label-rule": "union",
    "--mode": "clean",
    "--one-sided": "split",
    "--min-rows": "90",
    "--beta": "3",
    "--similarity": "0.999",
    "--max-weight": "2",
    "--min-precision": "0.6",
    "--min-recall": "0.6",
    "--confidence": "0.6",
    "--thresholds": "thresholds.json",
    "--top": "3",
    "--floor-on": "all",
    "--min-labels": "2",
    "--max-labels": "1",
}
OWN_VALUES = {
    ("score", "--require"): ["macro_f>1"],
    ("audit", "--require"): ["rows<1"],
    ("audit", "--ignore"): ["x"],
}
# An option that needs other company than its command's usual one.
COMPANY = {
    ("evaluate", "--test"): "--jobs 1 --method mlenn",
    ("audit", "--ignore"): "held.csv",
    ("audit", "--group"): "held.csv",
    ("audit", "--group-pattern"): "held.csv --group x --ignore y --ignore z",
    **{
        (command, "--group-pattern"): f"{QUICK.get(command, '')} --group site"
        for command in ["split", "evaluate", "auto", "score", "thresholds"]
    },
    ("thresholds", "--confidence"): "--min-recall 0.8",
    ("thresholds", "--floor-on"): "--min-recall 0.8",
    ("score", "--metric"): "model.csv",
    ("split", "--scale"): "--method mlsol",
    ("split", "--ignore"): "--method mlsol",
    ("split", "--cover"): "--test-size 0.1 --validation-size 0.1",
}
TAGGED = "x,t\n" + "".join(f"{row}.5,{'a b' if row % 3 else 'a'}\n" for row in range(12))
# For each option of reading: the file, the options without which it means nothing, and its value.
READING = {
    "--labels": ("x,a,b\n1.5,1,0\n2.5,1,1\n", "", "other.xml"),
    "--label-count": ("x,a,b\n1.5,1,0\n2.5,1,1\n", "", "-2"),
    "--label-columns": ("x,a,b\n1.5,1,0\n2.5,1,1\n", "", "a..b"),
    "--label-value": ("x,a,b\n1.5,1,-1\n2.5,1,1\n", "--label-count -2", "-1=0"),
    "--tags": (TAGGED.replace(" ", "|"), "", "t"),
    "--merge-by": ("id,t\n1,a\n1,b\n", "--tags t", "id"),
    "--tag-separator": (TAGGED.replace(" ", "/"), "--tags t", "/"),
    "--column-type": ("x,a,b\n1.5,1,0\n2.5,1,1\n", "--label-count -2", "x=category"),
    "--no-header": ("1.5,1,0\n2.5,1,1\n", "--label-count -2", None),
    "--delimiter": ("x:a:b\n1.5:1:0\n2.5:1:1\n", "--label-count -2", ":"),
    "--format": ('{"x": 1.5, "t": ["a"]}\n{"x": 2.5, "t": ["b"]}\n', "", "jsonl"),
    "--encoding": ("x,t\n1.5,é\n2.5,a\n", "--tags t", "latin-1"),
}
REPORTING = {"--strict", "--json", "--quiet"}
FLAGS = [
    (name, option.opts[-1])
    for name, command in app.commands.items()
    for option in command.params
    if option.opts[0][0] == "-"
    and option.opts[-1] not in NO_EFFECT | ONLY_ON_A_TERMINAL | TESTED_APART
]
FLAGS.remove(("evaluate", "--to"))  # it needs a program; test_program.py has it
FLAGS.remove(("predict", "--label-columns"))  # it names scores; test_score_shapes.py has it
FLAGS.remove(("split", "--search"))  # it finds the same rows here; test_experiment.py has it


def outcome(command, *options, source="in.csv"):
    """The status, the report and the files of a run, which are then removed."""
    before = set(Path().iterdir())
    ran = cli(command, source, *OPERANDS.get(command, ["written"]), *options)
    files = {}
    for new in set(Path().iterdir()) - before:
        files |= {path: path.read_bytes() for path in [new, *new.glob("*")] if path.is_file()}
        shutil.rmtree(new) if new.is_dir() else new.unlink()
    if "--json" not in options or ran.status:
        return ran.status, ran.out, files
    report = json.loads(ran.out)
    for echo in ["parameters", "command"]:
        report.pop(echo, None)
    return ran.status, report, files


usual_outcome = cache(outcome)  # every test's folder holds the same input


@pytest.mark.parametrize(
    ("command", "flag"), [each for each in FLAGS if each[1] not in {*READING, *REPORTING}]
)
def test_a_commands_own_option_changes_its_result(command, flag):
    usual = [*COMPANY.get((command, flag), QUICK.get(command, "")).split(), "--json"]
    value = [FLAG_VALUES[flag]] if flag in FLAG_VALUES else []
    value = OWN_VALUES.get((command, flag), value)
    source = "model.csv" if command == "predict" else "in.csv"
    without = usual_outcome(command, *usual, source=source)
    changed = outcome(command, *usual, flag, *value, source=source)
    assert without[0] == 0
    assert changed[0] == {"--max-rows": 1, "--require": 3}.get(flag, 0)
    assert (changed == without) == (flag == "--seed" and command in DRAW_NOTHING)


@pytest.mark.parametrize(("command", "flag"), [each for each in FLAGS if each[1] in READING])
def test_an_option_of_reading_reaches_the_reader(command, flag, monkeypatch):
    content, company, value = READING[flag]
    Path("table.csv").write_text(content, "utf-8")
    Path("other.xml").write_text('<labels><label name="a"/><label name="b"/></labels>')
    read = []

    def stop_at_the_data(file):
        read.append(
            (
                file.data.label_names,
                file.data.kinds.tolist(),
                len(file.data),
                dict(file.data.categories),
                repr(dict(file.data.texts)),
            )
        )
        raise mlbalance.DataError("read")

    def stop_at_the_cells(table, *_):
        read.append((table.cells.to_pydict(), [column.declared for column in table.columns]))
        raise mlbalance.DataError("read")

    monkeypatch.setattr(
        "mlbalance.formats.writing.Outputs.protect_labels", lambda _, file: stop_at_the_data(file)
    )
    if command == "predict":  # whose scores are read with no labels
        monkeypatch.setattr("mlbalance.formats.scores.cells.score_table", stop_at_the_cells)
        company = ""
        Path("table.csv").write_text(content.replace("1.5,1,0", "7,1,0"), "utf-8")
    outcome(command, *company.split(), source="table.csv")
    without, read = read, []
    outcome(command, *company.split(), flag, *filter(None, [value]), source="table.csv")
    assert read and read != without


@pytest.mark.parametrize("command", app.commands)
def test_the_options_of_reporting_change_the_report(command):
    usual = [*QUICK.get(command, "").split(), "--delimiter", "|"]
    shutil.copy("in.xml", "rows.xml")
    mlbalance.write(sample(), "rows.arff")  # for which a delimiter gets a warning
    plain, as_json, quiet, strict = (
        outcome(command, *usual, *more, source="rows.arff")
        for more in ([], ["--json"], ["--quiet"], ["--strict"])
    )
    assert plain[0] == 0 and "rows.arff" in plain[1]
    assert as_json[1]["notices"] and quiet[:2] == (0, "") and strict[0] == 3


# Python

KEYWORD_VALUES = {
    "random_state": 1,
    "max_rows": 91,
    "target": {"b": 70},
    "ignore": ["x"],
    "categorical_features": ["site"],
    "scale": "none",
    "search": "approximate",
    "strategy": "OG",
    "k_neighbors": 1,
    "ratio": 0.5,
    "percentage": 3,
    "gap": "row",
    "plan": "even",
    "teacher": "none",
    "label_rule": "union",
    "threshold": 0.6,
    "mode": "clean",
    "one_sided": "split",
    "min_rows": 90,
    "classifier": "tram",
    "classifiers": ["tram"],
    "metric": "micro_f",
    "metrics": ["micro_f"],
    "methods": ["lpros"],
    "baselines": False,
    "test": held_out(),
    "group": "site",
    "group_pattern": r"^\d",
    "groups": np.arange(ROWS) // 4,
    "folds": 3,
    "repeats": 2,
    "smoothing": 5,
    "n_splits": 3,
    "stratify": "pairs",
    "cover": True,
    "shuffle": False,
    "test_size": 0.5,
    "validation_size": 0.2,
    "power": 1,
    "lambda1": 50,
    "lambda2": 0.01,
    "m": 2,
    "base": "logistic",
    "beta": 3,
    "similarity": 0.999,
    "max_weight": 2,
    "class_weight": "balanced",
    "min_precision": 0.6,
    "min_recall": 0.6,
    "confidence": 0.6,
    "cv": 3,
    "floor_on": "all",
    "min_labels": 2,
    "max_labels": 1,
    "k": 1,
    "top": 3,
    "scores": scores(),
    "thresholds": mlbalance.Thresholds(list("abcdef"), [0.2] * 6),
}
REFUSED = {"max_rows", "shuffle"}


def resampled(kind, **usual):
    def result(**options):
        resampling = kind(**usual | options).resample(sample())
        data = resampling.dataset()
        return data.X.tolist(), data.Y.tolist(), resampling.facts

    return result


def described(evaluation):
    return [*evaluation, *evaluation.baselines, *evaluation.verdicts, evaluation.recall]


def evaluated(**options):
    return described(mlbalance.evaluate(sample(), **{"methods": ["mlros"], "folds": 2} | options))


def chosen(**options):
    """mlros uses no features, so an option about them must reach the evaluation to show here."""
    auto = mlbalance.Auto(**{"methods": ["mlros"], "folds": 2} | options)
    auto.fit_resample(sample())
    return described(auto.evaluation_)


def folds(**options):
    splitter = mlbalance.MultiLabelKFold(**options)
    return [test.tolist() for _, test in splitter.split(sample(), groups=np.arange(ROWS) // 3)]


def parts(**options):
    usual = {"test_size": 0.1, "validation_size": 0.1}
    return [part.tolist() for part in mlbalance.split(sample(), **usual | options)]


def tuned(**options):
    return mlbalance.tune_thresholds(sample(), scores(), **options).values.tolist()


def wrapped(**options):
    model = mlbalance.TunedThresholds(mlbalance.MLkNN(), **options)
    return model.fit(sample().X, sample().Y).thresholds_.values.tolist()


def compared(thresholds=None, **options):
    models = {"old": scores(), "new": scores() ** 2}
    each = thresholds and dict.fromkeys(models, thresholds)
    return mlbalance.compare(sample(), models, each, **options).comparisons


USUAL = {"mlenn": {"threshold": 0.3}, "mltl": {"threshold": 0.2}}
CALLS = {
    **{kind.__name__: resampled(kind, **USUAL.get(name, {})) for name, kind in RESAMPLERS.items()},
    "Auto": chosen,
    "evaluate": evaluated,
    "MultiLabelKFold": folds,
    "split": parts,
    "audit": lambda **options: mlbalance.audit(sample(), held_out(), **options).datasets,
    "tune_thresholds": tuned,
    "TunedThresholds": wrapped,
    "score": lambda **options: mlbalance.score(sample(), scores(), **options).intervals,
    "compare": compared,
    "suspects": lambda **options: mlbalance.suspects(sample(), **options).cells,
    "MLkNN": lambda **options: (
        mlbalance.MLkNN(**options).fit(sample()).predict_proba(sample()).tolist()
    ),
    "weights": lambda **options: mlbalance.weights(sample(), **options).rows.tolist(),
}
KEYWORDS = [
    (name, keyword)
    for name in CALLS
    for keyword, parameter in inspect.signature(getattr(mlbalance, name)).parameters.items()
    if parameter.default is not parameter.empty and keyword not in NO_EFFECT | TESTED_APART
]


def test_no_public_name_with_options_is_left_out():
    only_hold_data = {"Dataset", "Measures", "Result"}
    tested_below = {"read", "write"}
    for name in {*mlbalance.__all__} - {*CALLS, *only_hold_data, *tested_below}:
        thing = getattr(mlbalance, name)
        if inspect.isfunction(thing) or hasattr(thing, "get_params"):
            parameters = inspect.signature(thing).parameters.values()
            assert all(each.default is each.empty for each in parameters), name


@cache
def usual_result(name, **company):
    return CALLS[name](**company)


@pytest.mark.parametrize(("name", "keyword"), KEYWORDS)
def test_a_keyword_changes_the_result(name, keyword):
    needs_floor = keyword in ("confidence", "floor_on") or (
        name == "tune_thresholds" and keyword.startswith("group")
    )
    company = {"min_recall": 0.8} if needs_floor else {}
    if keyword == "group_pattern":
        company |= {"groups": "z"} if name == "split" else {"group": "site"}
        company |= {"group": "x", "ignore": ("y", "z")} if name == "audit" else {}
    without, option = usual_result(name, **company), company | {keyword: KEYWORD_VALUES[keyword]}
    if keyword in REFUSED:
        with pytest.raises(mlbalance.MLBalanceError):
            CALLS[name](**option)
    else:
        has_no_effect = keyword == "random_state" and name.lower() in DRAW_NOTHING
        assert (CALLS[name](**option) == without) == has_no_effect


@pytest.mark.parametrize(
    ("name", "keyword"),
    [(name, each.name) for name, kind in CLASSIFIERS.items() for each in kind.parameters()],
)
def test_a_classifiers_option_changes_its_scores(name, keyword):
    def scores(text):
        options = {"methods": ["none"], "classifiers": [text], "baselines": False, "folds": 2}
        return mlbalance.evaluate(sample(), **options)[0].metrics

    assert scores(f"{name}:{keyword}={KEYWORD_VALUES[keyword]}") != scores(name)


@pytest.mark.parametrize("keyword", list(inspect.signature(mlbalance.read).parameters)[1:])
def test_a_keyword_of_read_does_what_its_flag_does(keyword):
    content, company, value = READING["--" + keyword.replace("_", "-")]
    Path("table.csv").write_text(content, "utf-8")
    Path("other.xml").write_text('<labels><label name="a"/><label name="b"/></labels>')

    def keywords(flag, text):
        name = flag.lstrip("-").replace("-", "_")
        return {name: True if text is None else int(text) if name == "label_count" else text}

    def read(**options):
        try:
            data = mlbalance.read("table.csv", **options)
        except mlbalance.DataError:
            return None
        return data.label_names, data.kinds.tolist(), len(data)

    usual = keywords(*company.split()) if company else {}
    assert read(**usual, **keywords(keyword, value)) not in (None, read(**usual))


def test_write_takes_its_format_from_the_keyword():
    mlbalance.write(sample(), "out.csv", to="jsonl")
    assert Path("out.csv").read_text().startswith('{"x": ')
