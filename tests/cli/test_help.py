"""A command's help shows its options in sections."""

import re
import subprocess
import sys

import pytest

from mlbalance.cli.app import mlbalance as app
from tests.support import SAMPLES, cli

ORDER = ["Method", "Distance", "Labels", "Input", "Output", "Report", "Run"]


def sections(command):
    found = re.findall(r"^(\w+):\n((?:  .*\n)+)", cli(command, "--help").out, re.M)
    return {title: re.findall(r"^  ([-\w]+)", lines, re.M) for title, lines in found}


@pytest.mark.parametrize("command", app.commands)
def test_every_option_is_in_one_section_and_no_operand_is(command):
    found = sections(command)
    assert list(found) == [title for title in ORDER if title in found]
    options = [each for each in app.commands[command].params if each.opts[0][0] == "-"]
    flags = [each.opts[0] for each in options if not each.hidden]
    assert sorted(flag for own in found.values() for flag in own) == sorted([*flags, "-h"])


def test_the_methods_own_options_come_first():
    found = sections("smote")
    assert list(found) == ORDER
    assert found["Method"][:2] == ["--strategy", "-k"]
    assert found["Distance"] == ["--ignore", "--scale", "--search"]


def test_the_output_of_weights_is_shown_as_optional():
    assert cli("weights", "--help").out.startswith("Usage: mlbalance weights [OPTIONS] IN [OUT]\n")


@pytest.mark.parametrize("flag", ["--label-xml", "--labels"])
def test_the_label_xml_has_two_names(folder, flag):
    expected = cli("stats", "in.arff", "--json").measures
    (folder / "in.xml").rename(folder / "elsewhere.txt")
    assert cli("stats", "in.arff").status == 1
    assert cli("stats", "in.arff", flag, "elsewhere.txt", "--json").measures == expected


def test_a_command_does_not_load_the_others(tmp_path):
    script = "import sys; from mlbalance.cli.app import run; run(sys.argv[1:]); print(*sys.modules)"
    words = [sys.executable, "-c", script, "smote", SAMPLES / "photos.arff", tmp_path / "out.arff"]
    loaded = subprocess.run(words, capture_output=True, text=True, check=True).stdout.split()
    commands = [name for name in loaded if name.startswith("mlbalance.cli.commands.")]
    assert commands == ["mlbalance.cli.commands.resample"]
    assert not {"mlbalance.scoring.report", "mlbalance.resamplers.methods.mlmix"} & set(loaded)
