from scipy.special import expit, logit


def simulated(rng, rows, shares, distance=2.0):
    """Labels, and calibrated probabilities from normal scores that lie `distance` apart."""
    Y = rng.random((rows, len(shares))) < shares
    evidence = rng.normal(size=Y.shape) + distance * (Y - 0.5)
    return Y.astype(int), expit(distance * evidence + logit(shares))
