"""ARFF behind the interface of every format."""

from mlbalance.formats.arff.dropping import keep_labels
from mlbalance.formats.arff.reader import read
from mlbalance.formats.arff.writer import write
from mlbalance.formats.base import DataFile

__all__ = ["adopt", "keep_labels", "read", "write"]


def adopt(file: DataFile, format: str) -> DataFile:
    from mlbalance.formats.arff import adopting  # it needs Arrow, which ARFF alone never waits for

    return adopting.adopt(file, format)
