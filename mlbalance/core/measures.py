"""How imbalanced a label matrix is. docs/metrics.md defines each measure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlbalance import migrations
from mlbalance.core.arrays import Bools, Floats, Ints
from mlbalance.core.frames import frame
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import counted

# Values that are equal on paper can differ in their last bits; "above" must not turn on those.
ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Measures:
    """The imbalance of a label matrix, as `measure` returns it.

    A label with no positive row has NaN as its IRLbl and is left out of the other measures.

    Attributes
    ----------
    instances, labelsets : int
        The number of rows, and of distinct combinations of labels.
    cardinality, density : float
        The mean number of labels on a row, and that as a share of all labels.
    mean_ir, max_ir, cvir : float
        The mean, the maximum and the coefficient of variation of IRLbl.
    scumble : float
        From 0 to 1, how much rare and common labels share rows.
    counts, irlbl, minority : arrays with an entry for each label
        Its rows, the largest count divided by that, and whether this is above MeanIR.
    label_scumble : array with an entry for each label
        The mean SCUMBLE of its rows.

    Examples
    --------
    >>> import mlbalance
    >>> mlbalance.measure([[1, 0], [1, 0], [1, 1]]).irlbl.tolist()
    [1.0, 3.0]
    """

    instances: int
    labelsets: int
    cardinality: float
    density: float
    mean_ir: float
    max_ir: float
    cvir: float
    scumble: float
    counts: Ints
    irlbl: Floats
    minority: Bools
    label_scumble: Floats
    label_names: Sequence[str] = ()

    __setstate__ = migrations.restore_measures

    def __repr__(self) -> str:
        size = f"{counted(self.instances, 'row')}, {counted(len(self.counts), 'label')}"
        return f"<Measures: {size}, MeanIR {self.mean_ir:.3f}, MaxIR {self.max_ir:.3f}>"

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each label, in their order."""
        columns = {"count": self.counts, "irlbl": self.irlbl, "minority": self.minority}
        names = {"name": self.label_names} if self.label_names else {}
        return frame(names | columns | {"scumble": self.label_scumble})


def measure_labelsets(table: LabelMatrix, sizes: Ints) -> Measures:
    """Measure a data set given as its distinct labelsets and the number of rows with each."""
    counts = np.bincount(table.label, sizes[table.row], table.width).astype(np.int64)
    rows = np.where(counts > 0, counts, np.nan)
    irlbl = counts.max() / rows
    present = irlbl[counts > 0] if counts.any() else np.array([np.nan])
    instances = int(sizes.sum())
    mean_ir = float(present.mean())
    scumble = scumble_of_each(table, irlbl) * sizes
    return Measures(
        instances=instances,
        labelsets=len(table),
        cardinality=int(counts.sum()) / instances,
        density=int(counts.sum()) / instances / len(counts),
        mean_ir=mean_ir,
        max_ir=float(present.max()),
        cvir=float(present.std(ddof=1 if len(present) > 1 else 0)) / mean_ir,
        scumble=float(scumble.sum()) / instances,
        counts=counts,
        irlbl=irlbl,
        minority=irlbl > mean_ir * (1 + ROUNDING),
        label_scumble=np.bincount(table.label, scumble[table.row], table.width) / rows,
    )


def scumble_of_each(labels: LabelMatrix, irlbl: Floats) -> Floats:
    row, label, size = labels.row, labels.label, labels.sizes
    total = np.bincount(row, irlbl[label], len(labels))
    log_total = np.bincount(row, np.log(irlbl[label]), len(labels))
    is_labelled = size > 0
    scumble = np.zeros(len(labels))
    size, total, log_total = size[is_labelled], total[is_labelled], log_total[is_labelled]
    scumble[is_labelled] = 1 - np.exp(log_total / size) / (total / size)
    return np.where(scumble > ROUNDING, scumble, 0.0)
