"""Reading a file in any format: `read_file` for the commands, and `mlbalance.read`."""

import codecs
import inspect
import os
import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mlbalance.containers import oversampled
from mlbalance.core.files import STREAM, display_name, open_bytes
from mlbalance.core.memory import return_freed_memory
from mlbalance.core.messages import (
    DataError,
    Message,
    MLBalanceError,
    ParameterError,
    data_error,
    located,
    resting_on,
    warn,
)
from mlbalance.core.parameters import document_parameters
from mlbalance.core.roles import Roles
from mlbalance.core.schema import NO_PARENT, Schema
from mlbalance.data.dataset import Dataset
from mlbalance.formats.data_file import DataFile, codec_of
from mlbalance.formats.label_choice import LabelsUnnamed
from mlbalance.formats.options import PATH, ReadOptions
from mlbalance.formats.record import OtherColumns, Record, record_beside
from mlbalance.formats.registry import FORMAT, FORMATS, Format, format_of

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")

ARFF_START = re.compile(rb"(?:\s*+%.*+\n)*+\s*+@relation\s", re.I)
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
    A file that mlbalance wrote needs none, as it has a record. A keyword wins over that.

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
    reading = ReadOptions.from_keywords(options | {"labels": options.get("labels") or None})
    file = read_file(os.fspath(path), reading)
    if Path(path).is_file():  # unlike a pipe, it can be read again
        file.data.file = partial(read_file, str(Path(path).absolute()), reading)
    warn([*file.warnings, *(error for _, error in file.data.schema.unclear)])
    if file.data.schema.oversampled:
        oversampled.remember(file.data.X)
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
    """With what its record says, unless the file is no longer the one that was recorded."""
    options.check_params()
    record = record_beside(path)
    if record is None:
        return _read(path, options)
    try:
        return _read(path, options, record)
    except OtherColumns:
        return _read(path, options)
    except DataError as error:
        if "format" in record.options:  # another kind of file may have taken its name
            with suppress(MLBalanceError):
                if (file := _read(path, options)).format != record.options["format"]:
                    return file
        error.args = (resting_on(error.args[0], record.place),)
        raise


def _read(path: str, given: ReadOptions, beside: Record | None = None) -> DataFile:
    options = beside.completing(given) if beside else given
    format = FORMATS[options.format] if options.format else _input_format(path, options)
    if format.holds_record:
        options = given
    try:
        file = codec_of(format).read(path, replace(options, format=format.name))
    except DataError:
        if options.format or not (named := _format_to_name(path)):
            raise
        problem = f"{path}: this looks like {named}"
        raise LabelsUnnamed.with_options(problem, [("--format", named.lower())]) from None
    return_freed_memory()
    data = file.data
    if (
        options.needs_labels
        and data.label_names
        and (data.unknown.sizes == data.labels.width).all()
    ):
        raise data.error("every label is missing (? or blank); there is nothing to balance")
    unused = [option_unused(flag, file.data.origin) for flag in given.unsupported_by(format)]
    data = data.with_parts(schema=_with_all_that_is_known(file, given.roles))
    roles = data.schema.roles
    answered = "one_row_for_each_tag" if roles.group is not None or roles.no_group else None
    warnings = [warning for warning in file.warnings if warning.code != answered]
    return replace(file, data=data, warnings=(*warnings, *unused))


def _with_all_that_is_known(file: DataFile, given: Roles) -> Schema:
    """What a record says that is the same in every format, and what the command's flags say."""
    schema, record = file.data.schema, file.record
    given = replace(given, types=schema.roles.types)
    if record is None:
        return replace(schema, roles=given)
    if record.parents and not file.label_xml:
        place: dict[str | None, int] = {name: n for n, name in enumerate(schema.label_names)}
        parents = [place.get(record.parents.get(name), NO_PARENT) for name in schema.label_names]
        schema = replace(schema, parents=np.array(parents, int))
    return replace(
        schema,
        roles=record.roles.overridden_by(given),
        oversampled=schema.oversampled or record.rows_added,
        feature_numbering=record.feature_numbering,
    )


def option_unused(flag: str, origin: str) -> Message:
    return Message("option_unused", f"{{{flag}}} means nothing for {{file}}", file=origin)


def _input_format(path: str, options: ReadOptions) -> Format:
    arff = FORMATS["arff"]
    if path != STREAM and Path(path).is_dir() and any(Path(path).rglob("*.parquet")):
        return FORMATS["parquet"]
    if Path(path).suffix.lower() in WORKBOOKS:
        raise data_error(path, "a workbook cannot be read; save its sheet as CSV")
    if named := named_format(path):
        return named
    if options.delimiter:
        return FORMATS["csv"]
    if options.unsupported_by(arff):
        template = "the name does not say its format; give {--format}: {choices}"
        message = Message("no_format", template, choices=FORMAT.expected)
        raise ParameterError(located(display_name(path), message))
    return arff


def named_format(path: str) -> Format | None:
    """The first release wrote ARFF under any name, and those files still open."""
    named = format_of(path)
    is_other = named is not None and named.name != "arff"
    return FORMATS["arff"] if is_other and ARFF_START.match(start_of(path)) else named


def _format_to_name(path: str) -> str | None:
    """For an error: a format that the file seems to have, though no suffix can say so."""
    start = start_of(path)
    return next((name for name, pattern in _STARTS.items() if pattern.match(start)), None)


def start_of(path: str) -> bytes:
    if path == STREAM or not Path(path).is_file():
        return b""
    with open_bytes(path) as file:
        return file.read(1 << 16).removeprefix(codecs.BOM_UTF8)
