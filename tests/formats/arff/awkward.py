"""Valid ARFF files with awkward names, values and layout, written without the package's help."""

from random import Random
from typing import NamedTuple

PIECES = [*"abZ019 \t\n\r,{}%'\"\\?@-./é雪<&", "n", "\\n", "?", "@data", "\u00a0", "\u2028"]
NUMBERS = ["0", "1", "-1", "2.50", ".75", "+3.", "1e-7", "-2E3", "007", "0.12345678901234567"]


class Awkward(NamedTuple):
    text: str
    features: list  # of (name, type), where a nominal's type is its list of values
    label_names: list
    rows: list  # of every attribute's value: a float, a text, or None if it is missing


def awkward_file(seed):
    random = Random(seed)

    def words(count):
        found = {}
        while len(found) < count:
            found["".join(random.choices(PIECES, k=random.randint(1, 4)))] = None
        return list(found)

    def token(text):
        if text is None:
            return "?"
        if text != "?" and not set(text) & set(" \t\n\r,{}%'\"") and random.random() < 0.8:
            return text
        mark = random.choice("'\"")
        for plain, escaped in [("\\", "\\"), (mark, mark), ("\n", "n"), ("\r", "r")]:
            text = text.replace(plain, "\\" + escaped)
        return mark + text + mark

    def value(kind):
        if random.random() < 0.1:
            return None
        return random.choice({"numeric": NUMBERS, "string": words(1)}.get(str(kind), kind))

    def line(row):
        cells = [token(each) for each in row]
        separator = random.choice([",", ",", ", ", " ", "\t", " , "])
        text = separator.join(cells)
        if random.random() < sparse_share:
            omitted = [kind[0] if isinstance(kind, list) else "0" for kind in kinds]
            shown = [
                at for at, each in enumerate(row) if each != omitted[at] or kinds[at] == "string"
            ]
            text = "{" + random.choice([",", ", "]).join(f"{at} {cells[at]}" for at in shown) + "}"
        return text + random.choice(["", "", "", "", " ", " % note", ",{2}", " {0.5}", "\n"])

    names = words(random.randint(3, 8))
    kinds = ["numeric"]
    kinds += [random.choice(["numeric", "string", words(3), ["1", "0"]]) for _ in names[3:]]
    rows = [[value(kind) for kind in kinds] for _ in range(random.randint(4, 12))]
    for at, row in enumerate(rows):
        row += ["1", "0"] if at < 3 else random.choice([["0", "1"], ["1", "1"], ["0", "0"]])
    kinds += [random.choice([["0", "1"], ["1", "0"]]) for _ in range(2)]
    sparse_share = random.choice([0, 0, 0.3, 0.7, 1, 1])

    lines = ["% a 'comment", "@RELATION 'awkward: -C -2'"]
    for name, kind in zip(names, kinds, strict=True):
        declared = "{" + ", ".join(map(token, kind)) + "}" if isinstance(kind, list) else kind
        lines.append(f"@attribute\t{token(name)}  {declared}")
    text = random.choice(["\n", "\r\n"]).join([*lines, "@data", *map(line, rows)])
    return Awkward(text, list(zip(names[:-2], kinds, strict=False)), names[-2:], rows)
