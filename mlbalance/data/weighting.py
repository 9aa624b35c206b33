"""Weights for labels and rows: the alternative to resampling."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from mlbalance.core.arrays import Floats
from mlbalance.core.frames import frame
from mlbalance.core.messages import Message, counted, listed, warn
from mlbalance.core.parameters import number
from mlbalance.data.dataset import Dataset, as_dataset

POWER = number("from 0 to 10", lambda value: 0 <= value <= 10)
DEFAULT_POWER = 0.5
MAX_WEIGHT = number("of at least 1", lambda value: value >= 1, "W")


@dataclass(frozen=True, eq=False)
class Weights:
    """One weight for each row, and one for each label. Use either, not both."""

    rows: Floats
    labels: Floats
    label_names: list[str]

    def __repr__(self) -> str:
        rows = (
            f"{counted(len(self.rows), 'row')} from {self.rows.min():.3g} to {self.rows.max():.3g}"
        )
        return f"<Weights: {rows}, {counted(len(self.labels), 'label')}>"

    def to_frame(self) -> Any:
        """A pandas DataFrame with each label's `name` and `pos_weight`."""
        return frame({"name": self.label_names, "pos_weight": self.labels})


def weights(Y: Any, *, power: float = DEFAULT_POWER, max_weight: float | None = None) -> Weights:
    """Weigh rare labels more, for a model that takes weights. No row is added or removed.

    Parameters
    ----------
    Y : array, sparse matrix, DataFrame, a list of tags for each row, or Dataset
        NaN marks an unknown label.
    power : float
        A row weighs its largest IRLbl to this power: 0 weighs all rows alike.
    max_weight : float, optional
        No label's and no row's weight is above this.

    Returns
    -------
    rows : array
        A weight for each row, with mean 1: scikit-learn's `sample_weight`. It includes the
        weights of a Dataset whose file has some.
    labels : array
        Each label's known negatives over its positives: PyTorch's `pos_weight`. It is NaN, with
        a warning, for a label that no row has, and 1 for one that no row lacks. Where a file
        declares its classes, each has its place.
    label_names : list of str
        In the order of `labels`.

    Examples
    --------
    >>> import mlbalance
    >>> weights = mlbalance.weights([["sea"]] * 4 + [["sun"]], power=1)
    >>> weights.labels.tolist(), weights.rows.tolist()
    ([0.25, 4.0], [0.625, 0.625, 0.625, 0.625, 2.5])
    """
    POWER.check("power", power)
    if max_weight is not None:
        MAX_WEIGHT.check("max_weight", max_weight)
    data = with_declared_classes(as_dataset(Y))
    found = weigh(data, power, max_weight)
    warn(weight_warnings(data, found))
    return found


def with_declared_classes(data: Dataset) -> Dataset:
    """With a label for each class that the file declares, so that a place is a class id."""
    if not data.schema.titles:
        return data
    names = list(dict.fromkeys([*map(str, range(data.schema.class_count or 0)), *data.label_names]))
    title_of = dict(zip(data.label_names, data.schema.titles, strict=True))
    titles = tuple(title_of.get(name, "") for name in names)
    data = data.with_label_names(names)
    return data.with_parts(schema=replace(data.schema, titles=titles))


def weigh(data: Dataset, power: float, most: float | None) -> Weights:
    """Any weights that the rows already have are multiplied in."""
    data.check_rows()
    labels = data.labels
    if not labels.counts.any():
        raise data.error("no row has any label, so there is nothing to weigh")
    rows = np.ones(len(data))
    np.maximum.at(rows, labels.row, data.measures.irlbl[labels.label])
    rows **= power
    if (earlier := data.weights) is not None:
        if not (usable := np.isfinite(earlier) & (earlier >= 0)).all():
            row = int(usable.argmin())
            raise data.error(f"the row's weight is {earlier[row]:g}; make it 0 or more", row)
        if not earlier.any():
            raise data.error("every row's weight is 0; correct the weights, or remove them")
        rows *= earlier / earlier.max()
    negatives = len(data) - labels.counts - data.unknown.counts
    pos_weight = negatives / np.where(labels.counts > 0, labels.counts, np.nan)
    pos_weight[pos_weight == 0] = 1  # at 0, a label that every row has would never be learned
    if most is None:
        return Weights(rows / rows.mean(), pos_weight, data.label_names)
    return Weights(_capped(rows, most), np.minimum(pos_weight, most), data.label_names)


def _capped(weights: Floats, most: float) -> Floats:
    """What the heaviest lose goes to the others in proportion, so that the mean is still 1."""
    falling = np.sort(weights[weights > 0])[::-1]
    # The factor for the others, if the first 0, 1, 2... are capped.
    factors = (len(weights) - most * np.arange(len(falling))) / np.cumsum(falling[::-1])[::-1]
    return np.asarray(np.minimum(weights * factors.max(), most))


def weight_warnings(data: Dataset, found: Weights) -> Iterator[Message]:
    if names := [data.label_names[label] for label in np.flatnonzero(np.isnan(found.labels))]:
        template = (
            "{labels} with no positive row, and so no pos_weight: {names}; "
            "use 1 there, or drop such labels"
        )
        labels = counted(len(names), "label")
        yield Message("no_pos_weight", template, labels=labels, names=listed(names))
    positions = map(str, range(data.schema.class_count or 0))
    named = set(data.label_names)
    if absent := list(islice((number for number in positions if number not in named), 9)):
        yield Message(
            "class_id_gap",
            "no row has the class id {ids}, so pos_weight has no place for it, and a label's place "
            "is not its id; match the weights to the classes by their names",
            ids=", ".join(absent[:8]) + (" and more" if len(absent) > 8 else ""),
        )
