"""What `thresholds`, `score` and `predict` read: the truth, a model's scores, and thresholds."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from mlbalance.cli.options import INPUT, decorated, option, parameter_option, ruled_option
from mlbalance.cli.run import Run
from mlbalance.columns.non_features import KEY_NAME
from mlbalance.core.files import STREAM, display_name, open_bytes
from mlbalance.core.messages import DataError, counted, data_error
from mlbalance.core.schema import Kind
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.registry import suffix_of
from mlbalance.formats.scores import read_scores, read_truth_matrix
from mlbalance.scoring.pairing import Match, Paired, Pairing
from mlbalance.scoring.thresholds import THRESHOLD, Thresholds, from_json

pairing_options = decorated(list(map(parameter_option, Pairing.parameters())))
thresholds_options = decorated(
    [
        option(
            "--thresholds",
            "thresholds_file",
            type=INPUT,
            metavar="FILE.json",
            help="From `mlbalance thresholds` (default: 0.5, or 0 for logits).",
        ),
        ruled_option("--threshold", "threshold", THRESHOLD, "Instead, one for all labels."),
    ]
)


def read_thresholds(path: str | None) -> Thresholds | None:
    if path is None:
        return None
    with open_bytes(path) as file:
        return from_json(file.read(), display_name(path))


def read_paired(
    run: Run, truth_path: str, path: str, pairing: Pairing, thresholds: Thresholds | None = None
) -> Paired:
    """The options for labels and input describe the truth. Scores need none."""
    truth = _read_truth(run, truth_path)
    model_labels = thresholds.label_names if thresholds else []
    try:
        file = read_scores(path, ReadOptions(), [*truth.data.label_names, *model_labels])
    except DataError as error:
        if getattr(error.args[0], "code", "") != "wrong_encoding":
            raise
        raise data_error(display_name(path), "is not UTF-8 text; save the scores so") from None
    if truth.reread and file.table.columns:  # its features were left on disk, and its ids with them
        truth = run.read(truth_path, only_features=_may_be_ids(truth, file.table.columns))
    scored, (how, *notes), warnings = pairing.pair(truth.data, file.table, model_labels)
    if cells := int(scored.unknown.sizes.sum()):
        notes.append(f"Left out, as their truth is unknown: {counted(cells, 'cell')}")
    lines = [
        f"{truth.data.origin}: {counted(len(scored), 'row')} and "
        f"{counted(truth.data.labels.width, 'label')} (from {truth.label_source})",
        f"{file.data.origin}: {how}, scores read as {scored.scale}",
    ]
    return Paired(scored, [*lines, *notes], [*truth.warnings, *file.warnings, *warnings])


def _read_truth(run: Run, path: str) -> DataFile:
    if suffix_of(path) != ".npy":
        return run.read(path, only_features=None if path == STREAM else ())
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
