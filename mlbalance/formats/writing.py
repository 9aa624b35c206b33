"""Writing rows in any format. A run's files are declared first, checked, and replaced together."""

import os
import unicodedata
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from mlbalance.core.arrays import Bools, Floats
from mlbalance.core.dataset import Dataset
from mlbalance.core.files import STREAM
from mlbalance.core.messages import Message, MLBalanceError, ParameterError, warn
from mlbalance.core.output_file import Output, replace_together, same_file
from mlbalance.core.resampling import Resampling
from mlbalance.core.schema import NO_PARENT
from mlbalance.formats.arff.header import ROWS_ADDED
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.losses import hierarchy_lost
from mlbalance.formats.options import PATH
from mlbalance.formats.registry import FORMAT, FORMATS, format_of, suffix_of
from mlbalance.formats.xml_conflicts import XmlGuard

STDIN = 0


class RowWriter(NamedTuple):
    """An output, and the input as it is in that output's format."""

    output: Output
    file: DataFile

    def write(
        self, resampling: Resampling, description: str, weights: Floats | None = None
    ) -> None:
        if resampling.data.X is not self.file.data.X:  # the features were loaded for a conversion
            resampling = replace(resampling, data=self.file.data)
        if self.file.check_output:
            self.file.check_output(self.file, resampling)
        encode = self.file.writer or FORMATS[self.file.format].codec.write
        self.output.write(encode(self.file, resampling, description, weights))


class Outputs:
    """A block whose files replace the old ones if it ends well, and are else discarded.

    `add` every output, read the input and `protect_labels`, and write through a `row_writer`.
    """

    def __init__(self, *input_names: str) -> None:
        self.outputs: list[Output] = []
        self.warnings: list[Message] = []
        self.notes: list[str] = []
        self._inputs: list[str | Path | int] = [STDIN if n == STREAM else n for n in input_names]
        self._xml_guard = XmlGuard([Path(name) for name in input_names if name != STREAM])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            if error is None:
                replace_together([output for output in reversed(self.outputs) if output.temporary])
        finally:
            for output in self.outputs:
                output.discard()

    @property
    def use_stdout(self) -> bool:
        return any(output.is_stdout for output in self.outputs)

    def add(self, name: str) -> Output:
        output = self._declare(name)
        if output.temporary:
            self._xml_guard.refuse_other_content(Path(name))
        return output

    def protect_labels(self, file: DataFile) -> None:
        """A label XML is an input too, but only reading the data shows which it is."""
        self._inputs += [file.label_xml] if file.label_xml else []
        for output in self.outputs:
            self._refuse_inputs(output)

    def row_writer(self, output: Output, file: DataFile, to: str | None = None) -> RowWriter:
        """Settle the output's format, note what it loses, and write its label XML."""
        file = for_output(file, output.name, to)
        warnings = list(file.warnings)
        if output.temporary:
            contents, lacks = self._xml_guard.beside(Path(output.name), file)
            warnings += lacks
            for path, content in contents.items():
                self._declare(str(path)).write([content])
        elif file.wants_label_xml and file.format != "arff":
            warnings += hierarchy_lost(file.data, "a stream, which has no label XML,")
        self.warnings += [warning for warning in warnings if warning not in self.warnings]
        self.notes += [note for note in file.notes if note not in self.notes]
        return RowWriter(output, file)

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


def for_output(file: DataFile, path: str, to: str | None = None) -> DataFile:
    """The file in the format that `to` or else the path names. It warns only of what that loses."""
    own = FORMATS.get(file.format)
    keeps_own = own is not None and suffix_of(path) in own.suffixes  # as .json does for COCO
    target = FORMATS[to] if to else (not keeps_own and format_of(path)) or FORMATS[file.format]
    if target.name == file.format:
        return file.in_own_format()
    return target.codec.convert(file.reread() if file.reread else file, target.name)


def output_suffix(file: DataFile, to: str | None = None) -> str:
    """For outputs whose names are made for the user."""
    return FORMATS[to or file.format].suffixes[0]


def with_only_labels(file: DataFile, keep: Bools) -> DataFile:
    """Every row stays. In a hierarchy, a label whose parent goes takes its nearest ancestor."""
    if keep.all():
        return file
    data, parents = file.data, file.data.parents.copy()
    while (orphans := (parents != NO_PARENT) & ~keep[parents]).any():
        parents[orphans] = data.parents[parents[orphans]]
    number = np.cumsum(keep) - 1
    schema = replace(
        data.schema,
        label_names=[name for name, stays in zip(data.label_names, keep, strict=True) if stays],
        titles=tuple(compress(data.schema.titles, keep)),
        parents=np.where(parents == NO_PARENT, NO_PARENT, number[parents])[keep],
    )
    labels, unknown = data.labels.columns(keep), data.unknown.columns(keep)
    fewer = replace(file, data=data.with_parts(labels=labels, unknown=unknown, schema=schema))
    return FORMATS[file.format].codec.keep_labels(fewer, keep)


def write(data: Dataset, path: str | os.PathLike[str], *, to: str | None = None) -> None:
    """Write a Dataset in the format that the path's suffix names.

    Where the labels are columns, as they are in all but LIBSVM, the label XML is written beside
    the file, so that `read` needs no keyword. Both files are written whole, or neither is.

    Parameters
    ----------
    data : Dataset
    path : str or path
        A further suffix .gz, .bz2 or .xz compresses the file.
    to : str, optional
        arff, csv, tsv, json, jsonl, parquet or libsvm, where the suffix does not say.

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
    from mlbalance.formats.originals import unedited  # which loads Arrow

    data = data.with_parts(originals=list(unedited(data)).copy)
    with Outputs() as outputs:
        writer = outputs.row_writer(outputs.add(name), DataFile(data, "", None), to)
        writer.write(
            Resampling.unchanged(data), "write" + (ROWS_ADDED if data.schema.oversampled else "")
        )
    warn(outputs.warnings)
