"""`split --method` and `--repeats`: every training set beside its test set, with an index."""

import copy
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console, RenderableType

from mlbalance.cli.options import command_words, find_own_classes
from mlbalance.cli.reports.tables import prose, table
from mlbalance.cli.run import Files, Run
from mlbalance.columns.table import free_name
from mlbalance.core.messages import Message, printable
from mlbalance.core.progress import track
from mlbalance.core.shell import shell_word
from mlbalance.data.resampling import Resampling
from mlbalance.evaluation.baselines import NONE
from mlbalance.evaluation.methods import Method
from mlbalance.evaluation.specs import text_to_learn
from mlbalance.evaluation.training_sets import TrainingSets, methods_of, need_features
from mlbalance.formats.arff.header import NONE_ADDED, ROWS_ADDED
from mlbalance.formats.data_file import DataFile, OutputRows
from mlbalance.resamplers.registry import RESAMPLERS
from mlbalance.scoring.metrics import mean_of_defined
from mlbalance.splitting.folder import INDEX, Entry, SplitFolder, index_csv
from mlbalance.splitting.splitter import FoldRows, Splitter


class Experiment:
    """A wrong SPEC is an error as this is made, before any file is read."""

    def __init__(self, run: Run, splitter: Splitter) -> None:
        find_own_classes(splitter.methods)
        self.run, self.splitter = run, splitter
        self.methods, self._typed_text = methods_of(splitter), splitter.text
        self.needs_features = need_features(self.methods)
        self.entries: list[Entry] = []
        self.warnings: list[Message] = []

    def write(
        self,
        file: DataFile,
        splitter: Splitter,
        folds: list[FoldRows],
        folder: SplitFolder,
        to: str | None,
    ) -> tuple[Files, list[Path]]:
        """Gives the index, still to be written, and the file of each part of the first repeat.

        So that only one set is in memory, each goes to its temporary file at once.
        """
        self.splitter = copy.copy(splitter)
        self.splitter.text = self._typed_text or text_to_learn(
            [file.data], self.methods, self.splitter.ignore
        )
        self.methods = methods_of(self.splitter)
        part_of = _training_parts(self.methods)

        def subfolder(fold: FoldRows) -> str:
            return f"repeat{fold.repeat}-fold{fold.number}" if len(folds) > 1 else ""

        paths = {
            (number, part): folder.file(part, subfolder(fold))
            for number, fold in enumerate(folds)
            for part in dict.fromkeys([*part_of.values(), *fold.rows])
        }
        new = {*paths.values(), folder.path / INDEX}
        self.run.outputs.require(lambda: folder.refuse_old_parts(new, RESAMPLERS))
        for fold in folds:
            self.run.outputs.make_folder(folder.path / subfolder(fold))
        index = self.run.output(str(folder.path / INDEX))
        outputs = {key: self.run.output(str(path)) for key, path in paths.items()}
        writers = {key: self.run.outputs.row_writer(outputs[key], file, to) for key in paths}

        sets = TrainingSets(file.data, self.methods, self.splitter)
        method_of = {part: method for method, part in part_of.items()}
        for (number, part), writer in track(writers.items(), "Writing the sets", len(writers)):
            fold, method = folds[number], method_of.get(part, NONE)
            rows = fold.rows["train" if part in method_of else part]
            resampling = sets.resampled(method, rows, subfolder(fold) or "the training part")
            description = self._description(subfolder(fold), part, method, resampling)
            share = splitter.share_of(part, len(file.data)) if method == NONE else 0
            writer.output.write(writer.chunks(OutputRows(resampling, description, share=share)))
            if part in method_of:
                train, test = (
                    paths[number, p].relative_to(folder.path).as_posix() for p in (part, "test")
                )
                mean_ir = resampling.measures.mean_ir
                figures = len(resampling), None if math.isnan(mean_ir) else mean_ir
                self.entries.append(Entry(fold.repeat, fold.number, method, train, test, *figures))
        self.warnings += sets.warnings()
        written = {paths[key]: out.temporary for key, out in outputs.items() if out.temporary}
        self.run.outputs.require(lambda: folder.refuse_old_scores(written))

        if self.splitter.folds:
            first = [paths[number, "test"] for number in range(self.splitter.folds)]
        else:
            first = [paths[0, part] for part in folds[0].rows]
        return {index: [index_csv(self.entries)]}, first

    def _description(self, subfolder: str, part: str, method: str, made: Resampling) -> str:
        """A file does not depend on the other methods of its run, and so does not name them."""
        alone = copy.copy(self.splitter).set_params(methods=() if method == NONE else (method,))
        command_line = " ".join(["split", *command_words(alone, with_defaults=True)])
        ending = "" if method == NONE else ROWS_ADDED if made.added else NONE_ADDED
        return f"{command_line}, part {Path(subfolder, part).as_posix()}{ending}"

    def document(self) -> dict[str, Any]:
        return {
            "methods": [
                {"method": method, "rows": float(rows.mean()), "mean_ir": mean_of_defined(mean_ir)}
                for method, rows, mean_ir in self._by_method()
            ],
            "index": [entry._asdict() for entry in self.entries],
        }

    def table(self, console: Console) -> RenderableType:
        headers = ["Method", "Training rows", "least", "most", "MeanIR", "least", "most"]
        lines = [
            [
                method,
                *(f"{value:,.0f}" for value in (rows.mean(), rows.min(), rows.max())),
                *(
                    f"{value:.3f}"
                    for value in (
                        mean_of_defined(mean_ir),
                        np.fmin.reduce(mean_ir),
                        np.fmax.reduce(mean_ir),
                    )
                ),
            ]
            for method, rows, mean_ir in self._by_method()
        ]
        shown = range(len(headers)) if len(self.entries) > len(self.methods) else (0, 1, 4)
        return table(
            console, [headers[c] for c in shown], [[line[c] for c in shown] for line in lines]
        )

    def next_step(self, console: Console, outdir: str) -> Iterator[str]:
        yield from prose(
            console,
            "Train on each training file, and save the scores of its test file under its name, "
            f"as in {self.entries[0].scores}. Then run:",
        )
        yield printable(f"  mlbalance evaluate {shell_word(outdir)}")

    def _by_method(self) -> Iterator[tuple[str, Any, Any]]:
        for method in self.methods:
            figures = [(e.rows, e.mean_ir) for e in self.entries if e.method == method]
            rows, mean_ir = np.array(figures, float).T
            yield method, rows, mean_ir


def _training_parts(methods: dict[str, Method]) -> dict[str, str]:
    """By method: train, train-smote, train-remedial+mlsol, and train-smote-2 for a second smote."""
    parts: dict[str, str] = {}
    for method, steps in methods.items():
        name = "+".join(type(step).__name__.lower() for step in steps)
        parts[method] = free_name(f"train-{name}" if steps else "train", parts.values(), "-")
    return parts
