"""The X-ray intensity that a unit cell scatters into each reflection."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Program, Style


def structure_factor(hkl: Floats, positions: Floats, electrons: Floats, b_factor: float) -> Floats:
    phase = 2 * np.pi * (hkl @ positions.T)
    amplitude = (electrons * np.exp(1j * phase)).sum(axis=1)
    damping = np.exp(-b_factor * (hkl**2).sum(axis=1))
    return np.abs(amplitude * damping) ** 2


def inputs(rng: Generator, n: int) -> Arguments:
    return rng.integers(-12, 13, (n, 3)).astype(np.float64), rng.random((80, 3)), rng.uniform(1, 16, 80), 0.002


PROGRAM = Program(structure_factor, inputs, "crystallography", Style.ARRAY, small=10, large=10_000)
