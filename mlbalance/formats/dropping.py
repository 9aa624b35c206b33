"""`convert --min-count` and `--drop-label`: a file without some of its labels."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from mlbalance.core.arrays import Bools
from mlbalance.core.messages import ParameterError, counted
from mlbalance.core.schema import NO_PARENT
from mlbalance.data.dataset import Dataset
from mlbalance.formats.data_file import DataFile, DroppedLabels
from mlbalance.formats.label_choice import no_such_name


def without_labels(file: DataFile, min_count: int, names: Sequence[str]) -> DataFile:
    """Every row stays. In a hierarchy, a label whose parent goes takes its nearest ancestor."""
    data, keep = file.data, _labels_to_keep(file.data, min_count, names)
    if keep.all():
        return file
    parents = data.parents.copy()
    while (orphans := (parents != NO_PARENT) & ~keep[parents]).any():
        parents[orphans] = data.parents[parents[orphans]]
    number = np.cumsum(keep) - 1
    schema = replace(
        data.schema,
        label_names=list(compress(data.label_names, keep)),
        titles=tuple(compress(data.schema.titles, keep)),
        parents=np.where(parents == NO_PARENT, NO_PARENT, number[parents])[keep],
    )
    labels, unknown = data.labels.columns(keep), data.unknown.columns(keep)
    fewer = data.with_parts(labels=labels, unknown=unknown, schema=schema)
    return replace(file, data=fewer, dropped=DroppedLabels(keep, data.labels.any_of(~keep)))


def _labels_to_keep(data: Dataset, min_count: int, names: Sequence[str]) -> Bools:
    keep = data.labels.counts >= min_count
    for name in names:
        if name not in data.label_names:
            raise ParameterError(f"{data.origin}: {no_such_name('label', name, data.label_names)}")
        keep[data.label_names.index(name)] = False
    if not keep.any():
        most = counted(int(data.labels.counts.max()), "row")
        raise data.error(
            f"no label would be left; lower --min-count (the commonest label has {most}), "
            "or give fewer --drop-label"
        )
    return keep
