"""The one list of formats. A format's module has the functions of `data_file.Codec`."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

from mlbalance.core.parameters import one_of
from mlbalance.formats.files import COMPRESSORS

if TYPE_CHECKING:
    from mlbalance.formats.data_file import Codec


class Format(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    module: str  # imported on first use, so that a format costs only those who use it
    traits: tuple[str, ...]  # an option for reading names the trait that it needs
    needs_label_xml: bool = False  # whether every output has one beside it

    @property
    def codec(self) -> "Codec":
        return cast("Codec", import_module(f"mlbalance.formats.{self.module}"))


_TABLE = ("named columns", "table")
FORMATS = {
    format.name: format
    for format in [
        Format("arff", (".arff",), "arff", ("named columns",), needs_label_xml=True),
        Format("csv", (".csv",), "tables.delimited", (*_TABLE, "delimited")),
        Format("tsv", (".tsv", ".tab"), "tables.delimited", (*_TABLE, "delimited")),
        Format("json", (".json",), "tables.json", _TABLE),
        Format("jsonl", (".jsonl", ".ndjson"), "tables.json", _TABLE),
        Format("parquet", (".parquet", ".pq"), "tables.parquet", _TABLE),
        Format("libsvm", (".svm", ".libsvm"), "libsvm", ()),
    ]
}
FORMAT = one_of(*FORMATS)._replace(metavar="FORMAT")


def format_of(path: str) -> Format | None:
    """The format that the name's suffix stands for, looking past that of its compression."""
    name = Path(path.lower())
    suffix = Path(name.stem).suffix if name.suffix in COMPRESSORS else name.suffix
    return next((format for format in FORMATS.values() if suffix in format.suffixes), None)
