"""What a data set's columns are, whatever file or frame they came from."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from itertools import zip_longest
from typing import Any

import numpy as np

from mlbalance.core.arrays import Ints
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.roles import NO_ROLES, Roles

NO_PARENT = -1
# How a label column may say that a row lacks the label, and that it has it.
LABEL_SPELLINGS = [("0", "1"), ("0.0", "1.0"), ("false", "true"), ("no", "yes")]
# How R, pandas, Weka, Excel and databases write a missing value.
MISSING = ("", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n")
NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$"
MOSTLY = 0.8  # the share of numbers at which a column's other cells are slips


def tag_order(tags: Collection[str]) -> list[str]:
    """The order of the labels that tags stand for: by number if all are whole, else by text."""
    numbered = all(re.fullmatch(r"-?[0-9]{1,100}", tag) for tag in tags)
    return sorted(tags, key=lambda tag: (int(tag) if numbered else 0, tag))


def in_one_spelling(tags: Sequence[str]) -> list[str]:
    """Unicode has é as one character and as two. A tag that occurs both ways gets the first."""
    composed = [unicodedata.normalize("NFC", tag) for tag in tags]
    spellings = Counter(name for name, _ in set(zip(composed, tags, strict=True)))
    return [name if spellings[name] > 1 else tag for name, tag in zip(composed, tags, strict=True)]


def class_count(tags: Collection[str]) -> int | None:
    """If the tags look like class ids, which count from 0, how many there would be with no gap."""
    if not tags or not all(re.fullmatch("0|[1-9][0-9]{0,8}", tag) for tag in tags):
        return None
    count = max(map(int, tags)) + 1
    return count if "0" in tags or count <= 2 * len(tags) + 1 else None


def in_one_notation(category: str) -> str:
    """Formats differ in spaces and in a boolean's case, and pandas writes 1.0 beside a gap."""
    text = category.strip()
    if text.endswith(".0") and text[:-2].removeprefix("-").isdecimal():
        return text[:-2]
    return text.lower() if len(text) <= 5 and text.lower() in ("true", "false") else text


class Kind(IntEnum):
    """How a feature is compared, and how a new row gets its value."""

    NUMERIC = 0
    INTEGER = 1
    NOMINAL = 2
    PASSTHROUGH = 3  # text, a date or an ignored feature: copied from the source, never compared


@dataclass(frozen=True, eq=False)
class Schema:
    feature_names: list[str]
    kinds: Ints
    label_names: list[str] = field(default_factory=list)
    parents: Ints = field(default_factory=lambda: np.empty(0, int))  # of the labels, in a hierarchy
    # By a nominal feature's name, the text of each of its codes.
    categories: Mapping[str, Sequence[str]] = field(default_factory=dict)
    integer_names: bool = False  # as a DataFrame may have: a number could then be a name
    embeddings: tuple[tuple[str, range], ...] = ()  # each one's name, and its features
    # Where labels are class ids, which a model takes as positions: how many positions there are.
    class_count: int | None = None
    # As in LIBSVM, where a file has features only up to the last that is not zero.
    numbered_features: bool = False
    feature_numbering: str = ""  # if we numbered them: equal where the numbers mean the same
    titles: tuple[str, ...] = ()  # where labels are class ids, the names that the file gives them
    has_tags: bool = False  # if so, the labels are only those that some row has
    unknown_text: str = "?"  # how the file most often writes an unknown label
    weight_column: str | None = None  # the feature that is the rows' weights
    # By name, the columns that may be features but cannot be compared, each with its error.
    unclear: tuple[tuple[str, str], ...] = ()
    tag_holders: tuple[str, ...] = ()  # the features within which a path leads to the tags
    unmerged: str = ""  # the error for a table that has a line for each tag
    oversampled: bool = False  # whether we added rows, here or to what it was made from
    roles: Roles = NO_ROLES
    corpus: Any = None  # a `data.text.Corpus`, where rows are compared by their text

    def treating(self, features: Iterable[int], kind: Kind) -> "Schema":
        """With some features as another kind. Passing an unclear column through settles it."""
        if not (features := list(features)):
            return self
        kinds = self.kinds.copy()
        kinds[features] = kind
        settled = {self.feature_names[feature] for feature in features if kind == Kind.PASSTHROUGH}
        unclear = tuple(pair for pair in self.unclear if pair[0] not in settled)
        return replace(self, kinds=kinds, unclear=unclear)

    def with_labels(self, names: list[str], **more: Any) -> "Schema":
        """They have no hierarchy, unless `more` gives their parents."""
        more.setdefault("parents", np.full(len(names), NO_PARENT))
        return replace(self, label_names=names, **more)

    @property
    def is_hierarchical(self) -> bool:
        return bool((self.parents != NO_PARENT).any())

    @property
    def shown_names(self) -> list[str]:
        """For tables and plots. Flags and the JSON's `name` keep to the class id."""
        pairs = zip_longest(self.label_names, self.titles)
        return [f"{name} {title}" if title else name for name, title in pairs]

    @property
    def parent_names(self) -> dict[str, str | None]:
        """Every label, with its parent if it has one."""
        names = self.label_names
        return {
            name: None if parent == NO_PARENT else names[parent]
            for name, parent in zip(names, self.parents.tolist(), strict=True)
        }

    @property
    def declared_parents(self) -> dict[str, str]:
        """Only the labels that have a parent."""
        return {name: parent for name, parent in self.parent_names.items() if parent}

    def with_ancestors(self, labelsets: LabelMatrix) -> LabelMatrix:
        """The labelsets with every label's ancestors added, as Mulan demands of a hierarchy."""
        return with_ancestors(labelsets, self.parents)


def with_ancestors(labelsets: LabelMatrix, parents: Ints) -> LabelMatrix:
    if (parents == NO_PARENT).all():
        return labelsets
    rows, labels = [labelsets.row], [labelsets.label]
    while (below := parents[labels[-1]] != NO_PARENT).any():
        rows.append(rows[-1][below])
        labels.append(parents[labels[-1][below]])
    return LabelMatrix.from_pairs(np.concatenate(rows), np.concatenate(labels), labelsets.shape)


def renumbered_parents(parents: Ints, new: Ints, width: int) -> Ints:
    """The same hierarchy, with each label in its `new` place among `width` labels."""
    moved = np.full(width, NO_PARENT)
    moved[new] = np.where(parents == NO_PARENT, NO_PARENT, new[parents])
    return moved


def parent_places(names: Sequence[str], parents: Mapping[str, str]) -> Ints:
    """For each of these labels, the place of its nearest ancestor among them."""
    place, found = {name: label for label, name in enumerate(names)}, []
    for name in names:
        parent = parents.get(name)
        while parent is not None and parent not in place:
            parent = parents.get(parent)
        found.append(NO_PARENT if parent is None else place[parent])
    return np.array(found, int)
