"""The one list of methods. It feeds the commands, `evaluate` and the contract tests."""

from mlbalance.resamplers.base import Resampler
from mlbalance.resamplers.methods.lpros import LPROS
from mlbalance.resamplers.methods.lprus import LPRUS
from mlbalance.resamplers.methods.mlenn import MLeNN
from mlbalance.resamplers.methods.mlmix import MLMix
from mlbalance.resamplers.methods.mlros import MLROS
from mlbalance.resamplers.methods.mlrus import MLRUS
from mlbalance.resamplers.methods.mlsmote import MLSMOTE
from mlbalance.resamplers.methods.mlsol import MLSOL
from mlbalance.resamplers.methods.mltl import MLTL
from mlbalance.resamplers.methods.mlul import MLUL
from mlbalance.resamplers.methods.remedial import REMEDIAL
from mlbalance.resamplers.methods.smote import SMOTE

RESAMPLERS: dict[str, type[Resampler]] = {
    "smote": SMOTE,
    "mlenn": MLeNN,
    "lprus": LPRUS,
    "mlmix": MLMix,
    "lpros": LPROS,
    "mlros": MLROS,
    "mlsmote": MLSMOTE,
    "mlsol": MLSOL,
    "mlrus": MLRUS,
    "mlul": MLUL,
    "mltl": MLTL,
    "remedial": REMEDIAL,
}
