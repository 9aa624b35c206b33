"""Each fold's training rows under each method, as `evaluate` makes them, for another tool."""

from collections import defaultdict
from collections.abc import Iterator

from mlbalance.core.arrays import Ints
from mlbalance.core.messages import DataError, Message, located
from mlbalance.core.schema import Kind
from mlbalance.data.dataset import Dataset
from mlbalance.data.resampling import Resampling
from mlbalance.data.text import columns_holding, text_names, with_corpus
from mlbalance.evaluation.baselines import NONE
from mlbalance.evaluation.inputs import settled
from mlbalance.evaluation.methods import Method, traced
from mlbalance.evaluation.specs import methods_for_folds
from mlbalance.splitting.splitter import Splitter


def methods_of(splitter: Splitter) -> dict[str, Method]:
    """By their SPECs as typed, with no resampling first."""
    given, text = [NONE, *splitter.methods], text_names(splitter.text)
    scale, search = splitter.scale or "range", splitter.search or "exact"
    return methods_for_folds(given, splitter.seed, text, scale, search)


def need_features(methods: dict[str, Method]) -> bool:
    """A user's own class is taken to need them."""
    return any(
        getattr(step, "_needs_features", True) for steps in methods.values() for step in steps
    )


class TrainingSets:
    """A method gets only the training rows, so no other can shape what it makes."""

    def __init__(self, data: Dataset, methods: dict[str, Method], splitter: Splitter) -> None:
        self.data, self.methods, self.seed = data, methods, splitter.seed % 2**32
        text = text_names(splitter.text)
        unused = [*columns_holding(data, text), *splitter.unused_columns]
        usable = data.treating(unused, Kind.PASSTHROUGH)
        self._usable = settled(with_corpus(usable, text) if need_features(methods) else usable)
        self._warnings: dict[tuple[str, str], list[Message]] = defaultdict(list)

    def resampled(self, method: str, rows: Ints, where: str) -> Resampling:
        """These rows of the data under a method. `where` names the fold, for messages."""
        if not (steps := self.methods[method]):
            return Resampling(self.data, rows)
        place = f"{method} on {where}"
        try:
            resampling = traced(steps, self._usable.take(rows), self.seed)
        except DataError as error:
            raise DataError(located(place, error.args[0])) from None
        for code, warning in {warning.code: warning for warning in resampling.warnings}.items():
            self._warnings[method, code].append(located(place, warning))
        return resampling.within(self.data, rows)

    def warnings(self) -> Iterator[Message]:
        """One of each kind for each method."""
        for first, *others in self._warnings.values():
            template = "{first} (likewise in {more} more)" if others else "{first}"
            yield Message(first.code, template, first=first, more=len(others))
