"""The commands, or lines of Python, that carry out a verdict's advice."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from mlbalance.cli.options import command_words
from mlbalance.cli.run import Run
from mlbalance.core.files import STREAM, stem
from mlbalance.core.messages import printable
from mlbalance.core.shell import shell_word
from mlbalance.evaluation.baselines import BLIND, NONE, THRESHOLDS, WEIGHTS
from mlbalance.evaluation.classifiers import Classifier
from mlbalance.evaluation.findings import Verdict
from mlbalance.evaluation.methods import Method
from mlbalance.evaluation.verdict import TOO_FEW_ROWS
from mlbalance.formats.data_file import DataFile
from mlbalance.formats.writing import output_suffix
from mlbalance.resamplers.base import ComparesText, UsesFeatures
from mlbalance.resamplers.registry import RESAMPLERS

NAMES = {kind: name for name, kind in RESAMPLERS.items()}


class Recipe(NamedTuple):
    option: str
    title: str
    language: str  # sh or python
    lines: list[str]


@dataclass(frozen=True, eq=False)
class Recipes:
    """For one input, as this run read it."""

    run: Run
    file: DataFile
    source: str
    unused: Sequence[str]  # the columns that no method may compare

    def of(
        self, verdict: Verdict, classifier: Classifier | None, methods: Mapping[str, Method | None]
    ) -> list[Recipe]:
        """Where the rows are too few to tell, those of the best option, which is worth a try.

        A classifier that trained elsewhere is None, and so is a method that is known only by name.
        """
        is_open = verdict.finding == TOO_FEW_ROWS and verdict.best not in (NONE, BLIND)
        found: list[Recipe] = []
        for option in [str(verdict.best)] if is_open else verdict.advised:
            if option == THRESHOLDS:
                found += self._thresholds(in_python=not (classifier and classifier.command))
            elif option == WEIGHTS:
                assert classifier is not None
                found += self._weights(classifier)
            elif (method := methods[option]) and (command := self.command(method)):
                found.append(Recipe(option, "resample the training rows only", "sh", [command]))
            else:
                lines = ["X, Y = your_resampler.fit_resample(X, Y)"]
                found.append(Recipe(option, "resample the training rows only", "python", lines))
        return found

    def command(self, method: Method, target: Sequence[str] = ()) -> str | None:
        """None for the user's own class. A chain is several commands, with files between them.

        `target` is the last words of the last command; by default, a name made from the source's.
        """
        if any(type(step) not in NAMES for step in method):
            return None
        commands, source = [], self.source
        record = self.file.record
        text, group = (record.text, record.group) if record else ([], None)
        for number, step in enumerate(map(copy.copy, method), 1):
            if isinstance(step, UsesFeatures):
                unused = [name for name in self.unused if self.file.data.has_feature(name)]
                ignored = dict.fromkeys([*step.ignore, *unused])
                step.ignore = tuple(name for name in ignored if name != group)
            if isinstance(step, ComparesText) and step.setting("text") == tuple(text):
                step.text = ()
            name, path = NAMES[type(step)], Path("data" if source == STREAM else source)
            made = str(path.parent / f"{stem(path)}-{name}{output_suffix(self.file)}")
            paths = [source, *(target if target and number == len(method) else [made])]
            words = [name, *command_words(step, with_defaults=False, word=shell_word)]
            commands.append(self._line(words, paths, is_our_output=number > 1))
            source = made
        return " && ".join(commands)

    def _thresholds(self, in_python: bool) -> Iterator[Recipe]:
        title = "save your model's scores for rows that it has not seen"
        if in_python:
            wrapped = ["model = mlbalance.TunedThresholds(model).fit(X, Y)"]
            yield Recipe(THRESHOLDS, "wrap a scikit-learn model", "python", wrapped)
            title = "Or save any model's scores for rows that it has not seen"
        paths = [f"validation{output_suffix(self.file)}", "scores.csv", "thresholds.json"]
        yield Recipe(THRESHOLDS, title, "sh", [self._line(["thresholds"], paths)])

    def _weights(self, classifier: Classifier) -> Iterator[Recipe]:
        title = "balance each label's two classes"
        yield Recipe(WEIGHTS, title, "python", classifier.balancing_recipe())
        title = "Or give a network's loss each label's pos_weight (not the rows' weights)"
        yield Recipe(WEIGHTS, title, "sh", [self._line(["weights"], [self.source])])

    def _line(self, words: list[str], paths: list[str], is_our_output: bool = False) -> str:
        """What a file's record says need not be typed."""
        reading = [] if is_our_output else self.run.input_words(self.file)
        return " ".join(["mlbalance", *words, *reading, *map(shell_word, paths)])


def recipe_lines(recipes: Sequence[Recipe]) -> Iterator[str]:
    for option, title, _, lines in recipes:
        yield printable(f"{title}:" if title.startswith("Or ") else f"For {option}, {title}:")
        yield from (printable(f"  {line}") for line in lines)
