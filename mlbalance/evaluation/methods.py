"""What `evaluate` calls a method: no resampler, one, or a chain, ours or the user's own."""

import copy
from typing import Any, TypeAlias

import numpy as np
import scipy

from mlbalance.core.arrays import Matrix, map_cells, take_columns
from mlbalance.core.dataset import Dataset
from mlbalance.core.errors import DataError
from mlbalance.core.messages import Message
from mlbalance.core.schema import Kind
from mlbalance.evaluation.user_code import blaming, fresh_copy
from mlbalance.resamplers.base import Resampler

Method: TypeAlias = tuple[Any, ...]  # the steps, each with a fit_resample


def is_native(step: Any) -> bool:
    """Whether the step can say what it does as a Resampling."""
    return isinstance(step, Resampler) and type(step).fit_resample is Resampler.fit_resample


def apply(method: Method, data: Dataset, seed: int) -> tuple[Dataset, list[Message]]:
    """The new data, and the facts that the steps report."""
    facts: list[Message] = []
    for step in method:
        if is_native(step):
            resampling = copy.deepcopy(step).resample(data)  # its seed may be a generator
            data = resampling.dataset()
            facts += resampling.facts
        else:
            data = apply_foreign(step, data, seed)
    return data, facts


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
    )
    return result.treating(columns[blended].tolist(), Kind.NUMERIC)


def _spread(X: Matrix, columns: Any, width: int) -> Matrix:
    """X's columns in these places of a wider matrix."""
    if not isinstance(X, np.ndarray):
        return scipy.sparse.csr_array((X.data, columns[X.indices], X.indptr), (X.shape[0], width))
    wide = np.zeros((len(X), width))
    wide[:, columns] = X
    return wide
