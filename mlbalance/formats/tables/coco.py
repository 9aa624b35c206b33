"""COCO: its images are the rows, and the categories of their annotations are the labels."""

import json
import marshal
from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from mlbalance.columns.table import free_name
from mlbalance.core.arrays import NO_ROW, Ints, blocks
from mlbalance.core.files import display_name, read_text
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import DataError, Message, counted, data_error, quoted
from mlbalance.core.schema import Kind
from mlbalance.formats.data_file import WEIGHT, DataFile, OutputRows, Shape, Writer
from mlbalance.formats.losses import refuse_unknown
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.row_blocks import fresh_ids
from mlbalance.formats.tables import output
from mlbalance.formats.tables.gathered_tags import NOT_EDITABLE, GatheredTags
from mlbalance.formats.tables.json import new_records
from mlbalance.formats.tables.json_records import explained, json_table
from mlbalance.formats.tables.label_columns import FoundLabels
from mlbalance.formats.tables.to_dataset import to_data_file

LISTS = "images", "annotations", "categories"
_IDS = "id", "image_id", "category_id"
AT_ONCE = 1 << 13
TAGS_OF_IMAGE = "\0tags"  # no column of a user's has this name

JsonObject = dict[str, Any]


class Packed(Mapping[str, Any]):
    """An annotation. As Python's floats, its box and outline would take many times the memory."""

    __slots__ = ("category_id", "content", "id", "image_id")

    def __init__(self, annotation: JsonObject) -> None:
        self.content = marshal.dumps(annotation, 2)
        self.id, self.image_id, self.category_id = map(annotation.get, _IDS)

    def unpacked(self) -> JsonObject:
        return dict(marshal.loads(self.content))

    def __getitem__(self, key: str) -> Any:
        return getattr(self, key) if key in _IDS else self.unpacked()[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.unpacked())

    def __len__(self) -> int:
        return len(self.unpacked())


def _packed(record: JsonObject) -> JsonObject | Packed:
    if "image_id" in record and "category_id" in record and "segments_info" not in record:
        with suppress(ValueError):  # it holds another
            return Packed(record)
    return record


class Coco(NamedTuple):
    document: JsonObject
    image_of: Ints  # for each annotation, its row and its label
    label_of: Ints


def read(path: str, options: ReadOptions) -> DataFile:
    origin, text = display_name(path), read_text(path, options.encoding)
    with explained(origin):
        document = json.loads(text, object_hook=_packed)
    del text
    for key in LISTS:
        items = document.get(key) if isinstance(document, dict) else None
        if not (isinstance(items, list) and set(map(type, items)) <= {dict, Packed}):
            raise data_error(origin, f"has no list {quoted(key)}, as COCO must; check its format")
    images, annotations, categories = map(document.get, LISTS)
    if any(type(each) is dict and "segments_info" in each for each in annotations):
        remedy = "give the file of instances, in which each annotation has one category_id"
        raise data_error(origin, f"is panoptic COCO, which cannot be read; {remedy}")
    if not categories:
        raise data_error(origin, "there are no categories; list them")

    image_of = _looked_up(annotations, "image", images, origin)
    label_of = _looked_up(annotations, "category", categories, origin)
    known = LabelMatrix.from_pairs(image_of, label_of, (len(images), len(categories)))
    names, unknown = _label_names(categories), LabelMatrix.empty(known.shape)
    labels = FoundLabels(GatheredTags(), names, known, unknown, source="its categories")
    table = json_table(images, origin)
    # An image's size and licence say nothing of what it shows.
    table = table.declaring(dict.fromkeys(range(len(table.columns)), Kind.PASSTHROUGH))
    return to_data_file(table, Coco(document, image_of, label_of), path, options, labels)


def _label_names(categories: list[JsonObject]) -> list[str]:
    names = [str(category.get("name", category["id"])) for category in categories]
    # Roboflow gives the parent of all categories the name of one of them.
    times = Counter(names)
    return [
        f"{name} ({category['id']})" if times[name] > 1 else name
        for name, category in zip(names, categories, strict=True)
    ]


def _ids(records: list[JsonObject], key: str = "id") -> list[str]:
    values = (record.get(key) for record in records)
    return ["" if value is None else str(value).removesuffix(".0") for value in values]


def _looked_up(
    annotations: list[JsonObject], noun: str, items: list[JsonObject], origin: str
) -> Ints:
    """Each annotation's place among the images, or among the categories."""
    place_of: dict[str, int] = {}
    for place, id in enumerate(_ids(items)):
        if not id or place_of.setdefault(id, place) != place:
            fault = f"the {noun} id {id} is repeated" if id else f"{noun} {place + 1} has no id"
            raise data_error(origin, f"{fault}; give each its own")
    ids = _ids(annotations, key := f"{noun}_id")
    for number, id in enumerate(ids, 1):
        if id not in place_of:
            fault = f"the {key} {id}, which the file does not list" if id else f"no {key}"
            raise data_error(origin, f"annotation {number:,} has {fault}; correct or remove it")
    return np.array([place_of[id] for id in ids], np.int64)


def writer(file: DataFile, format: str) -> Writer:
    if file.format == "coco":
        return output.in_own_format(
            file,
            lambda rows: _encode(_resampled(file, rows)),
            options={},
            optional_columns=output.with_gaps(file),
        )._replace(warnings=list(_boxes_lacking(file)))
    refuse_unknown(file.data, "COCO")
    document = partial(_from_table, file.data.label_names)
    as_table = output.in_another_format(
        file, format, lambda blocks, _: _encode(document(blocks)), TAGS_OF_IMAGE
    )
    names = as_table.shape.columns
    renamed = {name: _name_in_image(name, names) for name in names if name != TAGS_OF_IMAGE}
    shape = Shape(
        ["id", *renamed.values()],
        new_names={old: renamed[new] for old, new in (as_table.shape.new_names or {}).items()},
        weights=as_table.shape.weights,
    )
    notes = ["The annotations have no boxes, and the images have new ids."]
    return as_table._replace(shape=shape, notes=notes)


def _name_in_image(column: str, columns: Container[str]) -> str:
    return free_name("source_id", columns) if column == "id" else column


def _corrected(file: DataFile) -> Coco:
    """A label that is removed takes its annotations with it. One that is added gets a bare one."""
    old: Coco = file.records.style
    if file.corrected is None:
        return old
    images, annotations, categories = (old.document[key] for key in LISTS)
    cells = file.corrected
    if file.dropped:
        cells = cells.renumbered(np.flatnonzero(file.dropped.keep), len(categories))
    stays = ~cells.has(old.image_of, old.label_of)
    added = cells - LabelMatrix.from_pairs(old.image_of, old.label_of, cells.shape)
    ids = fresh_ids(_ids(annotations), np.zeros(len(added.row), int))
    example = annotations[0].get("id") if annotations else 0
    new = [
        {"id": _like(example, id), "image_id": images[row]["id"]}
        | {"category_id": categories[label]["id"]}
        for id, row, label in zip(ids, added.row.tolist(), added.label.tolist(), strict=True)
    ]
    return Coco(
        old.document | {"annotations": [*compress(annotations, stays), *new]},
        np.append(old.image_of[stays], added.row),
        np.append(old.label_of[stays], added.label),
    )


def _boxes_lacking(file: DataFile) -> Iterator[Message]:
    added = 0 if file.corrected is None else len((file.corrected & file.data.labels).label)
    if added and any("bbox" in each for each in file.records.style.document["annotations"]):
        template = "a review cannot say where an object is, so the boxes of {new} are left to draw"
        yield Message("no_boxes", template, new=counted(added, "new annotation"))


def _resampled(file: DataFile, rows: OutputRows) -> JsonObject:
    """A new row is its source's image with fresh ids, and the annotations of its own labels.

    A dropped category goes with its annotations. The others keep their ids.
    """
    document, image_of, label_of = _corrected(file)
    images, annotations, categories = (document[key] for key in LISTS)
    if file.dropped:
        label_of = np.where(file.dropped.keep, np.cumsum(file.dropped.keep) - 1, -1)[label_of]
        categories = list(compress(categories, file.dropped.keep))
    resampling = rows.resampling
    source, labels = resampling.source, resampling.labels(slice(None))
    gained = (labels & file.data.labels[source]) ^ labels
    if (resampling.partner != NO_ROW).any() or gained.sizes.any():
        raise DataError(NOT_EDITABLE)

    remain = np.flatnonzero(label_of >= 0)
    of_image = LabelMatrix.from_pairs(image_of[remain], remain, (len(images), len(annotations)))
    copied = of_image[source]
    copied = copied.keeping(labels.has(copied.row, label_of[copied.label]))
    new_images, new_annotations = _copies(images, source), _copies(annotations, copied.label)
    for annotation, row in zip(new_annotations, copied.row.tolist(), strict=True):
        annotation["image_id"] = _like(annotation["image_id"], str(new_images[row]["id"]))
    images = [images[row] for row in resampling.kept] + new_images
    if rows.weights is not None:
        old = file.data.schema.weight_column  # which the new weights include
        key = free_name(WEIGHT, set(file.data.feature_names) - {old})
        images = [
            {name: value for name, value in image.items() if name != old} | {key: weight}
            for image, weight in zip(images, rows.weights[resampling.origins].tolist(), strict=True)
        ]
    kept = [annotations[number] for number in np.sort(of_image[resampling.kept].label)]
    return {
        **document,
        "images": images,
        "annotations": kept + new_annotations,
        "categories": categories,
    }


def _copies(records: list[JsonObject], sources: Ints) -> list[JsonObject]:
    originals: list[Any] = [records[source] for source in sources]
    copies = [each.unpacked() if type(each) is Packed else dict(each) for each in originals]
    for copy, id in zip(copies, fresh_ids(_ids(records), sources) if copies else [], strict=True):
        if "id" in copy:
            copy["id"] = _like(copy["id"], id)
    return copies


def _like(old: Any, id: str) -> int | str:
    """A number stays a number, and a text a text."""
    return int(id) if id.isdecimal() and not isinstance(old, str) else id


def _from_table(label_names: Sequence[str], blocks: Iterator[output.Block]) -> JsonObject:
    """A row becomes an image with its columns, and each of its labels an annotation with no box."""
    category_of = {name: id for id, name in enumerate(label_names, 1)}
    images, annotations = list[JsonObject](), list[JsonObject]()
    for record in (json.loads(text) for block in blocks for text in new_records(block.cells)):
        id = len(images) + 1
        for tag in record.pop(TAGS_OF_IMAGE):
            category = category_of[str(tag)]
            annotations.append(
                {"id": len(annotations) + 1, "image_id": id, "category_id": category}
            )
        images.append({"id": id} | {_name_in_image(key, record): record[key] for key in record})
    categories = [{"id": id, "name": name} for name, id in category_of.items()]
    return dict(zip(LISTS, [images, annotations, categories], strict=True))


def _encode(document: JsonObject) -> Iterator[bytes]:
    """The long lists go a part at a time, as their text may be hundreds of megabytes."""
    json_text = partial(json.dumps, ensure_ascii=False, default=Packed.unpacked)

    def texts() -> Iterator[str]:
        for number, (key, value) in enumerate(document.items()):
            yield f"{',' if number else '{'}\n{json_text(key)}: "
            if key not in LISTS or not value:
                yield json_text(value)
                continue
            for part in blocks(len(value), 1, AT_ONCE):
                yield ("," if part.start else "[") + json_text(value[part])[1:-1]
            yield "]"
        yield "\n}\n"

    return (text.encode(errors="backslashreplace") for text in texts())
