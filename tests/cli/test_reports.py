"""Tables, JSON and warnings, on a terminal and off it."""

import os
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.support import SAMPLES, arff_file, cli, process

LONG_NAME = "a_label_with_a_very_long_name_" * 5


def with_patience(seconds):
    """The command, with a progress bar that appears after this long."""
    code = f"from mlbalance.cli import main, terminal; terminal.PATIENCE = {seconds}; main()"
    return [sys.executable, "-c", code]


def on_terminal(*arguments, patience="float('inf')", **environment):
    """What a terminal of 80 columns is sent. By default no machine is slow enough for a bar."""
    command = with_patience(patience)
    screen, line = pytest.importorskip("pty", exc_type=ImportError).openpty()
    environment = {"TERM": "xterm", "COLUMNS": "80", "NO_COLOR": ""} | environment
    child = subprocess.Popen(
        [*command, *arguments], stdin=line, stdout=line, stderr=line, env=os.environ | environment
    )
    os.close(line)
    sent = b""
    with suppress(OSError):  # how Linux says that the other side has closed
        while chunk := os.read(screen, 1 << 16):
            sent += chunk
    os.close(screen)
    child.wait()
    return sent.decode()


def uncoloured(text):
    return re.sub(r"\x1b\[[0-9;]*m", "", text)


def with_labels(folder, names):
    """The first label is on every row, and each later one is on one row fewer."""
    count = len(names) + 2
    rows = [",".join(["1", *"1" * (count - at), *"0" * at]) for at in range(count)]
    attributes = ["x real", *(f"{name} {{0,1}}" for name in names)]
    return arff_file(folder, attributes, rows, f"'r: -C -{count}'")


@pytest.fixture
def tiny(tmp_path):
    return arff_file(tmp_path, ["x real"], ["1,1,0", "2,1,0", "3,1,0", "4,1,1"])


def test_the_json_of_stats(tiny):
    def scumble(value):
        return {"scumble": pytest.approx(value)}

    assert cli("stats", tiny, "--json").measures == {
        "instances": 4,
        "features": 1,
        "labelsets": 2,
        "cardinality": 1.25,
        "density": 0.625,
        "mean_ir": 2.5,
        "max_ir": 4,
        "cvir": pytest.approx(4.5**0.5 / 2.5),
        "scumble": pytest.approx((1 - 2 / 2.5) / 4),
        "missing_labels": 0,
        "labels": [
            {"name": "a", "count": 4, "irlbl": 1, "minority": False, "missing": 0} | scumble(0.05),
            {"name": "b", "count": 1, "irlbl": 4, "minority": True, "missing": 0} | scumble(0.2),
        ],
    }


def test_the_json_of_a_resampler(tiny):
    report = cli("mlenn", tiny, "--dry-run", "--json").json
    assert (
        " ".join(report) == "method parameters added removed before after version warnings notices"
    )
    distance = {"scale": "range", "search": "exact", "ignore": []}
    assert report["parameters"] == {"k": 3, "threshold": 0.75, "min_rows": 1, "text": []} | distance


def test_provenance_numbers_the_rows_of_a_long_output(tiny, tmp_path):
    provenance = tmp_path / "rows.csv"
    cli("mlros", "--target", "b=40000", tiny, os.devnull, "--provenance", provenance)
    numbers = [line.partition(",")[0] for line in provenance.read_text().splitlines()[1:]]
    assert numbers == [str(row) for row in range(40_003)]


def test_a_label_with_no_row_has_no_irlbl(tmp_path):
    path = arff_file(tmp_path, ["x real"], ["1,1,0"])
    assert cli("stats", path, "--json").json["labels"][1]["irlbl"] is None
    assert re.search(r"^b +0 +- +-$", cli("stats", path).out, re.MULTILINE)


def test_the_table_shows_before_and_after(tiny):
    lines = [
        line.split() for line in cli("smote", "--strategy=OG", tiny, "--dry-run").out.split("\n")
    ]
    assert ["Rows", "4", "7"] in lines and ["MeanIR", "2.500", "1.000"] in lines
    assert ["b", "*", "1", "4", "4.00", "1.00"] in [line[:6] for line in lines]


def test_off_a_terminal_there_is_no_colour_and_nothing_is_left_out(tmp_path):
    names = [f"{LONG_NAME}{at}" for at in range(100)]
    environment = os.environ | {"COLUMNS": "40", "FORCE_COLOR": "1"}
    ran = process("smote", with_labels(tmp_path, names), "--dry-run", env=environment)
    assert "\x1b" not in ran.out + ran.err
    assert all(f"{name} " in ran.out for name in names)


def test_a_terminal_shows_both_ends_of_a_long_list_and_how_to_see_all(tmp_path):
    path = with_labels(tmp_path, [LONG_NAME, *(f"tag{at}x" for at in range(97))])
    shown = uncoloured(on_terminal("stats", path)).splitlines()
    assert len(shown) < 45 and max(map(len, shown[1:])) <= 80
    text = "\n".join(shown)
    assert "tag0x" in text and "tag96x" in text and "tag50x" not in text and "--all" in text
    assert "tag50x" in on_terminal("stats", path, "--all")


def test_no_color_is_honoured(tiny):
    assert "\x1b[" in on_terminal("stats", tiny)
    assert "\x1b" not in on_terminal("stats", tiny, NO_COLOR="1")


def test_long_work_shows_progress_only_on_a_terminal_and_unless_quiet(folder):
    arguments = ["lprus", "in.arff", "out.arff"]
    assert "Writing" in on_terminal(*arguments, patience=0)
    assert "Writing" not in on_terminal(*arguments)
    assert on_terminal(*arguments, "-q", patience=0) == ""
    assert subprocess.run([*with_patience(0), *arguments], capture_output=True).stderr == b""


def test_it_does_not_wait_for_a_terminal_to_type_a_file():
    assert "standard input is a terminal" in on_terminal("stats", "-")


@pytest.mark.parametrize("command", ["stats", "smote --dry-run", "split"])
def test_markup_and_escapes_in_a_name_print_as_text(tmp_path, command):
    path = with_labels(tmp_path, ["[bold]x", "[/]", ":smile:", r"'\033[2Jy'", r"'two\nlines'"])
    arguments = [*command.split(), path, *([tmp_path] if command == "split" else [])]
    for shown in (uncoloured(on_terminal(*arguments)), "".join(cli(*arguments)[1:])):
        assert "\x1b" not in shown
        for name in ("[bold]x", "[/]", ":smile:", r"\x1b[2Jy", r"two\nlines"):
            assert name in shown


A, B, BOTH = "1,0", "0,1", "1,1"


@pytest.mark.parametrize(
    ("command", "labelsets", "warning"),
    [
        ("smote --ratio 3 --strategy OG", [A, A, "0,0"], "OG skipped 1 label"),
        ("smote", [A, B], "nothing changed"),
        ("lprus", [A, A, A, B, B, B], "nothing changed"),
        ("mltl --mode clean", [A, A, A, B, B], "MeanIR rose"),
        ("mltl --mode clean --min-rows 0", [A, A, A, B], "1 label lost the last positive row"),
        ("mltl --mode clean --min-rows 0", [A, A, B, A, B, A], "67% of the rows were removed"),
    ],
)
def test_each_warning_is_one_line_with_a_remedy(tmp_path, command, labelsets, warning):
    rows = [f"{at * at + 0.5},{labelset}" for at, labelset in enumerate(labelsets)]
    ran = cli(*command.split(), arff_file(tmp_path, ["x real"], rows), "--dry-run", "--json")
    [found] = [each for each in ran.json["warnings"] if warning in each]
    assert "; " in found and f"mlbalance: warning: {found}" in ran.err.splitlines()


@pytest.mark.parametrize(
    ("options", "growth"), [(["--ratio=3"], "4.5"), (["--target=a=7", "--target=b=7"], "3.5")]
)
def test_large_growth_is_a_note_and_passes_strict(tmp_path, options, growth):
    rows = [f"{at * at + 0.5},{labelset}" for at, labelset in enumerate([A, A, A, B])]
    ran = cli("smote", *options, arff_file(tmp_path, ["x real"], rows), "--dry-run", "--strict")
    assert (ran.status, ran.err) == (0, "") and f"{growth} times the size" in ran.out


def test_a_result_that_needs_no_action_is_a_note_and_passes_strict(tmp_path):
    path = arff_file(tmp_path, ["x real"], [f"{at}.5,{A if at else B}" for at in range(4)])
    ran = cli("smote", path, "--dry-run", "--strict")
    assert (ran.status, ran.err) == (0, "") and "plain copies" in ran.out


def test_unrelated_sets_are_compared_by_their_measures_alone():
    photos, tickets = SAMPLES / "photos.arff", SAMPLES / "tickets.arff"
    unrelated = cli("stats", photos, tickets).out
    assert "MeanIR" in unrelated and "Difference" not in unrelated
    assert "Difference" in cli("stats", photos, photos).out
