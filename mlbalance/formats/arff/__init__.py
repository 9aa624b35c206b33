"""ARFF behind the interface of every format."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from mlbalance.core.messages import listed
from mlbalance.formats.arff import meka
from mlbalance.formats.arff.encoder import encode
from mlbalance.formats.arff.header import HAS_HIERARCHY
from mlbalance.formats.arff.reader import read
from mlbalance.formats.arff.records import without_dropped_labels
from mlbalance.formats.data_file import DataFile, Shape, Writer

__all__ = ["read", "writer"]

SCATTERED = (
    "MEKA needs the labels first or last, and here they are scattered. For it, begin with "
    "`mlbalance convert --labels-last` on the whole set."
)


def writer(file: DataFile, format: str) -> Writer:
    if file.format == "arff":
        records = replace(without_dropped_labels(file), corrected=file.corrected)
        new_names, notes = None, list[str]()
    else:
        # Imported here, so that a run on ARFF alone never waits for Arrow.
        from mlbalance.formats.arff.conversion import converted

        records, new_names, notes = converted(file.data)
    header, layout = records.header, records.layout
    count = meka.count_for(layout.labels, len(header.attributes))
    # With -C the file opens without its XML, which must not cost it the hierarchy unnoticed.
    comments = [comment for comment in header.comments if comment != HAS_HIERARCHY]
    if count and file.data.schema.is_hierarchical:
        comments.append(HAS_HIERARCHY)
    relation = meka.with_label_count(header.relation, count)
    records = replace(records, header=replace(header, comments=comments, relation=relation))
    notes += _notes_for_meka(count, [file.data.label_names[label] for label in layout.inverted])
    encoding = None if records.encoding == "utf-8" else records.encoding
    options = {"encoding": encoding, "label_value": list(records.label_value)}
    shape = Shape(header.names, new_names=new_names, options=options, has_weight_column=False)
    return Writer(partial(encode, records), shape, notes=notes, has_label_xml=True)


def _notes_for_meka(count: int | None, inverted: list[str]) -> Iterator[str]:
    if count is None:
        yield SCATTERED
    if inverted:
        yield f"MEKA would invert {listed(inverted)}, whose declaration has the yes before the no."
