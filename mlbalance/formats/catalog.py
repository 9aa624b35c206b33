"""The one list of formats, and the choice among them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from mlbalance.core.errors import ParameterError, data_error, located, quoted
from mlbalance.core.messages import Message
from mlbalance.core.parameters import one_of
from mlbalance.formats.base import DataFile, Format
from mlbalance.formats.files import COMPRESSORS, STREAM, display_name, open_bytes
from mlbalance.formats.options import ReadOptions

_LABELS = ("--labels", "--label-count", "--label-columns", "--label-value")
_TABLE = (*_LABELS, "--tags", "--tag-separator", "--column-type")
_DELIMITED = (*_TABLE, "--no-header", "--delimiter")

FORMATS = {
    each.name: each
    for each in [
        Format("arff", (".arff",), "arff.codec", _LABELS, needs_label_xml=True),
        Format("csv", (".csv",), "tables.delimited", _DELIMITED),
        Format("tsv", (".tsv", ".tab"), "tables.delimited", _DELIMITED),
        Format("json", (".json",), "tables.json_records", _TABLE),
        Format("jsonl", (".jsonl", ".ndjson"), "tables.json_records", _TABLE),
        Format("parquet", (".parquet", ".pq"), "tables.parquet", _TABLE),
        Format("libsvm", (".svm", ".libsvm"), "libsvm", ()),
    ]
}
FORMAT = one_of(*FORMATS)._replace(metavar="FORMAT")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
MANY_UNKNOWN = 0.1  # of the rows

_ARFF_START = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s*+%.*+\n)*+\s*+@relation\s", re.I)


def format_of(path: str) -> Format | None:
    """The format that the name's suffix stands for, looking past that of its compression."""
    name = Path(path.lower())
    suffix = Path(name.stem).suffix if name.suffix in COMPRESSORS else name.suffix
    return next((each for each in FORMATS.values() if suffix in each.suffixes), None)


def read_file(path: str, options: ReadOptions) -> DataFile:
    options.check()
    format = FORMATS[options.format] if options.format else _input_format(path, options)
    file = format.codec.read(path, replace(options, format=format.name))
    unused = [
        Message("option_unused", f"{{{flag}}} means nothing for {{file}}", file=file.data.origin)
        for flag in _unheeded(format, options)
    ]
    notes = file.notes
    if options.label_value and "--label-value" in format.options:
        notes += (f"Rows kept in {format.name} stay as typed, and need the same --label-value.",)
    return replace(file, notes=notes, warnings=(*file.warnings, *unused, *_unknown_warnings(file)))


def for_output(file: DataFile, path: str, to: str | None = None) -> DataFile:
    """The file in the format that `to` or else the path names. It warns only of what that loses."""
    target = FORMATS[to] if to else format_of(path) or FORMATS[file.format]
    if target.name == file.format:
        return file.in_own_format()
    return target.codec.adopt(file.reread() if file.reread else file, target.name)


def output_suffix(file: DataFile, to: str | None = None) -> str:
    """For outputs whose names are made for the user."""
    return FORMATS[to or file.format].suffixes[0]


def _input_format(path: str, options: ReadOptions) -> Format:
    arff, named = FORMATS["arff"], format_of(path)
    if Path(path).suffix.lower() in WORKBOOKS:
        raise data_error(path, "a workbook cannot be read; save its sheet as CSV")
    if named:
        return arff if named is not arff and _is_arff(path) else named
    if options.delimiter:
        return FORMATS["csv"]
    if _unheeded(arff, options):
        template = "the name does not say its format; give {--format}: {choices}"
        message = Message("no_format", template, choices=FORMAT.expected)
        raise ParameterError(located(display_name(path), message))
    return arff


def _is_arff(path: str) -> bool:
    """The first release wrote ARFF under any name, and those files still open."""
    if path == STREAM or not Path(path).is_file():
        return False
    with open_bytes(path) as file:
        return bool(_ARFF_START.match(file.read(1 << 16)))


def _unheeded(format: Format, options: ReadOptions) -> list[str]:
    heeded = (*format.options, "--format", "--encoding")
    return [flag for flag in options.given() if flag not in heeded]


def _unknown_warnings(file: DataFile) -> Iterator[Message]:
    data = file.data
    if (rows := np.count_nonzero(data.unknown.sizes)) >= MANY_UNKNOWN * len(data):
        template = (
            "{rows:,} of the {total:,} rows ({share:.0%}) have an unknown label, so no resampler "
            "uses or removes them; if {text} means no, add {--label-value} {value}"
        )
        text = file.unknown_text.strip()
        values = {"text": quoted(text) if text else "a blank", "value": quoted(f"{text}=0")}
        counts = {"rows": rows, "total": len(data), "share": rows / len(data)}
        yield located(data.origin, Message("unknown_labels", template, **counts, **values))
