"""`mlbalance audit`"""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import click
import numpy as np
from rich.console import Console, RenderableType

from mlbalance.cli import exports
from mlbalance.cli.checks import Requirement, require_option
from mlbalance.cli.grouping import text_option
from mlbalance.cli.options import Command, option, ruled_option
from mlbalance.cli.run import Run, with_run
from mlbalance.cli.tables import Cell, prose, table
from mlbalance.columns.non_features import ID_NAME
from mlbalance.core.arrays import Bools, Ints
from mlbalance.core.dataset import Dataset
from mlbalance.core.messages import ParameterError, printable, quoted
from mlbalance.core.parameters import FEATURES
from mlbalance.duplicates.auditing import COUNTS, SIMILARITY, Audit, audited, find_duplicates
from mlbalance.duplicates.rule import DuplicateRule

EXAMPLES = """\b
Examples:
  mlbalance audit enron.arff
  mlbalance audit --tags topics --text body --require "leaked_rows==0" train.csv test.csv"""
RULE = "leaked_rows==0"
HEADERS = ["Rows", "Duplicate\ngroups", "Duplicate\nrows", "Conflicting\ngroups", "Leaked\nrows"]
EXAMPLES_SHOWN, ROWS_SHOWN = 3, 4
CAUTION = (
    "Nothing was changed. split, evaluate and auto keep duplicates in one part, and "
    "`convert --drop-duplicates` removes rows that are equal in every cell."
)


@click.command(cls=Command, epilog=EXAMPLES)
@click.argument("datasets", metavar="DATASET...", nargs=-1, required=True)
@text_option
@ruled_option(
    "--similarity", "similarity", SIMILARITY, "Also count rows whose features have this cosine."
)
@ruled_option("--ignore", "ignore", FEATURES, "Do not compare this feature. Repeatable.")
@option(
    "--export",
    section="Output",
    metavar="FILE.csv",
    multiple=True,
    help="Write every row that has a duplicate.",
)
@require_option(RULE)
@with_run
def audit(
    run: Run,
    datasets: tuple[str, ...],
    text: tuple[str, ...],
    similarity: float | None,
    ignore: tuple[str, ...],
    export: tuple[str, ...],
    rules: tuple[str, ...],
) -> None:
    """Find duplicate rows, conflicting labels, and leaks between files.

    Rows are duplicates if their texts or file names are equal or, where there are none, their
    features. A group of them conflicts if their labels differ. A row has leaked if it has a
    duplicate in an earlier file, so give the training file first.

    A rule compares a number with one of rows, duplicate_groups, duplicate_rows (which leaves out
    each group's first row), conflicting_groups and leaked_rows. Each file must meet it.
    """
    requirements = [Requirement.parse(rule, COUNTS, RULE) for rule in rules]
    if wrong := [name for name in export if exports.export_format(name) != "csv"]:
        raise ParameterError(f"--export must end in .csv here, not {quoted(wrong[0])}")
    with run.files(*datasets) as outputs:
        listings = list(map(outputs.add, export))
        needed = None if similarity else ()  # else a large Parquet file is streamed
        files = [run.read(datasets[0], needed)]
        types = files[0].column_types(but=ignore)
        files += [run.read(path, needed, first_file_types=types) for path in datasets[1:]]
        sets = [file.data for file in files]
        rule = DuplicateRule.of(next(iter(files[0].in_batches())), text, ignore)
        duplicates = find_duplicates(
            sets,
            lambda: (data for file in files for data in file.in_batches()),
            rule,
            list(text),
            similarity,
        )
        found = audited(sets, duplicates.groups)

        described: list[dict[str, Any]] = [
            own | {"file": path} for own, path in zip(found.datasets, datasets, strict=True)
        ]
        checks = [each.check(own["file"], own) for own in described for each in requirements]
        warnings = list(dict.fromkeys(warning for file in files for warning in file.warnings))
        parameters = {"text": rule.text, "similarity": similarity, "ignore": ignore}
        document = {
            "parameters": parameters,
            "datasets": described,
            "checks": [check.document() for check in checks],
        }
        if listings:
            run.stop_if_strict(warnings, document)
        for listing in listings:
            listing.write([exports.as_csv(_listing(sets, found))])

    def tables(console: Console) -> Iterator[RenderableType]:
        shown = len(COUNTS) - (len(sets) == 1)
        rows: list[list[Cell]] = [
            [own["file"], *(f"{own[key]:,}" for key in COUNTS[:shown])] for own in described
        ]
        yield from [table(console, ["File", *HEADERS[:shown]], rows), ""]
        near = f" A cosine of {similarity:g} counts as equal." if similarity else ""
        yield from prose(console, duplicates.note + near)
        if examples := list(_examples(sets, found)):
            yield from [*examples, ""]
            yield from prose(console, CAUTION + " --export lists them all." * (not export))

    run.report(document, tables, warnings, checks)


def _examples(sets: list[Dataset], found: Audit) -> Iterator[str]:
    for number, (data, groups) in enumerate(zip(sets, found.groups, strict=True)):
        is_repeated = np.bincount(groups)[groups] > 1
        kinds: list[tuple[str, Bools]] = [
            ("Duplicates with the same labels", is_repeated & ~found.conflicting[number]),
            ("Duplicates with conflicting labels", found.conflicting[number]),
            ("Leaked rows", found.leaked[number]),
        ]
        for title, marked in kinds:
            if marked.any():
                yield from ["", printable(f"{title} in {data.origin}, such as:")]
            for group in islice(dict.fromkeys(groups[marked].tolist()), EXAMPLES_SHOWN):
                places = _places(data, np.flatnonzero(groups == group))
                if marked is found.leaked[number]:
                    first = next(n for n, own in enumerate(found.groups) if group in own)
                    earlier = np.flatnonzero(found.groups[first] == group)
                    places += f" = {_places(sets[first], earlier)} of {sets[first].origin}"
                yield printable(f"  {places}")


def _places(data: Dataset, rows: Ints) -> str:
    ids, some = _ids(data), rows[:ROWS_SHOWN].tolist()
    noun, numbers = "row", rows + 1
    if data.lines is not None and data.lines[0] != data.lines[-1]:  # JSON may be all on one line
        noun, numbers = "line", data.lines[rows]
    places = [
        f"{number}" + (f" (id {ids[row]})" if ids is not None else "")
        for number, row in zip(numbers.tolist(), some, strict=False)
    ]
    more = f" and {len(rows) - len(some):,} more" if len(rows) > len(some) else ""
    return f"{noun}{'s' * (len(rows) > 1)} {', '.join(places)}{more}"


def _ids(data: Dataset) -> Any:
    named = (own for own in data.texts if ID_NAME.search(data.feature_names[own]))
    return None if (feature := next(named, None)) is None else data.texts[feature]


def _listing(sets: list[Dataset], found: Audit) -> Iterator[list[Any]]:
    """Group after group. Rows count from 0, as in provenance, and lines from 1."""
    yield ["group", "file", "row", "line", "id", "conflicting", "leaked", "labels"]
    groups = np.concatenate(found.groups)
    starts = np.cumsum([0, *map(len, sets)])
    listed_rows = np.flatnonzero(np.bincount(groups)[groups] > 1)
    listed_rows = listed_rows[np.argsort(groups[listed_rows], kind="stable")]
    numbers, ids = np.unique(groups[listed_rows], return_inverse=True)[1] + 1, list(map(_ids, sets))
    owners = np.searchsorted(starts, listed_rows, side="right") - 1
    for group, own, row in zip(
        numbers.tolist(), owners.tolist(), (listed_rows - starts[owners]).tolist(), strict=True
    ):
        data = sets[own]
        yield [
            *(group, data.origin, row),
            None if data.lines is None else int(data.lines[row]),
            None if ids[own] is None else ids[own][row],
            *(int(marks[own][row]) for marks in (found.conflicting, found.leaked)),
            "|".join(data.label_names[label] for label in data.labels.labels_of(row)),
        ]
