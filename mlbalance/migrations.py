"""What earlier releases stored in another form than today's. No other file knows of those forms.

A pickle names each class's module, so the modules of earlier releases must still answer. And it
holds the attributes that its class had then.
"""

import sys
from collections import namedtuple
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

_METHODS = "lpros lprus mlenn mlros mlrus mlsmote mlsol mltl mlul remedial smote"
_NOW_IN = {
    # 0.1.0
    "dataset": ["data.dataset"],
    "errors": ["core.messages"],
    "evaluation.crossval": ["evaluation.findings", "evaluation.cross_validation"],
    "measures": ["core.measures", "core.labels"],
    "resamplers.resampling": ["data.resampling"],
    **{f"resamplers.{name}": [f"resamplers.methods.{name}"] for name in _METHODS.split()},
    # 0.2.0
    "core.errors": ["core.messages"],
    "evaluation.estimator": ["evaluation.classifiers.mlknn"],
    "evaluation.tracing": ["evaluation.methods"],
    "formats.api": ["formats.reading", "formats.writing"],
    "formats.tables.reading": ["migrations"],
    "frames": ["data.dataset"],
    # 0.3.0
    **{
        f"core.{name}": [f"data.{name}"]
        for name in ["dataset", "resampling", "synthesis", "weighting"]
    },
    "columns.text": ["data.text"],
    "core.figures": ["migrations"],
    "evaluation.results": ["migrations", "evaluation.findings"],
    # 0.4.0
    "duplicates.auditing": ["grouping.auditing"],
}


def forward_old_modules() -> None:
    for old, homes in _NOW_IN.items():
        module = sys.modules[f"mlbalance.{old}"] = ModuleType(f"mlbalance.{old}")
        vars(module)["__getattr__"] = partial(_find, homes)


def _find(homes: list[str], name: str) -> Any:
    """By name, as this file is loaded before all others and may import none of them."""
    for home in [] if name.startswith("__") else homes:
        if hasattr(module := import_module(f"mlbalance.{home}"), name):
            return getattr(module, name)
    raise AttributeError(name)


def added_rows(signature: str) -> bool:
    """Up to 0.3.0, an ARFF file's signature named only the command."""
    command = signature.partition(": ")[2].partition(" ")[0]
    return command in ("smote", "mlsmote", "mlsol", "mlmix", "lpros", "mlros", "remedial", "auto")


def with_range_of_scores(about: dict[str, Any], thresholds: Any) -> dict[str, Any]:
    """0.3.0's thresholds kept no range, and called any scores logits if one was negative."""
    if "range" in about or "scores" not in about:
        return about
    ends = [0, 1, *(value for value in thresholds.tolist() if abs(value) < float("inf"))]
    if about["scores"] == "logits":
        return about | {"scores": "other scores", "range": [min(*ends, -0.1), max(ends)]}
    return about | {"range": [0, max(ends)]}


# Classes that are gone or have changed, under the names that pickles hold.

Figures = dict
Standing = namedtuple("Standing", "method metric cases average_rank p_value")


class Verdict:
    """It was a tuple of five. The pickle itself sets the other three, if it has them."""

    def __new__(cls, *fields: Any) -> Any:
        return _find(["evaluation.findings"], "Verdict")(*fields, None, [], None)


class Friedman:
    def __new__(cls, *fields: Any) -> Any:
        return _find(["evaluation.findings"], "Friedman")(*fields, wilcoxon={})


class CarriedTexts(dict[int, Any]):
    """0.2.0 pickled a table's texts as Arrow's arrays."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        import numpy as np

        for feature, cells in state["columns"].items():
            self[feature] = np.array(_find(["columns.cells"], "to_texts")(cells), object)


# Each of these is a class's `__setstate__`.


def restore_dataset(data: Any, state: dict[str, Any]) -> None:
    if "schema" not in state:  # 0.1.0 had plain arrays
        plain = type(data)(*(state[name] for name in ("X", "Y", "feature_names", "label_names")))
        vars(plain.schema).update(kinds=state["kinds"], parents=state["parents"])
        state = vars(plain) | {"origin": state["origin"], "lines": state["lines"]}
    vars(data).update(state)
    for name, features in data.schema.embeddings:  # up to 0.3.0, a DataFrame's were e_0, e_1, ...
        for index, feature in enumerate(features):
            if data.feature_names[feature] == f"{name}_{index}":
                data.feature_names[feature] = f"{name}[{index}]"
    if vars(data.schema).pop("has_weight_column", False):  # in 0.4.0 it was always the last
        vars(data.schema)["weight_column"] = data.feature_names[-1]
    if "numbered_features" not in vars(data.schema):  # up to 0.2.0, LIBSVM was not marked
        is_numbered = all(map(str.isdecimal, data.feature_names)) and not data.categories
        is_sparse_file = data.lines is not None and hasattr(data.X, "tocsr")
        vars(data.schema)["numbered_features"] = is_numbered and is_sparse_file


def restore_resampler(resampler: Any, state: dict[str, Any]) -> None:
    vars(resampler).update({"_is_fitted": "provenance_" in state} | state)


def restore_measures(measures: Any, state: dict[str, Any]) -> None:
    vars(measures).update({"label_scumble": state["irlbl"] * float("nan")} | state)


def restore_score(score: Any, state: dict[str, Any]) -> None:
    vars(score).update(dict.fromkeys(["pooled", "p_corrected", "p_blind"]) | state)


def restore_report(report: Any, state: dict[str, Any]) -> None:
    vars(report).update({"intervals": {}} | state)


def restore_thresholds(thresholds: Any, state: dict[str, Any]) -> None:
    vars(thresholds).update({"parents": {}} | state)


def restore_evaluation(evaluation: Any, state: dict[str, Any]) -> None:
    vars(evaluation).update({"preparation": {}, "leaked_rows": {}} | state)
