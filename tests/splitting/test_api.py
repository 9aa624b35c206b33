import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, check_cv, cross_val_predict, cross_validate
from sklearn.neighbors import KNeighborsClassifier

import mlbalance
from mlbalance import MultiLabelKFold, split
from tests.splitting.test_stratify import skewed
from tests.support import SAMPLES, cli

Y = skewed(100, 4).astype(int)
X = np.random.default_rng(0).random((100, 3))
GROUPS = np.arange(100) // 4


def listed(parts):
    return [rows.tolist() for rows in parts]


@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        ({}, [75, 25]),
        ({"test_size": 0.07}, [93, 7]),  # 0.07 * 100 is a little over 7 in floating point
        ({"test_size": 0.101}, [89, 11]),
        ({"test_size": 0.999}, [1, 99]),
        ({"test_size": 1}, [99, 1]),
        ({"test_size": np.int8(30), "validation_size": 0.111}, [58, 12, 30]),
    ],
)
def test_a_share_of_all_rows_is_rounded_up_and_a_count_is_exact(options, sizes):
    parts = split(Y, **options)
    assert list(map(len, parts)) == sizes
    assert sorted(np.concatenate(parts)) == list(range(100))


@pytest.mark.parametrize("kind", [scipy.sparse.csr_matrix, scipy.sparse.coo_array, pd.DataFrame])
def test_the_container_of_the_labels_does_not_matter(kind):
    assert listed(split(kind(Y), groups=GROUPS)) == listed(split(Y, groups=GROUPS))


def test_the_type_of_the_groups_does_not_matter():
    names = [f"patient {each}" for each in GROUPS]
    kinds = names, pd.Series(names, dtype="category"), -GROUPS[:, None], GROUPS + 2**60
    train, test = split(Y, groups=GROUPS)
    assert not set(GROUPS[train]) & set(GROUPS[test])
    assert all(listed(split(Y, groups=each)) == listed([train, test]) for each in kinds)


@pytest.mark.parametrize(
    ("options", "mention"),
    [
        ({"test_size": 1.0}, "test_size must be"),
        ({"test_size": True}, "test_size must be"),
        ({"validation_size": 0}, "validation_size must be"),
        ({"test_size": 60, "validation_size": 0.4}, "lower test_size or validation_size"),
        ({"stratify": Y}, "stratify must be"),
        ({"random_state": -1}, "random_state must be"),
        ({"groups": GROUPS[1:]}, "each of 100 rows"),
        ({"groups": [7] * 100}, "1 group cannot fill 2 parts"),
        ({"groups": [*"ab" * 49, "c", None]}, r"groups\[99\] is missing"),
        ({"groups": [*"ab" * 49, "c", np.nan]}, r"groups\[99\] is missing"),
        ({"groups": pd.array([None, *"abc" * 33], "string")}, r"groups\[0\] is missing"),
    ],
)
def test_bad_arguments(options, mention):
    with pytest.raises(mlbalance.MLBalanceError, match=mention):
        split(Y, **options)


def test_a_lacking_label_is_a_warning_in_pythons_words():
    with pytest.warns(mlbalance.MLBalanceWarning, match="'sun'; add cover$") as caught:
        split([["sea"]] * 18 + [["sun"]] * 2, test_size=2)
    assert caught[0].filename == __file__


def test_python_and_the_command_give_the_same_parts(tmp_path):
    def assigned(*options):
        parts = tmp_path / str(len(options))
        cli("split", SAMPLES / "photos.arff", parts, "--assignments", tmp_path / "a", *options)
        return pd.read_csv(tmp_path / "a").groupby("part")["row"].agg(list)

    data = mlbalance.read(SAMPLES / "photos.arff")
    parts = split(data, 50, validation_size=0.1, stratify="pairs", cover=True, random_state=3)
    found = assigned(
        "--test-size=50", "--validation-size=.1", "--stratify=pairs", "--cover", "--seed=3"
    )
    assert listed(parts) == list(found[["train", "validation", "test"]])
    assert listed(test for _, test in MultiLabelKFold(3).split(data)) == list(assigned("--folds=3"))


def test_the_folds_follow_scikit_learns_conventions():
    cv = MultiLabelKFold(4, shuffle=True, random_state=1)
    folds = [listed(fold) for fold in cv.split(X, Y)]
    assert check_cv(cv) is cv and cv.get_n_splits() == cv.get_n_splits(X, Y, GROUPS) == len(folds)
    assert repr(cv).startswith("MultiLabelKFold(n_splits=4, ")
    assert all(sorted(train + test) == list(range(100)) for train, test in folds)
    assert sorted(row for _, test in folds for row in test) == list(range(100))
    for same in cv, pickle.loads(pickle.dumps(cv)), clone(cv, safe=False):
        assert [listed(fold) for fold in same.split(scipy.sparse.csr_array(X), Y)] == folds
    drawing = MultiLabelKFold(4, random_state=np.random.RandomState(0))
    assert listed(next(drawing.split(X, Y))) != listed(next(drawing.split(X, Y)))
    assert cross_val_predict(KNeighborsClassifier(), X, Y, cv=cv).shape == Y.shape
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 3]}, cv=cv)
    assert clone(search).fit(X, Y, groups=GROUPS).n_splits_ == 4


@pytest.mark.parametrize("routing", [False, True])
def test_scikit_learn_hands_over_the_groups(routing):
    given = {"params": {"groups": GROUPS}} if routing else {"groups": GROUPS}
    with sklearn.config_context(enable_metadata_routing=routing):
        scores = cross_validate(
            KNeighborsClassifier(), X, Y, cv=MultiLabelKFold(3), return_indices=True, **given
        )
    for train, test in zip(*scores["indices"].values(), strict=True):
        assert not set(GROUPS[train]) & set(GROUPS[test])


@pytest.mark.parametrize(
    ("attempt", "mention"),
    [
        (lambda: MultiLabelKFold(1), "n_splits must be"),
        (lambda: MultiLabelKFold(shuffle=False), "always shuffled"),
        (lambda: MultiLabelKFold(101).split(X, Y), "100 rows cannot fill 101 parts"),
        (lambda: MultiLabelKFold().split(X), "give y too"),
        (lambda: MultiLabelKFold().split(X[1:], Y), "99 rows"),
    ],
)
def test_bad_folds(attempt, mention):
    with pytest.raises(ValueError, match=mention):
        attempt()
