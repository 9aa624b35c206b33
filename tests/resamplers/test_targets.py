import pickle

import numpy as np
import pytest
from sklearn.base import clone

import mlbalance
from mlbalance import MLROS, SMOTE
from tests.support import arff_file, cli, dataset, labels

Y = labels(*["a"] * 20, *["ab"] * 4, *["b"] * 4, *["bc"] * 2)  # 24, 10 and 2 rows
X = np.arange(30.0)[:, None] / 7


def counts(sampler, Y=Y):
    return sampler.fit_resample(X, Y)[1].sum(axis=0).tolist()


@pytest.mark.parametrize(
    ("method", "options", "target", "after"),
    [
        (SMOTE, {}, {1: 30}, [32, 30, 6]),  # each of b's rows makes two
        (MLROS, {}, {"1": 30}, [32, 30, 6]),  # beyond the default 25%
        (SMOTE, {"strategy": "OG"}, {1: 30, 2: 5}, [24, 30, 5]),
        (SMOTE, {"strategy": "PG"}, ["1=30"], [24, 30, 2]),
        (SMOTE, {}, {1: 30, 2: 12}, [28, 30, 14]),  # c's ten rows count towards b
        (MLROS, {}, {1: 12, 2: 12}, [24, 20, 12]),
        (MLROS, {}, {0: 5}, [24, 10, 2]),
    ],
)
def test_the_named_labels_rise(method, options, target, after):
    assert counts(method(target=target, **options)) == after


@pytest.mark.parametrize("method", [SMOTE, MLROS])
def test_a_percentage_that_was_given_caps_and_warns(method):
    with pytest.warns(
        mlbalance.MLBalanceWarning, match="short of the target: '2'; raise percentage"
    ):
        assert counts(method(target={2: 100}, percentage=25)) == [24, 17, 9]


def test_the_default_percentage_stays_one_in_a_copy():
    sampler = MLROS(target={2: 100})
    assert counts(clone(sampler))[2] == counts(pickle.loads(pickle.dumps(sampler)))[2] == 100


def test_a_parent_rises_with_its_child():
    data = dataset(X, Y, label_names=list("abc"), parents=np.array([-1, -1, 1]))
    _, after = SMOTE(strategy="OG", target={"b": 20, "c": 8}).fit_resample(data)
    assert after.sum(axis=0).tolist() == [24, 20, 8]


def test_a_label_that_cannot_rise():
    with pytest.raises(mlbalance.DataError, match="'2' alone, so PG cannot"):
        counts(SMOTE(strategy="PG", target={2: 9}))
    with pytest.raises(mlbalance.DataError, match="'2' has no row"):
        counts(MLROS(target={2: 9}), Y * [1, 1, 0])


@pytest.mark.parametrize("command", ["smote", "mlros"])
def test_the_report_shows_what_rose_too(tmp_path, command):
    path = arff_file(tmp_path, ["x real"], ["1,1,0,0"] * 4 + ["2,0,1,1", "3,1,1,0"], "'t: -C -3'")
    path.write_text(path.read_text().replace("real\n", "real\n@attribute '{k}=v' {0,1}\n"))
    words = command, path, "--dry-run", "--target", "a=6"
    assert "'a' from 2 to 6. Rose too: '{k}=v' from 5 to 7, 'b' from 1 to 3." in cli(*words).out
    report = cli(command, path, "--dry-run", "--target", "{k}=v=10", "--json").json
    assert report["parameters"]["percentage"] is None
    assert report["targets"] == {
        "labels": [{"name": "{k}=v", "before": 5, "after": 10, "target": 10}],
        "others": [{"name": "a", "before": 2, "after": 3}],
    }


@pytest.mark.parametrize(
    ("options", "mention"),
    [
        ("--target Snwo=50", "no label 'Snwo'; the nearest is 'snow'"),
        ("--target snow", "LABEL=N"),
        ("--target snow=0", "LABEL=N"),
        ("--target snow=1.5", "LABEL=N"),
        ("--target snow=50 --target snow=60", "twice"),
        ("--target snow=50 --ratio 0.5", "leave out --ratio"),
        ("--target snow=50 --plan even", "--plan even"),
    ],
)
def test_bad_targets(folder, options, mention):
    cli("smote", "in.arff", "out.arff", *options.split()).refused(mention, status=2)


def test_an_enormous_target_meets_the_row_limit(folder):
    cli("mlros", "in.arff", "out.arff", f"--target=snow={10**30}").refused("over the limit")
