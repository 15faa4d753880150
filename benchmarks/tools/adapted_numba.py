"""Array programs changed as little as Numba needs.

It has no `keepdims`, no `axis` for `diff`, `max`, `mean` or `min`, and no assignment through a two-dimensional mask.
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


def drug_levels(times: Floats, doses: Floats, absorption: Floats, clearance: Floats) -> tuple[Floats, Floats]:
    level = np.zeros((len(absorption), len(times)))
    ka, ke = absorption[:, None], clearance[:, None]
    for taken in doses:
        since = np.maximum(times - taken, 0.0)
        level += ka / (ka - ke) * (np.exp(-ke * since) - np.exp(-ka * since))
    exposure = (0.5 * (level[:, 1:] + level[:, :-1]) * np.diff(times)).sum(axis=1)
    return np.array([row.max() for row in level]), exposure


def glacier_flow(ice: Floats, bed: Floats, cell: float, dt: float, steps: int) -> float:
    for _ in range(steps):
        surface = bed + ice
        mean = 0.25 * (ice[1:, 1:] + ice[:-1, 1:] + ice[1:, :-1] + ice[:-1, :-1])
        sx = (surface[1:] - surface[:-1]) / cell
        sy = (surface[:, 1:] - surface[:, :-1]) / cell
        slope = (0.5 * (sx[:, 1:] + sx[:, :-1])) ** 2 + (0.5 * (sy[1:] + sy[:-1])) ** 2
        spread = 2e-5 * mean**5 * slope
        qx = 0.5 * (spread[:, 1:] + spread[:, :-1]) * sx[:, 1:-1]
        qy = 0.5 * (spread[1:] + spread[:-1]) * sy[1:-1]
        balance = np.minimum(0.005 * (surface[1:-1, 1:-1] - 500.0), 1.0)
        ice[1:-1, 1:-1] += dt * (((qx[1:] - qx[:-1]) + (qy[:, 1:] - qy[:, :-1])) / cell + balance)
        ice[:] = np.maximum(ice, 0.0)
    return ice.sum() * cell**2


def green_cover(red: Ints, infrared: Ints, quality: Ints) -> tuple[Floats, Ints]:
    r, n = red.astype(np.float32), infrared.astype(np.float32)
    index = (n - r) / (n + r + np.float32(1e-6))
    clear = (quality & 6) == 0
    mean = (index * clear).sum(axis=0).astype(np.float64) / np.maximum(clear.sum(axis=0), 1)
    return mean, np.argmax(np.where(clear, index, np.float32(-2)), axis=0)


def price_baskets(price: Floats, features: Floats, tastes: Floats, thrift: Floats) -> tuple[Floats, float]:
    utility = tastes @ features.T - thrift[:, None] * price
    weight = np.exp(utility)
    choice = weight / (1.0 + weight.sum(axis=1))[:, None]
    share = choice.sum(axis=0) / len(thrift)
    elasticity = -(thrift[:, None] * choice * (1 - choice)).sum(axis=0) / len(thrift) * price / share
    return elasticity, float(share @ price)


def wind_yield(speed: Floats, hub: Floats, density: Floats, rated: float) -> tuple[Floats, Floats]:
    at_hub = speed * (hub[:, None] / 10.0) ** 0.14
    power = np.minimum(0.5 * density * 5000.0 * 0.42 * at_hub**3 / 1e6, rated)
    power = np.where((at_hub < 3.0) | (at_hub > 25.0), 0.0, power)
    return power.sum(axis=1), (power == rated).sum(axis=1) / len(density)


_KERNELS = drug_levels, forest_fire, glacier_flow, green_cover, kmeans, layer_norm, nearest_station, price_baskets
ADAPTED = {kernel.__name__: kernel for kernel in (*_KERNELS, wind_yield)}
