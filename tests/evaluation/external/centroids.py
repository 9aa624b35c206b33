"""A user's program, for the dense sample: python centroids.py TRAIN TEST [SCORES].

A label's score says how much nearer a row lies to the mean of its rows than to that of the others.
"""

import math
import sys
from pathlib import Path

FEATURES = 6


def rows_of(path):
    lines = Path(path).read_text().partition("@data\n")[2].splitlines()
    cells = [[float(c) if c[-1].isdigit() else 0 for c in line.split(",")] for line in lines]
    return [(row[:FEATURES], row[FEATURES:]) for row in cells]


def scores(train_path, test_path):
    train = rows_of(train_path)
    spans = [max(column) - min(column) or 1 for column in zip(*(x for x, _ in train), strict=True)]

    def scaled(x):
        return [value / span for value, span in zip(x, spans, strict=True)]

    def centre(label, value):
        rows = [scaled(x) for x, y in train if y[label] == value]
        return [sum(column) / len(rows) for column in zip(*rows, strict=True)]

    centres = [(centre(label, 0), centre(label, 1)) for label in range(len(train[0][1]))]
    lines = []
    for x, _ in rows_of(test_path):
        distances = [[math.dist(scaled(x), each) for each in pair] for pair in centres]
        lines.append(",".join(str(far / (far + near)) for far, near in distances) + "\n")
    return "".join(lines)


if __name__ == "__main__":
    text = scores(*sys.argv[1:3])
    Path(sys.argv[3]).write_text(text) if sys.argv[3:] else print(text, end="")
