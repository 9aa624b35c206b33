"""What each release stored opens whole. That release's own code wrote its folder in `stored`.

The figures here and in `expected.json` are what 0.3.0 read from them, or 0.4.0 from its own.
"""

import csv
import dataclasses
import gzip
import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.utils.validation import check_is_fitted

import mlbalance
from tests.support import cli, dense

STORED = Path(__file__).with_name("stored")
EXPECTED = json.loads((STORED / "expected.json").read_bytes())


def unpickled(release):
    objects = pickle.loads(gzip.decompress((STORED / release / "objects.pickle.gz").read_bytes()))
    return pickle.loads(pickle.dumps(objects))  # what was migrated can be stored again


def column(path, name):
    with path.open() as file:
        return np.array([row[name] for row in csv.DictReader(file)])


@pytest.mark.parametrize("name", EXPECTED)
def test_a_data_file_opens_whole(name):
    expected = EXPECTED[name]
    data = mlbalance.read(STORED / name, **expected["options"])
    assert list(data.X.shape) == expected["shape"]
    assert np.nansum(dense(data.X)) == pytest.approx(expected["sum"], abs=1e-4)
    assert list(zip(data.label_names, data.Y.sum(0), strict=True)) == [*expected["labels"].items()]


def test_provenance_assignments_and_duplicates_name_the_rows_that_are_read():
    before, after = (mlbalance.read(STORED / f"0.1.0/photos{end}.arff") for end in ("", "-smote"))
    sources = column(STORED / "0.1.0/photos-smote.csv", "source").astype(int)
    np.testing.assert_array_equal(after.Y, before.Y[sources])

    whole = mlbalance.read(STORED / "0.2.0/reviews.parquet")
    test = mlbalance.read(STORED / "0.2.0/parts/reviews-test.parquet")
    np.testing.assert_array_equal(
        test.X, whole.X[column(STORED / "0.2.0/parts.csv", "part") == "test"]
    )

    rows, groups = (column(STORED / "0.3.0/twins.csv", name) for name in ("row", "group"))
    X = dense(mlbalance.read(STORED / "0.1.0/tickets.arff").X)[rows.astype(int)]
    assert len(np.unique(X, axis=0)) == len(set(groups)) < len(rows)


@pytest.mark.parametrize("name", ["thresholds", "floors"])
def test_thresholds_give_the_labels_that_they_gave(name, tmp_path):
    folder, out = STORED / "0.3.0", tmp_path / "out.csv"
    cli("predict", "--thresholds", folder / f"{name}.json", folder / "scores.csv", out)
    assert out.read_text() == (folder / f"{name}-labels.csv").read_text()


def assert_still_work(resamplers, data):
    for resampler in resamplers:
        check_is_fitted(resampler)
        assert len(resampler.provenance_.kind) == len(resampler.sample_indices_) > 0
        assert len(resampler.fit_resample(data)[1]) == len(resampler.sample_indices_)


def test_pickles_of_the_first_release_load_and_work():
    resamplers, data, measures, results = unpickled("0.1.0")
    assert measures.mean_ir == mlbalance.measure(data).mean_ir == pytest.approx(9.6890004)
    assert (data.categorical_features, data.origin, len(resamplers)) == ([5], "photos.arff", 11)
    assert np.isnan(measures.label_scumble).all()
    assert_still_work(resamplers, data)
    assert "macro-F 0.497" in repr(results[1])
    score = dataclasses.asdict(results[1])["metrics"]["macro_f"]
    assert (score["mean"], score["pooled"]) == (pytest.approx(0.4968339), None)


@pytest.mark.parametrize(
    ("release", "chosen", "best", "rank"),
    [("0.2.0", None, None, 4), ("0.3.0", "smote:percentage=100", "weights", 4.5)],
)
def test_later_pickles_load_and_work(release, chosen, best, rank, tmp_path):
    saved = unpickled(release)
    reviews, evaluation = saved["data"]["reviews.csv"], saved["evaluation"]
    assert saved["auto"].chosen_ == chosen
    assert_still_work([*saved["resamplers"], saved["auto"]], reviews)
    assert saved["classifier"].predict_proba(reviews).sum() == pytest.approx(630.0044274)
    assert len(list(saved["splitter"].split(reviews))) == 3
    assert saved["weights"].labels[0] == (400 - 23) / 23
    assert saved["measures"].mean_ir == mlbalance.measure(reviews).mean_ir

    assert evaluation[1].metrics["macro_f"].mean == pytest.approx(0.489732)
    assert (evaluation.verdicts[0].dataset, evaluation.verdicts[0].best) == ("reviews", best)
    assert isinstance(evaluation.verdicts[0], mlbalance.Verdict)
    assert (evaluation.friedman[0].average_ranks["none"], evaluation.leaked_rows) == (rank, {})
    assert evaluation.ranks[0].method == "none"

    mlbalance.write(reviews, tmp_path / "out.jsonl")
    first = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[0])
    assert (first["review_id"], first["price"], first["channel"]) == ("0001", 80.55, "web")


def test_pickled_thresholds_scores_and_audits_load_and_work():
    saved = unpickled("0.3.0")
    X = np.nan_to_num(saved["data"]["reviews.csv"].X)
    assert saved["tuned"].predict(X).sum(0).tolist() == [18, 107, 107, 400, 22, 197]
    in_file = mlbalance.Thresholds.load(STORED / "0.3.0/thresholds.json")
    assert saved["thresholds"].values.tolist() == in_file.values.tolist()
    assert saved["score"].metrics["macro_f"] == pytest.approx(0.5726855)
    assert saved["score"].labels[0]["count"] == saved["evaluation"][0].labels[0]["count"] == 23
    assert len(saved["score"].to_frame()) == 6 and "macro-F 0.573," in repr(saved["score"])
    assert saved["audit"].datasets[1]["leaked_rows"] == 120


def test_an_experiment_folder_has_the_files_that_its_index_lists():
    folder = STORED / "0.4.0/experiment"
    with (folder / "index.csv").open() as index:
        entries = list(csv.DictReader(index))
    assert [entry["method"] for entry in entries] == ["none", "mlros"] * 2
    for entry in entries:
        train, test = (mlbalance.read(folder / entry[p], tags="topics") for p in ("train", "test"))
        assert (len(train), len(test)) == (int(entry["rows"]), 40)
        assert mlbalance.measure(train).mean_ir == pytest.approx(float(entry["mean_ir"]))


def test_a_split_replaces_an_earlier_releases_experiment(tmp_path):
    shutil.copytree(STORED / "0.4.0/experiment", tmp_path / "folds")
    arguments = "split", "--tags=topics", "--method=mlros", STORED / "0.4.0/few.csv"
    cli(*arguments, "--test-size=0.5", tmp_path / "folds").refused("another split")
    assert cli(*arguments, "--folds=2", tmp_path / "folds").status == 0


def test_exported_suspects_name_the_cells_that_are_read():
    data = mlbalance.read(STORED / "0.4.0/few.csv", tags="topics")
    rows, names, given = (
        column(STORED / "0.4.0/suspects.csv", name) for name in ("row", "label", "given")
    )
    labels = [data.label_names.index(name) for name in names]
    assert data.Y[rows.astype(int), labels].tolist() == given.astype(int).tolist()


def test_pickles_of_the_fourth_release_load_and_work(tmp_path):
    saved = unpickled("0.4.0")
    data = saved["data"]
    assert_still_work(saved["resamplers"], data)
    assert len(list(saved["splitter"].split(data))) == 3
    assert saved["tuned"].predict(np.nan_to_num(data.X)).sum(0).tolist() == [3, 30, 4, 80, 10, 40]
    assert saved["score"].metrics["macro_f"] == pytest.approx(0.5133220)
    assert saved["comparison"].worse == ["new"]
    assert repr(saved["suspects"]) == "<Suspects: 7 missing, 3 spurious>"
    assert saved["audit"].datasets[1]["leaked_rows"] == 80
    assert saved["evaluation"][1].metrics["macro_f"].pooled == pytest.approx(0.3028626)

    mlbalance.write(saved["weighted"], tmp_path / "weighted.arff")
    again = mlbalance.read(tmp_path / "weighted.arff")
    assert "weight" not in again.feature_names
    assert again.weights.max() == pytest.approx(2.3047018)


@pytest.mark.parametrize("name", ["more.csv", "more.arff", "more.parquet"])
def test_a_record_of_the_first_version_is_read_whole(name):
    data = mlbalance.read(STORED / "record-1" / name)
    assert data.label_names == list(EXPECTED["0.4.0/weighted.csv"]["labels"])
    assert (data.schema.roles.group, data.schema.roles.text) == ("days", ("text",))
    assert data.schema.oversampled and "stars" in data.categories
    assert data.weights.max() == pytest.approx(2.3047018, abs=1e-3)


def test_a_record_of_the_first_version_names_the_labels_of_libsvm():
    data = mlbalance.read(STORED / "record-1/few.svm")
    labels = dict(zip(data.label_names, data.Y.sum(0), strict=True))
    assert labels == EXPECTED["0.4.0/weighted.csv"]["labels"]
