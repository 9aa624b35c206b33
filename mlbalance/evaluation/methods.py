"""What `evaluate` calls a method: no resampler, one, or a chain, ours or the user's own."""

import copy
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import scipy

from mlbalance.core.arrays import NO_ROW, Ints, Matrix, map_cells, stack_rows, take_columns
from mlbalance.core.messages import DataError, Message, listed
from mlbalance.core.schema import Kind
from mlbalance.data.dataset import Dataset
from mlbalance.data.resampling import Resampling
from mlbalance.evaluation.user_code import blaming, fresh_copy
from mlbalance.neighbors import Metric, Search
from mlbalance.neighbors.coordinates import as_numbers, in_blocks
from mlbalance.resamplers.base import Resampler, cannot_make_text

Method: TypeAlias = tuple[Any, ...]  # the steps, each with a fit_resample


def is_native(step: Any) -> bool:
    """Whether the step can say what it does as a Resampling."""
    return isinstance(step, Resampler) and type(step).fit_resample is Resampler.fit_resample


def apply(method: Method, data: Dataset, seed: int) -> tuple[Dataset, list[Message]]:
    """The new data, and the facts that the steps report."""
    facts: list[Message] = []
    for number, step in enumerate(method, 1):
        if is_native(step) or data.schema.corpus is not None:
            resampling, schema = _one_step(step, data, seed), data.schema
            data = resampling.dataset()
            if number < len(method):  # what one step ignores, the next still compares
                data = data.with_parts(schema=schema)
            facts += resampling.facts
        else:
            data = apply_foreign(step, data, seed)
    return data, facts


def _one_step(step: Any, data: Dataset, seed: int) -> Resampling:
    if is_native(step):
        resampler: Resampler = copy.deepcopy(step)  # a copy, as its seed may be a generator
        return resampler.resample(data)
    if data.schema.corpus is None:
        return _matched(step, data, seed)
    resampling = _matched(step, as_numbers(data, in_blocks(data, data.X[:0], "range")[0]), seed)
    if (resampling.partner != NO_ROW).any():
        raise DataError(cannot_make_text(type(step).__name__).args[0])
    return replace(resampling, data=data, interpolator=None)


def apply_foreign(step: Any, data: Dataset, seed: int) -> Dataset:
    """It gets the compared features as unscaled numbers, and the labels as 0 and 1."""
    columns = np.flatnonzero(data.kinds != Kind.PASSTHROUGH)
    given = take_columns(data.X, columns).copy()
    if not isinstance(given, np.ndarray):  # scikit-learn takes only 32-bit indices
        given.indices, given.indptr = scipy.sparse.safely_cast_index_arrays(given)
    with blaming(step):
        X, Y = fresh_copy(step, seed).fit_resample(given, data.labels.dense().astype(int))
    name = type(step).__name__
    try:
        made = Dataset(X, Y)
    except DataError as error:
        raise DataError(f"in what {name} returned, {error}") from None
    found, due = (made.X.shape[1], made.labels.width), (len(columns), data.labels.width)
    if found != due or len(made.unknown.label):
        raise DataError(
            f"{name} must return {due[0]} features and {due[1]} labels with none missing, "
            f"but returned {found[0]} and {found[1]}"
        )
    # A nominal value between two codes can only be meant as a number.
    blended = map_cells(made.X, lambda values, _: values % 1 > 0).sum(axis=0) > 0
    blended &= data.kinds[columns] == Kind.NOMINAL
    result = data.with_parts(
        X=_spread(made.X, columns, len(data.kinds)),
        labels=made.labels,
        unknown=made.unknown,
        texts={},
        lines=None,
        index=None,
        weights=None,
    )
    return result.treating(columns[blended].tolist(), Kind.NUMERIC)


def _spread(X: Matrix, columns: Any, width: int) -> Matrix:
    """X's columns in these places of a wider matrix."""
    if not isinstance(X, np.ndarray):
        return scipy.sparse.csr_array((X.data, columns[X.indices], X.indptr), (X.shape[0], width))
    wide = np.zeros((len(X), width))
    wide[:, columns] = X
    return wide


@dataclass(frozen=True)
class _Stored:
    """New rows whose features have been made already."""

    features: Matrix

    def rows(self, new: Ints, source: Ints, partner: Ints) -> Matrix:
        return self.features[new]


def traced(method: Method, data: Dataset, seed: int) -> Resampling:
    """As `apply`, but with the input row that each output row came from, for a writer."""
    resampling = _one_step(method[0], data, seed)
    for step in method[1:]:
        between = resampling.dataset().with_parts(schema=data.schema)
        resampling = _joined(data, resampling, _one_step(step, between, seed))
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
    if not len(data.complete):
        return Resampling.unchanged(data)
    made = apply_foreign(step, data.take(data.complete), seed)
    if len(blended := np.flatnonzero(made.kinds != data.kinds)):
        names = listed([data.feature_names[feature] for feature in blended])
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
    features = map_cells(
        made.X, lambda values, columns: np.where(whole[columns], np.rint(values), values)
    )
    if not isinstance(data.X, np.ndarray):
        features = scipy.sparse.csr_array(features)
    elif not isinstance(features, np.ndarray):
        features = features.toarray()
    synthetic = np.flatnonzero(source == NO_ROW)
    search = Search(Metric(data, "range"), stack_rows([data.X, features]))
    source[synthetic] = search.nearest(1, len(data) + synthetic, data.complete)[:, 0]
    partner = np.where(np.equal(twins, NO_ROW), source, NO_ROW)
    passthrough = data.kinds == Kind.PASSTHROUGH
    features = features + map_cells(
        data.X[source], lambda values, columns: np.where(passthrough[columns], values, 0)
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
