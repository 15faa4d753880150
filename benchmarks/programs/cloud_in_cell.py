"""The mass of particles, shared among the eight nearest cells of a periodic grid."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Program, Style


def cloud_in_cell(density: Floats, positions: Floats, masses: Floats, box: float) -> None:
    cells = len(density)
    for p in range(len(masses)):
        x = positions[p, 0] / box * cells
        y = positions[p, 1] / box * cells
        z = positions[p, 2] / box * cells
        i, j, k = int(x), int(y), int(z)
        for di in range(2):
            wx = x - i if di else 1.0 - (x - i)
            for dj in range(2):
                wy = y - j if dj else 1.0 - (y - j)
                for dk in range(2):
                    wz = z - k if dk else 1.0 - (z - k)
                    density[(i + di) % cells, (j + dj) % cells, (k + dk) % cells] += masses[p] * wx * wy * wz


def inputs(rng: Generator, n: int) -> Arguments:
    cells = round(n ** (1 / 3))
    return np.zeros((cells, cells, cells)), rng.uniform(0, 100, (n, 3)), rng.uniform(0.5, 2, n), 100.0


PROGRAM = Program(cloud_in_cell, inputs, "cosmology", Style.LOOP, small=200, large=300_000)
