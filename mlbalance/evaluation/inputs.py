"""Makes a data set ready to be evaluated: its usable rows and features, and its test rows."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import scipy

from mlbalance.columns.text import likely_texts, texts_of, with_corpus
from mlbalance.core.arrays import Bools, Floats, Ints, Matrix, stack_rows, to_dense
from mlbalance.core.dataset import Dataset
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import Message, counted, listed, located, quoted, warn
from mlbalance.core.schema import Kind
from mlbalance.neighbors import Metric
from mlbalance.splitting.groups import group_codes
from mlbalance.splitting.stratify import equal_sizes, stratify

if TYPE_CHECKING:
    from mlbalance.columns.column import Column


@dataclass(frozen=True, eq=False)
class Rows:
    """All rows of a set, those of its test file included."""

    data: Dataset
    groups: Ints | None
    tests: list[Ints]  # the rows that each fold holds out
    minority: Bools  # of the labels, as `stats` marks them


def held_out_rows(
    labels: LabelMatrix, folds: int, repeats: int, seed: int, groups: Ints | None = None
) -> Iterator[Ints]:
    """The test rows of each fold. The first repeat's are those of `split --folds`."""
    rng = np.random.default_rng(seed)
    for _ in range(repeats):
        part = stratify(labels, equal_sizes(len(labels), folds), rng, groups)
        yield from (np.flatnonzero(part == fold) for fold in range(folds))


class Columns(NamedTuple):
    """Those with a part other than that of a plain feature."""

    ignore: Sequence[str]
    group: str | None
    text: list[str]


def in_folds(data: Dataset, columns: Columns, folds: int, repeats: int, seed: int) -> Rows:
    data, groups = _usable(data, columns)
    data = with_corpus(data, columns.text)
    units, noun = (len(data), "row") if groups is None else (int(groups.max()) + 1, "group")
    if units < folds:
        raise data.error(f"{counted(units, noun)} cannot fill {folds} folds; ask for fewer")
    tests = list(held_out_rows(data.labels, folds, repeats, seed, groups))
    return Rows(data.with_parts(texts={}), groups, tests, data.measures.minority)


def with_test_set(train: Dataset, test: Dataset, columns: Columns) -> Rows:
    (train, groups), (test, test_groups) = (_usable(data, columns) for data in (train, test))
    if groups is not None and test_groups is not None:
        groups = np.append(groups, groups.max() + 1 + test_groups)
    both = Dataset.of(
        stack_rows([train.X, features_like(train, test)]),
        LabelMatrix.stack([train.labels, _labels_like(train, test)]),
        train.schema,
        origin=train.origin,
    )
    if columns.text:
        texts = np.append(texts_of(train, columns.text), texts_of(test, columns.text))
        both = with_corpus(both, columns.text, texts)
    return Rows(both, groups, [np.arange(len(train), len(both))], train.measures.minority)


def features_like(train: Dataset, test: Dataset) -> Matrix:
    """The test set's features in the training set's columns, with its codes of nominal values."""
    place = {name: feature for feature, name in enumerate(test.feature_names)}
    if train.schema.numbered_features and test.schema.numbered_features:
        order = [place.get(name, len(place)) for name in train.feature_names]
        return _rearranged(test.X, [np.zeros(len(test))], order)
    used = np.flatnonzero(train.kinds != Kind.PASSTHROUGH).tolist()
    order = [place.get(name, 0) for name in train.feature_names]
    if test.feature_names == train.feature_names:
        order = list(range(len(order)))  # names may repeat
    elif lacking := [
        name for feature in used if (name := train.feature_names[feature]) not in place
    ]:
        raise test.error(
            f"the test rows lack {counted(len(lacking), 'feature')} of the training rows: "
            f"{listed(lacking)}; give parts of the same data set"
        )
    elif extra := sorted(set(_compared(test)) - set(train.feature_names)):
        raise test.error(
            f"the training rows lack {counted(len(extra), 'feature')} of the test rows: "
            f"{listed(extra)}; give parts of the same data set"
        )
    recoded = []
    originals = cache(lambda: {column.name: column for column in test.originals()})
    for feature in used:
        name = train.feature_names[feature]
        if train.categories.get(name) != test.categories.get(name) or order[feature] in test.texts:
            recoded.append(_recoded(train, test, name, originals().get(name)))
            order[feature] = len(test.kinds) + len(recoded) - 1
    return _rearranged(test.X, recoded, order)


def _rearranged(X: Matrix, more: list[Floats], order: list[int]) -> Matrix:
    """The columns of X, and then more, in another order."""
    if isinstance(X, np.ndarray):
        return np.column_stack([X, *more])[:, order]
    columns = [scipy.sparse.csr_array(column[:, None]) for column in more]
    return scipy.sparse.hstack([X, *columns], format="csr")[:, order].sorted_indices()


def _compared(data: Dataset) -> list[str]:
    return [
        data.feature_names[feature] for feature in np.flatnonzero(data.kinds != Kind.PASSTHROUGH)
    ]


def _recoded(train: Dataset, test: Dataset, name: str, original: "Column | None") -> Matrix:
    """A column as the training set's type. A category that it lacks gets a code of its own."""
    feature, is_nominal = test.column_of(name), name in train.categories
    values, own = to_dense(test.X[:, [feature]]).ravel(), test.categories.get(name)
    texts = test.texts[feature].tolist() if feature in test.texts else None
    if original is not None and not (is_nominal and own):
        from mlbalance.columns.inference import NotANumber, infer_type

        with suppress(NotANumber):
            declared = Kind.NOMINAL if is_nominal else Kind.NUMERIC
            column, found = infer_type(replace(original, declared=declared))
            assert found is not None
            values, own, texts = found[:, 0], column.categories, None
            if not is_nominal:
                return values
    if texts is None:
        texts = [None if np.isnan(v) else own[int(v)] if own else v for v in values.tolist()]
    if not is_nominal and any(texts):
        raise test.error(
            f"{quoted(name)} is a number in the training rows, but not in the test rows; "
            "correct it, or leave it out"
        )
    code_of = _codes(train.categories.get(name, ()), texts)
    return np.array([np.nan if text is None else code_of[text] for text in texts])


def _codes(categories: Sequence[str], values: list[Any]) -> dict[Any, int]:
    """A value that is no category as it stands may be one in another format's notation."""
    known: dict[Any, int] = {}
    for code, category in enumerate(categories):
        with suppress(ValueError):  # an array has numbers for its categories
            known.setdefault(float(category), code)
        known.setdefault(_in_one_notation(category), code)
    known |= {category: code for code, category in enumerate(categories)}
    unseen = count(len(categories))
    for value in dict.fromkeys(values):
        if value not in known:
            key = _in_one_notation(value) if isinstance(value, str) else value
            known[value] = known[key] if key in known else next(unseen)
    return known


def _in_one_notation(category: str) -> str:
    """Formats differ in spaces and in a boolean's case, and pandas writes 1.0 beside a gap."""
    text = re.sub(r"^(-?\d+)\.0$", r"\1", category.strip())
    return text.lower() if text.lower() in ("true", "false") else text


def _labels_like(train: Dataset, test: Dataset) -> LabelMatrix:
    if test.label_names == train.label_names:
        return test.labels
    place = {name: index for index, name in enumerate(train.label_names)}
    label = np.array([place.get(name, -1) for name in test.label_names])[test.labels.label]
    known = label >= 0
    # Files that list each row's tags know only the labels that they hold.
    if different := sorted(set(test.label_names) ^ set(train.label_names)):
        if 2 * known.sum() <= len(known):
            raise test.error(
                f"the test rows' labels are not those of the training rows: {listed(different)} "
                "are in only one of them; give parts of the same data set"
            )
        template = "only the training set's labels are scored; just one of the sets has {names}"
        _warn(test, Message("labels_differ", template, names=listed(different)))
    return LabelMatrix.from_pairs(test.labels.row[known], label[known], (len(test), len(place)))


def _usable(data: Dataset, columns: Columns) -> tuple[Dataset, Ints | None]:
    ignore, group, text = columns
    if unusable := len(data) - len(data.complete):
        if unusable == len(data):
            raise data.error("every row has a missing label, so none can be scored")
        template = "left out {rows} with missing labels, which cannot be scored"
        _warn(data, Message("rows_not_scored", template, rows=counted(unusable, "row")))
        data = data.take(data.complete)
    groups = None if group is None else group_codes(data, group)
    unused = [*text, *(name for name in ignore if data.has_feature(name))]
    data = data.treating(unused if group is None else [*unused, group], Kind.PASSTHROUGH)
    if (data.kinds != Kind.PASSTHROUGH).any():
        Metric(data, "none")  # refuses, before any long work, values that no classifier can use
    elif not text:
        template, texts = (
            "there is no numeric or nominal feature to learn from; ",
            likely_texts(data),
        )
        template += (
            "to use the text, add {--text} {name}" if texts else "add some, or give {--text}"
        )
        raise data.error(Message("no_features", template, name=quoted("".join(texts[:1]))))
    return data, groups


def _warn(data: Dataset, message: Message) -> None:
    warn([located(data.origin, message)], depth=0)
