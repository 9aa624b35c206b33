"""No undersampler takes a label's last rows."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from mlbalance import DataError, Dataset, MLeNN
from mlbalance.resamplers.base import Undersampler
from mlbalance.resamplers.registry import RESAMPLERS
from tests.strategies import datasets
from tests.support import column, labels

UNDERSAMPLERS = {name: kind for name, kind in RESAMPLERS.items() if issubclass(kind, Undersampler)}
HARSH = {"mlenn": {"threshold": 0.3}, "mltl": {"threshold": 0.15, "mode": "clean"}}


def test_every_method_that_removes_rows_has_the_option():
    assert set(UNDERSAMPLERS) == {"lprus", "mlenn", "mlrus", "mltl", "mlul"}


def test_the_row_that_serves_most_labels_is_the_one_spared():
    # Every row's nearest neighbour shares no label with it, so the published method removes all.
    Y = labels("a", "c", "b", "d", "ab", "cd", names="abcd")
    data = Dataset(column(0, 1, 10, 11, 20, 21), Y)
    options = {"k_neighbors": 1, "threshold": 0.5}
    assert MLeNN(**options).resample(data).kept.tolist() == [4, 5]
    assert MLeNN(**options, min_rows=2).resample(data).kept.tolist() == [0, 1, 2, 3, 4, 5]


@given(datasets(), st.sampled_from(sorted(UNDERSAMPLERS)), st.integers(1, 3))
def test_each_label_keeps_its_rows_and_nothing_that_the_paper_keeps_is_lost(data, name, least):
    data, options = Dataset(*data), HARSH.get(name, {"percentage": 80})
    assume(data.Y.any())
    kept = UNDERSAMPLERS[name](**options, min_rows=least).resample(data).kept
    assert (data.Y[kept].sum(axis=0) >= np.minimum(data.Y.sum(axis=0), least)).all()
    try:
        published = UNDERSAMPLERS[name](**options, min_rows=0).resample(data).kept
    except DataError:  # it would remove every row
        published = kept[:0]
    lacking = np.minimum(data.Y.sum(axis=0), least) - data.Y[published].sum(axis=0)
    assert set(published) <= set(kept)
    assert len(kept) - len(published) <= lacking.clip(0).sum()


@pytest.mark.parametrize("kind", UNDERSAMPLERS.values())
def test_the_default_is_one_row(kind):
    assert kind().min_rows == 1
