"""What `thresholds`, `score` and `predict` read: the truth, a model's scores, and thresholds."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from mlbalance.cli.options import INPUT, Decorator, option
from mlbalance.cli.run import Run
from mlbalance.columns.non_features import KEY_NAME
from mlbalance.core.files import STREAM, display_name, open_bytes
from mlbalance.core.messages import DataError, Message, counted, data_error, printable
from mlbalance.core.schema import Kind
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.registry import suffix_of
from mlbalance.formats.scores import ScoreFile, read_scores, read_truth_matrix
from mlbalance.scoring.pairing import Paired
from mlbalance.scoring.pairing.labels import Match
from mlbalance.scoring.thresholds import Thresholds, from_json


def thresholds_option(name: str, for_each: bool = False) -> Decorator:
    text = "From `mlbalance thresholds` (default: 0.5, or 0 for logits)."
    text += " Give one for each file of scores." if for_each else ""
    return option(
        "--thresholds", name, type=INPUT, metavar="FILE.json", multiple=for_each, help=text
    )


def read_thresholds(path: str | None) -> Thresholds | None:
    if path is None:
        return None
    with open_bytes(path) as file:
        return from_json(file.read(), display_name(path))


def read_inputs(
    run: Run,
    truth_path: str,
    paths: Sequence[str],
    model_labels: Sequence[str] = (),
    needs_features: bool = False,
) -> tuple[DataFile, list[ScoreFile]]:
    """The options for labels and input describe the truth. Scores need none."""
    truth = _read_truth(run, truth_path, needs_features)
    files = [_read_scores(path, [*truth.data.label_names, *model_labels]) for path in paths]
    columns = {name for file in files for name in file.table.columns}
    if truth.reread and columns:  # its features were left on disk, and its ids with them
        truth = run.read(truth_path, only_features=_may_be_ids(truth, columns))
    return truth, files


def account_of(
    truth: DataFile, files: Sequence[ScoreFile], pairs: Sequence[Paired]
) -> tuple[list[str], list[Message]]:
    """The report's first lines, which say how the files were read; and their warnings."""
    data = truth.data
    lines = [
        f"{data.origin}: {counted(len(data), 'row')} and "
        f"{counted(data.labels.width, 'label')} (from {truth.label_source})"
    ]
    warnings = list(truth.warnings)
    for file, paired in zip(files, pairs, strict=True):
        how, *notes = paired.notes
        lines += [f"{file.data.origin}: {how}, scores read as {paired.scored.scale}", *notes]
        warnings += [*file.warnings, *paired.warnings]
    if cells := int(data.unknown.sizes.sum()):
        lines.append(f"Left out, as their truth is unknown: {counted(cells, 'cell')}")
    return list(map(printable, lines)), warnings


def _read_scores(path: str, labels: list[str]) -> ScoreFile:
    try:
        return read_scores(path, ReadOptions(), labels)
    except DataError as error:
        if getattr(error.args[0], "code", "") != "wrong_encoding":
            raise
        raise data_error(display_name(path), "is not UTF-8 text; save the scores so") from None


def _read_truth(run: Run, path: str, needs_features: bool) -> DataFile:
    if suffix_of(path) != ".npy":
        return run.read(path, only_features=None if needs_features or path == STREAM else ())
    return read_truth_matrix(path, run.reading)


def _may_be_ids(truth: DataFile, in_scores: Collection[str]) -> list[str]:
    """Texts may be most of a large file, so they are loaded only if no id has a shared name."""
    kind_of = dict(zip(truth.data.feature_names, truth.data.kinds, strict=True))
    shared = [name for name in kind_of if name in in_scores]
    if any(map(KEY_NAME.search, shared)):
        return shared
    return [name for name, kind in kind_of.items() if kind != Kind.NUMERIC or name in shared]


def scores_in(path: str, labels: list[str]) -> Match | None:
    """For an output: a pattern such as scores-*.csv puts a second file of scores in its place."""
    with suppress(DataError):
        if Path(path).is_file():
            match = Match.of(read_scores(path, ReadOptions(), labels).table, labels)
            return None if match.is_binary else match
    return None
