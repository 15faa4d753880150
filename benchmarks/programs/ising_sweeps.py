"""Metropolis sweeps over a lattice of spins, with the random numbers drawn beforehand."""

import math

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Ints, Program, Style


def ising_sweeps(spins: Ints, draws: Floats, beta: float) -> int:
    n = len(spins)
    flips = 0
    for sweep in range(len(draws)):
        for i in range(n):
            for j in range(n):
                field = spins[(i + 1) % n, j] + spins[i - 1, j] + spins[i, (j + 1) % n] + spins[i, j - 1]
                cost = 2 * spins[i, j] * field
                if cost <= 0 or draws[sweep, i, j] < math.exp(-beta * cost):
                    spins[i, j] = -spins[i, j]
                    flips += 1
    return flips


def inputs(rng: Generator, n: int) -> Arguments:
    return 2 * rng.integers(0, 2, (n, n), dtype=np.int8) - 1, rng.random((10, n, n)), 0.44


PROGRAM = Program(ising_sweeps, inputs, "statistical physics", Style.LOOP, small=12, large=256)
