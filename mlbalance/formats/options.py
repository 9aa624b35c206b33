"""How to read a file: the same options as flags and as keywords."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import filterfalse
from typing import Any

from mlbalance.core.errors import ParameterError
from mlbalance.core.messages import Message
from mlbalance.core.parameters import Rule, whole
from mlbalance.core.schema import Kind
from mlbalance.formats.label_choice import MEANINGS, plain_value


def _is_text_encoding(name: str) -> bool:
    try:
        "".encode(name)
    except (LookupError, TypeError, ValueError):
        return False
    return True


ENCODING = Rule("a text encoding, such as latin-1 or utf-16", _is_text_encoding, str, "NAME")
LABEL_COUNT = Rule(
    "a whole number other than 0", lambda n: whole(-(2**63)).accepts(n) and n != 0, int, "N"
)


NAME = Rule("a column's name", lambda value: isinstance(value, str), str, "COLUMN")
SEPARATOR = Rule(
    "some text with no quote mark or line break",
    lambda value: isinstance(value, str) and bool(value) and not set(value) & set('"\r\n'),
    lambda text: {"\\t": "\t", "tab": "\t"}.get(text, text),
)
LABEL_VALUE = Rule(
    "TEXT=0, TEXT=1 or TEXT=?, such as -1=0",
    lambda value: isinstance(value, str) and value[-2:] in ("=0", "=1", "=?"),
)


COLUMN_TYPES = {"number": Kind.NUMERIC, "category": Kind.NOMINAL, "passthrough": Kind.PASSTHROUGH}
COLUMN_TYPE = Rule(
    "SPEC=number, SPEC=category or SPEC=passthrough, such as zip=category",
    lambda value: all(value.rpartition("=")) and value.rpartition("=")[2].lower() in COLUMN_TYPES,
)


@dataclass(frozen=True)
class ReadOptions:
    labels: str | None = None
    label_count: int | None = None
    encoding: str | None = None
    label_columns: Sequence[str] = ()
    tags: str | None = None
    tag_separator: str | None = None
    label_value: Sequence[str] = ()
    column_type: Sequence[str] = ()
    no_header: bool = False
    delimiter: str | None = None
    format: str | None = None
    # The only features whose values the caller needs. A format may leave the others as zeros.
    only_features: Collection[str] | None = None
    # For a test file: by name, the types that the training file's columns have.
    first_file_types: Mapping[str, Kind] = field(default_factory=dict)

    def given(self) -> dict[str, Any]:
        """The flags that were given, with their values."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        del values["only_features"], values["first_file_types"]
        return {
            f"--{name.replace('_', '-')}": value
            for name, value in values.items()
            if value or value == ""
        }

    def check(self) -> None:
        sources = "--labels", "--label-count", "--label-columns", "--tags"
        if len(given := [flag for flag in sources if flag in self.given()]) > 1:
            template = f"give {{{given[0]}}} or {{{given[1]}}}, not both"
            raise ParameterError(Message("two_sources", template))
        for flag, rule in [("--label-value", LABEL_VALUE), ("--column-type", COLUMN_TYPE)]:
            for text in filterfalse(rule.accepts, self.given().get(flag, ())):
                template = f"{{{flag}}} must be {{expected}}, not {{text!r}}"
                raise ParameterError(
                    Message("bad_value", template, expected=rule.expected, text=text)
                )

    @property
    def column_types(self) -> list[tuple[str, Kind]]:
        pairs = (text.rpartition("=") for text in self.column_type)
        return [(spec, COLUMN_TYPES[name.lower()]) for spec, _, name in pairs]

    @cached_property
    def label_meanings(self) -> dict[str, int]:
        return {plain_value(text[:-2]): MEANINGS[text[-1]] for text in self.label_value}
