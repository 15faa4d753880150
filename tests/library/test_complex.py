"""Complex products and quotients round as NumPy's and Python's do, which an iterated map would otherwise magnify."""

import platform

import numpy as np
import pytest

import burnish

# Elsewhere the C compiler decides which products NumPy and CPython fuse.
pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the bits are known for x86-64")


def arrays(z, w):
    return z * w, z**2, np.square(w), z * (0.3 - 0.7j), z / w, 1 / w


def numpy_scalars(z, w):
    return [[z[i] * w[i], z[i] / w[i]] for i in range(len(z))]


def python_scalars(z, w):
    return [[a * b, a / b, a**2] for a, b in zip(z.tolist(), w.tolist())]


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("function", [arrays, numpy_scalars, python_scalars])
def test_the_bits_are_the_same(function, dtype):
    z, w = (np.random.default_rng(0).normal(size=(2, 256, 2)) @ [1, 1j]).astype(dtype)
    np.testing.assert_array_equal(burnish.jit(function, strict=True)(z, w), function(z, w))
