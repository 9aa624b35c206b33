"""`mlbalance.read` and `mlbalance.write`"""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from mlbalance.core.dataset import Dataset
from mlbalance.core.errors import MLBalanceWarning, ParameterError
from mlbalance.core.messages import Message
from mlbalance.core.parameters import Rule
from mlbalance.core.resampling import Resampling
from mlbalance.formats.base import DataFile
from mlbalance.formats.catalog import FORMAT, format_of, read_file
from mlbalance.formats.options import ENCODING, LABEL_COUNT, NAME, SEPARATOR, ReadOptions
from mlbalance.formats.outputs import Outputs

PATH = Rule("a file's path", lambda value: isinstance(value, str | os.PathLike))
TEXTS = Rule(
    "a text or a list of texts",
    lambda value: isinstance(value, list) and all(isinstance(each, str) for each in value),
)


def read(
    path: str | os.PathLike[str],
    *,
    labels: str | os.PathLike[str] | None = None,
    label_count: int | None = None,
    encoding: str | None = None,
    label_columns: str | Sequence[str] = (),
    tags: str | None = None,
    tag_separator: str | None = None,
    label_value: str | Sequence[str] | Mapping[Any, int | str | None] = (),
    no_header: bool = False,
    delimiter: str | None = None,
    format: str | None = None,
    column_type: str | Sequence[str] | Mapping[str, str] = (),
) -> Dataset:
    """Read ARFF, CSV, TSV, JSON, JSON Lines, Parquet or LIBSVM, which may be compressed.

    Parameters
    ----------
    path : str or path
    labels : str or path, optional
        Mulan's label XML, if it is not found beside the file.
    label_count : int, optional
        N if the first N columns are the labels, -N for the last.
    encoding : str, optional
        If the text is not UTF-8.
    label_columns : str or list of str, optional
        The label columns: each a name, a pattern such as "NR-*", or "FIRST..LAST".
    tags, tag_separator : str, optional
        The one column that holds each row's labels, and what stands between them.
    label_value : str, list of str or dict, optional
        What other values in a label column mean: "-1=0", or {-1: 0, "": 0, "maybe": "?"}.
    no_header : bool
        The first line is a row, and the columns are named "1", "2" and so on.
    delimiter, format : str, optional
        Where the file and its suffix do not say.
    column_type : str, list of str or dict, optional
        What a table's column is: "zip=category", or {"zip": "category", "x*": "number"}. The
        third type is "passthrough".

    Examples
    --------
    >>> import mlbalance
    >>> mlbalance.read("sample_data/reviews.csv", tags="topics")
    <Dataset: 400 rows, 6 features, 6 labels>
    """
    if isinstance(label_value, Mapping):
        label_value = [f"{text}={'?' if to is None else to}" for text, to in label_value.items()]
    if isinstance(column_type, Mapping):
        column_type = [f"{spec}={type_}" for spec, type_ in column_type.items()]
    options = ReadOptions(
        labels=os.fspath(_checked(PATH, "labels", labels)) if labels else None,
        label_count=_checked(LABEL_COUNT, "label_count", label_count),
        encoding=_checked(ENCODING, "encoding", encoding),
        label_columns=_checked(TEXTS, "label_columns", _several(label_columns)),
        tags=_checked(NAME, "tags", tags),
        tag_separator=_checked(SEPARATOR, "tag_separator", tag_separator),
        label_value=_checked(TEXTS, "label_value", _several(label_value)),
        column_type=_checked(TEXTS, "column_type", _several(column_type)),
        no_header=bool(no_header),
        delimiter=_checked(SEPARATOR, "delimiter", delimiter),
        format=_checked(FORMAT, "format", format),
    )
    PATH.check("path", path)
    file = read_file(os.fspath(path), options)
    _warn(file.warnings)
    return file.data


def write(data: Dataset, path: str | os.PathLike[str], *, to: str | None = None) -> None:
    """Write a Dataset in the format that the path's suffix names.

    Where the labels are columns, as they are in all but LIBSVM, the label XML is written beside
    the file, so that `read` needs no keyword. Both files are written whole, or neither is.

    Parameters
    ----------
    data : Dataset
    path : str or path
        A further suffix .gz, .bz2 or .xz compresses the file.
    to : str, optional
        arff, csv, tsv, json, jsonl, parquet or libsvm, where the suffix does not say.

    Examples
    --------
    >>> import mlbalance, tempfile
    >>> data = mlbalance.Dataset([[0.5], [0.7]], [["sea"], ["sea", "sun"]])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     mlbalance.write(data, f"{folder}/photos.arff")
    ...     mlbalance.read(f"{folder}/photos.arff").label_names
    ['sea', 'sun']
    """
    if not isinstance(data, Dataset):
        kind = type(data).__name__
        raise ParameterError(f"data must be a Dataset, not {kind}; make one with Dataset(X, Y)")
    PATH.check("path", path)
    name = os.fspath(path)
    if _checked(FORMAT, "to", to) is None and format_of(name) is None:
        raise ParameterError(f"the suffix of {name} names no format; give to: {FORMAT.expected}")
    from mlbalance.formats.originals import unedited  # which loads Arrow

    data = data.with_parts(originals=list(unedited(data)).copy)
    with Outputs() as outputs:
        rows = outputs.for_rows(outputs.add(name), DataFile(data, "", None), to)
        rows.write(Resampling.unchanged(data), "write")
    _warn(outputs.warnings)


def _checked(rule: Rule, name: str, value: Any) -> Any:
    if value is not None:
        rule.check(name, value)
    return value


def _several(value: Any) -> Any:
    if isinstance(value, str):
        return [value]
    return list(value) if isinstance(value, Iterable) else [] if value is None else value


def _warn(messages: Iterable[Message]) -> None:
    for message in messages:
        warnings.warn(message, MLBalanceWarning, stacklevel=3)
