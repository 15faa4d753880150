"""Which points lie inside a polygon, by counting the edges that a ray crosses."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Ints, Program, Style


def parcel_lookup(points: Floats, polygon: Floats) -> Ints:
    inside = np.zeros(len(points), dtype=np.int64)
    corners = len(polygon)
    for p in range(len(points)):
        x, y = points[p, 0], points[p, 1]
        crossed = False
        j = corners - 1
        for i in range(corners):
            xi, yi, xj, yj = polygon[i, 0], polygon[i, 1], polygon[j, 0], polygon[j, 1]
            if (yi > y) != (yj > y) and x < (xj - xi) * (y - yi) / (yj - yi) + xi:
                crossed = not crossed
            j = i
        if crossed:
            inside[p] = 1
    return inside


def inputs(rng: Generator, n: int) -> Arguments:
    angle, radius = np.linspace(0, 2 * np.pi, 60, endpoint=False), rng.uniform(0.5, 1.0, 60)
    return rng.uniform(-1, 1, (n, 2)), np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


PROGRAM = Program(parcel_lookup, inputs, "land surveying", Style.LOOP, small=30, large=100_000, parallel=("p",))
