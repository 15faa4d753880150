"""Every numeric ufunc, on every pair of awkward values."""

import itertools

import numpy as np
import pytest
from differential import check, refused
from library.samples import ALL, FLOATS, INTS, NUMBERS, REALS, ROUNDS, each, sweep

EXACT = """add subtract multiply divide floor_divide remainder fmod divmod negative positive absolute fabs sign sqrt
square reciprocal floor ceil trunc rint modf frexp copysign nextafter spacing signbit heaviside conjugate isnan isinf
isfinite equal not_equal less less_equal greater greater_equal logical_and logical_or logical_xor logical_not invert
bitwise_and bitwise_or bitwise_xor left_shift right_shift bitwise_count gcd lcm deg2rad rad2deg"""
ROUNDED = """minimum maximum fmin fmax exp exp2 expm1 log log2 log10 log1p cbrt hypot power float_power logaddexp
logaddexp2 sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh arcsinh arccosh arctanh"""


def awkward(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        numbers = (limits.min, limits.min + 1, -7, -2, -1, 0, 1, 2, 3, 6, 8, 31, 64, limits.max - 1, limits.max)
        return np.array([number for number in numbers if number >= limits.min], dtype)
    if dtype.kind == "c":
        parts = (0.0, -0.0, 0.3, -1.0, 1.0, 2.5, -7.0)
        return np.array([complex(*pair) for pair in itertools.product(parts, parts)], dtype)
    limits = np.finfo(dtype)
    sizes = np.array([0, limits.smallest_subnormal, 1e-9, 0.1, 0.5, 1, 1.5, 2, 3, 7.25, 1e9, limits.max, np.inf], dtype)
    return np.concatenate([sizes, -sizes, np.array([np.nan], dtype)])


def applying(ufuncs):
    def apply_all(a, b):
        return [ufunc(a) if ufunc.nin == 1 else ufunc(a, b) for ufunc in ufuncs]

    return apply_all


def accepts(ufunc, a):
    try:
        loop = ufunc.resolve_dtypes((a.dtype,) * ufunc.nin + (None,) * ufunc.nout)
    except TypeError:
        return False
    undefined = a.dtype.kind in "biu" and ufunc in (np.reciprocal, np.power)  # Those have tests of their own.
    return np.float16 not in loop and not undefined


@pytest.mark.parametrize("names", [EXACT, ROUNDED], ids=["exact", "rounded"])
@pytest.mark.parametrize("code", "?bLldfDF" + "BhHiI" * (ROUNDS > 1))
def test_awkward_values(code, names):
    items = awkward(np.dtype(code))
    a, b = (grid.ravel() for grid in np.meshgrid(items, items))
    ufuncs = [ufunc for ufunc in map(np.__dict__.get, names.split()) if accepts(ufunc, a)]
    if names is ROUNDED and code not in "dfDF":
        ufuncs = ufuncs[:4]  # The rest cast to floats first.
    for start in range(0, len(ufuncs), 1 if ROUNDS > 1 else 12):
        group = tuple(ufuncs[start : start + (1 if ROUNDS > 1 else 12)])
        try:
            check(applying(group), (a, b), exact=names is EXACT and a.dtype.kind != "c")
        except Exception as error:
            error.add_note(f"among {[ufunc.__name__ for ufunc in group]}")
            raise


@each(
    lambda a, b, r: (a + b, a * r, a < b, a != r),
    lambda a, k, x: (a + k, k * a, a - x, a == k, a >= x),
    lambda a, s: (a * s, s + a, s > a, s * s, s + 1, s * 0.5),
    lambda a, b: np.add(a, b, out=a),
    lambda a, k: np.multiply(a, k, a),
    lambda a, r: np.add(r, r, out=a),
    lambda a, b: np.add(a, b, dtype=np.float64),
    lambda a, b, m: np.add(a, b, out=a, where=m),
    lambda a, v: np.multiply.outer(a, v),
    lambda a, b, m, k: (np.where(m, a, b), np.where(a, 1.5, b), np.where(m, k, 0)),
)
def test_broadcasting_and_promotion(function):
    sweep(function, REALS, (0, 1, 2, 3), rounds=4)


@each(
    lambda a, k: (a**2, a**k),
    lambda a, b: a**b,
    lambda a, x: (a**x, a**0.5, a**3, 2.0**a),
    lambda a, b, k: (np.clip(a, -2, 3), np.clip(a, b, None), a.clip(max=k), np.clip(a, k, 2.5)),
)
def test_powers_and_clipping(function):
    sweep(function, "dflL", exact=False, rounds=4)


def updated(ufunc, a, *rest):
    a = a.copy()
    ufunc.at(a, *rest)
    return a


@each(
    lambda a, i: updated(np.add, a, i, 2),
    lambda v, w: updated(np.maximum, v, np.arange(len(w)) // 2, w),
    lambda a, i: updated(np.negative, a, i),
    lambda a, k: (a // k, a % k, divmod(a, 3)),
    lambda a, k: (np.round(a), a.round(1), np.round(a, -1), np.round(a, k)),
)
def test_at_and_rounding(function):
    sweep(function, NUMBERS, special=False, rounds=3)


def test_ldexp():
    for code in FLOATS[:2]:
        powers = np.array([-(2**31), -2200, -1075, -1030, -150, -130, -1, 0, 5, 127, 200, 1023, 2100, 2**31 - 1])
        check(lambda a, b: np.ldexp(a, b), (awkward(np.dtype(code))[:, None], powers))


@each(
    lambda a, b: (a << b, a >> b, a & b, ~a),
    lambda a: a + 300,
    lambda a: (a < 300, a == -1, a > 2**63),
)
def test_integers(function):
    sweep(function, INTS, rounds=3)


@each(
    lambda a, b: (
        np.isclose(a, b),
        np.isclose(a, a * 1.000001, equal_nan=True),
        np.allclose(a, a),
        np.array_equal(a, b),
    ),
    lambda a: (np.nan_to_num(a), np.nan_to_num(a, nan=1, posinf=2, neginf=3), np.array_equal(a, a, equal_nan=True)),
    lambda a: (a.real, a.imag, a.conj(), np.iscomplexobj(a), np.isreal(a)),
)
def test_comparing_and_cleaning(function):
    sweep(function, ALL, (0, 1, 2), rounds=3)


@each(
    lambda a: np.add(a, a, signature="dd->d"),
    lambda a: np.add(a, None),
    lambda a: np.add(a, "1"),
    lambda a: np.sqrt(a.astype(np.int8)),
    lambda a: np.add(a, a, where=a > 0, out=None),
    lambda a: (a * 1j).astype(float),
    lambda a: np.where(a, "x", "y"),
    lambda a: np.sum(a, out=[1]),
    lambda a: np.concatenate(None),
    lambda a: np.astype([1], float),
)
def test_refusals(function):
    refused(function, np.arange(3.0))
