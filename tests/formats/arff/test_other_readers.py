"""The real Weka and liac-arff read what we write."""

import shutil
import subprocess
from pathlib import Path

import arff
import numpy as np
import pytest

import mlbalance
from tests.formats.arff.awkward import awkward_file
from tests.support import CASES, SAMPLES, arff_file, cases, cli, dense

WEKA = Path("/usr/share/java/weka.jar")
GOOD = cases(ok=True)
METHODS = ["smote", "smote --strategy OG", "mlsmote", "mlsol", "lprus", "lpros", "remedial"]
needs_weka = pytest.mark.skipif(
    not (WEKA.exists() and shutil.which("javac")), reason="install Debian's weka and a JDK"
)


def compare_in_weka(paths):
    """A line for each pair of files: rows, rows in common, and whether the headers are equal."""
    command = ["java", "-cp", WEKA, Path(__file__).with_name("CompareInWeka.java"), *paths]
    return subprocess.check_output(command, encoding="utf-8").splitlines()


def check_in_weka(sources, methods, folder, weka_reads=lambda source: True):
    """Weka must find every row, the kept ones unchanged, under the input's own header."""
    expected, paths = [], []
    for source in sources:
        for method in methods:
            out = folder / f"out{len(expected)}.arff"
            report = cli(*method.split(), source, out, "--json").json
            kept = report["before"]["instances"] - report["removed"]
            expected.append((source, method, report["after"]["instances"], kept))
            paths += [source if weka_reads(source) else out, out]
    verdicts = compare_in_weka(paths)
    for (source, method, rows, kept), verdict in zip(expected, verdicts, strict=True):
        assert verdict.endswith(" true"), (source, method, verdict)
        read, shared = map(int, verdict.split()[:2])
        assert read == rows and shared >= kept, (source, method, verdict)


@needs_weka
def test_weka_reads_the_output_of_every_case(tmp_path):
    def weka_reads(source):
        return GOOD[source.parent.name]["weka"] == "reads"

    check_in_weka([CASES / name / "data.arff" for name in GOOD], METHODS, tmp_path, weka_reads)


@needs_weka
def test_weka_reads_awkward_names_and_values(tmp_path):
    sources = [tmp_path / f"in{seed}.arff" for seed in range(60)]
    for seed, source in enumerate(sources):
        source.write_bytes(awkward_file(seed).text.encode())
    check_in_weka([*sources, *SAMPLES.glob("*.arff")], ["smote", "lprus", "remedial"], tmp_path)


@needs_weka
def test_weka_reads_the_output_of_every_real_set(mulan, tmp_path):
    def weka_reads(source):
        return source.stem != "delicious"  # it has a name that must be quoted, and is not

    check_in_weka(sorted(mulan.glob("*/*.arff")), ["smote --percentage 10"], tmp_path, weka_reads)


@needs_weka
def test_weka_takes_a_resampled_latin1_file_beside_its_test_set(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("train.arff", "test.arff"):
        path = arff_file(tmp_path, ["city {Genève}"], ["Genève,1,0", "Genève,0,1"], name=name)
        path.write_bytes(path.read_text("utf-8").encode("latin-1"))
    cli("lpros", "--encoding", "latin-1", "train.arff", "out.arff")
    assert compare_in_weka(["test.arff", "out.arff"])[0].split()[-1] == "true"


# liac-arff knows neither dates nor weights, cuts off fractions, and leaves escapes in names.
BEYOND_LIAC = {
    "date-attribute",
    "weights-dense",
    "integer-with-fraction",
    "names-unquoted-apostrophe",
}


@pytest.mark.parametrize("name", sorted(GOOD.keys() - BEYOND_LIAC))
def test_liac_arff_reads_the_same_names_and_features(name, tmp_path):
    out = tmp_path / "out.arff"
    assert cli("smote", CASES / name / "data.arff", out).status == 0
    ours = mlbalance.read(out)
    theirs = arff.loads(out.read_text("utf-8", "surrogateescape"), encode_nominal=True)
    columns = {name: at for at, (name, _) in enumerate(theirs["attributes"])}
    assert columns.keys() == {*ours.feature_names, *ours.label_names}
    for feature, values in zip(ours.feature_names, dense(ours.X).T, strict=True):
        if theirs["attributes"][columns[feature]][1] != "STRING":
            found = np.array([row[columns[feature]] for row in theirs["data"]], float)
            np.testing.assert_array_equal(found, values)
