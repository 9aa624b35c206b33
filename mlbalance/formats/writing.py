"""Writing rows in any format. A run's files are declared first, checked, and replaced together."""

import os
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

from mlbalance.core.files import STREAM
from mlbalance.core.messages import Message, MLBalanceError, ParameterError, warn, with_flags
from mlbalance.core.output_file import Output, locked, replace_together, same_file
from mlbalance.data.dataset import Dataset
from mlbalance.data.resampling import Resampling
from mlbalance.formats.arff.header import ROWS_ADDED
from mlbalance.formats.data_file import DataFile, OutputRows, Writer, codec_of
from mlbalance.formats.losses import hierarchy_lost, refuse_stray_bytes
from mlbalance.formats.options import PATH
from mlbalance.formats.record import record_path
from mlbalance.formats.recording import record_of
from mlbalance.formats.registry import FORMAT, FORMATS, Format, format_of, suffix_of
from mlbalance.formats.xml_conflicts import XmlGuard

STDIN = 0
MOST_LOCKS = 8  # each is an open file, and an experiment's folder stands for those within it


class RowWriter(NamedTuple):
    """An output, and how a file's rows are written to it."""

    output: Output
    format: str
    writer: Writer
    data: Dataset  # with any features that were loaded for a conversion
    record: Output | None  # the file beside it, if it gets one

    def chunks(self, rows: OutputRows) -> Iterator[bytes]:
        if rows.resampling.data.X is not self.data.X:
            rows = rows._replace(resampling=replace(rows.resampling, data=self.data))
        format = FORMATS[self.format]
        is_evident = format.holds_record or format_of(self.output.name) == format
        record = record_of(self.data, self.writer, rows, None if is_evident else self.format)
        yield from self.writer.encode(rows._replace(record=record))
        if self.record:
            self.record.write([f"{record.as_json()}\n".encode()])


class Outputs:
    """A block whose files replace the old ones if it ends well, and are else discarded.

    `add` every output, read the input and `protect_labels`, and write through a `row_writer`.
    """

    def __init__(self, *input_names: str) -> None:
        self.outputs: list[Output] = []
        self._records: set[Output] = set()
        self._checks: list[Callable[[], object]] = []
        self.warnings: list[Message] = []
        self.notes: list[str] = []
        self._writers: dict[tuple[DataFile, Format], Writer] = {}
        self._new_folders: list[Path] = []  # the deepest first
        self._inputs: list[str | Path | int] = [STDIN if n == STREAM else n for n in input_names]
        self._xml_guard = XmlGuard([Path(name) for name in input_names if name != STREAM])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            if error is None:
                files = [output for output in reversed(self.outputs) if output.temporary]
                folders = sorted({file.target.parent for file in files}, key=lambda f: len(f.parts))
                with locked(folders[:MOST_LOCKS]):
                    for check in self._checks:
                        check()
                    self._put_in_place(files)
        finally:
            self._clean_up()

    def _put_in_place(self, files: list[Output]) -> None:
        replace_together(files)

    def _clean_up(self) -> None:
        for output in self.outputs:
            output.discard()
        for folder in self._new_folders:
            with suppress(OSError):  # it has the outputs, unless the run failed
                folder.rmdir()

    def require(self, check: Callable[[], object]) -> None:
        """Check the folder now, and again at the end, as another run may write there meanwhile."""
        check()
        self._checks.append(check)

    @property
    def use_stdout(self) -> bool:
        return any(output.is_stdout for output in self.outputs)

    @property
    def titles(self) -> str:
        return ", ".join(output.title for output in self.outputs if output not in self._records)

    def make_folder(self, path: Path) -> None:
        self._new_folders[:0] = [folder for folder in (path, *path.parents) if not folder.exists()]
        path.mkdir(parents=True, exist_ok=True)

    def add(self, name: str) -> Output:
        output = self._declare(name)
        if output.temporary:
            self._xml_guard.refuse_other_content(Path(name))
        return output

    def protect_labels(self, file: DataFile) -> None:
        """A label XML is an input too, but only reading the data shows which it is."""
        self.protect([file.label_xml] if file.label_xml else [])

    def protect(self, inputs: list[Path]) -> None:
        """Those that the command's arguments do not name."""
        self._inputs += inputs
        for output in self.outputs:
            self._refuse_inputs(output)

    def row_writer(self, output: Output, file: DataFile, to: str | None = None) -> RowWriter:
        """Settle the output's format, note what it loses, and declare what goes beside it."""
        format = _output_format(file, output.name, to)
        if format.name != file.format and file.reread:
            file = file.reread()
        if (writer := self._writers.get((file, format))) is None:  # one serves all parts of a split
            writer = self._writers[file, format] = writer_for(file, format)
        warnings, notes, only_recorded = list(writer.warnings), writer.notes, writer.only_recorded
        if writer.has_label_xml and output.temporary:
            contents, lacks = self._xml_guard.beside(Path(output.name), file)
            warnings += lacks
            self._checks.append(self._xml_guard.check_for_later(Path(output.name), file))
            for path, content in contents.items():
                self._declare(str(path)).write([content])
        elif writer.has_label_xml and format.name != "arff":
            only_recorded = [*only_recorded, *hierarchy_lost(file.data, "a stream")]
        record = None
        if output.temporary and not format.holds_record:
            self._records.add(record := self._declare(str(record_path(output.name))))
        if record or format.holds_record:
            notes = [*notes, *(f"For other tools: {with_flags(loss)}." for loss in only_recorded)]
        else:
            warnings += only_recorded
        self.warnings += [warning for warning in warnings if warning not in self.warnings]
        self.notes += [note for note in notes if note not in self.notes]
        return RowWriter(output, format.name, writer, file.data, record)

    def _declare(self, name: str) -> Output:
        output = Output(name)
        self._refuse_inputs(output)
        for earlier in self.outputs:
            _refuse_sharing(output, earlier)
        self.outputs.append(output)
        output.reserve()
        self._xml_guard.replaced.add(output.target)
        return output

    def _refuse_inputs(self, output: Output) -> None:
        if any(same_file(output.place, name) for name in self._inputs):
            raise MLBalanceError(
                f"{output.title} is an input, and is never overwritten; name another file"
            )
        folders = (name for name in self._inputs if isinstance(name, str) and Path(name).is_dir())
        if output.name.endswith(".parquet") and any(map(output.target.parent.samefile, folders)):
            raise MLBalanceError(
                f"{output.title} would be read as a part of the input; name another folder"
            )


def writer_for(file: DataFile, format: Format) -> Writer:
    if format.name != file.format and file.format in ("arff", ""):
        refuse_stray_bytes(file.data)
    return codec_of(format).writer(file, format.name)


def _refuse_sharing(output: Output, earlier: Output) -> None:
    if output.descriptor is not None or earlier.descriptor is not None:
        shared = output.descriptor == earlier.descriptor or same_file(output.place, earlier.place)
    else:
        shared = bool(earlier.temporary) and output.target == earlier.target
    if shared:
        place = output if output.descriptor is None else earlier
        raise ParameterError(f"two outputs would both go to {place.title}; give each its own name")
    if earlier.temporary and _folded(output.target) == _folded(earlier.target):
        raise ParameterError(
            f"the two outputs {earlier.name} and {output.name} would be one file on Windows or "
            "macOS; give them names that differ in more than case"
        )


def _folded(path: Path) -> str:
    return unicodedata.normalize("NFD", str(path)).casefold()


def _output_format(file: DataFile, path: str, to: str | None) -> Format:
    """The one that `to` or else the path names, and failing those the input's."""
    of_input = FORMATS.get(file.format)
    keeps_format = of_input is not None and suffix_of(path) in of_input.suffixes  # as COCO's .json
    return FORMATS[to] if to else (not keeps_format and format_of(path)) or FORMATS[file.format]


def output_suffix(file: DataFile, to: str | None = None) -> str:
    """For outputs whose names are made for the user."""
    return FORMATS[to or file.format].suffixes[0]


def write(data: Dataset, path: str | os.PathLike[str], *, to: str | None = None) -> None:
    """Write a Dataset in the format that the path's suffix names.

    The file gets a record, so that `read` needs no keyword. Where the labels are columns, the label
    XML is written beside it too. All are written whole, or none is.

    Parameters
    ----------
    data : Dataset
    path : str or path
        A further suffix .gz, .bz2 or .xz compresses the file.
    to : str, optional
        arff, csv, tsv, json, jsonl, parquet, libsvm, fasttext or coco, if the suffix does not say.

    Examples
    --------
    >>> import mlbalance, tempfile
    >>> data = mlbalance.Dataset([[0.5], [0.7]], [["sea"], ["sea", "sun"]])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     mlbalance.write(data, f"{folder}/photos.arff")
    ...     mlbalance.read(f"{folder}/photos.arff").label_names
    ['sea', 'sun']
    """
    if not isinstance(data, Dataset):
        kind = type(data).__name__
        raise ParameterError(f"data must be a Dataset, not {kind}; make one with Dataset(X, Y)")
    PATH.check("path", path)
    name = os.fspath(path)
    if to is not None:
        FORMAT.check("to", to)
    elif format_of(name) is None:
        raise ParameterError(f"the suffix of {name} names no format; give to: {FORMAT.expected}")
    from mlbalance.formats.conversion import with_unedited_cells  # which loads Arrow

    data = with_unedited_cells(data)
    description = f"write{ROWS_ADDED}" if data.schema.oversampled else "write"
    with Outputs() as outputs:
        writer = outputs.row_writer(outputs.add(name), DataFile(data, "", None), to)
        writer.output.write(writer.chunks(OutputRows(Resampling.unchanged(data), description)))
    warn(outputs.warnings)
