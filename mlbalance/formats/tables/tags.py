"""Labels in one column: as tags, as objects of name to 0 or 1, or as lists of 0 and 1."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlbalance.columns.cells import (
    JSON,
    TEXT,
    Cells,
    decoded,
    distinct,
    from_texts,
    is_list,
    is_number,
    is_text,
    json_text,
    to_texts,
)
from mlbalance.columns.new_cells import Edit
from mlbalance.columns.paths import texts_by_path
from mlbalance.columns.table import Column, Table
from mlbalance.core.arrays import Bools, Ints
from mlbalance.core.labels import NO_LABEL, Complement, LabelMatrix
from mlbalance.core.messages import DataError, Message, quoted
from mlbalance.core.schema import Kind, class_count, in_one_spelling, tag_order
from mlbalance.formats.label_choice import ANY_OTHER, UNKNOWN, meaning_of, plain_value
from mlbalance.formats.tables.label_columns import (
    FoundLabels,
    not_a_label_value,
    zero_and_one,
)
from mlbalance.formats.tables.tag_notation import (
    Ambiguous,
    Notation,
    label_studio,
    missing_word,
    notation_of,
    with_blanks,
)

AS_IT_IS = Notation(lambda value: value, lambda value: value)

LONGEST_TAG = 1_000  # characters
ROWS_SEEN = 2_000
TAG_KEY = re.compile(r"(?i)name|choices|taxonomy|\w*(label|tag|genre|topic|categor|class)\w*")
_AS_JSON = Notation(lambda text: json.loads(text or "null"), json_text)


@dataclass(frozen=True)
class Tags:
    column: int
    notation: Notation
    names: list[str]
    items: list[Any]  # each label as the file has it: a tag, which may be a number, or a key
    states: tuple[Any, Any] | None = None  # 0 and 1, in an object or a list of them
    is_vector: bool = False
    omits_zeros: bool = False
    dropped: tuple[Any, ...] = ()
    may_be_misread: bool = False  # whether some of its rows alone could be read otherwise

    @property
    def columns(self) -> list[int]:
        return [self.column]

    @property
    def are_numbers(self) -> bool:
        return all(type(item) is int and abs(item) < 2**63 for item in self.items)

    def edits(
        self, cells: pa.Table, labels: LabelMatrix, changed: LabelMatrix, rows: Ints
    ) -> Iterator[Edit]:
        old = cells[self.column].combine_chunks().take(rows)
        yield Edit(self.column, rows, self._edited(old, labels[rows], changed[rows]))

    def refuse_misread(self, table: Table, written: Cells) -> None:
        """Rows with only [0, 1] and [1, 0] no longer show if those are tags or a 0 or 1 each."""
        name = table.names[self.column]
        try:
            layout = read_tags(Table.of_one(name, written), 0, None, {}).layout
        except DataError:
            return  # reading the output will then say what it needs
        if isinstance(layout, Tags) and layout.is_vector != self.is_vector:
            template = (
                "an output's lists in column {column} would be read back as {wrong}, though they "
                "are {right}; write ARFF, or add {--column-type} {spec} now and on every reading"
            )
            readings = ["tags", "a 0 or 1 for each label"]
            right, wrong = readings[::-1] if self.is_vector else readings
            spec = quoted(f"{name}={'number' if self.is_vector else 'category'}")
            names = {"column": quoted(name), "wrong": wrong, "right": right, "spec": spec}
            raise table.error(Message("lists_ambiguous", template, **names))

    def _edited(self, old: Cells, labels: LabelMatrix, changed: LabelMatrix) -> Cells:
        """The cells with other labels."""
        is_text = self.notation is not AS_IT_IS
        values = [text or "" for text in to_texts(old)] if is_text else cell_values(old)
        label_named = {name: label for label, name in enumerate(self.names)}
        new = [
            self.notation.format(
                self._value(
                    self.notation.parse(value),
                    labels.labels_of(row).tolist(),
                    changed.labels_of(row).tolist(),
                    label_named,
                )
            )
            for row, value in enumerate(values)
        ]
        if is_text:
            return from_texts(new).cast(old.type)
        if pa.types.is_nested(old.type):
            return self._nested(new, old.type)
        if any(len(tags) > 1 for tags in new):
            raise DataError(
                "a new row has several tags, but the column of tags holds one number in each row; "
                "write another format"
            )
        return pa.array([tags[0] if tags else None for tags in new], old.type)

    def keeping(self, keep: Bools) -> "Tags":
        return replace(
            self,
            names=list(compress(self.names, keep)),
            items=list(compress(self.items, keep)),
            dropped=tuple(compress(self.items, ~keep)),
        )

    def rearranged(self, tags: list[str], places: Ints) -> "Tags":
        """With its labels at these places among more."""
        items: list[Any] = [
            int(tag) if self.are_numbers and tag.lstrip("-").isdecimal() else tag for tag in tags
        ]
        names = list(tags)
        for place, name, item in zip(places.tolist(), self.names, self.items, strict=True):
            names[place], items[place] = name, item
        return replace(self, names=names, items=items)

    def _nested(self, values: list[Any], type_: pa.DataType) -> Cells:
        """A type that has a place for each label loses those of the dropped ones."""
        if pa.types.is_struct(type_):
            type_ = pa.struct([field for field in type_ if field.name not in self.dropped])
        elif pa.types.is_fixed_size_list(type_) and self.is_vector:
            type_ = pa.list_(type_.value_field, len(self.items))
        elif pa.types.is_fixed_size_list(type_) and set(map(len, values)) != {type_.list_size}:
            raise DataError(
                f"the column of tags holds {type_.list_size} in each row, "
                "but a changed row has another number; write another format"
            )
        return pa.array(values, type_)

    def _value(self, old: Any, on: list[int], changed: list[int], place: Mapping[str, int]) -> Any:
        """The old value with only as much changed as must be."""
        if self.states is None:
            staying = [
                place.get(str(tag).strip(), place.get(normalize("NFC", tag_name(tag))))
                for tag in as_list(old)
            ]
            order = dict.fromkeys([*(label for label in staying if label in on), *on])
            return [self.items[label] for label in order if label is not None]
        value = dict(enumerate(old or []) if self.is_vector else old or {})
        if not value and not self.omits_zeros:
            value = dict.fromkeys(self.items, self.states[0])
        for label in changed:
            value[self.items[label]] = self.states[label in on]
        gone = [self.items[label] for label in changed if self.omits_zeros and label not in on]
        for key in (*gone, *self.dropped):
            value.pop(key, None)
        return list(value.values()) if self.is_vector else value


def cell_values(cells: Cells) -> list[Any]:
    values: list[Any] = cells.to_pylist()
    return [dict(value or []) for value in values] if pa.types.is_map(cells.type) else values


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | set) else [value]


def tag_names(tags: list[Any]) -> list[str]:
    """pandas turns ids into floats, so 3.0 is the tag 3. But beside 401.9, 250.0 is a code."""
    floats = [tag for tag in tags if isinstance(tag, float) and tag == tag]
    if all(re.fullmatch(r"-?\d+\.0?", str(tag)) for tag in floats):
        return list(map(tag_name, tags))
    return [str(tag) if isinstance(tag, float) and tag == tag else tag_name(tag) for tag in tags]


def tag_name(tag: Any) -> str:
    """A tag's label, or "" if it is no tag."""
    if tag is None or tag != tag:
        return ""
    return str(int(tag) if isinstance(tag, float) and tag.is_integer() else tag).strip()


def read_tags(
    table: Table, column: int, separator: str | None, given: Mapping[str, int]
) -> FoundLabels:
    cells, name = decoded(table[column]), quoted(table.names[column])
    found = _from_typed_lists(table.columns[column], cells) if is_list(cells.type) else None
    found = found or _from_values(
        table, column, *_parse(table, column, cells, separator, given), given
    )
    if not found.names:
        raise no_tags(table, f"column {name}")
    if UNKNOWN in given.values() and isinstance(found.layout, Tags) and found.layout.states is None:
        template = "a tag cannot be unknown; with tags, {--label-value} takes only =0 and =1"
        raise table.error(Message("label_value", template))
    check_lengths(table, found, name)
    layout = found.layout
    assert isinstance(layout, Tags)
    may_be_misread = (
        len(layout.names) == 2 if layout.is_vector else any(map(is_label_value, layout.names))
    )
    if may_be_misread and table.columns[column].declared is None:
        found = found._replace(layout=replace(layout, may_be_misread=True))
    if layout.states is not None:
        return found
    if layout.are_numbers and (classes := table.columns[column].class_names):
        if max(layout.items) < 0:
            raise no_tags(table, f"column {name}, whose class ids are all -1,")
        return _as_declared_classes(found, classes)
    return found._replace(class_count=class_count(found.names))


def no_tags(table: Table, holder: str) -> DataError:
    template = "{holder} holds no tag in any row; name another column"
    return table.error(Message("no_tags", template, holder=holder))


def _as_declared_classes(labels: FoundLabels, classes: Sequence[str]) -> FoundLabels:
    """Hugging Face gives the class id -1 to a row whose labels are not known, as in a test set."""
    assert isinstance(labels.layout, Tags)
    is_class = np.array(labels.layout.items) >= 0
    if not is_class.all():
        layout, known = labels.layout.keeping(is_class), labels.known.columns(is_class)
        unknown = Complement(known, labels.known.any_of(~is_class))
        labels = labels._replace(layout=layout, names=layout.names, known=known, unknown=unknown)
    return labels._replace(class_count=len(classes), titles=class_titles(labels.names, classes))


def class_titles(ids: Sequence[str], classes: Sequence[str]) -> tuple[str, ...]:
    title_of = {str(id): title for id, title in enumerate(classes)}
    return tuple(title_of.get(id, "") for id in ids)


def check_lengths(table: Table, found: FoundLabels, name: str) -> None:
    if len(longest := max(found.names, key=len)) > LONGEST_TAG:
        message = f"the tag {quoted(longest, 40)} is longer than the limit of {LONGEST_TAG:,}"
        row = int(found.known.rows_with(found.names.index(longest))[:1].sum())
        raise table.error(f"{message} characters; check that column {name} holds the tags", row)


def from_lists(column: int, notation: Notation, lists: list[list[Any]]) -> FoundLabels:
    # Keyed by their text too, as 1.10 equals 1.1, and True equals 1.
    code: dict[tuple[Any, str], int] = {}
    codes = [code.setdefault((tag, str(tag)), len(code)) for tag in chain.from_iterable(lists)]
    sizes = np.array(list(map(len, lists)))
    return _from_tags(column, notation, [tag for tag, _ in code], np.array(codes, np.int32), sizes)


def likely_path(values: Sequence[Any]) -> str | None:
    """The path within these lists and objects that most looks as if it led to tags."""

    def likelihood(pair: tuple[str, list[str]]) -> tuple[bool, bool, int]:
        path, texts = pair
        key = path.rpartition(".")[2]
        return bool(TAG_KEY.fullmatch(key)), len(set(texts)) > 1, len(texts) - len(set(texts))

    found = texts_by_path(values[:ROWS_SEEN])
    return max(found.items(), key=likelihood)[0] if found else None


def _from_typed_lists(column: Column, lists: Cells) -> FoundLabels | None:
    """Plain tags, without a Python object for each: a Parquet file may have millions."""
    items = decoded(lists.flatten())
    if not (is_text(items.type) or pa.types.is_integer(items.type)):
        return None
    found = items.dictionary_encode("encode")
    tags = to_texts(found.dictionary) if is_text(items.type) else found.dictionary.to_pylist()
    sizes = np.asarray(pc.list_value_length(lists).fill_null(0))
    may_be_vectors = all(map(is_label_value, tags)) and len(np.unique(sizes[sizes > 0])) == 1
    if may_be_vectors or column.declared == Kind.NUMERIC:
        return None  # perhaps a 0 or 1 for each label
    return _from_tags(column.position, AS_IT_IS, tags, np.asarray(found.indices), sizes)


def _from_values(
    table: Table,
    column: int,
    notation: Notation,
    values: list[Any],
    of_row: Ints,
    given: Mapping[str, int],
) -> FoundLabels:
    def refuse(place: int, message: str) -> Exception:
        return table.error(message, int(np.argmax(of_row == place)))

    name = quoted(table.names[column])
    filled = [value for value in values if value]
    declared = table.columns[column].declared
    is_vector = declared == Kind.NUMERIC or (declared != Kind.NOMINAL and _are_vectors(filled))
    as_objects = is_vector or (bool(filled) and isinstance(filled[0], dict))
    if not _are_flat(filled[:ROWS_SEEN]) and (path := likely_path(filled)):
        template = (
            "column {column} holds objects; name the key of their tags, as in {--tags} {path}"
        )
        path = quoted(f"{table.names[column]}.{path}")
        message = Message("no_such_column", template, column=name, path=path)
        raise refuse(values.index(filled[0]), message)
    for place, value in enumerate(values):
        if is_vector and value and not (isinstance(value, list) and len(value) == len(filled[0])):
            fault = f"column {name} holds {quoted(json_text(value), 40)}"
            raise refuse(place, f"{fault}; give every row a list with a 0 or 1 for each label")
        items = value.values() if isinstance(value, dict) else as_list(value)
        if any(isinstance(item, list | dict | tuple | set) for item in items) or (
            value and not is_vector and isinstance(value, dict) != as_objects
        ):
            remedy = "give every row a flat list of tags, or an object of name to 0 or 1"
            raise refuse(place, f"column {name} holds {quoted(json_text(value), 40)}; {remedy}")
    if as_objects:
        objects = [dict(enumerate(value or []) if is_vector else value or {}) for value in values]
        found = _from_objects(
            Tags(column, notation, [], [], None, is_vector), objects, given, refuse
        )
    else:
        found = from_lists(
            column, notation, [as_list(value) if value != {} else [] for value in values]
        )
    return found._replace(known=found.known[of_row], unknown=found.unknown[of_row])


def _parse(
    table: Table, column: int, cells: Cells, separator: str | None, given: Mapping[str, int]
) -> tuple[Notation, list[Any], Ints]:
    """The notation, the values of the different cells, and which of them each row has."""
    name = quoted(table.names[column])
    if is_list(cells.type) and (is_number(item := cells.type.value_type) or item == pa.bool_()):
        keys = pc.binary_join(cells.cast(pa.large_list(TEXT)), pa.scalar(",", TEXT))
        if keys.null_count == cells.null_count:  # a null within a list makes its key null
            of_row = np.asarray(keys.dictionary_encode("encode").indices)
            return (
                AS_IT_IS,
                cell_values(cells.take(np.unique(of_row, return_index=True)[1])),
                of_row,
            )
    if pa.types.is_nested(cells.type) or is_number(cells.type):
        return AS_IT_IS, cell_values(cells), np.arange(len(cells))
    texts, of_row = distinct(cells)
    try:
        notation = label_studio(texts, cells.type == JSON) or (
            _AS_JSON if cells.type == JSON else _text_notation(texts, separator, given)
        )
    except Ambiguous as readings:
        first, second = readings.args[:2]
        row = int(np.argmax(np.array([first in text.strip() for text in texts])[of_row]))
        template = (
            "cannot tell what separates the tags in column {column}, as in {cell}; add "
            f"{{--tag-separator:{first}}}, or {{--tag-separator:{second}}} "
            f"if a tag may hold {first!r}"
        )
        message = Message("tag_separator", template, column=name, cell=quoted(texts[of_row[row]]))
        raise table.error(message, row) from None
    values = []
    for place, text in enumerate(texts):
        try:
            values.append(notation.parse(text))
        except (ValueError, RecursionError):
            fault = f"{quoted(text, 40)} in column {name} is not a list, as the other cells are"
            remedy = "check that it is whole, with its brackets and quotes closed"
            raise table.error(f"{fault}; {remedy}", int(np.argmax(of_row == place))) from None
    return notation, values, of_row


def _text_notation(texts: list[str], separator: str | None, given: Mapping[str, int]) -> Notation:
    """Of a whole cell, --label-value can say that it holds no tag, or that it is one."""
    said = {text: given.get(plain_value(text)) for text in texts} if given else {}
    blanks = [text for text in said if said[text] == 0 and text.strip()]
    notation = notation_of([text for text in texts if text not in blanks], separator)
    blanks += [word for word in missing_word(texts, notation) if said.get(word) is None]
    return with_blanks(notation, blanks)


def _from_tags(
    column: int, notation: Notation, tags: list[Any], codes: Ints, sizes: Ints
) -> FoundLabels:
    """`codes` point into the different tags, row after row, and `sizes` say how many a row has."""
    name_of = in_one_spelling(tag_names(tags))
    pairs = zip(tags, name_of, strict=True)
    item_of = {name: name if isinstance(tag, str) else tag for tag, name in pairs if name}
    names = tag_order(item_of)
    place = {name: label for label, name in enumerate(names)}
    label_of = np.array([place.get(name, NO_LABEL) for name in name_of], np.int32)
    labels = LabelMatrix.from_tags(sizes, label_of[codes], len(names))
    layout = Tags(column, notation, names, [item_of[name] for name in names])
    return FoundLabels(layout, names, labels, LabelMatrix.empty(labels.shape), note=notation.note)


def _from_objects(
    layout: Tags, objects: list[dict[Any, Any]], given: Mapping[str, int], refuse: Any
) -> FoundLabels:
    keys = list(dict.fromkeys(chain.from_iterable(objects)))
    states = list(chain.from_iterable(cell.values() for cell in objects))
    text_of = {state: "" if state is None else str(state) for state in dict.fromkeys(states)}
    meaning = {state: meaning_of(text, given) for state, text in text_of.items()}
    if None in meaning.values():
        for place, cell in enumerate(objects):
            for key, state in cell.items():
                if meaning[state] is None:
                    message = not_a_label_value(str(key), text_of[state])
                    is_score = isinstance(state, int | float) and state > 0 and not layout.is_vector
                    raise refuse(place, _scored(str(key), text_of[state]) if is_score else message)
    # Objects that list only what is present omit a 0. Among full ones, an absent key is a blank.
    omits_zeros = not layout.is_vector and (0 not in meaning.values() or ANY_OTHER in given)
    if omits_zeros:
        by_name = {str(key): key for key in keys}
        keys = [by_name[name] for name in tag_order(by_name)]
    number = {key: index for index, key in enumerate(keys)}
    size = len(objects), len(keys)
    row = np.repeat(np.arange(len(objects)), list(map(len, objects)))
    label = np.array([number[key] for key in chain.from_iterable(objects)], np.int64)
    values = np.array([meaning[state] for state in states])
    cells = {m: LabelMatrix.from_pairs(row[values == m], label[values == m], size) for m in (1, -1)}
    if not omits_zeros and (blank := meaning_of("", given)):
        others = LabelMatrix.from_pairs(row[values != blank], label[values != blank], size)
        absent = Complement(others, np.array(list(map(bool, objects))))
        cells[blank] = absent if blank == UNKNOWN else absent.listed
    counts = Counter(text_of[state] for state in states)
    state_of = {text: state for state, text in text_of.items()}
    no, yes = zero_and_one(counts, counts, given)
    kind = type(next((state for state in states if state is not None), 0))
    kind = float if issubclass(kind, float) else kind
    pair = (
        state_of.get(no, no if kind is str else kind(0)),
        state_of.get(yes, yes if kind is str else kind(1)),
    )
    names = [str(key) for key in keys]
    layout = replace(layout, names=names, items=keys, states=pair, omits_zeros=omits_zeros)
    note = "as a 0 or 1 for each label"
    return FoundLabels(layout, names, cells[1], cells[UNKNOWN], note=note)


def _scored(label: str, text: str) -> Message:
    template = (
        "label {label} has the score {score}, which can be read in two ways. If every score above "
        "0 gives the label, add {--label-value:*=1}; if every key is a label, even at 0, "
        "add {--label-value:0=1} too"
    )
    return Message("label_value", template, label=quoted(label), score=text)


def _are_flat(values: Sequence[Any]) -> bool:
    items = (value.values() if isinstance(value, dict) else as_list(value) for value in values)
    return not any(isinstance(item, list | dict) for item in chain.from_iterable(items))


def _are_vectors(values: Sequence[Any]) -> bool:
    """Lists of one length with a value for each label. As tags they would make no sense."""
    if not all(isinstance(value, list) and len(value) == len(values[0]) > 1 for value in values):
        return False
    if not all(map(is_label_value, chain.from_iterable(values))):
        return False
    return any(value != values[0] or len(set(value)) < len(value) for value in values)


def is_label_value(item: Any) -> bool:
    """-1 and fractions count, so that they are refused, and not taken for tags."""
    if isinstance(item, str):
        return plain_value(item) in ("0", "1", "-1", "true", "false")
    return item is None or (isinstance(item, int | float) and not abs(item) > 1)
