"""The columns that say which row it is, or give its labels away. None of them is a feature.

One rule serves tables, ARFF and DataFrames. docs/columns.md states it.
"""

import math
import re
from collections.abc import Container, Iterator
from dataclasses import replace

import numpy as np

from mlbalance.core.arrays import EXACT_INTEGERS, Floats, Ints, column_bounds, take_columns
from mlbalance.core.dataset import Dataset, numbers_of
from mlbalance.core.schema import MISSING, Kind

FEW_VALUES = 50
LONGEST_CATEGORY = 40  # bytes, on average
FEWEST_IDS = 8  # with fewer, categories that all differ are no surprise
ROWS_PER_VALUE = 4  # at most, where values are "mostly different"

# Of a row, or of a thing that several rows are about.
KEY_NAME = re.compile(
    r"(?i:(^|[^a-z])(ids?|uuid|guid|identifier|hash)$)|[a-z](Ids?|IDs?)$|(?i:^id[_ ])"
    r"|(?i:(user|customer|patient|subject|study|case|ticket|order|product|item|movie|image|video"
    r"|track|doc|post|tweet|question|review|record|sample|row)id$)"
)
ID_NAME = re.compile(
    KEY_NAME.pattern
    + r"|(?i:(^|[^a-z])(k?fold|zip|zipcode|postcode|phone|date|timestamp)$)"
    + r"|(?i:^(created|updated)$|_at$)"
)
# As spreadsheets, pandas and R name the column that counts the rows.
INDEX_NAME = re.compile(r"(?i)index|row|#|Unnamed: [\d.]+|__index_level_\d+__|level_0|\.\.\.1")
# These name an identifier only if its values are mostly different.
ROW_NUMBER_NAME = re.compile(
    INDEX_NAME.pattern
    + r"|(.*[ _])?(no\.?|number|code|key|idx)|f?name|file(_?name)?|image|isbn|sku|(pm|[cpqsu])id"
)
WEIGHT_NAME = re.compile(r"weight(_\d+)?")  # as `mlbalance weights` names its column

_WORD = re.compile(r"[^\W_]+")


def most_categories(rows: int) -> int:
    """A column of text with more different values than this is no category."""
    return min(max(FEW_VALUES, math.isqrt(rows)), rows // 2)


def are_whole(values: Floats) -> bool:
    return all(
        ((some == np.rint(some)) & np.isfinite(some) | np.isnan(some)).all()
        for some in (values[:64], values)  # the first rows settle it for most columns
    )


def numbers_are_ids(name: str, values: Floats) -> bool:
    """The values must agree with the name: a count of the word "id" is mostly 0."""
    is_id = bool(ID_NAME.search(name))
    if not (is_id or ROW_NUMBER_NAME.fullmatch(name)) or not are_whole(values):
        return False
    if 2 * np.count_nonzero(values) <= values.size or not (np.abs(values) > 1).any():
        return False
    return is_id or ROWS_PER_VALUE * len(np.unique(values)) >= values.size


def categories_are_ids(name: str, different: int, rows: int) -> bool:
    """A yes or no for the word "id" is none."""
    if ID_NAME.search(name):
        return different > 2
    are_many = different > most_categories(rows) and different >= FEWEST_IDS
    return are_many and ROWS_PER_VALUE * different >= rows


def identifiers(data: Dataset) -> Iterator[int]:
    """Where every column has a type already, as in ARFF and DataFrames."""
    names, kinds, rows = data.feature_names, data.kinds, len(data)
    for feature in np.flatnonzero(kinds == Kind.NOMINAL).tolist():
        declared = len(data.categories.get(names[feature], ()))
        if declared > 2 and categories_are_ids(names[feature], _different(data, feature), rows):
            yield feature
    is_number = np.isin(kinds, (Kind.NUMERIC, Kind.INTEGER))
    if not isinstance(data.X, np.ndarray):  # which rules out thousands of words at once
        is_number &= 2 * np.bincount(data.X.indices, minlength=len(kinds)) > rows
    for feature in np.flatnonzero(is_number).tolist():
        name = names[feature]
        is_named = ID_NAME.search(name) or ROW_NUMBER_NAME.fullmatch(name)
        if is_named and numbers_are_ids(name, numbers_of(data, feature)):
            yield feature
    if len(integers := np.flatnonzero(is_number & (kinds == Kind.INTEGER))):
        largest = np.abs(column_bounds(take_columns(data.X, integers))).max(axis=0)
        yield from integers[largest >= EXACT_INTEGERS].tolist()


def _different(data: Dataset, feature: int) -> int:
    codes = numbers_of(data, feature)
    return int(np.count_nonzero(np.bincount(codes[~np.isnan(codes)].astype(int))))


def label_copies(data: Dataset) -> Iterator[int]:
    """A yes-or-no column named after a label that it equals, or a column of the labels as tags."""
    label_named = {name.lower(): label for label, name in enumerate(data.label_names)}
    for feature, name in enumerate(map(str.lower, data.feature_names)):
        # Beside the bare name: tag_sport, sport_flag and the like.
        for spelling in name, name.partition("_")[2], name.rpartition("_")[0]:
            if spelling in label_named and _equals_label(data, feature, label_named[spelling]):
                yield feature
    label_words = {word for name in label_named for word in _WORD.findall(name)}
    for feature in np.flatnonzero(data.kinds == Kind.NOMINAL).tolist():
        texts = data.categories.get(data.feature_names[feature], ())
        if len(texts) > 2 and _lists_labels(data, feature, label_words):
            yield feature


def _equals_label(data: Dataset, feature: int, label: int) -> bool:
    values = np.nan_to_num(numbers_of(data, feature), nan=-1)
    has_label = np.zeros(len(data), bool)
    has_label[data.labels.rows_with(label)] = True
    yes, no = np.unique(values[has_label]), np.unique(values[~has_label])
    return len(yes) == len(no) == 1 and yes[0] != no[0]


def _lists_labels(data: Dataset, feature: int, label_words: set[str]) -> bool:
    texts = [text.lower() for text in data.categories[data.feature_names[feature]]]
    words = [set() if text in MISSING else set(_WORD.findall(text)) for text in [*texts, ""]]
    if not all(map(label_words.issuperset, words)):
        return False
    codes = np.nan_to_num(numbers_of(data, feature), nan=len(texts)).astype(int)
    for code, labelset in set(zip(codes.tolist(), data.labelsets.of_row.tolist(), strict=True)):
        names = (data.label_names[label] for label in data.labelsets.table.labels_of(labelset))
        if words[code] != set(_WORD.findall(" ".join(names).lower())):
            return False
    return True


def with_row_weights(
    data: Dataset, declared: Container[int], follows_labels: bool, has_xml: bool
) -> Dataset:
    """A table's column `weight` is ours if the labels decide it, or it stands where we put it.

    We put it last, right after the labels, which `follows_labels` says of the last column. There
    it must also have a value of 1 or less, unless the table has a label XML, as our conversions
    do. Any other `weight`, such as a patient's, is a feature.
    """
    last = len(data.kinds) - 1
    for feature in np.flatnonzero(np.isin(data.kinds, (Kind.NUMERIC, Kind.INTEGER))).tolist():
        if feature in declared or not WEIGHT_NAME.fullmatch(data.feature_names[feature]):
            continue
        values = numbers_of(data, feature)
        if not (np.isfinite(values) & (values >= 0)).all():
            continue
        is_in_place = feature == last and follows_labels and (has_xml or values.min() <= 1)
        if is_in_place or _decided_by(data.labelsets.of_row, values):
            data = data.treating([feature], Kind.PASSTHROUGH)
            if feature == last:
                schema = replace(data.schema, has_weight_column=True)
                data = data.with_parts(schema=schema, weights=values)
    return data


def _decided_by(labelset_of_row: Ints, values: Floats) -> bool:
    """Where few labelsets repeat that shows little, so the mean must then be 1, as ours is."""
    of_labelset = np.zeros(labelset_of_row.max() + 1)
    of_labelset[labelset_of_row] = values
    is_telling = 2 * len(of_labelset) <= len(values) or math.isclose(values.mean(), 1)
    return is_telling and np.allclose(of_labelset[labelset_of_row], values)
