"""The files of one run. They are declared first, checked, and then replaced together."""

import unicodedata
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

from mlbalance.core.arrays import Floats
from mlbalance.core.errors import MLBalanceError, ParameterError, located
from mlbalance.core.messages import Message
from mlbalance.core.resampling import Resampling
from mlbalance.formats.base import DataFile
from mlbalance.formats.catalog import FORMATS, for_output
from mlbalance.formats.companions import Companions
from mlbalance.formats.destination import Output, same_file
from mlbalance.formats.files import STREAM
from mlbalance.formats.replacing import replace_together

STDIN = 0


class RowsOutput(NamedTuple):
    """An output, and the input as it is in that output's format."""

    output: Output
    file: DataFile

    def warnings(self, resampling: Resampling) -> list[Message]:
        """Those that depend on which rows it gets."""
        found = self.file.check_output(self.file, resampling) if self.file.check_output else []
        return [located(self.output.title, warning) for warning in found]

    def write(
        self, resampling: Resampling, description: str, weights: Floats | None = None
    ) -> None:
        if resampling.data.X is not self.file.data.X:  # the features were loaded for a conversion
            resampling = replace(resampling, data=self.file.data)
        codec = FORMATS[self.file.format].codec
        self.output.write(codec.write(self.file, resampling, description, weights))


class Outputs:
    """A block whose files replace the old ones if it ends well, and are else discarded.

    `add` every output, read the input and `protect_labels`, and write the rows through `for_rows`.
    """

    def __init__(self, *input_names: str) -> None:
        self.outputs: list[Output] = []
        self.warnings: list[Message] = []
        self.notes: list[str] = []
        self._inputs: list[str | Path | int] = [STDIN if n == STREAM else n for n in input_names]
        self._companions = Companions([Path(name) for name in input_names if name != STREAM])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            if error is None:
                replace_together([each for each in reversed(self.outputs) if each.temporary])
        finally:
            for output in self.outputs:
                output.discard()

    @property
    def use_stdout(self) -> bool:
        return any(output.is_stdout for output in self.outputs)

    def add(self, name: str) -> Output:
        output = self._declare(name)
        if output.temporary:
            self._companions.refuse_other_content(Path(name))
        return output

    def protect_labels(self, file: DataFile) -> None:
        """A companion file is an input too, but only reading the data shows which it is."""
        self._inputs += [file.label_xml] if file.label_xml else []
        for output in self.outputs:
            self._refuse_inputs(output)

    def for_rows(self, output: Output, file: DataFile, to: str | None = None) -> RowsOutput:
        """Settle the output's format, note what it loses, and write its companion files."""
        file = for_output(file, output.name, to)
        warnings = list(file.warnings)
        if output.temporary:
            contents, lacks = self._companions.beside(Path(output.name), file)
            warnings += lacks
            for path, content in contents.items():
                self._declare(str(path)).write([content])
        self.warnings += [each for each in warnings if each not in self.warnings]
        self.notes += [each for each in file.notes if each not in self.notes]
        return RowsOutput(output, file)

    def _declare(self, name: str) -> Output:
        output = Output(name)
        self._refuse_inputs(output)
        for earlier in self.outputs:
            _refuse_sharing(output, earlier)
        self.outputs.append(output)
        output.reserve()
        self._companions.replaced.add(output.target)
        return output

    def _refuse_inputs(self, output: Output) -> None:
        if any(same_file(output.place, each) for each in self._inputs):
            raise MLBalanceError(
                f"{output.title} is an input, and is never overwritten; name another file"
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
