"""A threshold for each label: tuning them, applying them, and their JSON file."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlbalance import migrations
from mlbalance.containers.scores import read as read_scores
from mlbalance.core.arrays import Floats, Ints, Matrix
from mlbalance.core.files import open_bytes
from mlbalance.core.frames import frame
from mlbalance.core.messages import (
    DataError,
    Message,
    ParameterError,
    counted,
    data_error,
    listed,
    quoted,
    warn,
)
from mlbalance.core.output_file import write_file
from mlbalance.core.parameters import (
    FLAG,
    POSITIVE,
    Configurable,
    number,
    one_of,
    one_of_metrics,
    parameter,
)
from mlbalance.core.schema import parent_places
from mlbalance.core.scores import are_positions
from mlbalance.data.dataset import as_dataset
from mlbalance.scoring import floors, tuner
from mlbalance.scoring.decisions import Deciding, Decision
from mlbalance.scoring.floors import ALWAYS, NEVER
from mlbalance.scoring.groups import TruthGroups
from mlbalance.scoring.pairing import Pairing
from mlbalance.scoring.pairing.labels import Match
from mlbalance.scoring.pairing.shapes import in_rows
from mlbalance.scoring.scale import PROBABILITIES, Scale
from mlbalance.scoring.scored import LOWEST, TruthAndScores
from mlbalance.scoring.sorted_scores import SortedScores
from mlbalance.scoring.training_scores import HELD_OUT, are_of_training_rows
from mlbalance.version import __version__

FORMAT = 1
MOST_NAMED = 30
FEWEST_FOR_SCALE = 10  # rows
NO_TREE = "a parent must be one of the labels, and no label may be its own ancestor"
SHARE = number("between 0 and 1", lambda value: 0 < value < 1)
METRIC = one_of_metrics(*tuner.OBJECTIVES)


@dataclass(frozen=True, eq=False)
class Thresholds:
    """A threshold for each label, from `tune_thresholds`. A score that reaches it gives the label.

    Attributes
    ----------
    label_names : list of str
    values : array
        In the order of `label_names`. inf is never, and -inf is always.
    parents : dict
        Where the truth declared a hierarchy, each label's parent. A label brings its ancestors.

    Examples
    --------
    >>> import mlbalance
    >>> mlbalance.Thresholds(["sea", "sun"], [0.5, 0.2]).predict([{"sun": 0.3, "sea": 0.3}])
    array([[0, 1]], dtype=int8)
    """

    label_names: list[str]
    values: Floats
    _about: dict[str, Any] = field(default_factory=dict, repr=False)  # how they were tuned
    parents: dict[str, str] = field(default_factory=dict, kw_only=True)

    __setstate__ = migrations.restore_thresholds

    def __post_init__(self) -> None:
        vars(self).update(
            label_names=list(map(str, self.label_names)), values=np.asarray(self.values, float)
        )
        if self.values.shape != (len(set(self.label_names)),) or np.isnan(self.values).any():
            raise ParameterError("give each label once, with one threshold that is not NaN")
        if not _is_tree(self.parents, set(self.label_names)):
            raise ParameterError(NO_TREE)

    def __repr__(self) -> str:
        finite = self.values[np.isfinite(self.values)]
        parts = [counted(len(self.values), "label")]
        if len(finite):
            parts.append(f"from {finite.min():.3g} to {finite.max():.3g}")
        for word, value in ("never", NEVER), ("always", ALWAYS):
            if count := np.count_nonzero(self.values == value):
                parts.append(f"{count:,} {word}")
        return f"<Thresholds: {', '.join(parts)}>"

    def to_frame(self) -> Any:
        """A pandas DataFrame with each label's `name` and `threshold`."""
        return frame({"name": self.label_names, "threshold": self.values})

    def predict(
        self, scores: Any, *, min_labels: int | None = None, max_labels: int | None = None
    ) -> NDArray[np.int8]:
        """0 or 1 for each row and label, in the order of `label_names`.

        A row with fewer than `min_labels` also gets its best other labels, and one with more
        than `max_labels` keeps its best.
        """
        limits = Deciding(min_labels=min_labels, max_labels=max_labels)
        limits.check_params()
        table = in_rows(read_scores(scores), self.label_names)
        match = Match.of(table, self.label_names)
        values = match.values(table)
        decision = decision_by(self, limits, self.label_names, values, match.tie_order)
        chosen = decision.labels(values)
        warn([*match.warnings_on_new_rows(table), *decision.warnings(decision.short_rows(chosen))])
        return chosen.dense().view(np.int8)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the JSON file that `mlbalance thresholds` writes, whole or not at all."""
        write_file(os.fspath(path), as_json(self))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Thresholds":
        """Read what `save` or `mlbalance thresholds` wrote."""
        with open_bytes(os.fspath(path)) as file:
            return from_json(file.read(), os.fspath(path))


def json_value(threshold: float) -> float | None:
    """JSON has no infinity."""
    return None if threshold == NEVER else max(float(threshold), LOWEST)


def as_json(thresholds: Thresholds) -> bytes:
    labels = []
    for name, value in zip(thresholds.label_names, thresholds.values.tolist(), strict=True):
        label = {"name": name, "threshold": json_value(value)}
        if parent := thresholds.parents.get(name):
            label["parent"] = parent
        labels.append(label)
    document = {"format": FORMAT, **thresholds._about, "labels": labels}
    return json.dumps(document, indent=2).encode() + b"\n"


def from_json(text: bytes, origin: str) -> Thresholds:
    remedy = "give the file that `mlbalance thresholds` wrote as OUT.json"
    try:
        about = dict(json.loads(text))
        labels = about.pop("labels")
        pairs = [(str(label["name"]), label["threshold"]) for label in labels]
        parents = {str(n["name"]): str(n["parent"]) for n in labels if n.get("parent") is not None}
        format = about.pop("format")
    except json.JSONDecodeError as error:
        raise data_error(origin, f"malformed JSON: {error.msg}; {remedy}", error.lineno) from None
    except (KeyError, TypeError, ValueError, RecursionError):
        raise data_error(origin, f"is no file of thresholds; {remedy}") from None
    if format != FORMAT:
        raise data_error(origin, f"has format {format}, and not {FORMAT}; upgrade mlbalance")
    values: dict[str, float] = {}
    for name, value in pairs:
        is_number = isinstance(value, Real) and not isinstance(value, bool) and value == value
        if name in values or not (is_number or value is None):
            raise data_error(
                origin, f"give {quoted(name)} one threshold: a number, or null for never"
            )
        values[name] = NEVER if value is None else ALWAYS if value <= LOWEST else value
    if not values:
        raise data_error(origin, f"has no labels; {remedy}")
    if not _is_tree(parents, set(values)):
        raise data_error(origin, NO_TREE)
    return Thresholds(list(values), np.array(list(values.values()), float), about, parents=parents)


def _is_tree(parents: dict[str, str], labels: set[str]) -> bool:
    try:
        return labels.issuperset(
            TopologicalSorter({n: [p] for n, p in parents.items()}).static_order()
        )
    except CycleError:
        return False


def decision_by(
    thresholds: Thresholds | None,
    options: Deciding,
    names: list[str],
    scores: Matrix,
    tie_order: Ints | None,
) -> Decision:
    """What `predict` and `score` both decide by."""
    values = in_effect(thresholds, options.threshold, names, scores)
    parents = parent_places(names, thresholds.parents if thresholds else {})
    return Decision(values, options, tie_order, parents)


def in_effect(
    thresholds: Thresholds | None, threshold: float | None, names: list[str], scores: Matrix
) -> Floats:
    """These labels' thresholds: the tuned ones, or one for all, or else the scale's usual one."""
    if thresholds and threshold is not None:
        template = "give {--thresholds} or {--threshold}, not both"
        raise ParameterError(Message("two_thresholds", template))
    if threshold is not None:
        return np.full(len(names), float(threshold))
    scale = Scale.of(scores)
    if thresholds:
        _refuse_other_scale(thresholds, scale, scores.shape[0])
        return _of_labels(thresholds, names)
    if scale.usual_threshold is None:
        template = (
            "the scores are {scale}, which are neither probabilities nor logits, and so have no "
            "usual threshold; give {--threshold}, or tune some and give them as {--thresholds}"
        )
        raise DataError(Message("scale_unknown", template, scale=scale))
    return np.full(len(names), scale.usual_threshold)


def _refuse_other_scale(thresholds: Thresholds, scale: Scale, rows: int) -> None:
    about = migrations.with_range_of_scores(thresholds._about, thresholds.values)
    if "scores" not in about:  # they were not tuned here
        return
    tuned_on = Scale(about["scores"], *about["range"])
    if rows < FEWEST_FOR_SCALE:  # a few logits can be anything, but a few probabilities cannot
        differs = tuned_on.name == PROBABILITIES and tuned_on.rules_out(scale)
    else:
        differs = tuned_on.rules_out(scale) or scale.rules_out(tuned_on)
    if differs:
        template = (
            "the thresholds were tuned on {tuned_on}, but the scores are {scale}; save the scores "
            "as those were, or tune on scores like these and give that file as {--thresholds}"
        )
        raise DataError(Message("scale_differs", template, tuned_on=tuned_on, scale=scale))


def _of_labels(thresholds: Thresholds, names: list[str]) -> Floats:
    """By name; or by position, if they were tuned on a plain matrix or are applied to one."""
    value_of = dict(zip(thresholds.label_names, thresholds.values.tolist(), strict=True))
    if not (lacking := [name for name in names if name not in value_of]):
        return np.array([value_of[name] for name in names])
    is_plain = are_positions(names) or are_positions(thresholds.label_names)
    if is_plain and len(lacking) == len(value_of) == len(names):
        return thresholds.values
    raise DataError(
        f"there is no threshold for {counted(len(lacking), 'label')}: {listed(lacking)}; "
        "tune them on scores that have every label"
    )


@dataclass(kw_only=True, eq=False)
class Goal(Configurable):
    """What the thresholds are tuned for."""

    metric: str = parameter("both", METRIC, "Tune for macro-F, for micro-F, or for both.")
    beta: float = parameter(
        1.0, POSITIVE._replace(metavar="B"), "Recall counts B times as much as precision."
    )
    min_precision: float | None = parameter(
        None, SHARE._replace(metavar="P"), "Instead, keep precision at P or more."
    )
    min_recall: float | None = parameter(
        None, SHARE._replace(metavar="R"), "Instead, keep recall at R or more."
    )
    floor_on: str = parameter(
        "label", one_of("label", "all"), "Keep the floor for each label, or for all together."
    )
    confidence: float = parameter(
        0.9, SHARE._replace(metavar="C"), "The chance that a floor holds on new rows."
    )
    held_out: bool = parameter(False, FLAG, HELD_OUT)

    def check_params(self) -> None:
        super().check_params()
        if self.min_precision and self.min_recall:
            template = "give {--min-precision} or {--min-recall}, not both"
            raise ParameterError(Message("two_floors", template))

    def tune(self, scored: TruthAndScores, origin: str = "") -> tuple[Thresholds, list[Message]]:
        if not self.held_out and are_of_training_rows(scored):
            raise data_error(origin, _TRAINING_SCORES)
        values = self.tuned_on(scored, slice(None))
        name, *ends = scored.scale
        about = {"version": __version__, "scores": name, "range": ends} | {
            name: float(value) if isinstance(value, Real) else value
            for name, value in self.get_params().items()
            if name != "held_out"
        }
        tuned = Thresholds(scored.names, values, about, parents=dict(scored.parents))
        return tuned, list(self._unmet(scored, values))

    @property
    def floor(self) -> float:
        """On precision or on recall, or 0 if there is none."""
        return self.min_precision or self.min_recall or 0

    @property
    def _is_pooled(self) -> bool:
        return self.floor_on == "all" and bool(self.floor)

    def tuned_on(self, scored: TruthAndScores, rows: Ints | slice) -> Floats:
        if self._is_pooled:
            one = floors.for_all_labels(
                scored, rows, bool(self.min_precision), self.floor, self.confidence
            )
            return np.full(len(scored.names), one)
        values = self.values(scored.by_label(rows), scored.scale)
        if not self.floor or scored.groups is None:
            return values
        of_precision = bool(self.min_precision)
        return floors.for_groups(values, scored, rows, of_precision, self.floor, self.confidence)

    def values(self, labels: Iterator[SortedScores], scale: Scale) -> Floats:
        if self.floor:
            rule = floors.for_precision if self.min_precision else floors.for_recall
            return np.array([rule(label, self.floor, self.confidence) for label in labels])
        usual = NEVER if scale.usual_threshold is None else scale.usual_threshold
        values = tuner.best_for_f(labels, self.metric, self.beta, usual)
        highest = max(1, scale.highest) if scale.name == PROBABILITIES else NEVER
        return np.where(values > highest, NEVER, values)

    def _unmet(self, scored: TruthAndScores, values: Floats) -> Iterator[Message]:
        """Names the labels for which the goal is out of reach."""
        counts, floor = scored.labels.counts, self.floor
        rule = floors.fewest_for_precision if self.min_precision else floors.fewest_for_recall
        fewest = rule(floor, self.confidence) if floor and not self._is_pooled else 0
        outcome = "never" if self.min_precision else "always"
        for code, marked, template in [
            (
                "label_not_tuned",
                (counts == 0) & (not floor),
                "{labels} with no positive row could not be tuned: {names}; add rows with them",
            ),
            (
                "too_few_for_floor",
                counts < fewest,
                "a promise needs {fewest} positive rows, so {labels} with too few will {outcome} "
                "be predicted: {names}; add rows, or lower the floor or {--confidence}",
            ),
            (
                "floor_not_reached",
                (counts >= fewest) & np.isinf(values) & bool(floor),
                "no threshold is sure to keep the floor for {labels}, which will {outcome} be "
                "predicted: {names}; lower the floor or {--confidence}, or improve the model",
            ),
        ]:
            if names := [scored.names[label] for label in np.flatnonzero(marked)]:
                shown = {"labels": counted(len(names), "label"), "names": listed(names, MOST_NAMED)}
                yield Message(code, template, fewest=fewest, outcome=outcome, **shown)
        if floor and not self._is_pooled and 2 * np.isinf(values).sum() > len(values):
            template = (
                "most labels cannot keep a floor of their own; if it is enough that {what} keep "
                "it together, give {--floor-on:all}"
            )
            what = "all predictions" if self.min_precision else "all true labels"
            yield Message("floor_on_each", template, what=what)


_TRAINING_SCORES = Message(
    "training_scores",
    "the scores follow the labels as those of a model's own training rows do, and thresholds "
    "from them would fail on new rows; give the scores of a validation part, or from "
    "cross-validation. If they are of rows that the model has not seen, add {--held-out}",
)


def tune_thresholds(
    Y: Any,
    scores: Any,
    metric: str = "both",
    min_precision: float | None = None,
    min_recall: float | None = None,
    confidence: float = 0.9,
    *,
    floor_on: str = "label",
    beta: float = 1.0,
    held_out: bool = False,
    group: str | None = None,
    group_pattern: str | None = None,
    groups: Any = None,
    no_group: bool = False,
    id: str | None = None,
    no_id: bool = False,
) -> Thresholds:
    """Choose each label's threshold, from a model's scores for rows that it has not seen.

    Parameters
    ----------
    Y : array, sparse matrix, DataFrame, a list of tags for each row, or Dataset
        The true labels. NaN marks an unknown one, which is left out.
    scores : array, DataFrame, what `predict_proba` returns, or a dict for each row
        Probabilities or any other scores. Where both have names, they are matched by name.
    metric : "both", "macro_f" or "micro_f"
    min_precision, min_recall : float, optional
        In place of the best F, a floor to keep on new rows.
    confidence : float
        The chance that the floor holds.
    floor_on : "label" or "all"
        Whether each label keeps the floor, or all labels together.
    beta : float
        Recall counts this many times as much as precision.
    held_out : bool, default False
        Go on though the scores look like those of training rows.
    group, group_pattern, groups, no_group
        As for `score`. They matter only to a floor, for which the rows of a group count as fewer.
    id : str, optional
        The column or index that matches the rows. By default, any with the same distinct values.
    no_id : bool, default False
        Match the rows by position, whatever ids they have.

    Examples
    --------
    >>> import mlbalance
    >>> Y, scores = [[1, 0], [1, 1], [0, 0], [0, 1]], [[0.4, 0], [0.3, 0.2], [0.1, 0.1], [0, 0.3]]
    >>> mlbalance.tune_thresholds(Y, scores).predict([[0.35, 0.05]]).tolist()
    [[1, 0]]
    """
    goal = Goal(
        metric=metric,
        beta=beta,
        min_precision=min_precision,
        min_recall=min_recall,
        floor_on=floor_on,
        confidence=confidence,
        held_out=held_out,
    )
    goal.check_params()
    grouping = TruthGroups(group=group, group_pattern=group_pattern, no_group=no_group)
    grouping.check_params()
    truth = as_dataset(Y)
    groups = grouping.units(truth, groups).groups if goal.floor else None
    paired = Pairing(id=id, no_id=no_id).pair(truth, read_scores(scores), groups=groups)
    thresholds, warnings = goal.tune(paired.scored)
    warn([*paired.warnings, *warnings])
    return thresholds
