"""fastText's lines: `__label__a __label__b the text`. They are a table of a text and its tags."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from mlbalance.columns.cells import from_texts
from mlbalance.columns.table import Column, Table, repeated_name
from mlbalance.core.files import display_name, encoded, read_lines
from mlbalance.core.messages import DataError, Message, data_error, listed, quoted
from mlbalance.core.schema import Kind
from mlbalance.data.text import likely_texts, texts_of
from mlbalance.formats.data_file import DataFile, OutputRows, Shape, Writer
from mlbalance.formats.losses import (
    hierarchy_lost,
    labels_without_rows,
    refuse_unknown,
    refuse_weights,
)
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.row_blocks import row_blocks
from mlbalance.formats.tables.to_dataset import to_data_file
from mlbalance.grouping.together import unnamed_group

PREFIX = "__label__"
COLUMNS = "text", "labels"
ROWS_AT_ONCE = 1 << 13

# fastText parts words at these characters alone, and takes a label from any place in a line.
_SPACE = " \t\v\f\r\n\0"
_LABEL = re.compile(f"(?<![^{_SPACE}]){PREFIX}([^{_SPACE}]+)[ \t]*")


def read(path: str, options: ReadOptions) -> DataFile:
    origin = display_name(path)
    lines = read_lines(path, options.encoding)
    # For fastText only a line feed ends a row. A file with none has the line ends of old Macs.
    if any(line[-1] == "\r" for line in lines) and any(line[-1] == "\n" for line in lines):
        lines = "".join(lines).split("\n")
    lines = [line.rstrip("\r\n") for line in lines]
    numbers = [number for number, line in enumerate(lines, 1) if line.strip()]
    lines = [line for line in lines if line.strip()]
    tags = list(map(_LABEL.findall, lines))
    if not any(tags):
        raise data_error(origin, f"no word starts with {PREFIX}; check the file, and its format")
    starts = np.cumsum([0, *map(len, tags)])
    lists = pa.LargeListArray.from_arrays(starts, from_texts([tag for row in tags for tag in row]))
    cells = pa.table([from_texts(list(map(_text_of, lines))), lists], list(COLUMNS))
    # Declared, so that the tags 0 and 1 are not taken for a 0 or 1 for each label.
    columns = [
        Column("text", 0, declared=Kind.PASSTHROUGH),
        Column("labels", 1, declared=Kind.NOMINAL),
    ]
    table = Table(cells, columns, origin, np.array(numbers))
    as_table = ReadOptions(format="fasttext", tags=["labels"], record=options.record)
    file = to_data_file(table, lines, path, as_table)
    return replace(file, label_source=f"the words that start with {PREFIX}")


def writer(file: DataFile, format: str) -> Writer:
    data = file.data
    if file.format == "fasttext":
        tags = (
            file.records.labels.keeping(file.dropped.keep) if file.dropped else file.records.labels
        )
        shape = Shape(COLUMNS, written_as=tags.names)
        return Writer(partial(_encode, file, tags.names, list(data.texts[0])), shape)
    refuse_unknown(data, "fastText")
    refuse_weights(data, "fastText")
    last_text = [data.feature_names[feature] for feature in data.texts][-1:]
    if not (columns := likely_texts(data) or last_text):
        raise data.error("fastText needs a column of text, and there is none; write another format")
    texts = [" ".join(text.split()) for text in texts_of(data, columns)]
    for row in (row for row, text in enumerate(texts) if _LABEL.search(text)):
        fault = f"fastText would take a word that starts with {PREFIX} for a label"
        raise data.error(f"{fault}; change it", row)
    names = [re.sub(f"[{_SPACE}]", "_", name) for name in data.label_names]
    if (name := repeated_name(names)) is not None:
        raise data.error(f"without spaces, two labels would be named {quoted(name)}; rename one")

    warnings, losses = [], [*hierarchy_lost(data, format), *labels_without_rows(data, "fastText")]
    if lost := [name for name in data.feature_names if name not in columns]:
        template = "fastText holds only a text, here {text}, so the output lacks {names}"
        warnings.append(Message("columns_lost", template, text=listed(columns), names=listed(lost)))
    if renamed := [new for new, old in zip(names, data.label_names, strict=True) if new != old]:
        template = "fastText's labels cannot hold spaces, so the output has {names}"
        losses.append(Message("names_lost", template, names=listed(renamed)))
    shape = Shape(
        COLUMNS,
        new_names=dict.fromkeys(columns, "text"),
        written_as=names,
        unnamed_group=unnamed_group(data),
    )
    return Writer(partial(_encode, file, names, texts), shape, warnings, only_recorded=losses)


def _encode(
    file: DataFile, names: list[str], texts: list[str], rows: OutputRows
) -> Iterator[bytes]:
    """A line of the input is made anew only if its labels have changed."""
    if rows.weights is not None:
        raise DataError("fastText has no place for a row's weight; write another format")
    for block in row_blocks(rows.resampling, ROWS_AT_ONCE):
        labels = block.labels()
        is_new = (file.relabelled(block.origins, labels).sizes > 0) | (file.format != "fasttext")
        if file.dropped:
            is_new |= file.dropped.rows[block.origins]
        yield encoded(
            [
                _line([names[label] for label in labels.labels_of(row)], texts[origin])
                if is_new[row]
                else file.records.style[origin]
                for row, origin in enumerate(block.origins.tolist())
            ]
        )


def _text_of(line: str) -> str:
    return _LABEL.sub("", line).strip(_SPACE).replace("\r", " ")


def _line(labels: list[str], text: str) -> str:
    if not (labels or text):
        raise DataError("a row has no label and no text, and would be lost; write another format")
    return " ".join([*(PREFIX + label for label in labels), text]).rstrip(" ")
