"""ARFF behind the interface of every format."""

from mlbalance.formats.arff.reader import read
from mlbalance.formats.arff.records import keep_labels
from mlbalance.formats.arff.writer import write
from mlbalance.formats.data_file import DataFile

__all__ = ["convert", "keep_labels", "read", "write"]


def convert(file: DataFile, format: str) -> DataFile:
    # Imported here, so that a run on ARFF alone never waits for Arrow.
    from mlbalance.formats.arff import conversion

    return conversion.convert(file, format)
