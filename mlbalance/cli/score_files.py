"""What `thresholds`, `score` and `predict` read: the truth, a model's scores, and thresholds."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from mlbalance.cli.options import option
from mlbalance.cli.run import Run
from mlbalance.core.arrays import Ints
from mlbalance.core.dataset import Dataset
from mlbalance.core.messages import (
    Message,
    counted,
    listed,
    located,
    quoted,
)
from mlbalance.core.schema import Kind
from mlbalance.core.scores import Scores
from mlbalance.formats.files import STREAM, display_name, open_bytes
from mlbalance.formats.options import ReadOptions
from mlbalance.scoring.matching import Match, identifies_rows, rows_by_id, share_ids
from mlbalance.scoring.scored import Scored, match_truth
from mlbalance.scoring.thresholds import Thresholds, from_json

# What pandas calls the row numbers that it saves. They say nothing of which row is which.
_ROW_NUMBERS = re.compile(r"Unnamed: .*|__index_level_.*|index|\d+")

id_option = option(
    "--id", "id_column", section="Input", metavar="COLUMN", help="Match the rows by this column."
)
thresholds_option = option(
    "--thresholds",
    "thresholds_file",
    metavar="FILE.json",
    help="From `mlbalance thresholds` (default: 0.5, or 0 for logits).",
)


class Inputs(NamedTuple):
    scored: Scored
    notes: list[str]  # how the two files were understood
    warnings: list[Message]


def read_thresholds(path: str | None) -> Thresholds | None:
    if path is None:
        return None
    with open_bytes(path) as file:
        return from_json(file.read(), display_name(path))


def read_scored(
    run: Run,
    truth_path: str,
    path: str,
    id_column: str | None,
    thresholds: Thresholds | None = None,
) -> Inputs:
    """The options for labels and input describe the truth. Scores need none."""
    truth_file = run.read(truth_path, only_features=None if truth_path == STREAM else ())
    model_labels = thresholds.label_names if thresholds else None
    names = [*truth_file.data.label_names, *(model_labels or [])]
    file = run.read_scores(path, ReadOptions(), names)
    ids = [id_column] if id_column else _shared_ids(truth_file.data, file.data)
    if ids and truth_file.reread:  # its features were left on disk
        truth_file = run.read(truth_path, only_features=ids)
    truth = truth_file.data
    are_tags = Kind.NOMINAL in truth_file.tag_types.values() or truth_file.format == "libsvm"
    candidates = [_without(scores, file.data, id_column) for scores in file.candidates]
    match = match_truth(truth, candidates, are_tags, model_labels)
    warnings = [*truth_file.warnings, *file.warnings, *match.warnings()]

    order: Ints | None = None
    if id_column:
        order = rows_by_id(truth, file.data, id_column)
    scored = Scored.of(truth, match)
    if not id_column and (id_column := next(_identifying(ids, truth), None)):
        if share_ids(truth, file.data, id_column):
            order = rows_by_id(truth, file.data, id_column)
        else:
            warnings.append(_ids_differ(file.data, truth, id_column))
    if order is not None and (order[1:] < order[:-1]).any():
        scored = replace(scored, scores=scored.scores[order])

    rows = "by position" if order is None else f"by {quoted(str(id_column))}"
    notes = [
        f"{truth.origin}: {counted(len(truth), 'row')} and "
        f"{counted(truth.labels.width, 'label')} (from {truth_file.label_source})",
        f"{file.data.origin}: labels matched {match.described()}; rows matched {rows}",
        *_other_labels(truth, match),
    ]
    return Inputs(scored, notes, warnings)


def _without(scores: Scores, data: Dataset, id_column: str | None) -> Scores:
    if scores.source or id_column not in data.feature_names:
        return scores
    column = data.feature_names.index(id_column)
    return replace(scores, likely=[other for other in scores.columns if other != column])


def _shared_ids(truth: Dataset, scores: Dataset) -> list[str]:
    """Columns of both files that are passed through, as ids and texts are, or named as an id."""
    from mlbalance.columns.inference import ID_NAME

    kind_of = dict(zip(truth.feature_names, truth.kinds.tolist(), strict=True))
    shared = [
        name
        for name in scores.feature_names
        if name in kind_of and not _ROW_NUMBERS.fullmatch(name)
    ]
    named = [name for name in shared if ID_NAME.search(name)]
    return named + [
        name for name in shared if kind_of[name] == Kind.PASSTHROUGH and name not in named
    ]


def _identifying(names: list[str], truth: Dataset) -> Iterator[str]:
    return (name for name in names if identifies_rows(truth, name))


def _ids_differ(scores: Dataset, truth: Dataset, column: str) -> Message:
    template = (
        "the rows are matched by position, but column {column} has other values than in {truth}; "
        "check that these are the scores of those rows"
    )
    message = Message("ids_differ", template, column=quoted(column), truth=truth.origin)
    return located(scores.origin, message)


def _other_labels(truth: Dataset, match: Match) -> Iterator[str]:
    own = set(truth.label_names)
    if more := [name for name in match.labels if name not in own]:
        yield f"No row has {listed(more)}, which count as labels all the same."
    if others := [name for name in match.others() if not truth.has_feature(name)]:
        yield f"Left out, as the truth has no such label: {listed(others)}"
    if cells := int(truth.unknown.sizes.sum()):
        yield f"Left out, as their truth is unknown: {counted(cells, 'cell')}"
