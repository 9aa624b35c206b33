"""From a file of scores to a prediction for a test file's rows, by the rules of `score`."""

import re
from pathlib import Path

import numpy as np

from mlbalance.core.arrays import Ints
from mlbalance.core.labels import NO_LABEL, LabelMatrix
from mlbalance.core.messages import DataError, Message, data_error, listed, with_flags
from mlbalance.core.scores import ABSENT
from mlbalance.data.dataset import Dataset
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.scores import read_scores
from mlbalance.scoring.pairing import Pairing
from mlbalance.scoring.predictions import Prediction
from mlbalance.scoring.scored import TruthAndScores, listed_cells, reaching
from mlbalance.scoring.thresholds import in_effect

# By an error's code, in place of a remedy that names an option of `score`.
REMEDIES = {
    "ids": "give the scores in the order of the test file's rows, with no other ids than its own",
    "scale_unknown": "give probabilities from 0 to 1, or logits",
}


def prediction_in(
    path: Path,
    train: Dataset,
    test: Dataset,
    groups: Ints | None,
    label_names: list[str],
    encoding: str | None = None,
) -> Prediction:
    """With a column for each of `label_names`. Of `train`, only the labels count.

    The model knows the labels in its training file's order. It need not score a tag that no
    training row has, and then never predicts it.
    """
    test = test.with_label_names(list(dict.fromkeys([*train.label_names, *test.label_names])))
    learnt = np.isin(test.label_names, np.compress(train.labels.counts > 0, train.label_names))
    try:
        table = read_scores(str(path), ReadOptions(encoding=encoding), test.label_names).table
        scored = Pairing().pair(test, table, groups=groups, learnt=learnt).scored
        try:
            thresholds = in_effect(None, None, scored.names, scored.scores)
        except DataError as error:
            raise data_error(path, error.args[0]) from None
    except DataError as error:
        raise DataError(_with_our_remedy(error.args[0])) from None

    place = _places(scored, test, label_names)
    if (is_strange := place == NO_LABEL).any():
        is_chosen = reaching(scored.scores, thresholds).counts > 0
        if names := [scored.names[label] for label in np.flatnonzero(is_strange & is_chosen)]:
            raise data_error(path, f"the data has no label {listed(names)}; leave out its scores")
    columns = np.flatnonzero(place != NO_LABEL)
    columns = columns[np.argsort(place[columns])]
    prediction = _spread(scored, columns, place[columns], len(label_names))
    return prediction.thresholded(np.full(len(label_names), thresholds[0]))


def _places(scored: TruthAndScores, test: Dataset, label_names: list[str]) -> Ints:
    """Pairing may name a label as the scores do, and may drop or add tags."""
    place = {name: label for label, name in enumerate(label_names)}
    if not test.schema.has_tags:
        return np.array([place[name] for name in test.label_names])
    if set(scored.names) & set(test.schema.titles):
        place = dict(zip(test.schema.titles, map(place.__getitem__, test.label_names), strict=True))
    return np.array([place.get(name, NO_LABEL) for name in scored.names])


def _spread(scored: TruthAndScores, columns: Ints, places: Ints, width: int) -> Prediction:
    """These columns of scores in these rising places, with nothing chosen yet."""
    scores = scored.scores[:, columns]
    if isinstance(scores, np.ndarray):
        wide = np.full((len(scores), width), ABSENT)
        wide[:, places] = scores
        return Prediction.from_dense(wide, np.zeros(wide.shape, bool))
    scores.sort_indices()
    cells: LabelMatrix = listed_cells(scores).renumbered(places, width)
    return Prediction.of_listed(cells, scores.data)


def _with_our_remedy(message: str) -> str:
    if not isinstance(message, Message) or message.code not in REMEDIES:
        return message
    fault = re.split(r";[^;]*--|, or give --", with_flags(message))[0]
    return f"{fault}; {REMEDIES[message.code]}"
