"""The processes in which the folds run."""

import multiprocessing
import os

import pytest

import mlbalance
from tests.support import SAMPLES


class Dies:
    def fit_resample(self, X, Y):
        if multiprocessing.parent_process():
            os._exit(9)
        return X, Y


def test_a_worker_that_dies_ends_the_run_with_one_line():
    data = mlbalance.read(SAMPLES / "photos.arff")
    with pytest.raises(mlbalance.MLBalanceError, match="a worker process died"):
        mlbalance.evaluate(data, methods=[Dies()], folds=2, n_jobs=2)
