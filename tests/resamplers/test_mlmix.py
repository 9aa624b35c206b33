"""MLMix: its teacher against plain versions, its rows, and its report."""

import os
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

import mlbalance
from mlbalance.core import parallel
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.schema import Kind
from mlbalance.resamplers.methods.mlmix import informative_cells
from mlbalance.resamplers.shared import teacher as teacher_module
from mlbalance.resamplers.shared.kernel import Kernel
from mlbalance.resamplers.shared.teacher import PENALTY, ScoreHistogram, Teacher
from tests.support import SAMPLES, arff_file, cli, column, dense, labels


def numbers(rows, seed=0, signal=1.0):
    """Labels from 30% of the rows down to 4%, which the features explain in part."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 6))
    scores = signal * X[:, :4] + rng.normal(size=(rows, 4))
    return X, (scores > np.quantile(scores[:, 0], [0.7, 0.85, 0.92, 0.96])).astype(int)


def texts(rows, seed=0):
    """Word j, for j under 4, is in just the rows with label j. The other words are noise."""
    rng = np.random.default_rng(seed)
    Y = np.eye(4, dtype=int)[rng.choice(4, rows, p=[0.4, 0.3, 0.2, 0.1])]
    noise = rng.random((rows, 60)) < 0.08
    return np.hstack([Y, noise]) * rng.integers(1, 4, (rows, 64)).astype(float), Y


def kernel_matrix(data):
    kernel = Kernel(data, np.arange(len(data)))
    return kernel.of_rows(slice(None))


def from_distances(distances):
    return np.exp(-0.5 * distances / np.median(distances[distances > 0]))


def test_dense_features_count_by_rank_and_nominals_by_equality():
    X = np.array([[1, 0], [10, 1], [1e9, 2], [1e9, 1]])
    data = mlbalance.Dataset(X, labels(*"aabb")).treating([1], Kind.NOMINAL)
    ranks = column(-0.75, -0.25, 0.5, 0.5)
    distances = np.sqrt((ranks - ranks.T) ** 2 + (X[:, [1]] != X[:, 1]))
    np.testing.assert_allclose(kernel_matrix(data), from_distances(distances), atol=1e-7)


def test_rows_of_words_count_by_direction():
    X, Y = texts(30)
    X[0] = 0
    points = X / np.maximum(X.max(axis=0), 1)
    points[1:] /= np.linalg.norm(points[1:], axis=1, keepdims=True)
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    found = kernel_matrix(mlbalance.Dataset(X, Y))
    np.testing.assert_allclose(found, from_distances(distances), atol=1e-7)


@pytest.mark.parametrize("landmarks", [40, 12])
@pytest.mark.parametrize("make", [numbers, texts])
def test_left_out_labels_are_those_of_a_refit_without_the_row(make, landmarks, monkeypatch):
    monkeypatch.setattr(teacher_module, "MOST_LANDMARKS", landmarks)
    monkeypatch.setattr(teacher_module, "BLOCK_ROWS", 7)
    X, Y = make(40)
    Y = Y[:, :3]
    teacher = Teacher(mlbalance.Dataset(X, Y), np.random.default_rng(0))
    kernel = teacher.kernel
    K, among, shares = kernel.of_rows(slice(None)), kernel(kernel.landmarks), Y.mean(axis=0)
    assert K.shape == (40, landmarks)
    scores = []
    for row in range(40):
        A, B = np.delete(K, row, axis=0), np.delete(Y, row, axis=0) - shares
        scores.append(K[row] @ np.linalg.solve(A.T @ A + PENALTY * among, A.T @ B) + shares)
    left_out = np.vstack([block for _, block in teacher.left_out_scores()])
    np.testing.assert_allclose(left_out, scores, atol=1e-6)
    for threshold in np.linspace(0, 0.7, 15):
        found = teacher.left_out_labels(np.full(3, threshold))
        np.testing.assert_array_equal(found.dense(), np.array(scores) >= threshold)


def tally_of(scores, truth):
    tally = ScoreHistogram(1)
    tally.add(column(*scores), LabelMatrix.from_dense(column(*truth) > 0))
    return tally


FALLING = np.linspace(0.9, 0.01, 60)


@pytest.mark.parametrize("signal", [0.1, 0.3])
def test_the_thresholds_are_the_tuners_to_within_a_step(signal):
    rng = np.random.default_rng(0)
    truth = rng.random(2000) < 0.1
    scores = signal * truth + rng.random(2000) / 2
    (expected,) = mlbalance.tune_thresholds(column(*truth), column(*scores)).values
    assert tally_of(scores, truth).thresholds()[0] == pytest.approx([expected], abs=0.01)


@pytest.mark.parametrize(
    ("high", "low", "thresholds"),
    [(0.81, 0.49, (0.65, 0.65)), (0.49, 0.09, (0.29, 0.168)), (0.25, 0.01, (0.13, 0.0338))],
)
def test_the_lower_a_threshold_the_more_it_falls_for_mixes(high, low, thresholds):
    found = tally_of([high, high, low, low], [1, 1, 0, 0]).thresholds()
    assert np.ravel(found) == pytest.approx(thresholds, rel=0.04)


def test_the_cut_for_mixes_passes_at_most_eight_times_the_rows():
    _, lower = tally_of(FALLING / 5, np.arange(60) < 2).thresholds()
    assert (lower <= FALLING / 5).sum() == 16


def test_each_half_is_scored_with_the_cut_of_the_other():
    # The even rows' threshold finds no odd row. The odd rows' finds both even ones, one rightly.
    assert tally_of([0.9, 0.2, 0.5, 0.1], [1, 1, 0, 0]).macro_f()[0] == pytest.approx(2 / (2 + 2))


def test_the_standard_error_is_the_spread_over_samples():
    rng = np.random.default_rng(0)
    truths = rng.random((200, 500)) < 0.2
    found = [tally_of(truth / 4 + rng.random(500) / 2, truth).macro_f() for truth in truths]
    macro_f, errors = np.transpose(found)
    assert errors.mean() == pytest.approx(macro_f.std(), rel=0.25)


def test_copies_gain_labels_and_mixes_lie_between_with_both_parents_labels():
    X, Y = numbers(300)
    sampler = mlbalance.MLMix()
    new_X, new_Y = sampler.fit_resample(X, Y)
    kind, source, partner = sampler.provenance_
    copy, mix = kind == "relabelled", kind == "synthetic"
    assert 50 < copy.sum() <= 150 and copy.sum() + mix.sum() == 300
    assert len(set(source[copy])) == copy.sum() and (new_Y[copy] >= Y[source[copy]]).all()
    assert ((new_X[mix] - X[source[mix]]) * (new_X[mix] - X[partner[mix]]) < 0).all()
    inherited = Y[source[mix]] | Y[partner[mix]]
    assert (new_Y[mix] >= inherited).all() and (new_Y[mix] > inherited).any()


def test_without_a_teacher_each_label_has_an_equal_share_of_the_parents():
    Y = labels(*"a" * 90, *"b" * 10, *[""] * 100)
    sampler = mlbalance.MLMix(teacher="none")
    _, new_Y = sampler.fit_resample(np.arange(200.0)[:, None] / 7, Y)
    kind, source, partner = (each[200:] for each in sampler.provenance_)
    assert set(kind) == {"synthetic"} and Y[source].sum(axis=0).tolist() == [100, 100, 0]
    np.testing.assert_array_equal(new_Y[200:], Y[source] | Y[partner])


def test_a_mix_keeps_only_shared_words_and_those_that_earn_its_parents_their_labels():
    X, Y = texts(600)
    telling = informative_cells(mlbalance.Dataset(X, Y)).dense()
    np.testing.assert_array_equal(telling, np.hstack([Y, np.zeros((600, 60))]))
    sampler = mlbalance.MLMix(teacher="none")
    new_X, new_Y = (each[600:] for each in sampler.fit_resample(X, Y))
    first, second = (X[rows[600:]] for rows in sampler.provenance_[1:])
    np.testing.assert_array_equal(new_X[:, :4] > 0, new_Y)
    np.testing.assert_array_equal(new_X[:, 4:] > 0, (first * second)[:, 4:] > 0)


def test_among_words_other_columns_are_mixed_as_usual():
    X, Y = texts(600)
    colour, carried = np.arange(600) % 3, np.arange(600) % 10 == 0
    data = mlbalance.Dataset(np.column_stack([X, colour, carried]), Y)
    data = data.treating([64], Kind.NOMINAL).treating([65], Kind.PASSTHROUGH)
    result = mlbalance.MLMix(teacher="none").resample(data)
    new_X = dense(result.dataset().X)[600:]
    assert 0.27 < np.mean(new_X[:, 64] == 0) < 0.4
    np.testing.assert_array_equal(new_X[:, 65], carried[result.source])


@pytest.mark.parametrize("make", [numbers, texts])
def test_storage_and_threads_change_nothing_on_a_sampled_teacher(make, monkeypatch):
    monkeypatch.setattr(teacher_module, "MOST_LANDMARKS", 100)
    monkeypatch.setattr(teacher_module, "BLOCK_ROWS", 32)
    X, Y = make(500)
    X[:, -1] = np.arange(500) % 4
    X[::9, -3:] = np.nan
    found = []
    for container, cores in [(np.array, 1), (np.asfortranarray, 4), (scipy.sparse.csr_array, 3)]:
        monkeypatch.setattr(parallel, "cores", lambda cores=cores: cores)
        sampler = mlbalance.MLMix(categorical_features=[-1])
        found.append(np.hstack(list(map(dense, sampler.fit_resample(container(X), Y)))))
        np.testing.assert_array_equal(found[-1], found[0])
    missing = np.isnan(found[-1][:, : X.shape[1]])
    np.testing.assert_array_equal(missing, np.isnan(X[sampler.sample_indices_]))


def test_the_threads_of_blas_change_no_digit_of_the_teacher():
    script = (
        "import zlib, mlbalance; from mlbalance.resamplers.shared.teacher import Teacher as T\n"
        "fit = T._fit\n"
        "T._fit = lambda t, p: (fit(t, p), print(zlib.crc32(t.coefficients.tobytes())))[0]\n"
        f"mlbalance.MLMix().fit_resample(mlbalance.read({str(SAMPLES / 'photos.arff')!r}))"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"OPENBLAS_NUM_THREADS": threads}
        )
        for threads in "12"
    )
    assert first == second != b""


def test_only_the_commonest_labels_are_taught(monkeypatch):
    monkeypatch.setattr(teacher_module, "MOST_LABELS", 2)
    X, Y = numbers(300)
    Y = Y[:, ::-1]
    sampler = mlbalance.MLMix()
    _, new_Y = sampler.fit_resample(X, Y)
    _, source, partner = sampler.provenance_
    inherited = Y[source] | Y[np.where(partner < 0, source, partner)]
    assert (new_Y > inherited).any(axis=0).tolist() == [False, False, True, True]


def test_a_classifier_finds_more_of_the_rare_labels():
    (X, Y), (test_X, test_Y) = numbers(600), numbers(3000, seed=1)

    def macro_f(X, Y):
        predicted = [LogisticRegression().fit(X, y).predict(test_X) for y in Y.T]
        return f1_score(test_Y, np.transpose(predicted), average="macro")

    assert macro_f(*mlbalance.MLMix().fit_resample(X, Y)) > macro_f(X, Y) + 0.05


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("signal", [0, 1])
def test_a_teacher_that_learns_nothing_is_warned_of(signal, seed):
    result = mlbalance.MLMix().resample(mlbalance.Dataset(*numbers(400, seed, signal)))
    assert ("weak_teacher" in [each.code for each in result.warnings]) == (not signal)


def test_the_report_counts_the_rows_and_scores_the_teacher(tmp_path):
    source, csv = SAMPLES / "photos.arff", tmp_path / "rows.csv"
    report = cli("mlmix", source, tmp_path / "out.arff", "--json", "--provenance", csv).json
    relabelled = csv.read_text().count("relabelled")
    assert report["new_rows"] == {"relabelled": relabelled, "mixed": 400 - relabelled}
    Y = mlbalance.read(source).Y
    blind = f1_score(Y, np.ones_like(Y), average="macro")
    assert report["teacher"]["blind_macro_f"] == pytest.approx(blind)
    assert blind < report["teacher"]["macro_f"] < 1 and not report["warnings"]
    assert "model-made" in cli("mlmix", source, "--dry-run").out


def test_with_no_label_on_two_rows_there_is_no_teacher(tmp_path):
    source = arff_file(tmp_path, ["x numeric"], ["1,1,0", "2,0,1"])
    report = cli("mlmix", source, "--dry-run", "--json").json
    assert [each["code"] for each in report["notices"]] == ["weak_teacher"]
    assert report["added"] == 2 and "teacher" not in report
