"""Reads LIBSVM, keeping each line for the writer."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from mlbalance.core.arrays import (
    Ints,
    Matrix,
    Sparse,
    stored_rows,
    uneven_blocks,
)
from mlbalance.core.dataset import Dataset
from mlbalance.core.errors import counted, data_error, quoted
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.progress import track
from mlbalance.core.schema import NO_PARENT, Kind, Schema, class_count
from mlbalance.formats.base import DataFile
from mlbalance.formats.files import display_name, read_lines
from mlbalance.formats.options import ReadOptions

MOST_NAMES = 1 << 22  # of features, and of labels
BLOCK_CELLS = 1 << 17

_COUNTS = re.compile(r"\s*(\d{1,18})\s+(\d{1,18})\s+(\d{1,18})\s*", re.A)
_LABEL = r"\+?\d{1,18}+(?:\.0++)?+(?![\d:])"
_BETWEEN_LABELS = re.compile(r",|\.0+")
_PAIR = r"\d{1,15}+:[-+]?+(?:(?:\d++\.?+\d*+|\.\d++)(?:e[-+]?\d++)?+|nan|inf(?:inity)?+)(?![^\s#])"
ROW = re.compile(
    rf"\s*+(?P<labels>{_LABEL}(?:\s*+,\s*+{_LABEL})*+,?+)?+(?P<pairs>(?:\s*+{_PAIR})*+)\s*+"
    r"(?P<comment>#.*)?",
    re.I | re.A,
)


@dataclass(frozen=True, eq=False)
class Records:
    lines: list[str]  # as typed; none for a converted file
    numbers: list[str]  # each label's
    first_index: int = 1
    counts: tuple[int, int] | None = None  # of features and labels, on the first line
    encode: Callable[[Matrix], Matrix] = lambda X: X
    relabel_all: bool = False


class _Rows(NamedTuple):
    lines: list[str]
    numbers: Ints  # in the file
    labels: list[str]
    pairs: list[str]


def read(path: str, options: ReadOptions) -> DataFile:
    origin = display_name(path)
    lines = [line.rstrip("\r\n") for line in read_lines(path, options.encoding)]
    first = next((at for at, line in enumerate(lines) if line.strip()[:1] not in "#"), None)
    if first is None:
        raise data_error(origin, "the file is empty; add rows such as `3,17 1:0.5 9:1`")
    header = _COUNTS.fullmatch(lines[first])
    count, *counts = map(int, header.groups()) if header else (None,)
    rows = _rows(lines, first + 1 if header else 0, count, origin)
    if count not in (None, len(rows.lines)) or not rows.lines:
        message = f"this line promises {count:,} rows, but {len(rows.lines):,} follow"
        raise data_error(origin, f"{message}; check that the file is whole", first + 1)
    if max(counts, default=0) > MOST_NAMES:
        message = f"there are more features or labels than the limit of {MOST_NAMES:,}"
        raise data_error(origin, f"{message}; number only those that occur", first + 1)
    X, first_index = _features(rows, counts[0] if header else None, origin)
    labels, names = _labels(rows, counts[1] if header else None, origin)
    fractional = np.bincount(X.indices[np.abs(X.data - np.rint(X.data)) > 0], minlength=X.shape[1])
    kinds = np.where(fractional > 0, Kind.NUMERIC, Kind.INTEGER)
    features = [str(at + first_index) for at in range(X.shape[1])]
    counts_from_one = names == [str(number + 1) for number in range(len(names))]  # as many files do
    classes = None if counts_from_one else class_count(names)
    schema = Schema(features, kinds, names, np.full(len(names), NO_PARENT), class_count=classes)
    data = Dataset.of(X, labels, schema, origin=origin, lines=rows.numbers)
    records = Records(rows.lines, names, first_index, (counts[0], counts[1]) if header else None)
    return DataFile(data, "libsvm", records, label_source="the numbers that start each line")


def _rows(lines: list[str], start: int, promised: int | None, origin: str) -> _Rows:
    # A row with no label and no feature is a blank line, which only the count can vouch for.
    blanks_are_rows = promised == len(lines) - start
    texts, numbers, labels, pairs = [], [], [], []
    for number, line in enumerate(lines[start:], start + 1):
        match = ROW.match(line)
        assert match
        if match.end() < len(line):
            word = line[max(line.rfind(" ", 0, match.end() + 1), 0) :].split()[0]
            message = (
                f"cannot read {quoted(word, 40)}; a row is its labels' numbers with commas "
                "between, then index:value pairs, as in `3,17 1:0.5 9:1`"
            )
            raise data_error(origin, message, number)
        if match["labels"] or match["pairs"] or blanks_are_rows:
            texts.append(line)
            numbers.append(number)
            labels.append(_BETWEEN_LABELS.sub(" ", match["labels"] or ""))
            pairs.append(match["pairs"])
    return _Rows(texts, np.array(numbers, int), labels, pairs)


def _features(rows: _Rows, declared: int | None, origin: str) -> tuple[Sparse, int]:
    sizes = np.array([text.count(":") for text in rows.pairs])
    indices, values = [], []
    for part in track(uneven_blocks(sizes, BLOCK_CELLS), "Reading", None):
        numbers = np.array(" ".join(rows.pairs[part]).replace(":", " ").split(), float)
        indices.append(numbers[::2].astype(np.int64))
        values.append(numbers[1::2].copy())
    index, starts = np.concatenate(indices), np.append(0, np.cumsum(sizes))
    limit = MOST_NAMES if declared is None else declared
    _refuse_beyond(rows, starts, index, limit, "feature", declared is not None, origin)
    first_index = int(declared is None and not (index == 0).any())
    width = int(index.max(initial=0)) + 1 - first_index if declared is None else declared
    stored = np.concatenate(values), (index - first_index).astype(np.int32), starts
    if len(index) < 2**31:  # scikit-learn's trees and linear models take only 32-bit indices
        stored = *stored[:2], starts.astype(np.int32)
    X = scipy.sparse.csr_array(stored, (len(sizes), width))
    X.sort_indices()
    row = stored_rows(X)
    if len(repeats := np.flatnonzero((np.diff(X.indices) == 0) & (np.diff(row) == 0))):
        message = f"index {X.indices[repeats[0]] + first_index} is repeated; list each index once"
        raise data_error(origin, message, rows.numbers[row[repeats[0]]])
    X.eliminate_zeros()
    return X, first_index


def _labels(rows: _Rows, declared: int | None, origin: str) -> tuple[LabelMatrix, list[str]]:
    sizes = [len(text.split()) for text in rows.labels]
    numbers = np.array(" ".join(rows.labels).split(), np.int64)
    if declared is None:
        names, numbers = np.unique(numbers, return_inverse=True)
    else:
        names, starts = np.arange(declared), np.append(0, np.cumsum(sizes))
        _refuse_beyond(rows, starts, numbers, declared, "label", True, origin)
    if not len(names):
        raise data_error(origin, "no row has a label; start each line with its labels' numbers")
    row, shape = np.repeat(np.arange(len(sizes)), sizes), (len(sizes), len(names))
    return LabelMatrix.from_pairs(row, numbers, shape), list(map(str, names.tolist()))


def _refuse_beyond(
    rows: _Rows, starts: Ints, numbers: Ints, limit: int, noun: str, declared: bool, origin: str
) -> None:
    if len(beyond := np.flatnonzero(numbers >= limit)):
        reason = f"the limit of {limit:,}; number only those that occur"
        if declared:
            reason = f"the first line's {counted(limit, noun)}, which count from 0; correct either"
        line = rows.numbers[np.searchsorted(starts, beyond[0], side="right") - 1]
        raise data_error(origin, f"{noun} {numbers[beyond[0]]} is beyond {reason}", line)
