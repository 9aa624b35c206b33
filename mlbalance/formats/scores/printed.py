"""Scores as other tools print them, each turned into the lines of a CSV file."""

import re
from dataclasses import replace

from mlbalance.columns.cells import json_text
from mlbalance.core.messages import data_error
from mlbalance.formats.options import ReadOptions
from mlbalance.formats.tables.dialect import DELIMITERS, LINES_SEEN

SKIPPED = "\n"  # in place of a line, so that the others keep their numbers

# A label with its score, or two labels with nothing else on their lines.
_FASTTEXT = re.compile(r"\s*__label__[^\s,;]+( [-\d]|(\s+__label__\S+)+ *\r?\n)")
_MULAN = re.compile(r"Bipartion: \[(true|false)|Confidences: \[[-\dNI]")  # so Mulan spells it
_CAFA_NOTE = re.compile(r"(AUTHOR|MODEL|KEYWORDS|ACCURACY|END)\b")
_MEKA_START = "|==== PREDICTIONS"
_MEKA_ROW = re.compile(r"\| *\d+ +\[ ([-\d ]+)\] +\[ ([^\]]+)\]\s*")


def as_csv(lines: list[str], options: ReadOptions, origin: str) -> ReadOptions:
    """Rewrite the lines, and give the options that then read them."""
    if _FASTTEXT.match("".join(lines[:LINES_SEEN])):
        lines[:] = map(_from_fasttext, lines)
        return replace(options, delimiter=",", no_header=True)
    if any(line.startswith(_MEKA_START) for line in lines):
        lines[:] = _from_meka(lines, origin)
        return replace(options, delimiter=",", no_header=False)
    if any(": [" in line and _MULAN.search(line) for line in lines):
        lines[:] = _from_mulan(lines, origin)
        return replace(options, delimiter=",", no_header=True)
    if lines[0].startswith("AUTHOR "):
        lines[:] = [SKIPPED if _CAFA_NOTE.match(n) else n.replace("\t", " ") for n in lines]
        return replace(options, delimiter=" ", no_header=True)
    if any(line[:10].lower() == "@relation " for line in lines[:LINES_SEEN]):
        raise data_error(origin, "this is ARFF; give the scores in a file whose name ends in .arff")
    # `numpy.savetxt` puts # before a header, and spaces between the numbers.
    first = lines[0] = lines[0].removeprefix("# ")
    is_spaced = " " in first.strip() and not set(first) & set(f"{DELIMITERS}[")
    return replace(options, delimiter=options.delimiter or (" " if is_spaced else None))


def _from_fasttext(line: str) -> str:
    """One cell with an object of the labels and their scores. A bare label scores 1."""
    words = line.split()
    if all(word.startswith("__label__") for word in words):
        words = [part for word in words for part in (word, "1.0")]
    pairs = map("{}: {}".format, map(json_text, words[::2]), words[1::2])
    return '"{' + ", ".join(pairs).replace('"', '""') + '}"\n'


def _from_mulan(lines: list[str], origin: str) -> list[str]:
    """The confidences or, from a learner that has none, its decisions. Other lines are its log."""
    field = "Confidences" if any("Confidences: [" in line for line in lines) else "Bipartion"
    rows = []
    for number, line in enumerate(lines, 1):
        if values := re.search(rf"{field}: \[([^\]]*)\]", line):
            cells = values[1].replace("true", "1").replace("false", "0")
            rows.append(cells.replace(" ", "") + "\n")
        elif re.search("Bipartion:|Confidences:", line):
            fault = f"this output of Mulan has no whole list of {field}"
            raise data_error(origin, f"{fault}; check that the file is whole", number)
        else:
            rows.append(SKIPPED)
    return rows


def _from_meka(lines: list[str], origin: str) -> list[str]:
    """What `-verbosity 20` prints, under the names of MEKA's saved predictions: Y0, Y1, P0, P1."""
    start, *others = (index for index, line in enumerate(lines) if line.startswith(_MEKA_START))
    if others:
        fault = "a second run of MEKA starts here; give each its own file"
        raise data_error(origin, fault, others[0] + 1)
    rows = [SKIPPED] * (start + 1)
    for line in lines[start + 1 :]:
        if line.startswith("|="):
            return rows
        if not (row := _MEKA_ROW.fullmatch(line)):
            break
        # Java writes decimal commas in many countries.
        truth, scores = row[1].split(), row[2].replace(",", ".").split()
        names = [f"{letter}{label}" for letter in "YP" for label in range(len(truth))]
        rows[start] = ",".join(names) + "\n"
        rows.append(",".join([*truth, *scores]) + "\n")
    remedy = "run it with -verbosity 20, and check that the file is whole"
    raise data_error(origin, f"expected MEKA's true labels and scores; {remedy}", len(rows) + 1)
