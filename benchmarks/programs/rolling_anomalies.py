"""The readings of a sensor that lie far from their moving average."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Program, Style


def moving_average(x: Floats, window: int) -> Floats:
    total = np.cumsum(x)
    return (total[window:] - total[:-window]) / window


def rolling_anomalies(readings: Floats, window: int, limit: float) -> tuple[Floats, float]:
    mean = moving_average(readings, window)
    variance = moving_average(readings**2, window) - mean**2
    score = (readings[window:] - mean) / np.sqrt(variance)
    unusual = np.abs(score) > limit
    return score[unusual], unusual.mean()


def inputs(rng: Generator, n: int) -> Arguments:
    return np.sin(np.arange(n) / 500) + rng.standard_normal(n), 200, 2.5


PROGRAM = Program(rolling_anomalies, inputs, "time series", Style.ARRAY, small=1_000, large=1_500_000)
