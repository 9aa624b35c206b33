"""Generated data for the property-based tests."""

import numpy as np
from hypothesis import strategies as st

seeds = st.integers(0, 2**32 - 1)


@st.composite
def datasets(draw):
    """Features on a coarse grid, so that ties abound, and skewed labels."""
    rng = np.random.default_rng(draw(seeds))
    rows, labels = draw(st.integers(2, 40)), draw(st.integers(2, 5))
    X = rng.integers(0, 5, (rows, draw(st.integers(1, 4)))).astype(float)
    Y = (rng.random((rows, labels)) < 0.7 / np.arange(1, labels + 1)).astype(int)
    Y[0, 0] = 1
    return X, Y
