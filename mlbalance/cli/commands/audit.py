"""`mlbalance audit`"""

from collections.abc import Iterator
from typing import Any

import click
from rich.console import Console, RenderableType

from mlbalance.cli import exports
from mlbalance.cli.checks import Requirement, require_option
from mlbalance.cli.grouping import text_option
from mlbalance.cli.options import INPUT, Command, csv_export_option, ruled_option
from mlbalance.cli.run import Files, Report, Run, with_run
from mlbalance.cli.tables import Cell, prose, table
from mlbalance.core.parameters import FEATURES
from mlbalance.data.text import recorded_text
from mlbalance.duplicates.auditing import COUNTS, SIMILARITY, audited, find_duplicates
from mlbalance.duplicates.listing import examples_of, listing
from mlbalance.duplicates.rule import DuplicateRule

EXAMPLES = """\b
Examples:
  mlbalance audit enron.arff
  mlbalance audit --tags topics --text body --require "leaked_rows==0" train.csv test.csv"""
RULE = "leaked_rows==0"
HEADERS = ["Rows", "Duplicate\ngroups", "Duplicate\nrows", "Conflicting\ngroups", "Leaked\nrows"]
CAUTION = (
    "Nothing was changed. split, evaluate and auto keep duplicates in one part, and "
    "`convert --drop-duplicates` removes rows that are equal in every cell."
)


@click.command(cls=Command, epilog=EXAMPLES)
@click.argument("datasets", type=INPUT, metavar="DATASET...", nargs=-1, required=True)
@text_option
@ruled_option(
    "--similarity", "similarity", SIMILARITY, "Also count rows whose features have this cosine."
)
@ruled_option("--ignore", "ignore", FEATURES, "Do not compare this feature. Repeatable.")
@csv_export_option("Write every row that has a duplicate.")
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
) -> Report:
    """Find duplicate rows, conflicting labels, and leaks between files.

    Rows are duplicates if their texts or file names are equal or, where there are none, their
    features. A group of them conflicts if their labels differ. A row has leaked if it has a
    duplicate in an earlier file, so give the training file first.

    A rule compares a number with one of rows, duplicate_groups, duplicate_rows (which leaves out
    each group's first row), conflicting_groups and leaked_rows. Each file must meet it.
    """
    requirements = [Requirement.parse(rule, COUNTS, RULE) for rule in rules]
    exports.check_csv(export)
    listings = [run.output(path) for path in export]
    needed = None if similarity else ()  # else a large Parquet file is streamed
    first = run.read(datasets[0], only_features=needed)
    alike = {"only_features": needed, "first_file_types": first.column_types(but=ignore)}
    inputs = [first, *(run.read(path, needs_labels=False, **alike) for path in datasets[1:])]
    sets = [file.data for file in inputs]
    rule = DuplicateRule.of(next(iter(first.in_batches())), text, ignore)
    named_text = list(text) or recorded_text(first.data, ignore)
    duplicates = find_duplicates(
        sets,
        lambda: (data for file in inputs for data in file.in_batches()),
        rule,
        named_text,
        similarity,
    )
    found = audited(sets, duplicates.groups)

    described: list[dict[str, Any]] = [
        counts | {"file": path} for counts, path in zip(found.datasets, datasets, strict=True)
    ]
    checks = [
        requirement.check(counts["file"], counts)
        for counts in described
        for requirement in requirements
    ]
    document = {
        "parameters": {"text": rule.text, "similarity": similarity, "ignore": ignore},
        "datasets": described,
        "checks": [check.document() for check in checks],
    }
    files: Files = {output: [exports.as_csv(listing(sets, found))] for output in listings}

    def tables(console: Console) -> Iterator[RenderableType]:
        shown = len(COUNTS) - (len(sets) == 1)
        rows: list[list[Cell]] = [
            [counts["file"], *(f"{counts[key]:,}" for key in COUNTS[:shown])]
            for counts in described
        ]
        yield from [table(console, ["File", *HEADERS[:shown]], rows), ""]
        near = f" A cosine of {similarity:g} counts as equal." if similarity else ""
        yield from prose(console, duplicates.note + near)
        if examples := list(examples_of(sets, found)):
            yield from [*examples, ""]
            yield from prose(console, CAUTION if export else f"{CAUTION} --export lists them all.")

    warnings = [warning for file in inputs for warning in file.warnings]
    return Report(document, tables, warnings, files, checks=checks)
