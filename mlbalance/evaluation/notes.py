"""What to know before trusting an evaluation: its warnings, and what was done to the data."""

from collections.abc import Iterator, Mapping
from pathlib import PurePath

import numpy as np

from mlbalance.core.arrays import Bools, column_bounds, stored_values, take_columns
from mlbalance.core.messages import Message, counted, listed, quoted
from mlbalance.core.schema import Kind
from mlbalance.data.dataset import Dataset
from mlbalance.data.text import columns_holding, likely_texts
from mlbalance.evaluation.baselines import INNER_FOLDS
from mlbalance.evaluation.findings import Evaluation
from mlbalance.evaluation.fold import NO_WEIGHTS, Setup
from mlbalance.evaluation.inputs import EvaluationSet

UNEVEN = 2  # the largest fold over the smallest


def coming_runs(sets: Mapping[str, EvaluationSet], methods: int, setup: Setup) -> Message:
    """A program may take an hour for each run."""
    folds, inner = sum(len(rows.tests) for rows in sets.values()), INNER_FOLDS * setup.baselines
    template = "{programs} will run {runs}: once for each method in {folds}"
    if inner:
        template += (
            ", and {inner} more times there to tune thresholds, which {--no-baselines} saves"
        )
    return Message(
        "runs",
        template,
        programs=setup.programs[0] if len(setup.programs) == 1 else "each program",
        runs=counted(folds * (methods + inner), "time"),
        folds=counted(folds, "fold"),
        inner=inner,
    )


def preparation(rows: EvaluationSet, scale: str, only_programs: bool) -> Iterator[Message]:
    """These are facts and no warnings, so they do not fail --strict."""
    if only_programs:  # which get the cells as they are
        yield from _of_rows(rows)
    else:
        yield from [*_of_columns(rows.data), *_of_rows(rows), *_of_values(rows.data, scale)]


def _of_columns(data: Dataset) -> Iterator[Message]:
    read = data.schema.corpus.names if data.schema.corpus else []
    if read:
        yield Message("text_used", "Compared by character n-grams: {names}.", names=listed(read))
    passed, with_text = _columns(data, data.kinds == Kind.PASSTHROUGH), columns_holding(data, read)
    if unused := [name for name in passed if name not in with_text]:
        yield Message("columns_ignored", "Ignored: {names}.", names=listed(unused))


def _of_rows(rows: EvaluationSet) -> Iterator[Message]:
    if rows.duplicates:
        template = "Kept in one fold with the rows that they repeat: {rows}."
        yield Message("duplicates_grouped", template, rows=counted(rows.duplicates, "duplicate"))
    if rows.leaked:
        template = "Left out as leaked from training: {leaked:,} of the {rows:,} test rows."
        yield Message(
            "leaked_rows", template, leaked=rows.leaked, rows=rows.leaked + len(rows.tests[0])
        )
    sizes = [len(test) for test in rows.tests]
    if rows.groups is not None and max(sizes) > UNEVEN * min(sizes):
        template = (
            "Uneven folds: the groups leave from {least:,} to {most:,} rows in one. The tests "
            "weigh all folds alike."
        )
        yield Message("uneven_folds", template, least=min(sizes), most=max(sizes))


def _of_values(data: Dataset, scale: str) -> Iterator[Message]:
    if cells := int(data.unknown.sizes.sum()):
        template = "Unknown: {cells} of labels. None is scored, and the classifier takes them as 0."
        yield Message("unknown_cells", template, cells=counted(cells, "cell"))
    is_number = np.isin(data.kinds, (Kind.NUMERIC, Kind.INTEGER))
    low, high = column_bounds(data.X)
    if scale == "range" and (scaled := _columns(data, is_number & ~np.isin(high - low, (0, 1)))):
        template = (
            "Rescaled: {columns} of numbers, each to a range of 1. Do the same for your own model, "
            "or its scores may differ much; {--scale:none} shows them unscaled."
        )
        yield Message("features_rescaled", template, columns=counted(len(scaled), "column"))
    compared = take_columns(data.X, np.flatnonzero(data.kinds != Kind.PASSTHROUGH))
    if gaps := int(np.isnan(stored_values(compared)).sum()):
        template = "Filled in: {values}, a number by its mean and a category by one of its own."
        yield Message("values_filled", template, values=counted(gaps, "missing value"))


def unread_text(data: Dataset, but: list[str]) -> Iterator[Message]:
    """A caveat to the verdict, which may be another once the text is read."""
    if names := [name for name in likely_texts(data) if name not in but]:
        template = "All this ignores the text in {names}; to use it, add {--text} {name}."
        yield Message("text_ignored", template, names=listed(names), name=quoted(names[0]))


def _columns(data: Dataset, marked: Bools) -> list[str]:
    """An embedding counts as one."""
    name_of = {feature: name for name, features in data.schema.embeddings for feature in features}
    features = np.flatnonzero(marked).tolist()
    return list(dict.fromkeys(name_of.get(index, data.feature_names[index]) for index in features))


def warnings_of(evaluation: Evaluation, sets: Mapping[str, EvaluationSet]) -> Iterator[Message]:
    yield from _train_and_test(list(sets))
    yield from failed_methods(evaluation)


def failed_methods(evaluation: Evaluation) -> Iterator[Message]:
    template = "{method} could not run: {error}"
    yield from dict.fromkeys(
        Message("method_failed", template, method=result.method, error=result.error)
        for result in [*evaluation, *evaluation.baselines]
        if result.error and result.error != NO_WEIGHTS
    )


def _train_and_test(names: list[str]) -> Iterator[Message]:
    by_file = {PurePath(name).name.lower(): name for name in names}
    for file, train in by_file.items():
        if "train" in file and (test := by_file.get("test".join(file.rsplit("train", 1)))):
            yield Message(
                "train_and_test",
                "{train} and {test} were each cross-validated as a set of its own; "
                "to train on the first and test on the second, give the second as {--test}",
                train=train,
                test=test,
            )
