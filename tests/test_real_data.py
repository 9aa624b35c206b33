"""Known figures of Mulan's data sets. These tests skip unless MLBALANCE_DATA is set."""

import pytest

import mlbalance
from mlbalance.grouping.duplicates import find_duplicates
from mlbalance.grouping.partitions import repeated_rows
from mlbalance.grouping.together import Groups
from tests.support import cli

# Computed apart from this package. mldr and Mulan agree on the six sets that they were run on.
KEYS = ["instances", "features", "labelsets", "cardinality", "mean_ir", "max_ir", "cvir", "scumble"]
STATISTICS = {
    "bibtex/bibtex.arff": (7395, 1836, 2856, 2.401893, 12.498259, 20.431373, 0.4051, 0.093787),
    "birds/birds-test.arff": (323, 260, 84, 0.96904, 5.771737, 23.0, 0.988111, 0.031742),
    "birds/birds-train.arff": (322, 260, 89, 1.059006, 6.102942, 16.0, 0.750395, 0.036228),
    "cal500/cal500.arff": (502, 68, 502, 26.043825, 20.577783, 88.8, 1.087128, 0.337222),
    "corel5k/Corel5k-sparse.arff": (5000, 499, 3175, 3.522, 189.56756, 1120.0, 1.526606, 0.394147),
    "delicious/delicious.arff": (
        16105,
        500,
        15806,
        19.019994,
        71.13381,
        309.285714,
        0.74052,
        0.531973,
    ),
    "emotions/emotions.arff": (593, 72, 27, 1.868465, 1.478068, 1.783784, 0.179571, 0.010952),
    "enron/enron.arff": (1702, 1001, 753, 3.378378, 73.952793, 913.0, 1.959628, 0.302768),
    "genbase/genbase.arff": (662, 1186, 32, 1.252266, 37.314581, 171.0, 1.449416, 0.028759),
    "medical/medical-train.arff": (333, 1449, 61, 1.255255, 39.488245, 98.0, 0.952793, 0.050262),
    "medical/medical.arff": (978, 1449, 94, 1.245399, 89.501361, 266.0, 1.147574, 0.047056),
    "scene/scene-test.arff": (1196, 294, 13, 1.08612, 1.193886, 1.286432, 0.103099, 0.00025),
    "scene/scene-train.arff": (1211, 294, 14, 1.061932, 1.325836, 1.678788, 0.17329, 0.000479),
    "yeast/yeast.arff": (2417, 103, 198, 4.237071, 7.196811, 53.411765, 1.883751, 0.104359),
}
EMOTIONS, YEAST, ENRON = "emotions/emotions.arff", "yeast/yeast.arff", "enron/enron.arff"
COREL5K, CAL500 = "corel5k/Corel5k-sparse.arff", "cal500/cal500.arff"
MEDICAL, BIBTEX = "medical/medical.arff", "bibtex/bibtex.arff"


@pytest.fixture
def report(mulan):
    return lambda command, name: cli(*command.split(), mulan / name, "--dry-run", "--json").json


@pytest.mark.parametrize("name", STATISTICS)
def test_the_measures(mulan, name):
    found = cli("stats", mulan / name, "--json").measures
    assert [found[key] for key in KEYS] == pytest.approx(STATISTICS[name], abs=6e-7)


@pytest.mark.parametrize("name", STATISTICS)
@pytest.mark.parametrize("command", ["smote --percentage 25", "mlenn", "lprus"])
def test_the_written_file_has_the_reported_measures(mulan, name, command, tmp_path):
    after = cli(*command.split(), mulan / name, tmp_path / "out.arff", "--json").json["after"]
    assert cli("stats", tmp_path / "out.arff", "--json").measures == after


@pytest.mark.parametrize("strategy", ["OG", "PG"])
def test_og_and_pg_even_emotions_out(report, strategy):
    found = report(f"smote --strategy {strategy}", EMOTIONS)
    assert found["added"] == 476
    assert [label["count"] for label in found["after"]["labels"]] == [264] * 6


def test_ug_makes_no_new_labelset_on_emotions(report):
    found = report("smote --strategy UG", EMOTIONS)
    assert (found["added"], found["after"]["labelsets"]) == (476, 27)


@pytest.mark.parametrize(
    ("command", "name", "removed"),
    [
        ("mlenn", EMOTIONS, 23),
        ("mlenn --scale none", EMOTIONS, 43),
        ("mlenn", YEAST, 261),
        ("mlenn", CAL500, 19),
        ("lprus", EMOTIONS, 148),
        ("lprus", YEAST, 604),
        ("lprus", ENRON, 425),
        ("lprus", COREL5K, 1173),
        ("lprus", CAL500, 0),
    ],
)
def test_the_rows_removed(report, command, name, removed):
    assert report(command, name)["removed"] == removed


@pytest.mark.parametrize(("name", "rows"), [(EMOTIONS, 815), (YEAST, 3234), (ENRON, 2547)])
def test_remedial_gives_as_many_rows_as_mldr_resampling(report, name, rows):
    assert report("remedial --one-sided split", name)["after"]["instances"] == rows


# The MeanIR that adding the best row each time reaches with 25% and 100% more rows.
GREEDY = {
    EMOTIONS: (1.07, 1.00),
    YEAST: (2.28, 1.23),
    ENRON: (14.75, 7.00),
    MEDICAL: (18.09, 8.65),
    COREL5K: (51.02, 23.96),
    BIBTEX: (6.27, 3.21),
    CAL500: (13.12, 9.05),
}


@pytest.mark.parametrize("name", GREEDY)
def test_the_even_plan_matches_or_beats_the_greedy_one(report, name):
    for percentage, mean_ir in zip((25, 100), GREEDY[name], strict=True):
        found = report(f"smote --plan even --percentage {percentage}", name)
        assert round(found["after"]["mean_ir"], 2) <= mean_ir
        assert found["added"] * 100 <= percentage * found["before"]["instances"]


def test_the_even_plan_stops_once_emotions_is_even(report):
    assert round(report("smote --plan even", EMOTIONS)["after"]["instances"] / 593, 2) <= 1.35


@pytest.mark.parametrize(
    ("command", "name", "warning"),
    [
        ("mlenn --min-rows 0", COREL5K, "lost the last positive row"),
        ("lprus", CAL500, "nothing changed"),
        ("smote --percentage 25", "medical/medical-train.arff", "no row to start from"),
    ],
)
def test_the_warnings(report, command, name, warning):
    assert sum(warning in each for each in report(command, name)["warnings"]) == 1


@pytest.mark.parametrize(
    ("name", "duplicates", "bound"),
    [
        ("enron/enron.arff", 141, 141),
        ("genbase/genbase.arff", 447, 126),
        ("medical/medical.arff", 11, 11),
    ],
)
def test_the_duplicates(mulan, name, duplicates, bound):
    found = find_duplicates([mlbalance.read(mulan / name)])
    assert (repeated_rows(found.groups), repeated_rows(found.bound)) == (duplicates, bound)


def test_no_real_set_seems_to_have_groups(mulan):
    sets = [mlbalance.read(path) for path in mulan.glob("*/*.arff")]
    assert sets and all(Groups().together(data, None) is None for data in sets)


def test_macro_f_on_emotions_is_within_003_of_the_smote_paper(mulan):
    methods = [f"--method=smote:strategy={each},gap=row" for each in ("OG", "PG", "UG")]
    found = cli("evaluate", mulan / EMOTIONS, *methods, "--repeats=3", "--jobs=1", "--json").json
    means = [result["metrics"]["macro_f"]["mean"] for result in found["results"]]
    assert means == pytest.approx([0.621, 0.459, 0.536, 0.646], abs=0.03)
