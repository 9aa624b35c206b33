"""`--target LABEL=N`: raise the labels named, and aim at no other."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from mlbalance.core.arrays import Ints
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import Message, ParameterError, counted, listed, quoted
from mlbalance.core.parameters import Rule, parameter
from mlbalance.data.dataset import Dataset
from mlbalance.data.resampling import Resampling
from mlbalance.resamplers.base import Oversampler
from mlbalance.resamplers.shared.amounts import Shares, capped, spread_over

MOST_NAMED = 8
LARGEST_TARGET = 10**15  # what can be counted. --max-rows is the real limit
TARGETS = Rule(
    "a dict from label to rows, or a list of LABEL=N",
    lambda value: isinstance(value, Mapping | list | tuple),
    metavar="LABEL=N",
    repeatable=True,
)


@dataclass(kw_only=True, eq=False)
class Targeting(Oversampler):
    target: Mapping[Any, int] | Sequence[str] = parameter(
        (), TARGETS, "Raise this label to N rows, and aim at no other. Repeatable."
    )

    def check_params(self) -> None:
        super().check_params()
        self._wanted()

    def _prepare_and_choose(self, data: Dataset) -> Resampling:
        resampling = super()._prepare_and_choose(data)
        return self._with_outcome(resampling) if self.target else resampling

    def _wanted(self) -> dict[str, int]:
        texts = self.target
        if isinstance(texts, Mapping):
            texts = [f"{name}={rows}" for name, rows in texts.items()]
        wanted: dict[str, int] = {}
        for text in map(str, texts):
            name, equals, digits = text.rpartition("=")  # the name may hold "=" too
            rows = int(digits) if equals and re.fullmatch(r"\s*\d{1,99}\s*", digits) else 0
            if not rows:
                template = "{--target} takes LABEL=N, with N a whole number above 0, not {given}"
                raise ParameterError(Message("bad_target", template, given=quoted(text)))
            if wanted.setdefault(name, rows) != rows:
                template = "{--target} names {name} twice; give it one number"
                raise ParameterError(Message("bad_target", template, name=quoted(name)))
        return wanted

    def _targets(self, data: Dataset) -> dict[int, int]:
        """Rarest label first, as its new rows are the likeliest to raise the others."""
        targets = {_label_named(data, name): rows for name, rows in self._wanted().items()}
        return dict(sorted(targets.items(), key=lambda pair: (data.labels.counts[pair[0]], pair)))

    def _target_shares(
        self,
        data: Dataset,
        sources: Callable[[int], Ints],
        alone: bool,
        percentage: float | None,
        rng: np.random.Generator,
    ) -> Shares:
        """New rows have their source's labels, or else the one label `alone`."""
        counts, shares = data.labels.counts.copy(), {}
        for label, target in self._targets(data).items():
            if (amount := min(target, LARGEST_TARGET) - counts[label]) <= 0:
                continue
            if not len(rows := sources(label)):
                raise data.error(_no_sources(data, label))
            shares[label] = rows, (share := spread_over(rows, amount, rng))
            new = LabelMatrix.identity(len(counts))[np.full(len(rows), label)] if alone else None
            new = data.schema.with_ancestors(data.labels[rows] if new is None else new)
            np.add.at(counts, new.label, share[new.row])
        planned = [int(share.sum()) for _, share in shares.values()]
        amounts = capped(planned, percentage, len(data))
        self._check_growth(data, sum(amounts))
        if amounts == planned:
            return shares
        return {
            label: (rows, spread_over(rows, amount, rng))
            for (label, (rows, _)), amount in zip(shares.items(), amounts, strict=True)
            if amount
        }

    def _with_outcome(self, resampling: Resampling) -> Resampling:
        """Say where the targets ended, what rose with them, and if one fell short."""
        data, targets = resampling.data, self._targets(resampling.data)
        before, after = data.labels.counts, resampling.measures.counts

        def entry(label: int) -> dict[str, Any]:
            name = data.label_names[label]
            return {"name": name, "before": int(before[label]), "after": int(after[label])}

        by_rise = np.argsort(before - after, kind="stable")[: np.count_nonzero(after > before)]
        named: list[dict[str, Any]] = [
            entry(label) | {"target": rows} for label, rows in targets.items()
        ]
        others = [entry(label) for label in by_rise.tolist() if label not in targets]
        template = f"Targets: {_changes('labels', named)}. "
        template += f"Rose too: {_changes('others', others)}." if others else "No other label rose."
        fact = Message("targets", template, labels=named, others=others)
        resampling = replace(resampling, facts=(*resampling.facts, fact))
        if not (short := [entry["name"] for entry in named if entry["after"] < entry["target"]]):
            return resampling
        template = "{labels} fell short of the target: {names}; raise {--percentage}"
        labels = counted(len(short), "label")
        warning = Message("target_not_reached", template, labels=labels, names=listed(short))
        return replace(resampling, warnings=(*resampling.warnings, warning))


def _label_named(data: Dataset, name: str) -> int:
    for spelling in name, name.strip():
        if spelling in data.label_names:
            return data.label_names.index(spelling)
    folded = {known.casefold(): known for known in data.label_names}
    nearest = folded[get_close_matches(name.casefold(), folded, 1, cutoff=0)[0]]
    raise ParameterError(
        f"{data.origin or 'Y'} has no label {quoted(name)}; the nearest is {quoted(nearest)}"
    )


def _no_sources(data: Dataset, label: int) -> Message:
    if len(data.rows_with(label)):
        template = "no row has {name} alone, so PG cannot raise it; use {--strategy:UG} or OG"
    else:
        template = "{name} has no row to start from; only more data can raise it"
    return Message("no_target_rows", template, name=quoted(data.label_names[label]))


def _changes(key: str, entries: list[dict[str, Any]]) -> str:
    """A template that words the first of the entries, which the message holds under that key."""
    template = "'{E[name]}' from {E[before]:,} to {E[after]:,}"
    shown = [
        template.replace("E", f"{key}[{index}]") for index in range(min(len(entries), MOST_NAMED))
    ]
    rest = len(entries) - len(shown)
    return ", ".join(shown) + (f" and {rest:,} more" if rest else "")
