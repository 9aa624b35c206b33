"""Checks for unattended jobs: `--require`'s rules, and the failure they share with `--strict`."""

import math
import operator
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from mlbalance.cli.options import Decorator, option
from mlbalance.core.measures import ROUNDING
from mlbalance.core.messages import ParameterError, quoted

COMPARISONS = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
_RULE = re.compile(rf"\s*([\w-]+)\s*({'|'.join(COMPARISONS)})(.*)")


def require_option(example: str) -> Decorator:
    text = f'Exit with 3 unless a rule such as "{example}" holds. Repeatable.'
    return option("--require", "rules", section="Report", metavar="RULE", multiple=True, help=text)


class CheckFailed(Exception):
    """The run itself went well, but the user asked for more than it gave."""


class Check(NamedTuple):
    rule: str
    file: str
    value: float | None
    holds: bool
    measure: str
    detail: str = ""  # such as the labels that were counted

    def document(self) -> dict[str, Any]:
        return {"rule": self.rule, "file": self.file, "value": self.value, "holds": self.holds}

    def failure(self) -> str:
        value = "undefined" if self.value is None else f"{self.value:.12g}"
        return f"{self.file} fails {self.rule}: its {self.measure} is {value}" + (
            f": {self.detail}" if self.detail else ""
        )


class Requirement(NamedTuple):
    rule: str  # as it was typed
    measure: str
    comparison: str
    limit: float

    @classmethod
    def parse(cls, rule: str, measures: Sequence[str], example: str) -> "Requirement":
        found = _RULE.fullmatch(rule)
        try:
            limit = float(found[3]) if found else math.nan
        except ValueError:
            limit = math.nan
        if not found or not math.isfinite(limit):
            raise ParameterError(
                f"--require takes a measure, one of {' '.join(COMPARISONS)} and a number, all in "
                f'quotes, such as "{example}"; not {quoted(rule)}'
            )
        if (measure := found[1]) not in measures:
            raise ParameterError(
                f"--require knows no measure {quoted(measure)}; it has {', '.join(measures)}"
            )
        return cls(rule, measure, found[2], limit)

    def check(self, file: str, values: Mapping[str, float | None]) -> Check:
        """An undefined measure meets no requirement."""
        value = values[self.measure]
        value = None if value is None or math.isnan(value) else value
        # Values that are equal on paper can differ in their last bits.
        equal = value is not None and math.isclose(value, self.limit, rel_tol=ROUNDING)
        compare = COMPARISONS[self.comparison]
        holds = value is not None and compare(self.limit if equal else value, self.limit)
        return Check(self.rule, file, value, holds, self.measure)
