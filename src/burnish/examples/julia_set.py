"""How long each point of a grid takes to escape under z * z + c."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Ints, Program, Style


def escape_time(x: float, y: float, cx: float, cy: float, limit: int) -> int:
    for count in range(limit):
        if x * x + y * y > 4.0:
            return count
        x, y = x * x - y * y + cx, 2.0 * x * y + cy
    return limit


def julia_set(n: int, cx: float, cy: float, limit: int) -> Ints:
    counts = np.empty((n, n), dtype=np.int32)
    for row in range(n):
        y = -1.5 + 3.0 * row / n
        for column in range(n):
            x = -1.5 + 3.0 * column / n
            counts[row, column] = escape_time(x, y, cx, cy, limit)
    return counts


def inputs(rng: Generator, n: int) -> Arguments:
    return n, -0.8, 0.156, 100


PROGRAM = Program(julia_set, inputs, "dynamical systems", Style.LOOP, small=16, large=500, parallel=("row",))
