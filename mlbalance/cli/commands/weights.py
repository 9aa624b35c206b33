"""`mlbalance weights`"""

from collections.abc import Iterator

import click
import numpy as np
from rich.console import Console, RenderableType

from mlbalance.cli.options import Command, all_option, as_text, ruled_option, to_option
from mlbalance.cli.run import Run, with_run
from mlbalance.cli.tables import Cell, heading, label_table
from mlbalance.core.messages import counted, printable
from mlbalance.core.resampling import Resampling
from mlbalance.core.weighting import (
    DEFAULT_POWER,
    MAX_WEIGHT,
    POWER,
    weigh,
    weight_warnings,
    with_declared_classes,
)

EXAMPLES = """\b
Examples:
  mlbalance weights --json train.arff
  mlbalance weights train.arff weighted.arff"""

NAME_TAKEN = "The input's 'weight' is a feature, so the new weights have a numbered name."


@click.command(cls=Command, epilog=EXAMPLES)
@click.argument("source", metavar="IN")
@click.argument("target", metavar="[OUT]", required=False)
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
) -> None:
    """Weigh rare labels more, in place of resampling.

    Prints each label's pos_weight, as PyTorch's BCEWithLogitsLoss takes it: known negatives over
    positives. With OUT, also writes the same rows with a weight each: as Weka reads them in ARFF,
    and as a last column in a table. The rows' weights have mean 1, and include any that the
    input had. Use the labels' weights or the rows', not both.
    """
    with run.files(source) as outputs:
        output = None if target is None else outputs.add(target)
        file = run.read(source, only_features=())
        data = with_declared_classes(file.data)
        found = weigh(data, power, max_weight, data.weights)
        warnings = [*file.warnings, *weight_warnings(data, found)]
        columns = data.label_names, data.labels.counts.tolist(), found.labels.tolist()
        low, high = float(found.rows.min()), float(found.rows.max())
        document = {
            "parameters": {"power": power, "max_weight": max_weight},
            "labels": [
                {"name": name, "count": count, "pos_weight": weight}
                for name, count, weight in zip(*columns, strict=True)
            ],
            "rows": {"min": low, "max": high},
        }
        if output:
            writer = outputs.row_writer(output, file, to)
            warnings += outputs.warnings
            is_taken = "weight" in data.feature_names and not data.schema.has_weight_column
            if is_taken and writer.file.format != "arff":
                outputs.notes.append(NAME_TAKEN)
            run.stop_if_strict(warnings, document)
            cap = f" --max-weight {as_text(max_weight)}" if max_weight else ""
            writer.write(
                Resampling.unchanged(file.data),
                f"weights --power {as_text(power)}{cap}",
                found.rows,
            )

    def tables(console: Console) -> Iterator[RenderableType]:
        names = data.schema.shown_names
        lines: list[list[Cell]] = [
            [names[label], f"{data.labels.counts[label]:,}", _shown(found.labels[label])]
            for label in np.argsort(-data.labels.counts, kind="stable")
        ]
        yield from [heading(file), ""]
        yield from label_table(console, ["Label", "Rows", "pos_weight"], lines, show_all)
        yield ""
        own = "" if data.weights is None else ", which include the input's own,"
        yield f"The rows' weights{own} run from {_shown(low)} to {_shown(high)}."
        files = ", ".join(output.title for output in outputs.outputs)
        wrote = f"Wrote {counted(len(data), 'weighted row')} to {files}."
        yield from map(printable, outputs.notes)
        yield printable(wrote) if output else "To write the rows with them, give OUT."

    run.report(document, tables, warnings)


def _shown(weight: float) -> str:
    return "-" if np.isnan(weight) else f"{weight:,.3f}"
