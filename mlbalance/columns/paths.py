"""A path such as `genres.name` leads from a column through its objects and lists."""

import ast
import json
import re
import warnings
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from typing import Any

DEEPEST = 12
TAXONOMY = "taxonomy", ""  # a last step, after which Label Studio has paths of choices

_NUMPY_SCALAR = re.compile(r"np\.(?:float|int)\d+\(([^)]*)\)")


def split_path(path: str, columns: Container[str]) -> tuple[str, str] | None:
    """The column that it starts from, whose name may have dots too, and the rest."""
    cuts = [len(path), *(place for place in reversed(range(len(path))) if path[place] == ".")]
    return next(((path[:cut], path[cut + 1 :]) for cut in cuts if path[:cut] in columns), None)


def parsed(text: Any) -> Any:
    """A list or an object, from JSON or as pandas writes one in a CSV file. Else None."""
    if isinstance(text, str) and (text := text.strip())[:1] in ("[", "{"):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
        with (
            suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),  # of escapes that Python does not know
        ):
            return ast.literal_eval(_NUMPY_SCALAR.sub(r"\1", text))
    return None


def values_at(value: Any, path: str) -> Iterator[Any]:
    """Every value at the path's end. It goes on through each item of a list."""
    if isinstance(value, list | tuple):
        if is_span(value, path):
            yield from value[int(path) : int(path) + 1]
        else:
            yield from (found for item in value for found in values_at(item, path))
    elif not path:
        yield from () if value is None else [value]
    elif isinstance(value, dict) and (step := split_path(path, value)) and counts(value, step[1]):
        inner = value[step[0]]
        if step == TAXONOMY and isinstance(inner, list):
            inner = list(map(as_one_choice, inner))
        yield from values_at(inner, step[1])


def is_span(items: Iterable[Any], path: str) -> bool:
    """Whether the path is a place in a list such as [0, 5, "person"]."""
    return path.isdecimal() and not any(isinstance(item, list | dict) for item in items)


def as_one_choice(item: Any) -> Any:
    return " > ".join(map(str, item)) if isinstance(item, list) else item


def counts(item: dict[Any, Any], rest_of_path: str) -> bool:
    """Not an annotation that Label Studio says was skipped, nor {"label": "a", "value": 0}."""
    is_absent = not rest_of_path and any(
        item.get(key) == 0 for key in ("value", "score", "present")
    )
    return not (item.get("was_cancelled") or is_absent)


def texts_by_path(values: Iterable[Any]) -> dict[str, list[str]]:
    """All the texts in these values, under the paths that lead to them."""
    found: dict[str, list[str]] = defaultdict(list)

    def visit(value: Any, keys: tuple[str, ...], depth: int) -> None:
        if isinstance(value, str) and keys:
            found[".".join(keys)].append(value)
        elif isinstance(value, dict) and depth < DEEPEST:
            for key, item in value.items():
                visit(item, (*keys, str(key)), depth + 1)
        elif isinstance(value, list | tuple) and depth < DEEPEST:
            has_span = len(value) == 3 and list(map(type, value)) == [int, int, str]
            for item in value:
                visit(item, (*keys, "2") if has_span else keys, depth + 1)

    for value in values:
        visit(value, (), 0)
    return found
