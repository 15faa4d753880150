"""A slice of a body from its filtered projections, with linear interpolation along the detector."""

import math

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Program, Style


def backprojection(image: Floats, sinogram: Floats, angles: Floats) -> None:
    n, bins = len(image), sinogram.shape[1]
    cosines, sines = np.cos(angles), np.sin(angles)
    for row in range(n):
        for column in range(n):
            total = 0.0
            for view in range(len(angles)):
                t = (column - n / 2) * cosines[view] + (row - n / 2) * sines[view] + bins / 2
                left = math.floor(t)
                if 0 <= left < bins - 1:
                    total += (left + 1 - t) * sinogram[view, left] + (t - left) * sinogram[view, left + 1]
            image[row, column] = total * math.pi / len(angles)


def inputs(rng: Generator, n: int) -> Arguments:
    return np.zeros((n, n)), rng.normal(0, 1, (n // 2, n)), np.linspace(0, np.pi, n // 2, endpoint=False)


PROGRAM = Program(backprojection, inputs, "medical imaging", Style.LOOP, small=14, large=150, parallel=("row",))
