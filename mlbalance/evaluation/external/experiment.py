"""Reads back the folders that `split` wrote, with the scores that the user has saved in them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from mlbalance.core.arrays import Ints
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import (
    DataError,
    Message,
    ParameterError,
    counted,
    data_error,
    listed,
    quoted,
)
from mlbalance.core.progress import track
from mlbalance.data.dataset import Dataset
from mlbalance.evaluation import baselines
from mlbalance.evaluation.baselines import BASELINES, BLIND, NONE
from mlbalance.evaluation.comparison import MethodOutcomes
from mlbalance.evaluation.conclusions import Design, conclusions, sharper_test
from mlbalance.evaluation.external.saved_scores import prediction_in
from mlbalance.evaluation.findings import Evaluation
from mlbalance.evaluation.notes import failed_methods
from mlbalance.evaluation.outcomes import HeldOut, Training
from mlbalance.formats.data_file import DataFile
from mlbalance.grouping.partitions import numbered
from mlbalance.scoring.groups import TruthGroups
from mlbalance.scoring.metrics import Ranking, Truth, scorers_of
from mlbalance.splitting.folder import INDEX, Entry, read_index, saved_at

CLASSIFIER = "saved scores"
MOST_LISTED = 20
LEFT_OUT = Message(
    "baselines_left_out",
    "The baselines thresholds and weights are left out, as they need more training, and may do "
    "as well as any resampler. With {--classifier} run:COMMAND, evaluate tunes thresholds too.",
)

Read = Callable[[str, bool], DataFile]  # takes a path, and whether the features are needed


@dataclass(frozen=True, eq=False)
class Experiment:
    name: str  # the folder, as it was typed
    folds: list[dict[str, Entry]]  # each by method

    @classmethod
    def at(cls, folder: str, methods: Sequence[str]) -> "Experiment":
        """With these of its methods, or else all."""
        index, entries = Path(folder, INDEX), read_index(Path(folder))
        if not entries:
            raise data_error(
                folder,
                f"this folder has no {INDEX} of an experiment; give a data file, or a folder that "
                "split wrote with --method or --repeats",
            )
        chosen = [e for e in entries if not methods or e.method in (NONE, *methods)]
        in_order = sorted(chosen, key=lambda entry: (entry.repeat, entry.fold))
        by_fold = groupby(in_order, lambda entry: (entry.repeat, entry.fold))
        folds = [{entry.method: entry for entry in of_fold} for _, of_fold in by_fold]
        is_whole = sum(map(len, folds)) == len(chosen) and all(
            NONE in fold and fold.keys() == folds[0].keys() - set(BASELINES) for fold in folds
        )
        if not (folds and is_whole):
            fault = f"every fold must have the same methods once each, {NONE} among them"
            raise data_error(index, f"{fault}; restore the file, or split again")
        return cls(folder, folds)

    @property
    def methods(self) -> list[str]:
        return list(self.folds[0])

    @property
    def repeats(self) -> int:
        return len({fold[NONE].repeat for fold in self.folds})

    @property
    def folds_in_repeat(self) -> int:
        return sum(fold[NONE].repeat == self.folds[0][NONE].repeat for fold in self.folds)

    def path(self, name: str) -> Path:
        return Path(self.name, name)

    def files(self) -> Iterator[Path]:
        yield self.path(INDEX)
        for entry in (entry for fold in self.folds for entry in fold.values()):
            yield from (self.path(entry.train), self.path(entry.test))
            yield from filter(None, [saved_at(self.path(entry.scores))])

    def missing_scores(self) -> Iterator[str]:
        paths = (self.path(entry.scores) for fold in self.folds for entry in fold.values())
        return (str(path) for path in paths if saved_at(path) is None)


def experiments_at(folders: Sequence[str], methods: Sequence[str]) -> list[Experiment]:
    experiments = [Experiment.at(folder, methods) for folder in dict.fromkeys(folders)]
    indexed = {method for each in experiments for method in each.methods}
    if unknown := [method for method in methods if method not in indexed]:
        raise ParameterError(
            f"no {INDEX} lists the method {listed(unknown)}; type it as it is there"
        )
    if missing := [path for each in experiments for path in each.missing_scores()]:
        rest = f" and {len(missing) - MOST_LISTED:,} more" * (len(missing) > MOST_LISTED)
        raise DataError(
            f"the scores of {counted(len(missing), 'training file')} are missing: "
            f"{', '.join(missing[:MOST_LISTED])}{rest}; train on each, and save the scores of its "
            "fold's test file under that name"
        )
    return experiments


class SavedFolds:
    """An experiment's test files, and the labels of its training files with no resampling."""

    def __init__(self, experiment: Experiment, read: Read, scores_encoding: str | None) -> None:
        self.experiment, self._read, self._encoding = experiment, read, scores_encoding
        plain = [fold[NONE] for fold in experiment.folds]
        first = self.first_file = read(str(experiment.path(plain[0].train)), False)
        self.trains = [_labels_alone(first.data), *(self._labels_in(e.train) for e in plain[1:])]
        self.tests = [read(str(experiment.path(entry.test)), True).data for entry in plain]
        self.names = _label_names(self.trains, self.tests)
        train, test = (
            data.with_label_names(self.names) for data in (self.trains[0], self.tests[0])
        )
        labels = LabelMatrix.stack([train.labels, test.labels])
        self.whole = Dataset.of(np.empty((len(labels), 0)), labels, train.schema)  # labels alone

    def score(
        self, of_method: Mapping[str, MethodOutcomes], groups: TruthGroups, seed: int
    ) -> Design:
        """Add each fold's outcomes to the series."""
        experiment, units = self.experiment, list[Ints]()
        folds = zip(experiment.folds, self.trains, self.tests, strict=True)
        for fold, train, test in track(folds, "Scoring", len(self.tests)):
            together = groups.likely_units(test).groups
            together = np.arange(len(test)) if together is None else numbered(together)
            units.append(sum(map(len, units)) + together)
            truth = self._truth(test)
            held_out = HeldOut(truth, together, seed, bootstrap=len(self.tests) == 1)
            for method, entry in fold.items():
                # A method may have removed the last row of a tag, which then has no scores.
                may_lack_tags = method != NONE and train.schema.has_tags
                learnt = self._labels_in(entry.train) if may_lack_tags else train
                scores = saved_at(experiment.path(entry.scores))
                assert scores is not None
                prediction = prediction_in(
                    scores, learnt, test, together, self.names, self._encoding
                )
                training = Training(entry.rows / len(train), entry.mean_ir or np.nan)
                signal = Ranking(truth, prediction).agreement_by_row() if method == NONE else None
                scorers = scorers_of(truth, prediction)
                of_method[method].add(held_out.outcome(scorers, training, signal))
            blind = baselines.blind(self._truth(train), truth)
            of_method[BLIND].add(held_out.outcome(blind, Training(1, train.measures.mean_ir)))
        for series in of_method.values():
            series.close(self.names)
        ratio = sum(map(len, self.tests)) / sum(map(len, self.trains))
        return Design(
            experiment.name,
            test_per_train=ratio if len(self.tests) > 1 else None,
            # The files do not say which rows of a later repeat are those of the first.
            units=np.concatenate(units[: experiment.folds_in_repeat]),
            sharper_test=sharper_test(
                experiment.folds_in_repeat, experiment.repeats, "Split again"
            ),
        )

    def _labels_in(self, name: str) -> Dataset:
        return _labels_alone(self._read(str(self.experiment.path(name)), False).data)

    def _truth(self, data: Dataset) -> Truth:
        data = data.with_label_names(self.names)
        return Truth(data.labels, data.unknown, self.whole.measures.minority)


def evaluate_saved(
    sets: Sequence[SavedFolds], groups: TruthGroups, metric: str, seed: int, with_baselines: bool
) -> Evaluation:
    """Of the baselines, only the blind predictor needs no training."""
    methods = list(dict.fromkeys(method for each in sets for method in each.experiment.methods))
    series, designs = {}, {}
    for folds in sets:
        experiment = folds.experiment
        of_method = series[experiment.name, CLASSIFIER] = {
            m: MethodOutcomes() for m in (*methods, BLIND)
        }
        for method in set(methods) - set(experiment.methods):
            of_method[method].add(f"{experiment.path(INDEX)} does not list it")
        design = folds.score(of_method, groups, seed)
        designs[experiment.name] = design._replace(caveats=[LEFT_OUT] * with_baselines)
    evaluation = conclusions(series, designs, methods, [BLIND] * with_baselines, metric)
    evaluation.notes = list(failed_methods(evaluation))
    return evaluation


def _labels_alone(data: Dataset) -> Dataset:
    """All folds' training rows together may not fit in memory."""
    return data.with_parts(X=data.X[:, :0].copy(), texts={})


def _label_names(trains: list[Dataset], tests: list[Dataset]) -> list[str]:
    """Without a record, a file of tags names only the labels that its own rows have."""
    names = list(dict.fromkeys(name for data in [*trains, *tests] for name in data.label_names))
    for data in [*trains, *tests]:
        if not data.schema.has_tags and (lacking := sorted(set(names) - set(data.label_names))):
            fault = f"it lacks the label {quoted(lacking[0])}, which other files of its folder have"
            raise data.error(f"{fault}; restore it, or split again")
    return names
