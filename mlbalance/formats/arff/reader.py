"""Reads an ARFF file into a Dataset, keeping each row's text for the writer."""

import codecs
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import scipy

from mlbalance.core.arrays import Floats, Matrix, keep_freed_memory, stack_rows, to_dense
from mlbalance.core.dataset import Dataset
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import Message, ParameterError, counted, data_error, quoted
from mlbalance.core.parallel import in_threads
from mlbalance.core.progress import track
from mlbalance.core.schema import NO_PARENT, Kind, Schema
from mlbalance.formats.arff.body import BodyParser, ParsedBlock, batches
from mlbalance.formats.arff.header import Header, read_header
from mlbalance.formats.arff.labels import FoundAttributes, Layout, find_labels, labels_by_name
from mlbalance.formats.arff.records import ArffRecords, long_numbers, string_features
from mlbalance.formats.arff.rows import split_tidy
from mlbalance.formats.arff.tokens import parse_number
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.files import display_name, open_lines
from mlbalance.formats.label_choice import UNKNOWN
from mlbalance.formats.options import ReadOptions

PARSING_THREADS = 3  # more would cost memory, and mostly queue for the interpreter's lock


def read(path: str, options: ReadOptions) -> DataFile:
    keep_freed_memory()
    origin = display_name(path)
    xml = None if options.labels is None else Path(options.labels)
    with open_lines(path, options.encoding) as lines:
        header, (data_line, first_row) = read_header(lines, origin)
        if options.label_columns:
            labels = labels_by_name(header, options.label_columns, origin)
        else:
            labels = find_labels(header, path, xml, options.label_count)
        layout = Layout.of(header, labels.parents, origin)
        parser = BodyParser(header.attributes, layout, origin)
        body = batches(chain([(data_line, first_row)], lines))
        blocks = list(track(in_threads(parser.parse, body, PARSING_THREADS), "Reading", None))
    if not any(block.texts for block in blocks):
        raise data_error(origin, "there are no rows below @data; add some", data_line)

    records = _records(header, layout, blocks)
    data = _dataset(records, labels, blocks, origin)
    data = _with_meaning_of_missing(data, options)
    if (data.unknown.sizes == data.unknown.width).all():
        raise data_error(origin, "every label is missing (?); there is nothing to balance")
    return DataFile(
        data,
        "arff",
        records,
        label_source=labels.source,
        label_xml=labels.xml,
        label_order=tuple(labels.parents),
        weights=_numbers(records.weights) if records.weights else None,
        warnings=(*labels.warnings, *_orphan_warnings(data)),
        rewriting_warnings=tuple(_encoding_warnings(header, options.encoding)),
    )


def _numbers(weights: list[str]) -> Floats:
    """Of weights as they follow the rows, such as ",{2}". A row without one weighs 1."""
    return np.array([parse_number(each[2:-1]) if each else 1.0 for each in weights])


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
    carried = {at for at, each in enumerate(header.attributes) if each.kind == Kind.PASSTHROUGH}
    return bool(carried) and any(carried - split_tidy(text).keys() for text in sparse)


def _dataset(
    records: ArffRecords, labels: FoundAttributes, blocks: list[ParsedBlock], origin: str
) -> Dataset:
    attributes = records.header.attributes
    features = [attributes[column] for column in records.layout.features]
    names = [attributes[column].name for column in records.layout.labels]
    position: dict[str | None, int] = {name: at for at, name in enumerate(names)}
    schema = Schema(
        feature_names=[feature.name for feature in features],
        kinds=records.kinds,
        label_names=names,
        parents=np.array([position.get(labels.parents[name], NO_PARENT) for name in names]),
        categories={each.name: each.values for each in features if each.kind == Kind.NOMINAL},
    )
    valueless = [at for at, each in enumerate(features) if each.has_no_values]
    lines = np.concatenate([block.lines for block in blocks])
    return Dataset.of(
        _missing_in(_joined([block.features for block in blocks], records.sparse), valueless),
        LabelMatrix.stack([block.labels for block in blocks]),
        schema,
        unknown=LabelMatrix.stack([block.unknown for block in blocks]),
        texts=string_features(records, len(lines)),
        origin=origin,
        lines=lines,
        originals=partial(long_numbers, records, len(lines)),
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


def _encoding_warnings(header: Header, encoding: str | None) -> Iterator[Message]:
    """Weka reads a training set and its test set in one encoding, and compares their headers."""
    if encoding is None or codecs.lookup(encoding).name.startswith("utf-8"):
        return
    words = (word for each in header.attributes for word in (each.name, *each.values))
    if example := next((word for word in words if not word.isascii()), None):
        yield Message(
            "encoding_changed",
            "the output is UTF-8, which spells {word} differently, so Weka refuses it beside a "
            "test set that is still {encoding}; convert each such file too, with "
            "`mlbalance convert --encoding {encoding} IN OUT`",
            word=quoted(example),
            encoding=encoding,
        )
