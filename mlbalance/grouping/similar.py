"""Pairs of rows whose features have at least some cosine, found with the one neighbour search."""

import unicodedata
from collections.abc import Sequence

import numpy as np
import scipy

from mlbalance.core.arrays import NO_ROW, Floats, Ints, Matrix, side_by_side, stack_rows
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.schema import Kind
from mlbalance.data.alignment import features_like
from mlbalance.data.dataset import Dataset
from mlbalance.data.text import texts_of, with_corpus
from mlbalance.grouping.hashes import plain_text
from mlbalance.grouping.partitions import connected, first_rows
from mlbalance.neighbors import Metric, Search
from mlbalance.neighbors.coordinates import as_numbers, scaled_and_one_hot
from mlbalance.neighbors.space import Space

NEIGHBORS = 4, 16, 64  # each for the rows whose neighbours so far are all close
ROUNDING = 1e-6


def similar_pairs(sets: Sequence[Dataset], text: list[str], rows: Ints, least: float) -> Ints:
    """Pairs of row numbers, which run on from one set to the next. Only `rows` are compared.

    There are enough pairs to connect each group, but not all.
    """
    data = _joined(sets, text).take(rows)
    data = as_numbers(data, _directions(data))
    metric = Metric(data, "none")
    search, space = Search(metric, data.X), Space(metric, data.X)
    among = asking = np.flatnonzero(_lengths(data.X) > 0)

    def close_pairs(k: int, queries: Ints, others: Ints) -> tuple[Ints, Ints]:
        """With them come the queries whose neighbours are all close, and so may have more."""
        near = search.nearest(k, queries, others)
        query, place = np.nonzero(near != NO_ROW)
        pairs = np.array([queries[query], near[query, place]])
        # For vectors of length 1, the squared distance is 2 - 2 cosine.
        is_close = space.squared(*pairs) <= 2 * (1 - least) + ROUNDING
        return pairs[:, is_close], queries[query[is_close & (place == k - 1)]]

    groups = np.arange(len(data))
    for k in NEIGHBORS:
        pairs, asking = close_pairs(k, asking, among)
        groups = connected(groups, pairs)
    # These rows lie in crowds, whose pairs are too many to list. A close pair that is still
    # missing has both its rows among them, and one such pair is enough to join two groups.
    crowd_of = groups[asking]
    for crowd in np.unique(crowd_of)[:-1]:
        pairs, _ = close_pairs(1, asking[crowd_of > crowd], asking[crowd_of == crowd])
        groups = connected(groups, pairs)
    return rows.take(np.array([np.arange(len(data)), first_rows(groups)[groups]]))


def _joined(sets: Sequence[Dataset], text: list[str]) -> Dataset:
    first, *others = sets
    X = stack_rows([first.X, *(features_like(first, other) for other in others)])
    data = Dataset.of(X, LabelMatrix.empty((X.shape[0], 1)), first.schema, origin=first.origin)
    if not text:
        return data
    texts = [_words_of(cell) for part in sets for cell in texts_of(part, text)]
    return with_corpus(data, text, np.array(texts, object))


def _words_of(text: str) -> str:
    """Without punctuation. One added mark would change several rare n-grams of a short text."""
    text = plain_text(text)
    marks = {ord(mark): " " for mark in set(text) if unicodedata.category(mark).startswith("P")}
    return text.translate(marks).strip() or text


def _directions(data: Dataset) -> Matrix:
    """Rows of length 1. With a text and other features, the cosine is the mean of their two."""
    parts = []
    if (data.kinds != Kind.PASSTHROUGH).any():
        metric = Metric(data, "none")
        parts.append(_of_length_one(scaled_and_one_hot(metric, metric.points(data.X), len(data))))
    if data.schema.corpus is not None:
        parts.append(data.schema.corpus.vectorizer(data.X)(data.X))
    return _of_length_one(side_by_side(parts))


def _of_length_one(X: Matrix) -> Matrix:
    lengths = _lengths(X)
    return scipy.sparse.diags_array(1 / np.where(lengths > 0, lengths, 1)) @ X


def _lengths(X: Matrix) -> Floats:
    return np.asarray(np.sqrt((X * X).sum(axis=1)), float)
