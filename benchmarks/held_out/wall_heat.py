"""The temperature through many walls over a day, by implicit steps and the Thomas algorithm."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Program, Style


def wall_heat(temperature: Floats, fourier: Floats, outside: Floats, inside: float) -> Floats:
    walls, layers = temperature.shape
    loss = np.zeros(walls)
    for w in range(walls):
        r = fourier[w]
        upper = np.empty(layers)
        right = np.empty(layers)
        for air in outside:
            upper[0] = -r / (1 + 2 * r)
            right[0] = (temperature[w, 0] + r * air) / (1 + 2 * r)
            for i in range(1, layers):
                pivot = 1 + 2 * r + r * upper[i - 1]
                upper[i] = -r / pivot
                right[i] = (temperature[w, i] + r * right[i - 1]) / pivot
            temperature[w, -1] = right[-1] - upper[-1] * inside
            for i in range(layers - 2, -1, -1):
                temperature[w, i] = right[i] - upper[i] * temperature[w, i + 1]
            loss[w] += inside - temperature[w, -1]
    return loss


def inputs(rng: Generator, n: int) -> Arguments:
    return np.full((n, 24), 15.0), rng.uniform(0.1, 2.0, n), 5 + 8 * np.sin(np.linspace(0, 6.28, 48)), 21.0


PROGRAM = Program(wall_heat, inputs, "building physics", Style.LOOP, small=2, large=2_000, parallel=("w",))
