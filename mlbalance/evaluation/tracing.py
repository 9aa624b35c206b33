"""Any method as one Resampling, so that a chain's rows, or a foreign method's, can be written."""

import copy
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy

from mlbalance.core.arrays import NO_ROW, Ints, Matrix, map_cells, stack_rows, take_columns
from mlbalance.core.dataset import Dataset
from mlbalance.core.errors import DataError, listed
from mlbalance.core.resampling import Resampling
from mlbalance.core.schema import Kind
from mlbalance.evaluation.methods import Method, apply_foreign, is_native
from mlbalance.neighbors import Metric, Search


@dataclass(frozen=True)
class _Stored:
    """New rows whose features have been made already."""

    features: Matrix

    def rows(self, new: Ints, source: Ints, partner: Ints) -> Matrix:
        return self.features[new]


def traced(method: Method, data: Dataset, seed: int) -> Resampling:
    def one(step: Any, data: Dataset) -> Resampling:
        return copy.deepcopy(step).resample(data) if is_native(step) else _matched(step, data, seed)

    resampling = one(method[0], data)
    for step in method[1:]:
        between = resampling.dataset().with_parts(schema=data.schema)
        resampling = _joined(data, resampling, one(step, between))
    return resampling


def _joined(data: Dataset, first: Resampling, second: Resampling) -> Resampling:
    """A row made from a new row counts as made from that one's source."""
    kept = second.kept[second.kept < len(first.kept)]
    source = np.append(second.kept[len(kept) :], second.source)
    partners = np.append(np.full(len(first.kept), NO_ROW), first.partner)
    partner = np.append(np.full(len(source) - second.added, NO_ROW), second.partner)
    made = second.dataset().take(np.arange(len(kept), len(second)))
    return Resampling(
        data,
        first.kept[kept],
        first.origins[source],
        np.where(partner == NO_ROW, partners[source], first.origins[partner]),
        np.arange(len(made)),
        made.labels,
        _Stored(made.X),
        (*first.warnings, *second.warnings),
        (*first.facts, *second.facts),
    )


def _matched(step: Any, data: Dataset, seed: int) -> Resampling:
    """A foreign method returns only arrays, so its rows are found again by their values.

    A row that is new has the nearest input row as its source and partner.
    """
    made = apply_foreign(step, data.take(data.complete), seed)
    if len(blended := np.flatnonzero(made.kinds != data.kinds)):
        names = listed([data.feature_names[at] for at in blended])
        raise DataError(f"{type(step).__name__} made values that the nominal {names} cannot have")
    unused: dict[str, deque[int]] = defaultdict(deque)
    for row, key in zip(data.complete.tolist(), _keys(data.take(data.complete)), strict=True):
        unused[key].append(row)
    example = {key: rows[0] for key, rows in unused.items()}
    kept, new, twins = np.flatnonzero(data.unknown.sizes).tolist(), [], []
    for row, key in enumerate(_keys(made)):
        if unused[key]:
            kept.append(unused[key].popleft())
        else:
            new.append(row)
            twins.append(example.get(key, NO_ROW))
    made, source = made.take(np.array(new, int)), np.array(twins, int)
    whole = data.kinds == Kind.INTEGER
    features = map_cells(made.X, lambda values, at: np.where(whole[at], np.rint(values), values))
    if not isinstance(data.X, np.ndarray):
        features = scipy.sparse.csr_array(features)
    elif not isinstance(features, np.ndarray):
        features = features.toarray()
    synthetic = np.flatnonzero(source == NO_ROW)
    search = Search(Metric(data, "range"), stack_rows([data.X, features]))
    source[synthetic] = search.nearest(1, len(data) + synthetic, data.complete)[:, 0]
    partner = np.where(np.equal(twins, NO_ROW), source, NO_ROW)
    carried = data.kinds == Kind.PASSTHROUGH
    features = features + map_cells(
        data.X[source], lambda values, at: np.where(carried[at], values, 0)
    )
    resampling = Resampling(
        data, np.sort(np.array(kept, int)), source, partner, np.arange(len(new))
    )
    return replace(resampling, labelsets=made.labels, interpolator=_Stored(features))


def _keys(data: Dataset) -> Iterator[str]:
    """Equal for rows with the same labels and compared features, dense or sparse."""
    X = scipy.sparse.csr_array(take_columns(data.X, np.flatnonzero(data.kinds != Kind.PASSTHROUGH)))
    X = X.sorted_indices()
    for row in range(len(data)):
        cells = slice(X.indptr[row], X.indptr[row + 1])
        parts = X.indices[cells], X.data[cells], data.labels.labels_of(row)
        yield repr([part.tolist() for part in parts])
