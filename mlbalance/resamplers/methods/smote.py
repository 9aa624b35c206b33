"""SMOTE-OG, PG and UG: Giraldo-Forero et al., CIARP 2013."""

import math
from dataclasses import dataclass, replace

import numpy as np

from mlbalance.core.arrays import Ints
from mlbalance.core.labels import LabelMatrix
from mlbalance.core.messages import Message, ParameterError, counted, listed
from mlbalance.core.parameters import PERCENT_MORE, POSITIVE, as_typed, one_of, parameter
from mlbalance.data.dataset import Dataset
from mlbalance.data.resampling import Resampling
from mlbalance.data.synthesis import Interpolator
from mlbalance.resamplers.base import UsesNeighbors, documented, neighbor_count
from mlbalance.resamplers.shared.amounts import (
    Shares,
    budget,
    capped,
    pair_up,
    spread,
    spread_over,
    total_repeats,
)
from mlbalance.resamplers.shared.even_plan import even_plan
from mlbalance.resamplers.shared.targets import Targeting


@documented
@dataclass(kw_only=True, eq=False)
class SMOTE(UsesNeighbors, Targeting):
    """Add synthetic rows for the rarer labels (SMOTE-UG, OG, PG).

    Each new row lies between a row with the label and one of its nearest neighbours. UG gives it
    the source's whole labelset, OG gives it the one label alone, and PG does as OG but starts
    only from rows that have no other label.

    Examples
    --------
    >>> import mlbalance
    >>> X = [[0.0], [0.1], [0.2], [0.3], [0.9], [1.0]]
    >>> Y = [["sea"]] * 4 + [["sun"]] * 2
    >>> X, Y = mlbalance.SMOTE(strategy="UG").fit_resample(X, Y)
    >>> X[6:], Y[6:]
    ([[0.904727], [0.905725]], [['sun'], ['sun']])
    """

    _example = "--strategy UG --percentage 100"

    strategy: str = parameter("UG", one_of("UG", "OG", "PG"), "Which rows and labels to use.")
    k_neighbors: int = neighbor_count(5)
    ratio: float = parameter(1.0, POSITIVE, "Raise each label to this share of the largest.")
    percentage: float | None = parameter(
        None, PERCENT_MORE, "Add at most P% of the input's rows (default: no cap; even plan: 100)."
    )
    gap: str = parameter(
        "feature", one_of("feature", "row"), "Draw the step to the partner per feature or per row."
    )
    plan: str = parameter(
        "paper", one_of("paper", "even"), "How many rows: as in the paper, or for the least MeanIR."
    )

    def check_params(self) -> None:
        super().check_params()
        if self.plan == "even" and (self.strategy != "UG" or self.ratio != 1):
            template = (
                "{--plan:even} works only with {--strategy:UG}, "
                "and takes {--percentage}, not {--ratio}"
            )
            raise ParameterError(Message("plan_conflict", template))
        if self.target and (self.plan == "even" or self.ratio != 1):
            template = "{--target} sets the counts itself, so leave out {--ratio} and {--plan:even}"
            raise ParameterError(Message("plan_conflict", template))

    def _choose(self, data: Dataset) -> Resampling:
        rng = self._generator()
        if self.plan == "even":
            return self._within_labelsets(data, self._even_repeats(data, rng), rng)
        sources = self._sources(data)
        single_label = self.strategy != "UG"
        warnings: tuple[Message, ...] = ()
        if self.target:
            shares = self._target_shares(
                data, sources.__getitem__, single_label, self.percentage, rng
            )
        else:
            amounts, warnings = self._amounts(data, sources)
            shares = {
                label: (rows, spread_over(rows, amounts[label], rng))
                for label, rows in enumerate(sources)
                if amounts[label]
            }
        if single_label and shares:
            return replace(self._single_labels(data, shares, rng), warnings=warnings)
        repeats = total_repeats(shares, len(data))
        return replace(self._within_labelsets(data, repeats, rng), warnings=warnings)

    def _sources(self, data: Dataset) -> list[Ints]:
        sources = [data.rows_with(label) for label in range(len(data.label_names))]
        if self.strategy != "PG":
            return sources
        # Under a hierarchy, a label's ancestors do not make a row impure.
        lineage = data.schema.with_ancestors(LabelMatrix.identity(len(sources)))
        for label, rows in enumerate(sources):
            of_rows = data.labels[rows]
            others = of_rows.keeping(~np.isin(of_rows.label, lineage.labels_of(label)))
            sources[label] = rows[others.sizes == 0]
        return sources

    def _amounts(self, data: Dataset, sources: list[Ints]) -> tuple[list[int], tuple[Message, ...]]:
        """How many rows to make for each label, and a warning if some must be skipped."""
        counts = data.measures.counts.tolist()
        target = math.ceil(as_typed(self.ratio) * max(counts))
        amounts = [
            max(0, target - count) if len(rows) else 0
            for count, rows in zip(counts, sources, strict=True)
        ]
        skipped = [
            index for index, count in enumerate(counts) if count < target and not amounts[index]
        ]
        names = listed([data.label_names[label] for label in skipped])
        pure = self.strategy == "PG" and any(counts[label] for label in skipped)
        if pure and not any(amounts):
            template = (
                "PG can raise no label, as no row has only one of {names}; "
                "use {--strategy:UG} or OG"
            )
            raise data.error(Message("no_pure_rows", template, names=names))
        amounts = capped(amounts, self.percentage, len(data))
        self._check_growth(data, sum(amounts))
        template = "{strategy} skipped {labels} with " + (
            "no row that has it alone: {names}; {--strategy:UG} needs no such rows"
            if pure
            else "no row to start from: {names}; only more data can raise those"
        )
        values = {"strategy": self.strategy, "labels": counted(len(skipped), "label")}
        warning = Message("labels_skipped", template, names=names, **values)
        return amounts, (warning,) if skipped else ()

    def _even_repeats(self, data: Dataset, rng: np.random.Generator) -> Ints:
        allowed = budget(100 if self.percentage is None else self.percentage, len(data))
        usable, group = np.unique(data.labelsets.of_row[data.complete], return_inverse=True)
        table = data.schema.with_ancestors(data.labelsets.table[usable])
        amounts = even_plan(table, data.measures.counts, min(allowed, 10**15))
        self._check_growth(data, int(amounts.sum()))
        repeats = np.zeros(len(data), np.int64)
        repeats[data.complete] = spread(group, amounts, rng)
        return repeats

    def _within_labelsets(
        self, data: Dataset, repeats: Ints, rng: np.random.Generator
    ) -> Resampling:
        rows = np.flatnonzero(repeats)
        labelset = data.labelsets.of_row.astype(np.int32)
        near = self._search(data).nearest_in_group(self.k_neighbors, rows, data.complete, labelset)
        source, partner = pair_up(rows, repeats[rows], near, rng)
        inherited = np.repeat(labelset[rows], repeats[rows])
        interpolator = Interpolator(data, rng, self.gap)
        return Resampling(
            data,
            np.arange(len(data)),
            source,
            partner,
            labelset=inherited,
            interpolator=interpolator,
        )

    def _single_labels(self, data: Dataset, shares: Shares, rng: np.random.Generator) -> Resampling:
        searches = [(rows[share > 0], rows) for rows, share in shares.values()]
        found = self._search(data).nearest_each(self.k_neighbors, searches)
        amounts = [int(share.sum()) for _, share in shares.values()]
        label = np.repeat(np.array(list(shares), np.int32), amounts)
        source, partner = np.empty_like(label), np.empty_like(label)
        start = 0
        for (rows, share), near in zip(shares.values(), found, strict=True):
            part = slice(start, start := start + int(share.sum()))
            source[part], partner[part] = pair_up(rows[share > 0], share[share > 0], near, rng)
        identity = LabelMatrix.identity(data.labels.width)
        interpolator = Interpolator(data, rng, self.gap)
        return Resampling(
            data,
            np.arange(len(data)),
            source,
            partner,
            labelset=label,
            labelsets=identity,
            interpolator=interpolator,
        )
