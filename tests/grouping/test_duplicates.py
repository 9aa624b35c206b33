"""Which rows are duplicates, as `audit` reports them, and which `convert` drops."""

import csv
import math
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy
from hypothesis import given
from sklearn.metrics.pairwise import cosine_similarity

import mlbalance
from mlbalance import Dataset
from mlbalance.formats.tables import output, parquet
from tests.strategies import seeds
from tests.support import arff_file, cli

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
    # The text alone decides: a to c conflict, e and f agree, h is g, and j is i though x differs.
    assert counts(*files) == counts(*files, "--text=text") == [[7, 2, 3, 1, 0], [3, 1, 1, 0, 1]]
    assert counts(*files, "--text=id") == [[7, 0, 0, 0, 0], [3, 0, 0, 0, 0]]


def test_a_blank_text_is_nobodys_duplicate(folder):
    texts = [f"the words of row {row}" for row in range(20)] + ["", "", " ", "The  words of row 7"]
    pd.DataFrame({"text": texts, "x": 1, "tags": "a|b"}).to_csv("t.csv", index=False)
    assert counts("t.csv", "--tags=tags") == [[24, 1, 1, 0, 0]]


def test_a_text_of_tokens_decides_though_a_feature_differs(folder):
    texts = [f"w{row % 40} w{row % 40 + 1} w7" for row in range(60)]
    pd.DataFrame({"body": texts, "x": np.arange(60) / 2, "tags": "a|b"}).to_csv(
        "t.csv", index=False
    )
    assert counts("t.csv", "--tags=tags") == [[60, 20, 20, 0, 0]]


def test_an_id_with_no_name_hides_no_equal_texts(folder):
    lines = [f"the words of row {row % 30}\t{row % 3}\ted{row}x\n" for row in range(36)]
    Path("t.tsv").write_text("".join(lines))
    assert counts("t.tsv", "--no-header", "--tags=2") == [[36, 6, 6, 0, 0]]


def test_file_names_decide_though_the_features_are_equal(folder):
    images = [f"scan{row % 95}.png" for row in range(100)]
    table = pd.DataFrame({"image": images, "age": np.arange(100) // 50, "view": 1, "tags": "a|b"})
    table.to_csv("t.csv", index=False)
    assert counts("t.csv", "--tags=tags") == [[100, 5, 5, 0, 0]]


@pytest.mark.parametrize("container", [np.array, scipy.sparse.csr_array])
def test_rows_that_coincide_by_chance_are_no_duplicates(container):
    rng = np.random.default_rng(0)
    flags = rng.random((500, 3)) < 0.5
    one_hot = np.eye(8)[rng.integers(8, size=(500, 3))].reshape(500, -1)
    for X in flags, one_hot, np.c_[flags, one_hot]:
        (found,) = mlbalance.audit(Dataset(container(X * 1.0), np.ones((500, 1)))).datasets
        assert found["duplicate_rows"] == 0
    words = rng.random((450, 60)) < 0.3
    data = Dataset(container(np.r_[words, words[:50]] * 1.0), np.ones((500, 1)))
    assert mlbalance.audit(data).datasets[0]["duplicate_rows"] == 50


def test_the_report_shows_examples_and_the_export_has_them_all(files):
    shown = cli("audit", *files, "--text=text", "--export=rows.csv").out
    assert "lines 2 (id a), 3 (id b), 4 (id c)" in shown
    assert "line 2 (id h) = line 8 (id g) of train.csv" in shown
    with Path("rows.csv").open() as file:
        rows = [",".join(row[:8]) for row in csv.reader(file)]
    assert rows[0] == "group,file,row,line,id,conflicting,leaked,labels" and len(rows) == 10
    assert (rows[3], rows[7]) == ("1,train.csv,2,4,c,1,0,u|v", "3,test.csv,0,2,h,0,1,v")


def test_a_rule_gates_each_file(files):
    assert cli("audit", *files, "--require=rows>=3", "--require=duplicate_groups<=2").status == 0
    ran = cli("audit", *files, "--require=leaked_rows==0")
    assert ran.status == 3 and "test.csv fails leaked_rows==0: its leaked_rows is 1" in ran.err


def plain_duplicates(X):
    """Each row's key, which only duplicates share."""
    rows = [tuple("?" if np.isnan(value) else value + 0.0 for value in row) for row in X.tolist()]
    columns, keys = [Counter(column) for column in zip(*rows, strict=True)], []
    for number, row in enumerate(rows):
        others = [
            counts[value] - rows.count(row)
            for counts, value in zip(columns, row, strict=True)
            if value != "?"
        ]
        shares = [(n + 1) / len(rows) if n else min(1 / len(rows), 1 / 200) for n in others]
        keys.append(row if math.prod(shares) * len(rows) < 0.01 else number)
    return keys


def plain_counts(parts):
    keys = plain_duplicates(np.vstack([X for X, _ in parts]))
    common = {key for key, rows in Counter(keys).items() if rows > max(10, len(keys) / 100)}
    seen, found, remaining = set(), [], iter(keys)
    for X, Y in parts:
        groups = defaultdict(list)
        for labels in Y:
            groups[next(remaining)].append(labels)
        sizes = [len(rows) for rows in groups.values()]
        conflicts = [
            (np.equal(rows, 1).any(0) & np.equal(rows, 0).any(0)).any() for rows in groups.values()
        ]
        leaked = sum(len(rows) for key, rows in groups.items() if key in seen - common)
        found.append(
            [len(X), sum(size > 1 for size in sizes), len(X) - len(sizes), sum(conflicts), leaked]
        )
        seen |= set(groups)
    return found


@given(seeds)
def test_it_equals_a_plain_count_for_dense_and_sparse_rows(seed):
    rng = np.random.default_rng(seed)
    things = rng.choice([0, -0.0, 1, -1, np.nan], (30, rng.integers(5, 14)))
    parts = [
        (
            things[rng.zipf(1.3, 25) % 30],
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
    x = np.arange(20) / 2
    first, second = (
        Dataset(pd.DataFrame({"c": list(cells) * 10, "x": x, "y": x}), np.ones((20, 1)))
        for cells in ("ba", "bc")
    )
    assert mlbalance.audit(first, second).leaked[1].tolist() == [True, False] * 10
    Path("a.svm").write_text("".join(f"1 1:{row} 2:{row}\n" for row in range(1, 20)) + "2 3:1\n")
    Path("b.svm").write_text("1 1:5 2:5\n")
    assert counts("a.svm", "b.svm")[1][-1] == 1
    cli("audit", "in.arff", "a.svm").refused("differs from in.arff")


def test_parquet_is_streamed_with_the_same_result(folder, monkeypatch):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"v": list(rng.random((100, 3)).repeat(9, axis=0)), "c": np.repeat(["a", "b"], 450)}
    )
    table.assign(t=[["x"], ["y"], ["x", "y"]] * 300).to_parquet("t.parquet")
    expected = counts("t.parquet")
    monkeypatch.setattr(parquet, "LARGEST_LOADED", 0)
    monkeypatch.setattr(output, "BLOCK_BYTES", 5000)
    monkeypatch.setattr(parquet, "load", None)
    assert counts("t.parquet") == expected == [[900, 100, 800, 100, 0]]
    assert cli("split", "t.parquet", "parts", "--json").json["leaked_rows"] == 0
    assert counts("parts/t-train.parquet", "parts/t-test.parquet")[1][-1] == 0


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


def test_crowds_of_similar_rows_are_joined_by_one_close_pair():
    """Each row's nearest hundred are of its own crowd. Only the first two crowds are close."""
    angles = np.concatenate([start + np.linspace(0, 0.01, 120) for start in (0, 0.4, 1.2)])
    data = Dataset(np.column_stack([np.cos(angles), np.sin(angles)]), np.ones((360, 1)))
    (found,) = mlbalance.audit(data, similarity=np.cos(0.395)).groups
    assert found.tolist() == [0] * 240 + [1] * 120


@pytest.mark.parametrize("test", ["x,y,t\n1.5,2,\n9.5,7,\n", "x,y\n1.5,2\n9.5,7\n"])
def test_a_test_file_needs_no_labels(tmp_path, test):
    (tmp_path / "train.csv").write_text("x,y,t\n1.5,2,a\n2.5,3,b\n3.5,4,a\n")
    (tmp_path / "test.csv").write_text(test)
    report = cli("audit", "--tags=t", "--json", tmp_path / "train.csv", tmp_path / "test.csv").json
    assert report["datasets"][1]["leaked_rows"] == 1
    (tmp_path / "test.csv").write_text("x,y,t\n1.5,2,a|b\n9.5,7,a;b\n")  # but those it has are read
    cli("audit", "--tags=t", tmp_path / "train.csv", tmp_path / "test.csv").refused("separates")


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


def test_convert_drops_only_rows_that_are_equal_in_every_cell_but_the_id(files):
    def kept(*options):
        cli("convert", "train.csv", "out.csv", *TAGS, "--drop-duplicates", *options)
        return "".join(line[0] for line in Path("out.csv").read_text("utf-8").splitlines()[1:])

    assert kept() == "abcdefg"  # as the texts are spelled differently
    assert kept("--text=text") == "acdeg"  # c has other labels
    cli("convert", "train.csv", "out.csv", *TAGS, "--text=text").refused(
        "--drop-duplicates", status=2
    )


def test_rows_that_only_an_id_tells_apart_by_chance_are_not_dropped(folder):
    flags = np.random.default_rng(0).integers(2, size=(200, 2))
    table = pd.DataFrame({"id": range(1, 201), "p": flags[:, 0], "q": flags[:, 1], "tags": "a|b"})
    table.to_csv("t.csv", index=False)
    ran = cli("convert", "t.csv", "o.csv", "--tags=tags", "--drop-duplicates", "--json")
    assert ran.json["removed"] == 0


def test_words_for_nothing_are_different_answers_to_keep(folder):
    Path("t.csv").write_text("answer,tags\nNone,a|b\nN/A,a|b\nNone,a|b\nall is well,a\n")
    usual = "convert", "t.csv", "o.csv", "--tags=tags", "--drop-duplicates", "--text=answer"
    assert cli(*usual, "--json").json["removed"] == 1


def test_an_unknown_label_is_not_a_repeat_of_a_known_one(folder):
    Path("t.csv").write_text("x,a,b\n1.5,1,0\n1.5,1,\n1.5,1,\n")
    assert (
        cli("convert", "t.csv", "o.csv", "--label-count=-2", "--drop-duplicates", "--json").json[
            "removed"
        ]
        == 1
    )


@pytest.mark.parametrize("cell", ["{}.jpg", "records/{}_lr", '"{{""image"": ""/up/{}.png""}}"'])
def test_rows_that_differ_in_a_file_name_are_not_dropped(folder, cell):
    rows = [f"{row},{cell.format(row % 18)},{row % 2},u|v" for row in range(20)]
    Path("in.csv").write_text("\n".join(["id,data,age,tags", *rows]))
    ran = cli("convert", "in.csv", "out.csv", "--tags=tags", "--drop-duplicates", "--json")
    assert (ran.json["removed"], ran.json["warnings"]) == (2, [])


def test_rows_that_differ_in_a_column_that_is_no_feature_are_not_dropped(folder):
    Path("in.csv").write_text("id,title,year,tags\n1,Heat,1995,u|v\n2,Up,1995,u|v\n3,Up,1995,u|v\n")
    cli("convert", "in.csv", "out.csv", "--tags=tags", "--drop-duplicates")
    assert pd.read_csv("out.csv").title.tolist() == ["Heat", "Up"]


def test_an_identifier_in_arff_hides_no_duplicate(folder):
    names = [f"p{row}" for row in range(20)]
    rows = [f"{name},{row % 15},{row % 15}.5,1,0" for row, name in enumerate(names)]
    path = arff_file(folder, [f"protein {{{','.join(names)}}}", "x real", "y real"], rows)
    assert counts(path) == [[20, 5, 5, 0, 0]]
    assert counts(path, "--column-type=protein=category") == [[20, 5, 5, 0, 0]]


def sentences(count, seed=0):
    rng = np.random.default_rng(seed)
    words = ["".join(rng.choice(list("etaoinshrd"), 5)) for _ in range(300)]
    return [" ".join(rng.choice(words, 8)) for _ in range(count)]


def duplicate_rows(**columns):
    """The same in a DataFrame and in a file."""
    table = pd.DataFrame(columns)
    (found,) = mlbalance.audit(Dataset(table, np.ones((len(table), 1)))).datasets
    table.assign(tags="a|b").to_csv("t.csv", index=False)
    assert counts("t.csv", "--tags=tags")[0][2] == found["duplicate_rows"]
    return found["duplicate_rows"]


ROW = np.arange(300)
TEXTS, MEASURES = np.array(sentences(300)), np.random.default_rng(0).random((3, 300))
FORMULAS = np.array([f"CC(=O)N{'C' * (n // 20)}({'O' * (n % 20)})c1ccccc1" for n in ROW])


@pytest.mark.parametrize(
    "own",
    [
        {"url": [f"https://example.com/story/{n}" for n in ROW]},
        {"image": [f"scan{n}.png" for n in ROW]},
        {"title": sentences(300, seed=1)},
        {"n": 7 * ROW + 3},
    ],
)
@pytest.mark.parametrize(
    "repeated",
    [
        {"body": TEXTS[ROW % 250]},
        {"smiles": FORMULAS[ROW % 250]},
        {"audio": [f"clips/{n % 250}.wav" for n in ROW]},
        dict(zip("xyz", MEASURES[:, ROW % 250], strict=True)),
    ],
)
def test_a_column_whose_values_all_differ_vetoes_nothing(folder, own, repeated):
    assert duplicate_rows(**own, **repeated) == 50


def test_rows_that_agree_in_any_one_thing_are_one_group(folder):
    """Row 1 has the text of row 0, row 2 the file of row 1, and row 3 the features of row 2."""
    text, image, features = (np.where(row == ROW, row - 1, ROW) for row in (1, 2, 3))
    measures = dict(zip("xyz", MEASURES[:, features], strict=True))
    assert duplicate_rows(body=TEXTS[text], image=[f"{n}.png" for n in image], **measures) == 3
    assert counts("t.csv", "--tags=tags", "--text=body") == [[300, 1, 3, 0, 0]]
    assert counts("t.csv", "--tags=tags", "--ignore=image") == [[300, 2, 2, 0, 0]]


def test_a_name_counts_only_with_the_other_names_and_the_features(folder):
    directors = [f"Ann Lee{chr(97 + n % 10)}{chr(97 + n // 10 % 10)}" for n in ROW]
    assert duplicate_rows(director=directors, year=1900 + ROW // 100) == 0
    assert duplicate_rows(director=directors, year=1900 + ROW // 200) == 100
    assert duplicate_rows(director=directors, title=[f"The {n}Th Man" for n in ROW]) == 0


def test_a_licence_or_a_site_makes_no_duplicates(folder):
    licences = [f"Licensed under the terms of version {n % 25} of our public licence" for n in ROW]
    sites = [f"site{n % 150}.com" for n in ROW]
    assert duplicate_rows(licence=licences, site=sites, x=MEASURES[0]) == 0


def test_a_single_word_is_compared_exactly(folder):
    smiles = [f"O{'C' * (n // 2 % 100)}{('C1CCCCC1', 'c1ccccc1')[n % 2]}" for n in ROW]
    assert duplicate_rows(smiles=smiles) == 100
    ran = cli(
        "convert", "t.csv", "o.csv", "--tags=tags", "--drop-duplicates", "--text=smiles", "--json"
    )
    assert ran.json["removed"] == 100


def test_short_texts_that_repeat_much_are_duplicates_where_there_is_nothing_else(folder):
    texts = [f"pay bill {n % 60}" for n in ROW]
    assert duplicate_rows(query=texts) == 240
    assert duplicate_rows(query=texts, x=MEASURES[0]) == 0


def test_the_first_rows_do_not_decide_what_a_column_holds(folder):
    texts = ["", *["ok"] * 400, *[""] * 400, *TEXTS, *TEXTS, *sentences(300, 1)]
    assert duplicate_rows(body=texts, x=np.arange(len(texts)) / 7) == 300 + 399


def test_correlated_coarse_features_are_equal_by_chance(folder):
    rng = np.random.default_rng(0)
    grade = rng.integers(1, 13, 600)
    age, sex = grade + 5 + (rng.random(600) < 0.3), rng.choice(["f", "m"], 600)
    assert duplicate_rows(grade=grade, age=age, sex=sex) == 0
    assert "only by chance" in " ".join(cli("audit", "t.csv", "--tags=tags").out.split())


@pytest.mark.parametrize(
    ("rows", "stock", "is_common"),
    [(300, 10, False), (300, 11, True), (2000, 20, False), (2000, 21, True)],
)
def test_a_common_value_is_counted_but_is_no_leak(rows, stock, is_common):
    texts = np.array(["No acute abnormality."] * stock + sentences(rows - stock), object)
    data = Dataset(pd.DataFrame({"report": texts}), np.ones((rows, 1)))
    first, second = mlbalance.audit(data.take(np.arange(4)), data.take(np.arange(4, rows))).datasets
    assert (first["duplicate_rows"], second["duplicate_rows"]) == (3, stock - 5)
    assert second["leaked_rows"] == (0 if is_common else stock - 4)


def test_a_common_value_chains_no_groups_and_frees_no_other_duplicates():
    texts = np.where(ROW % 2, TEXTS, "Did not answer")
    table = pd.DataFrame(
        {"answer": texts, "scan": [f"{n % 150}.png" for n in ROW], "who": ROW // 2}
    )
    _, test = mlbalance.split(Dataset(table, np.ones((300, 1))), 0.2, groups="who")
    assert len(test) == 60 and {*test} == {*(test ^ 1)} == {*((test + 150) % 300)}


def test_a_streamed_file_is_judged_as_a_whole(folder, monkeypatch):
    """In its first batches the town seems to be a text, the note is missing, and x is whole."""
    row = np.arange(1200)
    table = {
        "town": [f"new town {n % 200}" for n in row],
        "note": [None] * 600 + sentences(280) * 2 + sentences(40, 1),
        "x": np.where(row < 600, row, row + 0.5),
        "y": np.where(row < 100, np.nan, row % 7),
        "t": [["a"], ["a", "b"]] * 600,
    }
    pd.DataFrame(table).to_parquet("t.parquet")
    loaded = cli("audit", "t.parquet", "--json").json, cli("split", "t.parquet", "p", "--json").json
    assert loaded[0]["datasets"][0]["duplicate_rows"] == 280
    shown = cli("audit", "t.parquet").out
    assert "by 'town', 'x', 'y'" in shown
    monkeypatch.setattr(parquet, "LARGEST_LOADED", 0)
    monkeypatch.setattr(output, "BLOCK_BYTES", 1000)
    assert cli("audit", "t.parquet").out == shown
    assert "stay on disk" in cli("split", "t.parquet", "p").out
    assert cli("audit", "t.parquet", "--json").json == loaded[0]
    assert cli("split", "t.parquet", "p", "--json").json == loaded[1]
