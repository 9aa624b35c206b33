import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import mlbalance
from mlbalance import Auto, DataError, Dataset
from mlbalance.core.schema import Kind
from mlbalance.evaluation.methods import apply, traced
from mlbalance.evaluation.specs import as_method
from tests.evaluation import own
from tests.support import CASES, SAMPLES, cli, data_lines, dense, with_values

LOGISTIC = "br:base=logistic"


def rare_labels(rows=400):
    """A table on whose rare labels logistic regression is too timid, with a patient's number."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 3)).round(3)
    Y = X + rng.normal(size=X.shape) / 2 > [0, 1.4, 1.4]
    features = pd.DataFrame(X, columns=list("xyz")).assign(patient=np.arange(rows) // 2 * 7)
    return features, pd.DataFrame(Y.astype(int), columns=list("abc"))


@pytest.fixture
def timid(folder):
    mlbalance.write(Dataset(*rare_labels()), "timid.arff")
    return "timid.arff"


def auto(*arguments):
    told = [] if "--group" in str(arguments) else ["--no-group"]  # as the patients repeat
    return cli("auto", "--jobs=1", "--folds=5", *arguments, *told)


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--method mlmix --percentage 60 --seed 3 --group patient",
        "--method lprus:percentage=5+smote:k=3 --ignore patient",
        "--method smote:percentage=30+mlmix:percentage=40+lprus:percentage=2",
    ],
)
def test_the_printed_command_gives_the_same_rows(timid, options):
    report = auto(timid, "out.arff", "--classifier", LOGISTIC, *options.split(), "--json").json
    assert report["chosen"] == report["evaluation"]["verdicts"][0]["method"] is not None
    assert 0 < report["added"] - report["removed"] <= (240 if "60" in options else 400)
    rows = data_lines("out.arff")
    for command in report["command"].split("&&"):
        assert cli(*shlex.split(command)[1:]).status == 0
    assert data_lines("out.arff") == rows and command.endswith("out.arff")


def test_it_applies_what_evaluate_advises_and_shows_why(timid):
    options = [timid, "--classifier", LOGISTIC, "--metric=g_mean", "--group=patient", "--seed=2"]
    methods = ["--method=mlmix:percentage=100", "--method=smote:percentage=100"]
    expected = cli("evaluate", "--jobs=1", "--folds=5", *options, *methods, "--json").json
    found = auto(*options, "--dry-run", "--json").json["evaluation"]
    assert all(found[key] == expected[key] for key in ("results", "baselines", "verdicts"))
    shown = " ".join(auto(*options, "--dry-run").out.split())
    assert expected["verdicts"][0]["text"] in shown and "IRLbl" in shown


def test_if_nothing_is_advised_the_rows_stay_and_it_says_why(folder):
    photos = mlbalance.read("in.arff")
    shuffled = with_values(photos, Y=np.random.default_rng(0).permutation(photos.Y))
    mlbalance.write(shuffled, "noise.arff")
    report = auto("noise.arff", "out.arff", "--json").json
    assert (report["chosen"], report["command"], report["added"]) == (None, None, 0)
    assert [each["code"] for each in report["notices"]] == []
    assert "learns from the features" in report["evaluation"]["verdicts"][0]["text"]
    assert data_lines("out.arff") == data_lines("noise.arff")
    assert "IRLbl" not in auto("noise.arff", "out.arff").out


def test_a_method_over_the_budget_is_not_chosen(timid):
    options = ["--classifier", LOGISTIC, "--method=mlmix:percentage=150", "--dry-run"]
    ran = auto(timid, *options)
    assert "150% more rows; allow that with --percentage" in ran.err and "nothing" in ran.out
    assert auto(timid, *options, "--percentage=150", "--json").json["added"] == 600


@pytest.mark.parametrize("group", [None, "patient"])
def test_a_large_set_is_judged_on_a_sample_and_resampled_whole(timid, monkeypatch, group):
    monkeypatch.setattr("mlbalance.auto.MOST_ROWS", 300)
    options = [
        "--classifier",
        LOGISTIC,
        "--method=mlmix",
        "--dry-run",
        *(["--group", group] if group else []),
    ]
    report = auto(timid, *options, "--json").json
    assert (report["evaluation"]["instances"], report["added"]) == (300, 400)
    assert "on a sample of 300 rows" in auto(timid, *options).out


def test_rows_with_missing_labels_pass_through(tmp_path):
    source = CASES / "missing-labels/data.arff"
    assert auto(source, tmp_path / "out.arff", "--folds=2").status == 0
    assert len(mlbalance.read(tmp_path / "out.arff")) == len(mlbalance.read(source))


def test_in_python_it_takes_objects_and_keeps_the_containers():
    X, Y = rare_labels()
    methods = {"idle": own.Repeat(1), "mine": mlbalance.SMOTE(percentage=80)}
    chooser = clone(Auto(classifier=LogisticRegression(), methods=methods, folds=5, no_group=True))
    new_X, new_Y = chooser.fit_resample(X, Y)
    assert chooser.chosen_ == chooser.evaluation_.verdicts[0].method == "mine"
    expected = mlbalance.SMOTE(percentage=80).fit_resample(X, Y)
    assert new_X.equals(expected[0]) and new_Y.equals(expected[1])
    idle = Auto(methods=[own.Repeat(1)], folds=2, no_group=True)
    assert idle.fit_resample(X, Y)[0].equals(X) and idle.chosen_ is None


def test_evaluate_can_nest_it():
    X, Y = rare_labels()
    data = Dataset(X.drop(columns="patient"), Y)
    method = "auto:folds=2,percentage=0"
    none, nested = mlbalance.evaluate(data, methods=[method], folds=2, baselines=False)
    assert nested.metrics["macro_f"].folds == none.metrics["macro_f"].folds


@pytest.mark.parametrize("sample", ["photos", "tickets"])
@pytest.mark.parametrize("chain", ["remedial+mlsmote", "smote+lprus+mlros", "mlenn+lprus"])
def test_a_chain_is_one_resampling_of_the_input(sample, chain):
    data = mlbalance.read(SAMPLES / f"{sample}.arff")
    resampling, expected = traced(as_method(chain), data, 0), apply(as_method(chain), data, 0)[0]
    made = resampling.dataset()
    np.testing.assert_array_equal(dense(made.X), dense(expected.X))
    np.testing.assert_array_equal(made.Y, expected.Y)
    kind, source, _ = resampling.provenance()
    copies = kind != "synthetic"
    np.testing.assert_array_equal(dense(made.X)[copies], dense(data.X)[source[copies]])


def test_a_foreign_methods_rows_are_found_again():
    class Mine:
        def fit_resample(self, X, Y):
            return np.array([[9.0], [1], [1], [1], [8.4]]), Y[[3, 1, 1, 1, 3]]

    X = pd.DataFrame({"x": [0.0, 1, 1, 9, 5], "ticket": [10, 11, 12, 13, 14]})
    data = Dataset(X, [[1, 0], [0, 1], [0, 1], [1, 1], [np.nan, 1]])
    resampling = traced((Mine(),), data.treating(["ticket"], Kind.PASSTHROUGH), 0)
    assert resampling.dataset().X.tolist() == [
        [1, 11],
        [1, 12],
        [9, 13],
        [5, 14],
        [1, 11],
        [8.4, 13],
    ]
    assert resampling.provenance().kind.tolist() == ["kept"] * 4 + ["copy", "synthetic"]


def test_a_foreign_method_may_return_dense_rows_but_no_blend_of_categories():
    tickets, photos = (mlbalance.read(SAMPLES / f"{name}.arff") for name in ("tickets", "photos"))
    resampling = traced(
        (own.Midpoints(),), tickets.treating(tickets.categorical_features, Kind.PASSTHROUGH), 0
    )
    assert resampling.added and not resampling.removed
    assert not (resampling.dataset().X.data % 1).any()  # the word counts stay whole
    with pytest.raises(DataError, match="'camera' cannot have"):
        traced((own.Midpoints(),), photos, 0)
