"""`--export`: the results as tidy CSV, or as LaTeX tables that need no package."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from mlbalance.cli.documents import or_null
from mlbalance.cli.label_report import TITLES, Label, shown
from mlbalance.core.messages import ParameterError, printable, quoted, with_flags
from mlbalance.evaluation.baselines import BASELINES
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


def export_format(name: str) -> str:
    """Check, before any work, that a file of this name can be written."""
    format = Path(name).suffix.lower().removeprefix(".")
    if format not in ("csv", "tex"):
        raise ParameterError(f"--export must end in .csv or .tex, not {quoted(name)}")
    return format


def of_labels(format: str, labels: Sequence[Label]) -> bytes:
    if format == "csv":
        keys = list(dict.fromkeys([*TITLES, *labels[0]]))
        return _csv([keys, *([label[key] for key in keys] for label in labels)])
    rows = [[_escaped(shown(key, label[key])) for key in TITLES] for label in labels]
    return _tabular(list(TITLES.values()), [rows], "r").encode()


def of_evaluation(format: str, evaluation: Evaluation, metrics: Sequence[str]) -> bytes:
    return _csv(_tidy(evaluation)) if format == "csv" else _latex(evaluation, metrics).encode()


def _csv(rows: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    cells = ([_as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(cells)
    return text.getvalue().encode()


def _tidy(evaluation: Evaluation) -> Iterator[list[Any]]:
    """A line for each result and metric. A method that could not run has only its error."""
    yield [
        "dataset",
        "classifier",
        "method",
        "metric",
        *SCORE_COLUMNS,
        "growth",
        "mean_ir",
        "error",
    ]
    for case in evaluation.cases().values():
        for result in case.values():
            names = result.dataset, result.classifier, result.method
            rest = result.growth, or_null(result.mean_ir), with_flags(result.error or "")
            for metric in METRICS:
                score = result.metrics.get(metric)
                figures = [getattr(score, column, None) for column in SCORE_COLUMNS]
                yield [*names, metric, *figures, *rest]


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return "'" * name.startswith(tuple("=+-@")) + printable(name)


def _latex(evaluation: Evaluation, metrics: Sequence[str]) -> str:
    key = f"% Mean and standard deviation. + better, - worse than none (corrected p < {LEVEL}).\n"
    tables = [
        _one_case(f"{dataset} under {classifier}", case, metrics)
        for (dataset, classifier), case in evaluation.cases().items()
    ]
    return key + "\n\\bigskip\n".join(tables)


def _one_case(title: str, case: Case, metrics: Sequence[str]) -> str:
    def cell(method: str, metric: str) -> str:
        if case[method].error:
            return "--"
        score, mark = case[method].metrics[metric], LATEX_MARKS[effect(case, method, metric)]
        rivals = [other.metrics[metric].mean for other in case.values() if not other.error]
        best = max(rivals) if sign(metric) > 0 else min(rivals)
        mean = f"{score.mean:.3f}"
        mean = rf"\mathbf{{{mean}}}" if mean == f"{best:.3f}" else mean
        return rf"${mean} \pm {score.sd:.3f}{mark}$"

    groups = [
        [[_escaped(method), *(cell(method, metric) for metric in metrics)] for method in methods]
        for _, methods in groupby(case, lambda method: method in BASELINES)
    ]
    return _tabular(["Method", *(METRICS[metric] for metric in metrics)], groups, "c", title)


def _tabular(
    headers: list[str], groups: list[list[list[str]]], alignment: str, title: str = ""
) -> str:
    """A rule stands between two groups of rows."""
    lines = [rf"\begin{{tabular}}{{l{alignment * (len(headers) - 1)}}}"]
    lines += [rf"\multicolumn{{{len(headers)}}}{{l}}{{{_escaped(title)}}} \\"] if title else []
    for rows in [[headers], *groups]:
        lines += [r"\hline", *(" & ".join(cells) + r" \\" for cells in rows)]
    return "\n".join([*lines, r"\hline", r"\end{tabular}", ""])


def _escaped(text: str) -> str:
    return printable(text).translate(LATEX_TEXT)
