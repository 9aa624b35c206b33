"""The parts of a split: their names and sizes, their rows, and what is worth a warning."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from numbers import Integral

import numpy as np

from mlbalance.core.arrays import Ints, blocks
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import DataError, Message, counted, listed
from mlbalance.core.parameters import Rule, as_typed, number, one_of, whole
from mlbalance.data.dataset import Dataset
from mlbalance.grouping.partitions import numbered
from mlbalance.splitting.stratify import equal_sizes, stratify
from mlbalance.splitting.tallies import FREE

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


def _with_known_zeros(data: Dataset) -> tuple[LabelMatrix, list[str]]:
    """A part needs a known 0 of a label too. Where those are few, they count as one more label."""
    labels, unknown, names = data.labels, data.unknown, data.label_names
    is_scarce = (labels.counts > 0) & (2 * (labels.counts + unknown.counts) > len(data))
    if not is_scarce.any():
        return labels, names
    row, zero = np.nonzero(~(labels | unknown).columns(is_scarce).dense())
    cells = np.append(labels.row, row), np.append(labels.label, labels.width + zero)
    names = [*names, *(f"{name} = 0" for name in compress(names, is_scarce))]
    return LabelMatrix.from_pairs(*cells, (len(data), len(names))), names


@dataclass(frozen=True, eq=False)
class Parts:
    data: Dataset
    asked: Mapping[str, int]  # the rows that each part should have
    of_row: Ints
    groups: Ints | None
    cover: bool
    fixed: Ints | None = None  # as `stratify` takes it, if an earlier split is extended
    inherited: Sequence[Message] = ()  # warnings about that split

    @classmethod
    def of(
        cls,
        data: Dataset,
        sizes: Mapping[str, int],
        rng: np.random.Generator,
        groups: Ints | None,
        by: str,
        cover: bool,
        fixed: Ints | None = None,
    ) -> "Parts":
        labels = _with_known_zeros(data)[0] if cover else data.labels
        try:
            of_row = stratify(
                labels,
                list(sizes.values()),
                rng,
                groups,
                pairs=by == "pairs",
                cover=cover,
                fixed=fixed,
            )
        except DataError as error:
            raise data.error(error.args[0]) from None
        parts = cls(data, sizes, of_row, groups, cover, fixed)
        for name in (name for name, rows in parts.rows.items() if not len(rows)):
            fault = f"the part {name} would be empty, as earlier rows stay in their parts"
            raise data.error(f"{fault}; add rows, or split anew")
        return parts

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
        return [*self.inherited, *self._uneven_sizes(), *self._avoidable_gaps()]

    def notes(self) -> Iterator[str]:
        if too_rare := self._gaps[1]:
            units = "rows" if self.groups is None else "groups"
            reason = f"fewer than {len(self.asked)}" if self.fixed is None else "too few new"
            yield (
                f"Not in every part, with {reason} {units}: "
                f"{listed(too_rare)}. `mlbalance convert --min-count` drops rare labels."
            )

    def _uneven_sizes(self) -> Iterator[Message]:
        name = max(self.asked, key=lambda name: abs(len(self.rows[name]) / self.asked[name] - 1))
        rows, asked = len(self.rows[name]), self.asked[name]
        if abs(rows - asked) > max(SIZE_TOLERANCE * asked, 1):
            template = (
                "the part {name} has {rows}, not {asked:,}, as the groups are too large to share "
                "out evenly; ask for fewer, larger parts, or group by a finer column"
                "; {--no-group-duplicates} parts duplicates, which then flatter the scores"
            )
            if self.fixed is not None:
                template = (
                    "the part {name} has {rows}, not {asked:,}, as earlier rows and their groups "
                    "stay in their parts; more new rows will even that out"
                )
            yield Message(
                "uneven_parts", template, name=name, rows=counted(rows, "row"), asked=asked
            )

    def _avoidable_gaps(self) -> Iterator[Message]:
        if names := self._gaps[0]:
            template = "some part has no row of {labels}: {names}"
            template += "; fewer, larger parts may help" if self.cover else "; add {--cover}"
            values = {"labels": counted(len(names), "rare label"), "names": listed(names)}
            yield Message("label_not_in_every_part", template, **values)

    @cached_property
    def _gaps(self) -> tuple[list[str], list[str]]:
        """The labels that a part lacks: those with enough rows or groups for all, and the rest."""
        data = self.data
        labels, names = _with_known_zeros(data) if self.cover else (data.labels, data.label_names)

        parts_with = np.sum([labels[rows].counts > 0 for rows in self.rows.values()], axis=0)
        is_gap = (parts_with > 0) & (parts_with < len(self.asked))
        units = self.groups
        if self.fixed is not None:  # the rows that a part holds for good count as one
            own = np.arange(len(data)) if units is None else units
            units = numbered(np.where(self.fixed == FREE, own, -1 - self.fixed))
        if units is not None and is_gap.any():
            labels = LabelMatrix.from_pairs(units[labels.row], labels.label, labels.shape)
        are_enough = labels.counts >= len(self.asked)
        return list(compress(names, is_gap & are_enough)), list(
            compress(names, is_gap & ~are_enough)
        )


def assignments_csv(repeats: Sequence[Parts]) -> Iterator[bytes]:
    yield b"row,part,repeat\n" if len(repeats) > 1 else b"row,part\n"
    for repeat, parts in enumerate(repeats, 1):
        names = [f"{name},{repeat}" if len(repeats) > 1 else name for name in parts.asked]
        for block in blocks(len(parts.of_row), 1):
            numbered = enumerate(parts.of_row[block].tolist(), block.start)
            yield "".join(f"{row},{names[part]}\n" for row, part in numbered).encode()
