"""A pickle names each class's module, so the modules of earlier releases must still answer."""

import sys
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

_METHODS = "lpros lprus mlenn mlros mlrus mlsmote mlsol mltl mlul remedial smote"
_NOW_IN = {
    # 0.1.0
    "dataset": ["core.dataset"],
    "errors": ["core.messages"],
    "measures": ["core.measures", "core.labels"],
    "resamplers.resampling": ["core.resampling"],
    **{f"resamplers.{name}": [f"resamplers.methods.{name}"] for name in _METHODS.split()},
    # 0.2.0
    "core.errors": ["core.messages"],
    "evaluation.estimator": ["evaluation.classifiers.mlknn"],
    "evaluation.tracing": ["evaluation.methods"],
    "formats.api": ["formats.reading", "formats.writing"],
    "formats.tables.reading": ["moved"],
    "frames": ["core.dataset"],
}


class CarriedTexts(dict[int, Any]):
    """0.2.0 pickled a table's texts as Arrow's arrays, under this name."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        import numpy as np

        from mlbalance.columns.cells import to_texts

        for feature, cells in state["columns"].items():
            self[feature] = np.array(to_texts(cells), object)


def forward_old_modules() -> None:
    for old, homes in _NOW_IN.items():
        module = sys.modules[f"mlbalance.{old}"] = ModuleType(f"mlbalance.{old}")
        vars(module)["__getattr__"] = partial(_find, homes)


def _find(homes: list[str], name: str) -> object:
    for home in [] if name.startswith("__") else homes:
        if hasattr(module := import_module(f"mlbalance.{home}"), name):
            return getattr(module, name)
    raise AttributeError(name)
