"""Errors, warnings and facts, worded to read well both in a shell and in Python."""

import re
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, Self

from mlbalance.core.shell import shell_word

_KEYWORDS = {
    "-k": "k_neighbors",
    "--seed": "random_state",
    "--jobs": "n_jobs",
    "--label-xml": "labels",
    "--no-baselines": "baselines=False",
    "--held-out": "held_out=True",
    "--no-group": "no_group=True",
    "--no-group-duplicates": "group_duplicates=False",
}
_AFTER_FLAG = re.compile(r"\{--[a-z-]+\} \{(\w+)\}")  # in a template
# Not `str.isprintable`, which would take the spaces and joiners of many scripts too. These are the
# control characters, line breaks, overrides of direction, surrogates, and what XML cannot hold.
_CONTROLS = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]"
)


class Message(str):
    """A stable code, a template and its values. As a str, it is the wording for Python.

    In the template, `{--max-rows}` names a parameter and `{--strategy:UG}` gives it a value. Those
    become `max_rows` and `strategy='UG'` in Python, and flags on the command line. Users' text
    goes in the values, where nothing is rewritten.
    """

    code: str
    template: str
    values: dict[str, Any]

    def __new__(cls, code: str, template: str, /, **values: Any) -> Self:
        message = super().__new__(cls, template.format_map(_Fields(values, _Keyword)))
        message.code, message.template, message.values = code, template, values
        return message

    def __getnewargs_ex__(self) -> tuple[tuple[str, str], dict[str, Any]]:
        return (self.code, self.template), self.values


class MLBalanceError(ValueError):
    """Base of every error that mlbalance raises on purpose."""


class ParameterError(MLBalanceError):
    """An option or argument has an impossible value."""


class DataError(MLBalanceError):
    """The data is malformed, or does not allow what was asked."""


class MLBalanceWarning(UserWarning):
    """The result is valid, but may not be what was wanted."""


def warn(messages: Iterable[str], depth: int = 1) -> None:
    """Give Python's caller these warnings. It is `depth` calls above the function that warns."""
    for message in messages:
        warnings.warn(message, MLBalanceWarning, stacklevel=depth + 2)


def data_error(origin: object, message: str, line: int | None = None) -> DataError:
    return DataError(located(origin, message, line))


def row_error(origin: str, lines: Any, message: str, row: int | None) -> DataError:
    """About a row: by its line, if `lines` has each row's, and else by its number."""
    if row is None:
        return data_error(origin, message)
    if lines is None:
        return data_error(f"{origin}, row {row + 1}" if origin else f"row {row}", message)
    return data_error(origin, message, int(lines[row]))


def located(origin: object, message: str, line: int | None = None) -> Message:
    """The message, after the file and line that it is about."""
    place = f"{origin}, line {line}" if line else str(origin)
    code = message.code if isinstance(message, Message) else "error"
    return Message(code, "{place}: {text}" if place else "{text}", place=place, text=message)


def resting_on(message: str, record: str) -> Message:
    """An error that a file's record may have caused names it, so that it can be deleted."""
    code = message.code if isinstance(message, Message) else "error"
    template = "{text}" if record in message else "{text} (read with {record})"
    return Message(code, template, text=message, record=record)


def missing_extra(user: str, package: str, extra: str) -> MLBalanceError:
    return MLBalanceError(
        f"{user} needs {package}; install it with `pip install {package}`, "
        f"or with `pip install '.[{extra}]'` in mlbalance's folder"
    )


class _Quoted(str):
    whole: str


def quoted(text: str, longest: int = 80) -> str:
    """A user's text, quoted and cut short enough for a one-line message."""
    shown = _Quoted(f"'{text}'" if len(text) <= longest else f"'{text[:longest]}...'")
    shown.whole = text
    return shown


def listed(names: Sequence[str], most: int = 8) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(quoted(name) for name in names[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def printable(text: str) -> str:
    """Text with its control characters and stray bytes spelled out, so that they do nothing."""
    return _CONTROLS.sub(lambda found: repr(found[0])[1:-1].replace("udc", "x"), text)


def with_flags(text: str) -> str:
    """The wording for the command line. A flag with its value can be pasted into a shell."""
    if not isinstance(text, Message):
        return text
    values = {name: with_flags(value) for name, value in text.values.items()}
    for name in _AFTER_FLAG.findall(text.template):
        if isinstance(value := text.values[name], _Quoted):
            values[f"typed_{name}"] = shell_word(value.whole, always_quoted=True)
        else:
            values[f"typed_{name}"] = value
    template = _AFTER_FLAG.sub(lambda found: found[0].replace(" {", " {typed_"), text.template)
    return template.format_map(_Fields(values, _Flag))


class _Flag(str):
    def __format__(self, value: str) -> str:
        return " ".join([self, shell_word(value)]) if value else str(self)


class _Keyword(str):
    def __format__(self, value: str) -> str:
        name = _KEYWORDS.get(self, self.lstrip("-").replace("-", "_"))
        if not value:
            return name
        return f"{name}={value if re.fullmatch(r'-?[0-9.]+', value) else repr(value)}"


class _Fields(dict[str, Any]):
    def __init__(self, values: dict[str, Any], parameter: type[str]) -> None:
        super().__init__(values)
        self.parameter = parameter

    def __missing__(self, name: str) -> str:
        if not name.startswith("-"):
            raise KeyError(name)
        return self.parameter(name)
