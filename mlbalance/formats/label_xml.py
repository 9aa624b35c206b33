"""Mulan's label XML: the labels' names, nested as their hierarchy."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, NoReturn
from xml.etree import ElementTree
from xml.parsers import expat

from mlbalance.core.files import open_bytes, stem, xml_beside
from mlbalance.core.messages import DataError, Message, data_error, quoted

NAMESPACE = "http://mulan.sourceforge.net/labels"
DEEPEST = 100
LARGEST_BYTES = 1 << 24

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class LabelXml(NamedTuple):
    path: Path
    parents: dict[str, str | None]  # every label, with its parent if it has one
    lines: dict[str, int]


def read_label_xml(path: Path) -> LabelXml:
    xml = LabelXml(path, {}, {})
    enclosing: list[str | None] = []  # for each open element, the label that it is or is within
    second_places: list[tuple[str, str | None, int]] = []  # a label, its parent and its line
    parser = expat.ParserCreate()

    def refuse(message: str) -> NoReturn:
        raise data_error(path, message, parser.CurrentLineNumber)

    def start(qualified_tag: str, attributes: dict[str, str]) -> None:
        tag = qualified_tag.rpartition(":")[2]
        label = enclosing[-1] if enclosing else None
        if not enclosing and tag != "labels":
            template = "the root is {tag}, not 'labels'; name a label file with {--label-xml}"
            refuse(Message("not_label_xml", template, tag=quoted(tag)))
        if len(enclosing) > DEEPEST:
            refuse(f"elements are nested deeper than the limit of {DEEPEST}; flatten them")
        if enclosing:
            if tag != "label" or "name" not in attributes:
                refuse(f'element {quoted(tag)} is not a <label name="...">; correct or remove it')
            parent, label = label, attributes["name"]
            if xml.parents.setdefault(label, parent) != parent:
                second_places.append((label, parent, parser.CurrentLineNumber))
            xml.lines.setdefault(label, parser.CurrentLineNumber)
        enclosing.append(label)

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: enclosing.pop()
    parser.StartDoctypeDeclHandler = lambda *_: refuse(
        "a DOCTYPE, and with it any entity definition, is not allowed; remove it"
    )
    with open_bytes(str(path)) as file:
        content = file.read(LARGEST_BYTES + 1)
    if len(content) > LARGEST_BYTES:
        raise data_error(path, f"is larger than the limit of {LARGEST_BYTES:,} bytes for label XML")
    if not content.strip():
        raise data_error(path, "the file is empty; list the labels in it, or remove it")
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        remedy = "correct it, writing & as &amp; and < as &lt;, and save it as it declares"
        message = f"malformed XML: {expat.ErrorString(error.code)}; {remedy}"
        raise data_error(path, message, error.lineno) from None
    except DataError:
        raise
    except (LookupError, ValueError) as error:
        raise data_error(path, f"its encoding is unusable ({error}); save it as UTF-8", 1) from None
    if not xml.parents:
        raise data_error(path, 'lists no labels; add a <label name="..."> for each')
    for label, parent, line in second_places:
        message = (
            f"label {quoted(label)} is {_place(parent)} here, but {_place(xml.parents[label])} "
            f"on line {xml.lines[label]}; a hierarchy is a tree, so list it in one place"
        )
        raise data_error(path, message, line)
    return xml


def _place(parent: str | None) -> str:
    return "at the top" if parent is None else f"under {quoted(parent)}"


def fits_in_xml(name: str) -> bool:
    return not _NOT_IN_XML.search(name)


def label_xml_text(parents: dict[str, str | None]) -> str:
    root = ElementTree.Element("labels", xmlns=NAMESPACE)
    elements = {name: ElementTree.Element("label", name=name) for name in parents}
    for name, parent in parents.items():
        (root if parent is None else elements[parent]).append(elements[name])
    root.text = "\n"
    for element in root:
        ElementTree.indent(element)
        element.tail = "\n"
    text = ElementTree.tostring(root, "unicode", short_empty_elements=False)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'


def xml_by_name(path: Path) -> Path | None:
    return next((name for name in xml_names(path) if name.is_file()), None)


def xml_names(path: Path) -> Iterator[Path]:
    """For a-b_c.arff: a-b_c.xml, a-b.xml and a.xml."""
    yield xml_beside(path)
    name = stem(path)
    for separator in reversed(list(re.finditer(r"(?<=.)[-_]", name))):
        yield path.parent / f"{name[: separator.start()]}.xml"
