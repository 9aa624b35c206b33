"""MEKA's count of labels, in the relation's name.

`Music: -C 6` names the first six attributes, and -C -6 the last. Each Weka filter appends its class
with no space, as in `Music: -C 6-weka.filters.AllFilter`, which we can read and MEKA cannot.
"""

import re

from mlbalance.core.arrays import Ints

_COUNTS = [
    re.compile(rf"(?<!\S){flag}\s+([+-]?[0-9]{{1,18}})(?=\s|\Z|-[mw]eka\.)")
    for flag in ("-C", "-c")
]
_ANY_COUNT = re.compile(r"(^|\s+)-[Cc](?!\S)(\s+[+-]?[0-9]+(?=\s|\Z|-[mw]eka\.))?")
_END_OF_OPTIONS = re.compile(r"(?<![^ ])-(?![^ -])")
_ATTRIBUTE_FILTER = re.compile(r"[mw]eka\.filters\.\w+\.attribute\.(\w+)")
_KEEP_POSITIONS = {
    *("Center", "Discretize", "MathExpression", "Normalize", "NumericCleaner", "NumericToBinary"),
    *("NumericToNominal", "PKIDiscretize", "ReplaceMissingValues", "Standardize"),
}


def label_count(relation: str) -> int | None:
    count = _count_in(relation)
    return int(count[1]) if count else None


def rearranging_filters(relation: str) -> list[str]:
    """The filters run since the count was written that may have added or moved attributes."""
    count = _count_in(relation)
    since = _ATTRIBUTE_FILTER.findall(count.string[count.end() :]) if count else []
    return [name for name in since if name not in _KEEP_POSITIONS]


def _count_in(relation: str) -> re.Match[str] | None:
    options = relation.partition(":")[2]
    return next(filter(None, (count.search(options) for count in _COUNTS)), None)


def count_for(labels: Ints, attributes: int) -> int | None:
    """None if the labels, at these rising positions, are neither first nor last."""
    if labels[-1] == len(labels) - 1:
        return len(labels)
    return -len(labels) if labels[0] == attributes - len(labels) else None


def with_label_count(relation: str, count: int | None) -> str:
    """MEKA takes the first -C, so every other goes. The new one is the last that it can see."""
    name, colon, options = relation.partition(":")
    words = _as_weka_searches(options)[0].split(" ")
    is_right = "-C" in words[:-1] and words[words.index("-C") + 1] == str(count)
    if name and is_right and not rearranging_filters(relation):
        return relation
    options = _ANY_COUNT.sub("", options)
    if count is None:
        return f"{name}{colon}{options}"
    searched, rest = _as_weka_searches(options)
    return f"{name or 'data'}:{searched.rstrip()} -C {count} {rest}".rstrip(" ")


def _as_weka_searches(options: str) -> tuple[str, str]:
    """Its search for an option fails at a lone -, and ends at a word that starts with --."""
    end = _END_OF_OPTIONS.search(options)
    return (options[: end.start()], options[end.start() :]) if end else (options, "")
