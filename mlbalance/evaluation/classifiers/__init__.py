"""The classifiers that `evaluate` can train."""

from pkgutil import resolve_name

from mlbalance.evaluation.classifiers.base import Classifier, Task

_CLASSES = {
    "mlknn": "mlknn:NeighborVote",
    "ridge": "ridge:Ridge",
    "tram": "tram:TRAM",
    "mlloc": "mlloc:MLLOC",
    "br": "transformations:BR",
    "cc": "transformations:CC",
    "clr": "transformations:CLR",
    "rakel": "transformations:RAkEL",
}
CLASSIFIERS: dict[str, type[Classifier]] = {
    name: resolve_name(f"{__name__}.{place}") for name, place in _CLASSES.items()
}

__all__ = ["CLASSIFIERS", "Classifier", "Task"]
