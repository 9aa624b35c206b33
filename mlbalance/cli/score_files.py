"""What `thresholds`, `score` and `predict` read: the truth, a model's scores, and thresholds."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from mlbalance.cli.options import INPUT, Decorator, flag_words, option, ruled_option
from mlbalance.cli.run import Run
from mlbalance.columns.non_features import KEY_NAME
from mlbalance.core.files import STREAM, display_name, open_bytes
from mlbalance.core.messages import DataError, Message, counted, printable
from mlbalance.core.schema import Kind
from mlbalance.core.shell import shell_word
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.options import ENCODING, ReadOptions
from mlbalance.formats.registry import FORMATS, suffix_of
from mlbalance.formats.scores import NPY, ScoreFile, read_scores, read_truth_matrix
from mlbalance.formats.writing import output_suffix
from mlbalance.scoring.pairing import Paired
from mlbalance.scoring.pairing.labels import Match, Unscored
from mlbalance.scoring.pairing.shapes import in_rows
from mlbalance.scoring.thresholds import Thresholds, from_json

scores_encoding_option = ruled_option(
    "--scores-encoding",
    "scores_encoding",
    ENCODING,
    "That of the scores, if not UTF-8.",
    section="Input",
)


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
    encoding: str | None,
    model_labels: Sequence[str] = (),
    needs_features: bool = False,
) -> tuple[DataFile, list[ScoreFile]]:
    """The options for labels and input describe the truth. `encoding` is that of the scores."""
    truth = _not_for_writing(_read_truth(run, truth_path, needs_features))
    labels = [*truth.data.label_names, *model_labels]
    files = [read_scores(path, ReadOptions(encoding=encoding), labels) for path in paths]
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
        lines += [f"{file.table.origin}: {how}, scores read as {paired.scored.scale}", *notes]
        warnings += [*file.warnings, *paired.warnings]
    if cells := int(data.unknown.sizes.sum()):
        lines.append(f"Left out, as their truth is unknown: {counted(cells, 'cell')}")
    return list(map(printable, lines)), warnings


@contextmanager
def offering_fewer_labels(run: Run, truth: DataFile, path: str) -> Iterator[None]:
    """Where only some of the truth's labels have scores, the error says how to score just those."""
    try:
        yield
    except Unscored as error:
        if not error.scored or truth.format == NPY:
            raise
        if not (truth.data.schema.has_tags or truth.tag_types):
            remedy = "name the labels with " + _flags("--label-columns", error.scored)
            remedy += "".join(f", in place of your {flag}" for flag in run.reading.label_sources)
        else:
            words = [
                "mlbalance convert",
                *run.input_words(truth),
                _flags("--drop-label", error.lacking),
            ]
            remedy = f"give as the truth the output of: {' '.join(words)} {shell_word(path)} "
            remedy += f"fewer{output_suffix(truth)}"
        raise DataError(f"{error}. To score only the others, {remedy}") from None


def _flags(flag: str, values: Sequence[str]) -> str:
    return " ".join(flag_words((flag, value) for value in values))


def _read_truth(run: Run, path: str, needs_features: bool) -> DataFile:
    if suffix_of(path) != ".npy":
        features = None if needs_features or path == STREAM else ()
        return run.read(path, only_features=features, keeps_lines=False)
    return read_truth_matrix(path, run.reading)


def _not_for_writing(file: DataFile) -> DataFile:
    """The cells of a table's labels take many times the memory of the labels themselves."""
    if file.data.source is None or file.data.on_disk or "table" not in FORMATS[file.format].traits:
        return file
    features = file.data.source().without_other_cells()
    return replace(file, records=None, data=file.data.with_parts(source=lambda: features))


def _may_be_ids(truth: DataFile, in_scores: Collection[str]) -> list[str]:
    """Texts may be most of a large file, so they are loaded only if no id has a shared name."""
    kind_of = dict(zip(truth.data.feature_names, truth.data.kinds, strict=True))
    shared = [name for name in kind_of if name in in_scores]
    if any(map(KEY_NAME.search, shared)):
        return shared
    return [name for name, kind in kind_of.items() if kind != Kind.NUMERIC or name in shared]


def scores_in(path: str, labels: list[str], encoding: str | None) -> Match | None:
    """For an output: a pattern such as scores-*.csv puts a second file of scores in its place."""
    for each in dict.fromkeys([encoding, None]) if Path(path).is_file() else ():
        with suppress(DataError):
            table = read_scores(path, ReadOptions(encoding=each), labels).table
            match = Match.of(in_rows(table, labels), labels)
            return None if match.is_binary else match
    return None
