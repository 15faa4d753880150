"""The wobble of a star pulled by its planets, solving Kepler's equation by Newton's method."""

import math

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Program, Style


def eccentric_anomaly(mean: float, e: float) -> float:
    anomaly = mean + e * math.sin(mean)
    for _ in range(50):
        step = (anomaly - e * math.sin(anomaly) - mean) / (1.0 - e * math.cos(anomaly))
        anomaly -= step
        if abs(step) < 1e-12:
            break
    return anomaly


def radial_velocity(
    times: Floats, period: Floats, eccentricity: Floats, periastron: Floats, amplitude: Floats
) -> Floats:
    velocity = np.zeros(len(times))
    for t in range(len(times)):
        for planet in range(len(period)):
            e = eccentricity[planet]
            mean = 2.0 * math.pi * (times[t] / period[planet] % 1.0)
            half = 0.5 * eccentric_anomaly(mean, e)
            true = 2.0 * math.atan2(math.sqrt(1.0 + e) * math.sin(half), math.sqrt(1.0 - e) * math.cos(half))
            velocity[t] += amplitude[planet] * (math.cos(true + periastron[planet]) + e * math.cos(periastron[planet]))
    return velocity


def inputs(rng: Generator, n: int) -> Arguments:
    planets = rng.uniform(3, 400, 4), rng.uniform(0, 0.7, 4), rng.uniform(0, 6, 4), rng.uniform(1, 50, 4)
    return np.linspace(0, 2000, n), *planets


PROGRAM = Program(radial_velocity, inputs, "astronomy", Style.LOOP, small=30, large=40_000, parallel=("t",))
