"""Text as features: TF-IDF of the character 2- to 4-grams within its words.

That needs no tokeniser, so it serves Chinese as well as English.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np
import scipy

from mlbalance.columns.non_features import FEW_VALUES, LONGEST_CATEGORY
from mlbalance.columns.paths import parsed, split_path, texts_by_path, values_at
from mlbalance.core.arrays import (
    Ints,
    Matrix,
    Sparse,
    Texts,
    blocks,
    column_at,
    spread_rows,
    with_columns,
)
from mlbalance.core.messages import ParameterError, listed, missing_extra, quoted
from mlbalance.core.parameters import FEATURES, Rule
from mlbalance.core.schema import Kind
from mlbalance.data.dataset import Dataset, some_columns, values_of

FEWEST_ROWS = 2  # that an n-gram must be in
ROWS_AT_ONCE = 4096
SAMPLE = 400
TEXT_COLUMNS = Rule(
    "a column's name or a list of them",
    lambda value: (
        isinstance(value, str)
        or (FEATURES.accepts(value) and all(isinstance(name, str) for name in value))
    ),
    metavar="COLUMN",
    repeatable=True,
)

# Two words, of which the first may be a token such as w12, or a script with no spaces.
WORDS = re.compile(r"([^\W\d]{2}|\b[^\W\d]\d+)\W* \W*[^\W\d]|[^\W\d\0-\x7f]{4}")


@dataclass(frozen=True, eq=False)
class Corpus:
    """A data set's texts. Its column `feature` of X holds each row's number here.

    So the texts follow their rows through folds and resampling, and are counted only once.
    """

    names: list[str]
    feature: int
    texts: Texts

    @cached_property
    def counts(self) -> tuple[Sparse, Sparse]:
        """Words by row, and n-grams by word. Their product is far larger than both."""
        from sklearn.feature_extraction.text import CountVectorizer

        words = CountVectorizer(tokenizer=str.split, token_pattern=None, dtype=np.float32)
        ngrams = CountVectorizer(
            analyzer="char_wb", ngram_range=(2, 4), lowercase=False, dtype=np.float32
        )
        by_row = words.fit_transform(self.texts)
        by_word = ngrams.fit_transform(sorted(words.vocabulary_))
        return scipy.sparse.csr_array(by_row), scipy.sparse.csr_array(by_word)

    def rows_of(self, X: Matrix) -> Ints:
        return column_at(X, self.feature).astype(int)

    def vectorizer(self, train: Matrix) -> Callable[[Matrix], Sparse]:
        """Gives sublinear TF-IDF rows of length 1. Vocabulary and IDF come from `train` alone."""
        from sklearn.feature_extraction.text import TfidfTransformer

        by_row, by_word = self.counts
        rows = self.rows_of(train)
        # A block at a time, so that the counts of the n-grams that go are never all held.
        rows_with = np.zeros(by_word.shape[1], np.int64)
        for block in blocks(len(rows), 1, ROWS_AT_ONCE):
            rows_with += np.bincount((by_row[rows[block]] @ by_word).indices, None, len(rows_with))
        kept = np.flatnonzero(rows_with >= FEWEST_ROWS)
        vocabulary, transformer = by_word[:, kept], TfidfTransformer(sublinear_tf=True)
        transformer.idf_ = (np.log((1 + len(rows)) / (1 + rows_with[kept])) + 1).astype(np.float32)

        def weighted(X: Matrix) -> Sparse:
            counts = by_row[self.rows_of(X)] @ vocabulary
            counts.sort_indices()
            if not counts.nnz:  # scikit-learn refuses a matrix with no row or no column
                return counts
            return scipy.sparse.csr_array(transformer.transform(counts, copy=False))

        return weighted


def text_names(text: str | Sequence[str] | None) -> list[str]:
    return [] if text is None else [text] if isinstance(text, str) else list(dict.fromkeys(text))


def recorded_text(data: Dataset, ignore: Sequence[str | int] = ()) -> list[str]:
    """The --text that the file was written with, where the user gives none."""
    return [name for name in data.schema.roles.text if name not in list(ignore)]


def columns_with_a_role(data: Dataset) -> list[str]:
    """A text or a group is never compared as a feature, nor blended in a new row."""
    roles = data.schema.roles
    names = [*columns_holding(data, list(roles.text)), *filter(None, [roles.group])]
    return list(filter(data.has_feature, names))


def columns_holding(data: Dataset, names: list[str]) -> list[str]:
    """Each name's column, as a name may be a path into one: data.text."""
    return [(split_path(name, data.feature_names) or [name])[0] for name in names]


def texts_of(data: Dataset, names: list[str], may_be_empty: bool = False) -> Texts:
    """Several columns are joined with a space. A missing text is empty."""
    columns: list[Any] = []
    for name, column in zip(names, columns_holding(data, names), strict=True):
        if (cells := values_of(data, data.column_of(column))).dtype != object:
            raise ParameterError(f"{data.origin or 'X'}: {quoted(name)} holds numbers, and no text")
        path = name[len(column) + 1 :]
        columns.append(
            [" ".join(map(str, values_at(parsed(cell), path))) for cell in cells] if path else cells
        )
    if len(columns) == 1:
        texts = [cell or "" for cell in columns[0]]
    else:
        texts = [" ".join(filter(None, row)) for row in zip(*columns, strict=True)]
    if not (may_be_empty or any(map(str.strip, texts))):
        raise data.error(f"{listed(names)} is empty in every row; name a column with text")
    return np.array(texts, object)


def with_corpus(data: Dataset, names: list[str], texts: Texts | None = None) -> Dataset:
    """The data, to be compared by the text in these columns as well as by its other features."""
    if not names or data.schema.corpus is not None:
        return data
    if find_spec("sklearn") is None:
        raise missing_extra("comparing texts", "scikit-learn", "eval")
    columns = columns_holding(data, names)
    corpus = Corpus(
        names, data.column_of(columns[0]), texts_of(data, names) if texts is None else texts
    )
    data = data.treating(columns, Kind.PASSTHROUGH)
    X = with_columns(data.X, np.array([corpus.feature]), np.arange(len(data), dtype=float)[:, None])
    return data.with_parts(X=X, schema=replace(data.schema, corpus=corpus))


def text_samples(data: Dataset) -> Iterator[tuple[str, list[str]]]:
    """Some cells of each column of text, from all over it.

    A column of objects gives each of its paths, such as data.text.
    """
    names = [name for feature, name in enumerate(data.feature_names) if _is_text(data, feature)]
    for name, cells in some_columns(data, names, spread_rows(len(data), SAMPLE)).items():
        sample = [cell for cell in cells if isinstance(cell, str) and cell]
        objects = [value for value in map(parsed, sample) if value is not None]
        if 2 * len(objects) <= len(sample):
            yield name, sample
        elif all(isinstance(value, dict) for value in objects):
            for path, texts in texts_by_path(objects).items():
                if 2 * len(set(texts)) > len(sample):
                    yield f"{name}.{path}", texts


def _is_text(data: Dataset, feature: int) -> bool:
    """Texts that repeat much are read as categories, but are many or long for those."""
    values = data.categories.get(data.feature_names[feature])
    is_passed_through = data.kinds[feature] == Kind.PASSTHROUGH
    if not values:
        return feature in data.texts or bool(data.on_disk and is_passed_through)
    are_many = len(values) > min(FEW_VALUES, len(data) / 2)
    return is_passed_through or are_many or sum(map(len, values)) > LONGEST_CATEGORY * len(values)


def likely_texts(data: Dataset) -> list[str]:
    """The columns that seem to hold sentences, and not ids, dates or categories."""
    return [
        name
        for name, sample in text_samples(data)
        if 2 * sum(bool(WORDS.search(text)) for text in sample) > len(sample)
    ]
