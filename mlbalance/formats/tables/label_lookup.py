"""Which columns are the labels. They are never guessed: an error shows the likely ones instead."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa

from mlbalance.columns.cells import decoded, distinct, is_list, is_text
from mlbalance.columns.paths import split_path
from mlbalance.columns.table import Table
from mlbalance.core.files import STREAM, xml_beside
from mlbalance.core.labels import Complement, LabelMatrix
from mlbalance.core.messages import DataError, Message, counted, data_error, listed, quoted
from mlbalance.core.schema import Kind
from mlbalance.formats.label_choice import RECORDED, columns_named, no_such_name
from mlbalance.formats.label_xml import LabelXml, read_label_xml, xml_by_name
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.record import Record
from mlbalance.formats.tables import slips
from mlbalance.formats.tables.gathered_tags import GatheredTags, Source, gather_tags
from mlbalance.formats.tables.label_columns import FoundLabels, LabelColumns, read_label_columns
from mlbalance.formats.tables.label_hints import labels_unnamed
from mlbalance.formats.tables.merging import likely_keys, one_line_for_each_tag
from mlbalance.formats.tables.recorded import as_recorded, recorded_types
from mlbalance.formats.tables.tags import Tags, read_tags

LABELS_ABSENT = "no_labels", "no_such_column", "no_tags"  # the codes of such errors


def with_declared_types(table: Table, options: ReadOptions) -> Table:
    """The user has the last word. Before that comes the training file, and first the record."""
    by_name = {**recorded_types(table, options), **options.first_file_types}
    declared = {place: by_name[name] for place, name in enumerate(table.names) if name in by_name}
    declared |= given_types(table, options)
    # A column that holds the tags among other things is kept, but never compared.
    starts = (split_path(spec.strip(), table.names) for spec in options.tags or ())
    roots = [table.names.index(start[0]) for start in starts if start and start[1][:1] not in "."]
    return table.declaring(declared | dict.fromkeys(roots, Kind.PASSTHROUGH))


def given_types(table: Table, options: ReadOptions) -> dict[int, Kind]:
    given: dict[int, Kind] = {}
    for spec, kind in options.column_types:
        if not (positions := columns_named(spec, table.names)):
            raise _no_such_column(table, spec)
        # A pattern such as * is about features, and must not change how tags are read.
        is_pattern = spec.strip() not in table.names
        given |= {
            p: kind for p in positions if not (is_pattern and _may_be_tags(table, p, options))
        }
    return given


def _may_be_tags(table: Table, position: int, options: ReadOptions) -> bool:
    if options.tags:
        return position in dict(_tag_sources(table, options.tags))
    return not (options.label_columns or options.label_count) and _holds_tags(table, position)


def find_labels(table: Table, path: str, options: ReadOptions) -> FoundLabels:
    try:
        return _with_unannotated(table, _find_labels(table, path, options))
    except DataError as error:
        if options.needs_labels or getattr(error.args[0], "code", "") not in LABELS_ABSENT:
            raise
    none = LabelMatrix.empty((len(table), 0))
    blank = [column for spec in options.tags or () for column in columns_named(spec, table.names)]
    return FoundLabels(GatheredTags([Source(column) for column in blank]), [], none, none)


def _find_labels(table: Table, path: str, options: ReadOptions) -> FoundLabels:
    xml, record = None, options.record
    if options.tags:
        tags = _named_tags(table, _tag_sources(table, options.tags), options)
        return as_recorded(table, tags, options)
    if options.label_columns:
        chosen = {spec: columns_named(spec, table.names) for spec in options.label_columns}
        if absent := [spec for spec, columns in chosen.items() if not columns]:
            raise _no_such_column(table, absent[0])
        columns, source = sorted(set().union(*chosen.values())), "--label-columns"
    elif count := options.label_count:
        columns, source = _by_count(table, count), f"--label-count {count}"
    elif record and record.labels and not options.labels and not _xml_wins(table, path, record):
        recorded = {name.strip() for name in record.labels}
        columns = [column for column, name in enumerate(table.names) if name.strip() in recorded]
        source = RECORDED
    elif xml := _label_xml(table, path, options):
        columns = [column for column, name in enumerate(table.names) if name in xml.parents]
        source = str(xml.path)
    elif len(lists := [c for c in range(len(table.names)) if _holds_tags(table, c)]) == 1:
        return _tags(table, lists[0], options)
    else:
        raise labels_unnamed(table, options.merge_by is not None)
    are_recorded = record is not None and {table.names[c] for c in columns} <= set(record.labels)
    labels = read_label_columns(table, columns, options.label_meanings, bool(xml) or are_recorded)
    return labels._replace(source=source, xml=xml)


def _with_unannotated(table: Table, found: FoundLabels) -> FoundLabels:
    """Label Studio's CSV and JSON-MIN give a task that nobody annotated no `annotation_id`."""
    is_export = {"annotator", "annotation_id"} <= set(table.names)
    if not is_export or isinstance(found.layout, LabelColumns):
        return found
    ids, of_row = distinct(table[table.names.index("annotation_id")])
    is_unseen = np.array([not id.strip() for id in ids])[of_row] & (found.known.sizes == 0)
    return found._replace(unknown=found.unknown | Complement(found.known, is_unseen))


def column_named(table: Table, name: str) -> int:
    if name.strip() not in table.names:
        raise _no_such_column(table, name)
    return table.names.index(name.strip())


def _tag_sources(table: Table, specs: Sequence[str]) -> list[tuple[int, str]]:
    """Columns, each with a path within it or none."""
    sources = []
    for spec in specs:
        if columns := columns_named(spec, table.names):
            sources += [(column, "") for column in columns]
        elif (start := split_path(spec.strip(), table.names)) and ".." not in spec:
            sources.append((table.names.index(start[0]), start[1]))
        else:
            raise _no_such_column(table, spec)
    sources += [(len(table.names) - 1 - extra, "") for extra in range(table.overflow)]
    return sorted(set(sources))


def _named_tags(table: Table, sources: list[tuple[int, str]], options: ReadOptions) -> FoundLabels:
    (column, path), *others = sources
    if not (others or path or options.merge_by):
        try:
            return _tags(table, column, options)
        except DataError as error:
            if getattr(error.args[0], "code", "") != "tag_separator":
                raise
            keys = likely_keys(table, gather_tags(table, sources, "|"))
            lines = one_line_for_each_tag(table, keys)
            raise DataError(next(lines, error.args[0])) from None
    # Where other cells hold the other tags, only | is sure to part two and not to be within one.
    separator = options.tag_separator or ("|" if others else None)
    named = sources[: len(sources) - table.overflow]
    names = [".".join(filter(None, [table.names[column], path])) for column, path in named]
    source = f"{'columns' if len(names) > 1 else 'column'} {listed(names)}"
    if table.overflow:
        source += " and the fields after it"
    return gather_tags(table, sources, separator)._replace(source=source)


def _tags(table: Table, column: int, options: ReadOptions) -> FoundLabels:
    labels = read_tags(table, column, options.tag_separator, options.label_meanings)
    if isinstance(labels.layout, Tags) and not options.tag_separator:
        were_split = bool(labels.layout.notation.separator)
        slips.refuse_cut_tags(table, table.names[column], labels.names, were_split)
    return labels._replace(source=f"column {quoted(table.names[column])}")


def _holds_tags(table: Table, column: int) -> bool:
    type_ = table.sample(column).type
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
    named_as_values = {table.names[column] for column in columns} <= {"0", "1"}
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


def _xml_wins(table: Table, path: str, record: Record) -> bool:
    """The XML that we wrote may have been edited. Any other counts if it names the same labels."""
    if path == STREAM or not xml_beside(Path(path)).is_file():
        return False
    if record.has_label_xml:
        return _label_xml(table, path, ReadOptions()) is not None
    with suppress(DataError):
        return read_label_xml(xml_beside(Path(path))).parents.keys() == set(record.labels)
    return False


def _no_such_column(table: Table, spec: str) -> Exception:
    first = spec.split("..")[0].strip()
    template = "{fault}"
    if table.header_line and first.isdigit():
        template += " (if the file has no header, add {--no-header})"
    elif table.header_line:
        template += " (if that line is a title, remove it)"
    fault = no_such_name("column", spec, table.names)
    return table.error(Message("no_such_column", template, fault=fault))
