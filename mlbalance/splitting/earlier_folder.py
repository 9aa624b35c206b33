"""An earlier split, read back from its folder. Any release may have written it."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mlbalance.core.files import stem
from mlbalance.core.messages import Message, MLBalanceError, data_error, listed
from mlbalance.data.dataset import Dataset
from mlbalance.data.resampling import Resampling
from mlbalance.data.text import columns_holding
from mlbalance.formats.data_file import DataFile, OutputRows
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.reading import read_file
from mlbalance.formats.record import record_beside
from mlbalance.formats.registry import FORMATS, format_of, suffix_of
from mlbalance.formats.writing import Outputs
from mlbalance.grouping.matching import Matcher
from mlbalance.splitting.extension import HELD_OUT, Earlier, EarlierPart, EarlierSplit
from mlbalance.splitting.folder import INDEX, Entry, read_index

_PART = re.compile(rf"(.*)-({'|'.join(HELD_OUT)}|fold[1-9]\d*)")

PartFiles = dict[str, Path]  # by part, in the order of the parts


class SplitLayout(NamedTuple):
    """The files of one split. Where it has folds with a validation part, each is a split too."""

    repeats: list[PartFiles]
    folds: Mapping[tuple[int, int], PartFiles] = {}  # by repeat and fold
    entries: Collection[Entry] = ()  # of its index


def layouts_in(folder: Path, prefix: str = "") -> list[SplitLayout]:
    """That of its index, or those with this name before -train, or else all."""
    if not folder.is_dir():
        template = "is no folder; give {--extend} the folder of an earlier split, or leave it out"
        raise data_error(folder, Message("no_parts", template + " the first time"))
    if index := read_index(folder):
        return [_of_index(folder, index)]
    suffixes = {suffix for format in FORMATS.values() for suffix in format.suffixes}
    found: dict[tuple[str, str], PartFiles] = defaultdict(dict)
    for path in sorted(folder.iterdir()):
        if (name := _PART.fullmatch(stem(path))) and suffix_of(path.name) in suffixes:
            found[name[1], suffix_of(path.name)][name[2]] = path
    found = {key: files for key, files in found.items() if key[0] == prefix} or found
    if layouts := [SplitLayout([whole]) for files in found.values() if (whole := _in_order(files))]:
        return layouts
    names = [path.name for files in found.values() for path in files.values()]
    fault = "has {names}, which are not the parts of one whole split" if names else "has no parts"
    template = fault + "; give {--extend} the folder of an earlier split, as it was written"
    raise data_error(folder, Message("no_parts", template, names=listed(names)))


def _in_order(files: PartFiles) -> PartFiles | None:
    folds = [f"fold{number}" for number in range(1, max(len(files), 2) + 1)]
    for names in HELD_OUT, ("train", "test"), folds:
        if set(files) == set(names):
            return {name: files[name] for name in names}
    return None


def _of_index(folder: Path, index: list[Entry]) -> SplitLayout:
    of_fold: dict[tuple[int, int], PartFiles] = {}
    for entry in index:
        test = folder / entry.test
        before, _, after = test.name.rpartition("-test")
        files = {name: test.with_name(f"{before}-{name}{after}") for name in HELD_OUT}
        of_fold[entry.repeat, entry.fold] = {
            name: path for name, path in files.items() if name != "validation" or path.exists()
        }
    repeats, folds = (range(1, max(numbers) + 1) for numbers in zip(*of_fold, strict=True))
    if len(of_fold) < len(repeats) * len(folds):
        raise data_error(folder / INDEX, "lacks the lines of some folds; restore it")
    if len(folds) == 1:
        return SplitLayout([of_fold[repeat, 1] for repeat in repeats], {}, index)
    tests = [{f"fold{n}": of_fold[repeat, n]["test"] for n in folds} for repeat in repeats]
    return SplitLayout(
        tests, {key: files for key, files in of_fold.items() if len(files) > 2}, index
    )


@dataclass
class FolderReader:
    """Reads one part at a time, and keeps only what it takes to know its rows again."""

    file: DataFile  # the present rows
    options: ReadOptions  # that they were read with
    ignore: Collection[str] = ()
    to: str | None = None  # the format that is asked for, which a part's suffix may not show
    _matchers: dict[str, Matcher] = field(default_factory=dict)

    def read(self, folder: Path, layouts: list[SplitLayout]) -> EarlierSplit:
        """Of several splits, as a job with dated names leaves, the one that has most rows."""
        found = [self._earlier(layout.repeats[0]) for layout in layouts]
        best = max(
            range(len(found)), key=lambda n: (found[n].counts["kept"], -found[n].counts["gone"])
        )
        for other, layout in zip(found, layouts, strict=True):
            is_as_good = other.counts["kept"] == found[best].counts["kept"] > 0
            if is_as_good and not np.array_equal(other.of_row, found[best].of_row):
                names = listed([_last(layouts[best]).name, _last(layout).name])
                raise MLBalanceError(
                    f"{folder} has two splits of these rows, with {names}; move one"
                )
        found[best].check_known(self.file.data, str(folder))
        later, folds = layouts[best].repeats[1:], layouts[best].folds
        return EarlierSplit(
            [found[best], *map(self._earlier, later)],
            {key: self._earlier(files) for key, files in folds.items()},
            self._format_of(_last(layouts[best])),
        )

    def _earlier(self, files: PartFiles) -> Earlier:
        parts = dict(zip(files, map(self._part, files.values()), strict=True))
        shares = [part.share for part in parts.values()]
        if all(shares) and not np.isclose(sum(shares), 1):
            names = listed([path.name for path in files.values()])
            fault = f"{names} are not all the parts of their split, as their records show"
            raise data_error(files[next(iter(files))].parent, f"{fault}; put the others back")
        return Earlier.of(parts, self._matcher(self._format_of(next(iter(files.values())))))

    def _part(self, path: Path) -> EarlierPart:
        format = self._format_of(path)
        options = ReadOptions(format=format)
        if format == self.file.format and not record_beside(str(path)):
            encoding = self.options.encoding if format == "arff" else None  # the others are UTF-8
            options = replace(self.options, format=format, encoding=encoding, column_type=())
        types = self.file.column_types(but=()) if _keeps_columns(self.file, format) else {}
        options = replace(
            options, needs_labels=False, only_features=(), keeps_lines=False, first_file_types=types
        )
        part = read_file(str(path), options)
        return EarlierPart.of(
            part.data, self._matcher(format), part.record.share if part.record else 0
        )

    def _format_of(self, path: Path) -> str:
        if record := record_beside(str(path)):
            named = record.options.get("format")
        else:
            own = FORMATS.get(self.to or self.file.format)
            named = own.name if own and suffix_of(path.name) in own.suffixes else None
        return str(named or (format_of(path.name) or FORMATS["fasttext"]).name)

    def _matcher(self, format: str) -> Matcher:
        format = "" if _keeps_columns(self.file, format) else format
        if format not in self._matchers:
            data = _as_written(self.file, format) if format else self.file.data
            self._matchers[format] = Matcher(data, list(filter(data.has_feature, self.ignore)))
        return self._matchers[format]


def _last(layout: SplitLayout) -> Path:
    return list(layout.repeats[0].values())[-1]


def _keeps_columns(file: DataFile, format: str) -> bool:
    return format == file.format or "named columns" in FORMATS[format].traits


def _as_written(file: DataFile, format: str) -> Dataset:
    """LIBSVM, fastText and COCO rename or lose columns, so the present rows must do the same."""
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "rows"))
        with Outputs() as outputs:
            writer = outputs.row_writer(outputs.add(path), file, format)
            writer.output.write(writer.chunks(OutputRows(Resampling.unchanged(file.data), "")))
        return read_file(path, ReadOptions(format=format)).data


def with_earlier_roles(file: DataFile, earlier: Earlier) -> DataFile:
    """The --group and --text that the parts have recorded hold for the new rows too."""

    def recalled(file: DataFile) -> DataFile:
        schema, old = file.data.schema, earlier.parts[0].roles
        text = tuple(name for name in old.text if _has(file.data, name))
        group = old.group or (old.lost_group if old.was_grouped else None)
        roles = replace(old, types={}, text=text, group=group, lost_group=None, was_grouped=False)
        if schema.roles.lost_group:  # then the present file has lost that column too
            roles = schema.roles
        data = file.data.with_parts(schema=replace(schema, roles=roles.overridden_by(schema.roles)))
        return replace(file, data=data)

    reread = file.reread
    return replace(recalled(file), reread=reread and (lambda: recalled(reread())))


def _has(data: Dataset, path: str) -> bool:
    return data.has_feature(columns_holding(data, [path])[0])
