"""Which columns are the labels. They are never guessed: an error shows the likely ones instead."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mlbalance.columns.cells import (
    JSON,
    TEXT,
    Cells,
    decoded,
    distinct,
    is_list,
    is_number,
    is_text,
    matches,
    to_texts,
)
from mlbalance.columns.column import Column
from mlbalance.columns.paths import parsed, split_path
from mlbalance.core.arrays import consecutive_runs
from mlbalance.core.files import STREAM
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import DataError, Message, counted, data_error, listed, quoted
from mlbalance.core.schema import Kind
from mlbalance.formats.label_choice import (
    ANY_OTHER,
    LabelsUnnamed,
    columns_named,
    meaning_of,
    no_such_name,
    plain_value,
)
from mlbalance.formats.label_xml import LabelXml, read_label_xml, xml_by_name
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.tables.gathered_tags import gather_tags
from mlbalance.formats.tables.label_columns import FoundLabels, LabelColumns, read_label_columns
from mlbalance.formats.tables.merging import likely_keys, one_line_for_each_tag
from mlbalance.formats.tables.table import Table
from mlbalance.formats.tables.tag_notation import SEPARATORS, label_studio
from mlbalance.formats.tables.tags import ROWS_SEEN, TAG_KEY, likely_path, read_tags

MOST_RUNS = 6
LONGEST_TAG = 40  # characters, on average
MOST_TAGS = 12  # in a row, on average

# Other values that label columns are known to hold, and what they likely mean.
_LIKELY = {"-1": 0, "n": 0, "f": 0, "b'0'": 0, "y": 1, "t": 1, "x": 1, "b'1'": 1}
_LABEL_WORD = re.compile("label|tag|genre|topic|categor|class|intent|target|term|finding", re.I)


def with_declared_types(table: Table, options: ReadOptions) -> Table:
    """The user has the last word, and before that, the training file if this is its test file."""
    declared = {
        position: options.first_file_types[name]
        for position, name in enumerate(table.names)
        if name in options.first_file_types
    }
    for spec, kind in options.column_types:
        if not (positions := columns_named(spec, table.names)):
            raise _no_such_column(table, spec)
        # A pattern such as * is about features, and must not change how tags are read.
        is_pattern = spec.strip() not in table.names
        declared |= {
            p: kind for p in positions if not (is_pattern and _may_be_tags(table, p, options))
        }
    declared |= dict.fromkeys(path_roots(table, options), Kind.PASSTHROUGH)
    return table.declaring(declared)


def _may_be_tags(table: Table, position: int, options: ReadOptions) -> bool:
    if options.tags:
        return position in dict(_tag_sources(table, options.tags))
    return not (options.label_columns or options.label_count) and _holds_tags(table, position)


def find_labels(
    table: Table, path: str, options: ReadOptions
) -> tuple[FoundLabels, str, LabelXml | None]:
    """The labels, what named them, and the XML if that was one."""
    xml = None
    if options.scored_labels is not None:
        none = LabelMatrix.empty((table.rows, 0))
        return FoundLabels(LabelColumns([], []), [], none, none), "", None
    if options.tags:
        return _named_tags(table, _tag_sources(table, options.tags), options)
    if options.label_columns:
        chosen = {spec: columns_named(spec, table.names) for spec in options.label_columns}
        if absent := [spec for spec, columns in chosen.items() if not columns]:
            raise _no_such_column(table, absent[0])
        columns, source = sorted(set().union(*chosen.values())), "--label-columns"
    elif count := options.label_count:
        columns, source = _by_count(table, count), f"--label-count {count}"
    elif xml := _label_xml(table, path, options):
        columns = [column for column, name in enumerate(table.names) if name in xml.parents]
        source = str(xml.path)
    elif len(lists := _columns_of_tags(table)) == 1:
        return _tags(table, lists[0], options)
    else:
        raise labels_unnamed(table, options.merge_by is not None)
    return read_label_columns(table, columns, options.label_meanings, bool(xml)), source, xml


def column_named(table: Table, name: str) -> int:
    if name.strip() not in table.names:
        raise _no_such_column(table, name)
    return table.names.index(name.strip())


def _tag_sources(table: Table, specs: Sequence[str]) -> list[tuple[int, str]]:
    """Columns, each with a path within it or none."""
    sources = []
    for spec in specs:
        if columns := columns_named(spec, table.names):
            sources += [(column, "") for column in columns]
        elif (start := split_path(spec.strip(), table.names)) and ".." not in spec:
            sources.append((table.names.index(start[0]), start[1]))
        else:
            raise _no_such_column(table, spec)
    sources += [(len(table.names) - 1 - extra, "") for extra in range(table.overflow)]
    return sorted(set(sources))


def _named_tags(
    table: Table, sources: list[tuple[int, str]], options: ReadOptions
) -> tuple[FoundLabels, str, None]:
    (column, path), *others = sources
    if not (others or path or options.merge_by):
        try:
            return _tags(table, column, options)
        except DataError as error:
            if getattr(error.args[0], "code", "") != "tag_separator":
                raise
            keys = likely_keys(table, gather_tags(table, sources, "|"))
            lines = one_line_for_each_tag(table, keys)
            raise DataError(next(lines, error.args[0])) from None
    # Where other cells hold the other tags, only | is sure to part two and not to be within one.
    separator = options.tag_separator or ("|" if others else None)
    named = sources[: len(sources) - table.overflow]
    names = [".".join(filter(None, [table.names[column], path])) for column, path in named]
    source = f"column{'s' * (len(names) > 1)} {listed(names)}" + " and the fields after it" * bool(
        table.overflow
    )
    return gather_tags(table, sources, separator), source, None


def path_roots(table: Table, options: ReadOptions) -> set[int]:
    """The columns that hold the tags among other things. They are kept, but never compared."""
    return {column for column, path in _tag_sources(table, options.tags or ()) if path}


def _tags(table: Table, column: int, options: ReadOptions) -> tuple[FoundLabels, str, None]:
    found = read_tags(table, column, options.tag_separator, options.label_meanings)
    return found, f"column {quoted(table.names[column])}", None


def _columns_of_tags(table: Table) -> list[int]:
    return [column for column in range(len(table.names)) if _holds_tags(table, column)]


def _holds_tags(table: Table, column: int) -> bool:
    type_ = table.sample(column).type
    if not is_list(type_):
        return False
    item = decoded(pa.nulls(0, type_.value_type)).type
    return is_text(item) or pa.types.is_integer(item)


def _by_count(table: Table, count: int) -> list[int]:
    width = len(table.names)
    if abs(count) > width:
        template = "{--label-count} asks for more labels than the {columns}; ask for fewer"
        raise table.error(Message("too_many_labels", template, columns=counted(width, "column")))
    columns = list(range(count) if count > 0 else range(width + count, width))
    named_as_values = {table.names[column] for column in columns} <= {"0", "1"}
    if table.header_line and named_as_values and any("." in name for name in table.names):
        message = Message("no_header", "this is a row and not a header; add {--no-header}")
        raise data_error(table.origin, message, table.header_line)
    return columns


def _label_xml(table: Table, path: str, options: ReadOptions) -> LabelXml | None:
    beside = None if path == STREAM else xml_by_name(Path(path))
    if (name := Path(options.labels) if options.labels else beside) is None:
        return None
    names = set(table.names)
    try:
        xml = read_label_xml(name)
    except ValueError:
        if options.labels:
            raise
        return None  # many a table has its metadata in an XML of the same name
    if not (absent := [label for label in xml.parents if label not in names]):
        return xml
    if not options.labels and 2 * len(absent) > len(xml.parents):
        return None  # that of the ARFF file which was made from this table's tags
    template = (
        "{file} has no column {names}; spell it the same in both, "
        "or name the labels with {--label-columns} or {--tags}"
    )
    message = Message("label_not_found", template, file=table.origin, names=listed(absent))
    raise data_error(xml.path, message, xml.lines[absent[0]])


def _no_such_column(table: Table, spec: str) -> Exception:
    first = spec.split("..")[0].strip()
    is_position = first.isdecimal() and int(first) <= len(table.names)
    if first not in table.names and not is_position and (title := title_hint(table, first)):
        return table.error(f"the header has no column of that name, but {title}")
    template = "{fault}"
    if table.header_line and first.isdigit():
        template += " (if the file has no header, add {--no-header})"
    elif not spec.isascii():
        template += " (if the file is not UTF-8, give its {--encoding})"
    fault = no_such_name("column", spec, table.names)
    return table.error(Message("no_such_column", template, fault=fault))


class Guess(NamedTuple):
    score: float
    columns: list[int]
    options: list[tuple[str, str]]  # beside the one that names the columns
    are_tags: bool
    name_is_data: bool  # so the file seems to have no header
    path: str = ""  # within the column


def labels_unnamed(table: Table, is_merged: bool) -> DataError:
    guesses = [*_label_columns(table), *_tag_columns(table), *_tags_elsewhere(table, is_merged)]
    guesses.sort(key=lambda guess: -guess.score)
    if not guesses:
        found = f"none of {listed(table.names)} looks like 0/1 labels or like tags"
        if len(table.names) == 1 and table.header_line:
            found += " (if that is a title above the header, remove it)"
        return LabelsUnnamed.of(table.origin, found, [])
    best = guesses[0]
    headless = best.name_is_data and table.header_line is not None
    names = [str(column + 1) for column in range(len(table.names))] if headless else table.names
    options = [("--no-header", "")] * headless + _naming(best, names) + best.options
    likely = "; or ".join(dict.fromkeys(_described(guess, names) for guess in guesses[:3]))
    return LabelsUnnamed.of(table.origin, f"likely: {likely}", options)


def _naming(guess: Guess, names: list[str]) -> list[tuple[str, str]]:
    if guess.are_tags:
        return [("--tags", names[column] + guess.path) for column in guess.columns]
    ends = (
        dict.fromkeys([names[run[0]], names[run[-1]]]) for run in consecutive_runs(guess.columns)
    )
    return [("--label-columns", "..".join(first_and_last)) for first_and_last in ends]


def _described(guess: Guess, names: list[str]) -> str:
    chosen = listed([names[column] + guess.path for column in guess.columns], 5)
    if guess.are_tags:
        return f"the tags in column {chosen}"
    return f"{counted(len(guess.columns), '0/1 column')}, {chosen}"


def _label_columns(table: Table) -> Iterator[Guess]:
    values = {}
    for column in range(len(table.names)):
        cells = table.sample(column)
        if not pa.types.is_nested(cells.type) and _are_label_values(distinct(cells[:64])[0]):
            texts, _ = distinct(cells)
            if _are_label_values(texts) and (any(texts) or column - 1 in values):
                values[column] = set(map(plain_value, texts))
    runs = [
        run
        for run in consecutive_runs(list(values))
        if any(meaning_of(text, _LIKELY) == 1 for column in run for text in values[column])
    ]
    # A lone 0/1 column beside a block of them is more often a feature.
    runs = [run for run in runs if len(run) > 1] or runs
    if columns := [column for run in sorted(sorted(runs, key=len)[-MOST_RUNS:]) for column in run]:
        seen = set().union(*(values[column] for column in columns))
        # Where there is no 0, its part is played by -1.
        noes = {text for text in seen if meaning_of(text, _LIKELY) == 0}
        meanings = {text: str(to) for text, to in _LIKELY.items() if text in seen}
        meanings |= {"-1": "?"} if "-1" in noes and len(noes) > 1 else {}
        options = [("--label-value", f"{text}={to}") for text, to in meanings.items()]
        headless = (
            _are_label_values([table.names[column] for column in columns]) and len(columns) > 1
        )
        yield Guess(min(len(columns), 5) - 0.5, columns, options, False, headless)


def _are_label_values(texts: list[str]) -> bool:
    return all(meaning_of(text, _LIKELY) is not None for text in texts)


def _tag_columns(table: Table) -> Iterator[Guess]:
    for column, name in enumerate(table.names):
        cells = decoded(table.sample(column)[:ROWS_SEEN])
        is_named = bool(_LABEL_WORD.search(name))
        if is_list(cells.type) and pa.types.is_floating(cells.type.value_type) and not is_named:
            continue
        if is_number(cells.type) or cells.type == pa.bool_() or _are_plain_values(cells):
            continue
        if (reading := _first_reading(name, cells)) is None:
            continue
        separator, found = reading
        sizes, counts, spaced = found.labels.sizes, found.labels.counts, separator == " "
        # Tags recur, and prose has more words to a row, and more that occur only once.
        recurring = 1 - np.count_nonzero(counts == 1) / max(counts.sum(), 1)
        looks_so = sizes.max() > 1 and sizes.mean() < MOST_TAGS and recurring > 0.5 + 0.45 * spaced
        if (is_named or looks_so) and np.mean(list(map(len, found.names))) <= LONGEST_TAG:
            parts = re.split(f"[{SEPARATORS}{' ' * spaced}]", name)
            is_data = all(part.strip() in found.names for part in parts)
            score = 2 * recurring + 2 * is_named + (sizes.max() > 1) - spaced
            options = [("--tag-separator", separator)] if separator else []
            yield Guess(score, [column], options, True, is_data)


def _tags_elsewhere(table: Table, is_merged: bool) -> Iterator[Guess]:
    """In numbered columns, within objects, or on several lines."""
    numbered: dict[str, list[int]] = defaultdict(list)
    for column, name in enumerate(table.names):
        cells = decoded(table.sample(column)[:ROWS_SEEN])
        is_plain = is_number(cells.type) or cells.type == pa.bool_() or _are_plain_values(cells)
        # The last of such columns may be blank in all the rows that are seen here.
        if (found := re.fullmatch(r"(\D+)\d+", name)) and (found[1] in numbered or not is_plain):
            numbered[found[1]].append(column)
        if is_plain:
            continue
        texts = [text for text in to_texts(cells) if text]
        path = likely_path(list(map(parsed, texts)))
        if label_studio(texts, cells.type == JSON):
            yield Guess(6, [column], [], True, False)
        elif path and TAG_KEY.fullmatch(name if path.isdecimal() else path.rpartition(".")[2]):
            is_named = bool(_LABEL_WORD.search(f"{name}.{path}")) or name == "annotations"
            yield Guess(2.5 + 3 * is_named, [column], [], True, False, f".{path}")
        elif not path and _LABEL_WORD.search(name) and not is_merged:
            with suppress(DataError):
                keys = likely_keys(table, gather_tags(table, [(column, "")], "|"))
                yield from (
                    Guess(5, [column], [("--merge-by", key)], True, False) for key in keys[:1]
                )
    for start, columns in numbered.items():
        if len(columns) > 1 and (_LABEL_WORD.search(start) or start.lower().startswith("cat")):
            yield Guess(5.5, columns, [], True, False)


def _are_plain_values(cells: Cells) -> bool:
    """Numbers or 0/1 labels, written as text."""
    if not is_text(cells.type):
        return False
    return bool(
        matches(
            cells.drop_null().cast(TEXT),
            r"^ *([-+]?[\d.]*(e[-+]?\d+)?|true|false|yes|no|na|[yntfx]|b'[01]') *$",
        ).all()
    )


def _first_reading(name: str, cells: Cells) -> tuple[str | None, FoundLabels] | None:
    """As tags, with the separator that has to be given for that, if any."""
    head = Table.of_one(Column(name), cells)
    for separator in (None, *SEPARATORS, " "):
        with suppress(DataError):
            found = read_tags(head, 0, separator, {ANY_OTHER: 1})  # objects may hold scores
            if separator is None or found.labels.sizes.max() > 1:
                return separator, found
    return None


def title_hint(table: Table, name: str) -> str:
    """For a column that was not found: a reason, if the header seems to be the wrong line."""
    if table.header_line is None or table.lines is None:
        return ""
    for column in range(len(table.names)):
        texts, of_row = distinct(table.sample(column)[:10])
        for row, place in enumerate(of_row):
            if name in map(str.strip, re.split("[,;\t]", texts[place])):
                line = table.lines[row]
                return f"{quoted(name)} is on line {line}: remove the title above the header"
    return ""
