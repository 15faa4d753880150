"""A cellular automaton in which fire spreads through dry trees."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Ints, Program, Style

TREE = 1
BURNING = 2
ASH = 3


def forest_fire(land: Ints, moisture: Floats, steps: int) -> Ints:
    burnt = np.zeros(steps, dtype=np.int64)
    inner = land[1:-1, 1:-1]
    for step in range(steps):
        fire = (land == BURNING).astype(np.uint8)
        neighbors = fire[:-2, 1:-1] + fire[2:, 1:-1] + fire[1:-1, :-2] + fire[1:-1, 2:]
        catches = (inner == TREE) & (0.6 * neighbors > moisture)
        land[land == BURNING] = ASH
        inner[catches] = BURNING
        burnt[step] = catches.sum()
    return burnt


def inputs(rng: Generator, n: int) -> Arguments:
    land = rng.choice(3, (n, n), p=(0.18, 0.8, 0.02)).astype(np.uint8)
    return land, rng.random((n - 2, n - 2)), 20


PROGRAM = Program(forest_fire, inputs, "ecology", Style.ARRAY, small=16, large=500)
