"""The forces and potential energy of atoms in a periodic box."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Program, Style


def nearest_image(d: float, box: float) -> float:
    if d > 0.5 * box:
        return d - box
    if d < -0.5 * box:
        return d + box
    return d


def lennard_jones(positions: Floats, box: float, cutoff: float) -> tuple[Floats, float]:
    n = len(positions)
    forces = np.zeros((n, 3))
    energy = 0.0
    for i in range(n):
        for j in range(n):
            if i == j:
                continue
            dx = nearest_image(positions[i, 0] - positions[j, 0], box)
            dy = nearest_image(positions[i, 1] - positions[j, 1], box)
            dz = nearest_image(positions[i, 2] - positions[j, 2], box)
            r2 = dx * dx + dy * dy + dz * dz
            if r2 < cutoff * cutoff:
                inverse6 = 1.0 / r2**3
                strength = 24.0 * inverse6 * (2.0 * inverse6 - 1.0) / r2
                forces[i, 0] += strength * dx
                forces[i, 1] += strength * dy
                forces[i, 2] += strength * dz
                energy += 2.0 * inverse6 * (inverse6 - 1.0)
    return forces, energy


def inputs(rng: Generator, n: int) -> Arguments:
    lattice = 1.1 * (np.indices((n, n, n)).reshape(3, -1).T + 0.5)
    return np.ascontiguousarray(lattice + rng.uniform(-0.1, 0.1, lattice.shape)), 1.1 * n, 2.2


PROGRAM = Program(lennard_jones, inputs, "molecular dynamics", Style.LOOP, small=4, large=11, parallel=("i",))
