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
LONGEST_LINE = 1 << 24
WORKBOOK_STARTS = ("PK\x03\x04", "\udcd0\udccf\x11")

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
def open_text(path: str, encoding: str | None, newline: str | None = None) -> Iterator[IO[str]]:
    with open_bytes(path) as file:
        text = io.TextIOWrapper(file, encoding or "utf-8-sig", "surrogateescape", newline)
        try:
            yield text
        except UnicodeError as error:
            template = "is not {name} text ({error}); check {--encoding}"
            message = Message("wrong_encoding", template, name=text.encoding, error=error)
            raise data_error(display_name(path), message) from None
        finally:
            text.detach()


@contextmanager
def open_lines(path: str, encoding: str | None) -> Iterator[Iterator[tuple[int, str]]]:
    """A file's lines, numbered from 1, without their ends."""
    with open_text(path, encoding) as text:
        yield _numbered_lines(text, display_name(path))


def read_lines(path: str, encoding: str | None) -> list[str]:
    """All of a file's lines, each with its end as typed."""
    lines: list[str] = []
    with open_text(path, encoding, newline="") as text:
        while line := text.readline(LONGEST_LINE + 1):
            if len(line) > LONGEST_LINE:
                raise _too_long(display_name(path), len(lines) + 1)
            if not lines:
                refuse_binary(line, display_name(path))
            lines.append(line)
    return lines


def refuse_binary(start: str, origin: str) -> None:
    if start.startswith(WORKBOOK_STARTS):
        raise data_error(origin, "is a workbook or a ZIP archive; save it as CSV, or unpack it")
    if "\0" in start:
        template = (
            "is not UTF-8 text; give its {--encoding}, such as utf-16, "
            "or the suffix of its format and compression"
        )
        raise data_error(origin, Message("wrong_encoding", template), 1)


def encoded(lines: Sequence[str], end: str = "\n") -> bytes:
    return end.join([*lines, ""]).encode("utf-8", "surrogateescape")


def _too_long(origin: str, line: int) -> DataError:
    message = f"the line is longer than the limit of {LONGEST_LINE:,} characters"
    return data_error(origin, f"{message}; check the file's format", line)


def _numbered_lines(text: IO[str], origin: str) -> Iterator[tuple[int, str]]:
    number, unfinished = 1, ""
    while chunk := text.read(1 << 18):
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
