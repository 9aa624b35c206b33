"""What a column is taken as: declared types, text that looks like numbers, and the user's word."""

import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mlbalance
from tests.formats.tables.support import kinds_of, rewritten, saved
from tests.support import cli

LONG = "0.12345678901234567890"


def csv_of(folder, cells, repeats=1, name="in.csv", sep=","):
    cells = cells * repeats
    tags = [["a", "a", "a|b"][row % 3] for row in range(len(cells))]
    frame = pd.DataFrame({"c": cells, "x": range(len(cells)), "t": tags})
    frame.to_csv(folder / name, index=False, sep=sep)
    return folder / name


def converted(path, *options):
    """Column c in Parquet, and the codes of the warnings."""
    out = path.with_name("out.parquet")
    report = cli("convert", path, out, "--tags", "t", "--json", *options).json
    return pq.read_table(out)["c"].to_pylist(), [notice["code"] for notice in report["notices"]]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.50", "2.25", " 3 ", "NA"], [1.5, 2.25, 3, None]),
        (["0", "0.0", "1", "1.0"], [0, 0, 1, 1]),
        (["+1", "-1", "0"], [1, -1, 0]),
        (["+1.5", ".5", "1e-05", "1E+05"], [1.5, 0.5, 1e-5, 1e5]),
        ([f"{0.1:.18e}", f"{0.7:.20f}", f"{0.3:.17g}"], [0.1, 0.7, 0.3]),
        (["0,05", "3,10"], [0.05, 3.1]),
        (["-1,5", "2"], [-1.5, 2]),
        (["5,0", "4,7"], [5, 4.7]),
        (["[1.50, 2]", "[0.5 1e-3]"], [[1.5, 2], [0.5, 0.001]]),
    ],
)
def test_text_becomes_numbers_where_nothing_is_lost(tmp_path, cells, numbers):
    assert converted(csv_of(tmp_path, cells)) == (numbers, [])


@pytest.mark.parametrize(
    ("cells", "kind", "codes"),
    [
        (["038.9", "401.9"], "nominal", []),
        (["01234", "98765"], "nominal", []),
        (["+44", "+1"], "nominal", []),
        (["12e3", "15e2"], "nominal", []),
        (["[007, 12]", "[1, 2]"], "passthrough", []),
        (["1.10", "1.1", "1.2"], "passthrough", ["ambiguous_column"]),
        (["3,10", "1,2"], "passthrough", ["ambiguous_column"]),
        (["3,10", "2,0", "7"], "passthrough", ["ambiguous_column"]),
        ([LONG, "0.5"], "numeric", []),
        (["1234567.1234567891", "1234567.1234567892"], "numeric", []),
        (["[[1, 2]]", "[[3, 4]]"], "nominal", []),
        (["[1,,2]", "[,5,6]"], "nominal", []),
        (["1e999", "1.5"], "nominal", []),
    ],
)
def test_text_that_only_looks_like_numbers_stays_text(tmp_path, cells, kind, codes):
    path = csv_of(tmp_path, cells, repeats=4)
    assert kinds_of(path, tags="t")["c"] == kind
    if codes:
        cli("convert", path, tmp_path / "out.parquet", "--tags=t").refused("'c=number'")
    settled = ["--column-type=c=passthrough"] if codes else []
    assert converted(path, *settled) == (cells * 4, [])


def test_a_version_is_text_even_if_no_two_would_merge(tmp_path):
    path = saved(tmp_path, "app_version,t\n" + "1.8,a\n1.9,a|b\n1.10,b\n" * 3, "in.csv")
    assert kinds_of(path, tags="t") == {"app_version": "nominal"}


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([f"10.0.{n % 9}.{n}" for n in range(200)], "passthrough"),
        ([f"192.168.100.{100 + n % 20}" for n in range(200)], "nominal"),
        ([f"2.{n % 4}.{n % 3}" for n in range(200)], "nominal"),
        (["2.1", "2.2", "3.1", "3.2", "3.3", "3.3.1"] * 30, "nominal"),
        ([*map(str, range(1, 23)), "X", "Y", "MT"] * 8, "nominal"),
        (["1", "2", "3", ">3"] * 50, "nominal"),
    ],
)
def test_ordinary_text_with_digits_stops_nothing(tmp_path, cells, kind):
    path = csv_of(tmp_path, cells)
    assert kinds_of(path, tags="t")["c"] == kind
    assert cli("smote", path, "--dry-run", "--tags=t").status == 0


@pytest.mark.parametrize(
    "odd",
    [["<0.5"] * 100, ["1.2.3"], ["X"], ["1.200.300"], ["12,34,567"], ["1 234,5"], ["$1,200.50"]],
)
def test_what_may_be_a_slip_among_measurements_stops_a_run(tmp_path, odd):
    path = csv_of(tmp_path, [f"{n}.5" for n in range(100)] + odd)
    cli("smote", path, "--dry-run", "--tags=t").refused("line 102", odd[0])


def test_one_price_typed_by_hand_leaves_the_column_numbers(tmp_path):
    cells = [f"{cents / 100:.2f}" for cents in range(1000, 1400)] + ["12.5"]
    assert converted(csv_of(tmp_path, cells)) == (list(map(float, cells)), [])


def test_floats_as_programs_print_them_are_numbers(tmp_path):
    values = [2.0**-44, *np.random.default_rng(0).random(200).tolist()]
    for print_float in repr, "{:.17g}".format:
        assert converted(csv_of(tmp_path, list(map(print_float, values)))) == (values, [])


def test_codes_that_would_merge_stay_text_among_many_values(tmp_path):
    cells = [f"{major}.{minor}" for major in range(9) for minor in range(12)]
    path = csv_of(tmp_path, cells)
    assert kinds_of(path, tags="t")["c"] == "numeric"
    assert converted(path) == (cells, [])
    assert converted(path, "--column-type", "c=number") == (list(map(float, cells)), [])


def test_an_ambiguous_column_stops_a_run_only_where_its_type_matters(tmp_path):
    path = csv_of(tmp_path, ["1.2", "1.1", "1.10"], repeats=4)
    ran = cli("stats", path, "--tags", "t", "--strict")
    assert ran.status == 0 and "--column-type 'c=number'" in ran.out
    cli("smote", path, "--tags", "t", "--dry-run").refused("line 4", "--column-type 'c=number'")
    assert cli("mlros", path, "--tags", "t", "--dry-run").status == 0


def test_semicolons_vouch_for_decimal_commas_unless_the_file_has_decimal_points(tmp_path):
    assert kinds_of(csv_of(tmp_path, ["3,10", "1,2"], sep=";"), tags="t")["c"] == "numeric"
    path = saved(tmp_path, "c;x;t\n3,10;0.5;a\n1,2;1.5;b\n")
    assert kinds_of(path, tags="t")["c"] == "passthrough"


def test_between_csv_and_tsv_decimal_commas_are_copied(tmp_path):
    path = saved(tmp_path, "c;a;b\n1,50;1,0;0,0\n2,05;1,0;1,0\n")
    text = rewritten(path, "convert", "--label-columns", "a..b", name="out.tsv")
    assert text == "c\ta\tb\n1,50\t1,0\t0,0\n2,05\t1,0\t1,0\n"


@pytest.mark.parametrize("suffix", ["jsonl", "arff"])
def test_a_number_keeps_its_digits_in_a_text_format(tmp_path, suffix):
    text = rewritten(csv_of(tmp_path, ["1.50", ".5"]), "convert", "--tags", "t", name=f"o.{suffix}")
    first, second = text.splitlines()[-2:]
    assert "1.50," in first and "0.5," in second


def test_a_long_number_in_json_keeps_its_digits(tmp_path):
    path = saved(tmp_path, f'{{"c": {LONG}, "m": {{"k": [{LONG}]}}, "t": ["a"]}}', "in.jsonl")
    assert rewritten(path, "convert", name="out.csv").count(LONG) == 2
    assert converted(path)[0] == [LONG]
    for suffix in ["arff", "svm"]:
        assert "'c' has more digits" in cli("convert", path, tmp_path / f"out.{suffix}").out


@pytest.mark.parametrize(
    ("cells", "type_", "kind", "written"),
    [
        (["007", "010"], "number", "integer", [7, 10]),
        (["3,10", "1,2"], "number", "numeric", [3.1, 1.2]),
        ([LONG, "1"], "number", "numeric", [float(LONG), 1]),
        (["1", "5"], "category", "nominal", ["1", "5"]),
        (["1.50", "2"], "passthrough", "passthrough", ["1.50", "2"]),
    ],
)
def test_the_user_has_the_last_word(tmp_path, cells, type_, kind, written):
    path = csv_of(tmp_path, cells)
    assert kinds_of(path, tags="t", column_type={"c": type_})["c"] == kind
    assert converted(path, "--column-type", f"c={type_}") == (written, [])


def test_a_later_type_overrules_a_pattern_which_leaves_the_tags_alone(tmp_path):
    path = csv_of(tmp_path, ["1", "5"])
    kinds = kinds_of(path, tags="t", column_type=["*=category", "x=number"])
    assert kinds == {"c": "nominal", "x": "integer"}
    assert mlbalance.read(path, tags="t", column_type="*=number").label_names == ["a"]


def test_slips_with_column_type(tmp_path):
    command = "stats", csv_of(tmp_path, ["1", "1,500"]), "--tags", "t", "--column-type"
    cli(*command, "c=number").refused("line 3", "'1,500'", "'c=category'")
    cli(*command, "c=text").refused("SPEC=number", status=2)
    cli(*command, "number").refused("SPEC=number", status=2)
    cli(*command, "d=number").refused("no column 'd'")


@pytest.mark.parametrize("cells", [["1.10", "2.50"], ["[1.5, 2]", "[0.5, 1]"]])
def test_a_declared_string_is_never_a_number(tmp_path, cells):
    pq.write_table(pa.table({"c": cells, "t": [["a"], ["b"]]}), tmp_path / "in.parquet")
    path = saved(tmp_path, json.dumps([{"c": cell, "t": ["a"]} for cell in cells]), "in.json")
    assert kinds_of(tmp_path / "in.parquet") == kinds_of(path) == {"c": "passthrough"}
    assert set(kinds_of(path, column_type="c=number").values()) == {"numeric"}


def test_strings_that_a_csv_would_give_back_as_other_numbers_are_named(tmp_path):
    records = [{"c": f"{row}.10", "plain": f"{row}.5", "t": ["a"]} for row in range(3)]
    ran = cli("convert", saved(tmp_path, json.dumps(records), "in.json"), tmp_path / "out.csv")
    note = ran.out.split("\n\n")[-1]
    assert "does not show the type of 'c', 'plain'" in note
    assert set(kinds_of(tmp_path / "out.csv").values()) == {"passthrough"}


def test_a_declared_category_is_one_whatever_its_name_or_length(tmp_path):
    columns = {"zip": ["1", "2"], "long": ["x" * 50, "y" * 50], "day": ["2024-01-01", "2024-01-02"]}
    table = {name: pa.array(cells).dictionary_encode() for name, cells in columns.items()}
    pq.write_table(pa.table(table | {"t": [["a"], ["b"]]}), tmp_path / "in.parquet")
    assert kinds_of(tmp_path / "in.parquet") == dict.fromkeys(columns, "nominal")


def test_a_dataframes_ids_texts_and_other_objects_pass_through():
    frame = pd.DataFrame({"user_id": range(2, 14), "text": [f"text {row}" for row in range(12)]})
    frame["meta"] = [{"row": [row] * row} for row in range(12)]
    frame["x"] = np.arange(12) / 2
    Y = [["a"]] * 9 + [["b"]] * 3
    assert mlbalance.Dataset(frame, Y).kinds.tolist() == [3, 3, 3, 0]
    smote = mlbalance.SMOTE()
    new, _ = smote.fit_resample(frame, Y)
    assert len(new) > len(frame)
    for name in "user_id", "text", "meta":
        assert new[name].tolist() == frame[name][smote.sample_indices_].tolist()


def test_write_keeps_a_dataframes_large_integers_and_follows_an_edited_x(tmp_path):
    data = mlbalance.Dataset(pd.DataFrame({"big": [2**60 + 1], "n": [5]}), [["a"]])
    data.X[0, 1] = 6
    mlbalance.write(data, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == f"big,n,a\n{2**60 + 1},6,1\n"


@pytest.mark.parametrize("container", ["file", "frame"])
def test_an_embedding_is_ignored_by_its_name(tmp_path, container):
    columns = {"e": [[row / 2, row % 3 / 4] for row in range(12)], "x": np.arange(12) ** 2 / 4}
    tags = [["a"]] * 9 + [["b"]] * 3
    pq.write_table(pa.table(columns | {"t": tags}), tmp_path / "in.parquet")
    data = mlbalance.read(tmp_path / "in.parquet")
    data = data if container == "file" else mlbalance.Dataset(pd.DataFrame(columns), tags)
    resampling = mlbalance.SMOTE(ignore=["e"]).resample(data)
    np.testing.assert_array_equal(resampling.dataset().X[:, :2], data.X[resampling.origins, :2])
    scores = [
        mlbalance.evaluate(data, methods=["none"], folds=3, ignore=ignore)[0].metrics
        for ignore in (["e"], data.feature_names[:2])
    ]
    assert scores[0] == scores[1]


SECOND_FILES = {
    "padded categories": lambda k: f"k{k}  ",
    "codes of which the test rows hold only numbers": lambda k: f"{k}.00" if k < 15 else f"V{k}",
    "codes that are equal as numbers": lambda k: f"1.1{'0' * k}" if k < 15 else f"V{k}",
    "numbers that few rows make look like ids": lambda k: str(100 + 900 * (k >= 10) + k),
}


@pytest.mark.parametrize("through", ["command", "Python"])
@pytest.mark.parametrize("case", SECOND_FILES)
def test_a_test_file_is_read_with_the_training_files_types(tmp_path, case, through):
    for name, rows in {"train.csv": 400, "test.csv": 15}.items():
        lines = [f"{SECOND_FILES[case](row % 20)},{'ab'[row % 20 >= 10]}" for row in range(rows)]
        saved(tmp_path, "\n".join(["code,t", *lines]), name)
    train, test = tmp_path / "train.csv", tmp_path / "test.csv"
    if through == "command":
        options = ["--tags", "t", "--method", "none", "--jobs", 1, "--json"]
        report = cli("evaluate", train, "--test", test, *options).json
        assert report["results"][0]["metrics"]["macro_f"]["mean"] == 1
    else:
        train, test = (mlbalance.read(path, tags="t") for path in (train, test))
        assert mlbalance.MLkNN().fit(train).score(test) == 1


def test_text_in_a_test_files_numbers_is_refused_unless_the_column_is_ignored(tmp_path):
    train = csv_of(tmp_path, ["1", "2"], repeats=9, name="train.csv")
    test = csv_of(tmp_path, ["1", "V2", "V3"], name="test.csv")
    command = "evaluate", train, "--test", test, "--tags", "t", "--method", "none", "--jobs", 1
    cli(*command).refused("test.csv, line 3", "training rows", "'V2'")
    assert cli(*command, "--ignore", "c").status == 0


def json_lines(folder, cells):
    lines = [f'{{"c": {cell}, "x": {row}, "t": ["a", "b"]}}\n' for row, cell in enumerate(cells)]
    return saved(folder, "".join(lines), "in.jsonl")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (['"a"', "NaN"], ["a", None]),
        (["[1.5, true]", "[2.5]"], ["[1.5, true]", "[2.5]"]),
        (["[null, {}]", "[]"], ["[null, {}]", "[]"]),
        ([f"[{LONG}, 1]", "[0.5, 2]"], [f"[{LONG}, 1]", "[0.5, 2]"]),
        (["1234567.1234567891", "0.5"], ["1234567.1234567891", "0.5"]),
    ],
)
def test_json_values_that_no_arrow_type_holds_are_kept_as_text(tmp_path, cells, expected):
    assert converted(json_lines(tmp_path, cells))[0] == expected


@pytest.mark.parametrize("names", [["site", "id"], ["site", None], [None, "id"]])
@pytest.mark.parametrize("first", [pd.Index(list("pqrs") * 3), pd.RangeIndex(0, 12)])
def test_every_level_of_an_index_follows_its_rows(tmp_path, names, first):
    frame = pd.DataFrame({"x": np.arange(12.0), "t": [["a"]] * 10 + [["b"]] * 2})
    # With the range first, pyarrow 21 writes a file that it cannot read itself.
    frame = frame.set_axis(first).set_index(pd.RangeIndex(101, 113), append=True)
    frame.rename_axis(names).to_parquet(tmp_path / "in.parquet")
    for name in "out.parquet", "out.csv":
        assert cli("mlros", tmp_path / "in.parquet", tmp_path / name, "--tags", "t").status == 0
    out = pd.read_parquet(tmp_path / "out.parquet")
    assert len(out) > 12
    assert list(out.index.names) == names
    assert out.index.tolist() == frame.index[out["x"].astype(int)].tolist()
    assert pd.read_csv(tmp_path / "out.csv").shape == (len(out), 4)


@pytest.mark.parametrize(
    ("train", "test"),
    [
        (["1", "2", "3"], ["1.0", "2.0", "3.0"]),
        (["1.0", "2.0", "3.0"], ["1", "2", "3"]),
        ([" x", " y", " z"], [" x", " y", " z"]),
    ],
)
def test_a_test_files_categories_match_in_any_notation(tmp_path, train, test):
    for name, cells in ("train.csv", train), ("test.csv", test):
        rows = [f'"{cell}",{tag}\n' for cell, tag in zip(cells, "pqr", strict=True)]
        saved(tmp_path, "c,t\n" + "".join(rows) * 20, name)
    options = "--tags", "t", "--column-type", "c=category"
    assert cli("convert", tmp_path / "train.csv", tmp_path / "train.arff", *options).status == 0
    test_rows = mlbalance.read(tmp_path / "test.csv", tags="t", column_type="c=category")
    results = mlbalance.evaluate(
        mlbalance.read(tmp_path / "train.arff"), methods=["none"], test=test_rows
    )
    assert results[0].metrics["macro_f"].mean == 1


@pytest.mark.parametrize(
    "cells",
    [
        ["0", "1"],
        ["true", "false"],
        [b"ab", b"\xff"],
        [True, None, False],
        [10, 20, 70],
        [0.5, 1.5],
    ],
)
@pytest.mark.filterwarnings("ignore::mlbalance.MLBalanceWarning")
def test_a_dataframes_categories_are_written_as_what_they_are(tmp_path, cells):
    cells = cells * 4
    X = pd.DataFrame({"c": pd.Series(cells, dtype=object)})
    mlbalance.write(mlbalance.Dataset(X, [["a"]] * len(X)), tmp_path / "out.parquet")
    assert repr(pq.read_table(tmp_path / "out.parquet")["c"].to_pylist()) == repr(cells)


@pytest.mark.parametrize("cell", [lambda row: {row}, lambda row: [Decimal(f"{row}.3")]])
def test_objects_that_hold_numbers_are_only_copied(cell):
    X = pd.DataFrame({"c": [cell(row) for row in range(12)], "x": np.arange(12.0)})
    smote = mlbalance.SMOTE(k_neighbors=2, random_state=0)
    new, _ = smote.fit_resample(X, [["a"]] * 9 + [["b"]] * 3)
    assert len(new) > 12
    assert repr(new["c"].tolist()) == repr(X["c"][smote.provenance_.source].tolist())


@pytest.mark.parametrize("method", [mlbalance.SMOTE(k_neighbors=2), mlbalance.LPROS()])
def test_an_arrow_table_keeps_its_string_views(method):
    X = pa.table({"c": pa.array(list("pq") * 6, pa.string_view()), "x": np.arange(12.0)})
    new, _ = method.fit_resample(X, [["a"]] * 9 + [["b"]] * 3)
    assert len(new) > 12
    assert new.schema == X.schema
    assert new["c"].to_pylist()[:12] == X["c"].to_pylist()


def test_a_duration_can_be_declared_a_number(tmp_path):
    table = pa.table(
        {"c": pa.array(range(0, 1200, 100), pa.duration("s")), "t": ["a"] * 9 + ["b"] * 3}
    )
    pq.write_table(table, tmp_path / "in.parquet")
    options = "--tags", "t", "--column-type", "c=number", "-k", 2
    assert cli("smote", tmp_path / "in.parquet", tmp_path / "out.parquet", *options).status == 0
    new = pq.read_table(tmp_path / "out.parquet")["c"].to_pylist()[12:]
    assert new
    assert all(900 <= cell.total_seconds() <= 1100 for cell in new)


def test_a_word_for_missing_is_no_group_even_among_categories(tmp_path):
    path = csv_of(tmp_path, ["p", "q", "r", "NULL"], repeats=5)
    cli("split", path, tmp_path / "parts", "--tags", "t", "--group", "c").refused(
        "is missing in 5 rows"
    )


def test_a_decimal_is_written_as_its_nearest_float(tmp_path):
    table = pa.table({"c": pa.array([Decimal("44.16")], pa.decimal128(10, 2)), "t": [["a"]]})
    pq.write_table(table, tmp_path / "in.parquet")
    mlbalance.write(mlbalance.read(tmp_path / "in.parquet", tags="t"), tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["c"].to_pylist() == [44.16]
