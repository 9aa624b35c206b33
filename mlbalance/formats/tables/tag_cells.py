"""The ways to write a row's tags in one cell of text, each read and spelt."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from mlbalance.core.errors import listed
from mlbalance.core.schema import MISSING
from mlbalance.formats.tables.printed_lists import (
    BRACKETS,
    QUOTED,
    QUOTED_ITEMS,
    list_speller,
    parse_list,
    parse_unbracketed,
)

SEPARATORS = "|;,"

_ANGLED = re.compile("(?:<[^<>]++>)++")  # as Stack Exchange exports them
_R_VECTOR = re.compile(r'c\((".*"|\d+(, \d+)+)\)', re.S)


class Notation(NamedTuple):
    """Between a cell and its value: a list of tags, or an object of name to 0 or 1."""

    parse: Callable[[Any], Any]
    spell: Callable[[Any], Any]
    note: str = ""  # for the report
    cuts: bool = False  # whether it cuts the text at a separator, heedless of brackets and quotes


class Ambiguous(Exception):
    """The cells allow several readings. The arguments are the separators, likeliest first."""


def notation_of(texts: Sequence[str], separator: str | None) -> Notation:
    filled = [text.strip() for text in texts if text.strip().lower() not in MISSING]
    if notation := _as_lists(filled, separator):
        return notation
    if filled and all(_ANGLED.fullmatch(text) for text in filled):
        return Notation(re.compile("<([^<>]*)>").findall, _spell_angled, "each within <>")
    if separator is None:
        present = [each for each in SEPARATORS if any(each in text for text in filled)]
        if not present and (joiner := _other_joiner(set(filled))):
            raise Ambiguous(joiner, "|")
        if len(present) > 1 or (not present and any(" " in text for text in filled)):
            raise Ambiguous(*present or [" ", "|"])
        if not present:
            return Notation(partial(_split, "|"), "|".join, "one in each cell", cuts=True)
        separator = present[0]
    padded = sum(f"{separator} " in text for text in filled)
    spaced = separator != " " and 2 * padded > sum(separator in text for text in filled)
    before = " " * (spaced and any(f" {separator}" in text for text in filled))
    join = f"{before}{separator}{' ' * spaced}".join
    return Notation(partial(_split, separator), join, f"separated by {separator!r}", cuts=True)


def with_blanks(notation: Notation, blanks: list[str]) -> Notation:
    """These cells have no tag, and a new row without one gets the first of them."""
    if not blanks:
        return notation
    return Notation(
        lambda text: notation.parse("" if text in blanks else text),
        lambda tags: notation.spell(tags) if tags else blanks[0],
        f"{notation.note}, with {listed(blanks)} for none",
        notation.cuts,
    )


def missing_word(texts: Sequence[str], notation: Notation) -> list[str]:
    """The NA that R writes for an empty cell, or the like, unless it may be a tag."""
    words = [text for text in texts if text.strip().lower() in MISSING]
    # A program has one way to write a gap, and "None" is as often a class.
    if len(words) != 1 or (word := words[0].strip()).lower() in ("", "none") or not notation.cuts:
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
        return Notation(parse_list, list_speller(max(lists, key=len)), "as lists")
    if vectors := [text for text in filled if _R_VECTOR.fullmatch(text)]:
        spell = list_speller(max(vectors, key=len)[1:])
        return Notation(parse_unbracketed, lambda tags: f"c{spell(tags)}", "as R's vectors")
    if filled and all(map(QUOTED_ITEMS.fullmatch, filled)):
        spell = list_speller(f"[{max(filled, key=len)}]")
        return Notation(parse_unbracketed, lambda tags: spell(tags)[1:-1], "each in quotes")
    return None


def _other_joiner(cells: set[str]) -> str | None:
    """Beside cells `rock` and `pop`, `rock/pop` may be both or a third."""
    for mark in "/+&:#\t\n":
        parts = ({part.strip() for part in cell.split(mark)} for cell in cells if mark in cell)
        if any(len(each) > 1 and each <= cells for each in parts):
            return mark
    return None


def _spell_angled(tags: list[str]) -> str:
    return "".join(f"<{tag}>" for tag in tags)


def _split(separator: str, text: str) -> list[str]:
    if separator == " " or not text.strip():
        return text.split()
    return [tag.strip() for tag in text.split(separator)]
