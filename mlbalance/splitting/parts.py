"""The parts of a split: their names and sizes, their rows, and what is worth a warning."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np

from mlbalance.core.arrays import Ints, blocks
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import DataError, Message, counted, listed
from mlbalance.core.parameters import Rule, as_typed, number, one_of, whole
from mlbalance.data.dataset import Dataset
from mlbalance.splitting.stratify import equal_sizes, stratify

DEFAULT_TEST_SIZE = 0.25
FOLDS = whole(2)
SIZE = Rule(
    "a share between 0 and 1, or a whole number of rows",
    lambda value: whole(1).accepts(value) or number("", lambda share: 0 < share < 1).accepts(value),
)
# On a command line, 1 could mean one row or all of them.
TYPED_SIZE = Rule(
    f"{SIZE.expected} above 1",
    lambda value: SIZE.accepts(value) and value != 1,
    lambda text: int(text) if text.isdecimal() else float(text),
    "S",
)

STRATIFY = one_of("labels", "pairs")
SIZE_TOLERANCE = 0.1


def fold_sizes(data: Dataset, folds: int) -> dict[str, int]:
    _check_enough_rows(data, folds)
    return {f"fold{number}": size for number, size in enumerate(equal_sizes(len(data), folds), 1)}


def held_out_sizes(data: Dataset, test: float, validation: float | None) -> dict[str, int]:
    """Each size is a count, or a share of all the rows, rounded up. Training gets the rest."""
    asked = {"test": test} if validation is None else {"validation": validation, "test": test}
    _check_enough_rows(data, 1 + len(asked))
    sizes = {name: _rows(size, len(data)) for name, size in asked.items()}
    if (held_out := sum(sizes.values())) >= len(data):
        flags = "{--test-size}" if validation is None else "{--test-size} or {--validation-size}"
        template = "holding out {asked:,} of {rows} leaves none to train on; lower " + flags
        rows = counted(len(data), "row")
        raise data.error(Message("no_training_rows", template, asked=held_out, rows=rows))
    return {"train": len(data) - held_out} | sizes


def _rows(size: float, rows: int) -> int:
    if isinstance(size, Integral):
        return int(size)
    return min(math.ceil(as_typed(size) * rows), rows - 1)


def _check_enough_rows(data: Dataset, parts: int) -> None:
    if len(data) < parts:
        raise data.error(f"{counted(len(data), 'row')} cannot fill {parts} parts; ask for fewer")


@dataclass(frozen=True, eq=False)
class Parts:
    data: Dataset
    asked: Mapping[str, int]  # the rows that each part should have
    of_row: Ints
    groups: Ints | None
    cover: bool

    @classmethod
    def of(
        cls,
        data: Dataset,
        sizes: Mapping[str, int],
        rng: np.random.Generator,
        groups: Ints | None,
        by: str,
        cover: bool,
    ) -> "Parts":
        try:
            of_row = stratify(
                data.labels, list(sizes.values()), rng, groups, pairs=by == "pairs", cover=cover
            )
        except DataError as error:
            raise data.error(error.args[0]) from None
        return cls(data, sizes, of_row, groups, cover)

    @cached_property
    def rows(self) -> dict[str, Ints]:
        return {name: np.flatnonzero(self.of_row == part) for part, name in enumerate(self.asked)}

    @cached_property
    def counts(self) -> Ints:
        """For each part, its rows with each label."""
        return np.array([self.data.labels[rows].counts for rows in self.rows.values()])

    def groups_in(self, rows: Ints) -> int | None:
        return None if self.groups is None else len(np.unique(self.groups[rows]))

    def warnings(self) -> list[Message]:
        return [*self._uneven_sizes(), *self._gaps()]

    def _uneven_sizes(self) -> Iterator[Message]:
        name = max(self.asked, key=lambda name: abs(len(self.rows[name]) / self.asked[name] - 1))
        rows, asked = len(self.rows[name]), self.asked[name]
        if abs(rows - asked) > max(SIZE_TOLERANCE * asked, 1):
            template = (
                "the part {name} has {rows}, not {asked:,}, as the groups are too large to share "
                "out evenly; ask for fewer, larger parts, or group by a finer column"
                "; {--no-group-duplicates} parts duplicates, which then flatter the scores"
            )
            yield Message(
                "uneven_parts", template, name=name, rows=counted(rows, "row"), asked=asked
            )

    def _gaps(self) -> Iterator[Message]:
        gaps = np.flatnonzero(self.counts.any(axis=0) & ~self.counts.all(axis=0))
        if not len(gaps):
            return
        too_rare = np.count_nonzero(self._carriers()[gaps] < len(self.asked))
        template = "some part has no row of {labels}: {names}"
        if too_rare < len(gaps):
            template += "; fewer, larger parts may help" if self.cover else "; add {--cover}"
        if too_rare:
            template += (
                "; {--cover} cannot help the {too_rare:,} with fewer than {parts} {units}, "
                "and `mlbalance convert --min-count` drops rare labels before a split"
            )
        yield Message(
            "label_not_in_every_part",
            template,
            labels=counted(len(gaps), "rare label"),
            names=listed([self.data.label_names[label] for label in gaps]),
            parts=len(self.asked),
            units="rows" if self.groups is None else "groups",
            too_rare=too_rare,
        )

    def _carriers(self) -> Ints:
        """How many rows, or groups, have each label."""
        labels = self.data.labels
        if self.groups is None:
            return labels.counts
        return LabelMatrix.from_pairs(self.groups[labels.row], labels.label, labels.shape).counts


def assignments_csv(repeats: Sequence[Parts]) -> Iterator[bytes]:
    yield b"row,part,repeat\n" if len(repeats) > 1 else b"row,part\n"
    for repeat, parts in enumerate(repeats, 1):
        names = [f"{name},{repeat}" if len(repeats) > 1 else name for name in parts.asked]
        for block in blocks(len(parts.of_row), 1):
            numbered = enumerate(parts.of_row[block].tolist(), block.start)
            yield "".join(f"{row},{names[part]}\n" for row, part in numbered).encode()
