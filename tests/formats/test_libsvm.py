import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import mlbalance
from tests.formats.tables.support import rewritten, saved, tags_of
from tests.support import SAMPLES, cli


def test_rows_as_they_are_typed(tmp_path):
    content = "# about\n17,3 9:1 1:0.50 # first\r\n\n 2:-1e2\n3.0\n3, 17\t1:+.5\n"
    data = mlbalance.read(saved(tmp_path, content, "in.svm"))
    assert tags_of(data) == [["3", "17"], [], ["3"], ["3", "17"]]
    assert data.feature_names == list("123456789")
    assert data.X[:, [0, 1, 8]].toarray().tolist() == [
        [0.5, 0, 1],
        [0, -100, 0],
        [0] * 3,
        [0.5, 0, 0],
    ]


def test_the_first_line_of_counts_is_heeded_and_kept_true(tmp_path):
    path = saved(tmp_path, "4 5 3\n0,2 0:1.50 # note\n0 3:1\n\n0 1:2\n", "in.svm")
    data = mlbalance.read(path)
    assert (data.X.shape, data.label_names) == ((4, 5), ["0", "1", "2"])
    first, *rows = rewritten(path, "remedial").splitlines()
    assert first == "5 5 3"
    assert sorted(rows) == ["", "0 0:1.50 # note", "0 1:2", "0 3:1", "2 0:1.50 # note"]


def test_dropping_a_label_lowers_the_count_and_says_if_others_move(tmp_path):
    path, out = saved(tmp_path, "2 5 3\n0,2 0:1.50\n1,2 3:1\n", "in.svm"), tmp_path / "out.svm"
    assert "after 1 move down" in cli("convert", path, out, "--drop-label", "1").out
    assert out.read_text() == "2 5 2\n0,1 0:1.50\n1 3:1\n"
    assert cli("convert", path, out, "--drop-label", "2").err == ""
    assert out.read_text() == "2 5 2\n0 0:1.50\n1 3:1\n"


def test_scikit_learn_reads_ours_and_we_read_its(tmp_path):
    data = mlbalance.read(SAMPLES / "tickets.arff")
    ran = cli("convert", SAMPLES / "tickets.arff", tmp_path / "ours.svm")
    assert "numbered from 0 in this order: 'login', 'billing'" in ran.out
    X, labels = load_svmlight_file(tmp_path / "ours.svm", multilabel=True)
    np.testing.assert_array_equal(X.toarray(), data.X.toarray())
    assert [list(each) for each in labels] == [np.flatnonzero(row).tolist() for row in data.Y]
    dump_svmlight_file(data.X.toarray(), data.Y, str(tmp_path / "its.svm"), multilabel=True)
    found = mlbalance.read(tmp_path / "its.svm")
    np.testing.assert_array_equal(found.X.toarray(), data.X.toarray())
    np.testing.assert_array_equal(found.Y, data.Y)


@pytest.mark.parametrize(
    ("content", "mentions"),
    [
        ("1 1:1\n2 1:x\n", ["line 2", "'1:x'"]),
        ("1 1:1\n-1 1:1\n", ["line 2", "'-1'"]),
        ("1 1:1\n1 2 1:1\n", ["line 2", "'2'"]),
        ("1 qid:3 1:1\n", ["line 1", "'qid:3'"]),
        ("1 1:1\n1 2:1 2:1\n", ["line 2", "index 2", "repeated"]),
        ("1 4000000000:1\n", ["line 1", "limit"]),
        ("1 9000000000 2\n1 1:1\n", ["line 1", "limit"]),
        ("3 2 2\n1 1:1\n", ["line 1", "3 rows"]),
        ("1 2 2\n1 2:1\n", ["line 2", "feature 2"]),
        ("1 2 2\n2 1:1\n", ["line 2", "label 2"]),
        ("1:1\n", ["no row has a label"]),
    ],
)
def test_a_fault_is_named(tmp_path, content, mentions):
    cli("stats", saved(tmp_path, content, "in.svm")).refused("in.svm", *mentions)


def test_text_is_left_out_and_categories_become_flags_with_a_warning(tmp_path):
    rows = [f"n{at},{'rgb'[at % 3]},{at + 0.5},{['yes', 'no'][at % 2]},7\n" for at in range(6)]
    path = saved(tmp_path, "".join(["note,colour,x,on,t\n", *rows]))
    report = cli("convert", path, tmp_path / "out.svm", "--tags", "t", "--json").json
    assert [each["code"] for each in report["notices"]] == ["columns_lost"]
    assert (tmp_path / "out.svm").read_text().splitlines()[:2] == ["7 3:1 4:0.5 5:1", "7 2:1 4:1.5"]


def test_a_missing_value_is_not_turned_into_zero(tmp_path):
    cli("convert", SAMPLES / "photos.arff", tmp_path / "out.svm").refused("line", "'warmth'")


@pytest.mark.parametrize("zero_based", [True, False])
def test_every_part_keeps_the_first_index_and_the_width(tmp_path, zero_based):
    X = np.tile([0.0, 7, 9, 0], (40, 1))
    X[3, 0], X[7, 3] = 1, 2
    Y, path = np.eye(2, dtype=int)[np.arange(40) % 2], str(tmp_path / "in.svm")
    dump_svmlight_file(X, Y, path, multilabel=True, zero_based=zero_based)
    cli("split", path, tmp_path, "--folds", 4)
    for part in tmp_path.glob("in-fold*"):
        for found in mlbalance.read(part).X, load_svmlight_file(part, multilabel=True)[0]:
            assert found.shape == (10, 4) and (found.toarray()[:, 1:3] == [7, 9]).all()


def test_x_has_the_indices_that_scikit_learn_takes(tmp_path):
    X = mlbalance.read(saved(tmp_path, "0 1:1 2:.5\n1 2:1\n", "in.svm")).X
    assert X.indices.dtype == X.indptr.dtype == np.int32


@pytest.mark.parametrize("content", ["0 1:1\n0 1:2\n0,2 1:3\n", "0 1:1\n0 1:2\n2 1:3\n"])
def test_scikit_learns_tuples_of_floats_are_tags(tmp_path, content):
    X, y = load_svmlight_file(saved(tmp_path, content, "in.svm"), multilabel=True)
    assert mlbalance.Dataset(X, y).label_names == ["0", "2"]
    assert mlbalance.MLROS(percentage=50).fit_resample(X, y)[1] == [*y, y[2]]
