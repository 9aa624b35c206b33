"""The general row parser: it reads any row, and alone decides what is refused."""

import math
import re
from typing import NamedTuple

from mlbalance.core.messages import counted, listed, quoted
from mlbalance.core.schema import Kind
from mlbalance.formats.arff.header import Attribute
from mlbalance.formats.arff.tokens import (
    MISSING,
    QUOTED,
    LineError,
    parse_number,
    quote,
    tokenize,
    unquote,
)

_INDEX = re.compile(r"\+?[0-9]{1,18}")
_TIDY_CELL = re.compile(rf"""(?:[^,'"]++|{QUOTED})++""")


class Row(NamedTuple):
    text: str  # tidy: bare commas, our quoting, no comment and no weight
    weight: str  # as it follows the row, such as ",{2}"
    columns: list[int] | None  # None for a dense row
    values: list[float]


class RowParser:
    def __init__(self, attributes: list[Attribute]) -> None:
        self.attributes = attributes

    def parse(self, line: str) -> Row | None:
        """The row on a line, or None if the line is blank or a comment."""
        tokens = _without_end_commas(tokenize(line))
        if not tokens:
            return None
        weight = ""
        if len(tokens) > 3 and tokens[-3::2] == ["{", "}"]:
            weight = _parse_weight(tokens[-2])
            tokens = _without_end_commas(tokens[:-3]) or [","]
        if tokens[0] != "{":
            cells = self._dense_cells(tokens)
            texts, values = zip(*map(self._parse_cell, range(len(cells)), cells), strict=True)
            return Row(",".join(texts), weight, None, list(values))
        columns, cells = self._sparse_cells(tokens)
        parsed = list(map(self._parse_cell, columns, cells))
        text = ",".join(
            f"{column} {cell}" for column, (cell, _) in zip(columns, parsed, strict=True)
        )
        return Row("{" + text + "}", weight, columns, [value for _, value in parsed])

    def _dense_cells(self, tokens: list[str]) -> list[str]:
        cells: list[str] = []
        previous = ","
        for token in tokens:
            if token in ("{", "}"):
                raise LineError(f"unexpected {token} in the row; quote a value that holds braces")
            if token != ",":
                cells.append(token)
            elif previous == ",":
                raise LineError(f"value {len(cells) + 1} is empty; write ? for a missing value")
            previous = token
        if len(cells) != len(self.attributes):
            remedy = (
                "remove the surplus, or quote values that hold spaces, commas or apostrophes"
                if len(cells) > len(self.attributes)
                else "give every value, separated by commas, with ? for a missing one"
            )
            raise LineError(
                f"the row has {counted(len(cells), 'value')} but the header declares "
                f"{counted(len(self.attributes), 'attribute')}; {remedy}"
            )
        return cells

    def _sparse_cells(self, tokens: list[str]) -> tuple[list[int], list[str]]:
        if "}" not in tokens:
            raise LineError("the sparse row has no closing }; check that the line is whole")
        if tokens.index("}") < len(tokens) - 1 or "{" in tokens[1:]:
            raise LineError("the sparse row has a stray brace or word; write one row on each line")
        columns: list[int] = []
        cells = []
        inside = iter(tokens[1:-1])
        for token in inside:
            if token == ",":
                continue
            index = unquote(token)
            if not _INDEX.fullmatch(index) or int(index) >= len(self.attributes):
                raise LineError(
                    f"sparse index {quoted(index, 30)} is not an attribute's; "
                    f"indices run from 0 to {len(self.attributes) - 1}"
                )
            if columns and int(index) <= columns[-1]:
                raise LineError(
                    f"sparse index {index} follows {columns[-1]}; "
                    "list each index once, in rising order"
                )
            columns.append(int(index))
            cells.append(next(inside, ","))
            if cells[-1] == ",":
                raise LineError(f"sparse index {index} has no value; write ? for a missing one")
        return columns, cells

    def _parse_cell(self, column: int, token: str) -> tuple[str, float]:
        """The cell's tidy text and its value."""
        attribute = self.attributes[column]
        if attribute.kind == Kind.PASSTHROUGH:
            return token if token == MISSING else quote(unquote(token)), 0.0
        if token == MISSING:
            return MISSING, math.nan
        text = unquote(token)
        if attribute.kind == Kind.NOMINAL:
            code = attribute.codes.get(text)
            if code is None:
                raise LineError(
                    f"{quoted(text)} is not a value of {quoted(attribute.name)}; "
                    f"use one of {listed(attribute.values)}, or ? if it is missing"
                )
            return attribute.tokens[code], code
        text = text.strip(" \t\r\n")
        try:
            value = parse_number(text)
        except (ValueError, OverflowError):
            raise LineError(
                f"{quoted(text)} is not a number, but {quoted(attribute.name)} is "
                f"{attribute.type}; write a number such as 1.5, or ? if it is missing"
            ) from None
        return MISSING if math.isnan(value) else text, value


def split_tidy(text: str) -> dict[int, str]:
    """The cells that a row's tidy text lists, by column."""
    sparse = text.startswith("{")
    body = text[1:-1] if sparse else text
    cells = _TIDY_CELL.findall(body) if "'" in body or '"' in body else body.split(",")
    if not sparse:
        return dict(enumerate(cells))
    return {int(index): cell for index, cell in (pair.split(" ", 1) for pair in cells if pair)}


def _without_end_commas(tokens: list[str]) -> list[str]:
    while tokens and tokens[-1] == ",":
        tokens.pop()
    return tokens


def _parse_weight(token: str) -> str:
    try:
        parse_number(unquote(token))
    except (ValueError, OverflowError):
        raise LineError(
            f"the row's weight {quoted(token)} is not a number; quote a value that holds braces"
        ) from None
    return ",{" + unquote(token) + "}"
