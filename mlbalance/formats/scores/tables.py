"""The cells of a file of scores, in whichever format, as one Arrow table."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import pyarrow as pa

from mlbalance.columns.cells import from_texts, json_text
from mlbalance.columns.table import Column, Table, free_name, repeated_name
from mlbalance.core.files import display_name, read_text
from mlbalance.core.messages import Message, data_error, listed
from mlbalance.core.schema import NUMBER, Kind
from mlbalance.core.scores import JUST_OUTSIDE, affixes_of, are_positions, without_score_word
from mlbalance.data.dataset import values_of
from mlbalance.formats.label_choice import columns_named
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.scores import printed
from mlbalance.formats.tables import delimited, json_records, slips
from mlbalance.formats.tables.dialect import LINES_SEEN, USUAL, long_fields
from mlbalance.formats.tables.label_lookup import with_declared_types

# A list on each of several lines, or one list of numbers or of scored labels.
_LISTS = re.compile(r'\s*\[(.*\]\s*\n\s*\[|\s*[-\d]|\s*\{\s*"label":[^{}]*"score":)')
_SCORE = re.compile(r"\[[-\d{ ]|[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?$", re.I)  # or a list's start


def read(path: str, options: ReadOptions, labels: Collection[str], keeps_all: bool) -> Table:
    """With `keeps_all`, no key of a JSON record is taken for a score unless it must be."""
    if options.format == "arff":
        table = _of_arff(path, options)
    elif options.format == "parquet":
        from mlbalance.formats.tables import parquet

        table = parquet.read_table(path, options, has_record=False).table
    elif options.format in USUAL:
        table = _of_delimited(path, options, labels)
    else:
        table = _of_json(path, options, labels, keeps_all)
    return with_declared_types(table, options)


def _of_arff(path: str, options: ReadOptions) -> Table:
    from mlbalance.formats.arff import reader

    data = reader.read(path, options, has_labels=False).data
    assert data.source
    long_numbers, cells, columns = data.source(), [], []
    for feature, name in enumerate(data.feature_names):
        values = values_of(data, feature)
        if name in long_numbers.names:
            cells.append(long_numbers[long_numbers.names.index(name)])
        elif values.dtype == object:
            cells.append(from_texts(values))
        else:
            is_whole = data.kinds[feature] == Kind.INTEGER
            cells.append(pa.array(values, pa.int64() if is_whole else None, from_pandas=True))
        columns.append(Column(name, feature, untyped=name in long_numbers.names))
    return Table(pa.table(cells, data.feature_names), columns, data.origin, data.lines)


def _of_delimited(path: str, options: ReadOptions, labels: Collection[str]) -> Table:
    origin, lines = display_name(path), delimited.lines_in(path, options)
    with long_fields():
        options = printed.as_csv(lines, options, origin)
        dialect, records, numbers = delimited.records_in(lines, options, origin)
        if records and not options.no_header:
            first, *below = map(dialect.cells, records[:LINES_SEEN])
            if (is_row := _is_row(first, below, labels)) is None:
                template = (
                    "these numbers may be scores, or the names of labels; add {--no-header} if "
                    "they are scores, or else give {--thresholds} or a prefix such as p_"
                )
                raise data_error(origin, Message("no_header", template), numbers[0])
            options = replace(options, no_header=is_row)
        options = replace(options, keeps_lines=False)
        table = delimited.table_of(records, numbers, dialect, origin, options)[0]
    slips.refuse_shifted_header(with_declared_types(table, options))
    return table


def _is_row(first: list[str], below: list[list[str]], labels: Collection[str]) -> bool | None:
    """Whether the first line is a row and no header, or None if nothing shows that.

    A header has numbers only as the names of labels, as positions, or as class ids.
    """
    numbers = [cell.strip() for cell in first if _SCORE.match(cell.strip())]
    others = [number for number in numbers if number not in labels]
    if repeated_name(numbers) is not None or not all(map(str.isdecimal, others)):
        return True
    if not others or are_positions(numbers) or are_positions(numbers, first=1):
        return False
    scores: list[float] = []
    for name, *cells in zip(first, *below, strict=False):
        texts = [cell.strip().replace(",", ".") for cell in cells]
        values = [float(text) for text in texts if re.match(NUMBER, text, re.I)]
        if name.strip() in numbers:
            scores += values
        elif values and name.strip():  # a word above numbers
            return False
    if all(score.is_integer() for score in scores) or set(numbers) <= {"0", "1"}:
        return True
    if all(0 <= score <= 1 for score in scores if not score.is_integer()):
        # Class ids lie outside the probabilities, and so do ids, but those do in every row.
        return sum(int(number) > 1 for number in others) <= sum(s > 1 for s in scores) / len(below)
    return not set(labels) <= set(numbers) if labels else None


def _of_json(path: str, options: ReadOptions, labels: Collection[str], keeps_all: bool) -> Table:
    origin, text = display_name(path), read_text(path, options.encoding)
    is_array = text.lstrip()[:1] == "[" and not _LISTS.match(text)
    records = list(json_records.records_in(text, origin, is_array, may_be_lists=True))
    del text
    if len(records) == 1 and _are_columns(list(records[0].values.values())):
        remedy = "save a record for each row (in pandas, orient='records')"
        raise data_error(origin, f"the file is a single object of columns; {remedy}")
    keys = _listed_labels(records, labels, options, keeps_all, origin)
    rows = _with_object_of(keys, records) if keys else records
    return json_records.table_of(rows, origin)[0]


def _are_columns(values: list[Any]) -> bool:
    are_objects = len(values) > 1 and all(isinstance(value, dict) for value in values)
    return are_objects and all(value.keys() == values[0].keys() for value in values)


def _listed_labels(
    records: list[json_records.JsonRecord],
    labels: Collection[str],
    options: ReadOptions,
    keeps_all: bool,
    origin: str,
) -> set[str]:
    """The keys that are labels, if each record lists only its best. Else none."""
    rows_with = Counter(key for record in records for key in record.values)
    is_optional = {key: count < len(records) for key, count in rows_with.items()}
    numbers, beyond_one = dict[str, None](), set[str]()
    for key, value in (cell for record in records for cell in record.values.items()):
        if type(value) is float or (is_optional[key] and type(value) is int and value in (0, 1)):
            numbers[key] = None
            if not -JUST_OUTSIDE < value < 1 + JUST_OUTSIDE:
                beyond_one.add(key)
    keys = list(numbers)
    if 2 * len(beyond_one) < len(keys):  # a price, among probabilities
        keys = [key for key in keys if key not in beyond_one or key in labels]
    known = [key for key in keys if key in labels or without_score_word(key) in labels]
    in_all = [key for key in keys if not is_optional[key]]
    if options.label_columns:
        keys = [keys[n] for spec in options.label_columns for n in columns_named(spec, keys)]
    elif known:
        keys = known if keeps_all or set(labels) <= set(in_all) else keys
    elif named := [key for key in keys if without_score_word(key) != key]:
        keys = named
    elif len(in_all) > 1 and set.intersection(*(set(affixes_of(key)) for key in in_all)):
        keys = in_all
    elif len(in_all) > 1 and len(in_all) < len(keys) and not labels:
        template = (
            "only some records have {names}, which may be labels or other numbers; "
            "name the keys of the scores with {--label-columns}"
        )
        names = listed([key for key in keys if is_optional[key]])
        raise data_error(origin, Message("which_scores", template, names=names))
    return set(keys) if any(is_optional[key] for key in keys) else set()


def _with_object_of(
    keys: set[str], records: list[json_records.JsonRecord]
) -> Iterator[json_records.JsonRecord]:
    """A column for each of these keys would be nearly all gaps, so they share one."""
    name = free_name(json_records.LIST_KEY, {key for record in records for key in record.values})
    for line, text, values in records:
        scores = {key: values.pop(key) for key in list(values) if key in keys}
        others = {
            key: member for key, member in json_records.members_of(text).items() if key not in keys
        }
        text = json_records.object_of(others | {name: json_text(scores)})
        yield json_records.JsonRecord(line, text, values | {name: scores})
