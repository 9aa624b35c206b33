"""The one list of methods. It feeds the commands, `evaluate` and the contract tests."""

from collections import UserDict
from importlib import import_module
from typing import Any

_CLASS_NAMES = [
    *("SMOTE", "MLeNN", "LPRUS", "MLMix", "LPROS", "MLROS"),
    *("MLSMOTE", "MLSOL", "MLRUS", "MLUL", "MLTL", "REMEDIAL"),
]


class _Resamplers(UserDict[str, Any]):
    """A class is imported when it is asked for, so that no run waits for the others."""

    def __getitem__(self, name: str) -> Any:
        class_name = self.data[name]
        return getattr(import_module(f"mlbalance.resamplers.methods.{name}"), class_name)


RESAMPLERS = _Resamplers({name.lower(): name for name in _CLASS_NAMES})
