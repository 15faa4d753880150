"""Array programs changed as little as Numba needs.

It has no `keepdims`, no `axis` for `mean` or `min`, and no assignment through a two-dimensional mask.
"""

import numpy as np

from benchmarks.programs.forest_fire import ASH, BURNING, TREE
from burnish.bench.program import Floats, Ints
from burnish.examples.layer_norm import gelu
from burnish.examples.nearest_station import haversine


def forest_fire(land: Ints, moisture: Floats, steps: int) -> Ints:
    burnt = np.zeros(steps, dtype=np.int64)
    inner = land[1:-1, 1:-1]
    for step in range(steps):
        fire = (land == BURNING).astype(np.uint8)
        neighbors = fire[:-2, 1:-1] + fire[2:, 1:-1] + fire[1:-1, :-2] + fire[1:-1, 2:]
        catches = (inner == TREE) & (0.6 * neighbors > moisture)
        land[:] = np.where(land == BURNING, np.uint8(ASH), land)
        inner[:] = np.where(catches, np.uint8(BURNING), inner)
        burnt[step] = catches.sum()
    return burnt


def kmeans(points: Floats, centers: Floats, steps: int) -> Floats:
    clusters = np.arange(len(centers))
    for _ in range(steps):
        distances = ((points[:, None, :] - centers[None, :, :]) ** 2).sum(axis=2)
        labels = distances.argmin(axis=1)
        members = (clusters[:, None] == labels).astype(np.float64)
        centers = members @ points / np.maximum(members.sum(axis=1), 1.0)[:, None]
    return centers


def layer_norm(x: Floats, gain: Floats, bias: Floats) -> Floats:
    width = np.float32(x.shape[1])
    centered = x - (x.sum(axis=1) / width)[:, None]
    variance = ((centered**2).sum(axis=1) / width)[:, None]
    return gelu(gain * centered / np.sqrt(variance + np.float32(1e-5)) + bias)


def nearest_station(lat: Floats, lon: Floats, station_lat: Floats, station_lon: Floats) -> Floats:
    distance = haversine(lat[:, None], lon[:, None], station_lat, station_lon)
    nearest = np.empty(len(lat))
    for place in range(len(lat)):
        nearest[place] = distance[place].min()
    return nearest


ADAPTED = {kernel.__name__: kernel for kernel in (forest_fire, kmeans, layer_norm, nearest_station)}
