"""`--export`: the results as tidy CSV, or as LaTeX tables that need no package."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from mlbalance.cli.reports.evaluation_report import friedman_sentence
from mlbalance.cli.reports.label_report import Label, figure, shown, titles_of
from mlbalance.cli.terminal import with_nulls
from mlbalance.core.files import stem
from mlbalance.core.messages import MLBalanceError, ParameterError, printable, quoted, with_flags
from mlbalance.data.dataset import Dataset
from mlbalance.evaluation.baselines import BASELINES
from mlbalance.evaluation.findings import Evaluation, Friedman
from mlbalance.evaluation.significance import LEVEL
from mlbalance.evaluation.verdict import Case, effect
from mlbalance.grouping.review import Review
from mlbalance.label_errors.judgements import has_judgements
from mlbalance.label_errors.spreadsheets import Names
from mlbalance.scoring.metrics import METRICS, sign
from mlbalance.scoring.report import flat

NAME_COLUMNS = ["dataset", "classifier", "method", "metric"]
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


def check_reviews(names: Iterable[str]) -> None:
    """Check, before any work, that these can be written and hold nobody's judgements."""
    for name in names:
        if Path(name).suffix.lower() != ".csv":
            raise ParameterError(f"--export must end in .csv here, not {quoted(name)}")
        if has_judgements(name):
            raise MLBalanceError(
                f"{name} has judgements in its column 'correct', which would be lost; "
                "give --export another name"
            )


def of_review(review: Review, data: Dataset) -> bytes:
    """A spreadsheet would make one number of the labels 1.1 and 1.10, unless they start with '."""
    names = Names(data.schema.shown_names)
    kept_as_text = {name: f"'{name}" for name in names.texts if len(names.places(name)) > 1}
    lines = (
        [kept_as_text.get(cell, cell) if key == "label" else cell for key, cell in line.items()]
        for line in review.lines
    )
    return as_csv([review.columns, *lines])


def of_labels(format: str, labels: Sequence[Label]) -> bytes:
    return of_models(format, {"": labels})


def of_models(format: str, labels_of: Mapping[str, Sequence[Label]]) -> bytes:
    """With several, the CSV names each line's model in its last column, and LaTeX each table's."""
    are_several = len(labels_of) > 1
    if format == "csv":
        lines = [
            flat(dict(label)) | ({"file": name} if are_several else {})
            for name, labels in labels_of.items()
            for label in labels
        ]
        keys = list(dict.fromkeys([*titles_of(lines), *lines[-1]]))
        return as_csv([keys, *(list(map(line.get, keys)) for line in lines)])
    tables = []
    for name, labels in labels_of.items():
        titles = titles_of(labels)
        rows = [[_escaped(shown(key, label[key])) for key in titles] for label in labels]
        headers = list(map(_escaped, titles.values()))
        tables.append(_tabular(headers, [rows], "r", name if are_several else ""))
    return "\n\\bigskip\n".join(tables).encode()


def of_evaluation(
    format: str, evaluation: Evaluation, metrics: Sequence[str], per_label: bool
) -> bytes:
    if format == "tex":
        return _latex(evaluation, metrics).encode()
    header = [*NAME_COLUMNS, *SCORE_COLUMNS, "growth", "mean_ir", "error"]
    header += ["label", "count"] * per_label
    return as_csv([header, *(list(map(row.get, header)) for row in _tidy(evaluation, per_label))])


def as_csv(rows: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    cells = (
        [_as_text(cell) if isinstance(cell, str) else with_nulls(cell) for cell in row]
        for row in rows
    )
    csv.writer(text, lineterminator="\n").writerows(cells)
    return text.getvalue().encode()


def _tidy(evaluation: Evaluation, per_label: bool) -> Iterator[dict[str, Any]]:
    """A line for each result and metric. A method that could not run has only its error."""
    for case in evaluation.cases().values():
        for result in case.values():
            shared = vars(result) | {"error": with_flags(result.error or "")}
            for metric in METRICS:
                score = result.metrics.get(metric)
                yield shared | {"metric": metric} | (vars(score) if score else {})
            for label in result.labels if per_label else ():
                of_label = shared | {"label": label["name"], "count": label["count"]}
                for key in "precision", "recall", "f", "ap":
                    yield of_label | {"metric": key, "pooled": label[key]}


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    is_formula = name.startswith(tuple("=+-@")) and not re.fullmatch(r"-[0-9]+([.,][0-9]+)?", name)
    return "'" * is_formula + printable(name)


def _latex(evaluation: Evaluation, metrics: Sequence[str]) -> str:
    key = f"% The best is in bold. + better, - worse than none (corrected p < {LEVEL}).\n"
    cases = evaluation.cases()
    names = _short_names([dataset for dataset, _ in cases], lambda path: stem(Path(path)))
    tables = [
        _one_set(f"{names[dataset]} under {classifier}", case, metrics)
        for (dataset, classifier), case in cases.items()
        if len(names) == 1
    ]
    for classifier in dict.fromkeys(name for _, name in cases if len(names) > 1):
        by_set = {names[dataset]: cases[dataset, classifier] for dataset in names}
        test = next((test for test in evaluation.friedman if test.classifier == classifier), None)
        tables.append(_sets_by_methods(classifier, by_set, metrics[0], test))
    return key + "\n\\bigskip\n".join(tables)


def _short_names(names: Iterable[str], shorten: Callable[[str], str]) -> dict[str, str]:
    """Each name's short form, unless another has the same."""
    short = {name: shorten(name) for name in names}
    times = Counter(short.values())
    return {name: name if times[brief] > 1 else brief for name, brief in short.items()}


def _one_set(title: str, case: Case, metrics: Sequence[str]) -> str:
    groups = [
        [
            [_escaped(method), *(_cell(case, method, metric, with_sd=True) for metric in metrics)]
            for method in methods
        ]
        for _, methods in groupby(case, lambda method: method in BASELINES)
    ]
    return _tabular(["Method", *(METRICS[metric] for metric in metrics)], groups, "c", title)


def _sets_by_methods(
    classifier: str, cases: Mapping[str, Case], metric: str, test: Friedman | None
) -> str:
    ran = (name for case in cases.values() for name in case if not case[name].error)
    methods = _short_names(ran, lambda spec: spec if "+" in spec else spec.partition(":")[0])
    groups = [
        [
            [_escaped(dataset), *(_cell(case, method, metric, with_sd=False) for method in methods)]
            for dataset, case in cases.items()
        ]
    ]
    notes = [f"{short} is {spec}" for spec, short in methods.items() if short != spec]
    if test:
        ranks, best = test.average_ranks, min(test.average_ranks.values())
        cells = {name: f"${_bold_if(f'{rank:.2f}', rank == best)}$" for name, rank in ranks.items()}
        groups.append([["Average rank", *(cells.get(method, "--") for method in methods)]])
        notes.insert(0, friedman_sentence(test))
    headers = ["Data set", *map(_escaped, methods.values())]
    return _tabular(headers, groups, "c", f"{METRICS[metric]} under {classifier}", notes)


def _cell(case: Case, method: str, metric: str, with_sd: bool) -> str:
    result = case[method]
    if result.error or math.isnan(result.value(metric)):
        return "--"
    rivals = [other.value(metric) for other in case.values() if not other.error]
    best = np.nanmax(rivals) if sign(metric) > 0 else np.nanmin(rivals)
    value, mark = figure(result.value(metric)), LATEX_MARKS[effect(case, method, metric)]
    spread = rf" \pm {figure(result.metrics[metric].sd)}" if with_sd else ""
    return f"${_bold_if(value, value == figure(best))}{spread}{mark}$"


def _bold_if(number: str, is_best: bool) -> str:
    return rf"\mathbf{{{number}}}" if is_best else number


def _tabular(
    headers: list[str],
    groups: list[list[list[str]]],
    alignment: str,
    title: str = "",
    notes: Sequence[str] = (),
) -> str:
    """A rule stands between two groups of rows."""

    def across(text: str) -> str:
        return rf"\multicolumn{{{len(headers)}}}{{l}}{{{_escaped(text)}}} \\"

    lines = [rf"\begin{{tabular}}{{l{alignment * (len(headers) - 1)}}}"]
    lines += [across(title)] if title else []
    for rows in [[headers], *groups]:
        lines += [r"\hline", *(" & ".join(cells) + r" \\" for cells in rows)]
    return "\n".join([*lines, r"\hline", *map(across, notes), r"\end{tabular}", ""])


def _escaped(text: str) -> str:
    return printable(text).translate(LATEX_TEXT)
