"""The thickness of an ice cap on a bed, under the shallow-ice approximation."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Program, Style


def glacier_flow(ice: Floats, bed: Floats, cell: float, dt: float, steps: int) -> float:
    for _ in range(steps):
        surface = bed + ice
        mean = 0.25 * (ice[1:, 1:] + ice[:-1, 1:] + ice[1:, :-1] + ice[:-1, :-1])
        sx = np.diff(surface, axis=0) / cell
        sy = np.diff(surface, axis=1) / cell
        slope = (0.5 * (sx[:, 1:] + sx[:, :-1])) ** 2 + (0.5 * (sy[1:] + sy[:-1])) ** 2
        spread = 2e-5 * mean**5 * slope
        qx = 0.5 * (spread[:, 1:] + spread[:, :-1]) * sx[:, 1:-1]
        qy = 0.5 * (spread[1:] + spread[:-1]) * sy[1:-1]
        balance = np.minimum(0.005 * (surface[1:-1, 1:-1] - 500.0), 1.0)
        ice[1:-1, 1:-1] += dt * ((np.diff(qx, axis=0) + np.diff(qy, axis=1)) / cell + balance)
        np.maximum(ice, 0.0, out=ice)
    return ice.sum() * cell**2


def inputs(rng: Generator, n: int) -> Arguments:
    hill = np.outer(np.hanning(n), np.hanning(n))
    return 100 * hill, 900 * hill + rng.normal(0, 0.1, (n, n)), 500.0, 0.01, 10


PROGRAM = Program(glacier_flow, inputs, "glaciology", Style.ARRAY, small=12, large=400)
