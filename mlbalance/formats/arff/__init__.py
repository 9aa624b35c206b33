"""ARFF behind the interface of every format."""

from functools import partial

from mlbalance.formats.arff.encoder import encode
from mlbalance.formats.arff.reader import read
from mlbalance.formats.arff.records import without_dropped_labels
from mlbalance.formats.data_file import DataFile, Writer

__all__ = ["read", "writer"]


def writer(file: DataFile, format: str) -> Writer:
    if file.format == "arff":
        return Writer(partial(encode, without_dropped_labels(file)), has_label_xml=True)
    # Imported here, so that a run on ARFF alone never waits for Arrow.
    from mlbalance.formats.arff.conversion import converted

    records, warnings, notes = converted(file.data)
    return Writer(partial(encode, records), warnings, notes, has_label_xml=True)
