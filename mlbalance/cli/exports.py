"""`--export`: the results as tidy CSV, or as LaTeX tables that need no package."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from mlbalance.cli.documents import or_null
from mlbalance.core.messages import ParameterError, printable, quoted, with_flags
from mlbalance.evaluation.baselines import BLIND
from mlbalance.evaluation.results import Evaluation
from mlbalance.evaluation.significance import LEVEL
from mlbalance.evaluation.verdict import Case, effect
from mlbalance.scoring.metrics import METRICS, sign

SCORE_COLUMNS = ["mean", "sd", "pooled", "p_value", "p_corrected", "p_blind"]
LATEX_MARKS = {1: "^{+}", -1: "^{-}", 0: r"^{\phantom{+}}"}
LATEX_TEXT = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    # These would join with what precedes them.
    | {character: f"{{{character}}}" for character in "[*-`'"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def exporter(name: str) -> Callable[[Evaluation, Sequence[str]], str]:
    suffix = Path(name).suffix.lower()
    if suffix not in (".csv", ".tex"):
        raise ParameterError(f"--export must end in .csv or .tex, not {quoted(name)}")
    return _csv if suffix == ".csv" else _latex


def _csv(evaluation: Evaluation, metrics: Sequence[str]) -> str:
    """A line for each result and metric. A method that could not run has only its error."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    names = ["dataset", "classifier", "method", "metric"]
    writer.writerow([*names, *SCORE_COLUMNS, "growth", "mean_ir", "error"])
    for case in evaluation.cases().values():
        for result in case.values():
            names = [_as_text(name) for name in (result.dataset, result.classifier, result.method)]
            rest = result.growth, or_null(result.mean_ir), _as_text(with_flags(result.error or ""))
            for metric in METRICS:
                score = result.metrics.get(metric)
                figures = [getattr(score, column, None) for column in SCORE_COLUMNS]
                writer.writerow([*names, metric, *figures, *rest])
    return text.getvalue()


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return "'" * name.startswith(tuple("=+-@")) + printable(name)


def _latex(evaluation: Evaluation, metrics: Sequence[str]) -> str:
    key = f"% Mean and standard deviation. + better, - worse than none (corrected p < {LEVEL}).\n"
    tables = [
        "\n".join(_tabular(f"{dataset} under {classifier}", case, metrics))
        for (dataset, classifier), case in evaluation.cases().items()
    ]
    return key + "\n\n\\bigskip\n".join(tables) + "\n"


def _tabular(title: str, case: Case, metrics: Sequence[str]) -> Iterator[str]:
    def line(*cells: str) -> str:
        return " & ".join(cells) + r" \\"

    def cell(method: str, metric: str) -> str:
        if case[method].error:
            return "--"
        score, mark = case[method].metrics[metric], LATEX_MARKS[effect(case, method, metric)]
        rivals = [other.metrics[metric].mean for other in case.values() if not other.error]
        best = max(rivals) if sign(metric) > 0 else min(rivals)
        mean = f"{score.mean:.3f}"
        mean = rf"\mathbf{{{mean}}}" if mean == f"{best:.3f}" else mean
        return rf"${mean} \pm {score.sd:.3f}{mark}$"

    yield rf"\begin{{tabular}}{{l{'c' * len(metrics)}}}"
    yield line(rf"\multicolumn{{{len(metrics) + 1}}}{{l}}{{{_escaped(title)}}}")
    yield from [r"\hline", line("Method", *(METRICS[metric] for metric in metrics)), r"\hline"]
    for method in case:
        yield from [r"\hline"] if method == BLIND else []
        yield line(_escaped(method), *(cell(method, metric) for metric in metrics))
    yield from [r"\hline", r"\end{tabular}"]


def _escaped(text: str) -> str:
    return printable(text).translate(LATEX_TEXT)
