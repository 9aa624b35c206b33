"""An evaluation as tables, sentences, and the command line that applies its advice."""

import copy
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Console, RenderableType
from rich.text import Text

from mlbalance.cli.options import command_words
from mlbalance.cli.run import Run
from mlbalance.cli.tables import Cell, table
from mlbalance.core.messages import printable, shell_word
from mlbalance.evaluation.baselines import BASELINES, NONE
from mlbalance.evaluation.crossval import DECIDING_METRIC
from mlbalance.evaluation.fold import NO_WEIGHTS
from mlbalance.evaluation.methods import Method
from mlbalance.evaluation.results import Evaluation, Verdict
from mlbalance.evaluation.significance import FEWEST_FOR_WILCOXON, LEVEL
from mlbalance.evaluation.verdict import Case, effect
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.files import STREAM, stem
from mlbalance.formats.writing import output_suffix
from mlbalance.resamplers.base import UsesFeatures
from mlbalance.resamplers.registry import RESAMPLERS
from mlbalance.scoring.metrics import METRICS

COLUMNS = (DECIDING_METRIC, "micro_f", "macro_ap")
MARKS = {1: ("+", "green"), -1: ("-", "red"), 0: (" ", "")}
PROSE_WIDTH = 80
BASELINE_KEY = (
    "blind ignores the features; thresholds and weights leave the rows as they are "
    "and change the classifier"
)

NAMES = {kind: name for name, kind in RESAMPLERS.items()}


def score_tables(
    console: Console, evaluation: Evaluation, metrics: Sequence[str], scheme: str, test: str
) -> Iterator[RenderableType]:
    for (dataset, classifier), case in evaluation.cases().items():
        yield Text(printable(f"{dataset} under {classifier}, {scheme}"), "bold")
        rows = [_score_row(console, case, method, metrics) for method in case]
        yield from _fitted(console, ["Method", "Rows", "MeanIR", *_titles(metrics)], rows)
    keys = [f"+ better, - worse than none ({test}, Holm's p < {LEVEL})"]
    keys += [BASELINE_KEY] if evaluation.baselines else []
    if evaluation.recall is not None:
        keys.append(f"The lowest recall of a neighbour search was {evaluation.recall:.3f}")
    yield from (Text(line, "dim") for key in keys for line in prose(console, key))


def rank_tables(
    console: Console, evaluation: Evaluation, metrics: Sequence[str]
) -> Iterator[RenderableType]:
    if ranks := evaluation.ranks:
        yield ""
        yield Text(f"Average rank over {ranks[0].cases} cases (Wilcoxon's p against none)", "bold")
        cells = {
            (rank.method, rank.metric): f"{rank.average_rank:.2f}"
            + (" " * 8 if rank.p_value is None else f" ({rank.p_value:.3f})")
            for rank in ranks
        }
        metrics = [metric for metric in metrics if (NONE, metric) in cells]
        rows: list[list[Cell]] = [
            [method, *(cells[method, metric] for metric in metrics)]
            for method in dict.fromkeys(rank.method for rank in ranks)
        ]
        yield from list(_fitted(console, ["Method", *_titles(metrics)], rows))[:-1]
        if ranks[0].cases < FEWEST_FOR_WILCOXON:
            yield Text("On fewer than six cases, Wilcoxon's test cannot reach significance", "dim")
    for test in evaluation.friedman:
        p_value = "" if test.p_value is None else f"Friedman's p is {test.p_value:.3f}. "
        order = sorted(test.average_ranks.items(), key=lambda pair: pair[1])
        yield ""
        yield from prose(
            console,
            f"{METRICS[test.metric]} ranks over {test.datasets} sets under {test.classifier}: "
            + ", ".join(f"{method} {rank:.2f}" for method, rank in order)
            + f". {p_value}The critical difference is {test.critical_difference:.2f}.",
        )


def verdict_lines(console: Console, case: Case, verdict: Verdict, where: str = "") -> Iterator[str]:
    if where:
        yield printable(f"Verdict {where}:")
    yield from prose(console, verdict.text if where else f"Verdict: {verdict.text}")
    method = verdict.method
    if method and (worse := [metric for metric in METRICS if effect(case, method, metric) < 0]):
        yield from prose(console, f"{method} made these worse: {', '.join(_titles(worse))}.")


def folding(folds: int, repeats: int, group: str | None) -> str:
    scheme = f"{repeats} x {folds} folds" if repeats > 1 else f"{folds} folds"
    return f"{scheme}, grouped by {group}" if group else scheme


def prose(console: Console, text: str) -> list[str]:
    width = min(console.width, PROSE_WIDTH)
    return textwrap.wrap(printable(text), width, break_long_words=False, break_on_hyphens=False)


def _titles(metrics: Sequence[str]) -> list[str]:
    return [METRICS[metric] for metric in metrics]


def _score_row(console: Console, case: Case, method: str, metrics: Sequence[str]) -> list[Cell]:
    """Only the deciding metric has its standard deviation, which leaves room for more columns."""
    result = case[method]
    if result.error:
        reason = "not available" if result.error == NO_WEIGHTS else "cannot run"
        return [method, "", "", reason, *[""] * (len(metrics) - 1)]
    row: list[Cell] = [method, "", ""]
    if method not in BASELINES:
        row[1:] = f"{result.growth:.2f}x", f"{result.mean_ir:.2f}".replace("nan", "-")
    for metric in metrics:
        score, (mark, style) = result.metrics[metric], MARKS[effect(case, method, metric)]
        spread = f"{'+/-' if console.options.ascii_only else '±'}{score.sd:.3f}"
        row.append(Text(f"{score.mean:.3f}{spread if metric == metrics[0] else ''}{mark}", style))
    return row


def _fitted(
    console: Console, headers: list[str], rows: list[list[Cell]]
) -> Iterator[RenderableType]:
    """A table, continued below itself as often as a narrow terminal needs."""
    widths = [max(map(len, column)) + 2 for column in zip(headers, *rows, strict=True)]
    groups: list[list[int]] = [[0, 1]]
    for place in range(2, len(headers)):
        if sum(widths[column] for column in groups[-1]) + widths[place] > console.width + 2:
            groups.append([0])
        groups[-1].append(place)
    for group in groups:
        cells = [[row[column] for column in group] for row in rows]
        yield table(console, [headers[column] for column in group], cells, left=range(len(group)))
        yield ""


def command_for(
    method: Method,
    run: Run,
    file: DataFile,
    source: str,
    ignore: Sequence[str],
    target: Sequence[str] = (),
) -> str | None:
    """None for the user's own class. A chain is several commands, with files between them.

    `target` is the last words of the last command; by default, a name made from the source's.
    """
    if any(type(step) not in NAMES for step in method):
        return None
    commands = []
    for number, step in enumerate(map(copy.copy, method), 1):
        if isinstance(step, UsesFeatures):
            unused = [name for name in ignore if file.data.has_feature(name)]
            step.ignore = tuple(dict.fromkeys([*step.ignore, *unused]))
        name, path = NAMES[type(step)], Path("data" if source == STREAM else source)
        made = str(path.parent / f"{stem(path)}-{name}{output_suffix(file)}")
        paths = [source, *(target if target and number == len(method) else [made])]
        options = command_words(step, with_defaults=False) + run.input_words()
        commands.append(" ".join(["mlbalance", name, *options, *map(shell_word, paths)]))
        source = made
    return " && ".join(commands)
