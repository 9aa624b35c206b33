"""What a resampler decides. The report, the files and the arrays all follow from it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mlbalance import containers
from mlbalance.containers.parts import NewLabels, SyntheticRows
from mlbalance.core.arrays import NO_ROW, Ints, Matrix, blocks, cells_per_row, stack_rows
from mlbalance.core.frames import frame
from mlbalance.core.labels import LabelMatrix, Labelsets
from mlbalance.core.measures import Measures, measure_labelsets
from mlbalance.core.messages import Message
from mlbalance.data.dataset import Dataset
from mlbalance.data.synthesis import RowMaker


class Provenance(NamedTuple):
    """Where each output row came from, as one entry for each in three arrays."""

    kind: NDArray[np.object_]  # kept, copy, relabelled or synthetic
    source: Ints
    partner: Ints  # -1 unless the row is synthetic

    def __repr__(self) -> str:
        kinds = (f"{count:,} {kind}" for kind, count in Counter(self.kind.tolist()).items())
        return f"<Provenance: {', '.join(kinds)}>"

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each output row."""
        return frame(self._asdict())


def _no_rows() -> Ints:
    return np.empty(0, np.int32)


@dataclass(frozen=True, eq=False)
class Resampling:
    """The input rows that stay, followed by new rows.

    A new row is three small numbers, so that millions of them fit in memory: its source, its
    partner (NO_ROW for a copy), and its place in `labelsets`.
    """

    data: Dataset
    kept: Ints
    source: Ints = field(default_factory=_no_rows)
    partner: Ints = field(default_factory=_no_rows)
    labelset: Ints = field(default_factory=_no_rows)
    labelsets: LabelMatrix | None = None  # by default, the input's own
    interpolator: RowMaker | None = None
    warnings: tuple[Message, ...] = ()
    facts: tuple[Message, ...] = ()  # for the report; the JSON has their values under their codes

    @classmethod
    def unchanged(cls, data: Dataset) -> "Resampling":
        return cls(data, np.arange(len(data)))

    @classmethod
    def removing(cls, data: Dataset, rows: Ints) -> "Resampling":
        return cls(data, np.delete(np.arange(len(data)), rows))

    @classmethod
    def copying(cls, data: Dataset, rows: Ints) -> "Resampling":
        rows = rows.astype(np.int32, copy=False)
        labelset = data.labelsets.of_row.astype(np.int32)[rows]
        return cls(data, np.arange(len(data)), rows, np.full_like(rows, NO_ROW), labelset)

    def __len__(self) -> int:
        return len(self.kept) + self.added

    @property
    def added(self) -> int:
        return len(self.source)

    @property
    def removed(self) -> int:
        return len(self.data) - len(self.kept)

    @cached_property
    def origins(self) -> Ints:
        """The input row that each output row is, or is made from."""
        return np.concatenate([self.kept, self.source])

    def labels(self, new: Ints | slice) -> LabelMatrix:
        """The labels of some new rows, which are numbered from 0."""
        return self._table[self.labelset[new]]

    def features(self, new: Ints) -> Matrix:
        if self.interpolator is None:
            return self.data.X[self.source[new]]
        return self.interpolator.rows(new, self.source[new], self.partner[new])

    def all_features(self) -> Matrix:
        new = np.arange(self.added)
        parts = blocks(self.added, cells_per_row(self.data.X))
        return stack_rows([self.data.X[:0], *(self.features(new[part]) for part in parts)])

    def dataset(self) -> Dataset:
        """The output, built in memory."""
        data = self.data
        new_labels = self.labels(slice(None))
        return data.with_parts(
            X=stack_rows([data.X[self.kept], self.all_features()]),
            labels=LabelMatrix.stack([data.labels[self.kept], new_labels]),
            unknown=LabelMatrix.stack(
                [data.unknown[self.kept], LabelMatrix.empty(new_labels.shape)]
            ),
            texts={column: values[self.origins] for column, values in data.texts.items()},
            lines=None,
            index={name: values[self.origins] for name, values in data.index.items()},
            weights=None if data.weights is None else data.weights[self.origins],
        )

    def within(self, whole: Dataset, rows: Ints) -> "Resampling":
        """The same output, if its input was these rows of a larger set."""
        return replace(
            self,
            data=whole.with_parts(schema=replace(whole.schema, kinds=self.data.kinds)),
            kept=rows[self.kept],
            source=rows[self.source],
            partner=np.where(self.partner == NO_ROW, NO_ROW, rows[self.partner]),
            labelsets=self._table,
            interpolator=_MadeBy(self) if (self.partner != NO_ROW).any() else None,
        )

    def features_like(self, X: Any) -> Any:
        """The output's features in a container like the caller's X, with its own cells."""
        if X is None:
            return None
        if not len(new := np.flatnonzero(self.partner != NO_ROW)):
            return containers.take(X, self.origins, renumber=self.added > 0)
        parents = self.source[new], self.partner[new]
        rows = SyntheticRows(self.origins, len(self.kept) + new, *parents, self.all_features()[new])
        return containers.with_synthetic_rows(X, rows, self.data.X, self.data.kinds)

    def labels_like(self, Y: Any) -> Any:
        """The output's labels in a container like the caller's Y."""
        if not self.added:
            return containers.take(Y, self.origins)
        labels = self.labels(slice(None))
        differs = (labels ^ self.data.labels[self.source]).sizes > 0
        rows = NewLabels(self.kept, self.source, labels, differs, self.data.label_names)
        return containers.with_new_labels(Y, rows)

    @cached_property
    def measures(self) -> Measures:
        """Those of the output, found without building its rows."""
        before = self.data.labelsets
        table = before.table
        sizes = np.bincount(before.of_row[self.kept], minlength=len(table))
        added = np.zeros(len(self._table), np.int64)
        for part in blocks(self.added, 1):
            np.add.at(added, self.labelset[part], 1)
        if self._table is table:
            sizes += added
        else:
            table, merged, _ = Labelsets.of(LabelMatrix.stack([table, self._table]))
            sizes = np.bincount(merged, np.concatenate([sizes, added])).astype(np.int64)
        return measure_labelsets(table if sizes.all() else table[sizes > 0], sizes[sizes > 0])

    def provenance(self, rows: slice = slice(None)) -> Provenance:
        """That of a run of output rows."""
        numbers = np.arange(*rows.indices(len(self)))
        kept = self.kept[numbers[numbers < len(self.kept)]]
        new = numbers[len(kept) :] - len(self.kept)
        source, partner = self.source[new], self.partner[new]
        relabelled = (self.labels(new) ^ self.data.labels[source]).sizes > 0
        kind = np.concatenate([np.zeros_like(kept), np.where(partner == NO_ROW, 1 + relabelled, 3)])
        return Provenance(
            np.array(["kept", "copy", "relabelled", "synthetic"], object)[kind],
            np.concatenate([kept, source]),
            np.concatenate([np.full_like(kept, NO_ROW), partner]),
        )

    @cached_property
    def _table(self) -> LabelMatrix:
        table = self.data.labelsets.table if self.labelsets is None else self.labelsets
        return self.data.schema.with_ancestors(table)


@dataclass(frozen=True)
class _MadeBy:
    """The new rows of another resampling, which numbers its input rows differently."""

    resampling: Resampling

    def rows(self, new: Ints, source: Ints, partner: Ints) -> Matrix:
        return self.resampling.features(new)


def provenance_csv(resampling: Resampling) -> Iterator[bytes]:
    yield b"row,kind,source,partner\n"
    for part in blocks(len(resampling), 1, 1 << 15):
        columns = (column.tolist() for column in resampling.provenance(part))
        yield "".join(
            f"{row},{kind},{source},{'' if partner == NO_ROW else partner}\n"
            for row, (kind, source, partner) in enumerate(zip(*columns, strict=True), part.start)
        ).encode()
