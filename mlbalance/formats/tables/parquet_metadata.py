"""What pandas, Hugging Face and Arrow's extensions declare of a Parquet file's columns."""

import json
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from mlbalance.columns.cells import Cells, with_leaves
from mlbalance.columns.table import Column, free_name
from mlbalance.core.schema import Kind

# Their stored values say all there is to say.
_KNOWN_EXTENSIONS = ("arrow.json", "arrow.uuid", "arrow.fixed_shape_tensor", "datasets.")


def declared_columns(schema: pa.Schema) -> list[Column]:
    pandas, features = _metadata(schema, "pandas"), _hugging_face_features(schema)
    declared = {
        name: Kind.NOMINAL if _is_class_label(feature) else Kind.PASSTHROUGH
        for name, feature in features.items()
        if '"ClassLabel"' in json.dumps(feature)  # a list of class ids is no embedding
    }
    for column in pandas.get("columns", ()):
        if column.get("pandas_type") == "categorical":
            declared[column.get("field_name")] = Kind.NOMINAL
    index = [name for name in pandas.get("index_columns", ()) if isinstance(name, str)]
    declared |= dict.fromkeys(index, Kind.PASSTHROUGH)
    return [
        Column(
            field.name,
            position,
            class_names=_class_names(features.get(field.name, {})),
            unknown_type=(unknown := _unknown_type(field)),
            declared=Kind.PASSTHROUGH if unknown else declared.get(field.name),
        )
        for position, field in enumerate(schema)
    ]


def _class_names(feature: Any) -> tuple[str, ...]:
    """For a column of Hugging Face's class ids, or of lists of them."""
    item = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
    if not _is_class_label(item):
        return ()
    return tuple(item.get("names") or [""] * item.get("num_classes", 0))


def range_indexes(schema: pa.Schema, rows: int) -> dict[int, tuple[str, Cells]]:
    """By level, the name and the ids of an index that pandas stores as start, stop and step."""
    levels, found = _metadata(schema, "pandas").get("index_columns", ()), {}
    for level, index in enumerate(levels):
        if isinstance(index, dict) and index.get("kind") == "range":
            ids = range(index["start"], index["stop"], index["step"])
            is_default = index["name"] is None and ids == range(rows) and len(levels) == 1
            if len(ids) == rows and not is_default:
                name = f"__index_level_{level}__" if index["name"] is None else str(index["name"])
                cells = pa.array(np.arange(ids.start, ids.stop, ids.step))
                found[level] = free_name(name, schema.names), cells
    return found


def with_stored_indexes(
    schema: pa.Schema, indexes: dict[int, tuple[str, Cells]]
) -> dict[bytes, bytes]:
    """The metadata that makes pandas read these from columns, as it must once rows have moved."""
    pandas = _metadata(schema, "pandas")
    types = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
    for level, (field_name, _) in indexes.items():
        name = pandas["index_columns"][level]["name"]
        pandas["columns"].append({"name": name, "field_name": field_name, **types})
        pandas["index_columns"][level] = field_name
    return {**schema.metadata, b"pandas": json.dumps(pandas).encode()}


def _metadata(schema: pa.Schema, writer: str) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(found := json.loads((schema.metadata or {}).get(writer.encode(), "")), dict):
            return found
    return {}


def _hugging_face_features(schema: pa.Schema) -> dict[str, Any]:
    return _metadata(schema, "huggingface").get("info", {}).get("features") or {}


def _is_class_label(feature: Any) -> bool:
    return isinstance(feature, dict) and feature.get("_type") == "ClassLabel"


def _unknown_type(field: pa.Field) -> str:
    """The name of a type whose stored numbers mean nothing without it, such as a period."""
    # Arrow leaves the name in the metadata unless the type's library has been imported.
    names = [(field.metadata or {}).get(b"ARROW:extension:name", b"").decode()]

    def note(leaf: pa.DataType) -> pa.DataType:
        names.append(
            str(leaf) if pa.types.is_duration(leaf) else getattr(leaf, "extension_name", "")
        )
        return leaf

    with_leaves(field.type, note)
    return next((name for name in names if name and not name.startswith(_KNOWN_EXTENSIONS)), "")
