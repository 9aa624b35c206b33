"""Which attributes are taken as the labels."""

import pytest

import mlbalance
from tests.support import arff_file, cli

FLAGS = [f"{name} {{0,1}}" for name in "cdefg"]


def xml(path, names):
    path.write_text(f"<labels>{''.join(f'<label name={name!r}/>' for name in names)}</labels>")
    return path


def found(path, **options):
    return "".join(mlbalance.read(path, **options).label_names)


def test_the_order_of_the_lookup(tmp_path):
    rows = ["1,1,1,1,1,1,1"]
    path = arff_file(tmp_path, FLAGS, rows, "plain", "set_a-train.arff")
    xml(tmp_path / "unfit.xml", "az")
    xml(tmp_path / "fit.xml", "ab")
    assert found(path) == "ab"
    arff_file(tmp_path, FLAGS, rows, "'meka: -C 2'", path.name)
    (tmp_path / "fit.xml").rename(tmp_path / "fit.txt")
    assert found(path) == "cd"
    for name, labels in [("set.xml", "de"), ("set_a.xml", "ef"), ("set_a-train.xml", "fg")]:
        xml(tmp_path / name, labels)
        assert found(path) == labels
    assert found(path, labels=tmp_path / "fit.txt") == "ab"
    assert (found(path, label_count=3), found(path, label_count=-3)) == ("cde", "gab")


def test_the_report_says_where_the_labels_came_from(tmp_path):
    path = arff_file(tmp_path, FLAGS, ["1,1,1,1,1,1,1"])
    assert "from -C -2" in cli("stats", path).out
    assert "from --label-count 3" in cli("stats", path, "--label-count", 3).out
    assert f"from {xml(tmp_path / 'data.xml', 'ab')}" in cli("stats", path).out


def test_several_fitting_files_are_an_error_that_names_both_options(tmp_path):
    path = arff_file(tmp_path, FLAGS, ["1,1,1,1,1,1,1"], "plain")
    xml(tmp_path / "one.xml", "ab")
    xml(tmp_path / "two.xml", "cd")
    cli("stats", path).refused("one.xml", "two.xml", "data.xml", "--label-xml", "--label-count")


def test_an_earlier_output_does_not_make_the_lookup_ambiguous(folder):
    (folder / "in.xml").rename("tags.xml")
    for _ in range(2):
        assert "from tags.xml" in cli("lprus", "in.arff", "out.arff").out


def test_a_meka_count_that_a_nearby_xml_contradicts_is_refused(tmp_path):
    path = arff_file(tmp_path, FLAGS, ["1,1,1,1,1,1,1"], "'stale: -C 2'")
    xml(tmp_path / "other.xml", "ab")
    cli("stats", path).refused("other.xml name different labels", "--label-count 2")
    assert found(path, label_count=2) == "cd"


def test_multi_target_data_is_refused_by_name(tmp_path):
    path = arff_file(tmp_path, ["flares {0,1,2}", "x real"], ["2,1,1,0"], "'r: -C 1'")
    cli("stats", path).refused("line 2", "'flares'", "multi-target")


def test_a_child_without_its_parent_gets_a_warning(tmp_path):
    path = arff_file(tmp_path, ["x real"], ["1,1,1", "1,0,1"])
    nested = '<labels><label name="a"><label name="b"/></label></labels>'
    (tmp_path / "data.xml").write_text(nested)
    assert "line 7: a label is set without its parent in 1 row" in cli("stats", path).err


@pytest.mark.parametrize("count", [1, -1])
def test_a_label_that_is_no_flag_is_refused(tmp_path, count):
    path = tmp_path / "data.arff"
    path.write_text("@relation r\n@attribute s string\n@attribute x real\n@data\nhi,0.5\n")
    cli("stats", path, "--label-count", count).refused("'s'" if count > 0 else "'x' is '0.5'")


@pytest.mark.parametrize("content", ["", "\n"])
def test_an_empty_xml_is_called_empty(folder, content):
    (folder / "in.xml").write_text(content)
    cli("stats", "in.arff").refused("in.xml", "is empty")


@pytest.mark.parametrize(
    ("relation", "labels"),
    [
        ("Music: -C 3-weka.filters.unsupervised.attribute.Normalize-S1.0-T0.0", "cde"),
        ("Music: -C -2-weka.filters.unsupervised.instance.Randomize-S42", "ab"),
        ("Music: -C 2 -split-number 9-weka.filters.AllFilter", "cd"),
        ("Music-weka.filters.unsupervised.attribute.Remove-R1: -C 2", "cd"),
    ],
)
def test_a_filters_suffix_does_not_hide_the_meka_count(tmp_path, relation, labels):
    path = arff_file(tmp_path, FLAGS, ["1,1,1,1,1,1,1"], f"'{relation}'")
    assert found(path) == labels
    assert "filter" not in cli("stats", path).err


def test_a_filter_that_may_have_moved_the_labels_is_refused(tmp_path):
    relation = "'Music: -C 2-weka.filters.unsupervised.attribute.Remove-R1'"
    ran = cli("stats", arff_file(tmp_path, FLAGS, ["1,1,1,1,1,1,1"], relation))
    ran.refused("filter Remove", "'c', 'd'", "--label-count 2")


@pytest.mark.parametrize(
    "second", ['<label name="c"><label name="b"/></label>', '<label name="b"/>']
)
def test_a_label_in_two_places_of_the_hierarchy_is_refused(tmp_path, second):
    path = arff_file(tmp_path, FLAGS, ["1,1,1,1,1,1,1"])
    first = '<label name="a"><label name="b"/></label>'
    (tmp_path / "data.xml").write_text(f"<labels>\n{first}\n{second}</labels>")
    cli("stats", path).refused("data.xml, line 3", "'b'", "under 'a' on line 2")
    (tmp_path / "data.xml").write_text(f"<labels>{first}{first}</labels>")
    assert found(path) == "ab"
