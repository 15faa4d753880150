"""The daily water balance of many fields, with runoff, drainage and the stress of the crop."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Program, Style


def soil_water(rain: Floats, temperature: Floats, capacity: Floats, curve: Floats) -> tuple[Floats, Floats]:
    water = 0.6 * capacity
    growth = np.zeros_like(capacity)
    retention = 25400.0 / curve - 254.0
    for day in range(len(rain)):
        excess = np.maximum(rain[day] - 0.2 * retention, 0.0)
        runoff = excess**2 / (excess + retention)
        demand = 0.9 * np.exp(0.062 * temperature[day])
        stress = np.minimum(water / (0.5 * capacity), 1.0)
        water = water + rain[day] - runoff - demand * stress
        water = np.where(water > capacity, capacity, water)
        growth += stress * np.maximum(temperature[day] - 8.0, 0.0)
    return water, growth


def inputs(rng: Generator, n: int) -> Arguments:
    rain = rng.gamma(0.4, 12.0, (60, n))
    return rain, rng.normal(18, 6, (60, n)), rng.uniform(80, 220, n), rng.uniform(60, 90, n)


PROGRAM = Program(soil_water, inputs, "agronomy", Style.ARRAY, small=20, large=40_000)
