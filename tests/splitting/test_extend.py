"""`split --extend`: no earlier row moves, whatever has happened to the table in between."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mlbalance
from mlbalance import DataError, Dataset, MLBalanceWarning, ParameterError
from mlbalance.core.labels import LabelMatrix
from mlbalance.formats.registry import FORMATS
from mlbalance.formats.tables import parquet
from mlbalance.splitting.stratify import stratify
from mlbalance.splitting.tallies import FREE
from tests.support import cli, forget, snapshot

SHARES = {"a": 0.4, "b": 0.2, "c": 0.05, "d": 0.02}
TAGS = "--tags", "tags"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def visits(rows=1000, seed=0):
    """The tests know a row by its `x`."""
    rng = np.random.default_rng(seed)
    has = rng.random((rows, len(SHARES))) < list(SHARES.values())
    return pd.DataFrame(
        {
            "x": rng.permutation(rows) + rng.integers(1, 8, rows) / 8,
            "ward": rng.choice(["north", "south", "007"], rows),
            "note": [
                f"seen with {a} and {b} today" for a, b in rng.integers(10**6, size=(rows, 2))
            ],
            "tags": ["|".join(np.array(list(SHARES))[row]) for row in has],
        }
    )


def split(table, *options, name="in.csv", outdir="parts"):
    table.to_csv(name, index=False)
    return cli("split", name, outdir, *TAGS, *options)


def extend(table, *options, **names):
    return split(table, "--extend", "parts", *options, **names)


def counts(ran):
    return ran.json["kept"], ran.json["added"], ran.json["gone"]


def parts_of(folder="parts", pattern="**/in-*.csv", column="x"):
    return {
        str(path.relative_to(folder).with_suffix("")).replace("in-", "", 1): set(
            pd.read_csv(path)[column]
        )
        for path in Path(folder).glob(pattern)
    }


def assert_none_moved(before, table, folder="parts"):
    after = parts_of(folder)
    assert before.keys() <= after.keys()
    for name, rows in before.items():
        assert rows & set(table.x) <= after[name], name


IDS = {
    "none": lambda table: table,
    "text": lambda table: table.assign(id=[f"v{x}" for x in table.x]),
    "numbers": lambda table: table.assign(id=(table.x * 8).astype(int) + 500),
    "counting from 1": lambda table: table.assign(id=range(1, len(table) + 1)),
    "pandas' index": lambda table: table.assign(**{"Unnamed: 0": range(len(table))}),
    "counting under a plain name": lambda table: table.assign(n=range(len(table))),
    "texts that count": lambda table: table.assign(id=[f"r{n}" for n in range(len(table))]),
}


@pytest.mark.parametrize("ids", IDS)
def test_rows_may_be_reordered_removed_and_relabelled(ids):
    table = visits()
    split(IDS[ids](table[:600]), "--test-size", 0.2, "--validation-size", 0.1)
    before = parts_of()
    later = table[50:].sample(frac=1, random_state=0)
    later.iloc[::7, later.columns.get_loc("tags")] = "b|d"
    assert counts(extend(IDS[ids](later), "--json")) == (550, 400, 50)
    assert_none_moved(before, later)
    assert {name: len(rows) for name, rows in parts_of().items()} == {
        "train": 665,
        "validation": 95,
        "test": 190,
    }


def test_one_more_row_changes_one_file_by_one_line():
    table = visits()
    split(table[:999])
    before = snapshot(Path("parts"))
    assert "999 rows kept in the earlier parts, 1 added, and 0 gone" in extend(table).out
    new = [now.removeprefix(before[path]) for path, now in snapshot(Path("parts")).items()]
    assert sorted(text.count(b"\n") for text in new) == [0, 0, 0, 1]
    before = snapshot(Path("parts"))
    assert counts(extend(table, "--json", "--seed", 5)) == (1000, 0, 0)
    assert snapshot(Path("parts")) == before


@pytest.mark.parametrize("ids", ["text", "counting from 1"])
def test_a_row_with_an_id_may_be_edited(ids):
    table = IDS[ids](visits())
    split(table[:600])
    before = parts_of()
    table.loc[:100, "note"] += " and corrected"
    assert counts(extend(table, "--json")) == (600, 400, 0)
    assert_none_moved(before, table)


@pytest.mark.parametrize("ids", ["text", "numbers"])
def test_a_blank_or_repeated_id_does_not_cost_the_others_theirs(ids):
    table = IDS[ids](visits()).astype({"id": object})
    table.loc[[300, 301], "id"] = None
    split(table[:600])
    before = parts_of()
    table.loc[:100, "note"] += " and corrected"
    table.loc[[301, 302, 700, 701], "id"] = "99999", None, None, table.id[400]
    assert counts(extend(table[::-1], "--json", "--no-group")) == (600, 400, 0)
    assert_none_moved(before, table)


def test_a_column_that_the_user_passes_through_may_be_the_id():
    table = visits().assign(ticket=lambda rows: (rows.x * 8).astype(int) * 7)
    split(table[:600])
    edited = table.assign(ward="west", note=table.note + "!")
    assert counts(extend(edited, "--json", "--column-type", "ticket=passthrough")) == (600, 400, 0)


def test_a_number_that_a_new_last_row_takes_over_is_no_id():
    table = visits()
    split(IDS["counting from 1"](table[:600]))
    later = IDS["counting from 1"](table.drop(range(590, 600)))
    assert counts(extend(later, "--json")) == (590, 400, 10)


def test_rows_that_are_alike_by_chance_are_told_apart_by_their_numbers_or_labels():
    table = visits().drop(columns="note").assign(x=range(1000), age=np.arange(1000) % 9 + 0.5)
    split(table[:600])
    before = parts_of()
    table.loc[::5, "tags"] = "c"
    assert counts(extend(table, "--json")) == (600, 400, 0)
    assert_none_moved(before, table)

    def test_rows():
        return sorted(
            pd.read_csv("parts/in-test.csv").drop(columns="x").to_csv(index=False).split()
        )

    before = test_rows()
    assert counts(extend(table[::-1].assign(x=range(1000)), "--json")) == (1000, 0, 0)
    assert test_rows() == before


def test_columns_may_come_and_go():
    table = visits()
    split(table[:600].assign(old="x"))
    before = parts_of()
    assert counts(extend(table.assign(new=0.5).iloc[:, ::-1], "--json")) == (600, 400, 0)
    assert_none_moved(before, table)


def test_a_json_key_that_one_part_lacks():
    lines = [f'{{"x": {n}.5, "tags": ["{"ab"[n % 2]}"]}}' for n in range(60)]
    lines[3] = lines[3].replace("{", '{"rare": "yes", ')
    Path("in.jsonl").write_text("\n".join(lines[:40]))
    cli("split", "in.jsonl", "parts")
    Path("in.jsonl").write_text("\n".join(lines))
    assert counts(cli("split", "in.jsonl", "parts", "--extend", "parts", "--json")) == (40, 20, 0)


@pytest.mark.parametrize("format", sorted(FORMATS.keys() - {"csv"}))
@pytest.mark.parametrize("has_records", [True, False])
@pytest.mark.parametrize("is_converted", [True, False])
def test_parts_of_every_format_are_read_back(format, has_records, is_converted):
    def run(table, *options):
        table.to_csv("in.csv", index=False)
        source, flags = "in.csv", [*TAGS, "--to", format]
        if not is_converted:
            cli("convert", "in.csv", source := f"in{suffix}", *flags)
            flags = []
        ran = cli("split", source, "parts", *flags, "--json", "--assignments", "rows.csv", *options)
        assert ran.status == 0, ran.err
        return ran, dict(zip(table.x, pd.read_csv("rows.csv").part, strict=True))

    table, suffix = visits(200), FORMATS[format].suffixes[0]
    _, before = run(table[:120])
    for path in [] if has_records or format == "parquet" else Path("parts").glob(f"in-*{suffix}"):
        forget(path)
    ran, after = run(table[:9:-1], "--extend", "parts")
    assert counts(ran) == (110, 80, 10)
    assert all(after.get(x, part) == part for x, part in before.items())


def test_a_large_parquet_file_stays_on_disk(monkeypatch):
    monkeypatch.setattr(parquet, "LARGEST_LOADED", 0)
    table = visits(400).assign(patient_id=np.arange(400) % 150 + 2)
    usual = "split", "in.parquet", "parts", *TAGS, "--json"
    table[:200].to_parquet("in.parquet")
    cli(*usual, "--group", "patient_id")
    before = pd.read_parquet("parts/in-test.parquet")
    table[20:].to_parquet("in.parquet")
    assert counts(cli(*usual, "--extend", "parts")) == (180, 200, 20)
    after = pd.read_parquet("parts/in-test.parquet")
    assert set(table[table.patient_id.isin(before.patient_id)].query("index >= 20").x) <= set(
        after.x
    )


# Evenness


def test_a_table_of_patients_that_grows_tenfold():
    table = visits(5000).assign(patient_id=np.random.default_rng(0).integers(2, 9000, 5000))
    split(table[:500], "--group", "patient_id", "--test-size", 0.2)
    for rows in 800, 1300, 2000, 3200, 5000:
        before = parts_of()
        report = extend(table[:rows], "--json").json  # the group and the share are recorded
        assert_none_moved(before, table)
    patients = parts_of(column="patient_id")
    assert not patients["train"] & patients["test"]
    assert abs(report["parts"][1]["instances"] - 1000) <= 1
    for label in report["parts"][1]["labels"]:
        assert abs(label["count"] - 0.2 * label["count"] / label["share"]) <= 2


def test_rows_that_come_one_by_one_are_spread_evenly_too():
    Y = visits(600).tags.str.get_dummies().to_numpy()
    parts = mlbalance.split(Y[:200])
    for rows in range(201, 601):
        parts = mlbalance.split(Y[:rows], 0.25, extend=parts)
    assert np.abs(Y[parts[1]].sum(axis=0) - Y.sum(axis=0) / 4).max() <= 2
    assert abs(len(parts[1]) - 150) <= 3


def test_new_rows_make_up_for_an_uneven_past():
    """Of 8 rows with the label, 2 are due in the test part, and the 4 earlier ones are in train."""
    Y = np.array([[1]] * 4 + [[0]] * 4 + [[1]] * 4 + [[0]] * 4)
    _, test = mlbalance.split(Y, extend=([0, 1, 2, 3, 4, 5], [6, 7]))
    assert len(test) == 4 and Y[test].sum() == 2 and {6, 7} <= set(test)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(2, 5), st.booleans(), st.booleans(), st.booleans())
def test_fixed_rows_and_groups_stay(seed, parts, has_groups, pairs, cover):
    rng = np.random.default_rng(seed)
    units = int(rng.integers(parts, 40))
    groups = np.append(np.arange(units), rng.integers(units, size=30 * has_groups))
    labels = LabelMatrix.from_dense(rng.random((len(groups), 4)) < 0.2)
    fixed = np.where(rng.random(units) < rng.random(), rng.integers(parts, size=units), FREE)[
        groups
    ]
    sizes = 1 + rng.multinomial(len(groups) - parts, np.full(parts, 1 / parts))
    found = stratify(labels, sizes, rng, groups, pairs=pairs, cover=cover, fixed=fixed)
    assert (found == fixed)[fixed != FREE].all() and 0 <= found.min() <= found.max() < parts
    assert len(set(zip(groups, found, strict=True))) == units


def test_cover_places_the_new_rows_of_a_rare_label():
    table = visits(300)
    table.loc[[5, 250, 251], "tags"] = "rare"
    table.loc[[6, 7, 8, 9], "tags"] = "old"
    split(table[:200], "--test-size", 0.05, "--validation-size", 0.05)
    assert "add --cover" in extend(table, outdir="plain").err
    ran = extend(table, "--cover")
    assert all("rare" in tags for tags in parts_of(column="tags").values())
    assert not ran.err and "too few new rows: 'old'" in ran.out


def test_pairs_are_evened_out_where_that_is_asked_for():
    Y = np.random.default_rng(0).random((1200, 12)) < 0.2
    earlier = mlbalance.split(Y[:200], 0.5)

    def pair_error(by):
        train, test = (1 * Y[rows] for rows in mlbalance.split(Y, extend=earlier, stratify=by))
        return np.abs(train.T @ train - test.T @ test).mean()

    assert pair_error("pairs") < pair_error("labels") / 2


# Other parts


@pytest.mark.parametrize(
    "options",
    [
        "--folds 3",
        "--folds 3 --repeats 2",
        "--folds 3 --repeats 1 --validation-size 0.1",
        "--repeats 2 --test-size 100",
    ],
)
def test_folds_and_repeats_are_the_earlier_ones(options):
    table = visits(600)
    split(table[:300], *options.split())
    before = parts_of()
    assert counts(extend(table[::-1], "--json")) == (300, 300, 0)
    assert_none_moved(before, table)
    after = parts_of()
    assert {name: 2 * len(rows) for name, rows in before.items()} == {
        name: len(rows) for name, rows in after.items()
    }


def test_methods_resample_the_grown_training_part():
    table = visits(600)
    split(table[:300], "--folds", 2, "--method", "mlros")
    before = parts_of()
    extend(table).refused("add --method mlros again", status=2)
    assert extend(table, "--method", "mlros").status == 0
    assert_none_moved(before, table)
    after = parts_of()
    assert after["repeat1-fold2/train-mlros"] == after["repeat1-fold2/train"]
    assert len(after["repeat1-fold2/train"]) == 300


def test_sizes_that_are_given_win_as_far_as_new_rows_allow():
    table = visits()
    split(table[:400])
    before = parts_of()
    extend(table, "--test-size", 0.4, "--validation-size", 50, outdir="more")
    assert_none_moved(before, table, "more")
    assert sorted(map(len, parts_of("more").values())) == [50, 400, 550]
    assert "stay in their parts" in extend(table, "--test-size", 0.05, outdir="fewer").err
    assert parts_of("fewer")["test"] == before["test"]
    extend(table[:400], "--validation-size", 50).refused("validation would be empty")
    extend(table, "--folds", 4).refused("leave out --folds", status=2)
    extend(table, "--repeats", 2).refused("leave out --repeats", status=2)


# Rows that belong together


def with_patients():
    table = visits(400).assign(patient_id=[f"p{row // 2}" for row in range(400)])
    split(table, "--group", "patient_id")
    return table, *(
        pd.read_csv(f"parts/in-{name}.csv", dtype={"ward": str}) for name in ("train", "test")
    )


@pytest.mark.parametrize("are_gone", [False, True])
def test_new_rows_join_their_group_or_their_duplicate(are_gone):
    table, _, test = with_patients()
    again = test[:30].assign(x=test.x + 1000, note=lambda rows: rows.x.astype(str) + " is back")
    copies = test[60:].assign(
        x=test.x + 2000, note=test.note.str.upper(), patient_id="q" + test.patient_id
    )
    table = table[~table.x.isin(test.x)] if are_gone else table
    # Without these, all new rows would be due in the emptied test part anyway.
    others = visits(600, 1).assign(x=lambda rows: -rows.x, patient_id=lambda rows: rows.note)
    assert extend(pd.concat([table, again, copies, others])).status == 0
    assert {*again.x, *copies.x} <= parts_of()["test"]


def test_a_row_that_would_tie_two_parts_is_named():
    table, train, test = with_patients()
    before = snapshot(Path("parts"))
    mate = test[:1].assign(x=-2.5, note="something quite new")
    tie = test[:1].assign(x=-1.5, note=train.note[0])
    extend(pd.concat([table, mate, tie])).refused("in.csv, line 403", "both train and test")
    assert snapshot(Path("parts")) == before
    assert extend(pd.concat([table, tie]), "--no-group-duplicates").status == 0


def test_a_group_that_lay_in_two_parts_stops_the_run():
    table = visits(400).assign(patient_id=[f"p{row // 2}" for row in range(400)])
    split(table, "--no-group")
    extend(table, "--group", "patient_id").refused("those parts leak")
    assert extend(table).status == 0


def test_duplicates_that_lay_in_two_parts_stay_and_are_warned_of():
    table = visits(200)
    table = pd.concat([table, table.assign(x=table.x + 1000), table[:50].assign(x=table.x + 2000)])
    split(table[:400], "--no-group-duplicates")
    before = parts_of()
    assert "the earlier parts leak" in extend(table).err
    assert_none_moved(before, table)
    train = parts_of()["train"]
    assert all((x + 2000 in train) == bool({x, x + 1000} & train) for x in table.x[:50])


# Where it stops


@pytest.mark.parametrize("ids", ["none", "counting from 1"])
def test_another_data_set_is_refused(ids):
    split(IDS[ids](visits()))
    extend(IDS[ids](visits(seed=1))).refused("only 0 of the 1,000 rows", "another data set")


def test_a_folder_without_a_whole_split_is_refused():
    table = visits(100)
    extend(table).refused("parts", "leave it out the first time")
    split(table, "--validation-size", 0.2)
    Path("parts/in-validation.csv").unlink()
    extend(table).refused("not all the parts")
    Path("parts/in-test.csv").unlink()
    extend(table).refused("'in-train.csv'", "not the parts of one whole split")


def test_inputs_with_dated_names():
    table = visits(300)
    split(table[:100], name="monday.csv")
    assert counts(extend(table[:200], "--json", name="tuesday.csv")) == (100, 100, 0)
    assert counts(extend(table, "--json", name="friday.csv")) == (200, 100, 0)
    split(table, "--seed", 1, name="other.csv")
    extend(table, name="sunday.csv").refused("two splits of these rows")


def test_a_plain_split_that_replaces_other_parts_mentions_the_option():
    table = visits(100)
    assert "--extend" not in split(table[:90]).out + split(table[:90]).out
    assert "--extend" in split(table).out


# Python


def test_python_takes_a_folder_or_datasets_and_agrees_with_the_command():
    table, *_ = with_patients()
    more = visits(300, 1).assign(patient_id=[f"p{row}" for row in range(100, 400)])
    extend(pd.concat([more, table[10:]]), "--assignments", "rows.csv", outdir="later")
    expected = pd.read_csv("rows.csv").query("part == 'test'").row.tolist()
    data = mlbalance.read("in.csv", tags="tags")
    earlier = [mlbalance.read(f"parts/in-{name}.csv") for name in ("train", "test")]
    assert mlbalance.split(data, extend="parts")[1].tolist() == expected
    assert mlbalance.split(data, 0.25, extend=earlier)[1].tolist() == expected


def test_python_with_frames_and_its_own_groups():
    table = visits(400)
    Y, groups = table.tags.str.get_dummies(), np.arange(400) % 300
    old, new = (Dataset(table[["x", "ward"]][rows], Y[rows]) for rows in (slice(200), slice(None)))
    train, test = mlbalance.split(old, groups=groups[:200])
    later = mlbalance.split(new, groups=groups, extend=(old[train], old[test]))[1]
    assert {*test, *(row + 300 for row in test if row < 100)} <= set(later)
    with pytest.raises(DataError, match="known again"):
        mlbalance.split(Y, extend=(old[train], old[test]))
    with pytest.raises(ParameterError, match="no other part has"):
        mlbalance.split(Y, extend=(train, train))
    with pytest.warns(MLBalanceWarning, match="stay in their parts"):
        mlbalance.split(Y, 10, extend=(train, test))
