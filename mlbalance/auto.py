"""A resampler that cross-validates a few others, and applies the one that `evaluate` advises."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from mlbalance.core.messages import Message
from mlbalance.core.parameters import ANYTHING, PERCENT_MORE, Rule, parameter, whole
from mlbalance.core.roles import NO_ROLES
from mlbalance.core.schema import Kind
from mlbalance.data.dataset import Dataset
from mlbalance.data.resampling import Resampling
from mlbalance.data.text import text_names, with_corpus
from mlbalance.evaluation.cross_validation import DECIDING_METRIC, METRIC, TEXT_CLASSIFIER, evaluate
from mlbalance.evaluation.findings import Evaluation
from mlbalance.evaluation.methods import Method, traced
from mlbalance.evaluation.specs import as_classifier, as_methods, text_to_learn
from mlbalance.formats.registry import FORMAT
from mlbalance.grouping.together import Grouping
from mlbalance.resamplers.base import ComparesText, Randomized, Resampler, documented
from mlbalance.resamplers.shared.amounts import budget
from mlbalance.splitting.stratify import stratify

SHORT_LIST = ("mlmix", "smote")
TEXT_SHORT_LIST = ("mlros", "lpros")
MOST_ROWS = 3000  # a larger set is judged on a sample

CLASSIFIER = Rule("a text or a scikit-learn classifier", lambda value: True, metavar="SPEC")
METHODS = Rule(
    "a list or a dict of texts or resamplers",
    lambda value: isinstance(value, list | tuple | Mapping),
    metavar="SPEC",
    repeatable=True,
)


class _Unset(str):
    """The default, which a text changes. The same word from the user stays."""


@dataclass(frozen=True, eq=False)
class Choice(Resampling):
    """The chosen method's rows, with the grounds for choosing it."""

    method: Method = ()
    tried: Mapping[str, Method] = field(default_factory=dict)
    evaluation: Evaluation = field(default_factory=Evaluation)
    judged_rows: int = 0

    @property
    def chosen(self) -> str | None:
        return self.evaluation.verdicts[0].method


@documented
@dataclass(kw_only=True, eq=False)
class Auto(ComparesText, Randomized, Grouping):
    """Try a few methods by cross-validation, and apply the one that helps.

    A method is applied only if the features say something, and it clearly beats no resampling;
    otherwise the output has the input's rows. Give it training data alone.

    Examples
    --------
    >>> import mlbalance
    >>> X, Y = [[row] for row in range(80)], [[1, 0]] * 60 + [[0, 1]] * 20
    >>> auto = mlbalance.Auto()
    >>> X, Y = auto.fit_resample(X, Y)
    >>> auto.chosen_, len(X)
    (None, 80)
    """

    _effect = "adds"
    _needs_complete_rows = False  # thresholds and weights can be judged without any
    _example = "--classifier br:base=logistic"

    classifier: Any = parameter(
        _Unset("mlknn"), CLASSIFIER, "The classifier to help, as for evaluate; with a text, ridge."
    )
    metric: str = parameter(
        DECIDING_METRIC,
        METRIC._replace(metavar="NAME"),
        "The metric that decides, as for evaluate.",
    )
    percentage: float = parameter(100.0, PERCENT_MORE, "Add at most P% of the input's rows.")
    methods: Sequence[Any] | Mapping[str, Any] = parameter(
        (), METHODS, f"Try this instead of {' and '.join(SHORT_LIST)}. Repeatable.", "--method"
    )
    folds: int = parameter(10, whole(2), "Number of folds.")
    repeats: int = parameter(1, whole(1), "Times to repeat, with other folds.")
    scheduler: str | None = parameter(None, ANYTHING, "Run the folds on this Dask cluster.", "")
    to: str | None = parameter(
        None, FORMAT, "The format of the files that a run: program gets.", ""
    )

    def check_params(self) -> None:
        super().check_params()
        self._candidates(seed=0)
        as_classifier(self.classifier)

    def setting(self, name: str) -> Any:
        if name == "classifier" and isinstance(self.classifier, _Unset):
            return TEXT_CLASSIFIER if self.setting("text") else str(self.classifier)
        return super().setting(name)

    def resample(self, data: Dataset) -> Resampling:
        choice = super().resample(data)
        assert isinstance(choice, Choice)
        self.chosen_, self.evaluation_ = choice.chosen, choice.evaluation
        # The chosen method has warned already, in terms of its own options.
        first: dict[str, Message] = {}
        for warning in choice.warnings:
            first.setdefault(warning.code, warning)
        # No advice is an answer, and the percentage is only a limit.
        for code in "nothing_changed", "below_percentage":
            first.pop(code, None)
        return replace(choice, warnings=tuple(first.values()))

    def recalling(self, data: Dataset) -> Self:
        recalled = copy.copy(Grouping.recalling(self, data))
        if not text_names(self.text):
            methods = as_methods(self.methods) if self.methods else {}
            recalled.text = tuple(text_to_learn([data], methods, self.ignore))
        return recalled

    def _check_rows(self, data: Dataset) -> None:
        self.check_original(data, has_groups=self.group is not None)

    def _prepare_and_choose(self, data: Dataset) -> Resampling:
        self._given = data
        self._groups = None if self.group is None else self.codes([data])
        if self.group is not None:
            self.ignore = [*self.ignore, self.group]
        elif not self.no_group:  # stop at a repeated id, which a sample of the rows might hide
            self.check_groups(data, self.duplicates([data], text_names(self.text), self.ignore))
        # All is settled, and the methods that are tried must not ask again.
        schema = replace(data.schema, unmerged="", oversampled=False, roles=NO_ROLES)
        data = data.with_parts(schema=schema)
        return super()._prepare_and_choose(data)

    def _choose(self, data: Dataset) -> Resampling:
        seed = self.random_state
        seed = seed if isinstance(seed, int) else int(self._generator().integers(2**31))
        candidates, sample = self._candidates(seed), self._sample(data, seed)
        evaluation = evaluate(
            sample,
            methods=candidates,
            classifiers=[self.setting("classifier")],
            text=self.text,
            metrics=[self.metric],
            group=self.group,
            no_group=self.group is None,  # all rows were checked already, and not only these
            group_duplicates=self.group_duplicates,
            folds=self.folds,
            repeats=self.repeats,
            scale=self.scale,
            search=self.search,
            random_state=seed,
            n_jobs=self.n_jobs,
            scheduler=self.scheduler,
            to=self.to,
        )
        (verdict,) = evaluation.verdicts
        warnings = [note for note in evaluation.notes if note.code == "method_failed"]
        if verdict.method is None:
            method, resampling = (), Resampling.unchanged(data)
        else:
            best = candidates[verdict.method]
            method, resampling = best.steps, best.resample(data)
        parts = {name: getattr(resampling, name) for name in Resampling.__dataclass_fields__}
        parts["warnings"] = (*warnings, *resampling.warnings)
        tried = {name: candidate.steps for name, candidate in candidates.items() if candidate}
        return Choice(
            **parts, method=method, tried=tried, evaluation=evaluation, judged_rows=len(sample)
        )

    def _candidates(self, seed: int) -> dict[str, Any]:
        percentage = str(self.percentage).removesuffix(".0")
        text = text_names(self.text)
        short_list = TEXT_SHORT_LIST if text else SHORT_LIST
        given = self.methods or [f"{name}:percentage={percentage}" for name in short_list]
        settings = {"scale": self.scale, "search": self.search, "percentage": self.percentage}
        return {
            name: WithinBudget(steps=steps, percentage=self.percentage, seed=seed, text=text)
            if steps
            else None
            for name, steps in as_methods(given, random_state=seed, text=text, **settings).items()
        }

    def _sample(self, data: Dataset, seed: int) -> Dataset:
        """Whole groups, with a fair share of every label."""
        rows, groups = np.arange(len(data)), self._groups
        if len(rows) > MOST_ROWS:
            sizes, rng = [MOST_ROWS, len(rows) - MOST_ROWS], np.random.default_rng(seed)
            inside = stratify(data.labels, sizes, rng, groups) == 0
            if groups is None or len(np.unique(groups[inside])) >= self.folds:
                rows = rows[inside]
        sample = data.take(rows)
        if groups is not None:
            column = data.column_of(str(self.group))
            # So its values are looked for among the texts.
            assert data.kinds[column] == Kind.PASSTHROUGH
            sample = sample.with_parts(texts={**sample.texts, column: groups[rows].astype(object)})
        sample.part_of = self._given, rows
        return sample


@dataclass(kw_only=True, eq=False)
class WithinBudget(Resampler):
    """A method that fails if it adds too many rows, and so cannot be chosen."""

    _needs_features = True

    steps: Method
    percentage: float
    seed: int
    text: list[str]

    def resample(self, data: Dataset) -> Resampling:
        resampling = traced(self.steps, with_corpus(data, self.text), self.seed % 2**32)
        if self.text:  # then every row is one of the input's, whose X has no numbers of texts
            resampling = replace(resampling, data=data, interpolator=None)
        if len(resampling) > len(data) + budget(self.percentage, len(data)):
            template = "it adds {share:.0%} more rows; allow that with {--percentage}"
            raise data.error(
                Message("over_budget", template, share=len(resampling) / len(data) - 1)
            )
        return resampling
