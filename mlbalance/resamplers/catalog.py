"""The one list of methods. It feeds the commands, `evaluate` and the contract tests."""

from mlbalance.resamplers.base import Resampler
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

RESAMPLERS: dict[str, type[Resampler]] = {
    "smote": SMOTE,
    "mlenn": MLeNN,
    "lprus": LPRUS,
    "lpros": LPROS,
    "mlros": MLROS,
    "mlsmote": MLSMOTE,
    "mlsol": MLSOL,
    "mlrus": MLRUS,
    "mlul": MLUL,
    "mltl": MLTL,
    "remedial": REMEDIAL,
}
