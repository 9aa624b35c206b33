"""`audit`, and what `split`, `convert` and `evaluate` do about duplicates."""

import csv
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy
from hypothesis import given
from sklearn.metrics import f1_score
from sklearn.metrics.pairwise import cosine_similarity

import mlbalance
from mlbalance import Dataset
from mlbalance.formats.tables import parquet
from tests.evaluation.test_crossval import witnessed
from tests.strategies import seeds
from tests.support import cli

TRAIN = """id,text,x,kind,tags
a,Hello  World,1.0,p,u
b,hello world,1,p,u
c,HELLO WORLD,1,p,u|v
d,other words,1,p,u
e,Straße ﬁne,2,q,v
f,STRASSE fine,2,q,v
g,a last one,3,q,v
"""
TEST = "tags,kind,x,text,id\nv,q,3,A last one,h\nu,q,3,new words,i\nu,p,9,new words,j\n"
TAGS = "--tags=tags", "--column-type=kind=category"


@pytest.fixture
def files(folder):
    Path("train.csv").write_text(TRAIN, "utf-8")
    Path("test.csv").write_text(TEST)
    return "train.csv", "test.csv", *TAGS


def counts(*arguments):
    return [list(own.values())[1:] for own in cli("audit", *arguments, "--json").json["datasets"]]


def test_a_worked_example(files, monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    # By the features, a to d are one group and conflict; with the text, d is apart.
    assert counts(*files) == [[7, 2, 4, 1, 0], [3, 1, 1, 1, 2]]
    assert counts(*files, "--text=text") == [[7, 2, 3, 1, 0], [3, 0, 0, 0, 1]]
    assert counts(*files, "--text=text", "--ignore=x", "--ignore=kind")[1] == [3, 1, 1, 0, 1]


def test_the_report_shows_examples_and_the_export_has_them_all(files):
    shown = cli("audit", *files, "--text=text", "--export=rows.csv").out
    assert "lines 2 (id a), 3 (id b), 4 (id c)" in shown and "can coincide" in " ".join(
        shown.split()
    )
    assert "line 2 (id h) = line 8 (id g) of train.csv" in shown
    with Path("rows.csv").open() as file:
        rows = [",".join(row) for row in csv.reader(file)]
    assert rows[0] == "group,file,row,line,id,conflicting,leaked,labels" and len(rows) == 8
    assert (rows[3], rows[-1]) == ("1,train.csv,2,4,c,1,0,u|v", "3,test.csv,0,2,h,0,1,v")
    assert "add --text 'text'" in " ".join(cli("audit", *files).out.split())


def test_a_rule_gates_each_file(files):
    assert cli("audit", *files, "--require=rows>=3", "--require=duplicate_groups<=2").status == 0
    ran = cli("audit", *files, "--require=leaked_rows==0")
    assert ran.status == 3 and "test.csv fails leaked_rows==0: its leaked_rows is 2" in ran.err


def plain_counts(parts):
    seen, found = set(), []
    for X, Y in parts:
        groups = defaultdict(list)
        for features, labels in zip(X.tolist(), Y, strict=True):
            groups[repr([value + 0.0 for value in features])].append(labels)
        sizes = [len(rows) for rows in groups.values()]
        conflicts = [
            (np.equal(rows, 1).any(0) & np.equal(rows, 0).any(0)).any() for rows in groups.values()
        ]
        leaked = sum(len(rows) for key, rows in groups.items() if key in seen)
        found.append(
            [len(X), sum(size > 1 for size in sizes), len(X) - len(sizes), sum(conflicts), leaked]
        )
        seen |= set(groups)
    return found


@given(seeds)
def test_it_equals_a_plain_count_for_dense_and_sparse_rows(seed):
    rng = np.random.default_rng(seed)
    parts = [
        (
            rng.choice([0, -0.0, 1, -1, np.nan], (25, 2)),
            rng.choice([0, 1, np.nan], (25, 2), p=[0.6, 0.1, 0.3]),
        )
        for _ in range(3)
    ]
    kinds = np.array, scipy.sparse.csr_array, np.array
    found = mlbalance.audit(
        *(Dataset(kind(X), Y) for kind, (X, Y) in zip(kinds, parts, strict=True))
    )
    assert [list(own.values())[1:] for own in found.datasets] == plain_counts(parts)


@pytest.mark.parametrize("suffix", ["arff", "csv", "jsonl", "parquet"])
def test_a_file_leaks_wholly_into_its_conversion(folder, suffix):
    cli("convert", "in.arff", f"same.{suffix}")
    assert counts("in.arff", f"same.{suffix}") == [[400, 0, 0, 0, 0], [400, 0, 0, 0, 400]]


def test_categories_are_compared_by_name_and_libsvm_may_stop_short(folder):
    first, second = (
        Dataset(pd.DataFrame({"c": cells}), [[1], [1]]) for cells in (["a", "b"], ["b", "c"])
    )
    assert mlbalance.audit(first, second).leaked[1].tolist() == [True, False]
    Path("a.svm").write_text("1 1:5\n2 1:5 3:1\n")
    Path("b.svm").write_text("1 1:5\n")
    assert counts("a.svm", "b.svm")[1][-1] == 1
    cli("audit", "in.arff", "a.svm").refused("differs from in.arff")


def test_parquet_is_streamed_with_the_same_result(folder, monkeypatch):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"v": list(rng.integers(0, 3, (900, 3)) / 2), "c": rng.choice(["a", "b"], 900)}
    )
    table.assign(t=[["x"], ["y"], ["x", "y"]] * 300).to_parquet("t.parquet")
    expected = counts("t.parquet")
    monkeypatch.setattr(parquet, "LARGEST_LOADED", 0)
    monkeypatch.setattr(parquet, "BLOCK_BYTES", 5000)
    monkeypatch.setattr(parquet, "InMemory", None)
    assert counts("t.parquet") == expected == [[900, 54, 846, 54, 0]]
    assert cli("split", "t.parquet", "parts", "--json").json["leaked_rows"] is None
    assert (
        cli("split", "t.parquet", "parts", "--group-duplicates", "--json").json["leaked_rows"] == 0
    )


def test_where_there_is_only_a_text_that_is_compared(folder):
    Path("t.txt").write_text(
        "__label__a some words\n__label__b Some  words\n__label__a more words\n"
    )
    assert counts("t.txt", "--format=fasttext") == [[3, 1, 1, 1, 0]]
    Path("t.csv").write_text("id,tags\nr1,a\nr2,a\n")
    cli("audit", "t.csv", "--tags=tags").refused("no feature", "--text")


@pytest.mark.parametrize("least", [0.9, 0.99])
def test_similar_embeddings_are_the_connected_components_of_their_cosines(least):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12, 6))[rng.zipf(1.5, 150) % 12] + 0.1 * rng.normal(size=(150, 6))
    X *= rng.uniform(0.1, 9, (150, 1))
    X[:2] = 0
    (found,) = mlbalance.audit(Dataset(X, np.ones((150, 1))), similarity=least).groups
    near = cosine_similarity(X) >= least
    near[0, 1] = True
    assert (
        found.tolist()
        == scipy.sparse.csgraph.connected_components(near, directed=False)[1].tolist()
    )


def test_edited_copies_of_texts_are_found_beside_another_feature():
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("etaoinshrd"), 5)) for _ in range(300)]
    texts = [" ".join(rng.choice(words, 12)) for _ in range(300)]
    copies = [f"RE: {text.upper()}!" for text in texts[:100]]
    train, test = (
        Dataset(pd.DataFrame({"t": own, "year": 2000}), np.ones((len(own), 1)))
        for own in (texts, copies)
    )
    assert mlbalance.audit(train, test, text="t").datasets[1]["leaked_rows"] == 0
    first, second = mlbalance.audit(train, test, text="t", similarity=0.9).datasets
    assert (first["duplicate_rows"], second["leaked_rows"]) == (0, 100)


def twins(rows=300):
    """Each row comes twice or so, with labels that only a twin can tell."""
    rng = np.random.default_rng(0)
    X, Y = rng.random((rows // 2, 3)).round(3), rng.random((rows // 2, 3)) < [0.5, 0.3, 0.15]
    own = rng.integers(rows // 2, size=rows)
    return Dataset(
        np.c_[X[own], rng.integers(250, size=rows)], Y[own], ["x", "y", "z", "site"], list("abc")
    )


def test_split_notes_the_twins_that_it_parts_and_can_keep_them_together(folder):
    data = twins()
    mlbalance.write(Dataset(data.X[:, :3], data.Y), "t.arff")
    ran = cli("split", "t.arff", "parts", "--strict")
    leaked = counts("parts/t-train.arff", "parts/t-test.arff")[1][-1]
    assert ran.status == 0 and leaked > 30 and f"{leaked} rows with a duplicate" in ran.out
    report = cli("split", "t.arff", "parts", "--group-duplicates", "--json").json
    assert counts("parts/t-train.arff", "parts/t-test.arff")[1][-1] == report["leaked_rows"] == 0
    assert all(abs(label["share"] - 0.25) < 0.03 for label in report["parts"][1]["labels"])


def test_groups_and_duplicates_both_stay_whole(folder):
    mlbalance.write(data := twins(), "t.csv")
    cli("split", "t.csv", "parts", "--group=site", "--group-duplicates")
    train, test = (mlbalance.read(f"parts/t-{part}.csv").X for part in ("train", "test"))
    assert not set(train[:, 3]) & set(test[:, 3])
    assert not set(map(tuple, train[:, :3])) & set(map(tuple, test[:, :3]))
    for _, train, test, _ in witnessed(
        data, group="site", group_duplicates=True, folds=3, scale="none"
    ):
        assert not set(map(tuple, train)) & set(map(tuple, test))


def test_auto_and_evaluate_no_longer_learn_from_twins_once_they_are_grouped(folder):
    mlbalance.write(twins(600), "t.csv")
    for command in ["evaluate"], ["auto", "--dry-run"]:
        usual = (
            *command,
            "t.csv",
            "--ignore=site",
            "--method=mlros",
            "--folds=3",
            "--jobs=1",
            "--classifier=br",
        )
        assert "Nothing here learns" not in cli(*usual).out
        assert "Nothing here learns" in cli(*usual, "--group-duplicates").out


def test_convert_drops_repeats_but_no_conflict_and_no_other_text(files):
    ran = cli("convert", "train.csv", "out.csv", *TAGS, "--drop-duplicates")
    assert "Removed 2 duplicate rows. 1 group with differing labels" in ran.out
    kept = [line for line in TRAIN.splitlines() if line[:2] not in ("b,", "f,")]
    assert Path("out.csv").read_text("utf-8").splitlines() == kept
    report = cli(
        "convert", "train.csv", "out.arff", *TAGS, "--drop-duplicates", "--text=id", "--json"
    ).json
    assert (report["removed"], report["after"]["instances"]) == (0, 7)
    cli("convert", "train.csv", "out.csv", *TAGS, "--text=text").refused(
        "--drop-duplicates", status=2
    )


def test_an_unknown_label_is_not_a_repeat_of_a_known_one(folder):
    Path("t.csv").write_text("x,a,b\n1.5,1,0\n1.5,1,\n1.5,1,\n")
    assert (
        cli("convert", "t.csv", "o.csv", "--label-count=-2", "--drop-duplicates", "--json").json[
            "removed"
        ]
        == 1
    )


def scored_on(train, test):
    found = mlbalance.evaluate(
        train, test=test, methods=["none"], classifiers=["mlknn:k=1"], baselines=False
    )
    return found, [note.code for note in found.notes]


def test_a_test_set_is_also_scored_without_its_leaked_rows_and_warned_of_if_that_matters():
    data = twins(600).treating(["site"], 3)
    train, test = data.take(np.arange(400)), data.take(np.arange(400, 600))
    found, codes = scored_on(train, test)
    new = ~mlbalance.audit(train, test).leaked[1]
    chosen = mlbalance.MLkNN(k_neighbors=1).fit(train).predict(test)
    assert found.leaked_rows == {"": (~new).sum()} and codes == ["test_rows_leaked"]
    assert found[0].without_leaks["macro_f"] == pytest.approx(
        f1_score(test.Y[new], chosen[new], average="macro")
    )
    found, codes = scored_on(train, train.take(np.arange(50)))
    assert found[0].without_leaks is None and codes == ["test_rows_leaked"]


def test_a_few_leaked_rows_are_counted_and_pass_strict(folder):
    photos = mlbalance.read("in.arff")
    mlbalance.write(photos.take(np.arange(205)), "train.arff")
    mlbalance.write(photos.take(np.arange(200, 400)), "held.arff")
    usual = "evaluate", "train.arff", "--test=held.arff", "--method=none", "--jobs=1", "--strict"
    assert cli(*usual, "--json").json["leaks"] == [{"dataset": "train.arff", "leaked_rows": 5}]
    assert "5 of the 200 test rows" in cli(*usual).out


@pytest.mark.parametrize("cell", ["{}.jpg", "records/{}_lr", '"{{""image"": ""/up/{}.png""}}"'])
def test_rows_that_differ_in_a_file_name_are_not_dropped(folder, cell):
    rows = [f"{row},{cell.format(row % 18)},{row % 2},u|v" for row in range(20)]
    Path("in.csv").write_text("\n".join(["id,data,age,tags", *rows]))
    ran = cli("convert", "in.csv", "out.csv", "--tags=tags", "--drop-duplicates", "--json")
    assert (ran.json["removed"], ran.json["warnings"]) == (2, [])


def test_dropping_rows_that_differ_in_a_column_that_was_not_compared_is_a_warning(folder):
    Path("in.csv").write_text("id,title,year,tags\n1,Heat,1995,u|v\n2,Up,1995,u|v\n3,It,1,u\n")
    command = "convert", "in.csv", "out.csv", "--tags=tags", "--drop-duplicates"
    ran = cli(*command, "--strict")
    assert ran.status and "--text 'title'" in ran.err and not Path("out.csv").exists()
    assert cli(*command, "--strict", "--text=title", "--json").json["removed"] == 0


def test_audit_says_how_many_more_rows_share_their_text_alone(files):
    said = " ".join(cli("audit", *files, "--text=text").out.split())
    assert "By the text alone there would be 1 more duplicate;" in said
    assert "text alone" not in cli("audit", files[0], *TAGS, "--text=text").out


def test_the_verdict_says_so_when_every_test_row_has_leaked():
    rng = np.random.default_rng(0)
    data, other = (Dataset(rng.random((40, 2)), rng.random((40, 2)) < 0.5) for _ in range(2))
    leaked, fresh = (mlbalance.evaluate(data, test=own, methods=["none"]) for own in (data, other))
    assert "none of this holds" in leaked.verdicts[0].text
    assert "none of this holds" not in fresh.verdicts[0].text


@pytest.mark.parametrize("command", [["audit"], ["evaluate", "--method=none", "--folds=2"]])
def test_an_identifier_that_hides_duplicates_is_pointed_out(folder, command):
    names = [f"p{row}" for row in range(20)]
    header = f"@relation 'r: -C -1'\n@attribute protein {{{','.join(names)}}}\n"
    rows = "".join(f"{name},{row % 3},{row % 2}\n" for row, name in enumerate(names))
    Path("proteins.arff").write_text(
        f"{header}@attribute x real\n@attribute y {{0,1}}\n@data\n{rows}"
    )
    assert "'protein' looks like an identifier" in cli(*command, "proteins.arff", "--strict").out
    assert "identifier" not in cli(*command, "proteins.arff", "--ignore=protein").out
