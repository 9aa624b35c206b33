"""Opening files: `-` for a standard stream, and compression by suffix."""

import bz2
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

from mlbalance.core.messages import DataError, Message, data_error

STREAM = "-"
LONGEST_LINE = 1 << 24  # characters, in ARFF
LONGEST_TABLE_LINE, LONGEST_JSON_LINE = 1 << 28, 1 << 29  # bytes, in a compressed file
CHARACTERS_AT_ONCE = 1 << 23  # parsing takes a third longer after small reads

COMPRESSORS: dict[str, Callable[[IO[bytes], Any], Any]] = {
    # No name and no time in the gzip header, so that the same run gives the same bytes.
    ".gz": lambda file, mode: gzip.GzipFile("", mode, 6, file, mtime=0),
    ".bz2": bz2.BZ2File,
    ".xz": lzma.LZMAFile,
}


def stem(path: Path) -> str:
    """The name without the suffixes of its format and its compression."""
    return Path(path.stem).stem if path.suffix.lower() in COMPRESSORS else path.stem


def xml_beside(path: Path) -> Path:
    return path.parent / f"{stem(path)}.xml"


def display_name(path: str) -> str:
    return "standard input" if path == STREAM else path


def compressed(file: IO[bytes], name: str, mode: str) -> Any:
    """The file, wrapped as its name's suffix asks. Leaving the context keeps the file open."""
    wrap = COMPRESSORS.get(Path(name).suffix.lower())
    return wrap(file, mode) if wrap else nullcontext(file)


@contextmanager
def open_bytes(path: str) -> Iterator[IO[bytes]]:
    try:
        with ExitStack() as stack:
            raw = sys.stdin.buffer if path == STREAM else stack.enter_context(Path(path).open("rb"))
            yield stack.enter_context(compressed(raw, path, "rb"))
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        if reason := getattr(error, "strerror", None):
            raise data_error(display_name(path), f"{reason}; check the path") from None
        remedy = "check that the file is whole and that its suffix fits"
        raise data_error(path, f"cannot be decompressed ({error}); {remedy}") from None


@contextmanager
def open_lines(path: str, encoding: str | None) -> Iterator[Iterator[tuple[int, str]]]:
    """For ARFF: lines numbered from 1, without their ends. Stray bytes pass through them."""
    with open_bytes(path) as file:
        text = io.TextIOWrapper(file, encoding or "utf-8-sig", "surrogateescape")
        try:
            yield _numbered_lines(text, display_name(path))
        except UnicodeError as error:
            template = "is not {name} text ({error}); check {--encoding}"
            message = Message("wrong_encoding", template, name=text.encoding, error=error)
            raise data_error(display_name(path), message) from None
        finally:
            text.detach()


def read_text(path: str, encoding: str | None) -> str:
    """For JSON, which may be all on one line."""
    with _decoded(path, encoding, LONGEST_JSON_LINE) as text:
        return text.read()


def read_lines(path: str, encoding: str | None, longest: int = LONGEST_TABLE_LINE) -> list[str]:
    """Each with its end as typed."""
    with _decoded(path, encoding, longest) as text:
        return text.readlines()


@contextmanager
def _decoded(path: str, encoding: str | None, longest: int) -> Iterator[IO[str]]:
    content = _content(path, longest)
    template = (
        "is not {name} text; give its {--encoding}, such as cp1252 or utf-16, "
        "or if it is a workbook or an archive, save it as CSV or unpack it"
    )
    message = Message("wrong_encoding", template, name=encoding or "UTF-8")
    text = io.TextIOWrapper(io.BytesIO(content), encoding or "utf-8-sig", newline="")
    try:
        if "\0" in text.readline(64):  # as in UTF-16 with no byte order mark, which is valid UTF-8
            raise data_error(display_name(path), message, 1)
        text.seek(0)
        yield text
    except UnicodeError as error:
        # The error knows its place within the last block that was read.
        unread = len(getattr(error, "object", b"")) - getattr(error, "start", 0)
        line = content.count(b"\n", 0, text.buffer.tell() - unread) + 1
        raise data_error(display_name(path), message, line) from None


def _content(path: str, longest: int) -> bytes:
    """A small compressed file may hold a line that would take all memory."""
    with open_bytes(path) as file:
        if Path(path).suffix.lower() not in COMPRESSORS:
            return file.read()
        content, line_start = io.BytesIO(), 0
        while chunk := file.read(min(CHARACTERS_AT_ONCE, longest)):
            if (end := max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))) >= 0:
                line_start = content.tell() + end + 1
            content.write(chunk)
            if content.tell() - line_start > longest:
                fault = f"the line is longer than the limit of {longest:,} bytes"
                remedy = "check the file's format, or decompress it first"
                raise data_error(path, f"{fault}; {remedy}", content.getvalue().count(b"\n") + 1)
        return content.getvalue()


def encoded(lines: Sequence[str], end: str = "\n") -> bytes:
    return end.join([*lines, ""]).encode()


def _too_long(origin: str, line: int) -> DataError:
    message = f"the line is longer than the limit of {LONGEST_LINE:,} characters"
    return data_error(origin, f"{message}; check the file's format", line)


def _numbered_lines(text: IO[str], origin: str) -> Iterator[tuple[int, str]]:
    number, unfinished = 1, ""
    while chunk := text.read(CHARACTERS_AT_ONCE):
        *lines, rest = chunk.split("\n")
        if len(unfinished) + len(lines[0] if lines else rest) > LONGEST_LINE:
            raise _too_long(origin, number)
        if lines:
            lines[0], unfinished = unfinished + lines[0], ""
        yield from enumerate(lines, number)
        number += len(lines)
        unfinished += rest
    if unfinished:
        yield number, unfinished
