"""The columns that say which row it is, or give its labels away. None of them is a feature.

One rule serves tables, ARFF and DataFrames. docs/columns.md states it.
"""

import math
import re
from collections.abc import Iterator, Sequence

import numpy as np

from mlbalance.core.arrays import (
    EXACT_INTEGERS,
    Bools,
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
MOST_FOLDS = 20
FEWEST_DIGITS = 5  # of codes that are all as long: fewer may be years
FEWEST_TIES = 5  # that a measurement would have, for it to tell that there are none
ROWS_PER_VALUE = 4  # at most, where values are "mostly different"

# Of a row, or of a thing that several rows are about.
KEY_NAME = re.compile(
    r"(?i:(^|[^a-z])(ids?|uuid|guid|identifier|hash)$)|[a-z](Ids?|IDs?)$|(?i:^id[_ ])"
    r"|(?i:(user|customer|patient|subject|study|case|ticket|order|product|item|movie|image|video"
    r"|track|doc|post|tweet|question|review|record|sample|row)id$)"
)
_FIRM_ID_NAME = re.compile(
    KEY_NAME.pattern
    + r"|(?i:(^|[^a-z])(kfold|zip|zipcode|postcode|timestamp)$|^(fold|phone|date)$)"
)
# The rest of these end the names of measurements too, such as skin_fold or sales_to_date.
ID_NAME = re.compile(
    _FIRM_ID_NAME.pattern + r"|(?i:[^a-z](fold|phone|date)$|^(created|updated)$|_at$)"
)
# As spreadsheets, pandas and R name the column that counts the rows.
INDEX_NAME = re.compile(r"(?i)index|row|#|Unnamed: [\d.]+|__index_level_\d+__|level_0|\.\.\.1")
# These name an identifier only if its values are mostly different.
_FIRM_ROW_NUMBER_NAME = re.compile(
    INDEX_NAME.pattern
    + r"|no\.?|number|key|(.*[ _])?idx|f?name|file(_?name)?|image|isbn|sku|(pm|[cpqsu])id"
)
# And again the rest may be measurements, such as lines_of_code.
ROW_NUMBER_NAME = re.compile(_FIRM_ROW_NUMBER_NAME.pattern + r"|(.*[ _])?(no\.?|number|code|key)")
WEIGHT_NAME = re.compile(r"weight(_\d+)?")  # as `mlbalance weights` names its column

_WORD = re.compile(r"[^\W_]+")
_NUMBERED = re.compile(r"(?is)fold[ _]?\d+|(.*?\d){4}.*")  # a fold, a date or a phone's number


def most_categories(rows: int) -> int:
    """A column of text with more different values than this is no category."""
    return max(min(FEW_VALUES, rows // 2), (rows - 1) // ROWS_PER_VALUE)


def whole_cells(values: Floats) -> Bools:
    """A missing one counts as whole."""
    return np.asarray((values == np.rint(values)) & np.isfinite(values) | np.isnan(values))


def are_whole(values: Floats) -> bool:
    # The first rows settle it for most columns.
    return all(whole_cells(part).all() for part in (values[:64], values))


def may_name_ids(name: str) -> bool:
    return bool(ID_NAME.search(name) or ROW_NUMBER_NAME.fullmatch(name))


def is_doubtful_id_name(name: str) -> bool:
    """Then the values must look like an id's too."""
    is_firm = _FIRM_ID_NAME.search(name) or _FIRM_ROW_NUMBER_NAME.fullmatch(name)
    return may_name_ids(name) and not is_firm


def numbers_are_ids(name: str, values: Floats) -> bool:
    """The values must agree with the name: a count of the word "id" is mostly 0."""
    if not may_name_ids(name) or not are_whole(values):
        return False
    if 2 * np.count_nonzero(values) <= values.size or not (np.abs(values) > 1).any():
        return False
    if _FIRM_ID_NAME.search(name):
        return True
    values = values[~np.isnan(values)]
    different = np.unique(values)
    if name.lower().endswith("fold"):
        return bool(different[0] <= 1 and different[-1] <= MOST_FOLDS)
    if not ID_NAME.search(name) and ROWS_PER_VALUE * len(different) < values.size:
        return False
    return not is_doubtful_id_name(name) or _look_like_ids(different, values.size)


def _look_like_ids(different: Floats, rows: int) -> bool:
    """They are long and all as long, or count without a gap, or never tie as measurements would."""
    low, high = int(different[0]), int(different[-1])
    span = high - low + 1
    if low > 0 and len(str(low)) == len(str(high)) >= FEWEST_DIGITS:
        return True
    counts = len(different) == span and ROWS_PER_VALUE * span >= rows
    return counts or (len(different) == rows and rows * (rows - 1) / 2 >= FEWEST_TIES * span)


def texts_are_named_ids(name: str, different: Sequence[str]) -> bool:
    """A yes or no for the word "id" is none, and neither is the brand of a mobile_phone."""
    if len(different) <= 2 or not ID_NAME.search(name):
        return False
    return bool(_FIRM_ID_NAME.search(name)) or all(map(_NUMBERED.fullmatch, different))


def _categories_are_ids(name: str, different: Sequence[str], rows: int) -> bool:
    are_many = len(different) > most_categories(rows) and len(different) >= FEWEST_IDS
    return are_many or texts_are_named_ids(name, different)


def identifiers(X: Matrix, schema: Schema) -> Iterator[int]:
    """Where every column has a type already, as in ARFF and DataFrames."""
    names, kinds, rows = schema.feature_names, schema.kinds, X.shape[0]
    for feature in np.flatnonzero(kinds == Kind.NOMINAL).tolist():
        declared = schema.categories.get(names[feature], ())
        if len(declared) > 2:
            different = [declared[code] for code in _used_codes(X, feature)]
            if _categories_are_ids(names[feature], different, rows):
                yield feature
    is_number = np.isin(kinds, (Kind.NUMERIC, Kind.INTEGER))
    if not isinstance(X, np.ndarray):  # which rules out thousands of words at once
        is_number &= 2 * np.bincount(X.indices, minlength=len(kinds)) > rows
    for feature in np.flatnonzero(is_number).tolist():
        if may_name_ids(names[feature]) and numbers_are_ids(names[feature], column_at(X, feature)):
            yield feature
    if len(integers := np.flatnonzero(is_number & (kinds == Kind.INTEGER))):
        largest = np.abs(column_bounds(take_columns(X, integers))).max(axis=0)
        yield from integers[largest >= EXACT_INTEGERS].tolist()


def _used_codes(X: Matrix, feature: int) -> Ints:
    codes = column_at(X, feature)
    return np.flatnonzero(np.bincount(codes[~np.isnan(codes)].astype(int)))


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
