"""The area of each triangle of a surface mesh, and the surface's centroid."""

import numpy as np
from numpy.random import Generator

from burnish.bench.program import Arguments, Floats, Ints, Program, Style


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
    centroid = (area[:, None] * (a + b + c) / 3).sum(axis=0) / area.sum()
    return area, centroid


def inputs(rng: Generator, n: int) -> Arguments:
    # As in a real mesh, there are two faces to a vertex, and a face's corners are stored near each other.
    corners = np.arange(n)[:, None] // 2 + np.cumsum(rng.integers(1, 20, (n, 3)), axis=1)
    return rng.random((n // 2, 3)), corners % (n // 2)


PROGRAM = Program(mesh_measures, inputs, "geometry", Style.ARRAY, small=200, large=300_000)
