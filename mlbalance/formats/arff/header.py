"""The part of an ARFF file above its rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from mlbalance import migrations
from mlbalance.core.messages import Message, data_error, printable, quoted
from mlbalance.core.schema import Kind
from mlbalance.formats.arff.tokens import QUOTED, LineError, quote, tokenize, unquote
from mlbalance.formats.record import Record
from mlbalance.formats.registry import FORMAT
from mlbalance.version import __version__

SIGNATURE = "% Written by mlbalance"
ROWS_ADDED, NONE_ADDED = ", with rows added", ", with no row added"  # how a signature may end
RECORD = "% mlbalance record: "
HAS_HIERARCHY = "% The labels form a hierarchy, which only the label XML has."
KINDS = {
    "numeric": Kind.NUMERIC,
    "real": Kind.NUMERIC,
    "integer": Kind.INTEGER,
    "nominal": Kind.NOMINAL,
    "string": Kind.PASSTHROUGH,
    "date": Kind.PASSTHROUGH,
}

_KEYWORD = re.compile(rf"""[\x00-\x20,]*+({QUOTED}|[^\x00-\x20,{{}}%'"]*+)[\x00-\x20,]*+""")
# Unlike Weka, we let a bare name hold a quote mark, as one in Mulan's delicious does.
_NAME = re.compile(rf"{QUOTED}|[^\x00-\x20,{{}}%]+")


@dataclass(frozen=True)
class Attribute:
    name: str
    type: str  # a key of KINDS
    line: int | None = None
    values: tuple[str, ...] = ()
    suffix: str = ""  # a date's pattern, or the weight that recent Weka allows

    @property
    def kind(self) -> Kind:
        return KINDS[self.type]

    @property
    def has_no_values(self) -> bool:
        return self.type == "nominal" and not self.values

    @cached_property
    def tokens(self) -> list[str]:
        return [quote(value) for value in self.values]

    @cached_property
    def codes(self) -> dict[str, int]:
        return {value: code for code, value in enumerate(self.values)}

    def declaration(self) -> str:
        type_ = "{" + ",".join(self.tokens) + "}" if self.type == "nominal" else self.type
        return f"@attribute {quote(self.name)} {type_}{self.suffix}"


@dataclass(frozen=True)
class Header:
    comments: list[str]  # those above @relation, which often hold the data's credits
    relation: str
    attributes: list[Attribute]

    @property
    def names(self) -> list[str]:
        return [attribute.name for attribute in self.attributes]

    @property
    def is_ours(self) -> bool:
        return any(comment.startswith(SIGNATURE) for comment in self.comments)

    @property
    def is_oversampled(self) -> bool:
        """Each run adds its signature, so an earlier step's still stands."""
        signatures = [text.rstrip() for text in self.comments if text.startswith(SIGNATURE)]
        return any(
            text.endswith(ROWS_ADDED)
            or (not text.endswith(NONE_ADDED) and migrations.added_rows(text))
            for text in signatures
        )

    def record(self, origin: str) -> Record | None:
        for comment in (comment for comment in self.comments if comment.startswith(RECORD)):
            place = f"the record in the first lines of {origin}"
            return Record.from_json(comment.removeprefix(RECORD), place)
        return None

    def text(self, description: str, record: Record | None) -> str:
        lines = [comment for comment in self.comments if not comment.startswith(RECORD)]
        lines.append(printable(f"{SIGNATURE} {__version__}: {description}"))
        if record:
            lines.append(RECORD + record.as_json())
        lines += [f"@relation {quote(self.relation)}", ""]
        lines += [attribute.declaration() for attribute in self.attributes]
        return "\n".join([*lines, "", "@data", ""])


def read_header(lines: Iterator[tuple[int, str]], origin: str) -> tuple[Header, tuple[int, str]]:
    """Read up to @data. Also returns the rest of that line, where Weka allows a first row."""
    comments: list[str] = []
    relation = None
    attributes: dict[str, Attribute] = {}
    for number, line in lines:
        start = _KEYWORD.match(line)
        assert start
        keyword, rest = unquote(start[1]).lower(), line[start.end() :]
        try:
            if not start[1] and rest[:1] in ("", "%"):
                if rest and relation is None:
                    comments.append(rest)
            elif relation is None:
                relation = _parse_relation(keyword, rest, line)
            elif keyword == "@attribute":
                attribute = _parse_attribute(rest, number)
                if earlier := attributes.get(attribute.name):
                    raise LineError(
                        f"attribute {quoted(attribute.name)} is already declared on line "
                        f"{earlier.line}; rename one of them"
                    )
                attributes[attribute.name] = attribute
            elif keyword == "@data" and attributes:
                return Header(comments, relation, list(attributes.values())), (number, rest)
            else:
                expected = "@attribute or @data" if attributes else "@attribute"
                raise LineError(
                    f"expected {expected}, found {quoted(line, 40)}; "
                    "declare every attribute, then put a line with @data above the rows"
                )
        except LineError as fault:
            raise data_error(origin, fault.args[0], number) from None
    if relation is None:
        raise data_error(origin, "the file is empty; an ARFF file starts with @relation")
    raise data_error(origin, "the file ends before its @data line; check that it is whole", number)


def _parse_relation(keyword: str, rest: str, line: str) -> str:
    if keyword != "@relation":
        template = (
            "expected @relation, found {found}; if the file is not ARFF, give its {--format} "
            "({formats}), and if it is, its "
            "{--encoding} or the suffix of its compression"
        )
        raise LineError(
            Message("not_arff", template, found=quoted(line, 40), formats=FORMAT.expected)
        )
    if words := [unquote(token) for token in tokenize(rest) if token != ","]:
        return " ".join(words)
    raise LineError("@relation has no name; add one")


def _parse_attribute(text: str, line: int) -> Attribute:
    match = _NAME.match(text)
    tokens = [token for token in tokenize(text[match.end() :]) if token != ","] if match else []
    if not match or not tokens:
        tokenize(text)  # which may find a more exact fault
        raise LineError("expected a name and a type after @attribute; check the line's quotes")
    name = unquote(match[0])
    if tokens[0] == "{":
        return _parse_nominal(name, tokens, line)
    type_, *rest = tokens
    type_ = unquote(type_).lower()
    if type_ == "relational":
        raise LineError(
            f"attribute {quoted(name)} is relational, which cannot be resampled; "
            "flatten or remove it"
        )
    if type_ == "hierarchical":
        raise LineError(
            f"attribute {quoted(name)} is hierarchical, as Clus declares its labels, which cannot "
            "be read; give each label a {0,1} attribute, and put the hierarchy in a label XML"
        )
    if type_ not in KINDS or type_ == "nominal":
        raise LineError(
            f"attribute {quoted(name)} has the unknown type {quoted(tokens[0])}; use numeric, "
            "integer, string, date or {a,b}, and quote a name that holds spaces"
        )
    has_pattern = type_ == "date" and rest and rest[0] != "{"
    pattern = " " + quote(unquote(rest[0])) if has_pattern else ""
    return Attribute(name, type_, line, suffix=pattern + _weight(rest))


def _parse_nominal(name: str, tokens: list[str], line: int) -> Attribute:
    if "}" not in tokens:
        raise LineError(f"the values of {quoted(name)} have no closing }}; keep them on one line")
    end = tokens.index("}")
    rest = tokens[end + 1 :]
    if "{" in tokens[1:end] or (rest and not (len(rest) == 3 and _weight(rest))):
        raise LineError(f"the values of {quoted(name)} hold a stray brace or word; quote it")
    values = tuple(map(unquote, tokens[1:end]))
    seen: set[str] = set()
    for value in values:
        if value in seen:
            raise LineError(
                f"attribute {quoted(name)} lists the value {quoted(value)} twice; "
                "list it once, and quote values that hold spaces"
            )
        seen.add(value)
    return Attribute(name, "nominal", line, values, _weight(rest))


def _weight(tokens: list[str]) -> str:
    return " " + "".join(tokens[-3:]) if tokens[-3::2] == ["{", "}"] and len(tokens) > 2 else ""
