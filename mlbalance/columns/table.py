"""One Arrow table, with a description of each column. Every tabular input becomes one."""

from collections import Counter
from collections.abc import Callable, Collection, Container, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import chain, count
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mlbalance.core.arrays import Ints, Matrix, Texts, blocks
from mlbalance.core.messages import DataError, Message, row_error
from mlbalance.core.schema import Kind, Schema

if TYPE_CHECKING:
    import pyarrow as pa

NO_FEATURE = -1


@dataclass(frozen=True, eq=False)
class Column:
    """What a column is. A reader fills in the first group of fields, and `describe` the second."""

    name: str
    position: int = 0  # in the table
    untyped: bool = False  # whether its text may stand for numbers, as in CSV
    decimal_comma: bool = False
    declared: Kind | None = None  # by the file's metadata or by the user
    unknown_type: str = ""  # the name of a type that only the source's format has
    class_names: tuple[str, ...] = ()  # of its class ids, as Hugging Face declares them

    kind: Kind = Kind.PASSTHROUGH
    first_feature: int = NO_FEATURE
    length: int = 0  # of an embedding, which is that many features
    categories: tuple[str, ...] = ()
    example_rows: Ints | None = None  # a row with each category
    unclear: tuple[int, Message] | None = None  # a row that makes it so, and what would settle it

    @property
    def features(self) -> slice:
        """Its columns of X."""
        return slice(self.first_feature, self.first_feature + (self.length or 1))

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.name}[{index}]" for index in range(self.length)] or [self.name]

    @property
    def holds_numbers(self) -> bool:
        return self.kind in (Kind.NUMERIC, Kind.INTEGER)


@dataclass(frozen=True, eq=False)
class Table:
    """The cells are as the source has them. In CSV each is a string, so 007 and 1.50 survive."""

    cells: "pa.Table"
    columns: list[Column]
    origin: str = ""
    lines: Ints | None = None  # of the rows in the file; Parquet has none
    header_line: int | None = None  # of a delimited file that is taken to have a header
    overflow: int = 0  # how many columns, at the end, only continue the header's last one
    # Cells that are in no column, but which another format must get, such as pandas' index.
    extras: Mapping[str, "pa.Array"] = field(default_factory=dict)

    is_loaded = True  # a large Parquet file holds only its first rows in `cells`

    @classmethod
    def of_one(cls, name: str, cells: "pa.Array") -> "Table":
        import pyarrow as pa

        return cls(pa.table([cells], [name]), [Column(name)])

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, position: int) -> "pa.Array":
        return self.sample(position)

    def sample(self, position: int) -> "pa.Array":
        """As much of a column as is in memory."""
        cells = one_array(self.cells[position])
        return cells.cast("large_string") if self._is_compact else cells

    def cells_of(self, rows: Ints) -> "pa.Table":
        import pyarrow as pa

        cells = take_rows(self.cells, rows)
        if not self._is_compact:
            return cells
        return cells.cast(pa.schema([(name, pa.large_string()) for name in cells.column_names]))

    def in_blocks(self, rows: Ints, size: int) -> Iterator["pa.Table"]:
        return (self.cells_of(rows[block]) for block in blocks(len(rows), 1, size))

    @cached_property
    def _is_compact(self) -> bool:
        """A wide CSV file is held in small strings. Its cells are handed out as large ones."""
        return bool(self.columns) and self.columns[0].untyped and self.cells[0].type == "string"

    @cached_property
    def row_bytes(self) -> int:
        return int(self.cells.nbytes // len(self.cells) + 1)

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def declaring(self, kinds: Mapping[int, Kind]) -> Self:
        """The columns at these positions get these types, whatever their cells suggest."""
        columns = [
            replace(column, declared=kinds[column.position]) if column.position in kinds else column
            for column in self.columns
        ]
        return replace(self, columns=columns)

    def take(self, rows: Ints) -> Self:
        return replace(
            self,
            cells=self.cells.take(rows) if self.columns else self.cells,
            lines=None if self.lines is None else self.lines[rows],
            extras={name: cells.take(rows) for name, cells in self.extras.items()},
        )

    def without_other_cells(self) -> Self:
        """Only its `columns` keep theirs."""
        cells = self.cells.select([column.position for column in self.columns])
        columns = [replace(column, position=place) for place, column in enumerate(self.columns)]
        return replace(self, cells=cells, columns=columns)

    def error(self, message: str, row: int | None = None) -> DataError:
        return row_error(self.origin, self.lines, message, row)


@dataclass(frozen=True, eq=False)
class Features:
    """The half of a data set that has no labels."""

    X: Matrix
    schema: Schema
    texts: Mapping[int, Texts] = field(default_factory=dict)
    table: Table | None = None  # that they came from, with only their columns described


class LazyTexts(Mapping[int, Texts]):
    """A file's texts, by feature. Most runs never ask, so each is decoded on first use."""

    def __init__(self, features: Collection[int], decode: Callable[[int], Texts]) -> None:
        self.features, self.decode = features, cache(decode)

    def __getitem__(self, feature: int) -> Texts:
        return self.decode(feature)

    def __contains__(self, feature: object) -> bool:
        return feature in self.features

    def __iter__(self) -> Iterator[int]:
        return iter(self.features)

    def __len__(self) -> int:
        return len(self.features)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)  # another process needs the texts, and not the whole file


class ArrowTexts(LazyTexts):
    """Only the rows that are asked for become Python's strings, which take far more room."""

    def __init__(self, cells: Mapping[int, "pa.Array"], rows: Ints | None = None) -> None:
        from mlbalance.columns.cells import to_texts

        def decode(feature: int) -> Texts:
            chosen = cells[feature] if rows is None else cells[feature].take(rows)
            return np.array(to_texts(chosen), object)

        super().__init__(cells, decode)
        self._cells, self._rows = cells, rows

    def take(self, rows: Ints) -> "ArrowTexts":
        return ArrowTexts(self._cells, rows if self._rows is None else self._rows[rows])


def take_rows(cells: "pa.Table", rows: Ints) -> "pa.Table":
    """Arrow takes cell by cell, but slices for nothing."""
    return cells[rows[0] : rows[-1] + 1] if (np.diff(rows) == 1).all() else cells.take(rows)


def one_array(cells: "pa.ChunkedArray") -> "pa.Array":
    """Arrow's `combine_chunks` would copy even a single chunk."""
    return cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()


def repeated_name(names: list[str]) -> str | None:
    return next((name for name, times in Counter(names).items() if times > 1), None)


def numbered_names(name: str, separator: str = "_") -> Iterator[str]:
    return chain([name], (f"{name}{separator}{number}" for number in count(2)))


def free_name(name: str, taken: Container[str], separator: str = "_") -> str:
    """For a column or a file that we add."""
    return next(free for free in numbered_names(name, separator) if free not in taken)
