"""Several 0/1 columns that are one nominal feature. A method sees that feature instead."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mlbalance.core.arrays import Ints, Matrix, to_dense, with_columns
from mlbalance.core.messages import ParameterError, listed
from mlbalance.core.schema import Kind
from mlbalance.data.dataset import Dataset
from mlbalance.data.resampling import Resampling
from mlbalance.data.synthesis import RowMaker


class OneHot:
    """A group's first column holds its code: the place of the 1, or 0 for a row with none."""

    def __init__(self, data: Dataset, groups: Sequence[Sequence[str | int]]) -> None:
        self.data = data
        found = [np.array([data.column_of(feature) for feature in group], int) for group in groups]
        self.groups = [
            columns for columns in found if (data.kinds[columns] != Kind.PASSTHROUGH).any()
        ]
        columns = [column for group in self.groups for column in group.tolist()]
        if len(set(columns)) < len(columns):
            raise ParameterError("a column is listed twice among the one-hot features")

    def collapsed(self) -> Dataset:
        data = self.data
        for group in self.groups:
            cells = to_dense(data.X[:, group])
            wrong = (~np.isin(np.nan_to_num(cells), (0, 1))).any(axis=1) | (np.nansum(cells, 1) > 1)
            if wrong.any():
                names = listed([data.feature_names[column] for column in group])
                message = f"{names} are not one-hot: each must be 0 or 1, and at most one 1"
                raise data.error(message, int(wrong.argmax()))
            codes = cells @ np.arange(1.0, len(group) + 1)[:, None]
            data = data.with_parts(X=with_columns(data.X, group[:1], codes))
            kinds = data.kinds.copy()
            kinds[group], kinds[group[0]] = Kind.PASSTHROUGH, Kind.NOMINAL
            data = data.with_parts(schema=replace(data.schema, kinds=kinds))
        return data

    def expanded(self, resampling: Resampling) -> Resampling:
        if not self.groups:
            return resampling
        maker = resampling.interpolator and _Expanding(resampling.interpolator, self.groups)
        return replace(resampling, data=self.data, interpolator=maker)


@dataclass(frozen=True)
class _Expanding:
    collapsed: RowMaker
    groups: list[Ints]

    def rows(self, new: Ints, source: Ints, partner: Ints) -> Matrix:
        rows = self.collapsed.rows(new, source, partner)
        for group in self.groups:
            codes = to_dense(rows[:, group[:1]])
            cells = np.where(np.isnan(codes), np.nan, codes == np.arange(1, len(group) + 1))
            rows = with_columns(rows, group, cells)
        return rows
