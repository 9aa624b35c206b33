"""Slow, plain versions of the algorithms. They share no code with the package."""

import math
from collections import Counter

import numpy as np


def irlbl(Y):
    counts = [sum(column) for column in zip(*np.asarray(Y).tolist(), strict=True)]
    return {label: max(counts) / count for label, count in enumerate(counts) if count}


def mean_ir(Y):
    return sum(irlbl(Y).values()) / len(irlbl(Y))


def minority(Y):
    mean = mean_ir(Y)
    return {label for label, ratio in irlbl(Y).items() if ratio > mean + 1e-9}


def labelset(row):
    return {label for label, on in enumerate(row) if on}


def scumble(row, ratios):
    own = [ratios[label] for label in labelset(row)]
    return 1 - math.prod(own) ** (1 / len(own)) / (sum(own) / len(own)) if own else 0


def neighbors(X, k, queries=None, among=None, nominal=(), scale="range"):
    X = np.array(X, float)
    spans = []
    for at, column in enumerate(X.T):
        known = column[~np.isnan(column)].tolist() or [0]
        spans.append(max(known) - min(known) if scale == "range" else 1)
        column[np.isnan(column)] = -12345 if at in nominal else sum(known) / len(known)
    found = []
    for query in range(len(X)) if queries is None else queries:
        distances = np.zeros(len(X))
        for at, column in enumerate(X.T):
            difference = column - column[query]
            distances += difference != 0 if at in nominal else (difference / (spans[at] or 1)) ** 2
        others = [row for row in (range(len(X)) if among is None else among) if row != query]
        found.append(sorted(others, key=lambda row: (distances[row], row))[:k])
    return found


def mlenn_removed(X, Y, k, threshold):
    rare, removed = minority(Y), []
    for row, near in enumerate(neighbors(X, k)):
        own = labelset(Y[row])
        others = [labelset(Y[each]) for each in near]
        votes = sum(len(own ^ other) / (len(own) + len(other) or 1) > threshold for other in others)
        if not own & rare and near and votes >= len(near) / 2:
            removed.append(row)
    return removed


def mltl_removed(X, Y, threshold):
    rare, removed = minority(Y), []
    for row, (near,) in enumerate(neighbors(X, 1)):
        own, other = labelset(Y[row]), labelset(Y[near])
        if own - rare and len(own ^ other) / len(own | other) > threshold:
            removed.append(row)
    return removed


def lprus_total(Y, percentage):
    sizes = Counter(map(tuple, Y)).values()
    excess = sum(max(0, size - math.ceil(len(Y) / len(sizes))) for size in sizes)
    return min(excess, len(Y) * percentage // 100)


def hardness(Y, near):
    """The S of MLSOL and MLUL."""
    S = np.zeros(Y.shape)
    for label, column in enumerate(Y.T):
        rarer = int(2 * column.sum() <= len(column))
        for row, others in enumerate(near):
            opposed = sum(column[other] != column[row] for other in others) / len(others)
            S[row, label] = opposed if column[row] == rarer and opposed < 1 else 0
        S[:, label] /= S[:, label].sum() or 1
    return S


def mlul_importance(X, Y, k):
    near = neighbors(X, k)
    S = hardness(Y, near)
    scores = []
    for row in range(len(Y)):
        effects = [
            (S[other] * np.where(Y[other] == Y[row], 1, -1)).sum()
            for other in range(len(Y))
            if row in near[other]
        ]
        scores.append(S[row].sum() + (np.mean(effects) if effects else 0))
    return np.array(scores) - min(scores)


def greedy_mean_ir(Y, budget):
    """Add one row at a time to the labelset that lowers MeanIR most."""
    rows = [tuple(row) for row in Y]
    for _ in range(budget):
        best = min(sorted(set(rows)), key=lambda extra: mean_ir([*rows, extra]))
        if mean_ir([*rows, best]) >= mean_ir(rows) - 1e-9:
            break
        rows.append(best)
    return mean_ir(rows)


def mlknn(X, Y, train, test, k):
    inner = neighbors(X, k, train, train, scale="none")
    predicted = np.zeros((len(test), Y.shape[1]), bool)
    for label, column in enumerate(Y.T):
        seen = [(column[row], column[near].sum()) for row, near in zip(train, inner, strict=True)]
        for at, near in enumerate(neighbors(X, k, test, train, scale="none")):
            chance = {}
            for value in (0, 1):
                count = sum(own == value for own, _ in seen)
                likelihood = (1 + seen.count((value, column[near].sum()))) / (k + 1 + count)
                chance[value] = (1 + count) / (2 + len(train)) * likelihood
            predicted[at, label] = chance[1] > chance[0]
    return predicted
