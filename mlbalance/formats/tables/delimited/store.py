"""A delimited file's records as they were typed, and their cells."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.csv

from mlbalance.core.arrays import Texts
from mlbalance.formats.files import encoded
from mlbalance.formats.tables.delimited.dialect import Dialect

USUAL = {"csv": ",", "tsv": "\t"}
BLOCK_CHARACTERS = 1 << 22
THREADS = 3


@dataclass(frozen=True, eq=False)
class Store:
    header: str | None
    records: Texts
    width: int
    dialect: Dialect
    written_as: Dialect


def parse_records(store: Store, records: Texts, blanks_are_null: bool = True) -> pa.Table:
    """Every cell as text. Telling a blank from "" takes a third longer, and only writers ask."""
    dialect, names = store.dialect, [str(at) for at in range(store.width)]
    if dialect.suits_arrow:
        text = encoded(records.tolist())
    else:
        text, dialect = encoded([dialect.with_commas(records)]), Dialect(",")
    return pyarrow.csv.read_csv(
        pa.py_buffer(text),
        pyarrow.csv.ReadOptions(use_threads=False, block_size=len(text) + 1, column_names=names),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.delimiter, quote_char=dialect.quoted and '"', newlines_in_values=True
        ),
        pyarrow.csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=blanks_are_null,
            quoted_strings_can_be_null=False,
        ),
    )
