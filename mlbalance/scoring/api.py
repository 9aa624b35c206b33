"""`score` and `compare`, for Python."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from mlbalance.containers.scores import as_matrix, is_for_each_label
from mlbalance.containers.scores import read as read_scores
from mlbalance.core.arrays import Ints
from mlbalance.core.messages import DataError, ParameterError, located, warn
from mlbalance.core.parameters import parameter
from mlbalance.core.scores import ScoreTable
from mlbalance.data.dataset import Dataset, as_dataset
from mlbalance.scoring.assessment import Assessment, assess
from mlbalance.scoring.comparison import (
    DECIDING_METRIC,
    DEFAULT_METRIC,
    Comparison,
    Model,
    with_same_labels,
)
from mlbalance.scoring.decisions import Deciding
from mlbalance.scoring.groups import TruthGroups
from mlbalance.scoring.pairing import Paired, Pairing
from mlbalance.scoring.report import Report
from mlbalance.scoring.thresholds import Thresholds, decision_by
from mlbalance.scoring.top_k import DEFAULT_K, K


@dataclass(kw_only=True, eq=False)
class Judging(Deciding, Pairing, TruthGroups):
    """How the command and Python score any number of models."""

    k: int = parameter(DEFAULT_K, K, "For the metrics of each row's K best labels.", flag="-k")

    def model(self, name: str, paired: Paired, thresholds: Thresholds | None) -> Model:
        scored = paired.scored
        try:
            decision = decision_by(thresholds, self, scored.names, scored.scores, scored.tie_order)
        except DataError as error:
            raise DataError(located(name, error.args[0])) from None
        return Model(name, scored, decision)

    def paired(
        self, truth: Dataset, table: ScoreTable, thresholds: Thresholds | None, groups: Ints | None
    ) -> Paired:
        """A label that the truth lacks still competes for a row's places, and brings its parent."""
        model_labels = thresholds.label_names if thresholds else []
        keeps_others = self.has_limits or bool(thresholds and thresholds.parents)
        return self.pair(truth, table, model_labels, keeps_others, groups)

    def assessments(self, models: list[Model], groups: Ints | None) -> dict[str, Assessment]:
        return {
            model.name: assess(model.scored, model.decision, groups, self.k)
            for model in with_same_labels(models)
        }


def score(
    Y: Any,
    scores: Any,
    thresholds: Thresholds | None = None,
    *,
    threshold: float | None = None,
    min_labels: int | None = None,
    max_labels: int | None = None,
    k: int = DEFAULT_K,
    group: str | None = None,
    group_pattern: str | None = None,
    groups: Any = None,
    no_group: bool = False,
    id: str | None = None,
    no_id: bool = False,
) -> Report:
    """Measure a model's scores against the truth, over all labels and for each.

    Parameters
    ----------
    Y, scores, id, no_id
        As for `tune_thresholds`.
    thresholds : Thresholds, optional
        By default 0.5 for probabilities, and 0 for logits. Other scores have no default.
    threshold : float, optional
        Instead, one for all labels.
    min_labels, max_labels : int, optional
        As for `Thresholds.predict`.
    k : int
        For the metrics of each row's k best labels.
    group : str, optional
        For the intervals, the column of a Dataset that says which rows are not independent.
    group_pattern : str, optional
        A regular expression. The group is the part of that cell that it matches.
    groups : array, optional
        Instead, each row's group.
    no_group : bool, default False
        Go on without either, though an id such as `patient_id` repeats.

    Returns
    -------
    metrics, intervals : dict
        By name, each metric and its 95% interval.
    labels : list of dict
        Each label's figures, with the keys of the command's JSON. What is undefined is NaN, such
        as the recall of a label that no row has. `to_frame()` has them as a DataFrame.

    Examples
    --------
    >>> import mlbalance
    >>> report = mlbalance.score([[1, 0], [1, 1]], [[0.9, 0.2], [0.7, 0.4]])
    >>> report.metrics["macro_f"], [label["recall"] for label in report.labels]
    (0.5, [1.0, 0.0])
    """
    scoring = Judging(
        threshold=threshold,
        min_labels=min_labels,
        max_labels=max_labels,
        k=k,
        group=group,
        group_pattern=group_pattern,
        no_group=no_group,
        id=id,
        no_id=no_id,
    )
    return _assessments(scoring, Y, {"": scores}, {"": thresholds}, groups)[""].report


def compare(
    Y: Any,
    models: Mapping[str, Any],
    thresholds: Mapping[str, Thresholds] | None = None,
    *,
    metric: str = DEFAULT_METRIC,
    groups: Any = None,
    **options: Any,
) -> Comparison:
    """Compare each further model with the first, on the same rows.

    Parameters
    ----------
    Y, groups, **options
        As for `score`.
    models : dict
        By name, the scores of two models or more.
    thresholds : dict, optional
        By name, each model's own.
    metric : str
        The one that decides which model is better.

    Examples
    --------
    >>> import mlbalance
    >>> Y = [[1, 0], [0, 1]] * 20
    >>> mlbalance.compare(Y, {"old": Y, "new": [[0.9, 0.1]] * 40}).worse
    ['new']
    """
    if not isinstance(models, Mapping) or len(models) < 2:
        raise ParameterError("models must be a dict with the scores of two models or more, by name")
    if thresholds is not None and not (
        isinstance(thresholds, Mapping) and thresholds.keys() == models.keys()
    ):
        raise ParameterError("thresholds must be a dict with the same names as models")
    DECIDING_METRIC.check("metric", metric)
    scoring = Judging().set_params(**options)
    return Comparison.of(_assessments(scoring, Y, models, thresholds or {}, groups), metric)


def _assessments(
    scoring: Judging,
    Y: Any,
    scores_of: Mapping[str, Any],
    thresholds_of: Mapping[str, Thresholds | None],
    groups: Any,
) -> dict[str, Assessment]:
    scoring.check_params()
    truth, models, warnings = as_dataset(Y), [], []
    groups = scoring.units(truth, groups).groups
    for name, scores in scores_of.items():
        thresholds = thresholds_of.get(name)
        if not isinstance(thresholds, Thresholds | None):
            raise ParameterError("thresholds must come from tune_thresholds or Thresholds.load")
        if is_for_each_label(scores) and not thresholds:
            # Where all of a forest's training rows had one class, most of these rows have it too.
            scores = as_matrix(scores, only_class=(2 * truth.labels.counts > len(truth)).tolist())
        paired = scoring.paired(
            truth, replace(read_scores(scores), origin=name), thresholds, groups
        )
        models.append(scoring.model(name, paired, thresholds))
        warnings += paired.warnings
    found = scoring.assessments(models, groups)
    warn([*warnings, *(warning for each in found.values() for warning in each.warnings)], depth=2)
    return found
