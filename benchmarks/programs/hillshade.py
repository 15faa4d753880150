"""The light on a terrain and its steep share, from the slope and the aspect of each cell."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Program, Style


def hillshade(height: Floats, cell: float, azimuth: float, altitude: float) -> tuple[Floats, float]:
    east = (height[1:-1, 2:] - height[1:-1, :-2]) / (2 * cell)
    north = (height[2:, 1:-1] - height[:-2, 1:-1]) / (2 * cell)
    slope = np.arctan(np.hypot(east, north))
    aspect = np.arctan2(north, -east)
    light = np.sin(altitude) * np.cos(slope) + np.cos(altitude) * np.sin(slope) * np.cos(azimuth - aspect)
    return np.clip(light, 0.0, 1.0), np.mean(slope > 0.5)


def inputs(rng: Generator, n: int) -> Arguments:
    return rng.normal(0, 1, (n, n)).cumsum(axis=0).cumsum(axis=1), 30.0, 5.5, 0.8


PROGRAM = Program(hillshade, inputs, "geomorphology", Style.ARRAY, small=16, large=900)
