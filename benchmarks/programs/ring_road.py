"""Cars on a ring road under the Nagel-Schreckenberg rules, with the random numbers drawn beforehand."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Ints, Program, Style


def ring_road(position: Ints, speed: Ints, draws: Floats, length: int, top: int) -> Floats:
    steps, cars = draws.shape
    flow = np.zeros(steps)
    for step in range(steps):
        for car in range(cars):
            gap = (position[(car + 1) % cars] - position[car] - 1) % length
            v = min(speed[car] + 1, top, gap)
            if v > 0 and draws[step, car] < 0.3:
                v -= 1
            speed[car] = v
        moved = 0
        for mover in range(cars):
            position[mover] = (position[mover] + speed[mover]) % length
            moved += speed[mover]
        flow[step] = moved / length
    return flow


def inputs(rng: Generator, n: int) -> Arguments:
    return np.sort(rng.choice(6 * n, n, replace=False)), np.zeros(n, np.int64), rng.random((40, n)), 6 * n, 5


PROGRAM = Program(ring_road, inputs, "traffic", Style.LOOP, small=25, large=25_000, parallel=("car", "mover"))
