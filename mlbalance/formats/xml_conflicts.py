"""When a label XML is written beside an output, and when that would harm another file.

Nothing links a data file to its XML, so each file nearby is asked where its labels would come from.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from mlbalance.core.files import open_lines, xml_beside
from mlbalance.core.messages import DataError, Message, MLBalanceError, listed
from mlbalance.core.output_file import same_file
from mlbalance.formats.arff.header import Header, read_header
from mlbalance.formats.arff.labels import FoundAttributes, find_labels
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.label_xml import fits_in_xml, label_xml_text, read_label_xml, xml_names
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.reading import read_file
from mlbalance.formats.registry import FORMATS, format_of

Tree = dict[str, str | None]  # every label, with its parent if it has one

ELSEWHERE = "give the output another name or folder"


class XmlGuard:
    """Decides for one run. The old contents of the files that it replaces need no XML."""

    def __init__(self, inputs: list[Path]) -> None:
        self.inputs = inputs
        self.replaced: set[Path] = set()

    def beside(self, output: Path, file: DataFile) -> tuple[dict[Path, bytes], list[Message]]:
        """The files to write beside an output of these rows, and warnings of any that cannot be."""
        xml, tree = xml_beside(output), file.label_tree
        present = _tree_in(xml)
        if file.label_xml and same_file(xml, file.label_xml):
            if present == tree:
                return {}, []
            raise MLBalanceError(f"{xml} belongs to the input; {ELSEWHERE}")
        unfit = [name for name in tree if not fits_in_xml(name)]
        if xml.exists() and (present is None or unfit):
            raise MLBalanceError(
                f"{xml} is in the way of the output's label XML; move it, or {ELSEWHERE}"
            )
        if unfit:
            return {}, [_unfit_warning(unfit)]
        content = label_xml_text(tree).encode()
        if present == tree and xml.read_bytes() == content:  # the same job again: no need to ask
            return {xml: content}, []

        # An earlier output's XML came with it, though it may also fit the input that it came from.
        for user in self._users(xml, also_by_fit=bool(present) and not is_earlier_output(output)):
            if present == tree:
                return {}, []
            if present:
                raise MLBalanceError(
                    f"{xml} belongs to {self._title(user)}, and names other labels than the "
                    f"output has; {ELSEWHERE}"
                )
            if (labels := present_labels(user)) and labels.parents != tree:
                raise MLBalanceError(
                    f"the output's {xml} would change the labels of {self._title(user)}; "
                    + ELSEWHERE
                )
        return {xml: content}, []

    def check_for_later(self, output: Path, file: DataFile) -> Callable[[], object]:
        """It decides again if another run has written the output's XML in the meantime."""
        xml = xml_beside(output)

        def content() -> bytes | None:
            return xml.read_bytes() if xml.is_file() else None

        before = content()
        return lambda: content() == before or self.beside(output, file)

    def refuse_other_content(self, path: Path) -> None:
        """An output that is no label XML must not go where another file looks for one."""
        if ".xml" not in (path.suffix.lower(), path.resolve().suffix.lower()):
            return
        if user := next(self._users(path, also_by_fit=True), None):
            role = "is an input: it holds" if path.exists() else "would be read for"
            raise MLBalanceError(
                f"{path} {role} the labels of {self._title(user)}; name another file"
            )

    def _users(self, xml: Path, also_by_fit: bool) -> Iterator[Path]:
        users = chain(users_by_name(xml, self.inputs), users_by_fit(xml) if also_by_fit else [])
        return (user for user in users if user.resolve() not in self.replaced)

    def _title(self, user: Path) -> str:
        is_input = any(same_file(user, name) for name in self.inputs)
        return f"the input {user}" if is_input else str(user)


def _tree_in(xml: Path) -> Tree | None:
    with suppress(DataError):
        return read_label_xml(xml).parents if xml.is_file() else None
    return None


def _unfit_warning(names: list[str]) -> Message:
    template = (
        "no label XML was written, because XML cannot hold the name {names}; "
        "rename the label, or give the input's {--encoding}"
    )
    return Message("no_label_xml", template, names=listed(names))


def users_by_name(xml: Path, inputs: Sequence[Path]) -> Iterator[Path]:
    """Those that find it by their own name, or would if it were there."""
    for path in [*inputs, *_namesakes(xml), *_namesakes(xml.resolve())]:
        found = next((name for name in xml_names(path) if _is(name, xml) or name.is_file()), None)
        if not _is(found, xml):
            continue
        format = format_of(path.name)
        if format is None:
            is_user = _header(path) is not None
        elif format == FORMATS["arff"]:
            is_user = True
        else:  # a table that is an input is read with its own options, which show what it needs
            is_user = not any(same_file(path, name) for name in inputs) and _table_reads(path, xml)
        if is_user:
            yield path


def users_by_fit(xml: Path) -> Iterator[Path]:
    """The ARFF files for which it is the one XML in the folder that fits."""
    for path in _files_beside(xml) if xml.exists() else []:
        is_arff = format_of(path.name) == FORMATS["arff"]
        if is_arff and (labels := present_labels(path)) and _is(labels.xml, xml):
            yield path


def present_labels(arff: Path) -> FoundAttributes | None:
    """Those that it has when read with no option."""
    if header := _header(arff):
        with suppress(DataError):
            record = header.record(str(arff))
            fitting = record if record and record.fits(header.names) else None
            return find_labels(header, str(arff), None, None, fitting)
    return None


def is_earlier_output(path: Path) -> bool:
    """Only ARFF says who wrote it, so a file of another format is taken to be one."""
    header = _header(path)
    return header.is_ours if header else path.exists()


def _header(path: Path) -> Header | None:
    if path.is_file():
        with suppress(DataError), open_lines(str(path), None) as lines:
            return read_header(lines, str(path))[0]
    return None


def _table_reads(path: Path, xml: Path) -> bool:
    if xml.exists():
        with suppress(MLBalanceError):
            return _is(read_file(str(path), ReadOptions(only_features=())).label_xml, xml)
    return False


def _namesakes(xml: Path) -> list[Path]:
    return _files_beside(xml, prefix=xml.stem.casefold())


def _files_beside(xml: Path, prefix: str = "") -> list[Path]:
    with suppress(OSError):  # a folder may be writable and yet not readable
        paths = (path for path in xml.parent.iterdir() if path.name.casefold().startswith(prefix))
        return sorted(path for path in paths if path.is_file())
    return []


def _is(path: Path | None, xml: Path) -> bool:
    return path is not None and (same_file(path, xml) or path.resolve() == xml.resolve())
