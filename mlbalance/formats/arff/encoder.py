"""Writes ARFF: kept rows pass through as text, and new rows are made a block at a time."""

import codecs
from collections.abc import Callable, Iterator

import numpy as np

from mlbalance.core.arrays import NO_ROW, Floats, Ints, blocks
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import DataError
from mlbalance.core.parallel import in_threads
from mlbalance.core.progress import track
from mlbalance.core.schema import Kind
from mlbalance.data.resampling import Resampling
from mlbalance.formats.arff.formatter import Formatter, Values, weight_tokens
from mlbalance.formats.arff.records import ArffRecords
from mlbalance.formats.arff.rows import split_tidy
from mlbalance.formats.data_file import OutputRows

THREADS = 2  # joining text holds the interpreter's lock, so more would only queue
KEPT_CHARACTERS = 1 << 20  # in a block
NEW_CHARACTERS = 1 << 19
LABEL_CHARACTERS = 8


def encode(records: ArffRecords, rows: OutputRows) -> Iterator[bytes]:
    encoder = codecs.getincrementalencoder(records.encoding)("surrogateescape")
    try:
        yield encoder.encode(records.header.text(rows.description, rows.record))
        yield from map(encoder.encode, _texts(records, rows.resampling, rows.weights))
    except UnicodeEncodeError as error:
        raise DataError(
            f"the input's encoding, {records.encoding}, has no {error.object[error.start]!r}; "
            "save the input as UTF-8"
        ) from None


def _texts(records: ArffRecords, resampling: Resampling, weights: Floats | None) -> Iterator[str]:
    maker = LineMaker(records, resampling, weights)
    length = records.text_length + len(maker.formatter.never_omitted)
    jobs = [(maker.kept, part) for part in blocks(len(resampling.kept), length, KEPT_CHARACTERS)]
    if resampling.labelsets is not None:  # new rows may have far more labels than the input's
        length += (
            LABEL_CHARACTERS * len(resampling.labelsets.label) // max(len(resampling.labelsets), 1)
        )
    jobs += [(maker.new, part) for part in blocks(resampling.added, length, NEW_CHARACTERS)]

    def chunk(job: tuple[Callable[[slice], list[str]], slice]) -> str:
        lines_of, part = job
        return "\n".join([*lines_of(part), ""])

    yield from track(in_threads(chunk, jobs, THREADS), "Writing", len(jobs))


class LineMaker:
    """The lines of a run of kept rows, or of new ones."""

    def __init__(
        self, records: ArffRecords, resampling: Resampling, weights: Floats | None
    ) -> None:
        self.records, self.resampling = records, resampling
        # An ignored feature is copied from the source's text, as a string is.
        kinds = records.kinds.copy()
        kinds[np.flatnonzero(resampling.data.kinds[: len(kinds)] == Kind.PASSTHROUGH)] = (
            Kind.PASSTHROUGH
        )
        self.formatter = Formatter(records.header.attributes, records.layout, kinds, records.sparse)
        self.weights = records.weights if weights is None else weight_tokens(weights)

    def kept(self, part: slice) -> list[str]:
        rows = self.resampling.kept[part]
        lines = [
            text if self._has_our_form(text) else self.formatter.line(split_tidy(text))
            for text in self.records.texts(rows)
        ]
        if (corrected := self.records.corrected) is not None:
            places = np.flatnonzero(corrected.sizes[rows])
            new = rows[places]
            edited = self._edited(new, self.resampling.data.labels[new], corrected[new])
            for place, line in zip(places.tolist(), edited, strict=True):
                lines[place] = line
        return self._with_weights(lines, rows)

    def new(self, part: slice) -> list[str]:
        new = np.arange(part.start, part.stop)
        is_copy = self.resampling.partner[part] == NO_ROW
        lines = np.empty(len(new), object)
        for chosen, lines_of in [(is_copy, self._copies), (~is_copy, self._synthetic)]:
            if chosen.any():
                lines[chosen] = np.array(lines_of(new[chosen]), object)
        return self._with_weights(lines.tolist(), self.resampling.source[part])

    def _copies(self, new: Ints) -> list[str]:
        """Each distinct pair of a source and a labelset is written once, and then repeated."""
        source, labelset = self.resampling.source[new], self.resampling.labelset[new]
        pair = labelset.astype(np.int64) * len(self.resampling.data) + source
        _, distinct, which = np.unique(pair, return_index=True, return_inverse=True)
        rows, labels = source[distinct], self.resampling.labels(new[distinct])
        lines = self._edited(rows, labels, labels ^ self.resampling.data.labels[rows])
        return [lines[index] for index in which.tolist()]

    def _edited(self, rows: Ints, labels: LabelMatrix, changed: LabelMatrix) -> list[str]:
        """The rows' own text, with only the changed labels rewritten."""
        layout = self.records.layout
        columns = layout.labels[changed.label]
        codes = layout.flipped(labels).has(changed.row, changed.label)
        edits = list(zip(columns.tolist(), self.formatter.tokens(columns, codes), strict=True))
        starts = changed.starts.tolist()
        # Unlike a kept row, a new sparse row writes the cells on which readers disagree.
        may_lack_cells = self.records.sparse and self.formatter.never_omitted

        lines = self.records.texts(rows)
        for row, text in enumerate(lines):
            edit = edits[starts[row] : starts[row + 1]]
            if edit or may_lack_cells or not self._has_our_form(text):
                lines[row] = self.formatter.line(split_tidy(text) | dict(edit))
        return lines

    def _synthetic(self, new: Ints) -> list[str]:
        labels = self.resampling.labels(new)
        passthrough = {}
        if self.formatter.passthrough:
            sources = [split_tidy(text) for text in self.records.texts(self.resampling.source[new])]
            passthrough = {
                column: [cells.get(column) for cells in sources]
                for column in self.formatter.passthrough
            }
        features, none_unknown = self.resampling.features(new), LabelMatrix.empty(labels.shape)
        return self.formatter.lines(Values(features, labels, none_unknown, passthrough))

    def _has_our_form(self, text: str) -> bool:
        return (text[0] == "{") == self.records.sparse

    def _with_weights(self, lines: list[str], rows: Ints) -> list[str]:
        if not self.weights:
            return lines
        return [line + self.weights[row] for line, row in zip(lines, rows.tolist(), strict=True)]
