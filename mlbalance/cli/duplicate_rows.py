"""What `audit`, `split` and `convert` share: a file's duplicates, even if it stays on disk."""

from collections.abc import Iterable, Sequence

from mlbalance.cli.options import option, ruled_option
from mlbalance.columns.text import TEXT_COLUMNS
from mlbalance.core.dataset import Dataset
from mlbalance.duplicates.groups import Criterion
from mlbalance.formats.data_file import DataFile

text_option = ruled_option(
    "--text", "text", TEXT_COLUMNS, "Duplicates must have the same text here too. Repeatable."
)
group_duplicates_option = option(
    "--group-duplicates", is_flag=True, help="Keep rows with equal features in one part."
)


def batches_of(file: DataFile) -> Iterable[Dataset]:
    return file.batches() if file.batches else [file.data]


def criterion_for(
    file: DataFile, text: Sequence[str], ignore: Sequence[str] = (), every_text: bool = False
) -> Criterion:
    return Criterion.of(next(iter(batches_of(file))), list(text), ignore, every_text)
