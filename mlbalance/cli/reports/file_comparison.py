"""`stats` on several files: their measures side by side, and the labels that are new or shifted."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.text import Text

from mlbalance.cli.reports.tables import GAP, Cell, label_table, measure_rows, prose, table
from mlbalance.core.arrays import Floats, Ints, blocks
from mlbalance.core.measures import Measures
from mlbalance.core.messages import counted, listed, printable, quoted

SHIFT_LEVEL = 0.01
NEARLY = 0.75  # difflib's ratio, which two swapped letters among four still reach
MOST_NAMED, MOST_COMPARED = 8, 50  # labels
NAME_WIDTH = 14  # what a table's first column needs
NUMBER_WIDTH = 9
P_WIDTH = 7


class Summary(NamedTuple):
    """What is kept of each file, so that only one is in memory at a time."""

    name: str
    heading: str
    label_names: list[str]
    measures: Measures
    unknown: Ints  # each label's cells


@dataclass(frozen=True, eq=False)
class FileComparison:
    """Labels are matched by name. One that a file lacks has no rows there."""

    files: list[Summary]
    label_names: list[str]  # those whose shares differ most come first
    # Both are labels by files.
    counts: Ints
    known: Ints  # the rows in which the label is not unknown

    @classmethod
    def of(cls, files: list[Summary]) -> "FileComparison":
        names = list(dict.fromkeys(name for file in files for name in file.label_names))
        line_of = {name: line for line, name in enumerate(names)}
        rows = np.array([file.measures.instances for file in files])
        counts, unknown = np.zeros((2, len(names), len(files)), np.int64)
        for index, file in enumerate(files):
            lines = [line_of[name] for name in file.label_names]
            counts[lines, index], unknown[lines, index] = file.measures.counts, file.unknown
        order = np.argsort(-np.ptp(counts / rows, axis=1), kind="stable")
        return cls(files, [names[line] for line in order], counts[order], (rows - unknown)[order])

    @cached_property
    def shares(self) -> Floats:
        return np.asarray(self.counts / [file.measures.instances for file in self.files])

    @cached_property
    def p_values(self) -> Floats:
        """Of each later file against the first, corrected for all those tests together."""
        from mlbalance.evaluation.significance import fisher_test, holm  # one file need not wait

        tests = {
            f"{line} {file}": fisher_test(counts[0], known[0], counts[file], known[file])
            for line, (counts, known) in enumerate(
                zip(self.counts.tolist(), self.known.tolist(), strict=True)
            )
            for file in range(1, len(self.files))
        }
        corrected = holm(tests)
        return np.reshape([corrected[test] for test in tests], (len(self.counts), -1))

    def differences(self) -> list[dict[str, object]]:
        columns = self.label_names, self.shares.tolist(), self.p_values.min(axis=1).tolist()
        return [
            {"name": name, "shares": shares, "difference": max(shares) - min(shares), "p_value": p}
            for name, shares, p in zip(*columns, strict=True)
        ]

    def changes(self, file: int) -> dict[str, list[str]]:
        """Since the first file, under the names that a rule gives them."""
        old, shifted = set(self.files[0].label_names), self.p_values[:, file - 1] < SHIFT_LEVEL
        return {
            "new_labels": [name for name in self.files[file].label_names if name not in old],
            "shifted_labels": list(compress(self.label_names, shifted)),
        }

    def named(self, labels: list[str]) -> str:
        """A new one beside the old one that it nearly is. Class ids are near nothing."""
        old = {name.casefold(): name for name in self.files[0].label_names if not name.isdecimal()}

        def with_nearest(name: str) -> str:
            is_new = name not in self.files[0].label_names
            near = get_close_matches(name.casefold(), old, 1, NEARLY) if is_new else []
            return f"{quoted(name)} (nearly {quoted(old[near[0]])})" if near else quoted(name)

        # A slip must not be lost among many new labels.
        names = sorted(map(with_nearest, labels[:MOST_COMPARED]), key=lambda n: n[-1] != ")")
        more = f" and {len(labels) - MOST_NAMED:,} more" if labels[MOST_NAMED:] else ""
        return ", ".join(names[:MOST_NAMED]) + more

    def findings(self) -> Iterator[str]:
        first, *later = self.titles()
        for file, title in enumerate(later, 1):
            new, shifted = self.changes(file).values()
            if new:
                yield f"New in {title}: {self.named(new)}."
            if shifted:
                yield f"Shifted from {first} to {title}: {self.named(shifted)}."

    def common_labels(self) -> set[str]:
        return set.intersection(*(set(file.label_names) for file in self.files))

    def notes(self) -> Iterator[str]:
        common = self.common_labels()
        if odd := [name for name in self.label_names if name not in common]:
            yield (
                f"Some file lacks {counted(len(odd), 'label')} of another: {listed(odd)}. "
                "MeanIR and the other measures are of each file's own labels."
            )

    def titles(self) -> list[str]:
        """The shortest names that tell the files apart."""
        paths = [Path(file.name) for file in self.files]
        for names in [path.name for path in paths], [str(path) for path in paths]:
            if len(set(names)) == len(names):
                return [printable(name) for name in names]
        return [f"[{number}] {printable(file.name)}" for number, file in enumerate(self.files, 1)]

    def tables(self, console: Console, show_all: bool) -> Iterator[RenderableType]:
        titles, room = self.titles(), console.width - NAME_WIDTH - len("Difference") - GAP
        room -= P_WIDTH + GAP
        numbered = sum(max(cell_len(title), NUMBER_WIDTH) + GAP for title in titles) > room
        if numbered:
            titles = [f"[{column}]" for column in range(1, len(titles) + 1)]
        for title, file in zip(titles, self.files, strict=True):
            yield f"{title} {file.heading}" if numbered else file.heading
        columns = blocks(len(titles), NUMBER_WIDTH + GAP, room)
        for group in columns:
            rows = measure_rows([file.measures for file in self.files[group]])
            yield ""
            yield table(console, ["Measure", *titles[group]], rows)
        yield from (line for note in self.notes() for line in ["", *prose(console, note)])
        if not self.common_labels():  # unrelated sets, whose shares say nothing side by side
            return
        shown = self.shares
        if len(columns) > 1:
            titles, shown = ["Least", "Greatest"], np.sort(shown)[:, [0, -1]]
        least = self.p_values.min(axis=1).tolist()
        labels: list[list[Cell]] = [
            [name, *(f"{share:.2%}" for share in line), f"{100 * np.ptp(line):.2f}", _marked(p)]
            for name, line, p in zip(self.label_names, shown.tolist(), least, strict=True)
        ]
        yield ""
        yield from label_table(console, ["Label", *titles, "Difference", "p "], labels, show_all)
        yield Text("Each label's share of the rows, and the difference in percentage points", "dim")
        yield Text(
            f"* differs from the first file beyond chance (corrected p < {SHIFT_LEVEL})", "dim"
        )
        if findings := [line for finding in self.findings() for line in prose(console, finding)]:
            yield from ["", *findings]


def _marked(p: float) -> str:
    return ("<0.001" if p < 0.001 else f"{p:.3f}") + ("*" if p < SHIFT_LEVEL else " ")
