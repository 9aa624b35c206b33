"""Writes LIBSVM: a kept row as it was typed, and any other from the Dataset."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
import scipy

from mlbalance.core.arrays import (
    NO_ROW,
    Bools,
    Floats,
    Matrix,
    cells_per_row,
)
from mlbalance.core.errors import DataError
from mlbalance.core.resampling import Resampling
from mlbalance.formats.base import DataFile
from mlbalance.formats.files import encoded
from mlbalance.formats.libsvm.reader import BLOCK_CELLS, ROW, Records
from mlbalance.formats.losses import labels_renumbered
from mlbalance.formats.parts import Part, parts


def write(
    file: DataFile, resampling: Resampling, description: str, weights: Floats | None
) -> Iterator[bytes]:
    if weights is not None:
        raise DataError("LIBSVM has no place for a row's weight; write another format")
    records: Records = file.records
    if records.counts:
        yield encoded([" ".join(map(str, [len(resampling), *records.counts]))])
    for number, part in enumerate(parts(resampling, BLOCK_CELLS // cells_per_row(file.data.X) + 1)):
        lines = _own_lines(file, part) if records.lines else _lines(records, part)
        if not number and not records.counts:
            lines[0] = _with_zeros(lines[0], _ends_not_shown(file, resampling))
        yield encoded(lines)


def _ends_not_shown(file: DataFile, resampling: Resampling) -> list[int]:
    """Readers take the first and last index from the rows, and would shift or cut columns."""
    records: Records = file.records
    X = file.data.X
    if not records.lines:
        first_row = records.encode(X[resampling.origins[:1]])
        return [records.first_index + first_row.shape[1] - 1] if first_row.shape[1] else []
    if len(resampling.kept) == X.shape[0] or not X.shape[1]:
        return []
    copies = resampling.source[resampling.partner == NO_ROW]
    unchanged = np.append(resampling.kept, copies)
    ends = {X.shape[1] - 1} | ({0} if records.first_index == 0 else set())
    return [end + records.first_index for end in ends if not X[:, [end]][unchanged].size]


def _with_zeros(line: str, indices: list[int]) -> str:
    row = ROW.match(line)
    assert row
    pairs = {int(pair.partition(":")[0]): pair for pair in row["pairs"].split()}
    if pairs.keys() >= set(indices):
        return line
    pairs = {index: f"{index}:0" for index in indices} | pairs
    words = [row["labels"] or "", *(pairs[index] for index in sorted(pairs)), row["comment"] or ""]
    return " ".join(words).rstrip()


def keep_labels(file: DataFile, keep: Bools) -> DataFile:
    """The other labels keep their numbers, unless a first line says how many there are."""
    records = replace(file.records, numbers=file.data.label_names, relabel_all=True)
    if not records.counts:
        return replace(file, records=records)
    count = len(records.numbers)
    records = replace(
        records, numbers=list(map(str, range(count))), counts=(records.counts[0], count)
    )
    return replace(file, records=records, rewriting_warnings=tuple(labels_renumbered(keep)))


def _own_lines(file: DataFile, part: Part) -> list[str]:
    records: Records = file.records
    lines = [records.lines[row] for row in part.origins.tolist()]
    labels = part.labels()
    relabelled = ((labels ^ file.data.labels[part.origins]).sizes > 0) | records.relabel_all
    synthetic = part.synthetic
    made = _pairs(records, part.features()) if synthetic.any() else []
    for row in np.flatnonzero(relabelled | synthetic).tolist():
        old = ROW.match(lines[row])
        assert old
        pairs = made[row] if synthetic[row] else old["pairs"].strip()
        names = [records.numbers[label] for label in labels.labels_of(row)]
        lines[row] = _line(records, names, pairs) + (f" {old['comment']}" if old["comment"] else "")
    return lines


def _lines(records: Records, part: Part) -> list[str]:
    labels = part.labels()
    names = [records.numbers[label] for label in labels.label.tolist()]
    pairs = _pairs(records, records.encode(part.features()))
    ends = pairwise(labels.starts.tolist())
    return [_line(records, names[a:b], text) for (a, b), text in zip(ends, pairs, strict=True)]


def _line(records: Records, labels: list[str], pairs: str) -> str:
    """A row with nothing in it spells a zero, as a blank line would be skipped."""
    return f"{','.join(labels)} {pairs or ('' if labels else f'{records.first_index}:0')}".rstrip()


def _pairs(records: Records, values: Matrix) -> list[str]:
    X = scipy.sparse.csr_array(values)
    X.sort_indices()
    X.eliminate_zeros()
    indices = (X.indices + records.first_index).tolist()
    cells = [
        f"{at}:{value!r}".removesuffix(".0")
        for at, value in zip(indices, X.data.tolist(), strict=True)
    ]
    rows = [cells[start:stop] for start, stop in pairwise(X.indptr.tolist())]
    return [" ".join(row) for row in rows]
