"""One method on one fold. Resampling, scaling and tuning see only the training rows."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from threadpoolctl import threadpool_limits

from mlbalance.core.arrays import Floats, Matrix
from mlbalance.core.messages import DataError, MLBalanceWarning
from mlbalance.core.parallel import limit_cores
from mlbalance.data.dataset import Dataset
from mlbalance.evaluation import baselines
from mlbalance.evaluation.baselines import BLIND, INNER_FOLDS, THRESHOLDS, WEIGHTS
from mlbalance.evaluation.classifiers import Classifier, Task
from mlbalance.evaluation.external.fold_files import FoldFiles
from mlbalance.evaluation.inputs import EvaluationSet, held_out_rows
from mlbalance.evaluation.methods import Method, apply
from mlbalance.evaluation.outcomes import HeldOut, Outcome, Outcomes, Training
from mlbalance.grouping.partitions import numbered
from mlbalance.neighbors.deep import using
from mlbalance.scoring.metrics import (
    OF_CHOICES,
    Choices,
    Curves,
    Ranking,
    TallyFunctions,
    Truth,
    scorers_of,
)
from mlbalance.scoring.predictions import Prediction

NO_WEIGHTS = "this classifier has no class weights"


@dataclass(frozen=True, eq=False)
class Setup:
    """What is the same for every fold and method."""

    classifiers: Mapping[str, Classifier]
    scale: str
    search: str
    seed: int
    baselines: bool
    bootstrap: bool

    @property
    def programs(self) -> list[str]:
        return [name for name, model in self.classifiers.items() if model.command]

    @property
    def trains(self) -> bool:
        """Whether any classifier learns here, from the features as we prepare them."""
        return len(self.programs) < len(self.classifiers)

    def task(self, train: Dataset, test_features: Matrix, files: FoldFiles | None) -> Task:
        return Task(train, test_features, self.scale, self.seed % 2**32, self.search, files)


def run_fold(rows: EvaluationSet, fold: int, name: str, method: Method, setup: Setup) -> Outcomes:
    """The baselines run with no resampling, whose task and models they share."""
    # One thread, so that sums run in the same order for any number of jobs.
    with limit_cores(1), threadpool_limits(1), using(rows.neighbors), warnings.catch_warnings():
        # The base learners run with fixed settings, so their advice on tuning is of no use.
        warnings.filterwarnings("ignore", module="sklearn")
        warnings.simplefilter("ignore", MLBalanceWarning)  # which every fold would repeat
        try:
            work = _Fold(rows, fold, name, method, setup)
        except DataError as error:
            if not method:
                raise
            return {(classifier, name): error.args[0] for classifier in setup.classifiers}
        return work.resampled(name) if method else work.plain(name)


class _Fold:
    def __init__(
        self, rows: EvaluationSet, fold: int, name: str, method: Method, setup: Setup
    ) -> None:
        test, seed = rows.tests[fold], setup.seed % 2**32
        train = np.delete(np.arange(len(rows.data)), test)
        truth = Truth(rows.data.labels, rows.data.unknown, rows.minority)
        self.setup, self.truth, self.train_truth = setup, truth[test], truth[train]
        self.train, self.facts = apply(method, rows.data.take(train), seed)
        self.growth = len(self.train) / len(train)
        groups = np.arange(len(rows.data)) if rows.groups is None else rows.groups
        self.train_groups = numbered(groups[train])
        self.held_out = HeldOut(self.truth, numbered(groups[test]), setup.seed, setup.bootstrap)
        place = f"fold {fold + 1} of {len(rows.tests)}, method {name}"
        files = None
        if rows.files:
            files = FoldFiles(rows.files, place, rows.data, groups, train, test, method, seed)
        self.task = setup.task(self.train, rows.data.X[test], files)

    def resampled(self, name: str) -> Outcomes:
        found: Outcomes = {}
        for key, classifier in self.setup.classifiers.items():
            try:
                found[key, name] = self._outcome_of(classifier.predict(self.task))
            except DataError as error:
                found[key, name] = error.args[0]
        return found

    def plain(self, name: str) -> Outcomes:
        found: Outcomes = {}
        blind = self._scored(baselines.blind(self.train_truth, self.truth))
        for key, classifier in self.setup.classifiers.items():
            prediction = classifier.predict(self.task)
            scorers = scorers_of(self.truth, prediction)
            signal = Ranking(self.truth, prediction).agreement_by_row()
            found[key, name], found[key, BLIND] = self._scored(scorers, signal), blind
            if not self.setup.baselines:
                continue
            if isinstance(threshold := self._tuned_thresholds[key], str):
                found[key, THRESHOLDS] = threshold
            else:
                tuned = Choices(self.truth, prediction.thresholded(threshold))
                found[key, THRESHOLDS] = self._scored(scorers | {OF_CHOICES: tuned.tally})
            try:
                weighted = classifier.predict_balanced(self.task)
                found[key, WEIGHTS] = self._outcome_of(weighted) if weighted else NO_WEIGHTS
            except DataError as error:
                found[key, WEIGHTS] = error.args[0]
        return found

    @cached_property
    def _tuned_thresholds(self) -> dict[str, Floats | str]:
        train, truth = self.train, self.train_truth
        groups, classifiers = self.train_groups, self.setup.classifiers
        if groups.max() + 1 < INNER_FOLDS:
            return dict.fromkeys(classifiers, "the training rows are too few for inner folds")
        curves: dict[str, list[Curves]] = {key: [] for key in classifiers}
        failed: dict[str, str] = {}
        if groups.max() + 1 == len(train):  # else a row that is left out leaves its group in
            for key, classifier in classifiers.items():
                if left_out := classifier.predict_left_out(self.task):
                    curves[key].append(Ranking(truth, left_out).curves(np.ones(len(train))))
        others = {key: classifiers[key] for key in classifiers if not curves[key]}
        inner_folds = held_out_rows(train.labels, INNER_FOLDS, 1, self.setup.seed, groups)
        for number, held in enumerate(inner_folds if others else (), 1):
            rest = train.take(np.delete(np.arange(len(train)), held))
            files = self.task.files and self.task.files.inner(number, held)
            task = self.setup.task(rest, train.X[held], files)
            for key, classifier in others.items():
                try:
                    ranking = Ranking(truth[held], classifier.predict(task))
                    curves[key].append(ranking.curves(np.ones(len(held))))
                except DataError as error:
                    failed[key] = error.args[0]
        return {
            key: failed.get(key) or baselines.tuned_thresholds(curves[key]) for key in classifiers
        }

    def _outcome_of(self, prediction: Prediction) -> Outcome:
        return self._scored(scorers_of(self.truth, prediction))

    def _scored(self, scorers: TallyFunctions, signal: Floats | None = None) -> Outcome:
        return self.held_out.outcome(scorers, self._training(), signal)

    def _training(self) -> Training:
        facts = [*self.facts, *self.task.search_facts()]
        recall = min((fact.values["recall"] for fact in facts if fact.code == "search"), default=1)
        return Training(self.growth, self.train.measures.mean_ir, recall)
