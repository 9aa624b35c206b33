"""The one list of formats. A format's module has the functions of `data_file.Codec`."""

from pathlib import Path
from typing import NamedTuple

from mlbalance.core.files import COMPRESSORS
from mlbalance.core.parameters import one_of


class Format(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    module: str  # imported on first use, so that a format costs only those who use it
    traits: tuple[str, ...]  # an option for reading names the trait that it needs
    must_be_named: bool = False  # its suffix is another format's too, or says nothing
    holds_record: bool = False  # if not, a file gets its record beside it


_TABLE = ("named columns", "table")
_FORMATS = [
    Format("arff", (".arff",), "arff", ("named columns",), holds_record=True),
    Format("csv", (".csv",), "tables.delimited", (*_TABLE, "delimited")),
    Format("tsv", (".tsv", ".tab"), "tables.delimited", (*_TABLE, "delimited")),
    Format("json", (".json",), "tables.json", _TABLE),
    Format("jsonl", (".jsonl", ".ndjson"), "tables.json", _TABLE),
    Format("parquet", (".parquet", ".pq"), "tables.parquet", _TABLE, holds_record=True),
    Format("libsvm", (".svm", ".libsvm"), "libsvm", ()),
    Format("fasttext", (".txt",), "tables.fasttext", (), must_be_named=True),
    Format("coco", (".json",), "tables.coco", (), must_be_named=True),
]
FORMATS = {format.name: format for format in _FORMATS}
FORMAT = one_of(*FORMATS)._replace(metavar="FORMAT")


def suffix_of(path: str) -> str:
    """It looks past that of the compression."""
    name = Path(path.lower())
    return Path(name.stem).suffix if name.suffix in COMPRESSORS else name.suffix


def format_of(path: str) -> Format | None:
    """The format that the name's suffix stands for."""
    formats = (format for format in FORMATS.values() if not format.must_be_named)
    return next((format for format in formats if suffix_of(path) in format.suffixes), None)
