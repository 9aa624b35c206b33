import subprocess
import sys

import pytest

from tests.support import SAMPLES, cli


def test_the_samples_are_what_their_script_makes(tmp_path):
    subprocess.run([sys.executable, SAMPLES / "generate.py", tmp_path], check=True)
    made, kept = (
        {path.relative_to(folder): path.read_text() for path in folder.rglob("*.[acx][rsm]*")}
        for folder in (tmp_path, SAMPLES)
    )
    assert made == kept


@pytest.mark.parametrize("sample", ["photos.arff", "tickets.arff"])
def test_the_main_methods_have_a_visible_effect(sample):
    commands = ["mlenn", *(f"smote --strategy {each}" for each in ("OG", "PG", "UG"))]
    mlenn, *smote = (
        cli(*each.split(), SAMPLES / sample, "--dry-run", "--json").json for each in commands
    )
    assert mlenn["before"]["mean_ir"] > 3 and mlenn["removed"] > 0
    assert all(each["after"]["mean_ir"] < each["before"]["mean_ir"] / 3 for each in smote)
