"""Array programs rewritten not to broadcast, which fails at run time under Numba's `parallel=True`."""

import numba
import numpy as np

from benchmarks.tools import adapted_numba
from burnish.bench.program import Floats, Ints
from burnish.examples.layer_norm import gelu
from burnish.examples.nearest_station import haversine


def kmeans(points: Floats, centers: Floats, steps: int) -> Floats:
    for _ in range(steps):
        distances = np.empty((len(centers), len(points)))
        for p in numba.prange(len(points)):
            for k in range(len(centers)):
                distances[k, p] = ((points[p] - centers[k]) ** 2).sum()
        labels = distances.argmin(axis=0)
        centers = np.empty_like(centers)
        for k in numba.prange(len(centers)):
            members = points[labels == k]
            centers[k] = members.sum(axis=0) / max(len(members), 1)
    return centers


def layer_norm(x: Floats, gain: Floats, bias: Floats) -> Floats:
    normalized = np.empty_like(x)
    for row in numba.prange(len(x)):
        centered = x[row] - x[row].mean()
        normalized[row] = gain * centered / np.sqrt((centered**2).mean() + 1e-5) + bias
    return gelu(normalized)


def mesh_measures(vertices: Floats, faces: Ints) -> tuple[Floats, Floats]:
    a = vertices[faces[:, 0]]
    b = vertices[faces[:, 1]]
    c = vertices[faces[:, 2]]
    u = b - a
    v = c - a
    nx = u[:, 1] * v[:, 2] - u[:, 2] * v[:, 1]
    ny = u[:, 2] * v[:, 0] - u[:, 0] * v[:, 2]
    nz = u[:, 0] * v[:, 1] - u[:, 1] * v[:, 0]
    area = 0.5 * np.sqrt(nx**2 + ny**2 + nz**2)
    return area, area @ ((a + b + c) / 3) / area.sum()


def nearest_station(lat: Floats, lon: Floats, station_lat: Floats, station_lon: Floats) -> Floats:
    nearest = np.full(len(lat), np.inf)
    for place in numba.prange(len(lat)):
        for station in range(len(station_lat)):
            distance = haversine(lat[place], lon[place], station_lat[station], station_lon[station])
            nearest[place] = min(nearest[place], distance)
    return nearest


ADAPTED = adapted_numba.ADAPTED | {
    kernel.__name__: kernel for kernel in (kmeans, layer_norm, mesh_measures, nearest_station)
}
