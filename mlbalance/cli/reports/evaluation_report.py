"""An evaluation as tables and sentences."""

from collections.abc import Iterator, Mapping, Sequence

from rich.console import Console, RenderableType
from rich.text import Text

from mlbalance.cli.reports.label_report import figure, labels_table
from mlbalance.cli.reports.tables import Cell, prose, table
from mlbalance.core.messages import counted, printable, with_flags
from mlbalance.evaluation.baselines import BASELINES, BLIND, NONE, THRESHOLDS
from mlbalance.evaluation.classifiers import Classifier
from mlbalance.evaluation.cross_validation import DECIDING_METRIC
from mlbalance.evaluation.findings import Evaluation, Friedman, Result, Verdict
from mlbalance.evaluation.fold import NO_WEIGHTS
from mlbalance.evaluation.significance import FEWEST_FOR_WILCOXON, LEVEL
from mlbalance.evaluation.verdict import Case, effect
from mlbalance.scoring.metrics import METRICS

COLUMNS = (DECIDING_METRIC, "micro_f", "macro_ap")
MARKS = {1: ("+", "green"), -1: ("-", "red"), 0: (" ", "")}
POOLED_KEY = "Each value is that of all held-out rows at once"
AUC_KEY = "; AUC is the mean of the folds"
BLIND_KEY = "blind ignores the features"
REMEDY_KEY = "; thresholds and weights leave the rows as they are and change the classifier"


def score_tables(
    console: Console,
    evaluation: Evaluation,
    metrics: Sequence[str],
    schemes: Mapping[str, str],
    classifiers: Mapping[str, Classifier],
) -> Iterator[RenderableType]:
    """`schemes` says for each set how it was tested."""
    for (dataset, classifier), case in evaluation.cases().items():
        yield Text(printable(f"{dataset} under {classifier}, {schemes[dataset]}"), "bold")
        rows = [_score_row(console, case, method, metrics) for method in case]
        yield from _fitted(console, ["Method", "Rows", "MeanIR", *_titles(metrics)], rows)
    keys = [POOLED_KEY + AUC_KEY * ("macro_auc" in metrics)]
    tests = " or ".join(dict.fromkeys(_test_of(case[NONE]) for case in evaluation.cases().values()))
    keys.append(f"+ better, - worse than none ({tests}, Holm's p < {LEVEL})")
    if baselines := {result.method for result in evaluation.baselines}:
        keys.append(BLIND_KEY + REMEDY_KEY * (THRESHOLDS in baselines))
    keys += [f"{name} is run:{each.command}" for name, each in classifiers.items() if each.command]
    if evaluation.recall is not None:
        keys.append(f"The lowest recall of a neighbour search was {evaluation.recall:.3f}")
    yield from (Text(line, "dim") for key in keys for line in prose(console, key))


def preparation_lines(console: Console, evaluation: Evaluation) -> Iterator[str]:
    for dataset, facts in evaluation.preparation.items():
        if facts:
            yield from ["", printable(f"What was done to {dataset}:")]
            yield from (line for fact in facts for line in prose(console, with_flags(fact), "  "))


def label_tables(console: Console, evaluation: Evaluation) -> Iterator[RenderableType]:
    for result in [*evaluation, *evaluation.baselines]:
        if result.labels and result.method != BLIND:
            title = f"{result.method} on {result.dataset} under {result.classifier}"
            yield Text(f"\n{printable(title)}, over all held-out rows", "bold")
            yield from labels_table(console, result.labels, "rarest", show_all=True)


def rank_tables(console: Console, evaluation: Evaluation) -> Iterator[RenderableType]:
    """The ranks of Friedman's test, which the LaTeX table and the plot have too."""
    for test in evaluation.friedman:
        rows: list[list[Cell]] = [
            [name, f"{rank:.2f}", "" if name == NONE else f"{test.wilcoxon[name]:.3f}"]
            for name, rank in sorted(test.average_ranks.items(), key=lambda pair: pair[1])
        ]
        title = f"{METRICS[test.metric]} ranks over {test.datasets} sets under {test.classifier}"
        yield Text(f"\n{printable(title)}", "bold")
        yield table(console, ["Method", "Average rank", "Wilcoxon's p against none"], rows)
        yield from prose(console, friedman_sentence(test))
        if test.critical_difference > len(test.average_ranks) - 1:
            yield Text("On so few sets, no ranks can lie a critical difference apart", "dim")
        if test.datasets < FEWEST_FOR_WILCOXON:
            yield Text("On fewer than six sets, Wilcoxon's test cannot reach significance", "dim")


def friedman_sentence(test: Friedman) -> str:
    p_value = "" if test.p_value is None else f"Friedman's p is {test.p_value:.3g}. "
    return f"{p_value}The critical difference is {test.critical_difference:.2f}."


def verdict_lines(console: Console, case: Case, verdict: Verdict, where: str = "") -> Iterator[str]:
    if where:
        yield printable(f"Verdict {where}:")
    yield from prose(console, ("" if where else "Verdict: ") + with_flags(verdict.text))
    method = verdict.method
    if method and (worse := [metric for metric in METRICS if effect(case, method, metric) < 0]):
        yield from prose(console, f"{method} made these worse: {', '.join(_titles(worse))}.")


def folding(folds: int, repeats: int, group: str | None) -> str:
    if folds == 1:
        scheme = counted(repeats, "test part")
    else:
        scheme = f"{repeats} x {folds} folds" if repeats > 1 else f"{folds} folds"
    return f"{scheme}, grouped by {group}" if group else scheme


def _test_of(result: Result) -> str:
    return "corrected t-test" if result.metrics[DECIDING_METRIC].folds[1:] else "paired bootstrap"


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
        text, (mark, style) = figure(result.value(metric)), MARKS[effect(case, method, metric)]
        if metric == metrics[0]:
            text += "+/-" if console.options.ascii_only else "±"
            text += figure(result.metrics[metric].sd)
        row.append(Text(text + mark, style))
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
