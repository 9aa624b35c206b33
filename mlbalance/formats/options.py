"""The options for reading a file. Each is declared here alone, as a flag and as a keyword."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

from mlbalance.core.messages import Message, ParameterError
from mlbalance.core.parameters import (
    ANYTHING,
    COLUMN,
    TEXT,
    Configurable,
    Parameter,
    Rule,
    parameter,
    whole,
)
from mlbalance.core.roles import NO_ROLES, Roles
from mlbalance.core.schema import Kind
from mlbalance.formats.label_choice import MEANINGS, plain_value
from mlbalance.formats.registry import FORMAT, Format

if TYPE_CHECKING:
    from mlbalance.formats.record import Record

COLUMN_TYPES = {"number": Kind.NUMERIC, "category": Kind.NOMINAL, "passthrough": Kind.PASSTHROUGH}


def _is_text_encoding(name: str) -> bool:
    try:
        "".encode(name)
    except (LookupError, TypeError, ValueError):
        return False
    return True


def _is_column_type(text: str) -> bool:
    spec, _, name = str(text).rpartition("=")
    return bool(spec) and name.lower() in COLUMN_TYPES


PATH = Rule("a file's path", lambda value: isinstance(value, str | os.PathLike))
ENCODING = Rule("a text encoding, such as latin-1 or utf-16", _is_text_encoding, str, "NAME")
LABEL_COUNT = Rule(
    "a whole number other than 0", lambda n: whole(-(2**63)).accepts(n) and n != 0, int, "N"
)
SEPARATOR = Rule(
    "some text with no quote mark or line break",
    lambda value: isinstance(value, str) and bool(value) and not set(value) & set('"\r\n'),
    lambda text: {"\\t": "\t", "tab": "\t"}.get(text, text),
)
# The rule of a repeatable option is for each of its values.
COLUMNS = TEXT._replace(expected="a text or a list of texts", metavar="SPEC", repeatable=True)
LABEL_VALUE = Rule(
    "TEXT=0, TEXT=1 or TEXT=?, such as -1=0",
    lambda value: isinstance(value, str) and value[-2:] in ("=0", "=1", "=?"),
    metavar="TEXT=0|1|?",
    repeatable=True,
)
COLUMN_TYPE = Rule(
    "SPEC=number, SPEC=category or SPEC=passthrough, such as zip=category",
    _is_column_type,
    metavar="SPEC=TYPE",
    repeatable=True,
)


@dataclass(kw_only=True, eq=False)
class ReadOptions(Configurable):
    """An option that `needs` a trait means nothing for a format without it."""

    labels: str | None = parameter(
        None,
        PATH._replace(metavar="FILE.xml"),
        "Mulan's label XML, if it is not found.",
        "--label-xml",
        section="Labels",
        alias="--labels",
        needs="named columns",
    )
    label_count: int | None = parameter(
        None,
        LABEL_COUNT,
        "The first N columns are labels; -N: the last.",
        section="Labels",
        needs="named columns",
    )
    label_columns: Sequence[str] = parameter(
        (),
        COLUMNS,
        "Label columns: a name, a pattern such as 'NR-*', or FIRST..LAST. Repeatable.",
        section="Labels",
        needs="named columns",
    )
    tags: Sequence[str] | None = parameter(
        None,
        COLUMNS._replace(metavar="COLUMN"),
        "The column that holds each row's labels, or a path such as genres.name. Repeatable.",
        section="Labels",
        needs="table",
    )
    merge_by: str | None = parameter(
        None,
        COLUMN,
        "Rows with the same value here are one row, with all their tags.",
        section="Labels",
        needs="table",
    )
    tag_separator: str | None = parameter(
        None, SEPARATOR, "What stands between two tags.", section="Labels", needs="table"
    )
    label_value: Sequence[str] = parameter(
        (),
        LABEL_VALUE,
        "What another label value means: -1=0, '>=0.5=1', '=0' for a blank, or '*=1' for all "
        "others. Repeatable.",
        section="Labels",
        needs="named columns",
    )
    column_type: Sequence[str] = parameter(
        (),
        COLUMN_TYPE,
        "Take these columns as number, category or passthrough. Repeatable.",
        section="Input",
        needs="named columns",
    )
    no_header: bool = parameter(
        False,
        ANYTHING._replace(expected="bool"),
        "The first line is a row; columns are 1, 2, ...",
        section="Input",
        needs="delimited",
    )
    delimiter: str | None = parameter(
        None, SEPARATOR, "What stands between two columns.", section="Input", needs="delimited"
    )
    format: str | None = parameter(
        None, FORMAT, f"The input's format: {FORMAT.expected}.", section="Input"
    )
    encoding: str | None = parameter(
        None, ENCODING, "The input's encoding, if not UTF-8.", section="Input"
    )

    # The only features whose values the caller needs. A format may leave the others as zeros.
    only_features: Collection[str] | None = None
    # For a test file: by name, the types that the training file's columns have.
    first_file_types: Mapping[str, Kind] = field(default_factory=dict)
    needs_labels: bool = True  # if not, a file that has none, or only unknown ones, is read too
    # Whether a CSV file's lines are kept, to be copied as typed. By default, where that is quicker.
    keeps_lines: bool | None = None
    roles: Roles = NO_ROLES  # what the command's own flags, such as --group, say of the columns
    record: "Record | None" = None  # the file's own, which has completed these options

    @classmethod
    def for_users(cls) -> list[Parameter]:
        return [option for option in cls.parameters() if option.flag]

    @classmethod
    def from_keywords(cls, keywords: dict[str, Any]) -> "ReadOptions":
        """In Python, a repeatable option may also be one text, or a dict for its NAME=VALUE."""
        repeatable = {option.name: option.rule.repeatable for option in cls.for_users()}
        if unknown := keywords.keys() - repeatable.keys():
            raise TypeError(f"read() got an unexpected keyword argument {min(unknown)!r}")
        values: dict[str, Any] = {
            name: _as_texts(value) if repeatable[name] else value
            for name, value in keywords.items()
        }
        return cls(**values)

    def given(self) -> dict[str, Any]:
        """The flags that were given, with their values."""
        return {
            option.flag: value
            for option in self.for_users()
            if (value := getattr(self, option.name)) not in (None, (), [], option.default)
        }

    def flags(self) -> list[tuple[str, str]]:
        """The same as they would be typed: a flag for each value of a repeatable one."""
        return [
            (flag, "" if value is True else str(value))
            for flag, values in self.given().items()
            for value in (values if isinstance(values, tuple | list) else [values])
        ]

    def unsupported_by(self, format: Format) -> list[str]:
        given = self.given()
        needs = {option.name: option.metadata.get("needs") for option in fields(self)}
        return [
            option.flag
            for option in self.for_users()
            if option.flag in given and needs[option.name] not in (None, *format.traits)
        ]

    def check_params(self) -> None:
        for option in self.for_users():
            value = getattr(self, option.name)
            for item in () if value is None else value if option.rule.repeatable else [value]:
                if not option.rule.accepts(item):
                    template = f"{{{option.flag}}} must be {{expected}}, not {{item!r}}"
                    values = {"expected": option.rule.expected, "item": item}
                    raise ParameterError(Message("bad_value", template, **values))
        if len(given := self.label_sources) > 1:
            template = f"give {{{given[0]}}} or {{{given[1]}}}, not both"
            raise ParameterError(Message("two_sources", template))

    @property
    def label_sources(self) -> list[str]:
        """The given flags that say where the labels are."""
        sources = "--label-xml", "--label-count", "--label-columns", "--tags"
        return [flag for flag in sources if flag in self.given()]

    @property
    def column_types(self) -> list[tuple[str, Kind]]:
        pairs = (text.rpartition("=") for text in self.column_type)
        return [(spec, COLUMN_TYPES[name.lower()]) for spec, _, name in pairs]

    @cached_property
    def label_meanings(self) -> dict[str, int]:
        return {plain_value(text[:-2]): MEANINGS[text[-1]] for text in self.label_value}


def _as_texts(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        return [f"{key}={'?' if meaning is None else meaning}" for key, meaning in value.items()]
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
