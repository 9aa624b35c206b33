"""A table and its record: what is taken from one, and what must go into one.

Some rows of a table may lack a tag, or the cell that showed how the tags are written.
"""

import re
from collections.abc import Sequence
from typing import Any

from mlbalance.columns.table import Table
from mlbalance.core.schema import MISSING, Kind, class_count
from mlbalance.formats.options import COLUMN_TYPES, ReadOptions
from mlbalance.formats.record import OtherColumns
from mlbalance.formats.registry import FORMATS
from mlbalance.formats.tables.label_columns import FoundLabels
from mlbalance.formats.tables.tags import Tags, class_titles


def recorded_types(table: Table, options: ReadOptions) -> dict[str, Kind]:
    """The first thing asked of a record, so this is where a stale one shows."""
    if (record := options.record) is None:
        return {}
    if not record.fits(table.names):
        raise OtherColumns
    types = {name: COLUMN_TYPES[type_] for name, type_ in record.column_types.items()}
    if record.weights:
        types[record.weights] = Kind.NUMERIC
    if record.tag_type and options.tags:
        types[options.tags[0].strip()] = COLUMN_TYPES[record.tag_type]
    return types


def as_recorded(table: Table, found: FoundLabels, options: ReadOptions) -> FoundLabels:
    """The tags under their recorded names and in that order, with those that no row has."""
    record, layout = options.record, found.layout
    if record is None or not record.labels:
        return found
    names, written_as, places = record.arranged(found.names)
    if len(names) > len(record.labels) and not _has_names(table, options):
        raise OtherColumns  # such a file has no names of columns that could show it
    if isinstance(layout, Tags):
        if layout.is_vector and len(found.names) != len(record.labels):
            return found
        layout = layout.rearranged(written_as, places)
    if names == found.names and written_as == names:
        return found
    found = found._replace(
        layout=layout,
        names=names,
        known=found.known.renumbered(places, len(names)),
        unknown=found.unknown.renumbered(places, len(names)),
    )
    if found.titles:
        classes = table.columns[layout.columns[0]].class_names
        return found._replace(titles=class_titles(names, classes))
    has_values = isinstance(layout, Tags) and layout.states is not None
    return found if has_values else found._replace(class_count=class_count(names))


def _has_names(table: Table, options: ReadOptions) -> bool:
    return options.format not in ("csv", "tsv", "fasttext") or table.header_line is not None


def settled_options(table: Table, labels: FoundLabels, options: ReadOptions) -> dict[str, Any]:
    """The options that were given, and those that say what the whole table showed."""
    tags, separator = list(options.tags or ()), options.tag_separator
    values = [*labels.label_value, *options.label_value]
    if isinstance(layout := labels.layout, Tags):
        tags = tags or [table.names[layout.column]]
    if isinstance(layout, Tags) and layout.notation.separator:
        separator = separator or separator_to_record(layout.notation.separator, layout.names)
        values[:0] = [f"{text.strip()}=0" for text in layout.notation.blanks]
        values[:0] = [f"{tag}=1" for tag in layout.names if tag.lower() in MISSING]
    is_delimited = "delimited" in FORMATS[str(options.format)].traits
    return {
        "delimiter": options.delimiter if is_delimited else None,
        "no_header": options.no_header and is_delimited,
        "tags": tags,
        "tag_separator": separator,
        "merge_by": options.merge_by,
        "label_value": list(dict.fromkeys(reversed(values)))[::-1],  # the last one wins
    }


def separator_to_record(separator: str, tags: Sequence[str]) -> str | None:
    """None if any rows show it, so that the file may be saved again with another."""
    return separator if any(re.search(r"[^\w.-]", tag) for tag in tags) else None
