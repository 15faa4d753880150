"""The most valuable load within a weight, and the items that make it up."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Ints, Program, Style


def knapsack(weights: Ints, values: Ints, limit: int) -> tuple[int, Ints]:
    n = len(weights)
    best = np.zeros((n + 1, limit + 1), dtype=np.int64)
    for item in range(1, n + 1):
        weight = weights[item - 1]
        for room in range(limit + 1):
            if weight <= room:
                best[item, room] = max(best[item - 1, room], best[item - 1, room - weight] + values[item - 1])
            else:
                best[item, room] = best[item - 1, room]
    taken = np.zeros(n, dtype=np.int64)
    room = limit
    for item in range(n, 0, -1):
        if best[item, room] != best[item - 1, room]:
            taken[item - 1] = 1
            room -= weights[item - 1]
    return best[n, limit], taken


def inputs(rng: Generator, n: int) -> Arguments:
    return rng.integers(1, 60, n), rng.integers(1, 100, n), 10 * n


PROGRAM = Program(knapsack, inputs, "operations research", Style.LOOP, small=15, large=400)
