"""What an output records: how to read it, and whether we added rows to it.

ARFF and Parquet hold their record, and any other file has it beside it. docs/records.md has the
format.
"""

import json
import os
import unicodedata
import zlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, NamedTuple, get_args, get_origin

import numpy as np

from mlbalance.core.arrays import Ints
from mlbalance.core.files import STREAM
from mlbalance.core.messages import DataError, ParameterError, quoted
from mlbalance.core.parameters import PATTERN
from mlbalance.core.roles import Roles
from mlbalance.formats.options import COLUMN_TYPES, ReadOptions

VERSION = 1
# No other option is taken from a record, and above all not one that names a file.
OPTIONS = {
    *("format", "encoding", "delimiter", "no_header"),
    *("tags", "tag_separator", "merge_by", "label_value"),
}


class OtherColumns(Exception):
    """The file is no longer the one that its record describes."""


class Arranged(NamedTuple):
    """A file's labels among the recorded ones."""

    names: list[str]
    written_as: list[str]
    places: Ints  # of each label that was found in the file


@dataclass(frozen=True, kw_only=True)
class Record:
    """Each field but `place` is a key of the JSON. One that is empty or false is left out."""

    columns: str  # the `checksum` of their names, but for the optional ones
    optional_columns: list[str] = field(default_factory=list)  # as a JSON key may be in no row
    labels: list[str]
    written_as: list[str] = field(default_factory=list)  # if the file has other names for them
    parents: dict[str, str] = field(default_factory=dict)
    has_label_xml: bool = False
    options: dict[str, Any] = field(default_factory=dict)
    tag_type: str = ""  # number for lists of 0 and 1, and else category
    column_types: dict[str, str] = field(default_factory=dict)
    feature_numbering: str = ""  # in LIBSVM, the `checksum` of what each number stands for
    weights: str | None = None
    text: list[str] = field(default_factory=list)
    group: str | None = None
    group_pattern: str | None = None
    no_group: bool = False
    lost_group: str | None = None
    was_grouped: bool = False
    rows_added: bool = False
    share: float = 0.0  # of all rows, that a part of a split is meant to have
    place: str = ""  # for messages

    def as_json(self) -> str:
        """ASCII on one line, so that it suits a comment in any ARFF file."""
        stored = {name: value for name, value in vars(self).items() if value and name != "place"}
        # R's mldr looks for @data in comments too.
        return json.dumps({"version": VERSION} | stored).replace("@", r"\u0040")

    @classmethod
    def from_json(cls, text: str | bytes, place: str) -> "Record":
        def refuse(fault: str, remedy: str = "write the file again") -> DataError:
            return DataError(f"{place} {fault}; {remedy}, or delete the record and give flags")

        try:
            stored = json.loads(text)
        except (ValueError, RecursionError):
            raise refuse("is damaged: it is not JSON") from None
        version = stored.pop("version", None) if isinstance(stored, dict) else None
        if type(version) is int and version > VERSION:
            raise refuse(f"has version {version}, from a later mlbalance", "upgrade mlbalance")
        if version != VERSION or not {"columns", "labels"} <= stored.keys():
            raise refuse("is damaged: it lacks its version, columns or labels")
        types = {member.name: member.type for member in fields(cls) if member.name != "place"}
        for key in (key for key in stored if key not in types or not _is(stored[key], types[key])):
            raise refuse(f"is damaged at {quoted(key)}")
        record = cls(**stored, place=place)
        if key := record._impossible_key():
            raise refuse(f"is damaged at {quoted(key)}")
        return record

    def _impossible_key(self) -> str | None:
        names = set(self.labels)
        if not 0 < len(names) == len(self.labels):
            return "labels"
        if self.written_as and not len(set(self.written_as)) == len(self.written_as) == len(names):
            return "written_as"
        if not _is_tree(self.parents, names):
            return "parents"
        if not {*self.column_types.values(), self.tag_type or "number"} <= COLUMN_TYPES.keys():
            return "column_types"
        if not 0 <= self.share < 1:
            return "share"
        if self.group_pattern is not None and not PATTERN.accepts(self.group_pattern):
            return "group_pattern"
        return None if _are_options(self.options) else "options"

    def fits(self, columns: Iterable[str]) -> bool:
        return columns_checksum(columns, but=self.optional_columns) == self.columns

    def completing(self, given: ReadOptions) -> ReadOptions:
        """The options with which to read the file. Those that the user gave win."""
        options = {key: value for key, value in self.options.items() if not getattr(given, key)}
        options["label_value"] = [*self.options.get("label_value", ()), *given.label_value]
        if given.label_sources:
            options.pop("tags", None)
        completed = replace(given, **options)
        recorded = ReadOptions(**self.options)
        if (
            list(completed.tags or ()) == list(recorded.tags or ())
            and completed.label_meanings == recorded.label_meanings
        ) or not (recorded.tags or completed.tags):
            return replace(completed, record=self)
        other_labels = replace(self, labels=[], written_as=[], parents={}, tag_type="")
        return replace(completed, record=other_labels)

    def arranged(self, tags: Sequence[str]) -> Arranged:
        """A label keeps its name and its place, even with no row. Any new ones follow."""
        written_as = self.written_as or self.labels
        place = {_as_read(tag): label for label, tag in enumerate(written_as)}
        place |= {tag: label for label, tag in enumerate(written_as)}
        new = [tag for tag in tags if tag not in place and _as_read(tag) not in place]
        place |= {tag: label for label, tag in enumerate(new, len(written_as))}
        places = [place[tag if tag in place else _as_read(tag)] for tag in tags]
        return Arranged([*self.labels, *new], [*written_as, *new], np.array(places, int))

    def flags(self) -> list[tuple[str, str]]:
        """What it spares the user typing."""
        flags = ReadOptions(**self.options).flags()
        flags += [("--text", name) for name in self.text]
        flags += [("--group", self.group)] if self.group else []
        flags += [("--group-pattern", self.group_pattern)] if self.group_pattern else []
        flags += [("--no-group", "")] if self.no_group else []
        return flags + [("--column-type", "=".join(pair)) for pair in self.column_types.items()]

    @property
    def roles(self) -> Roles:
        return Roles(
            types={name: COLUMN_TYPES[type_] for name, type_ in self.column_types.items()},
            text=tuple(self.text),
            group=self.group,
            group_pattern=self.group_pattern,
            no_group=self.no_group,
            lost_group=self.lost_group,
            was_grouped=self.was_grouped,
            record=self.place,
        )


def checksum(texts: Iterable[str]) -> str:
    return f"{zlib.crc32(json.dumps(list(texts)).encode()):08x}"


def columns_checksum(names: Iterable[str], but: Collection[str] = ()) -> str:
    """Their order is free. A CSV loses the spaces around a name, and invents a missing one."""
    kept = {name.strip() for name in names} - {name.strip() for name in but}
    return checksum(sorted(name for name in kept if name and not name.startswith("Unnamed: ")))


def _as_read(tag: str) -> str:
    return unicodedata.normalize("NFC", tag.strip())


def _is(value: Any, type_: Any) -> bool:
    if get_origin(type_) is list:
        return isinstance(value, list) and all(isinstance(item, str) for item in value)
    if get_origin(type_) is dict:
        item_type = get_args(type_)[1]
        return isinstance(value, dict) and all(_is(item, item_type) for item in value.values())
    return type_ is Any or isinstance(value, type_)


def _is_tree(parents: dict[str, str], names: set[str]) -> bool:
    try:
        TopologicalSorter({child: [parent] for child, parent in parents.items()}).prepare()
    except CycleError:
        return False
    return {*parents, *parents.values()} <= names


def _are_options(options: dict[str, Any]) -> bool:
    lists = (options.get(key, []) for key in ("tags", "label_value"))
    if not (set(options) <= OPTIONS and all(_is(value, list[str]) for value in lists)):
        return False
    try:
        ReadOptions(**options).check_params()
    except ParameterError:
        return False
    return True


def record_path(data_path: str, follow_link: bool = True) -> Path:
    """It is hidden, so that parts/* and the readers of a whole folder find nothing new."""
    path = Path(data_path)
    path = path.resolve() if follow_link and path.is_symlink() else path
    return path.with_name(f".{path.name}.mlbalance")


def record_beside(data_path: str) -> Record | None:
    """We write through a link. But git-annex and DVC put a link in the place of what we wrote."""
    if data_path == STREAM or not os.path.isfile(data_path):  # noqa: PTH113
        return None
    for path in record_path(data_path), record_path(data_path, follow_link=False):
        if os.path.isfile(path):  # noqa: PTH113 (Path's own raises if the name is too long)
            try:
                return Record.from_json(path.read_bytes(), f"the record {path}")
            except OSError as error:
                raise DataError(f"the record {path} cannot be read: {error.strerror}") from None
    return None
