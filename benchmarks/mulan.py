"""Where the real data sets lie, within the folder that MLBALANCE_DATA names."""

import os
import sys
from pathlib import Path

FILES = {
    "birds": "birds/birds-train.arff",
    "corel5k": "corel5k/Corel5k-sparse.arff",
    "scene-test": "scene/scene-test.arff",
    "scene-train": "scene/scene-train.arff",
}


def real(name):
    if "MLBALANCE_DATA" not in os.environ:
        sys.exit("Set MLBALANCE_DATA to a copy of Mulan's data/multi-label folder.")
    return Path(os.environ["MLBALANCE_DATA"], FILES.get(name, f"{name}/{name}.arff"))
