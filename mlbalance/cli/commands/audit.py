"""`mlbalance audit`"""

from collections.abc import Iterator
from typing import Any

import click
from rich.console import Console, RenderableType

from mlbalance.cli.checks import Requirement, require_option
from mlbalance.cli.options import INPUT, Command, csv_export_option, options_of
from mlbalance.cli.reports import exports
from mlbalance.cli.reports.tables import Cell, prose, table
from mlbalance.cli.run import CommandResult, Files, Run, with_run
from mlbalance.core.messages import quoted
from mlbalance.grouping.auditing import COUNTS, Auditor, review_of
from mlbalance.grouping.listing import examples_of
from mlbalance.label_errors.judgements import NO_LABELS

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
SETTLING = (
    "To settle a conflict, type the row's right labels in the export's column `correct`, with | "
    f"between them, or {NO_LABELS}. Then give that file to `convert --corrections`."
)


@click.command(cls=Command, epilog=EXAMPLES)
@click.argument("datasets", type=INPUT, metavar="DATASET...", nargs=-1, required=True)
@options_of(Auditor)
@csv_export_option("Write every row that has a duplicate or has leaked.")
@require_option(RULE)
@with_run
def audit(
    run: Run,
    datasets: tuple[str, ...],
    export: tuple[str, ...],
    rules: tuple[str, ...],
    **options: Any,
) -> CommandResult:
    """Find duplicate rows, conflicting labels, and leaks between files.

    Rows are duplicates if they agree in a text, in a file name or in all their features. A group
    of them conflicts if their labels differ. A row has leaked if an earlier file has a duplicate
    of it, or a row of its --group. So give the training file first.

    A rule compares a number with one of rows, duplicate_groups, duplicate_rows (which leaves out
    each group's first row), conflicting_groups and leaked_rows. Each file must meet it.
    """
    auditor = Auditor(**options)
    auditor.check_params()
    requirements = [Requirement.parse(rule, COUNTS, RULE) for rule in rules]
    exports.check_reviews(export)
    listings = [run.output(path) for path in export]
    needed = None if auditor.similarity else ()  # else a large Parquet file is streamed
    first = run.read(datasets[0], only_features=needed)
    auditor = auditor.recalling(first.data)
    types = first.column_types(but=[*auditor.ignore, auditor.group]) if datasets[1:] else {}
    alike = {"only_features": needed, "first_file_types": types}
    inputs = [first, *(run.read(path, needs_labels=False, **alike) for path in datasets[1:])]
    sets = [file.data for file in inputs]
    found, duplicates, leaks = auditor.audit(sets)

    described: list[dict[str, Any]] = [
        counts | {"file": path} for counts, path in zip(found.datasets, datasets, strict=True)
    ]
    checks = [
        requirement.check(counts["file"], counts)
        for counts in described
        for requirement in requirements
    ]
    document = {
        "parameters": auditor.settings() | {"text": duplicates.text},
        "datasets": described,
        "checks": [check.document() for check in checks],
    }
    files: Files = {
        output: [exports.of_review(review_of(found), first.data)] for output in listings
    }

    def tables(console: Console) -> Iterator[RenderableType]:
        shown = len(COUNTS) - (len(sets) == 1)
        rows: list[list[Cell]] = [
            [counts["file"], *(f"{counts[key]:,}" for key in COUNTS[:shown])]
            for counts in described
        ]
        yield from [table(console, ["File", *HEADERS[:shown]], rows), ""]
        rule: list[str] = [duplicates.note]
        if auditor.similarity:
            rule.append(f"A cosine of {auditor.similarity:g} counts as equal.")
        if auditor.group and sets[1:]:
            rule.append(
                f"A row has also leaked if an earlier file has its {quoted(auditor.group)}."
            )
        yield from prose(console, " ".join(rule))
        if examples := list(examples_of(sets, found, leaks.links)):
            yield from [*examples, ""]
            yield from prose(console, CAUTION if export else f"{CAUTION} --export lists them all.")
        if export and any(counts["conflicting_groups"] for counts in described):
            yield from prose(console, SETTLING)

    warnings = [warning for file in inputs for warning in file.warnings]
    return CommandResult(document, tables, warnings, files, checks=checks)
