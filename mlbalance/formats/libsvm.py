"""Multi-label LIBSVM: `3,17 1:0.5 9:1`, with or without a first line `rows features labels`.

A kept row is written as it was typed. The format has only numbers, also for the labels' names.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, pairwise
from operator import itemgetter
from typing import NamedTuple

import numpy as np
import scipy

from mlbalance.columns.table import NO_FEATURE
from mlbalance.core.arrays import (
    NO_ROW,
    Floats,
    Ints,
    Matrix,
    Sparse,
    cells_per_row,
    map_cells,
    stored_rows,
    stored_values,
    to_dense,
    uneven_blocks,
)
from mlbalance.core.files import display_name, encoded, read_lines
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import DataError, Message, counted, data_error, listed, quoted
from mlbalance.core.progress import track
from mlbalance.core.schema import NO_PARENT, Kind, Schema, class_count
from mlbalance.core.scores import are_positions
from mlbalance.data.dataset import Dataset
from mlbalance.data.resampling import Resampling
from mlbalance.formats.data_file import DataFile, OutputRows, Shape, Writer
from mlbalance.formats.label_choice import meaning_of
from mlbalance.formats.losses import (
    hierarchy_lost,
    labels_renumbered,
    labels_without_rows,
    refuse_unknown,
    refuse_weights,
)
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.record import OtherColumns, checksum
from mlbalance.formats.row_blocks import RowBlock, row_blocks
from mlbalance.grouping.together import unnamed_group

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
class LibsvmRecords:
    lines: list[str]  # as typed; none for a converted file
    numbers: list[str]  # each label's
    first_index: int = 1
    counts: tuple[int, int] | None = None  # of features and labels, on the first line
    as_numbers: Callable[[Matrix], Matrix] = lambda X: X
    relabel_all: bool = False
    corrected: LabelMatrix | None = None  # the label cells that `lines` still have as they were


class _ParsedLines(NamedTuple):
    lines: list[str]
    numbers: Ints  # in the file
    labels: list[str]
    pairs: list[str]


def read(path: str, options: ReadOptions) -> DataFile:
    origin = display_name(path)
    lines = [line.rstrip("\r\n") for line in read_lines(path, options.encoding)]
    first = next((index for index, line in enumerate(lines) if line.strip()[:1] not in "#"), None)
    if first is None:
        raise data_error(origin, "the file is empty; add rows such as `3,17 1:0.5 9:1`")
    header = _COUNTS.fullmatch(lines[first])
    count, *counts = map(int, header.groups()) if header else (None,)
    rows = _parse_lines(lines, first + 1 if header else 0, count, origin)
    if count not in (None, len(rows.lines)) or not rows.lines:
        message = f"this line promises {count:,} rows, but {len(rows.lines):,} follow"
        raise data_error(origin, f"{message}; check that the file is whole", first + 1)
    if max(counts, default=0) > MOST_NAMES:
        message = f"there are more features or labels than the limit of {MOST_NAMES:,}"
        raise data_error(origin, f"{message}; number only those that occur", first + 1)
    X, first_index = _read_features(rows, counts[0] if header else None, origin)
    labels, names = _read_labels(rows, counts[1] if header else None, origin)
    fractional = np.bincount(X.indices[np.abs(X.data - np.rint(X.data)) > 0], minlength=X.shape[1])
    kinds = np.where(fractional > 0, Kind.NUMERIC, Kind.INTEGER)
    features = [str(feature + first_index) for feature in range(X.shape[1])]
    numbers, record = names, options.record
    if record and record.labels:
        names, numbers, places = record.arranged(numbers)
        if not record.fits(features) or len(names) > len(record.labels):
            raise OtherColumns
        labels = labels.renumbered(places, len(names))
    counts_from_one = are_positions(names, first=1)  # as many files do
    classes = None if counts_from_one else class_count(names)
    schema = Schema(
        features,
        kinds,
        names,
        np.full(len(names), NO_PARENT),
        class_count=classes,
        numbered_features=True,
        has_tags=True,
    )
    data = Dataset.of(X, labels, schema, origin=origin, lines=rows.numbers)
    records = LibsvmRecords(
        rows.lines, numbers, first_index, (counts[0], counts[1]) if header else None
    )
    source = "the numbers that start each line"
    return DataFile(data, "libsvm", records, label_source=source, record=record)


def _parse_lines(lines: list[str], start: int, promised: int | None, origin: str) -> _ParsedLines:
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
    return _ParsedLines(texts, np.array(numbers, int), labels, pairs)


def _read_features(rows: _ParsedLines, declared: int | None, origin: str) -> tuple[Sparse, int]:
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


def _read_labels(
    rows: _ParsedLines, declared: int | None, origin: str
) -> tuple[LabelMatrix, list[str]]:
    sizes = [len(text.split()) for text in rows.labels]
    numbers = np.array(" ".join(rows.labels).split(), np.int64)
    if declared is None:
        names, numbers = np.unique(numbers, return_inverse=True)
    else:
        names, starts = np.arange(declared), np.append(0, np.cumsum(sizes))
        _refuse_beyond(rows, starts, numbers, declared, "label", True, origin)
    if not len(names):
        raise data_error(origin, "no row has a label; start each line with its labels' numbers")
    return LabelMatrix.from_tags(np.array(sizes), numbers, len(names)), list(
        map(str, names.tolist())
    )


def _refuse_beyond(
    rows: _ParsedLines,
    starts: Ints,
    numbers: Ints,
    limit: int,
    noun: str,
    declared: bool,
    origin: str,
) -> None:
    if len(beyond := np.flatnonzero(numbers >= limit)):
        reason = f"the limit of {limit:,}; number only those that occur"
        if declared:
            reason = f"the first line's {counted(limit, noun)}, which count from 0; correct either"
        line = rows.numbers[np.searchsorted(starts, beyond[0], side="right") - 1]
        raise data_error(origin, f"{noun} {numbers[beyond[0]]} is beyond {reason}", line)


def writer(file: DataFile, format: str) -> Writer:
    """Where labels are dropped, the others keep their numbers, unless a first line counts them."""
    if file.format != "libsvm":
        return _converted(file.data)
    records, losses = replace(file.records, corrected=file.corrected), []
    if file.dropped:
        numbers = list(compress(records.numbers, file.dropped.keep))
        records = replace(records, numbers=numbers, relabel_all=True)
    if file.dropped and records.counts:
        numbers = list(map(str, range(file.data.labels.width)))
        records = replace(records, numbers=numbers, counts=(records.counts[0], len(numbers)))
        losses = list(labels_renumbered(file.dropped.keep))
    schema = file.data.schema
    shape = Shape(
        schema.feature_names, written_as=records.numbers, feature_numbering=schema.feature_numbering
    )
    return Writer(partial(_encode, records), shape, only_recorded=losses)


def _encode(records: LibsvmRecords, rows: OutputRows) -> Iterator[bytes]:
    if rows.weights is not None:
        raise DataError("LIBSVM has no place for a row's weight; write another format")
    resampling = rows.resampling
    if records.counts:
        yield encoded([" ".join(map(str, [len(resampling), *records.counts]))])
    size = BLOCK_CELLS // cells_per_row(resampling.data.X) + 1
    for number, block in enumerate(row_blocks(resampling, size)):
        lines = _lines(records, block)
        if not number and not records.counts:
            lines[0] = _with_zeros(lines[0], _ends_not_shown(records, resampling))
        yield encoded(lines)


def _ends_not_shown(records: LibsvmRecords, resampling: Resampling) -> list[int]:
    """Readers take the first and last index from the rows, and would shift or cut columns."""
    X = resampling.data.X
    if not records.lines:
        first_row = records.as_numbers(X[resampling.origins[:1]])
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


def _lines(records: LibsvmRecords, block: RowBlock) -> list[str]:
    """A line of the input is made anew only as far as it has changed."""
    labels, origins = block.labels(), block.origins.tolist()
    lines = [records.lines[row] for row in origins] if records.lines else [""] * len(origins)
    has_new_features = block.synthetic | (not records.lines)
    is_relabelled = (labels ^ block.resampling.data.labels[block.origins]).sizes > 0
    if records.corrected is not None:
        is_relabelled |= records.corrected.sizes[block.origins] > 0
    made = _pairs(records, records.as_numbers(block.features())) if has_new_features.any() else []
    for row in np.flatnonzero(is_relabelled | has_new_features | records.relabel_all).tolist():
        old = ROW.match(lines[row])
        assert old
        pairs = made[row] if has_new_features[row] else old["pairs"].strip()
        names = [records.numbers[label] for label in labels.labels_of(row)]
        lines[row] = _line(records, names, pairs) + (f" {old['comment']}" if old["comment"] else "")
    return lines


def _line(records: LibsvmRecords, labels: list[str], pairs: str) -> str:
    """A row with nothing in it is written with a zero, as a blank line would be skipped."""
    return f"{','.join(labels)} {pairs or ('' if labels else f'{records.first_index}:0')}".rstrip()


def _pairs(records: LibsvmRecords, values: Matrix) -> list[str]:
    X = scipy.sparse.csr_array(values)
    X.sort_indices()
    X.eliminate_zeros()
    indices = (X.indices + records.first_index).tolist()
    cells = [
        f"{index}:{value!r}".removesuffix(".0")
        for index, value in zip(indices, X.data.tolist(), strict=True)
    ]
    rows = [cells[start:stop] for start, stop in pairwise(X.indptr.tolist())]
    return [" ".join(row) for row in rows]


def _converted(data: Dataset) -> Writer:
    from mlbalance.formats.conversion import Conversion  # it needs Arrow, and LIBSVM alone does not

    _refuse_gaps(data)
    refuse_weights(data, "LIBSVM")
    texts = np.flatnonzero(data.kinds == Kind.PASSTHROUGH).tolist()
    has_numbers = all(re.fullmatch("0|[1-9][0-9]{0,17}", name) for name in data.label_names)
    numbers = data.label_names if has_numbers else list(map(str, range(data.labels.width)))
    conversion, warnings = Conversion(data, "libsvm"), []
    losses = [*hierarchy_lost(data, "LIBSVM"), *labels_without_rows(data, "LIBSVM")]
    lost = [data.feature_names[feature] for feature in texts]
    lost += [column.name for column, _ in conversion.columns if column.first_feature == NO_FEATURE]
    if not has_numbers:
        template = (
            "LIBSVM has no names, so the labels are numbered from 0 in this order: {names}; "
            "to number all parts alike, split with {--to:libsvm}"
        )
        losses.append(Message("names_lost", template, names=listed(data.label_names)))
    if lost:
        template = (
            "LIBSVM holds only features, so the output lacks {names}; another format keeps it"
        )
        warnings.append(Message("columns_lost", template, names=listed(lost)))
    tables = {
        feature: _numbers_for(data.categories[name])
        for feature, name in enumerate(data.feature_names)
        if data.categories.get(name) and feature not in texts
    }
    tables = {
        feature: table
        for feature, table in tables.items()
        if table.tolist() != [[0], [1]] or _are_words(data, feature)
    }
    notes = conversion.notes
    if tables:
        names = listed([data.feature_names[feature] for feature in tables])
        notes.append(
            f"LIBSVM has only numbers, so {names} became "
            "one 0/1 feature for each value, or a single one if there are two."
        )
    records = LibsvmRecords([], numbers, as_numbers=partial(_as_numbers, tables, set(texts)))
    meanings = list(_meanings(data, tables))
    shape = Shape(
        [str(index + records.first_index) for index in range(len(meanings))],
        new_names={},
        written_as=numbers,
        feature_numbering=checksum(meanings),
        unnamed_group=unnamed_group(data),
    )
    return Writer(partial(_encode, records), shape, warnings, notes, losses)


def _meanings(data: Dataset, tables: dict[int, Floats]) -> Iterator[str]:
    """What each index of the output stands for."""
    for feature in np.flatnonzero(data.kinds != Kind.PASSTHROUGH).tolist():
        name = data.feature_names[feature]
        if feature not in tables:
            yield name
            continue
        for column in tables[feature].T:
            values = sorted(zip(data.categories[name], column.tolist(), strict=False))
            yield f"{name} {values if len(values) <= 2 else max(values, key=itemgetter(1))}"


def _are_words(data: Dataset, feature: int) -> bool:
    return list(data.categories[data.feature_names[feature]]) != ["0", "1"]


def _numbers_for(categories: Sequence[str]) -> Floats:
    """For each code, the values that stand for it."""
    if len(categories) > 2:
        return np.eye(len(categories))
    meanings = [meaning_of(text, {}) for text in categories]
    return np.array(meanings if set(meanings) == {0, 1} else [0, 1], float)[:, None]


def _as_numbers(tables: dict[int, Floats], texts: set[int], X: Matrix) -> Matrix:
    pieces, start = [], 0
    for feature in [*sorted({*tables, *texts}), X.shape[1]]:
        pieces.append(scipy.sparse.csr_array(X[:, start:feature]))
        if feature in tables:
            codes = to_dense(X[:, [feature]])[:, 0].astype(int)
            pieces.append(scipy.sparse.csr_array(tables[feature][codes]))
        start = feature + 1
    return scipy.sparse.hstack(pieces, format="csr")


def _refuse_gaps(data: Dataset) -> None:
    """What LIBSVM leaves out is read as 0."""
    refuse_unknown(data, "LIBSVM")
    is_kept = data.kinds != Kind.PASSTHROUGH
    gaps = map_cells(data.X, lambda values, columns: np.isnan(values) & is_kept[columns])
    if stored_values(gaps).any():
        rows, columns = gaps.nonzero()[:2]
        fault = f"{quoted(data.feature_names[columns[0]])} is missing"
        message = f"{fault}, which LIBSVM would turn into 0; fill it in, or write another format"
        raise data.error(message, rows[0])
