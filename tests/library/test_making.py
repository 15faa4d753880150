"""Creating arrays, and joining, repeating and padding them."""

import numpy as np
from library.samples import ALL, FLOATS, NUMBERS, each, sweep


@each(
    lambda k, x: (np.zeros(k), np.ones((2, k), int, "F"), np.full((k, 2), x), np.full(k, k, np.int8)),
    lambda a, k: (np.zeros_like(a), np.ones_like(a, float), np.full_like(a, k), np.zeros_like(a, shape=(2, 3))),
    lambda k, s, x: (np.array([k, x]), np.array([[s, 1], [2, k]]), np.array(s), np.array([]), np.array(range(k))),
    lambda k1, k2: (np.arange(k1), np.arange(k1, 9, dtype=np.float32), np.arange(k1, 4.5, 0.3), np.arange(7, k1, k2)),
    lambda k, x: (np.linspace(x, 2, k), np.linspace(0, x, 9, False, True), np.linspace(0, 9, k, dtype=int)),
    lambda k1, k2: (np.eye(k1, 4, k2), np.identity(k1, int), np.tri(k1, k=k2), np.triu_indices(k1, k2)),
    lambda k: (np.mgrid[0:k, 1:4], np.mgrid[0:1:0.25, 0:k:3j], np.mgrid[:k], np.indices((k, 2))),
    lambda k: (np.ogrid[0:k, 1:2:4j], np.mgrid[0:1:5j], np.indices((2, 3), sparse=True)),
    lambda v, r, k: (np.meshgrid(v, r), np.meshgrid(v, r, v, indexing="ij", sparse=True), np.diag(v, k)),
    lambda k: np.fromfunction(np.subtract, (k, 3), dtype=int),
    lambda a, k: (np.triu(a, k), np.tril(a)),
)
def test_creation(function):
    sweep(function, special=False, rounds=3)


@each(
    lambda a, b: (np.concatenate((a, b)), np.concatenate([a, b, a], axis=-1), np.concatenate((a, b), None)),
    lambda a, b: (np.stack([a, b]), np.stack((a, b), -1), np.hstack((a, b)), np.vstack((a, b))),
    lambda a, v: np.concatenate((a, v)),
    lambda a, b, k: (np.column_stack((a, b)), np.dstack((a, b)), np.append(a, k), np.append(a, b, 0)),
    lambda a, k: (np.repeat(a, k), a.repeat(2, axis=0), np.repeat(a, np.arange(a.shape[-1]) % 3, -1)),
    lambda a, k: (np.tile(a, k), np.tile(a, (2, 1, 2))),
    lambda a, k: (np.roll(a, k), np.roll(a, k, -1), np.roll(a, (1, k), (0, -1))),
    lambda a, k: (np.diff(a), np.diff(a, 2, axis=0), np.diff(a, prepend=k).copy()),
    lambda a, k: (np.pad(a, k), np.pad(a, (1, 2), constant_values=1)),
    lambda a, k: (np.pad(a, k, "edge"), np.pad(a, (k, 1), mode="wrap")),
    lambda a, k: (np.pad(a, k, "reflect"), np.pad(a, ((1, k),) * a.ndim, "symmetric")),
)
def test_joining(function):
    sweep(function, ALL, rounds=3)


@each(
    lambda a, x: (np.gradient(a), np.gradient(a, x, axis=-1)),
    lambda a, r, x: (np.trapezoid(a), np.trapezoid(a, r), np.trapezoid(a, dx=x, axis=0)),
    lambda v, r: (np.convolve(v, r), np.convolve(v, r, "same"), np.convolve(v, r, mode="valid")),
    lambda v, r: (np.correlate(v, r), np.correlate(v, r, "same"), np.correlate(v, r, "full")),
    lambda a, v: np.polyval(v[:4], a),
)
def test_calculus(function):
    sweep(function, "dflD", exact=False, special=False, rounds=3)


@each(
    lambda k, x: (np.logspace(0, x, k), np.geomspace(1, 1000, k), np.hanning(k), np.hamming(k)),
    lambda a: (np.sinc(a), np.angle(a), np.isposinf(a), np.select([a > 1, a < 0], [a, -a], 7)),
)
def test_formulas(function):
    sweep(function, FLOATS, exact=False, special=False)


@each(lambda q, s: np.fill_diagonal(q, s), lambda q, k: (np.diag(q, k), np.trace(q), q.trace(k)))
def test_diagonals(function):
    sweep(function, NUMBERS, exact=False, special=False)
