"""Files as other tools write them, each of which is easy to misread."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mlbalance
from tests.formats.tables.support import kinds_of, rewritten, saved, tags_of
from tests.support import arff_file, cli

CHOICES = "annotations.result.value.choices"


def as_json(folder, value):
    return saved(folder, json.dumps(value), "in.json")


@pytest.mark.parametrize("times", [1, 2, 3])
def test_a_csv_that_pandas_saved_again_and_again(tmp_path, times):
    path = saved(tmp_path, "x,t\n" + "".join(f"{row}.5,a\n" for row in range(9)))
    for _ in range(times):
        pd.read_csv(path).to_csv(path)
    assert list(kinds_of(path, tags="t").values()) == [*["passthrough"] * times, "numeric"]
    assert rewritten(path, "convert", "--tags=t") == path.read_text()


@pytest.mark.parametrize("other", ["1.25", '"01,07"'])
def test_thousands_are_no_decimals(tmp_path, other):
    path = saved(tmp_path, f'a,visitors,t\n{other},"1,100",p\n{other},"2,107",q\n')
    cli("convert", "--tags=t", "--column-type=a=category", path, tmp_path / "o.json").refused(
        "1,100"
    )
    text = rewritten(path, "convert", "--tags=t", "--column-type=*=passthrough", name="out.json")
    assert [record["visitors"] for record in json.loads(text)] == ["1,100", "2,107"]


def test_a_tag_in_two_unicode_spellings_is_one_label(tmp_path):
    path = saved(tmp_path, "x,t\n1,caf\u00e9\n2,cafe\u0301|tea\n")
    assert tags_of(mlbalance.read(path, tags="t")) == [["caf\u00e9"], ["caf\u00e9", "tea"]]
    assert mlbalance.measure([["caf\u00e9"], ["cafe\u0301"]]).counts.tolist() == [2]


def test_label_studios_skipped_annotation_gives_no_label(tmp_path):
    def annotation(choice, skipped):
        return {"was_cancelled": skipped, "result": [{"value": {"choices": [choice]}}]}

    tasks = [{"annotations": [annotation("a", False), annotation("b", skip)]} for skip in (1, 0)]
    assert tags_of(mlbalance.read(as_json(tmp_path, tasks), tags=CHOICES)) == [["a"], ["a", "b"]]


def test_a_path_of_a_taxonomy_is_one_label(tmp_path):
    paths = [["Animals", "Other"], ["Plants", "Other"]]
    tasks = [{"annotations": [{"result": [{"value": {"taxonomy": [path]}}]}]} for path in paths]
    data = mlbalance.read(as_json(tmp_path, tasks), tags="annotations.result.value.taxonomy")
    assert tags_of(data) == [["Animals > Other"], ["Plants > Other"]]


def test_an_object_whose_value_is_0_gives_no_label(tmp_path):
    rows = [{"cats": [{"label": "oak", "value": 1}, {"label": "elm", "value": v}]} for v in (0, 1)]
    data = mlbalance.read(as_json(tmp_path, rows), tags="cats.label")
    assert tags_of(data) == [["oak"], ["elm", "oak"]]


def test_merged_lines_lose_no_value_in_another_format(tmp_path):
    path = saved(tmp_path, "movie,user,tag\n1,ann,funny\n2,cy,funny\n1,bob,dark\n")
    text = rewritten(path, "convert", "--tags=tag", "--merge-by=movie", name="out.json")
    users = [json.loads(record["user_of_each_line"]) for record in json.loads(text)]
    assert users == [["ann", "bob"], ["cy"]]


def coco(first_id, **annotation):
    ids = range(first_id, first_id + 20)
    return {
        "images": [{"id": id} for id in ids],
        "annotations": [
            {"id": id, "image_id": id, "category_id": 1 + (id == first_id), **annotation}
            for id in ids
        ],
        "categories": [{"id": 1, "name": "cat"}, {"id": 2, "name": "owl"}],
    }


def test_a_copy_among_cocos_long_ids_gets_an_integer(tmp_path):
    document = json.loads(rewritten(as_json(tmp_path, coco(2**62)), "mlros", "--format=coco"))
    assert document["images"][20]["id"] == document["annotations"][20]["image_id"] == 2**62 + 20


def test_panoptic_coco_is_refused_by_name(tmp_path):
    cli("stats", as_json(tmp_path, coco(1, segments_info=[])), "--format=coco").refused("panoptic")


@pytest.mark.parametrize("as_list", [True, False])
def test_a_class_id_of_minus_one_is_unknown(tmp_path, as_list):
    feature = {"names": ["joy", "anger"], "_type": "ClassLabel"}
    features = {"t": {"feature": feature, "_type": "List"} if as_list else feature}
    table = pa.table({"x": [0.5, 1.5, 2.5], "t": [[0], [1], [-1]] if as_list else [0, 1, -1]})
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(table.replace_schema_metadata(metadata), path := tmp_path / "in.parquet")
    np.testing.assert_array_equal(mlbalance.read(path, tags="t").Y, [[1, 0], [0, 1], [np.nan] * 2])
    # One known negative for one positive: the third row is neither.
    assert mlbalance.weights(mlbalance.read(path, tags="t")).labels.tolist() == [1, 1]


@pytest.mark.parametrize("suffix", ["csv", "json", "arff"])
@pytest.mark.parametrize("nest", [lambda time: time, lambda time: [time], lambda t: {"at": [t]}])
def test_a_time_that_has_no_text_is_refused_but_stays_in_parquet(tmp_path, nest, suffix):
    when = pa.array([nest(pa.scalar(value, pa.timestamp("ms"))) for value in (0, 2**62)])
    pq.write_table(pa.table({"when": when, "t": [["a"], ["b"]]}), path := tmp_path / "in.parquet")
    cli("convert", path, tmp_path / f"out.{suffix}").refused("row 2", "'when'", "out of range")
    assert cli("convert", path, tmp_path / "out.parquet").status == 0
    assert pq.read_table(tmp_path / "out.parquet") == pq.read_table(path)


def test_a_period_is_not_written_as_its_stored_number(tmp_path):
    frame = pd.DataFrame({"month": pd.period_range("2020-01", periods=2, freq="M")})
    frame.assign(t=[["a"], ["b"]]).to_parquet(path := tmp_path / "in.parquet")
    cli("convert", path, tmp_path / "out.csv").refused("'month'", "period")


def test_rows_of_labels_in_an_array_of_objects_or_as_words():
    rows = [[1, 0, 0], [1, 1, 0], [0, 0, 1]]
    words = [["TRUE" if cell else "FALSE" for cell in row] for row in rows]
    assert mlbalance.measure(pd.Series(rows).values).counts.tolist() == [2, 1, 1]
    with pytest.raises(mlbalance.DataError, match="give 0 and 1"):
        mlbalance.measure(words)


def test_what_arff_cannot_say_so_is_named(tmp_path):
    clus = arff_file(tmp_path, ["class hierarchical a,a/b"], ["a/b,1,0"])
    cli("stats", clus).refused("hierarchical", "Clus")
    cli("stats", arff_file(tmp_path, ["x real"], ["1,1,0"], "'trees -C -2'")).refused("colon")
