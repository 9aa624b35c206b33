"""`mlbalance split`"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np
from rich.console import Console, RenderableType

from mlbalance.cli.documents import parts_document
from mlbalance.cli.duplicate_rows import (
    batches_of,
    criterion_for,
    group_duplicates_option,
    text_option,
)
from mlbalance.cli.options import Command, all_option, option, ruled_option, seed_option, to_option
from mlbalance.cli.run import Run, with_run
from mlbalance.cli.tables import heading, prose, shares_table
from mlbalance.core.arrays import Ints, blocks
from mlbalance.core.dataset import Dataset
from mlbalance.core.messages import (
    Message,
    ParameterError,
    counted,
    printable,
    shell_word,
    with_flags,
)
from mlbalance.core.resampling import Resampling
from mlbalance.duplicates.groups import Criterion, in_earlier_part, with_duplicates
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.files import STREAM, stem
from mlbalance.formats.writing import output_suffix
from mlbalance.splitting.groups import group_codes
from mlbalance.splitting.parts import (
    DEFAULT_TEST_SIZE,
    FOLDS,
    STRATIFY,
    TYPED_SIZE,
    Parts,
    fold_sizes,
    held_out_sizes,
)

EXAMPLES = """\b
Examples:
  mlbalance split --test-size 0.25 emotions.arff parts
  mlbalance split --validation-size 0.1 --test-size 500 --group customer --cover in.arff parts
"""


@dataclass(kw_only=True)
class Request:
    """The options that decide the parts, named as in the JSON."""

    test_size: float | None
    validation_size: float | None
    folds: int | None
    group: str | None
    stratify: str
    cover: bool
    seed: int
    group_duplicates: bool
    text: tuple[str, ...]

    def __post_init__(self) -> None:
        if self.folds and (self.test_size or self.validation_size):
            size = "--test-size" if self.test_size else "--validation-size"
            raise ParameterError(f"give {size} or --folds, not both")
        if not self.folds:
            self.test_size = self.test_size or DEFAULT_TEST_SIZE

    def parts_of(self, data: Dataset, duplicates: Ints | None) -> Parts:
        if self.folds:
            sizes = fold_sizes(data, self.folds)
        else:
            sizes = held_out_sizes(data, self.test_size or 0, self.validation_size)
        groups = None if self.group is None else group_codes(data, self.group)
        if self.group_duplicates and duplicates is not None:
            groups = with_duplicates(groups, duplicates)
        rng = np.random.default_rng(self.seed)
        return Parts.of(data, sizes, rng, groups, self.stratify, self.cover)

    def __str__(self) -> str:
        words = ["split"]
        for name, value in asdict(self).items():
            if value is not None and value is not False and (name, value) != ("stratify", "labels"):
                for item in value if isinstance(value, tuple) else [value]:
                    words.append("--" + name.replace("_", "-"))
                    words += [] if item is True else [shell_word(str(item))]
        return " ".join(words)


@click.command(cls=Command, epilog=EXAMPLES)
@click.argument("source", metavar="IN")
@click.argument("folder", metavar="OUTDIR")
@ruled_option(
    "--test-size", "test_size", TYPED_SIZE, "A share of the rows, or a count (default: 0.25)."
)
@ruled_option("--validation-size", "validation_size", TYPED_SIZE, "Make a validation part too.")
@ruled_option("--folds", "folds", FOLDS, "Make this many equal parts instead.")
@option("--group", metavar="COLUMN", help="Keep rows with the same value in one part.")
@group_duplicates_option
@text_option
@option("--cover", is_flag=True, help="Put every label with enough rows in every part.")
@ruled_option(
    "--stratify", "stratify", STRATIFY, "pairs: label pairs and unlabelled rows too.", "labels"
)
@option("--assignments", section="Output", metavar="FILE.csv", help="Write each row's part.")
@seed_option
@to_option
@all_option
@with_run
def split(
    run: Run,
    source: str,
    folder: str,
    assignments: str | None,
    to: str | None,
    show_all: bool,
    **options: Any,
) -> None:
    """Make train and test parts, or folds, with labels spread evenly.

    The parts are written to OUTDIR in the input's format, as NAME-train, NAME-validation and
    NAME-test, or NAME-fold1 and so on. Split first, and balance the training part alone.
    """
    request = Request(**options)
    with _folder(folder) as path, run.files(source) as outputs:
        listing = None if assignments is None else outputs.add(assignments)
        file = run.read(source, only_features=[] if request.group is None else [request.group])
        criterion, duplicates = _duplicates(file, request)
        parts = request.parts_of(file.data, duplicates)
        parted = (
            None if duplicates is None else int(in_earlier_part(duplicates, parts.of_row).sum())
        )
        prefix = "data" if source == STREAM else stem(Path(source).absolute())

        def file_of(part: str) -> Path:
            return path / f"{prefix}-{part}{output_suffix(file, to)}"

        targets = {name: outputs.add(str(file_of(name))) for name in parts.rows}
        writers = {name: outputs.row_writer(target, file, to) for name, target in targets.items()}
        following = f"fold{request.folds + 1}" if request.folds else "validation"
        warnings = [*file.warnings, *outputs.warnings, *parts.warnings()]
        chosen = {name: Resampling(file.data, rows) for name, rows in parts.rows.items()}
        warnings += [warning for name in chosen for warning in writers[name].warnings(chosen[name])]
        if following not in targets and file_of(following).exists():
            template = "{file} is not from this split, and may share rows with it; remove it"
            template += " and any later folds" if request.folds else ""
            warnings.append(Message("stale_part", template, file=file_of(following)))
        run.stop_if_strict(warnings)
        for name, writer in writers.items():
            writer.write(chosen[name], f"{request}, part {name}")
        if listing:
            listing.write(_assignment_chunks(parts))

    paths = [target.name for target in targets.values()]

    def tables(console: Console) -> Iterator[RenderableType]:
        yield from [heading(file), ""]
        yield from shares_table(console, parts, show_all)
        written = paths if len(paths) <= 3 else [f"{paths[0]} to {paths[-1]}"]
        *others, last = [*written, *([listing.title] if listing else [])]
        yield from ["", *map(printable, outputs.notes)]
        if criterion and (parted or request.group_duplicates):
            note = (
                f"{counted(parted, 'row')} with a duplicate in an earlier part may flatter scores; "
                "--group-duplicates keeps duplicates together."
                if parted
                else "Duplicates stayed together."
            )
            yield from prose(console, f"{note} {with_flags(criterion.described())}")
        yield printable(f"Wrote {', '.join(others)}{' and ' if others else ''}{last}.")

    described = parts_document(parts, paths) if run.as_json else []  # large, with many labels
    document = {"method": "split", "parameters": asdict(request), "parts": described}
    run.report(document | {"leaked_rows": parted}, tables, warnings)


def _duplicates(file: DataFile, request: Request) -> tuple[Criterion | None, Ints | None]:
    """Each row's group of duplicates. Unasked, that is not worth reading features from disk."""
    is_asked = request.group_duplicates or bool(request.text)
    if file.batches and not is_asked:
        return None, None
    criterion = criterion_for(file, request.text, [request.group] if request.group else [])
    if is_asked:
        criterion.check(file.data)
    return criterion, criterion.groups(batches_of(file)) if criterion else None


@contextmanager
def _folder(name: str) -> Iterator[Path]:
    """Make the folder if it is new, and take it away again if the run fails."""
    if not name:
        raise ParameterError("OUTDIR is empty; name a folder, or . for the current one")
    if name == STREAM:
        raise ParameterError("split writes several files, so OUTDIR must be a folder")
    path = Path(name)
    new = [folder for folder in (path, *path.parents) if not folder.exists()]
    try:
        path.mkdir(parents=True, exist_ok=True)
        yield path
    except BaseException:
        with suppress(OSError):
            for folder in new:
                folder.rmdir()
        raise


def _assignment_chunks(parts: Parts) -> Iterator[bytes]:
    yield b"row,part\n"
    names = list(parts.rows)
    for block in blocks(len(parts.of_row), 1):
        numbered = enumerate(parts.of_row[block].tolist(), block.start)
        yield "".join(f"{row},{names[part]}\n" for row, part in numbered).encode()
