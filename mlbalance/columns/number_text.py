"""When text is a number, and when taking it for one would lose something."""

import re
from collections.abc import Mapping
from contextlib import suppress
from decimal import MAX_PREC, Context, Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlbalance.columns.cells import TEXT, Cells, all_bytes, holds_any, matches, to_numbers, to_texts
from mlbalance.columns.non_features import are_whole, whole_cells
from mlbalance.core.arrays import EXACT_INTEGERS, Bools, Floats
from mlbalance.core.schema import MISSING, NUMBER

JSON_NUMBER = r"^-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?$"
_COMMA_NUMBER = r"^ *([-+]?\d+(,\d+)?(e[-+]?\d+)?|NA|NaN|\?)? *$"
_THOUSANDS = r"^ *[-+]?[1-9]\d?\d?[,.]\d{3} *$"
TOO_MANY_DIGITS = r"[1-9](\.?\d){17}"  # a program needs at most 17 to print a float
_SIXTEEN_DIGITS = re.compile(r"[1-9](\.?\d){15}")
SAMPLE = 64
RARE_SLIPS = 0.01  # of a column's different values

_UNROUNDED = Context(MAX_PREC)


def parse_numbers(texts: Cells) -> Floats | None:
    """None if some cell is not a number."""
    try:
        to_numbers(texts[:64])  # Arrow is slow to fail, as it words an error for every cell
        return to_numbers(texts)
    except pa.ArrowInvalid:
        return None


def tidied(texts: Cells, decimal_comma: bool = False) -> Cells:
    """Without the spaces around each cell, and with every word for "missing" as null."""
    if (values := parse_numbers(texts)) is not None and np.isnan(values).sum() == texts.null_count:
        return texts
    texts = pc.ascii_trim_whitespace(texts.cast(TEXT))
    if decimal_comma:
        texts = pc.replace_substring(texts, ",", ".")
    missing = matches(texts, f"^({'|'.join(map(re.escape, MISSING))})$")
    return pc.if_else(missing, pa.scalar(None, TEXT), texts) if missing.any() else texts


def plain_columns(texts: Cells, count: int) -> tuple[Floats, Bools, Bools] | None:
    """Of so many columns, one after another: their numbers, and which are plain and integers.

    A plain one has nothing that `are_codes` or `merged_pair` would look at, and no number beyond a
    float. None if some cell is no number.
    """
    if (values := parse_numbers(texts)) is None:
        values = parse_numbers(texts := tidied(texts))
    if values is None:
        return None
    texts, values = texts.fill_null("0"), values.reshape(count, -1)
    lengths = np.asarray(pc.binary_length(texts)).reshape(count, -1)
    ends = np.cumsum(lengths).reshape(count, -1)
    characters, starts = np.frombuffer(all_bytes(texts) + b"  ", np.uint8), ends - lengths
    first = starts + (characters[starts] == ord("-"))
    has_zero_first = (characters[first] == ord("0")) & (first + 1 < ends)
    is_code = has_zero_first & (characters[first + 1] != ord(".")) | (
        characters[starts] == ord("+")
    )
    has_exponent = np.add.reduceat(characters | 32 == ord("e"), starts[:, 0]) > 0
    point = np.asarray(pc.find_substring(texts, ".")).reshape(count, -1)
    decimals = np.where(point < 0, -1, lengths - point - 1)
    has_spare_zero = ((characters[ends - 1] == ord("0")) & (decimals > 1)).any(axis=1)
    decimals_vary = ((point >= 0) & (decimals != decimals.max(axis=1)[:, None])).any(axis=1)
    is_whole = whole_cells(values).all(axis=1)
    is_doubtful = is_code.any(axis=1) | (has_spare_zero & decimals_vary) | (is_whole & has_exponent)
    is_doubtful |= (np.abs(values) >= EXACT_INTEGERS).any(axis=1) | np.isnan(values).all(axis=1)
    return values, ~is_doubtful, np.asarray(is_whole & (point < 0).all(axis=1))


def parse_lists(texts: Cells) -> Cells | None:
    """Text such as [0.1, 0.2], or NumPy's [0.1 0.2], as lists of numbers."""
    if not matches(texts.drop_null(), r"^\[[^x\[\]]*\]$").all():  # Arrow would read 0x1A too
        return None
    if matches(texts, r"[\[,]\s*,").any():  # an empty item, whose neighbours would shift
        return None
    lists = split_lists(texts)
    for item_type in (pa.int64(), pa.float64()):
        with suppress(pa.ArrowInvalid):
            lists[:64].cast(pa.large_list(item_type))
            return lists.cast(pa.large_list(item_type))
    return None


def split_lists(texts: Cells) -> Cells:
    return pc.ascii_split_whitespace(
        pc.ascii_trim(pc.replace_substring(texts, ",", " "), "[] \t\r\n")
    )


def are_codes(numbers: Cells, values: Floats) -> bool:
    """Whether some are written as no quantity is: 01234, 038.9, the dialling code +44, or 12e3."""
    if np.isinf(values).any() and matches(numbers, r"e\+?\d{3}").any():  # 1e999 is no infinity
        return True
    if not are_whole(values):
        suspects = pc.and_not(pc.starts_with(numbers, "0"), pc.starts_with(numbers, "0."))
        return bool(matches(numbers.filter(suspects), r"^0\d").any())
    plus = "" if (values < 0).any() else r"|^\+"
    return bool(matches(numbers.unique(), rf"^[-+]?0\d|^\d\d+e\d{plus}").any())


def merged_pair(numbers: Cells) -> tuple[str, str] | None:
    """Two cells that differ only in final zeros, as the versions 1.1 and 1.10 do."""
    if not _out_of_style(numbers):
        return None
    fractions = numbers.filter(matches(numbers, r"^\d+\.\d+$")).unique()
    if _out_of_style(fractions) <= RARE_SLIPS * len(fractions):  # a price that was typed by hand
        return None
    stems = pc.ascii_rtrim(fractions, "0").dictionary_encode()
    stem_of = np.asarray(stems.indices)
    if len(stems.dictionary) == len(fractions):
        return None
    first, second = to_texts(fractions.filter(stem_of == np.bincount(stem_of).argmax())[:2])
    return first, second


def _out_of_style(numbers: Cells) -> int:
    """How many break a program's style: as many decimals in each, or else no needless zero."""
    point = np.asarray(pc.find_substring(numbers, ".").fill_null(-1))
    decimals = (np.asarray(pc.binary_length(numbers).fill_null(0)) - point - 1)[point >= 0]
    ends_in_zero = np.asarray(pc.ends_with(numbers, "0").fill_null(False))[point >= 0]
    with_other_decimals = len(decimals) - np.bincount(decimals, minlength=1).max()
    return int(min(with_other_decimals, np.count_nonzero(ends_in_zero & (decimals > 1))))


def too_long_for_floats(numbers: Cells) -> str | None:
    """A number that has more digits than a float holds, if there is one."""
    longer = numbers.filter(pc.greater(pc.binary_length(numbers), 15))
    suspects = longer.filter(matches(longer, rf"^[^e]*{TOO_MANY_DIGITS}|^[-+]?\d{{16,}}(\.0*)?$"))
    if found := next(filter(_is_rounded, to_texts(suspects)), None):
        return str(found)
    # Programs print floats with 16 or 17 digits, and some now and then miss the last by one.
    # So these count only if they are common, and a sample shows that.
    sample = [text for text in to_texts(longer[:SAMPLE]) if _SIXTEEN_DIGITS.search(text)]
    rounded = list(filter(_is_rounded, sample))
    return str(rounded[0]) if 10 * len(rounded) > len(sample) else None


def may_hold_long_numbers(records: Cells) -> bool:
    """A quick look at whole records, to spare most files a reading of each number's text."""
    if matches(records, rf"{TOO_MANY_DIGITS}|(^|[^.\d])\d{{16}}").any():
        return True
    sample = records.filter(matches(records, _SIXTEEN_DIGITS.pattern))[:8]
    numbers = re.findall(r"\d+\.\d+(?:[eE][-+]?\d{1,3})?", " ".join(to_texts(sample)))
    return any(map(_is_rounded, numbers))


def _is_rounded(text: str) -> bool:
    """NumPy's savetxt prints 19 digits, but they are a float's own, and so nothing is lost."""
    exact, value = Decimal(text), float(text)
    if abs(value) >= EXACT_INTEGERS and text.lstrip("+-").isdecimal():
        return True
    digits = len(exact.normalize(_UNROUNDED).as_tuple().digits)
    return exact not in (Decimal(repr(value)), Decimal(f"{value:.{digits - 1}e}"))


def decimal_comma_columns(columns: Mapping[int, Cells], delimiter: str) -> set[int]:
    """Of the columns with numbers such as 1,5, those whose comma is a decimal mark.

    A column may show that itself. If none has decimal points, it or a semicolon as delimiter shows
    it for the others too. But where 1,500 could mean thousands, only the semicolon does.
    """
    candidates = {
        position: cells
        for position, cells in columns.items()
        if are_comma_numbers(cells[:SAMPLE]) and holds_any(cells, ",") and are_comma_numbers(cells)
    }
    proven = {position for position, cells in candidates.items() if _cannot_be_lists(cells)}
    decimals = {
        position for position, cells in candidates.items() if shows_decimal_mark(cells, ",")
    }
    if not decimals or any(_are_point_numbers(cells[:SAMPLE]) for cells in columns.values()):
        return proven
    return set(candidates) if delimiter == ";" else decimals if proven else set()


def are_comma_numbers(texts: Cells) -> bool:
    return bool(matches(texts.drop_null(), _COMMA_NUMBER).all())


def shows_decimal_mark(numbers: Cells, mark: str) -> bool:
    """Whether the mark occurs where it cannot be a thousands separator."""
    return bool((matches(numbers, re.escape(mark)) & ~matches(numbers, _THOUSANDS)).any())


def _cannot_be_lists(numbers: Cells) -> bool:
    """3,10 may be the items 3 and 10. But -3,1 and 3,05 are numbers, and so are 2,5 and 3,0."""
    if matches(numbers, r"^ *0\d").any():  # codes, such as 01,07
        return False
    if shows_decimal_mark(numbers.filter(matches(numbers, r"-\d+,|,0\d|,\d+e")), ","):
        return True
    filled = numbers.filter(matches(numbers, r"\d"))
    return bool(matches(filled, r",0 *$").any() and matches(filled, r",(\d*[1-9]|0) *$").all())


def _are_point_numbers(texts: Cells) -> bool:
    return bool(matches(texts.drop_null(), rf"{NUMBER}|^$").all()) and shows_decimal_mark(
        texts, "."
    )
