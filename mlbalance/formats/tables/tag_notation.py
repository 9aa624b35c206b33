"""The ways to write a row's tags in one cell of text, each parsed and formatted.

They stand between separators, or in a list as JSON, Python, NumPy, R or PostgreSQL prints it.
"""

import ast
import json
import re
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from mlbalance.columns.cells import json_text
from mlbalance.core.messages import listed
from mlbalance.core.schema import MISSING

SEPARATORS = "|;,"

_ANGLED = re.compile("(?:<[^<>]++>)++")  # as Stack Exchange exports them
_CHOICES = re.compile(r'\s*\[?\s*\{\s*"choices"\s*:\s*\[')
_R_VECTOR = re.compile(r'c\((".*"|\d+(, \d+)+)\)', re.S)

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


class Notation(NamedTuple):
    """Between a cell and its value: a list of tags, or an object of name to 0 or 1."""

    parse: Callable[[Any], Any]
    format: Callable[[Any], Any]
    note: str = ""  # for the report
    separator: str = ""  # if cells are cut at each, even at one within brackets or quotes
    blanks: tuple[str, ...] = ()  # cells that have no tag


class Ambiguous(Exception):
    """The cells allow several readings. The arguments are the separators, likeliest first."""


def notation_of(texts: Sequence[str], separator: str | None) -> Notation:
    filled = [text.strip() for text in texts if text.strip().lower() not in MISSING]
    if notation := _as_lists(filled, separator):
        return notation
    if filled and all(_ANGLED.fullmatch(text) for text in filled):
        return Notation(re.compile("<([^<>]*)>").findall, _format_angled, "each within <>")
    if separator is None:
        present = [mark for mark in SEPARATORS if any(mark in text for text in filled)]
        if not present and (joiner := _other_joiner(set(filled))):
            raise Ambiguous(joiner, "|")
        if len(present) > 1 or (not present and any(" " in text for text in filled)):
            raise Ambiguous(*present or [" ", "|"])
        if not present:
            return Notation(partial(_split, "|"), "|".join, "one in each cell", "|")
        separator = present[0]
    padded = sum(f"{separator} " in text for text in filled)
    spaced = separator != " " and 2 * padded > sum(separator in text for text in filled)
    before = " " if spaced and any(f" {separator}" in text for text in filled) else ""
    join = (f"{before}{separator} " if spaced else separator).join
    return Notation(partial(_split, separator), join, f"separated by {separator!r}", separator)


def label_studio(texts: Sequence[str], is_json: bool) -> Notation | None:
    """Its CSV and JSON-MIN have one choice as a bare text, and several as {"choices": [...]}."""
    if not any(_CHOICES.match(text) for text in texts):
        return None

    def parse(text: str) -> list[Any]:
        is_nested = text.lstrip().startswith(("{", "["))
        value = json.loads(text) if text.strip() and (is_json or is_nested) else text
        items = value if isinstance(value, list) else [value]
        return [
            tag
            for item in items
            for tag in (item.get("choices", [item]) if isinstance(item, dict) else [item])
        ]

    def format(tags: list[Any]) -> str:
        if len(tags) > 1:
            return json_text({"choices": tags})
        return json_text(tags[0] if tags else None) if is_json else "".join(tags)

    return Notation(parse, format, "as Label Studio's choices")


def with_blanks(notation: Notation, blanks: list[str]) -> Notation:
    """These cells have no tag, and a new row without one gets the first of them."""
    if not blanks:
        return notation
    return Notation(
        lambda text: notation.parse("" if text in blanks else text),
        lambda tags: notation.format(tags) if tags else blanks[0],
        f"{notation.note}, with {listed(blanks)} for none",
        notation.separator,
        tuple(blanks),
    )


def missing_word(texts: Sequence[str], notation: Notation) -> list[str]:
    """The NA that R writes for an empty cell, or the like, unless it may be a tag."""
    words = [text for text in texts if text.strip().lower() in MISSING]
    # A program has one way to write a gap, and "None" is as often a class.
    if (
        len(words) != 1
        or (word := words[0].strip()).lower() in ("", "none")
        or not notation.separator
    ):
        return []
    several = [tags for tags in map(notation.parse, texts) if len(tags) > 1]
    return words if several and all(word not in tags for tags in several) else []


def _as_lists(filled: list[str], separator: str | None) -> Notation | None:
    unquoted = (re.sub(QUOTED, "", text) for text in filled)
    if separator and separator not in ", " and any(separator in text for text in unquoted):
        return None  # as in [Bug]|[UI]
    lists = [text for text in filled if BRACKETS.get(text[0]) == text[-1]]
    # MovieLens has "(no genres listed)" among its tags, so a few brackets make no list.
    if 2 * len(lists) > len(filled):
        return Notation(parse_list, list_formatter(max(lists, key=len)), "as lists")
    if vectors := [text for text in filled if _R_VECTOR.fullmatch(text)]:
        format = list_formatter(max(vectors, key=len)[1:])
        return Notation(parse_unbracketed, lambda tags: f"c{format(tags)}", "as R's vectors")
    if filled and all(map(QUOTED_ITEMS.fullmatch, filled)):
        format = list_formatter(f"[{max(filled, key=len)}]")
        return Notation(parse_unbracketed, lambda tags: format(tags)[1:-1], "each in quotes")
    return None


def _other_joiner(cells: set[str]) -> str | None:
    """Beside cells `rock` and `pop`, `rock/pop` may be both or a third."""
    for mark in "/+&:#\t\n":
        parts = ({part.strip() for part in cell.split(mark)} for cell in cells if mark in cell)
        if any(len(part) > 1 and part <= cells for part in parts):
            return mark
    return None


def _format_angled(tags: list[str]) -> str:
    return "".join(f"<{tag}>" for tag in tags)


def _split(separator: str, text: str) -> list[str]:
    if separator == " " or not text.strip():
        return text.split()
    return [tag.strip() for tag in text.split(separator)]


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


def list_formatter(example: str) -> Callable[[Any], str]:
    quote = next((mark for mark in example if mark in "'\""), "")
    item: Callable[[Any], str] = {"'": repr, '"': _in_json, "": _bare}[quote]
    gap = re.search(r"[,\s]+", re.sub(QUOTED, "", example[1:-1]).strip("" if quote else " "))
    between = (gap[0] if "," in gap[0] else " ") if gap else ", "

    def format(value: Any) -> str:
        if isinstance(value, dict):
            return item(value)
        return example[0] + between.join(map(item, value)) + example[-1]

    return format


def _in_json(tag: Any) -> str:
    return repr(tag) if isinstance(tag, TypedFloat) else json_text(tag)


def _bare(tag: Any) -> str:
    needs_quotes = isinstance(tag, str) and re.search("""[,'"]|^(NULL|null)$""", tag)
    return json_text(tag) if needs_quotes else str(tag)
