"""Seeded arguments for differential tests. `BURNISH_TEST_ROUNDS=20` makes every sweep twenty times as long."""

import inspect
import os
import zlib
from functools import partial

import numpy as np
import pytest
from differential import check

ROUNDS = int(os.environ.get("BURNISH_TEST_ROUNDS", "1"))

FLOATS, COMPLEXES, SIGNED, UNSIGNED = "dfd", "DF", "lib", "BHL"
INTS = SIGNED + UNSIGNED
NUMBERS = FLOATS + INTS
REALS = NUMBERS + "?d"
ALL = REALS + COMPLEXES
LAYOUTS = ("C", "C", "F", "strided", "reversed", "permuted", "broadcast")
SPECIAL = (np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0, 0.5, 2.0)


def values(rng, dtype, shape, special=False):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind == "c":
        made = np.empty(shape, dtype)
        made.real, made.imag = (values(rng, float, shape, special) for _ in range(2))
        return made
    if dtype.kind == "f":
        plain, odd = rng.normal(0, 3, shape), np.array(SPECIAL)
    else:
        limits = np.iinfo(dtype)
        plain = rng.integers(max(limits.min, -9), 10, shape, dtype)
        odd = np.array([limits.min, limits.max, 0, 1, limits.max // 2], dtype)
    return np.where(rng.random(shape) < 0.2 * special, rng.choice(odd, shape), plain).astype(dtype)


def laid_out(rng, array, layout):
    if not array.ndim or layout == "C":
        return array
    if layout == "F":
        return np.asfortranarray(array)
    if layout == "broadcast":
        return np.broadcast_to(array[:1], array.shape)
    if layout == "permuted":
        axes = rng.permutation(array.ndim)
        return array.transpose(axes).copy().transpose(np.argsort(axes))
    if layout == "reversed":
        return np.flip(np.flip(array).copy())
    return np.repeat(array, 2, axis=-1)[..., ::2]


def draw(rng, names, dtypes, ranks, special, empty):
    """An argument for each name, whose first letter says what it is.

    a, b, c: arrays of one shape. m: a mask of that shape. i: indices for its first axis. r: a vector as long as its
    last axis. v, w: vectors of another length. q: a well-conditioned symmetric matrix of that size.
    k: a small int. x: a float. s: a NumPy scalar. g: a random generator.
    """
    rank = rng.choice(ranks)
    extents = (0, 1, 2, 3, 5, 5, 8, 19, 37, 70)[not empty :]
    shape = tuple(int(rng.choice(extents if axis >= rank - 2 else extents[:5])) for axis in range(rank))
    length, first = int(rng.choice(extents)), rng.choice(list(dtypes))

    def array(shape, dtype=None):
        dtype = dtype or (first if rng.random() < 0.7 else rng.choice(list(dtypes)))
        return laid_out(rng, values(rng, dtype, shape, special and rng.random() < 0.6), rng.choice(LAYOUTS))

    def matrix():
        noise = values(rng, first, (length, length))
        return (noise @ noise.conj().T + 40 * length * np.eye(length)).astype(first)

    makers = {
        **dict.fromkeys("abc", lambda: array(shape)),
        **dict.fromkeys("vw", lambda: array((length,))),
        "m": lambda: array(shape, "?"),
        "r": lambda: array(shape[-1:]),
        "i": lambda: rng.integers(-shape[0], max(shape[0], 1), length),
        "q": matrix,
        "k": lambda: int(rng.integers(-3, 6)),
        "x": lambda: float(values(rng, float, (), special)),
        "s": lambda: array(())[()],
        "g": lambda: np.random.default_rng(length),
    }
    return tuple(makers[name[0]]() for name in names)


def sweep(function, dtypes=ALL, ranks=(1, 2, 3), *, exact=True, special=True, empty=True, rounds=2):
    """Compare a function with NumPy on random arguments, chosen by the names of its parameters."""
    names = list(inspect.signature(function).parameters)
    seed = zlib.crc32(inspect.getsource(function).encode())
    for number in range(rounds * ROUNDS):
        check(
            function,
            partial(lambda n: draw(np.random.default_rng([seed, n]), names, dtypes, ranks, special, empty), number),
            exact=exact,
        )


def each(*functions):
    """Run a test for each of these functions, named by its line."""
    return pytest.mark.parametrize("function", functions, ids=lambda each: f"line{each.__code__.co_firstlineno}")
