"""The names of a split's files, their index, and the files of another split among them."""

import csv
import filecmp
import glob
import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from mlbalance.core.files import stem
from mlbalance.core.messages import MLBalanceError, data_error, listed
from mlbalance.formats.registry import FORMATS, suffix_of

INDEX = "index.csv"


class Entry(NamedTuple):
    """A line of the index. The paths start from its folder, and have forward slashes."""

    repeat: int
    fold: int
    method: str
    train: str
    test: str
    rows: int
    mean_ir: float | None

    @property
    def scores(self) -> str:
        """Where the user saves the test file's scores, from a model of this training file."""
        train = PurePosixPath(self.train)
        return str(train.with_name(f"{stem(Path(train.name))}.scores"))


def index_csv(entries: Iterable[Entry]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([Entry._fields, *entries])
    return text.getvalue().encode(errors="surrogateescape")


def read_index(folder: Path) -> list[Entry]:
    """Empty if the folder has none of ours."""
    if not (index := folder / INDEX).is_file():
        return []
    with index.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
        if not file.readline(100).replace('"', "").startswith(",".join(Entry._fields)):
            return []
        lines = csv.reader(file)
        try:
            return [_entry(*cells[: len(Entry._fields)]) for cells in lines if cells]
        except (ValueError, TypeError, csv.Error):
            fault = "this line is not as split wrote it; restore it, or remove the folder"
            raise data_error(index, fault, lines.line_num + 1) from None


def _entry(repeat: str, fold: str, method: str, train: str, test: str, rows: str, ir: str) -> Entry:
    if "/" not in train + test:  # on Windows, 0.4.0 wrote backslashes
        train, test = (re.sub(r"^(repeat\d+-fold\d+)\\", r"\1/", path) for path in (train, test))
    return Entry(int(repeat), int(fold), method, train, test, int(rows), float(ir) if ir else None)


def saved_at(path: Path) -> Path | None:
    """The file may have a further suffix, as `numpy.save` adds one."""
    found = [path] if path.is_file() else sorted(path.parent.glob(f"{glob.escape(path.name)}.*"))
    if len(found) > 1:
        names = listed([file.name for file in found])
        raise data_error(path.parent, f"{names} could each be the scores; keep one of them")
    return found[0] if found else None


@dataclass(frozen=True)
class SplitFolder:
    path: Path
    prefix: str  # of every part's name
    suffix: str

    def file(self, part: str, subfolder: str = "") -> Path:
        return self.path / subfolder / f"{self.prefix}-{part}{self.suffix}"

    def refuse_old_parts(self, new: Collection[Path], methods: Collection[str] = ()) -> None:
        """A part of another split, in any format, would share rows with the new ones.

        A training file that is named after one of these `methods` counts as a part too.
        """
        index, entries = self.path / INDEX, read_index(self.path)
        indexed = [self.path / name for entry in entries for name in (entry.train, entry.test)]
        if index in new and index.exists() and not indexed:
            raise MLBalanceError(
                f"{index} is not the index of a split; move it, or name another OUTDIR"
            )
        old = set(self._parts(methods))
        if index in new or old.intersection(indexed):
            old |= {index, *indexed}
        if stale := [str(p.relative_to(self.path)) for p in sorted(old - set(new)) if p.exists()]:
            raise MLBalanceError(
                f"{self.path} has {listed(stale)} from another split, which would share rows with "
                "the new parts; remove the old parts, or name another OUTDIR"
            )

    def refuse_old_scores(self, new: Mapping[Path, Path]) -> None:
        """They would be taken for those of the new rows. `new` has each file's next content."""

        @cache
        def changes(name: str) -> bool:
            path = self.path / name
            return path in new and not (path.is_file() and filecmp.cmp(path, new[path], False))

        stale = [
            entry.scores
            for entry in read_index(self.path)
            if saved_at(self.path / entry.scores) and (changes(entry.train) or changes(entry.test))
        ]
        if stale:
            raise MLBalanceError(
                f"{self.path} has the scores {listed(stale, 3)}, whose training or test rows would "
                "change; remove those scores, or name another OUTDIR"
            )

    def _parts(self, methods: Collection[str]) -> Iterator[Path]:
        parts = ["train", "validation", "test", r"fold\d+"]
        parts += [rf"train-{re.escape(method)}(\+[\w+]+)?(-\d+)?" for method in methods]
        name = re.compile(rf"{re.escape(self.prefix)}-({'|'.join(parts)})")
        suffixes = {suffix for format in FORMATS.values() for suffix in format.suffixes}
        for path in [*self.path.iterdir(), *self.path.glob("repeat*-fold*/*")]:
            if name.fullmatch(stem(path)) and suffix_of(path.name) in suffixes:
                yield path
