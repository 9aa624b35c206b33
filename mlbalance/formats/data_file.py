"""What reading a file gives, and what a format's module must do."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

from mlbalance.core.arrays import Bools, Floats
from mlbalance.core.dataset import Dataset
from mlbalance.core.messages import Message
from mlbalance.core.resampling import Resampling
from mlbalance.core.schema import Kind
from mlbalance.formats.options import ReadOptions

# From a file, its rows, a description and any weights of the input rows, to an output's bytes.
Writer = Callable[["DataFile", Resampling, str, Floats | None], Iterator[bytes]]


@dataclass(frozen=True, eq=False)
class DataFile:
    """A data set, with the original records from which its rows are written again."""

    data: Dataset
    format: str
    records: Any  # only the format's own module looks inside
    label_source: str = ""  # for the report: what said which columns are labels
    label_xml: Path | None = None  # the one that was read
    label_order: tuple[str, ...] = ()  # as that file lists them
    wants_label_xml: bool = False  # whether an output needs one, though its format may not
    has_header: bool = True  # if not, its columns are only numbered
    # A column of tags counts as nominal, and one with a 0 or 1 for each label as numeric.
    tag_types: Mapping[str, Kind] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # for the report: how the file was understood
    warnings: tuple[Message, ...] = ()
    rewriting_warnings: tuple[Message, ...] = ()  # for an output in the file's own format
    # Stops if some rows, once in a file of their own, would be read back otherwise.
    check_output: Callable[["DataFile", Resampling], None] | None = None
    writer: Writer | None = None  # in place of the format's own, for rows from another format
    # Set if features were left on disk: gives the file with all of them.
    reread: Callable[[], "DataFile"] | None = None
    batches: Callable[[], Iterator[Dataset]] | None = None  # or gives them a few rows at a time

    @property
    def label_tree(self) -> dict[str, str | None]:
        """What a label XML for these rows holds: every label, with its parent if it has one."""
        parents = self.data.schema.parent_names
        return {name: parents[name] for name in self.label_order if name in parents} | parents

    def in_batches(self) -> Iterable[Dataset]:
        """All rows with all their features, even if those were left on disk."""
        return self.batches() if self.batches else [self.data]

    def column_types(self, but: Container[str | None]) -> dict[str, Kind]:
        """By name, what the columns are taken as, so that a second file can be read alike."""
        data = self.data
        names = [*data.feature_names, *(name for name, _ in data.schema.embeddings)]
        kinds = [*data.kinds.tolist(), *(Kind.NUMERIC for _ in data.schema.embeddings)]
        return {**self.tag_types} | {
            name: Kind.NUMERIC if kind == Kind.INTEGER else Kind(kind)
            for name, kind in zip(names, kinds, strict=True)
            if name not in but
        }

    def in_own_format(self, **changes: Any) -> "DataFile":
        """As an output. Its warnings and notes are then about writing, and no longer reading."""
        return replace(self, warnings=self.rewriting_warnings, notes=(), **changes)

    def converted(
        self,
        format: str,
        records: Any,
        warnings: Iterable[Message],
        notes: Iterable[str] = (),
        wants_label_xml: bool = False,
        writer: Writer | None = None,
    ) -> "DataFile":
        """As an output in another format, with what that loses."""
        return replace(
            self,
            format=format,
            records=records,
            warnings=tuple(warnings),
            notes=tuple(notes),
            wants_label_xml=wants_label_xml,
            check_output=None,
            writer=writer,
        )


class Codec(Protocol):
    """The functions of a format's module."""

    def read(self, path: str, options: ReadOptions) -> DataFile: ...

    def convert(self, file: DataFile, format: str) -> DataFile:
        """Another format's file as one of this format. Its warnings say what that loses."""

    def keep_labels(self, file: DataFile, keep: Bools) -> DataFile:
        """Make the records follow `file.data`, which has only the marked labels left."""

    def write(
        self, file: DataFile, resampling: Resampling, description: str, weights: Floats | None
    ) -> Iterator[bytes]:
        """The output in pieces of bounded size. `weights` has one number for each input row."""
