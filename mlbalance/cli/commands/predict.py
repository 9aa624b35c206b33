"""`mlbalance predict`"""

from collections.abc import Iterator
from typing import Any

import click
import numpy as np
from rich.console import Console, RenderableType

from mlbalance.cli import label_report
from mlbalance.cli.options import INPUT, OUTPUT, Command, all_option, options_of, to_option
from mlbalance.cli.run import Report, Run, with_run_without_labels
from mlbalance.cli.score_files import read_thresholds, scores_in, thresholds_option
from mlbalance.core.messages import MLBalanceError, counted, printable
from mlbalance.data.resampling import Resampling
from mlbalance.formats.data_file import Rows
from mlbalance.formats.registry import format_of
from mlbalance.formats.scores import read_scores
from mlbalance.scoring.decisions import Deciding, Decision
from mlbalance.scoring.pairing.labels import Match
from mlbalance.scoring.scale import Scale
from mlbalance.scoring.thresholds import in_effect, json_value

EXAMPLES = """\b
Examples:
  mlbalance predict --thresholds thresholds.json scores.csv labels.csv
  mlbalance predict --threshold 0.3 --min-labels 1 --max-labels 5 scores.npy labels.arff"""


@click.command(cls=Command, epilog=EXAMPLES)
@click.argument("scores", type=INPUT)
@click.argument("target", type=OUTPUT, metavar="OUT")
@thresholds_option("thresholds_file")
@options_of(Deciding)
@to_option
@all_option
@with_run_without_labels
def predict(
    run: Run,
    scores: str,
    target: str,
    thresholds_file: str | None,
    to: str | None,
    show_all: bool,
    **settings: Any,
) -> Report:
    """Turn a model's scores into labels.

    OUT has the rows of SCORES in their order, with their ids and other columns, and with a 0 or 1
    in place of each score. Its suffix names the format.
    """
    deciding = Deciding(**settings)
    deciding.check_params()
    output = run.output(target)
    thresholds = read_thresholds(thresholds_file)
    file = read_scores(scores, run.reading, thresholds.label_names if thresholds else ())
    match = Match.of(file.table, thresholds.label_names if thresholds else None)
    if (old := scores_in(target, match.labels)) and old.affixes == match.affixes:
        raise MLBalanceError(
            f"{target} holds scores, so it is not replaced; "
            "give one file of scores, and name another OUT"
        )
    matrix = match.values(file.table)
    values = in_effect(thresholds, deciding.threshold, match.labels, matrix)
    decision = Decision(values, deciding, match.tie_order)
    chosen = decision.labels(matrix)
    result = file.with_labels(match.scores, match.columns, match.labels, chosen)
    writer = run.outputs.row_writer(
        output, result, to or (None if format_of(target) else file.format)
    )
    content = writer.chunks(Rows(Resampling.unchanged(result.data), "predict"))
    warnings = list(match.warnings_on_new_rows(file.table)) if thresholds else []
    warnings += [*file.warnings, *decision.warnings(decision.short_rows(chosen))]
    labels = [
        {"name": name, "count": count, "threshold": threshold}
        for name, count, threshold in zip(
            match.labels, chosen.counts.tolist(), values.tolist(), strict=True
        )
    ]
    unlabelled = int(np.count_nonzero(chosen.sizes == 0))
    document = {
        "instances": len(chosen),
        "unlabelled": unlabelled,
        "labels": [label | {"threshold": json_value(label["threshold"])} for label in labels],
    }

    def tables(console: Console) -> Iterator[RenderableType]:
        how = f"labels matched {match.described()}, scores read as {Scale.of(matrix)}"
        yield from [printable(f"{file.data.origin}: {how}"), ""]
        yield from label_report.labels_table(console, labels, "commonest", show_all)
        yield ""

    wrote = f"Wrote {counted(len(chosen), 'row')} to {run.outputs.titles}"
    last_line = f"{wrote}; {unlabelled:,} got no label."
    return Report(document, tables, warnings, {output: content}, last_line)
