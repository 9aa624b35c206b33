"""What `thresholds`, `score` and `predict` read: the truth, a model's scores, and thresholds."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from mlbalance.cli.options import option
from mlbalance.cli.run import Run
from mlbalance.core.dataset import Dataset
from mlbalance.core.messages import (
    DataError,
    Message,
    counted,
    data_error,
    listed,
    quoted,
)
from mlbalance.core.scores import Scores
from mlbalance.formats.files import STREAM, display_name, open_bytes
from mlbalance.formats.options import ReadOptions
from mlbalance.scoring.matching import Match
from mlbalance.scoring.row_ids import Ids, order_by, order_by_any, shared_columns
from mlbalance.scoring.scored import Scored, match_truth
from mlbalance.scoring.thresholds import Thresholds, from_json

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
    try:
        file = run.read_scores(path, ReadOptions(), names)
    except DataError as error:
        if getattr(error.args[0], "code", "") != "wrong_encoding":
            raise
        raise data_error(display_name(path), "is not UTF-8 text; save the scores so") from None
    ids = (
        [(id_column, id_column)]
        if id_column
        else shared_columns(truth_file.data, file.data.feature_names)
    )
    if ids and truth_file.reread:  # its features were left on disk
        truth_file = run.read(truth_path, only_features=[name for name, _ in ids])
    truth = truth_file.data
    are_tags = truth_file.has_tags or truth_file.format == "libsvm"
    score_names = {name for scores in file.candidates for name in scores.names or ()}
    if score_names & set(titles := truth.schema.titles) and len(set(titles)) == len(titles):
        truth = truth.with_parts(schema=replace(truth.schema, label_names=list(titles)))
    candidates = [_without(scores, file.data, id_column) for scores in file.candidates]
    match = match_truth(truth, candidates, are_tags, model_labels)

    columns = ((Ids.in_column(truth, own), Ids.in_column(file.data, other)) for own, other in ids)
    named = order_by(*next(columns)) if id_column else None  # its errors say more than a count
    scored = Scored.of(truth, match)
    order = named or order_by_any(columns)
    warnings = [*truth_file.warnings, *file.warnings, *match.warnings(), *order.warnings]
    rows = "by position" if order.column is None else f"by {quoted(order.column)}"
    notes = [
        f"{truth.origin}: {counted(len(truth), 'row')} and "
        f"{counted(truth.labels.width, 'label')} (from {truth_file.label_source})",
        f"{file.data.origin}: labels matched {match.described()}; rows matched {rows}",
        *_other_labels(truth, match),
    ]
    return Inputs(scored.in_order(order), notes, warnings)


def _without(scores: Scores, data: Dataset, id_column: str | None) -> Scores:
    if scores.source or id_column not in data.feature_names:
        return scores
    column = data.feature_names.index(id_column)
    return replace(scores, likely=[other for other in scores.columns if other != column])


def _other_labels(truth: Dataset, match: Match) -> Iterator[str]:
    own = set(truth.label_names)
    if more := [name for name in match.labels if name not in own]:
        yield f"No row has {listed(more)}, which count as labels all the same."
    if others := [name for name in match.others() if not truth.has_feature(name)]:
        yield f"Left out, as the truth has no such label: {listed(others)}"
    if cells := int(truth.unknown.sizes.sum()):
        yield f"Left out, as their truth is unknown: {counted(cells, 'cell')}"
