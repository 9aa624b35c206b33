"""What `evaluate` returns. The fields are the keys of its JSON."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mlbalance import migrations
from mlbalance.core.arrays import Floats
from mlbalance.core.frames import frame
from mlbalance.core.messages import Message, counted


@dataclass(frozen=True)
class Score:
    mean: float
    sd: float
    folds: list[float]
    p_value: float | None  # of the plain paired t-test against no resampling
    pooled: float  # over all held-out rows at once
    p_corrected: float | None  # the same test, corrected for shared rows and many methods
    p_blind: float | None  # the corrected test against the blind predictor

    __setstate__ = migrations.restore_score


@dataclass(frozen=True)
class Result:
    """One method or baseline, under one classifier, on one data set.

    Parameters
    ----------
    dataset, classifier, method : str
        Their names.
    metrics : dict
        By metric, a score with `mean`, `sd`, `folds`, `pooled`, `p_value`, `p_corrected` and
        `p_blind`. Empty if the method could not run.
    growth, mean_ir : float or None
        Means over the resampled training folds.
    error : str or None
        Why the method could not run.
    labels : list of dict
        Each label's `name`, `count`, `precision`, `recall`, `f` and `ap`, over all held-out rows.
    without_leaks : dict or None
        If leaked rows of a test set were left out, each metric's value, as in `metrics`.

    Examples
    --------
    >>> import mlbalance
    >>> data = mlbalance.Dataset([[row] for row in range(40)], [[1, 0]] * 20 + [[0, 1]] * 20)
    >>> [result.method for result in mlbalance.evaluate(data, methods=["lprus"], folds=2)]
    ['none', 'lprus']
    """

    dataset: str
    classifier: str
    method: str
    metrics: dict[str, Score] = field(default_factory=dict)
    growth: float | None = None
    mean_ir: float | None = None
    error: str | None = None
    labels: Sequence[dict[str, Any]] = field(default=(), repr=False)
    without_leaks: dict[str, float] | None = None

    def value(self, metric: str) -> float:
        """What the tables show and the verdict compares: the pooled value, or for AUC the mean.

        A rare label's scores are lowest in the very fold that holds out its rows, so its pooled
        AUC would be too low.
        """
        score = self.metrics[metric]
        return score.mean if metric == "macro_auc" else score.pooled

    def __repr__(self) -> str:
        outcome = "failed" if self.error else f"macro-F {self._values()['macro_f']:.3f}"
        return f"<Result: {self.method} under {self.classifier}, {outcome}>"

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each label."""
        return frame(list(self.labels))

    def _values(self) -> dict[str, float]:
        """Results that were stored without pooled values have their means."""
        return {
            metric: score.mean if score.pooled is None else self.value(metric)
            for metric, score in self.metrics.items()
        }


@dataclass(frozen=True)
class Verdict:
    """The advice for one data set under one classifier."""

    dataset: str
    classifier: str
    metric: str
    method: str | None  # the resampler that is advised
    text: str
    best: str  # the option with the best score, baselines included
    advised: list[str]  # the options that are advised, baselines included; best first
    finding: str  # advised, too_few_rows, no_gain or no_signal

    def __repr__(self) -> str:
        return f"<Verdict: {self.finding}, {self.best} is best on {self.metric}>"

    def to_frame(self) -> Any:
        """A pandas DataFrame of one row."""
        return frame([vars(self)])


class Friedman(NamedTuple):
    """Methods and baselines over several data sets, under one classifier."""

    classifier: str
    metric: str
    datasets: int
    average_ranks: dict[str, float]
    p_value: float | None
    critical_difference: float
    wilcoxon: dict[str, float]  # by method, the p-value against no resampling


class Evaluation(list[Result]):
    """The methods' results as a list, and as attributes what stands beside or follows from them."""

    def __init__(self) -> None:
        self.baselines: list[Result] = []
        self.verdicts: list[Verdict] = []
        self.friedman: list[Friedman] = []
        self.notes: list[Message] = []
        self.recall: float | None = None  # the lowest of any search, if they were approximate
        # By data set, classifier and method, each label's pooled F.
        self.label_f: dict[tuple[str, str, str], Floats] = {}
        # By data set: what was done to it, and how many of its test set's rows it has too.
        self.preparation: dict[str, list[Message]] = {}
        self.leaked_rows: dict[str, int] = {}

    __setstate__ = migrations.restore_evaluation

    def __repr__(self) -> str:
        advised = dict.fromkeys(name for verdict in self.verdicts for name in verdict.advised)
        size = f"{counted(len(self), 'result')}, {counted(len(self.baselines), 'baseline')}"
        return f"<Evaluation: {size}; advised: {', '.join(advised) or 'no change'}>"

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each result and baseline, and the metrics' values."""
        names = "dataset", "classifier", "method", "growth", "mean_ir", "error"
        return frame(
            [
                {name: getattr(result, name) for name in names} | result._values()
                for result in [*self, *self.baselines]
            ]
        )

    def cases(self) -> dict[tuple[str, str], dict[str, Result]]:
        """For each data set and classifier, the results and then the baselines, by method."""
        cases: dict[tuple[str, str], dict[str, Result]] = {}
        for result in [*self, *self.baselines]:
            cases.setdefault((result.dataset, result.classifier), {})[result.method] = result
        return cases
