"""`convert --min-count` and `--drop-label`: a file without some of its labels."""

from collections.abc import Sequence
from dataclasses import replace

from mlbalance.core.arrays import Bools
from mlbalance.core.messages import ParameterError, counted
from mlbalance.data.dataset import Dataset
from mlbalance.formats.data_file import DataFile, DroppedLabels
from mlbalance.formats.label_choice import no_such_name


def without_labels(file: DataFile, min_count: int, names: Sequence[str]) -> DataFile:
    """Every row stays."""
    data, keep = file.data, _labels_to_keep(file.data, min_count, names)
    if keep.all():
        return file
    rows, corrected = data.labels.any_of(~keep), file.corrected
    if corrected is not None:
        rows, corrected = rows | corrected.any_of(~keep), corrected.columns(keep)
    dropped = DroppedLabels(keep, rows)
    return replace(file, data=data.with_only_labels(keep), dropped=dropped, corrected=corrected)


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
