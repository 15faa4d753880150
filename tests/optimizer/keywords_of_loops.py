import numpy as np
from optimizer.evidence import Example, ops

from burnish.dialects import buffers, flow, vectors

X = np.sin(np.arange(300.0))
GRID = np.sin(np.arange(20.0 * 90)).reshape(20, 90)


def extremes(x):
    low = high = x[0]
    for item in x:
        if item > high:
            high = item
        elif item < low:
            low = item
    return low, high


def smoothed(x):
    level = x[0]
    for item in x:
        level = 0.5 * level + item
    return level


def relaxed(u):
    for i in range(1, u.shape[0]):
        for j in range(1, u.shape[1]):
            u[i, j] = (u[i - 1, j] + u[i, j - 1]) / 3


def mirrored(u):
    for i in range(1, u.shape[0]):
        for j in range(1, u.shape[1]):
            u[i, j] = (u[i - 1, u.shape[1] - j] + u[i, j - 1]) / 3


def distances(x):
    found = np.zeros((len(x), len(x)))
    for i in range(len(x)):
        for j in range(len(x)):
            for k in range(x.shape[1]):
                found[i, j] += abs(x[i, k] - x[j, k])
    return found


def row_sums(x):
    found = np.zeros(len(x))
    for i in range(len(x)):
        for k in range(x.shape[1]):
            found[i] += abs(x[i, k])
    return found


def doubled_by_hand(x):
    i = 0
    while i < len(x):
        x[i] *= 2
        i += 1
    return i


def doubled_at_powers(x):
    i = 1
    while i < len(x):
        x[i] *= 2
        i *= 2


def count(kind):
    return lambda report: len(ops(report, "optimized", kind))


EXAMPLES = {
    "count": Example((doubled_by_hand, X), (doubled_at_powers, X), count(flow.For)),
    "skim": Example((extremes, X), (smoothed, X), count(vectors.AnyLane)),
    "pack": Example((distances, GRID), (row_sums, GRID), count(buffers.Alloc)),
    "skew": Example((relaxed, GRID), (mirrored, GRID), count(flow.For)),
}
