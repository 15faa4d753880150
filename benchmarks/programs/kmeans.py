"""Lloyd's algorithm for clustering points."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Program, Style


def kmeans(points: Floats, centers: Floats, steps: int) -> Floats:
    clusters = np.arange(len(centers))
    for _ in range(steps):
        distances = ((points[:, None, :] - centers[None, :, :]) ** 2).sum(axis=2)
        labels = distances.argmin(axis=1)
        members = (clusters[:, None] == labels).astype(np.float64)
        centers = members @ points / np.maximum(members.sum(axis=1, keepdims=True), 1.0)
    return centers


def inputs(rng: Generator, n: int) -> Arguments:
    points = rng.standard_normal((n, 6)) + 3.0 * rng.integers(0, 2, (n, 6))
    return points, points[:8].copy(), 5


PROGRAM = Program(kmeans, inputs, "data mining", Style.ARRAY, small=40, large=20_000)
