"""ARFF behind the interface of every format."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from mlbalance.core.messages import Message, listed
from mlbalance.formats.arff import meka
from mlbalance.formats.arff.encoder import encode
from mlbalance.formats.arff.header import HAS_HIERARCHY
from mlbalance.formats.arff.reader import read
from mlbalance.formats.arff.records import without_dropped_labels
from mlbalance.formats.data_file import DataFile, Writer

__all__ = ["read", "writer"]

SCATTERED = (
    "MEKA needs the labels first or last, and here they are scattered. For it, begin with "
    "`mlbalance convert --labels-last` on the whole set."
)


def writer(file: DataFile, format: str) -> Writer:
    if file.format == "arff":
        records, warnings, notes = without_dropped_labels(file), list[Message](), list[str]()
    else:
        # Imported here, so that a run on ARFF alone never waits for Arrow.
        from mlbalance.formats.arff.conversion import converted

        records, warnings, notes = converted(file.data)
    header, layout = records.header, records.layout
    count = meka.count_for(layout.labels, len(header.attributes))
    # With -C the file opens without its XML, which must not cost it the hierarchy unnoticed.
    comments = [comment for comment in header.comments if comment != HAS_HIERARCHY]
    if count and file.data.schema.is_hierarchical:
        comments.append(HAS_HIERARCHY)
    relation = meka.with_label_count(header.relation, count)
    records = replace(records, header=replace(header, comments=comments, relation=relation))
    notes += _notes_for_meka(count, [file.data.label_names[label] for label in layout.inverted])
    return Writer(partial(encode, records), warnings, notes, has_label_xml=True)


def _notes_for_meka(count: int | None, inverted: list[str]) -> Iterator[str]:
    if count is None:
        yield SCATTERED
    if inverted:
        yield f"MEKA would invert {listed(inverted)}, whose declaration has the yes before the no."
