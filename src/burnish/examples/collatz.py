"""The number of steps that the 3n + 1 map takes to bring each number to 1."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Ints, Program, Style


def collatz(limit: int) -> Ints:
    lengths = np.zeros(limit, dtype=np.int64)
    for start in range(1, limit):
        value = start
        steps = 0
        while value != 1:
            value = value // 2 if value % 2 == 0 else 3 * value + 1
            steps += 1
        lengths[start] = steps
    return lengths


def inputs(rng: Generator, n: int) -> Arguments:
    return (n,)


PROGRAM = Program(collatz, inputs, "number theory", Style.LOOP, small=200, large=80_000, parallel=("start",))
