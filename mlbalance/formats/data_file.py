"""What reading a file gives, and what a format's module must do."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, Protocol, cast

from mlbalance.core.arrays import Bools, Floats, Ints
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import Message
from mlbalance.core.schema import Kind
from mlbalance.data.dataset import Dataset
from mlbalance.data.resampling import Resampling
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.record import Record
from mlbalance.formats.registry import Format

WEIGHT = "weight"  # the column that a table gets for its rows' weights


class DroppedLabels(NamedTuple):
    keep: Bools  # of the file's labels
    rows: Bools  # those that had one of the others


@dataclass(frozen=True, eq=False)
class DataFile:
    """A data set, with the records from which its rows are written in the same format."""

    data: Dataset
    format: str
    records: Any  # `TableRecords`, `ArffRecords` or `LibsvmRecords`
    label_source: str = ""  # for the report: what said which columns are labels
    label_xml: Path | None = None  # the one that was read
    label_order: tuple[str, ...] = ()  # as that file lists them
    record: Record | None = None  # its own, if it has one that fits
    # A column of tags counts as nominal, and one with a 0 or 1 for each label as numeric.
    tag_types: Mapping[str, Kind] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # for the report: how the file was understood
    warnings: tuple[Message, ...] = ()
    dropped: DroppedLabels | None = None  # `data` lacks them, and `records` still has them
    corrected: LabelMatrix | None = None  # the label cells in which `data` differs from `records`
    tags_name: str | None = None  # if a table is to get the labels as one column of this name
    # Set if features were left on disk: gives the file with all of them.
    reread: Callable[[], "DataFile"] | None = None

    @property
    def label_tree(self) -> dict[str, str | None]:
        """What a label XML for these rows holds: every label, with its parent if it has one."""
        parents = self.data.schema.parent_names
        return {name: parents[name] for name in self.label_order if name in parents} | parents

    def relabelled(self, origins: Ints, labels: LabelMatrix) -> LabelMatrix:
        """For rows that get these labels, the cells that their origins' records have otherwise."""
        changed = labels ^ self.data.labels[origins]
        return changed if self.corrected is None else changed | self.corrected[origins]

    def linked_data(self) -> Dataset:
        """The data, for an evaluation that may have to write its rows as this file has them."""
        data = self.data.with_parts()
        data.file = lambda: self
        return data

    def column_types(self, but: Container[str | None]) -> dict[str, Kind]:
        """By name, what the columns are taken as, so that a second file can be read alike."""
        data = self.data.with_whole_file_types()
        names = [*data.feature_names, *(name for name, _ in data.schema.embeddings)]
        kinds = [*data.kinds.tolist(), *(Kind.NUMERIC for _ in data.schema.embeddings)]
        return {**self.tag_types} | {
            name: Kind.NUMERIC if kind == Kind.INTEGER else Kind(kind)
            for name, kind in zip(names, kinds, strict=True)
            if name not in but
        }


class OutputRows(NamedTuple):
    """What an output is to hold."""

    resampling: Resampling
    description: str  # of how they were made, for a format that has a place for it
    weights: Floats | None = None  # new ones, for each input row
    record: Record | None = None  # for a format that holds its own
    share: float = 0.0  # for the record, if they are a part of a split


@dataclass(frozen=True)
class Shape:
    """How an output is laid out, for its record."""

    columns: Sequence[str]
    optional_columns: Sequence[str] = ()
    # By its name in the source, each column that the output has. None if all keep their names.
    new_names: Mapping[str, str] | None = None
    written_as: Sequence[str] = ()  # each label, where the file may have another name for it
    options: Mapping[str, Any] = field(default_factory=dict)  # of `ReadOptions`
    tag_type: Kind | None = None
    column_types: Mapping[str, Kind] = field(default_factory=dict)  # that reading would miss
    feature_numbering: str = ""
    unnamed_group: str | None = None  # a column that the output lacks, and that would stop a split
    has_weight_column: bool = True  # if the rows have weights
    weights: str | None = None  # that column, unless the rows get new weights


class Writer(NamedTuple):
    """Writes a file's rows in some format, and says what that loses."""

    encode: Callable[[OutputRows], Iterator[bytes]]  # in pieces of bounded size
    shape: Shape
    warnings: Sequence[Message] = ()
    notes: Sequence[str] = ()
    only_recorded: Sequence[Message] = ()  # what is lost to other tools, or without a record
    has_label_xml: bool = False


class Codec(Protocol):
    """The functions of a format's module."""

    def read(self, path: str, options: ReadOptions) -> DataFile: ...

    def writer(self, file: DataFile, format: str) -> Writer:
        """The file may be of any format. `format` tells apart those that share a module."""


def codec_of(format: Format) -> Codec:
    return cast(Codec, import_module(f"mlbalance.formats.{format.module}"))
