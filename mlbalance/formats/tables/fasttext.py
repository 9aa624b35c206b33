"""fastText's lines: `__label__a __label__b the text`. They are a table of a text and its tags."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from mlbalance.columns.cells import from_texts
from mlbalance.columns.column import Column
from mlbalance.columns.text import likely_texts, texts_of
from mlbalance.core.arrays import Floats
from mlbalance.core.files import display_name, encoded, read_lines
from mlbalance.core.messages import DataError, Message, data_error, listed, quoted
from mlbalance.core.resampling import Resampling
from mlbalance.core.schema import Kind
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.losses import (
    hierarchy_lost,
    labels_without_rows,
    refuse_unknown,
    refuse_weights,
    stray_bytes,
)
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.row_blocks import row_blocks
from mlbalance.formats.tables.edits import Changes, keep_labels
from mlbalance.formats.tables.table import Table, repeated_name
from mlbalance.formats.tables.to_dataset import read_table

__all__ = ["convert", "keep_labels", "read", "write"]

PREFIX = "__label__"
ROWS_AT_ONCE = 1 << 13

# fastText parts words at these characters alone, and takes a label from any place in a line.
_SPACE = " \t\v\f\r\n\0"
_LABEL = re.compile(f"(?<![^{_SPACE}]){PREFIX}([^{_SPACE}]+)[ \t]*")


def read(path: str, options: ReadOptions) -> DataFile:
    origin = display_name(path)
    lines = [line.rstrip("\r\n") for line in read_lines(path, options.encoding)]
    numbers = [number for number, line in enumerate(lines, 1) if line.strip()]
    lines = [line for line in lines if line.strip()]
    tags = list(map(_LABEL.findall, lines))
    if not any(tags):
        raise data_error(origin, f"no word starts with {PREFIX}; check the file, and its format")
    starts = np.cumsum([0, *map(len, tags)])
    cells = [
        from_texts(list(map(_text_of, lines))),
        pa.LargeListArray.from_arrays(starts, from_texts([tag for own in tags for tag in own])),
    ]
    # Declared, so that the tags 0 and 1 are not taken for a 0 or 1 for each label.
    columns = [
        Column("text", declared=Kind.PASSTHROUGH),
        Column("labels", declared=Kind.NOMINAL, position=1),
    ]
    table = Table(
        origin, columns, len(lines), cells.__getitem__, lambda: cells.__getitem__, np.array(numbers)
    )
    file = read_table(table, lines, path, ReadOptions(format="fasttext", tags=["labels"]))
    return replace(
        file,
        label_source=f"the words that start with {PREFIX}",
        rewriting_warnings=tuple(stray_bytes(origin, lines, numbers)),
    )


def write(
    file: DataFile, resampling: Resampling, description: str, weights: Floats | None
) -> Iterator[bytes]:
    """Only a line whose labels have changed is made anew."""
    _refuse_weights(weights)
    for block in row_blocks(resampling, ROWS_AT_ONCE):
        lines, changes = [file.records.store[row] for row in block.origins], Changes(file, block)
        for row in np.flatnonzero(changes.relabelled):
            names = [file.data.label_names[label] for label in changes.labels.labels_of(row)]
            lines[row] = _line(names, _text_of(lines[row]))
        yield encoded(lines)


def convert(file: DataFile, format: str) -> DataFile:
    data = file.data
    refuse_unknown(data, "fastText")
    refuse_weights(data, "fastText")
    if not (columns := likely_texts(data) or [data.feature_names[own] for own in data.texts][-1:]):
        raise data.error("fastText needs a column of text, and there is none; write another format")
    texts = [" ".join(text.split()) for text in texts_of(data, columns)]
    if (
        row := next((row for row, text in enumerate(texts) if _LABEL.search(text)), None)
    ) is not None:
        raise data.error(
            f"fastText would take a word that starts with {PREFIX} for a label; change it", row
        )
    names = [re.sub(f"[{_SPACE}]", "_", name) for name in data.label_names]
    if (name := repeated_name(names)) is not None:
        raise data.error(f"without spaces, two labels would be named {quoted(name)}; rename one")

    warnings = list(hierarchy_lost(data, format))
    warnings += labels_without_rows(data, "fastText")
    if lost := [name for name in data.feature_names if name not in columns]:
        template = "fastText holds only a text, here {text}, so the output lacks {names}"
        warnings.append(Message("columns_lost", template, text=listed(columns), names=listed(lost)))
    if renamed := [new for new, old in zip(names, data.label_names, strict=True) if new != old]:
        template = "fastText's labels cannot hold spaces, so the output has {names}"
        warnings.append(Message("names_lost", template, names=listed(renamed)))

    def write_texts(
        file: DataFile, resampling: Resampling, description: str, weights: Floats | None
    ) -> Iterator[bytes]:
        _refuse_weights(weights)
        for block in row_blocks(resampling, ROWS_AT_ONCE):
            labels = block.labels()
            yield encoded(
                [
                    _line([names[label] for label in labels.labels_of(row)], texts[origin])
                    for row, origin in enumerate(block.origins.tolist())
                ]
            )

    return file.converted(format, None, warnings, writer=write_texts)


def _text_of(line: str) -> str:
    return _LABEL.sub("", line).strip(_SPACE)


def _line(labels: list[str], text: str) -> str:
    if not (labels or text):
        raise DataError("a row has no label and no text, and would be lost; write another format")
    return " ".join([*(PREFIX + label for label in labels), text]).rstrip(" ")


def _refuse_weights(weights: Floats | None) -> None:
    if weights is not None:
        raise DataError("fastText has no place for a row's weight; write another format")
