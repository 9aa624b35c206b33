"""A parameter is declared once: that gives its check, its command-line option and its help."""

import copy
import inspect
import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from fractions import Fraction
from numbers import Integral, Real
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from mlbalance.core.messages import ParameterError, listed


class Rule(NamedTuple):
    """The values that a parameter takes."""

    expected: str
    accepts: Callable[[Any], bool]
    from_text: Callable[[str], Any] = str
    metavar: str = "TEXT"
    repeatable: bool = False
    choices: tuple[str, ...] = ()

    def check(self, name: str, value: object) -> None:
        if not self.accepts(value):
            raise ParameterError(f"{name} must be {self.expected}, not {value!r}")

    def parse(self, name: str, text: str) -> Any:
        try:
            value = self.from_text(text)
            self.check(name, value)
        except ValueError:
            raise ParameterError(f"{name} must be {self.expected}, not '{text}'") from None
        return value


def one_of(*choices: str) -> Rule:
    spellings = {choice.lower(): choice for choice in choices}
    return Rule(
        f"{', '.join(choices[:-1])} or {choices[-1]}",
        lambda value: isinstance(value, str) and value in choices,
        lambda text: spellings.get(text.lower(), text),
        "|".join(choices),
        choices=choices,
    )


def one_of_metrics(*names: str) -> Rule:
    """A metric may be typed as the tables show it: macro-F for macro_f."""
    return one_of(*names)._replace(from_text=lambda text: text.lower().replace("-", "_"))


def whole(least: int) -> Rule:
    return Rule(
        f"a whole number of at least {least}",
        lambda value: _is(value, Integral) and value >= least,
        int,
        "N",
    )


def number(expected: str, in_range: Callable[[float], bool], metavar: str = "X") -> Rule:
    return Rule(
        f"a number {expected}",
        lambda value: _is(value, Real) and abs(value) < math.inf and in_range(value),
        float,
        metavar,
    )


def _is(value: object, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def _are_features(value: object, in_groups: bool = False) -> bool:
    return (
        isinstance(value, Iterable)
        and hasattr(value, "__len__")
        and not isinstance(value, str)
        and all(
            isinstance(item, str) or _is(item, Integral) or (in_groups and _are_features(item))
            for item in value
        )
    )


def document_parameters(docstring: str | None, parameters: Iterable["Parameter"]) -> str:
    """The docstring, with the declared parameters above its Examples."""
    description, heading, examples = inspect.cleandoc(docstring or "").partition("Examples\n-")
    lines = [description.rstrip()]
    if "Parameters\n-" not in description:
        lines += ["", "Parameters", "----------"]
    for declared in parameters:
        lines.append(f"{declared.name} : {declared.rule.expected}, default {declared.default!r}")
        lines.append(f"    {declared.help}")
    return "\n".join([*lines, "", heading + examples])


def either_y(Y: Any, y: Any) -> Any:
    """The labels, which scikit-learn passes as y and our docs call Y."""
    if Y is not None and y is not None:
        raise ParameterError("give the labels once, as Y or as y")
    return y if Y is None else Y


def as_typed(number: float) -> Fraction:
    """The decimal that the user wrote, so that 0.07 of 100 rows is 7 and no more."""
    return Fraction(str(number))


# In quotes, so that a run which draws nothing does not load numpy.random.
Seed: TypeAlias = "int | np.random.Generator | np.random.RandomState | None"


def generator(seed: Seed) -> "np.random.Generator":
    if isinstance(seed, np.random.RandomState):
        return np.random.default_rng(seed.randint(2**31 - 1))
    return np.random.default_rng(seed)


ANYTHING = Rule("anything", lambda value: True)
FLAG = Rule("True or False", lambda value: isinstance(value, bool | np.bool_))
TEXT = Rule("a text", lambda value: isinstance(value, str))


def _is_pattern(value: object) -> bool:
    try:
        return isinstance(value, str) and bool(value) and bool(re.compile(value))
    except (re.error, OverflowError):
        return False


PATTERN = Rule("a regular expression", _is_pattern, metavar="REGEX")
COLUMN = Rule("a column's name", lambda value: isinstance(value, str), metavar="COLUMN")
POSITIVE = number("above 0", lambda value: value > 0)
FRACTION = number("from 0 to 1", lambda value: 0 <= value <= 1)
PERCENT_MORE = number("of at least 0", lambda value: value >= 0, "P")
PERCENT_LESS = number("from 0 to 100", lambda value: 0 <= value <= 100, "P")
SCALE = one_of("range", "none")
FEATURES = Rule("a list of feature names or positions", _are_features, str, "NAME", True)
FEATURE_GROUPS = FEATURES._replace(
    expected=f"{FEATURES.expected}, with a list inside for the columns of a one-hot feature",
    accepts=lambda value: _are_features(value, in_groups=True),
)
SEED = whole(0)._replace(
    accepts=lambda value: (
        value is None
        or whole(0).accepts(value)
        or isinstance(value, np.random.Generator | np.random.RandomState)
    )
)
JOBS = Rule(
    "a whole number of at least 1, or -1 for all cores",
    lambda value: _is(value, Integral) and (value >= 1 or value == -1),
    int,
    "N",
)


class Parameter(NamedTuple):
    name: str
    default: Any
    rule: Rule
    help: str
    flag: str  # empty for a parameter that only Python has
    section: str  # of the command's help
    alias: str = ""  # a second flag for the same option

    @property
    def key(self) -> str:
        """Its name in reports and in `evaluate --method`."""
        return self.flag.lstrip("-").replace("-", "_")


def parameter(
    default: Any,
    rule: Rule,
    help: str = "",
    flag: str | None = None,
    section: str = "Method",
    alias: str = "",
    **metadata: Any,
) -> Any:
    """Declare a field of a `Configurable`. A default of None makes None a valid value."""
    declared = {"rule": rule, "help": help, "flag": flag, "section": section, "alias": alias}
    return field(default=default, metadata={"parameter": declared, **metadata})


_PLAIN_FIELD = parameter(None, ANYTHING, flag="").metadata["parameter"]


@dataclass(kw_only=True, eq=False)
class Configurable:
    """scikit-learn's conventions: the constructor only stores, and values are checked on use."""

    def __init_subclass__(cls, **keywords: Any) -> None:
        """`dataclass` writes a repr of all fields, unless the class itself has one."""
        super().__init_subclass__(**keywords)
        cls.__repr__ = cls.__repr__  # type: ignore[method-assign]

    def __repr__(self) -> str:
        """As in scikit-learn, only what differs from the defaults."""
        values = ((p.name, repr(getattr(self, p.name)), repr(p.default)) for p in self.parameters())
        shown = (f"{name}={value}" for name, value, default in values if value != default)
        return f"{type(self).__name__}({', '.join(shown)})"

    @classmethod
    def parameters(cls) -> list[Parameter]:
        """The class's own parameters first, then those that it inherits."""
        # A subclass's plain field keeps the rule of the one that it overrides, if there is one.
        declared = {
            name: inherited.metadata["parameter"]
            for base in reversed(cls.__mro__)
            for name, inherited in getattr(base, "__dataclass_fields__", {}).items()
            if "parameter" in inherited.metadata
        }
        found = []
        for member in sorted(
            fields(cls), key=lambda member: member.name not in cls.__annotations__
        ):
            settings = dict(declared.get(member.name, _PLAIN_FIELD))
            if settings["flag"] is None:
                settings["flag"] = "--" + member.name.replace("_", "-")
            if member.init:
                found.append(Parameter(member.name, member.default, **settings))
        return found

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {parameter.name: getattr(self, parameter.name) for parameter in self.parameters()}

    def setting(self, name: str) -> Any:
        """A parameter's value as it takes effect, for reports."""
        return getattr(self, name)

    def settings(self) -> dict[str, Any]:
        """Those that have a flag, under their keys."""
        return {p.key: self.setting(p.name) for p in self.parameters() if p.flag}

    def set_params(self, **params: Any) -> Self:
        self._refuse_unknown(params)
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def check_params(self) -> None:
        for parameter in self.parameters():
            value = getattr(self, parameter.name)
            if not (value is None and parameter.default is None):
                parameter.rule.check(parameter.name, value)

    def _checked(self) -> Self:
        """A checked copy in which NumPy's integers, which overflow, have become Python's."""
        self.check_params()
        checked = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, np.integer):
                setattr(checked, name, int(value))
        return checked

    @classmethod
    def _refuse_unknown(cls, names: Iterable[str]) -> None:
        known = [parameter.name for parameter in cls.parameters()]
        if unknown := [name for name in names if name not in known]:
            raise ParameterError(
                f"{cls.__name__} has no parameter {listed(unknown)}; it has {listed(known, 20)}"
            )
