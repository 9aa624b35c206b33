"""Results as pandas DataFrames, for a notebook. mlbalance itself does not need pandas."""

from importlib.util import find_spec
from typing import Any

from mlbalance.core.messages import MLBalanceError


def frame(rows_or_columns: Any, columns: list[str] | None = None) -> Any:
    return imported_pandas().DataFrame(rows_or_columns, columns=columns)


def imported_pandas() -> Any:
    if find_spec("pandas") is None:
        raise MLBalanceError("to_frame needs pandas; install it with `pip install pandas`")
    import pandas

    return pandas
