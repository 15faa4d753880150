"""The distance from a gesture to each stored one, by dynamic time warping."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Program, Style


def gesture_match(query: Floats, templates: Floats) -> Floats:
    count, m = templates.shape
    n = len(query)
    distance = np.empty(count)
    for k in range(count):
        cost = np.full((n + 1, m + 1), np.inf)
        cost[0, 0] = 0.0
        for i in range(1, n + 1):
            for j in range(1, m + 1):
                gap = query[i - 1] - templates[k, j - 1]
                cost[i, j] = gap * gap + min(cost[i - 1, j], cost[i, j - 1], cost[i - 1, j - 1])
        distance[k] = np.sqrt(cost[n, m])
    return distance


def inputs(rng: Generator, n: int) -> Arguments:
    return rng.normal(0, 1, n).cumsum(), rng.normal(0, 1, (n, n)).cumsum(axis=1)


PROGRAM = Program(gesture_match, inputs, "human-computer interaction", Style.LOOP, small=12, large=200, parallel=("k",))
