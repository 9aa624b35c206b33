"""The dict that liac-arff's `load` returns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mlbalance.columns.table import Features
from mlbalance.containers import matrices
from mlbalance.containers.parts import Labels
from mlbalance.core.arrays import Floats
from mlbalance.core.messages import DataError, ParameterError, listed, quoted
from mlbalance.core.schema import LABEL_SPELLINGS, Kind, Schema

_KINDS = {"INTEGER": Kind.INTEGER, "NUMERIC": Kind.NUMERIC, "REAL": Kind.NUMERIC}


def read(loaded: Mapping[str, Any], label_names: Sequence[str] | None) -> tuple[Features, Labels]:
    """The attributes that are not named as labels are the features."""
    types, rows = dict(loaded.get("attributes", ())), loaded.get("data")
    if not (types and isinstance(rows, list) and rows and all(isinstance(r, list) for r in rows)):
        raise DataError("a dict as X must be what liac-arff's load returns by default, with rows")
    if not isinstance(label_names, list | tuple) or not label_names:
        raise ParameterError("say which attributes are the labels, as a list in label_names")
    if absent := [name for name in label_names if name not in types]:
        raise ParameterError(f"there is no attribute {listed(absent)}; check label_names")
    cells = dict(zip(types, zip(*rows, strict=True), strict=True))
    is_label = set(label_names)
    names = [name for name in types if name in is_label]
    Y = np.column_stack([_label(name, types[name], cells[name]) for name in names])
    labels = matrices.read_labels(Y)._replace(names=names)

    names = [name for name in types if name not in is_label]
    kinds = np.array([_kind(types[name]) for name in names], int)
    X, texts = np.zeros((len(rows), len(names))), {}
    for column, name in enumerate(names):
        if kinds[column] == Kind.PASSTHROUGH:
            texts[column] = np.array(cells[name], object)
        else:
            X[:, column] = _numbers(types[name], cells[name])
    categories = {name: types[name] for name in names if not isinstance(types[name], str)}
    return Features(X, Schema(names, kinds, categories=categories), texts), labels


def _kind(declared: str | list[str]) -> Kind:
    return _KINDS.get(declared, Kind.PASSTHROUGH) if isinstance(declared, str) else Kind.NOMINAL


def _numbers(declared: str | list[str], cells: Sequence[Any]) -> Floats:
    """With `encode_nominal`, the cells hold their codes already."""
    code_of = (
        {} if isinstance(declared, str) else {text: code for code, text in enumerate(declared)}
    )
    return np.array([code_of.get(cell, cell) for cell in cells], float)


def _label(name: str, declared: str | list[str], cells: Sequence[Any]) -> Floats:
    if _kind(declared) in (Kind.NUMERIC, Kind.INTEGER):
        return _numbers(declared, cells)
    texts = tuple(text.lower() for text in declared)
    if texts in LABEL_SPELLINGS:
        return _numbers(declared, cells)
    if texts[::-1] in LABEL_SPELLINGS:
        return 1 - _numbers(declared, cells)
    raise DataError(f"label {quoted(name)} must be {{0,1}}, {{false,true}}, {{no,yes}} or numeric")
