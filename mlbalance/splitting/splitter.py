"""What `mlbalance split` is asked for, and the parts that come of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlbalance.core.messages import ParameterError
from mlbalance.core.parameters import FLAG, parameter, whole
from mlbalance.data.dataset import Dataset
from mlbalance.data.text import TEXT_COLUMNS
from mlbalance.duplicates.rule import Batches, DuplicateRule, Duplicates
from mlbalance.splitting.groups import Grouping
from mlbalance.splitting.parts import (
    DEFAULT_TEST_SIZE,
    FOLDS,
    STRATIFY,
    TYPED_SIZE,
    Parts,
    fold_sizes,
    held_out_sizes,
)


@dataclass(kw_only=True, eq=False)
class Splitter(Grouping):
    test_size: float | None = parameter(
        None, TYPED_SIZE, f"A share of the rows, or a count (default: {DEFAULT_TEST_SIZE})."
    )
    validation_size: float | None = parameter(None, TYPED_SIZE, "Make a validation part too.")
    folds: int | None = parameter(None, FOLDS, "Make this many equal parts instead.")
    text: Sequence[str] = parameter(
        (), TEXT_COLUMNS, "Compare this text whatever its case and spacing. Repeatable."
    )
    cover: bool = parameter(False, FLAG, "Put every label with enough rows in every part.")
    stratify: str = parameter("labels", STRATIFY, "pairs: label pairs and unlabelled rows too.")
    seed: int = parameter(0, whole(0), "Seed of the random draws.", section="Run")

    def check_params(self) -> None:
        super().check_params()
        if self.folds and (self.test_size or self.validation_size):
            size = "--test-size" if self.test_size else "--validation-size"
            raise ParameterError(f"give {size} or --folds, not both")

    def setting(self, name: str) -> Any:
        if name == "test_size" and not self.folds:
            return self.test_size or DEFAULT_TEST_SIZE
        return super().setting(name)

    def duplicates_in(self, batches: Batches, is_on_disk: bool) -> Duplicates | None:
        """Only to count those that are parted is not worth reading features from disk."""
        if is_on_disk and not self.group_duplicates:
            return None
        ignore = [self.group] if self.group else []
        return DuplicateRule.of(next(iter(batches())), self.text, ignore).find(batches)

    def parts_of(self, data: Dataset, duplicates: Duplicates | None) -> Parts:
        if self.folds:
            sizes = fold_sizes(data, self.folds)
        else:
            sizes = held_out_sizes(data, self.setting("test_size"), self.validation_size)
        groups = self.groups(data, duplicates.groups if duplicates else None)
        rng = np.random.default_rng(self.seed)
        return Parts.of(data, sizes, rng, groups, self.stratify, self.cover)
