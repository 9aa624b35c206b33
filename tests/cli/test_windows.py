"""What differs on Windows, as far as another system can show it. `make test-windows` has more."""

import errno
import io
import shutil
from pathlib import Path

import pytest
import rich.console

from mlbalance.cli.terminal import console_for, show
from mlbalance.core import shell
from tests.support import SAMPLES, cli


@pytest.fixture(autouse=True)
def on_windows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(shell, "IS_WINDOWS", True)


def test_a_pattern_stands_for_files_only_where_files_are_asked_for():
    for name in "labels1.csv", "labels2.csv":
        Path(name).write_text("x,label_a,label_b\n0.5,1,0\n1.5,1,1\n")
    report = cli("stats", "--label-columns", "label*", "--json", "label*.csv").json
    assert [each["file"] for each in report["datasets"]] == ["labels1.csv", "labels2.csv"]


@pytest.mark.parametrize(
    ("text", "word"),
    [
        (r"C:\data\in.csv", r"C:\data\in.csv"),
        ("my file.csv", '"my file.csv"'),
        (">=0.5=1", '">=0.5=1"'),
        ("owner's", '"owner\'s"'),
        ('5" disk\\', '"5"" disk\\\\"'),
    ],
)
def test_words_are_quoted_for_cmd(text, word):
    assert shell.shell_word(text) == word


def test_suggested_commands_have_double_quotes_but_files_stay_as_on_linux():
    Path("my file.csv").write_text("x,my tags\n0.5,a|b\n1.5,a\n2.5,a|b\n")
    assert cli("stats", "my file.csv").err.endswith('stats "my file.csv" --tags "my tags"\n')
    cli("mlros", "my file.csv", "more.arff", "--tags", "my tags", "--target", "b=3")
    assert "--target b=3" in Path("more.arff").read_text()


def test_an_old_console_gets_no_escape_codes(monkeypatch):
    class Screen(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.delenv("NO_COLOR", raising=False)
    for is_old in True, False:
        monkeypatch.setattr(rich.console, "detect_legacy_windows", lambda old=is_old: old)
        show(console_for(screen := Screen()), [rich.text.Text("word", "bold")])
        assert ("\x1b" in screen.getvalue()) != is_old


def test_an_output_that_is_open_elsewhere_is_named(monkeypatch):
    shutil.copy(SAMPLES / "questions.csv", "out.csv")
    usual = Path.open

    def open_unless_shared(path, mode="r", *more, **options):
        if path.name == "out.csv" and mode == "r+b":
            raise PermissionError(errno.EACCES, "Permission denied")
        return usual(path, mode, *more, **options)

    monkeypatch.setattr(Path, "open", open_unless_shared)
    cli("convert", SAMPLES / "photos.arff", "out.csv").refused("out.csv", "open in another program")
