"""Any Dataset as LIBSVM, which has only numbers: for features, and for labels' names."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np
import scipy

from mlbalance.core.arrays import (
    Floats,
    Matrix,
    map_cells,
    stored_values,
    to_dense,
)
from mlbalance.core.dataset import Dataset
from mlbalance.core.errors import listed, quoted
from mlbalance.core.messages import Message
from mlbalance.formats.base import DataFile
from mlbalance.formats.label_choice import meaning_of
from mlbalance.formats.libsvm.reader import Records
from mlbalance.formats.losses import hierarchy_lost, labels_without_rows, weights_lost


def adopt(file: DataFile, format: str) -> DataFile:
    from mlbalance.formats.originals import Originals  # it needs Arrow, and LIBSVM alone does not

    data = file.data
    _refuse_gaps(data)
    texts = [at for at in range(len(data.kinds)) if at in data.texts]
    has_numbers = all(re.fullmatch("0|[1-9][0-9]{0,17}", name) for name in data.label_names)
    numbers = data.label_names if has_numbers else list(map(str, range(data.labels.width)))
    warnings = [*weights_lost(file, format), *hierarchy_lost(data, format, in_xml=False)]
    originals = Originals(data, format)
    warnings += [*labels_without_rows(data, "LIBSVM"), *originals.warnings]
    lost = [data.feature_names[feature] for feature in texts]
    lost += [each.name for each in originals.columns if each.first_feature == len(data.kinds)]
    if not has_numbers:
        template = "LIBSVM has no names, so the labels are numbered from 0 in this order: {names}"
        warnings.append(Message("names_lost", template, names=listed(data.label_names)))
    if lost:
        template = "LIBSVM cannot hold text, so the output lacks {names}; another format keeps it"
        warnings.append(Message("text_lost", template, names=listed(lost)))
    tables = {
        at: _numbers_for(data.categories[name])
        for at, name in enumerate(data.feature_names)
        if data.categories.get(name) and at not in data.texts
    }
    tables = {
        at: table
        for at, table in tables.items()
        if table.tolist() != [[0], [1]] or _are_words(data, at)
    }
    if tables:
        warnings.append(
            Message(
                "nominal_as_numbers",
                "LIBSVM has only numbers, so {names} became one 0/1 feature for each value, "
                "or a single one if there are two",
                names=listed([data.feature_names[at] for at in tables]),
            )
        )
    records = Records([], numbers, encode=partial(_encode, tables, set(texts)))
    return file.converted(format, records, warnings)


def _are_words(data: Dataset, feature: int) -> bool:
    return list(data.categories[data.feature_names[feature]]) != ["0", "1"]


def _numbers_for(categories: Sequence[str]) -> Floats:
    """For each code, the values that stand for it."""
    if len(categories) > 2:
        return np.eye(len(categories))
    meanings = [meaning_of(text, {}) for text in categories]
    return np.array(meanings if set(meanings) == {0, 1} else [0, 1], float)[:, None]


def _encode(tables: dict[int, Floats], texts: set[int], X: Matrix) -> Matrix:
    pieces, start = [], 0
    for at in [*sorted({*tables, *texts}), X.shape[1]]:
        pieces.append(scipy.sparse.csr_array(X[:, start:at]))
        if at in tables:
            codes = to_dense(X[:, [at]])[:, 0].astype(int)
            pieces.append(scipy.sparse.csr_array(tables[at][codes]))
        start = at + 1
    return scipy.sparse.hstack(pieces, format="csr")


def _refuse_gaps(data: Dataset) -> None:
    """What LIBSVM leaves out is read as 0."""
    if len(incomplete := np.flatnonzero(data.unknown.sizes)):
        template = (
            "label {name} is unknown, which LIBSVM would turn into 0; "
            "say what it means with {--label-value}, or write another format"
        )
        name = quoted(data.label_names[data.unknown[incomplete[:1]].label[0]])
        raise data.error(Message("unknown_label", template, name=name), incomplete[0])
    if np.isnan(stored_values(data.X)).any():
        rows, columns = map_cells(data.X, lambda values, _: np.isnan(values)).nonzero()[:2]
        fault = f"{quoted(data.feature_names[columns[0]])} is missing"
        message = f"{fault}, which LIBSVM would turn into 0; fill it in, or write another format"
        raise data.error(message, rows[0])
