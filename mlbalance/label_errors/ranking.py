"""`suspects`: the cells whose given value is least likely, by models that have not seen them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from mlbalance.containers.scores import read as read_scores
from mlbalance.core.arrays import Ints
from mlbalance.core.frames import frame
from mlbalance.core.labels import NO_LABEL, LabelMatrix
from mlbalance.core.messages import DataError, Message, ParameterError, quoted, warn
from mlbalance.core.parameters import FEATURES, FLAG, parameter, whole
from mlbalance.core.schema import Kind, parent_places
from mlbalance.core.scores import ScoreTable
from mlbalance.data.dataset import Dataset, as_dataset
from mlbalance.data.text import (
    TEXT_COLUMNS,
    columns_holding,
    columns_with_a_role,
    likely_texts,
    recorded_text,
    text_names,
    with_corpus,
)
from mlbalance.grouping.duplicates import find_duplicates
from mlbalance.grouping.identity import ids_of
from mlbalance.grouping.review import Review, described
from mlbalance.label_errors import evidence
from mlbalance.label_errors.calibration import Calibration, calibrated
from mlbalance.label_errors.evidence import GivenLabels
from mlbalance.label_errors.hierarchy import implied, without_echoes
from mlbalance.label_errors.judgements import read_judgements
from mlbalance.label_errors.lookup import judged_cells
from mlbalance.scoring.pairing import Paired, Pairing
from mlbalance.scoring.training_scores import HELD_OUT, are_of_training_rows

KEYS = ["row", "id", "label", "given", "score"]
REVIEW_COLUMNS = ["row", "line", "id", "label", "given", "seems", "score", "labels"]
# A training row's score is a blend of its label and of what the features say. So with such scores
# the calibration subtracts the teacher's, to get at the label. Held-out scores give it no cause.
LOWEST_SLOPE_OF_TEACHER = -3

_TRAINING_SCORES = Message(
    "training_scores",
    "the scores follow the given labels as those of a model's own training rows do, and would "
    "hide the errors; give scores from cross-validation, or none. If they are from rows that the "
    "model has not seen, add {--held-out}",
)
_NONE_REVIEWED = Message(
    "none_reviewed",
    "{--reviewed} leaves out no cell; check that its 'correct' is filled in and saved, and that "
    "the data still has those rows and their columns",
)


class Suspect(NamedTuple):
    row: int
    label: str
    given: int
    score: float


@dataclass(frozen=True, eq=False)
class Suspects:
    """What `suspects` returns."""

    cells: list[dict[str, Any]]  # most suspect first, with the keys of the command's JSON
    examined: int  # labels
    sources: list[str]  # of "features" and "scores", those that say something about the labels
    reviewed: int = 0  # cells that were left out, as they have been judged
    _data: Dataset | None = None
    _text: Sequence[str] = ()

    def __repr__(self) -> str:
        spurious = sum(cell["given"] for cell in self.cells)
        return f"<Suspects: {len(self.cells) - spurious:,} missing, {spurious:,} spurious>"

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each cell."""
        return frame(self.cells, KEYS)

    def to_review(self) -> Any:
        """A pandas DataFrame with the lines of `--export`, for `mlbalance.correct`."""
        return review_of(self).to_frame()


def review_of(found: Suspects) -> Review:
    data = found._data
    assert data is not None
    rows = described(data, np.array([cell["row"] for cell in found.cells], int), found._text)
    shown = dict(zip(data.label_names, data.schema.shown_names, strict=True))
    lines = (
        rows[cell["row"]]
        | cell
        | {"label": shown.get(cell["label"], cell["label"])}
        | {"seems": "spurious" if cell["given"] else "missing"}
        for cell in found.cells
    )
    return Review.of(REVIEW_COLUMNS, lines)


@dataclass(kw_only=True, eq=False)
class Finder(Pairing):
    top: int = parameter(100, whole(1), "List the N most suspect cells.")
    text: str | Sequence[str] = parameter(
        (), TEXT_COLUMNS, "Learn from the text in this column too. Repeatable."
    )
    ignore: Sequence[str | int] = parameter(
        (), FEATURES, "Do not learn from this feature. Repeatable."
    )
    held_out: bool = parameter(False, FLAG, HELD_OUT)

    def paired(self, data: Dataset, table: ScoreTable) -> Paired:
        paired = self.pair(data, table)
        if not self.held_out and are_of_training_rows(paired.scored):
            raise table.error(_TRAINING_SCORES)
        return paired

    def find(
        self, data: Dataset, paired: Paired | None, reviews: Any = ()
    ) -> tuple[Suspects, list[Message]]:
        """Also the warnings."""
        lines = read_judgements(reviews, data)
        judged = judged_cells(data, lines)
        text = text_names(self.text) or recorded_text(data, self.ignore)
        groups = find_duplicates([data], text_names(self.text), self.ignore).groups
        usable = self._usable(data, text, has_scores=paired is not None)
        given = paired.scored if paired else data
        names = paired.scored.names if paired else data.label_names
        cells = GivenLabels.of(given.labels, given.unknown, groups)
        if not len(cells.examined):
            raise data.error("no label has two different rows, and one without it, to learn from")

        found = {} if usable is None else {"features": evidence.of_teacher(usable, cells)}
        if paired:
            found["scores"] = evidence.of_model(paired.scored, cells)
        sources = [name for name, scores in found.items() if evidence.says_something(scores, cells)]
        warnings = list(_of_no_signal([name for name in found if name not in sources], sources))
        if lines and not len(judged.label):
            warnings.append(_NONE_REVIEWED)
        vouched = implied(data.labels, data.parents)
        ranked = [_lacking_parents(data, vouched - judged)]
        if sources:
            curve = calibrated([found[name] for name in sources], cells)
            if len(sources) > 1 and curve.slopes[0] < LOWEST_SLOPE_OF_TEACHER and not self.held_out:
                raise DataError(_TRAINING_SCORES)
            examined = [names[label] for label in cells.examined]
            ranked.append(_most_suspect(data, examined, curve, cells, vouched | judged, self.top))
        ids = ids_of(data)
        listed = [
            dict(zip(KEYS, (row, None if ids is None else ids[row], *rest), strict=True))
            for row, *rest in islice(chain(*ranked), self.top)
        ]
        return Suspects(
            listed, len(cells.examined), sources, len(judged.label), data, text
        ), warnings

    def _usable(self, data: Dataset, text: list[str], has_scores: bool) -> Dataset | None:
        """The data as the teacher gets it, or None if it has nothing to learn from."""
        data.check_rows()
        data.check_original("and they would vouch for the rows they came from; give the original")
        unused = [*self.ignore, *columns_holding(data, text), *columns_with_a_role(data)]
        data = data.treating(unused, Kind.PASSTHROUGH)
        data.check_features()
        if text or (data.kinds != Kind.PASSTHROUGH).any():
            return with_corpus(data, text)
        if has_scores:
            return None
        template = (
            "there is no numeric or nominal feature to learn from; give a model's scores, or "
        )
        template += "add {--text} {name}" if (texts := likely_texts(data)) else "some features"
        raise data.error(Message("no_features", template, name=quoted("".join(texts[:1]))))


def _of_no_signal(silent: list[str], sources: list[str]) -> Iterator[Message]:
    if not sources:
        template = (
            "the {what} say nothing about the labels, so they single out no cell; give features, a "
            "{--text} or scores that predict them"
        )
        yield Message("no_signal", template, what=" and the ".join(silent))
    elif "scores" in silent:
        template = "the scores say nothing about the labels, and are not used; check their order"
        yield Message("no_signal", template)


def _lacking_parents(data: Dataset, vouched: LabelMatrix) -> Iterator[Suspect]:
    """These need no model: the row has a label below them."""
    lacking = vouched - data.labels - data.unknown
    for row, label in zip(lacking.row.tolist(), lacking.label.tolist(), strict=True):
        yield Suspect(row, data.label_names[label], 0, 1.0)


def _most_suspect(
    data: Dataset,
    names: list[str],
    curve: Calibration,
    cells: GivenLabels,
    settled: LabelMatrix,
    top: int,
) -> Iterator[Suspect]:
    """A cell's score is the chance of the value that it does not have.

    `names` are those of the examined labels. Equal scores stay in the order of the rows.
    """
    parents = parent_places(names, data.schema.declared_parents)
    settled = _among(settled, data.label_names, names)
    places, scores = np.empty(0, np.int64), np.empty(0)
    for rows, true, weights in cells.blocks():
        block = np.abs((true > 0) - curve.chances(rows)) * (weights > 0) * ~settled[rows].dense()
        block = without_echoes(block, true > 0, parents).ravel()
        new = np.flatnonzero(block > (scores[-1] if len(scores) == top else 0))
        places = np.append(places, new + rows.start * len(names))
        scores = np.append(scores, block[new])
        best = np.argsort(-scores, kind="stable")[:top]
        places, scores = places[best], scores[best]
    row, label = np.divmod(places, len(names))
    given = cells.labels.has(row, label).astype(int).tolist()
    return map(Suspect, row.tolist(), [names[n] for n in label], given, scores.round(6).tolist())


def _among(cells: LabelMatrix, old: list[str], new: list[str]) -> LabelMatrix:
    """With the columns of the `new` labels. A model's scores may name others than the data."""
    place = {name: label for label, name in enumerate(new)}
    places: Ints = np.array([place.get(name, NO_LABEL) for name in old])
    return LabelMatrix.from_tags(cells.sizes, places[cells.label], len(new))


def suspects(
    data: Any,
    scores: Any = None,
    top: int = 100,
    text: str | Sequence[str] = (),
    *,
    ignore: Sequence[str | int] = (),
    held_out: bool = False,
    id: str | None = None,
    no_id: bool = False,
    reviewed: Any = (),
) -> Suspects:
    """List the cells whose label is most likely wrong, for a person to review.

    Parameters
    ----------
    data : Dataset
        With `scores`, the labels alone will do.
    scores, id, no_id : optional
        A model's scores for rows that it has not seen, as for `tune_thresholds`.
    top : int
        How many cells to list.
    text : str or list of str
        Learn from the text in these columns too.
    ignore : list of str
        Do not learn from these features.
    held_out : bool, default False
        Go on though the scores look like those of training rows.
    reviewed : path, pandas DataFrame or a list of them
        Earlier reviews, as for `correct`. The cells that they have judged are left out.

    Returns
    -------
    cells : list of dict
        Each one's `row` (from 0), `id`, `label`, `given` (0 or 1) and `score`, most suspect first.

    Examples
    --------
    >>> import mlbalance
    >>> X, Y = [[row] for row in range(100)], [[1, 0]] * 50 + [[0, 1]] * 50
    >>> Y[10] = [1, 1]
    >>> cell = mlbalance.suspects(mlbalance.Dataset(X, Y)).cells[0]
    >>> cell["row"], cell["label"], cell["given"]
    (10, '1', 1)
    """
    finder = Finder(top=top, text=text, ignore=ignore, held_out=held_out, id=id, no_id=no_id)
    finder.check_params()
    if scores is None and not isinstance(data, Dataset):
        raise ParameterError("give a Dataset, from mlbalance.read or Dataset(X, Y); or give scores")
    data = as_dataset(data)
    paired = None if scores is None else finder.paired(data, read_scores(scores))
    found, warnings = finder.find(data, paired, () if reviewed is None else reviewed)
    warn([*(paired.warnings if paired else ()), *warnings])
    return found
