"""The great-circle distance from each place to its nearest weather station."""

# NumPy's stubs type these results as Any.
# mypy: no-warn-return-any

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Program, Style

EARTH_RADIUS_KM = 6371.0


def haversine(lat1: Floats, lon1: Floats, lat2: Floats, lon2: Floats) -> Floats:
    h = np.sin((lat2 - lat1) / 2) ** 2 + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(h))


def nearest_station(lat: Floats, lon: Floats, station_lat: Floats, station_lon: Floats) -> Floats:
    distance = haversine(lat[:, None], lon[:, None], station_lat, station_lon)
    return np.min(distance, axis=1)


def inputs(rng: Generator, n: int) -> Arguments:
    return rng.uniform(-1.5, 1.5, n), rng.uniform(-3, 3, n), rng.uniform(-1.5, 1.5, 100), rng.uniform(-3, 3, 100)


PROGRAM = Program(nearest_station, inputs, "geography", Style.ARRAY, small=8, large=10_000)
