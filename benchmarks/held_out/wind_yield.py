"""The yearly yield of wind turbines, from hourly speeds at mast height."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Program, Style


def wind_yield(speed: Floats, hub: Floats, density: Floats, rated: float) -> tuple[Floats, Floats]:
    at_hub = speed * (hub[:, None] / 10.0) ** 0.14
    power = np.minimum(0.5 * density * 5000.0 * 0.42 * at_hub**3 / 1e6, rated)
    power = np.where((at_hub < 3.0) | (at_hub > 25.0), 0.0, power)
    return power.sum(axis=1), (power == rated).mean(axis=1)


def inputs(rng: Generator, n: int) -> Arguments:
    return 7 * rng.weibull(2, (n, 20 * n)), rng.uniform(80, 140, n), rng.normal(1.22, 0.03, 20 * n), 3.0


PROGRAM = Program(wind_yield, inputs, "energy", Style.ARRAY, small=4, large=400)
