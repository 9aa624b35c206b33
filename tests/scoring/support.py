import numpy as np
from scipy.special import expit, logit

from mlbalance.containers.scores import read
from mlbalance.data.dataset import as_dataset
from mlbalance.scoring.metrics import Truth
from mlbalance.scoring.pairing import Pairing


def truth_of(Y, minority=None):
    data = as_dataset(np.asarray(Y, float))
    return Truth(
        data.labels, data.unknown, data.measures.minority if minority is None else minority
    )


def paired(Y, scores):
    return Pairing().pair(as_dataset(Y), read(scores)).scored


def simulated(rng, rows, shares, distance=2.0):
    """Labels, and calibrated probabilities from normal scores that lie `distance` apart."""
    Y = rng.random((rows, len(shares))) < shares
    evidence = rng.normal(size=Y.shape) + distance * (Y - 0.5)
    return Y.astype(int), expit(distance * evidence + logit(shares))
