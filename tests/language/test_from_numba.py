"""Code that was written for Numba, with the import changed."""

import numpy as np
import pytest
from differential import assert_same, check, refused

import burnish

OPTIONS = [
    {"cache": True, "nogil": True, "parallel": True, "boundscheck": False},
    {"inline": "always", "fastmath": True},
    {"inline": "never", "fastmath": {"nsz", "arcp"}, "error_model": "python", "debug": False, "looplift": False},
]


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("signature", [(), ("float64(float64[::1])",), (["f8(f8[:])", "f4(f4[:])"],)])
def test_options(signature, options):
    f = burnish.njit(*signature, **options)(lambda a: a[5])
    assert f(np.arange(6.0)) == 5 and f.options.strict and f.options.fastmath == (options.get("fastmath") is True)
    with pytest.raises(IndexError):
        f(np.ones(2))


@pytest.mark.parametrize("options", [{"fastmath": "fast"}, {"fastmath": {"quick"}}, {"paralel": True}])
def test_mistaken_option(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        burnish.njit(**options)


def test_vectorize_broadcasts_like_a_ufunc():
    @burnish.vectorize
    def ramp(x, low):
        """Doc."""
        return x - low if x > low else x * 0

    a, b = np.arange(6.0).reshape(2, 3), np.arange(3, dtype=np.float32)
    for x, low in [(a, b), (a, 1.0), (a.T, 2), (b, b[:, None]), (np.int8(3), np.int8(1)), (a[:0], b), ((1, 5), 2)]:
        assert_same(np.maximum(np.subtract(x, low), 0), ramp(x, low), order=False)
    assert (ramp.__name__, ramp.__doc__) == ("ramp", "Doc.")
    with pytest.raises(ValueError, match="broadcast"):
        ramp(a, np.ones(2))


def test_vectorize_with_out():
    add = burnish.vectorize(["float64(float64, float64)"])(lambda x, y: x + y)
    a, out = np.arange(3), np.zeros((2, 3))
    assert add(a, 1, out=out) is out and out.tolist() == [[1, 2, 3]] * 2
    assert add(out, a, out) is out and out.tolist() == [[1, 3, 5]] * 2
    with pytest.raises(TypeError):
        add(a, a, out=a)
    with pytest.raises(TypeError):
        add(a)


def test_vectorize_raises_what_its_function_does():
    def root(x):
        if x < 0:
            raise ValueError("negative")
        total = 0.0
        while total * total < x:
            total += 1
        return total

    assert burnish.vectorize(root)(np.array([4, 5])).tolist() == [2, 3]
    with pytest.raises(ValueError, match="negative"):
        burnish.vectorize(root)(np.array([4, -5]))


numba = pytest.importorskip("numba", exc_type=ImportError)  # It refuses the newest NumPy.


def test_callees_that_numba_has_decorated():
    plain, lazy = numba.jit(lambda x: x + 1), numba.vectorize(lambda x: x * 2)
    typed = numba.vectorize(["float32(float32)"])(lambda x: x * x)
    helper = numba.extending.register_jitable(lambda x: -x)

    def f(a):
        return plain(a), lazy(a), lazy(a[1]), typed(a), helper(a)

    a = np.arange(3, dtype=np.int16)
    assert_same((a + 1, a * 2, a[1] * 2, np.float32(a * a), -a), burnish.njit(f)(a))
    assert not plain.signatures


def test_type_objects_as_dtypes_and_casts():
    def f(a, kind):
        made = np.zeros(2, numba.int32), np.ones(2, dtype=kind), a.astype(numba.boolean), np.empty(0, numba.types.f4)
        return made, numba.uint8(a[1]), numba.float32(0.1), numba.int64(2.7), numba.complex64(1)

    made = np.zeros(2, np.int32), np.ones(2), np.array([False, True]), np.empty(0, np.float32)
    expected = made, np.uint8(1), np.float32(0.1), np.int64(2), np.complex64(1)
    assert_same(expected, burnish.njit(numba.float64(numba.int64[:]))(f)(np.arange(2), numba.float64))


def test_literal_unroll_and_pndindex():
    def f(a):
        total = 0
        for item in numba.literal_unroll((1, 2.5, a)):
            total = total + item
        for index in numba.pndindex(a.shape):
            a[index] += 1
        return total

    check(f, (np.ones((2, 2)),))


def test_the_rest_of_numba_is_refused():
    refused(lambda: numba.typed.List(), match="cannot be compiled")
