"""`Dataset.to_frame`: a DataFrame whose dtypes say what the file declared."""

from typing import TYPE_CHECKING, Any

import numpy as np

from mlbalance.columns.non_features import are_whole
from mlbalance.core.arrays import EXACT_INTEGERS, Floats
from mlbalance.core.frames import imported_pandas
from mlbalance.core.schema import Kind

if TYPE_CHECKING:
    from mlbalance.data.dataset import Dataset


def as_frame(data: "Dataset") -> Any:
    pandas = imported_pandas()

    is_sparse = not isinstance(data.X, np.ndarray)
    X: Any = data.X.tocsc() if not isinstance(data.X, np.ndarray) else data.X

    def column(feature: int, name: str) -> Any:
        if feature in data.texts:
            return data.texts[feature]
        values: Floats = X[:, [feature]].toarray()[:, 0] if is_sparse else X[:, feature]
        if categories := data.categories.get(name):
            return pandas.Categorical.from_codes(
                np.nan_to_num(values, nan=-1).astype(int), categories
            )
        is_whole = data.kinds[feature] != Kind.NUMERIC and are_whole(values)
        if is_whole and not (np.abs(values) >= EXACT_INTEGERS).any():
            if np.isnan(values).any():
                return pandas.array(values, "Int64")
            values = values.astype(np.int64)
        return pandas.arrays.SparseArray(values, fill_value=0) if is_sparse else values

    # By position, as a feature may have a label's name.
    columns = [*(column(*each) for each in enumerate(data.feature_names)), *data.Y.T]
    table = pandas.DataFrame(dict(enumerate(columns))).set_axis(
        [*data.feature_names, *data.label_names], axis=1
    )
    levels = [pandas.Index(values, name=name) for name, values in data.index.items()]
    return table.set_index(levels) if levels else table
