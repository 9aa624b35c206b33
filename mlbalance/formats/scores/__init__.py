"""Files of scores. They are read from their cells, with none of the rules for a data set."""

import io
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from mlbalance.columns.table import Table
from mlbalance.containers.scores import as_matrix, from_array
from mlbalance.core.arrays import Floats
from mlbalance.core.files import display_name, open_bytes
from mlbalance.core.messages import DataError, Message, data_error
from mlbalance.core.scores import ScoreTable
from mlbalance.data.dataset import Dataset
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.reading import ARFF_START, named_format, option_unused, start_of
from mlbalance.formats.registry import FORMATS, suffix_of

T = TypeVar("T")
NPY = "npy"
_STARTS = {
    NPY: re.compile(rb"\x93NUMPY"),
    "parquet": re.compile(rb"PAR1"),
    "arff": ARFF_START,
    "json": re.compile(rb'\s*(\{\s*"|\[\s*[\[{])'),
}


class ScoreFile(NamedTuple):
    table: ScoreTable
    format: str  # in which its rows can be written again
    warnings: tuple[Message, ...] = ()
    cells: Table | None = None  # if they were asked for, and it has any


def read_scores(
    path: str, options: ReadOptions, labels: Collection[str], with_cells: bool = False
) -> ScoreFile:
    """Knowing the `labels` tells a header such as 401.9,428.0 from a row of scores."""
    options.check_params()
    origin, format = display_name(path), options.format or _format_of(path)
    if format == NPY:
        return ScoreFile(ScoreTable([_array_in(path, from_array)], origin=origin), "csv")
    if "named columns" not in FORMATS[format].traits:
        raise data_error(origin, f"{format} cannot hold scores; save them as CSV, Parquet or .npy")
    from mlbalance.formats.scores import cells, tables  # which load Arrow

    try:
        table = tables.read(path, replace(options, format=format), labels, with_cells)
    except DataError as error:
        if getattr(error.args[0], "code", "") != "wrong_encoding":
            raise
        template = "is not {name} text; give its {--scores-encoding}, such as utf-16 or cp1252"
        message = Message("wrong_encoding", template, name=options.encoding or "UTF-8")
        raise data_error(origin, message) from None
    unused = tuple(option_unused(flag, origin) for flag in options.unsupported_by(FORMATS[format]))
    scores_in_it = cells.score_table(table, options, format)
    return ScoreFile(scores_in_it, format, unused, table if with_cells else None)


def read_truth_matrix(path: str, options: ReadOptions) -> DataFile:
    values = _array_in(path, as_matrix)
    try:
        data = Dataset(None, values).with_parts(origin=display_name(path))
    except DataError:
        remedy = "give the truth first, and the scores second"
        raise data_error(path, f"the truth must hold only 0, 1 and NaN; {remedy}") from None
    unused = tuple(option_unused(flag, data.origin) for flag in options.given())
    return DataFile(data, NPY, None, label_source="its columns", warnings=unused)


def _format_of(path: str) -> str:
    """The name may not say it, as that of a program's output or of TRAIN.scores does not."""
    if suffix_of(path) == f".{NPY}":
        return NPY
    if named := named_format(path):
        return named.name
    start = start_of(path)
    return next((name for name, first in _STARTS.items() if first.match(start)), "csv")


def _array_in(path: str, convert: Callable[[Floats], T]) -> T:
    with open_bytes(path) as file:
        try:
            values = np.lib.format.read_array(file if file.seekable() else io.BytesIO(file.read()))
            return convert(values if values.ndim == 3 else values.reshape(len(values), -1))
        except (ValueError, TypeError):
            remedy = "save one with numpy.save, with a column for each label"
            remedy += ", or with the two probabilities of each label's classes"
            raise data_error(path, f"is not a whole matrix of numbers; {remedy}") from None
