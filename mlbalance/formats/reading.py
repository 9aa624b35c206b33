"""Reading a file in any format: `read_file` for the commands, and `mlbalance.read`."""

import codecs
import inspect
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from mlbalance.core.files import STREAM, display_name, open_bytes
from mlbalance.core.messages import (
    DataError,
    Message,
    ParameterError,
    data_error,
    located,
    warn,
)
from mlbalance.core.parameters import document_parameters
from mlbalance.data.dataset import Dataset
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.label_choice import LabelsUnnamed
from mlbalance.formats.options import PATH, ReadOptions
from mlbalance.formats.registry import FORMAT, FORMATS, Format, format_of

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")

_ARFF_START = re.compile(rb"(?:\s*+%.*+\n)*+\s*+@relation\s", re.I)
_STARTS = {
    "COCO": re.compile(
        rb'\s*\{(?!.*\}\s*\n\s*\{).*"(?:images|annotations|categories)"\s*:\s*\[', re.S
    ),
    "fastText": re.compile(rb"(?!\s*[\[{@%])(?:.*\n){0,20}?(?:.*[ \t])?__label__\S"),
}


def read(path: str | os.PathLike[str], **options: Any) -> Dataset:
    """Read ARFF, CSV, TSV, JSON, Parquet, LIBSVM, fastText or COCO, which may be compressed.

    The keywords are the command's options. One that is repeatable takes a text, a list of texts,
    or a dict in place of NAME=VALUE, such as `label_value={-1: 0, "maybe": "?"}`.

    Parameters
    ----------
    path : str or path

    Examples
    --------
    >>> import mlbalance
    >>> mlbalance.read("sample_data/reviews.csv", tags="topics")
    <Dataset: 400 rows, 6 features, 6 labels>
    """
    PATH.check("path", path)
    file = read_file(
        os.fspath(path),
        ReadOptions.from_keywords(options | {"labels": options.get("labels") or None}),
    )
    warn([*file.warnings, *(error for _, error in file.data.schema.unclear)])
    return file.data


def _show_keywords(function: Any) -> None:
    """So that `help` and editors list them, though they are declared elsewhere."""
    options, signature = ReadOptions.for_users(), inspect.signature(function)
    keywords = [
        inspect.Parameter(option.name, inspect.Parameter.KEYWORD_ONLY, default=option.default)
        for option in options
    ]
    function.__signature__ = signature.replace(parameters=[signature.parameters["path"], *keywords])
    function.__doc__ = document_parameters(function.__doc__, options)


_show_keywords(read)


def read_file(path: str, options: ReadOptions) -> DataFile:
    options.check_params()
    format = FORMATS[options.format] if options.format else _input_format(path, options)
    try:
        file = format.codec.read(path, replace(options, format=format.name))
    except DataError:
        if options.format or not (named := _format_to_name(path)):
            raise
        problem = f"{path}: this looks like {named}"
        raise LabelsUnnamed.with_options(problem, [("--format", named.lower())]) from None
    data = file.data
    if (
        options.needs_labels
        and data.label_names
        and (data.unknown.sizes == data.labels.width).all()
    ):
        raise data.error("every label is missing (? or blank); there is nothing to balance")
    unused = [option_unused(flag, file.data.origin) for flag in options.unsupported_by(format)]
    notes = file.notes
    if options.label_value and "--label-value" not in options.unsupported_by(format):
        notes += (f"Rows kept in {format.name} stay as typed, and need the same --label-value.",)
    return replace(file, notes=notes, warnings=(*file.warnings, *unused))


def option_unused(flag: str, origin: str) -> Message:
    return Message("option_unused", f"{{{flag}}} means nothing for {{file}}", file=origin)


def _input_format(path: str, options: ReadOptions) -> Format:
    arff, named = FORMATS["arff"], format_of(path)
    if path != STREAM and Path(path).is_dir() and any(Path(path).rglob("*.parquet")):
        return FORMATS["parquet"]
    if Path(path).suffix.lower() in WORKBOOKS:
        raise data_error(path, "a workbook cannot be read; save its sheet as CSV")
    if named:
        return arff if named is not arff and _is_arff(path) else named
    if options.delimiter:
        return FORMATS["csv"]
    if options.unsupported_by(arff):
        template = "the name does not say its format; give {--format}: {choices}"
        message = Message("no_format", template, choices=FORMAT.expected)
        raise ParameterError(located(display_name(path), message))
    return arff


def _is_arff(path: str) -> bool:
    """The first release wrote ARFF under any name, and those files still open."""
    return bool(_ARFF_START.match(_start(path)))


def _format_to_name(path: str) -> str | None:
    """For an error: a format that the file seems to have, though no suffix can say so."""
    start = _start(path)
    return next((name for name, pattern in _STARTS.items() if pattern.match(start)), None)


def _start(path: str) -> bytes:
    if path == STREAM or not Path(path).is_file():
        return b""
    with open_bytes(path) as file:
        return file.read(1 << 16).removeprefix(codecs.BOM_UTF8)
