"""Whether further models are better than the first, on the same rows and labels."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy

from mlbalance.core.arrays import Matrix
from mlbalance.core.frames import frame
from mlbalance.core.messages import DataError, listed
from mlbalance.core.parameters import one_of_metrics
from mlbalance.core.schema import renumbered_parents
from mlbalance.core.scores import are_positions
from mlbalance.scoring.assessment import Assessment
from mlbalance.scoring.decisions import Decision
from mlbalance.scoring.floors import NEVER
from mlbalance.scoring.jackknife import LEVEL, Difference
from mlbalance.scoring.metrics import SCORE_METRICS, defined, sign
from mlbalance.scoring.report import Report
from mlbalance.scoring.scored import TruthAndScores

DECIDING_METRIC = one_of_metrics(*SCORE_METRICS)._replace(metavar="NAME")
DEFAULT_METRIC = "macro_f"


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    scored: TruthAndScores
    decision: Decision


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `compare` returns.

    Attributes
    ----------
    reports : dict
        By name, what `score` gives for each model. A further model's labels have `f_difference`.
    comparisons : list of dict
        For each further model and metric: `file`, `metric`, `difference`, `interval`, `p_value`.
    worse : list of str
        The models that are worse than the first on the deciding metric, at p < 0.05.
    verdict : str
        A sentence on each further model.
    """

    reports: dict[str, Report]
    comparisons: list[dict[str, Any]]
    worse: list[str]
    verdict: str

    @classmethod
    def of(cls, assessments: dict[str, Assessment], metric: str) -> "Comparison":
        (first_name, first), *others = assessments.items()
        rows, worse, sentences = [], [], []
        for name, other in others:
            differences = {
                each: _difference(other, first, each) for each in [metric, *SCORE_METRICS]
            }
            keys = "difference", "interval", "p_value"
            rows += [
                {"file": name, "metric": each, **dict(zip(keys, found, strict=True))}
                for each, found in differences.items()
            ]
            for label, before in zip(other.report.labels, first.report.labels, strict=True):
                label["f_difference"] = label["f"] - before["f"]
            decisive = differences[metric]
            if decisive.p_value < LEVEL and sign(metric) * decisive.value < 0:
                worse.append(name)
            sentences.append(_sentence(name, first_name, metric, decisive))
        reports = {name: each.report for name, each in assessments.items()}
        return cls(reports, rows, worse, "\n".join(sentences))

    def __repr__(self) -> str:
        return f"<Comparison: {self.verdict}>"

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each further model and metric."""
        rows = [
            [row["file"], row["metric"], row["difference"], *row["interval"], row["p_value"]]
            for row in self.comparisons
        ]
        return frame(rows, ["file", "metric", "difference", "low", "high", "p_value"])


def _difference(model: Assessment, first: Assessment, metric: str) -> Difference:
    least_variance = 0.0
    if metric in model.of_labels:
        # A label that goes from all wrong to all right says no more than so many tosses of a coin.
        changes = model.of_labels[metric] - first.of_labels[metric]
        trials = np.maximum(np.maximum(model.trials, first.trials), 1)
        variances = defined(changes**2 / trials)
        least_variance = float(variances.sum()) / max(len(variances), 1) ** 2
    return model.estimates[metric].minus(first.estimates[metric], least_variance)


def _sentence(name: str, first: str, metric: str, found: Difference) -> str:
    title = SCORE_METRICS[metric]
    if math.isnan(found.value):
        return f"{name} cannot be compared with {first}, as one of them has no {title}."
    size = f"{abs(found.value):.3f}" if abs(found.value) >= 0.001 else f"{abs(found.value):.1g}"
    change = f"{size} {'higher' if found.value > 0 else 'lower'}" if found.value else "the same"
    p_value = "p < 0.001" if found.p_value < 0.001 else f"p = {found.p_value:.2g}"
    if found.p_value >= LEVEL:
        outcome = "not clearly better or worse"
    else:
        outcome = "better" if sign(metric) * found.value > 0 else "worse"
    return f"{name} is {outcome} than {first}: its {title} is {change} ({p_value})."


def with_same_labels(models: list[Model]) -> list[Model]:
    """In one order. Scores that list each row's best labels need not all list the same ones."""
    named = next(
        (model.scored.names for model in models if not are_positions(model.scored.names)), []
    )
    models = [
        replace(model, scored=replace(model.scored, names=named))
        if are_positions(model.scored.names) and len(model.scored.names) == len(named)
        else model
        for model in models
    ]
    names = list(dict.fromkeys(name for model in models for name in model.scored.names))
    aligned: list[Model] = []
    for model in models:
        lacking = sorted(set(names) - set(model.scored.names))
        if lacking and isinstance(model.scored.scores, np.ndarray):
            raise DataError(
                f"{model.name} has no scores for {listed(lacking)}, and another model has; "
                "compare files that score the same labels"
            )
        aligned.append(_with_labels(model, names))
        if not np.array_equal(aligned[-1].scored.labels.label, aligned[0].scored.labels.label):
            raise DataError(
                f"{model.name} has its labels in another order than {models[0].name}, and the "
                "truth does not name them; give the truth a column named after each label"
            )
    return aligned


def _with_labels(model: Model, names: list[str]) -> Model:
    """No row has the new ones, or lists them."""
    scored, decision = model.scored, model.decision
    if names == scored.names:
        return model
    place = {name: label for label, name in enumerate(names)}
    new, shape = np.array([place[name] for name in scored.names]), (len(scored), len(names))
    labels, unknown = (
        cells.renumbered(new, len(names)) for cells in (scored.labels, scored.unknown)
    )
    scores: Matrix = scored.scores
    if isinstance(scores, np.ndarray):
        scores = scores[:, np.argsort(new)]
    else:
        scores = scipy.sparse.csr_array((scores.data, new[scores.indices], scores.indptr), shape)
        scores = scores.sorted_indices()
    thresholds, tie_order = np.full(len(names), NEVER), np.zeros(len(names), int)
    thresholds[new], tie_order[new] = decision.thresholds, decision.tie_order
    if (parents := decision.parents) is not None:
        parents = renumbered_parents(parents, new, len(names))
    decision = replace(decision, thresholds=thresholds, tie_order=tie_order, parents=parents)
    return Model(model.name, TruthAndScores(names, labels, unknown, scores), decision)
