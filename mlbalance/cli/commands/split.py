"""`mlbalance split`"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np
from rich.console import Console, RenderableType

from mlbalance.cli.documents import parts_document
from mlbalance.cli.grouping import grouping_options, text_option
from mlbalance.cli.options import Command, all_option, option, ruled_option, seed_option, to_option
from mlbalance.cli.run import Run, with_run
from mlbalance.cli.tables import heading, prose, shares_table
from mlbalance.core.arrays import Ints, blocks
from mlbalance.core.dataset import Dataset
from mlbalance.core.files import STREAM, stem
from mlbalance.core.messages import (
    MLBalanceError,
    ParameterError,
    counted,
    listed,
    printable,
    shell_word,
)
from mlbalance.core.resampling import Resampling
from mlbalance.duplicates.groups import in_earlier_part, repeated_rows
from mlbalance.duplicates.rule import DuplicateRule, Duplicates
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.registry import FORMATS, suffix_of
from mlbalance.formats.writing import output_suffix
from mlbalance.splitting.groups import Grouping, may_be_group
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
    no_group: bool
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
        grouping = Grouping(
            group=self.group, no_group=self.no_group, group_duplicates=self.group_duplicates
        )
        groups = grouping.groups(data, duplicates)
        rng = np.random.default_rng(self.seed)
        return Parts.of(data, sizes, rng, groups, self.stratify, self.cover)

    def __str__(self) -> str:
        words = ["split"]
        for name, value in asdict(self).items():
            if name == "group_duplicates":
                words += [] if value else ["--no-group-duplicates"]
            elif (
                value is not None and value is not False and (name, value) != ("stratify", "labels")
            ):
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
@grouping_options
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
    NAME-test, or NAME-fold1 and so on. Duplicates stay in one part. Split first, and
    balance the training part alone.
    """
    request = Request(**options)
    with _folder(folder) as path, run.files(source) as outputs:
        listing = None if assignments is None else outputs.add(assignments)
        file = _read(run, source, request)
        duplicates = _duplicates(file, request)
        parts = request.parts_of(file.data, duplicates.groups if duplicates else None)
        parted = int(in_earlier_part(duplicates.groups, parts.of_row).sum()) if duplicates else None
        prefix = "data" if source == STREAM else stem(Path(source).absolute())

        def file_of(part: str) -> Path:
            return path / f"{prefix}-{part}{output_suffix(file, to)}"

        targets = {name: outputs.add(str(file_of(name))) for name in parts.rows}
        writers = {name: outputs.row_writer(target, file, to) for name, target in targets.items()}
        _refuse_old_parts(path, prefix, [file_of(name) for name in parts.rows])
        warnings = [*file.warnings, *outputs.warnings, *parts.warnings()]
        if request.group or request.no_group:  # which says what to make of such lines
            warnings = [warning for warning in warnings if warning.code != "one_row_for_each_tag"]
        run.stop_if_strict(warnings)
        for name, writer in writers.items():
            writer.write(Resampling(file.data, parts.rows[name]), f"{request}, part {name}")
        if listing:
            listing.write(_assignment_chunks(parts))

    paths = [target.name for target in targets.values()]

    def tables(console: Console) -> Iterator[RenderableType]:
        yield from [heading(file), ""]
        yield from shares_table(console, parts, bool(request.group), show_all)
        written = paths if len(paths) <= 3 else [f"{paths[0]} to {paths[-1]}"]
        *others, last = [*written, *([listing.title] if listing else [])]
        yield from ["", *map(printable, outputs.notes)]
        if duplicates and parted:
            note = f"{counted(parted, 'row')} with a duplicate in an earlier part flatter scores."
            yield from prose(console, f"{note} {duplicates.note}")
        elif duplicates and (repeats := repeated_rows(duplicates.groups)):
            note = f"{counted(repeats, 'duplicate')} stayed with the rows that they repeat."
            yield from prose(console, f"{note} {duplicates.note}")
        yield printable(f"Wrote {', '.join(others)}{' and ' if others else ''}{last}.")

    described = []
    if run.as_json:  # it is large, with many labels
        described = parts_document(parts, paths, bool(request.group))
    document = {"method": "split", "parameters": asdict(request), "parts": described}
    run.report(document | {"leaked_rows": parted}, tables, warnings)


def _read(run: Run, source: str, request: Request) -> DataFile:
    """Of a file that stays on disk, only the columns that may be groups are loaded."""
    file = run.read(source, only_features=[] if request.group is None else [request.group])
    ids = list(filter(may_be_group, file.data.feature_names)) if file.batches else []
    if ids and not (request.group or request.no_group):
        return run.read(source, only_features=ids)
    return file


def _duplicates(file: DataFile, request: Request) -> Duplicates | None:
    """To count those that are parted is not worth reading features from disk."""
    if file.batches and not request.group_duplicates:
        return None
    ignore = [request.group] if request.group else []
    return DuplicateRule.of(next(iter(file.in_batches())), request.text, ignore).find(
        file.in_batches
    )


def _refuse_old_parts(folder: Path, prefix: str, new: list[Path]) -> None:
    """A part of another split, in any format, would share rows with the new ones."""
    part = re.compile(rf"{re.escape(prefix)}-(train|validation|test|fold[0-9]+)")
    suffixes = {suffix for format in FORMATS.values() for suffix in format.suffixes}
    if old := [
        path.name
        for path in sorted(folder.iterdir())
        if part.fullmatch(stem(path)) and suffix_of(path.name) in suffixes and path not in new
    ]:
        raise MLBalanceError(
            f"{folder} has {listed(old)} from another split, which would share rows with the new "
            "parts; remove the old parts, or name another OUTDIR"
        )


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
