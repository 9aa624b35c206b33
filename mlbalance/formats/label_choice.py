"""Which columns the user named as labels, and what the values in them mean."""

import operator
import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any

from mlbalance.core.messages import DataError, Message, listed, quoted
from mlbalance.core.schema import LABEL_SPELLINGS, MISSING

UNKNOWN = -1
ANY_OTHER = "*"  # as a text of --label-value
RECORDED = "its record"  # for the report: what said where the labels are
MEANINGS = {"0": 0, "1": 1, "?": UNKNOWN}

_USUAL = dict.fromkeys(MISSING, UNKNOWN) | {
    text: meaning for pair in LABEL_SPELLINGS for meaning, text in enumerate(pair)
}
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_LIMIT = re.compile(r"([<>]=?)(.+)")
_SAYS_NO = re.compile(r"(neg|negative|absent|none|n)$|(no|not|non)[-_ ]")


class LabelsUnnamed(DataError):
    """Nothing says which columns are labels. `options` are the flags and values that would."""

    problem: str
    options: list[tuple[str, str]]

    @classmethod
    def of(cls, origin: str, found: str, options: list[tuple[str, str]]) -> "LabelsUnnamed":
        return cls.with_options(f"{origin}: cannot tell which columns are labels; {found}", options)

    @classmethod
    def with_options(cls, problem: str, options: list[tuple[str, str]]) -> "LabelsUnnamed":
        keywords: dict[str, Any] = {}
        for flag, value in options:
            name = flag[2:].replace("-", "_")
            repeatable = (
                name in ("label_columns", "label_value")
                or [other for other, _ in options].count(flag) > 1
            )
            keywords[name] = [*keywords.get(name, []), value] if repeatable else value or True
        add = ", ".join(f"{name}={value!r}" for name, value in keywords.items())
        remedy = "if so, add {add}" if options else "name them with {--label-columns} or {--tags}"
        message = Message("no_labels", "{problem}; " + remedy, problem=problem, add=add)
        error = cls(message)
        error.problem, error.options = problem, options
        return error


def columns_named(spec: str, names: Sequence[str]) -> list[int]:
    """The columns that a name, FIRST..LAST, a pattern or a list with commas stands for."""
    position = {name: column for column, name in enumerate(names)}
    if spec.strip() in position:
        return [position[spec.strip()]]
    for dots in range(len(spec)):
        first, last = spec[:dots].strip(), spec[dots + 2 :].strip()
        if spec.startswith("..", dots) and first in position and last in position:
            low, high = sorted([position[first], position[last]])
            return list(range(low, high + 1))
    if matching := [column for column, name in enumerate(names) if fnmatchcase(name, spec)]:
        return matching
    parts = [columns_named(part, names) for part in spec.split(",")] if "," in spec else []
    return [column for part in parts for column in part] if all(parts) else []


def no_such_name(noun: str, name: str, names: Sequence[str]) -> str:
    """For an error: what is absent, and what may have been meant."""
    name = next((end for end in name.split("..") if end and end not in names), name)
    folded = {known.lower(): known for known in names}
    if near := get_close_matches(name.lower(), folded, 1):
        return f"there is no {noun} {quoted(name)}; did you mean {quoted(folded[near[0]])}?"
    return f"there is no {noun} {quoted(name)}; the {noun}s are {listed(names)}"


def plain_value(text: str) -> str:
    """One spelling for 1, 1.0 and +1, and for True and true."""
    text = text.strip().lower()
    try:
        number = float(text)
    except ValueError:
        return text
    return str(int(number)) if number.is_integer() else repr(number)


def meaning_of(text: str, given: Mapping[str, int]) -> int | None:
    """1, 0 or UNKNOWN, by the user's word or else by custom. None if neither says."""
    value = plain_value(re.sub(r"^(\s*-?\d),0+\s*$", r"\1", text))  # 1,0 has a decimal comma
    if value in given:
        return given[value]
    within = (meaning for limit, meaning in given.items() if _is_within(value, limit))
    return next(within, _USUAL.get(value, given.get(ANY_OTHER)))


def _is_within(value: str, limit: str) -> bool:
    """Whether it is a number, and the limit is one such as >=0.5 that it meets."""
    if not (found := _LIMIT.fullmatch(limit)):
        return False
    try:
        return bool(_COMPARISONS[found[1]](float(value.replace(",", ".")), float(found[2])))
    except ValueError:
        return False


def yes_comes_first(label: str, classes: Sequence[str]) -> bool:
    """Whether the names of a label's two classes say that the id 0 is the one that has it."""

    def says(name: str) -> int | None:
        name = name.strip().lower()
        if name in ("pos", "positive", "present", "y", label.strip().lower()):
            return 1
        return 0 if _SAYS_NO.match(name) else meaning_of(name, {})

    first, second = map(says, classes) if len(classes) == 2 else (None, None)
    return first != second and (first == 1 or second == 0)
