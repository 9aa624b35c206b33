"""A fold's training and test rows as files for a program, just as `split` would write them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mlbalance.core.arrays import Ints, Matrix, stored_values
from mlbalance.core.files import xml_beside
from mlbalance.core.messages import Message, MLBalanceError, listed, located
from mlbalance.data.dataset import Dataset
from mlbalance.data.resampling import Resampling
from mlbalance.evaluation.external.workspace import Workspace
from mlbalance.evaluation.methods import Method, traced
from mlbalance.formats.arff.header import NONE_ADDED, ROWS_ADDED
from mlbalance.formats.data_file import DataFile, OutputRows
from mlbalance.formats.label_xml import fits_in_xml, label_xml_text
from mlbalance.formats.record import record_path
from mlbalance.formats.recording import record_of
from mlbalance.formats.registry import FORMATS, format_of
from mlbalance.formats.writing import writer_for
from mlbalance.grouping.partitions import numbered


class Paths(NamedTuple):
    train: Path
    test: Path
    xml: Path


class _Source:
    """An input whose rows can be written again. Unlike its `DataFile`, it can go to a worker."""

    def __init__(self, file: DataFile, format: str, label_names: list[str]) -> None:
        if file.format != format:  # then the training and the test file must list the same labels
            file = replace(file, data=file.data.with_label_names(label_names))
        self.data, self.format, self.writer = file.data, format, writer_for(file, FORMATS[format])
        tree = file.label_tree
        self.xml = label_xml_text(tree).encode() if all(map(fits_in_xml, tree)) else None

    def write(self, resampling: Resampling, path: Path) -> None:
        rows = OutputRows(resampling, "evaluate" + (ROWS_ADDED if resampling.added else NONE_ADDED))
        record = record_of(self.data, self.writer, rows, self.format)
        with path.open("wb") as file:
            file.writelines(self.writer.encode(rows._replace(record=record)))
        if not FORMATS[self.format].holds_record:
            record_path(str(path)).write_bytes(record.as_json().encode())
        if self.writer.has_label_xml and self.xml:
            xml_beside(path).write_bytes(self.xml)


class SetFiles:
    """The file of a data set, and that of its test set, whose rows are numbered after its own."""

    def __init__(
        self,
        name: str,
        given: list[Dataset],
        rows: Ints,
        label_names: list[str],
        to: str | None,
        workspace: Workspace,
    ) -> None:
        """`rows` are those of the given sets that take part."""
        self.name, self.workspace = name, workspace
        first, sampled = given[0].part_of or (given[0], None)
        self.rows = rows if sampled is None else sampled[rows]
        files = [_file_of(data) for data in (first, *given[1:])]
        format = to or files[0].format or (format_of(first.origin) or FORMATS["arff"]).name
        self.sources = [_Source(file, format, label_names) for file in files]
        if len({source.writer.shape.feature_numbering for source in self.sources} - {""}) > 1:
            raise given[-1].error(
                f"its categories are not those of {name}, so LIBSVM would number their features "
                "differently; give the program another format"
            )

    def warnings(self, ignored: list[str]) -> Iterator[Message]:
        """What the files lose, and what they keep though our classifiers would not use it."""
        writer = self.sources[0].writer
        yield from (located(self.name, warning) for warning in writer.warnings)
        if kept := [name for name in ignored if name in writer.shape.columns]:
            template = (
                "the methods ignore {names}, but the program's files have every column; "
                "the program must leave out what it should not learn from"
            )
            yield located(self.name, Message("ignored_in_files", template, names=listed(kept)))


@dataclass(frozen=True, eq=False)
class FoldFiles:
    """Nothing is resampled or written until a program asks."""

    of_set: SetFiles
    place: str  # the fold and the method, for messages
    data: Dataset  # all rows, as the methods see them
    groups: Ints  # of all rows
    train: Ints
    test: Ints
    method: Method
    seed: int

    def inner(self, number: int, held: Ints) -> "FoldFiles":
        """Those of a fold within these training rows."""
        rest, place = np.delete(self.train, held), f"{self.place}, inner fold {number}"
        return replace(self, place=place, train=rest, test=self.train[held])

    @property
    def test_groups(self) -> Ints:
        return numbered(self.groups[self.test])

    def write(self, folder: Path) -> Paths:
        """The names are our own, so that nothing of the user's becomes part of a command."""
        first, last = self.of_set.sources[0], self.of_set.sources[-1]
        suffix = FORMATS[first.format].suffixes[0]
        train, test = folder / f"train{suffix}", folder / f"test{suffix}"
        first.write(self._training, train)
        rows = self.of_set.rows[self.test]
        if rows[0] < len(first.data):
            first.write(Resampling(first.data, rows), test)
        else:
            last.write(Resampling(last.data, rows - len(first.data)), test)
        if first.writer.has_label_xml:
            return Paths(train, test, xml_beside(train))
        xml = folder / "labels.xml"
        if first.xml:
            xml.write_bytes(first.xml)
        return Paths(train, test, xml)

    @cached_property
    def _training(self) -> Resampling:
        whole, rows = self.of_set.sources[0].data, self.of_set.rows[self.train]
        if not self.method:
            return Resampling(whole, rows)
        made = traced(self.method, self.data.take(self.train), self.seed).within(whole, rows)
        assert made.labelsets is not None
        is_in_file = np.arange(made.labelsets.width) < whole.labels.width  # a test set's come last
        return replace(made, labelsets=made.labelsets.columns(is_in_file))


def _file_of(data: Dataset) -> DataFile:
    """The one that it was read from, unless a Python caller has changed either since."""
    with suppress(MLBalanceError):
        file: DataFile | None = data.file() if data.file else None
        if file and _are_alike(file.data, data):
            return file
    from mlbalance.formats.conversion import with_unedited_cells  # which loads Arrow

    return DataFile(with_unedited_cells(data), "", None)


def _are_alike(first: Dataset, second: Dataset) -> bool:
    return (
        (first.feature_names, first.label_names) == (second.feature_names, second.label_names)
        and _are_equal(first.X, second.X)
        and not (first.labels ^ second.labels).sizes.any()
    )


def _are_equal(first: Matrix, second: Matrix) -> bool:
    if type(first) is not type(second) or first.shape != second.shape:
        return False
    return np.array_equal(stored_values(first), stored_values(second), equal_nan=True)
