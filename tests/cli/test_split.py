from pathlib import Path

import numpy as np
import pytest

import mlbalance
from mlbalance.evaluation.inputs import held_out_rows
from tests.support import SAMPLES, arff_file, cli, data_lines, snapshot


@pytest.mark.parametrize("sample", ["photos", "tickets"])
@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        ([], {"train": 300, "test": 100}),
        (["--test-size=0.07"], {"train": 372, "test": 28}),
        (["--test-size=0.1001"], {"train": 359, "test": 41}),
        (["--folds=3"], {"fold1": 134, "fold2": 133, "fold3": 133}),
    ],
)
def test_every_row_lands_in_one_part_as_reported(tmp_path, sample, options, sizes):
    source = SAMPLES / f"{sample}.arff"
    parts = cli("split", source, tmp_path / "new/parts", *options, "--json").json["parts"]
    assert {part["name"]: part["instances"] for part in parts} == sizes
    lines = [line for part in parts for line in data_lines(part["file"])]
    assert sorted(lines) == sorted(data_lines(source))
    totals = mlbalance.read(source).Y.sum(axis=0)
    for part in parts:
        assert (tmp_path / f"new/parts/{sample}-{part['name']}.xml").exists()
        counts = mlbalance.read(part["file"]).Y.sum(axis=0)
        assert [label["share"] for label in part["labels"]] == pytest.approx(counts / totals)
        assert np.abs(counts - totals * part["instances"] / 400).max() < 1


def test_the_folds_are_those_of_evaluate_and_follow_the_seed(folder):
    typed, labels = data_lines("in.arff"), mlbalance.read("in.arff").labels
    for seed in (0, 7):
        cli("split", "in.arff", seed, "--folds=4", "--seed", seed)
        for fold, rows in enumerate(held_out_rows(labels, 4, 1, seed), 1):
            assert data_lines(f"{seed}/in-fold{fold}.arff") == [typed[row] for row in rows]
    assert data_lines("0/in-fold1.arff") != data_lines("7/in-fold1.arff")


def test_the_table_gives_each_labels_share(tmp_path):
    path = arff_file(tmp_path, ["x real"], ["1,1,0"] * 8 + ["1,0,1"] * 4)
    lines = [line.split() for line in cli("split", path, tmp_path).out.splitlines()]
    assert ["a", "8", "75.0%", "25.0%"] in lines and ["b", "4", "75.0%", "25.0%"] in lines


def test_it_tells_of_a_part_without_a_label_and_refuses_folds_left_from_before(folder):
    assert "20 rows: 'snow', 'wildlife'" in cli("split", "in.arff", ".", "--folds=20").out
    before = snapshot(folder)
    cli("split", "in.arff", ".", "--folds=3").refused("in-fold10.arff", "another split")
    assert snapshot(folder) == before


def test_a_failure_leaves_no_file_and_no_folder(folder):
    before = snapshot(folder)
    cli("split", "in.arff", "parts", "--folds=401").refused("400 rows cannot fill 401 parts")
    cli("split", "in.arff", "in.xml").refused("in.xml")
    assert snapshot(folder) == before and not (folder / "parts").exists()


def test_an_empty_name_is_no_folder(folder):
    before = snapshot(folder)
    cli("split", "in.arff", "").refused("OUTDIR must be a folder", status=2)
    assert snapshot(folder) == before


def test_sizes_that_cannot_be(folder):
    cli("split", "in.arff", "p", "--test-size=400").refused("in.arff", "lower --test-size")
    cli("split", "in.arff", "p", "--test-size=2.5").refused("whole number of rows", status=2)
    cli("split", "in.arff", "p", "--folds=2", "--validation-size=9").refused("not both", status=2)


def test_the_assignments_name_the_file_of_each_row(folder):
    options = "--validation-size=40", "--test-size=0.2", "--assignments=p/rows.csv"
    assert "p/in-test.arff and p/rows.csv" in cli("split", "in.arff", "p", *options).out
    header, *lines = (folder / "p/rows.csv").read_text().splitlines()
    assert header == "row,part"
    assert [line.split(",")[0] for line in lines] == list(map(str, range(400)))
    rows = list(zip(data_lines("in.arff"), lines, strict=True))
    for name, size in {"train": 280, "validation": 40, "test": 80}.items():
        own = [typed for typed, line in rows if line.endswith(name)]
        assert data_lines(f"p/in-{name}.arff") == own and len(own) == size
    cli("split", "in.arff", "p").refused("'in-validation.arff' from another split")


CUSTOMERS = {
    "string": lambda at: f"'customer {at}'",
    "numeric": str,
    "date yyyy-MM-dd": lambda at: f"2020-01-{at + 1:02}",
    "{" + ",".join(f"c{at}" for at in range(20)) + "}": lambda at: f"c{at}",
}


@pytest.mark.parametrize("kind", CUSTOMERS)
@pytest.mark.parametrize("layout", ["{},{},{}", "{{0 {},1 {},2 {}}}"], ids=["dense", "sparse"])
def test_a_group_stays_in_one_part(tmp_path, kind, layout):
    rows = [layout.format(CUSTOMERS[kind](at % 20), at % 2, int(at % 20 < 8)) for at in range(100)]
    path = arff_file(tmp_path, [f"'the customer' {kind}"], rows)
    report = cli("split", path, tmp_path, "--group=the customer", "--json").json
    train, test = ({row.split(",")[0] for row in data_lines(p["file"])} for p in report["parts"])
    assert (len(train), len(test), train & test) == (15, 5, set())
    assert [part["groups"] for part in report["parts"]] == [15, 5]
    assert report["parts"][1]["labels"][1]["count"] == 10


def test_groups_that_cannot_be_split(tmp_path):
    path = arff_file(tmp_path, ["who string", "x real"], ["ann,1,1,0", "?,1,0,1", "bob,1,1,1"])
    cli("split", path, tmp_path, "--group=who").refused("line 8", "'who' is missing in 1 row")
    cli("split", path, tmp_path, "--group=x").refused("data.arff", "1 group cannot fill 2 parts")
    cli("split", path, tmp_path, "--group=whom").refused("no feature 'whom'", status=2)


def test_it_warns_when_groups_miss_the_sizes(tmp_path):
    path = arff_file(tmp_path, ["who real"], ["1,1,1"] * 10 + ["2,1,1"] * 10)
    report = cli("split", path, tmp_path, "--group=who", "--json").json
    assert [each["code"] for each in report["notices"]] == ["uneven_parts"]
    assert "test has 10 rows, not 5" in report["warnings"][0]


def test_the_warning_offers_cover_only_where_it_can_help(tmp_path):
    path = arff_file(tmp_path, ["x real"], ["1,1,0"] * 18 + ["1,0,1"] * 2)
    assert cli("split", path, tmp_path, "--test-size=2").err.endswith("'b'; add --cover\n")
    assert cli("split", path, tmp_path, "--test-size=2", "--cover").err == ""
    too_rare = cli("split", path, tmp_path / "folds", "--folds=3", "--strict")
    assert "with fewer than 3 rows: 'b'" in too_rare.out and (too_rare.status, too_rare.err) == (
        0,
        "",
    )


@pytest.mark.parametrize("seed", range(4))
def test_cover_gives_each_part_a_known_zero_of_a_label_that_is_mostly_unknown(folder, seed):
    def parts_with_a_zero(zeros, *options):
        cells = ["1"] * 40 + ["0"] * zeros + [""] * (260 - zeros)
        rows = (f"{row}.5,{row % 2},{cell}" for row, cell in enumerate(cells))
        Path("t.csv").write_text("\n".join(["x,a,assay", *rows]))
        sizes = "--test-size=0.1", "--validation-size=0.1", f"--seed={seed}", *options
        ran = cli("split", "t.csv", "parts", "--label-count=-2", *sizes)
        return sum(",0\n" in part.read_text() for part in Path("parts").glob("*.csv")), ran.out

    assert parts_with_a_zero(3, "--cover")[0] == 3 > parts_with_a_zero(3)[0]
    assert "fewer than 3 rows: 'assay = 0'" in parts_with_a_zero(2, "--cover")[1]


def grouped(folder, name, groups):
    path = folder / "in.csv"
    path.write_text("\n".join([f"{name},x,t", *(f"{group},1.5,a" for group in groups)]), "utf-8")
    return cli("split", path, folder / "parts", "--tags", "t", "--group", name, "--json")


@pytest.mark.parametrize("name", ["patient_id", "ward"])
@pytest.mark.parametrize(
    "spellings", [("P{}", "P{} ", " P{}", "P{}\u00a0"), ("é{}", "e\u0301{}"), ("1{}", "1{}.0")]
)
def test_a_group_is_one_however_it_is_typed(tmp_path, name, spellings):
    groups = [spelling.format(number) for number in range(8) for spelling in spellings * 2]
    assert sum(part["groups"] for part in grouped(tmp_path, name, groups).json["parts"]) == 8


@pytest.mark.parametrize(
    ("prefix", "gap"), [("1", ""), ("P", " "), ("1", "NA"), ("P", "NULL"), ("P", '""')]
)
def test_a_blank_is_no_group(tmp_path, prefix, gap):
    groups = [*(f"{prefix}{number}" for number in range(8)), gap, gap]
    grouped(tmp_path, "patient_id", groups).refused("line 10", "missing in 2 rows")


def test_na_can_be_a_groups_name(tmp_path):
    assert grouped(tmp_path, "country_id", ["NA", "ZA", "BW", "AO"] * 2).status == 0
