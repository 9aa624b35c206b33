"""MLTL: Pereira, Costa and Silla, Neurocomputing 383, 2020."""

from dataclasses import dataclass

from mlbalance.core.arrays import NO_ROW
from mlbalance.core.parameters import FRACTION, one_of, parameter
from mlbalance.data.dataset import Dataset
from mlbalance.data.resampling import Resampling
from mlbalance.resamplers.base import ComparesText, Deterministic, Undersampler, documented
from mlbalance.resamplers.shared.labelset_distance import jaccard


@documented
@dataclass(kw_only=True, eq=False)
class MLTL(ComparesText, Deterministic, Undersampler):
    """Remove rows whose nearest neighbour has other labels (MLTL).

    A row goes when its labelset differs from its nearest neighbour's by more than the threshold.
    Undersampling looks only at rows with a majority label, and cleaning looks at all rows.

    Examples
    --------
    >>> import mlbalance
    >>> X = [[0.0], [0.1], [0.2], [0.8], [0.9], [1.0]]
    >>> Y = [["sea"], ["sea"], ["sea"], ["sun"], ["sea"], ["sun"]]
    >>> mlbalance.MLTL().fit_resample(X, Y)[0]
    [[0.0], [0.1], [0.2], [0.8], [1.0]]
    """

    _example = "--threshold 0.5"

    threshold: float | None = parameter(
        None, FRACTION, "Labelsets further apart than this differ (default: set by MeanIR)."
    )
    mode: str = parameter("undersample", one_of("undersample", "clean"), "Which rows to look at.")

    def _choose(self, data: Dataset) -> Resampling:
        rows = data.complete
        if self.mode == "undersample":
            rows = rows[data.labels.any_of(~data.measures.minority)[rows]]
        threshold = self.threshold
        if threshold is None:
            balance = data.measures.mean_ir**-0.5
            threshold = 0.5 if balance > 0.5 else 0.3 if balance > 0.3 else 0.15
        near = self._search(data).nearest(1, rows, data.complete)
        linked = (near != NO_ROW) & (jaccard(data.labels, rows, near) > threshold)
        return Resampling.removing(data, rows[linked[:, 0]])
