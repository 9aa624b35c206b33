"""What all resamplers share: their common parameters and their two ways in."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from mlbalance import containers, migrations
from mlbalance.containers import oversampled
from mlbalance.core.arrays import Ints, Texts
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import DataError, Message, ParameterError, warn
from mlbalance.core.parallel import limit_cores
from mlbalance.core.parameters import (
    FEATURE_GROUPS,
    FEATURES,
    JOBS,
    SCALE,
    SEED,
    Configurable,
    Seed,
    document_parameters,
    either_y,
    generator,
    parameter,
    whole,
)
from mlbalance.core.schema import Kind
from mlbalance.data.dataset import Dataset, with_cells_of
from mlbalance.data.resampling import Provenance, Resampling
from mlbalance.data.text import (
    TEXT_COLUMNS,
    columns_holding,
    columns_with_a_role,
    recorded_text,
    text_names,
    with_corpus,
)
from mlbalance.neighbors import SEARCH, SEARCHES, Search
from mlbalance.neighbors.coordinates import metric_and_rows
from mlbalance.resamplers.shared.one_hot import OneHot
from mlbalance.resamplers.warnings import result_notes, result_warnings

Method = TypeVar("Method", bound=Configurable)

MOST_ROWS = 2**31 - 1  # rows are numbered in 32 bits
_INTERNAL = {"resample", "recalling", "parameters", "setting", "settings", "check_params"}


def documented(method: type[Method]) -> type[Method]:
    """Put the declared parameters into the class's docstring, above its Examples."""
    method.__doc__ = document_parameters(method.__doc__, method.parameters())
    return method


def neighbor_count(default: int) -> Any:
    return parameter(default, whole(1), "Number of nearest neighbours.", "-k")


@dataclass(kw_only=True, eq=False)
class Resampler(Configurable):
    """A method is a subclass with a `_choose`. Its docstring opens its command's help."""

    _effect: ClassVar[str]  # adds, removes or splits
    _example: ClassVar[str] = ""  # options for the example in the help
    _needs_features: ClassVar[bool] = False
    _needs_complete_rows: ClassVar[bool] = True
    _is_fitted = False

    def resample(self, data: Dataset) -> Resampling:
        """Decide which rows stay and which are made, without building any.

        The command line, `evaluate` and `fit_resample` all come through here.
        """
        checked = self._checked().recalling(data)
        if not data.labels.counts.any():
            raise data.error("no row has any label, so there is nothing to balance")
        checked._check_rows(data)
        resampling = checked._prepare_and_choose(data)
        if not len(resampling):
            raise data.error("this would remove every row; choose milder options or another method")
        flags = {parameter.flag for parameter in self.parameters()}
        return replace(
            resampling,
            warnings=(*resampling.warnings, *result_warnings(resampling, flags)),
            facts=(*resampling.facts, *result_notes(resampling, flags)),
        )

    def recalling(self, data: Dataset) -> Self:
        """With what the file's record says, for the parameters that were not given."""
        return self

    def fit_resample(self, X: Any, Y: Any = None, *, y: Any = None) -> tuple[Any, Any]:
        """Return the resampled X and Y: kept rows in their order, then new rows.

        Each comes back as the kind of array, sparse matrix, DataFrame or list that it was. A
        method that needs no features takes None for X. A Dataset may be given alone, and then
        its nominal and integer features and its label hierarchy are respected.
        """
        data, X, Y = self._take_in(X, either_y(Y, y))
        resampling = self._resample_for_caller(data)
        has_made_rows = resampling.added or data.schema.oversampled or oversampled.is_output(X)
        X, Y = resampling.features_like(X), resampling.labels_like(Y)
        for container in (X, Y) if has_made_rows else ():
            oversampled.remember(container)
        return X, Y

    def resampled(self, data: Dataset) -> Dataset:
        """As `fit_resample`, but return a Dataset, which keeps the names, types and hierarchy."""
        if not isinstance(data, Dataset):
            raise ParameterError("give a Dataset, from mlbalance.read or Dataset(X, Y)")
        resampling = self._resample_for_caller(self._take_in(data, None)[0])
        has_made_rows = bool(resampling.added) or data.schema.oversampled
        new = resampling.dataset()
        new = new.with_parts(schema=replace(data.schema, oversampled=has_made_rows))
        if has_made_rows:
            oversampled.remember(new.X)
        return with_cells_of(data, new, resampling.origins)

    def _resample_for_caller(self, data: Dataset) -> Resampling:
        resampling = self.resample(data)
        warn(resampling.warnings, depth=2)
        self.provenance_: Provenance = resampling.provenance()
        self.sample_indices_: Ints = self.provenance_.source
        return resampling

    def fit(self, X: Any, Y: Any = None, *, y: Any = None) -> Self:
        """Check the parameters and the data. As in imbalanced-learn, nothing is learned."""
        self.check_params()
        self._take_in(X, either_y(Y, y))
        return self

    def get_feature_names_out(self, input_features: Any = None) -> Texts:
        """The columns stay as they are, so these are the input's names, as in imbalanced-learn."""
        from sklearn.base import OneToOneFeatureMixin

        return np.asarray(OneToOneFeatureMixin.get_feature_names_out(self, input_features))

    def __dir__(self) -> list[str]:
        """Tab completion offers only what is for users."""
        return [name for name in super().__dir__() if name not in _INTERNAL]

    def __sklearn_is_fitted__(self) -> bool:
        return self._is_fitted

    __setstate__ = migrations.restore_resampler

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        return Tags(
            estimator_type="sampler",
            target_tags=TargetTags(required=True, multi_output=True, single_output=False),
            input_tags=InputTags(sparse=True, allow_nan=True),
        )

    def _take_in(self, X: Any, Y: Any) -> tuple[Dataset, Any, Any]:
        """The data, and the containers whose kinds the result takes."""
        if isinstance(X, Dataset) and Y is None:
            data, (X, Y) = X, X.given or (X.X, X.Y)
        else:
            data = Dataset(X if self._needs_features else None, Y)
        if X is None and self._needs_features:
            raise DataError("this method measures distances, so it needs the features X")
        if X is not None:
            containers.check_length(X, len(data))
        containers.note_input(self, X)
        self._is_fitted = True
        return data, X, Y

    def _check_rows(self, data: Dataset) -> None:
        data.check_rows()

    def _prepare_and_choose(self, data: Dataset) -> Resampling:
        if self._needs_complete_rows and not len(data.complete):
            return Resampling.unchanged(data)
        return self._choose(data)

    def _choose(self, data: Dataset) -> Resampling:
        raise NotImplementedError


@dataclass(kw_only=True, eq=False)
class Randomized(Resampler):
    random_state: Seed = parameter(0, SEED, "Seed of the random draws.", "--seed", section="Run")

    def _generator(self) -> "np.random.Generator":
        return generator(self.random_state)


@dataclass(kw_only=True, eq=False)
class Deterministic(Resampler):
    """It takes a seed too, so that one loop serves every method."""

    random_state: Seed = parameter(
        None, SEED, "The seed has no effect: this method draws nothing.", "--seed", section="Run"
    )

    def setting(self, name: str) -> Any:
        return None if name == "random_state" else super().setting(name)

    def settings(self) -> dict[str, Any]:
        return {key: value for key, value in super().settings().items() if key != "seed"}


@dataclass(kw_only=True, eq=False)
class UsesFeatures(Resampler):
    _needs_features = True

    ignore: Sequence[str | int] = parameter(
        (),
        FEATURES,
        "Pass this feature through, and do not compare it. Repeatable.",
        section="Distance",
    )
    categorical_features: Sequence[Any] | None = parameter(
        None, FEATURE_GROUPS, "Treat these features as nominal.", flag=""
    )
    n_jobs: int | None = parameter(
        None, JOBS, "Use at most this many cores; None for all.", flag=""
    )

    def _prepare_and_choose(self, data: Dataset) -> Resampling:
        declared = [] if self.categorical_features is None else list(self.categorical_features)
        groups = [entry for entry in declared if np.ndim(entry)]
        data = data.treating([entry for entry in declared if not np.ndim(entry)], Kind.NOMINAL)
        data = data.treating([*self.ignore, *columns_with_a_role(data)], Kind.PASSTHROUGH)
        data.check_features()
        one_hot = OneHot(data, groups)
        with limit_cores(self.n_jobs):
            return one_hot.expanded(super()._prepare_and_choose(one_hot.collapsed()))


@dataclass(kw_only=True, eq=False)
class UsesNeighbors(UsesFeatures):
    scale: str = parameter(
        "range", SCALE, "Divide each numeric feature by its range, or not.", section="Distance"
    )
    search: str = parameter(
        "exact",
        SEARCH,
        "Find neighbours exactly, or faster on large dense data (needs faiss).",
        section="Distance",
    )

    def check_params(self) -> None:
        super().check_params()
        SEARCHES[self.search].check_installed()

    def _prepare_and_choose(self, data: Dataset) -> Resampling:
        self._searches: list[Search] = []
        resampling = super()._prepare_and_choose(data)
        found = (fact for done in self._searches for fact in done.facts())
        return replace(resampling, facts=(*resampling.facts, *found))

    def _search(self, data: Dataset) -> Search:
        self._searches.append(SEARCHES[self.search](*metric_and_rows(data, data.X[:0], self.scale)))
        return self._searches[-1]


@dataclass(kw_only=True, eq=False)
class ComparesText(UsesNeighbors):
    """For a method that only keeps or drops rows. A new row could not be given a text."""

    text: str | Sequence[str] = parameter(
        (),
        TEXT_COLUMNS,
        "Compare rows by the text in this column too. Repeatable.",
        section="Distance",
    )

    def setting(self, name: str) -> Any:
        return tuple(text_names(self.text)) if name == "text" else super().setting(name)

    def recalling(self, data: Dataset) -> Self:
        if text_names(self.text) or not (text := recorded_text(data, self.ignore)):
            return self
        return copy.copy(self).set_params(text=text)

    def _prepare_and_choose(self, data: Dataset) -> Resampling:
        self.ignore = [*self.ignore, *columns_holding(data, text_names(self.text))]
        return super()._prepare_and_choose(data)

    def _search(self, data: Dataset) -> Search:
        return super()._search(with_corpus(data, text_names(self.text)))


@dataclass(kw_only=True, eq=False)
class Oversampler(Randomized):
    _effect = "adds"

    max_rows: int = parameter(
        10_000_000, whole(1), "Refuse to make an output with more rows.", section="Run"
    )

    def _check_growth(self, data: Dataset, added: int) -> None:
        limit = min(self.max_rows, MOST_ROWS)
        if added and len(data) + added > limit:
            rows = f"{len(data) + added:,}" if added < 10**18 else "over 10^18"
            template = (
                "the plan comes to {rows} rows, over the limit of {limit:,}; "
                "add fewer with {--percentage}"
            ) + (", or lift the limit with {--max-rows}" if len(data) + added <= MOST_ROWS else "")
            raise data.error(Message("too_many_rows", template, rows=rows, limit=limit))


@dataclass(kw_only=True, eq=False)
class Undersampler(Resampler):
    _effect = "removes"

    min_rows: int = parameter(
        1, whole(0), "Leave each label at least N rows; 0 is the method as published."
    )

    def _prepare_and_choose(self, data: Dataset) -> Resampling:
        resampling = super()._prepare_and_choose(data)
        if not len(spared := _rows_to_spare(data.labels, resampling.kept, self.min_rows)):
            return resampling
        template = "Kept {rows:,} of the rows that the method would remove, for {--min-rows}."
        fact = Message("spared", template, rows=len(spared))
        kept = np.union1d(resampling.kept, spared)
        return replace(resampling, kept=kept, facts=(*resampling.facts, fact))


def _rows_to_spare(labels: LabelMatrix, kept: Ints, least: int) -> Ints:
    """The rarest label takes back rows first: those that serve the most labels in need."""
    lacking = np.minimum(labels.counts, min(least, len(labels))) - labels[kept].counts
    is_removed = np.ones(len(labels), bool)
    is_removed[kept] = False
    spared = []
    for label in np.argsort(labels.counts, kind="stable").tolist():
        if lacking[label] > 0:
            rows = labels.rows_with(label)
            rows = rows[is_removed[rows]]
            cells = labels[rows]
            served = np.bincount(cells.row, lacking[cells.label] > 0)
            rows = rows[np.argsort(-served, kind="stable")[: lacking[label]]]
            is_removed[rows] = False
            np.subtract.at(lacking, labels[rows].label, 1)
            spared += rows.tolist()
    return np.array(spared, np.int64)


def makes_features(method: type) -> bool:
    return issubclass(method, UsesFeatures) and issubclass(method, Oversampler)


def cannot_make_text(name: str) -> ParameterError:
    template = (
        "{name} makes new feature values, and cannot make a text; with {--text}, repeat rows with "
        "mlros or lpros, or tune thresholds. To use {name}, bring the text as an embedding column"
    )
    return ParameterError(Message("makes_features", template, name=name))
