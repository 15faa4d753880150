"""A ray tracer for matte spheres under one distant light."""

import math

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Program, Style

Vector = tuple[float, float, float]


def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def normalized(v: Vector) -> Vector:
    length = math.sqrt(dot(v, v))
    return v[0] / length, v[1] / length, v[2] / length


def hit_distance(ray: Vector, center: Vector, radius: float) -> float:
    along = dot(ray, center)
    discriminant = along * along - dot(center, center) + radius * radius
    if discriminant < 0.0:
        return np.inf
    return along - math.sqrt(discriminant)


def ray_spheres(centers: Floats, radii: Floats, n: int) -> Floats:
    image = np.zeros((n, n))
    light = normalized((1.0, 1.0, -1.0))
    for row in range(n):
        for column in range(n):
            ray = normalized((column / n - 0.5, 0.5 - row / n, 1.0))
            nearest = np.inf
            for k in range(len(radii)):
                center = (centers[k, 0], centers[k, 1], centers[k, 2])
                t = hit_distance(ray, center, radii[k])
                if t < nearest:
                    nearest = t
                    normal = normalized((t * ray[0] - center[0], t * ray[1] - center[1], t * ray[2] - center[2]))
                    image[row, column] = 0.1 + 0.9 * max(dot(normal, light), 0.0)
    return image


def inputs(rng: Generator, n: int) -> Arguments:
    return rng.uniform((-4, -4, 8), (4, 4, 14), (30, 3)), rng.uniform(0.3, 1.0, 30), n


PROGRAM = Program(ray_spheres, inputs, "graphics", Style.LOOP, small=12, large=300, parallel=("row",))
