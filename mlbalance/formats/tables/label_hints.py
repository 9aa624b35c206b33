"""Where nothing names the labels, the error shows the likely columns and the command to run."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import pyarrow as pa

from mlbalance.columns.cells import JSON, Cells, as_text, distinct, is_list, matches, to_texts
from mlbalance.columns.paths import parsed
from mlbalance.columns.table import Table
from mlbalance.core.arrays import consecutive_runs
from mlbalance.core.messages import DataError, counted, listed
from mlbalance.formats.label_choice import ANY_OTHER, LabelsUnnamed, meaning_of, plain_value
from mlbalance.formats.tables.gathered_tags import gather_tags
from mlbalance.formats.tables.merging import likely_keys
from mlbalance.formats.tables.slips import header_is_row
from mlbalance.formats.tables.tag_notation import SEPARATORS, label_studio
from mlbalance.formats.tables.tags import ROWS_SEEN, TAG_KEY, likely_path, read_tags

MOST_RUNS = 6
MOST_TAGS = 12  # in a row, on average

# Other values that label columns are known to hold, and what they likely mean.
_LIKELY = {"-1": 0, "n": 0, "f": 0, "b'0'": 0, "y": 1, "t": 1, "x": 1, "b'1'": 1}
_LABEL_WORD = re.compile(
    "label|tag|genre|topic|categor|^cat|class|intent|target|term|finding", re.I
)
_PLAIN_VALUE = r"^ *([-+]?[\d.]*(e[-+]?\d+)?|true|false|yes|no|na|[yntfx]|b'[01]') *$"

Options = list[tuple[str, str]]


class Hint(NamedTuple):
    flag: str  # that names the columns
    columns: list[int]
    options: Options  # that are needed too
    path: str = ""  # within the column
    names_are_data: bool = False  # so the file seems to have no header


def labels_unnamed(table: Table, is_merged: bool) -> DataError:
    if not (hints := list(islice(_hints(table, is_merged), 3))):
        found = f"none of {listed(table.names)} looks like 0/1 labels or like tags"
        if len(table.names) == 1 and table.header_line:
            found += " (if that is a title above the header, remove it)"
        elif header_is_row(table):
            found += " (if that line is a row, add --no-header)"
        return LabelsUnnamed.of(table.origin, found, [])
    best, names, options = hints[0], table.names, Options()
    if (best.names_are_data and table.header_line) or header_is_row(table):
        names, options = [str(number + 1) for number in range(len(names))], [("--no-header", "")]
    if best.flag == "--tags":
        specs = [names[column] + best.path for column in best.columns]
    else:
        ends = ([names[run[0]], names[run[-1]]] for run in consecutive_runs(best.columns))
        specs = ["..".join(dict.fromkeys(first_and_last)) for first_and_last in ends]
    name_of = dict(zip(table.names, names, strict=True))
    more = (
        (flag, name_of[value] if flag == "--merge-by" else value) for flag, value in best.options
    )
    options += [*((best.flag, spec) for spec in specs), *more]
    likely = "; or ".join(dict.fromkeys(_described(hint, names) for hint in hints))
    return LabelsUnnamed.of(table.origin, f"likely: {likely}", options)


def _described(hint: Hint, names: list[str]) -> str:
    chosen = listed([names[column] + hint.path for column in hint.columns], 5)
    if hint.flag == "--tags":
        return f"the tags in column {chosen}"
    return f"{counted(len(hint.columns), '0/1 column')}, {chosen}"


def _hints(table: Table, is_merged: bool) -> Iterator[Hint]:
    """The likeliest first: columns whose names speak of labels, then 0/1 columns, then others."""
    samples = {position: table.sample(position)[:ROWS_SEEN] for position in range(len(table.names))}
    texts = {position: cells for position, cells in samples.items() if _may_hold_tags(cells)}
    is_named = [bool(_LABEL_WORD.search(name)) for name in table.names]
    yield from _tags_in_objects(table, texts)
    numbered = defaultdict(list)
    for position, name in enumerate(table.names):
        # The last of such columns may be blank in all the rows that are seen here.
        if (part := re.fullmatch(r"(\D+)\d+", name)) and (part[1] in numbered or position in texts):
            numbered[part[1]].append(position)
    runs = (columns for columns in numbered.values() if len(columns) > 1 and is_named[columns[0]])
    yield from (Hint("--tags", columns, []) for columns in runs)
    for position in [] if is_merged else filter(is_named.__getitem__, texts):
        with suppress(DataError):
            for key in likely_keys(table, gather_tags(table, [(position, "")], "|"))[:1]:
                yield Hint("--tags", [position], [("--merge-by", key)])

    tags = [
        found for position in texts for found in _tags_in_column(table, position, texts[position])
    ]
    yield from (hint for hint, several in tags if several and is_named[hint.columns[0]])
    flags = list(_label_columns(table))
    yield from (hint for hint in flags if len(hint.columns) > 1)
    yield from (
        hint
        for hint, several in sorted(tags, key=lambda found: bool(found[0].options))
        if several or is_named[hint.columns[0]]
    )
    yield from flags


def _may_hold_tags(cells: Cells) -> bool:
    if is_list(cells.type) and pa.types.is_floating(cells.type.value_type):
        return set(cells[:64].flatten().to_pylist()) <= {0, 1}
    return not matches(as_text(cells).drop_null(), _PLAIN_VALUE).all()


def _tags_in_objects(table: Table, columns: dict[int, Cells]) -> Iterator[Hint]:
    for position, cells in columns.items():
        name, texts = table.names[position], list(filter(None, to_texts(cells)))
        path = likely_path(list(map(parsed, texts)))
        if label_studio(texts, cells.type == JSON):
            yield Hint("--tags", [position], [])
        elif (
            path
            and TAG_KEY.fullmatch(name if path.isdecimal() else path.rpartition(".")[2])
            and (_LABEL_WORD.search(f"{name}.{path}") or name == "annotations")
        ):
            yield Hint("--tags", [position], [], f".{path}")


def _tags_in_column(table: Table, position: int, cells: Cells) -> Iterator[tuple[Hint, bool]]:
    """By the first separator that works; and whether rows have several, which recur as tags do."""
    name = table.names[position]
    for separator in (None, *SEPARATORS, " "):
        try:  # objects may hold scores
            labels = read_tags(Table.of_one(name, cells), 0, separator, {ANY_OTHER: 1})
        except DataError:
            continue
        sizes, counts = labels.known.sizes, labels.known.counts
        if separator is None or sizes.max() > 1:
            # Prose has more words to a row, and more that occur only once.
            unique = sum(counts == 1) / max(counts.sum(), 1)
            recur = sizes.mean() < MOST_TAGS and unique < (0.05 if separator == " " else 0.5)
            parts = name.split() if separator == " " else re.split(f"[{SEPARATORS}]", name)
            is_data = all(part.strip() in labels.names for part in parts)
            options = [("--tag-separator", separator)] if separator else []
            yield Hint("--tags", [position], options, "", is_data), bool(sizes.max() > 1 and recur)
            return


def _label_columns(table: Table) -> Iterator[Hint]:
    values = {}
    for position in range(len(table.names)):
        cells = table.sample(position)
        if not pa.types.is_nested(cells.type) and _are_label_values(distinct(cells[:64])[0]):
            texts, _ = distinct(cells)
            if _are_label_values(texts) and (any(texts) or position - 1 in values):
                values[position] = set(map(plain_value, texts))
    runs = [
        run
        for run in consecutive_runs(list(values))
        if any(meaning_of(text, _LIKELY) == 1 for column in run for text in values[column])
    ]
    # A lone 0/1 column beside a block of them is more often a feature.
    runs = [run for run in runs if len(run) > 1] or runs
    if columns := [column for run in sorted(sorted(runs, key=len)[-MOST_RUNS:]) for column in run]:
        seen = set().union(*(values[column] for column in columns))
        meanings = {text: str(meaning) for text, meaning in _LIKELY.items() if text in seen}
        if "-1" in seen and sum(meaning_of(text, _LIKELY) == 0 for text in seen) > 1:
            meanings["-1"] = "?"  # it stands for no only where nothing else does
        options = [("--label-value", f"{text}={meaning}") for text, meaning in meanings.items()]
        is_data = len(columns) > 1 and _are_label_values([table.names[c] for c in columns])
        yield Hint("--label-columns", columns, options, "", is_data)


def _are_label_values(texts: list[str]) -> bool:
    return all(meaning_of(text, _LIKELY) is not None for text in texts)
