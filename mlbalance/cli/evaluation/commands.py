"""The plain command line that applies a method."""

import copy
from collections.abc import Sequence
from pathlib import Path

from mlbalance.cli.options import Common, command_words
from mlbalance.core.messages import shell_word
from mlbalance.evaluation.methods import Method
from mlbalance.formats.base import DataFile
from mlbalance.formats.catalog import output_suffix
from mlbalance.formats.files import STREAM, stem
from mlbalance.resamplers.base import UsesFeatures
from mlbalance.resamplers.catalog import RESAMPLERS

NAMES = {kind: name for name, kind in RESAMPLERS.items()}


def command_for(
    method: Method,
    common: Common,
    file: DataFile,
    source: str,
    ignore: Sequence[str],
    target: Sequence[str] = (),
) -> str | None:
    """None for the user's own class. A chain is several commands, with files between them.

    `target` is the last words of the last command; by default, a name made from the source's.
    """
    if any(type(step) not in NAMES for step in method):
        return None
    commands = []
    for at, step in enumerate(map(copy.copy, method), 1):
        if isinstance(step, UsesFeatures):
            unused = [name for name in ignore if file.data.has_feature(name)]
            step.ignore = tuple(dict.fromkeys([*step.ignore, *unused]))
        name, path = NAMES[type(step)], Path("data" if source == STREAM else source)
        made = str(path.parent / f"{stem(path)}-{name}{output_suffix(file)}")
        paths = [source, *(target if target and at == len(method) else [made])]
        options = command_words(step, with_defaults=False) + common.input_words()
        commands.append(" ".join(["mlbalance", name, *options, *map(shell_word, paths)]))
        source = made
    return " && ".join(commands)
