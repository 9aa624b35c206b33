"""What `audit`, `split` and `convert` share: a file's duplicates, even if it stays on disk."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mlbalance.cli.options import option, ruled_option
from mlbalance.columns.text import TEXT_COLUMNS
from mlbalance.core.dataset import Dataset
from mlbalance.duplicates.fingerprints import Prints
from mlbalance.duplicates.groups import Criterion
from mlbalance.formats.data_file import DataFile

text_option = ruled_option(
    "--text", "text", TEXT_COLUMNS, "Duplicates must have the same text here too. Repeatable."
)
group_duplicates_option = option(
    "--group-duplicates", is_flag=True, help="Keep rows with equal features in one part."
)


class Compared(NamedTuple):
    file: DataFile

    def criterion(
        self, text: Sequence[str], ignore: Sequence[str] = (), every_text: bool = False
    ) -> Criterion:
        return Criterion.of(next(iter(self._batches())), list(text), ignore, every_text)

    def prints(self, criterion: Criterion) -> Prints:
        return criterion.prints(self._batches())

    def _batches(self) -> Iterable[Dataset]:
        return self.file.batches() if self.file.batches else [self.file.data]
