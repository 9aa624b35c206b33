"""The user's own program as a classifier: `run:COMMAND`."""

import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path, PurePath

from mlbalance.core.messages import (
    DataError,
    MLBalanceError,
    ParameterError,
    quoted,
    with_flags,
)
from mlbalance.data.dataset import Dataset
from mlbalance.evaluation.classifiers.base import Classifier, Task
from mlbalance.evaluation.external.fold_files import FoldFiles, Paths
from mlbalance.evaluation.external.saved_scores import prediction_in
from mlbalance.evaluation.external.workspace import STDERR, STDOUT
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.reading import read_file
from mlbalance.scoring.predictions import Prediction
from mlbalance.splitting.folder import saved_at

PROGRAM = re.compile(r"\s*(?:(?P<name>[^=:]+?)\s*=\s*)?run:(?P<command>.*)", re.S | re.I)
LONGEST_COMMAND, LAST_LINES, LAST_CHARACTERS, LAST_BYTES = 500, 3, 500, 1 << 16  # in a message

_PLACEHOLDER = re.compile(r"\{(train|test|xml|scores)\}")
_JAVA_CLASS = re.compile(r"(?:[a-z]\w*\.){2,}([A-Z]\w*)")
_FILE_NAME = re.compile(r"[\w-]+\.[A-Za-z]\w*")
_FOR_A_SHELL = re.compile(r"\d?[<>].*|[|&;]+")
_JAVA_FRAME = re.compile(r"\s+(at \S+\(.*\)|\.\.\. \d+ more)\s*")


class ProgramError(MLBalanceError):
    """No `DataError`, which would only mark one method as unable to run."""


@dataclass(kw_only=True, eq=False)
class Program(Classifier):
    command: str

    def check_params(self) -> None:
        named = {name for word in self.words for name in _PLACEHOLDER.findall(word)}
        if lacking := [f"{{{name}}}" for name in ("train", "test") if name not in named]:
            raise ParameterError(
                f"the command {self._quoted} lacks {' and '.join(lacking)}; it must learn from "
                "the file {train} and score the file {test}, as in run:./model {train} {test}"
            )

    @property
    def words(self) -> list[str]:
        lexer = shlex.shlex(self.command, posix=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        if os.name == "nt":  # where a backslash is part of a path
            lexer.escape = ""
        try:
            return [word for word in lexer if word != "\n"]  # which a \ at a line's end leaves
        except ValueError as error:
            raise ParameterError(
                f"cannot split the command {self._quoted} ({error}); quote it as in a shell"
            ) from None

    @property
    def short_name(self) -> str:
        """The first Java class that the command names, or else the first file, or the program."""
        classes = [found[1] for word in self.words if (found := _JAVA_CLASS.fullmatch(word))]
        names = [PurePath(word).name for word in self.words]
        return next(iter([*classes, *filter(_FILE_NAME.fullmatch, names), *names]))

    def predict(self, task: Task) -> Prediction:
        files = task.files
        assert files is not None
        with files.of_set.workspace.folder() as folder:
            paths = files.write(folder)
            scores = self._run(files, paths, folder)
            return self._prediction(files, task.data, paths, scores)

    def _run(self, files: FoldFiles, paths: Paths, folder: Path) -> Path:
        """Gives the file of scores."""
        path_of = paths._asdict() | {"scores": folder / "scores"}
        if "{xml}" in self.command and not paths.xml.exists():
            raise self._error(files, folder, "has {xml}, but XML cannot hold a label's name")
        words = [_PLACEHOLDER.sub(lambda name: str(path_of[name[1]]), word) for word in self.words]
        try:
            status = files.of_set.workspace.run(words, folder)
        except OSError as error:
            fault = f"cannot start {quoted(words[0])} ({error.strerror or error}); check its path"
            raise self._error(files, folder, fault) from None
        if status:
            how = f"ended with status {status}" if status > 0 else f"was ended by signal {-status}"
            raise self._error(files, folder, how)
        if "{scores}" not in self.command:
            if not (folder / STDOUT).stat().st_size:
                fault = "printed no scores; print them, or write them to {scores}"
                raise self._error(files, folder, fault)
            return folder / STDOUT
        if (scores := saved_at(path_of["scores"])) is None:
            raise self._error(files, folder, "wrote no file {scores}")
        return scores

    def _prediction(
        self, files: FoldFiles, train: Dataset, paths: Paths, scores: Path
    ) -> Prediction:
        """The test file is read back, so that the scores meet just what `score` would see."""
        try:
            reading = ReadOptions(format=files.of_set.sources[0].format)
            test = read_file(str(paths.test), reading).data
            return prediction_in(scores, train, test, files.test_groups, train.label_names)
        except DataError as error:
            title = "its output" if scores.name == STDOUT else "{scores}"
            fault = with_flags(error.args[0]).replace(str(scores), title)
            if getattr(error.args[0], "code", "") == "wrong_encoding":
                fault = f"{title} is not UTF-8 text"
            fault = fault.replace(str(paths.test), "{test}")
            raise self._error(files, scores.parent, f"gave no usable scores ({fault})") from None

    def _error(self, files: FoldFiles, folder: Path, fault: str) -> ProgramError:
        message = f"{files.of_set.name}, {files.place}: the command {self._quoted} {fault}"
        if word := next(filter(_FOR_A_SHELL.fullmatch, self.words), None):
            message += f"; no shell runs it, so for {quoted(word)} put it in a script"
        if end := _end_of(folder / STDERR) or _end_of(folder / STDOUT):
            message += f". It ended with: {end}"
        return ProgramError(message)

    @property
    def _quoted(self) -> str:
        return quoted(self.command.strip(), LONGEST_COMMAND)


def _end_of(path: Path) -> str:
    """The last lines that a program printed, as one. Java's stack says less than what is above."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - LAST_BYTES, 0))
        lines = file.read().decode(errors="replace").splitlines()
    said = [line.strip() for line in lines if line.strip() and not _JAVA_FRAME.fullmatch(line)]
    return " / ".join(said[-LAST_LINES:])[-LAST_CHARACTERS:]
