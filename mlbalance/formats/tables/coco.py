"""COCO: its images are the rows, and the categories of their annotations are the labels.

Each image and annotation is kept as the text that it was, so a part is written by copying.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress, count, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from mlbalance.columns.cells import json_text, to_texts
from mlbalance.core.arrays import NO_ROW, Bools, Floats, Ints
from mlbalance.core.files import display_name, encoded, open_text
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import DataError, data_error, quoted
from mlbalance.core.resampling import Resampling
from mlbalance.core.schema import Kind
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.losses import refuse_unknown
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.row_blocks import fresh_ids
from mlbalance.formats.tables.conversion import as_table
from mlbalance.formats.tables.edits import weight_name
from mlbalance.formats.tables.gathered_tags import NOT_EDITABLE, GatheredTags
from mlbalance.formats.tables.json import json_table, made_records
from mlbalance.formats.tables.json_text import RawJson, Record, Scanner, Style, load_as_typed
from mlbalance.formats.tables.label_columns import FoundLabels
from mlbalance.formats.tables.table import free_name
from mlbalance.formats.tables.to_dataset import read_table

LISTS = "images", "annotations", "categories"
AT_ONCE = 1 << 13
TAGS_OF_IMAGE = "\0tags"  # no column of a user's has this name


@dataclass(frozen=True, eq=False)
class CocoFile:
    others: dict[str, str]  # every key in order, with its value's text unless that is below
    images: list[str]
    annotations: list[str]
    categories: list[str]
    image_ids: list[str]
    annotation_ids: list[Any]
    image_of: Ints  # for each annotation, its row and its label
    label_of: Ints


def read(path: str, options: ReadOptions) -> DataFile:
    origin = display_name(path)
    with open_text(path, options.encoding) as file:
        scanner = Scanner(file.read(), origin)
    others: dict[str, str] = {}
    found_lists = set()
    for key, value in scanner.members(LISTS):
        others[key] = value if isinstance(value, str) else ""
        if isinstance(value, str):
            continue
        found_lists.add(key)
        if key == "images":
            table, images = json_table(value, origin)
        elif key == "annotations":
            annotations = _Annotations.of(value)
        else:
            categories = list(value)
    del scanner  # which holds the whole file
    if lacking := [key for key in LISTS if key not in found_lists]:
        raise data_error(
            origin, f"has no list {quoted(lacking[0])}, as COCO must; check its format"
        )
    if "id" not in table.names or table.lines is None:
        raise table.error("the images have no id; give each one")

    names = _label_names(categories, origin)
    image_ids = list(map(_key, to_texts(table.cells(table.names.index("id")))))
    category_ids = [_key(category.values.get("id")) for category in categories]
    rows = _places(image_ids, table.lines.tolist(), "image", origin)
    places = _places(category_ids, [category.line for category in categories], "category", origin)
    image_of = _looked_up(annotations.image_ids, rows, annotations.lines, "image_id", origin)
    label_of = _looked_up(
        annotations.category_ids, places, annotations.lines, "category_id", origin
    )

    labels = LabelMatrix.from_pairs(image_of, label_of, (table.rows, len(names)))
    found = FoundLabels(GatheredTags([]), names, labels, LabelMatrix.empty(labels.shape))
    store = CocoFile(
        others,
        images.texts.tolist(),
        annotations.texts,
        [own.text for own in categories],
        image_ids,
        annotations.ids,
        image_of,
        label_of,
    )
    # An image's size and licence say nothing of what it shows.
    table = table.declaring({own.position: Kind.PASSTHROUGH for own in table.columns})
    return read_table(table, store, path, options, known=(found, "its categories"))


class _Annotations(NamedTuple):
    """Their boxes and outlines, parsed, would take many times the memory of their text."""

    lines: list[int]
    texts: list[str]
    ids: list[Any]
    image_ids: list[Any]
    category_ids: list[Any]

    @classmethod
    def of(cls, records: Iterable[Record]) -> "_Annotations":
        found = cls([], [], [], [], [])
        for line, text, values in records:
            found.lines.append(line)
            found.texts.append(text)
            found.ids.append(values.get("id"))
            found.image_ids.append(values.get("image_id"))
            found.category_ids.append(values.get("category_id"))
        return found


def _label_names(categories: list[Record], origin: str) -> list[str]:
    names = [str(category.values.get("name", category.values.get("id"))) for category in categories]
    if not names:
        raise data_error(origin, "there are no categories; list them")
    # Roboflow gives the parent of all categories the name of one of them.
    times = Counter(names)
    return [
        f"{name} ({category.values.get('id')})" if times[name] > 1 else name
        for name, category in zip(names, categories, strict=True)
    ]


def _key(id: Any) -> str:
    return "" if id is None else str(id).removesuffix(".0")


def _places(ids: list[str], lines: list[int], noun: str, origin: str) -> dict[str, int]:
    places: dict[str, int] = {}
    for place, id in enumerate(ids):
        if not id or places.setdefault(id, place) != place:
            fault = f"the {noun} id {id} is repeated" if id else f"this {noun} has no id"
            raise data_error(origin, f"{fault}; give each its own", lines[place])
    return places


def _looked_up(
    ids: Sequence[Any], places: dict[str, int], lines: Sequence[int], key: str, origin: str
) -> Ints:
    found = np.array([places.get(_key(id), -1) for id in ids], np.int64)
    if len(unknown := np.flatnonzero(found < 0)):
        id = ids[unknown[0]]
        fault = (
            f"has no {key}" if id is None else f"has the {key} {id}, which the file does not list"
        )
        raise data_error(origin, f"an annotation {fault}; correct or remove it", lines[unknown[0]])
    return found


def keep_labels(file: DataFile, keep: Bools) -> DataFile:
    """A category goes with its annotations. The others keep their ids."""
    store: CocoFile = file.records.store
    label_of = np.where(keep, np.cumsum(keep) - 1, -1)[store.label_of]
    store = replace(store, categories=list(compress(store.categories, keep)), label_of=label_of)
    return replace(file, records=replace(file.records, store=store))


def write(
    file: DataFile, resampling: Resampling, description: str, weights: Floats | None
) -> Iterator[bytes]:
    """A new row is its source's image with fresh ids, and the annotations of its own labels."""
    store: CocoFile = file.records.store
    source, labels = resampling.source, resampling.labels(slice(None))
    if (resampling.partner != NO_ROW).any() or (
        (labels & file.data.labels[source]) ^ labels
    ).sizes.any():
        raise DataError(NOT_EDITABLE)
    exists = np.flatnonzero(store.label_of >= 0)
    shape = len(store.images), len(store.annotations)
    of_image = LabelMatrix.from_pairs(store.image_of[exists], exists, shape)
    copied = of_image[source]
    copied = copied.keeping(labels.has(copied.row, store.label_of[copied.label]))
    image_ids = fresh_ids(store.image_ids, source)
    annotation_ids = (
        fresh_ids(list(map(_key, store.annotation_ids)), copied.label) if len(source) else []
    )

    images: Iterable[str] = chain(
        (store.images[row] for row in resampling.kept.tolist()),
        (
            _with_ids(store.images[row], id=id)
            for row, id in zip(source.tolist(), image_ids, strict=True)
        ),
    )
    if weights is not None:
        key = json_text(weight_name(file.records.names))
        pairs = zip(images, weights[resampling.origins].tolist(), strict=True)
        images = (f"{text[:-1].rstrip()}, {key}: {weight!r}}}" for text, weight in pairs)
    annotations = chain(
        (store.annotations[own] for own in np.sort(of_image[resampling.kept].label).tolist()),
        (
            _with_ids(store.annotations[own], id=id, image_id=image_ids[row])
            for own, row, id in zip(
                copied.label.tolist(), copied.row.tolist(), annotation_ids, strict=True
            )
        ),
    )
    lists = {"images": images, "annotations": annotations, "categories": store.categories}
    return _encode({key: lists.get(key, text) for key, text in store.others.items()})


def _with_ids(text: str, **ids: str) -> str:
    """A number stays a number, and a text a text."""
    record = load_as_typed(text)
    for key in ids.keys() & record.keys():
        record[key] = (
            RawJson(ids[key])
            if isinstance(record[key], RawJson) and ids[key].isdecimal()
            else ids[key]
        )
    return Style().dump(record)


def _encode(members: Mapping[str, Iterable[str]]) -> Iterator[bytes]:
    """Each value is JSON text, or the texts of a list's items."""
    for number, (key, value) in enumerate(members.items()):
        yield encoded([("," if number else "{") + f"\n{json_text(key)}: "], "")
        if isinstance(value, str):
            yield encoded([value], "")
            continue
        items, start = iter(value), "["
        while some := list(islice(items, AT_ONCE)):
            yield encoded([f"{start}\n" + ",\n".join(some)], "")
            start = ","
        yield b"[]" if start == "[" else b"\n]"
    yield b"\n}\n"


def convert(file: DataFile, format: str) -> DataFile:
    """A row becomes an image with its columns, and each of its labels an annotation with no box."""
    refuse_unknown(file.data, "COCO")
    names = file.data.label_names
    category = {name: number for number, name in enumerate(names, 1)}

    def encode(tables: Iterator[pa.Table]) -> Iterator[bytes]:
        pairs: list[tuple[int, int]] = []

        def images() -> Iterator[str]:
            ids = count(1)
            for table in tables:
                own_ids = list(islice(ids, len(table)))
                for id, own in zip(own_ids, table[TAGS_OF_IMAGE].to_pylist(), strict=True):
                    pairs.extend((id, category[str(tag)]) for tag in own)
                table = table.drop_columns(TAGS_OF_IMAGE)
                taken = free_name("source_id", table.column_names)
                table = table.rename_columns(
                    [taken if name == "id" else name for name in table.column_names]
                )
                yield from made_records(table.add_column(0, "id", pa.array(own_ids)))

        annotations = (
            json_text({"id": number, "image_id": image, "category_id": label})
            for number, (image, label) in enumerate(pairs, 1)  # which is filled by then
        )
        categories = (json_text({"id": id, "name": name}) for name, id in category.items())
        return _encode(dict(zip(LISTS, [images(), annotations, categories], strict=True)))

    converted = as_table(file, format, encode, tags_name=TAGS_OF_IMAGE)
    return replace(
        converted, notes=("The annotations have no boxes, and the images have new ids.",)
    )
