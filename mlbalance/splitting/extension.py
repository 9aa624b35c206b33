"""`--extend`: the rows whose part is settled by an earlier split, and so must not move."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from mlbalance.core.arrays import NO_ROW, Ints
from mlbalance.core.messages import Message, counted, located, quoted
from mlbalance.core.roles import Roles
from mlbalance.data.dataset import Dataset
from mlbalance.grouping.duplicates import Duplicates
from mlbalance.grouping.identity import ids_of
from mlbalance.grouping.ids import NO_GROUP, column_codes
from mlbalance.grouping.matching import Matcher, RowKeys
from mlbalance.grouping.partitions import (
    in_earlier_part,
    joined,
    numbered,
    repeated_rows,
    with_lone_rows,
)
from mlbalance.grouping.together import Grouping
from mlbalance.splitting.parts import Parts
from mlbalance.splitting.tallies import FREE

HELD_OUT = "train", "validation", "test"
FEWEST_KNOWN = 0.1  # of the earlier rows or of the present ones, whichever are fewer


class EarlierPart(NamedTuple):
    keys: RowKeys
    former: list[Dataset]  # its rows that have changed or gone. A model has seen them all the same.
    roles: Roles
    share: float = 0.0  # that it was meant to have, if its record says

    @classmethod
    def of(cls, part: Dataset, matcher: Matcher, share: float = 0.0) -> "EarlierPart":
        part.check_original("so it is not as split wrote it; give the parts themselves")
        keys = matcher.keys_of(part)
        rows = matcher.changed_or_gone(keys)
        batches = part.with_whole_file_types().batches(rows=rows) if len(rows) else ()
        return cls(keys, [batch for batch in batches if len(batch)], part.schema.roles, share)


@dataclass(frozen=True, eq=False)
class Earlier:
    """An earlier split, in the rows of the present data."""

    sizes: dict[str, int]  # that its parts had
    of_row: Ints  # the place of each row's part among those, or FREE for a new row
    parts: Sequence[EarlierPart] = ()
    matched: Dataset | None = None  # the present rows, as the parts would hold them

    @classmethod
    def of(cls, parts: Mapping[str, EarlierPart], matcher: Matcher) -> "Earlier":
        sizes = {name: len(part.keys.cells) for name, part in parts.items()}
        rows = matcher.earlier_rows([part.keys for part in parts.values()])
        part_of = np.repeat(np.arange(len(sizes)), list(sizes.values()))
        of_row = np.where(rows == NO_ROW, FREE, part_of[rows])
        return cls(sizes, of_row, list(parts.values()), matcher.data)

    @property
    def counts(self) -> dict[str, int]:
        kept = int(np.count_nonzero(self.of_row != FREE))
        gone = sum(self.sizes.values()) - kept
        return {"kept": kept, "added": len(self.of_row) - kept, "gone": gone}

    def share_of(self, name: str) -> float | None:
        """The one that was asked for, as rounding and groups would else add up night by night."""
        if name not in self.sizes:
            return None
        recorded = self.parts[list(self.sizes).index(name)].share if self.parts else 0
        return recorded or self.sizes[name] / sum(self.sizes.values())

    def check_known(self, data: Dataset, origin: str) -> None:
        kept, earlier = self.counts["kept"], sum(self.sizes.values())
        if kept < FEWEST_KNOWN * min(earlier, len(data)):
            template = (
                "only {kept:,} of the {rows} in {origin} are known again, so this is probably "
                "another data set; split it without {--extend}. Or if a column changes in every "
                "row, as a time of export does, leave it out with {--ignore}"
            )
            values = {"kept": kept, "rows": counted(earlier, "row"), "origin": origin}
            raise data.error(Message("other_rows", template, **values))


class EarlierSplit(NamedTuple):
    repeats: list[Earlier]
    folds: Mapping[tuple[int, int], Earlier] = {}  # by repeat and fold, with a validation part
    format: str | None = None  # of its files


class Bonds(NamedTuple):
    """The present rows, numbered by each way in which they belong together."""

    grouping: Grouping
    codes: Ints | None  # of their groups
    duplicates: Duplicates | None
    text: Sequence[str] = ()
    ignore: Sequence[str] = ()


class Settled(NamedTuple):
    fixed: Ints  # as `stratify` takes it
    groups: Ints
    warnings: list[Message]


def extended(
    data: Dataset,
    sizes: Mapping[str, int],
    rng: np.random.Generator,
    earlier: Earlier,
    bonds: Bonds,
    by: str,
    cover: bool,
) -> Parts:
    fixed, groups, warnings = settled(data, earlier, list(sizes), bonds)
    has_groups = bonds.codes is not None or repeated_rows(groups)
    parts = Parts.of(data, sizes, rng, groups if has_groups else None, by, cover, fixed)
    return replace(parts, inherited=warnings)


def settled(data: Dataset, earlier: Earlier, names: Sequence[str], bonds: Bonds) -> Settled:
    """An earlier row stays, and a new one joins the earlier rows that it belongs with.

    `names` are the parts that there will be. Duplicates that lay in two parts already tie nothing.
    """
    place = np.array([*map(names.index, earlier.sizes), FREE])
    known, count = place[earlier.of_row], len(data)
    present = [*bonds.grouping.links(bonds.duplicates)]
    if bonds.codes is not None:
        _refuse_parted_groups(data, bonds.codes, known, names)
        present.append(bonds.codes)
    former = [(batch, place[n]) for n, part in enumerate(earlier.parts) for batch in part.former]
    all_known = np.concatenate([known, *(np.full(len(batch), part) for batch, part in former)])
    links = list(present)
    if former and earlier.matched and (known == FREE).any():
        links += _links_with([earlier.matched, *(batch for batch, _ in former)], bonds)

    whole, anchors, likeliest = [np.arange(count)], [known], known
    for link in links:
        first, last = (ends[:count] for ends in _parts_spanned(link, all_known[: len(link)]))
        whole.append(with_lone_rows(numbered(link[:count]), first < last))
        anchors.append(np.where(first < last, FREE, last))
        likeliest = np.where(likeliest == FREE, first, likeliest)
    groups = reduce(joined, whole)
    first, last = _parts_spanned(np.tile(groups, len(anchors)), np.concatenate(anchors))
    first, last = first[:count], last[:count]
    _refuse_ties(data, np.array(anchors), first, last, names)
    fixed = np.where(last == FREE, _parts_spanned(groups, likeliest)[0], last)
    return Settled(fixed, groups, list(_of_parted_duplicates(data, known, present)))


def _links_with(sets: list[Dataset], bonds: Bonds) -> Iterator[Ints]:
    """Of the present rows and of former ones, as far as these have the columns."""
    grouping, first = bonds.grouping, sets[0]
    if grouping.group is not None and all(data.has_feature(grouping.group) for data in sets):
        codes = column_codes(sets, grouping.group, grouping.group_pattern)
        yield with_lone_rows(codes, codes == NO_GROUP)
    else:
        grouping = Grouping(group_duplicates=grouping.group_duplicates)
    if grouping.group_duplicates:
        shared = set(first.feature_names).intersection(*(data.feature_names for data in sets))
        ignore = [*filter(first.has_feature, bonds.ignore)]
        if not first.schema.numbered_features:
            ignore += [name for name in first.feature_names if name not in shared]
        text = [name for name in bonds.text if name in shared]
        yield from grouping.duplicates(sets, text, ignore).links


def _parts_spanned(link: Ints, part: Ints) -> tuple[Ints, Ints]:
    """For each row, the first and the last part among the rows of its number. FREE if none."""
    first, last = np.full(link.max() + 1, part.max() + 1), np.full(link.max() + 1, FREE)
    np.minimum.at(first, link[part != FREE], part[part != FREE])
    np.maximum.at(last, link, part)
    return np.minimum(first, last)[link], last[link]


def _refuse_parted_groups(data: Dataset, codes: Ints, known: Ints, names: Sequence[str]) -> None:
    first, last = _parts_spanned(codes, known)
    for row in np.flatnonzero((first < last) & (known != FREE))[:1].tolist():
        template = (
            "this row's group has earlier rows in both {one} and {other}, so those parts leak; "
            "split anew without {--extend}, or keep them as they are with {--no-group}"
        )
        parts = {"one": names[first[row]], "other": names[last[row]]}
        raise data.error(Message("group_in_two_parts", template, **parts), row)


def _refuse_ties(
    data: Dataset, anchors: Ints, first: Ints, last: Ints, names: Sequence[str]
) -> None:
    """`anchors` begins with the earlier parts. A row that is itself the tie is named first."""
    if not (is_tied := (first < last) & (anchors[0] == FREE)).any():
        return
    is_the_tie = ((anchors != FREE) & (anchors != anchors.max(axis=0))).any(axis=0)
    row = int(np.argmax(is_tied.astype(int) + (is_tied & is_the_tie)))
    ids = ids_of(data)
    template = (
        "this new row{id} belongs with earlier rows in both {one} and {other}, by its group or as "
        "a duplicate, and would tie those parts together; remove or correct it, or add "
        "{--no-group-duplicates}"
    )
    id = f" (id {quoted(ids[row])})" if ids is not None and ids[row] else ""
    message = Message("parts_tied", template, id=id, one=names[first[row]], other=names[last[row]])
    raise data.error(message, row)


def _of_parted_duplicates(data: Dataset, known: Ints, links: list[Ints]) -> Iterator[Message]:
    rows = np.flatnonzero(known != FREE)
    if count := np.count_nonzero(np.any([in_earlier_part(n[rows], known[rows]) for n in links], 0)):
        template = (
            "the earlier parts leak, with {rows} whose duplicate is in another part; they stay "
            "where they are, so remove them, or split anew without {--extend}"
        )
        yield located(
            data.origin, Message("earlier_leak", template, rows=counted(int(count), "row"))
        )
