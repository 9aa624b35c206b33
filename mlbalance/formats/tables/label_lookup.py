"""Which columns are the labels. docs/tables.md gives the order of the lookup."""

from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from mlbalance.columns.cells import decoded, is_list, is_text
from mlbalance.core.errors import counted, data_error, listed, quoted
from mlbalance.core.messages import Message
from mlbalance.formats.arff.label_xml import LabelXml, read_label_xml
from mlbalance.formats.arff.labels import xml_by_name
from mlbalance.formats.files import STREAM
from mlbalance.formats.label_choice import columns_named, no_such_name
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.tables.hints import labels_unnamed, title_hint
from mlbalance.formats.tables.label_columns import FoundLabels, read_label_columns
from mlbalance.formats.tables.table import Table
from mlbalance.formats.tables.tag_reading import read_tags


def with_declared_types(table: Table, options: ReadOptions) -> Table:
    """The user has the last word, and before that, the training file if this is its test file."""
    declared = {
        position: options.first_file_types[name]
        for position, name in enumerate(table.names)
        if name in options.first_file_types
    }
    for spec, kind in options.column_types:
        if not (positions := columns_named(spec, table.names)):
            raise _no_such_column(table, spec)
        # A pattern such as * is about features, and must not change how tags are read.
        is_pattern = spec.strip() not in table.names
        declared |= {
            p: kind for p in positions if not (is_pattern and _may_be_tags(table, p, options))
        }
    columns = [replace(c, declared=declared.get(c.position, c.declared)) for c in table.columns]
    return replace(table, columns=columns)


def _may_be_tags(table: Table, position: int, options: ReadOptions) -> bool:
    if options.tags is not None:
        return table.names[position] == options.tags.strip()
    return not (options.label_columns or options.label_count) and _holds_tags(table, position)


def find_labels(
    table: Table, path: str, options: ReadOptions
) -> tuple[FoundLabels, str, LabelXml | None]:
    """The labels, what named them, and the XML if that was one."""
    xml = None
    if options.tags is not None:
        if options.tags.strip() not in table.names:
            raise _no_such_column(table, options.tags)
        return _tags(table, table.names.index(options.tags.strip()), options)
    if options.label_columns:
        chosen = {spec: columns_named(spec, table.names) for spec in options.label_columns}
        if absent := [spec for spec, columns in chosen.items() if not columns]:
            raise _no_such_column(table, absent[0])
        columns, source = sorted(set().union(*chosen.values())), "--label-columns"
    elif count := options.label_count:
        columns, source = _by_count(table, count), f"--label-count {count}"
    elif xml := _label_xml(table, path, options):
        columns = [at for at, name in enumerate(table.names) if name in xml.parents]
        source = str(xml.path)
    elif len(lists := [at for at in range(len(table.names)) if _holds_tags(table, at)]) == 1:
        return _tags(table, lists[0], options)
    else:
        raise labels_unnamed(table)
    return read_label_columns(table, columns, options.label_meanings), source, xml


def _tags(table: Table, at: int, options: ReadOptions) -> tuple[FoundLabels, str, None]:
    found = read_tags(table, at, options.tag_separator, options.label_meanings)
    return found, f"column {quoted(table.names[at])}", None


def _holds_tags(table: Table, at: int) -> bool:
    type_ = table.sample(at).type
    if not is_list(type_):
        return False
    item = decoded(pa.nulls(0, type_.value_type)).type
    return is_text(item) or pa.types.is_integer(item)


def _by_count(table: Table, count: int) -> list[int]:
    width = len(table.names)
    if abs(count) > width:
        template = "{--label-count} asks for more labels than the {columns}; ask for fewer"
        raise table.error(Message("too_many_labels", template, columns=counted(width, "column")))
    columns = list(range(count) if count > 0 else range(width + count, width))
    named_as_values = {table.names[at] for at in columns} <= {"0", "1"}
    if table.header_line and named_as_values and any("." in name for name in table.names):
        message = Message("no_header", "this is a row and not a header; add {--no-header}")
        raise data_error(table.origin, message, table.header_line)
    return columns


def _label_xml(table: Table, path: str, options: ReadOptions) -> LabelXml | None:
    beside = None if path == STREAM else xml_by_name(Path(path))
    if (name := Path(options.labels) if options.labels else beside) is None:
        return None
    names = set(table.names)
    try:
        xml = read_label_xml(name)
    except ValueError:
        if options.labels:
            raise
        return None  # many a table has its metadata in an XML of the same name
    if not (absent := [label for label in xml.parents if label not in names]):
        return xml
    if not options.labels and 2 * len(absent) > len(xml.parents):
        return None  # that of the ARFF file which was made from this table's tags
    template = (
        "{file} has no column {names}; spell it the same in both, "
        "or name the labels with {--label-columns} or {--tags}"
    )
    message = Message("label_not_found", template, file=table.origin, names=listed(absent))
    raise data_error(xml.path, message, xml.lines[absent[0]])


def _no_such_column(table: Table, spec: str) -> Exception:
    first = spec.split("..")[0].strip()
    is_position = first.isdecimal() and int(first) <= len(table.names)
    if first not in table.names and not is_position and (title := title_hint(table, first)):
        return table.error(f"the header has no column of that name, but {title}")
    template = "{fault}"
    if table.header_line and first.isdigit():
        template += " (if the file has no header, add {--no-header})"
    elif not spec.isascii():
        template += " (if the file is not UTF-8, give its {--encoding})"
    fault = no_such_name("column", spec, table.names)
    return table.error(Message("no_such_column", template, fault=fault))
