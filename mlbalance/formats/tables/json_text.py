"""The records of a JSON file as they were typed, and their values written again."""

import json
import math
import re
from collections.abc import Container, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import orjson

from mlbalance.columns.cells import HALF_CHARACTER
from mlbalance.core.files import LONGEST_LINE, refuse_binary
from mlbalance.core.messages import DataError, data_error
from mlbalance.formats.tables.table import repeated_name

DEEPEST = 100

_SPACE = re.compile(r"[ \t\r\n]*")
# A list on each of several lines, or one list of numbers or of scored labels.
_LISTS = re.compile(r'\s*\[(.*\]\s*\n\s*\[|\s*[-\d]|\s*\{\s*"label":[^{}]*"score":)')


class Record(NamedTuple):
    line: int
    text: str
    values: dict[str, Any]


class RawJson(str):
    """JSON text that is written as it stands, so that 1.50 stays 1.50."""


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values = dict(pairs)
    if len(values) < len(pairs):
        raise KeyError(repeated_name([key for key, _ in pairs]))
    return values


class Scanner:
    """Finds the objects in one array, or in a run of them, each with its line and its own text.

    With a `list_key`, a record may also be a list, and counts as an object with that one key.
    """

    def __init__(self, text: str, origin: str, list_key: str | None = None) -> None:
        refuse_binary(text[:64], origin)
        self.text, self.origin, self.position, self.line = text, origin, 0, 1
        self.decoder = json.JSONDecoder(object_pairs_hook=_unique_keys)
        self.list_key = list_key
        self.is_array = self._next_character() == "[" and not (list_key and _LISTS.match(text))

    def __iter__(self) -> Iterator[Record]:
        yield from self._records(self.is_array)
        if self._next_character():
            raise self._error("text follows the array's closing ]; put all records in one")

    def members(self, lists: Container[str]) -> Iterator[tuple[str, str | Iterator[Record]]]:
        """The keys of the one object, each with its value's text; or for `lists`, its records."""
        separator = "{"
        while separator != "}":
            self._expect(separator)
            key = self._value()[0]
            self._expect(":")
            if self._next_character() == "[" and key in lists:
                yield key, self._records(in_array=True)
            else:
                yield key, self._value()[1]
            separator = "}" if self._next_character() == "}" else ","
        self._expect("}")
        if self._next_character():
            raise self._error("text follows the object's closing }; save one object")

    def _expect(self, character: str) -> None:
        if self._next_character() != character:
            raise self._error(f"malformed JSON: expected {character}; check that the file is whole")
        self._advance_to(self.position + 1)
        self._next_character()

    def _records(self, in_array: bool) -> Iterator[Record]:
        if in_array:
            self._advance_to(self.position + 1)
        while (character := self._next_character()) not in ("", "]" if in_array else ""):
            if character != "{" and not (character == "[" and self.list_key):
                raise self._error('expected a record such as {"text": ..., "labels": [...]}')
            line, (values, text) = self.line, self._value()
            yield Record(line, text, {str(self.list_key): values} if character == "[" else values)
            if in_array and (character := self._next_character()) == ",":
                self._advance_to(self.position + 1)
            elif in_array and character == "{":
                raise self._error("expected a comma between two records")
        if in_array:
            if not character:
                raise self._error("the array has no closing ]; check that the file is whole")
            self._advance_to(self.position + 1)

    def _value(self) -> tuple[Any, str]:
        try:
            values, end = self.decoder.raw_decode(self.text, self.position)
        except json.JSONDecodeError as error:
            is_endless = (
                error.msg.startswith("Unterminated") and len(self.text) - error.pos > LONGEST_LINE
            )
            raise self._too_long() if is_endless else self._malformed(error) from None
        except RecursionError:
            raise self._too_deep() from None
        except KeyError as error:
            raise self._error(f"the key {error} is repeated; rename one") from None
        except ValueError:
            raise self._error("a number is longer than the limit of 4,300 digits") from None
        text = self.text[self.position : end]
        if len(text) > LONGEST_LINE:
            raise self._too_long()
        if text.count("{") + text.count("[") > DEEPEST and _is_too_deep(values):
            raise self._too_deep()
        self._advance_to(end)
        return values, text

    def _next_character(self) -> str:
        self._advance_to(_SPACE.match(self.text, self.position).end())  # type: ignore[union-attr]
        return self.text[self.position : self.position + 1]

    def _advance_to(self, end: int) -> None:
        self.line += self.text.count("\n", self.position, end)
        self.position = end

    def _malformed(self, error: json.JSONDecodeError) -> DataError:
        start, fault = self.line, error.msg.removesuffix(" at").removesuffix(" starting")
        self._advance_to(error.pos)
        where = f"column {error.colno}" + (
            f", in the record from line {start}" * (start < self.line)
        )
        return self._error(
            f"malformed JSON: {fault} ({where}); correct it, or check that the file is whole"
        )

    def _too_long(self) -> DataError:
        message = f"the record is longer than the limit of {LONGEST_LINE:,} characters"
        return self._error(f"{message}; save one record for each row")

    def _too_deep(self) -> DataError:
        return self._error(f"values are nested deeper than the limit of {DEEPEST}; flatten them")

    def _error(self, message: str) -> DataError:
        return data_error(self.origin, message, self.line)


def _is_too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(DEEPEST):
        inner = chain.from_iterable(e.values() if isinstance(e, dict) else e for e in level)
        level = [item for item in inner if isinstance(item, dict | list)]
    return bool(level)


load_as_typed = json.JSONDecoder(
    parse_float=RawJson, parse_int=RawJson, parse_constant=RawJson
).decode


_load_finite = json.JSONDecoder(
    parse_float=RawJson, parse_int=RawJson, parse_constant=lambda _: None
).decode


def as_standard_json(text: str) -> str:
    """On one line, with null for Python's NaN and Infinity. What is no JSON becomes a string."""
    with suppress(ValueError):
        orjson.loads(text)
        return text.replace("\n", " ").replace("\r", " ")
    try:
        return Style().dump(_load_finite(text))
    except (ValueError, RecursionError):
        return Style().dump(text)


class Style(NamedTuple):
    """How a file's records are laid out."""

    comma: str = ", "
    colon: str = ": "
    ascii_only: bool = False
    indent: str = ""  # one step, if each value has its own line
    margin: str = ""  # before a record's braces

    @classmethod
    def of(cls, text: str, ascii_only: bool) -> "Style":
        spaced = re.match(r'\{\s*"(?:[^"\\]|\\.)*"\s*: ', text)
        comma, colon = (", ", ": ") if spaced else (",", ":")
        lines = re.match(r"\{\n([ \t]*).*\n([ \t]*)\}", text, re.S)
        inner, margin = lines.groups() if lines else ("", "")
        return cls(comma, colon, ascii_only, inner[len(margin) :], margin)

    def dump(self, value: Any, depth: int = 0) -> str:
        if isinstance(value, RawJson):
            return value
        if isinstance(value, float):
            return repr(value) if math.isfinite(value) else "null"
        if not value or not isinstance(value, dict | list):
            text = json.dumps(value, ensure_ascii=self.ascii_only)
            return HALF_CHARACTER.sub(lambda half: f"\\u{ord(half[0]):x}", text)
        if isinstance(value, list):
            ends, items = "[]", [self.dump(item, depth + 1) for item in value]
        else:
            pairs = ((self.dump(key), self.dump(item, depth + 1)) for key, item in value.items())
            ends, items = "{}", [self.colon.join(pair) for pair in pairs]
        if not self.indent:
            return ends[0] + self.comma.join(items) + ends[1]
        outer = "\n" + self.margin + self.indent * depth
        inner = outer + self.indent
        return ends[0] + inner + f",{inner}".join(items) + outer + ends[1]
