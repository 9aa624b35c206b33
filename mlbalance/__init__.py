"""Balance multi-label data sets. The names exported here are the whole public interface."""

from mlbalance.containers import measure
from mlbalance.dataset import Dataset
from mlbalance.errors import DataError, MLBalanceError, MLBalanceWarning, ParameterError
from mlbalance.evaluation.crossval import evaluate
from mlbalance.formats.reader import read
from mlbalance.measures import Measures
from mlbalance.resamplers.lpros import LPROS
from mlbalance.resamplers.lprus import LPRUS
from mlbalance.resamplers.mlenn import MLeNN
from mlbalance.resamplers.mlros import MLROS
from mlbalance.resamplers.mlrus import MLRUS
from mlbalance.resamplers.mlsmote import MLSMOTE
from mlbalance.resamplers.mlsol import MLSOL
from mlbalance.resamplers.mltl import MLTL
from mlbalance.resamplers.mlul import MLUL
from mlbalance.resamplers.remedial import REMEDIAL
from mlbalance.resamplers.smote import SMOTE
from mlbalance.version import __version__

__all__ = [
    "LPROS",
    "LPRUS",
    "MLROS",
    "MLRUS",
    "MLSMOTE",
    "MLSOL",
    "MLTL",
    "MLUL",
    "REMEDIAL",
    "SMOTE",
    "DataError",
    "Dataset",
    "MLBalanceError",
    "MLBalanceWarning",
    "MLeNN",
    "Measures",
    "ParameterError",
    "__version__",
    "evaluate",
    "measure",
    "read",
]
