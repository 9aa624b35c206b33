"""Reads an ARFF file into a Dataset, keeping each row's text for the writer."""

import codecs
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy

from mlbalance.columns.non_features import identifiers, label_copies
from mlbalance.core.arrays import (
    Bools,
    Floats,
    Ints,
    Matrix,
    stack_rows,
    stored_rows,
    stored_values,
    take_columns,
    to_dense,
)
from mlbalance.core.files import STREAM, display_name, open_lines
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import (
    DataError,
    Message,
    ParameterError,
    counted,
    data_error,
    listed,
    quoted,
)
from mlbalance.core.parallel import in_threads
from mlbalance.core.progress import track
from mlbalance.core.roles import Roles
from mlbalance.core.schema import NO_PARENT, Kind, Schema
from mlbalance.data.dataset import Dataset
from mlbalance.formats.arff.bulk import BulkParser, Parsed
from mlbalance.formats.arff.header import Attribute, Header, read_header
from mlbalance.formats.arff.labels import FoundAttributes, Layout, find_labels, labels_by_name
from mlbalance.formats.arff.records import ArffRecords, long_numbers, string_features
from mlbalance.formats.arff.rows import Row, RowParser, split_tidy
from mlbalance.formats.arff.tokens import LineError, parse_number
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.label_choice import UNKNOWN, columns_named, no_such_name
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.record import Record

PARSING_THREADS = 3  # more would cost memory, and mostly queue for the interpreter's lock

BLOCK_CHARACTERS = 1 << 21  # smaller blocks make the threads trade the interpreter's lock too often
BLOCK_LINES = 2048


class Batch(NamedTuple):
    first_line: int
    lines: list[str]


class ParsedBlock(NamedTuple):
    """The rows in a batch."""

    lines: Ints  # each row's line number
    texts: list[str]  # tidy, as in Row
    weights: list[str]
    features: Matrix
    labels: LabelMatrix
    unknown: LabelMatrix


def read(path: str, options: ReadOptions, has_labels: bool = True) -> DataFile:
    """A file of scores has no labels, and its attributes keep the types that it declares."""
    origin = display_name(path)
    xml = None if options.labels is None else Path(options.labels)
    with open_lines(path, options.encoding) as lines:
        header, (data_line, first_row) = read_header(lines, origin)
        record = header.record(origin) if has_labels else None
        if record and not options.encoding and (encoding := _recorded_encoding(path, record)):
            return read(path, replace(options, encoding=encoding))
        if record and record.fits(header.names):
            options = replace(record.completing(options), encoding=options.encoding)
        if not has_labels:
            labels = FoundAttributes({}, "")
        elif options.label_columns:
            labels = labels_by_name(header, options.label_columns, origin)
        else:
            labels = find_labels(header, path, xml, options.label_count, options.record)
        layout = Layout.of(header, labels.parents, origin)
        parser = BodyParser(header.attributes, layout, origin)
        body = batches(chain([(data_line, first_row)], lines))
        blocks = list(track(in_threads(parser.parse, body, PARSING_THREADS), "Reading", None))
    if not any(block.texts for block in blocks):
        raise data_error(origin, "there are no rows below @data; add some", data_line)

    records = replace(_records(header, layout, blocks), label_value=options.label_value)
    if options.encoding and not codecs.lookup(options.encoding).name.startswith("utf-8"):
        records = replace(records, encoding=options.encoding)
    data = _dataset(records, labels, blocks, origin)
    data = _with_meaning_of_missing(data, options)
    if has_labels:
        data = _with_types(data, options)
    return DataFile(
        data,
        "arff",
        records,
        label_source=labels.source,
        label_xml=labels.xml,
        label_order=tuple(labels.parents),
        record=options.record,
        notes=tuple(_notes(data, records)),
        warnings=tuple(_orphan_warnings(data)),
    )


def _recorded_encoding(path: str, record: Record) -> str | None:
    """Unless the names show that the file has been saved in another. A pipe is read only once."""
    encoding: str | None = record.options.get("encoding")
    if encoding and path != STREAM and Path(path).is_file():
        with suppress(DataError), open_lines(path, encoding) as lines:
            return encoding if record.fits(read_header(lines, path)[0].names) else None
    return None


def _numbers(weights: list[str]) -> Floats:
    """Of weights as they follow the rows, such as ",{2}". A row without one weighs 1."""
    return np.array([parse_number(weight[2:-1]) if weight else 1.0 for weight in weights])


def _with_meaning_of_missing(data: Dataset, options: ReadOptions) -> Dataset:
    """A label's other values are declared, so ? is the only one that can be given a meaning."""
    if other := options.label_meanings.keys() - {"?", ""}:
        template = "in ARFF, {--label-value} can only say what ? means, and not {text}"
        raise ParameterError(Message("label_value", template, text=quoted(min(other))))
    meaning = options.label_meanings.get("?", options.label_meanings.get("", UNKNOWN))
    if meaning == UNKNOWN:
        return data
    labels = data.labels | data.unknown if meaning else data.labels
    return data.with_parts(labels=labels, unknown=None)


def _with_types(data: Dataset, options: ReadOptions) -> Dataset:
    """Identifiers and copies of the labels are passed through. The user has the last word."""
    declared, names = data.kinds, data.feature_names
    copies = label_copies(data.X, data.schema, data.labels)
    data = data.treating([*identifiers(data.X, data.schema), *copies], Kind.PASSTHROUGH)
    is_number = np.isin(declared, (Kind.NUMERIC, Kind.INTEGER))

    def can_be(feature: int, kind: int) -> bool:
        return is_number[feature] or kind in (declared[feature], Kind.PASSTHROUGH)

    recorded = options.record.roles.types if options.record else {}
    kinds = {
        feature: recorded[name]
        for feature, name in enumerate(names)
        if name in recorded and can_be(feature, recorded[name])
    }
    for spec, kind in options.column_types:
        if not (features := columns_named(spec, names)):
            raise data.error(no_such_name("feature", spec, names))
        for feature in (feature for feature in features if not can_be(feature, kind)):
            template = "{--column-type} cannot give {name} that type; change its declaration"
            raise data.error(Message("column_type", template, name=quoted(names[feature])))
        kinds |= dict.fromkeys(features, kind)
    treated = data.kinds.copy()
    for feature, given in kinds.items():  # an integer stays whole
        treated[feature] = declared[feature] if given == Kind.NUMERIC else given
    roles = Roles(types={names[feature]: kind for feature, kind in kinds.items()})
    return data.with_parts(schema=replace(data.schema, kinds=treated, roles=roles))


def _notes(data: Dataset, records: ArffRecords) -> Iterator[str]:
    features = np.flatnonzero((data.kinds == Kind.PASSTHROUGH) & (data.kinds != records.kinds))
    if names := [data.feature_names[feature] for feature in features]:
        yield f"Passed through, not compared: {listed(names)}"


def _records(header: Header, layout: Layout, blocks: list[ParsedBlock]) -> ArffRecords:
    texts = [text for block in blocks for text in block.texts]
    weights = [weight for block in blocks for weight in block.weights]
    return ArffRecords(
        header,
        layout,
        kinds=np.array([header.attributes[column].kind for column in layout.features], int),
        sparse=_is_sparse(texts, header),
        texts=lambda rows: [texts[row] for row in rows.tolist()],
        text_length=sum(map(len, texts)) // len(texts),
        weights=weights if any(weights) else [],
    )


def _is_sparse(texts: list[str], header: Header) -> bool:
    """Most rows decide, unless one omits a string or date, which no dense row can express."""
    sparse = [text for text in texts if text[0] == "{"]
    if 2 * len(sparse) > len(texts):
        return True
    passthrough = {
        column
        for column, attribute in enumerate(header.attributes)
        if attribute.kind == Kind.PASSTHROUGH
    }
    return bool(passthrough) and any(passthrough - split_tidy(text).keys() for text in sparse)


def _dataset(
    records: ArffRecords, labels: FoundAttributes, blocks: list[ParsedBlock], origin: str
) -> Dataset:
    attributes = records.header.attributes
    features = [attributes[column] for column in records.layout.features]
    names = [attributes[column].name for column in records.layout.labels]
    position: dict[str | None, int] = {name: label for label, name in enumerate(names)}
    schema = Schema(
        feature_names=[feature.name for feature in features],
        kinds=records.kinds,
        label_names=names,
        parents=np.array([position.get(labels.parents[name], NO_PARENT) for name in names]),
        categories={
            feature.name: feature.values for feature in features if feature.kind == Kind.NOMINAL
        },
        oversampled=records.header.is_oversampled,
    )
    valueless = [index for index, feature in enumerate(features) if feature.has_no_values]
    lines = np.concatenate([block.lines for block in blocks])
    return Dataset.of(
        _missing_in(_joined([block.features for block in blocks], records.sparse), valueless),
        LabelMatrix.stack([block.labels for block in blocks]),
        schema,
        unknown=LabelMatrix.stack([block.unknown for block in blocks]),
        texts=string_features(records, len(lines)),
        origin=origin,
        lines=lines,
        source=partial(long_numbers, records, len(lines)),
        weights=_numbers(records.weights) if records.weights else None,
    )


def _joined(parts: list[Matrix], sparse: bool) -> Matrix:
    if not sparse:
        return np.concatenate([to_dense(part) for part in parts])
    joined = scipy.sparse.csr_array(stack_rows(parts))
    joined.eliminate_zeros()
    return joined


def _missing_in(X: Matrix, columns: list[int]) -> Matrix:
    """An omitted cell is the first declared value, but under {} it can only be missing."""
    if not columns:
        return X
    gaps = scipy.sparse.lil_array(X.shape)
    gaps[:, columns] = np.nan
    return X + gaps.tocsr()


def _orphan_warnings(data: Dataset) -> Iterator[Message]:
    orphans = np.flatnonzero(data.schema.with_ancestors(data.labels).sizes > data.labels.sizes)
    if len(orphans):
        message = Message(
            "label_without_parent",
            "a label is set without its parent in {rows}, from here on; "
            "Mulan refuses such a file until the parents are set",
            rows=counted(len(orphans), "row"),
        )
        yield data.error(message, orphans[0]).args[0]


def batches(lines: Iterable[tuple[int, str]]) -> Iterator[Batch]:
    """Cut numbered lines into runs of bounded size."""
    batch: list[str] = []
    size = 0
    for number, line in lines:
        batch.append(line)
        size += len(line)
        if size >= BLOCK_CHARACTERS or len(batch) >= BLOCK_LINES:
            yield Batch(number - len(batch) + 1, batch)
            batch, size = [], 0
    if batch:
        yield Batch(number - len(batch) + 1, batch)


class BodyParser:
    """Turns the lines below @data into features and labels, a block at a time."""

    def __init__(self, attributes: list[Attribute], layout: Layout, origin: str) -> None:
        self.attributes, self.layout, self.origin = attributes, layout, origin
        self.bulk = BulkParser(attributes)
        self.general = RowParser(attributes)

    def parse(self, batch: Batch) -> ParsedBlock:
        """Read in bulk what can be, and the other lines one by one."""
        texts = [_without_padding(line) for line in batch.lines]
        parts = self._in_bulk(texts)
        rows = self._one_by_one(batch, done=parts)
        read, values = self._in_order([*parts, *self._as_matrices(rows)])

        numbers = batch.first_line + read
        texts = [rows[index].text if index in rows else texts[index] for index in read.tolist()]
        weights = [rows[index].weight if index in rows else "" for index in read.tolist()]
        labels, unknown = self._labels(take_columns(values, self.layout.labels), numbers, texts)
        features = take_columns(values, self.layout.features)
        return ParsedBlock(numbers, texts, weights, features, labels, unknown)

    def _in_bulk(self, texts: list[str]) -> list[Parsed]:
        braced = np.array([text[:1] == "{" and text[-1] == "}" for text in texts])
        parts = []
        for is_offered, parse in [(~braced, self.bulk.dense), (braced, self.bulk.sparse)]:
            if len(offered := np.flatnonzero(is_offered)):
                read, values = parse([texts[index] for index in offered.tolist()])
                parts.append(Parsed(offered[read], values))
        return parts

    def _one_by_one(self, batch: Batch, done: list[Parsed]) -> dict[int, Row]:
        """The remaining rows, by their place in the batch."""
        remains = np.ones(len(batch.lines), bool)
        for part in done:
            remains[part.lines] = False
        rows = {}
        for index in np.flatnonzero(remains).tolist():
            try:
                if row := self.general.parse(batch.lines[index]):
                    rows[index] = row
            except LineError as fault:
                raise data_error(self.origin, str(fault), batch.first_line + index) from None
        return rows

    def _as_matrices(self, rows: dict[int, Row]) -> Iterator[Parsed]:
        if dense := {index: row.values for index, row in rows.items() if row.columns is None}:
            yield Parsed(np.array(list(dense)), np.array(list(dense.values()), float))
        if sparse := {index: row for index, row in rows.items() if row.columns is not None}:
            values = np.array([value for row in sparse.values() for value in row.values], float)
            columns = np.array(
                [column for row in sparse.values() for column in row.columns or []], "i4"
            )
            starts = np.cumsum([0, *(len(row.values) for row in sparse.values())], dtype="i4")
            shape = len(sparse), len(self.attributes)
            matrix = scipy.sparse.csr_array((values, columns, starts), shape)
            yield Parsed(np.array(list(sparse)), matrix)

    def _in_order(self, parts: list[Parsed]) -> Parsed:
        """The parts as one, in the order of their lines."""
        parts = [part for part in parts if len(part.lines)]
        if not parts:
            return Parsed(np.arange(0), np.empty((0, len(self.attributes))))
        if len(parts) == 1:
            return parts[0]
        lines = np.concatenate([part.lines for part in parts])
        order = np.argsort(lines)
        return Parsed(lines[order], stack_rows([part.values for part in parts])[order])

    def _labels(
        self, codes: Matrix, numbers: Ints, texts: list[str]
    ) -> tuple[LabelMatrix, LabelMatrix]:
        """From the labels' codes: which labels are set, and which are unknown."""
        values = stored_values(codes)
        is_one, is_missing = values == 1, np.isnan(values)
        if (is_wrong := (values != 0) & ~is_one & ~is_missing).any():
            wrong = _cells(codes, is_wrong)
            row, column = wrong.row[0], self.layout.labels[wrong.label[0]]
            message = (
                f"label {quoted(self.attributes[column].name)} is "
                f"{quoted(split_tidy(texts[row])[column])}; a numeric label must be 0 or 1"
            )
            raise data_error(self.origin, message, numbers[row])
        labels, unknown = self.layout.flipped(_cells(codes, is_one)), _cells(codes, is_missing)
        if len(self.layout.inverted):
            labels = labels.keeping(~unknown.has(labels.row, labels.label))
        return labels, unknown


def _cells(matrix: Matrix, is_marked: Bools) -> LabelMatrix:
    """Where the marked ones of a matrix's stored values lie."""
    if isinstance(matrix, np.ndarray):
        return LabelMatrix.from_dense(is_marked)
    rows, columns = stored_rows(matrix)[is_marked], matrix.indices[is_marked]
    return LabelMatrix.from_pairs(rows, columns, matrix.shape)


def _without_padding(line: str) -> str:
    """Many tools put a space after each comma. Taking it out lets their rows be read in bulk."""
    return line.replace(", ", ",").strip(" ") if " " in line else line
