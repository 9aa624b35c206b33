"""The columns that say which row it is, or give its labels away. None of them is a feature.

One rule serves tables, ARFF and DataFrames. docs/columns.md states it.
"""

import math
import re
from collections.abc import Iterator

import numpy as np

from mlbalance.core.arrays import (
    EXACT_INTEGERS,
    Floats,
    Ints,
    Matrix,
    column_at,
    column_bounds,
    take_columns,
)
from mlbalance.core.labels import LabelMatrix, Labelsets
from mlbalance.core.schema import MISSING, Kind, Schema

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
        ((part == np.rint(part)) & np.isfinite(part) | np.isnan(part)).all()
        for part in (values[:64], values)  # the first rows settle it for most columns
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


def identifiers(X: Matrix, schema: Schema) -> Iterator[int]:
    """Where every column has a type already, as in ARFF and DataFrames."""
    names, kinds, rows = schema.feature_names, schema.kinds, X.shape[0]
    for feature in np.flatnonzero(kinds == Kind.NOMINAL).tolist():
        declared = len(schema.categories.get(names[feature], ()))
        if declared > 2 and categories_are_ids(names[feature], _different(X, feature), rows):
            yield feature
    is_number = np.isin(kinds, (Kind.NUMERIC, Kind.INTEGER))
    if not isinstance(X, np.ndarray):  # which rules out thousands of words at once
        is_number &= 2 * np.bincount(X.indices, minlength=len(kinds)) > rows
    for feature in np.flatnonzero(is_number).tolist():
        name = names[feature]
        is_named = ID_NAME.search(name) or ROW_NUMBER_NAME.fullmatch(name)
        if is_named and numbers_are_ids(name, column_at(X, feature)):
            yield feature
    if len(integers := np.flatnonzero(is_number & (kinds == Kind.INTEGER))):
        largest = np.abs(column_bounds(take_columns(X, integers))).max(axis=0)
        yield from integers[largest >= EXACT_INTEGERS].tolist()


def _different(X: Matrix, feature: int) -> int:
    codes = column_at(X, feature)
    return int(np.count_nonzero(np.bincount(codes[~np.isnan(codes)].astype(int))))


def label_copies(X: Matrix, schema: Schema, labels: LabelMatrix) -> Iterator[int]:
    """A yes-or-no column named after a label that it equals, or a column of the labels as tags."""
    label_named = {name.lower(): label for label, name in enumerate(schema.label_names)}
    for feature, name in enumerate(map(str.lower, schema.feature_names)):
        # Beside the bare name: tag_sport, sport_flag and the like.
        for spelling in name, name.partition("_")[2], name.rpartition("_")[0]:
            label = label_named.get(spelling)
            if label is not None and _marks(column_at(X, feature), labels.rows_with(label)):
                yield feature
    label_words = {word for name in label_named for word in _WORD.findall(name)}
    for feature in np.flatnonzero(schema.kinds == Kind.NOMINAL).tolist():
        texts = schema.categories.get(schema.feature_names[feature], ())
        words = [_words_of(text) for text in texts] if len(texts) > 2 else []
        are_label_words = words and all(map(label_words.issuperset, words))
        if are_label_words and _lists_labels(column_at(X, feature), words, schema, labels):
            yield feature


def _marks(values: Floats, rows: Ints) -> bool:
    """Whether these rows have one value, and all others another."""
    values = np.nan_to_num(values, nan=-1)
    yes, no = np.unique(values[rows]), np.unique(np.delete(values, rows))
    return len(yes) == len(no) == 1 and yes[0] != no[0]


def _words_of(text: str) -> set[str]:
    return set() if text.lower() in MISSING else set(_WORD.findall(text.lower()))


def _lists_labels(
    codes: Floats, words: list[set[str]], schema: Schema, labels: LabelMatrix
) -> bool:
    labelsets, words = Labelsets.of(labels), [*words, set()]
    pairs = zip(
        np.nan_to_num(codes, nan=-1).astype(int).tolist(), labelsets.of_row.tolist(), strict=True
    )
    for code, labelset in set(pairs):
        names = (schema.label_names[label] for label in labelsets.table.labels_of(labelset))
        if words[code] != set(_WORD.findall(" ".join(names).lower())):
            return False
    return True


def weight_columns(X: Matrix, schema: Schema, labels: LabelMatrix) -> Iterator[int]:
    """A column `weight` that the labels decide is ours. Any other, as a patient's, is a feature."""
    for feature in np.flatnonzero(np.isin(schema.kinds, (Kind.NUMERIC, Kind.INTEGER))).tolist():
        if WEIGHT_NAME.fullmatch(schema.feature_names[feature]):
            values = column_at(X, feature)
            could_be = (np.isfinite(values) & (values >= 0)).all()
            if could_be and _decided_by(Labelsets.of(labels).of_row, values):
                yield feature


def _decided_by(labelset_of_row: Ints, values: Floats) -> bool:
    """Where few labelsets repeat that shows little, so the mean must then be 1, as ours is."""
    of_labelset = np.zeros(labelset_of_row.max() + 1)
    of_labelset[labelset_of_row] = values
    is_telling = 2 * len(of_labelset) <= len(values) or math.isclose(values.mean(), 1)
    return is_telling and np.allclose(of_labelset[labelset_of_row], values)
