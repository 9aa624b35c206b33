"""`mlbalance weights`"""

from collections.abc import Iterator

import click
import numpy as np
from rich.console import Console, RenderableType

from mlbalance.cli.options import (
    INPUT,
    OUTPUT,
    Command,
    all_option,
    as_text,
    ruled_option,
    to_option,
)
from mlbalance.cli.reports.tables import Cell, heading, label_table
from mlbalance.cli.run import CommandResult, Files, Run, with_run
from mlbalance.core.messages import counted
from mlbalance.data.resampling import Resampling
from mlbalance.data.weighting import (
    DEFAULT_POWER,
    MAX_WEIGHT,
    POWER,
    weigh,
    weight_warnings,
    with_declared_classes,
)
from mlbalance.formats.data_file import WEIGHT, OutputRows

EXAMPLES = """\b
Examples:
  mlbalance weights --json train.arff
  mlbalance weights train.arff weighted.arff"""

NAME_TAKEN = "The input's 'weight' is a feature, so the new weights have a numbered name."


@click.command(cls=Command, epilog=EXAMPLES)
@click.argument("source", type=INPUT, metavar="IN")
@click.argument("target", type=OUTPUT, metavar="[OUT]", required=False)
@ruled_option(
    "--power", "power", POWER, "A row weighs its largest IRLbl to this power.", DEFAULT_POWER
)
@ruled_option("--max-weight", "max_weight", MAX_WEIGHT, "Cap pos_weight and the rows' weights.")
@to_option
@all_option
@with_run
def weights(
    run: Run,
    source: str,
    target: str | None,
    power: float,
    max_weight: float | None,
    to: str | None,
    show_all: bool,
) -> CommandResult:
    """Weigh rare labels more, in place of resampling.

    Prints each label's pos_weight, as PyTorch's BCEWithLogitsLoss takes it: known negatives over
    positives. With OUT, also writes the same rows with a weight each: as Weka reads them in ARFF,
    and as a last column in a table. The rows' weights have mean 1, and include any that the
    input had. Use the labels' weights or the rows', not both.
    """
    output = run.output(target)
    file = run.read(source, only_features=())
    data = with_declared_classes(file.data)
    weighed = weigh(data, power, max_weight)
    warnings = [*file.warnings, *weight_warnings(data, weighed)]
    columns = data.label_names, data.labels.counts.tolist(), weighed.labels.tolist()
    low, high = float(weighed.rows.min()), float(weighed.rows.max())
    document = {
        "parameters": {"power": power, "max_weight": max_weight},
        "labels": [
            {"name": name, "count": count, "pos_weight": weight}
            for name, count, weight in zip(*columns, strict=True)
        ],
        "rows": {"min": low, "max": high},
    }
    files: Files = {}
    last_line = "To write the rows with them, give OUT."
    if output:
        writer = run.outputs.row_writer(output, file, to)
        is_taken = WEIGHT in data.feature_names and data.schema.weight_column != WEIGHT
        if is_taken and writer.format != "arff":
            run.outputs.notes.append(NAME_TAKEN)
        cap = f" --max-weight {as_text(max_weight)}" if max_weight else ""
        description = f"weights --power {as_text(power)}{cap}"
        files[output] = writer.chunks(
            OutputRows(Resampling.unchanged(file.data), description, weighed.rows)
        )
        last_line = f"Wrote {counted(len(data), 'weighted row')} to {run.outputs.titles}."

    def tables(console: Console) -> Iterator[RenderableType]:
        names = data.schema.shown_names
        lines: list[list[Cell]] = [
            [names[label], f"{data.labels.counts[label]:,}", _shown(weighed.labels[label])]
            for label in np.argsort(-data.labels.counts, kind="stable")
        ]
        yield from [heading(file), ""]
        yield from label_table(console, ["Label", "Rows", "pos_weight"], lines, show_all)
        yield ""
        earlier = "" if data.weights is None else ", which include the input's own,"
        yield f"The rows' weights{earlier} run from {_shown(low)} to {_shown(high)}."

    return CommandResult(document, tables, warnings, files, last_line)


def _shown(weight: float) -> str:
    return "-" if np.isnan(weight) else f"{weight:,.3f}"
