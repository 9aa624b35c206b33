"""Methods and classifiers as users give them: as objects, or as text like `remedial+mlsol:k=3`."""

import ast
import pkgutil
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from mlbalance.columns.table import free_name
from mlbalance.core.messages import Message, ParameterError, listed, quoted
from mlbalance.core.parameters import Configurable
from mlbalance.data.dataset import Dataset
from mlbalance.data.text import recorded_text
from mlbalance.evaluation.baselines import BASELINES, NONE
from mlbalance.evaluation.classifiers import CLASSIFIERS, Classifier
from mlbalance.evaluation.classifiers.mlknn import MLkNN
from mlbalance.evaluation.classifiers.own import OwnClassifier
from mlbalance.evaluation.external.program import PROGRAM, Program
from mlbalance.evaluation.methods import Method
from mlbalance.resamplers.base import ComparesText, cannot_make_text, makes_features
from mlbalance.resamplers.registry import RESAMPLERS

_IMPORT_PATH = r"[^\W\d]\w*(?:\.[^\W\d]\w*)+"


def named(given: Any, role: str) -> dict[str, Any]:
    """A list or a dict of texts and objects, by name. An object in a list has its class's name."""
    if not isinstance(given, list | tuple | Mapping) or not given:
        raise ParameterError(
            f"{role} must be a list of one or more texts, written as on the command line, "
            f"or of objects, or a dict of them by name, not {given!r}"
        )
    if isinstance(given, Mapping):
        return {str(name): item for name, item in given.items()}
    found: dict[str, Any] = {}
    for item in given:
        name = first = item if isinstance(item, str) else type(item).__name__
        number = 1
        while name in found and not isinstance(item, str):
            number += 1
            name = f"{first} {number}"
        found[name] = item
    return found


def as_methods(given: Any, **defaults: Any) -> dict[str, Method]:
    """No resampling is always among them."""
    methods = {
        name: as_method(method, **defaults) for name, method in named(given, "methods").items()
    }
    for name, method in methods.items():
        if name in BASELINES or (name == NONE) == bool(method):
            raise ParameterError(
                f"a method cannot be named {quoted(name)}: {NONE} is the name of no resampling, "
                f"and {listed(BASELINES)} are the baselines"
            )
        for step in method:
            _check_text(step, list(defaults.get("text", ())))
    return methods if NONE in methods else {NONE: ()} | methods


def methods_for_folds(
    given: Any, seed: int, text: list[str], scale: str, search: str
) -> dict[str, Method]:
    """`evaluate` and `split` must agree on these. `auto` need not ask again about groups."""
    return as_methods(
        given, random_state=seed, text=text, scale=scale, search=search, no_group=True
    )


def text_to_learn(
    sets: Iterable[Dataset], methods: Mapping[str, Method], ignore: Sequence[str | int]
) -> list[str]:
    """Where none is given: the one that all sets record, unless a method could not make it."""
    first, *others = (recorded_text(data, ignore) for data in sets)
    steps = (step for method in methods.values() for step in method)
    if any(text != first for text in others) or any(makes_features(type(s)) for s in steps):
        return []
    return first


def _check_text(step: Any, text: list[str]) -> None:
    if text and makes_features(type(step)):
        raise cannot_make_text(type(step).__name__.lower())
    if isinstance(step, ComparesText) and list(step.setting("text")) not in ([], text):
        template = "a method cannot have a text of its own; give {--text} to the whole evaluation"
        raise ParameterError(Message("own_text", template))


def as_method(given: Any, **defaults: Any) -> Method:
    """The defaults apply where a method has such a parameter and its text does not set it."""
    if given is None or given == NONE:
        return ()
    is_text = isinstance(given, str)
    steps = [parse_method(link, **defaults) for link in links(given)] if is_text else [given]
    for step in steps:
        _check(step, "method", "fit_resample")
    return tuple(steps)


def as_classifiers(given: Any, scale: str = "range") -> dict[str, Classifier]:
    """By their names in the tables. A program's is the one before its `=run:`, or a short one."""
    found: dict[str, Classifier] = {}
    for name, item in named(given, "classifiers").items():
        classifier = as_classifier(item, scale)
        if isinstance(classifier, Program) and (spec := PROGRAM.fullmatch(name)):
            name = spec["name"] or classifier.short_name
        found[free_name(name, found, " ")] = classifier
    return found


def as_classifier(given: Any, scale: str = "range") -> Classifier:
    if isinstance(given, str) and (spec := PROGRAM.fullmatch(given)):
        return Program(command=spec["command"])._checked()
    model = _parse(given, "classifier", CLASSIFIERS, {}) if isinstance(given, str) else given
    if isinstance(model, Classifier):
        return model
    _check(model, "classifier", "fit", "predict")
    if type(model) is MLkNN and model.scale == scale and model.class_weight is None:
        return model.as_classifier()
    return OwnClassifier(model=model)


def if_ours(text: str) -> Method | None:
    """For a text from a file, which must not make us import what it names."""
    with suppress(ParameterError):
        if all(step.partition(":")[0].strip().lower() in RESAMPLERS for step in links(text)):
            return as_method(text)
    return None


def links(text: str) -> list[str]:
    """The steps of a chain. Among options, a + starts one only if a method follows it."""
    method = "|".join([*RESAMPLERS, _IMPORT_PATH])
    first, *rest = text.split("+")
    found = [first]
    for piece in rest:
        if ":" in found[-1] and not re.fullmatch(rf"\s*({method})\s*(:.*)?", piece, re.I):
            found[-1] += "+" + piece
        else:
            found.append(piece)
    return [step.strip() for step in found]


def parse_method(text: str, /, **defaults: Any) -> Any:
    """One step."""
    return _parse(text, "method", RESAMPLERS, defaults)


def _check(model: Any, role: str, *needed: str) -> None:
    if isinstance(model, type):
        raise ParameterError(f"give the {role} as an object, {model.__name__}(), not as a class")
    if lacking := [name for name in needed if not hasattr(model, name)]:
        raise ParameterError(f"{type(model).__name__} is no {role}: it has no {lacking[0]}")
    if isinstance(model, Configurable):
        model.check_params()


def _parse(text: str, role: str, known: Mapping[str, Any], defaults: dict[str, Any]) -> Any:
    name, _, options = text.partition(":")
    name = name.strip()
    if name.lower() in known:
        return _configured(known[name.lower()], text, options, role, defaults)
    if (role, name.lower()) == ("method", "auto"):  # it builds on this package, so it is no import
        name = "mlbalance.Auto"
    if re.fullmatch(_IMPORT_PATH, name):
        return _imported(name, options, role, defaults)
    if role == "method" and name.lower() in BASELINES:
        raise ParameterError(f"{name} is a baseline that evaluate always shows, and no resampler")
    names = [NONE, *known] if role == "method" else list(known)
    raise ParameterError(
        f"there is no {role} {quoted(name)}; use one of {listed(names, 20)}, "
        "or your own as package.module.Class" + " or run:COMMAND" * (role == "classifier")
    )


def _configured(
    kind: type[Configurable], text: str, options: str, role: str, defaults: dict[str, Any]
) -> Configurable:
    parameters = [parameter for parameter in kind.parameters() if parameter.flag]
    values = _inherited(kind, defaults)
    for option in filter(None, options.split(",")):
        key, equals, value = map(str.strip, option.partition("="))
        match = [
            parameter
            for parameter in parameters
            if key.replace("-", "_") in (parameter.key, parameter.name)
        ]
        if not match or not equals:
            keys = listed([parameter.key for parameter in parameters], 20)
            raise ParameterError(
                f"{role} {quoted(text)} cannot take {quoted(option)}; "
                f"write NAME=VALUE, with NAME one of {keys}"
            )
        if match[0].rule.repeatable:
            values[match[0].name] = (*values.get(match[0].name, ()), value)
        else:
            values[match[0].name] = match[0].rule.parse(f"{key} in {quoted(text)}", value)
    made = kind(**values)
    made.check_params()
    return made


def _imported(path: str, options: str, role: str, defaults: dict[str, Any]) -> Any:
    """The user's own class, with options as Python writes values; anything else is text."""
    try:
        kind = pkgutil.resolve_name(path)
    except Exception as error:
        raise ParameterError(
            f"cannot import the {role} {quoted(path)}: {error}; "
            "write package.module.Class, installed or in the current folder"
        ) from error
    ours = isinstance(kind, type) and issubclass(kind, Configurable)
    values = _inherited(kind, defaults) if ours else {}
    for option in filter(None, re.split(r",(?=\s*[\w-]+\s*=)", options)):
        key, equals, value = map(str.strip, option.partition("="))
        if not equals:
            raise ParameterError(f"{role} {path} cannot take {quoted(option)}; write NAME=VALUE")
        values[key.replace("-", "_")] = _literal(value)
    try:
        return kind(**values)
    except Exception as error:
        raise ParameterError(f"cannot make the {role} {quoted(path)}: {error}") from error


def _inherited(kind: type[Configurable], defaults: dict[str, Any]) -> dict[str, Any]:
    """The defaults that apply to it. A budget of new rows is no share of rows to remove."""
    names = {parameter.name for parameter in kind.parameters() if parameter.flag}
    if getattr(kind, "_effect", None) != "adds":
        names.discard("percentage")
    return {name: value for name, value in defaults.items() if name in names}


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError):
        return text
