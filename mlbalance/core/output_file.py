"""Where an output goes, and how a run's finished files are put in place: all of them, or none."""

import errno
import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO

from mlbalance.core import shell
from mlbalance.core.files import STREAM, compressed
from mlbalance.core.messages import MLBalanceError

STDOUT = 1
LOCK = ".mlbalance-lock"
MOST_LINKS = 40  # as in Linux


class Output:
    """A regular file is written under a temporary name beside it; a pipe or device directly."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.descriptor = STDOUT if name == STREAM else _descriptor_behind(name)
        self.target = Path(os.path.realpath(name))  # a link stays, and what it names is replaced
        self.temporary: Path | None = None

    @property
    def is_stdout(self) -> bool:
        return self.descriptor == STDOUT

    @property
    def title(self) -> str:
        return "standard output" if self.is_stdout else self.name

    @property
    def place(self) -> str | int:
        """What to give `same_file`."""
        return self.name if self.descriptor is None else self.descriptor

    def reserve(self) -> None:
        """Prove, before any long work, that it can be written."""
        with self.explained():
            if self.descriptor is not None:
                os.fstat(self.descriptor)
                return
            path = Path(self.name)
            if path.is_dir() or self.name.endswith(os.sep):
                raise MLBalanceError(f"cannot write {self.name}: it is a folder; name a file")
            mode = None
            with suppress(FileNotFoundError):
                mode = path.stat().st_mode
            if mode is not None and not os.access(path, os.W_OK):
                raise PermissionError(0, "it is write-protected")
            if mode is not None and stat.S_ISREG(mode) and shell.IS_WINDOWS:
                path.open("r+b").close()  # which fails if a spreadsheet has it open
            if mode is None or stat.S_ISREG(mode):
                self.temporary = hidden_beside(self.target, ".tmp")
                self.temporary.touch(exist_ok=False)
                if mode is not None:
                    self.temporary.chmod(stat.S_IMODE(mode))

    def write(self, chunks: Iterable[bytes]) -> None:
        with self.explained(), self._open() as raw:
            with compressed(raw, self.name, "wb") as file:
                for chunk in chunks:
                    file.write(chunk)
            raw.flush()
            if self.temporary:
                os.fsync(raw.fileno())

    def discard(self) -> None:
        if self.temporary:
            with suppress(OSError):
                self.temporary.unlink()

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn the system's error into ours, unless it only means that the reader has left."""
        try:
            yield
        except BrokenPipeError:
            raise
        except OSError as error:
            is_denied = error.errno == errno.EACCES and shell.IS_WINDOWS
            if is_denied and self.target.is_file() and os.access(self.target, os.W_OK):
                fault = "it seems to be open in another program, such as Excel or Weka"
                raise MLBalanceError(
                    f"cannot write {self.title}: {fault}; close it there"
                ) from None
            remedy = "check that its folder exists, is writable and has room"
            raise MLBalanceError(f"cannot write {self.title}: {error.strerror}; {remedy}") from None

    def _open(self) -> AbstractContextManager[IO[bytes]]:
        if self.is_stdout:
            return nullcontext(sys.stdout.buffer)
        if self.descriptor is not None:  # opening /dev/stderr by name would empty a log behind it
            return os.fdopen(self.descriptor, "wb", closefd=False)
        return (self.temporary or Path(self.name)).open("wb")


def write_file(name: str, content: bytes) -> None:
    """One small file, whole or not at all."""
    output = Output(name)
    try:
        output.reserve()
        output.write([content])
        replace_together([output] if output.temporary else [])
    finally:
        output.discard()


def hidden_beside(path: Path, suffix: str) -> Path:
    return path.with_name(f".mlbalance-{os.urandom(6).hex()}{suffix}")


def same_file(first: str | Path | int, second: str | Path | int) -> bool:
    """Whether two names or descriptors are one regular file, by whatever path or link."""
    try:
        one, other = os.stat(first), os.stat(second)  # noqa: PTH116
    except OSError:
        return False
    return stat.S_ISREG(one.st_mode) and os.path.samestat(one, other)


def _descriptor_behind(name: str) -> int | None:
    """The open descriptor that a name such as /dev/stderr or /dev/fd/3 stands for."""
    descriptors = os.path.realpath("/dev/fd")
    path = Path(name)
    for _ in range(MOST_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == descriptors:
            return int(path.name)
        try:
            path = path.parent / path.readlink()
        except OSError:
            break
    return None


@contextmanager
def locked(folders: Iterable[Path]) -> Iterator[None]:
    """Wait for any other run that is putting its files into these folders."""
    # Every run takes its locks in one order, so that no two wait for each other.
    by_identity = {(status.st_dev, status.st_ino): f for f in folders if (status := f.stat())}
    with ExitStack() as stack:
        for _, folder in sorted(by_identity.items()):
            with suppress(OSError, ImportError):  # not every system or file system has locks
                stack.enter_context(_lock(folder / LOCK))
        yield


@contextmanager
def _lock(path: Path) -> Iterator[None]:
    """The system frees it if the process dies. A user's script may hold the folder's own lock."""
    import fcntl

    while True:
        with path.open("ab") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX)
            except OSError:
                path.unlink()
                raise
            if same_file(path, file.fileno()):  # if not, the run before has just removed it
                try:
                    yield
                finally:
                    with suppress(OSError):
                        path.unlink()
                return


def replace_together(outputs: Sequence[Output]) -> None:
    """Each rename is atomic but the series is not, so the old files are kept until it is done."""
    old: dict[Output, Path] = {}
    replaced: list[Output] = []
    try:
        for output in outputs[:-1]:  # nothing can fail after the last
            if output.target.exists():
                old[output] = hidden_beside(output.target, ".old")
                with output.explained():
                    _keep(output.target, old[output])
        for output in outputs:
            assert output.temporary
            with output.explained():
                output.temporary.replace(output.target)
            replaced.append(output)
    except BaseException as error:
        if len(replaced) < len(outputs) and (stuck := _undo(replaced, old)):
            raise MLBalanceError(f"{error}. {' '.join(stuck)}") from None
        raise
    finally:
        for path in old.values():
            with suppress(OSError):
                path.unlink()


def _keep(path: Path, second_name: Path) -> None:
    try:
        os.link(path, second_name)
    except OSError:  # not every file system has hard links
        shutil.copy2(path, second_name)


def _undo(replaced: list[Output], old: dict[Output, Path]) -> list[str]:
    """Put things back, and say what could not be. Those old files leave `old`, to be spared."""
    stuck = []
    for output in replaced:
        kept = old.pop(output, None)
        try:
            if kept:
                kept.replace(output.target)
            else:
                output.target.unlink()
        except OSError:
            remedy = f"rename {kept} to it" if kept else "remove it"
            stuck.append(f"{output.name} is already the new file; to undo that, {remedy}.")
    return stuck
