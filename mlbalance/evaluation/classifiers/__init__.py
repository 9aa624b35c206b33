"""The classifiers of the two founding papers."""

from mlbalance.evaluation.classifiers.base import Classifier, Task
from mlbalance.evaluation.classifiers.mlknn import MLkNN
from mlbalance.evaluation.classifiers.mlloc import MLLOC
from mlbalance.evaluation.classifiers.tram import TRAM
from mlbalance.evaluation.classifiers.transformations import BR, CLR, RAkEL

CLASSIFIERS: dict[str, type[Classifier]] = {
    "mlknn": MLkNN,
    "tram": TRAM,
    "mlloc": MLLOC,
    "br": BR,
    "clr": CLR,
    "rakel": RAkEL,
}

__all__ = ["CLASSIFIERS", "Classifier", "Task"]
