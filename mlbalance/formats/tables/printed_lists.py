"""A list within a cell of text, as JSON, Python, NumPy, R or PostgreSQL prints it."""

import ast
import json
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from mlbalance.columns.cells import json_text
from mlbalance.core.schema import MISSING

BRACKETS = {"[": "]", "{": "}", "(": ")"}
QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
QUOTED_ITEMS = re.compile(rf"\s*+(?:(?:{QUOTED})[\s,]*+)*+", re.S)
_WORDS = {"True": True, "False": False, "None": None, "nan": None, "NA": None}
_NUMBER = r"-?(?:0|[1-9]\d*+)(?:\.\d*+)?+(?:e[-+]\d++)?+"
_VALUE = re.compile(rf"{QUOTED}|(?:{_NUMBER}|{'|'.join(_WORDS)})(?![^\s,])", re.S)
_VALUES = re.compile(rf"\s*+(?:(?:{_VALUE.pattern})[\s,]*+)*+", re.S)
_ELLIPSIS = re.compile(r"(\d\.?|True|False)\s+\.\.\.\s")  # NumPy leaves out a long list's middle
# Outside quotes, as in NumPy's np.str_('a') and Python 2's u'a'.
_TYPE_NAME = re.compile(
    rf"""({QUOTED})|\bnp\.\w++\(({QUOTED}|[^()]*+)\)|(?<=[\[({{ ,])[ub](?=['"])""", re.S
)


class TypedFloat(float):
    """A number that prints as it was typed, since the tags 1.10 and 1.1 are not the same."""

    text: str

    def __new__(cls, text: str) -> "TypedFloat":
        number = super().__new__(cls, text)
        number.text = text
        return number

    def __repr__(self) -> str:
        return self.text


def parse_list(text: str) -> Any:
    """Raises ValueError if the text is no list or object."""
    text = text.strip()
    if text.lower() in (*MISSING, "set()"):
        return None
    if BRACKETS.get(text[0]) != text[-1]:
        raise ValueError(text)
    with suppress(ValueError):
        return json.loads(text, parse_float=TypedFloat)
    if not _VALUES.fullmatch(text[1:-1]):
        text = _TYPE_NAME.sub(lambda found: found[1] or found[2] or "", text)
    inside = text[1:-1]
    if _VALUES.fullmatch(inside):  # one by one, as Python would join NumPy's 'a' 'b'
        return list(map(_value, _VALUE.findall(inside)))
    if _ELLIPSIS.search(inside):
        raise ValueError(text)
    is_object = text[0] == "{" and re.match(rf"\s*(?:{QUOTED}|\d+)\s*:", inside)
    if is_object or re.match(r"""\s*[\[{(]\s*['"\d]""", inside):
        return _literal(text)
    items = re.findall(rf"\s*({QUOTED}|[^,]+)", inside)
    if any(item[0] in "'\"" and not re.fullmatch(QUOTED, item) for item in items):
        raise ValueError(text)
    return [_literal(item) if item[0] in "'\"" else _bare_item(item) for item in items]


def _bare_item(text: str) -> str | None:
    """DuckDB, PostgreSQL and Spark write a missing item as a bare NULL."""
    return None if text.strip() in ("NULL", "null") else text


def parse_unbracketed(text: str) -> Any:
    """R's c("a", "b"), tags in quotes, or one without."""
    text = text.strip()
    if text.lower() in (*MISSING, "character(0)"):
        return None
    if text.startswith("c("):
        return parse_list(text[1:])
    return parse_list(f"[{text}]") if QUOTED_ITEMS.fullmatch(text) else [text]


def _value(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] in "'\"":
        return _literal(text) if "\\" in text else text[1:-1]
    return int(text) if text.lstrip("-").isdecimal() else TypedFloat(text)


def _literal(text: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # of an escape that Python does not know
            return ast.literal_eval(text)
    except (SyntaxError, TypeError, MemoryError):
        raise ValueError(text) from None


def list_speller(example: str) -> Callable[[Any], str]:
    quote = next((mark for mark in example if mark in "'\""), "")
    item: Callable[[Any], str] = {"'": repr, '"': _in_json, "": _bare}[quote]
    gap = re.search(r"[,\s]+", re.sub(QUOTED, "", example[1:-1]).strip(" " * (not quote)))
    between = (gap[0] if "," in gap[0] else " ") if gap else ", "

    def spell(value: Any) -> str:
        if isinstance(value, dict):
            return item(value)
        return example[0] + between.join(map(item, value)) + example[-1]

    return spell


def _in_json(tag: Any) -> str:
    return repr(tag) if isinstance(tag, TypedFloat) else json_text(tag)


def _bare(tag: Any) -> str:
    needs_quotes = isinstance(tag, str) and re.search("""[,'"]|^(NULL|null)$""", tag)
    return json_text(tag) if needs_quotes else str(tag)
