"""The columns of text in which equal cells make rows duplicates."""

import re
from collections.abc import Callable, Container, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from mlbalance.columns.non_features import ID_NAME, LONGEST_CATEGORY, ROWS_PER_VALUE
from mlbalance.core.arrays import column_bounds
from mlbalance.core.schema import Kind
from mlbalance.data.dataset import Dataset
from mlbalance.data.text import WORDS, columns_holding, text_samples
from mlbalance.grouping.hashes import BLANK, Hashes, text_hashes
from mlbalance.grouping.partitions import most_uncommon

FEWEST_FILLED = 0.1  # of the rows
SHORTEST_FORMULA = 16

# Or a path or a URL, but no email address, and no site's name alone.
FILE_NAME = re.compile(
    r"^[^@]*[^@]\.(?!(com|org|net|edu|gov)$)[a-zA-Z][a-zA-Z0-9]{1,3}$|[a-zA-Z]\w*/\S*\d"
)
_CODE_DATE_OR_ADDRESS = re.compile(r"(?=.*\d)[\w.:+/= -]+|\S+@\S+\.\w+")


class Content(Enum):
    TEXT = auto()  # a sentence, or a long word such as a molecule's formula
    FILE = auto()  # which stands for an image or a sound
    NAME = auto()  # of a person, a town or a film, which other rows may share
    WORD = auto()


class ComparedTexts(NamedTuple):
    """By column, each row's hash."""

    deciding: dict[str, Hashes]  # one of these is enough
    names: dict[str, Hashes]  # all of these must agree, and the features too


def compared_texts(
    sets: Sequence[Dataset], named: Sequence[str], but: Container[str]
) -> ComparedTexts:
    """The `named` columns replace the guess at which hold texts. File names count all the same."""
    first = sets[0]
    samples = {
        name: list(dict.fromkeys(sample))
        for name, sample in text_samples(first)
        if sample and columns_holding(first, [name])[0] not in but and not ID_NAME.search(name)
    }
    content = {name: _content_of(sample) for name, sample in samples.items()}
    content = {name: kind for name, kind in content.items() if kind == Content.FILE or not named}
    # A file without the labels may lack other columns too. But it must have some text to compare.
    shared = {name: kind for name, kind in content.items() if _is_in_all(sets, name)}
    content = shared if shared or named else content

    def hashed(*kinds: Content) -> dict[str, Hashes]:
        return {name: text_hashes(sets, name) for name in content if content[name] in kinds}

    def telling(columns: dict[str, Hashes]) -> dict[str, Hashes]:
        return {
            name: hashes
            for name, hashes in columns.items()
            if _tell_rows_apart(hashes, content.get(name) == Content.FILE, samples.get(name, ()))
        }

    given = {name: text_hashes(sets, name) for name in named}
    guessed, names = hashed(Content.TEXT, Content.FILE), hashed(Content.NAME)
    found = ComparedTexts((telling(given) or given) | telling(guessed), telling(names))
    if found.deciding or not content or has_varying_feature(first, but={*guessed, *names}):
        return found
    # There is nothing else to go by.
    if guessed or found.names:
        return found._replace(deciding=guessed)
    return ComparedTexts(telling(hashed(Content.WORD)), {})


def _content_of(cells: list[str]) -> Content:
    """What most of these different cells are."""

    def mostly(fits: Callable[[str], object]) -> bool:
        return 2 * sum(bool(fits(cell)) for cell in cells) > len(cells)

    if mostly(FILE_NAME.search):
        return Content.FILE
    if mostly(lambda cell: _is_sentence(cell) or _is_formula(cell)):
        return Content.TEXT
    return Content.NAME if mostly(WORDS.search) else Content.WORD


def _is_sentence(cell: str) -> bool:
    """A name is short, and each of its words starts with a capital."""
    initials = (word[0] for word in cell.split() if word[0].isalpha())
    is_name = len(cell) <= LONGEST_CATEGORY and all(map(str.isupper, initials))
    return bool(WORDS.search(cell)) and not is_name


def _is_formula(cell: str) -> bool:
    is_long_word = len(cell) >= SHORTEST_FORMULA and " " not in cell
    return is_long_word and not _CODE_DATE_OR_ADDRESS.fullmatch(cell)


def _is_in_all(sets: Sequence[Dataset], name: str) -> bool:
    return all(data.has_feature(columns_holding(data, [name])[0]) for data in sets)


def _tell_rows_apart(hashes: Hashes, is_file: bool, sample: Sequence[str]) -> bool:
    """Unlike the name of a licence, or a remark that few rows have."""
    copies = np.unique(hashes[hashes != BLANK], return_counts=True)[1]
    copies = copies[copies <= most_uncommon(len(hashes))]
    is_long = is_file or sum(len(cell.encode()) for cell in sample) > LONGEST_CATEGORY * len(sample)
    are_mostly_different = ROWS_PER_VALUE * len(copies) >= copies.sum()
    return bool(copies.sum() >= FEWEST_FILLED * len(hashes) and (is_long or are_mostly_different))


def has_varying_feature(data: Dataset, but: Container[str] = ()) -> bool:
    kinds = zip(data.feature_names, data.kinds.tolist(), strict=True)
    names = {name for name, kind in kinds if kind != Kind.PASSTHROUGH and name not in but}
    return bool(names) and any(
        np.not_equal(*column_bounds(batch.X))[[name in names for name in batch.feature_names]].any()
        for batch in data.batches(names)
    )
