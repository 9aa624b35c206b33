"""The names of a split's files, their index, and the files of another split among them."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from mlbalance.core.files import stem
from mlbalance.core.messages import MLBalanceError, listed
from mlbalance.formats.registry import FORMATS, suffix_of

INDEX = "index.csv"


class Entry(NamedTuple):
    """A line of the index. The paths start from its folder."""

    repeat: int
    fold: int
    method: str
    train: str
    test: str
    rows: int
    mean_ir: float | None


def index_csv(entries: Iterable[Entry]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([Entry._fields, *entries])
    return text.getvalue().encode(errors="surrogateescape")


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
        index, indexed = self.path / INDEX, self._indexed_files()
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

    def _parts(self, methods: Collection[str]) -> Iterator[Path]:
        parts = ["train", "validation", "test", r"fold\d+"]
        parts += [rf"train-{re.escape(method)}(\+[\w+]+)?(-\d+)?" for method in methods]
        name = re.compile(rf"{re.escape(self.prefix)}-({'|'.join(parts)})")
        suffixes = {suffix for format in FORMATS.values() for suffix in format.suffixes}
        for path in [*self.path.iterdir(), *self.path.glob("repeat*-fold*/*")]:
            if name.fullmatch(stem(path)) and suffix_of(path.name) in suffixes:
                yield path

    def _indexed_files(self) -> list[Path]:
        if not (index := self.path / INDEX).is_file():
            return []
        with index.open(encoding="utf-8", errors="surrogateescape", newline="") as file:
            if file.readline(100).strip() != ",".join(Entry._fields):
                return []
            entries = list(csv.DictReader(file, Entry._fields, restval=""))
        return [
            self.path / entry[part]
            for entry in entries
            for part in ("train", "test")
            if entry[part]
        ]
