"""Which attributes are the labels, and how their cells are coded. docs/formats.md has the order."""

from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from mlbalance.core.arrays import Ints
from mlbalance.core.files import COMPRESSORS, STREAM, display_name, stem, xml_beside
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import DataError, Message, data_error, listed, quoted, with_flags
from mlbalance.core.schema import LABEL_SPELLINGS, Kind
from mlbalance.formats.arff.header import HAS_HIERARCHY, Attribute, Header
from mlbalance.formats.arff.meka import label_count, rearranging_filters
from mlbalance.formats.label_choice import RECORDED, columns_named, no_such_name
from mlbalance.formats.label_xml import LabelXml, read_label_xml, xml_by_name, xml_names
from mlbalance.formats.record import Record

OPTIONS = Message(
    "label_options", "name the label file with {--label-xml}, or give {--label-count}"
)


class FoundAttributes(NamedTuple):
    parents: dict[str, str | None]  # every label, with its parent if it has one
    source: str  # for the report
    xml: Path | None = None


def find_labels(
    header: Header, path: str, xml: Path | None, count: int | None, record: Record | None
) -> FoundAttributes:
    origin = display_name(path)
    if count is not None:
        option = Message("label_count", "{--label-count} {count}", count=count)
        return _by_count(header, count, option, origin)
    if record and not xml and _is_in_force(record, header, path):
        return FoundAttributes({name: record.parents.get(name) for name in record.labels}, RECORDED)
    if xml := xml or (None if path == STREAM else xml_by_name(Path(path))):
        return _by_xml(header, read_label_xml(xml), origin)
    fitting = [] if path == STREAM else _fitting_xml(header, Path(path).parent)
    if count := label_count(header.relation):
        source = f"-C {count} in the relation's name"
        labels = _by_count(header, -count if _were_moved(header, count) else count, source, origin)
        _refuse_stale_count(header, count, labels, fitting, origin)
        if HAS_HIERARCHY not in header.comments:
            return labels
    if len(fitting) == 1:
        return _by_xml(header, fitting[0], origin)
    tried = "there is no -C in the relation's name"
    if count:
        tried = "the labels form a hierarchy, of which -C says nothing"
    elif label_count(f":{header.relation}"):
        tried = "the relation's -C counts only after a colon, as in 'name: -C 6'"
    if path != STREAM:
        others = f"several XML files fit ({listed([other.path.name for other in fitting])})"
        tried += f", there is no {' or '.join(name.name for name in xml_names(Path(path)))}, and "
        tried += others if fitting else "no other XML file in the folder fits"
    template = "cannot tell which attributes are labels: {tried}; {remedy}"
    raise data_error(origin, Message("no_labels", template, tried=tried, remedy=OPTIONS))


def _is_in_force(record: Record, header: Header, path: str) -> bool:
    """Mulan follows the file's own XML, and MEKA its -C, so those are what a user would edit."""
    if path != STREAM and xml_beside(Path(path)).is_file():
        return False
    names, count = header.names, label_count(header.relation)
    if not count:
        return set(record.labels) <= set(names)
    return record.labels == (names[:count] if count > 0 else names[count:])


def labels_by_name(header: Header, specs: Sequence[str], origin: str) -> FoundAttributes:
    names = header.names
    chosen = {spec: columns_named(spec, names) for spec in specs}
    if absent := [spec for spec, columns in chosen.items() if not columns]:
        raise data_error(origin, no_such_name("attribute", absent[0], names))
    columns = sorted(set().union(*chosen.values()))
    return FoundAttributes(dict.fromkeys(names[column] for column in columns), "--label-columns")


def _were_moved(header: Header, count: int) -> bool:
    """MEKA moves last labels to the front and adds - to their names, but leaves -C as it was."""
    is_marked = [
        attribute.name[1:].endswith("-") and len(attribute.values) <= 2
        for attribute in header.attributes
    ]
    are_first_marked = all(is_marked[:-count]) and not all(is_marked[count:])
    return count < 0 and are_first_marked and not header.is_ours


def _refuse_stale_count(
    header: Header, count: int, counted: FoundAttributes, fitting: list[LabelXml], origin: str
) -> None:
    """Stop where -C may be out of date."""
    names = counted.parents.keys()
    remedy = Message("label_options", "if -C is right, add {--label-count} {count}", count=count)
    for other in fitting:
        # Another file's XML, as `convert --drop-label` writes it, may name only some of them.
        is_another_files = other.parents.keys() < names and _has_own_data(other.path)
        if other.parents.keys() != names and not is_another_files:
            template = (
                "{source} and {xml} name different labels; "
                "{remedy}, and if the XML is, give it as {--label-xml}"
            )
            values = {"source": counted.source, "xml": other.path, "remedy": remedy}
            raise data_error(origin, Message("stale_label_count", template, **values))
    if (filters := rearranging_filters(header.relation)) and not fitting:
        # They cannot have moved if they are declared alike, and no other attribute is so.
        types = {column.name: (column.type, column.values) for column in header.attributes}
        first = types[next(iter(names))]
        if {name for name in types if types[name] == first} != names:
            template = (
                "Weka's filter {filter} has run since {source}, and may have moved the labels, "
                "which would be {names}; {remedy}, and if not, {options}"
            )
            values = {"filter": filters[0], "source": counted.source, "names": listed(list(names))}
            message = Message(
                "stale_label_count", template, remedy=remedy, options=OPTIONS, **values
            )
            raise data_error(origin, message)


def _has_own_data(xml: Path) -> bool:
    return any(path != xml and stem(path) == xml.stem for path in xml.parent.iterdir())


def _by_count(header: Header, count: int, source: str, origin: str) -> FoundAttributes:
    names = header.names
    if abs(count) > len(names):
        template = "{source} asks for more labels than the {width} attributes; {remedy}"
        values = {"source": source, "width": len(names), "remedy": OPTIONS}
        raise data_error(origin, Message("too_many_labels", template, **values))
    return FoundAttributes(
        dict.fromkeys(names[:count] if count > 0 else names[count:]), with_flags(source)
    )


def _by_xml(header: Header, xml: LabelXml, origin: str) -> FoundAttributes:
    names = {attribute.name for attribute in header.attributes}
    if absent := [name for name in xml.parents if name not in names]:
        template = (
            "{file} has no attribute {names}; "
            "spell it the same in both, or name another file with {--label-xml}"
        )
        if not absent[0].isascii():
            template += ", or give the ARFF file's {--encoding}"
        message = Message("label_not_found", template, file=origin, names=listed(absent))
        raise data_error(xml.path, message, xml.lines[absent[0]])
    return FoundAttributes(xml.parents, str(xml.path), xml.path)


def _fitting_xml(header: Header, folder: Path) -> list[LabelXml]:
    names = {attribute.name for attribute in header.attributes}
    fitting: list[LabelXml] = []
    for path in sorted(folder.glob("*.[xX][mM][lL]"), key=lambda xml: (_has_own_arff(xml), xml)):
        with suppress(DataError):
            if path.is_file() and (xml := read_label_xml(path)).parents.keys() <= names:
                # An earlier run's output beside the input must not make the next run ambiguous.
                repeated = any(xml.parents == other.parents for other in fitting)
                if not (repeated and _has_own_arff(path)):
                    fitting.append(xml)
    return fitting


def _has_own_arff(xml: Path) -> bool:
    return any(xml.with_suffix(f".arff{suffix}").exists() for suffix in ("", *COMPRESSORS))


@dataclass(frozen=True, eq=False)
class Layout:
    features: Ints  # the column of each
    labels: Ints
    inverted: Ints  # the labels declared like {1,0}, where code 0 means "has the label"

    @classmethod
    def of(cls, header: Header, label_names: Container[str], origin: str) -> Self:
        is_label = np.array([attribute.name in label_names for attribute in header.attributes])
        labels = np.flatnonzero(is_label)
        inverted = [_is_inverted(header.attributes[column], origin) for column in labels]
        return cls(np.flatnonzero(~is_label), labels, np.flatnonzero(inverted))

    def flipped(self, cells: LabelMatrix) -> LabelMatrix:
        """From the cells with code 1 to the labels that are set, or back."""
        if not len(self.inverted):
            return cells
        starts = np.arange(len(cells) + 1) * len(self.inverted)
        return cells ^ LabelMatrix(starts, np.tile(self.inverted, len(cells)), cells.width)


def _is_inverted(label: Attribute, origin: str) -> bool:
    """A value's text says what it means, never its position in the declaration."""
    if label.kind in (Kind.NUMERIC, Kind.INTEGER):
        return False
    texts = tuple(value.lower() for value in label.values)
    if texts in LABEL_SPELLINGS or texts[::-1] in LABEL_SPELLINGS:
        return texts not in LABEL_SPELLINGS
    found = f"has the values {listed(label.values)}" if label.values else f"is a {label.type}"
    if len(texts) > 2:
        found += ", so this is multi-target data, not multi-label"
    remedy = "a label must be {0,1}, {false,true}, {no,yes}, or numeric with only 0 and 1"
    raise data_error(origin, f"label {quoted(label.name)} {found}; {remedy}", label.line)
