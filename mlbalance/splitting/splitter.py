"""What `mlbalance split` is asked for, and the parts that come of it."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from mlbalance.core.arrays import Ints
from mlbalance.core.messages import ParameterError, counted
from mlbalance.core.parameters import ANYTHING, FEATURES, FLAG, SCALE, parameter, whole
from mlbalance.data.dataset import Dataset
from mlbalance.data.text import TEXT_COLUMNS, recorded_text
from mlbalance.grouping.duplicates import Duplicates
from mlbalance.grouping.partitions import numbered
from mlbalance.grouping.together import Grouping
from mlbalance.neighbors import SEARCH
from mlbalance.splitting.extension import HELD_OUT, Bonds, EarlierSplit, Settled, extended, settled
from mlbalance.splitting.parts import (
    DEFAULT_TEST_SIZE,
    FOLDS,
    STRATIFY,
    TYPED_SIZE,
    Parts,
    fold_sizes,
    held_out_sizes,
)
from mlbalance.splitting.tallies import FREE

METHODS = ANYTHING._replace(metavar="NAME[:OPTION=VALUE,...]", repeatable=True)


class FoldRows(NamedTuple):
    repeat: int  # both count from 1
    number: int
    rows: Mapping[str, Ints]  # of train, perhaps validation, and test


@dataclass(kw_only=True, eq=False)
class Splitter(Grouping):
    test_size: float | None = parameter(
        None, TYPED_SIZE, f"A share of the rows, or a count (default: {DEFAULT_TEST_SIZE})."
    )
    validation_size: float | None = parameter(None, TYPED_SIZE, "Make a validation part too.")
    folds: int | None = parameter(None, FOLDS, "Make this many equal parts instead.")
    repeats: int | None = parameter(None, whole(1), "Split this many times, each another way.")
    methods: Sequence[str] = parameter(
        (),
        METHODS,
        "Write the training rows resampled too, as evaluate does. Repeatable.",
        "--method",
    )
    text: Sequence[str] = parameter(
        (), TEXT_COLUMNS, "Compare this text, and not those that are guessed. Repeatable."
    )
    cover: bool = parameter(False, FLAG, "Put every label with enough rows in every part.")
    stratify: str = parameter("labels", STRATIFY, "pairs: label pairs and unlabelled rows too.")
    scale: str | None = parameter(
        None, SCALE, "For the methods (default: range).", section="Distance"
    )
    search: str | None = parameter(
        None, SEARCH, "For the methods (default: exact).", section="Distance"
    )
    ignore: Sequence[str] = parameter(
        (), FEATURES, "Do not compare this feature. Repeatable.", section="Distance"
    )
    seed: int = parameter(0, whole(0), "Seed of the random draws.", section="Run")

    def check_params(self) -> None:
        super().check_params()
        if self.folds and self.test_size:
            raise ParameterError("give --test-size or --folds, not both")
        if self.folds and self.validation_size and not self.is_experiment:
            raise ParameterError(
                "give --validation-size or --folds, not both; or add --repeats 1, for a training, "
                "a validation and a test file in each fold"
            )
        if (self.scale or self.search) and not self.methods:
            raise ParameterError("--scale and --search are for the methods; add a --method")

    @property
    def is_experiment(self) -> bool:
        """If so, each fold gets a training file, and the files get an index."""
        return bool(self.methods or self.repeats)

    @property
    def unused_columns(self) -> list[str]:
        return [*self.ignore, self.group] if self.group else list(self.ignore)

    def recalling(self, data: Dataset) -> Self:
        text = self.text or recorded_text(data, self.ignore)
        return copy.copy(super().recalling(data)).set_params(text=text)

    def setting(self, name: str) -> Any:
        if name == "test_size" and not self.folds:
            return self.test_size or DEFAULT_TEST_SIZE
        return super().setting(name)

    def duplicates_in(self, data: Dataset) -> Duplicates | None:
        """Only to count those that are parted is not worth reading features from disk."""
        if data.on_disk and not self.group_duplicates:
            return None
        return self.duplicates([data], self.text, self.ignore)

    def following(self, earlier: EarlierSplit) -> Self:
        """With the earlier parts and their shares, unless they are given."""
        first, *later = earlier.repeats
        folds = None if "test" in first.sizes else len(first.sizes)
        if (self.repeats or len(earlier.repeats)) != len(earlier.repeats):
            raise _other_parts(counted(len(earlier.repeats), "repeat"), "--repeats")
        if folds and (self.test_size or (self.folds or folds) < folds):
            raise _other_parts(f"{folds} folds", "--test-size" if self.test_size else "--folds")
        if self.folds and not folds:
            raise _other_parts("a test part", "--folds")
        with_validation = next(iter(earlier.folds.values()), first)
        new = copy.copy(self).set_params(
            folds=self.folds or folds,
            test_size=self.test_size or first.share_of("test"),
            validation_size=self.validation_size or with_validation.share_of("validation"),
            repeats=len(earlier.repeats) if later else self.repeats,
        )
        new.check_params()
        return new

    def share_of(self, part: str, rows: int) -> float:
        """Of so many rows, the share that a part is meant to have."""
        test = 1 / self.folds if self.folds else self.setting("test_size")
        test, validation = (
            size / rows if size >= 1 else float(size) for size in (test, self.validation_size or 0)
        )
        return {"train": 1 - test - validation, "validation": validation}.get(part, test)

    def parts_of(
        self, data: Dataset, duplicates: Duplicates | None, earlier: EarlierSplit | None = None
    ) -> list[Parts]:
        """Those of each repeat. They are drawn as `evaluate` draws its folds."""
        if self.folds:
            sizes = fold_sizes(data, self.folds)
        else:
            sizes = held_out_sizes(data, self.setting("test_size"), self.validation_size)
        rng = np.random.default_rng(self.seed)
        if earlier is None:
            groups = self.together(data, duplicates)
            return [
                Parts.of(data, sizes, rng, groups, self.stratify, self.cover)
                for _ in range(self.repeats or 1)
            ]
        self.check_groups(data, duplicates)
        bonds = self._bonds(data, duplicates)
        return [
            extended(data, sizes, rng, repeat, bonds, self.stratify, self.cover)
            for repeat in earlier.repeats
        ]

    def folds_of(
        self, repeats: list[Parts], duplicates: Duplicates | None, earlier: EarlierSplit | None
    ) -> Iterator[FoldRows]:
        """A split that is not into folds counts as one."""
        rng = np.random.default_rng([self.seed, 1])  # so that a validation part changes no fold
        for repeat, parts in enumerate(repeats, 1):
            if not self.folds:
                yield FoldRows(repeat, 1, parts.rows)
                continue
            for number, test in enumerate(parts.rows.values(), 1):
                rest, known = np.delete(np.arange(len(parts.data)), test), None
                if earlier and (of_fold := earlier.folds.get((repeat, number))):
                    bonds = self._bonds(parts.data, duplicates)
                    known = settled(parts.data, of_fold, HELD_OUT, bonds)
                inner = self._with_validation(parts, rest, rng, known)
                yield FoldRows(repeat, number, inner | {"test": test})

    def _bonds(self, data: Dataset, duplicates: Duplicates | None) -> Bonds:
        codes = None if self.group is None else self.codes([data])
        return Bonds(self, codes, duplicates, self.text, self.ignore)

    def _with_validation(
        self, parts: Parts, rows: Ints, rng: np.random.Generator, known: Settled | None
    ) -> dict[str, Ints]:
        if not self.validation_size:
            return {"train": rows}
        sizes = held_out_sizes(parts.data, len(parts.data) - len(rows), self.validation_size)
        del sizes["test"]
        groups, fixed = None if parts.groups is None else numbered(parts.groups[rows]), None
        if known:
            groups, fixed = numbered(known.groups[rows]), known.fixed[rows]
            fixed = np.where(fixed < len(sizes), fixed, FREE)
        data = parts.data.take(rows)
        inner = Parts.of(data, sizes, rng, groups, self.stratify, self.cover, fixed)
        return {name: rows[chosen] for name, chosen in inner.rows.items()}


def _other_parts(earlier: str, flag: str) -> ParameterError:
    return ParameterError(
        f"the earlier split has {earlier}, and its rows stay where they are; leave out {flag}, or "
        "split anew without --extend"
    )
